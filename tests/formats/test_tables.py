"""Tables as desks export them."""

import json
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font
from pydantic import BaseModel

import kitcore
from kitcore.formats import Loader, as_page
from kitcore.layout import Label
from tests.support.tables import Listener, as_csv, read_all, save

HEAD = ["Arrangement", "Run date", "Promised amount", "Promised by", "Credited", "Dispute flag", "Notes"]
KEPT = ["P-1", "2026-08-10", "1200.50", "2026-08-01", "1200.50", "no", ""]
BROKEN = ["P-2", "2026-08-10", "30000.00", "2026-08-01", "100.25", "", "Wire sent, they say; not here, though"]
PLAIN = as_csv([HEAD, KEPT, BROKEN])
CREDITS = [["Account", "Refund run", "Credit", "Amount", "Status"], ["A-1", "2026-03-12 09:00", "CR-01", "50", "open"]]
OPTION = ["Register", "Rights holder", "As of", "Grant date", "Initial term"]
GRANT = ["O-1", "Example Books", "2026-08-20", "2025-01-10", "12"]


def promises(results):
    return [(r.id, r.record.promised_amount, r.record.credited, [n.text for n in r.record.notes]) for r in results]


def with_commas(row):
    return [f"{Decimal(c):,}".translate(str.maketrans(",.", ".,")) if c[-3:-2] == "." else c for c in row]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", PLAIN),
        ("a.txt", PLAIN),
        ("a.csv", PLAIN.encode("utf-16")),
        ("a.csv", PLAIN.replace("\r\n", "\r").encode("utf-8-sig")),
        ("a.tsv", as_csv([HEAD, KEPT, BROKEN], delimiter="\t")),
        ("a.csv", as_csv([HEAD, KEPT, BROKEN], delimiter="|")),
        ("a.csv", as_csv([HEAD, with_commas(KEPT), with_commas(BROKEN)], delimiter=";")),
        ("a.csv", "sep=;\r\n" + as_csv([HEAD, KEPT, BROKEN], delimiter=";")),
        (
            "a.csv",
            as_csv([["Promises, by week"], ["Team: North"], [], HEAD, KEPT, [""] * 7, BROKEN, ["Total", "", "9"]]),
        ),
        ("a.csv", as_csv([HEAD, KEPT, ["Page 1"], HEAD, BROKEN], [["For internal use only"]])),
        (
            "a.csv",
            as_csv([["ptpId", "AS_OF", "PTP Amt ($)", "Due", "Paid to date", "Disputed?", "Comment"], KEPT, BROKEN]),
        ),
        ("a.csv", as_csv([["Run date:", "2026-08-10"], *([row[0], *row[2:]] for row in (HEAD, KEPT, BROKEN))])),
        ("a.jsonl", "\n\n".join(json.dumps(dict(zip(HEAD, row, strict=True))) for row in (KEPT, BROKEN))),
        ("a.json", json.dumps([dict(zip(HEAD, row, strict=True)) for row in (KEPT, BROKEN)], indent=1)),
        ("a.xlsx", {"Book": [["Promises"], [], [None, *HEAD], [None, *KEPT], [None, *BROKEN]]}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
async def test_one_table_in_many_spellings(tmp_path, name, content):
    assert promises(await read_all(save(tmp_path / name, content))) == [
        ("P-1", Decimal("1200.50"), Decimal("1200.50"), []),
        ("P-2", Decimal(30000), Decimal("100.25"), [BROKEN[-1]]),
    ]


async def test_csv_as_a_string_and_read_on_one_or_many_rows():
    result = await kitcore.read(as_csv([HEAD, KEPT]), model="none")
    assert (result.status, result.answer.band) == ("ok", "KEPT")
    with pytest.raises(kitcore.ConfigError, match="holds 2 records"):
        await kitcore.read(PLAIN, model="none")


async def test_stored_numbers_and_dates_need_no_setting(tmp_path):
    row = ["P-1", datetime(2026, 3, 4, 7), 1.234, date(2026, 3, 2), 0.1 + 0.2, False, None]
    (result,) = await read_all(save(tmp_path / "a.xlsx", {"S": [HEAD, row]}), rulebook={"decimal_mark": ","})
    assert (result.record.promised_amount, result.record.credited) == (Decimal("1.234"), Decimal("0.3"))
    assert (result.run_at, result.record.promised_by) == (datetime(2026, 3, 4, 7), date(2026, 3, 2))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("P-9,2026-08-10,lots,2026-08-01,0,no,", "Promised amount: 'lots'"),
        ("P-9,2026-08-10,5,03/04/2026,0,no,", "date_order"),
        (",2026-08-10,5,2026-08-01,0,no,", "id: has no value"),
        ("P-9,2026-08-10,1,200.00,2026-08-01,0,no,called", "more cells"),
        ('P-9,2026-08-10,5,2026-08-01,0,no,"called', "not closed"),
        ("P-9", "has no value"),
        ("P-1,someday,5,2026-08-01,0,no,called", "not a date"),
    ],
)
async def test_a_bad_row_fails_alone_with_its_number(tmp_path, line, cause):
    lines = PLAIN.splitlines()
    path = save(tmp_path / "a.csv", "\n".join(["Title", "", *lines[:2], line, lines[2]]))
    first, bad, last = await read_all(path)
    assert (first.answer.band, last.answer.band, bad.status) == ("KEPT", "BROKEN", "failed")
    assert bad.source == f"{path}#row 5" and bad.error.startswith(bad.source) and cause in bad.error


async def test_a_bad_json_line_fails_alone(tmp_path):
    good = json.dumps(dict(zip(HEAD, KEPT, strict=True)))
    results = await read_all(save(tmp_path / "a.jsonl", f'{{"Arrangement": \n{good}\n[1]\n{{"x": 1}}'))
    assert [(r.source[-5:], r.status) for r in results] == [
        ("row 1", "failed"),
        ("row 2", "ok"),
        ("row 3", "failed"),
        ("row 4", "failed"),
    ]


async def test_a_bad_note_fails_its_account_and_a_stray_one_fails_alone(tmp_path):
    notes = [["Account", "Date", "Note"], ["A-2", "2026-03-01", "x"], ["A-2", "soon", "y"], ["A-7", "2026-03-01", "z"]]
    sheets = {"Credits": [*CREDITS, ["A-2", *CREDITS[1][1:]]], "Notes": notes}
    found = {r.source.partition("#")[2]: r.error or r.id for r in await read_all(save(tmp_path / "a.xlsx", sheets))}
    assert found.pop("Credits, row 2") == "A-1"
    assert "'soon'" in found.pop("Notes, row 3") and "'A-7' matches no row" in found.pop("Notes, row 4")
    assert not found


async def test_an_account_is_not_answered_without_a_row_that_lost_its_run():
    (result,) = await read_all(as_csv([*CREDITS, ["A-1", "2026-03-99", "CR-02", "5", "open"]]))
    assert result.status == "failed" and "row 3" in result.error


async def test_the_column_map_and_what_is_said_without_it():
    text = as_csv([["Nr", "Stichtag", "Betrag", "Termin", "Eingang", "Streit", "Vermerk"], KEPT, BROKEN])
    (refused,) = await read_all(text, usecase="ptp_watch")
    assert "set columns.id" in refused.error
    names = ["id", "run_at", "promised_amount", "promised_by", "credited", "dispute_flag", "note"]
    columns = dict(zip(names, text.splitlines()[0].split(","), strict=True))
    assert promises(await read_all(text, rulebook={"columns": columns})) == promises(await read_all(PLAIN))


async def test_as_of_stands_in_for_a_column_of_run_dates():
    text = as_csv([[row[0], *row[2:]] for row in (HEAD, KEPT)])
    assert "as_of" in (await read_all(text))[0].error
    assert (await read_all(text, as_of="2026-08-17"))[0].run_at == datetime(2026, 8, 17)


async def test_notes_under_an_unknown_name_give_review():
    text = as_csv([[*HEAD[:-1], "Story"], BROKEN])
    (result,) = await read_all(text)
    assert result.status == "review" and "'Story'" in result.review[0].reason
    assert (await read_all(text, rulebook={"columns": {"note": ""}}))[0].status == "ok"


async def test_contact_columns_are_not_sent_and_are_masked_in_their_own_row():
    note = "Quillon Vexley moved to 14 Larch Walk, ring 4455667788"
    rows = [
        [*HEAD, "Contact", "Billing address", "Tel"],
        [*BROKEN[:-1], note, "Quillon Vexley", "14 Larch Walk", "44 5566 7788"],
        ["P-3", *BROKEN[1:-1], "Vexley order is late", "Ada Unsaid", "2 Elm Row", "9988776655"],
    ]
    await read_all(as_csv(rows), listener := Listener())
    assert sorted(listener.heard) == [
        "Vexley order is late",
        "[withheld] [withheld] moved to [withheld], ring [withheld]",
    ]


async def test_contacts_in_a_sheet_of_their_own_are_masked(tmp_path):
    contacts = [["Arrangement", "Name", "Email"], ["P-2", "Vexley", "v@example.com"]]
    sheets = {"Book": [HEAD, [*BROKEN[:-1], "Vexley is away"]], "People": contacts}
    await read_all(save(tmp_path / "a.xlsx", sheets), listener := Listener())
    assert listener.heard == ["[withheld] is away"]


async def test_a_second_table_gives_each_run_its_notes_and_new_terms():
    book = [HEAD[:-1], ["P-2", "2026-08-03", *BROKEN[2:-1]], BROKEN[:-1]]
    notes = [["Arrangement", "Date", "Note"], ["P-2", "2026-08-02", "first"], ["p-2", "2026-08-09", "second"]]
    log = [["Activity"], ["Arrangement", "Date", "Type", "Amount"], ["P-2", "2026-08-08", "RENEGOTIATED", ""]]
    results = await read_all(as_csv(book, notes, log))
    assert [(r.answer.band, [n.text for n in r.record.notes]) for r in results] == [
        ("BROKEN", ["first"]),
        ("RENEGOTIATED", ["second"]),
    ]
    undated = await read_all(as_csv(book, [["Arrangement", "Note"], ["P-2", "whose?"]]))
    assert all("any of this arrangement's runs" in r.error for r in undated)


@pytest.mark.parametrize(
    "tables",
    [
        [[[*CREDITS[0], "Note date", "Note"], [*CREDITS[1], "2026-03-01", "Hold it"]]],
        [CREDITS, [["Account", "Credit", "Date", "Comment"], ["A-1", "CR-01", "2026-03-01", "Hold it"]]],
        [
            [["Account: A-1"], ["Refund run staged", "2026-03-12 09:00"]],
            [["Credits"], ["Reference", "Amount", "Status"], CREDITS[1][2:]],
            [["Notes"], ["Id", "Date", "Text"], ["N1", "2026-03-01", "CR-01: Hold it"]],
        ],
        [
            [
                ["Account", "Refund run", "Type", "Reference", "Date", "Amount", "Status", "Description"],
                [*CREDITS[1][:2], "credit", "CR-01", "2026-01-05", "50", "open", "Sponsor"],
                [*CREDITS[1][:2], "note", "N1", "2026-03-01", "", "", "CR-01: Hold it"],
            ]
        ],
    ],
    ids=["one row", "notes name their credit", "stacked under labels", "typed rows"],
)
async def test_shapes_of_an_account(tables):
    (result,) = await read_all(as_csv(*tables), usecase="credit_refund")
    assert (result.id, [(c.ref, c.amount) for c in result.record.credits]) == ("A-1", [("CR-01", 50)]), result.error
    assert [(n.recorded, n.text) for n in result.record.notes] == [(datetime(2026, 3, 1), "CR-01: Hold it")]


async def test_extensions_under_merged_cells_with_their_evidence_in_columns():
    head = [
        *OPTION,
        "Extension no",
        "Months",
        "Perfected by",
        "Payment ref",
        "Payment date",
        "Served on",
        "Notice date",
    ]
    rows = [
        [*GRANT, "2", "6", "notice", "", "", "Example Books", "2026-03-01"],
        [*[""] * 5, "1", "3", "payment", "77", "2025-12-01", "", ""],
        [*[""] * 5, "3", "12", "payment", "", "2026-08-01", "", ""],
    ]
    (result,) = await read_all(as_csv([head, *rows]))
    assert [each.months for each in result.record.extensions] == [3, 6, 12]
    assert (result.answer.extensions_perfected, result.answer.expiry_date) == (2, date(2026, 10, 10))


async def test_an_event_with_no_date_has_not_occurred():
    rows = [[*OPTION, "Clock basis", "Trigger date"], [*GRANT, "triggering event", ""]]
    assert (await read_all(as_csv(rows)))[0].answer.status == "not_determinable"


async def test_schema_sees_a_table_without_its_contact_columns():
    doc = as_page(Loader().load("Item,Contact,Phone,Note\nbolts,Vexley,4455667788,ask Vexley\n", "a"))
    assert doc.text == "Item\tContact\tPhone\tNote\nbolts\t[withheld]\t[withheld]\task [withheld]\n"


async def test_a_column_that_may_hold_an_extension_gives_review():
    (result,) = await read_all(as_csv([[*OPTION, "Extended through"], [*GRANT, "2027-01-10"]]))
    assert result.status == "review" and "Extended through" in result.review[0].reason


@pytest.mark.parametrize("name", ["option_clock", "ptp_watch", "credit_refund", "interval_gap"])
async def test_templates(name):
    results = await read_all(kitcore.load_usecase(name).folder / "templates")
    assert results and all(r.usecase == name and r.answer and not r.warnings for r in results)


class Remark(BaseModel):
    date: date
    text: Annotated[str, Label("Remark")]


class Claim(kitcore.Record):
    id: Annotated[str, Label("Claim")]
    excess: Decimal
    lodged: date
    remarks: tuple[Remark, ...] = ()


class Count(BaseModel):
    remarks: int


class Claims(kitcore.UseCase):
    name, record, answer = "claims", Claim, Count

    def ask(self, record):
        return ()

    def decide(self, record, labels, rulebook, carried):
        return kitcore.Decision(Count(remarks=len(record.remarks)))


@pytest.mark.parametrize(
    "text",
    [
        "Claim;Excess;Lodged\nC1;1.200,50;4 Mar 2026\n\nClaim;Date;Remark\nC1;2026-03-05;a\nC1;2026-03-06;b",
        "Claim,Excess,Lodged,Date,Remark\nC1,1200.5,2026-03-04,2026-03-05,a\nC1,1200.5,2026-03-04,2026-03-06,b",
        '{"id": "C1", "excess": 1200.5, "lodged": "2026-03-04", '
        '"remarks": [{"date": "2026-03-05", "text": "a"}, {"date": "2026-03-06", "text": "b"}]}',
    ],
)
async def test_a_use_case_of_ones_own_reads_tables_with_no_code(text):
    (result,) = await read_all(text, usecase=[Claims, "ptp_watch"])
    remarks = (Remark(date="2026-03-05", text="a"), Remark(date="2026-03-06", text="b"))
    assert result.record == Claim(id="C1", excess="1200.5", lodged="2026-03-04", remarks=remarks), result.error


async def test_rows_with_no_id_go_by_their_place(tmp_path):
    path = save(tmp_path / "a.csv", "Excess,Lodged\n5,2026-03-04\n5,2026-03-04\n")
    assert [r.id for r in await read_all(path, usecase=Claims)] == [f"{path}#row 2", f"{path}#row 3"]


@pytest.mark.parametrize(
    "text", ["Thanks, Jo\nSee you, soon", "Dear all,\nwe, the desk, agree.\nYours, Jo", "One line"]
)
async def test_prose_with_commas_is_not_taken_for_a_table(text):
    class Page(Claims):
        def parse(self, doc, rulebook):
            yield Claim(id=doc.text, excess=1, lodged="2026-01-01")

    assert (await kitcore.read(text, usecase=Page, model="none")).id == text


async def test_a_name_that_starts_with_total_is_a_record():
    results = await read_all(as_csv([HEAD, ["Total Fitness", *KEPT[1:]], ["Total", "2026-08-10", "1200.50"]]))
    assert [result.id for result in results] == ["Total Fitness"]


@pytest.mark.parametrize(
    ("table", "label", "value", "name"),
    [
        ([HEAD[:5], BROKEN[:5]], "Under query", "yes", "dispute_flag"),
        ([HEAD[:5], BROKEN[:5]], "Stage", "Renegotiated", "renegotiated"),
        ([row[:4] for row in CREDITS], "Closed", "yes", "credit_status"),
        ([[*CREDITS[0], "Note"], [*CREDITS[1], "CR-01 is on hold."]], "Last modified", "2026-03-20", "note_recorded"),
    ],
)
async def test_an_unknown_column_that_looks_like_a_field_gives_review(table, label, value, name):
    text = as_csv([[*table[0], label], [*table[1], value]])
    (result,) = await read_all(text)
    assert result.status == "review" and f"columns.{name}" in result.review[0].reason
    for column in (label, "") if value == "yes" and name == "dispute_flag" else ("",):
        assert not (await read_all(text, rulebook={"columns": {name: column}}))[0].warnings
    assert not (await read_all(text.replace(value, "no")))[0].warnings


@pytest.mark.parametrize(("width", "status"), [(5, "review"), (6, "ok")])
async def test_a_mapped_column_that_is_absent_gives_review_unless_another_has_its_field(width, status):
    (result,) = await read_all(as_csv([HEAD[:width], KEPT[:width]]), rulebook={"columns": {"dispute_flag": "Streit"}})
    assert result.status == status


async def test_a_term_is_in_the_unit_of_its_column():
    more = ["Ext 1 (years)", "Ext 1 perfected by", "Ext 1 payment", "Ext 2 (years)"]
    row = [*GRANT[:4], "2", "1", "payment", "PAY-19 paid 2026-08-01", "0"]
    (result,) = await read_all(as_csv([[*OPTION[:4], "Term (years)", *more], row]))
    assert (result.status, result.answer.expiry_date) == ("ok", date(2028, 1, 10))
    (result,) = await read_all(as_csv([[*OPTION[:4], "Initial term (days)"], GRANT]))
    assert "'12 days' is not a whole number of months" in result.error
    (result,) = await read_all(as_csv([[*OPTION, "Unit"], [*GRANT, "years"]]))
    assert result.status == "review"


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [
        ("comment", Comment("This cheque bounced.", "Desk"), "a comment in row 3"),
        ("font", Font(strike=True), "struck-out text in row 3"),
        ("value", '=IF(A1="","no","yes")', "a formula that was never calculated in row 3"),
    ],
)
async def test_a_row_that_shows_more_than_its_values_gives_review_alone(tmp_path, name, value, says):
    sheet = (book := openpyxl.Workbook()).active
    for row in (HEAD, KEPT, ["P-2", *KEPT[1:]]):
        sheet.append(row)
    sheet["F1"].comment = Comment("Yes or no.", "Desk")
    setattr(sheet["F3"], name, value)
    book.save(path := tmp_path / "book.xlsx")
    plain, marked = await read_all(path)
    assert (plain.status, marked.status) == ("ok", "review") and says in marked.review[0].reason
