"""The option's timeline: the periods that count, those that do not, and the register's as-of date."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from kitcore.layout import render
from kitcore.types import PERSON, Labels

from .rules import acts_of, add_months
from .schema import Register


def _periods(record: Register, labels: Labels, start: date, expiry: date) -> Iterator[tuple[str, date, date, str]]:
    """Each bar's words, ends and classes."""
    months = record.initial_term_months
    end = add_months(start, months)
    yield f"Initial period, {months} months from {start}", start, end, "accent"
    void = []
    for number, act in acts_of(record, labels).items():
        length = record.extensions[number - 1].months
        if act.done:
            months += length
            begin, end = end, add_months(start, months)
            yield f"Extension {number}, {length} months: perfected", begin, end, "accent"
        else:
            void.append((number, length))
    if expiry > end:
        yield f"Suspensions, {(expiry - end).days} days", end, expiry, "warn"
    end = expiry
    for number, length in void:
        begin, end = end, add_months(end, length)
        yield f"Extension {number}, {length} months: not perfected", begin, end, "hollow muted"


def draw(runs: Sequence[Any]) -> str | None:
    answer, record, readings = runs[-1].answer, runs[-1].record, runs[-1].readings
    if answer.clock_start is None or answer.expiry_date is None:
        return None
    confirmed = frozenset(reading.slot for reading in readings if reading.reader == PERSON)
    labels = Labels({reading.slot: reading.label for reading in readings}, confirmed)
    periods = list(_periods(record, labels, answer.clock_start, answer.expiry_date))
    template = Path(__file__).with_name("picture.html")
    return render(template, periods=periods, today=record.register_as_of, expiry=answer.expiry_date)
