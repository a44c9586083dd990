"""The cascade, the fan-out and the options, through the public API."""

from pathlib import Path

import anyio
import pytest

import kitcore
from benchmarks.fake import tickets
from kitcore import Reading

ROOT = Path(__file__).parents[1]
GUESS = Reading(label="refund", sure=False, candidates=("refund", "replace"))


class Says:
    def __init__(self, readings, name="first", weak=False):
        self.readings, self.name, self.weak, self.asked = readings, name, weak, []

    async def read(self, passages):
        self.asked += [passage.text for passage in passages]
        return [self.readings[passage.text] for passage in passages]


async def read(*texts, **options):
    return await kitcore.read(tickets.document("usecase", *texts), usecase=tickets.Tickets, **options)


async def test_a_later_reader_gets_only_what_is_unsure_or_failed():
    first = Says({"a": GUESS, "b": Reading(label="ignore"), "c": Reading(error="down")})
    second = Says(dict.fromkeys("abc", Reading(label="replace")), "second")
    result = await read("a", "b", "c", model=[first, second])
    assert second.asked == ["a", "c"]
    assert [reading.reader for reading in result.readings] == ["second", "first", "second"]
    assert (result.status, result.answer.label, result.warnings) == ("ok", "replace", [])


@pytest.mark.parametrize(("said", "status"), [("refund", "ok"), ("ignore", "review")])
async def test_a_weak_reader_settles_a_doubt_only_by_agreeing(said, status):
    result = await read("a", model=[Says({"a": GUESS}), Says({"a": Reading(label=said)}, "second", weak=True)])
    assert (result.status, result.answer.label) == (status, "refund")


async def test_doubt_that_can_change_nothing_flags_nothing():
    model = Says({"sure": Reading(label="replace"), "unsure": GUESS})
    assert (await read("sure", "unsure", model=model)).status == "ok"
    assert [doubt.field for doubt in (await read("unsure", "sure", model=model)).review] == ["label"]


@pytest.mark.parametrize("readings", [{}, {"a": Reading(label="furious")}], ids=["raises", "invents a label"])
async def test_a_broken_reader_leaves_the_neutral_answer_in_review(readings):
    result = await read("a", model=Says(readings))
    assert (result.status, result.answer.label, result.warnings[0].code) == ("review", "ignore", "model_failed")


async def test_one_slow_document_holds_up_no_other_and_a_stream_is_not_read_far_ahead():
    release, taken = anyio.Event(), []

    class Slow:
        async def read(self, passages):
            if passages[0].text == "0":
                await release.wait()
            return [Reading(label="refund")]

    documents = (taken.append(n) or tickets.document("usecase", str(n)) for n in range(200))
    async with kitcore.read_many(documents, usecase=tickets.Tickets, model=Slow(), concurrency=2) as results:
        first = [(await anext(results)).id for _ in range(100)]
        assert "0" not in first and len(taken) < 120
        release.set()
        assert sorted([*first, *[result.id async for result in results]], key=int) == list(map(str, range(200)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modle": "none"}, "Unknown option"),
        ({"concurrency": 0}, "at least 1"),
        ({"schema": tickets.Ticket}, "need a litellm model"),
        ({"model": ["openai/a", "anthropic/b"], "api_key": "k"}, "wrong provider"),
        ({"usecase": "nonesuch"}, "nonesuch"),
        ({"rulebook": {"lapsing_dayz": 3}}, "lapsing_dayz"),
        ({"as_of": "soon"}, "2026-08-20"),
    ],
)
async def test_misuse_raises_and_says_what_to_do(options, message):
    with pytest.raises(kitcore.ConfigError, match=message):
        await kitcore.read("Some text.", **options)


async def test_a_key_in_the_environment_picks_no_provider(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    assert (await read("Repay me.")).readings[0].reader == "embedded"


@pytest.mark.parametrize("name", ["state", "cache", "trace", "examples"])
async def test_a_switch_in_place_of_a_path_is_refused(name):
    with pytest.raises(kitcore.ConfigError, match=f"{name}= takes a file's path"):
        await kitcore.read("Some text.", **{name: True})


async def test_a_label_that_either_unsure_reader_left_open_stays_open():
    other = Reading(label="ignore", sure=False, candidates=("ignore", "refund"))
    result = await read("a", model=[Says({"a": GUESS}), Says({"a": other}, "second")])
    assert result.readings[0].candidates == ("refund", "replace", "ignore")
