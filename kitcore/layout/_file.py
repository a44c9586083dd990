"""One file's rows, as the rulebook has them read, with the survey of their columns. All of it is worked out once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from ..types import Document, Notice, Rulebook, key
from ._columns import REPEATED, Claim, Excerpt, Plan, Told
from ._holds import Holds
from ._kinds import wanted
from ._respell import orders_shown, respelled, signed
from ._rows import CONTACT, Row, Sheets
from ._shape import Shape
from ._survey import Column, Finding, Survey, Way, listed
from ._unread import Unread, named_rivals, vague_run_date
from ._values import Leftover, Spelling, parse_amount, quoted

_MINUS = re.compile(r"[()-]")


class File:
    """`guessed` maps fields to the columns that the use case chose for what they hold."""

    def __init__(self, tables: Shape, doc: Document, rulebook: Rulebook, guessed: Mapping[str, str], fewest: int):
        self.tables, self.doc, self.rulebook, self.spelling = tables, doc, rulebook, Spelling.of(doc, rulebook)
        self._guessed = guessed
        self.meaning = lru_cache(maxsize=4096)(self._meaning)
        named = {name: tables.columns.named(name) for name in rulebook.constants}
        self.constants = [(claims[0], rulebook.constants[name]) for name, claims in named.items() if claims]

        self.sheets = Sheets(doc, tables.columns, self._told(), tables.by, tables.when, fewest)
        self.rows = self.sheets.rows
        if not self.rows and self.sheets.cover:
            self.rows = [Row("", 1, (), Plan((), main=True), self.sheets.cover)]
        self.plans = list({id(row.plan): row.plan for row in self.rows}.values())
        self.survey = Survey(self._columns(), rulebook=rulebook, timed=tables.when)
        self.survey.stated = self._stated()
        # The names of records whose rows the rulebook leaves out.
        self.skipped: set[str] = set()
        self._drop_totals()
        self._skip_rows(self._fill_down())
        self._rewrite()
        self._give_constants()
        self.survey.missing = [name for name in tables.needs if not self.survey.has(name)]
        self.survey.optional = [name for name in (tables.by, tables.prose) if name and self._lacks(name)]
        self.warnings = list(self._warnings())

    @classmethod
    def open(cls, tables: Shape, doc: Document, rulebook: Rulebook) -> File:
        fewest = 1 if len(tables.needs) == 1 and not tables.when else 2
        file = cls(tables, doc, rulebook, {}, fewest)
        if file.survey.missing and not file.sheets.rows and not file.sheets.headed:
            fewest = 0
            file = cls(tables, doc, rulebook, {}, fewest)
        guessed = tables.guess(file.survey) if tables.guess else {}
        if guessed:
            file = cls(tables, doc, rulebook, guessed, fewest)
        file.survey.findings = list(file._findings())
        return file

    def _lacks(self, name: str) -> bool:
        paths = [claim.path for claim in self.tables.columns.named(name)]
        return not (self.survey.has(*paths) or self.survey.is_set(name) or name in self.survey.missing)

    def _told(self) -> Told:
        columns, rulebook = self.tables.columns, self.rulebook
        nowhere = [
            claim.path for name, column in rulebook.columns.items() if not column for claim in columns.named(name)
        ]
        mapped, excerpts = {**self._guessed, **rulebook.columns}, []
        for name, heading in rulebook.columns.items():
            where = rulebook.only_rows.get(name) or rulebook.only_rows.get(name.partition("_")[0])
            if where and heading:
                mapped[name] = f"{heading} [{name}]"
                wanted_rows = tuple((key(each), frozenset(map(str.casefold, values))) for each, values in where.items())
                excerpts.append(Excerpt(mapped[name], key(heading), wanted_rows))
        return Told(
            mapped=tuple(mapped.items()),
            excerpts=tuple(excerpts),
            ignored=frozenset(map(key, rulebook.ignore_columns)),
            constant=frozenset(claim.path for claim, _ in self.constants if not claim.number),
            # The caller's own date outranks a column that is only called "Date".
            unguessed=frozenset((*nowhere, *(self.tables.when if self.doc.as_of else ()))),
        )

    def _meaning(self, name: str, text: str) -> Any:
        """What two spellings of one value have in common."""
        want = wanted(self.tables.model).get(name)
        try:
            value = want.adapter.validate_python(text, context=self.spelling) if want and not want.text else None
        except ValueError:
            value = None
        return value if value is not None and isinstance(value, Hashable) else text.casefold()

    def _columns(self) -> list[Column]:
        """One for each heading and field, however many headers have it."""
        under: dict[int, list[Row]] = {id(plan): [] for plan in self.plans}
        for row in self.rows:
            under[id(row.plan)].append(row)
        found: dict[tuple[str, str, bool, int], Column] = {}
        for plan in self.plans:
            rows, seen = under[id(plan)], Counter[str]()
            for index, label in enumerate(plan.labels):
                seen[label] += 1
                column = self._column(plan, index)
                column = found.setdefault((label, column.field, plan.main, seen[label]), column)
                column.rows += rows
                column.cells += [row.cells[index] for row in rows]
                column.at[id(plan)] = index
        # A rulebook's word holds for every column with that heading, and gives a field only one.
        meanings = Counter(key(label) for label, *_ in {(label, name, n) for label, name, _, n in found})
        fields = Counter(name for _, name in {(key(label), name) for label, name, *_ in found})
        # Where each row has a type, a column that one type reads is no stranger to the others.
        read = {
            (column.heading, column.rows[0].plan.labels) for column in found.values() if column.field and column.rows
        }
        excerpted = {each.source for each in self._told().excerpts}
        for column in found.values():
            if key(column.heading) in excerpted and not column.field:
                column.ignored |= column.holds not in (Holds.SENTENCES, Holds.WORDS)
            if column.rows and (column.heading, column.rows[0].plan.labels) in read and not column.field:
                column.ignored |= column.holds is not Holds.SENTENCES
            column.pin = meanings[key(column.heading)] == 1 and fields[column.field] == 1
        return list(found.values())

    def _column(self, plan: Plan, index: int) -> Column:
        label, names = plan.labels[index], self.tables.columns
        column = Column(label, [], spelling=self.spelling)
        claim = plan.claims.get(index)
        if claim:
            column.field, column.path = self._field(claim), claim.path
            column.guessed = claim.vague or label in self._guessed.values()
            return column
        column.names = frozenset(claim.path for claim in names.claims(label) if not claim.weak)
        column.mentions = names.mentions(label)
        column.ignored = any(map(column.is_named, self.rulebook.ignore_columns))
        column.ignored |= _is_saved_field(label, self.tables.model)
        return column

    def _field(self, claim: Claim) -> str:
        """The name by which a rulebook would map it."""
        part = self.tables.parts.get(claim.owner)
        is_prose = part and claim.owner == self.tables.prose and claim.name == next(iter(part.names))
        number = claim.number - REPEATED + 1 if claim.number >= REPEATED else claim.number
        pieces = (claim.owner, str(number or ""), "" if is_prose else claim.name)
        return "_".join(filter(None, pieces))

    def _stated(self) -> dict[str, str]:
        aboves = {id(row.above): row.above for row in self.rows}.values()
        stated = {name: "above the table" for above in aboves for name in above if not name.startswith(CONTACT)}
        stated |= {claim.path: f"the constant {quoted(text)}" for claim, text in self.constants}
        for name in self.tables.when:
            if self.doc.as_of and name in self.tables.needs and not self.survey.column(name):
                stated.setdefault(name, "as_of")
        return stated

    def _drop_totals(self) -> None:
        """A table's last row is its total, whatever it is called, if it has no date and sums a column."""
        columns, totals = self.survey.columns, set()
        for last in {id(row.plan): row for row in self.rows}.values():
            if 2 * last.cells.count("") < len(last.cells) or last.fault:
                continue
            own = [column for column in columns if id(last.plan) in column.at and len(column.rows) > 2]
            dates = [column for column in own if column.holds is Holds.DATES]
            if dates and not any(column.says(last) for column in dates) and any(_sums(each, last) for each in own):
                totals.add(id(last))
        if totals:
            self.rows = [row for row in self.rows if id(row) not in totals]
            self.survey.columns = self._columns()

    def _fill_down(self) -> set[int]:
        """Under merged cells, or in a grouped report, a row's record is that of the row above. Gives those rows."""
        by, last, filled = self.tables.by, None, set()
        for row in self.rows:
            own = row.plan.own
            nameless = by in own and not row.get(by) and len(own) > 1 and row.plan.parts and not row.fault
            if nameless and last and last.plan.labels == row.plan.labels and not any(map(row.get, own)):
                kept = {index: last.cells[index] for index in own.values()}
                row.cells = [kept.get(index, cell) for index, cell in enumerate(row.cells)]
                filled.add(id(row))
            last = row
        if filled:
            self.survey.columns = self._columns()
        return filled

    def _named(self, name: str) -> list[Column]:
        return [column for column in self.survey.columns if column.is_named(name)]

    def _skip_rows(self, filled: set[int]) -> None:
        left_out: set[int] = set()
        for name, values in self.rulebook.skip_rows.items():
            unwanted = {value.strip().casefold() for value in values}
            for column in self._named(name):
                skips = False
                for row, text in zip(column.rows, column.cells, strict=True):
                    if text or id(row) not in filled:
                        skips = text.casefold() in unwanted
                    if skips and not row.fault:
                        left_out.add(id(row))
        if left_out:
            self.skipped = {row.get(self.tables.by).casefold() for row in self.rows if id(row) in left_out}
            self.rows = [row for row in self.rows if id(row) not in left_out]
            self.survey.columns, self.survey.skipped = self._columns(), len(left_out)

    def _rewrite(self) -> None:
        for name, words in self.rulebook.translate.items():
            meant = {word.strip().casefold(): meaning for word, meaning in words.items()}
            for column in self._named(name):
                _replace_cells(column, [meant.get(text.casefold(), text) for text in column.cells])

        # One system writes a whole file, so a column that shows no date order takes the one that all others show.
        columns = [column for column in self.survey.columns if column.field != self.tables.by]
        aboves = {id(row.above): row.above for row in self.rows}
        orders = orders_shown([text for above in aboves.values() for text in above.values()])
        orders.update(*(orders_shown(column.cells) for column in columns))
        order = orders.pop() if len(orders) == 1 and not self.rulebook.date_order else None
        for column in columns:
            if column.field:
                _replace_cells(column, signed(column.cells))
            _replace_cells(column, respelled(column.cells, self.rulebook, order))
        if order:
            self.survey.settings["date_order"] = order
            plain = {at: self._with_order(above, order) for at, above in aboves.items()}
            for row in self.rows:
                row.above = plain[id(row.above)]

        for name, sign in self.rulebook.sign.items():
            for column in self._named(name) if sign == "negative" else ():
                _replace_cells(column, [self._negated(text) for text in column.cells])

    def _with_order(self, above: Mapping[str, str], order: str) -> dict[str, str]:
        plain = {name: respelled([text], self.rulebook, order)[0] for name, text in above.items()}
        return plain | {name: text for name, text in above.items() if name == self.tables.by}

    def _negated(self, text: str) -> str:
        try:
            amount = parse_amount(text, self.spelling)
        except Leftover as left:
            return text.replace(left.value, self._negated(left.value), 1)
        except ValueError:
            return text  # it is refused when it is read
        if not amount:
            return text
        return type(text)(_MINUS.sub("", text).strip() if amount < 0 else f"-{text}")

    def _give_constants(self) -> None:
        own = {claim.name: text for claim, text in self.constants if not claim.owner}
        for row in self.rows if own else ():
            if row.plan.main:
                row.above = {**row.above, **own}

    def _findings(self) -> Iterator[Finding]:
        tables, survey = self.tables, self.survey
        yield from self._misnamed()
        yield from named_rivals(survey, list(self._open_to_rivals()))
        for name in set(tables.when).intersection(tables.needs):
            column = survey.column(name)
            if column and column.guessed and column.holds is Holds.DATES:
                yield from vague_run_date(column, tables.by)
        if tables.check:
            yield from tables.check(survey)
        yield from Unread(survey, tables.prose, tables.signs, tables.statuses).findings()
        if any(map(tables.columns.part_named, self.sheets.unread)):
            reason = f"{self._unread_sheets()} Name its columns in a rulebook."
            yield Finding("unread_notes", reason, lambda _: [Way()])

    def _open_to_rivals(self) -> Iterator[str]:
        """The field's own name, or the rulebook, settles which column is meant."""
        for name, want in wanted(self.tables.model).items():
            column = self.survey.column(name)
            if not column or want.text or name in self.tables.when or self.survey.is_set(name):
                continue
            if key(column.heading) not in want.keys[:2]:
                yield name

    def _misnamed(self) -> Iterator[Finding]:
        headings = {key(column.heading) for column in self.survey.columns}
        for name, heading in self.rulebook.columns.items():
            paths = [claim.path for claim in self.tables.columns.named(name)]
            if heading and paths and key(heading) not in headings and not self.survey.has(*paths):
                reason = (
                    f"There is no column {quoted(heading)}, which the rulebook gives for {name}. Mend the rulebook."
                )
                yield Finding("unread_column", reason, lambda _: [Way()])

    def _unread_sheets(self) -> str:
        return f"No known column names were found in {listed(self.sheets.unread)}, so it was not read."

    def _warnings(self) -> Iterator[Notice]:
        if self.sheets.unread:
            yield Notice(code="unread_sheet", message=self._unread_sheets())
        rulebook = self.rulebook
        unused = [name for name in (*rulebook.translate, *rulebook.skip_rows, *rulebook.sign) if not self._named(name)]
        unused += [name for name in (*rulebook.constants, *rulebook.combine) if not self.tables.columns.named(name)]
        unused += [name for where in rulebook.only_rows.values() for name in where if not self._named(name)]
        unused += [name for name in rulebook.only_rows if not any(each.startswith(name) for each in rulebook.columns)]
        if unused:
            message = f"The rulebook speaks of {listed(unused)}, but this file has no such column or field."
            yield Notice(code="unused_setting", message=message)


def _sums(column: Column, last: Row) -> bool:
    if column.holds not in (Holds.AMOUNTS, Holds.NUMBERS) or not column.figure(last):
        return False
    above = list(filter(None, (column.figure(row) for row in column.rows if row is not last)))
    return len(above) > 1 and sum(above) == column.figure(last)


def _replace_cells(column: Column, cells: Sequence[str]) -> None:
    if cells is column.cells:
        return
    for row, old, new in zip(column.rows, column.cells, cells, strict=True):
        if new is not old:
            row.rewrite(column.at[id(row.plan)], new)
    column.cells = list(cells)


def _is_saved_field(heading: str, model: type[BaseModel]) -> bool:
    """Whether it is a path in the record's own JSON, such as "notes 2 text". What is derived is not read back."""
    first, _, rest = heading.partition(" ")
    is_field = first in model.model_fields or first in model.model_computed_fields
    return is_field and (rest[:1].isdecimal() or (not rest and "_" in first))
