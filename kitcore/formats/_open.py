"""A file's bytes as text or tables. Each format's library is imported only when such a file is met."""

from __future__ import annotations

from pathlib import PurePosixPath
from zipfile import ZipFile

from ..types import DocumentError, Table
from . import _limits, _tables
from ._content import Content
from ._decode import decode

_TABLES = frozenset({".csv", ".tsv", ".jsonl", ".ndjson"})
_TEXTS = frozenset({".txt", ".text", ".md", ".markdown", ".dat", ".nem12"})
SUFFIXES = _TABLES | _TEXTS | {".xlsx", ".xlsm", ".zip", ".pdf", ".docx"}


def from_bytes(data: bytes, suffix: str) -> Content:
    """The content decides the format, since exports are often misnamed."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise DocumentError("is an old or password-protected Office file; save it as .xlsx or .docx, with no password")
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        from ._pdf import from_pdf

        return from_pdf(data)
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return text_or_table(decode(data), suffix)
    with _limits.open_zip(data) as archive:
        names = archive.namelist()
        if "[Content_Types].xml" not in names:
            return Content(tables=_members(archive))
        if any(name.startswith("word/") for name in names):
            from ._docx import from_docx

            return from_docx(data)
        if b"spreadsheetml" in archive.read("[Content_Types].xml"):
            from ._workbook import from_workbook

            return Content(tables=from_workbook(data, archive))
    raise DocumentError("is an Office file of a kind that is not read; save it as .xlsx, .docx or .pdf")


def text_or_table(text: str, suffix: str) -> Content:
    if (
        suffix in _TABLES
        or suffix == ".json"
        or (suffix not in (".md", ".markdown") and _tables.looks_like_a_table(text))
    ):
        return Content(tables=[_tables.from_text(text, suffix=suffix)])
    return Content(text)


def _members(archive: ZipFile) -> list[Table]:
    """Each file of an archive, as a sheet of one workbook."""
    tables: list[Table] = []
    rows = cells = 0
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if member.is_dir() or path.name.startswith("."):
            continue
        try:
            with archive.open(member) as file:
                found = text_or_table(decode(file.read(member.file_size)), path.suffix.lower()).tables
            if not found:
                raise DocumentError("is not a table")
        except DocumentError as error:
            raise DocumentError(f"{path} {error}. Only CSV and JSONL are read from a zip; unzip the rest") from None
        tables.append(found[0]._replace(name=member.filename))
        rows, cells = rows + len(found[0].rows), cells + sum(len(row) for _, row in found[0].rows)
        _limits.check_size(rows, cells)
    return tables
