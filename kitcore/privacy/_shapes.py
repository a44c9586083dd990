"""Personal details that show by their shape alone: e-mail addresses, and phone, card, bank and identity numbers.

A number is not asked to look like one of those. Any long one is masked, unless it is a date, a time or an amount.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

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
FIGURE = re.compile(rf"(?<![\w+])(?<!\d[-./])(?:{_ONE_FIGURE})(?:[-/](?:{_ONE_FIGURE}))?(?!\d|[-./]\d)")

_RUN = re.compile(rf"(?:\+ ?|\((?=\+?\d{{1,5}}\))\+?)?\d(?:(?:\.|[\s()/{_DASHES}]{{1,3}})?\d)*+")
_LOOSELY_JOINED = re.compile(r"\D\D")
_FEWEST_DIGITS = 7
_FEWEST_IF_LOOSE = 9
_WITH_LETTERS = re.compile(
    r"\b[A-Z]{2}\d\d[ -]?[A-Z\d]{4}(?:[ -]?(?=[A-Z]{0,3}\d)[A-Z\d]{4}){2,6}"
    r"(?:[ -]?(?=[A-Z]{0,2}\d)[A-Z\d]{1,3})?\b"  # IBAN
    r"|\b[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b"  # National Insurance
    r"|(?<![\w*])(?:\d{4,6}[ -]?)?(?:[*x]{2,12}[ -]?){1,4}\d{4}\b(?![*.,]\d|\*)",  # a card, starred out in part
    re.IGNORECASE,
)
# Too short or too like a date to go by shape, but announced.
_ANNOUNCED = re.compile(
    r"\b(?:sort ?code|bsb)\W{1,3}(?:is )?(\d(?:[ .-]?\d){5})\b"
    r"|(?<![\w-])(\d\d-\d\d-\d\d[ ,/]{1,3}\d{8})\b"
    r"|\b(?:(?:card|visa|mastercard|amex|account) (?:ending|ends)(?: in| with)?|last (?:four|4)(?: digits)?|cv[vc]|pin"
    r"|(?:passport|licen[cs]e|ssn|tax id)(?: number| no)?|(?:account|acct|a/c) (?:number|no))"
    r"\W{1,3}(?:is )?((?=[A-Z]{0,5}\d\w\w)[A-Z\d]{3,18})\b(?![-./,]\d)",
    re.IGNORECASE,
)


def shapes(text: str) -> Iterator[tuple[int, int]]:
    if "@" in text:
        yield from (match.span() for match in EMAIL.finditer(text))
    if not _DIGIT.search(text):
        return
    yield from (match.span(match.lastindex or 0) for match in _ANNOUNCED.finditer(text))
    if not _WITH_LETTERS.search(text) and not any(map(_is_long, _RUN.findall(text))):
        return
    rest = FIGURE.sub(lambda match: "_" * len(match[0]), text)
    yield from (match.span() for match in _WITH_LETTERS.finditer(rest))
    yield from (match.span() for match in _RUN.finditer(rest) if _is_long(match[0]))


def digits_of(text: str) -> str:
    return "".join(_DIGIT.findall(text))


def _is_long(number: str) -> bool:
    # "4471 - 2500" is more likely an invoice and its amount.
    is_loose = number[0].isdigit() and _LOOSELY_JOINED.search(number)
    return len(digits_of(number)) >= (_FEWEST_IF_LOOSE if is_loose else _FEWEST_DIGITS)
