"""Each vendor's own ways, on its own litellm route, with the bodies that it documents."""

import asyncio
import json
import time
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel

import kitcore
from benchmarks.fake import tickets
from kitcore.providers import open_readers
from kitcore.providers.llm.guard import Channel
from kitcore.providers.prices import listed, listed_card
from tests.providers.vendors import USAGE, Error, Says

pytestmark = pytest.mark.usefixtures("short_pauses")
OPENAI, CLAUDE, GEMINI = "openai/gpt-6-luna", "anthropic/claude-haiku-4-5", "gemini/gemini-3.5-flash"
ROUTER, QWEN, GROQ = "openrouter/our/model", "dashscope/qwen-flash", "groq/openai/gpt-oss-20b"
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."


def openai_error(status, message, code, **more):
    return Error(status, {"error": {"message": message, "type": code, "param": None, "code": code, **more}})


def claude_error(message):
    return Error(400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}})


def gemini_error(status, message, *details):
    name = "RESOURCE_EXHAUSTED" if status == 429 else "INVALID_ARGUMENT"
    return Error(status, {"error": {"code": status, "message": message, "status": name, "details": details}})


def gemini_quota(quota, delay):
    failure = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]}
    return gemini_error(
        429, OVER_QUOTA, failure, {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}
    )


def router_error(status, message, metadata, **headers):
    return Error(status, {"error": {"code": status, "message": message, "metadata": metadata}}, headers)


FINAL = {
    "OpenAI's credit": (OPENAI, openai_error(429, OVER_QUOTA, "insufficient_quota"), "Top it up"),
    "Anthropic's credit": (CLAUDE, claude_error("Your credit balance is too low to access the API."), "Top it up"),
    "Anthropic's limit": (CLAUDE, claude_error("You have reached your specified API usage limits."), "Top it up"),
    "Gemini's day": (GEMINI, gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "2s"), "Top it up"),
    "Gemini's prepayment": (GEMINI, gemini_error(429, "Your prepayment credits are depleted."), "Top it up"),
    "Gemini's key": (GEMINI, gemini_error(400, "API key expired. Please renew the API key."), "api_key"),
    "OpenRouter's credit": (ROUTER, router_error(402, "Insufficient credits.", {}), "Top it up"),
    "DashScope's trial": (QWEN, openai_error(429, "Free allocated quota exceeded.", "insufficient_quota"), "Top it up"),
}
TOKEN_LIMIT = f"{OVER_QUOTA} For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit"
PASSING = {
    "DashScope's minute": (QWEN, openai_error(429, OVER_QUOTA, "insufficient_quota")),
    "DashScope as OpenAI": ("openai/qwen-flash", openai_error(429, TOKEN_LIMIT, "insufficient_quota")),
    "OpenRouter's hold": (ROUTER, router_error(402, "Retry later.", {"reason": "in_flight_budget_exhausted"})),
}
FLAGGED = {"reasons": ["harassment"], "flagged_input": "Returned: insufficient balance"}
ONE_DOCUMENT = {
    "OpenRouter's moderation": (ROUTER, router_error(403, "Your input was flagged.", FLAGGED), "filtered"),
    "OpenAI's minute": (
        OPENAI,
        openai_error(429, "Request too large for it on tokens per min (TPM): Limit 30000.", "rate_limit_exceeded"),
        "too_long",
    ),
    "Gemini's window": (
        GEMINI,
        gemini_error(400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
        "too_long",
    ),
    "Ollama's window": (
        "ollama_chat/ours",
        Error(400, {"error": "the input length exceeds the context length"}),
        "too_long",
    ),
}


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)


def outcomes(events):
    return [event["outcome"] for event in events if event["stage"] == "attempt"]


@pytest.mark.parametrize("stream", [False, True])
@cases(FINAL)
async def test_what_is_final_stops_the_run_after_one_request(vendor, case, stream):
    name, error, advice = case
    vendor.script = lambda _: error
    with pytest.raises(kitcore.ProviderError, match=advice):
        await vendor.read(name, stream=stream)
    assert len(vendor.bodies) == 1


@pytest.mark.parametrize("stream", [False, True])
@cases(PASSING)
async def test_what_passes_is_waited_out(vendor, case, stream):
    name, error = case
    vendor.script, events = [error], []
    assert (await vendor.read(name, stream=stream, trace=events.append)).status == "ok"
    assert outcomes(events) == ["rate_limit", "ok"]


@pytest.mark.parametrize("stream", [False, True])
@cases(ONE_DOCUMENT)
async def test_one_documents_trouble_is_not_retried_and_stops_no_run(vendor, case, stream):
    name, error, outcome = case
    vendor.script, events = [error], []
    assert (await vendor.read(name, stream=stream, trace=events.append)).status == "review"
    assert outcomes(events) == [outcome]


@pytest.mark.parametrize(
    ("name", "error"),
    [
        (GEMINI, gemini_quota("GenerateRequestsPerMinutePerProjectPerModel", "0.8s")),
        (ROUTER, router_error(402, "Retry later.", {"reason": "in_flight_budget_exhausted"}, **{"Retry-After": "0.8"})),
    ],
)
async def test_the_wait_that_is_asked_for_is_kept(vendor, name, error):
    times = []
    vendor.script = lambda _: times.append(time.monotonic()) or (len(times) == 1 and error)
    assert (await vendor.read(name)).status == "ok"
    assert times[1] - times[0] >= 0.8


class Spare:
    async def read(self, passages):
        return [kitcore.Reading(label="replace") for _ in passages]

    async def fill(self, schema, text):
        return {"label": "replace"}


@pytest.mark.parametrize("options", [{"usecase": tickets.Tickets}, {"schema": tickets.Verdict}], ids=["labels", "page"])
@pytest.mark.parametrize("cause", ["empty account", "refused key", "long pause", "budget"])
async def test_the_next_reader_stands_in_with_a_warning(vendor, options, cause):
    errors = {
        "empty account": FINAL["OpenAI's credit"][1],
        "refused key": openai_error(401, "Incorrect API key provided.", "invalid_api_key"),
        "long pause": Error(429, {"error": {"message": "Rate limit reached."}}, {"Retry-After": "86400"}),
    }
    vendor.script = lambda _: errors[cause]
    limits = kitcore.Limits(max_calls=0 if cause == "budget" else None)
    kind = "schema" if "schema" in options else "usecase"
    async with kitcore.Kit(model=[vendor.model(OPENAI), Spare()], limits=limits, **options) as kit:
        results = [await kit.read(tickets.document(kind, text)) for text in ("One.", "Two.")]
    for result in results:
        assert (result.status, result.answer.label) == ("ok", "replace")
        assert [warning.code for warning in result.warnings] == ["reader_skipped"]
    assert sum(result.usage.calls for result in results) == len(vendor.bodies) == int(cause != "budget")


@pytest.mark.parametrize("keys", [6, 100])
async def test_claude_has_room_for_its_tool_call(vendor, keys):
    labels = json.dumps({str(n + 1): "refund" for n in range(keys)})
    vendor.script = lambda body: Says(labels) if body["max_tokens"] >= 23 + 20 * keys else Says("{}", "length")
    result = await vendor.read(CLAUDE, *(f"Note {n}." for n in range(keys)))
    assert (result.status, result.usage.calls) == ("ok", 1)


async def test_a_raised_cap_is_remembered_for_labels(vendor):
    vendor.script = lambda body: body["max_tokens"] < 2000 and Says("{}", "length")
    assert [result.usage.calls for result in await vendor.read_two(CLAUDE)] == [2, 1]


def cap_in(body):
    places = body | body.get("options", {}) | body.get("generationConfig", {})
    names = ("max_tokens", "max_completion_tokens", "num_predict", "max_output_tokens", "maxOutputTokens")
    return next(places[name] for name in names if name in places)


@pytest.mark.parametrize(
    ("name", "cap", "sent"),
    [
        (GROQ, 4096, {"reasoning_effort": "low"}),
        ("ollama_chat/gpt-oss:20b", 4096, {"think": "low"}),
        ("ollama_chat/qwen3:8b", 1024, {"think": False}),
        ("hosted_vllm/Qwen/Qwen3-32B", 1024, {}),
        (GEMINI, 4096, {}),
        ("azure/ours", 1024, {}),
        (OPENAI, 1024, {"reasoning_effort": "none"}),
        ("abliteration/abliterated-model-large-v2", 4096, {"reasoning_effort": "minimal"}),
    ],
)
async def test_a_model_that_may_reason_has_room_to(vendor, name, cap, sent):
    result = await vendor.read(name)
    [body] = vendor.bodies
    assert (result.status, cap_in(body), {key: body.get(key) for key in sent}) == ("ok", cap, sent)


async def test_the_users_cap_is_kept(vendor):
    await vendor.read(GROQ, limits=kitcore.Limits(max_output_tokens=60))
    assert cap_in(vendor.bodies[0]) == 60


async def test_an_azure_deployment_that_reasons_is_learnt(vendor):
    def deployment(body):
        for name in ("max_tokens", "temperature", "logprobs"):
            if name in body:
                message = f"Unsupported parameter: '{name}' is not supported with this model."
                return openai_error(400, message, "unsupported_parameter")
        thought = USAGE | {"completion_tokens_details": {"reasoning_tokens": 40}}
        return Says(usage=thought) if cap_in(body) > 1500 else Says("", "length", thought)

    vendor.script = deployment
    assert [(result.status, result.usage.calls) for result in await vendor.read_two("azure/ours")] == [
        ("ok", 3),
        ("ok", 1),
    ]


@pytest.mark.parametrize(
    ("generated", "outcome", "growth"),
    [
        ("max completion tokens reached before generating a valid document", "truncated", 2),
        ("", "truncated", 2),
        ("{no", "invalid", 1),
    ],
)
async def test_groqs_own_check_of_the_reply_is_asked_again(vendor, generated, outcome, growth):
    vendor.script = [openai_error(400, "Failed to validate JSON.", "json_validate_failed", failed_generation=generated)]
    events = []
    assert (await vendor.read(GROQ, trace=events.append)).status == "ok"
    assert outcomes(events) == [outcome, "ok"]
    assert cap_in(vendor.bodies[1]) == growth * cap_in(vendor.bodies[0])


@pytest.mark.parametrize("status", [400, 500])
async def test_ollamas_refusal_to_stop_thinking_is_learnt(vendor, status):
    refusal = Error(status, {"error": 'invalid think value: "none" (must be "high", "medium", "low")'})
    vendor.script = lambda body: not body.get("think") and refusal
    assert [result.usage.calls for result in await vendor.read_two("ollama_chat/ours")] == [2, 1]


@pytest.mark.parametrize("stream", [False, True])
async def test_ollama_is_asked_nothing_else_and_told_not_to_cut(vendor, stream):
    result = await vendor.read(f"ollama_chat/new-{stream}", stream=stream, profile={"context_window": 16384})
    await asyncio.sleep(0.2)  # litellm prices a reply after it has returned it
    [body] = vendor.bodies
    assert (result.status, result.usage.cost, vendor.paths) == ("ok", None, ["/api/chat"])
    assert (body["truncate"], body["shift"], body["options"]["num_ctx"]) == (False, False, 16384)


async def test_a_cap_that_vllm_has_no_room_for_is_lowered(vendor):
    message = "This model's maximum context length is 4096 tokens. However, you requested 4300 tokens."
    vendor.script = lambda body: (
        openai_error(400, message, "BadRequestError") if cap_in(body) > 3900 else Says('{"label": "refund"}')
    )
    result = await kitcore.read("A late parcel.", schema=tickets.Verdict, model=vendor.model("hosted_vllm/ours"))
    assert (result.status, list(map(cap_in, vendor.bodies))) == ("ok", [4096, 2048])


async def test_a_call_to_gemini_does_not_hide_openais_refusals(vendor):
    await vendor.read(GEMINI)
    vendor.script, events = [Says("", message={"refusal": "I cannot help with that."})], []
    await vendor.read(OPENAI, stream=True, trace=events.append)
    assert outcomes(events) == ["refused"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("more", "cost"),
    [({}, "0.0123"), ({"is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, "0.2123")],
)
async def test_openrouters_own_figure_is_the_cost(vendor, stream, more, cost):
    vendor.script = [Says(usage=USAGE | {"cost": 0.0123} | more)]
    assert (await vendor.read(ROUTER, stream=stream)).usage.cost == Decimal(cost)


def priced(info, ending=""):
    return 1000 * Decimal(str(info[f"input_cost_per_token{ending}"])) + 50 * Decimal(
        str(info[f"output_cost_per_token{ending}"])
    )


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("served", "ending"), [("flex", "_flex"), ("default", ""), ("priority", "_priority")])
async def test_the_tier_that_served_the_request_prices_it(vendor, served, ending, stream):
    vendor.script = [Says(top={"service_tier": served})]
    result = await vendor.read(OPENAI, params={"service_tier": "flex"}, stream=stream)
    assert result.usage.cost == priced(listed(OPENAI), ending)


async def test_a_price_by_the_prompts_length_is_used(vendor):
    short, long = listed(QWEN)["tiered_pricing"]
    assert (await vendor.read(QWEN)).usage.cost == priced(short)
    assert listed_card(QWEN).cost(300_000, 0) == 300_000 * Decimal(str(long["input_cost_per_token"]))


@pytest.mark.parametrize(("day", "hour", "is_off_peak"), [(4, 2, False), (4, 5, True), (4, 23, True), (2, 2, True)])
async def test_deepseek_costs_less_off_peak(vendor, monkeypatch, day, hour, is_off_peak):
    class Clock:
        def now(_):
            return datetime(2027, 1, day, hour, tzinfo=UTC)

    monkeypatch.setattr("kitcore.providers.llm.bill.datetime", Clock)
    info = listed(name := "deepseek/deepseek-v4-flash")
    assert (await vendor.read(name)).usage.cost == priced(info["off_peak_pricing"] if is_off_peak else info)


class Card(BaseModel):
    kind: Literal["card"]
    paid: date | None = None
    amount: Decimal | None = None


class Cash(BaseModel):
    kind: Literal["cash"]


class Part(BaseModel):
    note: str | None = None
    payment: Card | Cash | None = None
    parts: list["Part"] = []


async def filled(vendor, *replies):
    vendor.script = [Says(reply) for reply in replies]
    async with open_readers([vendor.model(OPENAI)], {}, 1) as [reader]:
        report = await reader.fill(Part, "A page.")
    return report.value, report.usage.calls


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ('{"note": "two\nlines\tand a tab"}', Part(note="two\nlines\tand a tab")),
        ('{"note": "null", "payment": "null"}', Part()),
        ('{"note": "Null"}', Part(note="Null")),
        (
            '{"parts": [{"parts": [{"payment": {"kind": "card", "amount": 12345678901234567.89}}]}]}',
            Part(parts=[Part(parts=[Part(payment=Card(kind="card", amount="12345678901234567.89"))])]),
        ),
    ],
)
async def test_what_has_one_reading_is_mended_at_any_depth(vendor, reply, value):
    assert await filled(vendor, reply) == (value, 1)


@pytest.mark.parametrize(
    "reply",
    [
        '{"payment": {"kind": "card", "paid_on": "2026-01-02"}}',
        '{"payment": {"kind": "card", "paid": 0}}',
        '{"parts": [{"parts": [{"Note": "x"}]}]}',
        '{"parts": [{"parts": [{"payment": {"kind": "card", "paid": 0}}]}]}',
    ],
)
async def test_what_pydantic_would_misread_is_asked_again_at_any_depth(vendor, reply):
    assert await filled(vendor, reply, '{"note": "right"}') == (Part(note="right"), 2)


async def test_a_fence_inside_a_string_is_text(vendor):
    note = '```json\n{"note": "other"}\n```'
    vendor.script = [Says(f"```json\n{json.dumps({'note': note})}\n```")]
    async with open_readers([vendor.model(OPENAI, profile={"modes": ["md_json"]})], {}, 1) as [reader]:
        assert (await reader.fill(Part, "A page.")).value.note == note


def stopped_at(page, item, count):
    channel, reply = Channel(page), '{"lines": [' + f"{item}, " * count
    return next((start for start in range(0, len(reply), 5) if channel.add(reply[start : start + 5])), None)


PEN = '{"item": "Pen", "amount": "1.50"}'
RECEIPT = "Corner Shop\n" + "".join(f"Thing {n}  {n}.25\n" for n in range(2, 30)) + "Pen 1.50\n"


@pytest.mark.parametrize(
    "item", [PEN, '"late"', "0", json.dumps({"item": "Pen", "about": "A blue one. " * 5 + "x" * 150})]
)
def test_a_list_that_the_page_cannot_account_for_is_stopped_early(item):
    assert stopped_at(RECEIPT, item, 3000) < max(1600, 20 * len(item))


@pytest.mark.parametrize(
    ("page", "item"),
    [
        ("Pen 1.50\n" * 400, PEN),
        ("Pen 1,50; " * 400, PEN),
        ("".join(f"A{n}\n" for n in range(400)), '{"checked": true}'),
    ],
    ids=["lines", "one line", "worked out"],
)
def test_a_list_that_the_page_accounts_for_runs_to_its_end(page, item):
    assert stopped_at(page, item, 400) is None
