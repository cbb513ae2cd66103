"""Finds groups of points in three coordinates, of which one is an angle."""

import numpy as np
import sluice

random = np.random.default_rng(1)
centres = np.array([[0, 0, 0.0], [5, 5, 2.0], [10, 0, 4.0]])
points = np.concatenate([random.normal(centre, 0.2, (500, 3)) for centre in centres])
points[:, 2] %= 2 * np.pi  # the first group now lies on both sides of the seam

found = sluice.clue(points, dc=0.4, rhoc=20, periods={2: 2 * np.pi})
print(f"{found.n_clusters} clusters, of {found.sizes} points, at\n{found.centres.round(1)}")
