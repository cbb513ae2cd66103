"""Python's values as the command line's words."""

import csv
import io
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .errors import ConfigurationError
from .native import core

File = str | os.PathLike[str]
Files = File | Iterable[File]
Sequence = File | Mapping[str, Any]


def word(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)
    if not text or "\0" in text:
        raise ConfigurationError(f"{text!r} is no name or value")
    return text


def listed(values: Any) -> list[Any]:
    return (
        [values] if isinstance(values, str | bytes | os.PathLike) or not np.iterable(values) else list(values)
    )


def paths(files: Files) -> list[str]:
    names = [os.path.expanduser(word(os.fspath(file))) for file in listed(files)]
    return [f"./{name}" if name.startswith("-") and name != "-" else name for name in names]


def flags(options: Mapping[str, Any]) -> list[str]:
    """True is a flag, a dict gives KEY=VALUE for each item, and numbers in a list get commas between them."""
    words = []
    for key, value in options.items():
        name = "--" + key.replace("_", "-")
        if value is None or isinstance(value, bool | np.bool_):
            words += [name] if value else []
        elif isinstance(value, Mapping):
            words += [f"{name}={item}={','.join(map(word, listed(own)))}" for item, own in value.items()]
        elif all(isinstance(item, str | bytes | os.PathLike) for item in listed(value)):
            words += [f"{name}={word(item)}" for item in listed(value)]
        else:
            words.append(f"{name}={','.join(map(word, listed(value)))}")
    return words


def as_json(sequence: Mapping[str, Any]) -> str:
    return json.dumps(
        dict(sequence), default=lambda v: v.item() if isinstance(v, np.generic) else os.fspath(v)
    )


def column_names(table: Any) -> list[str] | None:
    """Of a dict or a DataFrame, an Arrow table, an Awkward Array or a structured array. None for anything else."""
    if hasattr(table, "keys"):
        return list(table.keys())
    return (
        getattr(table, "column_names", None)
        or getattr(table, "fields", None)
        or getattr(getattr(table, "dtype", None), "names", None)
    )


def write_hits(hits: Any, file: Path) -> None:
    """The detector's own reader then takes them, with all its names, units and checks."""
    if (names := column_names(hits)) is None:
        raise ConfigurationError("hits: give named columns, as a dict, a DataFrame or a structured array")
    columns = [np.asarray(hits[name]) for name in names]
    for name, column in zip(names, columns, strict=True):
        if column.ndim != 1 or column.dtype.kind not in "biuf":
            raise ConfigurationError(
                f"hits: the column {name} is not one number for each hit; convert it or leave it out"
            )
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(names)
    wide = [np.ascontiguousarray(c, np.float64 if c.dtype.kind == "f" else np.int64) for c in columns]
    core.write_csv(os.fsencode(file), header.getvalue(), wide)
