"""What a table holds for a record that was not read, and could change its answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..privacy import personal_heading
from ..types import Doubt, Notice, key, unread_content
from ._columns import OWN, Columns, Plan
from ._kinds import Wanted
from ._rows import Row
from ._values import quoted

_SENTENCE = re.compile(r"(?:\S++\s++){3}\S")
_SAYS_NO = re.compile(r"-*|0|n/?a|no?|none|false|not set", re.IGNORECASE)


class _Suspects(NamedTuple):
    """A header's unknown columns that could hold notes, and those that are another name for a date or an amount."""

    prose: list[int]
    rivals: list[tuple[int, str]]


@dataclass
class Unread:
    """One file's unknown columns and sheets. All that its headers settle is worked out once."""

    columns: Columns
    fields: Mapping[str, Wanted]
    when: Sequence[str]
    prose: str | None
    signs: Mapping[str, str]
    mapped: Mapping[str, str]
    plans: Sequence[Plan]
    # Each field that has a column, as (its part, its name).
    present: Collection[tuple[str, str]]
    sheets: Sequence[str]
    meaning: Callable[[str, str], Any]

    def __post_init__(self) -> None:
        labels = {key(label) for plan in self.plans for label in plan.labels}
        self._settled = {name for name, column in self.mapped.items() if not column or key(column) in labels}
        self._misnamed = {
            name: f"There is no column {quoted(column)}, which the rulebook gives for {name}."
            for name, column in self.mapped.items()
            if self._lacks(name)
        }
        self._signs = {name: re.compile(sign, re.I | re.M) for name, sign in self.signs.items() if self._lacks(name)}
        self._suspects = {id(plan): self._suspects_of(plan) for plan in self.plans}
        self._signed = lru_cache(maxsize=4096)(self._signs_in)
        message = f"No known column names were found in {', '.join(map(quoted, self.sheets[:5]))}, so it was not read."
        self.warnings = [Notice(code="unread_sheet", message=message)] if self.sheets else []
        self._lost_notes = message if any(map(self.columns.part_named, self.sheets)) else ""

    def _lacks(self, name: str) -> bool:
        """Whether this is one of the use case's fields, and neither a column nor the rulebook accounts for it."""
        claims = self.columns.claims(name)
        if name in self._settled or not claims:
            return False
        return not any((claim.owner, claim.name) in self.present for claim in claims)

    def _suspects_of(self, plan: Plan) -> _Suspects:
        suspects = _Suspects([], [])
        for index in plan.others:
            claims = self.columns.claims(plan.labels[index])
            if self._could_be_notes(plan.labels[index], {claim.owner for claim in claims}):
                suspects.prose.append(index)
            names = [claim.name for claim in claims if claim.owner == OWN and not claim.weak]
            suspects.rivals.extend((index, name) for name in names if self._is_open_to_rivals(plan, name))
        return suspects

    def _could_be_notes(self, label: str, owners: Collection[str]) -> bool:
        if not self.prose or self.prose in self._settled or personal_heading(label) in ("name", "detail"):
            return False
        text = next(iter(self.columns.parts[self.prose].names)) if self.prose in self.columns.parts else ""
        return self.prose in owners or (self.prose, text) not in self.present

    def _is_open_to_rivals(self, plan: Plan, name: str) -> bool:
        """The field's own name settles which column is meant."""
        want = self.fields.get(name)
        if not want or want.text or name in self._settled or name in self.when or name not in plan.own:
            return False
        return key(plan.labels[plan.own[name]]) not in want.keys[:2]

    def doubts(self, rows: Sequence[Row]) -> list[Doubt]:
        notes, columns = self._lost_notes, dict(self._misnamed)
        for row in rows:
            for index in self._suspects[id(row.plan)].prose:
                if _SENTENCE.match(row.cells[index]):
                    notes = (
                        f"The column {quoted(row.plan.labels[index])} holds sentences but was not read. In the "
                        f'rulebook, set columns.{self.prose} to the column of notes, or to "" if there is none.'
                    )
            for label, text in row.others() if self._signs else ():
                # A second table's name says what its columns are about.
                columns.update(self._signed("" if row.plan.main else row.sheet, label, text))
        columns.update(self._rivals(rows[0]))
        found = [Doubt(code="unread_notes", reason=notes)] if notes else []
        found += unread_content([f"{row.mark} in {row.place}" for row in rows if row.mark])
        return found + [Doubt(code="unread_column", reason=reason) for reason in columns.values()]

    def _signs_in(self, sheet: str, label: str, text: str) -> dict[str, str]:
        if _SAYS_NO.fullmatch(text):
            return {}
        said = f"{key(label)}: {text[:80]}"
        return {
            name: f"The column {quoted(label)} was not read. In the rulebook, set "
            f'columns.{name} to it if it holds that field, or else to "".'
            for name, sign in self._signs.items()
            if sign.search(f"{said}\n{key(sheet)} {said}")
        }

    def _rivals(self, row: Row) -> Iterator[tuple[str, str]]:
        labels = row.plan.labels
        for index, name in self._suspects[id(row.plan)].rivals:
            text = row.cells[index]
            if text and self.meaning(name, text) != self.meaning(name, row.get(name)):
                both = f"{quoted(labels[row.plan.own[name]])} was read and {quoted(labels[index])} was not"
                yield name, f"Two columns could be {name}: {both}. In the rulebook, set columns.{name} to one."
