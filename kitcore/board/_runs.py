"""Recorded benchmark runs and traces, arranged for the Runs pages. results/README.md states the format."""

from __future__ import annotations

import bisect
import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from .. import StoreError, traces

# The upper ends of the latency bins, in milliseconds.
_BINS = [step * 10**power for power in range(7) for step in (1, 2, 5)]


class Rate(BaseModel):
    n: int
    of: int
    low: float | None = None
    high: float | None = None


class Part(BaseModel):
    corpus_hash: str
    figures: dict[str, Rate]
    usage: dict[str, float | None]


class Run(BaseModel):
    v: Literal[1]
    settings: dict[str, Any]
    usecases: dict[str, Part]


class Row(BaseModel):
    usecase: str
    file: str
    status: str
    correct: bool
    answer: dict[str, Any] | None = None
    gold: dict[str, Any] = {}


class Difference(NamedTuple):
    """A document on which two runs differ, with each such field as (path, first run, second run, gold)."""

    a: Row
    b: Row
    fields: list[tuple[str, Any, Any, Any]]


def recorded(results: Path) -> tuple[dict[str, Run], list[str]]:
    """The runs by name, those of most use cases first, and the names of those that cannot be read."""
    runs, unreadable = {}, []
    for path in sorted(results.glob("runs/*/run.json")):
        try:
            runs[path.parent.name] = Run.model_validate_json(path.read_bytes())
        except (OSError, ValueError):
            unreadable.append(path.parent.name)
    return dict(sorted(runs.items(), key=lambda item: -len(item[1].usecases))), unreadable


def recorded_traces(results: Path) -> dict[str, Path]:
    found = sorted(results.glob("runs/*/traces/*.jsonl.gz"))
    return {f"{path.parent.parent.name}/{path.name.removesuffix('.jsonl.gz')}": path for path in found}


def differences(results: Path, a: str, b: str) -> tuple[int, list[Difference]]:
    """How many documents both runs recorded, and those on which their answers or statuses differ."""
    first, second = (_rows(results / "runs" / name / "documents.jsonl") for name in (a, b))
    shared = [(row, second[key]) for key, row in first.items() if key in second]
    found = []
    for one, other in shared:
        if (one.answer, one.status) != (other.answer, other.status):
            left, right, gold = (dict(leaves(side or {})) for side in (one.answer, other.answer, one.gold))
            cells = ((path, left.get(path), right.get(path), gold.get(path)) for path in left | right)
            found.append(Difference(one, other, [cell for cell in cells if cell[1] != cell[2]]))
    return len(shared), found


def _rows(path: Path) -> dict[tuple[str, str], Row]:
    try:
        lines = path.read_bytes().splitlines() if path.exists() else []
        return {(row.usecase, row.file): row for row in map(Row.model_validate, map(json.loads, lines))}
    except (OSError, ValueError):
        raise StoreError(f"{path} is damaged. Record the run again.") from None


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def trace_view(path: Path) -> dict[str, Any]:
    """A trace's sums, its documents' latencies in bins, and the spans of its median and slowest document."""
    summary = traces.summarise(path)
    documents = sorted((s["duration_ms"], _owner(s)) for s in traces.spans(path) if s["stage"] == "document")
    counts = Counter(min(bisect.bisect_left(_BINS, ms), len(_BINS) - 1) for ms, _ in documents)
    histogram = [(_BINS[i], counts[i]) for i in range(min(counts, default=0), max(counts, default=-1) + 1)]
    picked = {"Median": documents[(len(documents) - 1) // 2][1], "Slowest": documents[-1][1]} if documents else {}
    theirs = [span for span in traces.spans(path) if _owner(span) in picked.values()]
    falls = {name: _waterfall([s for s in theirs if _owner(s) == owner], path) for name, owner in picked.items()}
    return {"summary": summary, "histogram": histogram, "waterfalls": falls}


def _owner(span: dict[str, Any]) -> tuple[str, str]:
    return str(span.get("run_id")), str(span.get("doc_id"))


def _waterfall(spans: list[dict[str, Any]], path: Path) -> list[dict[str, Any]]:
    """The spans in order, each with its `left` and `width` as percentages of the whole."""
    try:
        starts = [datetime.fromisoformat(span["start"]).timestamp() * 1000 for span in spans]
    except (KeyError, TypeError, ValueError):
        raise StoreError(f"{path} has a span with no readable start.") from None
    first = min(starts)
    whole = max(start - first + span["duration_ms"] for start, span in zip(starts, spans, strict=True)) or 1
    placed = (
        span | {"left": 100 * (start - first) / whole, "width": 100 * span["duration_ms"] / whole}
        for start, span in zip(starts, spans, strict=True)
    )
    return sorted(placed, key=lambda span: (span["stage"] != "document", span["left"]))
