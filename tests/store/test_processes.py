"""Separate processes on one store, and their deaths."""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support import store_children as children
from tests.support.store import FILES, GOLD, promise, read, read_all, stored

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, signals and resource limits")


@pytest.fixture
def start(tmp_path):
    """Starts a process that reads files and notes each result. A fork server spares each one the imports."""
    context, started = multiprocessing.get_context("forkserver"), []
    context.set_forkserver_preload([children.__name__])

    def start(files, state, **trouble):
        log = tmp_path / f"results{len(started)}"
        log.touch()
        started.append(context.Process(target=children.read, args=(files, state, log), kwargs=trouble))
        started[-1].start()
        return started[-1], log

    yield start
    for process in started:
        process.kill()
        process.join()


def finished(process, log):
    process.join(120)
    assert process.exitcode == 0
    return log.read_text().splitlines()


def test_one_run_per_process_leaves_the_same_store(start, state, clean):
    for run in range(1, 6):
        finished(*start([path for path in FILES if GOLD[path]["facts"]["run"] == run], state))
    assert stored(state) == clean


def test_four_writers_on_a_new_store_lose_nothing_and_issue_no_re_poll_twice(start, state, clean):
    # Neighbouring files are runs of one entity, so the writers contend. Each also repeats another's share.
    writers = [start(FILES[n::4] + FILES[(n + 1) % 4 :: 8], state) for n in range(4)]
    issued = [line.split()[1] for writer in writers for line in finished(*writer) if line.startswith("issue")]
    assert stored(state) == clean
    assert issued and len(issued) == len(set(issued))


async def test_a_rerun_after_sigkill_ends_as_a_clean_run_does(start, state, clean):
    rng, sizes = random.Random(4), set()
    for results in (0, 1, 40, 90, 150):
        process, log = start(FILES, state, stall_after=results + 30)
        while log.read_text().count("\n") < results and process.is_alive():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.join()
        assert process.exitcode == -9
        if lines := log.read_text().split("\n")[:-1]:
            sources = {row["source"] for row in stored(state)}
            assert {line.split(maxsplit=2)[2] for line in lines} <= sources
            sizes.add(len(sources))
    assert len(sizes) > 1 and min(sizes) < len(clean)
    await read_all(FILES, state)
    assert stored(state) == clean


async def test_a_full_disk_gives_an_error_and_no_result_that_is_not_stored(start, tmp_path, clean):
    state = tmp_path / "desk.db"
    *lines, error = finished(*start(FILES, state, largest_file=400_000))
    assert error.startswith(f"StoreError Cannot use {state}") and "full" in error
    assert 0 < len(lines) < len(FILES)
    assert {line.split(maxsplit=2)[2] for line in lines} <= {row["source"] for row in stored(state)}
    await read_all(FILES, state)
    assert stored(state) == clean


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o666, 0o555)])
async def test_a_read_only_file_or_folder_is_refused_and_left_alone(start, file_mode, folder_mode):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        state = Path(folder, "desk.db")
        await read(promise(1), state)
        before = state.read_bytes()
        state.chmod(file_mode)
        os.chmod(folder, folder_mode)
        [error] = finished(*start([FILES[0].read_text()], state, unprivileged=True))
        assert error.startswith(f"StoreError Cannot use {state}") and "write access" in error
        assert state.read_bytes() == before and os.listdir(folder) == ["desk.db"]
