"""One file's rows, as the rulebook has them read, with the survey of their columns. All of it is worked out once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from pydantic import BaseModel

from ..spool import Spool
from ..types import Document, Notice, Rulebook, key
from ._columns import REPEATED, Claim, Excerpt, Plan, Told
from ._holds import Holds
from ._kinds import wanted
from ._respell import Edit, signed, with_plain_dates
from ._rows import CONTACT, Row, Sheets
from ._shape import Shape
from ._store import Store
from ._survey import Column, Finding, Survey, Way, amount_in, listed
from ._unread import Unread, named_rivals, rounded_ids, vague_run_date
from ._values import Leftover, Spelling, quoted

_MINUS = re.compile(r"[()-]")


class File:
    """`guessed` maps fields to the columns that the use case chose for what they hold."""

    def __init__(self, tables: Shape, doc: Document, rulebook: Rulebook, guessed: Mapping[str, str], fewest: int):
        self.tables, self.doc, self.rulebook, self.spelling = tables, doc, rulebook, Spelling.of(doc, rulebook)
        self._guessed = guessed
        self.meaning = lru_cache(maxsize=4096)(self._meaning)
        named = {name: tables.columns.named(name) for name in rulebook.constants}
        self.constants = [(claims[0], rulebook.constants[name]) for name, claims in named.items() if claims]

        self.sheets = Sheets(tables.columns, self._told(), tables.by, tables.when, fewest)
        self.store = Store(self.sheets.rows(doc), self._column)
        self._take_cover()
        stated = self._stated()
        # The record's name in each row that the rulebook leaves out.
        self.skipped = Spool[str]()
        self._drop_totals()
        self._skip_rows()
        self._translate()
        settings = self._respell()
        self._give_constants()
        self._relate_columns()
        self.survey = Survey(self.store.columns, stated=stated, settings=settings, rulebook=rulebook)
        self.survey.timed, self.survey.skipped = tables.when, len(self.skipped)
        self.survey.missing = [name for name in tables.needs if not self.survey.has(name)]
        self.survey.optional = [name for name in (tables.by, tables.prose) if name and self._lacks(name)]
        self.warnings = list(self._warnings())
        # The fields of which each row holds a share, and those for which the caller's `as_of` can stand in.
        self.summed = [name for name, how in rulebook.combine.items() if how == "sum" and self.survey.column(name)]
        self.as_of = {name: doc.as_of.isoformat() for name in tables.when if doc.as_of and name in tables.needs}

    @classmethod
    def open(cls, tables: Shape, doc: Document, rulebook: Rulebook) -> File:
        fewest = 1 if len(tables.needs) == 1 and not tables.when else 2
        file = cls(tables, doc, rulebook, {}, fewest)
        if file.survey.missing and not file.sheets.count and not file.sheets.headed:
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

    def _relate_columns(self) -> None:
        found = self.store.by_key
        # A rulebook's word holds for every column with that heading, and gives a field only one.
        meanings = Counter(key(label) for label, *_ in {(label, name, n) for label, name, _, n in found})
        fields = Counter(name for _, name in {(key(label), name) for label, name, *_ in found})
        # Where each row has a type, a column that one type reads is no stranger to the others.
        spots = {column: (column.heading, next(iter(column.at)).labels) for column in found.values() if column.size}
        read = {spot for column, spot in spots.items() if column.field}
        excerpted = {each.source for each in self._told().excerpts}
        for column in found.values():
            if key(column.heading) in excerpted and not column.field:
                column.ignored |= column.holds not in (Holds.SENTENCES, Holds.WORDS)
            if spots.get(column) in read and not column.field:
                column.ignored |= column.holds is not Holds.SENTENCES
            column.pin = meanings[key(column.heading)] == 1 and fields[column.field] == 1

    def _column(self, plan: Plan, index: int) -> Column:
        label, names = plan.labels[index], self.tables.columns
        column = Column(label, spelling=self.spelling)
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

    def _take_cover(self) -> None:
        """A cover sheet may be the whole record. Where it gives the run, it speaks for the sheets before it too."""
        cover = self.sheets.cover
        dating = {name: text for name, text in cover.items() if name in self.tables.when}
        if cover and not self.store.rows:
            self.store.replace([Row("", 1, (), Plan((), main=True), cover)])
        elif dating:
            self.store.replace(_with_above(row, dating | dict(row.above)) for row in self.store.rows)

    def _stated(self) -> dict[str, str]:
        stated = {name: "above the table" for name in self.store.above if not name.startswith(CONTACT)}
        stated |= {claim.path: f"the constant {quoted(text)}" for claim, text in self.constants}
        paths = {column.path for column in self.store.columns}
        for name in self.tables.when:
            if self.doc.as_of and name in self.tables.needs and name not in paths:
                stated.setdefault(name, "as_of")
        return stated

    def _drop_totals(self) -> None:
        totals = {position for position, row in self.store.last.values() if self._is_total(row)}
        if totals:
            self.store.replace(row for position, row in enumerate(self.store.rows) if position not in totals)

    def _is_total(self, last: Row) -> bool:
        """A table's last row is its total, whatever it is called, if it has no date and sums a column."""
        if 2 * last.cells.count("") < len(last.cells) or last.fault:
            return False
        own = [column for column in self.store.columns if last.plan in column.at and column.size > 2]
        dates = [column for column in own if column.holds is Holds.DATES]
        return bool(dates) and not any(each.says(last) for each in dates) and any(_sums(each, last) for each in own)

    def _named(self, name: str) -> list[Column]:
        return [column for column in self.store.columns if column.is_named(name)]

    def _skip_rows(self) -> None:
        unwanted = [
            (column, {value.strip().casefold() for value in values})
            for name, values in self.rulebook.skip_rows.items()
            for column in self._named(name)
        ]
        names = (column for column in self.store.columns if column.path == self.tables.by)
        if unwanted or any("" in column.texts() for column in names):
            self.store.replace(self._kept(_filled_down(self.store.rows, self.tables.by), unwanted))

    def _kept(self, rows: Iterable[tuple[Row, bool]], unwanted: Sequence[tuple[Column, set[str]]]) -> Iterator[Row]:
        """A blank cell in a row that was filled down goes with the cell above it."""
        skips = [False for _ in unwanted]
        for row, is_filled in rows:
            is_left_out = False
            for index, (column, values) in enumerate(unwanted):
                if row.plan not in column.at:
                    continue
                if column.text(row) or not is_filled:
                    skips[index] = column.text(row).casefold() in values
                is_left_out |= skips[index]
            if is_left_out and not row.fault:
                self.skipped.append(row.get(self.tables.by).casefold())
            else:
                yield row

    def _translate(self) -> None:
        edits: list[tuple[Column, Edit]] = []
        for name, words in self.rulebook.translate.items():
            meant = {word.strip().casefold(): meaning for word, meaning in words.items()}
            edits += [(column, partial(_translated, meant)) for column in self._named(name)]
        self.store.edit(edits)

    def _respell(self) -> dict[str, str]:
        """Writes dates, amounts and signs plainly. Gives the rulebook's settings that the values show."""
        store, rulebook = self.store, self.rulebook
        habits = {column: store.habits[column] for column in store.columns if column.field != self.tables.by}
        # One system writes a whole file, so a column that shows no date order takes the one that all others show.
        orders = store.habits_above.orders.union(*(each.orders for each in habits.values()))
        order = orders.pop() if len(orders) == 1 and not rulebook.date_order else None
        edits: list[tuple[Column, Edit]] = [(each, signed) for each in habits if each.field and habits[each].has_sides]
        edits += [(column, edit) for column in habits for edit in habits[column].edits(rulebook, order)]
        for name, sign in rulebook.sign.items():
            edits += [(column, self._negated) for column in self._named(name) if sign == "negative"]
        store.edit(edits)
        if order and store.habits_above.has_dates:
            store.replace(self._with_order(store.rows, order))
        return {"date_order": order} if order else {}

    def _with_order(self, rows: Iterable[Row], order: str) -> Iterator[Row]:
        plain = lru_cache(maxsize=64, typed=True)(partial(with_plain_dates, day_first=order == "dmy"))
        for row in rows:
            above = {name: text if name == self.tables.by else plain(text) for name, text in row.above.items()}
            yield _with_above(row, above)

    def _negated(self, text: str) -> str:
        try:
            amount = amount_in(text, self.spelling)
        except Leftover as left:
            return text.replace(left.value, self._negated(left.value), 1)
        except ValueError:
            return text  # it is refused when it is read
        if not amount:
            return text
        return type(text)(_MINUS.sub("", text).strip() if amount < 0 else f"-{text}")

    def _give_constants(self) -> None:
        own = {claim.name: text for claim, text in self.constants if not claim.owner}
        if own:
            self.store.replace(
                _with_above(row, {**row.above, **own}) if row.plan.main else row for row in self.store.rows
            )

    def _findings(self) -> Iterator[Finding]:
        tables, survey = self.tables, self.survey
        yield from self._misnamed()
        yield from named_rivals(survey, list(self._open_to_rivals()))
        for name in set(tables.when).intersection(tables.needs):
            column = survey.column(name)
            if column and column.guessed and column.holds is Holds.DATES:
                yield from vague_run_date(column, tables.by)
        texts = {name for name, want in wanted(tables.model).items() if want.text}
        for column, habits in self.store.habits.items():
            if habits.has_exponents:
                yield from rounded_ids(column, tables.by, is_text=column.path in texts)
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
    count, total = 0, 0
    for figure in filter(None, map(column.figure, column.rows)):
        count, total = count + 1, total + figure
    return count > 2 and total == 2 * column.figure(last)


def _filled_down(rows: Iterable[Row], by: str) -> Iterator[tuple[Row, bool]]:
    """Under merged cells, or in a grouped report, a row's record is that of the row above. Says which rows are so."""
    last = None
    for row in rows:
        own, is_filled = row.plan.own, False
        nameless = by in own and not row.get(by) and len(own) > 1 and row.plan.parts and not row.fault
        if nameless and last and last.plan.labels == row.plan.labels and not any(map(row.get, own)):
            kept = {index: last.cells[index] for index in own.values()}
            row.cells, is_filled = [kept.get(index, cell) for index, cell in enumerate(row.cells)], True
        last = row
        yield row, is_filled


def _with_above(row: Row, above: Mapping[str, str]) -> Row:
    row.above = above
    return row


def _translated(meant: Mapping[str, str], cell: str) -> str:
    return meant.get(cell.casefold(), cell)


def _is_saved_field(heading: str, model: type[BaseModel]) -> bool:
    """Whether it is a path in the record's own JSON, such as "notes 2 text". What is derived is not read back."""
    first, _, rest = heading.partition(" ")
    is_field = first in model.model_fields or first in model.model_computed_fields
    return is_field and (rest[:1].isdecimal() or (not rest and "_" in first))
