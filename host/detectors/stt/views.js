// What the report's event display shows of this detector. See host/report/page/views.js.
// Columns: x y phi curvature hits tube_id isochrone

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

detectorViews.push({place: 5, views: strawViews});
