"""The template environment, and how values are worded."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from enum import EnumType
from typing import Any, cast, get_args
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape
from pydantic import BaseModel

from .. import Reading, Result, Usage
from ..privacy import MASK
from ..types import AnyUseCase
from ..worklist import leaves
from ._desk import Desk, run_key

_WORD = re.compile(r"(?<![\w/.-])[A-Za-z_]+(?![\w/-]|\.\w)")


def token(reading: Reading) -> str:
    """Names a passage by its text too, so that a stale page cannot label one that has changed since."""
    return hashlib.sha256(repr((reading.slot, reading.text)).encode()).hexdigest()[:16]


def url(path: str, **query: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


def link(run: Result, path: str = "/document", *, exact: bool = False, **query: object) -> str:
    return url(path, usecase=run.usecase, id=run.id, run=exact and run_key(run), **query)


def words(name: object) -> str:
    """A label or a field's dotted path, as a person would write it."""
    parts = str(name).replace("result.status", "check").removesuffix(".value").split(".")
    return " ".join(part.replace("_", " ").lower() if part.replace("_", "").isalpha() else part for part in parts)


def value(given: object) -> str:
    if given is None or isinstance(given, bool):
        return {None: "\u2013", True: "yes", False: "no"}[given]
    if isinstance(given, datetime):
        return when(given)
    if isinstance(given, dict):
        return ", ".join(f"{words(path)} {value(leaf)}" for path, leaf in leaves(given) if path)
    if isinstance(given, list | tuple):
        return ", ".join(map(value, given))
    return str(given)


def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}".strip().removesuffix(" 00:00") if moment else "\u2013"


def bill(usage: Usage) -> str:
    calls = "1 model call" if usage.calls == 1 else f"{usage.calls:,} model calls"
    return f"{calls}, {'an unknown cost' if usage.cost is None or usage.unpriced else _dollars(usage.cost)}"


def _number(given: float | None) -> str:
    return "unknown" if given is None else f"{given:,.0f}"


def _dollars(given: Decimal | float | None) -> str:
    if given is None:
        return "unknown"
    if given >= 1 or not given:
        return f"${given:,.2f}"
    return f"${given:.4f}" if given >= 0.001 else f"${given:.6f}"


def _duration(ms: float | None) -> str:
    if ms is None:
        return "unknown"
    return f"{ms / 1000:,.1f} s".replace(".0 ", " ") if ms >= 1000 else f"{ms:.3g} ms"


def _masks(text: str) -> Markup:
    return escape(text).replace(MASK, Markup('<span class="mask">withheld</span>'))


def _answer(run: Result) -> Any:
    return run.model_dump(mode="json", include={"answer"})["answer"]


def _summary(run: Result) -> str:
    """An answer in a line, for a result that has no action. Lists are only counted."""
    answer = _answer(run)
    if isinstance(answer, list):
        return "1 item" if len(answer) == 1 else f"{len(answer):,} items"
    given = {name: len(item) if isinstance(item, list) else item for name, item in answer.items() if item is not None}
    return " \u00b7 ".join(f"{words(name)}: {value(item)}" for name, item in given.items())


def _labels(usecases: Iterable[AnyUseCase]) -> set[str]:
    found: set[str] = set()
    for usecase in usecases:
        found.update(_members(usecase.answer, set()))
        found.update(str(label) for question in usecase.questions for label in question.labels)
    return found


def _members(kind: Any, seen: set[type]) -> Iterator[str]:
    """The values of every enum in a type."""
    inside = get_args(kind)
    if isinstance(kind, EnumType):
        yield from (str(member.value) for member in cast(Any, kind))
    elif not inside and isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in seen:
        seen.add(kind)
        inside = tuple(field.annotation for field in kind.model_fields.values())
    for each in inside:
        yield from _members(each, seen)


def environment(desk: Desk) -> jinja2.Environment:
    # A schema's enums may hold codes, such as EUR, which are the page's own words.
    labels = _labels(usecase for usecase in desk.usecases.values() if usecase is not desk.case)

    def plain(text: str) -> str:
        """Only the use cases' own labels are reworded. Other text may be a user's, and stays as it is."""

        def reworded(match: re.Match[str]) -> str:
            if match[0] not in labels or (match[0].islower() and "_" not in match[0]):
                return match[0]
            return words(match[0]) if match.start() else words(match[0]).capitalize()

        return _WORD.sub(reworded, text)

    def worded(given: object) -> str:
        return words(given) if isinstance(given, str) and given in labels else value(given)

    env = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"number": _number, "dollars": _dollars, "duration": _duration, "masks": _masks}
    filters |= {"token": token, "words": words, "value": worded, "plain": plain, "when": when, "bill": bill}
    env.filters |= filters | {"answer": _answer, "summary": _summary}
    env.globals |= {"desk": desk, "url": url, "link": link, "leaves": leaves}
    return env
