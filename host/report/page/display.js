// The event display. Chart.js gives the axes and the legend, but is too slow for the hits of a large event.

function paintLayer({ctx, scales}, layer) {
  const x = (point) => scales.x.getPixelForValue(point[0]);
  const y = (point) => scales.y.getPixelForValue(point[1]);
  ctx.strokeStyle = layer.colour;
  ctx.lineWidth = layer.faint ? 0.6 : layer.size > 4 ? 2 : 1;
  if (layer.paths)
    ctx.globalAlpha = layer.faint ? 0.12 : Math.max(0.1, Math.min(0.9, 8 / Math.sqrt(layer.paths.length)));
  for (const path of layer.paths ?? []) {
    ctx.beginPath();
    for (const point of path) ctx.lineTo(x(point), y(point));
    ctx.stroke();
  }
  const circle = (point, radius) => {
    ctx.beginPath();
    ctx.arc(x(point), y(point), radius, 0, 2 * Math.PI);
  };
  for (const ring of layer.rings ?? []) {
    circle(ring, Math.max(x([ring[2]]) - x([0]), 0.7));
    ctx.stroke();
  }
  const size = layer.size ?? (layer.dots?.length > 20000 ? 0.4 : 0.9);
  for (const dot of layer.dots ?? []) {
    ctx.fillStyle = dot[2] ?? layer.colour;
    if (size <= 1) {
      ctx.fillRect(x(dot) - size, y(dot) - size, 2 * size, 2 * size);
    } else {
      circle(dot, size);
      if (layer.isHollow)
        ctx.stroke();
      else
        ctx.fill();
    }
  }
  ctx.globalAlpha = 1;
}

// [left, right, bottom, top] of all but the paths, which may go on for ever.
function frameOf(view) {
  const points = view.layers.flatMap((layer) => layer.dots ?? layer.rings ?? []);
  return view.frame ?? [0, 1].flatMap((i) => {
    if (points.length === 0) return [-1, 1];
    const low = points.reduce((least, point) => Math.min(least, point[i]), Infinity);
    const high = points.reduce((most, point) => Math.max(most, point[i]), -Infinity);
    const margin = 0.04 * (high - low) || 1;
    return [low - margin, high + margin];
  });
}

function setFrame(chart, [left, right, bottom, top]) {
  Object.assign(chart.options.scales.x, {min: left, max: right});
  Object.assign(chart.options.scales.y, {min: bottom, max: top});
  chart.update();
}

// Widens a frame until both axes have the same scale.
function undistorted({chartArea: {width, height}}, [left, right, bottom, top]) {
  const half = Math.max((right - left) / width, (top - bottom) / height) / 2;
  const [x, y] = [(left + right) / 2, (bottom + top) / 2];
  return [x - half * width, x + half * width, y - half * height, y + half * height];
}

function makeZoomable(figure, chart, reset) {
  const {canvas} = chart;
  // Shows what is now at the pixels that `move` gives for the edges.
  const reframe = (moveX, moveY) => {
    const {chartArea: area, scales} = chart;
    setFrame(chart, [
      ...[area.left, area.right].map((edge) => scales.x.getValueForPixel(moveX(edge))),
      ...[area.bottom, area.top].map((edge) => scales.y.getValueForPixel(moveY(edge))),
    ]);
  };
  const zoom =
      (factor, x = (chart.chartArea.left + chart.chartArea.right) / 2,
       y = (chart.chartArea.top + chart.chartArea.bottom) / 2) =>
          reframe((edge) => x + (edge - x) / factor, (edge) => y + (edge - y) / factor);
  canvas.className = 'zoomable';
  canvas.tabIndex = 0;
  canvas.onwheel = (event) => {
    // Otherwise the page could not be scrolled past the display.
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX, event.offsetY);
  };
  canvas.onpointermove = (event) => {
    if (event.buttons === 1) reframe((edge) => edge - event.movementX, (edge) => edge - event.movementY);
  };
  add(figure.firstChild, 'button', 'reset').onclick = reset;
  add(figure.firstChild, 'button', '−').onclick = () => zoom(0.5);
  add(figure.firstChild, 'button', '+').onclick = () => zoom(2);
}

function showView(parent, view, height) {
  const figure = card(parent, view.title);
  let isFramed = false;
  const painter = {
    id: 'layers',
    afterDatasetsDraw(chart) {
      if (!isFramed) return;
      Chart.helpers.clipArea(chart.ctx, chart.chartArea);
      view.layers.forEach((layer, i) => chart.isDatasetVisible(i) && paintLayer(chart, layer));
      Chart.helpers.unclipArea(chart.ctx);
    },
  };
  // Empty datasets, so that the legend switches layers on and off.
  const datasets =
      view.layers.map((layer) => ({label: layer.label, backgroundColor: layer.colour, data: []}));
  // Room that depended on the labels would change the scale while zooming.
  const scales = {
    x: axis(view.x, {afterFit: (scale) => Object.assign(scale, {paddingLeft: 0, paddingRight: 16})}),
    y: axis(view.y, {afterFit: (scale) => (scale.width = 68)}),
  };
  const chart = plot(figure, height, 'scatter', {datasets}, {scales, events: ['click']}, [painter]);
  const reset = () => setFrame(chart, view.isRound ? undistorted(chart, frameOf(view)) : frameOf(view));
  isFramed = true;
  reset();
  if (view.isRound) chart.options.onResize = () => requestAnimationFrame(() => chart.canvas && reset());
  makeZoomable(figure, chart, reset);
  return chart;
}

function showEvents(section, {events, details}) {
  if (events.length === 0) return add(section, 'p', 'No event was reconstructed.');
  const choice = add(section, 'select');
  choice.setAttribute('aria-label', 'Event');
  for (const event of events) {
    const verdict = event.accepted ? 'accepted' : 'rejected, like all others';
    add(choice, 'option',
        `Event ${event.position}: ${verdict}${event.lines.length ? ' by ' : ''}${event.lines.join(', ')}`);
  }
  add(section, 'p', 'Drag to pan. Click a view and scroll to zoom. Click the legend to hide a layer.');
  const holder = add(section, 'div');
  let charts = [];
  choice.onchange = () => {
    for (const chart of charts) chart.destroy();
    holder.replaceChildren();
    const event = events[choice.selectedIndex];
    const views = viewsOf(event, details);
    const [kind, height] = {1: ['single', 600], 2: ['halves', 460], 4: ['halves', 460]}[views.length] ??
        ['', 360];
    const cards = grid(holder, kind);
    charts = views.map((view) => showView(cards, view, height));
    if (charts.length === 0) add(holder, 'p', 'The display knows none of this sequence\'s collections.');
    for (const {algorithm, output, rows, all_rows: all} of event.collections) {
      if (rows < all)
        add(holder, 'p',
            `Only the first ${whole(rows)} of ${whole(all)} rows of ${algorithm}.${output} are drawn.`);
    }
  };
  choice.onchange();
}
