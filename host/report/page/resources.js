// How full the detectors were, and what the run cost in time and memory.

// Merges neighbouring bins until few enough are in use.
function coarser({width, counts}) {
  const used = counts.findLastIndex((count) => count > 0) - counts.findIndex((count) => count > 0);
  if (used <= 32) return {width, counts};
  return coarser(
      {width: 2 * width, counts: counts.flatMap((count, i) => (i % 2 ? [] : count + counts[i + 1]))});
}

function showOccupancy(section, {details: {occupancy}}) {
  const events = sum(occupancy[0]?.rows.counts ?? []);
  if (events === 0) return add(section, 'p', 'No event was reconstructed.');
  add(section, 'p', `Of the ${whole(events)} events that were neither flagged nor cut as busy.`);
  const cards = grid(section, 'small');
  for (const {name, rows, place, by_place: byPlace} of occupancy) {
    if (rows.width === 1 && rows.counts[0] === events) continue;
    const {width, counts} = coarser(rows);
    histogram(card(cards, name), -0.5, width, counts, 'rows in an event', 'events');
    if (!place || byPlace.counts.filter((count) => count > 0).length < 2) continue;
    const means = byPlace.counts.map((count) => count / events / byPlace.width);
    histogram(card(cards, name), -0.5, byPlace.width, means, spaced(place), 'rows per event', colours.green);
  }
}

function showTime(section, {summary}) {
  if (summary.events.read === 0) return add(section, 'p', 'No event was read.');
  const steps = [
    {name: 'copy in', seconds: summary.copy_seconds.in}, ...summary.algorithms,
    {name: 'copy out', seconds: summary.copy_seconds.out}
  ];
  const total = sum(steps.map((step) => step.seconds));
  const perEvent = (seconds) => (1e6 * seconds) / summary.events.read;
  const dataset = {data: steps.map((step) => perEvent(step.seconds)), backgroundColor: colours.blue};
  const labels = steps.map((step) => `${step.name}  ${(100 * step.seconds / total).toFixed(1)}%`);
  bars(
      card(section, `${number(perEvent(total))} µs per event, summed over streams`), labels, [dataset],
      axis('time per event (µs)'));
}

function showMemory(section, {summary, details: {buffers}}) {
  const megabytes = (bytes) => number(bytes / 1e6);
  tiles(section, [
    [`arena per stream, for batches of ${summary.batch}`, `${megabytes(summary.memory.arena_bytes)} MB`],
    ['if no space were shared', `${megabytes(sum(buffers.map((buffer) => buffer.bytes)))} MB`],
    ['most in use', `${megabytes(summary.memory.peak_arena_bytes)} MB`],
    ['overflows', whole(summary.overflows)],
  ]);
  // A buffer is a bar over its addresses, in the row of each algorithm that it is alive in.
  const labels = summary.algorithms.map((algorithm) => algorithm.name);
  const datasets =
      Object.entries({input: colours.grey, collection: colours.blue, scratch: colours.orange})
          .map(([kind, backgroundColor]) => ({
                 label: kind,
                 backgroundColor,
                 borderColor: '#fff',
                 borderWidth: {right: 1},
                 borderSkipped: false,
                 grouped: false,
                 barPercentage: 1,
                 categoryPercentage: 1,
                 data: buffers.filter((buffer) => buffer.kind === kind)
                           .flatMap(
                               (buffer) =>
                                   labels.slice(buffer.first, buffer.end)
                                       .map((y) => ({
                                              x: [buffer.offset / 1e6, (buffer.offset + buffer.bytes) / 1e6],
                                              y,
                                              buffer
                                            }))),
               }));
  const tooltip = {callbacks: {label: ({raw: {buffer}}) => `${buffer.name}: ${megabytes(buffer.bytes)} MB`}};
  const scales = {
    x: axis('offset in the arena (MB)', {min: 0, max: summary.memory.arena_bytes / 1e6}),
    y: {ticks: {autoSkip: false}}
  };
  const cards = grid(section, 'halves');
  const figure = card(cards, 'Buffers alive in each algorithm');
  plot(
      figure, Math.max(280, 90 + 18 * labels.length), 'bar', {labels, datasets},
      {indexAxis: 'y', scales, plugins: {tooltip}});
  const largest =
      [...buffers].sort((a, b) => b.bytes - a.bytes).slice(0, Math.max(10, Math.round(0.7 * labels.length)));
  const rows =
      largest.map((buffer) => [buffer.name, buffer.kind, megabytes(buffer.offset), megabytes(buffer.bytes)]);
  table(card(cards, 'The largest buffers'), ['buffer', 'kind', 'offset (MB)', 'size (MB)'], rows);
}
