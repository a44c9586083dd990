"""Two files that give one run of an entity different figures."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json

from ..engine import Trail, differences
from ..types import AnyUseCase, Doubt, Origin, Record, instant
from ._rows import NONE, Row, dump, storable

_MOST_SHOWN, _MOST_RIVALS = 4, 8


class Copy(BaseModel):
    """One file's record of a run."""

    file: str
    # What follows the file's name in its source, such as "#row 7".
    place: str
    stamp: tuple[int, int] | None
    record: str
    doubts: list[str]

    @classmethod
    def of(cls, trail: Trail, record: Record) -> Copy:
        doubts = sorted(doubt.code for doubt in Origin.of(record).doubts)
        file, place = cls.key_of(trail)
        return cls(file=file, place=place, stamp=stamp_of(trail.file), record=dump(record), doubts=doubts)

    @classmethod
    def stored(cls, row: Row) -> Copy:
        known, doubts = row.provenance, sorted(doubt.code for doubt in row.record_doubts)
        place = _place(row.source, known.file)
        return cls(file=known.file, place=place, stamp=known.stamp, record=row.record, doubts=doubts)

    @staticmethod
    def key_of(trail: Trail) -> tuple[str, str]:
        return storable(trail.file), _place(trail.source, trail.file)

    @property
    def key(self) -> tuple[str, str]:
        return self.file, self.place

    @property
    def is_current(self) -> bool:
        """Whether its file is still there as it was. One that was mended or removed has withdrawn its figures."""
        return self.stamp is not None and stamp_of(self.file) == self.stamp


COPIES = TypeAdapter(list[Copy])


def stamp_of(file: str) -> tuple[int, int] | None:
    try:
        found = os.stat(file) if file else None
    except (OSError, ValueError):
        return None
    return found and (found.st_size, found.st_mtime_ns)


def _place(source: str, file: str) -> str:
    return storable(source).rpartition(os.path.basename(storable(file)))[2] if file else ""


def precedence(usecase: AnyUseCase, copy: Copy, other: Copy) -> int:
    """1 if `copy` is known to be the later of the two, -1 if the earlier, and else 0."""
    records = [usecase.record.model_validate_json(each.record) for each in (copy, other)]
    first, second = map(usecase.issued, records)
    if first and second:
        return _sign(instant(first), instant(second))
    # Records with no run time are each export's view of the present, so the newer file has the better one.
    if usecase.run_time(records[0]) is None and copy.stamp and other.stamp:
        return _sign(copy.stamp[1], other.stamp[1])
    return 0


def _sign(a: Any, b: Any) -> int:
    return int(a > b) - int(a < b)


def rivals_of(usecase: AnyUseCase, kept: Copy, copies: Sequence[Copy]) -> list[Copy]:
    """One copy of each other set of figures that is not known to be older."""
    found: dict[str, Copy] = {}
    for copy in sorted(copies, key=lambda each: each.key):
        if copy.record != kept.record and precedence(usecase, copy, kept) >= 0:
            found.setdefault(copy.record, copy)
    return list(found.values())[:_MOST_RIVALS]


def rival_doubts(usecase: AnyUseCase, row: Row, record: Record) -> list[Doubt]:
    if row.rivals == NONE:
        return []
    doubts = []
    for copy in COPIES.validate_json(row.rivals):
        own, other = Copy.stored(row), usecase.record.model_validate_json(copy.record)
        ours, theirs = from_json(dump(record)), from_json(dump(other))
        moved = list(differences(ours, theirs))
        shown = "; ".join(_difference(*each) for each in moved[:_MOST_SHOWN])
        reason = f"{_name(copy)} gives this run other figures than {_name(own)}: {shown}."
        # The other copy's prose has not been read and its doubts are not here, so only like can stand in for like.
        is_alike = list(usecase.ask(record)) == list(usecase.ask(other)) and copy.doubts == own.doubts
        values = {name: value for name, value in theirs.items() if value != ours.get(name)}
        if not is_alike:
            reason += " Remove the file that is wrong, and read again."
        doubts.append(Doubt(code="rival_copy", reason=reason, otherwise=values if is_alike else None))
    return doubts


def _name(copy: Copy) -> str:
    folder, name = os.path.split(copy.file)
    return f"{os.path.basename(folder)}/{name}{copy.place}"


def _difference(path: str, ours: Any, theirs: Any) -> str:
    is_short = not isinstance(theirs, list | dict) and len(f"{ours}{theirs}") < 60
    return f"{path} is {theirs}, not {ours}" if is_short else f"{path} differs"
