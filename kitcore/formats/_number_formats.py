"""A workbook's number as its format shows it: currency, percent, grouping, decimals and leading zeros."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from ..types import Formatted

_SECTION = re.compile(r'(?:"[^"]*"|\\.|\[[^\]]*\]|[^;])+|(?<=;)(?=;|$)')
_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(?P<code>.)'
)
# Exponents, fractions, conditions and thousands scaled away. The stored number says more than these show.
_UNSUPPORTED = re.compile(r"[Ee][+-]|/|@|[#0],+(?![#0?,])")
_CONDITION = re.compile(r"\[[<>=]")
_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥]|\b[A-Z]{3}\b")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


class _Layout(NamedTuple):
    before: str
    digits: str
    after: str
    percent: bool


def formatted(number: str, code: str) -> str:
    """The number keeps all its digits for the rules, and gains the currency that a person sees."""
    layouts = _layouts(code)
    if not layouts:
        return number
    value = Decimal(number)
    if not value.is_finite():
        return number
    layout, sign = layouts[0], "-" if value < 0 else ""
    if value < 0 and len(layouts) > 1 and re.search(r"[-(]", layouts[1].before + layouts[1].after):
        layout, sign = layouts[1], ""
    digits = _digits(abs(value) * (100 if layout.percent else 1), layout.digits)

    before, after = _CURRENCY.search(layouts[0].before), _CURRENCY.search(layouts[0].after)
    if before:
        cell = Formatted(f"{'-' if value < 0 else ''}{before[0]}{number.removeprefix('-')}")
    else:
        cell = Formatted(f"{number} {after[0]}" if after else number)
    cell.shown = f"{sign}{layout.before}{digits}{layout.after}".strip()
    return cell


@lru_cache(maxsize=256)
def _layouts(code: str) -> tuple[_Layout, ...]:
    """Those for positive and negative numbers."""
    if _CONDITION.search(code):
        return ()
    layouts = []
    for section in _SECTION.findall(code)[:2]:
        layout = _layout(section)
        if layout is None:
            break
        layouts.append(layout)
    return tuple(layouts)


def _layout(section: str) -> _Layout | None:
    tokens = list(_TOKEN.finditer(section.replace("General", "0.###############")))
    codes = "".join(token["code"] or "" for token in tokens)
    places = [index for index, token in enumerate(tokens) if token["code"] in ("0", "#", "?", ".")]
    if not places or _UNSUPPORTED.search(codes):
        return None
    texts = [token[token.lastgroup] if token.lastgroup else "" for token in tokens]
    first, end = places[0], places[-1] + 1
    return _Layout("".join(texts[:first]), "".join(texts[first:end]), "".join(texts[end:]), "%" in codes)


def _digits(value: Decimal, pattern: str) -> str:
    whole_pattern, _, fraction_pattern = pattern.partition(".")
    places = len(re.findall(r"[0#?]", fraction_pattern))
    whole, _, fraction = f"{value.quantize(Decimal(1).scaleb(-places), context=_ROUNDING):f}".partition(".")
    fraction = fraction.rstrip("0").ljust(fraction_pattern.count("0"), "0")
    padded = whole.zfill(whole_pattern.count("0"))
    whole = f"{int(whole):,}" if "," in whole_pattern else _spaced(padded, whole_pattern)
    return f"{whole}.{fraction}" if fraction else whole


def _spaced(digits: str, pattern: str) -> str:
    """As 000-00-0000 has it. The digits fill the pattern from the right."""
    left, shown = list(digits), []
    for mark in reversed(pattern):
        if left:
            shown.append(left.pop() if mark in "0#?" else mark)
    return "".join([*left, *reversed(shown)])
