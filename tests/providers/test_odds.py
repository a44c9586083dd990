"""Log probabilities give a label its confidence."""

import math

import pytest

from tests.providers.vendors import Error, Says

OPENAI = "openai/gpt-6-luna"


def says(*tokens):
    """A token is its text, or a dict of probabilities with the chosen text first."""
    content = []
    for token in tokens:
        odds = token if isinstance(token, dict) else {token: 1}
        top = [{"token": text, "logprob": math.log(chance), "bytes": None} for text, chance in odds.items()]
        content.append(top[0] | {"top_logprobs": top})
    return Says("".join(entry["token"] for entry in content), choice={"logprobs": {"content": content}})


def keyed(*tokens):
    return says('{"', "1", {'":"': 0.6, '":': 0.4}, *tokens, '"}')


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "confidence", "sure", "candidates"),
    [
        (keyed({"refund": 0.97, "ignore": 0.03}), 0.97, True, ()),
        (keyed({"refund": 0.6, "replace": 0.39, "ignore": 0.005}), 0.6, False, ("refund", "replace")),
        (keyed({"re": 0.9, "ign": 0.1}, {"fund": 0.8, "place": 0.2}), 0.72, False, ("refund", "replace", "ignore")),
        (keyed({"ref": 0.5, "refund": 0.3, "Refund": 0.19}, {"und": 0.5, "usal": 0.5}), 0.99, True, ()),
        (keyed({"refund": 0.5, "uns": 0.45, "ignore": 0.05}), 0.5, False, ()),
        (says('{"1"', {': "refund': 0.7, ': "ignore': 0.3}, '"}'), 0.7, False, ("refund", "ignore")),
        (Says(), None, True, ()),
        (Says(choice={"logprobs": {"content": None}}), None, True, ()),
        (Says(choice=keyed({"ignore": 0.5}).choice), None, True, ()),
    ],
    ids=["sure", "rival", "shared start", "spellings", "unsure", "joined", "none", "null", "of another text"],
)
async def test_a_label_is_as_sure_as_its_tokens(vendor, reply, confidence, sure, candidates, stream):
    vendor.script = [reply]
    [reading] = (await vendor.read(OPENAI, stream=stream)).readings
    assert (reading.label, reading.confidence, reading.sure, reading.candidates) == (
        "refund",
        confidence,
        sure,
        candidates,
    )
    assert (vendor.bodies[0]["logprobs"], vendor.bodies[0]["top_logprobs"]) == (True, 5)


async def test_each_passage_has_its_own(vendor):
    vendor.script = [says('{"1":"', {"refund": 0.95}, '","', "2", '":"', {"ignore": 0.55, "replace": 0.45}, '"}')]
    result = await vendor.read(OPENAI, "Repay it.", "Well.")
    assert [(reading.label, reading.confidence) for reading in result.readings] == [("refund", 0.95), ("ignore", 0.55)]


async def test_a_bare_label_may_have_a_space_before_it(vendor):
    vendor.script = [says({" refund": 0.5, "refund": 0.2, " replace": 0.3})]
    result = await vendor.read("openai/local", profile={"bare_label": True})
    assert (result.status, result.readings[0].confidence) == ("review", 0.7)


@pytest.mark.parametrize("kept_in", ["cache", "record"])
async def test_a_stored_reply_is_as_unsure_as_it_was(vendor, tmp_path, kept_in):
    vendor.script = [keyed({"refund": 0.6, "replace": 0.4})]
    first, again = [await vendor.read(OPENAI, **{kept_in: tmp_path / "kept"}) for _ in range(2)]
    assert (again.readings, again.status, len(vendor.bodies)) == (first.readings, "review", 1)


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        *((name, True) for name in ("azure/ours", "deepseek/deepseek-v4-flash", "hosted_vllm/ours")),
        *((name, True) for name in ("xai/grok-4.20-non-reasoning", "openrouter/our/model")),
        *((name, False) for name in ("openai/gpt-6-astra", "anthropic/claude-haiku-4-5", "mistral/mistral-small")),
    ],
)
async def test_they_are_asked_for_where_they_are_given(vendor, name, asked):
    assert (await vendor.read(name)).status == "ok"
    assert ("logprobs" in vendor.bodies[0]) == asked


@pytest.mark.parametrize(
    "refusal",
    [
        Error(403, {"error": {"message": "You are not allowed to request logprobs from this model"}}),
        Error(400, {"error": {"message": "Unsupported parameter: 'logprobs' is not supported with this model."}}),
    ],
)
async def test_a_model_that_refuses_them_is_asked_without(vendor, refusal):
    vendor.script = lambda body: body.get("logprobs") and refusal
    results = await vendor.read_two("openai/ours")
    assert [(result.status, result.usage.calls) for result in results] == [("ok", 2), ("ok", 1)]
