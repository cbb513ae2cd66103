// The page that a running job serves. It asks for newer counts every two seconds.

// Pairs of rows of the history, with enough events between them for a rate.
function spansOf(history) {
  const least = Math.max(history.at(-1).events / 100, Math.min(history.at(-1).events / 4, 1000), 1);
  const spans = [];
  let start = history[0];
  for (const end of history) {
    if (end.events - start.events < least) continue;
    spans.push([start, end]);
    start = end;
  }
  return spans;
}

// Returns a function that draws a newer state into it. `share` is the reference's, if it has one.
function rateCard(parent, title, countOf, share) {
  const datasets = [curve('this job', [], 0)];
  if (share !== undefined) datasets.push({...curve('reference', [], 3), pointRadius: 0, borderDash: [4, 3]});
  const scales = {x: axis('time since the start (s)', {min: 0}), y: axis('rate (kHz)', {beginAtZero: true})};
  const chart = plot(card(parent, title), 170, 'scatter', {datasets}, {scales});
  return ({history, input_rate_khz: input}) => {
    datasets[0].data = spansOf(history).map(([start, end]) => {
      const [count, events] = [countOf(end) - countOf(start), end.events - start.events];
      const [yLow, yHigh] = shareInterval(count, events).map((edge) => edge * input);
      return {x: end.seconds, y: input * count / events, yLow, yHigh};
    });
    if (share !== undefined)
      datasets[1].data = [0, history.at(-1).seconds].map((x) => ({x, y: share * input}));
    chart.update();
  };
}

function showLive(main, first) {
  document.title = document.querySelector('h1').textContent = `Sluice: ${first.sequence}`;
  const section = (id, title) => {
    const element = Object.assign(add(main, 'section'), {id});
    add(element, 'h2', title);
    add(document.querySelector('nav'), 'a', title).href = `#${id}`;
    return add(element, 'div');
  };
  const status = add(main, 'p');
  const overview = add(main, 'div');
  const alarms = section('alarms', 'Alarms');
  const cards = grid(section('rates', 'Rates'), 'small');
  const usual = new Map(Object.entries(first.reference?.lines ?? {}));
  const rates = [
    rateCard(cards, 'All that is kept', (row) => row.kept),
    ...first.lines.map((name, l) => rateCard(cards, name, (row) => row.passed[l], usual.get(name))),
  ];
  const drawHistograms =
      showHistograms(section('histograms', 'Histograms'), first.histograms, 0, first.reference);

  const draw = (state) => {
    const now = state.history.at(-1);
    const before = state.history.findLast((row) => row.seconds < now.seconds - 2) ?? state.history[0];
    overview.replaceChildren();
    tiles(overview, [
      ['run', now.events > 0 ? now.run : '–'],
      ['events read', whole(now.events)],
      ['kept', whole(now.kept)],
      ['flagged', whole(now.flagged)],
      ['events per second', number((now.events - before.events) / (now.seconds - before.seconds))],
      ['alarms up', state.alarms.filter((alarm) => alarm.active).length],
    ]);
    alarms.replaceChildren();
    showAlarms(alarms, state.alarms);
    for (const drawRate of rates) drawRate(state);
    drawHistograms(state.histograms, now.events);
    status.textContent = `As of ${new Date().toLocaleTimeString('en-GB')}.`;
    status.className = '';
    document.body.dataset.updates = Number(document.body.dataset.updates ?? -1) + 1;
  };
  const layoutOf = (state) =>
      JSON.stringify([state.sequence, state.lines, state.histograms.length, state.reference?.events]);
  const refresh = async () => {
    const state =
        await fetch('live.json', {cache: 'no-store'}).then((answer) => answer.json()).catch(() => null);
    if (state === null) {
      status.textContent = 'The job does not answer, and may have ended. These are its last counts.';
      status.className = 'error';
    } else if (layoutOf(state) !== layoutOf(first)) {
      location.reload();
    } else {
      draw(state);
    }
    setTimeout(refresh, 2000);
  };
  draw(first);
  setTimeout(refresh, 2000);
}

drawPage(showLive);
