"""The figures of each use case, counted from rows. Errors are counted by direction, since their costs differ."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kitcore.evaluation import Rate

from .arms import in_doubt
from .scoring import Row

Figures = Iterator[tuple[str, Rate]]
# The figure that stands for a use case wherever there is room for only one.
HEADLINE = {
    "option_clock": "status",
    "ptp_watch": "top_driver",
    "credit_refund": "lines",
    "interval_gap": "unrecoverable",
}
# The figures in which less is better.
ERRORS = frozenset(
    {
        "sent to review",
        "wrong with status ok",
        "unanswered",
        "phantom expiries",
        "false alarms",
        "missed lapses",
        "missed escalations",
        "unsupported credit holds",
        "missed credit holds",
        "cells invented",
        "cells missed",
        "lines sent to review",
        "lines wrong and not flagged",
        "missed re-polls",
        "duplicate re-polls",
        "over-calls",
        "under-calls",
        "intervals lost at close",
    }
)


def _at(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _right(row: Row, path: str) -> bool:
    return not in_doubt(path, row.wrong)


def _when(rows: Sequence[Row], key: str, gold: Callable[[Any], object], said: Callable[[Any], object]) -> Rate:
    """Of the documents whose gold passes one test, those whose answer passes the other."""
    return Rate.among(said(_at(row.answer, key)) for row in rows if key in row.gold and gold(row.gold[key]))


def _tagged(rows: Sequence[Row], *tags: str) -> Figures:
    return ((f"{tag} slice", Rate.among(row.correct for row in rows if tag in row.tags)) for tag in tags)


def _option_clock(rows: Sequence[Row]) -> Figures:
    each = max(len(row.fields) for row in rows)
    yield "record fields", Rate.count(sum(sum(row.fields.values()) for row in rows), each * len(rows))
    yield "expiries", Rate.among(_right(row, "expiry_date") for row in rows if row.gold.get("expiry_date"))
    yield "phantom expiries", _when(rows, "expiry_date", lambda gold: gold is None, bool)
    yield "false alarms", _when(rows, "status", lambda gold: gold == "live", lambda said: said != "live")
    ended = ("lapsed", "lapsing")
    yield "missed lapses", _when(rows, "status", lambda gold: gold in ended, lambda said: said not in ended)
    yield "missed escalations", _when(rows, "escalate_now", bool, lambda said: not said)
    yield from _tagged(rows, "prose")


def _ptp_watch(rows: Sequence[Row]) -> Figures:
    hold = "CREDIT_HOLD_REVIEW"
    yield "unsupported credit holds", _when(rows, "escalation", lambda gold: gold != hold, lambda said: said == hold)
    yield "missed credit holds", _when(rows, "escalation", lambda gold: gold == hold, lambda said: said != hold)
    yield from _tagged(rows, "quiet", "memory", "reset")


def _credit_refund(rows: Sequence[Row]) -> Figures:
    lines = [(row, f"lines.{ref}") for row in rows for ref in row.gold.get("lines", ())]
    yield "lines", Rate.among(_right(row, line) for row, line in lines)
    cells = []
    for cell in ("disposition", "payee"):
        yield cell, Rate.among(_right(row, f"{line}.{cell}") for row, line in lines)
        cells += [[_at(side, f"{line}.{cell}.value") for side in (row.gold, row.answer)] for row, line in lines]
    yield "cells invented", Rate.among(said not in ("unstated", None) for gold, said in cells if gold == "unstated")
    yield "cells missed", Rate.among(said in ("unstated", None) for gold, said in cells if gold != "unstated")
    flagged = [row.status == "failed" or in_doubt(line, row.review) for row, line in lines]
    yield "lines sent to review", Rate.among(in_doubt(line, row.review) for row, line in lines)
    yield (
        "lines wrong and not flagged",
        Rate.among(not _right(row, line) and not flag for (row, line), flag in zip(lines, flagged, strict=True)),
    )


def _interval_gap(rows: Sequence[Row]) -> Figures:
    yield "missed re-polls", _when(rows, "raise_chase", bool, lambda said: not said)
    yield "duplicate re-polls", _when(rows, "raise_chase", lambda gold: not gold, bool)
    calls = [
        (_at(row.answer, "unrecoverable") or 0) - row.gold["unrecoverable"]
        for row in rows
        if "unrecoverable" in row.gold
    ]
    yield "over-calls", Rate.among(excess > 0 for excess in calls)
    yield "under-calls", Rate.among(excess < 0 for excess in calls)
    yield from _tagged(rows, "zero_reads", "memory", "wording:misleading")


_GRADERS = {
    "option_clock": _option_clock,
    "ptp_watch": _ptp_watch,
    "credit_refund": _credit_refund,
    "interval_gap": _interval_gap,
}


def figures(rows: Sequence[Row]) -> dict[str, Rate]:
    """One use case's figures. Any use case gets the first five and one for each field of its gold."""
    found = {
        "documents": Rate.among(row.correct for row in rows),
        "sent to review": Rate.among(row.status == "review" for row in rows),
        "wrong with status ok": Rate.among(row.status == "ok" and not row.correct for row in rows),
        "right among ok": Rate.among(row.correct for row in rows if row.status == "ok"),
        "unanswered": Rate.among(row.answer is None for row in rows),
    }
    for key in dict.fromkeys(key for row in rows for key in row.gold):
        found.setdefault(key, Rate.among(_right(row, key) for row in rows if key in row.gold))
    if grader := _GRADERS.get(rows[0].usecase):
        found |= grader(rows)
    return {name: rate for name, rate in found.items() if rate.of}
