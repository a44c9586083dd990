"""What meter files have in common: they state no close, and a day with no data has no row."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise

from kitcore.types import Notice

from .schema import Rules

MOST_ABSENT_DAYS = 100_000
LONGEST_ABSENCE = 400
ABSENT_DAY = Notice(
    code="absent_day", message="The file has no data for this day, though it has for days before and after it."
)


def fixed(moment: datetime) -> datetime:
    """With an offset in place of a zone, so that it survives JSON unchanged."""
    offset = moment.utcoffset()
    return moment if offset is None else moment.replace(tzinfo=timezone(offset), fold=0)


def midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone)


def close_of(day: date, zone: tzinfo | None, rules: Rules) -> datetime:
    return fixed(midnight(day, zone) + timedelta(days=1 + rules.settlement_days))


class Absences:
    """Finds the days that a channel lacks. The limits keep one mistyped year from giving thousands of results."""

    def __init__(self) -> None:
        self._left = MOST_ABSENT_DAYS

    def between(self, days: Iterable[date]) -> Iterator[tuple[date, date | ValueError]]:
        """Each absent day, or why a stretch of them is refused, after the last day that has data."""
        for before, after in pairwise(sorted(days)):
            count = (after - before).days - 1
            if count > min(LONGEST_ABSENCE, self._left):
                limit = f"{LONGEST_ABSENCE} absent days in a row or {MOST_ABSENT_DAYS:,} in a file"
                yield before, ValueError(f"has no data between {before} and {after}, which passes the limit of {limit}")
            else:
                self._left -= count
                yield from ((before, before + timedelta(n + 1)) for n in range(count))
