"""Fills a Pydantic model from labelled text, whether the labels are headings, line prefixes or column names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, get_origin

from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationError, ValidationInfo

from ..types import DocumentError, Number, explain, key
from ._values import Spelling, parse_amount, parse_count, parse_date, parse_moment, parse_months, quoted

ModelT = TypeVar("ModelT", bound=BaseModel)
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


class _Wanted(NamedTuple):
    title: str
    keys: tuple[str, ...]
    required: bool
    text: bool
    # Whether one cell can hold it.
    scalar: bool
    adapter: TypeAdapter[Any]


@cache
def wanted(model: type[BaseModel]) -> Mapping[str, _Wanted]:
    fields = {}
    for name, info in model.model_fields.items():
        names = [alias for item in info.metadata if isinstance(item, Label) for alias in item.names]
        title = f"{names[0]} ({name})" if names and key(names[0]) != key(name) else names[0] if names else name
        keys = tuple(dict.fromkeys(map(key, [*names[:1], name, *names[1:]] if name != "id" else [*names, name])))
        kind, extra = info.rebuild_annotation(), info.json_schema_extra
        if not any(isinstance(item, BeforeValidator) for item in info.metadata):
            kind = next((spelled for plain, spelled in _PLAIN.items() if plain == info.annotation), kind)
        scalar = get_origin(info.annotation) not in (list, tuple) and extra != {"derived": True}
        text = info.annotation in (str, str | None)
        fields[name] = _Wanted(title, keys, info.is_required(), text, scalar, TypeAdapter(kind))
    return fields


@contextmanager
def read_value(name: str) -> Iterator[None]:
    """Turn a `ValueError` into a `DocumentError` that names the field."""
    try:
        yield
    except ValidationError as error:
        raise DocumentError(f"{name}: {explain(error)}".removeprefix(": ")) from None
    except ValueError as error:
        raise DocumentError(f"{name}: {error}".removeprefix(": ")) from None


class Fields:
    """Labelled values. A label may come twice, and its values must then agree."""

    def __init__(
        self, pairs: Iterable[tuple[str, str]], spelling: Spelling, columns: Mapping[str, str] | None = None
    ) -> None:
        self.spelling, self._columns = spelling, columns or {}
        self._values: dict[str, list[str]] = {}
        for label, value in pairs:
            self._values.setdefault(label, []).append(value)
        # "Promised amount (USD)" also answers to "promised amount".
        for label in list(self._values):
            if (bare := without_unit(label)) != label:
                self._values.setdefault(bare, self._values[label])

    @classmethod
    def of(cls, values: dict[str, list[str]], spelling: Spelling) -> Fields:
        """From values that already stand under their fields' keys."""
        fields = cls((), spelling)
        fields._values = values
        return fields

    def all(self, *labels: str) -> list[str]:
        """The values under the first of these labels that is there. The rulebook's `columns` can rename the first."""
        mapped = self._columns.get(labels[0])
        for label in (mapped, *labels) if mapped else labels:
            if values := self._values.get(key(label)):
                return values
        return []

    def text(self, *labels: str) -> str:
        return next(iter(self.all(*labels)), "")

    def has(self, model: type[BaseModel], name: str) -> bool:
        """Whether the model's field has a label here, even with no value."""
        return bool(self.raw(model, name))

    def raw(self, model: type[BaseModel], name: str) -> list[str]:
        mapped = self._columns.get(name)
        keys, values = wanted(model)[name].keys, self._values
        for label in (key(mapped), *keys) if mapped else keys:
            if label in values:
                return values[label]
        return []

    def fill(self, model: type[ModelT], **given: Any) -> ModelT:
        """The model, with each field that is not `given` read from its label. Errors name the field."""
        for name, want in wanted(model).items():
            if name in given:
                continue
            raw = self.raw(model, name)
            stated = [text for text in dict.fromkeys(raw) if text and (want.text or not ABSENT.fullmatch(text))]
            if not stated:
                if want.required:
                    raise DocumentError(f"{want.title}: {'has no value' if raw else 'is missing'}")
                continue
            try:
                first, *others = [want.adapter.validate_python(text, context=self.spelling) for text in stated]
            except ValidationError as error:
                raise DocumentError(f"{want.title}: {explain(error)}") from None
            if others and any(other != first for other in others):
                raise DocumentError(f"{want.title}: is given twice, as {quoted(stated[0])} and {quoted(stated[-1])}")
            given[name] = first
        try:
            return model(**given)
        except ValidationError as error:
            raise DocumentError(explain(error)) from None

    def value(self, kind: Any, text: str, name: str) -> Any:
        """`text` as a `Date`, `Moment`, `Amount`, `Count`, `Months` or `Flag`."""
        with read_value(name):
            return _adapter(kind).validate_python(
                text if isinstance(text, Number) else text.strip(), context=self.spelling
            )


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def without_unit(label: str) -> str:
    head, _, last = label.rpartition(" ")
    return head if head and last in ("usd", "eur", "gbp", "aud", "cad", "utc", "local") else label
