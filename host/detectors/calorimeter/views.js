// What the report's event display shows of this detector. See host/report/page/views.js.
// Columns: x y z layer clusterId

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
       firedMarks('what fired', event.fired('clue_clusters').map(project)),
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

detectorViews.push({place: 2, views: calorimeterViews});
