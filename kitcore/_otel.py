"""Spans for the host's OpenTelemetry tracer, under the GenAI conventions' names."""

from __future__ import annotations

import sys
import threading
from datetime import datetime
from typing import Any

from .engine import Event

# The stages of documents that were cancelled are let go when so many are held.
MOST_HELD = 50_000
# Where the conventions name a provider otherwise than litellm does.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
_NOT_ATTRIBUTES = ("v", "stage", "start", "duration_ms")
_NOT_ERRORS = ("ok", "review", "cancelled")


class OtelSink:
    """A document's span ends after those of its stages, so they are held until it can be their parent."""

    def __init__(self, api: Any) -> None:
        self._api = api
        self._tracer = api.get_tracer("kitcore")
        self._held: dict[str, list[Event]] = {}
        self._lock = threading.Lock()  # files are parsed in threads

    @classmethod
    def of_host(cls) -> OtelSink | None:
        """A host that never imported the API, or set no provider, has no tracer."""
        api = sys.modules.get("opentelemetry.trace")
        if api is None or isinstance(api.get_tracer_provider(), api.ProxyTracerProvider | api.NoOpTracerProvider):
            return None
        return cls(api)

    def write(self, event: Event) -> None:
        doc_id = event["doc_id"]
        with self._lock:
            if event["stage"] != "document":
                self._held.setdefault(doc_id, []).append(event)
                if len(self._held) > MOST_HELD:
                    self._let_go(next(iter(self._held)))
                return
            if "." in doc_id:  # a table's rows share its loading and parsing
                self._let_go(doc_id.partition(".")[0])
            self._send(event, children=self._held.pop(doc_id, []))

    def close(self) -> None:
        with self._lock:
            for doc_id in list(self._held):
                self._let_go(doc_id)

    def _let_go(self, doc_id: str) -> None:
        for event in self._held.pop(doc_id, ()):
            self._send(event, children=[])

    def _send(self, event: Event, children: list[Event], parent: object = None) -> None:
        """With no `parent`, it goes under the host's current span."""
        attributes = _attributes(event)
        name, kind = f"kitcore.{event['stage']}", self._api.SpanKind.INTERNAL
        if "gen_ai.operation.name" in attributes:
            name, kind = f"chat {attributes['gen_ai.request.model']}", self._api.SpanKind.CLIENT
        start = round(datetime.fromisoformat(event["start"]).timestamp() * 1e9)
        span = self._tracer.start_span(name, parent, kind, attributes, start_time=start)
        if event["outcome"] not in _NOT_ERRORS:
            span.set_attribute("error.type", event["outcome"])
            span.set_status(self._api.StatusCode.ERROR)
        for child in children:
            self._send(child, [], self._api.set_span_in_context(span))
        span.end(start + round(event["duration_ms"] * 1e6))


def _attributes(event: Event) -> dict[str, Any]:
    known = {name: value for name, value in event.items() if value is not None and name not in _NOT_ATTRIBUTES}
    attributes = {name if name.startswith("gen_ai.") else f"kitcore.{name}": value for name, value in known.items()}
    provider = event.get("gen_ai.provider.name")
    if provider:
        attributes["gen_ai.operation.name"] = "chat"
        attributes["gen_ai.provider.name"] = _PROVIDERS.get(provider, provider)
        attributes["gen_ai.request.model"] = event.get("gen_ai.request.model", "").removeprefix(f"{provider}/")
    return attributes
