// The comparison with the truth. It shows whichever of the usual keys a validator's summary has.

// By key: the label, the unit, and the factor from the summary's unit to that.
const quantities = {
  x: ['x', 'µm', 1e3],
  y: ['y', 'µm', 1e3],
  z: ['z', 'µm', 1e3],
  dca_xy: ['closest approach across the beam', 'µm', 1e3],
  dca_z: ['closest approach along the beam', 'µm', 1e3],
  phi: ['azimuth', 'mrad', 1e3],
  tan_lambda: ['tangent of the dip angle', '10⁻³', 1e3],
  q_over_pt: ['charge over transverse momentum', '1/GeV', 1e3],
  tx: ['slope in x', '10⁻³', 1e3],
  ty: ['slope in y', '10⁻³', 1e3],
  qop: ['charge over momentum', '%', 100],
  radius: ['radius', '%', 100],
  curvature: ['curvature', '%', 100],
};
const quantity = (key) => quantities[key] ?? [spaced(key), '', 1];
const withUnit = (label, unit) => (unit ? `${label} (${unit})` : label);

function shareChart(parent, kind, variable, {edges, count, total}) {
  if (sum(total) === 0) return;
  // The ends of p and pT are open, and are drawn as bins of a factor of two.
  const isMomentum = variable === 'pt' || variable === 'p';
  if (isMomentum) edges = [edges[1] / 2, ...edges.slice(1, -1), 2 * edges.at(-2)];
  const data = total.flatMap((all, i) => {
    if (all === 0) return [];
    const [xLow, xHigh] = edges.slice(i, i + 2);
    const [yLow, yHigh] = shareInterval(count[i], all).map((share) => 100 * share);
    return {
      x: isMomentum ? Math.sqrt(xLow * xHigh) : (xLow + xHigh) / 2,
      y: (100 * count[i]) / all,
      xLow,
      xHigh,
      yLow,
      yHigh
    };
  });
  const [name, unit] = {
    p: ['momentum', 'MeV'],
    pt: ['transverse momentum', 'MeV'],
    eta: ['pseudorapidity'],
    phi: ['azimuth', 'rad']
  }[variable] ??
      [variable];
  const isEfficiency = kind === 'efficiency';
  const title = withUnit(`${kind === 'fake_rate' ? 'measured' : 'true'} ${name}`, unit);
  const x =
      isMomentum ? logAxis(title, edges[0], edges.at(-1)) : axis(title, {min: edges[0], max: edges.at(-1)});
  const y = isEfficiency ?
      efficiencyAxis([{data}]) :
      axis(`${spaced(kind)} (%)`, {min: 0, suggestedMax: Math.max(...data.map((point) => point.yHigh))});
  const dataset = {data, backgroundColor: isEfficiency ? colours.blue : colours.orange, pointRadius: 2.5};
  const figure = card(parent, `${kind[0].toUpperCase()}${spaced(kind).slice(1)} against ${name}`);
  plot(figure, 200, 'scatter', {datasets: [dataset]}, {scales: {x, y}});
}

function residualChart(parent, kind, key, {limit, counts, outside}) {
  if (sum(counts) === 0) return;
  const [label, unit, toUnit] = quantity(key);
  const isPull = kind === 'pull';
  const reach = isPull ? limit : limit * toUnit;
  const figure = card(parent, `${isPull ? 'Pull' : 'Residual'} of ${label}`);
  const title = isPull ? 'residual / error' : withUnit('found − true', unit);
  histogram(
      figure, -reach, (2 * reach) / counts.length, counts, title, 'entries',
      isPull ? colours.green : colours.blue);
  if (outside > 0) add(figure, 'p', `${whole(outside)} beyond ±${number(reach)}`);
}

function efficiencyTable(parent, {efficiency, categories}) {
  const rows = Object.entries(categories ?? {})
                   .filter(([, counts]) => counts.particles > 0)
                   .map(([key, {found, particles}]) => {
                     const [low, high] = shareInterval(found, particles);
                     return [
                       spaced(key), whole(found), whole(particles), percent(efficiency?.[key]),
                       percent((high - low) / 2)
                     ];
                   });
  if (rows.length > 0)
    table(card(parent, 'Efficiency by category'), ['particles', 'found', 'of', 'efficiency', '±'], rows);
}

function resolutionTable(parent, fit, resolution) {
  const values = {...resolution?.tracks};
  const columns = {
    mean: 'residual_mean',
    width: 'residual_width',
    rms: 'residual_rms',
    'pull mean': 'pull_mean',
    'pull width': 'pull_width'
  };
  for (const [heading, column] of Object.entries(columns)) {
    for (const [key, value] of Object.entries(fit[column] ?? {}))
      values[key] = {...values[key], [heading]: value};
  }
  const headings = [...new Set(Object.values(values).flatMap(Object.keys))];
  const rows = Object.entries(values).map(([key, row]) => {
    const [label, unit, toUnit] = quantity(key);
    const cell = (heading) => number((row[heading] ?? NaN) * (heading.startsWith('pull') ? 1 : toUnit));
    return [withUnit(label, unit), ...headings.map(cell)];
  });
  if (rows.length > 0) table(card(parent, 'Resolutions'), ['found − true', ...headings], rows);
}

function showValidator(section, name, result) {
  add(section, 'h3', name);
  const figures = Object.entries(result).flatMap(([key, value]) => {
    if (typeof value !== 'number') return [];
    return [[
      withUnit(spaced(key), key.endsWith('residual') ? 'mm' : ''),
      /efficiency|_rate$|right_charge|momentum_res/.test(key) ? percent(value) : number(value)
    ]];
  });
  if (result.energy_response)
    figures.push([
      'energy response',
      `${number(result.energy_response.mean)} ± ${number(result.energy_response.spread, 2)}`
    ]);
  tiles(section, figures);
  for (const kind of ['efficiency', 'fake_rate', 'misidentification_rate']) {
    const cards = grid(section);
    for (const [variable, bins] of Object.entries(result.binned?.[kind] ?? {}))
      shareChart(cards, kind, variable, bins);
  }
  const fit = result.fit?.all ?? result;
  for (const [kind, histograms] of Object.entries(fit.histograms ?? {})) {
    const cards = grid(section, 'small');
    for (const [key, bins] of Object.entries(histograms)) residualChart(cards, kind, key, bins);
  }
  const tables = grid(section, 'halves');
  efficiencyTable(tables, result);
  resolutionTable(tables, fit, result.resolution);
}

function showValidation(section, {summary: {validation}}) {
  if (!validation)
    return add(
        section, 'p', 'Efficiencies, fake rates, resolutions and pulls need the truth: run with --validate.');
  add(section, 'p',
      'Error bars are 68% Wilson intervals. The first and last bins of a momentum are open-ended.');
  const {lines, ...algorithms} = validation;
  if (lines) showLinesOnTruth(section, lines);
  for (const [name, result] of Object.entries(algorithms)) showValidator(section, name, result);
}
