import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.desk import codes, promise, read, read_all, run_day

CALL, MANAGER, HOLD = "COLLECTOR_CALL", "ACCOUNT_MANAGER", "CREDIT_HOLD_REVIEW"
NOTES = {
    "contests": "DISPUTE_OPEN",
    "no order yet": "AWAITING_PO",
    "wired": "BANK_IN_FLIGHT",
    "paid some": "PART_PAID_SHORT",
    "new plan signed": "TERMS_AGREED",
    "wants longer": "TERMS_ASKED",
    "mumbled": None,
}


def renegotiated(day):
    return f"  {day}  RENEGOTIATED  new terms recorded"


def verdict(result):
    return result.answer.band, result.answer.escalation, result.answer.consecutive_broken_runs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (promise(credited="8,000.00", log=renegotiated("2026-05-30"), flag="set"), ("KEPT", "NONE", 0)),
        (promise(credited="9,000.00"), ("KEPT", "NONE", 0)),
        (promise(credited="7,999.99"), ("BROKEN", CALL, 1)),
        (promise(log=renegotiated("2026-05-30")), ("RENEGOTIATED", "NONE", 0)),
        (promise(log="  30 May 2026: Renegotiated with the buyer"), ("RENEGOTIATED", "NONE", 0)),
        (promise(log=renegotiated("2026-05-20")), ("RENEGOTIATED", "NONE", 0)),
        (promise(log=renegotiated("2026-05-20"), generation=2), ("BROKEN", CALL, 1)),
        (promise(log="  2026-05-30  RENEGOTIATION REQUESTED  by the buyer"), ("BROKEN", CALL, 1)),
        (promise(1, "new plan signed"), ("RENEGOTIATED", "NONE", 0)),
        (promise(1, "wants longer"), ("BROKEN", CALL, 1)),
        (promise(due="2026-06-01"), ("AT_RISK", "REMINDER", 0)),
        (promise(due="2026-06-03", credited="3,999.99"), ("AT_RISK", "REMINDER", 0)),
        (promise(due="2026-06-03", credited="4,000.00"), ("STANDING", "NONE", 0)),
        (promise(due="2026-06-04"), ("STANDING", "NONE", 0)),
        (promise(due="2026-01-01"), ("BROKEN", CALL, 1)),
    ],
)
async def test_the_first_rule_that_applies_decides(text, expected):
    result = await read(text, NOTES)
    assert (result.status, verdict(result)) == ("ok", expected)


@pytest.mark.parametrize(
    ("runs", "rungs"),
    [
        ([{}] * 4, [CALL, MANAGER, HOLD, HOLD]),
        ([{"amount": "24,999.99"}] * 2, [CALL, MANAGER]),
        ([{"amount": "25,000.00"}] * 3, [MANAGER, HOLD, HOLD]),
        ([{"amount": "25,000.00", "flag": "set"}] * 2, [CALL, CALL]),
        ([{}, {"flag": "set"}, {}], [CALL, CALL, HOLD]),
        ([{}, {"credited": "10.00"}, {"credited": "10.00"}], [CALL, CALL, HOLD]),
        ([{}, {}, {"credited": "10.00"}], [CALL, MANAGER, MANAGER]),
        ([{"due": "2026-06-02"}, {"due": "2026-06-02", "credited": "10.00"}], ["REMINDER", CALL]),
        ([{}, {}, {"generation": 2}], [CALL, MANAGER, CALL]),
    ],
)
async def test_the_ladder(runs, rungs):
    results = await read_all([promise(run, **facts) for run, facts in enumerate(runs, 1)][::-1])
    assert [(result.status, result.answer.escalation) for result in results] == [("ok", rung) for rung in rungs]


async def test_a_dispute_in_a_note_caps_only_its_own_run():
    results = await read_all([promise(1), promise(2, "contests"), promise(3)], NOTES)
    assert list(map(verdict, results)) == [("BROKEN", CALL, 1), ("BROKEN", CALL, 2), ("BROKEN", HOLD, 3)]


@pytest.mark.parametrize(
    ("text", "driver"),
    [
        (promise(1, "contests", credited="8,000.00"), "NOTHING_OUTSTANDING"),
        (promise(1, "wired", flag="set", log=renegotiated("2026-05-30")), "TERMS_RENEGOTIATION"),
        (promise(1, "wired", flag="set"), "DISPUTE_OPEN"),
        *((promise(1, note), NOTES[note]) for note in ("contests", "no order yet", "wired", "paid some")),
        *((promise(1, note), "TERMS_RENEGOTIATION") for note in ("new plan signed", "wants longer")),
        (promise(1), "NO_REASON_RECORDED"),
        (promise(1, "  2026-05-31  wired", "  2026-05-30  paid some", "  2026-06-01  no answer"), "BANK_IN_FLIGHT"),
        (promise(1, "  2026-05-31 09:00Z  wired", "  2026-05-31 10:00+02:00  paid some"), "BANK_IN_FLIGHT"),
        (promise(1, "  wired"), "BANK_IN_FLIGHT"),
        (promise(1, "  2026-05-31  Long call.", " ", "  In the end he contests the bill."), "DISPUTE_OPEN"),
        (promise(1, "  2026-05-31  Reached him\n  by phone: he contests it"), "DISPUTE_OPEN"),
        (promise(1, "  2026-05-31  As he wrote on\n  2026-07-02 last, he contests it"), "DISPUTE_OPEN"),
    ],
)
async def test_the_driver(text, driver):
    assert (await read(text, NOTES)).answer.top_driver == driver


async def test_an_earlier_runs_note_is_not_read():
    _, second = await read_all([promise(1), promise(2, f"  {run_day(1)}  contests")], NOTES)
    assert (second.answer.escalation, second.readings, codes(second)) == (MANAGER, [], {"notes_of_other_runs"})


async def test_a_reset_by_note_alone_is_in_review_until_the_ledger_confirms_it():
    runs = [promise(1), promise(2, "new plan signed")]
    _, reset, unconfirmed = await read_all([*runs, promise(3)], NOTES)
    assert (reset.status, verdict(reset)) == ("review", ("RENEGOTIATED", "NONE", 0))
    assert (unconfirmed.status, verdict(unconfirmed)) == ("review", ("BROKEN", CALL, 1))
    *_, confirmed = await read_all([*runs, promise(3, generation=2)], NOTES)
    assert (confirmed.status, verdict(confirmed), confirmed.answer.times_renegotiated) == ("ok", ("BROKEN", CALL, 1), 1)


async def test_a_reset_by_the_ledger_needs_no_review():
    _, reset = await read_all([promise(1), promise(2, "new plan signed", log=renegotiated(run_day(2)))], NOTES)
    assert (reset.status, verdict(reset), reset.answer.times_renegotiated) == ("ok", ("RENEGOTIATED", "NONE", 0), 1)


async def test_a_returned_payment_warns():
    _, second = await read_all([promise(1, credited="500.00"), promise(2)])
    assert (second.status, codes(second)) == ("ok", {"credited_fell"})


async def test_absent_history_matters_only_where_it_could_change_the_answer():
    assert (await read(promise(3))).status == "review"
    assert (await read(promise(3, due="2026-06-12"))).status == "ok"


async def test_an_unsure_note_matters_only_where_it_could_change_the_answer():
    assert (await read(promise(1, "mumbled"), NOTES)).status == "review"
    assert (await read(promise(1, "mumbled", credited="8,000.00"), NOTES)).status == "ok"


async def test_thresholds_come_from_the_rulebook_and_never_from_the_page():
    text = promise() + "\nCollections Policy\n------\nPromised amount : 1.00 USD or more goes to credit hold.\n"
    assert verdict(await read(text)) == ("BROKEN", CALL, 1)
    assert verdict(await read(text, rulebook={"large_promise": 8000})) == ("BROKEN", MANAGER, 1)


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    amount=st.sampled_from([8_000, 25_000]),
    runs=st.lists(st.tuples(st.sampled_from([0, 0, 100, 8_000]), st.booleans()), min_size=1, max_size=5),
)
def test_any_history_keeps_the_ladders_promises(amount, runs):
    texts, credited = [], [0]
    for run, (cash, disputed) in enumerate(runs, 1):
        credited.append(credited[-1] + cash)
        texts.append(promise(run, amount=amount, credited=credited[-1], flag="set" if disputed else "not set"))
    ladder, previous = [CALL, MANAGER, HOLD], None
    for run, (result, (cash, disputed)) in enumerate(zip(asyncio.run(read_all(texts)), runs, strict=True), 1):
        kept = credited[run] >= amount
        assert result.status == "ok" and (result.answer.top_driver == "NOTHING_OUTSTANDING") == kept
        if kept:
            assert verdict(result) == ("KEPT", "NONE", 0)
            continue
        limits = [2, run - 1 + (amount >= 25_000), *[0] * disputed, *[previous] * bool(cash and run > 1)]
        previous = min(limits)
        assert verdict(result) == ("BROKEN", ladder[previous], run)


@pytest.mark.parametrize(
    ("entry", "band"),
    [
        ("RENEGOTIATED 2026-05-30 new plan", "RENEGOTIATED"),
        ("1. 2026-05-30 RENEGOTIATED", "RENEGOTIATED"),
        ("2026-05-30 14:05  j.doe  RENEGOTIATED  new plan", "RENEGOTIATED"),
        ("2026-05-30  Terms renegotiated", "RENEGOTIATED"),
        ("2026-05-30  Promise renegotiated, new terms recorded", "RENEGOTIATED"),
        ("2026-05-30  J Smith  RENEGOTIATED  new plan", "RENEGOTIATED"),
        ("30 May  RENEGOTIATED  new plan", "RENEGOTIATED"),
        ("2026-05-30  PAYMENT  1.00 USD\n              RENEGOTIATED  new plan", "RENEGOTIATED"),
        ("2026-05-30  Renegotiation rejected by the credit manager", "BROKEN"),
        ("2026-05-30  RENEGOTIATED  no interest, 3 instalments", "RENEGOTIATED"),
        ("2026-05-30  RENEGOTIATED  requested by them, new terms recorded", "RENEGOTIATED"),
        ("2026-05-30  RENEGOTIATION  new payment schedule", "RENEGOTIATED"),
        ("2026-05-30  PAYMENT  1.00 USD credited under renegotiated plan", "BROKEN"),
        ("2026-05-30  CALL  new terms haven't been agreed", "BROKEN"),
        ("Any RENEGOTIATED entries since 2026-05-26:", "BROKEN"),
        ("2026-05-30  Payment terms renegotiated", "RENEGOTIATED"),
        ("2026-05-30  RENEGOTIATION PENDING", "BROKEN"),
        ("2026-05-30  RENEGOTIATION_REQUESTED", "BROKEN"),
        ("2026-05-30  NOT RENEGOTIATED", "BROKEN"),
        ("2026-05-30  CALL  wants it RENEGOTIATED", "BROKEN"),
    ],
)
async def test_a_log_entry_in_another_order(entry, band):
    result = await read(promise(log=f"  {entry}"))
    assert (result.status, result.answer.band) == ("ok", band)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (promise(log="  2026-05-30  Renegotiation with their finance director"), "unclear_log"),
        (promise(credited="-8,000.00"), "negative_credit"),
        (promise(1, '  2026-05-02  "shook hands on 8,000 by the 28th"'), "unconfirmed_reset"),
    ],
)
async def test_a_page_that_can_be_read_two_ways_gives_review(text, code):
    assert {doubt.code for doubt in (await read(text, {"shook": "TERMS_AGREED"})).review} == {code}


@pytest.mark.parametrize(
    ("first", "second", "status", "driver"),
    [
        ((), ['  2026-06-01 15:30  "contests it"'], "ok", "DISPUTE_OPEN"),
        ((), ['  2026-06-01  "contests it"'], "review", "NO_REASON_RECORDED"),
        (["contests it"], ['  2026-06-01  "contests it"'], "ok", "NO_REASON_RECORDED"),
        ((), ["  2026-05-20  Left a message.", "  7 June: contests it"], "ok", "DISPUTE_OPEN"),
        ((), ["  20 May: contests it", "  Today: left a message"], "ok", "NO_REASON_RECORDED"),
        ((), ["  2026-06-08  Open items:", "    - May 12: contests it"], "ok", "DISPUTE_OPEN"),
        ((), ["  JS 2026-05-20: contests it"], "ok", "NO_REASON_RECORDED"),
        ((), ["  Contact: Pat says that the buyer contests it"], "ok", "DISPUTE_OPEN"),
        ((), ["  No payment recorded, as the buyer contests it"], "ok", "DISPUTE_OPEN"),
    ],
)
async def test_each_note_is_read_by_one_run_or_gives_review(first, second, status, driver):
    _, result = await read_all([promise(1, *first), promise(2, *second)], NOTES)
    assert (result.status, result.answer.top_driver) == (status, driver)


@pytest.mark.parametrize(
    ("flag", "disputed"),
    [
        ("None", False),
        ("Resolved", False),
        ("set 1 May, cleared 3 May", False),
        ("active", True),
        ("cleared 3 May (raised 1 May)", False),
        ("set, removed 2 of 3 invoices", True),
    ],
)
async def test_the_dispute_flag_in_other_words(flag, disputed):
    assert (await read(promise(flag=flag))).record.dispute_flag is disputed


@pytest.mark.parametrize(
    ("columns", "status"),
    [("Due date,Promised by", "ok"), ("Due date,PTP date", "review"), ("Date promised,Pay by", "review")],
)
async def test_of_two_columns_for_the_promised_date_the_plainer_is_read(columns, status):
    text = f"PTP id,Run date,Promised amount,Credited,{columns}\nP-1,2026-06-01,100,$ -,2026-04-01,2026-06-20\n"
    result = await read(text)
    assert (result.status, result.answer.band) == (status, "STANDING")
    assert (await read(text, rulebook={"columns": {"promised_by": columns.split(",")[1]}})).status == "ok"


async def test_the_date_that_a_promise_was_created_may_not_be_its_notes():
    head = "PTP id,Run date,Promised amount,Promised by,Credited,Created date,Notes"
    text = f"{head}\nP-1,2026-06-01,100,2026-05-28,0,2026-04-01,contests it\n"
    assert (await read(text, NOTES)).review[0].code == "guessed_column"
    for column, driver in (("", "DISPUTE_OPEN"), ("Created date", "NO_REASON_RECORDED")):
        result = await read(text, NOTES, rulebook={"columns": {"note_date": column}})
        assert (result.status, result.answer.top_driver) == ("ok", driver)


async def test_a_run_minutes_after_the_last_does_not_escalate_unseen():
    _, again = await read_all([promise(), promise().replace("07:00", "07:05")])
    assert (again.status, verdict(again), codes(again)) == ("review", ("BROKEN", MANAGER, 2), {"repeated_run"})


@pytest.mark.parametrize(("cash", "status"), [("8,000.00 EUR", "failed"), ("£8,000", "failed"), ("$8,000", "ok")])
async def test_cash_in_another_currency_keeps_no_promise(cash, status):
    result = await read(promise().replace(": 0.00 USD", f": {cash}"))
    assert result.status == status and ("currency" in (result.error or "")) == (status == "failed")


async def test_equal_instalments_in_rows_are_not_taken_for_the_total(tmp_path):
    head = "PTP id,Run date,Promised amount,Promised by,Amount paid,Payment date\n"
    (path := tmp_path / "p.csv").write_text(
        head + "".join(f"P-1,2026-06-01,100,2026-05-28,50,2026-05-0{n}\n" for n in "12")
    )
    assert (await read(path)).review[0].code == "several_rows"
