from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

# The name, the unit, the values and, for lists, their offsets.
NativeColumn = tuple[str, str, NDArray[Any] | list[str], NDArray[np.int64] | None]

class ConfigurationError(ValueError): ...

class News(TypedDict):
    events: int
    progress: float
    messages: list[tuple[bool, str]]  # each says whether it is a warning
    tables: list[tuple[str, list[NativeColumn]]]
    has_ended: bool
    is_refused: bool
    failure: str | None
    text: str
    json: str

class Job:
    def __init__(self, arguments: list[bytes], sequence: str | None, chunk: int, /) -> None: ...
    def news(self) -> News: ...
    def close(self) -> None: ...

def clue(
    points: NDArray[np.float32],
    weights: NDArray[np.float32] | None,
    layers: NDArray[np.int32] | None,
    parameters: dict[str, float | str],
    backend: str,
    /,
) -> tuple[
    NDArray[np.int32], NDArray[np.float32], NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]
]: ...
def write_csv(path: bytes, header: str, columns: list[NDArray[Any]], /) -> None: ...
