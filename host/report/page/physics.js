// Mass peaks and turn-on curves, for the reports of a run and of a scan.

function showMassPeaks(parent, peaks, sample = '') {
  const cards = grid(parent);
  for (const {name, candidates, from, width, counts, signal} of peaks) {
    const figure = card(cards, `Mass in ${name}${sample}`);
    const chart = histogram(
        figure, from, width, counts, 'mass (MeV)', 'candidates', signal ? colours.pale : colours.blue);
    if (!signal) {
      add(figure, 'p', `${whole(candidates)} candidates.`);
      continue;
    }
    const [all] = chart.data.datasets;
    const data = signal.counts.map((y, i) => ({x: from + (i + 0.5) * width, y}));
    chart.data.datasets =
        [{...all, data, backgroundColor: colours.green, grouped: false}, {...all, grouped: false}];
    chart.update();
    add(figure, 'p',
        `${whole(signal.candidates)} of ${
            whole(candidates)} candidates are the signal's, in green. Their median is ${
            signal.centre.toFixed(1)} MeV, and 68% lie within ±${number(signal.half_width)} MeV.`);
  }
}

// From a sample of `validation.lines`. It shows the lines that keep most.
function turnOnChart(parent, name, sample) {
  const {edges, total} = sample.turn_on;
  if (sum(total) === 0) return;
  const curves =
      Object.entries(sample.lines).filter(([, {passed}]) => passed > 0).sort(([, a], [
                                                                               , b
                                                                             ]) => b.passed - a.passed);
  const datasets = [['all lines', sample.all], ...curves.slice(0, 4)].map(([label, {turn_on: passed}], i) => {
    const data = total.flatMap((all, bin) => {
      if (all === 0) return [];
      const [yLow, yHigh] = shareInterval(passed[bin], all).map((share) => 100 * share);
      return {x: (edges[bin] + edges[bin + 1]) / 2000, y: 100 * passed[bin] / all, yLow, yHigh};
    });
    return curve(label, data, i);
  });
  const scales = {
    x: axis('true transverse momentum of the mother (GeV)', {min: 0}),
    y: efficiencyAxis(datasets)
  };
  plot(card(parent, `Turn-on for ${name} signal`), 300, 'scatter', {datasets}, {scales});
}
