"""What only a PostgreSQL state has: a URL with a password, and a connection that can be lost."""

import socket
import sys
import traceback
from pathlib import Path

import pytest

import kitcore
from tests.support.store import postgres_schema, promise, read, read_all, sql, stored

SECRET = "marmalade"


@pytest.fixture
def url():
    with postgres_schema() as url:
        yield url


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    "pattern",
    [
        "postgresql://desk:{secret}@127.0.0.1:{port}/kit",
        "postgres://desk@127.0.0.1:{port}/kit?password={secret}",
        "postgresql://desk:a@{secret}@127.0.0.1:{port}/kit",
        "postgresql://desk:{secret}/a@127.0.0.1:{port}/kit",
        "postgresql://desk:{secret}%zz@127.0.0.1:{port}/kit",
        "postgresql://desk:{secret}@127.0.0.1:{port}/kit?unknown=1",
        "postgresql+psycopg://desk:{secret}@127.0.0.1:{port}/kit",
    ],
)
@pytest.mark.parametrize("kind", [str, Path])
async def test_no_error_shows_the_password(pattern, kind, closed_port):
    pytest.importorskip("psycopg", reason="the extra `postgres` is not installed")
    state = kind(pattern.format(secret=SECRET, port=closed_port))
    with pytest.raises(kitcore.KitError) as reading:
        await read(promise(1), state)
    with pytest.raises(kitcore.KitError) as opening:
        kitcore.History(state)
    for caught in (reading, opening):
        assert SECRET not in "".join(traceback.format_exception(caught.value))


async def test_without_the_extra_the_error_names_it(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "kitcore.store._postgres", raising=False)
    with pytest.raises(kitcore.ConfigError, match="extra `postgres`"):
        await read(promise(1), f"postgresql://127.0.0.1:{closed_port}/kit")


async def test_a_read_only_server_gives_a_clear_error(url):
    await read(promise(1), url)
    with pytest.raises(kitcore.StoreError, match="read-only"):
        await read(promise(2), url + "%20-cdefault_transaction_read_only%3Don")
    assert len(stored(url)) == 1


async def test_a_long_lived_kit_outlasts_a_dropped_connection(url):
    name = url.rpartition("%3D")[2]
    async with kitcore.Kit(state=f"{url}&application_name={name}", model="none") as kit:
        await kit.read(promise(1))
        drop = f"SELECT pg_terminate_backend(pid, 9000) AS gone FROM pg_stat_activity WHERE application_name = '{name}'"
        assert sql(url, drop) == [{"gone": True}]
        assert (await kit.read(promise(2))).answer.consecutive_broken_runs == 2


async def test_an_id_that_postgres_cannot_hold_fails_alone(url):
    results = await read_all([promise(1), promise(1, id="P\x002"), promise(1, id="P-3")], url)
    assert sorted(result.status for result in results) == ["failed", "ok", "ok"]
    assert len(stored(url)) == 2
