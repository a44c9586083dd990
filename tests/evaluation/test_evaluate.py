"""From a labelled folder to a certified, audited run. The reader is a script: this tests code, not a model."""

import json
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

import kitcore
from kitcore.cli import main
from kitcore.evaluation import audits
from tests.support.copier import Copier

DESK = """
from datetime import datetime
from pydantic import BaseModel
from kitcore import Decision, Passage, Question, Record, Rulebook, UseCase

MOOD = Question("mood", "Is the customer cross?", labels={"cross": "cross", "calm": "calm"}, neutral="calm")

class Slip(Record):
    note: str

class Answer(BaseModel):
    cross: bool

class Rules(Rulebook):
    days: int = 1

class Desk(UseCase):
    name, record, answer, questions, rulebook = "desk", Slip, Answer, (MOOD,), Rules

    def ask(self, record):
        return [Passage(MOOD, record.note)]

    def decide(self, record, labels, rulebook, carried):
        return Decision(Answer(cross=labels.get(MOOD) == "cross"))

usecase = Desk()
"""


class Script:
    """A note says what is read in it: `cross 0.95 ...`."""

    def __init__(self, name="script"):
        self.name, self.asked = name, []

    async def read(self, passages):
        self.asked += [passage.text for passage in passages]
        return [kitcore.Reading(label=p.text.split()[0], confidence=p.text.split()[1]) for p in passages]


def label(folder, *groups, entities=None):
    """Each group is a count, a confidence, and whether the reading is right."""
    rows = [(confidence, right) for count, confidence, right in groups for _ in range(count)]
    ids = [f"S{number % (entities or len(rows))}" for number in range(len(rows))]
    lines = [f"{ids[n]},cross {confidence} n{n}" for n, (confidence, _) in enumerate(rows)]
    (folder / "slips.csv").write_text("\n".join(["id,note", *lines]))
    gold = [{"file": "slips.csv", "id": ids[n], "answer": {"cross": right}} for n, (_, right) in enumerate(rows)]
    (folder / "gold.jsonl").write_text("\n".join(map(json.dumps, gold)))


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "desk.py").write_text(DESK)
    return {"usecase": tmp_path / "desk.py", "model": Script()}


async def results(folder, **options):
    async with kitcore.read_many(folder / "slips.csv", **options) as stream:
        return {result.id: result async for result in stream}


async def test_the_loosest_safe_threshold_is_found_with_one_reading_each_and_then_holds(tmp_path, desk):
    label(tmp_path, (40, 0.999, True), (10, 0.85, True), (8, 0.65, False))
    report = await kitcore.evaluate(tmp_path, max_error=0.1, **desk)
    assert (report.documents, report.right, report.review, report.wrong_ok) == (58, 50, 0, 8)
    assert len(desk["model"].asked) == 58
    assert (report.mistakes[0].fields[0].field, report.mistakes[0].readings[0].text) == ("cross", "cross 0.65 n50")
    assert (report.calibration.certainty, report.calibration.trials, report.calibration.wrong) == (0.7, 50, 0)

    report.save(path := tmp_path / "sure.json")
    found = await results(tmp_path, calibration=path, **desk)
    assert [found[each].status for each in ("S0", "S45", "S55")] == ["ok", "ok", "review"]


@pytest.mark.parametrize(
    ("change", "named"), [({"model": Script("other")}, "readers"), ({"rulebook": {"desk": {"days": 2}}}, "rules")]
)
async def test_a_calibration_is_refused_under_another_setup(tmp_path, desk, change, named):
    label(tmp_path, (30, 0.999, True))
    (await kitcore.evaluate(tmp_path, max_error=0.1, **desk)).save(path := tmp_path / "sure.json")
    with pytest.raises(kitcore.ConfigError, match=f"other {named} than"):
        kitcore.Kit(calibration=path, **desk | change)


async def test_a_use_case_that_was_not_certified_is_never_ok(tmp_path, desk):
    label(tmp_path, (30, 0.999, True))
    (await kitcore.evaluate(tmp_path, max_error=0.1, **desk)).save(path := tmp_path / "sure.json")
    other = kitcore.load_usecase("option_clock")
    options = desk | {"usecase": [desk["usecase"], other], "calibration": path}
    result = await kitcore.read(other.folder / "sample" / "OPT-101.txt", **options)
    assert "uncertified" in [doubt.code for doubt in result.review]


@pytest.mark.parametrize(
    ("groups", "entities", "needed", "said"),
    [
        ([(20, 0.999, True)], None, 29, "at least 29"),
        ([(60, 0.999, True)], 10, 29, "at most 10"),
        ([(30, 0.999, True), (1, 0.999, False)], None, 48, "about 48"),
        ([(30, 0.999, True), (9, 0.999, False)], None, None, "will not help"),
    ],
)
async def test_it_says_what_it_needs_and_saves_nothing(tmp_path, desk, groups, entities, needed, said):
    label(tmp_path, *groups, entities=entities)
    report = await kitcore.evaluate(tmp_path, max_error=0.1, **desk)
    assert (report.certified, report.needed) == (False, needed)
    with pytest.raises(kitcore.ConfigError, match=said):
        report.save(tmp_path / "sure.json")
    assert not (tmp_path / "sure.json").exists()


async def test_documents_that_are_examples_too_certify_nothing(tmp_path, desk):
    label(tmp_path, (40, 0.999, True))
    rows = [{"question": "mood", "text": f"cross 0.999 n{n}", "label": "cross"} for n in range(40)]
    rows.append({"question": "mood", "text": "all is well", "label": "calm"})
    (path := tmp_path / "taught.jsonl").write_text("\n".join(map(json.dumps, rows)))
    report = await kitcore.evaluate(tmp_path, max_error=0.1, usecase=desk["usecase"], examples=path, model="embedded")
    assert report.right == 40 and "40 were left out" in report.refusal


class Line(BaseModel):
    day: date
    amount: Decimal


async def test_a_schema_is_scored_by_value_with_one_call_a_page(tmp_path):
    gold = {"a.txt": "5", "b.txt": "6"}
    for name in gold:
        (tmp_path / name).write_text(f"{name}: on 4 March 2026 we paid 5.00")
    lines = [{"file": name, "answer": [{"day": "2026-03-04", "amount": amount}]} for name, amount in gold.items()]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, lines)))
    model = Copier([{"day": "2026-03-04", "amount": "5.00"}])
    report = await kitcore.evaluate(tmp_path, schema=list[Line], model=model, max_error=0.5)
    assert (report.right, report.wrong_ok, len(model.texts)) == (1, 1, 2)
    assert report.mistakes[0].fields[0].field == "0.amount"


async def test_a_monitors_earlier_runs_need_no_gold(tmp_path):
    usecase = kitcore.load_usecase("ptp_watch")
    async with kitcore.read_many(usecase.folder / "sample", model="none") as stream:
        *_, last = [result async for result in stream]
    for path in (usecase.folder / "sample").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    count = last.answer.consecutive_broken_runs
    (tmp_path / "gold.jsonl").write_text(
        json.dumps({"file": "PTP-201-run3.txt", "answer": {"consecutive_broken_runs": count}})
    )
    assert count > 1 and (await kitcore.evaluate(tmp_path, model="none")).right == 1


async def test_an_audit_takes_its_share_of_ok_results_and_the_same_ones_again(tmp_path, desk):
    label(tmp_path, (200, 0.999, True))
    runs = [await results(tmp_path, audit=0.2, **desk) for _ in range(2)]
    first, second = ({name for name, result in run.items() if result.status == "review"} for run in runs)
    assert first == second and 25 <= len(first) <= 55
    assert {doubt.code for result in runs[0].values() for doubt in result.review} == {"audit"}
    unsure = await results(tmp_path, audit=1, usecase=desk["usecase"], model="none")
    assert {doubt.code for result in unsure.values() for doubt in result.review} == {"unsure"}


async def test_settled_audits_give_a_rate(tmp_path, desk):
    label(tmp_path, (5, 0.999, True))
    await results(tmp_path, audit=1, state=(state := tmp_path / "desk.db"), **desk)
    with kitcore.History(state, usecase=desk["usecase"]) as history:
        history.correct("S2", "calm", author="me")
        ways = {"S0": 0, "S1": 1, "S2": 0, "S3": 1}
        settled = [history.settle(id, history.doubts(id)[0].id, way=way, author="me") for id, way in ways.items()]
        history.undo("S3", author="me")
    assert [result.status for result in settled[:2]] == ["ok", "review"]
    found = audits(state)
    assert (found.wrong.n, found.wrong.of, found.waiting) == (2, 3, 2)


def run(capsys, *args):
    with pytest.raises(SystemExit) as stop:
        main([str(arg) for arg in args])
    return stop.value.code, *capsys.readouterr()


def test_the_command_certifies_and_read_refuses_the_file_once_the_examples_change(tmp_path, desk, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = {"cross": "furious and angry", "calm": "happy and relaxed"}
    taught = [
        {"question": "mood", "text": f"{text} {n}", "label": k} for k, text in words.items() for n in "abcdefghij"
    ]
    (tmp_path / "taught.jsonl").write_text("\n".join(map(json.dumps, taught)))
    (tmp_path / "slips.csv").write_text("\n".join(["id,note", *(f"S{n},furious and angry" for n in range(30))]))
    gold = [{"file": "slips.csv", "answer": {"cross": True}}] * 30
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, gold)))
    flags = ("--usecase", "desk.py", "--examples", "taught.jsonl")

    status, out, _ = run(capsys, "eval", ".", *flags, "--max-error", 0.02, "--save", "sure.json")
    assert (status, "at least 149" in out, (tmp_path / "sure.json").exists()) == (1, True, False)
    status, out, _ = run(capsys, "eval", ".", *flags, "--max-error", 0.1, "--save", "sure.json", "--json")
    assert (status, [json.loads(out)[key] for key in ("documents", "right", "review", "wrong_ok")]) == (
        0,
        [30, 30, 0, 0],
    )

    read = ("read", "slips.csv", *flags, "--calibration", "sure.json", "--audit", 1, "--state", "desk.db")
    assert "calibration" not in run(capsys, *read)[2]
    assert "30 waiting" in run(capsys, "eval", "--state", "desk.db")[1]
    (tmp_path / "taught.jsonl").write_text("\n".join(map(json.dumps, taught[1:])))
    status, _, err = run(capsys, *read)
    assert status == 2 and "other examples" in err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Name a folder"),
        (["nowhere"], "has no gold.jsonl"),
        ([".", "--save", "x.json"], "needs --max-error"),
        ([".", "--max-error", "2"], "between 0 and 1"),
        ([".", "--max-error", "0.1", "--save", "slips.csv"], "not a calibration"),
        ([".", "--calibration", "slips.csv"], "not a version 1 calibration"),
    ],
)
def test_misuse_gets_a_clear_error(tmp_path, capsys, monkeypatch, args, message):
    monkeypatch.chdir(tmp_path)
    label(tmp_path, (1, 0.9, True))
    status, _, err = run(capsys, "eval", *args)
    assert status == 2 and message in err
