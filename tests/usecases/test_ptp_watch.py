import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kitcore
from kitcore.usecases.ptp_watch.schema import Rung
from tests.support.desk import codes, promise, read, read_all, run_day

CALL, MANAGER, HOLD = "COLLECTOR_CALL", "ACCOUNT_MANAGER", "CREDIT_HOLD_REVIEW"
UNREAD = {"notes_of_other_runs", "unread_note"}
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
        (promise(log="  2026-05-30  RENEGOTIATION REQUESTED"), ("BROKEN", CALL, 1)),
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
    assert (second.answer.escalation, second.readings, codes(second)) == (MANAGER, [], UNREAD)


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
        ("2026-05-30 14:05  j.doe  RENEGOTIATED  new plan", "review"),
        ("2026-05-30  Terms renegotiated", "RENEGOTIATED"),
        ("2026-05-30  Promise renegotiated, new terms recorded", "RENEGOTIATED"),
        ("2026-05-30  J Smith  RENEGOTIATED  new plan", "review"),
        ("30 May  RENEGOTIATED  new plan", "RENEGOTIATED"),
        ("2026-05-30  PAYMENT  1.00 USD\n              RENEGOTIATED  new plan", "RENEGOTIATED"),
        ("2026-05-30  Renegotiation rejected by the credit manager", "review"),
        ("2026-05-30  RENEGOTIATED  no interest, 3 instalments", "review"),
        ("2026-05-30  RENEGOTIATED  requested by them, new terms recorded", "review"),
        ("2026-05-30  RENEGOTIATION  new payment schedule", "review"),
        ("2026-05-30  PAYMENT  1.00 USD credited under renegotiated plan", "review"),
        ("2026-05-30  CALL  new terms haven't been agreed", "BROKEN"),
        ("Any RENEGOTIATED entries since 2026-05-26:", "BROKEN"),
        ("2026-05-30  Payment terms renegotiated", "RENEGOTIATED"),
        ("2026-05-30  RENEGOTIATION PENDING", "BROKEN"),
        ("2026-05-30  RENEGOTIATION_REQUESTED", "BROKEN"),
        ("2026-05-30  NOT RENEGOTIATED", "BROKEN"),
        ("2026-05-30  CALL  wants it RENEGOTIATED", "review"),
    ],
)
async def test_a_log_entry_in_another_order(entry, band):
    result = await read(promise(log=f"  {entry}"))
    assert (result.answer.band if result.status == "ok" else result.status) == band


@pytest.mark.parametrize(("said", "status"), [("no order yet", "ok"), ("new plan signed", "review")])
async def test_prose_under_a_routine_code_is_read_but_only_for_new_terms(said, status):
    result = await read(promise(log=f"  2026-05-30  CALL  {said}, ring 020 7946 0018"), NOTES)
    assert (result.status, result.answer.band, result.answer.top_driver) == (status, "BROKEN", "NO_REASON_RECORDED")
    assert "7946" not in result.model_dump_json()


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


def table(*rows, head="Arrangement,Run date,Promised amount,Promised by,Credited"):
    return ["\n".join([head, *rows, ""])]


async def test_runs_far_closer_than_the_cadence_give_review():
    daily = table(*(f"P1,2026-08-0{day},500.00,2026-08-02,0" for day in (3, 4, 5)))
    assert [result.status for result in await read_all(daily)] == ["ok", "review", "review"]
    assert [result.status for result in await read_all(daily, rulebook={"cadence_days": 1})] == ["ok"] * 3
    a_day_early = table("P1,2026-08-04,500.00,2026-08-02,0", "P1,2026-08-10,500.00,2026-08-02,0")
    assert [result.status for result in await read_all(a_day_early)] == ["ok", "ok"]


async def test_no_note_counts_twice():
    note = "  2026-06-01 15:00  contests it"
    first, second = await read_all([promise(1, note), promise(2, note)], NOTES)
    assert (first.answer.top_driver, second.answer.top_driver) == ("DISPUTE_OPEN", "NO_REASON_RECORDED")
    assert (second.status, second.answer.escalation) == ("ok", MANAGER)


@pytest.mark.parametrize(
    ("note", "status"),
    [
        ("new plan signed. (JS, 2026-05-12)", "review"),
        ("JS 12 May: new plan signed", "review"),
        ("new plan signed (JS, 2026-08-01)", "ok"),
        ("contests what was promised for 2026-07-20", "ok"),
        ("left a message on 2026-05-12", "ok"),
    ],
)
async def test_a_note_with_no_date_but_an_old_one_inside_it(note, status):
    head = "Arrangement,Run date,Promised amount,Promised by,Credited,Notes"
    [result] = await read_all(table(f'P1,2026-08-03,500.00,2026-07-20,0,"{note}"', head=head), NOTES)
    assert result.status == status


@pytest.mark.parametrize(
    ("amount", "currency", "more", "status", "rung"),
    [
        ("30000", "JPY", {}, "review", CALL),
        ("20000 KWD", "", {}, "review", CALL),
        ("¥30000", "", {}, "review", CALL),
        ("$30000", "MXN", {}, "review", CALL),
        ("30000", "jpy", {"JPY": 3_500_000}, "ok", CALL),
        ("20000", "KWD", {"kwd": 7_500}, "ok", MANAGER),
        ("£20000", "", {"GBP": 19_000}, "ok", MANAGER),
        *((amount, currency, {}, "ok", MANAGER) for amount, currency in (("30000", "CHF"), ("$30000", ""))),
    ],
)
async def test_what_is_large_goes_by_the_currency(amount, currency, more, status, rung):
    head = "Arrangement,Run date,Promised amount,Currency,Promised by,Credited"
    source = table(f"P1,2026-08-03,{amount},{currency},2026-07-30,0", head=head)
    [result] = await read_all(source, rulebook={"large_promise_in": more})
    assert (result.status, result.answer.escalation) == (status, rung)


async def test_an_unknown_currency_matters_only_where_a_rung_hangs_on_it():
    assert (await read(promise(flag="set").replace("USD", "JPY"))).status == "ok"


@pytest.mark.parametrize(("grace", "expected"), [(3, ("BROKEN", CALL, 1)), (4, ("AT_RISK", "REMINDER", 0))])
async def test_grace_days(grace, expected):
    assert verdict(await read(promise(), rulebook={"grace_days": grace})) == expected


OWN = {"ladder": ["Letter", "Call", "Legal"], "advice": {"Letter": "Write", "Call": "Ring", "Legal": "Sue."}}


@pytest.mark.parametrize(
    ("runs", "rungs"),
    [
        ([{}] * 4, ["Letter", "Call", "Legal", "Legal"]),
        ([{"amount": "25,000.00"}] * 3, ["Call", "Legal", "Legal"]),
        ([{}, {"flag": "set"}], ["Letter", "Letter"]),
        ([{}, {"credited": "10.00"}], ["Letter", "Letter"]),
    ],
)
async def test_a_ladder_of_the_desks_own(runs, rungs):
    results = await read_all([promise(run, **facts) for run, facts in enumerate(runs, 1)], rulebook=OWN)
    assert [result.answer.escalation for result in results] == rungs
    assert results[-1].action.startswith(OWN["advice"][rungs[-1]].rstrip(".") + ": ")
    assert rungs[-1].lower() in kitcore.load_usecase("ptp_watch").picture(results)


async def test_built_in_rungs_stay_members_and_a_mistyped_one_is_refused():
    result = await read(promise(amount="25,000.00"), rulebook={"ladder": ["REMINDER"], "advice": {CALL: "Ring them"}})
    assert result.answer.escalation is Rung.COLLECTOR_CALL and result.action.startswith("Ring them")
    assert type(result.answer).model_validate_json(result.answer.model_dump_json()).escalation is Rung.COLLECTOR_CALL
    for rulebook in ({"ladder": ["COLECTOR_CALL"]}, OWN | {"dispute_cap": MANAGER}, {"advice": {"Legal": "Sue"}}):
        with pytest.raises(kitcore.ConfigError):
            await read(promise(), rulebook=rulebook)


async def test_a_person_can_say_what_an_unread_note_means(tmp_path):
    await read_all([promise(1), promise(2, f"  {run_day(1)}  contests")], state=tmp_path / "s.db")
    with kitcore.History(tmp_path / "s.db") as history:
        [doubt] = history.doubts("PTP-7")
        settled = history.settle("PTP-7", doubt.id, way=1, author="desk")
    assert (settled.status, settled.answer.top_driver) == ("ok", "DISPUTE_OPEN") and settled.action.startswith("Call")
