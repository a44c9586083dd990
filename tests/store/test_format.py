"""The stored format: what is opened, migrated and refused."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import kitcore
from kitcore import History, StoreError
from kitcore.store import _database
from tests.support.store import FILES, meter, promise, read, read_all, sql, stored

# Never regenerate this file: every later release must open it. A new version gets a file of its own.
VERSION_1 = Path(__file__).with_name("format_1.sql")


def run_script(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def next_release(monkeypatch, *statements):
    store = _database.STORE
    monkeypatch.setattr(_database, "STORE", store._replace(migrations=(*store.migrations, statements)))


async def test_a_version_1_file_can_be_read_and_carried_on(tmp_path):
    run_script(state := tmp_path / "desk.db", VERSION_1.read_text())
    with History(state) as history:
        runs = history.runs("P-1")
        assert [(run.answer.consecutive_broken_runs, run.status) for run in runs] == [(1, "ok"), (2, "ok")]
        assert [(c.author, c.label) for c in history.corrections("P-1")] == [("desk 4", "AWAITING_PO")]
        assert (runs[1].readings[0].reader, runs[1].readings[0].sent_to) == ("person", ("Gold",))
        assert history.count() == 5
        # These replay the stored records under the stored rulebooks.
        assert history.correct("P-1", "DISPUTE_OPEN", author="desk 7").answer.escalation == "COLLECTOR_CALL"
        assert history.recompute() == []
    assert (await read(promise(3), state)).answer.consecutive_broken_runs == 3
    assert (await read(promise(2, id="P-2"), state)).status == "review"
    assert (await read(meter(2, 4), state)).already_reported
    assert not (await read(meter(3, 4), state)).answer.raise_chase


async def test_a_new_file_has_the_tables_of_a_migrated_one(tmp_path):
    run_script(old := tmp_path / "old.db", VERSION_1.read_text())
    for path in (old, new := tmp_path / "new.db"):
        await read(promise(1), path)
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert sql(old, schema) == sql(new, schema)


async def test_a_migration_runs_once_and_the_older_release_then_refuses(state, monkeypatch):
    await read(promise(1), state)
    next_release(monkeypatch, "CREATE TABLE added (n INTEGER)", "INSERT INTO added VALUES (1)")
    for run in (2, 3):
        assert (await read(promise(run), state)).answer.consecutive_broken_runs == run
    assert sql(state, "SELECT n FROM added") == [{"n": 1}]

    monkeypatch.undo()
    before = stored(state)
    with pytest.raises(StoreError, match=r"newer kitcore .* Upgrade"):
        await read(promise(4), state)
    assert stored(state) == before


async def test_a_migration_that_fails_leaves_the_older_version_whole(state, monkeypatch):
    await read(promise(1), state)
    next_release(monkeypatch, "DELETE FROM observations", "SELECT nothing_of_the_kind")
    with pytest.raises(StoreError):
        History(state)
    monkeypatch.undo()
    assert (await read(promise(2), state)).answer.consecutive_broken_runs == 2


async def test_another_programs_tables_are_left_alone(state):
    sql(state, "CREATE TABLE corrections AS SELECT 7 AS theirs")
    with pytest.raises(StoreError, match=r"not a kitcore state file|Another program"):
        await read(promise(1), state)
    assert sql(state, "SELECT * FROM corrections") == [{"theirs": 7}]
    with pytest.raises(Exception, match="observations"):
        stored(state)


DAMAGE = {
    "text": (lambda path: path.write_text("id,amount\n" * 40), "not a database"),
    "one byte": (lambda path: path.write_text("7"), "not a database"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:30_000]), "corrupt"),
    "last pages": (lambda path: path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192), "corrupt"),
    "newer": (lambda path: run_script(path, "PRAGMA user_version = 999"), "newer kitcore"),
    "foreign": (lambda path: run_script(path, "PRAGMA application_id = 7"), "not a kitcore state file"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
async def test_a_file_that_cannot_be_trusted_is_refused_and_untouched(tmp_path, damage, message):
    await read_all(FILES[:20], state := tmp_path / "desk.db")
    damage(state)
    before = state.read_bytes()
    with pytest.raises(StoreError, match=message):
        await read(promise(1), state)
    with pytest.raises(StoreError, match=message):
        History(state)
    assert state.read_bytes() == before and list(tmp_path.iterdir()) == [state]


async def test_a_state_that_names_nothing_usable_is_an_error(tmp_path):
    with pytest.raises(kitcore.ConfigError, match="empty"):
        await read(promise(1), "")
    for path in (tmp_path, tmp_path / "absent" / "desk.db"):
        with pytest.raises(StoreError, match="folder"):
            await read(promise(1), path)
    with pytest.raises(StoreError, match="does not exist"):
        History(tmp_path / "typo.db")
    assert not list(tmp_path.iterdir())


async def test_a_backup_taken_during_a_run_can_be_carried_on(tmp_path):
    state, copy = tmp_path / "desk.db", tmp_path / "copy.db"
    async with kitcore.Kit(state=state, model="none") as kit:
        await kit.read(promise(1))
        sql(state, f"VACUUM INTO '{copy}'")
    assert (await read(promise(2), copy)).answer.consecutive_broken_runs == 2
