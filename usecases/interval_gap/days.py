"""What meter files have in common: they state no close, and a day with no data has no row."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise

from kitcore.types import Doubt, Notice, Origin

from .schema import MeterDay, Rules

# A file may have this many absent days, and more for each day that has data.
MOST_ABSENT_DAYS, ABSENT_FOR_EACH = 100_000, 30
LONGEST_ABSENCE = 400
_IN_A_ROW = f"{LONGEST_ABSENCE} absent days in a row"
_IN_A_FILE = f"{MOST_ABSENT_DAYS:,} absent days in a file, and {ABSENT_FOR_EACH} more for each day with data"
SILENT = "silent_channel"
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


def has_stopped(last: date, last_of_file: date, run_at: datetime) -> bool:
    """Whether other channels go on for a day that is over. One far ahead is more likely a mistyped date."""
    return 0 < (last_of_file - last).days <= LONGEST_ABSENCE and last + timedelta(1) < run_at.date()


def silence(last: date) -> Doubt:
    reason = f"The channel has no data after {last}, though others go on. It may have failed, or left."
    return Doubt(code=SILENT, reason=reason)


def stand_ins(before: MeterDay, after: MeterDay) -> Iterator[MeterDay]:
    """The days between two of a channel. If `after` is another's, this one has stopped, and one day says so."""
    between = (after.flow_date - before.flow_date).days - 1
    stopped = (before.service_point, before.channel) != (after.service_point, after.channel)
    if between > LONGEST_ABSENCE or after.close is None or not before.interval_minutes:
        return
    if stopped and any(doubt.code == SILENT for doubt in Origin.of(before).doubts):
        return
    count = 1440 // before.interval_minutes
    for number in range(1 if stopped else between):
        flow_date = before.flow_date + timedelta(number + 1)
        record = MeterDay(
            service_point=before.service_point,
            channel=before.channel,
            flow_date=flow_date,
            run_at=after.run_at,
            interval_minutes=before.interval_minutes,
            expected=count,
            close=after.close - (after.flow_date - flow_date),
            flags="-" * count,
            in_feed=True,
        )
        yield Origin(doubts=[silence(before.flow_date)] if stopped else []).attach(record)


class Absences:
    """Finds the days that a channel lacks. The limits keep one mistyped year from giving thousands of results."""

    def __init__(self) -> None:
        self._left = MOST_ABSENT_DAYS

    def between(self, days: Collection[date]) -> Iterator[tuple[date, date | ValueError]]:
        """Each absent day, or why a stretch of them is refused, after the last day that has data."""
        self._left += ABSENT_FOR_EACH * len(days)
        for before, after in pairwise(sorted(days)):
            count = (after - before).days - 1
            if count > min(LONGEST_ABSENCE, self._left):
                limit = _IN_A_ROW if count > LONGEST_ABSENCE else _IN_A_FILE
                yield before, ValueError(f"has no data between {before} and {after}, which passes the limit of {limit}")
            else:
                self._left -= count
                yield from ((before, before + timedelta(n + 1)) for n in range(count))
