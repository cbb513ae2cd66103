// Chart.js, set up for physics plots.

const colours = {
  blue: '#2a6fb0',
  pale: '#a9c7e4',
  orange: '#e07b1a',
  green: '#2e9464',
  red: '#cc3340',
  grey: '#66727f',
  violet: '#a020c8'
};

// Chart.js has no error bars. A point may have xLow and xHigh, and yLow and yHigh.
const errorBars = {
  id: 'errorBars',
  afterDatasetDraw(chart, {index, meta}) {
    const {ctx, scales, chartArea} = chart;
    const dataset = chart.data.datasets[index];
    ctx.save();
    Chart.helpers.clipArea(ctx, chartArea);
    ctx.strokeStyle = dataset.errorColor ?? dataset.backgroundColor;
    ctx.lineWidth = 1.3;
    ctx.beginPath();
    meta.data.forEach(({x, y}, i) => {
      const point = dataset.data[i];
      if (point.xHigh > 0 || point.xLow < 0) {
        ctx.moveTo(scales.x.getPixelForValue(point.xLow), y);
        ctx.lineTo(scales.x.getPixelForValue(point.xHigh), y);
      }
      if (point.yHigh !== undefined) {
        ctx.moveTo(x, scales.y.getPixelForValue(point.yLow));
        ctx.lineTo(x, scales.y.getPixelForValue(point.yHigh));
      }
    });
    ctx.stroke();
    Chart.helpers.unclipArea(ctx);
    ctx.restore();
  },
};

function axis(title, more = {}) {
  return {
    type: 'linear',
    title: {display: true, text: title},
    grid: {color: '#edf0f4'},
    ticks: {maxRotation: 0, includeBounds: false},
    ...more
  };
}

// Labelled at 1, 2 and 5 of each decade, or only at 1 if there are many.
function logAxis(title, min, max) {
  const marks = max / min > 1e3 ? ['1'] : ['1', '2', '5'];
  const isMarked = ({value}) => marks.includes(value.toExponential(3).replace(/\.000e.*/, ''));
  return axis(title, {
    type: 'logarithmic',
    min,
    max,
    afterBuildTicks: (scale) => (scale.ticks = scale.ticks.filter(isMarked)),
    ticks: {maxRotation: 0, callback: (value) => number(value)},
  });
}

function plot(figure, height, type, data, options, plugins = []) {
  const box = add(figure, 'div', '', 'plot');
  box.style.height = `${height}px`;
  const canvas = add(box, 'canvas');
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', figure.firstChild.firstChild.textContent);
  const legend = {display: data.datasets.length > 1, labels: {boxWidth: 10, boxHeight: 10, padding: 8}};
  options = {animation: false, maintainAspectRatio: false, ...options, plugins: {legend, ...options.plugins}};
  return new Chart(canvas, {type, data, options, plugins: [errorBars, ...plugins]});
}

// Points joined by a line, in the i-th colour.
function curve(label, data, i) {
  const colour =
      [colours.blue, colours.green, colours.orange, colours.red, colours.violet, colours.grey,
       '#1c2733'][i % 7];
  return {
    label,
    data,
    backgroundColor: colour,
    borderColor: colour,
    borderWidth: 1,
    showLine: true,
    pointRadius: 2.5
  };
}

// It spans only what the points do, so that a loss of 1% shows.
function efficiencyAxis(datasets) {
  const points = datasets.flatMap((dataset) => dataset.data);
  const low = Math.min(99, ...points.map((point) => point.y));
  const high = Math.max(low + 1, ...points.map((point) => point.yHigh));
  const margin = 0.15 * (high - low);
  return axis(
      'efficiency (%)',
      {min: Math.max(Math.floor(low - margin), 0), max: Math.min(high + margin, 100 + margin / 4)});
}

// One row of bars for each label.
function bars(figure, labels, datasets, x) {
  const height = 80 + labels.length * (10 + 10 * datasets.length);
  const y = {grid: {display: false}, ticks: {autoSkip: false}};
  return plot(figure, height, 'bar', {labels, datasets}, {indexAxis: 'y', scales: {x, y}});
}

// Even bins, with no more than one empty one at either end.
function histogram(figure, from, width, counts, xTitle, yTitle, colour = colours.blue) {
  const first = Math.max(counts.findIndex((count) => count > 0) - 1, 0);
  const end = Math.min(counts.findLastIndex((count) => count > 0) + 2, counts.length);
  const data = counts.map((y, i) => ({x: from + (i + 0.5) * width, y})).slice(first, end);
  const x = axis(xTitle, {min: from + first * width, max: from + end * width, offset: false});
  const y = axis(yTitle);
  x.grid.offset = false;
  // Chart.js would often leave so small a chart with one tick.
  const step = Math.max(Chart.helpers.niceNum((x.max - x.min) / 4.5), from === -0.5 ? 1 : 0);
  const values =
      [0, 1, 2, 3, 4].map((i) => step * (Math.ceil(x.min / step) + i)).filter((value) => value <= x.max);
  x.afterBuildTicks = (scale) => (scale.ticks = values.map((value) => ({value})));
  x.ticks.callback = (value) => number(value);
  if (counts.every(Number.isInteger)) y.ticks.precision = 0;
  const dataset = {data, backgroundColor: colour, barPercentage: 1, categoryPercentage: 1};
  return plot(figure, 180, 'bar', {datasets: [dataset]}, {scales: {x, y}});
}

// Wilson's 68% interval, which stays sensible at 0 and at 1.
function shareInterval(count, total) {
  const middle = (count + 0.5) / (total + 1);
  const half = Math.sqrt((count * (total - count)) / total + 0.25) / (total + 1);
  return [Math.max(middle - half, 0), Math.min(middle + half, 1)];
}

function complain(parent, message) {
  add(parent, 'p', `This could not be drawn: ${message}`, 'error');
  ++document.body.dataset.errors;
}

// Calls show(main, data). Then the body's data-charts and data-errors say how that went.
function drawPage(show) {
  const main = document.querySelector('main');
  document.body.dataset.errors = 0;
  window.addEventListener('error', (event) => complain(main, event.message));
  Chart.defaults.color = '#44515f';
  Chart.defaults.font.family = getComputedStyle(main).fontFamily;
  Chart.defaults.font.size = 11;
  show(main, JSON.parse(document.getElementById('data').textContent));
  document.body.dataset.charts = Object.keys(Chart.instances).length;
}
