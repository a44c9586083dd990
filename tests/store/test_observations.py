"""What is stored, and what a repeated, changed, late or missing snapshot does."""

import asyncio
import json
import random
import re
from datetime import timedelta

import pytest

import kitcore
from kitcore import History
from tests.support.store import DATA, FILES, GOLD, MONDAY, Gold, codes, meter, promise, read, read_all, sql, stored


def counts(state, id="P-1"):
    with History(state) as history:
        return [(run.answer.consecutive_broken_runs, run.status) for run in history.runs(id)]


async def test_the_corpora_read_at_once_and_twice_over_leave_the_gold_answers(state, clean):
    first = {result.source: result for result in await read_all(FILES, state)}
    everything = sql(state, "SELECT * FROM observations ORDER BY entity, run_key")
    assert stored(state) == clean
    answers = {row["source"]: json.loads(row["verdict"])["answer"] for row in clean}
    for path, gold in GOLD.items():
        assert gold["answer"].items() <= answers[str(path)].items()

    again = await read_all(FILES, state)
    assert sql(state, "SELECT * FROM observations ORDER BY entity, run_key") == everything
    for result in again:
        was = first[result.source]
        assert (result.answer, result.status) == (was.answer, was.status)
        assert result.record.model_dump() == was.record.model_dump()  # a customer's name is not stored
        assert not result.changed and not was.already_reported
        assert result.already_reported == getattr(result.answer, "raise_chase", False)


@pytest.mark.parametrize("seed", range(3))
async def test_any_order_with_repeats_leaves_the_same_store(state, clean, seed):
    rng = random.Random(seed)
    arrivals = rng.sample(FILES, len(FILES)) + rng.sample(FILES, 30)
    rng.shuffle(arrivals)

    async def as_they_come(paths):  # a list would be sorted first
        for path in paths:
            yield path

    results, cut = [], rng.randrange(len(arrivals))
    for part in (arrivals[:cut], arrivals[cut:]):
        results += await read_all(as_they_come(part), state, concurrency=rng.choice([2, 16]))
    assert stored(state) == clean
    assert sum("back_filled" in codes(result) for result in results) > 50
    issued = [result.id for result in results if result.once and not result.already_reported]
    assert issued and len(issued) == len(set(issued))


async def test_a_row_has_figures_readings_and_their_origin_but_no_page_or_contact(state):
    paths = [DATA / "ptp_watch" / "PTP-0001-R1.txt", DATA / "interval_gap" / "SP-0001-R1.txt"]
    await read_all(paths, state)
    rows = sql(state, "SELECT * FROM observations ORDER BY entity")
    assert {row["rulebook"] for row in rows} == {book["hash"] for book in sql(state, "SELECT hash FROM rulebooks")}
    for path, row in zip(paths, rows, strict=True):
        [reading], [gold] = json.loads(row["readings"]), GOLD[path]["readings"]
        assert (reading["text"], reading["label"], reading["reader"]) == (gold["text"], gold["label"], "Gold")
        assert (row["source"], row["usecase"]) == (str(path), path.parent.name)
        assert row["run_key"].startswith(GOLD[path]["facts"]["run_time"][:19])
        private = re.findall(r"^(?:Name|E-mail|Phone|Address|Account number) *: (.+)$", path.read_text(), re.MULTILINE)
        assert len(private) == 5
        assert not [text for text in (*private, "Made-up test data") if text in str(row)]


async def test_a_changed_snapshot_replaces_its_run_and_says_so(state):
    await read_all([promise(1), promise(2), promise(3)], state)
    result = await read(promise(2, credited=900), state)
    assert {"replaced", "revised"} <= set(codes(result)) and result.changed
    assert (MONDAY + timedelta(weeks=2), 3, 1) in [(c.run_at, c.old, c.new) for c in result.revised]
    assert counts(state) == [(1, "ok"), (0, "ok"), (1, "ok")]


async def test_a_late_snapshot_is_back_filled(state):
    await read(promise(1), state)
    third = await read(promise(3), state)
    assert (third.status, codes(third)) == ("review", ["missed_run"])
    second = await read(promise(2), state)
    assert codes(second) == ["back_filled", "revised"]
    assert {(c.field, c.old, c.new) for c in second.revised} >= {
        ("consecutive_broken_runs", 2, 3),
        ("result.status", "review", "ok"),
    }
    assert counts(state) == [(1, "ok"), (2, "ok"), (3, "ok")]


@pytest.mark.parametrize(
    "snapshots",
    [[promise(3)], [promise(1, run_number=None), promise(3, run_number=None)], [meter(1, 4), meter(3, 4)]],
    ids=["run 3 with no history", "a gap in time", "a gap in run numbers"],
)
async def test_a_missed_run_is_noticed(state, snapshots):
    *earlier, last = await read_all(snapshots, state)
    assert "missed_run" in codes(last) and not any(map(codes, earlier))


async def test_a_scheduler_that_is_an_hour_late_has_missed_nothing(state):
    late = promise(2, run_at=MONDAY + timedelta(weeks=1, hours=1))
    assert [codes(result) for result in await read_all([promise(1), late], state)] == [[], []]


async def test_a_re_poll_that_moves_to_an_earlier_run_is_not_issued_twice(state):
    *_, third = await read_all([meter(1, 4), meter(3, 4)], state)
    assert third.answer.raise_chase and not third.already_reported
    second = await read(meter(2, 4), state)
    assert second.answer.raise_chase and second.already_reported and "already_reported" in codes(second)
    with History(state) as history:
        assert [run.answer.raise_chase for run in history.runs("M-1")] == [False, True, False]


async def test_a_re_poll_that_a_back_fill_uncovers_is_pointed_out(state):
    assert not (await read(meter(2, 4), state)).answer.raise_chase
    assert "unreported" in codes(await read(meter(1, 4), state))
    second = await read(meter(2, 4), state)
    assert second.answer.raise_chase and second.changed and not second.already_reported


async def test_a_re_poll_that_was_stored_but_never_taken_is_still_new(state):
    snapshots = [meter(1, 4), meter(2, 4)]
    async with kitcore.read_many(snapshots, state=state, model="none"), asyncio.timeout(60):
        while len(stored(state)) < 2:
            await asyncio.sleep(0.01)
    _, second = await read_all(snapshots, state)
    assert second.answer.raise_chase and second.changed and not second.already_reported


async def test_the_figures_are_kept_when_the_model_fails_and_a_rerun_settles_them(state):
    class Down:
        async def read(self, passages):
            raise TimeoutError

    first = promise(1, "TERMS_AGREED: we both signed a later date")
    failed = await read(first, state, model=Down())
    assert (failed.status, codes(failed)) == ("review", ["model_failed"])
    await read(promise(2), state)
    assert counts(state) == [(1, "review"), (2, "review")]
    assert "revised" in codes(await read(first, state))
    assert counts(state) == [(0, "ok"), (1, "ok")]
    assert (await read(first, state, model=Down())).status == "ok"


async def test_a_paid_reading_is_not_paid_for_again(state):
    reader, note = Gold(), "AWAITING_PO: their buyer is away"
    reader.paid = True
    for run in (1, 1, 2, 3):
        assert (await read(promise(run, note), state, model=reader)).answer.top_driver == "AWAITING_PO"
    assert reader.asked == [note]


async def test_a_changed_rulebook_rewrites_nothing_until_asked(state):
    strict = {"large_promise": 500}

    def rungs():
        with History(state) as history:
            return [run.answer.escalation for run in history.runs("P-1")]

    await read(promise(2), state)
    assert "rulebook_changed" in codes(await read(promise(2), state, rulebook=strict))
    await read(promise(1), state, rulebook=strict)
    assert rungs() == ["ACCOUNT_MANAGER", "ACCOUNT_MANAGER"]
    with History(state) as history:
        assert [result.id for result in history.recompute(strict)] == ["P-1"]
        assert history.recompute(strict) == []
    assert rungs() == ["ACCOUNT_MANAGER", "CREDIT_HOLD_REVIEW"]


async def test_a_bug_in_the_rules_costs_one_document_of_a_shared_commit(state):
    class Buggy(type(kitcore.load_usecase("ptp_watch"))):
        def decide(self, record, *rest):
            return 1 / 0 if record.id == "P-3" else super().decide(record, *rest)

    results = await read_all([promise(1, id=f"P-{n}") for n in range(8)], state, usecase=Buggy)
    assert [result.id for result in results if result.status == "failed"] == ["P-3"]
    assert [row["entity"] for row in stored(state)] == [f"P-{n}" for n in range(8) if n != 3]


@pytest.mark.parametrize("turns", range(1, 9))
async def test_a_cancelled_read_takes_no_other_with_it(state, turns):
    async with kitcore.Kit(state=state, model="none") as kit:
        await kit.read(promise(1, id="warm"))
        first, *others = [asyncio.create_task(kit.read(promise(1, id=f"P-{n}"))) for n in range(4)]
        for _ in range(turns):
            await asyncio.sleep(0)
        first.cancel()
        results = await asyncio.gather(*others)
        assert [(result.status, result.changed) for result in results] == [("ok", True)] * 3
    assert {row["entity"] for row in stored(state)} >= {"P-1", "P-2", "P-3"}


async def test_without_state_history_lasts_for_one_kit():
    async with kitcore.Kit(model="none") as kit:
        results = [await kit.read(meter(run, 4)) for run in (1, 2, 2)]
    assert [(r.answer.raise_chase, r.already_reported) for r in results] == [
        (False, False),
        (True, False),
        (True, True),
    ]
    assert "missed_run" in codes(await kitcore.read(meter(3, 4), model="none"))


async def test_a_model_that_agrees_with_the_embedded_reader_is_paid_once(state):
    class Paid(Gold):
        paid = True

    record, model = promise(1, "DISPUTE_OPEN: they are disputing the invoice."), Paid()
    results = [await read(record, state, model=reader) for reader in ("embedded", model, "embedded", model)]
    assert [(result.status, result.readings[0].reader) for result in results] == [("ok", "embedded")] + [
        ("ok", "Paid")
    ] * 3
    assert len(model.asked) == 1


async def test_runs_of_one_entity_that_share_a_commit_see_each_other(state):
    async with kitcore.Kit(state=state, model="none") as kit:
        await kit.read(promise(1))
        await asyncio.gather(*(kit.read(each) for each in (promise(4), promise(1, id="Q"), promise(2), promise(3))))
    assert counts(state) == [(run, "ok") for run in (1, 2, 3, 4)]
