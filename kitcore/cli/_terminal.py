"""Printing, such that a document's text can neither style nor steer the terminal."""

from __future__ import annotations

import re
import sys
from decimal import Decimal
from typing import TYPE_CHECKING

from ..types import Usage

if TYPE_CHECKING:
    from rich.console import Console

# Control codes, line separators, marks that reorder text, and the undecodable bytes of a file's name.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(text: str) -> str:
    """Unsafe characters as JSON escapes, which leaves the value of a JSON text as it was."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    return escaped(" ".join(text.split()))


def say(text: str) -> None:
    print(one_line(text))


def complain(text: str) -> None:
    print(f"kitcore: {one_line(text)}", file=sys.stderr)


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit with 1, which here means that a document failed

    return Plain(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_table(*rows: tuple[str, ...]) -> None:
    """The first row is the header. The first column holds names, and the rest figures."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for number, title in enumerate(rows[0]):
        table.add_column(title, justify="right" if number else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(one_line, row))
    console().print(table, "", sep="")


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def figure(number: int | None) -> str:
    return "unknown" if number is None else f"{number:,}"


def dollars(cost: Decimal | None, unpriced: int = 0) -> str:
    """A small sum keeps three digits, so that it never reads as nothing."""
    if cost is None:
        return "unknown"
    places = max(2, 2 - cost.adjusted()) if cost else 2
    amount = f"${cost:,.{places}f}"
    return f"at least {amount}" if unpriced else amount


def bill(usage: Usage) -> str:
    if not usage.calls:
        return "No model calls."
    tokens = f"tokens in {figure(usage.input_tokens)}, out {figure(usage.output_tokens)}"
    unpriced = f" ({usage.unpriced:,} unpriced)" if usage.unpriced else ""
    return f"{counted(usage.calls, 'model call')}: {tokens}; cost {dollars(usage.cost, usage.unpriced)}{unpriced}."
