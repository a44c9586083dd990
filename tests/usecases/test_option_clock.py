import asyncio
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kitcore
from tests.support.desk import Told, codes, extension, read, register

PAID = extension("payment", "PAY-3301 paid 2025-12-01")
UNPAID = extension("payment", "none recorded")
SERVED = extension("notice", "served on Larchmont Press Limited 2025-12-01")
DISPUTED = "2025-03-10 (agreement)\n2025-04-02"
TRIGGER = {"Clock_Basis": "triggering_event -- runs from delivery"}


@pytest.mark.parametrize(
    ("facts", "start"),
    [
        ({}, "2025-03-10"),
        ({"granted": "2025-03-10 (agreement)\n2025-03-10"}, "2025-03-10"),
        ({"Triggering_Event": "delivery\noccurred: 2025-06-01"}, "2025-03-10"),
        ({"Triggering_Event": "delivery\nnot occurred"}, "2025-03-10"),
        ({"granted": "2025-03-10 -- long-form agreement, countersigned"}, "2025-03-10"),
        (TRIGGER | {"Triggering_Event": "delivery, occurred 1 June 2025"}, "2025-06-01"),
        (TRIGGER | {"Triggering_Event": "delivery\noccurred: 2025-06-01 (letter of 2025-06-09)"}, "2025-06-01"),
        (TRIGGER | {"Triggering_Event": "delivery, expected 2025-05-01\noccurred: 2025-06-01"}, "2025-06-01"),
        (TRIGGER | {"Triggering_Event": "probate\ndate: 2025-06-01"}, "2025-06-01"),
        (TRIGGER | {"Triggering_Event": "delivery\noccurred: 2025-06-01"}, "2025-06-01"),
        (TRIGGER | {"Triggering_Event": "delivery\noccurred on\n1 June 2025", "granted": DISPUTED}, "2025-06-01"),
        (TRIGGER | {"Triggering_Event": "pending lawsuit is settled\noccurred: 2025-06-01"}, "2025-06-01"),
    ],
)
async def test_the_clock_starts_as_its_basis_says(facts, start):
    result = await read(register(**facts))
    assert (result.status, str(result.answer.clock_start)) == ("ok", start)


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"granted": DISPUTED}, "disagree"),
        ({"granted": "agreement dated 2025-03-10\ndeal memo dated 2025-06-01"}, "disagree"),
        *(
            (TRIGGER | {"Triggering_Event": f"delivery\n{wording}"}, "has not occurred")
            for wording in (
                *("not occurred", "Not yet occurred", "status: pending", "has yet to occur", "occurred: no"),
                *("hasn't occurred as of 2025-08-14", "pending (should have occurred by 2025-06-30)", "occurred: n/a"),
                *("occurred: TBC (expected 2025-06-01)", "still pending, expected 2026-10-01", "not yet delivered"),
                "date: 2025-06-01\npending",
                "no evidence that it has occurred as of 2025-08-01",
            )
        ),
    ],
)
async def test_no_start_means_no_expiry(facts, reason):
    result = await read(register(**facts))
    answer = result.answer
    assert (answer.status, answer.expiry_date, answer.days_left) == ("not_determinable", None, None)
    assert answer.escalate_now and reason in result.steps[0]


@pytest.mark.parametrize(
    ("body", "perfected"),
    [
        (PAID, 1),
        (PAID.replace("payment: ", "Payment:"), 1),
        (extension("payment", "A7 paid 1 Dec 2025"), 1),
        (SERVED, 1),
        (extension("notice", "served upon LARCHMONT PRESS LTD. on 1 December 2025"), 1),
        (extension("notice", "served on\nLarchmont Press Limited\n2025-12-01"), 1),
        (UNPAID, 0),
        (extension("payment", None), 0),
        (extension("notice", None) + "\npayment: PAY-3301 paid 2025-12-01", 0),
        (extension("payment", None) + "\nnotice: served on Larchmont Press Limited 2025-12-01", 0),
        *(
            (extension("notice", f"served on {party} 2025-12-01"), 0)
            for party in ("Tern Agency", "the financier", "Quay Escrow Ltd", "Dunn & Rook, counsel", "Heron Press")
        ),
    ],
)
async def test_regular_lines_are_settled_by_code(body, perfected):
    result = await read(register(body))
    assert (result.status, result.answer.extensions_perfected, result.readings) == ("ok", perfected, [])
    assert (result.record.extensions_recorded_taken, result.record.extensions_perfected) == (1, perfected)


@pytest.mark.parametrize(
    ("line", "label", "perfected", "status"),
    [
        ("wire WT-80412 cleared on 1st December 2025", "paid", 1, "ok"),
        ("wire WT-80412 bounced on 1st December 2025", "not_paid", 0, "ok"),
        ("wire of $5,000 cleared on 2025-12-01", "paid", 0, "ok"),
        ("wire WT-80412 cleared last week", "paid", 0, "ok"),
        ("wire WT-80412 cleared on 01/12/2025", "paid", 0, "review"),
        ("wire WT-80412 went out 2025-12-01", None, 0, "review"),
        ("wire went out at some point", None, 0, "ok"),
        ("wire cleared 2025-12-01 for the 2026/27 period", "paid", 0, "ok"),
        ("wire cleared 2025-12-01 against PO-7781", "paid", 0, "review"),
        ("wire cleared 2025-12-01 to account 44120987, reference to follow", "paid", 0, "review"),
        ("wire WT-80412 cleared (invoice dated 2025-11-10)", "paid", 0, "review"),
        ("wire cleared 2025-12-01, reference PENDING", "paid", 0, "ok"),
        ("wire or money order 88123456 settled the invoice on 2025-12-01", "paid", 1, "ok"),
        ("wire cleared 2025-12-01, ref LARCH-EXT", "paid", 1, "ok"),
    ],
)
async def test_code_rechecks_a_payment_reading(line, label, perfected, status):
    result = await read(register(extension("payment", line)), {"wire": label})
    assert (result.answer.extensions_perfected, result.status) == (perfected, status)


@pytest.mark.parametrize(
    ("line", "label", "perfected", "status"),
    [
        ("couriered to Larchmont on 2025-12-01", "served_on_holder", 1, "ok"),
        ("couriered to Larchmont's agent on 2025-12-01", "served_on_other", 0, "ok"),
        ("couriered to Heron House on 2025-12-01", "served_on_holder", 1, "review"),
    ],
)
async def test_code_rechecks_a_notice_reading(line, label, perfected, status):
    result = await read(register(extension("notice", line)), {"couriered": label})
    assert (result.answer.extensions_perfected, result.status) == (perfected, status)


@pytest.mark.parametrize(
    ("granted", "term", "more", "expiry"),
    [
        ("2025-01-31", 1, [], "2025-02-28"),
        ("2023-01-31", 13, [], "2024-02-29"),
        ("2025-01-31", 1, [1], "2025-03-31"),
        ("2025-08-31", 6, [3, 9], "2027-02-28"),
    ],
)
async def test_months_are_added_in_one_step_and_clamped(granted, term, more, expiry):
    extensions = [extension("payment", f"PAY-3301 paid {granted}", months) for months in more]
    result = await read(register(*extensions, granted=granted, term=f"{term} months"))
    assert str(result.answer.expiry_date) == expiry


@pytest.mark.parametrize(
    ("left", "status"), [(-1, "lapsed"), (0, "lapsed"), (1, "lapsing"), (45, "lapsing"), (46, "live")]
)
async def test_status_boundaries(left, status):
    answer = (await read(register(as_of=date(2026, 3, 10) - timedelta(left)))).answer
    assert (answer.status, answer.days_left, answer.escalate_now) == (status, left, status != "live")


async def test_the_rulebook_and_as_of_move_the_status():
    assert (await read(register(), rulebook={"lapsing_days": 90})).answer.status == "lapsing"
    assert (await read(register(), as_of="2026-04-01")).answer.status == "lapsed"


@pytest.mark.parametrize(
    ("stated", "escalate"),
    [
        *((said, True) for said in ("live", "LIVE (extended)", "still live", "**Live**", "active", "not expired")),
        *(
            (said, False)
            for said in (
                "lapsed",
                "no longer live",
                "not currently live",
                "not live",
                "expired (was live)",
                "was live, now lapsed",
            )
        ),
        *((said, None) for said in (None, "", "not stated")),
    ],
)
async def test_escalation_needs_a_register_that_says_live(stated, escalate):
    assert (await read(register(as_of="2026-06-01", status=stated))).answer.escalate_now is escalate


async def test_the_clerks_note_and_the_history_never_enter_the_count():
    note = "Suspension: 2025-05-01 to 2025-09-01 was claimed and refused.\nExtension One: 12 months, perfected by fee"
    reader = Told()
    text = register(Filing_History="Option granted: 2024-01-01 by the old index", Clerk_Note=note)
    result = await kitcore.read(text, model=reader)
    assert (result.status, result.answer) == ("ok", (await read(register())).answer)
    assert [passage.question.name for passage in reader.seen] == ["clerk"]


@pytest.mark.parametrize(
    ("lines", "days"),
    [
        ("2025-05-02 to 2025-09-27, writers' strike", 148),
        ("2025-05-02 to 2025-05-12, flood\n2025-07-01 to 2025-07-06, fire", 15),
        ("2025-05-02 to 2025-05-12, flood\n2025-05-10 to 2025-05-14, fire", 12),
        ("from 2 May 2025 until 12 May 2025 (force majeure)", 10),
        ("none recorded", 0),
        ("from 2025-05-02 (lifted 2025-05-12), studio closure", 10),
        ("No suspensions recorded as of 2025-12-31", 0),
        ("2025-05-02 to 2025-05-12, flood (notified 2025-05-03)", 10),
    ],
)
async def test_suspensions_add_their_days(lines, days):
    result = await read(register(Suspension=lines))
    assert (result.status, result.answer.expiry_date) == ("ok", date(2026, 3, 10) + timedelta(days))


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"Suspension": "2025-12-01, ongoing"}, "suspension_open"),
        ({"Suspension": "2024-01-01 to 2024-02-01, strike"}, "suspension_outside_term"),
        ({"Tolling": "2025-05-02 to 2025-09-27"}, "unread_section"),
        ({"Second_Term": "6 months, perfected by payment"}, "unread_section"),
    ],
)
async def test_what_might_move_the_expiry_gives_review(facts, code):
    result = await read(register(**facts))
    assert result.status == "review" and code in codes(result)


@pytest.mark.parametrize(
    ("extensions", "code"),
    [
        ([extension("payment", "PAY-3301 paid 2026-03-11")], "late_act"),
        ([extension("notice", "served on Larchmont Press Limited 2026-03-11")], "late_act"),
        ([extension("notice", "served on Larchmont Press Limited 03/04/2026")], "ambiguous_date"),
        ([UNPAID, SERVED], "broken_chain"),
    ],
)
@pytest.mark.parametrize(("as_of", "status"), [("2026-05-01", "review"), ("2027-05-01", "ok")])
async def test_an_irregular_extension_counts_and_is_reviewed_if_the_status_hangs_on_it(extensions, code, as_of, status):
    result = await read(register(*extensions, as_of=as_of))
    assert (result.status, result.answer.expiry_date, codes(result)) == (status, date(2026, 9, 10), {code})


async def test_an_act_on_the_last_day_is_in_time():
    assert not codes(await read(register(extension("payment", "PAY-3301 paid 2026-03-10"), as_of="2026-05-01")))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    start=st.dates(date(2020, 1, 1), date(2028, 12, 31)) | st.sampled_from([date(2024, 2, 29), date(2023, 8, 31)]),
    term=st.integers(1, 36),
    more=st.lists(st.tuples(st.integers(1, 24), st.booleans()), max_size=3),
    left=st.integers(-60, 60),
)
def test_any_register_is_counted_as_on_a_calendar(start, term, more, left):
    first = start.replace(day=1)
    for _ in range(term + sum(months for months, paid in more if paid)):
        first = (first + timedelta(31)).replace(day=1)
    expiry = max(day for n in range(start.day) if (day := first + timedelta(n)).month == first.month)
    bodies = [extension("payment", f"PAY-3301 paid {start}" if paid else "none", months) for months, paid in more]
    text = register(*bodies, granted=start, term=f"{term} months", as_of=expiry - timedelta(left))
    answer = asyncio.run(read(text)).answer
    assert (answer.expiry_date, answer.extensions_perfected) == (expiry, sum(paid for _, paid in more))
    assert answer.status == ("live" if left > 45 else "lapsing" if left > 0 else "lapsed")


@pytest.mark.parametrize(
    ("body", "status", "perfected"),
    [
        (PAID.replace("payment: ", "payment - "), "ok", 1),
        (PAID.replace("payment: ", "fee: "), "ok", 1),
        (PAID.replace("payment: ", "Payments: "), "ok", 1),
        (PAID.replace("payment: ", "remittance: "), "review", 0),
        (PAID.replace("recorded:", "fee: 5,000 USD\nrecorded:"), "ok", 1),
        (PAID.replace("PAY-3301", "5000"), "review", 0),
        (f"{PAID}\nstatus: reversed by the bank", "review", 1),
        (f"{PAID}\nnote: copy in the safe", "review", 1),
        (f"No notice needed. {PAID}", "ok", 1),
        (PAID.replace("by payment", "by payment rather than notice"), "review", 1),
        (PAID.replace("by payment", "by payment (notice optional)"), "review", 1),
        (PAID.replace("by payment", "by payment or notice"), "ok", 1),
        (SERVED.replace("by notice", "by notice and payment on or before expiry"), "ok", 0),
        (SERVED.replace("by notice", "by notice (no fee payable)"), "ok", 1),
        (SERVED.replace("by notice", "by notice, fee waived"), "review", 1),
        (SERVED.replace("by notice", "by notice; the fee is USD 1"), "review", 1),
        (extension("notice", None).replace("by notice", "by notice; the fee is USD 1"), "ok", 0),
        (PAID.replace("payment: ", ""), "review", 0),
        (PAID.replace("PAY-3301", "USD5000"), "ok", 0),
        (SERVED.replace("by notice", "by notice (no payment needed)"), "ok", 1),
        ("6 months, perfected by payment, to be paid by 2026-03-10", "ok", 0),
    ],
)
async def test_an_extension_in_other_words(body, status, perfected):
    result = await read(register(body))
    assert (result.status, result.answer.extensions_perfected) == (status, perfected)


@pytest.mark.parametrize(
    ("word", "status", "escalate"), [("Current", "ok", True), ("Expired", "ok", False), ("Extended", "review", False)]
)
async def test_an_unknown_status_word_may_mean_live(word, status, escalate):
    result = await read(register(as_of="2026-06-01", status=word))
    assert (result.status, result.answer.escalate_now) == (status, escalate)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (register(PAID.replace("paid 2025-12-01", "paid 2024-12-01"), as_of="2026-04-01"), "misdated_act"),
        (register(PAID.replace("paid 2025-12-01", "paid 2026-03-01"), as_of="2026-02-20"), "misdated_act"),
        (register(**TRIGGER, Triggering_Event="delivery\noccurred: 2026-06-01"), "future_trigger"),
        (register(Suspension="2025-05-02 to 2025-09-27, claimed but rejected"), "unclear_suspension"),
        (register(Suspension="2025-05-02 to 2025-09-27, strike (entered in error)"), "unclear_suspension"),
        (register(granted="2025-03-10 (agreement; the deal memo says 2025-04-01)"), "unread_remark"),
        (register(Clock_Basis="grant of probate -- a trigger", Triggering_Event="date: 2025-06-01"), "unread_remark"),
        (register(as_of="2026-06-01", status="not terminated but lapsed"), "unclear_status"),
        (register(Suspension="2025-05-02 to 2025-09-27, labour dispute"), None),
        (register(Suspension="2025-05-02 to 2025-09-27, travel restrictions; 148 days"), None),
        (register(Suspension="Stoppage from 2025-05-02, ongoing"), "suspension_open"),
        (register(**{"Suspension (rejected)": "2025-05-02 to 2025-09-27"}), "unread_section"),
    ],
)
async def test_a_fact_that_may_not_hold_gives_review(text, code):
    assert {doubt.code for doubt in (await read(text)).review} == {code} - {None}


@pytest.mark.parametrize("heading", ["Current Status", "Status on Register", "Register Status (as keyed)"])
async def test_the_status_under_another_heading(heading):
    assert (await read(register(as_of="2026-06-01").replace("Register Status", heading))).answer.escalate_now


@pytest.mark.parametrize(
    ("column", "value", "start"),
    [("Trigger occurred", "No", None), ("Trigger status", "Expected", None), ("Trigger occurred", "Yes", "2025-06-01")],
)
async def test_a_column_for_the_triggers_status_outranks_its_date(column, value, start):
    head = f"Option ID,Rights holder,As of,Initial term,Clock basis,Trigger date,{column}"
    result = await read(f"{head}\nO-1,Example Books,2026-01-05,12,trigger,2025-06-01,{value}\n")
    assert (result.status, str(result.answer.clock_start)) == ("ok", str(start))
