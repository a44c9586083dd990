"""The text of a Word file, by mammoth."""

from __future__ import annotations

import io
import re
from typing import Any
from zipfile import ZipFile

from ..types import DocumentError
from ._content import Content, joined, reading
from ._docx_prepare import Prepared
from ._html import from_html

# In place of mammoth's own map, which would number the lists a second time.
_STYLE_MAP = "p[style-name^='heading'] => h2:fresh\np[style-name='Title'] => h2:fresh"
_NOTES = re.compile(r'<ol>(?=<li id="(?:foot|end)note-)')
_BACK_LINK = re.compile(r'<a href="#(?:foot|end)note-ref-[^"]*">[^<]*</a>')
# mammoth's messages about looks alone. Pictures are judged by their size instead.
_HARMLESS = re.compile(
    r"Unrecognised \w+ style|\w+ style with ID|Image of type|Could not find image|A v:imagedata|Unsupported break"
    r"|An unrecognised element was ignored: (?:v:|office-word:|\{urn:schemas-microsoft-com:office:office\}|w:perm"
    r"|w:\w+(?:Pr|PrEx|RangeStart|RangeEnd)$)"
)
_NAMES = {"oMath": "an equation", "oMathPara": "an equation", "altChunk": "an embedded file"}


def from_docx(archive: ZipFile) -> Content:
    with reading("DOCX"):
        import mammoth

        prepared = Prepared(archive)
        result = mammoth.convert_to_html(
            io.BytesIO(prepared.file()),
            style_map=_STYLE_MAP,
            include_default_style_map=False,
            include_embedded_style_map=False,
            ignore_empty_paragraphs=False,
            convert_image=_no_image,
        )
    body, *notes = _NOTES.split(_BACK_LINK.sub("", result.value), maxsplit=1)
    parts = [from_html(body, keep_spaces=True)]
    if not parts[0].text.strip() and prepared.has_pictures:
        raise DocumentError("has pictures but no text, so it is probably a scan; save it as a PDF, for the ocr extra")
    for html in notes:
        parts.append(from_html(f"<h2>Footnotes</h2><ol>{html}", keep_spaces=True)._replace(asides=["footnotes"]))
    ignored = [_named(each.message) for each in result.messages if not _HARMLESS.match(each.message)]
    return joined([*parts, Content(unread=[*prepared.unread, *ignored])], "\n\n")


def _no_image(_: object) -> list[Any]:
    return []


def _named(message: str) -> str:
    element = re.split(r"[}:]", message)[-1]
    return _NAMES.get(element) or f"a part of the file ({message})"
