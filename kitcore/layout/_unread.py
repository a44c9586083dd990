"""What a table holds that was not read, and could change an answer: rivals, statuses, flags, events and remarks."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

from ..spool import in_order
from ..types import key
from ._holds import EXPONENT, NO, YES, Holds
from ._states import RUNNING, describes, is_bookkeeping, names_a_status, names_an_event, states_among
from ._survey import Built, Choice, Column, Finding, Survey, Way, ignoring, listed, rivalry, unread_column
from ._values import quoted

_STEM = 5
_FEW, _MOST_STATES = 8, 50
# A spreadsheet shows a number with this many digits by its exponent.
_LONG_NUMBER = 12
_ROUNDED_LONG_NUMBER = re.compile(r"\d(?:[.,]\d+)?E\+(?:1[1-9]|[2-9]\d)")
ROUNDED = "holds numbers that a spreadsheet has rounded, such as 1.23457E+11. Export it again, with that column as text"


@dataclass(frozen=True)
class Unread:
    """The arguments are those of `Shape`."""

    survey: Survey
    prose: str | None
    signs: Collection[str]
    statuses: Callable[[Any], Collection[str]] | None

    def findings(self) -> Iterator[Finding]:
        for column in self.survey.unread:
            finding = self._about(column)
            if finding:
                yield finding

    def _about(self, column: Column) -> Finding | None:
        absent = [name for name in self.signs if not self.survey.has(name)]
        field = next((name for name in absent if _speaks_of(column, name)), "")
        is_flag = column.holds is Holds.FLAGS
        if is_flag and not field:
            if describes(column.words):
                return None
            field = next((name for name in absent if name == next(iter(self.signs))), "")
        if self.survey.is_set(field):
            return None
        if column.holds is Holds.SENTENCES:
            return self._remarks(column)
        if self.statuses is None:
            return unread_column(column, field) if field else None
        if is_flag:
            return _flags(column, field)
        states = _states_in(column, field)
        if states:
            return _statuses(column, states, self.statuses, field)
        is_figure = column.holds in (Holds.DATES, Holds.AMOUNTS, Holds.NUMBERS)
        is_event = is_figure and not column.names and _is_an_event(column)
        return unread_column(column, field) if is_event or (field and is_figure) else None

    def _remarks(self, column: Column) -> Finding | None:
        if not self.prose or self.survey.rulebook.columns.get(self.prose) == "":
            return None
        taken = {each.field for each in self.survey.columns}
        if self.prose in taken and describes(column.words):
            return None
        numbered = (f"{self.prose}_{number}" for number in range(2, len(taken) + 3))
        field = next(name for name in (self.prose, *numbered) if name not in taken)
        is_single = self.survey.column(self.prose) is not None  # a field of the record, and not a part
        return unread_column(column, "" if is_single else field, "holds sentences")


def _is_an_event(column: Column) -> bool:
    if not names_an_event(column.words, occasional=True):
        return False
    is_occasional = column.size == 1 or not all(map(column.is_something, column.rows))
    return names_an_event(column.words, occasional=is_occasional)


def _speaks_of(column: Column, field: str) -> bool:
    """Whether its heading, or one of a few values, has the field's name in any inflection."""
    if field in column.mentions:
        return True
    word = field.removesuffix("_flag")
    few = column.values[:_MOST_STATES] if column.holds is Holds.WORDS else ()
    return "_" not in word and any(f" {word[:_STEM]}" in f" {text}" for text in (column.words, *map(key, few)))


def _states_in(column: Column, field: str) -> list[str]:
    if (field or names_a_status(column.words)) and column.holds not in (Holds.DATES, Holds.AMOUNTS):
        states = column.values
    elif column.holds is Holds.WORDS and len(column.values) <= _MOST_STATES:
        states = column.values if _sorts_the_rows(column) else states_among(column.values)
    else:
        states = []
    return [state for state in states if key(state) not in RUNNING]


def _sorts_the_rows(column: Column) -> bool:
    """A few words that recur, or that mark only some rows, under a heading that does not explain them."""
    if describes(column.words) or is_bookkeeping(column.words) or column.names or len(column.values) > _FEW:
        return False
    if any(mark in value for value in column.values for mark in ".,:@"):
        return False  # names, links and the like
    return not column.is_full or 1 < len(column.values) < column.size


def _statuses(column: Column, states: list[str], agreeing: Callable[[Any], Collection[str]], field: str) -> Finding:
    # A value that came too late to be among the column's `values` is suspect too.
    cleared = set(column.values).difference(states)

    def test(built: Built) -> Iterator[Way]:
        for row in built.rows:
            text = column.text(row)
            is_suspect = text not in cleared and column.says(row) and key(text) not in RUNNING
            if is_suspect and key(text) not in agreeing(built.record):
                yield Way(quote=column.quote(row))
                return

    shown = states[:_MOST_STATES]
    choices = [
        Choice("Leave out the rows with these values", {"skip_rows": {column.heading: shown}}),
        Choice(
            "Read the rows with these values as usual", {"translate": {column.heading: dict.fromkeys(shown, "open")}}
        ),
        ignoring(column),
    ]
    remedy = f", set columns.{field} to it" if field else ""
    reason = (
        f"The column {quoted(column.heading)} was not read, and may hold statuses: {listed(states)}. In a rulebook, "
        f'leave such rows out with skip_rows, translate a harmless status to "open"{remedy}, or use ignore_columns.'
    )
    return Finding("unread_column", reason, test, choices)


def _flags(column: Column, field: str) -> Finding | None:
    """A yes says that something is so of the record. Under a heading such as "Active", it is a no that does."""
    telling = NO if column.words.removeprefix("is ").removesuffix(" flag") in RUNNING else YES

    def test(built: Built) -> Iterator[Way]:
        if any(column.text(row).casefold() in telling for row in built.rows):
            yield Way()

    plain = unread_column(column, field, "holds a yes or no")
    values = [value for value in column.values if value.casefold() in telling]
    skip = Choice("Leave out the rows with these values", {"skip_rows": {column.heading: values}})
    return Finding(plain.code, plain.reason, test, [*plain.choices, skip]) if values else None


def named_rivals(survey: Survey, figures: Collection[str]) -> Iterator[Finding]:
    """Two columns that each go by a name of one date or amount. `figures` are those not found by their own name."""
    for column in survey.columns:
        if column.field in figures:
            yield from rivalry(column, [other for other in survey.unread if column.path in other.names])


def vague_run_date(column: Column, by: str) -> Iterator[Finding]:
    """A run's date is shared by its records. One that is not may be an invoice's, and the run any time after it."""
    dated = in_order(((column.text(row), row.get(by)) for row in column.rows), key=itemgetter(0))
    if all(_differ(pairs) for _, pairs in groupby(dated, key=itemgetter(0))):
        return

    def test(built: Built) -> Iterator[Way]:
        later = getattr(built.record, column.field) + timedelta(days=365)
        yield Way({column.field: later.isoformat()})

    reason = (
        f"{quoted(column.heading)} was taken for {column.field}, but may be some other date. "
        f"Give as_of, or set columns.{column.field} in a rulebook."
    )
    choice = Choice("It is the date of the run", {"columns": {column.field: column.heading}})
    yield Finding("guessed_column", reason, test, [choice])


def _differ(items: Iterator[object]) -> bool:
    first = next(items)
    return any(item != first for item in items)


def rounded_ids(column: Column, by: str, *, is_text: bool) -> Iterator[Finding]:
    """A spreadsheet saves 123456789012 as 1.23457E+11, which is then the id of many a record, and truly of none."""
    is_an_id = column.path == by or column.path.endswith(("_id", "_ref"))
    if not is_an_id and not is_text:
        return
    # Other text, such as a measurement, may be meant to have a small exponent.
    is_rounded = (EXPONENT if is_an_id else _ROUNDED_LONG_NUMBER).fullmatch
    if not any(map(is_rounded, column.texts())):
        return

    def test(built: Built) -> Iterator[Way]:
        rounded = next((row for row in built.rows if is_rounded(column.text(row))), None)
        first = built.rows[0]
        name = first.get(by)
        if rounded:
            yield Way(quote=column.quote(rounded))
        elif column.path == by and first.plan not in column.at and name.isdecimal() and len(name) >= _LONG_NUMBER:
            yield Way()  # its rows in that table no longer name it

    reason = f"The column {quoted(column.heading)} {ROUNDED}."
    yield Finding("rounded_id", reason, test, settable=False)
