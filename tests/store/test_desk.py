"""`History`: the worklist, overdue entities and corrections."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import kitcore
from kitcore import History
from tests.support.store import DATA, MONDAY, codes, promise, read, read_all, stored

MURKY = "He said the zebra ledger squares by Friday"


async def test_an_unsure_reading_holds_later_runs_in_review_until_it_is_corrected(state):
    snapshots = [promise(1), promise(2, MURKY), promise(3), promise(4)]
    results = await read_all(snapshots, state)
    assert [result.status for result in results] == ["ok", "review", "review", "review"]
    assert {doubt.code for doubt in results[-1].review} == {"history"}

    with History(state) as history:
        latest = history.correct("P-1", "terms_agreed", author="desk 4")
        assert (latest.status, latest.answer.consecutive_broken_runs) == ("ok", 2)
        assert ("consecutive_broken_runs", 4, 2) in [(c.field, c.old, c.new) for c in latest.revised]
        assert [run.status for run in history.runs("P-1")] == ["ok"] * 4

    corrected = stored(state)
    again = await read_all(snapshots, state)
    assert stored(state) == corrected and again[1].readings[0].reader == "person"
    assert (await read(promise(2, MURKY, credited=10), state)).answer.band == "RENEGOTIATED"


async def test_a_correction_keeps_the_old_value_its_author_and_its_time(state):
    await read(promise(1, "AWAITING_PO: or so they claim"), state)
    with History(state) as history:
        history.correct("P-1", "DISPUTE_OPEN", author="desk 4")
        history.correct("P-1", "BANK_IN_FLIGHT", author="desk 7")
        trail = history.corrections("P-1")
    assert [(c.old_label, c.old_reader, c.label, c.author) for c in trail] == [
        ("AWAITING_PO", "Gold", "DISPUTE_OPEN", "desk 4"),
        ("DISPUTE_OPEN", "person", "BANK_IN_FLIGHT", "desk 7"),
    ]
    assert abs(trail[0].at - datetime.now(UTC)) < timedelta(minutes=10)
    assert (await read(promise(1, "AWAITING_PO: or so they claim"), state)).answer.top_driver == "BANK_IN_FLIGHT"


async def test_confirming_a_note_lets_it_reset_the_count(state):
    *_, second = await read_all([promise(1), promise(2, "TERMS_AGREED: three instalments")], state)
    assert (second.status, codes(second)) == ("review", ["unconfirmed_reset"])
    with History(state) as history:
        assert history.correct("P-1", author="desk 4").status == "ok"


async def test_an_accepted_warning_holds_for_that_snapshot_only(state):
    await read(promise(3), state)
    with History(state) as history:
        assert history.accept("P-1", "missed_run", author="desk 4").status == "ok"
    assert (await read(promise(3), state)).status == "ok"
    assert (await read(promise(3, credited=5), state)).status == "review"


@pytest.mark.parametrize("name", ["option_clock", "credit_refund", "interval_gap"])
async def test_a_reading_of_any_use_case_can_be_corrected(state, name):
    results = await read_all(sorted((DATA / name).glob("*-*"))[:15], state, model="none")
    result = next(result for result in results if result.readings)
    reading = result.readings[0]
    question = next(q for q in kitcore.load_usecase(name).questions if q.name == reading.question)
    label = next(label for label in question.labels if label != question.neutral)
    where = {"ref": reading.ref, "question": reading.question, "subject": reading.subject, "run_at": result.run_at}
    with History(state) as history:
        history.correct(result.id, label, author="desk 4", **where)
    [again] = await read_all([DATA / name / result.source], state, model="none")
    assert (again.readings[0].label, again.readings[0].reader) == (label, "person")


@pytest.mark.parametrize(
    ("id", "label", "author", "message"),
    [
        ("P-9", "DISPUTE_OPEN", "a", "no entity"),
        ("P-", "DISPUTE_OPEN", "a", "could be any of"),
        ("P-1", "DISPUTE_OPEN", "a", "Several readings match"),
        ("P-2", "LATE", "a", "is not a label"),
        ("P-2", None, "a", "no label to confirm"),
        ("P-2", "DISPUTE_OPEN", " ", "needs its author"),
    ],
)
async def test_a_bad_correction_changes_nothing(state, id, label, author, message):
    await read_all([promise(1, "one"), promise(2, "two"), promise(1, MURKY, id="P-2")], state)
    before = stored(state)
    with History(state) as history:
        with pytest.raises(kitcore.ConfigError, match=message):
            history.correct(id, label, author=author)
        assert history.corrections() == []
    assert stored(state) == before


async def test_the_embedded_reader_learns_from_exported_corrections(state, tmp_path):
    path, snapshot = tmp_path / "learned.jsonl", promise(1, MURKY, id="P-2")
    await read(promise(1, MURKY), state)
    with History(state) as history:
        history.correct("P-1", "DISPUTE_OPEN", author="desk 4")
        history.correct("P-1", "AWAITING_PO", author="desk 4")
        assert history.export_examples(path) == 1
    line = {"v": 1, "question": "collector", "subject": None, "text": MURKY, "label": "AWAITING_PO"}
    assert json.loads(path.read_text()) == line
    assert (await kitcore.read(snapshot, model="embedded")).answer.top_driver != "AWAITING_PO"
    assert (await kitcore.read(snapshot, model="embedded", examples=path)).answer.top_driver == "AWAITING_PO"


async def test_only_open_entities_whose_next_run_has_not_come_are_overdue(state):
    await read_all([promise(1), promise(1, id="kept", credited=900), promise(1, id="on"), promise(2, id="on")], state)
    with History(state) as history:
        assert history.overdue(MONDAY + timedelta(days=6)) == []
        assert [result.id for result in history.overdue(MONDAY + timedelta(days=8))] == ["P-1"]
        assert [result.id for result in history.overdue("2026-02-01")] == ["on", "P-1"]


async def test_the_worklist_is_each_entitys_latest_result_by_urgency(state):
    kept = [promise(run, id="Ölmühle_100%", credited=900) for run in (1, 2)]
    await read_all([*kept, promise(1, id="b"), promise(1, id="C"), promise(1, id="z"), promise(2, id="z")], state)
    with History(state) as history:
        assert [result.id for result in history.worklist()] == ["z", "C", "b", "Ölmühle_100%"]
        assert [result.id for result in history.worklist(limit=2, offset=1)] == ["C", "b"]
        assert [result.id for result in history.worklist(changed=True)] == ["z", "C", "b"]
        assert [history.count(search=text) for text in ("c", "Öl", "%", "_", "?", "'")] == [1, 1, 1, 1, 0, 0]
        assert (history.count(status="review"), history.count(usecase="ptp_watch")) == (0, 4)
