"""The text of a PDF, by pdfium, laid out so that the text parsers can read it."""

from __future__ import annotations

import ctypes
import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from ..types import DocumentError
from . import _limits
from ._content import Content, MissingExtra, joined, reading
from ._geometry import Piece, lines_of
from ._ocr import recognise
from ._pdf_text import Box, PageText, upright

# A page that is mostly a picture, with no more text than this, is a scan with a stamp or a fax line on it.
_STAMP_CHARACTERS = 200
# A page with no text and more shapes than this has had its letters turned into outlines.
_MOST_DECORATION = 50
_OCR_PIXELS = 2000
_PAGE_NUMBER = re.compile(r"\bpage \d+(?: ?(?:of|/) ?\d+)?\b", re.IGNORECASE)
_DEFLATED = re.compile(rb"/Filter\s*\[?\s*/FlateDecode\b[^<>]{0,200}>>\s*stream\r?\n")
_MARKS = {pdfium.FPDF_ANNOT_STRIKEOUT, pdfium.FPDF_ANNOT_STAMP, pdfium.FPDF_ANNOT_INK, pdfium.FPDF_ANNOT_FILEATTACHMENT}
_NOT_COMMENTS = {pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP}
# pdfium must not be entered by two threads at once, even for different files.
_LOCK = threading.Lock()


def from_pdf(data: bytes) -> Content:
    margins: list[str] = []
    pages = []
    with _LOCK, closing(_open(data)) as pdf:
        _limits.check_pages(len(pdf))
        is_damaged = pdfium.FPDF_GetSecurityHandlerRevision(pdf) < 0 and _has_a_broken_stream(data)
        for index in range(len(pdf)):
            with closing(pdf[index]) as page:
                lines = _without_margins(_lines(page, index + 1), index + 1, margins)
            pages.append(joined(lines).at(f"page {index + 1}"))
    if not any(page.text for page in pages):
        raise DocumentError(
            "is a damaged PDF; export it again" if is_damaged else "is a PDF in which no text was found"
        )
    running = Content("\n".join(filter(None, dict.fromkeys(margins)))).at("page margins")
    return joined([running, *pages, Content(unread=["a damaged part of the PDF"] if is_damaged else [])])


def _open(data: bytes) -> Any:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise DocumentError("is an encrypted PDF; save a copy with no password") from None
        raise
    if pdf.get_formtype() == pdfium.FORMTYPE_ACRO_FORM:
        pdf.init_forms()
    return pdf


def _has_a_broken_stream(data: bytes) -> bool:
    """pdfium reads such a page as far as it can, and says nothing of the rest."""
    for match in _DEFLATED.finditer(data):
        end = data.find(b"endstream", match.end())
        rest = data[match.end() : end]
        if end < 0:
            return True
        inflater, size = zlib.decompressobj(), 0
        try:
            while rest.strip() and not inflater.eof:
                size += len(inflater.decompress(rest, 2**24))
                rest = inflater.unconsumed_tail
                _limits.check_unzipped(size)
        except zlib.error:
            return True
    return False


def _lines(page: Any, number: int) -> list[Content]:
    shapes = [each.get_bounds() for each in page.get_objects([pdfium.FPDF_PAGEOBJ_PATH], max_depth=1)]
    rules = [box for box in shapes if min(box[2] - box[0], box[3] - box[1]) < 3]
    by_direction = PageText(page, rules).pieces()
    remarks = _Annotations(page)
    for box, value in remarks.values:
        by_direction.setdefault(0, []).append(Piece(Content(value, asides=["filled form fields"]), *upright(box, 0)))
    # Text that runs another way, such as a stamp up the margin, comes after the rest.
    groups = sorted(by_direction.values(), key=lambda pieces: -sum(len(piece.content.text) for piece in pieces))
    lines = [line for pieces in groups for line in lines_of(pieces)]

    pictures = list(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
    whole = page.get_width() * page.get_height()
    length = sum(len("".join(line.text.split())) for line in lines)
    is_stamped_scan = length < _STAMP_CHARACTERS and sum(map(_area, pictures)) > whole / 2
    if is_stamped_scan or (not lines and (pictures or len(shapes) > _MOST_DECORATION)):
        lines = _scanned(page, number, lines)
    elif any(_area(each) > whole / 5 and not _is_background(each, by_direction) for each in pictures):
        remarks.unread.append(f"a large picture on page {number}")
    return [*lines, Content(unread=remarks.unread)]


def _is_background(picture: Any, by_direction: dict[int, list[Piece]]) -> bool:
    """Text lies over a letterhead or a watermark, and over a scan that has been through OCR."""
    while picture.container is not None:
        picture = picture.container
    for turns, pieces in by_direction.items():
        left, top, right, bottom = upright(picture.get_bounds(), turns)
        if any(left < piece.right and piece.left < right and top < piece.middle < bottom for piece in pieces):
            return True
    return False


def _area(picture: Any) -> float:
    """A picture is drawn into the unit square, which each form round it scales again."""
    area = 1.0
    while picture is not None:
        scale = picture.get_matrix()
        area *= abs(scale.a * scale.d - scale.b * scale.c)
        picture = picture.container
    return area


def _scanned(page: Any, number: int, stamped: list[Content]) -> list[Content]:
    unread = Content(unread=[f"a picture that fills page {number}"])
    try:
        with reading(f"PDF with no text on page {number}, probably a scan", "ocr"):
            return recognise(page.render(scale=_OCR_PIXELS / max(page.get_size())).to_pil()) or [*stamped, unread]
    except MissingExtra:
        if not stamped:
            raise
        return [*stamped, unread]


class _Annotations:
    def __init__(self, page: Any) -> None:
        self.unread: list[str] = []
        self.values: list[tuple[Box, str]] = []
        for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
            mark = pdfium.FPDFPage_GetAnnot(page, index)
            kind = pdfium.FPDFAnnot_GetSubtype(mark)
            if kind == pdfium.FPDF_ANNOT_WIDGET:
                self._field(mark, page.formenv)
            elif kind in _MARKS or (kind not in _NOT_COMMENTS and _entry(mark, b"Contents")):
                self.unread.append("comments")
            pdfium.FPDFPage_CloseAnnot(mark)

    def _field(self, mark: Any, form: Any) -> None:
        state = _entry(mark, b"AS")
        value = state or _entry(mark, b"V") or (form and _string(pdfium.FPDFAnnot_GetFormFieldValue, form, mark))
        if not value or value == "Off" or not value.strip() or _entry(mark, b"FT") == "Sig":
            return
        rect = pdfium.FS_RECTF()
        pdfium.FPDFAnnot_GetRect(mark, rect)
        shown = "☒" if state or _entry(mark, b"FT") == "Btn" else " ".join(value.split())
        self.values.append(((rect.left, rect.bottom, rect.right, rect.top), shown))


def _entry(mark: Any, key: bytes) -> str:
    return _string(pdfium.FPDFAnnot_GetStringValue, mark, key)


def _string(getter: Any, *arguments: Any) -> str:
    """pdfium is asked once for the length, and again for the text."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\x00")


def _without_margins(lines: list[Content], number: int, margins: list[str]) -> Iterator[Content]:
    """A running header or footer would land in the middle of a note, so it moves to `margins`."""
    written = [index for index, line in enumerate(lines) if line.text]
    edges = {*written[:1], *written[-1:]}
    for index, line in enumerate(lines):
        if index not in edges or line.unsure or line.asides:
            yield line
        elif _is_running(line.text, number):
            margins.append(_PAGE_NUMBER.sub("", line.text).strip(" -|,"))
        elif line.text.strip(" -") != str(number):
            yield line


def _is_running(line: str, number: int) -> bool:
    """Whether this page's number stands at one end of the line. After a cover page, "2 of 5" may lag behind."""
    text = line.strip(" -")
    found = [match for match in _PAGE_NUMBER.finditer(text) if match.start() == 0 or match.end() == len(text)]
    numbers = ([int(digits) for digits in re.findall(r"\d{1,9}", match[0])] for match in found)
    return any(page == number or (total and page < number) for page, *total in numbers)
