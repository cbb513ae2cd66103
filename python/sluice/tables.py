"""A collection over many events."""

import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .native.core import NativeColumn


# As integers, these would pick rows 0 and 1 where they are meant as a mask.
# The SciFi's `half` is no such column: it counts half channels.
YES_OR_NO = {
    "backward",
    "crossed",
    "flagged",
    "from_signal",
    "in_muon_windows",
    "isSeed",
    "isSilicon",
    "is_long",
    "is_muon",
    "is_signal",
    "kept",
}


def extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs a package that is missing: pip install {error.name}"
        ) from error


@dataclass(frozen=True, eq=False)
class Lists:
    """A list for each row, such as a track's hits. Row i is `values[offsets[i]:offsets[i + 1]]`."""

    values: NDArray[Any]
    offsets: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Any) -> Any:
        """One row's array or, for a slice, a mask or an array of rows, their Lists."""
        begins, ends = self.offsets[:-1][rows], self.offsets[1:][rows]
        if np.ndim(begins) == 0:
            return self.values[begins:ends]
        offsets = np.r_[0, np.cumsum(ends - begins)]
        return Lists(
            self.values[np.repeat(begins - offsets[:-1], ends - begins) + np.arange(offsets[-1])], offsets
        )

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.values[begin:end] for begin, end in pairwise(self.offsets))

    @property
    def counts(self) -> NDArray[np.int64]:
        """The length of each list."""
        return np.diff(self.offsets)


class Table:
    """Columns by name, as in the dump. Each is a NumPy array, or `Lists`. `len` gives the number of rows."""

    def __init__(
        self, name: str, columns: "list[NativeColumn]", events: NDArray[np.int64] | None = None
    ) -> None:
        self.name = name
        self.units: Mapping[str, str] = {column: unit for column, unit, _, _ in columns}
        self._columns: dict[str, Any] = {}
        for column, _, values, offsets in columns:
            array = np.array(values, dtype=object) if isinstance(values, list) else values
            if array.dtype == np.int32 and (column in YES_OR_NO or name == "decisions"):
                array = array.astype(bool)
            if array.ndim == 2:
                array, offsets = array.ravel(), np.arange(0, array.size + 1, 2)
            self._columns[column] = array if offsets is None else Lists(array, offsets)
        self._events = self["event"] if events is None else events

    def __getitem__(self, column: str) -> Any:
        if not isinstance(column, str) or column not in self._columns:
            raise KeyError(f"{self.name} has no column {column!r}, but {', '.join(self._columns)}")
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self["event"])

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self)} rows of {', '.join(self)}>"

    def keys(self) -> list[str]:
        """The names of the columns."""
        return list(self._columns)

    def to_awkward(self, by_event: bool = True) -> Any:
        """An Awkward Array with a list of rows for each event, empty ones too, or else just the rows."""
        ak = extra("awkward")

        def convert(column: Any) -> Any:
            if isinstance(column, Lists):
                return ak.unflatten(column.values, column.counts)
            return ak.enforce_type(ak.from_iter(column), "string") if column.dtype == object else column

        rows = ak.Array({name: convert(column) for name, column in self._columns.items()})
        if not by_event:
            return rows
        return ak.unflatten(rows, np.diff(np.searchsorted(self["event"], self._events, "right"), prepend=0))

    def to_pandas(self) -> Any:
        """A DataFrame, in which a list of hits is an array in its cell."""
        pd = extra("pandas")
        return pd.DataFrame(
            {
                name: pd.Series(list(c), dtype=object) if isinstance(c, Lists) else c
                for name, c in self._columns.items()
            }
        )

    def to_arrow(self) -> Any:
        """A pyarrow Table. A field's metadata has its unit."""
        pa = extra("pyarrow")

        def convert(column: Any) -> Any:
            if isinstance(column, Lists):
                return pa.LargeListArray.from_arrays(column.offsets, column.values)
            return pa.array(column, pa.string() if column.dtype == object else None)

        arrays = [convert(column) for column in self._columns.values()]
        fields = [
            pa.field(name, array.type, metadata={"unit": unit} if unit else None)
            for (name, unit), array in zip(self.units.items(), arrays, strict=True)
        ]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))
