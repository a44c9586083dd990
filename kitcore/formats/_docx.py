"""The text of a DOCX file, laid out so that the text parsers can read it."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

from ..types import DocumentError, titled
from ._content import Content, reading

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Deleted and moved text, and the second copy that Word keeps of each text box.
_UNSEEN = (f"{_W}del", f"{_W}moveFrom", "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")
_STRUCK = (f"{_W}strike", f"{_W}dstrike", f"{_W}vanish")
_CHARACTERS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_ASIDES = {f"{_W}commentReference": "comments", f"{_W}footnoteReference": "footnotes"}
_ASIDES |= {f"{_W}endnoteReference": "endnotes", f"{_W}altChunk": "an embedded file", f"{_W}object": "an embedded file"}
# Ten square inches, in Word's units. A logo or a signature is smaller, and a pasted e-mail is not.
_LARGE_PICTURE = 10 * 914_400**2


def from_docx(data: bytes) -> Content:
    with reading("DOCX"):
        import docx

        document = docx.Document(io.BytesIO(data))
        headings = {style.style_id for style in document.styles if re.match(r"Heading|Title", style.name or "")}
        # A footer goes first too, or it would run on from the last note.
        margins: list[Any] = [
            rel for rel in document.part.rels.values() if rel.reltype.endswith(("/header", "/footer"))
        ]
        roots = [*(rel.target_part.element for rel in margins), document.element.body]
        for root in roots:
            for unseen in list(root.iter(*_UNSEEN)):
                unseen.clear()
            for run in [mark.getparent().getparent() for mark in root.iter(*_STRUCK) if _is_on(mark)]:
                if run.tag == f"{_W}r":
                    run.clear()
        text = "\n".join(line for root in roots for line in _blocks(root, headings))
        if not text.strip() and next(document.element.iter(f"{_W}drawing", f"{_W}pict"), None) is not None:
            raise DocumentError("has pictures but no text, so it is probably a scan; run it through OCR first")
        return Content(text, unread=list(dict.fromkeys(_unread(document.element.body))))


def _unread(body: Any) -> Iterator[str]:
    yield from (_ASIDES[mark.tag] for mark in body.iter(*_ASIDES))
    for size in body.iter("{*}extent"):
        is_picture = size.getparent().find(".//{*}pic") is not None
        if is_picture and int(size.get("cx", 0)) * int(size.get("cy", 0)) > _LARGE_PICTURE:
            yield "a large picture"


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
