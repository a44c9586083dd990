"""Spans as JSONL, through a structlog logger of our own, so that the host's logging is untouched."""

from __future__ import annotations

import os
import time
import uuid
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from types import TracebackType
from typing import Any

from pydantic_core import to_json

from ._errors import StoreError
from ._result import NO_USAGE, Doubt, Notice, Usage
from ._settings import PathLike

VERSION = 1


class Tracer:
    """Appends each span to the file as it ends. With no file it does nothing."""

    def __init__(self, path: PathLike | None, run_id: str | None = None) -> None:
        self.run_id = run_id or uuid.uuid4().hex[:12]
        self._path = path
        self._log: Any = None
        if path is None:
            return
        import structlog

        try:
            # Unbuffered and appending: each line is one write, so processes can share the file.
            self._file = open(path, "ab+", buffering=0)  # noqa: SIM115 - closed by close()
            if self._file.seekable() and self._file.tell():
                self._file.seek(-1, os.SEEK_END)
                if self._file.read(1) != b"\n":  # a killed run left half a line
                    self._file.write(b"\n")
        except OSError as error:
            raise StoreError(f"Cannot write the trace {path}: {error.strerror}.") from None
        self._log = structlog.BoundLogger(
            structlog.BytesLogger(self._file), [_render], {"v": VERSION, "run_id": self.run_id}
        )

    def write(self, fields: dict[str, Any]) -> None:
        try:
            self._log.info(**fields)
        except OSError as error:
            raise StoreError(f"Cannot write the trace {self._path}: {error.strerror}.") from None

    def close(self) -> None:
        if self._log is not None:
            self._file.close()


def _render(_logger: object, _method: str, event: Any) -> bytes:
    return to_json(event)


class Span:
    """Times a stage. Set `outcome` and add to `fields` before it ends; neither may hold document text."""

    __slots__ = ("_clock", "_start", "_tally", "fields", "outcome")

    def __init__(self, tally: Tally, stage: str) -> None:
        self._tally = tally
        self.fields: dict[str, Any] = {"stage": stage}
        self.outcome: str | None = None
        self._start, self._clock = time.time(), time.perf_counter()

    def __enter__(self) -> Span:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        self.end("ok" if kind is None else "error" if issubclass(kind, Exception) else "cancelled")

    def adopt(self) -> None:
        """Go on timing a span that began in another process, whose counter means nothing here."""
        self._clock = time.perf_counter() - max(time.time() - self._start, 0)

    def end(self, outcome: str) -> None:
        if self._tally.tracer._log is not None:
            timing = {
                "doc_id": self._tally.doc_id,
                "start": datetime.fromtimestamp(self._start, UTC),
                "duration_ms": round((time.perf_counter() - self._clock) * 1000, 3),
                "outcome": self.outcome or outcome,
            }
            self._tally.tracer.write(timing | self.fields)


@dataclass(slots=True)
class Tally:
    """What one document has run up: its spans, its bill, and its readers' warnings and doubts."""

    tracer: Tracer
    doc_id: str
    usage: Usage = NO_USAGE
    warnings: list[Notice] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def span(self, stage: str) -> Span:
        return Span(self, stage)


# Lets a provider bill the document in hand while `Reader.read` takes passages alone.
current: ContextVar[Tally] = ContextVar("kitcore_tally")
