// What the event display shows of each detector.
//
// A view has a title, two axis titles and layers. A layer has a label, a colour, and `dots`, `rings` or
// `paths`. A dot is [x, y] and perhaps a colour, a ring [x, y, radius], and a path a list of points.

// An event's collections, with their rows as objects.
class Collections {
  constructor(event) {
    this.all = event.collections;
  }

  // The last collection of a type, or null. A track's `hits` become a list of their names.
  rows(type) {
    const found = this.all.findLast((collection) => collection.type === type);
    if (!found) return null;
    const columns = Object.entries(found.columns);
    const names =
        this.all.find((other) => other.algorithm === found.algorithm && other.output === 'hits')?.columns.id;
    return Array.from({length: found.rows}, (_, i) => {
      const row = {};
      for (const [name, values] of columns) row[name] = values[i];
      if (Array.isArray(row.hits)) row.hits = names?.slice(...row.hits) ?? [];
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

function lhcbViews(event) {
  const clusters = event.rows('velo_clusters');
  const strips = event.rows('ut_hits')?.map((hit) => ({...hit, x: hit.xAtYEq0, z: hit.zAtYEq0}));
  // A stereo strip alone gives no x, so tracks are drawn through the outer two layers.
  const hits =
      byKey([...(clusters ?? []), ...(strips ?? []).filter((hit) => hit.layer % 3 === 0)], 'lhcb_id');
  const alongZ = (points) => points.sort((a, b) => a.z - b.z);
  const velo = event.rows('velo_tracks')?.map((track) => alongZ([track, ...hitsOf(track, hits)]));
  const ut = event.rows('ut_tracks')?.map((track) => alongZ(hitsOf(track, hits)));
  const primary = event.rows('vertices');
  const displaced = event.rows('two_track_vertices');
  const layers = (project) =>
      [hitLayer('clusters', clusters, project),
       trackLayer('tracks', colours.blue, velo, project),
       markLayer('primary vertices', colours.red, primary, project),
       displaced && {...markLayer('two-track', colours.green, displaced, project), size: 6, isHollow: true},
  ];
  const side = {x: 'z (mm)', y: 'x (mm)'};
  const zs = primary?.map((vertex) => vertex.z) ?? [];
  return [
    clusters && {title: 'VELO from above', ...side, layers: layers(zx)},
    zs.length > 0 && {
      title: 'VELO: the collisions',
      ...side,
      layers: layers(zx).slice(1),
      frame: [Math.min(...zs) - 20, Math.max(...zs) + 40, primary[0].x - 2, primary[0].x + 2],
    },
    strips && {
      title: 'VELO and UT from above',
      ...side,
      layers: [
        hitLayer('hits', [...(clusters ?? []), ...strips], zx),
        trackLayer('VELO-UT tracks', colours.orange, ut, zx)
      ],
    },
  ];
}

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

function itsViews(event) {
  const clusters = event.rows('its_clusters');
  if (!clusters) return [];
  const hits = byKey(clusters);
  const tracks = (event.rows('its_tracks') ?? event.rows('its_roads'))?.map((track) => hitsOf(track, hits));
  return barrelViews('ITS', clusters, tracks, event.rows('its_vertices'));
}

// The centres (A, B) of the circles through the beam line and a hit lie on a line: 2 x A + 2 y B = x² + y².
function houghPlane(points, hits, tracks) {
  const radii = tracks.map((track) => Math.hypot(track.a, track.b)).sort((a, b) => a - b);
  const reach = 1.1 * (radii[Math.floor(0.8 * radii.length)] ?? 2000);
  const line = ({x, y}) => {
    const far = (100 * reach) / Math.hypot(x, y);
    return [-far, far].map((step) => [x / 2 - step * y, y / 2 + step * x]);
  };
  // More lines than these would only fill the plane.
  const step = Math.max(Math.ceil(points.length / 1500), 1);
  // Three tracks whose centres are well inside the frame, and away from its crowded middle.
  const clear = tracks.filter((track) => Math.abs(Math.hypot(track.a, track.b) / reach - 0.65) < 0.25);
  const examples = clear.filter((_, i) => i % Math.ceil(clear.length / 3) === 0);
  return {
    title: 'Hough plane',
    x: 'A (mm)',
    y: 'B (mm)',
    isRound: true,
    frame: [-reach, reach, -reach, reach],
    layers: [
      {
        label: step > 1 ? `1 hit in ${step}` : 'hits',
        colour: colours.grey,
        faint: true,
        paths: points.filter((_, i) => i % step === 0).map(line)
      },
      {
        label: `hits of ${examples.length} tracks`,
        colour: colours.blue,
        paths: examples.flatMap((track) => hitsOf(track, hits).map(line))
      },
      {
        label: 'found centres',
        colour: colours.red,
        size: 2.2,
        dots: tracks.map((track) => [track.a, track.b])
      },
    ],
  };
}

function houghViews(event) {
  const points = event.rows('barrel_hits');
  if (!points) return [];
  const hits = byKey(points, 'id');
  const tracks = event.rows('hough_tracks');
  const fitFailed = 2;
  return [
    ...barrelViews('Barrel', points, tracks?.map((track) => hitsOf(track, hits))),
    tracks && houghPlane(points, hits, tracks.filter((track) => track.status !== fitFailed)),
  ];
}

// The fitted circle, from its start to its farthest tube.
function strawArc({x, y, phi, curvature, hits}, tubes) {
  const chord = Math.max(0, ...hits.map((id) => Math.hypot(tubes[id][0] - x, tubes[id][1] - y)));
  const k = curvature || 1e-9;
  const turn = 2 * Math.asin(Math.max(-1, Math.min(1, (k * chord) / 2)));
  return Array.from({length: 61}, (_, i) => {
    const half = (turn * i) / 120;
    const length = (2 * Math.sin(half)) / k;
    return [x + length * Math.cos(phi + half), y + length * Math.sin(phi + half)];
  });
}

function strawViews(event, {straws}) {
  const hits = event.rows('stt_hits');
  if (!hits || !straws) return [];
  const {tubes, radius} = straws;
  const ring = ([x, y], size) => [x, y, size];
  const walls = (isSkewed) =>
      tubes.filter((tube) => tube?.[2] === isSkewed).map((tube) => ring(tube, radius));
  const tracks = event.rows('stt_tracks');
  const layers = [
    {label: 'axial', colour: '#dde3ea', rings: walls(false)},
    {label: 'skewed', colour: '#eee0c6', rings: walls(true)},
    {
      label: 'isochrones',
      colour: colours.red,
      rings: hits.map((hit) => ring(tubes[hit.tube_id], hit.isochrone))
    },
    tracks && {label: 'tracks', colour: colours.blue, paths: tracks.map((track) => strawArc(track, tubes))},
  ];
  return [{title: 'Straws along the beam', x: 'x (mm)', y: 'y (mm)', isRound: true, layers}];
}

function calorimeterViews(event) {
  const isEcal = event.rows('ecal_digits') !== null;
  const unit = isEcal ? 'mm' : 'input\'s unit';
  // Each row takes the colour of its cluster.
  const members = (label, rows, points, project) => rows && {
    label,
    colour: colours.grey,
    size: rows.length < 3000 ? 1.8 : 1,
    dots: rows.map((row, i) => {
      const cluster = points?.[i]?.clusterId ?? -1;
      return [...project(row), cluster < 0 ? '#c3ccd6' : `hsl(${(cluster * 137) % 360}, 60%, 50%)`];
    }),
  };
  const centres = (label, rows, project) => rows &&
      {label, colour: '#1c2733', size: rows.length < 300 ? 4 : 1.5, isHollow: true, dots: rows.map(project)};
  const hits = event.rows('calorimeter_hits');
  const layers = (project) =>
      [members('hits, by cluster', hits, event.rows('clue_points'), project),
       centres('clusters', event.rows('clue_clusters'), project),
  ];
  const flat = event.rows('layer_clusters');
  return [
    hits && {
      title: isEcal ? 'ECAL' : 'Calorimeter along the beam',
      x: `x (${unit})`,
      y: `y (${unit})`,
      isRound: true,
      layers: layers(xy)
    },
    hits?.some((hit) => hit.layer !== hits[0].layer) && {
      title: 'Calorimeter by layer',
      x: 'layer',
      y: `x (${unit})`,
      layers: layers((row) => [row.layer, row.x])
    },
    flat?.length > 0 && {
      title: 'Showers from above',
      x: `z (${unit})`,
      y: `x (${unit})`,
      layers: [
        members('layer clusters, by shower', flat, event.rows('clue_points:3d'), zx),
        centres('showers', event.rows('showers'), zx)
      ],
    },
  ];
}

function viewsOf(event, details) {
  const collections = new Collections(event);
  return [lhcbViews, calorimeterViews, itsViews, houghViews, strawViews]
      .flatMap((views) => views(collections, details))
      .filter(Boolean)
      .map((view) => ({...view, layers: view.layers.filter(Boolean)}));
}
