"""Settles what a single cell leaves open, such as 03/04/2026 or 1.234, by the other cells of its column."""

from __future__ import annotations

import re
from collections.abc import Sequence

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


def orders_shown(cells: Sequence[str]) -> set[str]:
    """The date orders, "dmy" or "mdy", that some cell leaves no choice but."""
    orders = set()
    for _, first, mark, second, year in _DATE.findall(_joined(cells)):
        if len(year) == 2 and mark == "-":
            continue  # the year may come first
        if int(second) <= 12 < int(first) <= 31:
            orders.add("dmy")
        elif int(first) <= 12 < int(second) <= 31:
            orders.add("mdy")
    return orders


def respelled(cells: Sequence[str], rulebook: Rulebook, order: str | None = None) -> Sequence[str]:
    """One column's cells, with each ambiguous date or amount written plainly if the column shows how to read it.

    `order` serves if the column shows no date order. The same list comes back if there is nothing to settle.
    """
    text = _joined(cells)
    changes: dict[str, str] = {}
    if not rulebook.date_order and _DATE.search(text):
        shown = orders_shown(cells) or {order or ""}
        if shown in ({"dmy"}, {"mdy"}):
            changes = {cell: _with_plain_dates(cell, "dmy" in shown) for cell in set(cells) if _DATE.search(cell)}
    elif not rulebook.decimal_mark and _OPEN_AMOUNT.search(text):
        marks = {_mark(*found) for found in _SHOWN_MARK.findall(text)}
        if len(marks) == 1:
            [mark] = marks
            changes = {cell: _with_a_point(cell, mark) for cell in set(cells) if _OPEN_AMOUNT.fullmatch(cell)}
    if not changes:
        return cells
    return [cell if isinstance(cell, Number) else changes.get(cell, cell) for cell in cells]


def signed(cells: Sequence[str]) -> Sequence[str]:
    """A ledger's "50.00 CR" as -50.00, and its "50.00 DR" as 50.00."""
    if not _SIDE.search(_joined(cells)):
        return cells
    return [_SIDE.sub(lambda match: f"-{match[1]}" if match[2].upper() == "CR" else match[1], cell) for cell in cells]


def _joined(cells: Sequence[str]) -> str:
    """A stored number says nothing of how people wrote the others."""
    return "\n".join(cell for cell in set(cells) if not isinstance(cell, Number))


def _with_plain_dates(cell: str, day_first: bool) -> str:
    def plain(match: re.Match[str]) -> str:
        bracket, first, _, second, year = match.groups()
        day, month = (first, second) if day_first else (second, first)
        if not (0 < int(month) <= 12 and 0 < int(day) <= 31):
            return match[0]  # its error quotes it as it was written
        century = "20" if len(year) == 2 else ""
        return f"{bracket}{century}{year}-{month:0>2}-{day:0>2}"

    return _DATE.sub(plain, cell)


def _mark(after_no_group: str, before_no_group: str, grouping: str) -> str:
    if grouping:
        return _OTHER_MARK[grouping]
    return after_no_group or before_no_group


def _with_a_point(cell: str, mark: str) -> str:
    return Number(cell.replace(_OTHER_MARK[mark], "").replace(mark, "."))
