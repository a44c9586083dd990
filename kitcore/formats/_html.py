"""HTML as the text that a browser shows, laid out so that the text parsers can read it.

Web pages, e-mail and Word files all come through here.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..types import DocumentError, titled
from ._content import RAISED, Content, without_note_marks
from ._lists import ordinal
from ._ticks import with_ticks_read
from ._tree import Node, parse_html

# About ten square inches. A logo or a signature is smaller, and a pasted letter is not.
LARGE_PICTURE = 10 * 96**2
# Stand-ins for a space and a line break that merge with their neighbours.
_SPACE, _BREAK = "\x00", "\r"
_BLANK_LINE = "\xa0"
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_BLOCKS = frozenset(
    "address article aside blockquote caption center dd details div dl dt fieldset figcaption figure footer form "
    "header hr legend li main nav p pre section summary td th tr".split()
)
_EMBEDDED = dict.fromkeys(("iframe", "frame", "object", "embed"), "an embedded file") | {"math": "an equation"}
_LIST_FORMATS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_WIDEST_SPAN = 64
_MOST_COLUMNS = 1_000


def from_html(html: str, *, keep_spaces: bool = False) -> Content:
    writer = _Writer()
    text = "\n".join(_lines(writer.text(parse_html(html), keep_spaces)))
    return without_note_marks(with_ticks_read(text))._replace(unread=writer.unread)


def _lines(written: str) -> list[str]:
    text = re.sub(r"\x00+", _SPACE, written)
    text = re.sub(r"\x00?\n?\x00?\r[\r\x00]*", "\n", text)
    lines = [line.strip(_SPACE).replace(_SPACE, " ").rstrip() for line in text.split("\n")]
    return "\n".join(lines).strip("\n").split("\n")


class _Writer:
    def __init__(self) -> None:
        self.unread: list[str] = []

    def text(self, node: Node | str, keep_spaces: bool) -> str:
        if isinstance(node, str):
            return node if keep_spaces else re.sub(r"[ \t\n\f]+", _SPACE, node)
        match node.tag:
            case "br":
                return "\n"
            case "table":
                return _BREAK + _BREAK.join(self._table(node, keep_spaces)) + _BREAK
            case "ol" | "ul":
                return _BREAK + _BREAK.join(self._items(node, keep_spaces)) + _BREAK
            case "input" | "select":
                return _entered(node)
            case "img":
                is_large = node.number("width", 0) * node.number("height", 0) > LARGE_PICTURE
                if is_large and not node.attributes.get("src", "").startswith("cid:"):  # that one is an attachment
                    self.unread.append("a large picture")
                return ""
            case tag if tag in _EMBEDDED:
                self.unread.append(_EMBEDDED[tag])
                return ""
        return self._wrapped(node, keep_spaces or node.tag in ("pre", "textarea"))

    def _wrapped(self, node: Node, keep_spaces: bool) -> str:
        inner = "".join([self.text(child, keep_spaces) for child in node.children])
        if node.tag in ("sup", "sub") and re.fullmatch(r"\[?\d[\d,]*\]?", inner):
            return inner.strip("[]").translate(RAISED) if node.tag == "sup" else f"_{inner}"
        if node.tag not in _BLOCKS and node.tag not in _HEADINGS:
            return inner
        if node.tag == "p" and keep_spaces and not inner:
            inner = _BLANK_LINE
        elif node.tag in _HEADINGS and _one_line(inner):
            inner = f"{_BLANK_LINE}\n## {_one_line(inner)}"
        elif len(inner) < 80 and _BREAK not in inner and _is_bold(node) and titled(_one_line(inner)):
            inner = f"**{_one_line(inner)}**"
        return _BREAK + inner + _BREAK

    def _items(self, listing: Node, keep_spaces: bool) -> Iterator[str]:
        """A bullet is left out, since a dash before an amount would read as a minus."""
        number = listing.number("start", 1)
        style = _LIST_FORMATS.get(listing.attributes.get("type", ""), "decimal")
        for child in listing.children:
            text = self.text(child, keep_spaces)
            if listing.tag == "ol" and isinstance(child, Node) and child.tag == "li":
                number = child.number("value", number)
                text = f"{ordinal(number, style)}. {text.lstrip(_BREAK + _SPACE)}"
                number += 1
            yield text

    def _table(self, table: Node, keep_spaces: bool) -> Iterator[str]:
        width = 0
        # By column, the text of a cell that spans rows, with its width and how many rows it still covers.
        above: dict[int, tuple[str, int, int]] = {}
        for row in _rows(table):
            if isinstance(row, str) or row.tag != "tr" or row.find("table"):  # a table round tables is only a layout
                yield self.text(row, keep_spaces)
                continue
            own = [
                (self.text(cell, keep_spaces), _span(cell, "colspan"), _span(cell, "rowspan"))
                for cell in row.children
                if isinstance(cell, Node) or cell.strip()
            ]
            cells = _placed(own, above)
            width = max(width, len(cells))
            if len(cells) > 1 and width > 2:
                # So that each value stays under its heading.
                yield _row([text for cell, span in cells for text in (cell, *[""] * (span - 1))])
            elif cells:
                yield _row([cell for cell, _ in cells])


def _rows(parent: Node) -> Iterator[Node | str]:
    for child in parent.children:
        if isinstance(child, Node) and child.tag in ("thead", "tbody", "tfoot"):
            yield from child.children
        else:
            yield child


def _span(cell: Node | str, name: str) -> int:
    if isinstance(cell, str):
        return 1
    span = max(cell.number(name, 1), 1)
    return min(span, _WIDEST_SPAN) if name == "colspan" else span


def _placed(own: list[tuple[str, int, int]], above: dict[int, tuple[str, int, int]]) -> list[tuple[str, int]]:
    """A row's cells with their widths, among those that reach down from the rows above."""
    cells = []
    column = 0
    waiting = own[::-1]
    while waiting or column <= max(above, default=-1):
        if column in above:
            text, span, rows = above.pop(column)
        else:
            text, span, rows = waiting.pop() if waiting else ("", 1, 1)
        if rows > 1:
            above[column] = text, span, rows - 1
        cells.append((text, span))
        column += span
        if len(cells) > _MOST_COLUMNS:  # cells that reach down could otherwise multiply without end
            raise DocumentError(f"has a table with more than the limit of {_MOST_COLUMNS:,} columns")
    return cells


def _row(cells: list[str]) -> str:
    if len(cells) == 1:
        return cells[0]
    rest: list[str] = []
    if len(cells) == 2:  # the value beside a label may be several lines, each of which matters
        first, *rest = _lines(cells[1])
        cells = [cells[0], first]
    texts = [_one_line(cell).replace("|", "/").removeprefix("## ").replace("**", "") for cell in cells]
    return "\n".join(["| " + " | ".join(texts) + " |", *rest]) if any(texts) or rest else ""


def _one_line(written: str) -> str:
    return " ".join(written.replace(_SPACE, " ").split())


def _is_bold(node: Node | str) -> bool:
    if isinstance(node, str):
        return not node.strip()
    return node.tag in ("b", "strong") or all(map(_is_bold, node.children))


def _entered(control: Node) -> str:
    if control.tag == "select":
        options = control.find("option")
        chosen = [option for option in options if "selected" in option.attributes] or options[:1]
        return ", ".join(child.strip() for option in chosen for child in option.children if isinstance(child, str))
    kind = control.attributes.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return "☒" if "checked" in control.attributes else "☐"
    return "" if kind in ("hidden", "password", "submit", "button") else control.attributes.get("value", "")
