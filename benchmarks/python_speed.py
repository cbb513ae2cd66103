"""The Python package beside the command, and beside CLUEstering if that is installed.

taskset -c 1 ./sluice python benchmarks/python_speed.py
"""

import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import sluice
from sluice.command import PROGRAM


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def points_in(dimensions: int, n: int) -> np.typing.NDArray[np.float32]:
    """Groups of 100 with a spread of 1, in a box that has a volume of 12^d for each, and 5% of noise."""
    random = np.random.default_rng(7)
    side = 12 * (n / 100) ** (1 / dimensions)
    points = random.uniform(0, side, (n // 100, dimensions)).repeat(100, 0) + random.normal(
        size=(n, dimensions)
    )
    points[::20] = random.uniform(0, side, points[::20].shape)
    return random.permutation(points).astype(np.float32)


def clustering() -> None:
    for dimensions in (2, 3):
        points = points_in(dimensions, 1_000_000)
        own = partial(sluice.clue, points, dc=1, rhoc=4, backend="cpu")
        ours = statistics.median(seconds(own) for _ in range(5))
        line = (
            f"a million points in {dimensions} dimensions: {1e3 * ours:.0f} ms, {own().n_clusters} clusters"
        )
        if importlib.util.find_spec("CLUEstering"):
            import CLUEstering

            # Version 1.4 scales each coordinate to a spread of 1. Its time is that of the clustering alone.
            peer = CLUEstering.clusterer(1 / float(points.std()), 4, 2)
            peer.read_data(
                {f"x{d}": points[:, d] for d in range(dimensions)} | {"weight": np.ones(len(points))}
            )
            peer.run_clue()
            ms, clusters = peer.elapsed_time, peer.clust_prop.n_clusters
            line += f"; CLUEstering {ms:.0f} ms, {clusters} clusters; ratio {ms / 1e3 / ours:.1f}"
        print(line)
    small = partial(sluice.clue, points_in(2, 1000), dc=1, rhoc=4, backend="cpu")
    small()
    print(f"a second call on 1,000 points: {1e3 * seconds(small):.2f} ms")


def rate(file: Path) -> None:
    ratios = []
    for _ in range(5):
        command = [str(PROGRAM), "run", "hlt1_pp", str(file), "--json", "-"]
        plain = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        own = sluice.run("hlt1_pp", file, collections=["long_tracks", "vertices"]).summary
        if own["digest"] != plain["digest"]:
            sys.exit("the digests differ")
        ratios.append(own["events_per_second"] / plain["events_per_second"])
    print(f"run with two collections: {statistics.median(ratios):.0%} of the command's rate")
    if statistics.median(ratios) < 0.8:
        sys.exit("that is below 80%")


def memory(file: Path) -> None:
    for copies in (1, 10):
        script = f"""import sluice
for chunk in sluice.iterate("hlt1_pp", [{str(file)!r}] * {copies}, events=250, collections=["long_tracks"]): pass
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))"""
        peak = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
        print(f"iterate over {copies} times the file: at most {int(peak) / 1e3:.0f} MB")


if __name__ == "__main__":
    clustering()
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "events.mdf")
        subprocess.run(
            [PROGRAM, "simulate", "lhcb", "-n", "2000", "-o", events], capture_output=True, check=True
        )
        rate(events)
        memory(events)
