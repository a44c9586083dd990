"""Values that would fail their rows, with the settings that mend them. Only a person who inspects a file needs this."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal

from pydantic import BaseModel

from ._holds import Holds
from ._kinds import ABSENT, Wanted, bare, wanted
from ._survey import Choice, Column, Finding, Survey, listed
from ._values import Ambiguous, quoted, split_moment

_MOST_WORDS, _SAMPLE = 12, 200
_FLAG = ("yes", "no")


def unreadable(survey: Survey, model: type[BaseModel]) -> Iterator[Finding]:
    dates = [each for each in survey.columns if each.field and each.holds is Holds.DATES and _is_ambiguous(each)]
    if dates:
        reason = f"No date in {listed(each.heading for each in dates)} shows whether the day or the month comes first."
        day, month = {"date_order": "dmy"}, {"date_order": "mdy"}
        yield Finding("ambiguous_date", reason, choices=[Choice("The day", day), Choice("The month", month)])
    for name, want in wanted(model).items():
        column = survey.column(name)
        if column and not want.text:
            yield from _values(column, want)


def _is_ambiguous(column: Column) -> bool:
    for text in column.values[:_SAMPLE]:
        try:
            split_moment(text, column.spelling)
        except ValueError as error:
            return isinstance(error, Ambiguous)
    return False


def _values(column: Column, want: Wanted) -> Iterator[Finding]:
    heading, kind = column.heading, bare(want.kind)
    if kind is bool:
        unknown = [text for text in column.values[:_MOST_WORDS] if not _fits(text, column, want)]
        choices = [
            Choice(f"They mean {word}", {"translate": {heading: dict.fromkeys(unknown, word)}}) for word in _FLAG
        ]
        if unknown:
            yield Finding("unknown_words", f"In {quoted(heading)}, {listed(unknown)} is no yes or no.", choices=choices)
        return
    blanks = list(dict.fromkeys(filter(ABSENT.fullmatch, column.texts())))[:_MOST_WORDS]
    if blanks and want.required and kind in (Decimal, date, datetime, int):
        choices = [Choice("Leave out those rows", {"skip_rows": {heading: blanks}})]
        if kind is Decimal:
            choices.insert(0, Choice("It means zero", {"translate": {heading: dict.fromkeys(blanks, "0")}}))
        yield Finding("blank_cells", f"Some rows have nothing in {quoted(heading)}, and fail.", choices=choices)


def _fits(text: str, column: Column, want: Wanted) -> bool:
    try:
        want.adapter.validate_python(text, context=column.spelling)
    except ValueError:
        return False
    return True
