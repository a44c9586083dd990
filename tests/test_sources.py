"""Uploads, rows and frames give what their files would."""

import io
import json
from datetime import date, datetime
from decimal import Decimal
from types import MappingProxyType

import docx
import numpy as np
import openpyxl
import pytest

import kitcore
from kitcore.formats import Loader, frame_rows
from tests.support.desk import promise, read, read_all
from tests.support.files import drawn, pdf, saved, zipped
from tests.support.tables import as_csv

ROW = {
    "Arrangement": "P1",
    "Run date": date(2026, 8, 10),
    "Promised amount": Decimal("1.125"),
    "Promised by": datetime(2026, 8, 1),
    "Credited": 0,
    "Notes": None,
}
CSV = "Arrangement,Run date,Promised amount,Promised by,Credited,Notes\nP1,2026-08-10,1.1250,2026-08-01,0,\n"


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


def cells(source):
    return [list(row) for _, row in Loader().load(source, "a").tables[0].rows]


def workbook():
    book = openpyxl.Workbook()
    book.active.append(list(ROW))
    book.active.append(list(ROW.values()))
    return saved(book)


def word():
    document = docx.Document()
    for line in promise().splitlines():
        document.add_paragraph(line)
    return saved(document)


JSON_ROW = json.dumps(ROW | {"Promised amount": 1.125}, default=str)
UPLOADS = {
    "text": (lambda: promise().encode("utf-16"), promise()),
    "pdf": (lambda: pdf(drawn([line for line in promise().splitlines() if line])), promise()),
    "docx": (word, promise()),
    "html": (lambda: f"<!DOCTYPE html><pre>{promise()}</pre>".encode(), promise()),
    "mail": (lambda: f"From: a@example.org\nMIME-Version: 1.0\n\n{promise()}".encode(), promise()),
    "csv": (CSV.encode, CSV),
    "tsv": (lambda: as_csv([line.split(",") for line in CSV.splitlines()], delimiter="\t").encode(), CSV),
    "jsonl": (JSON_ROW.encode, CSV),
    "json": (lambda: json.dumps([json.loads(JSON_ROW)], indent=2).encode(), CSV),
    "xlsx": (workbook, CSV),
    "zip": (lambda: zipped({"a.xlsx": workbook()}), CSV),
}


@pytest.mark.parametrize("kind", UPLOADS)
async def test_an_upload_with_no_name(kind):
    make, text = UPLOADS[kind]
    result, clean = await read(io.BytesIO(make())), await read(text)
    assert (result.status, result.answer) == ("ok", clean.answer), result.error


async def test_bytes_of_each_type_and_a_stream_that_trickles():
    class Trickle(io.BytesIO):
        def read(self, size=-1):
            return super().read(7)

    for kind in (bytes, bytearray, memoryview, Trickle):
        assert [result.id for result in await read_all(kind(CSV.encode()))] == ["P1"]


async def test_a_file_that_cannot_give_its_bytes_says_why():
    (written := io.BytesIO()).write(CSV.encode())
    assert "seek(0)" in (await read(written)).error
    written.close()
    for file, says in ((written, "closed"), (io.StringIO(CSV), "open as text")):
        with pytest.raises(kitcore.ConfigError, match=says):
            await read(file)
    assert "is empty" in (await read(b"")).error and "is empty" in (await read({})).error


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (float("nan"), ""),
        (Decimal("NaN"), ""),
        (np.float32("nan"), ""),
        (np.datetime64("NaT", "ns"), ""),
        (np.float32(0.1), "0.1"),
        (np.float64(0.1) + 0.2, "0.3"),
        (np.int64(7), "7"),
        (np.bool_(True), "true"),
        (np.str_(" x "), "x"),
        (np.datetime64("2026-08-10T06:30", "ns"), "2026-08-10 06:30:00"),
        (1234567890123456.0, "1234567890123456"),
        (Decimal("1E+3"), "1000"),
        (b"caf\xc3\xa9", "café"),
        (np.array(["one", "two"]), "one\n\ntwo"),
        (("one", None, "two"), "one\n\ntwo"),
    ],
)
def test_a_value_of_a_row(value, text):
    assert cells({"id": "x", "value": value})[1] == ["x", text]


def test_nested_values_become_columns():
    row = {7: "x", "cash": MappingProxyType({"paid": 1}), "notes": ({"text": "a"}, {"text": "b"})}
    assert cells(row) == [["7", "cash paid", "notes 1 text", "notes 2 text"], ["x", "1", "a", "b"]]


async def test_a_stored_number_needs_no_decimal_mark(pd, pl):
    row = ROW | {"Promised amount": np.float32(1.125)}
    for source in (ROW, row, pd.DataFrame([row]), pl.DataFrame([ROW]), pl.DataFrame([ROW]).lazy()):
        assert [result.answer for result in await read_all(source)] == [(await read(CSV)).answer]


def test_the_blanks_and_types_of_pandas(pd):
    columns = {
        "id": [1001, None],
        "count": pd.array([1, pd.NA], "Int64"),
        "flag": pd.array([True, pd.NA], "boolean"),
        "day": pd.to_datetime(["2026-08-10", None]),
        "rate": np.array([0.1, np.nan], "float32"),
        "kind": pd.Categorical(["a", None]),
        "list": [["x", "y"], []],
        "name": ["n", "m"],
    }
    expected = [["1001", "1", "true", "2026-08-10", "0.1", "a", "x\n\ny", "n"], [*[""] * 7, "m"]]
    frame = pd.DataFrame(columns)
    assert cells(frame)[1:] == expected
    assert cells(dict(frame.iloc[1]))[1] == expected[1]


def test_the_names_of_pandas_columns(pd):
    frame = pd.DataFrame([["a", "b", "c"]], columns=["note", "note", 3])
    assert cells(frame) == [["note", "note", "3"], ["a", "b", "c"]]
    assert [list(row.values()) for row in frame_rows(frame)] == [["a", "b", "c"]]
    stacked = pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("id", ""), ("cash", "paid")]))
    assert cells(stacked)[0] == ["id", "cash paid"]
    for drop in (True, False):
        assert cells(pd.DataFrame({"id": ["x"], "n": [1]}).set_index("id", drop=drop)) == [["id", "n"], ["x", "1"]]


def test_the_types_of_polars(pl):
    frame = pl.DataFrame({"rate": pl.Series([0.1, None], dtype=pl.Float32), "cash": [{"paid": 1}, {"paid": 2}]})
    assert cells(frame) == [["rate", "cash paid"], ["0.1", "1"], ["", "2"]]
    assert len(list(frame_rows(frame.lazy()))) == 2


async def test_a_series_is_a_column_of_texts_and_an_empty_frame_says_so(pd, pl):
    for library in (pd, pl):
        assert [result.id for result in await read_all(library.Series([promise()]))] == ["PTP-7"]
        with pytest.raises(kitcore.ConfigError, match="dict"):
            await read(library.Series([1]))
        assert "is empty" in (await read(library.DataFrame())).error


def test_decimal_commas_do_not_cut_a_table_that_has_no_header():
    doc = Loader().load(b"2026-05-19 00:00;0,10;1,20\n2026-05-19 01:00;0,30;1,40\n", "a.csv")
    assert list(doc.tables[0].rows[0][1]) == ["2026-05-19 00:00", "0,10", "1,20"]
