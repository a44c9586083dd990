"""Turns a path or a string into a `Document`. Each format's library is imported only when such a file is met."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from .._document import Document
from .._errors import ConfigError, DocumentError
from ._decode import decode

SUFFIXES = frozenset({".txt", ".text", ".md", ".markdown"})
LARGEST_FILE = 256 * 2**20
_FILE_NAME = re.compile(r"[^\n]{1,255}\.(?:txt|md|csv|tsv|jsonl|xlsx|pdf|docx|zip|dat)", re.IGNORECASE)
T = TypeVar("T")


def source_name(source: object, number: int) -> str:
    if isinstance(source, Document):
        return source.source
    if isinstance(source, os.PathLike):
        return str(os.fspath(source))
    return f"<{'text' if isinstance(source, str) else 'record'} {number}>"


def walk(source: T) -> Iterator[T | Path]:
    """A folder's readable files, by name, without hidden files or `gold.jsonl`. Anything else is itself."""
    if not isinstance(source, os.PathLike) or not os.path.isdir(source):
        yield source
        return
    for folder, folders, names in os.walk(source):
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
        text = source
    elif isinstance(source, os.PathLike):
        text = decode(_read_bytes(Path(source)))
    else:
        raise ConfigError(f"Cannot read a {type(source).__name__}. Pass a Path, the text as a str, or a record.")
    if not text.strip("\ufeff \t\r\n"):
        raise DocumentError("is empty")
    return Document(text, source=name, as_of=as_of)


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
            data = b"" if size > LARGEST_FILE else file.read(size or LARGEST_FILE + 1)
    except FileNotFoundError:
        raise DocumentError("is missing: no such file") from None
    except IsADirectoryError:
        raise ConfigError(f"{path} is a folder. Use read_many.") from None
    except OSError as error:
        raise DocumentError(f"cannot be opened: {error.strerror}") from None
    if max(size, len(data)) > LARGEST_FILE:
        raise DocumentError(f"is larger than the limit of {LARGEST_FILE // 2**20} MiB; split it")
    return data
