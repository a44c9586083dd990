"""PDF and DOCX files give the same answers as their text."""

import io
import sys
import textwrap
import zipfile

import docx
import pypdf
import pytest
from docx.shared import Inches
from pypdf.generic import NameObject, TextStringObject

import kitcore
from kitcore.formats import _ocr
from tests.support.desk import DOCUMENTS, assert_as_clean, read, sections
from tests.support.files import drawn, named, pdf

PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"


def printed(name, per_page=50):
    lines = [line for title, body in sections(DOCUMENTS[name]) for line in (title, *body.split("\n"))]
    lines = [part for line in lines if line.strip("|-") for part in textwrap.wrap(line, 80, break_on_hyphens=False)]
    pages = [lines[start : start + per_page] for start in range(0, len(lines), per_page)]
    return [drawn([*page, f"Desk copy - Page {n} of {len(pages)}"]) for n, page in enumerate(pages, 1)]


def word(name, style):
    document = docx.Document()
    for title, body in sections(DOCUMENTS[name]):
        if style == "one table":
            row = document.add_table(1, 2).rows[0]
            row.cells[0].text, row.cells[1].text = title, body
            continue
        if style == "bold":
            document.add_paragraph().add_run(title).bold = True
        else:
            document.add_heading(title, 2)
        for line in body.split("\n"):
            cells = line.strip("|").split("|") if "|" in line else line.split(" : ")
            if len(cells) == 1:
                document.add_paragraph(line)
            elif line.strip("|-"):
                for cell, text in zip(document.add_table(1, len(cells)).rows[0].cells, cells, strict=True):
                    cell.text = text
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(data, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(saved := io.BytesIO(), "w") as target:
        assert old in source.read("word/document.xml")
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return saved.getvalue()


@pytest.fixture(autouse=True)
def no_ocr(monkeypatch):
    """As without the extra. test_ocr.py has it."""
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    _ocr._engine.cache_clear()


@pytest.fixture
def file(tmp_path):
    def save(data, suffix=".pdf"):
        (path := tmp_path / f"saved{suffix}").write_bytes(data)
        return path

    return save


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("per_page", [50, 7, 4])
async def test_a_pdf_wherever_its_pages_break(file, name, per_page):
    await assert_as_clean(name, file(pdf(*printed(name, per_page))))


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("style", ["headings", "bold"])
async def test_a_docx_with_tables(file, name, style):
    await assert_as_clean(name, file(word(name, style), ".docx"))


async def test_a_register_as_a_table_of_two_columns(file):
    await assert_as_clean("option_clock", file(word("option_clock", "one table"), ".docx"))


async def test_tracked_changes_and_content_controls_are_read_as_shown(file):
    changed = b"""<w:del><w:r><w:delText>9 months</w:delText></w:r></w:del>
        <w:ins><w:r><w:t>12 </w:t></w:r></w:ins>
        <w:sdt><w:sdtContent><w:r><w:t>months</w:t></w:r></w:sdtContent></w:sdt>"""
    data = edited(word("option_clock", "headings"), b"<w:r><w:t>12 months</w:t></w:r>", changed)
    await assert_as_clean("option_clock", file(data, ".docx"))


@pytest.mark.parametrize("mark", [b"<w:strike/>", b'<w:dstrike w:val="1"/>', b"<w:vanish/>"])
async def test_struck_out_or_hidden_text_is_left_out(file, mark):
    changed = b'<w:r><w:rPr>%s</w:rPr><w:t>9</w:t></w:r><w:r><w:rPr><w:strike w:val="0"/></w:rPr><w:t>12 months' % mark
    data = edited(word("option_clock", "headings"), b"<w:r><w:t>12 months", changed)
    await assert_as_clean("option_clock", file(data, ".docx"))


async def test_a_blank_page_or_a_ban_on_printing_is_no_obstacle(file):
    await assert_as_clean("ptp_watch", file(pdf(*printed("ptp_watch"), "", user_password="")))


def annotated(**entries):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(*printed("ptp_watch"))))
    mark = named(Type="/Annot", **{k: v for k, v in entries.items() if v.startswith("/")})
    mark.update({NameObject(f"/{k}"): TextStringObject(v) for k, v in entries.items() if not v.startswith("/")})
    writer.add_annotation(0, mark)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def with_first_page(scale):
    return pdf(f"q {scale} 0 0 cm {PICTURE} Q\n" + drawn(["RECEIVED"]), *printed("ptp_watch"))


def changed(change):
    change(document := docx.Document(io.BytesIO(word("ptp_watch", "headings"))))
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def with_picture(inches):
    dot = io.BytesIO(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;")
    return changed(lambda document: document.add_picture(dot, Inches(inches), Inches(inches)))


def with_mark(name):
    return edited(
        word("ptp_watch", "headings"), b"<w:sectPr", b'<w:p><w:r><w:%s w:id="2"/></w:r></w:p><w:sectPr' % name
    )


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: annotated(Subtype="/Text", Contents="They dispute this."), "comments"),
        (lambda: annotated(Subtype="/StrikeOut"), "comments"),
        (lambda: annotated(Subtype="/Widget", FT="/Tx", T="Dispute", V="set"), "filled form fields"),
        (lambda: with_first_page("590 0 0 840"), "a picture that fills page 1"),
        (lambda: with_mark(b"commentReference"), "comments"),
        (
            lambda: pdf(f"q 400 0 0 300 0 0 cm {PICTURE} Q\n" + drawn(["word " * 20] * 3), *printed("ptp_watch")),
            "a large picture on page 1",
        ),
        (lambda: with_picture(5), "a large picture"),
    ],
)
async def test_what_a_person_would_see_and_kitcore_does_not_read_gives_review(file, make, says):
    result = await read(file(make()))
    assert (result.status, result.review[0].code) == ("review", "unread_content"), result.error
    assert f"Not read: {says}." in result.review[0].reason


@pytest.mark.parametrize(
    "make",
    [
        lambda: annotated(Subtype="/Link", Contents="Our site"),
        lambda: annotated(Subtype="/Highlight"),
        lambda: annotated(Subtype="/Widget", FT="/Btn", V="/Off"),
        lambda: annotated(Subtype="/Widget", FT="/Sig", V="signed"),
        lambda: with_first_page("90 0 0 40"),
        lambda: with_picture(1),
        lambda: changed(lambda document: document.sections[0].footer.add_paragraph("For internal use")),
    ],
)
async def test_a_link_a_logo_or_an_empty_field_changes_nothing(file, make):
    await assert_as_clean("ptp_watch", file(make()))


async def test_a_failure_names_what_was_not_read(file):
    data = edited(with_mark(b"commentReference"), b"Promised amount", b"See comment")
    assert "Not read: comments" in (await read(file(data))).error


async def test_the_same_snapshot_is_judged_again_when_a_comment_comes_or_goes(file, tmp_path):
    plain, remarked = word("ptp_watch", "headings"), with_mark(b"commentReference")
    statuses = [(await read(file(data), state=tmp_path / "desk.db")).status for data in (plain, remarked, plain)]
    assert statuses == ["ok", "review", "ok"]


def corrupted(data):
    middle = (data.rindex(b"\nstream\n") + data.rindex(b"endstream")) // 2
    return data[:middle] + b"\xff" * 40 + data[middle + 40 :]


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: pdf(PICTURE), "probably a scan, which needs the ocr extra"),
        (lambda: pdf(*printed("ptp_watch"), PICTURE), "no text on page 2"),
        (lambda: pdf(*printed("ptp_watch"), user_password="secret"), "encrypted"),
        (lambda: pdf(*printed("ptp_watch"))[:400], "damaged PDF"),
        (lambda: b"%PDF-1.7\nnothing else", "damaged PDF"),
        (lambda: word("ptp_watch", "bold")[:2000], "damaged"),
        (lambda: edited(word("ptp_watch", "bold"), b"</w:body>", b""), "damaged DOCX"),
    ],
)
async def test_a_file_that_cannot_be_read_says_why(file, capsys, make, says):
    result = await read(file(make()))
    assert result.status == "failed" and says in result.error
    assert capsys.readouterr().err == ""


async def test_a_page_that_is_damaged_part_way_is_never_ok(file):
    result = await read(file(corrupted(pdf(*printed("option_clock", 20)))))
    assert result.status != "ok" and "a damaged part of the PDF" in result.model_dump_json()


async def test_a_missing_extra_says_how_to_install_it(file, monkeypatch):
    paths = file(pdf(*printed("ptp_watch"))), file(word("ptp_watch", "bold"), ".docx")
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    monkeypatch.delitem(sys.modules, "kitcore.formats._pdf", raising=False)
    monkeypatch.setitem(sys.modules, "mammoth", None)
    for path in paths:
        assert "pip install '.[documents]'" in (await read(path)).error


async def test_slides_are_refused_as_what_they_are(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "deck.pptx", "w") as archive:
        for name in ("[Content_Types].xml", "ppt/presentation.xml"):
            archive.writestr(name, "<a/>")
    assert "of a kind that is not read" in (await kitcore.read(path)).error
