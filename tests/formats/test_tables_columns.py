"""Columns that are known, guessed or unread, and the rulebook's ways to settle them."""

import csv
import random
from datetime import date, datetime
from decimal import Decimal

import pytest

import kitcore
from kitcore.layout import COLUMN_CODES
from tests.support.tables import Listener, as_csv, read_all, save

AS_OF = "2026-08-24"
PROMISE = "Arrangement,Run date,Promised amount,Promised by,Credited"
LATE, KEPT = "P-1,2026-08-24,500.00,2026-08-20,0", "P-2,2026-08-24,500.00,2026-08-20,500.00"
OPTION = "Register,Rights holder,As of,Grant date,Initial term"
LEDGER = """Student ID,Run Date,Reference,Kind,Amount
S1,2026-08-24,T-1,C,{}
S1,2026-08-24,T-2,P,{}
"""
MAPPED = {"columns": {"credit_ref": "Reference"}}


def lines(*rows):
    return "\n".join(rows) + "\n"


def causes(results):
    """By id, the codes that send each result to review."""
    assert not [result.error for result in results if result.error]
    return {result.id: {doubt.code for doubt in result.review} for result in results}


async def test_a_vague_date_never_overrides_as_of():
    text = lines("Arrangement,Date,Promised amount,Promised by,Credited", "P-1,2026-07-01,5000.00,2026-08-20,0.00")
    (result,) = await read_all(text, as_of=AS_OF)
    assert (result.status, result.answer.band, result.run_at) == ("ok", "BROKEN", datetime(2026, 8, 24))
    assert causes(await read_all(text)) == {"P-1": {"guessed_column"}}
    (result,) = await read_all(text, as_of=AS_OF, rulebook={"columns": {"run_at": "Date"}})
    assert (result.status, result.answer.band) == ("ok", "STANDING")


async def test_a_vague_date_that_the_records_share_is_the_run():
    text = lines(PROMISE.replace("Run date", "Date"), LATE.replace("-20", "-30"), KEPT)
    assert causes(await read_all(text)) == {"P-1": set(), "P-2": set()}


@pytest.mark.parametrize("paid", ["Amount Paid", "Received", "Paid to date"])
@pytest.mark.parametrize(("heads", "cells"), [("Total,Rest", "{},{}"), ("Balance", "{1}"), ("Gross", "{0}")])
async def test_cash_that_may_be_older_than_the_promise(paid, heads, cells):
    text = lines(
        f"Arrangement,Promised by,Promised amount,{paid},{heads}",
        f"P-1,2026-08-19,4000.00,6000.00,{cells.format('10000.00', '4000.00')}",
        f"P-2,2026-08-19,5000.00,4000.00,{cells.format('9000.00', '5000.00')}",
    )
    assert causes(await read_all(text, as_of=AS_OF)) == {"P-1": {"guessed_column"}, "P-2": set()}
    assert causes(await read_all(text, as_of=AS_OF, rulebook={"columns": {"credited": paid}}))["P-1"] == set()


async def test_cash_can_be_worked_out_from_what_is_owed():
    text = lines("Arrangement,Promised by,Promised amount,Paid,Rest", "P-1,2026-08-19,4000.00,6000.00,3000.00")
    (result,) = await read_all(text, as_of=AS_OF, rulebook={"columns": {"credited": "", "outstanding": "Rest"}})
    assert (result.status, result.answer.band, result.record.credited) == ("ok", "BROKEN", 1000)


async def test_a_balance_that_adds_up_bears_the_guesses_out():
    text = lines("Arrangement,Promised by,Amount,Paid,Rest", "P-1,2026-08-19,40.00,40.00,0", "P-2,2026-08-19,9.00,4,5")
    assert not any(result.warnings for result in await read_all(text, as_of=AS_OF))


async def test_a_guess_is_doubted_only_where_its_rival_changes_the_answer():
    text = lines(
        "Arrangement,Promised amount,Credited,Due date,Expected,Invoice date",
        "P-1,5.00,0,2026-08-01,2026-08-10,2026-07-01",
        "P-2,5.00,0,2026-08-01,2026-09-10,2026-07-01",
        "P-3,5.00,0,2026-09-01,2026-09-10,2026-07-01",
    )
    results = await read_all(text, as_of=AS_OF)
    assert causes(results) == {"P-1": set(), "P-2": {"guessed_column"}, "P-3": set()}
    assert results[1].review[0].quote.text == "2026-09-10"
    for rulebook in ({"columns": {"promised_by": "Due date"}}, {"ignore_columns": ["expected"]}):
        assert not any(causes(await read_all(text, as_of=AS_OF, rulebook=rulebook)).values())


@pytest.mark.parametrize(
    ("heading", "quiet", "telling"),
    [
        ("Status", "Open", "Written off"),
        ("Acct sts", "", "WO"),
        ("Lifecycle", "Active", "With solicitors"),
        ("Bucket", "Retail", "Bankrupt"),
        ("Where", "", "Transferred to agency"),
        ("Category", "Standard", "Write-off"),
        ("Merker", "", "W/O"),
        ("Insolvenz", "N", "Y"),
        ("Active", "yes", "no"),
        ("Write-off amount", "0.00", "500.00"),
        ("Waived on", "", "2026-08-01"),
        ("Dispute date", "", "2026-08-01"),
    ],
)
async def test_an_unread_column_that_says_what_became_of_a_row(heading, quiet, telling):
    text = lines(f"{PROMISE},{heading}", f"{LATE},{telling}", f"{LATE.replace('P-1', 'P-3')},{quiet}")
    assert causes(await read_all(text)) == {"P-1": {"unread_column"}, "P-3": set()}
    assert causes(await read_all(text, rulebook={"skip_rows": {heading: [telling.upper()]}})) == {"P-3": set()}
    assert not any(causes(await read_all(text, rulebook={"ignore_columns": [heading]})).values())


async def test_a_few_recurring_words_under_an_unknown_heading_may_be_statuses():
    rows = [f"{LATE.replace('P-1', f'P-{n}')},{word}" for n, word in enumerate(("Offen", "Offen", "Storniert"))]
    text = lines(f"{PROMISE},Zustand", *rows)
    assert all(causes(await read_all(text)).values())
    results = await read_all(text, rulebook={"translate": {"Zustand": {"Offen": "open"}}})
    assert causes(results) == {"P-0": set(), "P-1": set(), "P-2": {"unread_column"}}


async def test_a_status_that_agrees_with_the_figures_or_is_translated_is_no_doubt():
    text = lines(f"{PROMISE},Status", f"{LATE},Paid", f"{KEPT},Paid", f"{LATE.replace('P-1', 'P-3')},Offen")
    results = await read_all(text, rulebook={"translate": {"Status": {"offen": "open"}}})
    assert causes(results) == {"P-1": {"unread_column"}, "P-2": set(), "P-3": set()}


async def test_a_vague_date_beside_a_note_is_doubted_only_if_the_note_matters():
    said = {"P-1": "They dispute the freight.", "P-3": "Left a message."}
    rows = [f"{LATE.replace('P-1', name)},2026-07-01,{note}" for name, note in said.items()]
    text, labels = lines(f"{PROMISE},Created,Notes", *rows), ("DISPUTE_OPEN", "NO_REASON_RECORDED")
    known = [
        {"question": "collector", "text": t, "subject": None, "label": x}
        for t, x in zip(said.values(), labels, strict=True)
    ]
    assert causes(await read_all(text, Listener(known))) == {"P-1": {"guessed_column"}, "P-3": set()}
    for column, driver in zip(("", "Created"), labels, strict=True):
        result, _ = await read_all(text, Listener(known), rulebook={"columns": {"note_date": column}})
        assert (result.status, result.answer.top_driver) == ("ok", driver)


async def test_several_rows_for_one_promise():
    half = "P-1,2026-08-24,500.00,2026-08-20,250.00"
    text = lines(PROMISE, half, half, KEPT, KEPT)
    assert causes(await read_all(text)) == {"P-1": {"several_rows"}, "P-2": set()}
    for how, band in (("sum", "KEPT"), ("same", "BROKEN")):
        result, _ = await read_all(text, rulebook={"combine": {"credited": how}})
        assert (result.status, result.answer.band) == ("ok", band)
    unequal = lines(PROMISE, half, half.replace("250.00", "100.50"))
    assert "combine" in (await read_all(unequal))[0].error
    (result,) = await read_all(unequal, rulebook={"combine": {"credited": "sum"}})
    assert result.record.credited == Decimal("350.50")


@pytest.mark.parametrize("credit", ["(5500.00)", "5500.00-", "5500.00 CR"])
async def test_a_ledger_with_charges_among_its_credits(credit):
    signed, unsigned = LEDGER.format("4800.00", credit), LEDGER.format("4800.00", "5500.00")
    assert "mixed_signs" in causes(await read_all(signed, rulebook=MAPPED))["S1"]
    assert causes(await read_all(unsigned, rulebook=MAPPED)) == {"S1": {"unread_column"}}
    for text, rulebook in (
        (signed, {"sign": {"credit_amount": "negative"}}),
        (unsigned, {"skip_rows": {"Kind": ["C"]}}),
    ):
        (result,) = await read_all(text, rulebook=MAPPED | rulebook)
        assert (result.status, [(c.ref, c.amount) for c in result.record.credits]) == ("ok", [("T-2", 5500)])


async def test_a_file_that_lacks_fields_gets_one_error_that_lists_them():
    text = lines("WHO,CODE,BAL,SAID", "A1,TUIT,0.00,", "A1,PLUS,-2497.00,The parent wants it sent to her")
    (result,) = await read_all(text)
    assert "unrecognised" in result.error and "kitcore inspect" in result.error
    (result,) = await read_all(text, usecase="credit_refund")
    assert "no column for run_at, credit_ref, credit_amount" in result.error and "id and note" in result.error
    columns = {"id": "WHO", "credit_ref": "CODE", "credit_amount": "BAL", "note": "SAID"}
    (result,) = await read_all(text, as_of=AS_OF, rulebook={"credit_refund": {"columns": columns}})
    assert [(c.ref, c.amount) for c in result.record.credits] == [("PLUS", 2497)]


async def test_accounts_are_not_merged_for_want_of_an_id():
    text = lines("Nr,Run date,Credit,Amount", "A1,2026-08-24,CR-1,5.00", "A2,2026-08-24,CR-2,5.00")
    (result,) = await read_all(text.replace("Nr", "Matrikel"), usecase="credit_refund")
    assert "columns.id" in result.review[0].reason


async def test_a_rights_sheet():
    head = "Project,Owner / Agent,Signed,Initial Period,Ends,1st Extension,1st Ext Fee,1st Ext Paid,1st Ext payment ref"
    text = lines(head, "Salt Road,Sample Estate,2025-02-10,18 months,2026-08-10,12 months,5000,2026-07-28,PAY-41")
    columns = {"id": "Project", "rights_holder": "Owner / Agent", "extension_months": "1st Extension"}
    (result,) = await read_all(text, as_of=AS_OF, rulebook={"columns": columns})
    assert (result.status, result.answer.expiry_date) == ("ok", date(2027, 8, 10))
    # With no expiry to bear it out, the date of the grant is only a guess.
    results = await read_all(text.replace("2026-08-10", ""), as_of=AS_OF, rulebook={"columns": columns})
    assert causes(results) == {"Salt Road": {"guessed_column"}}


async def test_constants_and_translations_keep_the_quote_as_written():
    text = lines("Register,As of,Grant date,Laufzeit,Ext 1 months,Ext 1 evidence", "O-1,2026-08-20,2025-01-10,lang,6,")
    rulebook = {
        "columns": {"initial_term_months": "Laufzeit"},
        "constants": {"rights_holder": "Sample Estate", "extension_perfected_by": "notice"},
        "translate": {"initial_term_months": {"Lang": 24}},
    }
    (result,) = await read_all(text, rulebook={"option_clock": rulebook})
    record = result.record
    assert (record.rights_holder, record.initial_term_months) == ("Sample Estate", 24)
    assert record.extensions[0].perfected_by == "notice"
    assert result.evidence["initial_term_months"].text == "lang" and "rights_holder" not in result.evidence


async def test_a_setting_that_fits_nothing_is_reported():
    (result,) = await read_all(lines(PROMISE, LATE), rulebook={"skip_rows": {"Stauts": ["Void"]}})
    assert [warning.code for warning in result.warnings] == ["unused_setting"]


async def test_the_rows_of_a_record_that_is_left_out_go_with_it():
    book = [[*PROMISE.split(","), "Status", "Note"], [*LATE.split(","), "Void", "a"], [*[""] * 6, "b"]]
    notes = [["Arrangement", "Date", "Note"], ["P-1", "2026-08-23", "c"]]
    results = await read_all(
        as_csv([*book, [*KEPT.split(","), "", ""]], notes), rulebook={"skip_rows": {"Status": ["Void"]}}
    )
    assert [(result.id, result.record.notes) for result in results] == [("P-2", ())]


@pytest.mark.parametrize(("evident", "meant"), [("25/08/2026", date(2026, 4, 3)), ("08/25/2026", date(2026, 3, 4))])
async def test_one_date_settles_its_column(evident, meant):
    rows = ["P-1,30/08/2026,5,03/04/2026,0", f"P-2,30/08/2026,5,{evident},0"]
    result, _ = await read_all(lines(PROMISE, *rows))
    assert (result.record.promised_by, result.evidence["promised_by"].text) == (meant, "03/04/2026")
    mixed = await read_all(lines(PROMISE, *rows, "P-3,30/08/2026,5,13/01/2026,0", "P-4,30/08/2026,5,01/13/2026,0"))
    assert "date_order" in mixed[0].error


@pytest.mark.parametrize(("evident", "meant"), [("12,50", "1234"), ("1.200,5", "1234"), ("12.50", "1.234")])
async def test_one_amount_settles_its_column(evident, meant):
    rows = [PROMISE.split(","), ["P-1", AS_OF, "1.234", AS_OF, "0"], ["P-2", AS_OF, evident, AS_OF, "0"]]
    assert (await read_all(as_csv(rows, delimiter=";")))[0].record.promised_amount == Decimal(meant)


async def test_names_are_masked_under_a_mapped_heading_but_a_rights_holder_is_not():
    text = lines(f"{PROMISE},Kunde,Notes", f"{LATE},Robin Specimen,Robin Specimen is off sick")
    (result,) = await read_all(text, listener := Listener(), rulebook={"columns": {"customer": "Kunde"}})
    assert "Specimen" not in result.model_dump_json()
    notice = "couriered over to Robin Specimen 2025-12-01"
    head = f"{OPTION.replace('Rights holder', 'Rights owner')},Author,Ext 1 months,Ext 1 notice"
    await read_all(lines(head, f"O-1,Robin Specimen,2026-08-20,2025-01-10,12,Robin Specimen,6,{notice}"), listener)
    assert "Specimen" not in listener.heard[0] and listener.heard[1] == notice


HARMLESS = {
    "Region": ["North", "South West", "United Kingdom"],
    "State": ["CA", "TX", "Ohio"],
    "Sales rep": ["Fred Mills", "Ada Ahmed", "J. Okafor"],
    "Priority": ["High", "Low", "Medium"],
    "Segment": ["Retail", "Public Sector", "Legal"],
    "Batch": ["B-1041", "B-1042", "77A"],
    "Internal key": ["48211", "48212", "900100"],
    "Line": ["1", "2", "3"],
    "Last modified": ["2026-01-05", "2026-02-11 10:30"],
    "Opened": ["2024-01-05", "2024-02-11"],
    "Ceiling": ["50,000.00", "1200.50"],
    "Link": ["https://example.com/a/1", "https://example.com/a/2"],
    "Spare": [""],
}


@pytest.mark.parametrize("name", ["option_clock", "ptp_watch"])
@pytest.mark.parametrize("seed", range(8))
async def test_harmless_columns_and_their_order_change_nothing(name, seed):
    template = next((kitcore.load_usecase(name).folder / "templates").glob("*.csv"))
    await _same_with_harmless_columns(list(csv.reader(template.read_text().splitlines())), seed)


@pytest.mark.parametrize("seed", range(8))
async def test_harmless_columns_change_nothing_in_an_account(seed):
    head = ["Account", "Refund run staged", "Credit", "Credit amount", "Credit status", "Note recorded", "Note"]
    rows = [[f"A-{n % 2}", "2026-03-12 09:00", f"CR-{n}", "50.00", "open", "2026-03-01", "Hold it."] for n in range(4)]
    await _same_with_harmless_columns([head, *rows], seed)


async def _same_with_harmless_columns(table, seed):
    chance = random.Random(seed)
    columns = list(zip(*table, strict=True))
    for heading in chance.sample(sorted(HARMLESS), chance.randint(1, 8)):
        columns.append((heading, *(chance.choice(HARMLESS[heading]) for _ in table[1:])))
    chance.shuffle(columns)
    plain, padded = await read_all(as_csv(table)), await read_all(as_csv(list(zip(*columns, strict=True))))
    assert plain and all(result.answer for result in plain)
    assert [(r.status, r.answer, r.record) for r in padded] == [(r.status, r.answer, r.record) for r in plain]
    assert not [warning for result in padded for warning in result.warnings if warning.code in COLUMN_CODES]


@pytest.mark.parametrize("title", ["Promises as of 24 August 2026", "Position as at,2026-08-24"])
async def test_a_title_dates_the_run_unless_as_of_does_and_a_total_goes_by_its_sum(title):
    rows = ["Arrangement,Promised amount,Promised by,Credited,Zone", "P-1,5.50,2026-08-20,0,", "P-2,4.00,2026-08-20,0,"]
    text = lines(title, *rows, "*,9.50,,,")
    assert [result.run_at for result in await read_all(text)] == [datetime(2026, 8, 24)] * 2
    assert (await read_all(text, as_of="2026-08-31"))[0].run_at == datetime(2026, 8, 31)
    assert (await read_all(text.replace("9.50", "9.00")))[-1].status == "failed"


async def test_a_run_stated_on_one_sheet_holds_for_the_others(tmp_path):
    run, credits = [["Refund run", "2026-03-12 09:00"]], [["Account", "Credit", "Amount"], ["A-1", "CR-01", "50"]]
    notes = [["Account", "Note id", "Recorded", "Note"], ["A-1", "N1", "2026-03-01", "Hold CR-01."]]
    for sheets in ({"A": run + credits, "B": notes}, {"A": credits, "B": notes, "Info": run}):
        (result,) = await read_all(save(tmp_path / "a.xlsx", sheets))
        assert [note.id for note in result.record.notes] == ["N1"]


async def test_one_column_holds_two_fields_by_the_type_of_its_row():
    rows = ["P-1,Promise,500.00,2026-08-20", "P-1,Cash,-200.00,", "P-1,Cash,-300.00,", "P-2,Promise,9.00,2026-08-20"]
    rulebook = {
        "columns": {"promised_amount": "Sum", "credited": "Sum"},
        "only_rows": {"promised_amount": {"Kind": ["promise"]}, "credited": {"Kind": ["Cash"]}},
        "combine": {"credited": "sum"},
        "sign": {"credited": "negative"},
    }
    results = await read_all(lines("Arrangement,Kind,Sum,Promised by", *rows), as_of=AS_OF, rulebook=rulebook)
    assert [(r.status, r.record.promised_amount, r.record.credited) for r in results] == [
        ("ok", 500, 500),
        ("ok", 9, 0),
    ]


async def test_a_cell_may_hold_a_history_of_notes():
    history = "2026-03-02 14:15 jdoe: Release CR-01.\n2026-03-01 09:00 - Hold CR-01\nuntil Monday."
    rows = [["Account", "Refund run", "Credit", "Amount", "Notes"], ["A-1", "2026-03-12 09:00", "CR-01", "5", history]]
    (result,) = await read_all(as_csv(rows))
    assert [(n.recorded.day, n.text) for n in result.record.notes] == [
        (2, "Release CR-01."),
        (1, "Hold CR-01 until Monday."),
    ]


async def test_a_registers_status_is_found_by_its_words_and_a_bare_extension_is_its_months():
    head = f"{OPTION},Standing,Extension,Extension payment ref,Extension paid"
    (result,) = await read_all(lines(head, "O-1,Sample Estate,2026-08-20,20250110,12,Active,6,CK 20871,20251201"))
    assert (result.status, result.answer.expiry_date, result.answer.escalate_now) == ("ok", date(2026, 7, 10), True)


async def test_a_row_for_each_period_of_an_option():
    head = "Register,Rights holder,As of,Grant date,Runs from,Period,Length,Payment ref,Payment date"
    start = "O-1,Sample Estate,2026-08-20,2025-01-10,GRANT_DATE"
    text = lines(head, f"{start},First,12,PAY-1,2025-01-10", f"{start},Further,18,PAY-2,2025-12-01")
    columns = {"initial_term_months": "Length", "extension_months": "Length"}
    columns |= {"extension_payment_ref": "Payment ref", "extension_payment_date": "Payment date"}
    rows = {"initial_term_months": {"Period": ["First"]}, "extension": {"Period": ["Further"]}}
    (result,) = await read_all(text, rulebook={"columns": columns, "only_rows": rows})
    assert (result.status, result.answer.expiry_date, result.warnings) == ("ok", date(2027, 7, 10), [])
