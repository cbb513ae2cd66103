// What the detectors' views in the event display share. Each detector's folder has its own views.js.
//
// A view has a title, two axis titles and layers. A layer has a label, a colour, and `dots`, `rings` or
// `paths`. A dot is [x, y] and perhaps a colour, a ring [x, y, radius], and a path a list of points.

// An event's collections, with their rows as objects.
class Collections {
  constructor(event) {
    this.all = event.collections;
    this.firedRows = event.fired.rows;
    this.firedDecays = event.fired.decays;
  }

  // Those of these rows that the passing lines' candidates are made of, where they are numbered as in `type`.
  fired(type, rows = this.rows(type)) {
    return (this.firedRows[type] ?? []).map((row) => rows?.[row]).filter(Boolean);
  }

  // The last collection of a type, or null. A track's `hits` are a list of their names.
  rows(type) {
    const found = this.all.findLast((collection) => collection.type === type);
    if (!found) return null;
    const columns = Object.entries(found.columns);
    return Array.from({length: found.rows}, (_, i) => {
      const row = {};
      for (const [name, values] of columns) row[name] = values[i];
      return row;
    });
  }
}

const byKey = (rows, key) => new Map(rows.map((row, i) => [key ? row[key] : i, row]));
const hitsOf = (track, hits) => track.hits.map((name) => hits.get(name)).filter(Boolean);
const xy = (point) => [point.x, point.y];
const zx = (point) => [point.z, point.x];
const zr = (point) => [point.z, Math.hypot(point.x, point.y)];

// These give nothing for a collection that the sequence does not make.
const hitLayer = (label, rows, project) => rows && {label, colour: colours.grey, dots: rows.map(project)};
const markLayer = (label, colour, rows, project) => rows && {label, colour, size: 4, dots: rows.map(project)};
const trackLayer = (label, colour, tracks, project) =>
    tracks && {label, colour, paths: tracks.map((points) => points.map(project))};

const firedLayer = (paths) =>
    paths.length > 0 && {label: 'what fired', colour: colours.violet, size: 5, paths};
const firedMarks = (label, dots) =>
    dots.length > 0 && {label, colour: colours.violet, size: 8, isHollow: true, dots};

function barrelViews(name, hits, tracks, vertices) {
  const layers = (project) =>
      [hitLayer('hits', hits, project),
       trackLayer('tracks', colours.blue, tracks, project),
       markLayer('vertices', colours.red, vertices, project),
  ];
  return [
    {title: `${name} along the beam`, x: 'x (mm)', y: 'y (mm)', isRound: true, layers: layers(xy)},
    {title: `${name} from the side`, x: 'z (mm)', y: 'r (mm)', layers: layers(zr)},
  ];
}

// Each has a function `views` of an event and the geometry, and a `place` on the page.
const detectorViews = [];

function viewsOf(event, details) {
  const collections = new Collections(event);
  return detectorViews.sort((a, b) => a.place - b.place)
      .flatMap(({views}) => views(collections, details.geometry))
      .filter(Boolean)
      .map((view) => ({...view, layers: view.layers.filter(Boolean)}));
}
