"""A folder's files. Each is read or named as skipped, so that none is lost in silence."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
# Labels for `kitcore eval`, and what Windows and Python leave in a folder.
_NOT_DOCUMENTS = ("gold.jsonl", "thumbs.db", "desktop.ini", "__pycache__")


@dataclass(frozen=True)
class Skipped:
    """Something in a folder that is not a file to open. Loading it fails with the reason."""

    path: Path
    reason: str

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


def walk(source: T) -> Iterator[T | Path | Skipped]:
    """A folder's files by name, and then its folders', without hidden ones. Anything else is itself."""
    if isinstance(source, os.PathLike) and not isinstance(source, Skipped) and os.path.isdir(source):
        yield from _files(Path(source))
    else:
        yield source


def _files(folder: Path) -> Iterator[Path | Skipped]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: (os.path.isdir(entry), entry.name))
    except OSError as error:
        yield Skipped(folder, f"is a folder that cannot be opened: {error.strerror}")
        return
    for entry in entries:
        path = folder / entry.name
        # "~$" marks the lock file of a document that is open in Office.
        if entry.name.startswith((".", "~$")) or entry.name.lower() in _NOT_DOCUMENTS:
            continue
        if os.path.isdir(path) and entry.is_symlink():
            yield Skipped(path, "is a link to a folder, which is not followed; name that folder itself")
        elif os.path.isdir(path):
            yield from _files(path)
        elif os.path.exists(path) and not os.path.isfile(path):
            yield Skipped(path, "is a pipe or a device, and not a file")
        else:
            yield path
