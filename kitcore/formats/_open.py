"""A file's bytes as text or tables. Each format's library is imported only when such a file is met."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZipFile

from ..types import DocumentError, Table
from . import _limits, _tables
from ._content import Content, joined, reading
from ._decode import PIECE, pieces, whole_text
from ._docx import from_docx
from ._html import from_html
from ._mail import from_mail, is_mail
from ._ocr import from_picture

_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")
_PICTURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|II\*\x00|MM\x00\*|GIF8[79]a|RIFF....WEBP|BM....\x00{4}", re.DOTALL)
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|meta|body|table|div|p|h1)[\s>]", re.IGNORECASE)


@dataclass(frozen=True)
class Opener:
    """For one file and the files within it, which share its limits."""

    encoding: str | None = None
    depth: int = 0
    unzipped: _limits.Unzipped = field(default_factory=_limits.Unzipped)

    def open(self, file: IO[bytes], suffix: str) -> Content:
        """The content decides the format, since exports are often misnamed."""
        head = file.read(PIECE)
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            if suffix == ".msg":
                raise DocumentError("is an Outlook message; save it as .eml")
            raise DocumentError(
                "is an old or password-protected Office file; save it as .xlsx or .docx, with no password"
            )
        if head.startswith(b"{\\rtf"):
            raise DocumentError("is an RTF file; save it as .docx or .pdf")
        if head.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in head[:1024]):
            data = _whole(file)
            with reading("PDF"):
                from ._pdf import from_pdf

                return from_pdf(data)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            data = _whole(file)
            with _limits.open_zip(data, self.unzipped) as archive:
                return self._archive(data, archive)
        if _PICTURE.match(head):
            return from_picture(_whole(file))
        if is_mail(head, suffix):
            return from_mail(_whole(file), self._attachment)
        with closing(pieces(file, self.encoding)) as rest:
            start = next(rest)
            if suffix in (".html", ".htm") or (suffix not in (".md", ".markdown") and _HTML.match(start)):
                page = from_html(whole_text(start, rest))
                return _as_sheet(page) if suffix in (".xls", ".xlsx", ".csv") else page
            return text_or_table(start, rest, suffix)

    def _attachment(self, data: bytes, name: str, encoding: str | None) -> Content:
        return replace(self, encoding=encoding or self.encoding)._inner(io.BytesIO(data), name)

    def _inner(self, file: IO[bytes], name: str) -> Content:
        _limits.check_depth(self.depth + 1)
        return replace(self, depth=self.depth + 1).open(file, PurePosixPath(name).suffix.lower())

    def _archive(self, data: bytes, archive: ZipFile) -> Content:
        names = archive.namelist()
        if "mimetype" in names and "content.xml" in names:
            raise DocumentError("is an OpenDocument file; save it as .xlsx, .docx or .pdf")
        if "[Content_Types].xml" not in names:
            return self._members(archive)
        types = archive.read("[Content_Types].xml")
        if any(name.startswith("word/") for name in names) or b"wordprocessingml.document.main" in types:
            return from_docx(archive)
        if any(name.startswith("xl/") for name in names) or b"spreadsheetml.sheet.main" in types:
            from ._workbook import from_workbook

            return Content(tables=from_workbook(data, archive))
        raise DocumentError("is an Office file of a kind that is not read; save it as .xlsx, .docx or .pdf")

    def _members(self, archive: ZipFile) -> Content:
        """Its tables as the sheets of one workbook, or its only file as that file."""
        members = [each for each in archive.infolist() if not each.is_dir() and not _is_hidden(each.filename)]
        parts = []
        for member in members:
            try:
                with archive.open(member) as file:
                    content = self._inner(file, member.filename)
                if content.text and len(members) > 1:
                    raise DocumentError("is not a table. Only tables are read together from a zip; unzip the rest")
            except DocumentError as error:
                raise DocumentError(f"{member.filename} {error}") from None
            tables = [_within(member.filename, table) for table in content.tables]
            parts.append(content._replace(tables=tables))
        return joined(parts)


def text_or_table(start: str, rest: Iterable[str], suffix: str) -> Content:
    """The first piece of the text decides which."""
    is_page = suffix in (".md", ".markdown", ".xml") or start.startswith("<?xml")
    if suffix in _TABLES or (not is_page and _tables.looks_like_a_table(start)):
        return Content(tables=[_tables.from_text(start, rest, suffix)])
    return Content(whole_text(start, rest))


def _whole(file: IO[bytes]) -> bytes:
    _limits.check_length(file.seek(0, io.SEEK_END))
    file.seek(0)
    return file.read()


def _is_hidden(path: str) -> bool:
    return PurePosixPath(path).name.startswith(".")


def _within(member: str, table: Table) -> Table:
    return table._replace(name=f"{member}/{table.name}" if table.name else member)


def _as_sheet(page: Content) -> Content:
    """Many systems export a table as HTML, and name it .xls so that a spreadsheet opens it."""
    rows = [
        (number, tuple(map(_tables.cell_text, line.strip("|").split("|"))))
        for number, line in enumerate(page.text.split("\n"), 1)
        if line
    ]
    _limits.check_size(len(rows))
    return Content(tables=[Table("", rows)], unread=[*page.unread, *("a raised mark" for _ in page.unsure)])
