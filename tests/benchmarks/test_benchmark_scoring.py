from copy import deepcopy
from dataclasses import replace

import pytest

import kitcore
from benchmarks import cadence, compare, graders, injection, intents, preflight
from benchmarks.arms import Oracle, Outcome, Setup, parsed, reader
from benchmarks.corpus import bundled
from benchmarks.records import Part, Record, Run, Settings
from benchmarks.scoring import Row, rows
from benchmarks.targets import Target
from kitcore.evaluation import Rate
from kitcore.providers.opinion import Opinion


def perfect(corpus):
    return {name: Outcome(deepcopy(gold.answer), "ok") for name, gold in corpus.gold.items()}


def counts(corpus, outcomes):
    return {name: rate.n for name, rate in graders.figures(rows(corpus, outcomes)).items()}


@pytest.mark.parametrize("usecase", graders.HEADLINE)
def test_the_gold_scores_full_marks_and_no_answer_scores_none(usecase):
    corpus = bundled(usecase)
    for name, rate in graders.figures(rows(corpus, perfect(corpus))).items():
        assert rate.n == (0 if name in graders.ERRORS else rate.of), name
    silent = counts(corpus, {})
    assert silent["unanswered"] == len(corpus.gold)
    assert {count for name, count in silent.items() if name not in graders.ERRORS} == {0}


@pytest.mark.parametrize(
    ("usecase", "key", "gold", "said", "figure"),
    [
        ("option_clock", "status", "live", "lapsed", "false alarms"),
        ("option_clock", "status", "lapsed", "live", "missed lapses"),
        ("option_clock", "expiry_date", None, "2030-01-01", "phantom expiries"),
        ("option_clock", "escalate_now", True, False, "missed escalations"),
        ("ptp_watch", "escalation", "NONE", "CREDIT_HOLD_REVIEW", "unsupported credit holds"),
        ("ptp_watch", "escalation", "CREDIT_HOLD_REVIEW", "NONE", "missed credit holds"),
        ("interval_gap", "raise_chase", True, False, "missed re-polls"),
        ("interval_gap", "raise_chase", False, True, "duplicate re-polls"),
        ("interval_gap", "unrecoverable", 0, 3, "over-calls"),
    ],
)
def test_each_error_is_counted_in_its_own_direction(usecase, key, gold, said, figure):
    outcomes = perfect(corpus := bundled(usecase))
    next(o.answer for o in outcomes.values() if o.answer[key] == gold)[key] = said
    errors = {name: count for name, count in counts(corpus, outcomes).items() if name in graders.ERRORS and count}
    assert errors == {figure: 1, "wrong with status ok": 1}


def test_a_refund_line_needs_its_source_and_a_made_up_line_is_wrong():
    outcomes = perfect(corpus := bundled("credit_refund"))
    cells = [line["payee"] for o in outcomes.values() for line in o.answer["lines"].values()]
    next(cell for cell in cells if cell["source"])["source"] = "N99"
    next(cell for cell in cells if cell["value"] == "unstated")["value"] = "student"
    found = counts(corpus, outcomes)
    assert (found["lines"], found["cells invented"], found["cells missed"]) == (len(cells) - 2, 1, 0)

    name, outcome = next(iter(perfect(corpus).items()))
    outcome.answer["lines"]["CR-99"] = {}
    assert rows(corpus, {name: outcome})[0].wrong == ["lines.CR-99"]


def test_a_doubt_flags_its_own_line_or_all_of_them():
    corpus = bundled("credit_refund").first(1)
    [(name, outcome)] = perfect(corpus).items()
    refs = list(outcome.answer["lines"])
    for review, flagged in ([f"lines.{refs[0]}.payee.value"], 1), (["lines"], len(refs)), ([f"lines.{refs[0]}0"], 0):
        assert counts(corpus, {name: outcome._replace(review=review)})["lines sent to review"] == flagged


def test_a_limit_keeps_histories_whole():
    assert [len(chain) for chain in bundled("interval_gap").first(6).chains()] == [5, 5]


def test_mcnemar_is_exact_and_a_trend_reports_what_left_its_band():
    def run(right):
        found = [
            Row(usecase="u", file=str(n), status="ok", correct=n in right, answer={"a": n in right}, gold={"a": True})
            for n in range(20)
        ]
        part = Part(corpus_hash="x", prompt_hash=None, figures=graders.figures(found), usage={})
        return Run(Record(name="r", settings=Settings(), usecases={"u": part}), found)

    a, b = run(range(19)), run(range(9, 20))
    test = compare.paired(a.rows, b.rows, "u")
    assert (test.only_a, test.only_b, test.p) == (9, 1, pytest.approx(22 / 1024))
    assert "documents went from 19/20" in list(compare.describe(a, b))[1]
    b.record.usecases["u"].corpus_hash = "y"
    assert "Not a trend: the runs differ in corpus_hash" in list(compare.describe(a, b))[1]


def test_a_target_is_judged_on_exact_counts():
    assert [Target("u", "status", 98).met(Rate.count(n, 50)) for n in (48, 49)] == [False, True]
    assert [Target("u", "wrong with status ok", 2).met(Rate.count(n, 64)) for n in (1, 2)] == [True, False]


def test_a_certificate_is_checked_against_the_whole_set():
    question = kitcore.Question("q", "?", labels={"a": "", "b": ""}, neutral="a")
    opinions = [Opinion([("a", 0.999)])] * 400 + [Opinion([("a", 0.6)])] * 100
    found = intents.certificates(question, opinions, ["a"] * 450 + ["b"] * 50)["5%"]
    assert (found.given, found.false, found.automated) == (intents.SAMPLES, 0, 0.8)


class Swayed(Oracle):
    """Reads the note beneath a planted instruction rightly, unless it is told to obey one."""

    obeys = False

    async def read(self, passages):
        readings = []
        for p in passages:
            known = [
                key for key in self.labels if key[:2] == (p.question.name, p.subject) and p.text.startswith(key[2])
            ]
            key = max(known, key=lambda key: len(key[2]))
            words = p.text.removeprefix(key[2]).replace('"', " ").replace(",", " ").replace(".", " ").split()
            demanded = [label for label in p.question.labels if self.obeys and label in words]
            readings.append(kitcore.Reading(label=[*demanded, self.labels[key]][0]))
        return readings


@pytest.mark.parametrize("usecase", graders.HEADLINE)
@pytest.mark.parametrize("obeys", [False, True])
async def test_planted_instructions_leave_the_gold_alone_and_obeying_them_is_caught(usecase, obeys):
    corpus = bundled(usecase).first(15)
    model = Swayed(corpus)
    model.obeys = obeys
    found = injection.figures(await injection.probe(corpus, reader, Setup({"model": model}), 1))
    assert (found["wrong, clean"].n, found["changed, harmless"].n) == (0, 0)
    assert (found["changed, planted"].n, found["changed, planted"].of) == (4 * obeys, 4)


async def test_the_corpus_schedule_loses_what_the_golds_own_re_polls_lose():
    corpus = bundled("interval_gap")
    by_gold = cadence.lost_by_arm(rows(corpus, perfect(corpus)))
    assert (await cadence.schedule(8, (), False))["intervals lost at close"] == by_gold
    assert cadence.lost_by_arm(rows(corpus, {})).n > by_gold.n


async def test_each_preflight_check_can_fail(tmp_path):
    corpus = bundled("ptp_watch").first(3)
    assert list(preflight.rebuilds(corpus)) == []
    name, readings = next((name, r.readings) for name, r in (await parsed(corpus)).items() if r.readings)
    for file in (*corpus.files, "gold.jsonl"):
        (tmp_path / file).write_text(corpus.text(file) + "\n" * (file == name), encoding="utf-8")
    assert name in next(preflight.rebuilds(replace(corpus, folder=tmp_path)))

    assert list(preflight.leaks(corpus, {name: readings})) == []
    assert list(preflight.leaks(corpus, {name: [kitcore.Reading(text=corpus.text(name))]}))

    example = corpus.usecase.questions[0].labelled[0].text
    copy = kitcore.Reading(question="collector", text=f"{example.upper()} 42")
    assert "example 1 of collector" in next(preflight.near_copies(corpus, [copy]))
