// The page's building blocks. Text enters it only through add(), and so never as HTML.

function add(parent, tag, text = '', className = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

const grid = (parent, kind = '') => add(parent, 'div', '', `grid ${kind}`);

function card(parent, title, className = '') {
  const figure = add(parent, 'figure', '', className);
  add(figure, 'figcaption', title);
  return figure;
}

function table(parent, headings, rows, className = '') {
  const element = add(parent, 'table', '', className);
  [headings, ...rows].forEach((cells, i) => {
    const row = add(element, 'tr');
    for (const cell of cells) add(row, i === 0 ? 'th' : 'td', cell);
  });
  return element;
}

// From pairs of a label and a value.
function tiles(parent, pairs) {
  const row = add(parent, 'div', '', 'tiles');
  for (const [label, value] of pairs) {
    const tile = add(row, 'div', '', 'tile');
    add(tile, 'b', value);
    add(tile, 'span', label);
  }
}

const sum = (values) => values.reduce((a, b) => a + b, 0);
const spaced = (key) => key.replaceAll('_', ' ');
const whole = (value) => value.toLocaleString('en', {maximumFractionDigits: 0});
const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(2)}%` : '–');

function number(value, digits = 3) {
  if (!Number.isFinite(value)) return '–';
  return Math.abs(value) >= 10 ** digits ? whole(value) : String(Number(value.toPrecision(digits)));
}
