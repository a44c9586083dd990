"""What only the store sees across files: rival copies, an id in another case, an absent day, and old entities."""

import os
from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import BaseModel

import kitcore
from kitcore import History
from tests.support.store import MONDAY, codes, meter, promise, read, read_all, sql

HEAD = "Arrangement,Run date,Promised amount,Promised by,Credited,Dispute flag,Notes\n"


def export(path, *, id="P1", day="03", credited=0, note=""):
    path.write_text(f"{HEAD}{id},2026-08-{day},500.00,2026-07-30,{credited},no,{note}\n")
    return path


class Day(kitcore.Record):
    made: int
    count: int


class Count(BaseModel):
    count: int


class Tills(kitcore.UseCase):
    """An id is a till and a day, as in A-1. A record says at which hour it was made."""

    name, record, answer, state = "tills", Day, Count, Count

    def ask(self, record):
        return []

    def decide(self, record, labels, rulebook, carried):
        return kitcore.Decision(Count(count=record.count))

    def run_time(self, record):
        return MONDAY

    def issued(self, record):
        return MONDAY + timedelta(hours=record.made)

    def series(self, record):
        return tuple(record.id.split("-"))

    def absent(self, before, after):
        (till, first), (_, last) = self.series(before), self.series(after)
        return [Day(id=f"{till}-{day}", made=0, count=0) for day in range(int(first) + 1, int(last))]


def tills(path, *rows):
    path.write_text("\n".join(["id,made,count", *rows]))
    return path


@pytest.mark.parametrize("order", [1, -1])
async def test_two_copies_of_a_run_go_to_review_and_stay_there_until_one_is_chosen(state, tmp_path, order):
    files = [export(tmp_path / "a.csv"), export(tmp_path / "b.csv", credited=500)][::order]
    first = await read_all(files, state)
    assert [(each.status, codes(each)) for each in first] == [("review", ["rival_copy"])] * 2
    for sources in (files, files[::-1], files[:1], files[1:]):
        for result in await read_all(sources, state):
            assert (result.status, result.changed, result.answer) == ("review", False, first[0].answer)
    with History(state) as history:
        chosen = history.settle("P1", history.doubts("P1")[0].id, way=1, author="a")
    assert chosen.status == "ok" and chosen.answer != first[0].answer
    assert [(each.status, each.answer) for each in await read_all(files, state)] == [("ok", chosen.answer)] * 2


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("dated", [True, False])
async def test_no_copy_is_ok_with_figures_that_another_file_of_the_read_unseats(state, tmp_path, order, dated):
    class Stock(Tills):
        state = None

        def run_time(self, record):
            return MONDAY if dated else None

        def issued(self, record):
            return None

    older, newer = tills(tmp_path / "a.csv", "A-1,6,0"), tills(tmp_path / "b.csv", "A-1,6,48")
    os.utime(older, (1, 1))
    results = await read_all([older, newer][::order], state, usecase=Stock)
    if dated:
        assert [(each.status, codes(each)) for each in results] == [("review", ["rival_copy"])] * 2
    else:
        assert [(each.status, each.answer.count) for each in results] == [("ok", 48)] * 2


async def test_rivals_need_no_store(tmp_path):
    export(tmp_path / "a.csv"), export(tmp_path / "b.csv", credited=500)
    assert [result.status for result in await read_all(tmp_path)] == ["review"] * 2


@pytest.mark.parametrize("gone", ["a.csv", "b.csv"])
async def test_removing_either_copy_ends_the_doubt(state, tmp_path, gone):
    (inbox := tmp_path / "inbox").mkdir()
    await read(export(inbox / "a.csv"), state)
    assert (await read(export(inbox / "b.csv", credited=500, note="AWAITING_PO: so"), state)).status == "review"
    (inbox / gone).unlink()
    [result] = await read_all(inbox, state)
    assert (result.status, result.answer.band) == ("ok", "KEPT" if gone == "a.csv" else "BROKEN")


async def test_a_file_that_is_mended_in_place_replaces_its_run(state, tmp_path):
    await read(export(tmp_path / "a.csv"), state)
    result = await read(export(tmp_path / "a.csv", credited=500), state)
    assert (result.status, result.answer.band) == ("ok", "KEPT") and "replaced" in codes(result)


@pytest.mark.parametrize("order", [1, -1])
async def test_of_two_copies_the_one_issued_later_counts(state, tmp_path, order):
    newer, older = tills(tmp_path / "a.csv", "A-1,14,48"), tills(tmp_path / "b.csv", "A-1,6,0")
    for _ in range(2):
        results = await read_all([newer, older][::order], state, usecase=Tills)
        assert [(each.status, each.answer.count) for each in results] == [("ok", 48)] * 2
    assert "superseded" in codes(await read(older, state, usecase=Tills))


async def test_an_id_in_another_case_is_in_doubt_until_a_person_says_whose_it_is(state):
    results = await read_all([promise(1), promise(2), promise(3, id="p-1", run_number=None)], state)
    assert [result.status for result in results] == ["ok", "ok", "review"]
    assert (await read(promise(4, id="p-1", run_number=None), state)).status == "review"
    with History(state) as history:
        [doubt] = history.doubts("p-1")
        latest = history.settle("p-1", doubt.id, way=1, author="a")
    assert (doubt.code, latest.status, latest.answer.consecutive_broken_runs) == ("similar_id", "ok", 4)


@pytest.mark.parametrize("page", [1, 1000])
async def test_a_day_that_is_absent_between_daily_files_is_reported_until_it_comes(state, tmp_path, monkeypatch, page):
    monkeypatch.setattr("kitcore.store._series._PAGE", page)

    async def daily(day, *names):
        path = tills(tmp_path / f"{day}.csv", *(f"{name}-{day},6,48" for name in names))
        return await read_all(path, state, usecase=Tills, defer_reporting=True)

    await daily(1, "A", "B"), await daily(2, "A")
    *_, absent = await daily(3, "A", "B")
    assert (absent.id, absent.answer.count, codes(absent)) == ("B-2", 0, ["absent"])
    assert len(await daily(3, "A", "B")) == 2
    with History(state, usecase=Tills) as history:
        assert [result.id for result in history.owed()] == ["B-2"]
        await daily(2, "A", "B")
        assert [(run.answer.count, codes(run)) for run in history.runs("B-2")] == [(48, [])]


async def test_only_what_is_settled_and_old_is_pruned(state):
    late = MONDAY + timedelta(weeks=9)
    await read_all([promise(1, id="kept", credited=900), promise(1, id="open"), meter(1, 4, point="owed")], state)
    await read_all([promise(10, id="recent", credited=900, run_number=None)], state)
    await read_all([meter(2, 4, point="owed"), meter(3, 0, point="owed")], state, defer_reporting=True)
    with History(state) as history:
        assert history.prune(late, dry_run=True) == [("kept", "ptp_watch")] and history.count() == 4
        assert history.prune(late) == [("kept", "ptp_watch")] and history.count() == 3
        history.mark_reported(history.owed())
        assert len(history.prune(late)) == 1
    # Its file may still be in the inbox.
    assert (await read_all([meter(1, 4, point="owed"), meter(2, 4, point="owed")], state))[1].already_reported


async def test_an_entity_is_forgotten_whole(state):
    await read_all([promise(1, "a zebra crossed"), promise(1, id="Q-2")], state)
    with History(state) as history:
        history.correct("P-1", "AWAITING_PO", author="a")
        with pytest.raises(kitcore.ConfigError, match="whole of its id"):
            history.forget("P")
        history.forget("P-1")
        assert [result.id for result in history.worklist()] == ["Q-2"]
        if os.path.exists(state):
            assert not [path for path in Path(state).parent.iterdir() if b"zebra" in path.read_bytes()]
    assert sql(state, "SELECT * FROM corrections") == []
