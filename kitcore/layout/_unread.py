"""What a table holds for a record that was not read, and could change its answer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..types import Doubt, key, unread_content
from ._columns import contact_column
from ._fields import wanted
from ._rows import Row
from ._values import quoted

_SENTENCE = re.compile(r"(?:\S++\s++){3}\S")
_SAYS_NO = re.compile(r"-*|0|n/?a|no?|none|false|not set", re.IGNORECASE)


def doubts(file: Any, rows: Sequence[Row]) -> list[Doubt]:
    """Notes and columns that were passed over could change any answer."""
    prose = file.tables.prose
    reason = file.lost and file.warnings[0].message
    if prose and prose not in file.settled:
        for label in {label: None for row in rows for label, text in row.others() if _SENTENCE.match(text)}:
            owners = {claim.owner for claim in file.tables.columns.claims(label)}
            if (prose in owners or prose not in file.parts) and not contact_column(label):
                reason = (
                    f"The column {quoted(label)} holds sentences but was not read. In the rulebook, set "
                    f'columns.{prose} to the column of notes, or to "" if there is none.'
                )
    unread = {
        name: f"There is no column {quoted(file.rulebook.columns[name])}, which the rulebook gives for {name}."
        for name in file.misnamed
    }
    for name, sign in file.signs.items():
        for sheet, label, text in dict.fromkeys(_others(rows)):
            said = f"{key(label)}: {text[:80]}"
            if not _SAYS_NO.fullmatch(text) and re.search(sign, f"{said}\n{sheet} {said}", re.I | re.M):
                unread[name] = (
                    f"The column {quoted(label)} was not read. In the rulebook, set "
                    f'columns.{name} to it if it holds that field, or else to "".'
                )
    unread |= dict(_rivals(file, rows[0]))
    found = [Doubt(field="answer", code="unread_notes", reason=reason)] if reason else []
    found += unread_content([f"{row.mark} in {row.place}" for row in rows if row.mark])
    return found + [Doubt(field="answer", code="unread_column", reason=each) for each in unread.values()]


def _rivals(file: Any, row: Row) -> Iterator[tuple[str, str]]:
    """Two columns with usual names for one date or amount, which differ. The field's own name settles it."""
    for label, text in row.others():
        for claim in file.tables.columns.claims(label):
            name, want = claim.name, wanted(file.tables.model).get(claim.name)
            if claim.owner or claim.weak or not want or want.text or name in (*file.settled, *file.tables.when):
                continue
            used = row.plan.labels[index] if (index := row.plan.own.get(name)) is not None else name
            differs = text and file.meaning(name, text) != file.meaning(name, row.get(name))
            if differs and key(used) not in want.keys[:2]:
                both = f"{quoted(used)} was read and {quoted(label)} was not"
                yield name, f"Two columns could be {name}: {both}. In the rulebook, set columns.{name} to one."


def _others(rows: Sequence[Row]) -> Iterator[tuple[str, str, str]]:
    """Each unknown column's name and value. A second table's name says what its columns are about."""
    return (("" if row.plan.main else key(row.sheet), *pair) for row in rows for pair in row.others())
