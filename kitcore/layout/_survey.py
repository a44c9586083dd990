"""What was made of a file's columns: which are known, guessed or unread, and what is open to doubt."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from itertools import filterfalse
from typing import Any, NamedTuple

from ..privacy import personal_heading
from ..types import DocumentError, Doubt, Number, Quote, Rulebook, key
from ._columns import Plan, words_of
from ._holds import BLANK, NO, Holds, holds_of
from ._rows import Row
from ._states import is_bookkeeping
from ._values import Spelling, parse_amount, parse_date, quoted

# A doubt with one of these codes has the same reason in every record of its file.
COLUMN_CODES = frozenset(
    ("guessed_column", "unread_column", "unread_notes", "several_rows", "mixed_signs", "unknown_flag", "rounded_id")
)
INSPECT = "`kitcore inspect FILE --save RULEBOOK` drafts one"
_NOT_MONEY = frozenset("id no ref code day days count age year term score".split())
_STORED = Spelling(decimal_mark=".")
MOST_CELLS = 5000


@dataclass(eq=False)
class Column:
    """`field` is the rulebook's name for what it was read as. Without `pin`, a rulebook cannot safely say so."""

    heading: str
    first: InitVar[Iterable[str]] = ()
    field: str = ""
    guessed: bool = False
    pin: bool = True
    _: KW_ONLY
    # The field without its number: `extension_months` for `extension_2_months`.
    path: str = ""
    ignored: bool = False
    # All of its file's rows, and its index under each header that has it.
    source: Iterable[Row] = dataclasses.field(default=(), repr=False)
    at: dict[Plan, int] = dataclasses.field(default_factory=dict)
    # The fields that its heading names, and those that a word or two of it name.
    names: frozenset[str] = frozenset()
    mentions: frozenset[str] = frozenset()
    spelling: Spelling = dataclasses.field(default_factory=Spelling)

    def __post_init__(self, first: Iterable[str]) -> None:
        # Its distinct cells, until there are `MOST_CELLS`, and the number of its rows.
        self.cells, self.size = dict.fromkeys(first), 0

    def take(self, cells: Sequence[str]) -> None:
        self.size += len(cells)
        if len(self.cells) < MOST_CELLS:
            self.cells |= dict.fromkeys(cells)

    @property
    def rows(self) -> Iterator[Row]:
        """A pass over the file."""
        return (row for row in self.source if row.plan in self.at)

    @cached_property
    def values(self) -> list[str]:
        """The first few thousand distinct values that say something, in the file's order."""
        return [text for text in self.cells if not BLANK.fullmatch(text)]

    def texts(self) -> Iterable[str]:
        """Every cell's text at least once, blank or not."""
        return self.cells if len(self.cells) < MOST_CELLS else map(self.text, self.rows)

    @cached_property
    def is_full(self) -> bool:
        """Whether it says something in each row."""
        return not any(map(BLANK.fullmatch, self.texts()))

    @cached_property
    def holds(self) -> Holds:
        return holds_of(self.values)

    @cached_property
    def words(self) -> str:
        """The heading in lower case, with its words apart."""
        return " ".join(words_of(self.heading))

    @property
    def personal(self) -> bool:
        """A party that a field names, such as a rights holder, is what the rules are about and no secret."""
        kind = personal_heading(self.heading)
        if not self.field:
            return kind is not None
        return kind in ("name", "detail") or personal_heading(self.field) is not None or self.path == "note_by"

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        """Its least and greatest amount or date, or zeros if it has none."""
        texts = filterfalse(BLANK.fullmatch, self.texts())
        figures = (figure for figure in map(self._figure, texts) if figure is not None)
        least = greatest = next(figures, 0)
        for figure in figures:
            least, greatest = min(least, figure), max(greatest, figure)
        return least, greatest

    @cached_property
    def _figure(self) -> Callable[[str], Any]:
        return lru_cache(maxsize=1024, typed=True)(partial(_figure, holds=self.holds, spelling=self.spelling))

    @property
    def is_bookkeeping(self) -> bool:
        return is_bookkeeping(self.words)

    def is_named(self, name: str) -> bool:
        """A rulebook may name a column by its heading or by its field."""
        return key(name) == key(self.heading) or (bool(name) and name in (self.field, self.path))

    def text(self, row: Row) -> str:
        index = self.at.get(row.plan)
        return "" if index is None else row.cells[index]

    def says(self, row: Row) -> bool:
        return not BLANK.fullmatch(self.text(row))

    def is_something(self, row: Row) -> bool:
        """Whether the cell is neither blank, nor a no, nor zero."""
        return self.says(row) and self.text(row).casefold() not in NO and self.figure(row) != 0

    def quote(self, row: Row) -> Quote | None:
        return row.value(self.at[row.plan]).quote

    def figure(self, row: Row) -> Any:
        """The row's date or amount, if it has one that can be read."""
        return self._figure(self.text(row))

    def pairs(self, other: Column) -> Iterator[tuple[Any, Any]]:
        """Its figure and the other column's, in each row that has both."""
        for row in self.rows:
            own, others = self.figure(row), other.figure(row)
            if own is not None and others is not None:
                yield own, others


def _figure(text: str, holds: Holds, spelling: Spelling) -> date | Decimal | None:
    try:
        return parse_date(text, spelling) if holds is Holds.DATES else amount_in(text, spelling)
    except ValueError:
        return None


def amount_in(cell: str, spelling: Spelling) -> Decimal:
    return parse_amount(cell, _STORED if isinstance(cell, Number) else spelling)


class Choice(NamedTuple):
    """One way to settle a finding, as keys of the rulebook. It is for a person to make."""

    meaning: str
    settings: Mapping[str, Any]


class Way(NamedTuple):
    """How a record could be otherwise, as in a `Doubt`. With no `otherwise` it is in doubt whatever its answer."""

    otherwise: dict[str, Any] | None = None
    quote: Quote | None = None


class Built(NamedTuple):
    """A record with its rows, and the means to make it again from others."""

    rows: Sequence[Row]
    record: Any
    make: Callable[[list[Row]], Any]

    def reading(self, column: Column, rival: Column) -> dict[str, Any]:
        """The record's values that change if the rival is read in the column's place."""
        rows = []
        for row in self.rows:
            cells = list(row.cells)
            if row.plan in column.at and rival.says(row):
                cells[column.at[row.plan]] = rival.text(row)
            rows.append(replace(row, cells=cells))
        try:
            other = self.make(rows)
        except (DocumentError, ValueError, ArithmeticError):
            return {}  # so the rival cannot be this field
        moved = {name for name, value in other if value != getattr(self.record, name)}
        return dict(other.model_dump(mode="json", include=moved, round_trip=True))


@dataclass(frozen=True)
class Finding:
    """Something about a file's columns that a person should know. `test` gives the ways that it bears on a record.

    One with no `choices` is settled by writing down the guess that it is about.
    """

    code: str
    reason: str
    test: Callable[[Built], Iterable[Way]] | None = None
    choices: Sequence[Choice] = ()
    # Whether a rulebook can settle it.
    settable: bool = True

    def doubts(self, built: Built) -> Iterator[Doubt]:
        for otherwise, quote in self.test(built) if self.test else ():
            reason = f"{self.reason} {INSPECT}." if self.settable else self.reason
            yield Doubt(code=self.code, reason=reason, quote=quote, otherwise=otherwise)


@dataclass
class Survey:
    """`stated` says where each field comes from that has no column, and `settings` are what the values show."""

    columns: list[Column] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    stated: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    rulebook: Rulebook = field(default_factory=Rulebook)
    # Fields that it can do without, but that a person who maps the missing ones will want to map too.
    optional: Sequence[str] = ()
    # The fields for which `as_of` can stand in, and the number of rows that the rulebook leaves out.
    timed: Sequence[str] = ()
    skipped: int = 0

    @cached_property
    def unread(self) -> list[Column]:
        """The columns that hold something, and that neither a field nor the rulebook accounts for."""
        return [each for each in self.columns if not (each.field or each.ignored or each.personal) and each.values]

    @cached_property
    def _by_path(self) -> dict[str, Column]:
        return {column.path: column for column in reversed(self.columns)}

    def column(self, path: str) -> Column | None:
        return self._by_path.get(path)

    def has(self, *paths: str) -> bool:
        """Whether a column, a line above the table or the rulebook gives one of these fields."""
        return not (self.stated.keys().isdisjoint(paths) and self._by_path.keys().isdisjoint(paths))

    def is_set(self, name: str) -> bool:
        """Whether the rulebook says where the field is, or that it is nowhere."""
        return name in self.rulebook.columns or name in self.rulebook.constants

    def filters(self, column: Column) -> bool:
        return any(map(column.is_named, self.rulebook.skip_rows))

    def beside(self, column: Column, holds: Holds) -> list[Column]:
        """The unread columns of this kind in the same table."""
        return [each for each in self.unread if each.holds is holds and not each.at.keys().isdisjoint(column.at)]

    def alike(self, column: Column) -> list[Column]:
        """The unread columns that hold what this one does. Counts and a system's own timestamps are no rivals."""
        if column.holds is Holds.DATES:
            return [each for each in self.beside(column, Holds.DATES) if not each.is_bookkeeping]
        if column.holds not in (Holds.AMOUNTS, Holds.NUMBERS):
            return []
        whole = [each for each in self.beside(column, Holds.NUMBERS) if _NOT_MONEY.isdisjoint(each.words.split())]
        size = max(map(abs, column.bounds)) if whole else 0
        of_its_size = [each for each in whole if size / 10 <= max(map(abs, each.bounds)) <= size * 100]
        return self.beside(column, Holds.AMOUNTS) + of_its_size

    def error(self) -> DocumentError:
        """The one error of a file that lacks fields."""
        keys = ", ".join(f"columns.{name}" for name in self.missing)
        times = [name for name in self.missing if name in self.timed]
        other = f", or give as_of for {times[0]}" if times else ""
        more = f" Map {' and '.join(self.optional)} too, if it has such a column." if self.optional else ""
        lack = f"has no column for {', '.join(self.missing)}"
        return DocumentError(f"{lack}; set {keys} in a rulebook{other}.{more} {INSPECT}")


def listed(texts: Iterable[str], most: int = 5) -> str:
    shown = list(dict.fromkeys(texts))
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(map(quoted, shown[:most])) + more


def ignoring(*columns: Column) -> Choice:
    return Choice("It has no bearing on the answer", {"ignore_columns": [column.heading for column in columns]})


def rivalry(column: Column, rivals: Sequence[Column]) -> Iterator[Finding]:
    """A guess, which is doubted in each record whose answer a rival column would change."""

    def test(built: Built) -> Iterator[Way]:
        differing = []
        for rival in rivals:
            row = next((row for row in built.rows if rival.says(row) and rival.text(row) != column.text(row)), None)
            if row and rival.figure(row) is not None:
                differing.append((rival.figure(row), rival, row))
            elif row:
                yield from ways(built, rival, row)
        # The rules go by thresholds, so the least and the greatest speak for those between.
        differing.sort(key=lambda each: (isinstance(each[0], date), each[0]))
        for _, rival, row in differing[:1] + differing[1:][-1:]:
            yield from ways(built, rival, row)

    def ways(built: Built, rival: Column, row: Row) -> list[Way]:
        otherwise = built.reading(column, rival)
        return [Way(otherwise, rival.quote(row))] if otherwise else []

    if rivals:
        reason = (
            f"{quoted(column.heading)} was taken for {column.field}, but so could {listed(r.heading for r in rivals)} "
            f"be. Set columns.{column.field} in a rulebook."
        )
        yield Finding("guessed_column", reason, test, () if column.pin else [ignoring(*rivals)])


def unread_column(column: Column, field: str = "", what: str = "") -> Finding:
    """A column that may bear on the answer of each record that has something in it."""

    def test(built: Built) -> Iterator[Way]:
        if any(map(column.is_something, built.rows)):
            yield Way()

    choices = [ignoring(column)]
    remedy = "name its field under columns"
    if field:
        choices.insert(0, Choice(f"It holds {field}", {"columns": {field: column.heading}}))
        remedy = f"set columns.{field} to it if it holds that field"
    reason = (
        f"The column {quoted(column.heading)} {what or 'may bear on the answer'}, but was not read. "
        f"In a rulebook, {remedy}, or add it to ignore_columns."
    )
    return Finding("unread_notes" if column.holds is Holds.SENTENCES else "unread_column", reason, test, choices)
