"""What a page, a table's rows or a model's copy say of one record, and the filling of its class from that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from ..privacy import Secrets
from ..types import Document, DocumentError, Doubt, Notice, Number, Origin, Quote, Record, explain, key
from ._kinds import ABSENT, Wanted, adapter, bare, is_model, wanted
from ._values import Spelling, quoted

ModelT = TypeVar("ModelT", bound=BaseModel)
# The name of the only value of a part that is no more than a date or a text.
ITEM = "text"
_NO_DOCUMENT = Document()


class Value(NamedTuple):
    """Text to be read, where the document has it, and the label or column that it stands under."""

    text: str = ""
    quote: Quote | None = None
    label: str = ""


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
        self.secrets: Secrets | None = None
        self.labels: dict[str, list[Value]] = {}
        for label, value in pairs:
            self.labels.setdefault(key(label), []).append(value if isinstance(value, Value) else Value(value))

    def part(self, **values: str | Value) -> Fields:
        """New fields, spelled as these are and from the same place."""
        return Fields(values.items(), self.spelling, doc=self.doc, place=self.place)

    def quoted(self, *labels: str) -> list[Value]:
        """The values under the first of these labels that is there. The rulebook's `columns` can rename the first."""
        mapped = self._columns.get(labels[0])
        for label in (mapped, *labels) if mapped else labels:
            values = self.labels.get(key(label))
            if values:
                return values
        return []

    def first(self, *labels: str) -> Value:
        values = self.quoted(*labels)
        return values[0] if values else Value()

    def all(self, *labels: str) -> list[str]:
        return [value.text for value in self.quoted(*labels)]

    def text(self, *labels: str) -> str:
        return self.first(*labels).text

    def put(self, name: str, value: str | Value) -> None:
        """Replace what stands under a name. Plain text keeps the quote of what it replaces."""
        self.labels[key(name)] = [value if isinstance(value, Value) else self.first(name)._replace(text=value)]

    def mask(self, text: str) -> str:
        return self.secrets.mask(text) if self.secrets else text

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
        """`text` as a `Date`, `Moment`, `Amount`, `Count`, `Months` or `Flag`."""
        try:
            text = text if isinstance(text, Number) else text.strip()
            return adapter(kind).validate_python(text, context=self.spelling)
        except ValidationError as error:
            raise self.error(f"{name}: {explain(error)}".removeprefix(": ")) from None

    def read(self, model: type[BaseModel], name: str) -> Any:
        """One of the model's fields, or `None` if it is optional and not stated. It is then settled."""
        if name not in self.settled:
            want = wanted(model)[name]
            self._convert(name, want, self._under(name, want), self.settled)
        return self.settled.get(name)

    def fill(self, model: type[ModelT], **given: Any) -> ModelT:
        """The model, with each field that is not `given` read from its label. A record gets its `Origin`."""
        evidence: dict[str, Quote] = {}
        filled = self._fill(model, given, evidence, "")
        if not isinstance(filled, Record):
            return filled
        secrets = self.secrets.spans if self.secrets else None
        return Origin(self.place, evidence, self.doubts, self.warnings, secrets=secrets).attach(filled)

    def _fill(self, model: type[ModelT], given: dict[str, Any], evidence: dict[str, Quote], path: str) -> ModelT:
        for name, want in wanted(model).items():
            stated = self._under(name, want)
            if name in given:
                pass
            elif name in self.settled:
                given[name] = self.settled[name]
            elif name in self.parts:
                given[name] = self._from_parts(name, want.kind, evidence, path + name)
            elif stated or want.required:
                self._convert(name, want, stated, given)
            if stated and stated[0].quote and given.get(name) is not None:
                evidence[path + name] = stated[0].quote
        try:
            return model(**given)
        except ValidationError as error:
            raise self.error(explain(error)) from None

    def _from_parts(self, name: str, kind: Any, evidence: dict[str, Quote], path: str) -> Any:
        parts, kind = self.parts[name], bare(kind)
        if is_model(kind):
            return parts[0]._fill(kind, {}, evidence, f"{path}.")
        return [part._item(kind.__args__[0], name, evidence, f"{path}.{index}") for index, part in enumerate(parts)]

    def _item(self, kind: Any, name: str, evidence: dict[str, Quote], path: str) -> Any:
        if is_model(bare(kind)):
            return self._fill(bare(kind), {}, evidence, f"{path}.")
        if ITEM in self.parts:
            return self._from_parts(ITEM, kind, evidence, path)
        text, quote, _ = self.first(ITEM)
        if quote:
            evidence[path] = quote
        return self.settled[ITEM] if ITEM in self.settled else self.value(kind, text, name)

    def _under(self, name: str, want: Wanted) -> list[Value]:
        mapped = self._columns.get(name)
        for label in (key(mapped), *want.keys) if mapped else want.keys:
            if label in self.labels:
                return self.labels[label]
        return []

    def _convert(self, name: str, want: Wanted, values: list[Value], into: dict[str, Any]) -> None:
        stated = [text for text, _, _ in values if text and (want.text or not ABSENT.fullmatch(text))]
        if not stated and want.required:
            raise self.error(f"{want.title}: {'has no value' if values else 'is missing'}")
        for text in stated:
            try:
                value = want.adapter.validate_python(text, context=self.spelling)
            except ValidationError as error:
                raise self.error(f"{want.title}: {explain(error)}") from None
            if into.setdefault(name, value) != value:
                raise self.error(f"{want.title}: is given twice, as {quoted(stated[0])} and {quoted(text)}")
