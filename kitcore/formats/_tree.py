"""HTML as a tree of what a browser would show. What is hidden or struck out is not in it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from ..types import DocumentError

_DEEPEST = 200
_VOID = frozenset("area base br col embed frame hr img input link meta source track wbr".split())
_UNSEEN = frozenset("colgroup del s script strike style template title".split())
_HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|text-decoration[\w-]*\s*:[^;]{0,80}line-through", re.I
)
_RAISING = re.compile(r"vertical-align\s*:\s*super", re.I)
# Each tag that ends open ones without saying so: those that it ends, and those that shelter them.
_CELLS = {"td", "th"}
_ENDS: dict[str, tuple[set[str], set[str]]] = {
    **dict.fromkeys(_CELLS, (_CELLS, {"tr", "table"})),
    **dict.fromkeys(("dt", "dd"), ({"dt", "dd"}, {"dl"})),
    **dict.fromkeys(("tbody", "tfoot"), ({"thead", "tbody", "colgroup"}, {"table"})),
    **dict.fromkeys("p div table ul ol pre h1 h2 h3 h4 h5 h6".split(), ({"p"}, {"table", "li", "div"})),
    "tr": ({"tr", "colgroup"}, {"table"}),
    "li": ({"li"}, {"ol", "ul"}),
    "option": ({"option"}, {"select"}),
}


@dataclass(slots=True)
class Node:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list[Node | str] = field(default_factory=list)

    def number(self, name: str, default: int) -> int:
        digits = re.match(r"\s*(\d{1,6})", self.attributes.get(name, ""))
        return int(digits[1]) if digits else default

    def find(self, tag: str) -> list[Node]:
        """The outermost such elements within this one."""
        found = []
        for child in self.children:
            if isinstance(child, Node):
                found += [child] if child.tag == tag else child.find(tag)
        return found


def parse_html(html: str) -> Node:
    builder = _Builder()
    builder.feed(re.sub(r"\r\n?", "\n", html).replace("\x00", ""))
    builder.close()
    return builder.open[0]


class _Builder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Node("")]
        self._hiding_selectors: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDS:
            self._end(*_ENDS[tag])
        node = Node(tag, {name: (value or "").replace("\x00", "") for name, value in attrs})
        shown = node
        if _RAISING.search(node.attributes.get("style", "")) and tag == "span":
            shown = Node("sup", children=[node])
        if not self._is_unseen(node):
            self.open[-1].children.append(shown)
        elif tag in _CELLS:  # it still takes up its column
            self.open[-1].children.append(Node(tag, node.attributes))
        if tag not in _VOID:
            self.open.append(node)
        if len(self.open) > _DEEPEST:
            raise DocumentError(f"has elements nested past the limit of {_DEEPEST} deep; print it to a PDF")

    def handle_endtag(self, tag: str) -> None:
        self._end({tag}, {"table"})

    def handle_data(self, data: str) -> None:
        if self.open[-1].tag == "style":
            self._hiding_selectors.update(_hiding_selectors(data))
        self.open[-1].children.append(data)

    def _end(self, tags: set[str], shelters: set[str]) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag in tags:
                del self.open[depth:]
                return
            if self.open[depth].tag in shelters:
                return

    def _is_unseen(self, node: Node) -> bool:
        if node.tag in _UNSEEN or "hidden" in node.attributes or _HIDING.search(node.attributes.get("style", "")):
            return True
        names = [f".{name}" for name in node.attributes.get("class", "").split()]
        names.append(f"#{node.attributes.get('id', '')}")
        return any(name in self._hiding_selectors or node.tag + name in self._hiding_selectors for name in names)


def _hiding_selectors(css: str) -> list[str]:
    """Of the rules that always apply. Those inside `@media` are for paper or a telephone."""
    selectors: list[str] = []
    depth = 0
    last = before_last = ""
    for piece in re.split(r"([{}])", re.sub(r"/\*[^*]*\*/|<!--", "", css)):
        if piece == "{":
            depth += 1
        elif piece == "}":
            depth -= 1
            if depth == 0 and _HIDING.search(last):
                selectors += map(str.strip, before_last.split(","))
        else:
            before_last, last = last, piece
    return selectors
