"""A model's copy as a tree whose leaves know their kind, and what each can mean before the page is looked at."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, TypeAlias

from ..layout import Figures
from ..types import Quote
from ._shape import INFERRED, KIND, NAME, Node, Shape

NUMBERS = ("decimal", "float", "integer", "strict integer")
_ABSENT = re.compile(r"\W*(?:n/?a|null|none|unknown|not (?:stated|given|available|specified|provided))?\W*", re.I)
_EPOCH = re.compile(r"[+-]?\d+(?:\.\d*)?")


@dataclass(frozen=True, slots=True)
class Leaf:
    """One value. `kind` is "text", one of `NUMBERS`, "date", "datetime", "time", or "closed" for an enum or a flag."""

    name: str
    kind: str
    copied: Any
    nullable: bool = False
    inferred: bool = False
    default: Any = None
    # These are set once the page has been looked at.
    value: Any = None
    quote: Quote | None = None
    rivals: tuple[Any, ...] = ()
    trouble: str = ""

    @property
    def needs_a_place(self) -> bool:
        return self.kind != "closed" and not self.inferred and self.value is not None

    @property
    def says_nothing(self) -> bool:
        """Models write "N/A" where the schema has null."""
        return self.nullable and isinstance(self.copied, str) and bool(_ABSENT.fullmatch(self.copied))


Tree: TypeAlias = "dict[str, Tree] | list[Tree] | Leaf"


def tree_of(
    value: Any, node: Node, shape: Shape, name: str = "", *, inferred: bool = False, part: bool = False
) -> Tree:
    """Keys are the fields' own names, whatever their aliases. In a `part` of a page, any value may be absent."""
    options = shape.options(node)
    option = _fitting(value, options)
    inferred = inferred or bool(option.get(INFERRED))
    takes_null = any(each.get("type") == "null" for each in options)
    if isinstance(value, Mapping):
        fields = _fields(value, option)
        tree: Tree = {
            key: tree_of(item, child, shape, key, inferred=inferred, part=part) for key, item, child in fields
        }
        is_absent = part and takes_null and all(leaf.copied is None for _, leaf in leaves(tree))
        return Leaf(name, "closed", None) if is_absent else tree
    if isinstance(value, Sequence) and not isinstance(value, str):
        children = [*option.get("prefixItems", ()), *[option.get("items") or {}] * len(value)]
        items = zip(value, children, strict=False)
        return [tree_of(item, child, shape, name, inferred=inferred) for item, child in items]
    return Leaf(name, _kind(value, option), value, part or takes_null, inferred, node.get("default"))


def _fields(value: Mapping[str, Any], node: Node) -> Iterator[tuple[str, Any, Node]]:
    """A key that the schema would ignore is dropped."""
    known = {}
    for key, child in node.get("properties", {}).items():
        known[key] = known[child.get(NAME, key)] = child.get(NAME, key), child
    others = node.get("additionalProperties", None if known else True)
    for key, item in value.items():
        if key in known:
            yield known[key][0], item, known[key][1]
        elif others is not None:
            yield str(key), item, others if isinstance(others, dict) else {}


def _fitting(value: Any, options: list[Node]) -> Node:
    """The member of a union that this value is most like."""
    options = [option for option in options if option.get("type") != "null"] or options

    def likeness(option: Node) -> tuple[int, ...]:
        if isinstance(value, Mapping):
            fields = option.get("properties", {})
            tags = [value.get(key) in _labels(child) for key, child in fields.items() if _labels(child)]
            return option.get("type") == "object", all(tags), len(fields.keys() & value.keys())
        if isinstance(value, str):
            return value in _labels(option), not _labels(option), option.get("type") == "string", KIND not in option
        if isinstance(value, Sequence):
            return (option.get("type") == "array",)
        return value in _labels(option), option.get(KIND) in NUMBERS, option.get(KIND) in ("decimal", "float")

    return options[0] if len(options) == 1 else max(options, key=likeness)


def _labels(node: Node) -> list[Any]:
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def _kind(value: Any, node: Node) -> str:
    if value is None or isinstance(value, bool) or _labels(node) or node.get("type") == "boolean":
        return "closed"
    if KIND in node:
        return str(node[KIND])
    return "text" if isinstance(value, str) or node.get("type") == "string" else "float"


def leaves(tree: Tree, path: str = "") -> Iterator[tuple[str, Leaf]]:
    if isinstance(tree, Leaf):
        yield path, tree
        return
    for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(child, f"{path}.{key}" if path else str(key))


def mapped(tree: Tree, change: Callable[[Leaf], Any]) -> Any:
    if isinstance(tree, Leaf):
        return change(tree)
    if isinstance(tree, dict):
        return {key: mapped(child, change) for key, child in tree.items()}
    return [mapped(child, change) for child in tree]


def meanings(leaf: Leaf, year: int) -> list[Any]:
    """What the copied text can mean, likeliest first. `year` is for a date that has none. Empty if code cannot say."""
    copied = leaf.copied
    if leaf.kind in NUMBERS:
        return _numbers(leaf)
    if leaf.kind == "time":
        return [clock for _, clock in Figures(str(copied)).times[:1]]
    if leaf.kind not in ("date", "datetime"):
        return []
    written = Figures(str(copied)).only_date() if isinstance(copied, str) else None
    if _EPOCH.fullmatch(str(copied)) and (written is None or leaf.kind == "datetime"):
        raise ValueError(f"{leaf.name}: {copied} is not a date")  # pydantic would count it as seconds since 1970
    if written is None:
        return []
    if written.day_month:
        day, month = written.day_month
        return [date(year if (day, month) != (29, 2) else year - year % 4, month, day)]
    return written.dates(None)


def _numbers(leaf: Leaf) -> list[Decimal]:
    if isinstance(leaf.copied, int | float | Decimal):
        return [Decimal(str(leaf.copied))]
    if leaf.kind == "strict integer":
        return []
    values = Figures(leaf.copied).only_number()
    return [value for value in values if leaf.kind != "integer" or value % 1 == 0]


def as_json(leaf: Leaf, meaning: Any) -> Any:
    """One of the leaf's meanings, as the schema takes it."""
    if isinstance(meaning, Decimal):
        if leaf.kind == "decimal":
            return f"{meaning:f}"
        return int(meaning) if leaf.kind != "float" and meaning % 1 == 0 else float(meaning)
    if leaf.kind == "datetime":
        return _moment(meaning, leaf.copied).isoformat()
    return meaning.isoformat()


def _moment(day: date, copied: str) -> datetime:
    try:
        clock = datetime.fromisoformat(copied).timetz()
    except ValueError:
        clock = next((clock for _, clock in Figures(copied).times), time())
    return datetime.combine(day, clock)


def as_copied(leaf: Leaf) -> Any:
    """A value that code does not convert. The schema's own validators still may."""
    if leaf.says_nothing and leaf.kind != "closed":
        return None
    return float(leaf.copied) if isinstance(leaf.copied, Decimal) else leaf.copied
