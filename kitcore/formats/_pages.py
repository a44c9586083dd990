"""The text of PDF and DOCX files, laid out so that the text parsers can read it."""

from __future__ import annotations

import io
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._errors import DocumentError
from .._text import titled

MOST_PAGES = 2_000
_PAGE_NUMBER = re.compile(r"\bpage \d+(?: ?(?:of|/) ?\d+)?\b", re.IGNORECASE)
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Deleted and moved text, and the second copy that Word keeps of each text box.
_UNSEEN = (f"{_W}del", f"{_W}moveFrom", "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")
_STRUCK = (f"{_W}strike", f"{_W}dstrike", f"{_W}vanish")
_CHARACTERS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """On a damaged file these libraries raise errors of every type."""
    try:
        yield
    except DocumentError:
        raise
    except ImportError:
        raise DocumentError(
            f"is a {kind}, which needs the documents extra: in kitcore's folder, run pip install '.[documents]'"
        ) from None
    except Exception:
        raise DocumentError(f"is a damaged {kind}; export or download it again") from None


class _Losses(logging.Handler):
    """pypdf only logs that a page's contents are corrupt, and goes on with what is left of them."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.found, self._thread = False, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.found |= record.name == "pypdf.filters" or "not defined" in record.getMessage()


def pdf_text(data: bytes) -> str:
    logger, losses = logging.getLogger("pypdf"), _Losses()
    logger.addHandler(losses)
    try:
        with _reading("PDF"):
            pages = _open_pdf(data).pages
            if len(pages) > MOST_PAGES:
                raise DocumentError(f"has more than the limit of {MOST_PAGES:,} pages; split it")
            margins: list[str] = []
            texts = [_without_margins(_page_text(page), number, margins) for number, page in enumerate(pages, 1)]
            if losses.found:
                raise ValueError
            scans = [n for n, (page, text) in enumerate(zip(pages, texts, strict=True), 1) if not text and page.images]
    finally:
        logger.removeHandler(losses)
    if scans or not any(texts):
        where = f" on page {scans[0]}" if any(texts) else ""
        raise DocumentError(f"has no text{where}, so it is probably a scan; run it through OCR first")
    return "\n".join(filter(None, [*dict.fromkeys(margins), *texts]))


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
    """Whether this page's number stands at one end of the line."""
    text = line.strip(" -")
    found = [match for match in _PAGE_NUMBER.finditer(text) if match.start() == 0 or match.end() == len(text)]
    return any(re.findall(r"\d+", match[0])[0] == str(number) for match in found)


def docx_text(data: bytes) -> str:
    with _reading("DOCX"):
        import docx

        document = docx.Document(io.BytesIO(data))
        headings = {style.style_id for style in document.styles if re.match(r"Heading|Title", style.name or "")}
        parts: list[Any] = [rel.target_part for rel in document.part.rels.values() if rel.reltype.endswith("/header")]
        roots = [*(part.element for part in parts), document.element.body]
        for root in roots:
            for unseen in list(root.iter(*_UNSEEN)):
                unseen.clear()
            for run in [mark.getparent().getparent() for mark in root.iter(*_STRUCK) if _is_on(mark)]:
                if run.tag == f"{_W}r":
                    run.clear()
        text = "\n".join(line for root in roots for line in _blocks(root, headings))
        if not text.strip() and next(document.element.iter(f"{_W}drawing", f"{_W}pict"), None) is not None:
            raise DocumentError("has pictures but no text, so it is probably a scan; run it through OCR first")
    return text


def _is_on(mark: Any) -> bool:
    return mark.get(f"{_W}val") not in ("0", "false", "off")


def _blocks(parent: Any, headings: set[str]) -> Iterator[str]:
    """Walks the XML, since python-docx leaves out tracked insertions, content controls and text boxes."""
    for child in parent:
        if child.tag == f"{_W}p":
            yield _paragraph(child, headings)
        elif child.tag == f"{_W}tr":
            yield from _row(child, headings)
        else:
            yield from _blocks(child, headings)


def _paragraph(paragraph: Any, headings: set[str]) -> str:
    runs = list(paragraph.iter(f"{_W}r"))
    text = "".join(
        node.text or "" if node.tag == f"{_W}t" else _CHARACTERS.get(node.tag, "") for r in runs for node in r
    )
    bold = all(run.rPr is not None and run.rPr.b is not None and run.rPr.b.val for run in runs if run.text.strip())
    if text.strip() and paragraph.style in headings:
        return "\n## " + " ".join(text.split())
    return f"**{text.strip()}**" if bold and titled(text) else text


def _row(row: Any, headings: set[str]) -> Iterator[str]:
    cells = [list(_blocks(cell, headings)) for cell in row.iter(f"{_W}tc") if next(cell.iterancestors(row.tag)) is row]
    if len(cells) == 1:
        yield from cells[0]
        return
    # The value beside a label may be several lines, each of which matters.
    first, *rest = ("\n".join(cells.pop()).strip() if len(cells) == 2 else "").split("\n")
    texts = [" ".join(cell) for cell in cells] + [first] * (len(cells) == 1)
    yield "| " + " | ".join(" ".join(text.replace("|", "/").strip("#*\n ").split()) for text in texts) + " |"
    yield from rest
