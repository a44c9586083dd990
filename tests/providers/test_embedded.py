"""The embedded reader: what it saves, and when it abstains."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import kitcore
from kitcore import registry
from kitcore.providers.embedded import EmbeddedReader, reader
from kitcore.providers.embedded.fit import fit
from kitcore.providers.embedded.lessons import KEPT_FOLDER, Lessons
from kitcore.providers.embedded.model import Classifier
from kitcore.providers.opinion import Opinion

QUESTIONS = {q.name: q for usecase in registry.installed().values() for q in usecase.questions}


async def reading(question, text, **options):
    [found] = await EmbeddedReader(**options).read([kitcore.Passage(question, text)])
    return found


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_saved_weights_are_those_of_todays_examples(name):
    assert Lessons(QUESTIONS[name]).shipped, "Run `python -m kitcore.providers.embedded`."


def test_the_saved_weights_are_those_of_todays_code():
    lessons = Lessons(QUESTIONS["stray"])
    fresh, saved = reader.fitted(lessons).classifier, Classifier.of(lessons.shipped)
    assert fresh.vocabulary.names == saved.vocabulary.names
    assert fresh.step == pytest.approx(saved.step, rel=0.02)
    assert np.abs(fresh.weights.astype(int) - saved.weights).max() <= 2


def test_every_process_gives_the_same_scores_to_the_last_bit():
    code = """
import kitcore
from kitcore.providers.embedded.lessons import Lessons
from kitcore.providers.embedded.model import Classifier
[question] = kitcore.load_usecase("ptp_watch").questions
classifier = Classifier.of(Lessons(question).shipped)
texts = [example.text + " zxq wqpl" for example in question.labelled[:1000]]
print([classifier.scores(classifier.vocabulary.vector(text)) for text in [*texts, " ".join(texts[:5])]])
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    "text", ["", "?!", "12345", "Der Kunde bestreitet die Rechnung.", "客户对发票有异议", "zxq vbnk wqpl"]
)
async def test_text_unlike_the_examples_is_unsure(text):
    assert not (await reading(QUESTIONS["collector"], text)).settled


async def test_plain_text_gets_a_sure_label_with_a_confidence():
    found = await reading(QUESTIONS["collector"], "They are disputing the freight charge on this invoice.")
    assert (found.label, found.sure) == ("DISPUTE_OPEN", True)
    assert 0.9 <= found.confidence <= 1


async def test_a_label_with_no_example_is_never_ruled_out():
    examples = [(f"{word} {n}", word) for word in ("red", "green") for n in "abcdefghij"]
    labels = dict.fromkeys(["red", "green", "blue"], "")
    found = await reading(
        kitcore.Question("colour", "Which?", labels=labels, neutral="red", examples=examples), "green"
    )
    assert (found.label, found.sure, found.candidates) == ("green", False, ())


async def test_an_extra_example_with_an_unknown_label_is_refused(tmp_path):
    (path := tmp_path / "more.jsonl").write_text(json.dumps({"question": "stray", "text": "x", "label": "odd"}))
    with pytest.raises(kitcore.ConfigError, match="'odd'"):
        await reading(QUESTIONS["stray"], "x", examples=path)


def test_minimal_pairs_do_not_make_it_timid():
    """Split over folds, each twin would teach the opposite of the other's label."""
    rare = [
        "".join(chr(97 + (n * 7 + i * i * (n // 26 + 3)) % 26) for i in range(9)) + "x" * (n % 5) for n in range(300)
    ]
    pairs = [
        (f"{a} {b} {c} is {label}", label)
        for a, b, c in zip(*[iter(rare)] * 3, strict=True)
        for label in ("up", "down")
    ]
    classifier = fit(pairs).classifier
    scores = classifier.scores(classifier.vocabulary.vector(f"{rare[0]} {rare[50]} {rare[200]} is down"))
    assert Opinion.of(classifier.labels, scores, strange=False).chances[0][1] > 0.9


@pytest.mark.parametrize(
    "text",
    [
        "Customer promised to pay in full on 21 August",
        "Spoke to the owner, who confirmed the agreed date.",
        "Agreed to ring back next week.",
    ],
)
async def test_a_restated_promise_agrees_no_new_terms(text):
    found = await reading(QUESTIONS["collector"], text)
    assert found.label == "NO_REASON_RECORDED" or not found.sure


def test_a_costly_label_needs_more_certainty_and_then_has_a_rival():
    question = kitcore.Question("q", "?", labels={"pay": "", "wait": "", "ask": ""}, neutral="wait", costly=["pay"])
    assert Opinion([("wait", 0.93), ("pay", 0.06), ("ask", 0.01)]).reading(question).sure
    found = Opinion([("pay", 0.93), ("wait", 0.06), ("ask", 0.01)]).reading(question)
    assert (found.sure, found.candidates) == (False, ("pay", "wait"))
    with pytest.raises(kitcore.ConfigError, match="costly"):
        kitcore.Question("q", "?", labels={"pay": ""}, neutral="pay", costly="pay")


async def test_a_fit_is_kept_beside_the_examples_until_they_change(tmp_path, monkeypatch):
    fits = []
    monkeypatch.setattr("kitcore.providers.embedded.fit.fit", lambda *args: fits.append(1) or fit(*args))
    path = tmp_path / "more.jsonl"

    async def start(*words):
        """A question of its own, as a new process would have."""
        question = kitcore.Question("colour", "Which?", labels=dict.fromkeys(["red", "green"], ""), neutral="red")
        rows = [{"question": "colour", "text": f"{w} {n}", "label": w} for w in ("red", "green") for n in words]
        path.write_text("\n".join(map(json.dumps, rows)))
        return await reading(question, "a green one", examples=path)

    first = await start("hat", "car", "door")
    assert (first.label, await start("hat", "car", "door"), len(fits)) == ("green", first, 1)
    [kept] = (tmp_path / KEPT_FOLDER).glob("*.npz")
    kept.write_bytes(kept.read_bytes()[:100])
    assert (await start("hat", "car", "door"), len(fits)) == (first, 2)
    await start("hat", "car", "van")
    assert (len(fits), list(kept.parent.glob("*.npz"))) == (3, [kept])
    assert b"door" not in np.load(kept)["names"].tobytes()


@pytest.mark.parametrize("whose", ["kitcore's", "another package's"])
def test_a_fit_to_installed_examples_is_kept_in_the_users_cache(whose, tmp_path, monkeypatch):
    question = QUESTIONS["clerk"]
    if whose != "kitcore's":
        (packages := tmp_path / "site-packages").mkdir()
        monkeypatch.setattr("site.getsitepackages", lambda: [str(packages)])
        (packages / "notes.jsonl").write_text('{"text": "a hat", "label": "red"}')
        labels = dict.fromkeys(["red", "green"], "")
        question = kitcore.Question("colour", "Which?", labels=labels, neutral="red", examples=packages / "notes.jsonl")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    before = sorted(question.examples.parent.rglob("*"))

    Lessons(question).kept("a-reader", None, lambda: {"weights": np.ones(2)})
    assert Lessons(question).kept("a-reader", None, fit=None)["weights"].tolist() == [1, 1]
    assert sorted(question.examples.parent.rglob("*")) == before
    assert len(list((tmp_path / "cache" / "kitcore").glob("*.npz"))) == 1


def test_importing_and_reading_load_no_heavy_library_and_leave_logging_alone():
    code = """
import asyncio, logging, sys, kitcore
assert not {"numpy", "structlog"} & sys.modules.keys()
sample = kitcore.load_usecase("credit_refund").folder / "sample" / "AR-301.md"
assert asyncio.run(kitcore.read(sample)).readings[0].reader == "embedded"
assert not {"litellm", "instructor", "sklearn"} & sys.modules.keys() and not logging.root.handlers
"""
    subprocess.run([sys.executable, "-c", code], check=True)
