"""Turns whatever a caller passes into a `Document`."""

from __future__ import annotations

import io
import os
import re
import stat
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias, runtime_checkable

from ..types import ConfigError, Document, DocumentError, Doubt, Quote, Record, unread_content
from . import _limits
from ._content import Content
from ._frames import Frame, from_frame, from_mapping, is_frame
from ._open import Opener, text_or_table
from ._walk import Skipped

# Above this size, parsing would hold up the event loop's timers.
QUICK_BYTES = 32_000
_FILE_NAME = re.compile(
    r"[^\n]{1,255}\.(?:txt|md|csv|tsv|jsonl|xlsx|pdf|docx|zip|dat|eml|html|xml|png|jpg)", re.IGNORECASE
)
_BYTES = (bytes, bytearray, memoryview)


@runtime_checkable
class BinaryFile(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


Source: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryFile | Mapping[str, Any] | Frame | Document | Record
)


@dataclass(frozen=True)
class Loader:
    as_of: datetime | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError, ValueError):
            raise ConfigError(f"encoding is {self.encoding!r}. Name one such as utf-8, cp1251 or shift_jis.") from None

    def name(self, source: object, number: int) -> str:
        if isinstance(source, Document):
            return source.source
        if isinstance(source, str):
            return f"<text {number}>"
        if isinstance(source, Record | Mapping):
            return f"<{'record' if isinstance(source, Record) else 'row'} {number}>"
        if is_frame(source):
            return f"<table {number}>"
        name = source if isinstance(source, os.PathLike) else getattr(source, "name", None)
        if not isinstance(name, str | os.PathLike):
            return f"<bytes {number}>"
        # A name that is not valid text could not be written as JSON.
        return str(os.fspath(name)).encode(errors="backslashreplace").decode()

    def is_slow(self, source: object) -> bool:
        if isinstance(source, os.PathLike):
            path = Path(source)
            return path.suffix not in (".txt", ".md") or not os.path.isfile(path) or path.stat().st_size > QUICK_BYTES
        if isinstance(source, str):
            return len(source) > QUICK_BYTES
        return not isinstance(source, Record | Mapping)

    def load(self, source: object, name: str) -> Document:
        if isinstance(source, Document):
            return replace(source, as_of=source.as_of or self.as_of)
        content = self._content(source, Path(name).suffix.lower())
        if not content.text.strip("\ufeff \t\r\n") and not any(table.rows for table in content.tables):
            raise DocumentError(". ".join(["is empty", *(each.reason for each in unread_content(content.unread))]))
        doc = Document(content.text, source=name, tables=content.tables, as_of=self.as_of, places=content.places)
        return replace(doc, doubts=list(_doubts(content, doc)))

    def _content(self, source: object, suffix: str) -> Content:
        if isinstance(source, str):
            if _looks_like_a_path(source.strip()):
                hint = f"Pass Path({source!r})."
                raise ConfigError(f"{source!r} looks like a file name, but a str is read as text. {hint}")
            return text_or_table(source, (), "")
        if isinstance(source, Mapping):
            return Content(tables=[from_mapping(source)])
        if is_frame(source):
            return Content(tables=[from_frame(source)])
        if isinstance(source, Skipped):
            raise DocumentError(source.reason)
        opener = Opener(self.encoding)
        if not isinstance(source, os.PathLike):
            return opener.open(io.BytesIO(_bytes_of(source)), suffix)
        with _opened(source) as file:
            return opener.open(file, suffix)


def is_one_source(source: object) -> bool:
    return isinstance(source, (str, os.PathLike, *_BYTES, BinaryFile, Mapping, Document, Record))


def _doubts(content: Content, doc: Document) -> Iterator[Doubt]:
    yield from unread_content(list(dict.fromkeys(content.unread)))
    # With an empty quote it touches no value that a model copies, and still counts for a use case.
    for doubt in unread_content(list(dict.fromkeys(content.asides))):
        yield doubt.model_copy(update={"quote": Quote("", 0, 0)})
    for start, end, why in content.unsure:
        quote = doc.quote(start, end)
        where = f"{quote.place}, character {start}" if quote.place else f"character {start}"
        yield Doubt(code="uncertain_text", reason=f"{why} ({where}).", quote=quote)


def _looks_like_a_path(text: str) -> bool:
    if len(text) > 260 or "\n" in text:
        return False
    if " " in text:  # a sentence can end in a file's name
        return os.path.isfile(text) or bool(_FILE_NAME.fullmatch(text) and text.count(" ") < 3)
    return bool(_FILE_NAME.fullmatch(text)) or (os.sep in text and os.path.exists(text))


def _bytes_of(source: object) -> bytes:
    if isinstance(source, _BYTES):
        return bytes(source)
    if isinstance(source, BinaryFile):
        return _read_upload(source)
    if hasattr(type(source), "to_frame"):
        raise ConfigError("A Series could be a row or a column. Pass dict(row) to read, or the column to read_many.")
    raise ConfigError(
        f"Cannot read a {type(source).__name__}. Pass a Path, text, bytes, a binary file, a mapping or a frame."
    )


@contextmanager
def _opened(path: os.PathLike[str]) -> Iterator[IO[bytes]]:
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            _limits.check_length(status.st_size, table=True)
            # A pipe cannot be read twice, and a device may have no end.
            yield file if stat.S_ISREG(status.st_mode) else io.BytesIO(_read_file(file))
    except FileNotFoundError:
        raise DocumentError("is missing: no such file") from None
    except IsADirectoryError:
        raise ConfigError(f"{os.fspath(path)} is a folder. Use read_many.") from None
    except OSError as error:
        raise DocumentError(f"cannot be opened: {error.strerror}") from None


def _read_upload(file: BinaryFile) -> bytes:
    if getattr(file, "closed", False) is True:
        raise ConfigError("That file is closed. Keep it open until it has been read, or pass its bytes.")
    data = _read_file(file)
    if not data and isinstance(file, io.IOBase) and file.seekable() and file.tell():
        raise DocumentError("has been read or written to its end; call seek(0) on it first")
    return data


def _read_file(file: BinaryFile) -> bytes:
    """In pieces, since a stream may give less than it is asked for, and may have no end."""
    data = bytearray()
    while True:
        piece: object = file.read(2**16)
        if isinstance(piece, Coroutine):
            piece.close()
            raise ConfigError("That file is asynchronous. Pass `await file.read()`.")
        if not isinstance(piece, _BYTES):
            raise ConfigError('That file is open as text. Open it with "rb", or pass its Path.')
        if not piece:
            return bytes(data)
        data += piece
        _limits.check_length(len(data))
