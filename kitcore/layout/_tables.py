"""Gathers a table's rows into records, each with the rows of its parts. A record that cannot be built fails alone."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from pydantic import ValidationError

from ..privacy import Secrets, collect, personal_heading
from ..types import Document, DocumentError, Number, Origin, Quote, Record, Rulebook, explain, unread_content
from ._fields import Fields, Value
from ._file import File
from ._kinds import Amount
from ._parser import located
from ._rows import CONTACT, Row
from ._shape import Shape
from ._survey import INSPECT, Built, Finding, Survey
from ._unreadable import unreadable
from ._values import Spelling, quoted

T = TypeVar("T")
MOST_ROWS_OF_A_RECORD = 10_000
MOST_CONTACT_VALUES = 200
MOST_SHARED_ROWS = 5_000_000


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
        if not file.rows and file.survey.skipped:
            raise DocumentError("holds no records: the rulebook's skip_rows leaves out every row")
        if not file.rows and len(file.sheets.unread) < len(doc.tables):
            raise DocumentError("holds no records: there is no row under its header")
        if file.survey.missing:
            raise file.survey.error()
        return _Grouping(file).groups()

    def survey(self, doc: Document, rulebook: Rulebook) -> Survey:
        file = File.open(self, doc, rulebook)
        file.survey.findings += unreadable(file.survey, self.model)
        file.survey.findings += [Finding(warning.code, warning.message) for warning in file.warnings]
        return file.survey


class _Grouping:
    def __init__(self, file: File) -> None:
        self.file, self.tables, self.meaning = file, file.tables, file.meaning

    def groups(self) -> Iterator[Group]:
        by, when = self.tables.by, self.tables.when
        main = [plan for plan in self.file.plans if plan.main]
        has_names = self.file.survey.has(by)
        dating = {name for plan in main for name in when if name in plan.own}
        leads = {id(plan) for plan in main if dating <= plan.own.keys()} or set(map(id, main or self.file.plans))
        records: dict[str, dict[Hashable, Group]] = {}
        ordered, rest = [], []
        is_stated = any(name in row.above for row in self.file.rows for name in when)
        for row in self.file.rows:
            name = row.get(by).casefold()
            # The run may be stated above one table only, and the others then belong to it.
            is_undated = is_stated and not any(each in row.plan.own or each in row.above for each in when)
            if id(row.plan) not in leads or is_undated or (name and self._is_adrift(row)):
                rest.append((name, row))
                continue
            if has_names and not name:
                row.fault = row.fault or f"{by}: has no value"
                moment: Hashable = id(row)
            elif when:
                moment = tuple(self.meaning(each, row.get(each)) if row.get(each) else None for each in when)
            elif not main and name:
                moment = ()
            else:
                moment = tuple(map(row.get, row.plan.own)) if row.plan.parts and name else id(row)
            runs = records.setdefault(name, {})
            if moment not in runs:
                runs[moment] = Group(self.file, [])
                ordered.append(runs[moment])
            runs[moment].rows.append(row)
        work = 0
        for name, row in rest:
            # In a file of one record, a second table need not name it.
            implied = (
                not name and by not in row.plan.own and len(records) == 1 and (row.plan.parts or row.plan.contacts)
            )
            owners = records.get(name, {}) if name else {}
            if implied:
                [owners] = records.values()
            work += len(owners)
            if work > MOST_SHARED_ROWS:
                raise DocumentError("shares too many rows between the runs of one record; split it by run")
            found = self._narrowed(row, owners)
            for group in found:
                group.rows.append(row)
            row.shared = len(found) > 1
            if not found and id(row.plan) in leads:
                ordered.append(Group(self.file, [row]))
            elif not found and name in self.file.skipped:
                continue
            elif not found and (row.plan.parts or row.fault or row.plan.own.keys() != {by}):
                lack = f"{quoted(row.get(by))} matches no row of the main table" if name else "has no value"
                ordered.append(Group(self.file, [replace(row, fault=row.fault or f"{by}: {lack}")]))
        return iter(ordered)

    def _is_adrift(self, row: Row) -> bool:
        """Whether the row may be one of several of its record, but does not say of which run."""
        if not self.tables.needs or not any(any(row.entries(part)) for part in row.plan.parts):
            return False
        when = [row.get(name) for name in self.tables.when if name in row.plan.own]
        if when and not any(row.get(name) for name in row.plan.own if name != self.tables.by):
            return True
        unclear = row.fault or any(
            isinstance(self.meaning(*pair), str) for pair in zip(self.tables.when, when, strict=False)
        )
        return bool(unclear and row.plan.parts.keys() - {self.tables.prose})

    def _narrowed(self, row: Row, owners: Mapping[Any, Group]) -> list[Group]:
        found = list(owners.items())
        for position, name in enumerate(self.tables.when):
            text = row.get(name)
            if text and not row.fault:
                value = self.meaning(name, text)
                if isinstance(value, str) and self.tables.needs and owners:
                    row.fault = f"{name}: {quoted(text)} is not a date"
                    break
                dated = [each for each in found if isinstance(each[0], tuple)]
                found = [each for each in dated if each[0][position] in (value, None)] or [
                    each for each in dated if ":" not in text and _day(each[0][position]) == _day(value)
                ]
        return [group for _, group in found]


def _day(value: object) -> object:
    return value.date() if isinstance(value, datetime) else value


@dataclass
class Group:
    """One record's rows."""

    _file: File
    rows: list[Row]
    # The row being read, which an error is put down to.
    at: Row | None = None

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

    @cached_property
    def secrets(self) -> Secrets:
        """The personal values of these rows."""
        values = {(label, row.cells[index]) for row in self.rows for index, label in row.plan.contacts}
        for label, value in self.rows[0].above.items():
            if label.startswith(CONTACT):
                values.add((label.removeprefix(CONTACT), value))
        if sum(personal_heading(label) != "party" for label, _ in values) > MOST_CONTACT_VALUES:
            raise DocumentError(f"has more than the limit of {MOST_CONTACT_VALUES} contact values for one record")
        # An "Author" who is also the rights holder must stay in a notice, for a reader to find.
        first = self.rows[0]
        shown = set(first.plan.own.values()).difference(index for index, _ in first.plan.contacts)
        named = "\n".join(first.cells[index] for index in shown)
        return collect(sorted(pair for pair in values if personal_heading(pair[0]) != "party" or pair[1] not in named))

    @cached_property
    def _own(self) -> dict[str, Value]:
        """The record's own fields. Its rows must agree on them."""
        first = self.rows[0]
        values = {name: Value(text, Quote(text, place="above the table")) for name, text in first.above.items()}
        values |= {claim.name: Value(text) for claim, text in self._file.constants if not claim.owner}
        for name, index in first.plan.own.items():
            values[name] = first.value(index)
        meaning, when = self._file.meaning, self._file.tables.when
        summed = [name for name, how in self.rulebook.combine.items() if how == "sum"]
        for row in self.rows[1:]:
            for name, index in row.plan.own.items():
                text, known = row.cells[index], values[name].text if name in values else None
                if text == known or name in summed:
                    continue
                if not known:
                    values[name] = row.value(index)
                elif text and name not in when and meaning(name, text) != meaning(name, known):
                    self.at = row
                    raise DocumentError(
                        f"{name}: is {quoted(text)} here but {quoted(known)} in an earlier row of the same record. "
                        f"A rulebook can name another column for its id, or combine the rows; {INSPECT}"
                    )
        return values | {name: self._sum(name) for name in summed if self.survey.column(name)}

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
        fields = Fields(self._own.items(), self.spelling, doc=self.doc, place=self.rows[0].place)
        fields.secrets = self.secrets
        tables = self._file.tables
        for name in tables.when:
            if self.doc.as_of and name in tables.needs and name not in self._own:
                fields.put(name, self.doc.as_of.isoformat())
        return fields

    def parts(self, part: str) -> list[Fields]:
        """The part's entries in all of the rows, quoted."""
        return [fields for row in self.rows for fields in self.parts_in(row, part)]

    def parts_in(self, row: Row, part: str) -> list[Fields]:
        found = []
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
            place = error.place if isinstance(error, DocumentError) else ""
            return located(failure, self.doc, place or (self.at or self.rows[0]).place)
        if not isinstance(item, Record):
            return item
        own, built = Origin.of(item), Built(self.rows, item, lambda rows: make(self.only(rows)))
        doubts = [*own.doubts, *unread_content([f"{row.mark} in {row.place}" for row in self.rows if row.mark])]
        doubts += [doubt for finding in self.survey.findings for doubt in finding.doubts(built)]
        warnings = [*own.warnings, *self._file.warnings]
        return Origin(self.rows[0].place, own.evidence, doubts, warnings, secrets=secrets.spans).attach(item)
