// What the report's event display shows of this detector. See host/report/page/views.js.
// Columns: x y z lhcb_id layer hits xAtYEq0 zAtYEq0 tx is_muon velo_track

function lhcbViews(event) {
  const clusters = event.rows('velo_clusters');
  const strips = event.rows('ut_hits')?.map((hit) => ({...hit, x: hit.xAtYEq0, z: hit.zAtYEq0}));
  // A stereo strip alone gives no x, so tracks are drawn through the outer two layers.
  const hits =
      byKey([...(clusters ?? []), ...(strips ?? []).filter((hit) => hit.layer % 3 === 0)], 'lhcb_id');
  const alongZ = (points) => points.sort((a, b) => a.z - b.z);
  const velo = event.rows('velo_tracks')?.map((track) => alongZ([track, ...hitsOf(track, hits)]));
  const ut = event.rows('ut_tracks')?.map((track) => alongZ(hitsOf(track, hits)));
  const fibres = event.rows('scifi_hits')
                     ?.filter((hit) => [0, 3].includes(hit.layer % 4))
                     .map((hit) => ({...hit, x: hit.xAtYEq0, z: hit.zAtYEq0}));
  // A long track is drawn with one kink, in the middle of the magnet.
  const fibresById = byKey(fibres ?? [], 'lhcb_id');
  const onward = (track, z) => ({x: track.x + track.tx * (z - 9410), z});
  const longPath = (track) => alongZ([
    ...hitsOf(track, hits), onward(track, 5290), ...hitsOf(track, fibresById),
    ...(track.is_muon ? [onward(track, 18900)] : [])
  ]);
  const long = event.rows('long_tracks') ?? [];
  const muonHits = event.rows('muon_hits');
  const primary = event.rows('vertices');
  const displaced = event.rows('two_track_vertices');
  const firedVelo = [
    ...event.fired('fitted_tracks').map((track) => velo?.[track.velo_track]),
    ...event.fired('velo_tracks', velo)
  ].filter(Boolean);
  const firedLong = [...event.fired('fitted_tracks', long), ...event.fired('long_tracks')];
  const firedVertices = [...event.firedDecays, ...event.fired('two_track_vertices')];
  const layers = (project) =>
      [hitLayer('clusters', clusters, project),
       trackLayer('tracks', colours.blue, velo, project),
       markLayer('primary vertices', colours.red, primary, project),
       displaced &&
           {...markLayer('two-track vertices', colours.green, displaced, project), size: 6, isHollow: true},
       firedLayer(firedVelo.map((points) => points.map(project))),
       firedMarks('its vertex', firedVertices.map(project)),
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
    fibres && {
      title: 'LHCb from above',
      ...side,
      layers: [
        hitLayer('hits', [...(strips ?? []), ...fibres, ...(muonHits ?? [])], zx),
        trackLayer('long tracks', colours.blue, long.filter((track) => !track.is_muon).map(longPath), zx),
        muonHits && trackLayer('muons', colours.red, long.filter((track) => track.is_muon).map(longPath), zx),
        firedLayer(firedLong.map((track) => longPath(track).map(zx)))
      ],
    },
    strips && !fibres && {
      title: 'VELO and UT from above',
      ...side,
      layers: [
        hitLayer('hits', [...(clusters ?? []), ...strips], zx),
        trackLayer('VELO-UT tracks', colours.orange, ut, zx)
      ],
    },
  ];
}

detectorViews.push({place: 1, views: lhcbViews});
