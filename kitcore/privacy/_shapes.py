"""Personal details that show by their shape alone: e-mail addresses, and phone, card, bank and identity numbers.

A number is not asked to look like one of those. Any long one is masked, unless it is a date, a time or an amount.
"""

from __future__ import annotations

import re
from collections.abc import Callable

Span = tuple[int, int]
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_DIGIT = re.compile(r"\d")
_DASHES = r"\-\u2010-\u2015\u2212"

_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_YEAR = r"(?:19|20)\d\d"
_MONTH_NAME = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
_DATE = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}|(?:{_DAY}[-/.]{_MONTH}|{_MONTH}[-/.]{_DAY})[-/.](?:{_YEAR}|\d\d)"
    rf"|{_DAY}[-/ ]{_MONTH_NAME}(?:[-/ ]{_YEAR})?|{_MONTH_NAME}\.? (?:{_DAY},? )?{_YEAR}|{_MONTH_NAME}\.? {_DAY}"
    rf"|{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d|{_YEAR}[-/]{_YEAR}|(?:{_DAY}|{_YEAR})/(?:{_DAY}|{_YEAR})(?! \d{{3}})"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:[+-]\d\d:?\d\d)?|[012]?\d\.[0-5]\d"
_CURRENCY = r"(?:[$€£¥₹]|\b(?i:usd|eur|gbp|aud|cad|nzd|chf|jpy|inr|sek|nok|dkk|zar|dollars|euros?|pounds|yen)\b)"
_SUM = r"[1-9]\d{0,2}(?:[ .,']\d{3}){1,4}(?:[.,]\d\d)?|\d{1,12}(?:[.,]\d{1,3})?"
_AMOUNT = (
    rf"{_CURRENCY} ?(?:{_SUM})|(?:{_SUM}) ?{_CURRENCY}"
    r"|[1-9]\d{0,2}(?:,\d{2,3}){1,5}(?:\.\d\d)?|[1-9]\d{0,2}(?:[ .']\d{3}){1,4}[.,]\d\d|\d{1,12}[.,]\d\d"
    # With no currency and no cents, only the grouping or the roundness tells an amount from a phone number.
    r"|(?<!\d )(?:[1-9]\d?(?:[ .']\d{3}){2}|[1-9]\d{3,5}000|\d{1,5}00 ?- ?\d{1,5}00)(?! \d)"
)
_ONE_FIGURE = rf"(?:{_DATE})(?:T(?:{_TIME}))?|{_TIME}|{_AMOUNT}"
# Whole tokens only, or 06.12.34.56.78 would pass for a date and an amount.
FIGURE = re.compile(
    r"(?<![\w+])(?=[^\W\d]{0,9}+\W{0,2}\d)"  # most words have no digit near them, and are passed at once
    rf"(?<!\d[-./])(?:{_ONE_FIGURE})(?:[-/](?:{_ONE_FIGURE}))?(?!\d|[-./]\d)"
)

_RUN = re.compile(rf"(?=[+(\d])(?:\+ ?|\((?=\+?\d{{1,5}}\))\+?)?\d(?:(?:\.|[\s()/{_DASHES}]{{1,3}})?\d)*+")
_LOOSELY_JOINED = re.compile(r"\D\D")
_FEWEST_WITH_LETTERS = 4
_FEWEST_DIGITS = 7
_FEWEST_IF_LOOSE = 9
_WITH_LETTERS = re.compile(
    r"(?<!\w)(?:[A-Z]{2}(?:"
    r"\d\d[ -]?[A-Z\d]{4}(?:[ -]?(?=[A-Z]{0,3}\d)[A-Z\d]{4}){2,6}(?:[ -]?(?=[A-Z]{0,2}\d)[A-Z\d]{1,3})?\b"  # IBAN
    r"| ?\d\d ?\d\d ?\d\d ?[A-D]\b"  # National Insurance
    r")|(?=[*x\d])(?<!\*)(?:\d{4,6}[ -]?)?(?:[*x]{2,12}[ -]?){1,4}\d{4}\b(?![*.,]\d|\*))",  # a card, starred in part
    re.IGNORECASE,
)
# Too short or too like a date to go by shape, but announced.
_OF_A_SORT_CODE = "sort ?code|bsb"
_OF_A_NUMBER = "|".join(
    [
        *(f"{name} end(?:ing|s)(?: in| with)?" for name in ("card", "visa", "mastercard", "amex", "account")),
        *(f"{name}(?: number| no)?" for name in ("passport", "licen[cs]e", "ssn", "tax id")),
        *(f"{name} (?:number|no)" for name in ("account", "acct", "a/c")),
        "last (?:four|4)(?: digits)?|cv[vc]|pin",
    ]
)
_ANNOUNCED = re.compile(
    rf"\b(?:{_OF_A_SORT_CODE})\W{{1,3}}(?:is )?(\d(?:[ .-]?\d){{5}})\b"
    r"|(?<![\w-])(\d\d-\d\d-\d\d[ ,/]{1,3}\d{8})\b"
    rf"|\b(?:{_OF_A_NUMBER})\W{{1,3}}(?:is )?((?=[A-Z]{{0,5}}\d\w\w)[A-Z\d]{{3,18}})\b(?![-./,]\d)",
    re.IGNORECASE,
)
# In lower case. Since each branch starts with a fixed character, it is far quicker to look for.
_ANNOUNCER = re.compile(rf"{_OF_A_SORT_CODE}|{_OF_A_NUMBER}|-\d\d[ ,/]{{1,3}}\d{{8}}")


def shapes(text: str, spare: Callable[[str], str] = str) -> list[Span]:
    """`spare` blanks the numbers that are known not to be personal."""
    found = [match.span() for match in EMAIL.finditer(text)] if "@" in text else []
    # Most values are a date or an amount, whose own digits count for nothing.
    opening = FIGURE.match(text)
    digits = len(_DIGIT.findall(text, opening.end() if opening else 0))
    if not digits:
        return found
    if not text.isascii() or _ANNOUNCER.search(text.lower()):
        found += [match.span(match.lastindex or 0) for match in _ANNOUNCED.finditer(spare(text))]
    if digits < _FEWEST_WITH_LETTERS:
        return found
    text = spare(text)
    has_letters = _WITH_LETTERS.search(text)
    if not has_letters and (digits < _FEWEST_DIGITS or not any(map(_is_long, _RUN.findall(text)))):
        return found
    rest = FIGURE.sub(_blank, text)
    found += [match.span() for match in _WITH_LETTERS.finditer(rest)]
    found += [match.span() for match in _RUN.finditer(rest) if _is_long(match[0])]
    return found


def digits_of(text: str) -> str:
    return "".join(_DIGIT.findall(text))


def _blank(match: re.Match[str]) -> str:
    return "_" * len(match[0])


def _is_long(number: str) -> bool:
    if len(number) < _FEWEST_DIGITS:
        return False
    # "4471 - 2500" is more likely an invoice and its amount.
    is_loose = number[0].isdigit() and _LOOSELY_JOINED.search(number)
    return len(digits_of(number)) >= (_FEWEST_IF_LOOSE if is_loose else _FEWEST_DIGITS)
