"""Spans reach the host's OpenTelemetry tracer."""

import asyncio

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import kitcore
from benchmarks.fake import KEY, tickets


@pytest.fixture
def exporter(monkeypatch):
    """The global provider can be set only once, and would outlive the test."""
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter


def named(exporter, name):
    return [span for span in exporter.get_finished_spans() if span.name.startswith(name)]


async def test_attempts_nest_under_their_document_and_that_under_the_hosts_span(desk, exporter, short_pauses):
    with trace.get_tracer("host").start_as_current_span("request") as request:
        await desk.read_all(desk.documents(3, fault="500", times=1, delay=0.05))
    documents = {span.context.span_id: span for span in named(exporter, "kitcore.document")}
    attempts = named(exporter, "chat gpt-4o-mini")
    assert [span.parent.span_id for span in documents.values()] == [request.context.span_id] * 3
    assert len(attempts) == 6
    for attempt in attempts:
        document = documents[attempt.parent.span_id]
        assert document.attributes["kitcore.doc_id"] == attempt.attributes["kitcore.doc_id"]
        assert document.start_time < attempt.start_time < attempt.end_time - 0.05e9 < document.end_time
        assert attempt.attributes.get("error.type") == {1: "transport", 2: None}[attempt.attributes["kitcore.attempt"]]
    everything = "".join(span.to_json() for span in exporter.get_finished_spans())
    assert not any(private in everything for private in ("parcel", desk.tag, KEY))


async def test_an_attempt_has_the_genai_names(vendor, exporter):
    await vendor.read("gemini/gemini-3.5-flash")
    [attempt] = named(exporter, "chat ")
    assert (attempt.name, attempt.kind) == ("chat gemini-3.5-flash", trace.SpanKind.CLIENT)
    assert (
        attempt.attributes.items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "gcp.gemini",
            "gen_ai.request.model": "gemini-3.5-flash",
            "gen_ai.usage.input_tokens": 1000,
            "gen_ai.usage.output_tokens": 50,
            "gen_ai.response.finish_reasons": ("stop",),
        }.items()
    )


async def test_each_read_of_one_kit_goes_under_its_own_callers_span(desk, exporter):
    async def handle(kit, n):
        with trace.get_tracer("host").start_as_current_span("request") as request:
            await kit.read(tickets.document("usecase", desk.text(n)))
        return request.context.span_id

    async with kitcore.Kit(**desk.options()) as kit:
        requests = await asyncio.gather(handle(kit, 1), handle(kit, 2))
    parents = {span.attributes["kitcore.doc_id"]: span.parent.span_id for span in named(exporter, "kitcore.document")}
    assert [parents["1"], parents["2"]] == requests


async def test_a_cancelled_documents_attempt_is_not_lost(desk, exporter):
    task = asyncio.create_task(desk.read("schema", {"fault": "stall"}))
    while not desk.log:
        await asyncio.sleep(0.02)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    assert [span.attributes["kitcore.outcome"] for span in named(exporter, "chat ")] == ["cancelled"]


async def test_a_host_with_no_provider_pays_for_no_span():
    async with kitcore.Kit(model="none") as kit:
        assert kit._pipeline.tracer._sinks == []
