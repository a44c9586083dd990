"""Turns a path or a string into a `Document`. Each format's library is imported only when such a file is met."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import TypeVar
from zipfile import ZipFile

from .._document import Document, Table
from .._errors import ConfigError, DocumentError
from . import _limits, _tables
from ._content import Content
from ._decode import decode

_TABLES = frozenset({".csv", ".tsv", ".jsonl", ".ndjson"})
_TEXTS = frozenset({".txt", ".text", ".md", ".markdown", ".dat", ".nem12"})
SUFFIXES = _TABLES | _TEXTS | {".xlsx", ".xlsm", ".zip", ".pdf", ".docx"}
_FILE_NAME = re.compile(r"[^\n]{1,255}\.(?:txt|md|csv|tsv|jsonl|xlsx|pdf|docx|zip|dat)", re.IGNORECASE)
T = TypeVar("T")


def source_name(source: object, number: int) -> str:
    if isinstance(source, Document):
        return source.source
    if isinstance(source, os.PathLike):
        # A name that is not valid text could not be written as JSON.
        return str(os.fspath(source)).encode(errors="backslashreplace").decode()
    return f"<{'text' if isinstance(source, str) else 'record'} {number}>"


def walk(source: T) -> Iterator[T | Path]:
    """A folder's readable files, by name, without hidden files or `gold.jsonl`. Anything else is itself."""
    if not isinstance(source, os.PathLike) or not os.path.isdir(source):
        yield source
        return
    for folder, folders, names in os.walk(Path(source)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            # "~$" marks the lock file of a workbook that is open in Office.
            if Path(name).suffix.lower() in SUFFIXES and not name.startswith((".", "~$")) and name != "gold.jsonl":
                yield Path(folder, name)


def load(source: object, name: str, as_of: datetime | None = None) -> Document:
    if isinstance(source, Document):
        return replace(source, as_of=source.as_of or as_of)
    if isinstance(source, str):
        if _looks_like_a_path(source.strip()):
            raise ConfigError(f"{source!r} looks like a file name, but a str is read as text. Pass Path({source!r}).")
        if len(source) > _limits.LARGEST_FILE:
            raise _too_large()
        content = _text_or_table(source, "")
    elif isinstance(source, os.PathLike):
        content = _open(_read_bytes(Path(source)), Path(source).suffix.lower())
    else:
        raise ConfigError(f"Cannot read a {type(source).__name__}. Pass a Path, the text as a str, or a record.")
    text, tables, unread = content
    if not text.strip("\ufeff \t\r\n") and not any(table.rows for table in tables):
        raise DocumentError("is empty")
    return Document(text, source=name, tables=tables, as_of=as_of, _unread=unread)


def _open(data: bytes, suffix: str) -> Content:
    """The content decides the format, since exports are often misnamed."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise DocumentError("is an old or password-protected Office file; save it as .xlsx or .docx, with no password")
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        from ._pdf import from_pdf

        return from_pdf(data)
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _text_or_table(decode(data), suffix)
    with _limits.open_zip(data) as archive:
        names = archive.namelist()
        if "[Content_Types].xml" not in names:
            return Content(tables=_members(archive))
        if any(name.startswith("word/") for name in names):
            from ._docx import from_docx

            return from_docx(data)
        if any(name.startswith("xl/") for name in names):
            from ._workbook import from_workbook

            return Content(tables=from_workbook(data, archive))
    raise DocumentError("is an Office file of a kind that is not read; save it as .xlsx, .docx or .pdf")


def _text_or_table(text: str, suffix: str) -> Content:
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
                found = _text_or_table(decode(file.read(member.file_size)), path.suffix.lower()).tables
            if not found:
                raise DocumentError("is not a table")
        except DocumentError as error:
            raise DocumentError(f"{path} {error}. Only CSV and JSONL are read from a zip; unzip the rest") from None
        tables.append(found[0]._replace(name=member.filename))
        rows, cells = rows + len(found[0].rows), cells + sum(len(row) for _, row in found[0].rows)
        _limits.check_size(rows, cells)
    return tables


def _too_large() -> DocumentError:
    return DocumentError(f"is larger than the limit of {_limits.LARGEST_FILE // 2**20} MiB; split it")


def _looks_like_a_path(text: str) -> bool:
    if len(text) > 260 or "\n" in text:
        return False
    if " " in text:  # a sentence can end in a file's name
        return os.path.isfile(text) or bool(_FILE_NAME.fullmatch(text) and text.count(" ") < 3)
    return bool(_FILE_NAME.fullmatch(text)) or (os.sep in text and os.path.exists(text))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = b"" if size > _limits.LARGEST_FILE else file.read(size or _limits.LARGEST_FILE + 1)
    except FileNotFoundError:
        raise DocumentError("is missing: no such file") from None
    except IsADirectoryError:
        raise ConfigError(f"{path} is a folder. Use read_many.") from None
    except OSError as error:
        raise DocumentError(f"cannot be opened: {error.strerror}") from None
    if max(size, len(data)) > _limits.LARGEST_FILE:
        raise _too_large()
    return data
