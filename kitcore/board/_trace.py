"""A trace, arranged for its page."""

from __future__ import annotations

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from .. import StoreError, traces

# The upper ends of the latency bins, in milliseconds.
_BINS = [step * 10**power for power in range(7) for step in (1, 2, 5)]


class Timed(NamedTuple):
    """A span, in milliseconds."""

    stage: str
    outcome: str
    start: float
    duration: float


class Times(NamedTuple):
    spans: int
    median: float
    p95: float


def view(path: Path) -> dict[str, Any]:
    """A trace's sums, its documents' latencies in bins, and the spans of its median and slowest document."""
    summary = traces.summarise(path)
    by_document = defaultdict(list)
    for span in traces.spans(path):
        kept = {name: span.get(name) for name in ("stage", "outcome", "start", "duration_ms", "recorded_ms")}
        by_document[span.get("run_id"), span.get("doc_id")].append(kept)
    timed = [_as_recorded(spans, path) for spans in by_document.values()]
    documents = [(span.duration, spans) for spans in timed for span in spans if span.stage == "document"]
    documents.sort(key=lambda document: document[0])
    counts = Counter(min(bisect.bisect_left(_BINS, ms), len(_BINS) - 1) for ms, _ in documents)
    picked = {"Median": documents[(len(documents) - 1) // 2], "Slowest": documents[-1]} if documents else {}
    stages = _stages(span for spans in timed for span in spans)
    return {
        "summary": summary,
        "stages": {name: stages[name] for name in summary.stages if name in stages},
        "histogram": [(_BINS[i], counts[i]) for i in range(min(counts, default=0), max(counts, default=-1) + 1)],
        "waterfalls": {name: _waterfall(spans) for name, (_, spans) in picked.items()},
    }


def _as_recorded(spans: Sequence[dict[str, Any]], path: Path) -> list[Timed]:
    """One document's spans. A replayed attempt takes as long as the real one did, and so does what waited for it."""
    try:
        starts = [datetime.fromisoformat(span["start"]).timestamp() * 1000 for span in spans]
    except (TypeError, ValueError):
        raise StoreError(f"{path} has a span with no readable start.") from None
    timed = [Timed(s["stage"], s["outcome"], start, s["duration_ms"]) for s, start in zip(spans, starts, strict=True)]
    real = {i: span["recorded_ms"] for i, span in enumerate(spans) if span["recorded_ms"] is not None}
    if not real:
        return timed
    # The other stages of a replay waited on each other's work, and not on a model, so they are laid end to end.
    read = sum(real.values())
    order = sorted((i for i, span in enumerate(timed) if span.stage != "document"), key=lambda i: timed[i].start)
    laid, clock, attempt_clock = [], 0.0, 0.0
    for i in order:
        span = timed[i]
        if span.stage == "attempt":
            laid.append(span._replace(start=attempt_clock, duration=real.get(i, span.duration)))
            attempt_clock += laid[-1].duration
        else:
            laid.append(span._replace(start=clock, duration=read if span.stage == "read" else span.duration))
            attempt_clock, clock = clock, clock + laid[-1].duration
    whole = max(clock, attempt_clock)
    return laid + [span._replace(start=0, duration=whole) for span in timed if span.stage == "document"]


def _stages(spans: Iterable[Timed]) -> dict[str, Times]:
    durations = defaultdict(list)
    for span in spans:
        durations[span.stage].append(span.duration)
    return {stage: Times(len(each), _rank(each, 0.5), _rank(each, 0.95)) for stage, each in durations.items()}


def _rank(durations: Sequence[float], share: float) -> float:
    return sorted(durations)[math.ceil(share * len(durations)) - 1]


def _waterfall(spans: Sequence[Timed]) -> list[tuple[Timed, float, float]]:
    """The spans in order, each with its left edge and its width as percentages of the whole."""
    first = min(span.start for span in spans)
    whole = max(span.start - first + span.duration for span in spans) or 1
    ordered = sorted(spans, key=lambda span: (span.stage != "document", span.start))
    return [(span, 100 * (span.start - first) / whole, 100 * span.duration / whole) for span in ordered]
