"""Gathers a table's rows into records, each with the rows of its parts. A record that cannot be built fails alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from ..privacy import Secrets, collect, personal_heading
from ..types import Document, DocumentError, Doubt, Number, Origin, Quote, Record, Rulebook, explain, unread_content
from ._fields import Fields, Value
from ._file import File
from ._grouping import Grouping
from ._holds import EXPONENT
from ._kinds import Amount
from ._parser import located
from ._rows import CONTACT, Row
from ._shape import Shape
from ._survey import INSPECT, Built, Finding, Survey
from ._unread import ROUNDED
from ._unreadable import unreadable
from ._values import Spelling, quoted

T = TypeVar("T")
MOST_ROWS_OF_A_RECORD = 10_000
MOST_CONTACT_VALUES = 200


@dataclass(frozen=True)
class Tables(Shape):
    """Recognises and reads the tables of a `Shape`, whose arguments it takes."""

    def found_in(self, doc: Document) -> set[str]:
        """The fields and parts for which the document's tables have a column."""
        if not doc.tables:
            return set()
        cells = (cell.partition(":")[0] for table in doc.tables for _, row in table.rows[:30] for cell in row)
        claims = (c for label in doc.labels.union(cells) if label[:1].isalpha() for c in self.columns.claims(label))
        return {claim.path for claim in claims if not claim.weak}

    def recognises(self, doc: Document) -> bool:
        return len(self.found_in(doc).intersection(self.marks)) >= 2

    def parse(self, doc: Document, rulebook: Rulebook, build: Callable[[Group], T]) -> Iterator[T | DocumentError]:
        return (group.build(build) for group in self.groups(doc, rulebook))

    def groups(self, doc: Document, rulebook: Rulebook) -> Iterator[Group]:
        file = File.open(self, doc, rulebook)
        if not file.store.rows and file.survey.skipped:
            raise DocumentError("holds no records: the rulebook's skip_rows leaves out every row")
        if not file.store.rows and len(file.sheets.unread) < len(doc.tables):
            raise DocumentError("holds no records: there is no row under its header")
        if file.survey.missing:
            raise file.survey.error()
        return (Group(file, rows) for rows in Grouping(file).records())

    def survey(self, doc: Document, rulebook: Rulebook) -> Survey:
        file = File.open(self, doc, rulebook)
        file.survey.findings += unreadable(file.survey, self.model)
        file.survey.findings += [Finding(warning.code, warning.message) for warning in file.warnings]
        return file.survey


class Group:
    """One record's rows."""

    def __init__(self, file: File, rows: list[Row]) -> None:
        self._file, self.rows = file, rows
        # The row being read, which an error is put down to.
        self.at: Row | None = None
        self._secrets: Secrets | None = None
        self._values: dict[str, Value] | None = None

    @property
    def spelling(self) -> Spelling:
        return self._file.spelling

    @property
    def doc(self) -> Document:
        return self._file.doc

    @property
    def rulebook(self) -> Rulebook:
        return self._file.rulebook

    @property
    def survey(self) -> Survey:
        return self._file.survey

    @property
    def secrets(self) -> Secrets:
        """The personal values of these rows."""
        if self._secrets is None:
            self._secrets = collect(self._contacts())
        return self._secrets

    def _contacts(self) -> list[tuple[str, str]]:
        first = self.rows[0]
        pairs = {(label, row.cells[index]) for row in self.rows for index, label in row.plan.contacts}
        for label, value in first.above.items():
            if label.startswith(CONTACT):
                pairs.add((label.removeprefix(CONTACT), value))
        if not pairs:
            return []
        parties = {pair for pair in pairs if personal_heading(pair[0]) == "party"}
        if len(pairs) - len(parties) > MOST_CONTACT_VALUES:
            raise DocumentError(f"has more than the limit of {MOST_CONTACT_VALUES} contact values for one record")
        # An "Author" who is also the rights holder must stay in a notice, for a reader to find.
        named = "\n".join(map(first.cells.__getitem__, first.plan.shown))
        return sorted(pairs.difference([pair for pair in parties if pair[1] in named]))

    @property
    def _own(self) -> dict[str, Value]:
        """The record's own fields."""
        if self._values is None:
            first = self.rows[0]
            values = {name: Value(text, Quote(text, place="above the table")) for name, text in first.above.items()}
            for claim, text in self._file.constants:
                if not claim.owner:
                    values[claim.name] = Value(text)
            values |= first.values(first.plan.own)
            for row in self.rows[1:]:
                self._merge(row, values)
            for name in self._file.summed:
                values[name] = self._sum(name)
            self._values = values
        return self._values

    def _merge(self, row: Row, values: dict[str, Value]) -> None:
        """A later row may fill a gap, and must agree with the rest."""
        meaning, when = self._file.meaning, self._file.tables.when
        for name, index in row.plan.own.items():
            text, known = row.cells[index], values[name].text if name in values else None
            if text == known or name in self._file.summed:
                continue
            if not known:
                values[name] = row.value(index)
            elif text and name not in when and meaning(name, text) != meaning(name, known):
                self.at = row
                raise DocumentError(
                    f"{name}: is {quoted(text)} here but {quoted(known)} in an earlier row of the same record. "
                    + self._why_rows_differ()
                )

    def _why_rows_differ(self) -> str:
        by = self._file.tables.by
        if EXPONENT.fullmatch(self.rows[0].get(by)):
            return f"The column of {by} {ROUNDED}"
        return f"A rulebook can name another column for its id, or combine the rows; {INSPECT}"

    def _sum(self, name: str) -> Value:
        shares = [row.value(row.plan.own[name]) for row in self.rows if name in row.plan.own and row.get(name)]
        if len(shares) == 1:
            return shares[0]
        reader = Fields((), self.spelling)
        total = Number(sum(reader.value(Amount, share.text, name) for share in shares))
        return shares[0]._replace(text=total) if shares else Value(total)

    def values(self) -> dict[str, str]:
        return {name: value.text for name, value in self._own.items()}

    def own(self) -> Fields:
        """The record's own fields, quoted. The caller's `as_of` stands in for a run time that has no column."""
        file, own = self._file, self._own
        fields = Fields(own.items(), file.spelling, doc=file.doc, place=self.rows[0].place)
        fields.secrets = self.secrets
        for name, text in file.as_of.items():
            if name not in own:
                fields.put(name, Value(text))
        return fields

    def parts(self, part: str) -> list[Fields]:
        """The part's entries in all of the rows, quoted."""
        return [fields for row in self.rows for fields in self.parts_in(row, part)]

    def parts_in(self, row: Row, part: str) -> list[Fields]:
        found: list[Fields] = []
        if part not in row.plan.parts:
            return found
        for entry in row.quoted(part):
            for claim, text in self._file.constants:
                if claim.owner == part and str(claim.number) in ("0", entry.get("number", Value()).text):
                    entry[claim.name] = Value(text)
            found.append(Fields(entry.items(), self.spelling, doc=self.doc, place=row.place))
        return found

    def fields(self, values: Mapping[str, str]) -> Fields:
        """Values of the caller's choosing. Those that are still as `values` gave them keep their quotes."""
        own = self._own if values and self.at is None else {}
        pairs = ((name, own[name] if name in own and own[name].text is text else text) for name, text in values.items())
        return Fields(pairs, self.spelling, doc=self.doc)

    def each(self, part: str) -> Iterator[dict[str, str]]:
        """The part's entries in all of the rows."""
        for row in self.rows:
            self.at = row
            yield from row.entries(part)
        self.at = None

    def has(self, part: str) -> bool:
        """Whether the file has a column for the part's first field."""
        return self.survey.has(f"{part}_{next(iter(self._file.tables.parts[part].names))}")

    def only(self, rows: list[Row]) -> Group:
        return Group(self._file, rows)

    def build(self, make: Callable[[Group], T]) -> T | DocumentError:
        """The record or its error, with its row, what was left unread there, and its contact values."""
        try:
            for row in self.rows:
                if row.fault:
                    self.at = row
                    raise DocumentError(row.fault)
            if len(self.rows) > MOST_ROWS_OF_A_RECORD:
                raise DocumentError(f"has more than the limit of {MOST_ROWS_OF_A_RECORD:,} rows for one record")
            item = make(self)
            secrets = self.secrets
        except (DocumentError, ValueError, ArithmeticError) as error:
            failure = DocumentError(explain(error) if isinstance(error, ValidationError) else str(error))
            failure.record_id = self.rows[0].get(self._file.tables.by)
            place = error.place if isinstance(error, DocumentError) else ""
            return located(failure, self.doc, place or (self.at or self.rows[0]).place)
        if not isinstance(item, Record):
            return item
        own, place = Origin.of(item), self.rows[0].place
        doubts, warnings = self._doubts(item, make), self._file.warnings
        if not doubts and not warnings and own.place == place and own.secrets == secrets.spans:
            return item
        doubts, warnings = [*own.doubts, *doubts], [*own.warnings, *warnings]
        return Origin(place, own.evidence, doubts, warnings, secrets=secrets.spans).attach(item)

    def _doubts(self, record: Record, make: Callable[[Group], object]) -> list[Doubt]:
        doubts = unread_content([f"{row.mark} in {row.place}" for row in self.rows if row.mark])
        findings = self._file.survey.findings
        if findings:
            built = Built(self.rows, record, lambda rows: make(self.only(rows)))
            doubts += [doubt for finding in findings for doubt in finding.doubts(built)]
        return doubts
