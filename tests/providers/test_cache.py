"""Nothing is paid for twice, and what an earlier release stored still opens."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

import kitcore
from benchmarks.fake import tickets
from kitcore import traces
from kitcore.providers.llm.cache import Cache

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("kind", tickets.KINDS)
async def test_equal_texts_in_flight_share_one_request(desk, kind):
    results, _ = await desk.read_all([tickets.document(kind, desk.text(delay=0.2))] * 8, kind)
    assert ([result.answer.label for result in results], len(desk.log)) == (["refund"] * 8, 1)
    assert sum(result.usage.calls for result in results) == 1


async def test_only_the_passages_not_yet_read_are_sent(desk, tmp_path):
    options = desk.options(cache=tmp_path / "cache.db")
    await kitcore.read(tickets.document("usecase", desk.text("a")), **options)
    await kitcore.read(tickets.document("usecase", desk.text("a"), desk.text("b")), **options)
    assert [entry["tag"][-1] for entry in desk.log] == ["a", "b"]


@pytest.mark.parametrize(
    "change", [{"name": "openai/gpt-4o"}, {"params": {"seed": 1}}, {"profile": {"examples": 1}}, {"profile": "small"}]
)
async def test_whatever_shapes_the_reply_is_in_the_key(desk, tmp_path, change):
    model, cache = desk.provider.model(), tmp_path / "cache.db"
    models = model, replace(model, api_key="another-key"), replace(model, **change)
    assert [(await desk.read(model=each, cache=cache)).usage.calls for each in models] == [1, 0, 1]


async def test_a_failure_is_not_cached(desk, tmp_path):
    options = {"orders": {"fault": "refusal", "times": 1}, "cache": tmp_path / "cache.db"}
    assert [(await desk.read(**options)).status for _ in range(2)] == ["review", "ok"]


async def test_another_programs_file_is_refused_and_left_alone(desk, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "theirs.db")) as db:
        db.execute("CREATE TABLE accounts (id)")
    before = path.read_bytes()
    with pytest.raises(kitcore.StoreError, match=r"theirs\.db"):
        await desk.read(cache=path)
    assert path.read_bytes() == before


async def test_a_tape_answers_without_the_provider(desk, tmp_path):
    orders, tape = {"fault": "unknown_label", "times": 1, "label": "replace"}, tmp_path / "tape.jsonl"
    live = await desk.read(orders=orders, model=desk.provider.model(record=tape))
    again = await desk.read(orders=orders, model=desk.provider.model(replay=tape))
    assert (again, again.answer.label, len(desk.log)) == (live, "replace", 2)
    stale = await desk.read(orders=orders, model=desk.provider.model(replay=tape, profile={"examples": 1}))
    assert [warning.code for warning in stale.warnings] == ["stale_replay"]
    with pytest.raises(kitcore.ProviderError, match="no reply to this request"):
        await desk.read(model=desk.provider.model(replay=tape))


async def test_a_version_1_cache_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "cache.db")) as db:
        db.executescript((STORED / "cache_1.sql").read_text())
    with closing(Cache(tmp_path / "cache.db", dry_run=False)) as cache:
        assert await cache.get(["9cb5"]) == {"9cb5": ("replace", None)}


async def test_a_version_1_tape_and_trace_open(tmp_path):
    model = kitcore.Model("openai/gpt-4o-mini", replay=shutil.copy(STORED / "tape_1.jsonl", tmp_path))
    result = await kitcore.read(tickets.document("usecase", "A late parcel."), usecase=tickets.Tickets, model=model)
    assert (result.answer.label, result.usage.input_tokens) == ("refund", 1000)
    assert traces.summarise(STORED / "trace_1.jsonl").usage == result.usage


class Parcel(BaseModel):
    label: Literal["refund", "replace", "ignore"]


@pytest.mark.parametrize("kind", ["usecase", "schema"])
@pytest.mark.parametrize("kept_in", ["cache", "tape"])
async def test_what_the_first_release_stored_still_answers(tmp_path, kind, kept_in):
    options = {"schema": Parcel} if kind == "schema" else {"usecase": tickets.Tickets}
    if kept_in == "cache":
        with closing(sqlite3.connect(tmp_path / "cache.db")) as db:
            db.executescript((STORED / "cache_1_hits.sql").read_text())
        options |= {"cache": tmp_path / "cache.db", "limits": kitcore.Limits(max_calls=0)}
    tape = STORED / "tape_1_hits.jsonl" if kept_in == "tape" else None
    model = kitcore.Model("openai/gpt-4o-mini", replay=tape)
    result = await kitcore.read(tickets.document(kind, "A late parcel."), model=model, **options)
    assert (result.status, result.answer.label) == ("ok", "refund")
