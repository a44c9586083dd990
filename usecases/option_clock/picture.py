"""The option's timeline: the periods that count, those that do not, and the register's as-of date."""

from collections.abc import Iterator, Sequence
from datetime import date
from html import escape
from typing import cast

from kitcore.types import Result

from .rules import add_months
from .schema import Answer, Register

_ROW = 38


def _periods(result: Result, start: date, expiry: date) -> Iterator[tuple[str, date, date, str]]:
    """Each bar's words, ends and classes. The verdict's own steps say which extensions count."""
    record = cast(Register, result.record)
    months = record.initial_term_months
    yield f"Initial period, {months} months from {start}", start, (end := add_months(start, months)), "accent"
    void = []
    for number, extension in enumerate(record.extensions, 1):
        if any(step.startswith(f"Extension {number} is perfected") for step in result.steps):
            months += extension.months
            begin, end = end, add_months(start, months)
            yield f"Extension {number}, {extension.months} months: perfected", begin, end, "accent"
        else:
            void.append((number, extension.months))
    if expiry > end:
        yield f"Suspensions, {(expiry - end).days} days", end, expiry, "warn"
    end = expiry
    for number, length in void:
        begin, end = end, add_months(end, length)
        yield f"Extension {number}, {length} months: not perfected", begin, end, "hollow muted"


def draw(runs: Sequence[Result]) -> str | None:
    answer, today = cast(Answer, runs[-1].answer), cast(Register, runs[-1].record).register_as_of
    if answer.clock_start is None or answer.expiry_date is None:
        return None
    periods = list(_periods(runs[-1], answer.clock_start, answer.expiry_date))
    first, last = min(answer.clock_start, today), max(periods[-1][2], today)

    def x(day: date) -> float:
        return round(100 * (day - first).days / (last - first).days, 2)

    def flag(day: date, words: str, y: int, tone: str) -> str:
        side = "start" if x(day) < 20 else "end" if x(day) > 80 else "middle"
        return f'<text class="{tone}" x="{x(day)}%" y="{y}" text-anchor="{side}" font-weight="600">{words} {day}</text>'

    bottom = 20 + _ROW * len(periods)
    tone = "bad" if answer.expiry_date <= today else "good"
    shapes = [
        f'<line x1="{x(today)}%" x2="{x(today)}%" y1="16" y2="{bottom}" class="muted" stroke-dasharray="2 2"/>',
        f'<line x1="{x(answer.expiry_date)}%" x2="{x(answer.expiry_date)}%" y1="20" y2="{bottom + 4}" class="{tone}"/>',
        flag(today, "As of", 11, "muted"),
        flag(answer.expiry_date, "Expiry", bottom + 17, tone),
    ]
    for row, (words, begin, end, classes) in enumerate(periods):
        y = 20 + _ROW * row
        at, side = (x(begin), "start") if x(begin) < 25 else (100, "end")
        shapes += [
            f'<text class="halo" x="{at}%" y="{y + 12}" text-anchor="{side}">{escape(words)}</text>',
            f'<rect class="{classes}" x="{x(begin)}%" width="{x(end) - x(begin):.2f}%" y="{y + 18}" height="12"/>',
        ]
    told = escape("; ".join([*(period[0] for period in periods), f"expiry {answer.expiry_date}", f"as of {today}"]))
    return (
        "<figcaption>The option's clock</figcaption>"
        f'<svg role="img" aria-label="{told}" height="{bottom + 22}">{"".join(shapes)}</svg>'
    )
