"""The promise's place on the ladder at each run."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import cast

from kitcore.types import Result

from .schema import Answer, Band, Rung, Snapshot

_MOST_RUNS = 6
_TONES = {Band.BROKEN: "bad", Band.AT_RISK: "warn", Band.KEPT: "good"}


def _words(label: str) -> str:
    return escape(label.replace("_", " ").lower())


def _row(title: str, cells: Iterable[str]) -> str:
    return f'<tr><th class="quiet">{title}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'


def draw(runs: Sequence[Result]) -> str:
    answers = [cast(Answer, run.answer) for run in runs[-_MOST_RUNS:]]
    snapshots = [cast(Snapshot, run.record) for run in runs[-_MOST_RUNS:]]

    def mark(answer: Answer) -> str:
        count = f" &times;{answer.consecutive_broken_runs}" * bool(answer.consecutive_broken_runs)
        return f'<span class="tag {_TONES.get(answer.band, "muted")}">{_words(answer.band)}{count}</span>'

    rows = [_row(_words(rung), (mark(a) if a.escalation is rung else "" for a in answers)) for rung in reversed(Rung)]
    rows.append(_row("credited", (f"{each.credited:,}" for each in snapshots)))
    head = "".join(f"<th>{each.run_at:%d %b}</th>" for each in snapshots)
    promise = f"{snapshots[-1].promised_amount:,} promised by {snapshots[-1].promised_by}"
    return (
        f"<figcaption>The ladder, run by run <small>{promise}</small></figcaption>"
        f'<div class="scroll" tabindex="0"><table><thead><tr><th>Rung</th>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )
