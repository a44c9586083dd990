"""Pictures and scanned pages."""

import io
import sys

import pytest

from kitcore.formats import _ocr
from tests.support.desk import read
from tests.support.files import load


def picture(kind):
    pytest.importorskip("rapidocr")
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("L", (900, 160), 255)
    for place, text in {(20, 20): "Invoice 5821", (20, 90): "Total", (600, 90): "364.75"}.items():
        ImageDraw.Draw(image).text(place, text, font=ImageFont.load_default(40))
    image.save(saved := io.BytesIO(), kind)
    return saved.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "PDF"])
def test_a_scan_is_read_in_rows(kind):
    doc = load(picture(kind))
    assert [line.split() for line in doc.text.splitlines()] == [["Invoice", "5821"], ["Total", "364.75"]]
    assert doc.places == [(0, "page 1")]


def test_one_uncertain_character_puts_its_word_in_doubt():
    content = _ocr._with_doubts("Sum 18.0 due", [1, 1, 1, 0.2, 1, 0.6, 1, 1, 1, 1, 1, 1])
    assert [content.text[start:end] for start, end, _ in content.unsure] == ["18.0"]


def test_uncertain_words_are_doubts_with_their_quotes(monkeypatch):
    monkeypatch.setattr(_ocr, "_SURE", 2)
    found = [(doubt.code, doubt.quote.text, doubt.quote.place) for doubt in load(picture("TIFF")).doubts]
    assert found == [("uncertain_text", word, "page 1") for word in ("Invoice", "5821", "Total", "364.75")]


async def test_without_the_extra_a_picture_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert "pip install '.[ocr]'" in (await read(b"\xff\xd8\xff\xe0")).error
