"""A store that the first release wrote opens whole. `release/write.py` says how it was made."""

import json
import shutil
from pathlib import Path

import pytest

from kitcore import History
from kitcore.store import _database, connect
from tests.support.store import codes, read_all

RELEASE = Path(__file__).with_name("release")
RESULTS = [json.loads(line) for line in (RELEASE / "results.jsonl").read_text().splitlines()]
CORRECTED = {"PTP-201": "DISPUTE_OPEN", "PTP-303": "BANK_IN_FLIGHT", "SP-401": "RECOVERABLE", "OPT-101": "paid"}
CORRECTED |= {"AR-301": "hold"}
ACCEPTED = {"PTP-303": "missed_run", "PTP-302": "unclear_log", "OPT-103": "late_act"}
IN_DOUBT = {"PTP-301": "unclear_log", "PTP-305": "unread_notes", "AR-302": "unread_text", "SP-402": "placeholder_value"}


@pytest.fixture
def released(state, monkeypatch, tmp_path):
    """The release's rows, in a store of its format. The working folder has its inbox."""
    with monkeypatch.context() as patch:
        patch.setattr(_database, "STORE", _database.STORE._replace(migrations=_database.STORE.migrations[:1]))
        db = connect(state)
    for line in (RELEASE / "store.sql").read_text().splitlines():
        if line.startswith("INSERT"):
            db._db.execute(line)
    db.close()
    shutil.copytree(RELEASE / "inbox", tmp_path / "inbox")
    monkeypatch.chdir(tmp_path)
    return state


def within(old, new):
    """Whether all that the release showed is still shown. Later releases add fields."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def every_run(history):
    return [run for latest in history.worklist() for run in history.runs(latest.id)]


def check_what_people_said(history):
    for id, label in CORRECTED.items():
        assert [each.label for each in history.runs(id)[-1].readings if each.reader == "person"] == [label]
    for id, code in ACCEPTED.items():
        assert code not in {doubt.code for doubt in history.runs(id)[-1].review}
    for id, code in IN_DOUBT.items():
        assert code in {doubt.code for doubt in history.runs(id)[-1].review}


def test_every_result_reads_the_same(released):
    with History(released) as history:
        runs = every_run(history)
        assert len(runs) == len(RESULTS) == 21
        for old, run in zip(RESULTS, runs, strict=True):
            new = json.loads(run.model_dump_json())
            assert type(run.answer).__name__ != "Untyped"
            assert within(old | {"record": {}}, new), run.id
            # Flags have left the records for their doubts.
            assert all(new["record"][key] == value for key, value in old["record"].items() if _is_figure(key, new))
        trail = history.corrections()
        assert {each.id[:7].rstrip("/"): each.label for each in trail if each.label}.items() >= {
            ("PTP-201", "DISPUTE_OPEN"),
            ("SP-401", "RECOVERABLE"),
        }
        assert {each.id: each.accepted for each in trail if each.accepted} == ACCEPTED
        assert history.count(waiting=True) == history.count(status="review") > 0
        assert history.count(search="ptp-3") == 5 and history.owed() == []


def _is_figure(key, result):
    return key in result["record"] and not isinstance(result["record"][key], list | dict)


async def test_reading_the_same_files_replaces_nothing_and_loses_no_correction(released):
    results = await read_all(Path("inbox"), released, model="embedded")
    assert len(results) == len(RESULTS)
    assert not [result.id for result in results if {"replaced", "rival_copy"} & set(codes(result))]
    assert [result.already_reported for result in results if result.once] == [True]
    with History(released) as history:
        check_what_people_said(history)
        assert len(every_run(history)) == len(RESULTS)
    assert not [result.id for result in await read_all(Path("inbox"), released, model="embedded") if result.changed]


def test_rows_that_are_judged_again_keep_their_doubts_and_rulings(released):
    with History(released) as history:
        history.recompute()
        check_what_people_said(history)
        assert history.runs("OPT-104")[-1].warnings
        assert "no_end_record" in codes(history.runs("NMI0000001")[-1])
        assert history.recompute() == []


def test_it_can_be_corrected_and_old_corrections_undone(released):
    with History(released) as history:
        assert history.correct("PTP-304", "DISPUTE_OPEN", author="desk 9").answer.top_driver == "DISPUTE_OPEN"
        [doubt] = history.doubts("PTP-301")
        turned = history.settle("PTP-301", doubt.id, way=1, author="desk 9")
        assert (turned.status, turned.answer.band) == ("ok", "RENEGOTIATED")
        assert history.undo("PTP-302", author="desk 9").status == "review"
        undone = history.undo("PTP-201", author="desk 9")
        assert (undone.readings[0].label, undone.readings[0].sure) == ("NO_REASON_RECORDED", False)
