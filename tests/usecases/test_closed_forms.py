"""Code takes a value only when it accounts for all of it. Other words go to a question or become a doubt."""

import asyncio
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kitcore
from kitcore.layout import Amount, Count, Date, Flag, Label, Moment, Months
from tests.support.desk import Told, account, extension, promise, read, register

TRIGGER = {"Clock_Basis": "triggering_event"}
PAID = "PAY-3301 paid 2025-12-01"
# Each page has one place, marked @, where words may be added to a closed field.
PAGES = {
    "grant": register().replace("2025-03-10 (signed copy)", "2025-03-10@"),
    "source": register().replace("(signed copy)", "(signed copy@)"),
    "term": register(term="12 months@"),
    "as of": register(as_of="2026-01-05@"),
    "status": register(as_of="2026-06-01", status="live@"),
    "trigger": register(**TRIGGER, Triggering_Event="delivery\noccurred: 2025-06-01@"),
    "pending": register(**TRIGGER, Triggering_Event="delivery\nnot occurred@"),
    "suspension": register(Suspension="2025-05-02 to 2025-05-12, strike@"),
    "terms": register(extension("payment", PAID).replace("by payment", "by payment@")),
    "recorded": register(extension("payment", PAID, recorded="exercised 2025-12-01@")),
    "payment": register(extension("payment", f"{PAID}@")),
    "notice": register(extension("notice", "served on Larchmont Press Limited 2025-12-01@")),
    "promised": promise().replace("8,000.00 USD", "8,000.00 USD@"),
    "credited": promise(credited="8,000.0").replace("8,000.0 USD", "8,000.00 USD@"),
    "due": promise(due="2026-05-28@"),
    "run": promise().replace("(run 1)", "(run 1)@"),
    "generation": promise(generation="1@"),
    "flag": promise(amount="30,000.00", flag="set@"),
    "no flag": promise(flag="not set@"),
    "new terms": promise(log="  2026-05-30  RENEGOTIATED  new terms recorded@"),
    "cash": promise(log="  2026-05-30  PAYMENT  1.00 USD credited@"),
    "credit": account(credits=[("CR-01", "900.00@", "open")]),
    "open": account(credits=[("CR-01", "900.00", "open@")]),
    "closed": account(credits=[("CR-01", "900.00", "closed@")]),
}
TURNS = "not never denied voided overturned quashed allegedly maybe unless if wrongly nicht annulé scrapped ?".split()
FILLER = "the a by on of and payment agreement order signed bank later was it".split()


@pytest.mark.parametrize("name", PAGES)
async def test_with_nothing_added_code_reads_it_all(name):
    result = await read(PAGES[name].replace("@", "", 1))
    assert (result.status, result.readings) == ("ok", [])


@pytest.mark.parametrize("name", PAGES)
@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(
    turn=st.sampled_from(TURNS) | st.text("bcdfghjklmpqrstvwxz", min_size=5, max_size=9),
    before=st.lists(st.sampled_from(FILLER), max_size=2),
    after=st.lists(st.sampled_from(FILLER), max_size=2),
    form=st.sampled_from([" {}", ", {}", " ({})", " -- {}", "; {}", ". {}"]),
)
def test_added_words_never_leave_it_ok_unread(name, turn, before, after, form):
    words = " ".join([*before, turn, *after])
    result = asyncio.run(read(PAGES[name].replace("@", form.format(words), 1)))
    assert result.status != "ok" or any(words in reading.text for reading in result.readings)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        *(
            (register(**TRIGGER, Triggering_Event=said), "unclear_trigger")
            for said in (
                "Producer denies that delivery occurred on 2025-06-01",
                "If delivery had occurred on 2025-06-01 the clock would be running",
                "The manuscript was delivered on 2025-06-01",
                "Producer denies that delivery\noccurred on 2025-06-01",
                "Allegedly, occurred 2025-06-01",
                "delivery (contested)\noccurred: 2025-06-01",
                "delivery\nwaived by both sides",
            )
        ),
        (register(Suspension="2025-05-02 to 2025-05-12, claim thrown out by the arbitrator"), "unclear_suspension"),
        (register(Suspension="2025-05-02 to 2025-05-12, flood\n2/7 to 6/7, fire"), "unclear_suspension"),
        (register(extension("payment", PAID, recorded="exercised, the bank clawed the money back")), "unclear_act"),
        (promise(log="  2026-05-30  New terms: nobody agreed to them"), "unclear_log"),
        (promise(log="  2026-05-30  Instalment plan agreed with the customer, signed"), "unclear_log"),
        (promise(log="  2026-05-30  RENEGOTIATED\n      and torn up the same day"), "unclear_log"),
        (promise(log="  2026-05-30  RENEGOTIATED\n  Torn up the same day."), "unclear_log"),
        (promise(log="  Instalment plan agreed with the customer, signed"), "unclear_log"),
        (account("Hold credits 1 and 2."), "unknown_credit"),
        (promise(log="  2026-05-29  RENEGOTIATED\n  2026-05-30  Their board threw it out"), "unclear_log"),
    ],
)
async def test_prose_in_a_closed_field_gives_review(text, code):
    assert {doubt.code for doubt in (await read(text)).review} == {code}


@pytest.mark.parametrize(
    "text",
    [
        register(Triggering_Event="Producer denies that delivery occurred on 2025-06-01"),
        register(extension("payment", "none recorded", recorded="exercised, the bank clawed the money back")),
        promise(credited="8,000.00", log="  2026-05-30  New terms: nobody agreed to them"),
        promise(credited="8,000.00", flag="set, or so they say"),
    ],
)
async def test_prose_that_cannot_move_the_answer_reaches_nobody(text):
    assert (await read(text)).status == "ok"


async def test_a_desk_can_name_words_that_are_harmless():
    text = register(Suspension="2025-05-02 to 2025-05-12, volcanic ash")
    assert (await read(text)).status == "review"
    assert (await read(text, rulebook={"harmless_words": ["Volcanic ash"]})).status == "ok"


async def test_a_harmless_word_may_follow_an_amount_and_hides_no_other():
    async def status(credited, harmless):
        text = promise(credited=credited).replace(" USD", "")
        return (await read(text, rulebook={"harmless_words": harmless})).status

    assert await status("8,000.00 gross", []) == "failed"
    assert await status("8,000.00 Gross", ["gross"]) == "ok"
    assert await status("8,000.00 (bounced) gross", ["gross"]) == "review"
    assert await status("8,000.00 bounced gross", ["gross"]) == "failed"


class Order(kitcore.Record):
    id: Annotated[str, Label("Order")]
    price: Amount | None = None
    boxes: Count | None = None
    due: Date | None = None
    sent: Moment | None = None
    term: Months | None = None
    urgent: Flag = False


class Orders(kitcore.UseCase):
    name, record, answer = "orders", Order, Order

    def ask(self, record):
        return ()

    def decide(self, record, labels, rulebook, carried):
        return kitcore.Decision(record)


@pytest.mark.parametrize(
    ("field", "text", "value", "status"),
    [
        ("price", "12.50 (EUR)", Decimal("12.50"), "ok"),
        ("price", "12.50 (refunded)", Decimal("12.50"), "review"),
        ("price", "12.50 TBC", Decimal("12.50"), "review"),
        ("price", "1.25E+04", 12500, "ok"),
        ("price", "1,25e3", 1250, "ok"),
        ("price", "not stated", None, "ok"),
        ("price", "unknown, perhaps 500", None, "review"),
        ("boxes", "3 boxes", 3, "ok"),
        ("boxes", "3 dozen", 3, "review"),
        ("boxes", "1.2E+03", 1200, "ok"),
        ("due", "Mon 4 May 2026 00:00:00", date(2026, 5, 4), "ok"),
        ("due", "not before 2026-05-04", date(2026, 5, 4), "review"),
        ("due", "2026-05-04?", date(2026, 5, 4), "review"),
        ("term", "1 year (12 months)", 12, "ok"),
        ("term", "up to 12 months", 12, "review"),
        ("urgent", "yes", True, "ok"),
        ("urgent", "no longer in doubt", False, "review"),
    ],
)
async def test_a_use_case_of_ones_own_drops_no_remark(field, text, value, status):
    for source in (f"Order: O-1\n{field}: {text}\n", f'Order,{field}\nO-1,"{text}"\n'):
        result = await read(source, usecase=Orders)
        assert (result.status, getattr(result.record, field)) == (status, value)


async def test_a_record_keeps_its_findings_and_no_long_number():
    line = "card 4111 1111 1111 1111 charged on 2025-12-01, ref 88123456"
    text = register(
        extension("payment", line),
        extension("payment", "99887766 paid 2026-01-02"),
        Clerk_Note="Ring the agent on 020 7946 0018.",
        Suspension="2025-05-02 to 2025-05-12, see claim 55443322",
    )
    result = await read(text, {"charged": "paid"})
    assert result.answer.extensions_perfected == 2
    assert [n for n in ("4111", "88123456", "99887766", "7946", "55443322") if n in result.model_dump_json()] == []
    again = await read(type(result.record).model_validate_json(result.record.model_dump_json()), {"charged": "paid"})
    assert again.answer == result.answer


class Remote(Told):
    local = False


ENDED = register(
    extension("payment", "wire WT-80412 cleared on 2025-12-01"), Clerk_Note="The holder has terminated the option."
)


async def test_a_local_question_is_kept_from_a_reader_that_may_send_it_elsewhere():
    reader = Remote({"wire": None})
    result = await kitcore.read(ENDED, model=reader)
    assert [passage.question.name for passage in reader.seen] == ["payment"]
    payment, note = result.readings
    assert (payment.label, note.label, note.reader, note.sent_to) == (None, "event", "embedded", ())
    assert "unseen_event" in {doubt.code for doubt in result.review}


async def test_with_no_reader_a_clerks_note_gives_review():
    result = await kitcore.read(register(Clerk_Note="Looks fine to me."), model="none")
    assert (result.status, result.readings[0].reader) == ("review", "none")
    assert (await kitcore.read(register(Clerk_Note="None."), model="none")).status == "ok"
