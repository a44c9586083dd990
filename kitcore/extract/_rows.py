"""A table of texts, a row at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..types import Broken, Document, DocumentError, Header, Table


def rows_of(doc: Document) -> Iterator[tuple[str, Document | DocumentError]]:
    """Each row's place, and the row under its header as a document of its own."""
    count = 0
    for table in doc.tables:
        header: tuple[int, Sequence[str]] | None = None
        widest = max(_filled(cells) for _, cells in table.rows[:30]) if table.rows else 0
        for number, cells in table.rows:
            place = f"{table.name}, row {number}" if len(doc.tables) > 1 else f"row {number}"
            if isinstance(cells, Broken):
                error = DocumentError(cells.cause)
                error.place = place
                count += 1
                yield place, error
            elif isinstance(cells, Header) or (header is None and _filled(cells) >= min(widest, 2)):
                header = number, cells  # a lone cell above it is a title
            elif header is not None:
                count += 1
                yield place, replace(doc, tables=[Table(table.name, [header, (number, cells)])])
    if not count:
        raise DocumentError("holds no records: there is no row under its header")


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")
