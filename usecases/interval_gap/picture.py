"""The meter-day's intervals, one strip a run, so that a gap can be seen to heal or stall."""

from collections.abc import Sequence
from html import escape
from itertools import groupby
from typing import cast

from kitcore.types import Result

from .schema import Answer, MeterDay

_MOST_RUNS, _ROW = 8, 42
# A flag's meaning and tone, and the height of its cell, so that colour is not the only sign.
_FLAGS = {
    "A": ("actual", "good soft", 18),
    "E": ("estimated", "accent soft", 12),
    "M": ("not received", "warn", 18),
    "-": ("no cell", "warn", 6),
    "Q": ("quarantined", "bad", 12),
    "F": ("final substitute", "muted", 12),
}


def _strip(run: Result, y: int) -> str:
    day, answer = cast(MeterDay, run.record), cast(Answer, run.answer)
    flags = day.flags.ljust(min(day.expected or 1, 3000), "-")
    step, at = 100 / len(flags), 0
    told = escape(f"{answer.status.replace('_', ' ').lower()}, {answer.missing_intervals} missing")
    shapes = [
        f'<text class="muted" y="{y + 11}">{day.run_at:%Y-%m-%d %H:%M}</text>',
        f'<text x="100%" y="{y + 11}" text-anchor="end">{told}</text>',
    ]
    for flag, cells in groupby(flags):
        (meaning, tone, height), count = _FLAGS[flag], len(list(cells))
        shapes.append(
            f'<rect class="{tone}" x="{at * step:.2f}%" width="{count * step:.2f}%" y="{y + 34 - height}" '
            f'height="{height}"><title>Intervals {at + 1} to {at + count}: {meaning}</title></rect>'
        )
        at += count
    rules = (f"{i * step:.2f}%" for i in range(0, len(flags), -(-len(flags) // 100)))
    return "".join([*shapes, *(f'<line class="rule" x1="{x}" x2="{x}" y1="{y + 16}" y2="{y + 34}"/>' for x in rules)])


def draw(runs: Sequence[Result]) -> str:
    shown = runs[-_MOST_RUNS:]
    bottom = _ROW * len(shown)
    hours = "".join(
        f'<text class="muted" x="{hour / 0.24:.0f}%" y="{bottom + 6}" text-anchor="{side}">{hour:02}:00</text>'
        for hour, side in ((0, "start"), (6, "middle"), (12, "middle"), (18, "middle"), (24, "end"))
    )
    days = [cast(MeterDay, run.record) for run in shown]
    seen = {flag for day in days for flag in day.flags + "-" * (len(day.flags) < (day.expected or 1))}
    key = " &ensp; ".join(
        f'<svg width="10" height="12" aria-hidden="true"><rect class="{tone}" y="{12 - height * 2 // 3}" width="10" '
        f'height="12"/></svg>&nbsp;{meaning}'
        for flag, (meaning, tone, height) in _FLAGS.items()
        if flag in seen
    )
    strips = "".join(_strip(run, _ROW * row) for row, run in enumerate(shown))
    return (
        f"<figcaption>The day's intervals, run by run</figcaption>"
        f'<svg height="{bottom + 10}">{strips}{hours}</svg><p class="quiet">{key}</p>'
    )
