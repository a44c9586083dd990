"""Step 4: groups a series' reads into days, and gives each interval of a day its flag."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from functools import cache, lru_cache, partial
from typing import Any

from kitcore.types import Doubt, Notice

from .cells import minute_of
from .clock import Day, spacing
from .marks import Mark
from .series import Reads, Stamp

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


def are_ends(votes: Counter[tuple[bool, bool]]) -> tuple[bool, bool]:
    """From how many series cast each `Days.vote`. One that is sure counts for more than all that are not."""
    ranked = [vote for vote, _ in votes.most_common()]
    sure = [ends for ends, is_sure in ranked if is_sure]
    return sure[0] if sure else ranked[0][0], len(sure) == 1


def with_own_midnights(reads: Reads) -> Reads:
    """Some files give the interval that ends at 00:00 the date of its own day, so it stands beside that evening's."""
    if reads.stamps[0].at.date() > reads.stamps[-1].at.date():
        reads = reads.pick(range(len(reads.stamps))[::-1])
    stamps = list(reads.stamps)
    for place, stamp in enumerate(reads.stamps):
        if stamp.minute or not place:
            continue
        before = reads.stamps[place - 1]
        if before.at.date() == stamp.at.date() and before.minute >= _EVENING:
            is_descending = place > 1 and stamps[place - 2].at > before.at
            if not is_descending:
                stamps[place] = stamp.a_day_later
    return reads._replace(stamps=stamps)


class Days:
    """Cuts one file's series into days. Most meters share their times, so each day's are placed only once."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._spacing = lru_cache(maxsize=1024)(_spacing)
        self._placed = lru_cache(maxsize=1024)(_placed)
        self._day = lru_cache(maxsize=1024)(Day)
        self._wall = cache(partial(_wall, zone=zone))
        self.dater = cache(_dater)

    def vote(self, stamps: Sequence[Stamp]) -> tuple[bool, bool]:
        """Whether times that do not say so are the intervals' ends, and whether that is sure.

        Ends stop at midnight and do not start at it.
        """
        walls = list(map(self._wall, stamps))
        first, last = minute_of(min(walls)), minute_of(max(walls))
        if (first == 0) != (last == 0):
            return last == 0, True
        return 0 < first <= 60 and last < 23 * 60, False

    def of(self, reads: Reads, zone: tzinfo | None, ends: bool) -> dict[date, Reads]:
        places = defaultdict(list)
        for place, day in enumerate(map(self.dater(zone, ends), reads.stamps)):
            places[day].append(place)
        return {day: reads.pick(each) for day, each in places.items()}

    def length(self, days: Mapping[date, Reads]) -> int | None:
        """The shortest interval that a series shows."""
        stamps = [reads.stamps for reads in days.values()]
        top = max(map(_top, stamps))
        if top:
            return next((length for length in _LENGTHS if top * length <= _WHOLE_DAYS[-1]), None)
        shown = [self._spacing(each) for each in stamps if len(each) > 8]
        return min(filter(None, shown), default=None) or _spacing([stamp for each in stamps for stamp in each])

    def count(self, flow_date: date, reads: Reads, length: int, zone: tzinfo | None, ends: bool) -> Count:
        if _are_numbered(reads):
            count = self._numbered(flow_date, reads, length, zone)
        else:
            count = Count(*self._placed(flow_date, length, zone, reads.stamps, ends))
        marks: dict[int, Mark] = {}
        again = []
        for index, stamp, mark in zip(count.indexes, reads.stamps, reads.marks, strict=True):
            if mark.flag == "-" and not mark.doubt:
                continue
            if index is None:
                raise ValueError(f"{stamp.at} does not exist in {zone}; if the file keeps standard time, say so")
            if index in marks:
                again.append((index, marks[index]))
            marks[index] = mark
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

    def _numbered(self, flow_date: date, reads: Reads, length: int, zone: tzinfo | None) -> Count:
        day = self._day(flow_date, length, zone)
        numbers = [stamp.number or 0 for stamp in reads.stamps]
        top = 1 + max([n for n, mark in zip(numbers, reads.marks, strict=True) if mark.flag != "-"], default=-1)
        if top * length > _WHOLE_DAYS[-1]:
            raise ValueError(f"a day has no interval {top} of {length} minutes")
        if day.count < top <= 1440 // length:  # they are numbered by the clock, which skipped an hour
            day = Day(flow_date, length, zone)  # one of its own, since it remembers the times that it is shown
            times = (stamp.at + timedelta(minutes=length * (stamp.number or 0)) for stamp in reads.stamps)
            return Count(day, [day.index(at) if at.date() == flow_date else None for at in times])
        day.check_count(top)
        return Count(day, numbers)


def _dater(zone: tzinfo | None, is_end: bool) -> Callable[[Stamp], date]:
    @cache
    def date_of(stamp: Stamp) -> date:
        return (_wall(stamp, zone) - timedelta(minutes=is_end)).date()

    return date_of


def _wall(stamp: Stamp, zone: tzinfo | None) -> datetime:
    local = stamp.at.astimezone(zone) if stamp.at.tzinfo and zone else stamp.at
    return local.replace(tzinfo=None)


def _spacing(stamps: Sequence[Stamp]) -> int | None:
    return spacing([stamp.at for stamp in stamps])


def _are_numbered(reads: Reads) -> bool:
    return bool(reads.stamps) and reads.stamps[0].number is not None


def _top(stamps: Sequence[Stamp]) -> int:
    """How far their numbers go, counting from 1."""
    return 1 + max([stamp.number for stamp in stamps if stamp.number is not None], default=-1)


def _placed(
    flow_date: date, length: int, zone: tzinfo | None, stamps: Sequence[Stamp], ends: bool
) -> tuple[Day, list[int | None]]:
    times = [stamp.at for stamp in stamps]
    day = Day(flow_date, length, zone, times)
    return day, [day.index(at, is_end=ends) for at in times]


def _weigh_repeats(count: Count, reads: Reads, again: Sequence[tuple[int, Mark]]) -> None:
    count.warnings.append(Notice(code="duplicate_interval", message=f"{len(again)} interval(s) are given twice."))
    copies = {(index, digest) for index, (_, _, digest, _) in zip(count.indexes, reads.sources, strict=True)}
    if len(copies) > len(set(count.indexes)):
        message = (
            "Intervals come twice in rows that differ, and the last is used. If a column tells them apart, "
            "set columns.service_point, columns.channel or columns.run_at to it in the rulebook."
        )
        earlier = count.with_flags({index: mark.flag for index, mark in again})
        count.doubt(
            Notice(code="mixed_channels", message=message), earlier if earlier["flags"] != count.flags else None
        )


def weigh_length(count: Count, reads: Reads, *, is_shown: bool) -> None:
    """Doubts a length that the file does not state. It `is_shown` if other days bear out the count of numbered ones."""
    length, flags = count.day.length, count.flags
    size, is_numbered = len(flags) - flags.count("-"), _are_numbered(reads)
    for other in _LENGTHS[: _LENGTHS.index(length)] if length in _LENGTHS else ():
        if size != 1440 // other:
            continue
        step, filled = other // length, [index for index, flag in enumerate(flags) if flag != "-"]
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


def fills_days(days: Mapping[date, Reads], length: int, label: str) -> bool:
    """Whether numbered periods run to the end of a day. Those that stop at 24 just once may be half of 48."""
    whole = sum(_top(reads.stamps) * length in _WHOLE_DAYS for reads in days.values())
    return whole > 1 or (whole == 1 and (length < 60 or "hour" in label.casefold()))


def is_cut_elsewhere(reads: Reads, length: int, zone: tzinfo | None, ends: bool) -> bool:
    """Whether the series is whole days long but starts at another hour, as local days do when they are given in UTC."""
    if _are_numbered(reads):
        return False
    times = {stamp.at for stamp in reads.stamps}
    if len({at.tzinfo is None for at in times}) > 1:
        return False
    first, last, step = min(times), max(times), timedelta(minutes=length)
    start = _wall(Stamp(first), zone) - (step if ends else timedelta())
    over = (last + step - first) // timedelta(minutes=1) % 1440
    return minute_of(start) != 0 and (over == 0 or (first.tzinfo is not None and not zone and over in (60, 1380)))
