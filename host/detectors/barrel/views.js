// What the report's event display shows of this detector. See host/report/page/views.js.
// Columns: x y z id hits a b tx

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

function telescopeViews(points, paths) {
  const view = (side, axis) => {
    const project = (hit) => [hit.z, hit[axis]];
    const layers = [hitLayer('hits', points, project), trackLayer('tracks', colours.blue, paths, project)];
    return {title: `Telescope from ${side}`, x: 'z (mm)', y: `${axis} (mm)`, layers};
  };
  return [view('above', 'x'), view('the side', 'y')];
}

function houghViews(event) {
  const points = event.rows('barrel_hits');
  if (!points) return [];
  const hits = byKey(points, 'id');
  const tracks = event.rows('hough_tracks');
  const paths = tracks?.map((track) => hitsOf(track, hits));
  if (event.rows('straight_tracks')?.length) return telescopeViews(points, paths);
  // Neither a failed fit nor a track without a field has a circle.
  const circles = tracks?.filter((track) => track.a !== 0 || track.b !== 0);
  const hasCircles = tracks && (circles.length > 0 || tracks.length === 0);
  return [...barrelViews('Barrel', points, paths), hasCircles && houghPlane(points, hits, circles)];
}

detectorViews.push({place: 4, views: houghViews});
