"""Turns whatever a caller passes into a `Document`."""

from __future__ import annotations

import os
import re
from collections.abc import Coroutine, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeVar, runtime_checkable

from ..types import ConfigError, Document, DocumentError, Record, unread_content
from . import _limits
from ._content import Content
from ._frames import Frame, from_frame, from_mapping, is_frame
from ._open import SUFFIXES, from_bytes, text_or_table

# Above this size, parsing would hold up the event loop's timers.
QUICK_BYTES = 32_000
_FILE_NAME = re.compile(r"[^\n]{1,255}\.(?:txt|md|csv|tsv|jsonl|xlsx|pdf|docx|zip|dat)", re.IGNORECASE)
_BYTES = (bytes, bytearray, memoryview)
T = TypeVar("T")


@runtime_checkable
class BinaryFile(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


Source: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryFile | Mapping[str, Any] | Frame | Document | Record
)


@dataclass(frozen=True)
class Loader:
    as_of: datetime | None = None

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
            return path.suffix not in (".txt", ".md") or not path.is_file() or path.stat().st_size > QUICK_BYTES
        if isinstance(source, str):
            return len(source) > QUICK_BYTES
        return not isinstance(source, Record | Mapping)

    def load(self, source: object, name: str) -> Document:
        if isinstance(source, Document):
            return replace(source, as_of=source.as_of or self.as_of)
        text, tables, unread = self._content(source, Path(name).suffix.lower())
        if not text.strip("\ufeff \t\r\n") and not any(table.rows for table in tables):
            raise DocumentError("is empty")
        return Document(text, source=name, tables=tables, as_of=self.as_of, doubts=unread_content(unread))

    def _content(self, source: object, suffix: str) -> Content:
        if isinstance(source, str):
            if _looks_like_a_path(source.strip()):
                hint = f"Pass Path({source!r})."
                raise ConfigError(f"{source!r} looks like a file name, but a str is read as text. {hint}")
            _check_length(len(source))
            return text_or_table(source, "")
        if isinstance(source, Mapping):
            return Content(tables=[from_mapping(source)])
        if is_frame(source):
            return Content(tables=[from_frame(source)])
        return from_bytes(_bytes_of(source), suffix)


def is_one_source(source: object) -> bool:
    return isinstance(source, (str, os.PathLike, *_BYTES, BinaryFile, Mapping, Document, Record))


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


def _looks_like_a_path(text: str) -> bool:
    if len(text) > 260 or "\n" in text:
        return False
    if " " in text:  # a sentence can end in a file's name
        return os.path.isfile(text) or bool(_FILE_NAME.fullmatch(text) and text.count(" ") < 3)
    return bool(_FILE_NAME.fullmatch(text)) or (os.sep in text and os.path.exists(text))


def _bytes_of(source: object) -> bytes:
    if isinstance(source, os.PathLike):
        data = _read_path(Path(source))
    elif isinstance(source, _BYTES):
        data = bytes(source)
    elif isinstance(source, BinaryFile):
        data = _read_file(source)
    else:
        raise ConfigError(
            f"Cannot read a {type(source).__name__}. Pass a Path, text, bytes, a binary file, a mapping or a frame."
        )
    _check_length(len(data))
    return data


def _read_path(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            _check_length(os.fstat(file.fileno()).st_size)
            return _read_file(file)
    except FileNotFoundError:
        raise DocumentError("is missing: no such file") from None
    except IsADirectoryError:
        raise ConfigError(f"{path} is a folder. Use read_many.") from None
    except OSError as error:
        raise DocumentError(f"cannot be opened: {error.strerror}") from None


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
        _check_length(len(data))


def _check_length(length: int) -> None:
    if length > _limits.LARGEST_FILE:
        raise DocumentError(f"is larger than the limit of {_limits.LARGEST_FILE // 2**20} MiB; split it")
