"""Finds a number, a date or a time on a page by its value, however the page spells it."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from ._written_dates import WrittenDate, shown_orders, written_dates, written_times
from ._written_numbers import (
    NUMERAL,
    SPACED_NUMERAL,
    Span,
    WrittenNumber,
    digits,
    in_figures,
    in_words,
    is_all_accounted_for,
    shown_marks,
)

T = TypeVar("T")
HALF_A_YEAR = 183


class Match(NamedTuple, Generic[T]):
    """A place that can mean `value`. `rivals` are the other things that it can mean."""

    span: Span
    value: T
    rivals: tuple[T, ...] = ()


def _match(span: Span, value: T, meanings: list[T]) -> Match[T]:
    return Match(span, value, tuple(other for other in meanings if other != value))


class Figures:
    """One text, indexed as it is asked. The settings are the rulebook's; without them the text's own habits count."""

    def __init__(self, text: str, date_order: str | None = None, decimal_mark: str | None = None) -> None:
        self._text, self._date_order, self._decimal_mark = text, date_order, decimal_mark

    def number(self, value: Decimal, *, whole: bool = False) -> list[Match[Decimal]]:
        """With `whole`, the value is an integer: it may be part of a label, and no fraction rivals it."""
        spans = self._numerals.get(digits(f"{value:f}"), ())
        found = list(self._bearing_out(value, whole, (each for span in spans for each in self._numbers_at(span))))
        return found or list(self._bearing_out(value, whole, iter(self._in_words)))

    def only_number(self) -> tuple[Decimal, ...]:
        """What the text can mean, if it is one number with no other figure beside it, as "RM 1,040.50" is."""
        return self._only_number.values if self._only_number else ()

    def has_a_remainder(self) -> bool:
        """Whether more than a currency or a unit stands beside that number, as in "1,5 Mio."."""
        return self._only_number is not None and not is_all_accounted_for(self._text, self._only_number.span)

    @cached_property
    def _only_number(self) -> WrittenNumber | None:
        numeral = SPACED_NUMERAL.search(self._text) or NUMERAL.search(self._text)
        if numeral is None:
            return self._in_words[0] if len(self._in_words) == 1 else None
        if any(map(str.isdigit, self._text[: numeral.start()] + self._text[numeral.end() :])):
            return None
        return next(iter(self._numbers_at(numeral.span())), None)

    def _bearing_out(self, value: Decimal, whole: bool, numbers: Iterator[WrittenNumber]) -> Iterator[Match[Decimal]]:
        for number in numbers:
            meanings = list(number.values)
            if whole and "," in self._text[slice(*number.span)]:
                meanings = meanings[:1]  # a count of "1,000" is a thousand
            if whole:
                meanings = [each for each in meanings if each == each.to_integral_value()]
            if value in meanings and (whole or not number.is_label):
                yield _match(number.span, value, meanings)

    def is_in_a_date(self, span: Span) -> bool:
        """The 12 of "12 March" is no quantity."""
        index = bisect_right(self._date_starts, span[0])
        return index > 0 and span[0] < self._dates[index - 1].span[1] and self._dates[index - 1].span != span

    def _numbers_at(self, span: Span) -> list[WrittenNumber]:
        if self.is_in_a_date(span):
            return []
        return in_figures(self._text, span, self._decimal_mark, self._shown_marks)

    @cached_property
    def _numerals(self) -> dict[str, list[Span]]:
        found = defaultdict(list)
        for pattern in (NUMERAL, SPACED_NUMERAL):
            for match in pattern.finditer(self._text):
                found[digits(match[0])].append(match.span())
        return found

    @cached_property
    def _in_words(self) -> list[WrittenNumber]:
        return list(in_words(self._text))

    @cached_property
    def _shown_marks(self) -> Counter[str]:
        edges = [0, *(edge for written in self._dates for edge in written.span), len(self._text)]
        return shown_marks(" ".join(self._text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)))

    def day(self, value: date) -> list[Match[date]]:
        return self._by_date.get(value, [])

    def day_and_month(self, day: int, month: int) -> list[Match[date]]:
        """Where the text has this day, in whatever year."""
        found = [matches for value, matches in self._by_date.items() if (value.day, value.month) == (day, month)]
        return [match for matches in found for match in matches]

    def only_date(self) -> WrittenDate | None:
        return self._dates[0] if len(self._dates) == 1 else None

    @cached_property
    def _dates(self) -> list[WrittenDate]:
        return list(written_dates(self._text))

    @cached_property
    def _date_starts(self) -> list[int]:
        return [written.span[0] for written in self._dates]

    @cached_property
    def _by_date(self) -> dict[date, list[Match[date]]]:
        orders = shown_orders(self._dates)
        dated = [written.dates(self._date_order or orders.get(written.separator)) for written in self._dates]
        sure = {day for written, days in zip(self._dates, dated, strict=True) if not written.day_month for day in days}
        found = defaultdict(list)
        for written, days in zip(self._dates, dated, strict=True):
            guesses = _in_likely_years(written.day_month, sure) if written.day_month else []
            for day in dict.fromkeys((*days, *guesses)):
                found[day].append(_match(written.span, day, days if day in days else guesses))
        return found

    @cached_property
    def times(self) -> list[tuple[Span, time]]:
        return list(written_times(self._text))


def _in_likely_years(day_month: tuple[int, int], others: set[date]) -> list[date]:
    """A date with no year is in the year of the page's other dates, or in the one that brings it nearest to them."""
    day, month = day_month
    likely = []
    for other in sorted(others, reverse=True):
        for year in (other.year, other.year + 1, other.year - 1):
            with suppress(ValueError):  # 29 February
                guess = date(year, month, day)
                if year == other.year or abs((guess - other).days) < HALF_A_YEAR:
                    likely.append(guess)
    return list(dict.fromkeys(likely))
