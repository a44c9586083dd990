"""The types of a record's fields, and what its class says of each."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationInfo

from ..types import Number, key
from ._values import (
    Leftover,
    Spelling,
    parse_amount,
    parse_count,
    parse_date,
    parse_moment,
    parse_months,
    quoted,
    words_in,
)

ABSENT = re.compile(
    r"|-+|n/?a|null"
    r"|(?:none(?: recorded| on file)?|unknown|not (?:on file|stated|recorded|known|available|given))\b(?P<remark>.*)",
    re.IGNORECASE,
)
_YES = "set|yes|y|true|1|on|open|x|raised|flagged|disputed|active"
_NO = "unset|no|n|false|0|off|none|clear|cleared|closed|resolved|lifted|removed|withdrawn"
_FLAG = re.compile(rf"(?:(?P<no>(?:not|no) (?:{_YES}|dispute)|{_NO})|{_YES})\b", re.IGNORECASE)
_SHORT_UNITS = {"minute": "min", "hour": "hr", "week": "wk", "year": "yr"}
_STORED = Spelling(decimal_mark=".")


def _spelled(parse: Callable[[str, Spelling], object]) -> BeforeValidator:
    """Applies to text from a document. JSON and Python values are validated as pydantic would."""

    def validate(value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str) or not isinstance(info.context, Spelling):
            return value
        return parse(value, _STORED if isinstance(value, Number) else info.context)

    return BeforeValidator(validate)


def _flag(text: str, _: Spelling) -> bool:
    match = _FLAG.match(text)
    if not match:
        raise ValueError(f"{quoted(text)} is neither set nor not set")
    if words_in(text[match.end() :]):
        raise Leftover(match[0], text[match.end() :])
    return not match["no"]


Date = Annotated[date, _spelled(parse_date)]
Moment = Annotated[datetime, _spelled(parse_moment)]
Amount = Annotated[Decimal, _spelled(parse_amount)]
Count = Annotated[int, _spelled(lambda text, _: parse_count(text))]
Months = Annotated[int, _spelled(lambda text, _: parse_months(text))]
Flag = Annotated[bool, _spelled(_flag)]
# A field of one of these plain types is read in the same spellings.
_PLAIN: dict[object, object] = {date: Date, datetime: Moment, Decimal: Amount}
_PLAIN |= {plain | None: spelled | None for plain, spelled in _PLAIN.items()}  # type: ignore[operator]


class Label:
    """Other names for a field, best first: `Annotated[Amount, Label("Promised amount", "Amount")]`."""

    def __init__(self, *names: str) -> None:
        self.names = names


class Wanted(NamedTuple):
    # What errors call it, and the key of its first label.
    title: str
    title_key: str
    keys: tuple[str, ...]
    required: bool
    kind: Any
    text: bool
    # Whether one cell can hold it.
    scalar: bool
    # The words of its names. Beside its value they only repeat the label, as "minutes" does for `interval_minutes`.
    words: frozenset[str]
    adapter: TypeAdapter[Any]


@cache
def wanted(model: type[BaseModel]) -> Mapping[str, Wanted]:
    fields = {}
    for name, info in model.model_fields.items():
        names = [alias for item in info.metadata if isinstance(item, Label) for alias in item.names] or [name]
        title = names[0] if key(names[0]) == key(name) else f"{names[0]} ({name})"
        # "Id" could be anything's, so it comes last.
        labels = [*names, name] if name == "id" else [names[0], name, *names[1:]]
        kind = info.rebuild_annotation()
        if not any(isinstance(item, BeforeValidator) for item in info.metadata):
            kind = _as_spelled(info.annotation) or kind
        fields[name] = Wanted(
            title=title,
            title_key=key(names[0]),
            keys=tuple(dict.fromkeys(map(key, labels))),
            required=info.is_required(),
            kind=info.annotation,
            text=info.annotation in (str, str | None),
            scalar=get_origin(info.annotation) not in (list, tuple) and info.json_schema_extra != {"derived": True},
            words=_with_short_forms(words_in(" ".join(labels))),
            adapter=TypeAdapter(kind),
        )
    return fields


def _with_short_forms(words: Sequence[str]) -> frozenset[str]:
    stems = {word.removesuffix("s") for word in words}
    stems |= {_SHORT_UNITS[stem] for stem in stems if stem in _SHORT_UNITS}
    return frozenset(stem + ending for stem in stems - {"#", "no", "not"} for ending in ("", "s"))


def _as_spelled(kind: Any) -> Any:
    return next((spelled for plain, spelled in _PLAIN.items() if plain == kind), None)


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(_as_spelled(kind) or kind)


@cache
def bare(kind: Any) -> Any:
    """The type without its validators or its `| None`."""
    members = [member for member in get_args(kind) if member is not NoneType]
    if get_origin(kind) is Annotated or (get_origin(kind) in (Union, UnionType) and len(members) == 1):
        return bare(members[0])
    return kind


@cache
def is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)
