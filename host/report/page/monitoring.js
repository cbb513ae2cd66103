// Histograms and alarms, for the report and the live page.

function showAlarms(parent, alarms) {
  if (alarms.length === 0) return add(parent, 'p', 'There has been no alarm.');
  const sorted = [...alarms].sort((a, b) => b.active - a.active);
  const rows = sorted.map(
      (alarm) => [alarm.active ? 'up' : 'over', alarm.text, whole(alarm.event), whole(alarm.times)]);
  const element = table(
      card(grid(parent), `${alarms.filter((alarm) => alarm.active).length} up`, 'wide'),
      ['state', 'alarm', 'first by event', 'times'], rows, 'prose');
  sorted.forEach((alarm, i) => (element.rows[i + 1].className = alarm.active ? 'error' : ''));
}

// One of the reference with the same bins, if it has any.
const twinOf = (own, reference) => reference?.histograms.find(
    (other) => ['algorithm', 'name', 'from', 'to', 'sources'].every(
                   (key) => String(other[key]) === String(own[key])) &&
        other.counts.length === own.counts.length);

// Returns a function that draws newer counts into it. The reference is scaled to as many events.
function histogramCard(parent, first, reference) {
  const figure = card(parent, `${first.algorithm}: ${spaced(first.name)}`);
  const x = first.sources ? {
    title: {display: true, text: 'source'},
    grid: {display: false},
    ticks: {maxRotation: 0, maxTicksLimit: 8}
  } :
                            axis(
                                spaced(first.name) + (first.unit ? ` (${first.unit})` : ''),
                                {min: first.from, max: first.to, offset: false});
  x.grid.offset = false;
  const y = axis(first.sources ? 'hits' : 'entries', {beginAtZero: true});
  y.ticks.precision = 0;
  const datasets = [{
    label: 'this job',
    data: [],
    backgroundColor: colours.pale,
    barPercentage: 1,
    categoryPercentage: 1,
    order: 2
  }];
  if (reference) {
    datasets.push({
      label: 'reference',
      type: 'line',
      data: [],
      stepped: 'middle',
      pointRadius: 0,
      borderWidth: 1.2,
      borderColor: colours.red,
      backgroundColor: colours.red,
      order: 1
    });
  } else {
    datasets[0].backgroundColor = colours.blue;
  }
  const chart = plot(figure, 200, 'bar', {datasets}, {scales: {x, y}});
  const note = add(figure, 'p');
  return (own, events) => {
    const width = (own.to - own.from) / own.counts.length;
    const points = (counts, scale) => counts.map(
        (count, i) => own.sources ? scale * count : {x: own.from + (i + 0.5) * width, y: scale * count});
    if (own.sources) chart.data.labels = own.sources;
    datasets[0].data = points(own.counts, 1);
    if (reference) datasets[1].data = points(twinOf(own, reference)?.counts ?? [], events / reference.events);
    chart.update();
    const outside =
        own.below + own.above > 0 ? `, with ${whole(own.below)} below and ${whole(own.above)} above` : '';
    note.textContent = `${whole(sum(own.counts))} ${own.sources ? 'hits' : 'entries'}${outside}.`;
  };
}

// Returns a function that draws newer counts.
function showHistograms(parent, histograms, events, reference) {
  const cards = grid(parent);
  const drawers = histograms.map((own) => histogramCard(cards, own, reference));
  const draw = (all, seen) => drawers.forEach((drawOne, i) => drawOne(all[i], seen));
  draw(histograms, events);
  return draw;
}
