"""A workbook's sheets as rows of text, with a mark on each row that shows more than its values."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.packaging.relationship import get_dependents

from ..types import DocumentError, Marked, Table
from ._limits import check_size
from ._tables import cell_text

_COMMENT = re.compile(rb'<(?:\w+:)?comment\s[^<>]*?\bref="[A-Z]+(\d+)')
# openpyxl gives such a cell as blank. One of type "str" was calculated, and came to no text.
_UNCALCULATED = re.compile(
    rb'<c r="[A-Z]+(\d+)"(?![^<>]*t="str")[^<>]*><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def from_workbook(data: bytes, archive: ZipFile) -> list[Table]:
    tables, rows, cells = [], 0, 0
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it does not know
            book: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            # Cells with their fonts are slower to read than values, so only a book with such a font pays for them.
            strikes = "xl/styles.xml" in archive.namelist() and b"strike" in archive.read("xl/styles.xml")
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state a wrong size
                kept, marks = [], dict(_marks(sheet, archive))
                for number, row in enumerate(sheet.iter_rows(values_only=not strikes), 1):
                    # Empty rows are free up to a sheet's own last row, since formatting alone can reach it.
                    check_size(max(rows, number // 2), cells := cells + len(row))
                    if any(texts := tuple(map(cell_text, (cell.value for cell in row) if strikes else row))):
                        if strikes and any(cell.value is not None and cell.font.strike for cell in row):
                            marks[number] = "struck-out text"
                        kept.append((number, Marked(texts, marks[number]) if number in marks else texts))
                        rows += 1
                if kept:
                    tables.append(Table(sheet.title, kept))
    except DocumentError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for damage
        raise DocumentError(f"is a damaged workbook ({type(error).__name__}); save it again") from None
    return tables


def _marks(sheet: Any, archive: ZipFile) -> Iterator[tuple[int, str]]:
    """Read-only mode, which keeps memory low, shows neither of these."""
    path = sheet._worksheet_path
    if b"</f>" in (cells := archive.read(path)):
        yield from ((int(row), "a formula that was never calculated") for row in _UNCALCULATED.findall(cells))
    folder, _, name = path.rpartition("/")
    if (links := f"{folder}/_rels/{name}.rels") in archive.namelist():
        for link in get_dependents(archive, links):
            if link.Type.endswith("/comments"):
                yield from ((int(row), "a comment") for row in _COMMENT.findall(archive.read(link.target)))
