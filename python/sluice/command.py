"""The `sluice` command, and the subcommands that answer in JSON."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from . import arguments
from .arguments import File, Files, Sequence
from .errors import ConfigurationError, FlaggedEventsWarning, RunError, SluiceWarning
from .files import write_parquet, write_root
from .jobs import follow, warn

PROGRAM = Path(__file__).parent / "bin" / "sluice"


def ask(*words: str) -> dict[str, Any]:
    done = subprocess.run(
        [PROGRAM, *words], capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    said = "\n".join(line.removeprefix("sluice: ") for line in done.stderr.splitlines())
    if done.returncode == 2:
        raise ConfigurationError(said)
    if done.returncode not in (0, 1) or not done.stdout:
        raise RunError(said or f"sluice {words[0]} ended with status {done.returncode}")
    if done.returncode == 1:
        warn(said, SluiceWarning)
    return dict(json.loads(done.stdout))


def inspect(file: File, **options: Any) -> dict[str, Any]:
    """What `sluice inspect --json` says of an MDF or MEP file. With `event=N`, why that event was kept."""
    return ask("inspect", *arguments.paths([file]), "--json", *arguments.flags(options))


def scan(
    sequence: Sequence, *, vary: Mapping[str, Any] | str, signal: Files, background: Files, **options: Any
) -> dict[str, Any]:
    """A line's rate and efficiency as a threshold moves, as `sluice scan --json` gives them.

    `vary` is as in `{"high_pt_track.min_pt": (1000, 5000, 9)}`: from, to and the number of steps.
    """
    if isinstance(vary, Mapping):
        vary = {key: ":".join(map(arguments.word, arguments.listed(span))) for key, span in vary.items()}
    own = {
        "vary": vary,
        "signal": arguments.paths(signal),
        "background": arguments.paths(background),
        "json": "-",
    }
    with tempfile.TemporaryDirectory(prefix="sluice") as scratch:
        if isinstance(sequence, Mapping):
            Path(scratch, "sequence.json").write_text(arguments.as_json(sequence))
            sequence = Path(scratch, "sequence.json")
        return ask("scan", *arguments.paths([sequence]), *arguments.flags(own | options))


def catalogue(**options: Any) -> dict[str, dict[str, Any]]:
    """Each algorithm and line by its type, with its `description`, `parameters` and `inputs`, and `is_line`."""
    schema = ask("list", "--schema", *arguments.flags(options))["properties"]
    return {
        entry["properties"]["type"]["const"]: {
            "description": entry["description"],
            "parameters": entry["properties"]["parameters"]["properties"],
            "inputs": list(entry["properties"]["inputs"]["properties"]),
            "is_line": group == "lines",
        }
        for group in ("algorithms", "lines")
        for entry in schema[group]["items"]["oneOf"]
    }


def export(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="sluice export",
        allow_abbrev=False,
        usage="%(prog)s SEQUENCE [FILE...] -o OUTPUT [OPTION...]",
        description="Runs a sequence and writes its tables. It takes the options of `sluice run`, such as --only and --with-truth.",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        help="a ROOT file if it ends in .root, and else a folder of Parquet files",
    )
    own, others = parser.parse_known_args(words)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.showwarning = lambda message, *_, **__: print(f"sluice: {message}", file=sys.stderr)
    warnings.simplefilter("ignore", FlaggedEventsWarning)  # the summary has them
    last: list[Any] = []

    def noted(job: Any) -> Any:
        for chunk in job:
            last[:] = [chunk.text, chunk.summary]
            if (
                chunk.summary
                and chunk.summary["input"]["faults"]
                and chunk.summary["events"]["read"] == chunk.summary["events"]["flagged"]
            ):
                raise RunError(f"no event was sound, so {own.output} is unchanged")
            yield chunk

    try:
        with closing(follow(others, chunk=1000)) as job:
            (write_root if own.output.lower().endswith(".root") else write_parquet)(noted(job), own.output)
    except (ConfigurationError, RunError, OSError, ModuleNotFoundError) as error:
        print(f"sluice: {error}", file=sys.stderr)
        return 2 if isinstance(error, ConfigurationError | ModuleNotFoundError) else 1
    except KeyboardInterrupt:
        print(f"sluice: interrupted, so {own.output} is unchanged", file=sys.stderr)
        return 130
    text, summary = last
    print(text, end="")
    return 1 if summary and summary["input"]["faults"] else 0


def main() -> None:
    if sys.argv[1:2] == ["export"]:
        sys.exit(export(sys.argv[2:]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would too
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])
