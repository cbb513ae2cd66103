"""Finds tracks among hits that are given as arrays: here, helices through the layers of `barrel12`."""

import json
from pathlib import Path

import numpy as np
import sluice

geometry = Path(sluice.__file__).parent / "share/sluice/configuration/barrel12.json"
barrel = json.loads(geometry.read_text())
radius = np.array([layer["radius"] for layer in barrel["layers"]])
pt, phi, slope = np.array([[1000, 0.5, 0.2], [2000, 2.0, -0.4], [5000, -1.0, 0.1]]).T[:, :, None]
bend = pt / (0.299792458 * barrel["tesla"])  # the circles' radii in mm
turn = np.arcsin(radius / (2 * bend))
hits = {
    "hit_id": np.arange(turn.size),
    "x": (radius * np.cos(phi + turn)).ravel(),
    "y": (radius * np.sin(phi + turn)).ravel(),
    "z": (2 * bend * turn * slope).ravel(),
}

tracks = sluice.run("hough", hits=hits, geometry=geometry)["hough_tracks"]
print(f"{len(tracks)} tracks, with a pT of {np.sort(tracks['pt']).round(-1)} MeV")
