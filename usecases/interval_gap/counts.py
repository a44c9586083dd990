"""Step 4: groups a series' reads into days, and gives each interval of a day its flag."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from kitcore.types import Doubt, Notice

from .cells import minute_of
from .clock import Day, spacing
from .reads import Mark, Read, Series

_LENGTHS = (60, 30, 15, 10, 5, 1)
# A day's minutes, and those of the days on which the clocks change.
_WHOLE_DAYS = (1380, 1440, 1500)
_EVENING = 20 * 60
_SET_LENGTH = "In the rulebook, set constants.interval_minutes."


@dataclass
class Count:
    """A day's flags. `indexes` has each read's interval, or `None` for a blank in an hour that the day lacks."""

    day: Day
    indexes: Sequence[int | None]
    flags: str = ""
    doubts: list[Doubt] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def doubt(self, notice: Notice, otherwise: dict[str, Any] | None = None) -> None:
        self.doubts.append(
            Doubt(field="missing_intervals", code=notice.code, reason=notice.message, otherwise=otherwise)
        )

    def has_a_gap(self) -> bool:
        return bool(self.flags.strip("AE")) or len(self.flags) < self.day.count

    def with_flags(self, flags: Mapping[int, str]) -> dict[str, Any]:
        return {"flags": "".join(flags.get(index, flag) for index, flag in enumerate(self.flags))}


def are_ends(series: Iterable[Series], zone: tzinfo | None) -> tuple[bool, bool]:
    """Whether times that do not say so are the intervals' ends, and whether that is sure.

    Ends stop at midnight and do not start at it.
    """
    sure: Counter[bool] = Counter()
    likely: Counter[bool] = Counter()
    for each in series:
        walls = [_local(at, zone).replace(tzinfo=None) for at in {read.at for read in each.reads}]
        first, last = minute_of(min(walls)), minute_of(max(walls))
        if (first == 0) != (last == 0):
            sure[last == 0] += 1
        else:
            likely[0 < first <= 60 and last < 23 * 60] += 1
    return (sure or likely).most_common(1)[0][0], len(sure) == 1


def with_own_midnights(reads: Sequence[Read]) -> list[Read]:
    """Some files give the interval that ends at 00:00 the date of its own day, so it stands beside that evening's."""
    ordered = list(reads if reads[0].at.date() <= reads[-1].at.date() else reversed(reads))
    for index, (before, read) in enumerate(pairwise(tuple(ordered)), 1):
        if not minute_of(read.at) and before.at.date() == read.at.date() and minute_of(before.at) >= _EVENING:
            is_descending = index > 1 and ordered[index - 2].at > before.at
            if not is_descending:
                ordered[index] = read._replace(at=read.at + timedelta(1))
    return ordered


class Days:
    """Cuts one file's series into days. Most meters share their times, so each day's are placed only once."""

    def __init__(self) -> None:
        self._spacing = lru_cache(maxsize=1024)(spacing)
        self._placed = lru_cache(maxsize=1024)(_placed)
        self._date = cache(_date)

    def of(self, reads: Sequence[Read], zone: tzinfo | None, ends: bool) -> dict[date, list[Read]]:
        days: dict[date, list[Read]] = {}
        for read in reads:
            days.setdefault(self._date(read.at, read.at.tzinfo, zone, ends), []).append(read)
        return days

    def length(self, days: Mapping[date, Sequence[Read]]) -> int | None:
        """The shortest interval that a series shows."""
        top = max((read.number + 1 for reads in days.values() for read in reads if read.number is not None), default=0)
        if top:
            return next((length for length in _LENGTHS if top * length <= _WHOLE_DAYS[-1]), None)
        stamps = [tuple(read.at for read in reads) for reads in days.values()]
        shown = [self._spacing(each) for each in stamps if len(each) > 8]
        return min(filter(None, shown), default=None) or spacing([at for each in stamps for at in each])

    def count(self, flow_date: date, reads: Sequence[Read], length: int, zone: tzinfo | None, ends: bool) -> Count:
        if reads and reads[0].number is not None:
            count = self._numbered(flow_date, reads, length, zone)
        else:
            stamps = tuple(read.at for read in reads)
            count = Count(*self._placed(flow_date, length, zone, stamps, stamps and stamps[0].tzinfo, ends))
        marks: dict[int, Mark] = {}
        again = []
        for index, read in zip(count.indexes, reads, strict=True):
            if read.mark.flag == "-" and not read.mark.doubt:
                continue
            if index is None:
                raise ValueError(f"{read.at} does not exist in {zone}; if the file keeps standard time, say so")
            if index in marks:
                again.append((index, marks[index]))
            marks[index] = read.mark
        count.day.check_clock_change([*marks, *(index for index, _ in again)])
        # Absent cells count as received-nothing on a short or long day, which shows the rules that its count is meant.
        blank = "-" if count.day.count * length == 1440 else "M"
        flags = ["-"] * max(count.day.count, max(marks, default=0) + 1)
        doubted: dict[Notice, dict[int, str]] = {}
        for index, mark in marks.items():
            flags[index] = mark.flag
            if mark.doubt:
                doubted.setdefault(mark.doubt, {})[index] = mark.other
        count.flags = "".join(flags).replace("-", blank)
        for notice, others in sorted(doubted.items(), key=lambda item: len(item[1])):
            count.doubt(notice, count.with_flags(others))
        if again:
            _weigh_repeats(count, reads, again)
        return count

    def _numbered(self, flow_date: date, reads: Sequence[Read], length: int, zone: tzinfo | None) -> Count:
        day = Day(flow_date, length, zone)
        numbers = [read.number or 0 for read in reads]
        top = max((number + 1 for number, read in zip(numbers, reads, strict=True) if read.mark.flag != "-"), default=0)
        if top * length > _WHOLE_DAYS[-1]:
            raise ValueError(f"a day has no interval {top} of {length} minutes")
        if day.count < top <= 1440 // length:  # they are numbered by the clock, which skipped an hour
            stamps = tuple(read.at + timedelta(minutes=length * (read.number or 0)) for read in reads)
            return Count(day, [day.index(stamp) if stamp.date() == flow_date else None for stamp in stamps])
        day.check_count(top)
        return Count(day, numbers)


def _date(at: datetime, _offset: tzinfo | None, zone: tzinfo | None, is_end: bool) -> date:
    """The offset is there for the cache, to which one instant is the same in any zone."""
    return (_local(at, zone) - timedelta(minutes=is_end)).date()


def _local(at: datetime, zone: tzinfo | None) -> datetime:
    return at.astimezone(zone) if at.tzinfo and zone else at


def _placed(
    flow_date: date, length: int, zone: tzinfo | None, stamps: Sequence[datetime], _offset: object, ends: bool
) -> tuple[Day, list[int | None]]:
    day = Day(flow_date, length, zone, stamps)
    return day, [day.index(stamp, is_end=ends) for stamp in stamps]


def _weigh_repeats(count: Count, reads: Sequence[Read], again: Sequence[tuple[int, Mark]]) -> None:
    count.warnings.append(Notice(code="duplicate_interval", message=f"{len(again)} interval(s) are given twice."))
    copies = {(index, read.block.sheet, *read.row[1]) for index, read in zip(count.indexes, reads, strict=True)}
    if len(copies) > len(set(count.indexes)):
        message = (
            "Intervals come twice in rows that differ, and the last is used. If a column tells them apart, "
            "set columns.service_point, columns.channel or columns.run_at to it in the rulebook."
        )
        earlier = count.with_flags({index: mark.flag for index, mark in again})
        count.doubt(
            Notice(code="mixed_channels", message=message), earlier if earlier["flags"] != count.flags else None
        )


def weigh_length(count: Count, reads: Sequence[Read], *, is_shown: bool) -> None:
    """Doubts a length that the file does not state. It `is_shown` if other days bear out the count of numbered ones."""
    length, flags = count.day.length, count.flags
    filled = [index for index, flag in enumerate(flags) if flag != "-"]
    is_numbered = bool(reads) and reads[0].number is not None
    for other in _LENGTHS[: _LENGTHS.index(length)] if length in _LENGTHS else ():
        step = other // length
        if len(filled) != 1440 // other:
            continue
        if filled == list(range(len(filled)) if is_numbered else range(filled[0] % step, len(flags), step)):
            message = f"Its intervals were taken as {length} minutes, but it would be whole at {other}. {_SET_LENGTH}"
            whole = {"flags": flags.replace("-", ""), "expected": len(filled), "interval_minutes": other}
            count.doubt(Notice(code="unclear_length", message=message), whole)
    if is_numbered and not is_shown and length > 1:
        other = _LENGTHS[_LENGTHS.index(length) + 1]
        message = f"The periods were taken as {length} minutes, but may be the first of a day of {other}. {_SET_LENGTH}"
        count.doubt(
            Notice(code="unclear_length", message=message), {"expected": 1440 // other, "interval_minutes": other}
        )


def fills_days(days: Mapping[date, Sequence[Read]], length: int, label: str) -> bool:
    """Whether numbered periods run to the end of a day. Those that stop at 24 just once may be half of 48."""
    tops = [max(read.number or 0 for read in reads) + 1 for reads in days.values()]
    whole = sum(top * length in _WHOLE_DAYS for top in tops)
    return whole > 1 or (whole == 1 and (length < 60 or "hour" in label.casefold()))


def is_cut_elsewhere(reads: Sequence[Read], length: int, zone: tzinfo | None, ends: bool) -> bool:
    """Whether the series is whole days long but starts at another hour, as local days do when they are given in UTC."""
    if reads[0].number is not None:
        return False
    stamps = {read.at for read in reads}
    if len({at.tzinfo is None for at in stamps}) > 1:
        return False
    first, last, step = min(stamps), max(stamps), timedelta(minutes=length)
    start = _local(first, zone) - (step if ends else timedelta())
    over = (last + step - first) // timedelta(minutes=1) % 1440
    return minute_of(start) != 0 and (over == 0 or (first.tzinfo is not None and not zone and over in (60, 1380)))
