"""Places a table's timestamps in their day, which has 23 or 25 hours when the clocks change."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import pairwise

from .days import fixed, midnight

_MINUTE = timedelta(minutes=1)
_SET_ZONE = 'set timezone in the rulebook, such as "Europe/Vienna"'


def spacing(stamps: Sequence[datetime]) -> int | None:
    """The interval length that these stamps show: their usual step, unless some lie on a finer grid."""
    steps = Counter((b - a) // _MINUTE for a, b in pairwise(sorted({s.replace(tzinfo=None) for s in stamps})))
    del steps[0]
    length = math.gcd(steps.most_common(1)[0][0], 60) if steps else None
    return length if length and steps[length] else None


class Day:
    """One flow date, cut into intervals. `stamps` are its rows' times in the file's order, all starts or all ends."""

    def __init__(self, day: date, length: int, zone: tzinfo | None, stamps: Sequence[datetime] = ()) -> None:
        if not 0 < length <= 1440:
            raise ValueError(f"interval length: {length} minutes is not possible")
        aware = sorted(stamp for stamp in stamps if stamp.tzinfo)
        if aware and len(aware) < len(stamps) and not zone:
            raise ValueError(f"some times have a zone and some have none; {_SET_ZONE}")
        # With no named zone, the day starts at its first row's offset and ends at its last row's.
        first, last = (zone, zone) if zone or not aware else (aware[0].tzinfo, aware[-1].tzinfo)
        self.date, self.length, self.zone = day, length, last
        self._start, end = fixed(midnight(day, first)), fixed(midnight(day + timedelta(1), last))
        self.count = (end - self._start) // _MINUTE // length
        self._seen: set[datetime] = set()
        self._walls = {self._since(stamp) // length: stamp for stamp in aware} if not zone else {}

    def _since(self, stamp: datetime) -> int:
        return (fixed(stamp) - self._start) // _MINUTE

    def index(self, stamp: datetime, *, is_end: bool = False) -> int | None:
        """`None` in an hour that the clocks skipped. A time that comes a second time is in the repeated hour."""
        if stamp.tzinfo is None and self.zone:
            again = stamp in self._seen
            self._seen.add(stamp)
            local = stamp.replace(tzinfo=self.zone, fold=again)
            start = stamp - _MINUTE * self.length if is_end else stamp
            if not self._exists(stamp) and not self._exists(start):
                return None
            stamp = local
        index, rest = divmod(self._since(stamp), self.length)
        if rest or not 0 <= index - is_end < self.count:
            raise ValueError(f"{stamp:%Y-%m-%d %H:%M} is not on the {self.length}-minute grid of {self.date}")
        return index - is_end

    def _exists(self, wall: datetime) -> bool:
        return wall.replace(tzinfo=self.zone).astimezone(UTC).astimezone(self.zone).replace(tzinfo=None) == wall

    def minutes(self) -> list[int]:
        """The minute on the clock at which each interval starts."""
        starts = (self._start + _MINUTE * self.length * index for index in range(self.count))
        local = (self._walls.get(i) or (s.astimezone(self.zone) if self.zone else s) for i, s in enumerate(starts))
        return [moment.hour * 60 + moment.minute for moment in local]

    def check_clock_change(self, indexes: Sequence[int]) -> None:
        """Refuse a day that looks like a change of the clocks when no zone is known, as its count would be a guess."""
        if not self._may_change():
            return
        hour, counts = max(60 // self.length, 1), Counter(indexes)
        for start in range(0, 4 * hour, hour):
            times = {counts[index] for index in range(start, start + hour)}
            if times == {2} or (times == {0} and counts[start + hour] and counts[start - 1]):
                raise ValueError(f"the clocks seem to change on {self.date}; {_SET_ZONE}")

    def _may_change(self) -> bool:
        return not self.zone and self.date.weekday() == 6 and self.date.month in (3, 4, 9, 10, 11)

    def check_count(self, count: int) -> None:
        """The same for numbered intervals, which are an hour short or long on such a day."""
        if self._may_change() and abs(count * self.length - 1440) == 60:
            raise ValueError(f"the clocks seem to change on {self.date}; {_SET_ZONE}")
