"""What a page, a table's rows or a model's copy say of one record, and the filling of its class from that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..privacy import Secrets
from ..types import Document, DocumentError, Doubt, Notice, Number, Origin, Quote, Record, explain, key
from ._kinds import ABSENT, Wanted, adapter, bare, is_model, wanted
from ._values import Leftover, Spelling, quoted, words_in

ModelT = TypeVar("ModelT", bound=BaseModel)
# The name of the only value of a part that is no more than a date or a text.
ITEM = "text"
_NO_DOCUMENT = Document()


class Value(NamedTuple):
    """Text to be read, where the document has it, and the label or column that it stands under."""

    text: str = ""
    quote: Quote | None = None
    label: str = ""


_NO_VALUE = Value()


class _Remark(NamedTuple):
    """Words beside a value that code could not account for."""

    title: str
    text: str
    value: Any


@dataclass(slots=True)
class _Found:
    """What filling a record and its parts turns up, by dotted path."""

    evidence: dict[str, Quote] = field(default_factory=dict)
    remarks: dict[str, _Remark] = field(default_factory=dict)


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
    """Quoted values by their labels. A label may come twice, and its values must then agree."""

    def __init__(
        self,
        pairs: Iterable[tuple[str, str | Value]],
        spelling: Spelling,
        columns: Mapping[str, str] | None = None,
        *,
        doc: Document = _NO_DOCUMENT,
        place: str = "",
        secrets: Secrets | None = None,
    ) -> None:
        self.spelling, self.doc, self._columns = spelling, doc, columns or {}
        # An error names the part by its `title`, and is put down to its `place`.
        self.title, self.place = "", place
        # By the record's field: its notes, say, each with values of its own.
        self.parts: dict[str, list[Fields]] = {}
        # Values under a lesser name for a field that a better name gave.
        self.rivals: dict[str, list[Value]] = {}
        # What code has already made of a field. `fill` takes it as it is.
        self.settled: dict[str, Any] = {}
        self.doubts: list[Doubt] = []
        self.warnings: list[Notice] = []
        self.secrets = secrets
        self._remarks: dict[str, _Remark] = {}
        self.labels: dict[str, list[Value]] = {}
        for label, value in pairs:
            self.labels.setdefault(key(label), []).append(value if isinstance(value, Value) else Value(value))

    def part(self, **values: str | Value) -> Fields:
        """New fields, spelled as these are and from the same place."""
        return Fields(values.items(), self.spelling, doc=self.doc, place=self.place)

    def quoted(self, *labels: str) -> list[Value]:
        """The values under the first of these labels that is there. The rulebook's `columns` can rename the first."""
        if self._columns.get(labels[0]):
            labels = (self._columns[labels[0]], *labels)
        for label in labels:
            values = self.labels.get(key(label))
            if values:
                return values
        return []

    def first(self, *labels: str) -> Value:
        values = self.quoted(*labels)
        return values[0] if values else _NO_VALUE

    def all(self, *labels: str) -> list[str]:
        return [value.text for value in self.quoted(*labels)]

    def text(self, *labels: str) -> str:
        values = self.quoted(*labels)
        return values[0].text if values else ""

    def put(self, name: str, value: str | Value) -> None:
        """Replace what stands under a name. Plain text keeps the quote of what it replaces."""
        if isinstance(value, str):
            _, quote, label = self.first(name)
            value = Value(value, quote, label)
        self.labels[key(name)] = [value]

    def mask(self, text: str) -> str:
        return (self.secrets or Secrets()).mask(text)

    def error(self, message: str) -> DocumentError:
        error = DocumentError(f"{self.title}, {message}" if self.title else message)
        error.place = self.place
        return error

    def is_mapped(self, name: str) -> bool:
        """Whether the rulebook says which label holds the field."""
        return name in self._columns

    def has(self, model: type[BaseModel], name: str) -> bool:
        """Whether the model's field has a label here, even with no value."""
        return bool(self._under(name, wanted(model)[name]))

    def value(self, kind: Any, text: str, name: str) -> Any:
        """All of `text` as a `Date`, `Moment`, `Amount`, `Count`, `Months` or `Flag`."""
        value, remark = self.split(kind, text, name)
        if not self.spelling.knows(remark):
            raise self.error(f"{name}: {quoted(self.mask(remark))} is no part of the value".removeprefix(": "))
        return value

    def split(self, kind: Any, text: str, name: str) -> tuple[Any, str]:
        """The value, and the remark beside it, for which the caller must account."""
        return self._split(adapter(kind), text if isinstance(text, Number) else text.strip(), name)

    def _split(self, kind: TypeAdapter[Any], text: str, name: str) -> tuple[Any, str]:
        try:
            return kind.validator.validate_python(text, context=self.spelling), ""
        except ValidationError as error:
            cause = error.errors()[0].get("ctx", {}).get("error")
            if not isinstance(cause, Leftover):
                raise self.error(f"{name}: {explain(error)}".removeprefix(": ")) from None
        return self._split(kind, cause.value, name)[0], cause.remark

    def doubt(self, code: str, title: str, words: str, otherwise: dict[str, Any] | None = None) -> None:
        """Doubt the record for words that code cannot read. `otherwise` is how they might change it."""
        reason = f"{title}: {quoted(self.mask(' '.join(words.split())))} was not understood, and may change the answer."
        self.doubts.append(Doubt(code=code, reason=reason, otherwise=otherwise))

    def read(self, model: type[BaseModel], name: str) -> Any:
        """One of the model's fields, or `None` if it is optional and not stated. It is then settled."""
        if name not in self.settled:
            want = wanted(model)[name]
            self._convert(name, want, self._under(name, want), self.settled)
        return self.settled.get(name)

    def fill(self, model: type[ModelT], **given: Any) -> ModelT:
        """The model, with each field that is not `given` read from its label. A record gets its `Origin`."""
        found = _Found()
        filled = self._fill(model, given, found, "")
        for path, (title, remark, value) in found.remarks.items():
            if not isinstance(filled, Record):  # only a record can carry a doubt
                raise self.error(f"{title}: {quoted(self.mask(remark))} is no part of the value")
            self.doubt("unread_remark", title, remark, {path: not value} if isinstance(value, bool) else None)
        if not isinstance(filled, Record):
            return filled
        secrets = self.secrets.spans if self.secrets else None
        return Origin(self.place, found.evidence, self.doubts, self.warnings, secrets=secrets).attach(filled)

    def _fill(self, model: type[ModelT], given: dict[str, Any], found: _Found, path: str) -> ModelT:
        for name, want in wanted(model).items():
            stated = self._under(name, want)
            if name in given:
                pass
            elif name in self.settled:
                given[name] = self.settled[name]
            elif name in self.parts:
                given[name] = self._from_parts(name, want.kind, found, path + name)
            elif stated or want.required:
                self._convert(name, want, stated, given)
            if stated and stated[0].quote and given.get(name) is not None:
                found.evidence[path + name] = stated[0].quote
            if name in self._remarks:
                found.remarks[path + name] = self._remarks[name]
        try:
            return model(**given)
        except ValidationError as error:
            raise self.error(explain(error)) from None

    def _from_parts(self, name: str, kind: Any, found: _Found, path: str) -> Any:
        parts, kind = self.parts[name], bare(kind)
        if is_model(kind):
            return parts[0]._fill(kind, {}, found, f"{path}.")
        return [part._item(kind.__args__[0], name, found, f"{path}.{index}") for index, part in enumerate(parts)]

    def _item(self, kind: Any, name: str, found: _Found, path: str) -> Any:
        if is_model(bare(kind)):
            return self._fill(bare(kind), {}, found, f"{path}.")
        if ITEM in self.parts:
            return self._from_parts(ITEM, kind, found, path)
        text, quote, _ = self.first(ITEM)
        if quote:
            found.evidence[path] = quote
        if ITEM in self.settled:
            return self.settled[ITEM]
        value, remark = self.split(kind, text, name)
        if not self.spelling.knows(remark):
            found.remarks[path] = _Remark(name, remark, value)
        return value

    def _under(self, name: str, want: Wanted) -> Sequence[Value]:
        labels = want.keys
        if self._columns and self._columns.get(name):
            labels = (key(self._columns[name]), *labels)
        for label in labels:
            if label in self.labels:
                return self.labels[label]
        return ()

    def _convert(self, name: str, want: Wanted, values: Sequence[Value], into: dict[str, Any]) -> None:
        stated = []
        for text, _, label in values:
            absent = None if text and want.text else ABSENT.fullmatch(text)
            value, remark = (None, absent["remark"]) if absent else self._split(want.adapter, text, want.title)
            if remark and not self.spelling.knows(remark, want.words.union(words_in(label)) - {"#"}):
                self._remarks[name] = _Remark(f"{self.title}, {want.title}".removeprefix(", "), text, value)
            if absent:
                continue
            stated.append(text)
            if into.setdefault(name, value) != value:
                raise self.error(f"{want.title}: is given twice, as {quoted(stated[0])} and {quoted(text)}")
        if not stated and want.required:
            raise self.error(f"{want.title}: {'has no value' if values else 'is missing'}")
