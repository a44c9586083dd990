"""What the engine promises: to search joint doubts, to judge in order, and to fit into a host."""

import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal

import anyio
import pytest
import structlog
from pydantic import BaseModel

import kitcore
from benchmarks.fake import tickets
from kitcore import Decision, Doubt, Origin, Passage, Reading, Report

SIGNED = kitcore.Question("signed", "Is it signed?", labels={"yes": "it is", "no": "it is not"}, neutral="no")


class Deed(kitcore.Record):
    lines: tuple[str, ...] = ()
    stamped: bool = True
    day: int = 0


class Valid(BaseModel):
    valid: bool


class Deeds(kitcore.UseCase[Deed, Valid]):
    """A deed is valid when it is stamped and everyone has signed, so no one doubt can make it so."""

    name, record, answer, questions = "deeds", Deed, Valid, (SIGNED,)

    def ask(self, record):
        return [Passage(SIGNED, text, ref=text) for text in record.lines]

    def decide(self, record, labels, rulebook, carried):
        return Decision(Valid(valid=record.stamped and all(labels.get(SIGNED, ref) == "yes" for ref in record.lines)))


class Literal:
    """Reads "yes" and "no" as such, and is unsure of the rest."""

    async def read(self, passages):
        return [Reading(label=p.text) if p.text in SIGNED.labels else Reading(label="no", sure=False) for p in passages]


async def status(deed):
    return (await kitcore.read(deed, usecase=Deeds, model=Literal())).status


@pytest.mark.parametrize("unsure", [2, 3, 6])
async def test_doubts_that_move_the_answer_only_together_give_review(unsure):
    lines = tuple(f"smudge {n}" for n in range(unsure))
    assert await status(Deed(id="1", lines=lines)) == "review"
    assert await status(Deed(id="1", lines=(*lines, "no"))) == "ok"


async def test_a_parsers_doubt_counts_only_if_turning_it_moves_the_answer_alone_or_with_a_reading():
    faint = Origin(doubts=[Doubt(code="faint", reason="The stamp is faint.", otherwise={"stamped": True})])
    assert await status(faint.attach(Deed(id="1", stamped=False, lines=("yes",)))) == "review"
    assert await status(faint.attach(Deed(id="1", stamped=False, lines=("smudge",)))) == "review"
    assert await status(faint.attach(Deed(id="1", stamped=False, lines=("no",)))) == "ok"


async def test_a_parser_that_copies_a_record_keeps_its_doubts():
    torn = Origin(doubts=[Doubt(code="torn", reason="A corner is missing.")]).attach(Deed(id="1"))
    assert torn == Deed(id="1") and await status(torn.model_copy(update={"id": "2"})) == "review"


class Days(BaseModel):
    days: tuple[int, ...]


class Diary(Deeds):
    answer = state = Days

    def run_time(self, record):
        return datetime(2026, 1, 1) + timedelta(record.day)

    def decide(self, record, labels, rulebook, carried):
        seen = Days(days=(*(carried.days if carried else ()), record.day))
        return Decision(seen, state=seen)


async def test_a_snapshot_whose_reading_is_done_waits_for_the_one_before_it():
    other_entity_judged = anyio.Event()

    class FirstIsSlow:
        async def read(self, passages):
            if passages[0].text == "first":
                await other_entity_judged.wait()
            return [Reading(label="yes")]

    runs = [("a", "first", 1), ("a", "second", 2), ("b", "third", 3)]
    deeds, order = [Deed(id=id, lines=(text,), day=day) for id, text, day in runs], []
    async with kitcore.read_many(deeds, usecase=Diary, model=FirstIsSlow()) as results:
        async for result in results:
            order.append(result.answer.days)
            if result.id == "b":
                other_entity_judged.set()
    assert order == [(3,), (1,), (1, 2)]


class Reporting:
    name, calls = "mine", 0

    async def read(self, passages):
        self.calls += 1
        with kitcore.span("lookup"):
            usage = kitcore.Usage(calls=1, input_tokens=5, cost=Decimal("0.25"))
            doubt = Doubt(field="valid", code="old_index", reason="The index is out of date.")
            return Report([Reading(label="yes")] * len(passages), usage=usage, doubts=[doubt])


async def test_a_users_reader_reports_usage_once_and_its_doubt_wherever_its_answer_is_used():
    reader, events = Reporting(), []
    async with kitcore.Kit(usecase=Deeds, model=reader, trace=events.append) as kit:
        results = [await kit.read(Deed(id=id, lines=("signed",))) for id in "ab"]
    assert [(result.usage.cost, result.review[0].code) for result in results] == [
        (Decimal("0.25"), "old_index"),
        (0, "old_index"),
    ]
    assert reader.calls == 1
    assert [event["stage"] for event in events if event["doc_id"] == "1"] == [
        "ask",
        "lookup",
        "read",
        "decide",
        "document",
    ]


async def test_a_host_that_has_configured_structlog_gets_each_span_with_its_bound_context():
    capture = structlog.testing.LogCapture()
    structlog.configure(processors=[structlog.contextvars.merge_contextvars, capture])
    try:
        with structlog.contextvars.bound_contextvars(request="r-7"):
            async with kitcore.read_many(["Texts: x"], usecase=tickets.Tickets, model="none") as results:
                [result] = [result async for result in results]
    finally:
        structlog.reset_defaults()
    assert {entry["request"] for entry in capture.entries} == {"r-7"}
    assert capture.entries[0]["event"] == "kitcore.load"
    assert (capture.entries[-1]["event"], capture.entries[-1]["outcome"]) == ("kitcore.document", result.status)


def test_a_host_that_has_not_configured_structlog_sees_nothing():
    program = "import asyncio, structlog, kitcore; asyncio.run(kitcore.read('Some text.', model='none'))"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert (run.stdout, run.stderr) == (b"", b"")
