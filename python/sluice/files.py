"""Tables as Parquet and ROOT. An older file is replaced only by a whole new one."""

import json
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .arguments import File
from .errors import ConfigurationError
from .tables import Table, extra

if TYPE_CHECKING:
    from .results import Result

# Names the files in a folder that are ours, so that those of an earlier job do not pass for this one's.
CONTENTS = ".exported"


def stored_name(table: Table) -> str:
    return table.name.replace("%", "%25").replace("/", "%2F")


def write_parquet(chunks: "Iterable[Result]", folder: File) -> None:
    parquet = extra("pyarrow.parquet")
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial", dir=folder) as partial:
        with ExitStack() as stack:
            writers: dict[str, Any] = {}
            for chunk in chunks:
                for table in (chunk.events, *chunk.values()):
                    rows, name = table.to_arrow(), f"{stored_name(table)}.parquet"
                    if name not in writers:
                        writers[name] = stack.enter_context(
                            parquet.ParquetWriter(Path(partial, name), rows.schema)
                        )
                    if len(table):
                        writers[name].write_table(rows)
                if chunk.summary:
                    for writer in writers.values():
                        writer.add_key_value_metadata(
                            {
                                "sluice.summary": json.dumps(
                                    chunk.summary["events"] | {"digest": chunk.summary["digest"]}
                                )
                            }
                        )
        earlier = (folder / CONTENTS).read_text().splitlines() if (folder / CONTENTS).exists() else []
        for name in writers:
            Path(partial, name).replace(folder / name)
        for name in set(earlier) - set(writers):
            if name.endswith(".parquet") and "/" not in name:
                (folder / name).unlink(missing_ok=True)
        (folder / CONTENTS).write_text("".join(f"{name}\n" for name in writers))


def write_root(chunks: "Iterable[Result]", file: File) -> None:
    uproot = extra("uproot")
    file = Path(file).expanduser()
    if not file.parent.is_dir():
        raise ConfigurationError(f"{file}: there is no such folder")
    if file.exists() and file.stat().st_size > 0:
        with file.open("rb") as older:
            if older.read(4) != b"root":
                raise ConfigurationError(f"{file}: it is there already, and is no ROOT file")
    with tempfile.TemporaryDirectory(prefix=".partial", dir=file.parent) as partial:
        with Path(partial, "out.root").open("w+b") as stream, uproot.recreate(stream) as output:
            trees: dict[str, Any] = {}
            for chunk in chunks:
                for table in (chunk.events, *chunk.values()):
                    rows = table.to_awkward(by_event=False)
                    columns = {name: rows[name] for name in table}
                    if table.name not in trees:
                        types = {name: column.type.content for name, column in columns.items()}
                        trees[table.name] = output.mktree(stored_name(table), types)
                    if len(table):
                        trees[table.name].extend(columns)
                if chunk.summary:
                    output["summary"] = json.dumps(chunk.summary)
        Path(partial, "out.root").replace(file)
