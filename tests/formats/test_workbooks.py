"""A workbook is read as its sheets show it."""

import json
from decimal import Decimal

import openpyxl
import pytest

from kitcore.formats import Loader, as_page
from kitcore.privacy import MASK
from tests.support.files import load, saved, unzipped, zipped
from tests.support.tables import read_all

HEADER = ["Arrangement", "Run date", "Promised amount", "Promised by", "Credited", "Dispute flag", "Notes"]


def sheet_of(*rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def promises():
    return sheet_of(HEADER, *([name, "2026-08-10", 1250.125, "2026-08-01", 0, "no"] for name in ("P1", "P2")))


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.125, "0.0%", "12.5%"),
        (731, "000000", "000731"),
        (78051120, "000\\-00\\-0000", "078-05-1120"),
        (1234.5, "[$£-809]#,##0.00", "£1,234.50"),
        (-1234.5, '#,##0.00\\ "€"', "-1,234.50 €"),
        (-20, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(20.00)"),
        (-20, "0.00;[Red]0.00", "-20.00"),
        (2.5, 'General" kg"', "2.5 kg"),
        (2.675, "0.00", "2.68"),
        (1.5e-7, "0.00E+00", "0.00000015"),
        (2500000, '0.0,,"M"', "2500000"),
    ],
)
def test_a_page_shows_a_number_as_its_format_does(value, code, shown):
    sheet = sheet_of([value])
    sheet["A1"].number_format = code
    assert load(saved(sheet.parent)).text == f"Sheet: Sheet\n{shown}\n"


async def test_the_rules_get_every_digit_and_currencies_must_agree():
    sheet = promises()
    for name, code in {"C2": '"$"#,##0', "E2": '"$"#,##0', "C3": "[$CHF] 0.00", "E3": "0.00 [$€-407]"}.items():
        sheet[name].number_format = code
    same, mixed = await read_all(saved(sheet.parent))
    assert same.record.promised_amount == Decimal("1250.125") and same.status == "ok"
    assert mixed.status != "ok"


async def test_numbers_with_exponents():
    sheet = promises()
    sheet["C2"], sheet["E2"] = 2e16, 1e-7
    row = json.dumps(dict(zip(HEADER, ["P1", "2026-08-10", 2e16, "2026-08-01", 1e-7, "no", ""], strict=True)))
    for source in (saved(sheet.parent), row, f"[{row}]"):
        record = (await read_all(source))[0].record
        assert (record.promised_amount, record.credited) == (Decimal("2e16"), Decimal("1e-7"))


async def test_a_cell_that_is_merged_downwards_holds_for_its_rows_and_no_further():
    sheet = promises()
    sheet.append(["P3", "2026-08-10", 5, "2026-08-01", 0])
    sheet["F2"] = "yes"
    sheet.merge_cells("F2:F3")
    assert [result.record.dispute_flag for result in await read_all(saved(sheet.parent))] == [True, True, False]


async def test_hidden_rows_and_sheets_are_not_acted_on_in_silence():
    sheet = promises()
    sheet.row_dimensions[3].hidden = True
    old = sheet.parent.create_sheet("Old")
    old.append(HEADER)
    old.append(["P9", "2026-08-10", 5, "2026-08-01", 0, "no"])
    old.sheet_state = "veryHidden"
    data = saved(sheet.parent)
    assert {result.id: result.status for result in await read_all(data)} == {"P1": "ok", "P2": "review", "P9": "review"}
    page = load(data)
    assert "P1" in page.text and "P2" not in page.text and "P9" not in page.text
    assert "hidden rows in Sheet, hidden rows in Old" in page.doubts[0].reason


def test_a_page_names_its_sheets_and_keeps_a_cell_on_its_line():
    sheet = sheet_of(["two\nlines", 1])
    sheet.parent.create_sheet("June").append(["rent", 2])
    page = load(saved(sheet.parent))
    assert page.text == "Sheet: Sheet\ntwo lines\t1\n\nSheet: June\nrent\t2\n"
    assert page.quote(page.text.index("rent"), len(page.text)).place == "June"


def test_parts_need_not_be_in_the_usual_folder():
    members = unzipped(saved(sheet_of(["rent", 2]).parent))
    moved = {name.replace("xl/", "book/"): data.replace(b"xl/", b"book/") for name, data in members.items()}
    assert "rent\t2" in load(zipped(moved)).text


def test_only_contact_cells_are_withheld_from_a_sheet():
    rows = [
        ["Phone", "555 010 0177"],
        ["Due", "2026-05-01"],
        ["Item", "Name", "E-mail"],
        ["Oil", "Vexley", "v@example.org"],
    ]
    doc = Loader().load(saved(sheet_of(*rows, ["Total", "", "576.00"]).parent), "a")
    assert as_page(doc).text.count(MASK) == 3 and all(each in as_page(doc).text for each in ("2026-05-01", "576.00"))
    assert MASK not in as_page(doc, send_contacts=True).text
