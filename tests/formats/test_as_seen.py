"""PDF, Word and HTML give the text that a person sees."""

import io

import docx
import pypdf
import pytest
from pydantic import BaseModel

import kitcore
from tests.support.copier import Copier, doubts
from tests.support.desk import promise, read
from tests.support.files import drawn, lines, load, pdf, saved, unzipped, word_xml, zipped


def at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def test_cells_that_are_drawn_in_one_stroke_stay_apart():
    assert lines(pdf("BT /F1 10 Tf 40 700 Td [(Nails) -2000 (2,400) -700 (3) -2500 (0)] TJ ET")) == ["Nails 2,400 3 0"]


def test_a_value_stays_under_its_heading_when_the_cell_before_is_blank():
    cells = [
        at(40, 700, "Item"),
        at(200, 700, "Paid"),
        at(300, 700, "Owing"),
        at(40, 686, "Fee"),
        at(300, 686, "20.00"),
    ]
    header, row = load(pdf("".join(cells))).text.splitlines()
    assert row.index("20.00") == header.index("Owing")


def test_a_form_that_draws_its_labels_first_is_read_across():
    labels = at(40, 700, "Amount:") + at(40, 686, "Due:")
    assert lines(pdf(labels + at(120, 700, "75.00") + at(120, 686, "May"))) == ["Amount: 75.00", "Due: May"]


def test_columns_of_prose_are_read_in_turn_under_their_title():
    left = ["the tenant shall pay the", "rent on the first day", "of each and every month"]
    right = ["the owner shall keep the", "roof and all the walls", "in a sound state always"]
    drawing = [at(x, 700 - 12 * n, text) for x, column in ((300, right), (40, left)) for n, text in enumerate(column)]
    assert lines(pdf("".join(drawing) + at(120, 760, "Terms of the Lease of the Mill"))) == [
        "Terms of the Lease of the Mill",
        *left,
        *right,
    ]


def test_bold_that_is_drawn_twice_is_read_once():
    assert lines(pdf(at(40, 700, "Owed:") + at(80, 700, "310") + at(80.3, 700, "310"))) == ["Owed: 310"]


@pytest.mark.parametrize("turn", ["0 1 -1 0 595 0", "-1 0 0 -1 595 842", "0 -1 1 0 0 842"])
def test_a_turned_page(turn):
    content = at(40, 300, "Fee") + at(140, 300, "20.00") + at(40, 280, "Tax due")
    assert lines(pdf(f"{turn} cm {content}")) == ["Fee 20.00", "Tax due"]


def test_white_text_is_read_only_on_a_dark_ground():
    content = f"0 g 30 690 200 24 re f 1 g {at(40, 700, 'Total 90.00')} {at(40, 600, 'Total 10.00')}"
    assert lines(pdf(content)) == ["Total 90.00"]


def test_text_with_a_line_through_it_is_in_doubt_and_underlined_text_is_not():
    doc = load(pdf(at(40, 700, "Was 90.00") + at(40, 600, "Now 70.00") + "40 703 50 0.5 re f 40 598 50 0.5 re f"))
    assert [(doubt.code, doubt.quote.text) for doubt in doc.doubts] == [("uncertain_text", "Was 90.00")]


def test_quotes_know_their_page_and_restrictions_are_no_obstacle():
    doc = load(pdf(drawn(["alpha"]), "", drawn(["omega"]), user_password=""))
    assert [doc.quote(start, start + 5).place for start in map(doc.text.index, ("alpha", "omega"))] == [
        "page 1",
        "page 3",
    ]


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>"


def form_field(data, instruction):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        f'<w:r><w:instrText>{instruction}</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def snapshot(old, *runs):
    """A promise as a Word file, with these runs in place of `old`."""
    pieces = (line.partition(old) for line in promise(credited="8,000.00").splitlines())
    return word_xml(
        "".join(paragraph(run(before), *(runs if hit else ()), run(after)) for before, hit, after in pieces)
    )


BOX, TICKED = (
    form_field(f"<w:checkBox>{mark}</w:checkBox>", "FORMCHECKBOX")
    for mark in ("<w:default w:val='0'/>", "<w:checked/>")
)
WINGDINGS = '<w:rFonts w:ascii="Wingdings"/>'
ENTRIES = '<w:listEntry w:val="not set"/><w:listEntry w:val="set"/>'


@pytest.mark.parametrize(
    ("runs", "flag"),
    [
        ([BOX, run(" not set "), TICKED, run(" set")], "set"),
        ([run("set "), BOX, run(" not set "), TICKED], "not set"),
        ([TICKED], "set"),
        ([BOX], "not set"),
        (['<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>'], "set"),
        ([run("\uf0a8", WINGDINGS), run(" no "), run("þ", WINGDINGS), run(" yes")], "set"),
        ([form_field(f'<w:ddList><w:result w:val="1"/>{ENTRIES}</w:ddList>', "FORMDROPDOWN")], "set"),
        ([form_field(f"<w:ddList>{ENTRIES}</w:ddList>", "FORMDROPDOWN")], "not set"),
    ],
)
async def test_tick_boxes_and_drop_downs(runs, flag):
    result = await read(snapshot("not set", *runs))
    assert result.record == (await read(promise(credited="8,000.00", flag=flag))).record, result.error


async def test_two_ticks_are_never_ok():
    assert (await read(snapshot("not set", TICKED, run(" not set "), TICKED, run(" set")))).status != "ok"


async def test_a_raised_mark_does_not_join_its_number():
    result = await read(snapshot("8,000.00", run("8000"), run("2", '<w:vertAlign w:val="superscript"/>')))
    assert result.answer == (await read(promise(credited="8000", amount="8000"))).answer
    assert {doubt.code for doubt in result.review} == {"uncertain_text"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"<p>Fee 4000<sup>1</sup> for 9 m<sup>2</sup></p>",
        lambda: pdf(
            "BT /F1 10 Tf 40 700 Td (Fee 4000) Tj /F1 6 Tf 4 Ts (1) Tj"
            " /F1 10 Tf 0 Ts ( for 9 m) Tj /F1 6 Tf 4 Ts (2) Tj ET"
        ),
    ],
)
def test_raised_digits_in_other_formats(make):
    doc = load(make())
    assert (doc.text, [doubt.quote.text for doubt in doc.doubts]) == ("Fee 4000 for 9 m²", ["4000"])


def test_text_that_a_style_strikes_out_or_hides_is_left_out():
    styles = (
        '<w:style w:type="character" w:styleId="A"><w:rPr><w:strike/></w:rPr></w:style>'
        '<w:style w:type="character" w:styleId="B"><w:basedOn w:val="A"/></w:style>'
        '<w:style w:type="paragraph" w:styleId="C"><w:rPr><w:vanish/></w:rPr></w:style>'
    )
    body = paragraph(run("old ", '<w:rStyle w:val="B"/>'), run("new", '<w:rStyle w:val="B"/><w:strike w:val="0"/>'))
    assert lines(word_xml(body + paragraph(run("draft"), properties='<w:pStyle w:val="C"/>'), styles=styles)) == ["new"]


def test_merged_cells_keep_their_columns():
    table = (document := docx.Document()).add_table(3, 4)
    for row, texts in enumerate(
        [("Site", "Item", "Qty", "Paid"), ("North", "Oil", "2", "5.00"), ("", "Fee", "", "9.00")]
    ):
        for column, text in enumerate(texts):
            table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(2, 1).merge(table.cell(2, 2))
    assert lines(saved(document))[1:] == ["| North | Oil | 2 | 5.00 |", "| North | Fee | | 9.00 |"]


def test_clause_numbers_go_on_after_a_break_and_keep_their_form():
    levels = [("4", "decimal", "%1."), ("1", "decimal", "%1.%2"), ("1", "lowerRoman", "(%3)")]
    numbering = '<w:abstractNum w:abstractNumId="90">'
    for depth, (start, style, text) in enumerate(levels):
        numbering += f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/>'
        numbering += f'<w:lvlText w:val="{text}"/></w:lvl>'
    numbering += '</w:abstractNum><w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'

    def clause(depth):
        return paragraph(run("x"), properties=f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="90"/></w:numPr>')

    body = "".join(map(clause, (0, 1, 2, 2))) + paragraph(run("aside")) + "".join(map(clause, (1, 0, 1)))
    found = lines(word_xml(body, numbering=numbering))
    assert found == ["4. x", "4.1 x", "(i) x", "(ii) x", "aside", "4.2 x", "5. x", "5.1 x"]


async def test_numbered_fields_are_still_fields():
    document = docx.Document()
    for line in promise(flag="set").splitlines():
        document.add_paragraph(line, "List Number" if line.startswith(("Promised", "Dispute")) else None)
    assert (await read(saved(document))).answer == (await read(promise(flag="set"))).answer


def test_a_plain_equation_is_read_and_a_fraction_is_a_doubt():
    plain = load(word_xml(paragraph(run("Rate "), "<m:oMath><m:r><m:t>i=3%</m:t></m:r></m:oMath>")))
    assert (plain.text, plain.doubts) == ("Rate i=3%", [])
    fraction = (
        "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>"
    )
    assert "Not read: an equation" in load(word_xml(paragraph(run("Rate "), fraction))).doubts[0].reason


def test_a_strict_file_with_a_field_in_it():
    members = unzipped(word_xml(paragraph(run("Due "), f'<w:fldSimple w:instr="DATE">{run("today")}</w:fldSimple>')))
    strict = (
        b"http://schemas.openxmlformats.org/wordprocessingml/2006/main",
        b"http://purl.oclc.org/ooxml/wordprocessingml/main",
    )
    doc = load(zipped({name: content.replace(*strict) for name, content in members.items()}))
    assert (doc.text, doc.doubts) == ("Due today", [])


class Terms(BaseModel):
    terms: str


def with_footnote():
    body = "".join(paragraph(run(line)) for line in promise().splitlines())
    members = unzipped(
        word_xml(
            paragraph(run("Copy"), '<w:r><w:footnoteReference w:id="7"/></w:r>') + body,
            footnotes=f'<w:footnote w:id="7">{paragraph(run("net of rebates"))}</w:footnote>',
        )
    )
    return zipped(members)


def with_form_field():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(drawn([line for line in promise().splitlines() if line]))))
    writer.add_annotation(
        0, {"/Subtype": "/Widget", "/FT": "/Tx", "/V": "net of rebates", "/Rect": [40, 820, 140, 830]}
    )
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("make", [with_footnote, with_form_field])
async def test_footnotes_and_form_fields_are_on_the_page_but_no_parser_knows_their_bearing(make):
    assert doubts(await read(make())) == [("answer", "unread_content")]
    assert (await kitcore.read(make(), schema=Terms, model=Copier({"terms": "net of rebates"}))).status == "ok"


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("<title>t</title><script>x</script><p>Fish &amp;\n  chips<br>&pound;9<p>Tea", ["Fish & chips", "£9", "Tea"]),
        ("<p>Pay <del>90</del><span style='DISPLAY: none'>80</span><i hidden>75</i>70</p>", ["Pay 70"]),
        (
            "<style>.old{text-decoration:line-through}@media print{.new{display:none}}</style>"
            "<b class=old>9</b><i class=new>7</i>",
            ["7"],
        ),
        ("<ol start=3 type=a><li>one<li><p>two</ol><ul><li>500</ul>", ["c. one", "d. two", "500"]),
        ("<table><tr><th>A<th>B<th>C<tr><td colspan=2>x<td>1</table>", ["| A | B | C |", "| x | | 1 |"]),
        ("<table><tr><td><h1>Bill</h1><td><table><tr><td>Due<td>5</table></table>", ["## Bill", "| Due | 5 |"]),
        ("<p>Plan: <select><option>basic<option selected>gold</select> <input value=12>", ["Plan: gold 12"]),
        ("<p>Paid: <input type=radio> yes <input type=radio checked> no", ["Paid: no"]),
    ],
)
def test_html(html, seen):
    assert lines(html.encode(), "a.html") == seen


async def test_a_snapshot_saved_as_html_and_a_table_that_is_html_named_xls(tmp_path):
    assert (await read(f"<html><pre>{promise()}</pre>".encode())).answer == (await read(promise())).answer
    csv = "Arrangement,Run date,Promised amount,Promised by,Credited,Notes\nP1,2026-08-10,50,2026-08-01,0,"
    (path := tmp_path / "a.xls").write_text("<table><tr><td>" + csv.replace(",", "<td>").replace("\n", "<tr><td>"))
    assert (await read(path)).answer == (await read(csv)).answer is not None


def test_html_names_what_it_does_not_show_and_refuses_endless_nesting():
    assert (
        "an embedded file, a large picture" in load(b"<p>x<iframe></iframe><img width=800 height=600>").doubts[0].reason
    )
    with pytest.raises(kitcore.DocumentError, match="limit of 200 deep"):
        load(b"<div>" * 300)
