"""Seals, by which an unchanged file's results are found without reading it.

A read that leaves nothing to try again seals each row of its file, and whatever else then changes a row breaks its
seal. So a file whose rows are all there under their seals would, if it were read again, give just those rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..engine import Snapshot
from ..spool import spooled
from ..types import Notice, Origin
from ._database import Database
from ._rows import COLUMNS, Row

_PAGE = 256
_SEALED = f"SELECT {COLUMNS} FROM observations WHERE seal <> '' AND seal > ? AND seal < ? ORDER BY seal LIMIT ?"


def seal_of(key: str, number: int, *, is_last: bool) -> str:
    """For the record with this number in its file. `key` is a digest of the file and all else that shapes a result."""
    return f"{key} {number:09} last" if is_last else f"{key} {number:09}"


def sealed_rows(db: Database, key: str) -> Sequence[Row]:
    """A file's rows in its own order, or none if any of them has lost its seal."""
    rows = spooled(_rows(db, key))
    is_whole = len(rows) > 0 and rows[-1].seal == seal_of(key, len(rows), is_last=True)
    return rows if is_whole else ()


def _rows(db: Database, key: str) -> Iterator[Row]:
    page = db.run(_SEALED, (key, f"{key}~", _PAGE))
    yield from map(Row._make, page)
    while len(page) == _PAGE:
        page = db.run(_SEALED, (Row._make(page[-1]).seal, f"{key}~", _PAGE))
        yield from map(Row._make, page)


def is_final(seen: Snapshot, *, pages_are_recalled: bool) -> bool:
    """Whether reading it again would ask no model anything."""
    if lacked_a_reader(seen.warnings) or (Origin.of(seen.record).reader and not pages_are_recalled):
        return False
    return all(reading.settled or not (reading.error or reading.sent_to) for reading in seen.readings)


def lacked_a_reader(warnings: Sequence[Notice]) -> bool:
    """A reader that failed or was passed over may do better now."""
    return any(warning.code in ("model_failed", "reader_skipped") for warning in warnings)
