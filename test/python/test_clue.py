import numpy as np
import pandas as pd
import pytest
import sluice
from sklearn.base import clone, is_clusterer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def all_pairs(points, weights, layers, periods, dc, rhoc, odf):
    offsets = np.abs(points[:, None] - points[None])
    for axis, period in periods.items():
        offsets[..., axis] = np.minimum(offsets[..., axis] % period, -offsets[..., axis] % period)
    distance = np.where(layers[:, None] == layers, np.sqrt((offsets**2).sum(-1)), np.inf)
    rho = weights / 2 + (distance <= dc) @ weights / 2
    rank = np.argsort(np.argsort(rho, kind="stable"))
    distance[(rank[None] <= rank[:, None]) | (distance > odf * dc)] = np.inf
    delta = distance.min(1)
    higher = np.where(delta < np.inf, distance.argmin(1), -1)
    is_seed = (rho >= rhoc) & (delta > dc)
    labels = np.where(is_seed, np.cumsum(is_seed) - 1, -1)
    for i in np.argsort(-rank):
        if not is_seed[i] and higher[i] >= 0:
            labels[i] = labels[higher[i]]
    return rho, higher, labels


# On a lattice every sum is exact, and ties are many.
@pytest.mark.parametrize("dimensions", range(1, 11))
@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_all_pairs(dimensions, seed):
    random = np.random.default_rng([dimensions, seed])
    n = int(random.integers(1, 600))
    centres = random.integers(-40, 40, (8, dimensions))
    points = (centres[random.integers(0, 8, n)] + random.integers(-3, 4, (n, dimensions))) / 4
    weights = random.integers(0, 4, n).astype(float)
    layers = random.choice([-7, 3, 10**12][: 1 + seed % 3], n)
    periods = {
        d: float(random.choice([1, 4, 16])) for d in range(dimensions) if random.random() < seed // 2 / 3
    }
    cuts = {"dc": 0.41 * dimensions**0.5, "rhoc": 4, "odf": float(random.choice([1.01, 2.01, 9.01]))}
    rho, higher, labels = all_pairs(points, weights, layers, periods, **cuts)
    for backend in ["cpu", "simt"][: 1 + (dimensions in (2, 3, 5))]:
        found = sluice.clue(points, weights, layers=layers, periods=periods, backend=backend, **cuts)
        np.testing.assert_array_equal(found.rho, rho)
        np.testing.assert_array_equal(found.nearest_higher, higher)
        np.testing.assert_array_equal(found.labels, labels)


def test_a_large_layer_equals_its_far_apart_pieces():
    random = np.random.default_rng(1)
    pieces = [random.integers(0, 400, (25_000, 2)) + 1000 * i for i in range(3)]
    whole = sluice.clue(np.concatenate(pieces), dc=4.5, rhoc=7)
    apart = sluice.clue(np.concatenate(pieces), dc=4.5, rhoc=7, layers=np.arange(3).repeat(25_000))
    assert whole.n_clusters > 500
    np.testing.assert_array_equal(whole.labels, apart.labels)
    np.testing.assert_array_equal(whole.delta, apart.delta)


def test_csv_gives_the_same_clusters_with_their_centres():
    points = np.random.default_rng(2).normal(size=(900, 3)).astype(np.float32) / 2 + np.float32(
        [[0, 0, 0], [0, 0, 9]]
    ).repeat(450, 0)
    found = sluice.clue(points, dc=1, rhoc=10, periods={0: 64})
    settings = {"clue.dc": 1, "clue.rhoc": 10, "clue.period_x0": 64}
    for names in (["x", "y", "z"], ["X0", "X1", "X2"]):
        result = sluice.run("clue", pd.DataFrame(points, columns=names), set=settings)
        np.testing.assert_array_equal(result["clue_points"]["clusterId"], found.labels)
        clusters = result["clue_clusters"]
        np.testing.assert_allclose(np.c_[clusters["x"], clusters["y"]], found.centres[:, :2], atol=1e-4)
        np.testing.assert_array_equal(clusters["energy"], found.weights)
        np.testing.assert_array_equal(clusters["points"], found.sizes)
    assert found.n_clusters == 2


def test_times_far_from_zero_stay_apart():
    stamps = np.array([0, 1, 2, 100, 101, 102]) + 17 * 10**17
    assert sluice.clue(stamps, dc=3, rhoc=1).n_clusters == 2
    assert len(sluice.run("clue", hits={"x0": [0, 0.1, 9, 9.1]})["clue_clusters"]) == 2
    times = 1.7e9 + np.r_[np.arange(5) / 10, 3 + np.arange(5) / 10]
    assert list(sluice.clue(times, dc=0.5, rhoc=2).labels) == [0] * 5 + [1] * 5


def test_is_a_clusterer_of_scikit_learn():
    points = np.random.default_rng(3).normal(size=(400, 2)) + np.repeat([[0, 0], [30, 30]], 200, 0)
    model = clone(sluice.CLUE().set_params(dc=0.3, rhoc=5))
    assert is_clusterer(model)
    assert sorted(np.bincount(make_pipeline(StandardScaler(), model).fit_predict(points))) == [200, 200]
    assert model.cluster_centers_.shape == (2, 2)


def test_no_points_make_no_clusters():
    assert sluice.clue(np.empty((0, 3)), dc=1, rhoc=1).centres.shape == (0, 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": [[0, 1], [2, np.nan]]}, "row 1, column 1: nan"),
        ({"points": np.zeros((2, 11))}, "1 to 10 coordinates"),
        ({"points": [["a"], ["b"]]}, "real numbers"),
        ({"weights": [1, -1]}, "weights: row 1"),
        ({"weights": [1]}, "each of 2 points"),
        ({"layers": [0.5, 1]}, "whole numbers"),
        ({"periods": {2: 1}}, "0 to 1"),
        ({"dc": 0}, "dc"),
        ({"dc": np.nan}, "dc"),
        ({"kernal": "flat"}, "kernel"),
        ({"backend": "abacus"}, "abacus"),
        ({"points": np.zeros((3000, 3)), "max_pairs": 1000}, "combinations|pairs"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(sluice.ConfigurationError, match=message):
        sluice.clue(**{"points": [[0, 1], [2, 3]], "dc": 1, "rhoc": 1} | change)
