"""Each fault over real HTTP: on both protocols, for a use case and for schema=, streamed and not."""

import json
import logging
import pickle
import traceback

import pytest

import kitcore
from benchmarks.fake import KEY, script, tickets

pytestmark = pytest.mark.usefixtures("short_pauses")
WAYS = [(protocol, kind, kind == "schema") for protocol in ("openai", "anthropic") for kind in ("usecase", "schema")]
STREAMED = [(protocol, kind, True) for protocol, kind, _ in WAYS]


def ways(listed):
    return pytest.mark.parametrize(("protocol", "kind", "stream"), listed)


@pytest.fixture
def read(desk, protocol, kind, stream, tmp_path):
    async def read(fault, times=1, **limits):
        model, orders = desk.provider.model(protocol, stream=stream), {"fault": fault, "times": times}
        return await desk.read(kind, orders, model=model, limits=kitcore.Limits(**limits), trace=tmp_path / "trace")

    return read


def outcomes(tmp_path):
    spans = map(json.loads, (tmp_path / "trace").read_text().splitlines())
    return [span["outcome"] for span in spans if span["stage"] == "attempt"]


def assert_right(result):
    assert (result.status, result.answer.label) == ("ok", "refund")
    assert getattr(result.answer, "topics", ["post", "fees"]) == ["post", "fees"]


def assert_unanswered(result, kind, why):
    if kind == "schema":
        assert (result.status, result.answer) == ("failed", None)
        assert why in result.error
    else:
        assert (result.status, result.readings[0].label, result.review[0].code) == ("review", None, "model_failed")
        assert why in result.review[0].reason


@ways(WAYS)
@pytest.mark.parametrize("fault", ["none", *script.REPAIRABLE])
async def test_an_answer_with_one_possible_reading_takes_one_request(desk, read, fault, stream):
    assert_right(await read(fault))
    assert await desk.ends() == ["client_closed" if fault == "padding_after" and stream else "served"]


@ways(STREAMED)
@pytest.mark.parametrize("fault", [name for name in script.ENDLESS if name.startswith("endless")])
async def test_a_runaway_is_hung_up_on_and_asked_again(desk, read, fault, tmp_path):
    assert_right(await read(fault, max_output_tokens=4096))
    assert await desk.ends() == ["client_closed", "served"]
    assert outcomes(tmp_path) == ["runaway", "ok"]


@ways(STREAMED)
@pytest.mark.parametrize(
    ("fault", "limit"),
    [("never", "first_event"), ("keepalive", "first_event"), ("stall", "idle"), ("drip", "deadline")],
)
async def test_each_time_limit_hangs_up(desk, read, fault, limit, tmp_path):
    await read("none", times=0)  # a first request loads code, which must not count against so short a limit
    (tmp_path / "trace").unlink()
    assert_right(await read(fault, times=2, **{limit: 1}))
    assert (await desk.ends())[1:] == ["client_closed", "served"]
    assert outcomes(tmp_path) == [limit, "ok"]


@ways([way for way in WAYS if not way[2]])
@pytest.mark.parametrize("fault", ["never", "keepalive", "stall"])
async def test_an_unstreamed_call_has_its_time_limit_too(desk, read, fault, kind):
    await read("none", times=0)
    assert_unanswered(await read(fault, times=2, first_event=1, attempts=1), kind, "Limits.first_event")
    assert await desk.ends() == ["served", "client_closed"]


@ways([way for way in STREAMED if way[1] == "schema"])
async def test_a_rightly_repetitive_answer_is_not_stopped(desk, protocol, kind, stream):
    page = desk.text(fault="long_list", chunks=200, tokens=1500) + "\nlate" * 600
    result = await kitcore.read(page, **desk.options(kind, model=desk.provider.model(protocol)))
    assert result.answer.topics == ["late"] * 600
    assert await desk.ends() == ["served"]


@ways(WAYS)
@pytest.mark.parametrize("fault", script.INVALID)
async def test_an_unusable_reply_is_asked_again_with_the_error(desk, read, fault):
    assert_right(await read(fault))
    first, second = (entry["body"]["messages"] for entry in desk.log)
    assert second[: len(first)] == first
    assert "That cannot be used" in json.dumps(second[-1])


@ways(WAYS)
@pytest.mark.parametrize("fault", [*script.INVALID, "endless_words", "500"])
async def test_one_budget_counts_every_request_and_no_default_is_filled_in(desk, read, fault, kind):
    result = await read(fault, times=99, attempts=3)
    assert_unanswered(result, kind, "no answer in 3 attempts")
    assert len(desk.log) == result.usage.calls == 3


@ways([way for way in WAYS if way[1] == "usecase"])
async def test_an_id_that_was_not_asked_is_an_error(desk, read):
    assert_right(await read("extra_key"))
    assert "99: is not a known key" in json.dumps(desk.log[1]["body"]["messages"][-1])


@ways(WAYS)
@pytest.mark.parametrize("fault", script.PASSING)
async def test_passing_trouble_is_retried_with_the_same_request(desk, read, fault):
    assert_right(await read(fault))
    first, second = desk.log
    assert first["body"] == second["body"]


@ways(WAYS)
@pytest.mark.parametrize(("fault", "why"), [("refusal", "refused"), ("filtered", "filtered"), ("too_long", "too long")])
async def test_a_hopeless_document_says_why_after_one_request(desk, read, fault, why, kind):
    assert_unanswered(await read(fault, times=99), kind, why)
    assert len(desk.log) == 1


@ways(WAYS)
@pytest.mark.parametrize(
    ("fault", "advice"), [("401", "api_key"), ("403", "api_key"), ("404", "api_base"), ("quota", "Top it up")]
)
async def test_what_would_fail_every_document_raises_after_one_request(desk, read, fault, advice):
    with pytest.raises(kitcore.ProviderError, match=advice):
        await read(fault, times=99)
    assert len(desk.log) == 1


@ways(WAYS)
async def test_an_echoed_key_is_nowhere(read, tmp_path, caplog, capfd):
    caplog.set_level(logging.INFO)
    result = await read("echo_key_500", times=99, attempts=1)
    with pytest.raises(kitcore.ProviderError, match=r"\[secret\]") as raised:
        await read("echo_key", times=99)
    with_locals = "".join(traceback.TracebackException.from_exception(raised.value, capture_locals=True).format())
    assert "[secret]" in result.model_dump_json()
    for text in (result.model_dump_json(), with_locals, (tmp_path / "trace").read_text(), caplog.text):
        assert KEY not in text
    assert KEY not in str(capfd.readouterr())


@ways(WAYS)
async def test_a_failure_prints_nothing(read, capfd, caplog):
    await read("500", times=99, attempts=2)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


@pytest.mark.parametrize("kind", tickets.KINDS)
@pytest.mark.parametrize(
    ("protocol", "fault", "refused"),
    [("openai", "no_schemas", 2), ("anthropic", "no_schemas", 1), ("openai/local", "no_max_tokens", 1)],
)
async def test_a_rejected_form_is_replaced_and_remembered(desk, kind, protocol, fault, refused):
    documents, model = desk.documents(3, kind, fault=fault), desk.provider.model(protocol)
    results, _ = await desk.read_all(documents, kind, model=model, concurrency=1)
    assert [(result.status, result.usage.calls) for result in results] == [("ok", 1 + refused), ("ok", 1), ("ok", 1)]
    assert len(desk.log) == 3 + refused


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
async def test_a_token_cap_that_is_too_large_is_lowered_and_remembered(desk, protocol):
    documents, model = desk.documents(2, "schema", most=700), desk.provider.model(protocol)
    results, _ = await desk.read_all(documents, "schema", model=model, concurrency=1)
    assert [(result.status, result.usage.calls) for result in results] == [("ok", 2), ("ok", 1)]
    assert [entry["body"]["max_tokens"] for entry in desk.log[1:]] == [700, 700]


@pytest.mark.parametrize("kind", tickets.KINDS)
async def test_half_of_a_character_fails_its_document_with_no_request(desk, kind):
    result = await kitcore.read(tickets.document(kind, desk.text() + "\ud83d"), **desk.options(kind))
    assert (result.status, result.usage.calls, desk.log) == ("failed", 0, [])


async def test_a_nested_schema_is_sent_flat(desk):
    class Nested(tickets.Verdict):
        ref: tickets.Verdict | str

    await desk.read("schema", schema=Nested)
    assert "$ref" not in json.dumps(desk.log[0]["body"])


@pytest.mark.parametrize(
    ("text", "tokens", "status"),
    [
        (" word" * 3500, 1000, "review"),
        (" word" * 3500, 4000, "ok"),
        (" so" * 4500, 4096, "review"),
        (" word" * 2400, 2050, "review"),
        ("包裹晚到了，请退还运费。" * 600, 1800, "review"),  # noqa: RUF001
        ("包裹晚到了，请退还运费。" * 600, 4500, "ok"),  # noqa: RUF001
    ],
    ids=["most", "none", "a tenth", "to half the window", "Chinese", "Chinese and whole"],
)
async def test_a_prompt_cut_in_silence_is_noticed(desk, text, tokens, status):
    result = await kitcore.read(tickets.document("usecase", desk.text(tokens=tokens) + text), **desk.options())
    assert (result.status, len(desk.log)) == (status, 1)
    assert any(warning.code == "prompt_cut" for warning in result.warnings) == (status == "review")


async def test_the_answer_is_the_users_own_class(desk):
    result = await desk.read("schema")
    assert type(result.answer) is tickets.Ticket
    assert pickle.loads(pickle.dumps(result)) == result
