"""`--schema`: the same table, files, store and corrections as a use case has."""

import csv
import io
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from tests.support.invoices import LINES, PAGE, RIGHT, WRONG, write_invoice

SCHEMA = ("--schema", "invoice.py:Invoice")
STORE = ("--state", "desk.db")


@pytest.fixture
def read(cli, provider, tmp_path):
    write_invoice(tmp_path)

    def run(reply, *flags, path="inbox", schema=SCHEMA):
        provider.reply = reply
        return cli("read", path, *schema, *provider.flags, *flags)

    return run


def test_the_table_shows_each_value_and_marks_those_in_doubt(read):
    run = read(WRONG)
    assert run.code == 0
    assert "vendor: Harbor Supply (?) issued: 2026-03-09 lines.0: item Rope, amount 420.00" in run.words
    assert "total: 100.00 (?)" in run.words and "Check (check_failed): The lines add up to the total." in run.words


def test_csv_and_xlsx_have_a_row_for_each_line_item(read):
    rows = list(csv.DictReader(io.StringIO(read(RIGHT, "--format", "csv").out)))
    cells = [(row["answer.total"], row["answer.lines"], row["answer.lines.amount"]) for row in rows]
    assert cells == [("500.50", "0", "420.00"), ("500.50", "1", "80.50")]
    read(RIGHT, "--out", "list.xlsx")
    header, *lines = openpyxl.load_workbook("list.xlsx").active.values
    assert [Decimal(str(line[header.index("answer.lines.amount")])) for line in lines] == [420, Decimal("80.5")]


def test_a_list_is_a_schema_too(read, cli):
    schema = ("--schema", "invoice.py:list[Line]")
    assert "1: item Shackles, amount 80.50" in read({"items": LINES}, *STORE, schema=schema).words
    for known in (schema, ()):
        rows = csv.DictReader(io.StringIO(cli("history", "--all", *STORE, *known, "--format", "csv").out))
        assert [(row["answer"], row["answer.item"]) for row in rows] == [("0", "Rope"), ("1", "Shackles")]
    run = cli("correct", "inbox", "100.00", "--field", "1.amount", *STORE, *schema)
    assert "1.amount 80.50 -> 100.00" in run.words


def test_a_persons_value_runs_the_checks_again_and_outlasts_reading_again(read, cli, provider):
    read(WRONG, *STORE)
    correct = ("correct", "inbox/march.txt", *STORE, *SCHEMA)
    assert "check_failed" in cli(*correct, "500.00", "--field", "total").out
    assert "check_failed" not in cli(*correct, "£500.50", "--field", "total").out
    assert "review -> ok" in cli(*correct, "--confirm", "--field", "vendor").words

    [again] = read(WRONG, *STORE, "--format", "jsonl").rows
    assert (again["status"], again["answer"]["total"], again["changed"]) == ("ok", "500.50", False)
    assert len(provider.seen) == 1 and again["usage"]["calls"] == 0
    assert "total" not in again["evidence"] and again["evidence"]["lines.0.amount"]["text"] == "420.00"

    [refilled] = read(WRONG, *STORE, "--send-contacts", "--format", "jsonl").rows
    assert (len(provider.seen), refilled["status"], refilled["answer"]["total"]) == (2, "ok", "500.50")
    assert "total 500.50 -> 500.00" in cli(*correct, "--undo", 2).words

    Path("inbox/march.txt").write_text(PAGE.replace("March", "April"))
    [other] = read(WRONG, *STORE, "--format", "jsonl").rows
    assert (other["status"], other["answer"]["total"]) == ("review", "100.00")


def test_a_value_in_a_list_outlasts_an_undo_but_not_other_rows(read, cli):
    read(RIGHT, *STORE)
    correct = ("correct", "inbox", *STORE, *SCHEMA)
    for item in ("Ropes", "Cord"):
        cli(*correct, item, "--field", "lines.0.item")
    assert "lines.0: item Cord" in cli(*correct, "--undo", 1).words
    [swapped] = read(RIGHT | {"lines": LINES[::-1]}, *STORE, "--send-contacts", "--format", "jsonl").rows
    assert swapped["answer"]["lines"][0]["item"] == "Shackles"
    assert "value_moved" in [doubt["code"] for doubt in swapped["review"]]


def test_a_store_opened_without_the_class_shows_plain_data(read, cli):
    read(WRONG, *STORE)
    assert "lines.1: item Shackles, amount 80.50" in cli("history", "inbox", *STORE).words
    refused = cli("correct", "inbox", "1", "--field", "total", *STORE)
    assert refused.code == 2 and "--schema" in refused.err


@pytest.mark.parametrize(
    ("value", "field", "message"),
    [("lots", "total", "total"), ("1", "totl", "no single value"), ("1", "lines", "no single value")],
)
def test_a_value_that_does_not_fit_is_refused(read, cli, value, field, message):
    read(WRONG, *STORE)
    run = cli("correct", "inbox", value, "--field", field, *STORE, *SCHEMA)
    assert run.code == 2 and message in run.err
    assert "Correction" not in cli("history", "inbox", *STORE, *SCHEMA).out


def test_only_the_rows_that_changed_are_sent_again(read, provider):
    flags = {"path": "rows.csv", "schema": ("--schema", "invoice.py:Line")}
    for second in ("and 420.00 of Rope", "or Rope for 420.00"):
        Path("rows.csv").write_text(f"ref,text\na,Rope at 420.00\nb,{second}\n")
        run = read(LINES[0], *STORE, "--each-row", "--format", "jsonl", **flags)
        assert sorted(row["id"] for row in run.rows) == ["rows.csv#row 2", "rows.csv#row 3"]
    assert len(provider.seen) == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("invoice.py", "file and class"),
        ("invoice.py:Bill", "no class"),
        ("invoice.py:date", "Pydantic"),
        ("x.py:A", "x.py"),
    ],
)
def test_a_schema_that_cannot_be_loaded_says_why(read, given, message):
    run = read(RIGHT, schema=("--schema", given))
    assert run.code == 2 and message in run.err
