"""Cost, budgets and dry runs."""

import json
from decimal import Decimal

import pytest

import kitcore
from benchmarks.fake import KEY, tickets
from kitcore import traces

CARD = {"input": "2", "cached": "0.5", "cache_write": "2.5", "output": "10"}
# Each request reports 1,000 tokens in, 800 of them cached, and 50 out.
ONE_CALL = (200 * Decimal(2) + 800 * Decimal("0.5") + 50 * Decimal(10)) / 10**6
# Anthropic also wrote 100 of the other 200 to its cache.
WITH_WRITE = (100 * Decimal(2) + 100 * Decimal("2.5") + 800 * Decimal("0.5") + 50 * Decimal(10)) / 10**6


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("protocol", "style", "cost"),
    [
        ("openai", "openai", ONE_CALL),
        ("hosted_vllm/local", "openai", ONE_CALL),
        ("deepseek/deepseek-chat", "deepseek", ONE_CALL),
        ("openai/deepseek-chat", "deepseek", ONE_CALL),
        ("anthropic", None, WITH_WRITE),
    ],
)
async def test_cost_agrees_with_the_arithmetic(desk, protocol, style, cost, stream, tmp_path):
    model = desk.provider.model(protocol, prices=CARD, stream=stream)
    usage = (await desk.read(orders={"usage": style, "thought": 30}, model=model, trace=tmp_path / "t")).usage
    assert (usage.calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1, 1000, 800, 50)
    assert usage.cost == cost
    assert protocol == "anthropic" or usage.reasoning_tokens == 30
    assert traces.summarise(tmp_path / "t").usage == usage


async def test_prices_default_to_litellms_table(desk):
    usage = (await desk.read()).usage
    import litellm

    listed = {
        key: Decimal(str(value))
        for key, value in litellm.model_cost["gpt-4o-mini"].items()
        if "cost" in key and isinstance(value, float)
    }
    input_cost = 200 * listed["input_cost_per_token"] + 800 * listed["cache_read_input_token_cost"]
    assert usage.cost == input_cost + 50 * listed["output_cost_per_token"] > 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("protocol", ["openai", "hosted_vllm/local", "deepseek/deepseek-chat"])
async def test_no_usage_is_unknown_and_not_zero(desk, protocol, stream):
    result = await desk.read(orders={"usage": "none"}, model=desk.provider.model(protocol, prices=CARD, stream=stream))
    usage = result.usage
    assert (result.status, usage.input_tokens, usage.output_tokens, usage.cost) == ("ok", None, None, None)


async def test_no_price_is_unknown_and_refuses_a_cost_cap(desk):
    model = desk.provider.model("openai/unheard-of")
    usage = (await desk.read(model=model)).usage
    assert (usage.input_tokens, usage.cost, usage.unpriced) == (1000, None, 1)
    with pytest.raises(kitcore.ConfigError, match="needs a price"):
        await desk.read(model=model, limits=kitcore.Limits(max_cost=1))
    assert len(desk.log) == 1


@pytest.mark.parametrize(("fault", "priced"), [("unknown_label", 2), ("500", 1)])
async def test_failed_attempts_are_on_the_bill(desk, short_pauses, fault, priced):
    usage = (await desk.read(orders={"fault": fault, "times": 1}, model=desk.provider.model(prices=CARD))).usage
    assert (usage.calls, usage.unpriced, usage.cost) == (2, 2 - priced, priced * ONE_CALL)


async def test_concurrency_cannot_pass_max_calls(desk):
    limits = kitcore.Limits(max_calls=7)
    results, error = await desk.read_all(desk.documents(40, delay=0.1), limits=limits, concurrency=32)
    assert ([result.status for result in results], type(error), len(desk.log)) == (["ok"] * 7, kitcore.BudgetError, 7)


async def test_concurrency_cannot_pass_max_cost(desk):
    model, limits = desk.provider.model(prices=CARD), kitcore.Limits(max_cost=0.03)
    results, error = await desk.read_all(desk.documents(40, delay=0.05), model=model, limits=limits, concurrency=32)
    assert isinstance(error, kitcore.BudgetError)
    assert Decimal("0.01") < sum(result.usage.cost for result in results) == len(desk.log) * ONE_CALL <= Decimal("0.03")


async def test_an_attempt_with_no_usage_keeps_its_whole_reservation(desk):
    previews, model = [], desk.provider.model(prices=CARD)
    documents = desk.documents(9, usage="none")
    await desk.read_all(documents[:1], model=model, dry_run=previews.append)
    limits = kitcore.Limits(max_cost=previews[0]["most_cost"] * Decimal("3.5"))
    _, error = await desk.read_all(documents, model=model, limits=limits)
    assert (type(error), len(desk.log)) == (kitcore.BudgetError, 3)


async def test_the_daily_cap_is_shared_through_the_cache_file(desk, tmp_path):
    options = {"limits": kitcore.Limits(daily_calls=5), "cache": tmp_path / "cache.db"}
    documents = desk.documents(9)
    assert (await desk.read_all(documents[:3], **options))[1] is None
    results, error = await desk.read_all(documents[3:], **options)
    assert (len(results), type(error), len(desk.log)) == (2, kitcore.BudgetError, 5)
    with pytest.raises(kitcore.ConfigError, match="cache="):
        await desk.read(limits=options["limits"])


@pytest.mark.parametrize("kind", tickets.KINDS)
async def test_a_dry_run_shows_the_real_request_and_sends_and_writes_nothing(desk, kind, tmp_path):
    previews = []
    await desk.read(kind, dry_run=previews.append, cache=tmp_path / "cache.db", trace=tmp_path / "trace")
    assert (desk.log, list(tmp_path.iterdir())) == ([], [])
    await desk.read(kind)
    [preview], [sent] = previews, desk.log
    for part in ("messages", "response_format", "max_tokens"):
        assert preview["request"][part] == sent["body"][part]
    assert min(preview["tokens"][part] for part in ("instructions", "passages", "schema", "reply")) > 0
    assert 0 < preview["cost"] < preview["most_cost"]
    assert KEY not in repr(preview)


async def test_a_dry_run_shows_the_models_parameters_but_no_secret_among_them(desk):
    previews, params = [], {"temperature": 0.7, "extra_headers": {"X-Team": "desk", "Authorization": "Basic abc"}}
    await desk.read(model=desk.provider.model(params=params), dry_run=previews.append)
    [request] = [preview["request"] for preview in previews]
    assert (request["temperature"], request["extra_headers"]) == (0.7, {"X-Team": "desk", "Authorization": "[secret]"})


async def test_a_trace_has_each_stage_and_attempt_and_no_text(desk, short_pauses, tmp_path):
    await desk.read(orders={"fault": "unknown_label", "times": 1}, trace=tmp_path / "trace")
    text = (tmp_path / "trace").read_text()
    spans = [json.loads(line) for line in text.splitlines()]
    assert [(span["stage"], span["outcome"]) for span in spans] == [
        ("ask", "ok"), ("attempt", "invalid"), ("attempt", "ok"), ("read", "ok"), ("decide", "ok"), ("document", "ok"),
    ]  # fmt: skip
    assert all(span.keys() >= {"v", "run_id", "doc_id", "start", "duration_ms"} for span in spans)
    assert spans[2]["gen_ai.usage.cache_read.input_tokens"] == 800
    assert not any(private in text for private in ("parcel", desk.tag, KEY))
