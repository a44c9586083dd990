"""The facts behind one register."""

import calendar
from dataclasses import dataclass
from datetime import date
from enum import Enum


class Act(Enum):
    """What was really done about an extension: the method that it calls for, the prose label, and the tag."""

    PAID = ("payment", "paid", "paid")
    PAID_NO_REF = ("payment", "paid", "payment_without_reference")
    PAID_NO_DATE = ("payment", "paid", "payment_without_date")
    UNPAID = ("payment", "not_paid", "not_paid")
    SERVED = ("notice", "served_on_holder", "served_on_holder")
    MISSERVED = ("notice", "served_on_other", "served_on_other")
    UNSERVED = ("notice", "not_served", "not_served")

    def __init__(self, method: str, label: str, tag: str) -> None:
        self.method, self.label, self.tag = method, label, tag

    @property
    def perfects(self) -> bool:
        return self in (Act.PAID, Act.SERVED)


@dataclass(frozen=True)
class Exercise:
    act: Act
    on: date
    late: bool
    in_prose: bool
    reference: str
    spelled_date: str
    other_party: str


@dataclass(frozen=True)
class Extension:
    months: int
    method: str
    exercise: Exercise | None

    @property
    def perfected(self) -> bool:
        return self.exercise is not None and self.exercise.act.perfects


@dataclass(frozen=True)
class Suspension:
    start: date
    end: date  # the day that the clock runs again, so it is not a suspended day
    cause: str


@dataclass(frozen=True)
class Register:
    id: str
    title: str
    form: str
    holder: str
    grantee: str
    as_of: date
    grant_dates: tuple[date, ...]
    trigger: str | None
    trigger_date: date | None
    initial_months: int
    extensions: tuple[Extension, ...]
    suspensions: tuple[Suspension, ...]
    filing_history: bool
    stated_status: str | None
    clerk_note: str

    @property
    def granted(self) -> date | None:
        return self.grant_dates[0] if len(set(self.grant_dates)) == 1 else None

    @property
    def clock_start(self) -> date | None:
        return self.trigger_date if self.trigger else self.granted


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
