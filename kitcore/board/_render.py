"""The template environment, and how values are worded."""

from __future__ import annotations

import hashlib
from datetime import datetime
from decimal import Decimal
from enum import EnumType
from typing import Any, cast
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape

from .. import Reading, Result
from ..privacy import MASK
from ._desk import Desk, run_key
from ._runs import leaves


def token(reading: Reading) -> str:
    """Names a passage by its text too, so that a stale page cannot label one that has changed since."""
    return hashlib.sha256(repr((reading.question, reading.ref, reading.subject, reading.text)).encode()).hexdigest()[
        :16
    ]


def url(path: str, **query: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


def link(run: Result, path: str = "/document", *, exact: bool = False, **query: object) -> str:
    return url(path, usecase=run.usecase, id=run.id, run=exact and run_key(run)[2], **query)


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
        return ", ".join(f"{words(path)} {value(leaf)}" for path, leaf in leaves(given))
    if isinstance(given, list | tuple):
        return ", ".join(map(value, given))
    return str(given)


def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}".strip().removesuffix(" 00:00") if moment else "\u2013"


def _number(given: float | None) -> str:
    return "unknown" if given is None else f"{given:,.0f}"


def _dollars(given: Decimal | float | None) -> str:
    if given is None:
        return "unknown"
    return f"${given:,.{2 if given >= 1 or not given else 4 if given >= 0.001 else 6}f}"


def _duration(ms: float | None) -> str:
    if ms is None:
        return "unknown"
    return f"{ms / 1000:,.1f} s".replace(".0 ", " ") if ms >= 1000 else f"{ms:.3g} ms"


def _masks(text: str) -> Markup:
    return escape(text).replace(MASK, Markup('<span class="mask">withheld</span>'))


def environment(desk: Desk) -> jinja2.Environment:
    kinds = (field.annotation for usecase in desk.usecases.values() for field in usecase.answer.model_fields.values())
    labels = {str(member) for kind in kinds if isinstance(kind, EnumType) for member in cast(Any, kind)}

    def worded(given: object) -> str:
        """Only an answer's own labels are reworded. Other text may be a user's, and stays as it is."""
        return words(given) if isinstance(given, str) and given in labels else value(given)

    env = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"number": _number, "dollars": _dollars, "duration": _duration, "masks": _masks}
    env.filters |= filters | {"token": token, "words": words, "value": worded, "when": when}
    env.globals |= {"desk": desk, "url": url, "link": link, "leaves": leaves, "run_key": run_key}
    return env
