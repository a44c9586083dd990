"""The same pipeline on two Ray workers."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import kitcore
import kitcore.ray
from benchmarks.fake import marker, new_tag, tickets
from kitcore import traces
from tests.support.copier import Copier
from tests.support.invoices import RIGHT, write_invoice
from tests.support.store import DATA, FILES, postgres_schema, read_all, stored

ray = pytest.importorskip("ray", reason="the extra `ray` is not installed")
psutil = pytest.importorskip("psutil")  # Ray puts its own copy on the path


@pytest.fixture(scope="module")
def cluster():
    from kitcore.ray._cluster import connected

    with connected("local", 2):
        yield


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def state(request, tmp_path):
    if request.param == "postgres":
        with postgres_schema() as url:
            yield url
    else:
        yield tmp_path / "ray.db" if request.param == "sqlite" else None


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """What one process makes of the corpora."""
    path = tmp_path_factory.mktemp("alone") / "desk.db"
    return verdicts(asyncio.run(read_all(DATA, path, model="embedded"))), stored(path)


def verdicts(results):
    fields = {"source", "id", "status", "answer", "review", "readings", "already_reported"}
    return sorted(result.model_dump_json(include=fields) for result in results)


def workers():
    children = {child.pid for child in psutil.Process().children(recursive=True)}
    everything = psutil.process_iter(["cmdline"])
    return [each for each in everything if each.pid in children and "ray::Worker" in str(each.info["cmdline"])]


@pytest.mark.parametrize("kill_at", [None, 130], ids=["whole", "a worker killed"])
async def test_two_workers_give_the_answers_of_one_process(cluster, alone, state, kill_at, tmp_path, monkeypatch):
    monkeypatch.setattr("kitcore.ray._driver.BATCH", 16)  # so that work is left when a worker dies
    results, trace = [], tmp_path / "trace.jsonl"
    async with kitcore.ray.read_many(DATA, workers=2, state=state, trace=trace, model="embedded") as stream:
        async for result in stream:
            results.append(result)
            if len(results) == kill_at:
                victim, _ = workers()
                victim.send_signal(signal.SIGKILL)
        assert len(workers()) == 2
    assert verdicts(results) == alone[0]
    assert state is None or stored(state) == alone[1]
    summary = traces.summarise(trace)
    assert (summary.runs, summary.documents) == (1, 384)


async def test_the_cap_and_the_budget_hold_across_workers(cluster, provider):
    tag, results = new_tag(), []
    documents = [tickets.document("schema", marker(tag=f"{tag}{n}", delay=0.3)) for n in range(60)]
    options = {"schema": tickets.Ticket, "model": provider.model(), "limits": kitcore.Limits(max_calls=25)}
    with pytest.raises(kitcore.BudgetError):
        async with kitcore.ray.read_many(documents, workers=2, concurrency=5, **options) as stream:
            async for result in stream:
                results.append(result)
    log = provider.log(tag)
    assert len(log) == sum(result.usage.calls for result in results) == 25
    assert 1 < max(entry["open"] for entry in log) <= 5


async def test_rival_copies_and_a_schema_from_a_file_reach_the_workers(cluster, tmp_path):
    head = "Arrangement,Run date,Promised amount,Promised by,Credited,Dispute flag\n"
    for paid in (0, 500):
        (tmp_path / f"{paid}.csv").write_text(f"{head}P1,2026-08-03,500,2026-07-30,{paid},no\n")
    async with kitcore.ray.read_many(tmp_path, workers=1, model="none") as results:
        assert [result.status async for result in results] == ["review", "review"]

    write_invoice(tmp_path)
    schema = kitcore.registry.load_schema(f"{tmp_path}/invoice.py:Invoice")
    async with kitcore.ray.read_many(tmp_path / "inbox", workers=1, schema=schema, model=Copier(RIGHT)) as results:
        assert [(result.status, type(result.answer)) async for result in results] == [("ok", schema)]


def test_a_local_cluster_listens_on_loopback_alone(cluster):
    children = {child.pid for child in psutil.Process().children(recursive=True)}
    sockets = [each for each in psutil.net_connections("tcp") if each.pid in children and each.status == "LISTEN"]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} - {"::1"} == {"127.0.0.1"}
    [server] = [child for child in psutil.Process().children() if child.name() == "raylet"]
    assert server.environ()["RAY_USAGE_STATS_ENABLED"] == "0"


def test_the_command_starts_and_stops_a_cluster():
    command = [sys.executable, "-m", "kitcore", "read", *FILES[:3], "--ray", "local", "--format", "jsonl"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [Path(json.loads(line)["source"]) for line in done.stdout.splitlines()] == FILES[:3]


@pytest.mark.parametrize(
    "options", [{"address": ""}, {"workers": 0}, {"dry_run": print}, {"batch": True}, {"stat": os.devnull}]
)
async def test_misuse_is_refused_before_ray_starts(options):
    with pytest.raises(kitcore.ConfigError):
        async with kitcore.ray.read_many([], **options):
            pass
