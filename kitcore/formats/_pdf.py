"""The text of a PDF, laid out so that the text parsers can read it."""

from __future__ import annotations

import io
import logging
import re
import threading
from collections.abc import Iterator
from typing import Any

from ..types import DocumentError
from ._content import Content, reading

MOST_PAGES = 2_000
# A page that is mostly a picture, with no more text than this, is a scan with a stamp or a fax line on it.
_STAMP_CHARACTERS = 200
_PAGE_NUMBER = re.compile(r"\bpage \d+(?: ?(?:of|/) ?\d+)?\b", re.IGNORECASE)


class _Losses(logging.Handler):
    """pypdf only logs that a page's contents are corrupt, and goes on with what is left of them."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.found, self._thread = False, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.found |= record.name == "pypdf.filters" or "not defined" in record.getMessage()


def from_pdf(data: bytes) -> Content:
    logger, losses = logging.getLogger("pypdf"), _Losses()
    logger.addHandler(losses)
    try:
        with reading("PDF"):
            pages = _open_pdf(data).pages
            if len(pages) > MOST_PAGES:
                raise DocumentError(f"has more than the limit of {MOST_PAGES:,} pages; split it")
            margins: list[str] = []
            texts = [_without_margins(_page_text(page), number, margins) for number, page in enumerate(pages, 1)]
            if losses.found:
                raise ValueError
            scans = [n for n, (page, text) in enumerate(zip(pages, texts, strict=True), 1) if not text and page.images]
            unread = [each for n, pair in enumerate(zip(pages, texts, strict=True), 1) for each in _unread(*pair, n)]
    finally:
        logger.removeHandler(losses)
    if not any(texts) and "filled form fields" in unread:
        raise DocumentError("has form fields but no text; print it to a new PDF first")
    if scans or not any(texts):
        where = f" on page {scans[0]}" if any(texts) else ""
        raise DocumentError(f"has no text{where}, so it is probably a scan; run it through OCR first")
    return Content("\n".join(filter(None, [*dict.fromkeys(margins), *texts])), unread=list(dict.fromkeys(unread)))


def _unread(page: Any, text: str, number: int) -> Iterator[str]:
    for mark in page.annotations or ():
        mark = mark.get_object()
        if not hasattr(mark, "get_inherited") or mark.get("/Subtype") in ("/Link", "/Popup"):
            continue
        if mark.get("/Subtype") == "/Widget":
            if mark.get_inherited("/FT") != "/Sig" and mark.get_inherited("/V") not in (None, "", "/Off"):
                yield "filled form fields"
        elif mark.get("/Contents") or mark.get("/Subtype") in ("/StrikeOut", "/Stamp", "/Ink", "/FileAttachment"):
            yield "comments"
    if text and len("".join(text.split())) < _STAMP_CHARACTERS and _is_mostly_picture(page):
        yield f"a picture that fills page {number}"


def _is_mostly_picture(page: Any) -> bool:
    areas = []

    def measure(operator: bytes, _: object, scale: list[float], __: object) -> None:
        if operator in (b"Do", b"INLINE IMAGE"):  # a picture is drawn into the unit square
            areas.append(abs(scale[0] * scale[3] - scale[1] * scale[2]))

    page.extract_text(visitor_operand_before=measure)
    return bool(2 * sum(areas) > abs(page.mediabox.width * page.mediabox.height))


def _open_pdf(data: bytes) -> Any:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError

    locked = DocumentError("is an encrypted PDF; save a copy with no password or restrictions")
    try:
        reader = PdfReader(io.BytesIO(data))
        # A file that only restricts printing or editing opens with the empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise locked
        if reader.is_encrypted:
            reader.pages[0].get_contents()
    except DependencyError:
        raise locked from None
    return reader


def _page_text(page: Any) -> str:
    if "/Contents" not in page:
        return ""
    # Layout mode keeps a table's row on one line, but skips rotated text and embedded forms.
    laid_out = page.extract_text(extraction_mode="layout", layout_mode_space_vertically=False)
    return str(max(laid_out, page.extract_text(), key=lambda text: len("".join(text.split()))))


def _without_margins(text: str, number: int, margins: list[str]) -> str:
    """A running header or footer would land in the middle of a note, so it moves to `margins`."""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    for edge in (0, -1):
        if lines and lines[edge].strip(" -") == str(number):
            del lines[edge]
        elif lines and _is_running(lines[edge], number):
            margins.append(_PAGE_NUMBER.sub("", lines.pop(edge)).strip(" -|,"))
    return "\n".join(lines)


def _is_running(line: str, number: int) -> bool:
    """Whether this page's number stands at one end of the line. After a cover page, "2 of 5" may lag behind."""
    text = line.strip(" -")
    found = [match for match in _PAGE_NUMBER.finditer(text) if match.start() == 0 or match.end() == len(text)]
    numbers = ([int(digits) for digits in re.findall(r"\d{1,9}", match[0])] for match in found)
    return any(page == number or (total and page < number) for page, *total in numbers)
