"""A meter-day and what becomes of its gaps. Times are local and naive, as on the page."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

Flag = Literal["M", "Q", "absent"]
Fate = Literal["heals", "stuck", "gone"]


@dataclass(frozen=True)
class Gap:
    """Neighbouring intervals that arrive by themselves (`heals`), only after a re-poll (`stuck`), or never (`gone`)."""

    intervals: range
    flag: Flag
    fate: Fate
    heals_at: datetime | None = None
    explained: bool = False  # the page gives a quarantine reason
    misleading: bool = False  # the reason's keywords should point the wrong way

    @property
    def label(self) -> str | None:
        """What the quarantine reason says, if there is one."""
        if not self.explained:
            return None
        return "UNRECOVERABLE" if self.fate == "gone" else "RECOVERABLE"


@dataclass(frozen=True)
class MeterDay:
    service_point: str
    meter: str
    region: str
    segment: str
    contact: dict[str, str]
    operational_note: str
    flow_date: date
    interval_minutes: int
    watt_hours: tuple[int, ...]  # the true load, one value an interval
    estimated: range  # the intervals flagged E
    gaps: tuple[Gap, ...]
    close: datetime  # the true close, whether or not it is on file
    recovery_lag: timedelta
    expected_on_file: bool
    close_on_file: bool
    runs: tuple[datetime, ...]

    @property
    def expected(self) -> int:
        return len(self.watt_hours)

    @property
    def context_complete(self) -> bool:
        return self.expected_on_file and self.close_on_file

    def open_gaps(self, at: datetime, repoll_at: datetime | None = None) -> list[Gap]:
        """The gaps still open at a moment. Data that lands at the close counts, and nothing after it."""
        at = min(at, self.close)
        landed = repoll_at is not None and repoll_at + self.recovery_lag <= at
        return [
            gap
            for gap in self.gaps
            if not (gap.heals_at is not None and gap.heals_at <= at) and not (gap.fate == "stuck" and landed)
        ]

    def missing(self, at: datetime, repoll_at: datetime | None = None) -> int:
        return sum(len(gap.intervals) for gap in self.open_gaps(at, repoll_at))

    def lost_at_close(self, repoll_at: datetime | None = None) -> int:
        """The intervals that settle as estimates, given when a re-poll was raised, if ever."""
        return self.missing(self.close, repoll_at)
