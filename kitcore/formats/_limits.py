"""How much one file may hold. Past a limit the whole file is refused: nothing is cut."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from ..types import DocumentError

LARGEST_FILE = 256 * 2**20
# Delimited text and JSON lines are never held whole.
LARGEST_TABLE = 4096 * 2**20
LARGEST_UNZIPPED = 512 * 2**20
MOST_MEMBERS = 10_000
MOST_ROWS = 100_000_000
# For a workbook or a frame. One row of text may not have more either.
MOST_CELLS = 50_000_000
MOST_PAGES = 2_000
DEEPEST = 4


class Unzipped:
    """What an archive and those inside it have held so far."""

    size = 0
    members = 0


def check_length(length: int, *, table: bool = False) -> None:
    limit = LARGEST_TABLE if table else LARGEST_FILE
    if length > limit:
        raise DocumentError(f"is larger than the limit of {limit // 2**20:,} MiB; split it")


def check_pages(pages: int) -> None:
    if pages > MOST_PAGES:
        raise DocumentError(f"has more than the limit of {MOST_PAGES:,} pages; split it")


def check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise DocumentError(f"is packed past the limit of {DEEPEST} files deep; unpack it")


def check_unzipped(size: int) -> None:
    if size > LARGEST_UNZIPPED:
        raise DocumentError(f"unzips to more than the limit of {LARGEST_UNZIPPED // 2**20} MiB; split it")


def check_size(rows: int, cells: int = 0) -> None:
    for count, limit, name in ((rows, MOST_ROWS, "rows"), (cells, MOST_CELLS, "cells")):
        if count > limit:
            raise DocumentError(f"has more than the limit of {limit:,} {name}; split it")


@contextmanager
def open_zip(data: bytes, total: Unzipped) -> Iterator[zipfile.ZipFile]:
    """The archive, if it is within the limits. `zipfile` never returns more than a member declares."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            total.members += len(members)
            total.size += sum(member.file_size for member in members)
            if total.members > MOST_MEMBERS:
                raise DocumentError(f"holds more than the limit of {MOST_MEMBERS:,} files; split it")
            check_unzipped(total.size)
            if any(member.flag_bits & 1 for member in members):
                raise DocumentError("is protected by a password; save it without one")
            # The other methods cannot be inflated a piece at a time.
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise DocumentError("is compressed by an unusual method; unzip it first")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError):
        raise DocumentError("is a damaged zip archive; export or download it again") from None
