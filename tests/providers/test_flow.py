"""The cap, slowing down, stopping, and leaving early."""

import asyncio
import itertools
import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import anyio
import pytest

import kitcore
from benchmarks.fake import tickets
from kitcore.providers.llm import flow
from kitcore.providers.llm.seam import Reply


@pytest.mark.parametrize("kind", tickets.KINDS)
async def test_the_cap_is_reached_and_never_passed(desk, kind):
    results, _ = await desk.read_all(desk.documents(24, kind, delay=0.3), kind, concurrency=4)
    assert [result.status for result in results] == ["ok"] * 24
    assert max(entry["open"] for entry in desk.log) == 4


async def test_separate_reads_on_one_kit_share_its_cap(desk):
    async with kitcore.Kit(**desk.options(concurrency=2)) as kit:
        await asyncio.gather(*map(kit.read, desk.documents(8, delay=0.2)))
    assert max(entry["open"] for entry in desk.log) == 2


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
@pytest.mark.parametrize("fault", ["429", "503"])
async def test_retry_after_is_honoured(desk, protocol, fault):
    await desk.read(orders={"fault": fault, "times": 1, "after": 1.2}, model=desk.provider.model(protocol))
    first, second = desk.log
    assert second["start"] - first["start"] >= 1.2


async def test_a_429_slows_every_task_and_the_run_recovers(desk):
    limited = tickets.document("usecase", desk.text("x", fault="429", times=1, after=2))
    results, _ = await desk.read_all([limited, *desk.documents(40, delay=0.4)], concurrency=6)
    [at, _] = [entry["start"] for entry in desk.log if entry["tag"].endswith("x")]
    later = [entry for entry in desk.log if entry["start"] > at + 0.8]
    assert [result.status for result in results] == ["ok"] * 41
    assert later[0]["start"] >= at + 2
    assert max(entry["open"] for entry in later) == 6


async def test_a_pause_longer_than_the_deadline_stops_the_run(desk):
    with pytest.raises(kitcore.ProviderError, match="pause of 86400 s"):
        await desk.read(orders={"fault": "429", "after": 86400})


@pytest.mark.parametrize("limits", [{"requests_per_minute": 240}, {"tokens_per_minute": 240 * 1050}])
async def test_rates_a_minute_space_the_requests(desk, limits):
    await desk.read_all(desk.documents(6), limits=kitcore.Limits(**limits), concurrency=1)
    starts = [entry["start"] for entry in desk.log]
    assert starts[-1] - starts[1] >= 4 * 0.25 * 0.8


async def test_requests_that_come_together_start_apart():
    starts, request = [], SimpleNamespace(prompt=SimpleNamespace(size=4))

    async def send(_):
        starts.append(anyio.current_time())
        await anyio.sleep(0.2)
        return Reply()

    pacer = flow.Pacer(send, flow.Breaker(), kitcore.Limits(), width=8)
    await pacer.send(request)
    came = anyio.current_time()
    await asyncio.gather(*(pacer.send(request) for _ in range(8)))
    assert starts[-1] - came >= 6 * flow.WIDEST_GAP


async def test_a_provider_that_is_down_stops_an_endless_stream(desk, short_pauses):
    def documents():
        yield tickets.document("usecase", desk.text("good"))
        yield from (tickets.document("usecase", desk.text(n, fault="500")) for n in itertools.count())

    results, error = await desk.read_all(documents(), concurrency=2, limits=kitcore.Limits(attempts=2))
    assert isinstance(error, kitcore.ProviderError)
    assert "in a row failed" in str(error)
    assert results[0].status == "ok"
    assert len(desk.log) <= 25


async def test_the_next_reader_stands_in_for_one_that_is_down(desk, short_pauses):
    class Spare:
        async def read(self, passages):
            return [kitcore.Reading(label="replace") for _ in passages]

    model, limits = [desk.provider.model(), Spare()], kitcore.Limits(attempts=1)
    results, error = await desk.read_all(desk.documents(30, fault="500"), model=model, limits=limits, concurrency=1)
    assert (error, {result.answer.label for result in results}, len(results)) == (None, {"replace"}, 30)
    assert len(desk.log) == 8


async def test_a_refused_key_is_raised_after_the_finished_work(desk):
    documents = [*desk.documents(3), *(tickets.document("usecase", desk.text(n, fault="401")) for n in range(20))]
    results, error = await desk.read_all(documents, concurrency=1)
    assert ([result.status for result in results], type(error)) == (["ok"] * 3, kitcore.ProviderError)
    assert len(desk.log) == 4


async def test_an_unknown_provider_is_refused_before_any_document(desk):
    with pytest.raises(kitcore.ProviderError, match="provider/model"):
        await desk.read(model="no-such-model")


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
@pytest.mark.parametrize("kind", tickets.KINDS)
async def test_leaving_early_closes_every_socket_and_task(desk, protocol, kind, tmp_path):
    before = asyncio.all_tasks()
    documents = [*desk.documents(3, kind, fault="stall"), tickets.document(kind, desk.text("good", delay=0.5))]
    options = desk.options(kind, model=desk.provider.model(protocol), trace=tmp_path / "trace")
    async with kitcore.read_many(documents, **options) as results:
        assert (await anext(results)).status == "ok"
    assert sorted(await desk.ends()) == ["client_closed"] * 3 + ["served"]
    # asyncio closes a dropped generator from a task of its own, which may not have run yet.
    assert {task for task in asyncio.all_tasks() if "async_generator" not in repr(task)} == before
    spans = [json.loads(line) for line in (tmp_path / "trace").read_text().splitlines()]
    assert sorted(span["outcome"] for span in spans if span["stage"] == "attempt") == ["cancelled"] * 3 + ["ok"]


async def test_cancelling_closes_the_socket(desk):
    task = asyncio.create_task(desk.read("schema", {"fault": "stall"}))
    while not desk.log:
        await anyio.sleep(0.02)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await desk.ends() == ["client_closed"]


RUN = """
import asyncio, json, sys, kitcore
from benchmarks.fake import Provider, tickets

async def main():
    options = {"schema": tickets.Ticket, "model": Provider(sys.argv[1]).model(), "cache": sys.argv[2]}
    async with kitcore.read_many(json.loads(sys.argv[3]), **options) as results:
        async for result in results:
            print(result.status, flush=True)

asyncio.run(main())
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
async def test_a_killed_run_pays_for_no_finished_call_twice(desk, tmp_path, how):
    documents = [desk.text("slow", fault="stall", times=1), *desk.documents(5, "schema")]
    command = [sys.executable, "-c", RUN, desk.provider.url, tmp_path / "cache.db", json.dumps(documents)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert [process.stdout.readline() for _ in range(5)] == ["ok\n"] * 5
        process.send_signal(how)
        assert process.wait(20) == -how
    assert sorted(await desk.ends()) == ["client_closed"] + ["served"] * 5
    results, _ = await desk.read_all(documents, "schema", cache=tmp_path / "cache.db")
    assert sorted((result.status, result.usage.calls) for result in results) == [("ok", 0)] * 5 + [("ok", 1)]
    assert len(desk.log) == 7


def test_one_event_loop_after_another_leaks_no_socket(desk):
    def sockets():
        return len(os.listdir("/dev/fd"))

    asyncio.run(desk.read())
    before = sockets()
    for _ in range(5):
        assert asyncio.run(desk.read()).status == "ok"
    assert sockets() <= before
