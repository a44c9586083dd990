"""Finds the use case that a document serves, has it parsed, and readies each record for the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from ..engine import Found, Unparsed, Unreadable
from ..privacy import MASK, Finder, masked, secrets_of
from ..types import (
    AnyUseCase,
    ConfigError,
    Document,
    DocumentError,
    Doubt,
    Origin,
    Passage,
    Quote,
    Record,
    Rulebook,
    Table,
    key,
)
from ._align import Aligner
from ._kinds import wanted

LONGEST_PASSAGE = 20_000
T = TypeVar("T")


class UseCaseParser:
    """With `forced`, the one use case parses whatever it is given. `pages` hands an unknown layout to a model."""

    def __init__(
        self,
        usecases: Sequence[AnyUseCase],
        rulebooks: Mapping[str, Rulebook],
        *,
        forced: bool = False,
        pages: Callable[[AnyUseCase | None, Document], Unparsed] | None = None,
    ) -> None:
        self._usecases, self._rulebooks, self._forced, self._pages = usecases, rulebooks, forced, pages

    def parse(self, doc: Document | Record) -> Iterator[Found]:
        if isinstance(doc, Record):
            yield found(self._owner(doc), doc, Document())
            return
        usecase = None
        try:
            usecase = self.usecase_of(doc)
            if self._pages and doc.text and (usecase is None or (self._forced and not usecase.recognises(doc))):
                yield Found(usecase, self._pages(usecase, doc))
                return
            if usecase is None:
                names = ", ".join(each.name for each in self._usecases)
                hint = ". `kitcore inspect FILE` shows what to map" if doc.tables else ""
                raise DocumentError(f"unrecognised: it has the headings or columns of none of {names}{hint}")
            item = None
            items = usecase.parse(doc, self._rulebooks[usecase.name])
            for item in _after_lost_runs(items) if usecase.state else items:
                yield Found(usecase, item) if isinstance(item, DocumentError) else found(usecase, item, doc)
            if item is None:
                raise DocumentError("holds no records")
        except DocumentError as error:
            # What was not read may hold what is missing.
            failure = Unreadable(". ".join([str(error), *(doubt.reason for doubt in doc.doubts[:1])]))
            failure.usecase = usecase
            raise failure from None

    def usecase_of(self, doc: Document) -> AnyUseCase | None:
        if self._forced:
            return self._usecases[0]
        matches = [
            each for each in self._usecases if each.recognises(_mapped(doc, each.record, self._rulebooks[each.name]))
        ]
        if len(matches) > 1:
            raise DocumentError(f"could be {' or '.join(usecase.name for usecase in matches)}; name the use case")
        return matches[0] if matches else None

    def _owner(self, record: Record) -> AnyUseCase:
        for usecase in self._usecases:
            if isinstance(record, usecase.record):
                return usecase
        raise ConfigError(f"No use case has the record {type(record).__name__}. Pass usecase=.")


def _after_lost_runs(items: Iterable[Record | DocumentError]) -> Iterator[Record | DocumentError]:
    """A monitor's answer rests on its earlier runs, so one that failed puts those after it in doubt."""
    lost: dict[str, str] = {}
    for item in items:
        if isinstance(item, DocumentError):
            lost.setdefault(item.record_id.casefold(), item.place)
        elif item.id and item.id.casefold() in lost:
            reason = f"An earlier run of this record could not be read ({lost[item.id.casefold()]})."
            origin = Origin.of(item)
            item = replace(origin, doubts=[*origin.doubts, Doubt(code="unread_run", reason=reason)]).attach(item)
        yield item


def located(item: T, doc: Document, place: str) -> T:
    """The record or error, noted as coming from this place, such as "row 7". Its result's `source` ends with it."""
    if isinstance(item, Record):
        return replace(Origin.of(item), place=place).attach(item)
    if isinstance(item, DocumentError):
        item.place = place
    return item


def found(usecase: AnyUseCase, record: Record, doc: Document) -> Found:
    """The record with its document's doubts, and with no personal detail left in its origin."""
    origin = Origin.of(record)
    secrets = origin.secrets or secrets_of(doc).spans
    doubts = [*(_masked_doubt(doubt, secrets) for doubt in doc.doubts), *origin.doubts]
    warnings = [*doc.warnings, *origin.warnings]
    unstored = _unstored(type(record))
    evidence = {}
    for path, quote in origin.evidence.items():
        if path not in unstored:
            # The id is spared, since the result goes by it.
            evidence[path] = quote if path == "id" else _masked_quote(quote, secrets)
    origin = Origin(origin.place, evidence, doubts, warnings, origin.reader)
    return Found(usecase, origin.attach(record), partial(_guarded, secrets=secrets, doc=doc, origin=origin))


@cache
def _unstored(model: type[Record]) -> frozenset[str]:
    """A field that is kept out of the record's JSON, as a customer's name is, must not be stored as a quote."""
    return frozenset(name for name, info in model.model_fields.items() if info.exclude)


def _masked_doubt(doubt: Doubt, secrets: Finder) -> Doubt:
    if doubt.quote is None:
        return doubt
    return doubt.model_copy(update={"quote": _masked_quote(doubt.quote, secrets)})


def _masked_quote(quote: Quote, secrets: Finder) -> Quote:
    spans = secrets(quote.text)
    return replace(quote, text=masked(quote.text, spans)) if spans else quote


def _guarded(passages: Sequence[Passage], *, secrets: Finder, doc: Document, origin: Origin) -> list[Passage]:
    """Every passage goes through here before any reader sees it."""
    if not passages:
        return []
    aligner = Aligner(doc, secrets, origin.evidence.values())
    cells = {quote.text: quote for quote in origin.evidence.values()} if doc.tables else {}
    # One span is often put to several questions.
    spans: dict[tuple[str, str], tuple[str, Quote | None]] = {}
    subjects = "\n".join({passage.subject for passage in passages if passage.subject})
    guarded = []
    for passage in passages:
        if (passage.ref, passage.text) not in spans:
            text = _sendable(passage, secrets, subjects)
            quote = passage.quote or cells.get(text) or aligner.passage(text, passage.ref)
            if quote and MASK in text:
                quote = replace(quote, text=text)  # the quote is stored too
            spans[passage.ref, passage.text] = text, quote
        text, quote = spans[passage.ref, passage.text]
        guarded.append(Passage(passage.question, text, passage.subject, passage.ref, quote))
    return guarded


def _sendable(passage: Passage, secrets: Finder, subjects: str) -> str:
    if len(passage.text) > LONGEST_PASSAGE:
        raise DocumentError(f"{passage.ref or 'a passage'} is longer than the limit of {LONGEST_PASSAGE:,} characters")
    check_whole(passage.text)
    text, spans = passage.text, []
    for start, end in secrets(text):
        # A subject is sent anyway, and the reader must find its number in the text.
        if not (text[end - 1].isdigit() and text[start:end] in subjects):
            spans.append((start, end))
    return masked(text, spans) if spans else text


def check_whole(text: str) -> None:
    """Sending such text would fail like a network fault, and be retried."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise DocumentError("holds half of a character (a lone surrogate); decode or export it again") from None


def _mapped(doc: Document, model: type[Record], rulebook: Rulebook) -> Document:
    """The document as recognition should see it: a mapped column also goes by its field's name."""
    names = [name for name, column in rulebook.columns.items() if key(column) in doc.labels]
    if not names:
        return doc
    if doc.tables:
        # A bare "id" is too vague to count, so it goes by its title.
        names += [
            *rulebook.constants,
            *(want.title_key for name, want in wanted(model).items() if name in names),
        ]
        return replace(doc, tables=[*doc.tables, Table("", [(1, names)])])
    return replace(doc, text="\n".join([doc.text, "", *(f"{name}:" for name in names)]))
