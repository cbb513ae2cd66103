"""What a job hands back."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .arguments import File
from .files import write_parquet, write_root
from .tables import Table


@dataclass(frozen=True)
class Report:
    """The page that `--report` writes. It shows itself in a notebook."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        page = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:800px;border:0" srcdoc="{page}"></iframe>'


@dataclass(frozen=True, eq=False, repr=False)
class Result(Mapping[str, Table]):
    """The tables of a job, or of a chunk of its events, by name. A line's are `line.NAME`, or just `NAME`.

    `events` has a row for each event. `summary` has the keys of `--json`, and `text` is what the command prints.
    Of the chunks of a job, only the last has those two and the `report`.
    """

    tables: dict[str, Table]
    events: Table
    summary: dict[str, Any]
    text: str
    messages: list[str]
    report: Report | None

    def __getitem__(self, name: str) -> Table:
        for key in (name, f"line.{name}"):
            if key in self.tables:
                return self.tables[key]
        if name == "events":
            return self.events
        raise KeyError(f"there is no table {name!r}, but {', '.join(self.tables)}")

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __repr__(self) -> str:
        tables = ", ".join(f"{name} ({len(table)})" for name, table in self.items())
        return f"<Result of {len(self.events)} events: {tables}>"

    def _repr_html_(self) -> str:
        return (
            self.report._repr_html_() if self.report else f"<pre>{html.escape(self.text or repr(self))}</pre>"
        )

    @property
    def flagged(self) -> Table:
        """The events that were not reconstructed, each with its `cause` and `reason`."""
        return self["flagged"]

    def to_parquet(self, folder: File) -> None:
        """Writes each table to FOLDER/NAME.parquet."""
        write_parquet([self], folder)

    def to_root(self, file: File) -> None:
        """Writes each table as a TTree with an entry for each row."""
        write_root([self], file)
