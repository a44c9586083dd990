"""Spans. Each ends as one event, which goes to the host's structlog and to the sinks that `trace=` names."""

from __future__ import annotations

import sys
import time
import uuid
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

TRACE_VERSION = 1
Event: TypeAlias = dict[str, Any]
Sink: TypeAlias = Callable[[Event], object]


def _host_logger() -> Any:
    """Unconfigured, structlog prints to standard output. A host that never imported it has not configured it."""
    structlog = sys.modules.get("structlog")
    is_configured = getattr(structlog, "is_configured", None)
    return structlog.get_logger("kitcore") if structlog and is_configured and is_configured() else None


class Tracer:
    """The spans of one run."""

    def __init__(self, sinks: Sequence[Sink] = (), run_id: str | None = None) -> None:
        self.run_id = run_id or uuid.uuid4().hex[:12]
        self._sinks = sinks

    @property
    def is_heard(self) -> bool:
        return bool(self._sinks) or _host_logger() is not None

    def emit(self, event: Event) -> None:
        for sink in self._sinks:
            sink(dict(event))
        logger = _host_logger()
        if logger is not None:
            logger.info(f"kitcore.{event['stage']}", **event)


class Span:
    """Times one stage of one document. Set `outcome` and add to `fields` before it ends, with no document text."""

    __slots__ = ("_clock", "_outer", "_started", "doc_id", "fields", "outcome", "tracer")

    def __init__(self, tracer: Tracer, doc_id: str, stage: str) -> None:
        self.tracer = tracer
        self.doc_id = doc_id
        self.fields: Event = {"stage": stage}
        self.outcome: str | None = None
        self.restart()

    def child(self, stage: str) -> Span:
        return Span(self.tracer, self.doc_id, stage)

    def restart(self) -> None:
        """Leave the time so far out, as when it was spent waiting in a queue."""
        self._started = time.time()
        self._clock = time.perf_counter()

    def adopt(self) -> None:
        """Go on timing a span that began in another process, whose counter means nothing here."""
        self._clock = time.perf_counter() - max(time.time() - self._started, 0)

    def __enter__(self) -> Span:
        self._outer = _open_span.set(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        _open_span.reset(self._outer)
        if kind is None:
            self.end("ok")
        else:
            self.end("error" if issubclass(kind, Exception) else "cancelled")

    def end(self, outcome: str) -> None:
        if not self.tracer.is_heard:
            return
        event = {
            "v": TRACE_VERSION,
            "run_id": self.tracer.run_id,
            "doc_id": self.doc_id,
            "start": datetime.fromtimestamp(self._started, UTC),
            "duration_ms": round((time.perf_counter() - self._clock) * 1000, 3),
            "outcome": self.outcome or outcome,
        }
        self.tracer.emit(to_jsonable_python(event | self.fields))


_open_span: ContextVar[Span | None] = ContextVar("kitcore_span", default=None)


def span(stage: str) -> Span:
    """A span of the document in hand. A reader times its own steps with it: `with span("attempt") as attempt:`."""
    outer = _open_span.get()
    return outer.child(stage) if outer else Span(Tracer(), "", stage)
