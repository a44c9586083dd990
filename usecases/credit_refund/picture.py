"""The refund worksheet, with each cell linked to the note that it comes from."""

from collections.abc import Sequence
from html import escape
from typing import Any, cast
from urllib.parse import quote

from kitcore.types import Result

from .schema import Answer, Cell

_TONES = {"release": "good", "hold": "bad", "unstated": "muted"}


def _cell(cell: Cell[Any], doubted: bool) -> str:
    tag = f'<span class="tag {_TONES.get(cell.value, "accent")}">{escape(cell.value.replace("_", " "))}</span>'
    source = f' <a href="#ref-{quote(cell.source, safe="")}">{escape(cell.source)}</a>' if cell.source else ""
    doubt = ' <span class="tag warn">in doubt</span>' * doubted
    return f"<td>{tag}{source}{doubt}</td>"


def draw(runs: Sequence[Result]) -> str | None:
    doubts, rows = [doubt.field for doubt in runs[-1].review], []
    for ref, line in cast(Answer, runs[-1].answer).lines.items():
        cells = (
            _cell(cell, any(field.startswith(f"lines.{ref}.{name}") for field in doubts))
            for name, cell in (("disposition", line.disposition), ("payee", line.payee))
        )
        countersign = "needed" if line.needs_countersignature else "no"
        rows.append(f"<tr><th>{escape(ref)}</th>{''.join(cells)}<td>{line.amount:,}</td><td>{countersign}</td></tr>")
    if not rows:
        return None
    head = "".join(f"<th>{name}</th>" for name in ("Credit", "Disposition", "Payee", "Amount", "Countersignature"))
    return (
        '<figcaption>The refund worksheet</figcaption><div class="scroll" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )
