// What the report's event display shows of this detector. See host/report/page/views.js.
// Columns: x y z hits

function itsViews(event) {
  const clusters = event.rows('its_clusters');
  if (!clusters) return [];
  const hits = byKey(clusters);
  const tracks = (event.rows('its_tracks') ?? event.rows('its_roads'))?.map((track) => hitsOf(track, hits));
  return barrelViews('ITS', clusters, tracks, event.rows('its_vertices'));
}

detectorViews.push({place: 3, views: itsViews});
