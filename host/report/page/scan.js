// The report of `sluice scan`.

function efficiencyPoint(x, {efficiency, error}) {
  if (efficiency === null) return [];
  return {
    x,
    y: 100 * efficiency,
    yLow: 100 * Math.max(efficiency - error, 0),
    yHigh: 100 * Math.min(efficiency + error, 1)
  };
}

const efficiencyText = ({efficiency, error}) =>
    efficiency === null ? '–' : `${(100 * efficiency).toFixed(1)} ± ${(100 * error).toFixed(1)}`;

function showScan(section, {line, parameter, points, best}, {most_khz: most, signal}) {
  if (most !== null) {
    add(section, 'p',
        best === null ? `No value keeps any signal within ${number(most)} kHz.` :
                        `The best value within ${number(most)} kHz is ${best}. The charts show it larger.`);
  }
  const cards = grid(section, 'halves');
  const pointRadius = points.map(({value}) => (value === best ? 6 : 2.5));
  const draw = (title, datasets, x, y) => plot(
      card(cards, title), 300, 'scatter', {datasets: datasets.map((dataset) => ({...dataset, pointRadius}))},
      {scales: {x, y}});
  const kinds = [['line', 'fired by anything'], ['on_signal', 'fired by the signal itself']];
  const across = () => axis(`value of the parameter ${parameter}`);

  const trade = kinds.map(
      ([key, label], i) => curve(
          label, points.flatMap(({rate: {line: rate}, efficiency}) => {
            const point = efficiencyPoint(rate.rate_khz, efficiency[key]);
            return [point].flat().map(
                (one) =>
                    ({...one, xLow: Math.max(one.x - rate.error_khz, 0), xHigh: one.x + rate.error_khz}));
          }),
          i));
  draw(
      'Efficiency against rate', trade,
      axis(
          `rate of ${line} (kHz)`,
          {min: 0, suggestedMax: Math.max(...trade[0].data.map((point) => point.xHigh))}),
      efficiencyAxis(trade));

  const rates = [['line', line], ['all_lines', 'all lines']].map(
      ([key, label], i) => curve(
          label,
          points.map(
              ({value: x, rate: {[key]: {rate_khz: y, error_khz: error}}}) =>
                  ({x, y, yLow: Math.max(y - error, 0), yHigh: y + error})),
          i));
  draw(
      'Rate', rates, across(),
      axis('rate (kHz)', {min: 0, suggestedMax: Math.max(...rates[1].data.map((point) => point.yHigh))}));

  const shares = [...kinds, ['all_lines', 'all lines']].map(
      ([key, label], i) =>
          curve(label, points.flatMap((point) => efficiencyPoint(point.value, point.efficiency[key])), i));
  draw('Efficiency', shares, across(), efficiencyAxis(shares));

  const decays =
      Object.keys(signal.decays)
          .map(
              (decay, i) => curve(
                  decay,
                  points.flatMap((point) => efficiencyPoint(point.value, point.decays[decay].on_signal)), i));
  draw(
      `Fired by the signal itself: ${decays.length === 1 ? decays[0].label : 'by decay'}`, decays, across(),
      efficiencyAxis(decays));

  table(
      card(cards, 'All values', 'wide'),
      [
        spaced(parameter), 'rate (kHz)', 'efficiency (%)', 'by the signal itself (%)', 'all lines (kHz)',
        'all lines (%)'
      ],
      points.map(
          ({value, rate, efficiency}) =>
              [value, rateText(rate.line), efficiencyText(efficiency.line),
               efficiencyText(efficiency.on_signal), rateText(rate.all_lines),
               efficiencyText(efficiency.all_lines)]));
}

drawPage((main, scan) => {
  document.title = document.querySelector('h1').textContent = `Sluice: a scan of ${scan.sequence}`;
  if (scan.input_faults > 0)
    add(main, 'p',
        `The input was damaged: ${whole(scan.input_faults)} fault${scan.input_faults > 1 ? 's' : ''}.`,
        'error');
  tiles(main, [
    ['signal events', whole(scan.signal.events)], ['reconstructible', whole(scan.signal.reconstructible)],
    ['background events', whole(scan.background.events)], ['flagged events', whole(scan.flagged)],
    ['input rate (kHz)', number(scan.input_rate_khz)]
  ]);
  const section = (title) => {
    const made = add(main, 'section');
    made.id = `part${main.children.length}`;
    add(made, 'h2', title);
    add(document.querySelector('nav'), 'a', title).href = `#${made.id}`;
    return made;
  };
  for (const one of scan.scans) showScan(section(`${one.line}: ${spaced(one.parameter)}`), one, scan);
  const turnOns = grid(section('Turn-on curves, as the sequence stands'), 'halves');
  for (const [name, sample] of Object.entries(scan.signal.lines)) {
    if (sample.turn_on) turnOnChart(turnOns, name, sample);
  }
  const masses = section('Masses');
  showMassPeaks(masses, scan.signal.mass_peaks, ', on the signal sample');
  showMassPeaks(masses, scan.background.mass_peaks, ', on the background');
});
