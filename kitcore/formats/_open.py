"""A file's bytes as text or tables. Each format's library is imported only when such a file is met."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from zipfile import ZipFile

from ..types import DocumentError, Table
from . import _limits, _tables
from ._content import Content, joined, reading
from ._decode import decode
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

    def open(self, data: bytes, suffix: str) -> Content:
        """The content decides the format, since exports are often misnamed."""
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            if suffix == ".msg":
                raise DocumentError("is an Outlook message; save it as .eml")
            raise DocumentError(
                "is an old or password-protected Office file; save it as .xlsx or .docx, with no password"
            )
        if data.startswith(b"{\\rtf"):
            raise DocumentError("is an RTF file; save it as .docx or .pdf")
        if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
            with reading("PDF"):
                from ._pdf import from_pdf

                return from_pdf(data)
        if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with _limits.open_zip(data, self.unzipped) as archive:
                return self._archive(data, archive)
        if _PICTURE.match(data):
            return from_picture(data)
        if is_mail(data, suffix):
            return from_mail(data, self._inner)
        text = decode(data, self.encoding)
        if suffix in (".html", ".htm") or (suffix not in (".md", ".markdown") and _HTML.match(text)):
            page = from_html(text)
            return _as_sheet(page) if suffix in (".xls", ".xlsx", ".csv") else page
        return text_or_table(text, suffix)

    def _inner(self, data: bytes, name: str, encoding: str | None = None) -> Content:
        _limits.check_depth(self.depth + 1)
        inner = replace(self, encoding=encoding or self.encoding, depth=self.depth + 1)
        return inner.open(data, PurePosixPath(name).suffix.lower())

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
        rows = cells = 0
        for member in members:
            try:
                with archive.open(member) as file:
                    content = self._inner(file.read(member.file_size), member.filename)
                if content.text and len(members) > 1:
                    raise DocumentError("is not a table. Only tables are read together from a zip; unzip the rest")
            except DocumentError as error:
                raise DocumentError(f"{member.filename} {error}") from None
            tables = [_within(member.filename, table) for table in content.tables]
            rows += sum(len(table.rows) for table in tables)
            cells += sum(len(row) for table in tables for _, row in table.rows)
            _limits.check_size(rows, cells)
            parts.append(content._replace(tables=tables))
        return joined(parts)


def text_or_table(text: str, suffix: str) -> Content:
    is_page = suffix in (".md", ".markdown", ".xml") or text.startswith("<?xml")
    if suffix in _TABLES or (not is_page and _tables.looks_like_a_table(text)):
        return Content(tables=[_tables.from_text(text, suffix=suffix)])
    return Content(text)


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
