"""A trace file: its spans, and the latency and bill that they add up to. Unknown is `None`, never 0."""

from __future__ import annotations

import gzip
import math
import os
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from .engine import TRACE_VERSION, Event
from .providers.profiles import rate_card
from .types import NO_USAGE, ConfigError, PathLike, StoreError, Usage

__all__ = ["Projection", "Stage", "Summary", "TraceFile", "spans", "summarise"]

_ORDER = ("load", "parse", "ask", "read", "attempt", "recorded", "decide", "document")
_TOKENS = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
}


class Stage(BaseModel, frozen=True):
    """Percentiles are by nearest rank, so each is a duration that occurred."""

    count: int
    p50_ms: float
    p95_ms: float


class Projection(BaseModel, frozen=True):
    """The same tokens at another model's prices; that model would have counted and written others.

    `unpriced` counts the attempts left out because they reported no tokens.
    """

    model: str
    cost: Decimal | None
    cost_per_1000: Decimal | None
    unpriced: int


class Summary(BaseModel, frozen=True):
    """`usage.calls` counts attempts, and `usage.cost` is the known cost, without the `usage.unpriced` attempts."""

    runs: int
    documents: int
    statuses: dict[str, int]
    # In pipeline order. "recorded" is how long the replayed attempts took when they were real.
    stages: dict[str, Stage]
    models: list[str]
    usage: Usage
    cost_per_1000: Decimal | None
    # Attempts after a call's first.
    retries: int
    # Attempts that gave no answer, by cause, commonest first.
    stops: dict[str, int]
    replayed: int
    # Attempts that reported no token counts, and so are not in the sums.
    uncounted: int
    projections: list[Projection]
    # Lines that a killed run left unfinished.
    cut_lines: int


class TraceFile:
    """Appends each span as a line of JSON."""

    def __init__(self, path: PathLike) -> None:
        self._path = path
        try:
            # Unbuffered and appending: each line is one write, so processes can share the file.
            self._file = open(path, "ab+", buffering=0)  # noqa: SIM115 - closed by close()
            if self._file.seekable() and self._file.tell():
                self._file.seek(-1, os.SEEK_END)
                if self._file.read(1) != b"\n":  # a killed run left half a line
                    self._file.write(b"\n")
        except OSError as error:
            raise self._failure(error) from None

    def write(self, event: Event) -> None:
        try:
            self._file.write(to_json(event) + b"\n")
        except OSError as error:
            raise self._failure(error) from None

    def close(self) -> None:
        self._file.close()

    def _failure(self, error: OSError) -> StoreError:
        return StoreError(f"Cannot write the trace {self._path}: {error.strerror}.")


def spans(path: PathLike) -> Iterator[dict[str, Any]]:
    """Each span of a plain or gzipped trace, without the lines that a killed run cut off."""
    return filter(None, _lines(path))


def _lines(path: PathLike) -> Iterator[dict[str, Any] | None]:
    try:
        with open(path, "rb") as file:
            lines: Iterable[bytes] = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            for number, line in enumerate(lines, 1):
                text = line.removeprefix(b"\xef\xbb\xbf").strip(b"\0 \t\r\n")
                if text:
                    yield _span(text, f"{path}, line {number}")
    except EOFError:
        yield None
    except (OSError, zlib.error) as error:
        raise StoreError(f"Cannot read the trace {path}: {getattr(error, 'strerror', None) or error}.") from None


def _span(line: bytes, where: str) -> dict[str, Any] | None:
    if line.startswith(b"{"):
        try:
            span: dict[str, Any] = from_json(line)
        except ValueError:
            return None
        with suppress(KeyError, TypeError):
            if span["v"] > TRACE_VERSION:
                raise StoreError(f"{where} is from a newer kitcore (format {span['v']}). Upgrade kitcore.")
            if isinstance(span["stage"], str) and isinstance(span["outcome"], str) and span["duration_ms"] >= 0:
                return span
    raise StoreError(f"{where} is not a span. `kitcore read --trace FILE` writes a trace.")


def summarise(path: PathLike, price_as: Iterable[str] = ()) -> Summary:
    """Adds a trace up in one pass. `price_as` names models, or "reference", whose prices to project its tokens onto."""
    bill = _Bill([price_as] if isinstance(price_as, str) else price_as)
    durations: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    statuses, runs, cut = Counter[str](), set(), 0
    for span in _lines(path):
        if span is None:
            cut += 1
            continue
        runs.add(str(span.get("run_id")))
        durations[span["stage"]].append(span["duration_ms"])
        if span["stage"] == "document":
            statuses[span["outcome"]] += 1
        elif span["stage"] == "attempt":
            try:
                bill.add(span)
                if span.get("recorded_ms") is not None:
                    durations["recorded"].append(span["recorded_ms"])
            except (ValueError, TypeError, ArithmeticError):
                raise StoreError(f"{path} has an attempt whose tokens or cost are not numbers.") from None

    def per_1000(cost: Decimal | None) -> Decimal | None:
        return cost * 1000 / statuses.total() if cost is not None and statuses else None

    projected = {name: None if 0 < bill.usage.calls == bill.uncounted else cost for name, cost in bill.as_if.items()}
    return Summary(
        runs=len(runs),
        documents=statuses.total(),
        statuses=dict(statuses),
        stages={name: _stage(durations[name]) for name in dict.fromkeys((*_ORDER, *durations)) if name in durations},
        models=sorted(bill.models),
        usage=bill.usage,
        cost_per_1000=per_1000(bill.usage.cost),
        retries=bill.retries,
        stops=dict(bill.stops.most_common()),
        replayed=bill.replayed,
        uncounted=bill.uncounted,
        projections=[
            Projection(model=name, cost=cost, cost_per_1000=per_1000(cost), unpriced=bill.uncounted)
            for name, cost in projected.items()
        ],
        cut_lines=cut,
    )


def _stage(durations: Sequence[float]) -> Stage:
    ranked = sorted(durations)
    p50, p95 = (ranked[math.ceil(len(ranked) * percent / 100) - 1] for percent in (50, 95))
    return Stage(count=len(ranked), p50_ms=p50, p95_ms=p95)


class _Bill:
    def __init__(self, price_as: Iterable[str]) -> None:
        self._cards = {name: _rate_card(name) for name in price_as}
        self.as_if = dict.fromkeys(self._cards, Decimal(0))
        self.usage, self.stops, self.models = NO_USAGE, Counter[str](), set[str]()
        self.retries = self.replayed = self.uncounted = 0

    def add(self, span: dict[str, Any]) -> None:
        tokens = {ours: span.get(theirs) for ours, theirs in _TOKENS.items()}
        used = Usage(calls=1, **tokens, cost=span.get("cost"), unpriced=int(span.get("cost") is None))
        self.usage += used
        self.retries += (span.get("attempt") or 1) > 1
        self.replayed += bool(span.get("replayed"))
        if span["outcome"] != "ok":
            self.stops[span["outcome"]] += 1
        if span.get("gen_ai.request.model"):
            self.models.add(str(span["gen_ai.request.model"]))
        if used.input_tokens is None or used.output_tokens is None:
            self.uncounted += 1
            return
        written = span.get("gen_ai.usage.cache_write.input_tokens")
        # Attempt by attempt, because a card may charge more for a long prompt.
        for name, card in self._cards.items():
            self.as_if[name] += card.cost(used.input_tokens, used.output_tokens, used.cached_tokens, written)


def _rate_card(name: str) -> Any:
    card = rate_card(name)
    if card is None:
        raise ConfigError(f"No price is known for {name!r}. Write provider/model, as in 'anthropic/claude-haiku-4-5'.")
    return card
