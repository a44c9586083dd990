"""The types of a record's fields, and what its class says of each."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationInfo

from ..types import Number, key
from ._values import Spelling, parse_amount, parse_count, parse_date, parse_moment, parse_months, quoted

ABSENT = re.compile(
    r"(?:|-+|n/?a|null|(?:none|unknown|not (?:on file|stated|recorded|known|available|given))\b.*)", re.I
)
_YES = re.compile(r"(?:set|yes|y|true|1|on|open|x|raised|flagged|disputed|active)\b", re.I)
_NO = re.compile(
    r"(?:not \w+|unset|no|n|false|0|off|none|clear|cleared|closed|resolved|lifted|removed|withdrawn)\b", re.I
)
_SINCE_CLEARED = re.compile(
    r"[,;] ?(?:then |now |since )?(?:cleared|closed|resolved|lifted|removed|withdrawn)"
    r"(?: on)?(?: \d{1,4}[-/.]\d[\d/.-]*| \d\d? [a-z]{3,9}(?: \d{4})?)?\W*$",
    re.I,
)
_STORED = Spelling(decimal_mark=".")


def _spelled(parse: Callable[[str, Spelling], object]) -> BeforeValidator:
    """Applies to text from a document. JSON and Python values are validated as pydantic would."""

    def validate(value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str) or not isinstance(info.context, Spelling):
            return value
        return parse(value, _STORED if isinstance(value, Number) else info.context)

    return BeforeValidator(validate)


def _flag(text: str, _: Spelling) -> bool:
    if _NO.match(text) or _YES.match(text):
        if re.search(r"\b(?:set|raised) again|re-?opened", text, re.I) and _NO.match(text):
            raise ValueError(f"{quoted(text)} is not clearly set or not set")
        return not _NO.match(text) and not _SINCE_CLEARED.search(text)
    raise ValueError(f"{quoted(text)} is neither set nor not set")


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
            adapter=TypeAdapter(kind),
        )
    return fields


def _as_spelled(kind: Any) -> Any:
    return next((spelled for plain, spelled in _PLAIN.items() if plain == kind), None)


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(_as_spelled(kind) or kind)


def bare(kind: Any) -> Any:
    """The type without its validators or its `| None`."""
    members = [member for member in get_args(kind) if member is not NoneType]
    if get_origin(kind) is Annotated or (get_origin(kind) in (Union, UnionType) and len(members) == 1):
        return bare(members[0])
    return kind


def is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)
