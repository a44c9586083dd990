"""For a file that does not load: the use case that it is most like, and the columns that could hold a field."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from typing import Any, get_args

from pydantic import BaseModel

from ..types import AnyUseCase, Document
from ._columns import words_of
from ._holds import Holds
from ._kinds import bare, is_model, wanted
from ._records import layout_of
from ._survey import Column, Survey

_HELD_AS = {
    date: (Holds.DATES,),
    datetime: (Holds.DATES,),
    Decimal: (Holds.AMOUNTS, Holds.NUMBERS),
    int: (Holds.TERMS, Holds.NUMBERS),
    bool: (Holds.FLAGS,),
    str: (Holds.IDENTIFIERS, Holds.WORDS, Holds.NUMBERS),
}
_STEM = 4


def likeness(usecase: AnyUseCase, doc: Document) -> int:
    """Counts the use case's fields that the file's labels name, and for less those that they only hint at."""
    layout = layout_of(usecase)
    points: dict[str, int] = {}
    for label in doc.labels:
        hinted = {claim.path for claim in layout.columns.claims(label)} | layout.columns.mentions(label)
        named = {claim.path for claim in layout.columns.claims(label) if not claim.weak}
        for path in sorted(named or hinted)[:1]:
            points[path] = max(points.get(path, 0), 3 if named else 1)
    return sum(points.values())


def fields_of(usecase: AnyUseCase) -> list[str]:
    """The names that a rulebook can give a column."""
    return layout_of(usecase).columns.fields


def candidates(usecase: AnyUseCase, survey: Survey, field: str) -> list[Column]:
    """The spare columns that hold the field's kind of value, with those first whose heading is like its name."""
    layout = layout_of(usecase)
    kinds = (Holds.SENTENCES,) if field == layout.prose else _HELD_AS.get(_kind(usecase, field), tuple(Holds))
    spare = [each for each in survey.columns if each.values and (not each.field or each.guessed or field == layout.by)]
    stems = {word[:_STEM] for word in words_of(field)}

    def order(column: Column) -> tuple[bool, int]:
        is_like = field in column.mentions or any(word[:_STEM] in stems for word in column.words.split())
        return not is_like, kinds.index(column.holds)

    return sorted((each for each in spare if each.holds in kinds), key=order)


def _kind(usecase: AnyUseCase, field: str) -> Any:
    model: type[BaseModel] = usecase.record
    fields = wanted(model)
    if field in fields:
        return bare(fields[field].kind)
    part, _, name = field.partition("_")
    for listed, want in fields.items():
        item = bare(next(iter(get_args(want.kind)), None))
        if listed.startswith(part) and is_model(item):
            return bare(wanted(item)[name].kind) if name in wanted(item) else None
        if listed.startswith(part):
            return item
    return None
