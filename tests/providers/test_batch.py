"""`batch=True`, against a server that follows each provider's published protocol."""

import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal

import anyio
import pytest

import kitcore
from benchmarks.fake import KEY, tickets
from kitcore import traces
from kitcore.cli import main
from kitcore.providers.prices import listed
from tests.providers.vendors import Error

OPENAI, AZURE, GEMINI = "openai/gpt-6-luna", "azure/ours", "gemini/gemini-3.5-flash"
each_provider = pytest.mark.parametrize("name", [OPENAI, AZURE, GEMINI])
LABELS = ("refund", "replace", "ignore")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch, short_pauses):
    monkeypatch.setattr("kitcore.providers.llm.batch.QUIET", 1)
    monkeypatch.setattr("kitcore.providers.llm.batch.SHORTEST_POLL", 0.01)


@pytest.fixture
def run(desk, tmp_path):
    async def run(documents, kind="usecase", name=OPENAI, settings=None, **options):
        model = desk.provider.model(name, **settings or {})
        options = {"model": model, "batch": True, "cache": tmp_path / "cache.db"} | options
        with anyio.fail_after(60):
            results, error = await desk.read_all(documents, kind, **options)
        return sorted(results, key=lambda result: int("".join(filter(str.isdigit, result.source)))), error

    return run


def sizes(desk):
    return [len(job["rows"]) for job in desk.provider.jobs(desk.tag)]


@each_provider
@pytest.mark.parametrize("kind", tickets.KINDS)
async def test_one_job_answers_each_document_with_its_own_row(desk, run, name, kind):
    documents = [tickets.document(kind, desk.text(f"-{n}", label=LABELS[n % 3], tokens=1000 + n)) for n in range(80)]
    shown = []
    results, error = await run(documents, kind, name, batch=shown.append)
    assert (error, sizes(desk), desk.log) == (None, [80], [])
    got = [(result.status, result.answer.label, result.usage.input_tokens) for result in results]
    assert got == [("ok", LABELS[n % 3], 1000 + n) for n in range(80)]
    assert [(each["status"], each["done"], each["total"]) for each in shown] == [
        ("in_progress", 0, 80),
        ("completed", 80, 80),
    ]


async def test_a_row_is_the_providers_own_request(desk, run):
    await run(desk.documents(1), settings={"params": {"seed": 7, "extra_headers": {"X-Team": "desk"}}})
    [[row]] = [job["rows"] for job in desk.provider.jobs(desk.tag)]
    assert (row["body"]["model"], row["body"]["seed"], row["body"]["max_completion_tokens"]) == ("gpt-6-luna", 7, 1024)
    assert not row["body"].keys() & {"max_tokens", "stream", "stream_options", "extra_headers", "api_key"}


@pytest.mark.parametrize("name", [OPENAI, GEMINI])
async def test_the_bill_uses_the_tables_batch_prices(desk, run, name, tmp_path):
    [result], _ = await run(desk.documents(1, usage="plain"), name=name, trace=tmp_path / "trace")
    info = {key: Decimal(str(value)) for key, value in listed(name).items() if key.endswith("_batches")}
    assert result.usage.cost == 1000 * info["input_cost_per_token_batches"] + 50 * info["output_cost_per_token_batches"]
    assert traces.summarise(tmp_path / "trace").usage == result.usage


async def test_a_users_prices_are_halved_in_the_bill_and_in_a_dry_run(desk, run):
    settings, previews, documents = {"prices": {"input": 2, "output": 10}}, [], desk.documents(1, usage="plain")
    for batch in (False, True):
        await run(documents, name=AZURE, settings=settings, batch=batch, dry_run=previews.append)
    assert (previews[1]["cost"], sizes(desk)) == (previews[0]["cost"] / 2, [])
    [result], _ = await run(documents, name=AZURE, settings=settings)
    assert result.usage.cost == Decimal(1000 * 1 + 50 * 5) / 10**6


@each_provider
async def test_only_the_rows_that_failed_are_asked_again(desk, run, name):
    troubles = [{"row": "missing"}, {"row": "expired"}, {"row": "garbled"}]
    troubles += [{"fault": fault, "times": 1} for fault in ("unknown_label", "cut_at_cap", "500", "empty_reply")]
    documents = [tickets.document("usecase", desk.text(n, **orders)) for n, orders in enumerate(troubles)]
    results, _ = await run([*documents, *desk.documents(3)], name=name)
    assert [(result.status, result.usage.calls) for result in results] == [("ok", 2)] * 7 + [("ok", 1)] * 3
    assert (sizes(desk)[0], sum(sizes(desk))) == (10, 17)


async def test_a_row_that_never_answers_fails_alone_and_a_later_run_tries_afresh(desk, run):
    documents = [tickets.document("usecase", desk.text("x", fault="only_prose", times=2)), *desk.documents(1)]
    results, _ = await run(documents, limits=kitcore.Limits(attempts=2))
    assert ([result.status for result in results], sizes(desk)) == (["review", "ok"], [2, 1])
    results, _ = await run(documents)
    assert ([result.usage.calls for result in results], sizes(desk)) == ([1, 0], [2, 1, 1])


@pytest.mark.parametrize("cap", ["max_calls", "max_cost"])
async def test_no_row_goes_up_before_its_budget_is_reserved(desk, run, cap):
    previews, documents = [], desk.documents(9, usage="none")
    await run(documents[:1], dry_run=previews.append)
    limits = kitcore.Limits(**{cap: 3 if cap == "max_calls" else previews[0]["most_cost"] * Decimal("3.5")})
    results, error = await run(documents, limits=limits)
    assert (len(results), type(error), sizes(desk)) == (3, kitcore.BudgetError, [3])


async def test_a_job_too_large_for_the_account_goes_in_parts(desk, run):
    results, _ = await run(desk.documents(8, queue=2))
    assert [(result.status, result.usage.calls) for result in results] == [("ok", 1)] * 8
    assert sizes(desk) == [8, 4, 2, 2, 4, 2, 2]


async def test_a_job_whose_id_never_arrived_is_found_and_not_made_again(desk, run):
    results, _ = await run(desk.documents(3, lose=1))
    assert ([result.status for result in results], sizes(desk)) == (["ok"] * 3, [3])


async def test_a_refused_key_stops_the_run_and_is_not_shown(vendor, tmp_path):
    vendor.script = lambda _: Error(401, {"error": {"message": f"Incorrect API key provided: {KEY}"}})
    options = {"usecase": tickets.Tickets, "model": vendor.model(OPENAI), "batch": True, "cache": tmp_path / "c"}
    with pytest.raises(kitcore.ProviderError, match=r"api_key.*\[secret\]"):
        await kitcore.read(tickets.document("usecase", "Late."), **options)


async def test_no_socket_is_left_open(desk, run):
    async def open_files():
        await anyio.sleep(0.2)  # a transport closes its socket on a later turn of the loop
        return len(os.listdir("/dev/fd"))

    await run(desk.documents(1))
    gc.disable()
    try:
        before = await open_files()
        await run([tickets.document("usecase", desk.text("again"))])
        assert await open_files() <= before
    finally:
        gc.enable()


async def until_polled(desk):
    with anyio.fail_after(120):
        while not any(job["polls"] for job in desk.provider.jobs(desk.tag)):
            await anyio.sleep(0.1)


@each_provider
async def test_a_cancelled_run_is_collected_however_the_next_is_grouped(desk, run, name):
    documents, before = desk.documents(6, hold=1), asyncio.all_tasks()
    first = asyncio.create_task(run(documents[:4], name=name))
    await until_polled(desk)
    first.cancel()
    await asyncio.gather(first, return_exceptions=True)
    assert asyncio.all_tasks() == before
    desk.provider.release(desk.tag)
    results, _ = await run(documents[::-1], name=name, concurrency=3)
    assert ([result.status for result in results], sizes(desk)) == (["ok"] * 6, [4, 2])


async def test_a_run_ends_though_the_client_swallows_its_cancellation(desk, run, monkeypatch):
    polling, never = asyncio.Event(), asyncio.Event()

    async def look_at(api, job):
        polling.set()
        with suppress(asyncio.CancelledError):
            await never.wait()
        await never.wait()

    monkeypatch.setattr("kitcore.providers.llm.batch_api.BatchApi.look_at", look_at)
    reading = asyncio.create_task(run(desk.documents(1, hold=1)))
    await polling.wait()
    reading.cancel()
    ended, _ = await asyncio.wait([reading], timeout=30)
    never.set()
    assert ended and reading.cancelled()


async def test_a_killed_run_is_collected_and_nothing_goes_up_twice(desk, tmp_path):
    (tmp_path / "in").mkdir()
    for n in range(5):
        (tmp_path / "in" / f"{n}.txt").write_text(desk.text(n, hold=1))
    script = (
        "import asyncio, sys, pathlib, kitcore; from benchmarks.fake import Provider, tickets\n"
        "async def main():\n"
        f"    model = Provider(sys.argv[1]).model({OPENAI!r})\n"
        "    options = dict(schema=tickets.Ticket, model=model, batch=True, cache=sys.argv[2])\n"
        "    async with kitcore.read_many(pathlib.Path(sys.argv[3]), **options) as results:\n"
        "        [result async for result in results]\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, desk.provider.url, tmp_path / "c.db", tmp_path / "in"]
    ) as first:
        try:
            await until_polled(desk)
        finally:
            first.send_signal(signal.SIGKILL)
    desk.provider.release(desk.tag)
    results, _ = await desk.read_all(
        tmp_path / "in", "schema", model=desk.provider.model(OPENAI), batch=True, cache=tmp_path / "c.db"
    )
    assert ([(result.status, result.usage.calls) for result in results], sizes(desk)) == ([("ok", 1)] * 5, [5])


def test_the_command_shows_progress_beside_its_results(provider, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    sample = kitcore.load_usecase("option_clock").folder / "sample" / "OPT-101.txt"
    flags = ["--model", OPENAI, "--api-base", f"{provider.url}/v1", "--cache", os.fspath(tmp_path / "c.db")]
    with pytest.raises(SystemExit):
        main(["read", os.fspath(sample), "--batch", "--format", "jsonl", *flags])
    out, err = capsys.readouterr()
    assert json.loads(out)["usage"]["calls"] == 1
    assert "in progress, 0 of 1 done" in err


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"model": "anthropic/claude-haiku-4-5"}, "openai/, azure/ and gemini/"),
        ({"model": "embedded"}, "needs a litellm model"),
        ({"cache": None}, "cache"),
        ({"batch": "yes"}, "True"),
    ],
)
async def test_what_cannot_work_is_refused_before_any_document(desk, run, options, why):
    _, error = await run(desk.documents(1), **options)
    assert (type(error), why in str(error), sizes(desk)) == (kitcore.ConfigError, True, [])
