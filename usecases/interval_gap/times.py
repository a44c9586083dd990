"""Finds the columns that say when a row's interval is."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from kitcore.types import key

from .blocks import are_clock_figures
from .cells import BLANKS, UNIT, Kind, in_either_order, minute_of, minutes_between
from .columns import SAMPLE, Column, Columns, assign

_FIGURES = re.compile(r"\d{1,4}|\d\d?\.\d\d")
_FIELDS = ("interval_start", "interval_end", "interval_time")


class Times(NamedTuple):
    """A row has a `time`, or a `number`, or is a whole day. A `part` divides the hour that its number gives."""

    date: Column | None = None
    time: Column | None = None
    end: Column | None = None
    number: Column | None = None
    part: Column | None = None


class _Rank(NamedTuple):
    """The least is the likeliest to hold the intervals' times."""

    is_unmapped: bool
    is_off_the_grid: bool
    is_unnamed: bool
    is_utc: bool


def find_times(columns: Columns, *, rows_are_days: bool) -> Times:
    dates = sorted(columns.free(Kind.DATE), key=lambda each: (each.rank("flow_date")[:2], -len(each.counts)))
    if rows_are_days:
        dates += columns.free(Kind.MOMENT)
        times = Times(next(iter(dates), None))
    else:
        times = _of_intervals(columns, dates)
    assign([times.date], "flow_date")
    if times.date and times.date.name != "flow_date":
        days = len(times.date.counts)
        columns.guess("flow_date", times.date, (each for each in dates if not each.role and len(each.counts) == days))
    return times


def _of_intervals(columns: Columns, dates: Sequence[Column]) -> Times:
    for column in columns.free(Kind.NUMBER) if dates and not columns.free(Kind.CLOCK) else ():
        if not UNIT.search(column.label) and _holds_clock_figures(column):
            column.kind = Kind.CLOCK
    ranks = {column: _rank(column) for column in columns.free(Kind.CLOCK, Kind.MOMENT)}
    ranked = sorted(ranks, key=ranks.__getitem__)
    if not ranked or (ranks[ranked[0]].is_unmapped and ranks[ranked[0]].is_off_the_grid):
        number, part = _period(columns)
        if number or not ranked:
            return Times(next(iter(dates), None), None, None, number, part)
    time, end = _with_its_end(columns, ranked)
    time.role = "interval_start" if end else _side(time)
    date = _date_of(time, dates)
    if end:
        assign(
            [end, _date_of(end, [each for each in dates if each is not date and each.index == end.index - 1])],
            "interval_end",
        )
    if not time.is_mapped:
        columns.guess(time.role, time, [each for each in ranked if not each.role and ranks[each] == ranks[time]][:1])
    return Times(date, time, end)


def _holds_clock_figures(column: Column) -> bool:
    figures = [_FIGURES.fullmatch(text) for text in column.counts]
    return all(figures) and are_clock_figures({int(match[0].replace(".", "")) for match in figures if match})


def _date_of(time: Column, dates: Sequence[Column]) -> Column | None:
    """A time of day goes with the date that is named, or else with the one just before it."""
    if time.kind is Kind.MOMENT or not dates:
        return None
    for date in dates if dates[0].name != "flow_date" else ():
        if date.index == time.index - 1 and len(date.counts) >= len(dates[0].counts) - 1:
            return date
    return dates[0]


def _rank(time: Column) -> _Rank:
    """The intervals' times lie on a grid and fill the day, unlike those of an upload."""
    texts = list(time.counts)
    # A sample of a long column's distinct values, spread over it.
    spread = texts[:SAMPLE] + texts[SAMPLE :: len(texts) // SAMPLE + 1]
    found = [each.at for each in map(in_either_order, spread) if each]
    minutes = set(map(minute_of, found)) if found else set(range(0, 1440, 5))  # those with no colon
    is_every_minute = minutes >= set(range(1, 60))
    is_on_a_grid = len(minutes) > 3 and (len({minute % 5 for minute in minutes}) == 1 or is_every_minute)
    is_named = time.name in _FIELDS
    return _Rank(not (is_named and time.is_mapped), not is_on_a_grid, not is_named, is_utc(time))


def is_utc(time: Column) -> bool:
    return "utc" in time.label.casefold() or next(iter(time.counts)).endswith(("Z", "+00:00"))


def _with_its_end(columns: Columns, ranked: Sequence[Column]) -> tuple[Column, Column | None]:
    best = ranked[0]
    for other in ranked[1:]:
        for start, end in ((best, other), (other, best)):
            if is_utc(start) == is_utc(end) and _bound_intervals(columns, start, end):
                return start, end
    return best, None


def _bound_intervals(columns: Columns, start: Column, end: Column) -> bool:
    """Whether one is always a little after the other, with no start in between."""
    texts = list(dict.fromkeys((cells[start.index], cells[end.index]) for cells in columns.first_rows()))
    pairs = [(in_either_order(first), in_either_order(last)) for first, last in texts[:SAMPLE]]
    times = [(first.at, last.at) for first, last in pairs if first and last]
    lengths = [length for length in (minutes_between(*pair) for pair in times) if length]
    starts = sorted({minute_of(first) for first, _ in times})
    step = min((after - before for before, after in pairwise(starts)), default=60)
    return 2 * len(lengths) > len(times) and step >= min(lengths)


def _side(time: Column) -> str:
    """Whether the times are starts or ends, if their cells or their label say."""
    if time.name in ("interval_start", "interval_end"):
        return time.name
    found = in_either_order(next(iter(time.counts)))
    words = key(time.label).split()
    if (found and found.minutes) or "start" in words:
        return "interval_start"
    return "interval_end" if "end" in words or "ending" in words else "interval_time"


def _period(columns: Columns) -> tuple[Column | None, Column | None]:
    """Whole numbers that count up through a day, and those that divide each if they are hours."""
    numbers = columns.free(Kind.NUMBER)
    counters = [each for each in numbers if each.name == "interval_number" or _counts_up(columns, each)]
    for hour in (each for each in counters if 22 < len(each.counts) < 26):
        for part in numbers:
            if _divides_an_hour(part) and columns.different([hour, part])[0] > 20 * len(part.counts):
                assign([hour, part], "interval_number")
                return hour, part
    number = min(counters, key=lambda each: (each.rank("interval_number"), len(each.counts)), default=None)
    assign([number], "interval_number")
    return number, None


def _divides_an_hour(column: Column) -> bool:
    """Into minutes, or into quarters or less. A column of 1 and 2 is as likely to be a channel."""
    values = sorted(column.whole_numbers())
    if len(values) not in (2, 4, 6, 12) or column.name == "interval_value" or UNIT.search(column.label):
        return False
    return values == [*range(0, 60, 60 // len(values))] or (len(values) > 2 and values == [*range(1, len(values) + 1)])


def _counts_up(columns: Columns, column: Column) -> bool:
    values = column.whole_numbers()
    if len(values) < 4 or max(values) > 1500:
        return False
    texts = (cells[column.index] for cells in columns.first_rows())
    numbers = (int(text) for text in texts if text not in BLANKS)
    steps = Counter(abs(after - before) for before, after in pairwise(numbers) if after != before)
    return steps[1] > 0.6 * steps.total()
