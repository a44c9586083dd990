"""No model is believed on its word."""

import json

import pytest

import kitcore
from kitcore.providers import Trust, trusted

[COLLECTOR] = [each for each in kitcore.load_usecase("ptp_watch").questions if each.name == "collector"]
DISPUTE = "They are disputing the freight charge on this invoice."


class Says:
    def __init__(self, **reading):
        self.reading = kitcore.Reading(**reading)

    async def read(self, passages):
        return [self.reading] * len(passages)


async def checked(text, trust=None, question=COLLECTOR, **reading):
    [reader] = trusted([kitcore.Model("any/model")], [Says(**reading)], trust, None)
    [found] = (await reader.read([kitcore.Passage(question, text)])).value
    return found


async def test_a_label_that_the_local_reader_rules_out_is_unsure_with_both_left_open():
    found = await checked(DISPUTE, label="AWAITING_PO")
    assert (found.label, found.sure, found.candidates) == ("AWAITING_PO", False, ("AWAITING_PO", "DISPUTE_OPEN"))
    assert (await checked(DISPUTE, label="DISPUTE_OPEN")).sure
    assert (await checked(DISPUTE, Trust(second_opinion=False), label="AWAITING_PO")).sure


async def test_the_local_reader_is_not_heard_on_strange_text_or_with_few_examples():
    assert (await checked("客户对发票有异议", label="AWAITING_PO")).sure
    examples = [(f"{word} {n}", word) for word in ("red", "green") for n in "abcdefghij"]
    colour = kitcore.Question("colour", "Which?", labels={"red": "", "green": ""}, neutral="red", examples=examples)
    assert (await checked("green a", question=colour, label="red")).sure


@pytest.mark.parametrize(
    ("label", "confidence", "trust", "sure"),
    [
        ("AWAITING_PO", 0.9, None, True),
        ("TERMS_AGREED", 0.95, None, False),
        ("AWAITING_PO", 0.95, Trust(0.99), False),
        ("AWAITING_PO", 0.7, Trust(0.6), True),
    ],
)
async def test_a_confidence_must_reach_the_threshold(label, confidence, trust, sure):
    found = await checked("zxq vbnk", trust, label=label, confidence=confidence, sure=confidence >= 0.9)
    assert found.sure is sure


async def test_a_model_that_earns_it_is_freed_of_the_second_opinion(provider, tmp_path, monkeypatch):
    """Every note is a dispute to the local reader. The model, and the gold, know better."""
    usecase = kitcore.load_usecase("ptp_watch")
    asked = []

    async def read(self, passages):
        asked.extend(passages)
        return [kitcore.Reading(label="AWAITING_PO")] * len(passages)

    monkeypatch.setattr("kitcore.providers.llm.reader.ModelReader.read", read)
    rows = [f"P-{n},100.00,2026-03-01,2026-03-09,0.00,{DISPUTE}" for n in range(30)]
    header = "Promise reference,Promised amount,Promised date,Run date,Credited,Notes"
    (table := tmp_path / "promises.csv").write_text("\n".join([header, *rows]))
    gold = {"file": table.name, "answer": {"top_driver": "AWAITING_PO"}}
    (tmp_path / "gold.jsonl").write_text("\n".join([json.dumps(gold)] * 30))
    options = {"usecase": usecase, "model": provider.model()}
    report = await kitcore.evaluate(tmp_path, max_error=0.1, **options)
    assert (report.review, len(asked), report.calibration.second_opinion) == (30, 1, False), report.mistakes[:1]
    report.save(tmp_path / "sure.json")
    assert (await kitcore.evaluate(tmp_path, calibration=tmp_path / "sure.json", **options)).review == 0
