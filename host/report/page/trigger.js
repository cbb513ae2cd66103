// What was kept and why: the lines, and the flagged events.

const rateText = (rate) =>
    rate.rate_khz === null ? '–' : `${number(rate.rate_khz)} ± ${number(rate.error_khz, 2)}`;

function rateChart(figure, lines) {
  const rates = lines.flatMap((line) => [line.before_prescale, line.after_prescale])
                    .filter((rate) => rate.rate_khz > 0);
  if (rates.length === 0) return add(figure, 'p', 'No line fired on an event without embedded signal.');
  const min = 10 ** Math.floor(Math.log10(Math.min(...rates.map((rate) => rate.rate_khz)) / 2));
  const max = 1.2 * Math.max(...rates.map((rate) => rate.rate_khz + rate.error_khz));
  const dataset = (key, backgroundColor) => ({
    label: spaced(key),
    backgroundColor,
    errorColor: '#1c2733',
    data: lines.map(
        ({[key]: {rate_khz: x, error_khz: error}}, y) =>
            x > 0 ? {x, y, xLow: Math.max(x - error, min), xHigh: x + error} : {x: null, y}),
  });
  const datasets = [dataset('before_prescale', colours.pale), dataset('after_prescale', colours.blue)];
  bars(figure, lines.map((line) => line.name), datasets, logAxis('rate (kHz)', min, max));
}

function overlapTable(figure, {lines, overlaps}) {
  const rows = lines.map((line, i) => [`${i + 1}. ${line.name}`, ...overlaps[i].map(whole)]);
  const element = table(figure, ['line', ...lines.map((_, i) => i + 1)], rows);
  overlaps.forEach((counts, i) => counts.forEach((count, j) => {
    const share = count / Math.max(counts[i], 1);
    element.rows[i + 1].cells[j + 1].style.background = `rgba(42, 111, 176, ${0.5 * share})`;
  }));
  add(figure, 'p',
      'Events that pass both lines, after prescales. The shade is their share of the row\'s line.');
}

function showLines(section, {summary: {trigger}}) {
  if (!trigger?.lines.length)
    return add(section, 'p', 'This sequence has no lines, so it accepts every event that is not flagged.');
  const cards = grid(section, trigger.lines.length > 12 ? 'single' : 'halves');
  rateChart(card(cards, `Rates at an input of ${number(trigger.input_rate_khz)} kHz`), trigger.lines);
  overlapTable(card(cards, 'Overlaps'), trigger);
  table(
      card(cards, 'Counts and bandwidth', 'wide'),
      [
        'line', 'type', 'fired', 'rate (kHz)', 'prescale', 'passed', 'rate (kHz)', 'passed by no other',
        'bandwidth (MB/s)'
      ],
      trigger.lines.map(
          (line) =>
              [line.name,
               line.type,
               whole(line.before_prescale.count),
               rateText(line.before_prescale),
               line.prescale === null ? 'by run' : number(line.prescale),
               whole(line.after_prescale.count),
               rateText(line.after_prescale),
               whole(line.alone),
               number(line.bandwidth_mb_per_s),
  ]),
  );
  if (trigger.busy > 0) add(section, 'p', `The cut on busy events removed ${whole(trigger.busy)} events.`);
}

function showRuns(section, {summary: {runs}}) {
  const cards = grid(section);
  table(
      card(cards, 'Events', 'wide'), ['run', 'read', 'accepted', 'rejected', 'flagged', 'kept (kHz)'],
      runs.map(({run, events, kept}) => [run, ...Object.values(events).map(whole), rateText(kept)]));
  if (runs[0].lines.length === 0) return;
  const shown = runs.slice(-100);
  table(
      card(cards, 'Rates after the prescales (kHz)', 'wide'), ['line', ...shown.map(({run}) => `run ${run}`)],
      runs[0].lines.map(({name}, l) => [name, ...shown.map(({lines}) => rateText(lines[l].after_prescale))]));
}

function showFlagged(section, {summary}) {
  const causes = summary.flagged_by_cause;
  if (summary.events.flagged === 0) return add(section, 'p', 'No event was flagged.');
  const cards = grid(section, 'halves');
  const dataset = {data: Object.values(causes), backgroundColor: colours.red};
  bars(card(cards, 'By cause'), Object.keys(causes), [dataset], axis('events', {ticks: {precision: 0}}));
  const rows = summary.first_flagged.map((flag) => [flag.event, flag.cause, flag.reason]);
  table(card(cards, `The first ${rows.length}`), ['event', 'cause', 'reason'], rows, 'prose');
}

// From `validation.lines`: for each kind of event, the share that each line passes.
function showLinesOnTruth(section, samples) {
  add(section, 'h3', 'lines');
  const cards = grid(section, 'halves');
  for (const [name, sample] of Object.entries(samples)) {
    const isSignal = 'reconstructible' in sample;
    const total = sample.reconstructible ?? sample.events;
    const figure = card(
        cards,
        isSignal ? `Efficiency on ${whole(total)} reconstructible ${name} events` :
                   `Acceptance of ${whole(total)} events without signal`);
    if (total === 0) continue;
    const shares = [['all that is kept', sample.all], ...Object.entries(sample.lines)];
    const data = shares.map(([, {passed}], y) => {
      const [xLow, xHigh] = shareInterval(passed, total).map((share) => 100 * share);
      return {x: 100 * passed / total, y, xLow, xHigh};
    });
    const dataset = {data, backgroundColor: isSignal ? colours.green : colours.pale, errorColor: '#1c2733'};
    const suggestedMax = Math.max(...data.map((point) => point.xHigh));
    bars(
        figure, shares.map(([line]) => line), [dataset],
        axis(isSignal ? 'efficiency (%)' : 'acceptance (%)', {suggestedMax}));
    if (isSignal) turnOnChart(cards, name, sample);
  }
}
