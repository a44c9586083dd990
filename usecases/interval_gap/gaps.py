"""A meter-day's missing intervals as a person would list them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from .schema import MeterDay


class Gap(NamedTuple):
    times: str
    size: int
    flag: str
    reasons: tuple[str, ...]


def gaps_of(day: MeterDay) -> Iterator[Gap]:
    """Each stretch of missing intervals that have one flag and the same reasons."""
    if day.expected is None:
        return
    flags = day.flags.ljust(min(day.expected, 3000), "-")

    def said_of(index: int) -> tuple[str, tuple[str, ...]]:
        reasons = (reason for reason in day.reasons if reason.first <= index <= reason.last and flags[index] == "Q")
        return flags[index], tuple(reason.text or f"Reason code {reason.code}" for reason in reasons)

    for (flag, reasons), stretch in groupby(range(len(flags)), said_of):
        indexes = list(stretch)
        if flag not in "AE":
            yield Gap(_times(indexes[0], indexes[-1] + 1, len(flags)), len(indexes), flag, reasons)


def _times(start: int, end: int, count: int) -> str:
    """On a day when the clocks change, the record does not say at which hour, so its intervals go by number."""
    if 1440 % count:
        return f"Intervals {start + 1} to {end} of {count}"
    return "\u2013".join("{:02}:{:02}".format(*divmod(index * 1440 // count, 60)) for index in (start, end))
