// Puts the report together.

function showOverview(parent, {summary, details}) {
  document.title = document.querySelector('h1').textContent = `Sluice: ${details.sequence}`;
  if (summary.interrupted) add(parent, 'p', 'This run was interrupted before the end of its input.', 'error');
  const {faults, skipped_bytes: skipped} = summary.input;
  if (faults > 0) {
    add(parent, 'p',
        `The input was damaged: ${whole(faults)} fault${faults > 1 ? 's' : ''}, ${
            whole(skipped)} bytes skipped.`,
        'error');
  }
  const {events, trigger} = summary;
  const pairs = Object.entries(events).map(([key, count]) => [`events ${key}`, whole(count)]);
  if (trigger?.lines.length) {
    pairs.push(
        ['output rate (kHz)', rateText(trigger.kept)], ['output (MB/s)', number(trigger.bandwidth_mb_per_s)]);
  }
  tiles(parent, [...pairs, ['events per second', number(summary.events_per_second)]]);
  const [first, ...others] = details.inputs;
  const input = first === undefined ? 'Simulated events' :
                                      first + (others.length > 0 ? ` and ${others.length} more` : '');
  add(parent, 'p', [
    input, `${summary.backend}: ${summary.device}`, `streams: ${summary.streams}`, `digest ${summary.digest}`
  ].join(' · '));
}

function showReport(main, run) {
  showOverview(main, run);
  for (const [id, title, show] of [
           ['lines', 'Lines', showLines],
           run.details.mass_peaks.length > 0 &&
               ['masses', 'Masses', (section) => showMassPeaks(section, run.details.mass_peaks)],
           run.summary.runs.length > 1 && ['runs', 'Runs', showRuns],
           run.summary.alarms.length > 0 &&
               ['alarms', 'Alarms', (section) => showAlarms(section, run.summary.alarms)],
           run.summary.histograms.length > 0 &&
               [
                 'histograms', 'Histograms',
                 (section) => showHistograms(
                     section, run.summary.histograms, run.summary.events.read, run.details.reference)
               ],
           ['events', 'Event display', showEvents],
           ['validation', 'Validation', showValidation],
           ['occupancy', 'Occupancy', showOccupancy],
           ['time', 'Time', showTime],
           ['memory', 'Memory plan', showMemory],
           ['flagged', 'Flagged events', showFlagged],
  ].filter(Boolean)) {
    const section = add(main, 'section');
    section.id = id;
    add(section, 'h2', title);
    add(document.querySelector('nav'), 'a', title).href = `#${id}`;
    try {
      show(section, run);
    } catch (error) {
      complain(section, error.message);
    }
  }
}

drawPage(showReport);
