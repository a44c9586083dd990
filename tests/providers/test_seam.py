"""Each library does its own job, and a page that does not fit is given back to be split."""

import json
import traceback
from contextlib import asynccontextmanager

import instructor
import pytest
from pydantic import field_validator

import kitcore
from benchmarks.fake import tickets
from kitcore.providers import open_readers
from kitcore.providers.llm import call, prompt
from kitcore.providers.profiles import profile_of


@asynccontextmanager
async def reader_of(model, **options):
    async with open_readers([model], options, 4) as [reader]:
        yield reader


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
@pytest.mark.parametrize("kind", tickets.KINDS)
async def test_instructor_judges_the_providers_own_response(desk, monkeypatch, protocol, kind):
    real, seen = instructor.ResponseSchema.from_response.__func__, []

    def from_response(cls, response, **settings):
        seen.append(response)
        return real(cls, response, **settings)

    monkeypatch.setattr(instructor.ResponseSchema, "from_response", classmethod(from_response))
    model = desk.provider.model(protocol, stream=False)
    result = await desk.read(kind, {"fault": "unknown_label", "times": 1}, model=model)
    assert (result.status, result.answer.label) == ("ok", "refund")
    assert [("refunds" in str(response), response.usage.prompt_tokens) for response in seen] == [
        (True, 1000),
        (False, 1000),
    ]


async def test_a_validator_runs_once_a_reply_and_under_instructor(desk):
    callers = []

    class Checked(tickets.Verdict):
        @field_validator("label")
        @classmethod
        def _is_no_refund(cls, label):
            callers.append(any("/instructor/" in frame.filename for frame in traceback.extract_stack()))
            if len(callers) == 1:
                raise ValueError("look again")
            return label

    async with reader_of(desk.provider.model()) as reader:
        report = await reader.fill(Checked, desk.text())
    assert (type(report.value), report.usage.calls, callers) == (Checked, 2, [True, True])
    assert "look again" in desk.log[1]["body"]["messages"][-1]["content"]


async def test_tenacity_waits_only_for_the_providers_trouble(desk, monkeypatch):
    waits = []
    monkeypatch.setattr("kitcore.providers.llm.call.BACKOFF", lambda state: waits.append(state.attempt_number) or 0)
    await desk.read(orders={"n": "a", "fault": "unknown_label", "times": 2})
    await desk.read(orders={"n": "b", "fault": "500", "times": 2})
    assert waits == [1, 2]


async def test_an_error_that_stops_the_run_carries_what_was_spent(desk):
    model = desk.provider.model(profile={"passages_per_call": 1})
    passages = [kitcore.Passage(tickets.WISH, text) for text in (desk.text("a"), desk.text("b", fault="401"))]
    async with reader_of(model) as reader:
        with pytest.raises(kitcore.ProviderError) as raised:
            await reader.read(passages)
    assert (raised.value.usage.calls, raised.value.usage.input_tokens) == (2, 1000)


async def test_a_dry_run_of_a_page_fails_with_its_own_code(desk):
    result = await desk.read("schema", dry_run=lambda _: None)
    assert (result.status, [warning.code for warning in result.warnings], result.usage.calls) == (
        "failed",
        ["dry_run"],
        0,
    )


@pytest.mark.parametrize(
    ("orders", "words", "profile", "limits", "caps"),
    [
        ({}, 110_000, {}, {}, []),
        ({}, 2000, {"context_window": 4096}, {}, []),
        ({"fault": "too_long"}, 0, {}, {}, [4096]),
        ({"tokens": 1000}, 3500, {}, {}, [4096]),
        ({"tokens": 1000, "fault": "only_prose"}, 3500, {}, {}, [4096]),
        ({"fault": "cut_at_cap"}, 0, {}, {}, [4096, 8192, 16384]),
        ({"fault": "cut_at_cap"}, 0, {}, {"max_output_tokens": 500}, [500]),
        ({"fault": "cut_at_cap", "tokens": 4096 - 50}, 3000, {}, {}, [4096]),
    ],
    ids=["table", "profile", "refused", "cut", "cut and unusable", "largest cap", "user's cap", "window full"],
)
async def test_a_page_that_does_not_fit_is_too_long(desk, orders, words, profile, limits, caps):
    async with reader_of(desk.provider.model(profile=profile), limits=kitcore.Limits(**limits)) as reader:
        with pytest.raises(kitcore.TooLong) as raised:
            await reader.fill(tickets.Ticket, desk.text(**orders) + " word" * words)
    assert [entry["body"]["max_tokens"] for entry in desk.log] == caps
    assert raised.value.usage.calls == len(caps)


async def test_the_cap_leaves_the_prompt_its_share_of_a_small_window(desk):
    await desk.read("schema", model=desk.provider.model(profile={"context_window": 4096}))
    assert desk.log[0]["body"]["max_tokens"] == 2048


async def test_a_cap_that_had_to_be_raised_is_remembered(desk):
    documents = [desk.text("a", fault="cut_at_cap", times=1), desk.text("b")]
    await desk.read_all(documents, "schema", concurrency=1)
    assert [entry["body"]["max_tokens"] for entry in desk.log] == [4096, 8192, 8192]


async def test_a_page_longer_than_the_window_is_read_in_parts(desk):
    page = "\n\n".join(desk.text(n) + " word" * 1000 for n in range(4))
    result = await kitcore.read(
        page, schema=tickets.Verdict, model=desk.provider.model(profile={"context_window": 4096})
    )
    assert (result.status, result.answer.label, len(desk.log)) == ("ok", "refund", 4)


@pytest.mark.parametrize("mode", ["JSON_SCHEMA", "TOOLS", "MD_JSON"])
def test_each_request_is_instructors_own_whatever_became_of_the_last(mode, desk):
    profile, mode = profile_of(desk.provider.model()), instructor.Mode[mode]
    passage = kitcore.Passage(tickets.WISH, "Repay me at once.")
    for asked in (prompt.for_passages([passage], profile), prompt.for_page(tickets.Ticket, "A page.", profile)):
        wanted = json.dumps(call._by_instructor(asked.shape, mode, asked.messages), sort_keys=True)
        for _ in range(2):
            prepared = call._prepared(asked, mode)
            assert json.dumps(prepared, sort_keys=True) == wanted
            for part in (*prepared["messages"], *prepared.get("tools", ()), prepared.get("response_format", {})):
                part.clear()
