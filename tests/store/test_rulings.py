"""Each doubt is settled by itself, either way, and every correction can be undone."""

from datetime import timedelta

import pytest
from pydantic import BaseModel

import kitcore
from kitcore import Decision, Doubt, History, Origin, Passage, Question, Record
from tests.support.store import MONDAY, Gold, codes, meter, promise, read, read_all

STOP = Question("stop", "Does it stop the payout?", labels={"stops": "yes", "plain": "no"}, neutral="plain")


class Slip(Record):
    amount: int = 5
    notes: tuple[str, ...] = ()
    late: tuple[str, ...] = ()


class Payout(BaseModel):
    amount: int


class Payouts(kitcore.UseCase):
    name, record, answer, questions = "payouts", Slip, Payout, (STOP,)

    def ask(self, record):
        return [Passage(STOP, text, ref=f"N{number}") for number, text in enumerate(record.notes, 1)]

    def decide(self, record, labels, rulebook, carried):
        decision = Decision(Payout(amount=record.amount), action="Pay.", once="payout")
        for passage in self.ask(record):
            if labels.get(STOP, passage.ref) == "stops":
                decision.doubts.append(Doubt(code="stop", reason=f"{passage.ref} stops something."))
        for number, name in enumerate(record.late, 1):
            decision.warn("late", f"{name} is late.", Decision(Payout(amount=-number), action="Claw it back."))
        return decision


@pytest.fixture
def desk(state):
    async def open_on(slip, model=None):
        await read(slip, state, usecase=Payouts, model=model or Gold(), defer_reporting=True)
        opened.append(History(state, usecase=Payouts))
        return opened[-1]

    opened = []
    yield open_on
    for history in opened:
        history.close()


async def test_accepting_one_doubt_leaves_another_of_its_code(desk):
    history = await desk(Slip(id="S", notes=("stops: one", "stops: two")))
    first, second = history.doubts("S")
    with pytest.raises(kitcore.ConfigError, match=f"by its id: {first.id}, {second.id}"):
        history.settle("S", "stop", author="a")
    assert history.settle("S", first.id, author="a").status == "review"
    assert history.doubts("S") == [second]
    with pytest.raises(kitcore.ConfigError, match="no open doubt"):
        history.settle("S", first.id, author="a")
    assert history.settle("S", "stop", author="a").status == "ok"
    assert history.undo("S", 1, author="b").status == "review" and history.doubts("S") == [first]
    assert [each.undone_by for each in history.corrections("S")] == ["b", None]


async def test_a_code_that_is_accepted_does_not_cover_a_later_doubt(desk):
    history = await desk(Slip(id="S", notes=("stops: one", "plain: two")))
    assert history.accept("S", "stop", author="a").status == "ok"
    assert history.correct("S", "stops", ref="N2", author="a").status == "review"


async def test_ruled_against_with_no_other_answer_it_is_never_ok_but_leaves_the_queue(desk):
    history = await desk(Slip(id="S", notes=("stops: one",)))
    [doubt] = history.doubts("S")
    assert [way.by_hand for way in doubt.ways] == [True] and len(history.owed()) == 1
    result = history.settle("S", doubt.id, way=1, author="a")
    assert (result.status, result.once, [each.code for each in result.review]) == ("review", None, ["overruled"])
    assert result.action.startswith("Do not act") and history.count(waiting=True) == 0 and history.owed() == []
    with pytest.raises(kitcore.ConfigError):
        history.accept("S", "overruled", author="a")


async def test_one_alternative_is_taken_and_a_second_cannot_be_added_to_it(desk):
    history = await desk(Slip(id="S", late=("A", "B")))
    taken = history.settle("S", history.doubts("S")[0].id, way=1, author="a")
    assert (taken.answer.amount, taken.action, taken.status) == (-1, "Claw it back.", "review")
    [second] = history.doubts("S")
    assert history.settle("S", second.id, way=1, author="a").review[0].code == "overruled"
    history.undo("S", author="a")
    assert history.settle("S", second.id, author="a").status == "ok"


async def test_a_records_doubt_is_turned_in_the_record_and_outlasts_reading_again(desk, state):
    doubt = Doubt(code="smudged", reason="The amount may be 6.", otherwise={"amount": 6})
    slip = Origin(doubts=[doubt], warnings=[kitcore.Notice(code="faint", message="Faint.")]).attach(Slip(id="S"))
    history = await desk(slip)
    assert history.settle("S", doubt.id, way=1, author="a").answer.amount == 6
    again = await read(slip, state, usecase=Payouts)
    assert (again.status, again.answer.amount, again.record.amount) == ("ok", 6, 6)
    assert codes(history.runs("S")[0]) == ["smudged", "faint"] and codes(again).count("faint") == 1


async def test_a_note_with_the_same_words_is_not_corrected_with_it(desk, state, tmp_path):
    reader, slip = Gold(), Slip(id="S", notes=("stops: so", "stops: so"))
    reader.paid = True
    history = await desk(slip, reader)
    with pytest.raises(kitcore.ConfigError, match=r"ref N1.*ref N2"):
        history.correct("S", "plain", author="a")
    history.correct("S", "plain", ref="N2", author="a")
    longer = await read(Slip(id="S", notes=(*slip.notes, "stops: so")), state, usecase=Payouts, model=reader)
    assert [each.label for each in longer.readings] == ["stops", "plain", "stops"]
    undone = history.undo("S", author="a")
    assert [(each.label, each.reader, each.sure) for each in undone.readings] == [("stops", "Gold", True)] * 3
    assert history.export_examples(tmp_path / "examples.jsonl") == 0


async def test_an_earlier_runs_doubt_is_offered_where_it_holds_the_latest(state):
    await read_all([promise(3), promise(4)], state)
    with History(state) as history:
        [doubt] = history.doubts("P-1")
        assert (doubt.code, doubt.run_at) == ("missed_run", MONDAY + timedelta(weeks=2))
        latest = history.settle("P-1", doubt.id, way=1, author="a")
        assert (latest.status, latest.answer.consecutive_broken_runs) == ("ok", 4)


async def test_a_re_poll_that_a_ruling_raises_is_owed(state):
    await read(meter(2, 4), state)
    with History(state) as history:
        [doubt] = history.doubts("M-1")
        way = next(n for n, way in enumerate(doubt.ways, 1) if "raise_chase" in {c.field for c in way.changes})
        history.settle("M-1", doubt.id, way=way, author="a")
        assert [result.once for result in history.owed()] == ["re-poll"]


async def test_a_note_that_no_run_read_can_be_accepted(state):
    unread = [(MONDAY.date(), 7)]
    *_, second = await read_all([promise(1), promise(2, earlier_notes=unread)], state)
    assert {doubt.code for doubt in second.review} == {"unread_note"}
    with History(state) as history:
        assert [doubt.code for doubt in history.doubts("P-1")] == ["unread_note"]
        assert history.accept("P-1", "unread_note", author="a").status == "ok"
