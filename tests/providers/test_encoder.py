"""The encoder's plumbing, on a stand-in model in which words of one kind share a direction."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

import kitcore
from kitcore import registry
from kitcore.providers.embedded.lessons import KEPT_FOLDER, Lessons
from kitcore.providers.encoder import EncoderReader, kernel, reader, tuned
from kitcore.providers.encoder.transformer import Transformer, pretrained

KINDS = {
    "fruit": "fruit apple pear plum fig lime peach grape melon cherry mango".split(),
    "tool": "tool saw drill file axe spade hammer chisel rake pliers wrench".split(),
    "other": ["cloud"],
}
QUESTIONS = [question for usecase in registry.installed().values() for question in usecase.questions]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    words = ["?", *(word for each in KINDS.values() for word in each)]
    table = np.random.default_rng(0).normal(0, 0.1, (len(words), 8)).astype(np.float32)
    for axis, each in enumerate(KINDS.values()):
        table[[words.index(word) for word in each], axis] += 1
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "stand-in",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["rows", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["rows", "tokens", 8])],
        [numpy_helper.from_array(table, "table")],
    )
    made = tmp_path_factory.mktemp("model")
    (made / "onnx").mkdir()
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, made / "onnx/model.onnx")
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(made / "tokenizer.json"))
    return made


@pytest.fixture
def stand_in(folder, monkeypatch):
    monkeypatch.setenv("KITCORE_ENCODER", str(folder))


def question(taught=0):
    examples = [(word, kind) for kind in ("fruit", "tool") for word in KINDS[kind][1 : 1 + taught]]
    return kitcore.Question("kind", "Which?", labels={"fruit": "", "tool": ""}, neutral="tool", examples=examples)


async def read(asked, *texts, **options):
    return await EncoderReader(**options).read([kitcore.Passage(asked, text) for text in texts])


async def test_a_few_examples_teach_it_words_that_none_of_them_has(stand_in):
    found = await read(question(8), "mango", "wrench")
    assert [(each.label, each.sure) for each in found] == [("fruit", True), ("tool", True)]


@pytest.mark.parametrize("text", ["cloud", "", "?!", "apple " * 300])
async def test_text_that_is_strange_empty_or_cut_is_unsure(stand_in, text):
    [found] = await read(question(8), text)
    assert not found.settled and not found.candidates


async def test_meanings_alone_give_a_label_but_rule_none_out(stand_in):
    found = await read(question(), "mango", "wrench")
    assert [(each.label, each.sure, each.candidates) for each in found] == [("fruit", False, ()), ("tool", False, ())]


async def test_a_fit_is_kept_beside_the_examples(stand_in, tmp_path, monkeypatch):
    rows = [{"question": "kind", "text": text, "label": label} for text, label, _ in question(8).labelled]
    (path := tmp_path / "more.jsonl").write_text("\n".join(map(json.dumps, rows)))
    first = await read(question(), "mango", examples=path)
    assert len(list((tmp_path / KEPT_FOLDER).glob("*.npz"))) == 2
    monkeypatch.setattr(kernel, "fit", None)
    monkeypatch.setattr("kitcore.providers.embedded.fit.fit", None)
    assert await read(question(), "mango", examples=path) == first


def test_the_folds_scores_are_those_of_fitting_without_them():
    vectors = np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
    truth, folds = np.arange(30) % 3, np.arange(27) % 4
    _, trial = kernel.fit(vectors, truth, folds)
    rest = [*np.flatnonzero(folds != 1), 27, 28, 29]
    without, _ = kernel.fit(vectors[rest], truth[rest], np.array([], int))
    assert trial[5] == pytest.approx(without.scores(vectors[5])[0], abs=1e-4)


def test_saved_changes_reach_the_model(stand_in, tmp_path):
    files = pretrained()
    change = np.full((1 + sum(map(len, KINDS.values())), 8), 0.5, np.float32)
    tuned.save(tmp_path / "tuned.npz", files.digest, {"table": change}, {})
    changed = Transformer(files, tuned.Tuned(tmp_path / "tuned.npz").changes())
    assert changed.vectors(["fig saw"]) == pytest.approx(Transformer(files).vectors(["fig saw"]) + 0.5)


async def test_a_folder_that_lacks_the_model_or_holds_another_is_refused(stand_in, tmp_path, monkeypatch):
    [collector] = [each for each in QUESTIONS if each.name == "collector"]
    with pytest.raises(kitcore.ConfigError, match="not what the built-in questions were tuned on"):
        await read(collector, "no answer")
    monkeypatch.setenv("KITCORE_ENCODER", str(tmp_path))
    with pytest.raises(kitcore.ConfigError, match=r"no onnx.model\.onnx"):
        await read(question(), "fig")


def test_each_question_with_held_text_has_its_head_within_the_size_limit():
    assert {tuned.head_key(each) for each in QUESTIONS if Lessons(each).held} == reader._tuned().heads.keys()
    assert tuned.FILE.stat().st_size < 15_000_000


@pytest.mark.skipif(not os.environ.get("KITCORE_TEST_ENCODER"), reason="set KITCORE_TEST_ENCODER=1 to fetch the model")
def test_the_real_model_reads_held_text_well_and_alike_in_every_process():
    code = """
import asyncio, json, sys, kitcore
from kitcore.providers.embedded.lessons import Lessons
from kitcore.providers.encoder import EncoderReader
[question] = [each for each in kitcore.load_usecase("ptp_watch").questions if each.name == "collector"]
held = Lessons(question).held[:100]
opinions = asyncio.run(EncoderReader().opinions([kitcore.Passage(question, each.text) for each in held]))
assert sum(bool(o.chances) and o.chances[0][0] == each.label for o, each in zip(opinions, held)) >= 93
assert "torch" not in sys.modules
print(json.dumps(opinions))
"""
    runs = {subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}) for n in "12"}
    assert len(runs) == 1
