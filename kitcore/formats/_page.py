"""A document's tables as text, for a model that reads pages."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ..privacy import MASK, collect, is_contact_label, masked, personal_heading
from ..types import Broken, Document, Formatted, Header, Hidden, Marked, Notice, Table, unread_content

_VALUE = re.compile(r"@|^\W?\d{1,4}(?:[-/.,]\d|\d{3})")
_DETAIL = re.compile(r"@|^\W?\d|\d\d")
_AMOUNT = re.compile(r"\D{0,4}[\d,]+\.\d\d\D{0,4}")


def as_page(doc: Document, *, send_contacts: bool = False) -> Document:
    """Each sheet under its name, with a tab between cells, after any text that the document has.

    Hidden rows are left out, as a doubt. Contact columns are masked, as are their values in the rest of the row.
    """
    if not doc.tables:
        return doc
    text = f"{doc.text}\n\n" if doc.text else ""
    places, warnings = list(doc.places), list(doc.warnings)
    unread: list[str] = []
    for table in doc.tables:
        unread += _unread(table)
        rows = [cells for _, cells in table.rows if not isinstance(cells, Hidden)]
        if not rows:
            continue
        if table.name:
            places.append((len(text), table.name))
            text += f"Sheet: {table.name}\n"
        lines = list(map(_line, rows))
        if not send_contacts:
            whole, lines = lines, list(map(_line, _without_contacts(rows)))
            if lines != whole:
                warnings.append(Notice(code="withheld", message="Contact columns were not sent to the model."))
        text += "\n".join(lines) + "\n\n"
    doubts = [*doc.doubts, *unread_content(list(dict.fromkeys(unread)))]
    return replace(
        doc, text=text.removesuffix("\n"), tables=(), places=places, doubts=doubts, warnings=[*dict.fromkeys(warnings)]
    )


def _unread(table: Table) -> Iterator[str]:
    where = f" in {table.name}" if table.name else ""
    for number, cells in table.rows:
        if isinstance(cells, Hidden):
            yield f"hidden rows{where}"
        elif isinstance(cells, Marked):
            yield cells.mark
        elif isinstance(cells, Broken) and not cells:
            yield f"line {number}{where}"


def _shown(cell: str) -> str:
    return cell.shown if isinstance(cell, Formatted) else cell


def _line(cells: Sequence[str]) -> str:
    """A tab or line break inside a cell would put what follows it under another column."""
    return "\t".join(" ".join(_shown(cell).split()) for cell in cells)


def _without_contacts(rows: Sequence[Sequence[str]]) -> Iterator[Sequence[str]]:
    columns: dict[int, str] = {}
    for cells in rows:
        named = _contact_columns(cells)
        if named or isinstance(cells, Header):
            columns = named
            yield cells
            continue
        held = {index: label for index, label in columns.items() if index < len(cells) and cells[index]}
        held = {index: label for index, label in held.items() if not _is_figure(cells[index])} | _labelled(cells)
        if not held:
            yield cells
            continue
        secrets = collect((label, cells[index]) for index, label in held.items())
        shown = [masked(text, secrets.repeats(text)) for text in map(_shown, cells)]
        yield [MASK if index in held else text for index, text in enumerate(shown)]


def _contact_columns(cells: Sequence[str]) -> dict[int, str]:
    """Those of a header. A column of names is one only beside other details, since it may name goods."""
    if not isinstance(cells, Header) and (any(map(_VALUE.search, cells)) or _labelled(cells)):
        return {}
    named = {index: cell for index, cell in enumerate(cells) if len(cell.split()) < 4 and is_contact_label(cell)}
    return named if "detail" in map(personal_heading, named.values()) else {}


def _labelled(cells: Sequence[str]) -> dict[int, str]:
    """A sheet laid out as a form has a detail beside its label, and no column of them."""
    return {
        index: label
        for index, (label, value) in enumerate(pairwise(cells), 1)
        if len(label) < 30 and not _VALUE.search(label) and personal_heading(label) == "detail"
        if _DETAIL.search(value) and not _is_figure(value)
    }


def _is_figure(cell: str) -> bool:
    """A total under the table may stand in a contact's column."""
    return bool(_AMOUNT.fullmatch(_shown(cell)))
