"""Running a sequence."""

import atexit
import ctypes
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from . import arguments
from .arguments import File, Files, Sequence
from .errors import ConfigurationError, FlaggedEventsWarning, RunError, SluiceWarning
from .native import core
from .results import Report, Result
from .tables import Table

MOST_MESSAGES = 100
OWN_FILES = os.path.dirname(__file__) + os.sep


OPEN_JOBS: set[core.Job] = set()


def end(job: core.Job) -> None:
    if job in OPEN_JOBS:
        OPEN_JOBS.discard(job)
        job.close()


@atexit.register
def end_all() -> None:
    """The interpreter may end while a generator waits."""
    for job in list(OPEN_JOBS):
        end(job)


def abandon_all() -> None:
    """A forked child has none of their threads, so it must neither wait for them nor free them."""
    while OPEN_JOBS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(OPEN_JOBS.pop()))


os.register_at_fork(after_in_child=abandon_all)


def warn(text: str, kind: type[Warning]) -> None:
    """At the caller's line, however deep in the package this is."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(OWN_FILES):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, kind, stacklevel=level)


def follow(
    words: list[str],
    *,
    sequence: str | None = None,
    chunk: int = 0,
    progress: bool | None = None,
    report: Path | None = None,
    scratch: str = "",
) -> Generator[Result, None, None]:
    """Runs the job that these arguments of `sluice run` ask for. Messages leave out the folder `scratch`."""
    if any(word.startswith("--plugin") for word in words):
        ctypes.CDLL(core.__file__, ctypes.RTLD_GLOBAL)  # a plugin's detector calls Sluice's own code
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    job = core.Job([os.fsencode(word) for word in words], sequence, chunk)
    OPEN_JOBS.add(job)
    bar = tqdm(unit=" events", delay=0.5, leave=False, disable=not progress)
    messages: list[str] = []
    try:
        while True:
            news = job.news()
            bar.total = round(news["events"] / news["progress"]) if news["progress"] > 0 else None
            bar.update(news["events"] - bar.n)
            for is_warning, text in news["messages"][: MOST_MESSAGES - len(messages)]:
                messages.append(text.replace(scratch, ""))
                if is_warning:
                    warn(messages[-1], SluiceWarning)
            if news["tables"]:
                is_last = news["has_ended"] and news["failure"] is None
                events = Table(*news["tables"][0])
                tables = {name: Table(name, columns, events["event"]) for name, columns in news["tables"][1:]}
                if len(flagged := tables["flagged"]):
                    first = f"event {flagged['event'][0]}: {flagged['reason'][0]}"
                    warn(
                        f"{len(flagged)} of {len(events)} events were flagged, and not reconstructed; the first is {first}",
                        FlaggedEventsWarning,
                    )
                summary = json.loads(news["json"] or "{}") if is_last else {}
                page = Report(report.read_text("utf-8")) if is_last and report and report.is_file() else None
                yield Result(tables, events, summary, news["text"] if is_last else "", messages, page)
                messages = []
                del events, tables, flagged
            if news["failure"] is not None:
                raise (ConfigurationError if news["is_refused"] else RunError)(
                    news["failure"].replace(scratch, "")
                )
            if news["has_ended"]:
                return
    finally:
        end(job)
        bar.close()


def chunks(
    sequence: Sequence,
    files: Files | None,
    chunk: int,
    hits: Any,
    collections: Iterable[str] | None,
    truth: bool | Files,
    report: bool | File,
    progress: bool | None,
    options: dict[str, Any],
) -> Generator[Result, None, None]:
    if hits is None and arguments.column_names(files) is not None:
        files, hits = None, files
    if files is not None and hits is not None:
        raise ConfigurationError("give files or hits, not both")
    inputs = [] if files is None else arguments.paths(files)
    if files is not None and not inputs:
        raise ConfigurationError("the list of files is empty; leave it out to simulate")
    with tempfile.TemporaryDirectory(prefix="sluice") as scratch:
        if hits is not None:
            inputs = [os.path.join(scratch, "hits")]
            arguments.write_hits(hits, Path(inputs[0]))
        names = (
            None
            if collections is None
            else [n for n in arguments.listed(collections) if n != "events"] or ["flagged"]
        )
        page = Path(scratch, "report.html") if report is True else Path(report) if report else None
        own = {
            "only": names,
            "with_truth": bool(truth),
            "truth": truth if truth and not isinstance(truth, int | np.bool_) else None,
            "report": page,
        }
        yield from follow(
            [
                *(["sequence"] if isinstance(sequence, Mapping) else arguments.paths([sequence])),
                *inputs,
                *arguments.flags(own),
                *arguments.flags(options),
            ],
            sequence=arguments.as_json(sequence) if isinstance(sequence, Mapping) else None,
            chunk=chunk,
            progress=progress,
            report=page,
            scratch=scratch + os.sep,
        )


def run(
    sequence: Sequence,
    files: Files | None = None,
    *,
    hits: Any = None,
    collections: Iterable[str] | None = None,
    truth: bool | Files = False,
    report: bool | File = False,
    progress: bool | None = None,
    **options: Any,
) -> Result:
    """Runs a sequence, and returns its tables and its summary.

    sequence: a shipped name, a path, or a dict in the form of a sequence file.
    files: one or several. Without files or hits, events are simulated.
    hits: in place of a CSV file, its columns as a dict of arrays, a DataFrame or a structured array.
    collections: the tables to keep, or None for all.
    truth: True adds the true particles and vertices, and each track's and candidate's match. It may be the
        files that hold the truth.
    report: True or a path, for `Result.report`.
    progress: whether to show a bar. By default a terminal and a notebook get one.
    options: any of `sluice run`, with underscores, as in `events=100, pile_up=3, set={"no_bias.prescale": 0.1}`.

    Raises ConfigurationError or RunError. Flagged events and damaged input raise a SluiceWarning.
    """
    with closing(chunks(sequence, files, 0, hits, collections, truth, report, progress, options)) as job:
        (result,) = job
    return result


def iterate(
    sequence: Sequence,
    files: Files | None = None,
    *,
    events: int = 1000,
    limit: int | None = None,
    hits: Any = None,
    collections: Iterable[str] | None = None,
    truth: bool | Files = False,
    report: bool | File = False,
    progress: bool | None = None,
    **options: Any,
) -> Generator[Result, None, None]:
    """Like `run`, but yields a Result for each so many `events`, so that memory does not grow.

    It stops after `limit` events, which is also how many it simulates. The last chunk has the summary.
    """
    if not (1 <= events <= 10**12 and events == int(events)):
        raise ConfigurationError(f"events: a chunk cannot have {events}")
    return chunks(
        sequence,
        files,
        int(events),
        hits,
        collections,
        truth,
        report,
        progress,
        options | {"events": limit},
    )
