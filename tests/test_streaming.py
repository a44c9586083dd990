"""A table that goes through the disk gives what it gives in memory."""

import random
import threading
from pathlib import Path

import anyio
import pytest

import kitcore
from benchmarks.speed import inputs
from kitcore import _shelf, spool
from kitcore.formats import Loader

HEADER = "Arrangement,Run date,Promised amount,Promised by,Credited,Notes\n"


def promises(path, count, days=(10,), credited=0):
    rows = [
        f'P{n},2026-08-{day},{100 + n},2026-08-{day - n % 3:02},{credited},"Left a message,\nline {n}."\n'
        for n in range(count)
        for day in days
    ]
    random.Random(count).shuffle(rows)
    path.write_text(HEADER + "".join(rows))
    return path


def shrink_memory(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 4)
    monkeypatch.setattr(spool, "CHUNK", 3)
    monkeypatch.setattr(_shelf, "IN_MEMORY", 5)
    monkeypatch.setattr(_shelf, "MOST_RANKED", 7)
    monkeypatch.setattr("kitcore.engine._pipeline.BATCH", 6)
    monkeypatch.setattr("kitcore.formats._decode.PIECE", 400)


async def read(sources, **options):
    async with kitcore.read_many(sources, **options) as results:
        found = [result.model_dump() async for result in results]
    assert results.total == len(found)
    return sorted(found, key=lambda result: result["source"])


@pytest.mark.parametrize("given", [list, iter, lambda paths: iter([paths[0].read_bytes()])])
async def test_runs_out_of_order_and_rival_copies(tmp_path, monkeypatch, given):
    paths = [promises(tmp_path / "a.csv", 18, (10, 11, 12)), promises(tmp_path / "b.csv", 6, (11,), credited=100)]
    expected = await read(given(paths))
    assert len(expected) >= 54 and not any(result["error"] for result in expected)
    shrink_memory(monkeypatch)
    assert await read(given(paths)) == expected


async def test_every_sample_and_template(monkeypatch):
    folders = [usecase.folder for usecase in kitcore.registry.installed().values()]
    paths = [folder / name for folder in folders for name in ("sample", "templates")]
    expected = await read(paths)
    shrink_memory(monkeypatch)
    monkeypatch.setattr("kitcore.formats._decode.PIECE", 2**20)
    assert await read(paths) == expected


def own_use_case(parse):
    class Own(type(kitcore.load_usecase("ptp_watch"))):
        def parse(self, doc, rulebook):
            return parse(super().parse(doc, rulebook))

    return Own()


async def test_a_file_that_fails_at_its_end_gives_no_other_result(tmp_path, monkeypatch):
    def parse(records):
        yield from records
        raise kitcore.DocumentError("is cut short")

    shrink_memory(monkeypatch)
    [result] = await read(promises(tmp_path / "a.csv", 30), usecase=own_use_case(parse))
    assert (result["status"], result["usecase"], result["error"][-12:]) == ("failed", "ptp_watch", "is cut short")


async def test_cancelling_does_not_wait_for_the_parser_and_stops_it(tmp_path):
    began, released, closed = threading.Event(), threading.Event(), threading.Event()

    def parse(records):
        record = next(iter(records))
        began.set()
        released.wait(60)
        try:
            while True:
                yield record
        finally:
            closed.set()

    async with kitcore.read_many(promises(tmp_path / "a.csv", 3), usecase=own_use_case(parse)):
        assert await anyio.to_thread.run_sync(began.wait, 60)
    assert not closed.is_set()
    released.set()
    assert await anyio.to_thread.run_sync(closed.wait, 60)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("padding", range(3))
def test_a_large_file_is_decoded_by_where_it_stops_being_ascii(tmp_path, monkeypatch, encoding, padding):
    monkeypatch.setattr("kitcore.formats._decode.PIECE", 200)
    last = "é Société Générale a payé £500 à Hélène"
    path = Path(tmp_path, "a.csv")
    path.write_bytes(("name,note\r\n" + "a,b\r\n" * 116 + "x" * (6 + padding) + f",{last}\r\n").encode(encoding))
    [table] = Loader().load(path, path.name).tables
    assert (len(table.rows), table.rows[-1][1][1]) == (118, last)


async def test_an_account_of_very_many_unsure_notes_goes_to_review_with_every_reading():
    result = await kitcore.read(inputs.account(notes=400), model="none")
    assert len(result.readings) > 1000 and len({reading.slot for reading in result.readings}) == len(result.readings)
    assert any(doubt.field == "answer" and doubt.code == "unsure" for doubt in result.review)
