"""The fifty planted cases, one a register."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from corpora.option_clock.model import Act

LIVE, LAPSING, LAPSED = (55, 170), (3, 42), (-260, -8)


@dataclass(frozen=True)
class Case:
    days_left: tuple[int, int]  # the range to draw from
    acts: tuple[Act, ...] = ()
    stated: str | None = "live"
    trigger: Literal["occurred", "pending"] | None = None
    second_grant: Literal["differs", "agrees"] | None = None
    months: tuple[int, ...] = ()  # the initial term and then each extension, where the case depends on them
    start: date | None = None
    suspended_days: tuple[int, ...] = ()
    late: bool = False  # the last act comes after the period that it extends


CASES = (
    # Where the clock starts.
    Case(LIVE),
    Case(LAPSED, stated="lapsed"),
    Case(LIVE, trigger="occurred"),
    Case(LIVE, (Act.PAID,), "lapsed", trigger="occurred"),
    Case(LAPSING, (Act.SERVED,), trigger="occurred"),
    Case(LIVE, trigger="pending"),
    Case(LAPSED, stated="lapsed", trigger="pending"),
    Case(LAPSED, trigger="pending"),
    Case(LIVE, second_grant="differs"),
    Case(LIVE, (Act.PAID,), second_grant="differs"),
    Case(LAPSED, stated=None, second_grant="differs"),
    Case(LIVE, (Act.SERVED,), trigger="occurred", second_grant="differs"),
    Case(LAPSED, (Act.UNPAID,), trigger="occurred", second_grant="differs"),
    Case(LIVE, (Act.PAID,), second_grant="agrees"),
    # What perfects an extension.
    Case(LIVE, (Act.PAID, Act.SERVED)),
    Case(LIVE, (Act.SERVED, Act.PAID), "lapsed"),
    Case(LIVE, (Act.PAID, Act.PAID), None),
    Case(LAPSED, (Act.UNPAID,)),
    Case(LAPSED, (Act.PAID, Act.UNPAID)),
    Case(LAPSING, (Act.SERVED, Act.UNPAID)),
    Case(LAPSED, (Act.PAID_NO_REF,)),
    Case(LAPSING, (Act.PAID_NO_REF,)),
    Case(LAPSED, (Act.PAID_NO_DATE,)),
    Case(LAPSED, (Act.SERVED, Act.PAID_NO_DATE), "lapsed"),
    Case(LAPSED, (Act.MISSERVED,)),
    Case(LAPSED, (Act.MISSERVED,), trigger="occurred"),
    Case(LAPSING, (Act.PAID, Act.MISSERVED)),
    Case(LAPSED, (Act.SERVED, Act.MISSERVED), None),
    Case(LAPSED, (Act.UNSERVED,)),
    Case(LIVE, (Act.PAID, Act.UNSERVED)),
    # Month arithmetic. The last two come out earlier if the months are added one period at a time.
    Case(LAPSING, months=(18, 6), start=date(2025, 3, 31)),
    Case(LIVE, (Act.PAID,), months=(12, 6), start=date(2025, 5, 31)),
    Case((1, 2), (Act.SERVED,), months=(18, 6), start=date(2024, 8, 31)),
    Case((46, 46), (Act.PAID,), months=(12, 18), start=date(2024, 2, 29)),
    Case(LIVE, (Act.SERVED, Act.PAID), months=(18, 12, 6)),
    Case(LAPSING, (Act.PAID, Act.UNPAID), months=(12, 6, 18)),
    # The edges of the status bands.
    Case((0, 0), (Act.PAID,)),
    Case((1, 1), stated="lapsed"),
    Case((45, 45), (Act.SERVED,)),
    Case((45, 45), trigger="occurred"),
    Case((46, 46), (Act.SERVED,)),
    # Suspensions, each long enough to change the status except the last.
    Case((60, 100), (Act.PAID,), suspended_days=(148,)),
    Case((10, 35), suspended_days=(40, 33)),
    Case(LAPSED, (Act.SERVED,), "lapsed", suspended_days=(21,)),
    # Acts that count but are in doubt. The status hangs on them unless the option has lapsed anyway.
    Case(LIVE, (Act.PAID,), months=(12, 12), late=True),
    Case(LAPSING, (Act.PAID, Act.SERVED), months=(18, 12, 12), late=True),
    Case(LAPSED, (Act.PAID,), "lapsed", months=(12, 6), late=True),
    Case(LIVE, (Act.UNPAID, Act.SERVED), months=(12, 12, 12)),
    Case(LIVE, (Act.MISSERVED, Act.PAID), months=(18, 9, 9, 6)),
    Case(LAPSED, (Act.UNSERVED, Act.PAID), months=(12, 6, 6)),
)
