"""Settles what a single cell leaves open, such as 03/04/2026 or 1.234, by the other cells of its column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

from ..types import Number, Rulebook

# Each is matched at the start of a line, in all of a column's distinct values at once.
_DATE = re.compile(r"^(\[?)(\d\d?)([-/.])(\d\d?)\3(\d{4}|\d\d)(?![\d/-]|\.\d)", re.MULTILINE)
_OPEN_AMOUNT = re.compile(r"^[^\d\n.,]{0,6}[1-9]\d{0,2}[.,]\d{3}[^\d\n]{0,6}$", re.MULTILINE)
_SHOWN_MARK = re.compile(
    r"^[^\d\n.,]{0,6}(?:(?:0|\d{4,})([.,])\d+|\d{1,3}([.,])(?:\d\d?|\d{4,})"
    r"|\d{1,3}([.,])\d{3}(?:\3\d{3})*[.,]\d+)[^\d\n]{0,6}$",
    re.MULTILINE,
)
_SIDE = re.compile(r"^([^\d\n(-]{0,4}\d[\d.,' ]*?) ?(CR|DR)$", re.MULTILINE | re.IGNORECASE)
_OTHER_MARK = {".": ",", ",": "."}
Edit = Callable[[str], str]


@dataclass
class Habits:
    """How a column's cells are written, as far as those seen so far show it."""

    # The date orders ("dmy" or "mdy") and decimal marks that some cell leaves no choice but.
    orders: set[str] = field(default_factory=set)
    marks: set[str] = field(default_factory=set)
    has_dates: bool = False
    has_open_amounts: bool = False
    has_sides: bool = False
    has_exponents: bool = False

    def take(self, cells: Iterable[str]) -> None:
        # A stored number says nothing of how people wrote the others.
        text = "\n".join([cell for cell in cells if not isinstance(cell, Number)])
        for _, first, mark, second, year in _DATE.findall(text):
            self.has_dates = True
            if len(year) == 2 and mark == "-":
                continue  # the year may come first
            if int(second) <= 12 < int(first) <= 31:
                self.orders.add("dmy")
            elif int(first) <= 12 < int(second) <= 31:
                self.orders.add("mdy")
        self.marks.update(_mark(*found) for found in set(_SHOWN_MARK.findall(text)))
        self.has_open_amounts = self.has_open_amounts or bool(_OPEN_AMOUNT.search(text))
        self.has_sides = self.has_sides or bool(_SIDE.search(text))
        self.has_exponents = self.has_exponents or "E+" in text or "e+" in text

    def edits(self, rulebook: Rulebook, order: str | None) -> Iterator[Edit]:
        """What writes an ambiguous date or amount plainly. `order` serves if the column shows no date order."""
        if self.has_dates and not rulebook.date_order:
            shown = self.orders or {order or ""}
            if shown in ({"dmy"}, {"mdy"}):
                yield lru_cache(maxsize=1024, typed=True)(partial(with_plain_dates, day_first="dmy" in shown))
        elif self.has_open_amounts and len(self.marks) == 1 and not rulebook.decimal_mark:
            yield partial(_with_a_point, mark=min(self.marks))


def signed(cell: str) -> str:
    """A ledger's "50.00 CR" as -50.00, and its "50.00 DR" as 50.00."""
    if isinstance(cell, Number):
        return cell
    return _SIDE.sub(lambda match: f"-{match[1]}" if match[2].upper() == "CR" else match[1], cell)


def with_plain_dates(cell: str, day_first: bool) -> str:
    def plain(match: re.Match[str]) -> str:
        bracket, first, _, second, year = match.groups()
        day, month = (first, second) if day_first else (second, first)
        if not (0 < int(month) <= 12 and 0 < int(day) <= 31):
            return match[0]  # its error quotes it as it was written
        century = "20" if len(year) == 2 else ""
        return f"{bracket}{century}{year}-{month:0>2}-{day:0>2}"

    return cell if isinstance(cell, Number) else _DATE.sub(plain, cell)


def _mark(after_no_group: str, before_no_group: str, grouping: str) -> str:
    if grouping:
        return _OTHER_MARK[grouping]
    return after_no_group or before_no_group


def _with_a_point(cell: str, mark: str) -> str:
    if isinstance(cell, Number) or not _OPEN_AMOUNT.fullmatch(cell):
        return cell
    return Number(cell.replace(_OTHER_MARK[mark], "").replace(mark, "."))
