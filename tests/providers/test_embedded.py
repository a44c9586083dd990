"""The embedded reader: what it saves, and when it abstains."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import kitcore
from kitcore import registry
from kitcore.providers.embedded import EmbeddedReader, fitted_file, seen
from kitcore.providers.embedded.fit import fit
from kitcore.providers.embedded.model import Classifier

QUESTIONS = {q.name: q for usecase in registry.installed().values() for q in usecase.questions}


async def reading(question, text, **options):
    [found] = await EmbeddedReader(**options).read([kitcore.Passage(question, text)])
    return found


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_saved_weights_are_those_of_todays_examples(name):
    assert Classifier.load(*fitted_file(QUESTIONS[name])), "Run `python -m kitcore.providers.embedded`."


def test_the_saved_weights_are_those_of_todays_code():
    question = QUESTIONS["stray"]
    known = {seen(question, example): example.label for example in question.labelled}
    fresh, saved = fit(list(known), list(known.values())), Classifier.load(*fitted_file(question))
    assert fresh.vocabulary.names == saved.vocabulary.names
    assert fresh.step == pytest.approx(saved.step, rel=0.02)
    assert np.abs(fresh.weights.astype(int) - saved.weights).max() <= 2


def test_every_process_gives_the_same_scores_to_the_last_bit():
    code = """
import kitcore
from kitcore.providers.embedded import fitted_file
from kitcore.providers.embedded.model import Classifier
[question] = kitcore.load_usecase("ptp_watch").questions
classifier = Classifier.load(*fitted_file(question))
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
    texts, labels = zip(*pairs, strict=True)
    assert fit(texts, labels).read(f"{rare[0]} {rare[50]} {rare[200]} is down").settled


def test_importing_and_reading_load_no_heavy_library_and_leave_logging_alone():
    code = """
import asyncio, logging, sys, kitcore
assert not {"numpy", "structlog"} & sys.modules.keys()
sample = kitcore.load_usecase("credit_refund").folder / "sample" / "AR-301.md"
assert asyncio.run(kitcore.read(sample)).readings[0].reader == "embedded"
assert not {"litellm", "instructor", "sklearn"} & sys.modules.keys() and not logging.root.handlers
"""
    subprocess.run([sys.executable, "-c", code], check=True)
