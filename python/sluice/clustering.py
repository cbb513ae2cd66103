"""CLUE on arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ConfigurationError, SluiceWarning
from .jobs import warn
from .native import core

Periods = Mapping[int, float] | ArrayLike | None

# A call may take about a minute, where a trigger gives an event a second.
PATIENCE: dict[str, float | str] = {"max_pairs": 2e11, "max_pairs_per_hit": 1e15}


@dataclass(frozen=True, eq=False)
class Clustering:
    """For each point: its cluster or -1, its density, and the distance and the row of its nearest higher.

    Clusters are numbered in the order of their seeds' rows. Their properties are worked out when they are first
    read, from the arrays that `clue` was given.
    """

    labels: NDArray[np.int32]
    rho: NDArray[np.float32]
    delta: NDArray[np.float32]
    nearest_higher: NDArray[np.int32]
    is_seed: NDArray[np.bool_]
    _points: NDArray[Any] = field(repr=False)
    _weights: NDArray[Any] | None = field(repr=False)
    _periods: dict[int, float] = field(repr=False)

    def _sum(self, values: NDArray[Any] | None) -> NDArray[Any]:
        return np.bincount(self.labels + 1, values, self.n_clusters + 1)[1:]

    @cached_property
    def seeds(self) -> NDArray[np.intp]:
        """The row of each cluster's seed."""
        return np.flatnonzero(self.is_seed)

    @property
    def n_clusters(self) -> int:
        """How many there are."""
        return len(self.seeds)

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """The number of each cluster's points."""
        return self._sum(None)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """The sum of each cluster's weights."""
        return self._sum(self._weights).astype(np.float64)

    @cached_property
    def centres(self) -> NDArray[np.float64]:
        """Each cluster's centre of gravity. Across a seam, it is on its seed's side."""
        centres = self._points[self.seeds].astype(np.float64)
        for axis in range(centres.shape[1] if self.n_clusters else 0):
            offsets = self._points[:, axis] - centres[self.labels, axis]
            if period := self._periods.get(axis):
                offsets -= period * np.round(offsets / period)
            moments = self._sum(offsets if self._weights is None else offsets * self._weights)
            centres[:, axis] += moments / np.where(self.weights > 0, self.weights, 1)
        return centres


def numbers(values: Any, name: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise ConfigurationError(f"{name}: some are masked; leave those rows out")
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ConfigurationError(f"{name}: expected real numbers, found {array.dtype}")
    return array


def one_each(values: Any, name: str, n: int) -> NDArray[Any]:
    array = numbers(values, name)
    if array.shape != (n,):
        raise ConfigurationError(
            f"{name}: expected one for each of {n} points, found the shape {array.shape}"
        )
    return array


def periods_of(periods: Periods, dimensions: int) -> dict[int, float]:
    if periods is None:
        return {}
    if not isinstance(periods, Mapping):
        each = np.atleast_1d(np.asarray(periods, dtype=object))
        if each.shape != (dimensions,):
            raise ConfigurationError(
                f"periods: give {dimensions}, with 0 where there is none, or a dict by coordinate"
            )
        periods = dict(enumerate(each))
    if any(axis not in range(dimensions) for axis in periods):
        raise ConfigurationError(f"periods: the coordinates are 0 to {dimensions - 1}")
    if any(isinstance(period, bool | np.bool_) for period in periods.values()):
        raise ConfigurationError("periods: give their lengths, not True or False")
    return {int(axis): float(period) for axis, period in periods.items() if period}


def in_single_precision(points: NDArray[Any], dc: float) -> NDArray[np.float32]:
    """Points far from the origin, such as times, are moved to it first, which changes no distance."""

    def blur(values: NDArray[Any]) -> float:
        return max(abs(float(values.min())), abs(float(values.max()))) * 2.0**-24

    if points.size and points.dtype != np.float32 and 0 < 1e-4 * dc < blur(points) < np.inf:
        points = points.astype(np.float64 if points.dtype.kind == "f" else np.int64)
        points -= np.partition(points, len(points) // 2, axis=0)[len(points) // 2]
        if np.median(np.abs(points), axis=0).max() * 2.0**-24 > 0.01 * dc:
            warn(
                "the points lie so far apart that single precision blurs them by over 1% of dc", SluiceWarning
            )
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(points, np.float32)


def clue(
    points: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    dc: float,
    rhoc: float,
    odf: float = 2,
    layers: ArrayLike | None = None,
    periods: Periods = None,
    backend: str = "auto",
    **parameters: float | str,
) -> Clustering:
    """Clusters points round their peaks of density.

    points: N rows of 1 to 10 coordinates, or N numbers.
    weights: one for each point, and by default 1.
    dc: a point's density is its weight, plus half of each other weight within this distance.
    rhoc: the least density of a seed.
    odf: a point follows the nearest denser one within this many times dc.
    layers: any integers. Only points of the same layer meet.
    periods: of the coordinates that wrap round, as `{1: 2 * np.pi}` or `[0, 2 * np.pi]`.
    backend: as `--backend`.
    parameters: any other of the algorithm `clue`, such as `seed_distance` and `kernel`.
    """
    rows = numbers(points, "points")
    rows = rows.reshape(-1, 1) if rows.ndim == 1 else rows
    if rows.ndim != 2 or not 1 <= rows.shape[1] <= 10:
        raise ConfigurationError(
            f"points: expected N rows of 1 to 10 coordinates, found the shape {rows.shape}"
        )
    masses = None if weights is None else one_each(weights, "weights", len(rows))
    codes = None
    if layers is not None:
        given = one_each(layers, "layers", len(rows))
        if given.dtype.kind == "f" and not (given == np.round(given)).all():
            raise ConfigurationError("layers: they must be whole numbers")
        is_small = given.size == 0 or (given.min() >= 0 and given.max() < 100)
        codes = np.ascontiguousarray(
            given if is_small else np.unique(given, return_inverse=True)[1], np.int32
        )
    if any(name.startswith("period") for name in parameters):
        raise ConfigurationError("give a period as in periods={0: 2 * np.pi}")
    turns = periods_of(periods, rows.shape[1])
    settings = PATIENCE | {"dc": dc, "rhoc": rhoc, "odf": odf} | parameters
    settings |= {f"period_x{axis}": period for axis, period in turns.items()}
    labels, rho, delta, higher, is_seed = core.clue(
        in_single_precision(rows, float(dc)),
        None if masses is None else np.ascontiguousarray(masses, np.float32),
        codes,
        {
            name: value if isinstance(value, str) else float(value)
            for name, value in settings.items()
            if value is not None
        },
        backend,
    )
    return Clustering(labels, rho, delta, higher, is_seed.astype(bool), rows, masses, turns)


class CLUE:
    """`clue` as a clusterer of scikit-learn, which need not be installed.

    After `fit`, it has `labels_`, with -1 for noise, `cluster_centers_`, `n_clusters_` and `n_features_in_`.
    `parameters` is a dict of any others of the algorithm.
    """

    _names = ("dc", "rhoc", "odf", "periods", "backend", "parameters")

    def __init__(
        self,
        dc: float = 1.0,
        rhoc: float = 2.0,
        odf: float = 2.0,
        *,
        periods: Periods = None,
        backend: str = "auto",
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self.dc = dc
        self.rhoc = rhoc
        self.odf = odf
        self.periods = periods
        self.backend = backend
        self.parameters = parameters

    def __repr__(self) -> str:
        return f"CLUE({', '.join(f'{name}={value!r}' for name, value in self.get_params().items() if value is not None)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("clusterer", TargetTags(required=False))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments that it was made with."""
        return {name: getattr(self, name) for name in self._names}

    def set_params(self, **values: Any) -> "CLUE":
        """Changes some of those."""
        for name, value in values.items():
            if name not in self._names:
                raise ConfigurationError(f"CLUE has no parameter {name}, but {', '.join(self._names)}")
            setattr(self, name, value)
        return self

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> "CLUE":
        """Clusters the rows of X. It does not use y."""
        own = self.get_params()
        more = own.pop("parameters") or {}
        found = clue(X, sample_weight, **own, **more)
        self.labels_ = found.labels
        self.cluster_centers_ = found.centres
        self.n_clusters_, self.n_features_in_ = found.centres.shape
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Clusters the rows of X, and returns their labels."""
        return self.fit(X, y, sample_weight).labels_
