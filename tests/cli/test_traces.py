import gzip
import json
from decimal import Decimal
from pathlib import Path

import pytest

import kitcore
from kitcore.traces import spans, summarise


def span(stage, ms=1, outcome="ok", **more):
    return {"v": 1, "run_id": "r", "doc_id": "1", "stage": stage, "duration_ms": ms, "outcome": outcome} | more


def attempt(outcome="ok", number=1, tokens=(None, None, None), cost=None, **more):
    names = ("input_tokens", "cache_read.input_tokens", "output_tokens")
    usage = {f"gen_ai.usage.{name}": count for name, count in zip(names, tokens, strict=True)}
    return span("attempt", outcome=outcome, attempt=number, cost=cost, **usage, **more)


def trace(*lines):
    Path("t.jsonl").write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
    return "t.jsonl"


@pytest.fixture
def mixed():
    return trace(
        *(span("document", ms) for ms in range(100, 0, -1)),
        attempt("idle"),
        attempt("invalid", 2, (1000, 400, 50), "0.002"),
        attempt("ok", 3, (3000, None, 150), "0.004", replayed=True, recorded_ms=900),
    )


def test_the_summary_agrees_with_arithmetic(mixed):
    summary = summarise(mixed, ["reference"])
    assert dict(summary.stages["document"]) == {"count": 100, "p50_ms": 50, "p95_ms": 95}
    assert (summary.stages["recorded"].p50_ms, summary.replayed) == (900, 1)
    assert summary.usage == kitcore.Usage(
        calls=3,
        input_tokens=4000,
        cached_tokens=400,
        output_tokens=200,
        reasoning_tokens=None,
        cost="0.006",
        unpriced=1,
    )
    assert (summary.retries, summary.stops) == (2, {"idle": 1, "invalid": 1})
    assert summary.cost_per_1000 == Decimal("0.06")
    [projection] = summary.projections  # 4,000 tokens at $0.50 a million, and 200 at $3.00
    assert (projection.cost, projection.cost_per_1000, projection.unpriced) == (Decimal("0.0026"), Decimal("0.026"), 1)


def test_the_command_labels_what_is_partial_or_projected(cli, mixed):
    run = cli("trace", mixed, "--price-as", "reference")
    for words in (
        "document 100 50.00 95.00",
        "idle 1",
        "reasoning unknown",
        "known at least $0.00600 at least $0.0600 1",
    ):
        assert words in run.words
    assert "projection: reference at least $0.00260" in run.words
    assert json.loads(cli("trace", mixed, "--json").out)["usage"]["cost"] == "0.006"


def test_unknown_is_none_and_no_call_is_zero():
    unknown = summarise(trace(span("document"), attempt()), ["reference"])
    assert unknown.usage.input_tokens is unknown.usage.cost is unknown.cost_per_1000 is None
    assert unknown.projections[0].cost is None
    assert summarise(trace(span("document"))).cost_per_1000 == 0
    assert summarise(trace(attempt(tokens=(1, 0, 1), cost="1"))).cost_per_1000 is None


def test_cut_lines_are_skipped_and_counted():
    path = trace(span("load"), '{"v":1,"sta', span("document"), '{"v":1,"stage":"docu')
    assert [each["stage"] for each in spans(path)] == ["load", "document"]
    assert summarise(path).cut_lines == 2


def test_a_gzipped_trace_reads_the_same_and_may_be_cut(mixed):
    packed = gzip.compress(Path(mixed).read_bytes())
    Path("t.gz").write_bytes(packed)
    assert summarise("t.gz") == summarise(mixed)
    Path("t.gz").write_bytes(packed[:-30])
    assert summarise("t.gz").cut_lines == 1


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (span("load") | {"v": 2}, "newer kitcore"),
        ("id,amount", "not a span"),
        ({"v": 1, "source": "a.txt", "status": "ok"}, "not a span"),
        (span("load", "slow"), "not a span"),
        (attempt(cost="a lot"), "not numbers"),
    ],
)
def test_what_is_not_a_trace_is_refused(cli, line, says):
    run = cli("trace", trace(line))
    assert run.code == 2 and says in run.err


def test_a_model_with_no_price_is_refused(mixed):
    with pytest.raises(kitcore.ConfigError, match="No price"):
        summarise(mixed, ["nobody/nothing"])
