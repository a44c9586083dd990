"""Encodings, e-mail, archives and folders."""

import os
from email.message import EmailMessage

import pytest

import kitcore
from kitcore.formats import Loader, _limits
from tests.support.desk import promise, read, read_all
from tests.support.files import drawn, load, pdf, zipped

HEADER = "Arrangement,Customer,Run date,Promised amount,Promised by,Credited,Notes\n"
TABLE = HEADER + "P1,Acme,2026-08-10,50,2026-08-01,0,\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Заказчик внесёт остаток до конца недели.", "cp1251"),
        ("Należność została już spłacona w całości.", "cp1250"),
        ("残金は来週お支払いします。", "cp932"),
        *((text, "cp1252") for text in ("£500", "Owes €20", "Café Noël", "12 m³", "naïve", "Señor Ibáñez", "½ paid")),
        *(("Grüße", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
    ],
)
def test_the_encoding_is_detected(text, encoding):
    assert load(text.encode(encoding)).text == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_late(encoding):
    assert load(("word " * 60_000 + "£5").encode(encoding)).text.endswith("£5")


async def test_a_named_encoding_wins_and_a_wrong_one_says_so():
    assert load("Łó".encode("cp852"), encoding="cp852").text == "Łó"
    assert "not valid utf-8" in (await read(promise().encode() + b"\xe9", encoding="utf-8")).error
    for name in ("latin-99", "base64", 5):
        with pytest.raises(kitcore.ConfigError, match="encoding"):
            kitcore.Kit(encoding=name)


def mail(body="See attached.", **attachments):
    message = EmailMessage()
    message["From"], message["Subject"] = "sender@example.org", "Größe 7"
    message.set_content(body)
    for name, data in attachments.items():
        message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return message


def test_an_email_has_its_body_and_attachments_on_the_page():
    doc = load(bytes(mail(bill_pdf=pdf(drawn(["Total 64.00"])), lines_csv=b"Item,Qty\nbolts,4\n")))
    places = {word: doc.quote(doc.text.index(word), 0).place for word in ("Größe 7", "See attached", "64.00", "bolts")}
    assert list(places.values()) == ["message", "message", "bill.pdf, page 1", "lines.csv"]


def test_an_email_is_read_as_its_html_once_with_what_it_forwards_and_without_its_logo():
    message = mail("Open this in a browser.")
    message.add_alternative("<p>Pay <s>90</s>70</p>", subtype="html", charset="koi8-r")
    message.get_payload()[1].add_related(b"GIF89a", "image", "gif", cid="<logo>", disposition="inline")
    message.add_attachment(mail("The earlier word."))
    doc = load(bytes(message))
    assert "Pay 70" in doc.text and "earlier word" in doc.text and "browser" not in doc.text and not doc.doubts


async def test_a_use_case_reads_the_body_or_an_attachment():
    clean = await read(promise())
    for message in (mail(promise()), mail(run_txt=promise().encode())):
        result = await read(bytes(message))
        assert (result.status, result.answer) == ("ok", clean.answer)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (lambda: bytes(mail(promise(), old_doc=b"\xd0\xcf\x11\xe0")), "the attachment old.doc (it is an old"),
        (lambda: bytes(mail("P1 is disputed.", run_csv=TABLE.encode())), "the text of the e-mail"),
        (lambda: bytes(mail(promise(), more_txt=b"words " * 99))[:-200], "a damaged or missing part"),
    ],
)
async def test_what_is_left_unread_of_an_email_gives_review(data, says):
    result = await read(data())
    assert result.status == "review" and says in result.review[0].reason


async def test_a_zip_inside_a_zip():
    inner = zipped({"b.csv": TABLE.replace("P1", "P2")})
    results = await read_all([zipped({"a.csv": TABLE, "inner.zip": inner})])
    assert {result.id: result.source.partition("#")[2] for result in results} == {
        "P1": "a.csv, row 2",
        "P2": "inner.zip/b.csv, row 2",
    }


async def test_zips_inside_each_other_share_the_limits(monkeypatch):
    data = TABLE.encode()
    for _ in range(_limits.DEEPEST + 1):
        data = zipped({"a.zip": data})
    assert "limit of 4 files deep" in (await read(data)).error
    monkeypatch.setattr(_limits, "LARGEST_UNZIPPED", 9_000)
    inner = zipped({"a.csv": TABLE + "\n" * 5_000})
    assert "unzips to more" in (await read(zipped({"a.zip": inner, "b.zip": inner}))).error


def test_xml_is_text_even_in_a_zip_and_a_page_is_not_lost_among_tables():
    xml = "<?xml version='1.0'?>\n<feed>a,b,c\n1,2,3\n4,5,6</feed>"
    for data in (xml.encode(), zipped({"usage.xml": xml})):
        assert Loader().load(data, "a").text == xml
    with pytest.raises(kitcore.DocumentError, match=r"note\.txt is not a table"):
        load(zipped({"a.csv": TABLE, "note.txt": "P1 is disputed."}))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and links")
async def test_a_folder_loses_nothing_in_silence(tmp_path, monkeypatch):
    for name, text in {"a.xls": TABLE, "b": TABLE.replace("P1", "P2"), "c.bin": "\0\1\2\3" * 9, ".d": ""}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "locked").mkdir()
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")

    def scandir(path, real=os.scandir):
        if str(path).endswith("locked"):  # no permission stops root
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    found = {os.path.basename(result.source).partition("#")[0]: result.error for result in await read_all(tmp_path)}
    assert found.keys() == {"a.xls", "b", "c.bin", "locked", "loop", "pipe"}
    assert found["a.xls"] is found["b"] is None and "cannot be opened: Permission denied" in found["locked"]
