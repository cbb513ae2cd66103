// The trends of a benchmark history, one case at a time. host/commands/trends.cpp describes the data.

const machineColours = [colours.blue, colours.green, colours.red, '#7d55b0', '#1a9fb0', colours.grey];
const day = (run) => run.date.slice(0, 10);
const machineName = (machine, {backend, device, host, cpus}) =>
    `machine ${machine + 1}: ${backend} on ${device}, with ${cpus} CPUs of ${host}`;

// A case's runs, oldest first, each with its own value of every series.
function runsOf(one, results) {
  const runs = one.results.map((index) => ({...results[index], microseconds: new Map(), physics: new Map()}));
  const unroll = (series, set) => {
    for (const [name, steps] of Object.entries(series)) {
      steps.forEach(([from, value], i) => {
        if (value !== null) runs.slice(from, steps[i + 1]?.[0]).forEach((run) => set(run, name, value));
      });
    }
  };
  unroll(one.whole, (run, name, value) => (run[name] = value));
  unroll(one.microseconds, (run, name, value) => run.microseconds.set(name, value));
  unroll(one.physics, (run, name, value) => run.physics.set(name, value));
  runs.forEach((run, i) => {
    if (i > 0 && run.digest !== runs[i - 1].digest) run.changedFrom = runs[i - 1];
  });
  return runs;
}

function digestMarks(runs) {
  return {
    id: 'digestMarks',
    beforeDatasetsDraw({ctx, scales, chartArea}) {
      ctx.save();
      ctx.fillStyle = `${colours.orange}80`;
      runs.forEach((run, x) => {
        if (run.changedFrom) ctx.fillRect(scales.x.getPixelForValue(x), chartArea.top, 1, chartArea.height);
      });
      ctx.restore();
    },
  };
}

// Labelled with dates and commits, counting back from the latest.
function runAxis(runs) {
  const afterBuildTicks = (scale) => {
    const step = Math.ceil(runs.length / Math.max(Math.floor(scale.chart.width / 130), 1));
    scale.ticks =
        [...runs.keys()].filter((x) => (runs.length - 1 - x) % step === 0).map((value) => ({value}));
  };
  const ticks = {maxRotation: 0, callback: (x) => [day(runs[x]), runs[x].commit.slice(0, 12)]};
  return axis('', {title: {display: false}, min: -0.5, max: runs.length - 0.5, afterBuildTicks, ticks});
}

// `point` gives a run's y, and may add yLow and yHigh.
function line(runs, point, colour, isOwn = () => true) {
  return {
    data: runs.flatMap((run, x) => (isOwn(run) ? {x, ...point(run)} : [])),
    borderColor: colour,
    backgroundColor: colour,
    errorColor: `${colour}70`,
    borderWidth: 1.3,
    pointRadius: runs.length > 120 ? 1 : 2.2,
  };
}

// Times and memory mean nothing across hardware, so each machine has its own line.
function linePerMachine(runs, point) {
  return [...new Set(runs.map((run) => run.machine))].sort((a, b) => a - b).map((machine) => {
    const colour = machineColours[machine % machineColours.length];
    return {label: `machine ${machine + 1}`, ...line(runs, point, colour, (run) => run.machine === machine)};
  });
}

function trend(figure, height, runs, unit, datasets) {
  const callbacks = {
    title: ([{raw: {x}}]) => [runs[x].date, runs[x].commit, runs[x].compiler],
    label: ({
      dataset,
      raw: {y, yLow, yHigh}
    }) => [dataset.label, number(y, 5), yLow && `${yLow} to ${yHigh}`].filter(Boolean).join(', '),
  };
  const ends = datasets.flatMap(({data}) => data.flatMap(({y, yLow, yHigh}) => [yLow ?? y, yHigh ?? y]))
                   .filter(Number.isFinite)
                   .sort((a, b) => a - b);
  const options = {
    scales: {x: runAxis(runs), y: axis(unit, {suggestedMin: ends[0], suggestedMax: ends.at(-1)})},
    interaction: {mode: 'nearest', intersect: false},
    plugins: {tooltip: {callbacks}},
  };
  plot(figure, height, 'line', {datasets}, options, [digestMarks(runs)]);
}

const namesIn = (runs, group) => [...new Set(runs.flatMap((run) => [...run[group].keys()]))];

function showCosts(parent, runs, machines) {
  const cards = grid(parent, 'halves');
  trend(
      card(cards, 'Throughput: median and quartiles'), 280, runs, 'events per second',
      linePerMachine(runs, (run) => ({y: run.median, yLow: run.low, yHigh: run.high})));
  trend(card(cards, 'Peak memory'), 280, runs, 'MB', linePerMachine(runs, (run) => ({y: run.megabytes})));
  machines.forEach((hardware, machine) => {
    if (runs.some((run) => run.machine === machine)) add(parent, 'p', machineName(machine, hardware));
  });

  add(parent, 'h2', 'Time per algorithm');
  const algorithms = grid(parent);
  for (const name of namesIn(runs, 'microseconds')) {
    const point = (run) => ({y: run.microseconds.get(name) ?? null});
    trend(card(algorithms, name), 190, runs, 'µs per event', linePerMachine(runs, point));
  }
}

function showPhysics(parent, runs) {
  add(parent, 'h2', 'Physics');
  const cards = grid(parent);
  const steady = [];
  const names = namesIn(runs, 'physics');
  if (names.length === 0) add(parent, 'p', 'This case has none of the chosen figures.');
  for (const name of names) {
    const point = (run) => ({y: run.physics.get(name) ?? null});
    if (runs.every((run) => point(run).y === point(runs[0]).y)) {
      steady.push([name, number(point(runs[0]).y, 5)]);
    } else {
      trend(card(cards, name), 190, runs, '', [{...line(runs, point, '#1c2733'), stepped: true}]);
    }
  }
  if (steady.length > 0)
    table(card(grid(parent, 'single'), 'Unchanged throughout'), ['figure', 'value'], steady);
}

function showDigests(parent, runs) {
  add(parent, 'h2', 'Changes of the digest');
  const rows = runs.filter((run) => run.changedFrom).reverse().map((run) => {
    const events = run.input === run.changedFrom.input ? 'the same' : 'others';
    return [day(run), run.changedFrom.commit, run.commit, events, run.digest];
  });
  if (rows.length === 0) return add(parent, 'p', `None: it is ${runs[0].digest} throughout.`);
  table(
      card(grid(parent, 'single'), 'Marked in orange in the charts'),
      ['date', 'from commit', 'to commit', 'events', 'new digest'], rows, 'prose');
}

function choice(label, names) {
  const select = add(document.querySelector('nav'), 'select');
  select.setAttribute('aria-label', label);
  for (const name of names) add(select, 'option', name);
  return select;
}

function showTrends(main, {machines, results, cases}) {
  document.title = document.querySelector('h1').textContent = 'Sluice: trends';
  const spans = [30, 90, 365].filter((span) => span < results.length);
  const chosenCase = choice('Case', Object.keys(cases));
  const chosenSpan = choice('Results', [...spans.map((span) => `the last ${span} results`), 'all results']);
  chosenSpan.selectedIndex = Math.min(spans.length, 1);

  const draw = () => {
    for (const chart of Object.values(Chart.instances)) chart.destroy();
    main.replaceChildren();
    const [name, one] = Object.entries(cases)[chosenCase.selectedIndex];
    const runs = runsOf(one, results).slice(-(spans[chosenSpan.selectedIndex] ?? Infinity));
    const latest = runs.at(-1);
    add(main, 'h2', name);
    tiles(main, [
      ['latest result', day(latest)], ['commit', latest.commit],
      ['events per second', number(latest.median, 4)], ['peak memory (MB)', whole(latest.megabytes)],
      ['digest', latest.digest]
    ]);
    showCosts(main, runs, machines);
    showDigests(main, runs);
    showPhysics(main, runs);
  };
  // The address names the case, so that a link can lead to it.
  const follow = () => {
    const named = new URLSearchParams(location.hash.slice(1)).get('case');
    chosenCase.selectedIndex = Math.max(Object.keys(cases).indexOf(named), 0);
    draw();
  };
  chosenCase.onchange =
      () => { location.hash = new URLSearchParams({case: Object.keys(cases)[chosenCase.selectedIndex]}); };
  chosenSpan.onchange = draw;
  window.onhashchange = follow;
  follow();
}

drawPage(showTrends);
