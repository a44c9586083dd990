"""With correct readings, the rules agree with the gold of every corpus document."""

import json
from pathlib import Path

import pytest

import kitcore
from tests.support.desk import read_all

DATA = Path(__file__).parents[2] / "corpora" / "data"
SIZES = {"option_clock": 50, "ptp_watch": 150, "credit_refund": 64, "interval_gap": 120}


class Gold:
    local = True

    def __init__(self, rows):
        self.labels = {(r["question"], r["text"], r["subject"]): r["label"] for row in rows for r in row["readings"]}

    async def read(self, passages):
        return [kitcore.Reading(label=self._label(passage)) for passage in passages]

    def _label(self, passage):
        key = passage.question.name, passage.text, passage.subject
        # No note that names a credit was planned to stop the others, and no clerk's note to record an event.
        return self.labels.get(key, passage.question.neutral) if key[0] in ("stray", "clerk") else self.labels[key]


def only(keys, answer):
    """The part of an answer that the gold states. Every credit line counts."""
    if not isinstance(keys, dict):
        return answer
    return {key: only(keys[key], answer[key]) for key in keys}


@pytest.mark.parametrize("name", SIZES)
async def test_rules_agree_with_the_gold(name):
    gold = {row["file"]: row for row in map(json.loads, (DATA / name / "gold.jsonl").read_text("utf-8").splitlines())}
    async with kitcore.read_many(DATA / name, model=Gold(gold.values())) as stream:
        results = {Path(result.source).name: result async for result in stream}
    assert results.keys() == gold.keys() and len(gold) == SIZES[name]
    for file, result in results.items():
        expected, answer = gold[file]["answer"], result.raise_for_status().answer.model_dump(mode="json")
        assert result.usecase == name
        assert all(reading.settled for reading in result.readings), file
        assert only(expected, answer) == expected, file
        assert answer.get("lines", {}).keys() == expected.get("lines", {}).keys(), file
        tags = gold[file]["tags"]
        unexplained = "q_without_reason" in tags and expected["status"] not in ("SETTLED", "CONTEXT_INCOMPLETE")
        assert (result.status == "review") == ("review" in tags or unexplained), file


@pytest.mark.parametrize("name", SIZES)
async def test_the_bundled_sample_is_recognised(name):
    results = await read_all(kitcore.load_usecase(name).folder / "sample")
    assert {(result.usecase, result.error) for result in results} == {(name, None)}
