"""A workbook's sheets as rows of text, with a mark on each row that shows more or less than its values."""

from __future__ import annotations

import io
import posixpath
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import column_index_from_string

from ..spool import Spool
from ..types import DocumentError, Hidden, Marked, Number, Table
from ._limits import check_size
from ._number_formats import formatted
from ._tables import cell_text

# Read-only mode, which keeps memory low, shows none of these.
_COMMENT = re.compile(rb'<(?:\w+:)?comment\s[^<>]*?\bref="[A-Z]+(\d+)')
_MERGED = re.compile(rb'mergeCell\s[^<>]*?\bref="([A-Z]+)(\d+):[A-Z]+(\d+)')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row(?=[^<>]*\shidden="(?:1|true)")[^<>]*\sr="(\d+)"')
# openpyxl gives such a cell as blank. One of type "str" was calculated, and came to no text.
_UNCALCULATED = re.compile(
    rb'<c r="[A-Z]+(\d+)"(?![^<>]*t="str")[^<>]*><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def from_workbook(data: bytes, archive: ZipFile) -> list[Table]:
    tables = []
    rows = cells = 0
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it does not know
            book: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                kept = Spool[tuple[int, Sequence[str]]]()
                for number, row in _Sheet(sheet, archive).rows():
                    cells += len(row) or 1  # a sheet may claim rows without end
                    check_size(rows, cells)
                    if any(row):
                        kept.append((number, row))
                        rows += 1
                if kept:
                    tables.append(Table(sheet.title, kept))
    except DocumentError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for damage
        raise DocumentError(f"is a damaged workbook ({type(error).__name__}); save it again") from None
    return tables


class _Sheet:
    def __init__(self, sheet: Any, archive: ZipFile) -> None:
        self._sheet = sheet
        sheet.reset_dimensions()  # some programs state a wrong size
        xml = archive.read(sheet._worksheet_path)
        self._marks = dict.fromkeys(_commented(sheet._worksheet_path, archive), "a comment")
        if b"</f>" in xml:
            self._marks |= dict.fromkeys(map(int, _UNCALCULATED.findall(xml)), "a formula that was never calculated")
        self._hidden = set(map(int, _HIDDEN_ROW.findall(xml))) if b"hidden=" in xml else set()
        # By first row, the column and last row of each cell that is merged downwards.
        self._merges: dict[int, list[tuple[int, int]]] = {}
        for column, first, last in _MERGED.findall(xml):
            if first != last:
                index = column_index_from_string(column.decode()) - 1
                self._merges.setdefault(int(first), []).append((index, int(last)))
        self._carried: dict[int, tuple[str, int]] = {}

    def rows(self) -> Iterator[tuple[int, Sequence[str]]]:
        strikes = any(font.strike for font in self._sheet.parent._fonts)
        for number, cells in enumerate(self._sheet.iter_rows(), 1):
            texts = self._merged(number, tuple(map(_text, cells)))
            if strikes and any(cell.value is not None and cell.font.strike for cell in cells):
                self._marks[number] = "struck-out text"
            if number in self._hidden or self._sheet.sheet_state != "visible":
                yield number, Hidden(texts)
            elif number in self._marks:
                yield number, Marked(texts, self._marks[number])
            else:
                yield number, texts

    def _merged(self, number: int, texts: tuple[str, ...]) -> tuple[str, ...]:
        """A cell that is merged down several rows holds for each of them."""
        for index, last in self._merges.get(number, ()):
            if index < len(texts):
                self._carried[index] = texts[index], last
        if not self._carried or not any(texts):
            return texts
        self._carried = {index: each for index, each in self._carried.items() if each[1] >= number}
        row = dict(enumerate(texts)) | {index: text for index, (text, _) in self._carried.items()}
        return tuple(row.get(index, "") for index in range(max(row) + 1))


def _text(cell: Any) -> str:
    text = cell_text(cell.value)
    if isinstance(text, Number) and cell.has_style and cell.number_format != "General":
        return formatted(text, cell.number_format)
    return text


def _commented(path: str, archive: ZipFile) -> Iterator[int]:
    folder, name = posixpath.split(path)
    links = posixpath.join(folder, "_rels", f"{name}.rels")
    if links in archive.namelist():
        for link in get_dependents(archive, links):
            if link.Type.endswith("/comments"):
                yield from map(int, _COMMENT.findall(archive.read(link.target)))
