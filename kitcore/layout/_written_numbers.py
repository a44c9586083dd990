"""Every number in running text, with each thing that it could mean."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from ._values import NUMBER_WORDS, Spelling, parse_amount

Span = tuple[int, int]
_THIN = "\u00a0\u2009\u202f"
_MINUS_SIGNS = "-\u2212\u2013"
_MINUS = re.escape(_MINUS_SIGNS)
# Thousands that a space sets apart are one numeral where the space is thin, or a decimal comma or € follows.
NUMERAL = re.compile(
    rf"\d{{1,3}}(?:[{_THIN}]\d{{3}})+(?:[.,]\d+)?(?!\d)|\d{{1,3}}(?: \d{{3}})+(?:,\d\d?(?!\d)|(?= ?€))"
    r"|\d+(?:[.,'\u2019]\d+)*|(?<![\w.])\.\d+"
)
# Elsewhere, "1 420.00" may be one amount, or a quantity and a price.
SPACED_NUMERAL = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)?(?![.,]?\d)")
_DECIMAL_MARK = re.compile(r"\d([.,])\d\d(?![.,]?\d)|\d[.,]\d{3}([.,])\d\d?(?![.,]?\d)")

_CURRENCY = r"(?:[A-Z]{0,3}[$€£¥₹₩円]|\b[A-Z]{2,3}|\b(?:Rs|Rp|kr|zł)\.?)"
_POINT_CURRENCY = re.compile(r"(?:[$£¥₹₩]|\b(?:USD|GBP|Rs\.?)) ?$")
_CURRENCY_AFTER = re.compile(r" ?(?:[$€£¥円]|(?:USD|EUR|GBP|CHF|kr|dollars?|pounds?|euros?)\b)")
_NEGATIVE = re.compile(rf"(?:^|[^\w{_MINUS}]|\b[A-Z]{{2,3}})[{_MINUS}](?:{_CURRENCY} ?)?$")
_TRAILING_MINUS = re.compile(rf"(?: ?[€$£])?[{_MINUS}](?![\w{_MINUS}])")
_CREDIT = re.compile(r" ?CR\b")
_OPENS = re.compile(rf"\((?:{_CURRENCY} ?)?$")
_CLOSES = re.compile(rf"(?: ?{_CURRENCY}|%)?\)")
_GOES_ON = re.compile(r"[.,;]| [a-z]")
_JOINED_BEFORE = re.compile(rf"\d[{_MINUS}/:]$")
_JOINED_AFTER = re.compile(rf"[{_MINUS}/:]\d|[^\W\d_]+\d")
_LETTERS_BEFORE = re.compile(r"(?:[A-Za-z][-/_]?|#)$")
_CURRENCY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:RM|Rs|Rp|R|kr|USD|EUR|GBP|AUD|CAD|CHF|INR|JPY)) ?$")
_PHONE = re.compile(
    r"(?:\+\d|\(?\b0\d|\(\d{3}\)|\b(?:tel|phone|fax|mobile)\b\W{0,4}\d)(?:[ ()-]{0,2}\d){5,}"
    r"|\b\d{3} \d{3} \d{4}\b|\b\d{4}(?: \d{4}){3}\b",
    re.IGNORECASE,
)

_UNITS = NUMBER_WORDS | {"nil": 0}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "bn": 10**9}
_NUMBER_WORD = "|".join([*_UNITS, "hundred", *_SCALES])
_IN_WORDS = re.compile(
    rf"\b(?:{_NUMBER_WORD})\b(?:(?:[\s-]+|(?:(?<=hundred)|(?<=thousand))\s+and\s+)(?:{_NUMBER_WORD})\b)*", re.IGNORECASE
)
_SCALE = re.compile(rf"\s?({'|'.join([*_SCALES, *_SHORT_SCALES])})\b", re.IGNORECASE)
_UNIT = (
    rf"{_CURRENCY}|%|(?i:(?:dollar|pound|euro|cent|hour|day|week|month|year|unit|item|lb|pc)s?|per ?cent|per|annum|an?"
    r"|calendar|business|only|each|kg|g|km|ml|l|h|x|kwh)\b"
)
_UNIT_AFTER = re.compile(rf"\s?(?:{_UNIT})")
_ONLY_UNITS = re.compile(rf"(?:[\s.,:/)]|(?<=[/,])-|(?![MB][MN]\b)(?:{_UNIT}))*+")
_REPEATS_WORDS = re.compile(rf"\b(?:{_NUMBER_WORD}|dollars?|pounds?|euros?|cents?|percent|only)\s*\([^(]*$", re.I)


class WrittenNumber(NamedTuple):
    """With several `values` it is ambiguous. One that `is_label`, as in "INV-20" or "0020", is no amount."""

    span: Span
    values: tuple[Decimal, ...]
    is_label: bool = False


def digits(text: str) -> str:
    """What every reading of a numeral has in common, whatever its marks and scale."""
    return re.sub(r"\D", "", text).strip("0")


def shown_marks(text: str) -> Counter[str]:
    """How many amounts show each decimal mark beyond doubt."""
    return Counter(match[1] or match[2] for match in _DECIMAL_MARK.finditer(text))


def in_figures(text: str, span: Span, mark: str | None, shown: Counter[str]) -> list[WrittenNumber]:
    """What the numeral at this place can bear out, plainest first. Part of a code or phone number bears out none."""
    start, end = span
    numeral = re.sub(f"[{_THIN}]", " ", text[start:end]).replace("\u2019", "'")
    before = text[max(start - 40, 0) : start].rpartition("\n")[2]
    after = text[end : end + 40].partition("\n")[0]
    is_whole = numeral.isdigit()
    if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(after):
        return []
    if not set(numeral) & set(".,") and _is_in_a_phone_number(before, numeral, after):
        return []

    scale = _SCALE.match(after)
    has_currency = bool(_CURRENCY_BEFORE.search(before) or _CURRENCY_AFTER.match(after, scale.end() if scale else 0))
    values = _values(numeral, mark or _settled_mark(numeral, before, shown, has_currency))
    factor = scale and (_SCALES | _SHORT_SCALES if has_currency else _SCALES).get(scale[1].lower())
    if scale and factor:
        values, end = [value * factor for value in values], end + scale.end()
    is_label = bool(re.match(r"0\d", numeral) or (is_whole and not has_currency and _LETTERS_BEFORE.search(before)))

    found = []
    for sign, extra in _signs(before, after, is_whole, is_label):
        signed = tuple(value.copy_sign(sign) for value in values)
        found.append(WrittenNumber((start - extra[0], end + extra[1]), signed, is_label))
    if after.lstrip().startswith(("%", "percent", "per cent")):
        found += [each._replace(values=tuple(value / 100 for value in each.values)) for each in found]
    return found if values else []


def _is_in_a_phone_number(before: str, numeral: str, after: str) -> bool:
    matches = _PHONE.finditer(before + numeral + after)
    return any(match.start() <= len(before) < match.end() and match[0] != numeral for match in matches)


def _settled_mark(numeral: str, before: str, shown: Counter[str], is_money: bool) -> str | None:
    """The decimal mark to read "1,250" by, if its currency or the page's other amounts show one."""
    if not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", numeral):
        return None
    if "," in numeral and _POINT_CURRENCY.search(before) and not shown[","]:
        return "."
    if len(shown) != 1:
        return None
    [(mark, count)] = shown.items()
    # "2.10" may be a clause or a time. It takes more to make three digits a fraction, above all of money.
    return mark if mark not in numeral or (count > 1 and not is_money) else None


def _values(numeral: str, mark: str | None) -> list[Decimal]:
    values = set()
    for each in mark or ".,":
        with suppress(ValueError):
            values.add(parse_amount(numeral, Spelling(decimal_mark=each)))
    return sorted(values, reverse=True)


def _signs(before: str, after: str, is_whole: bool, is_label: bool) -> list[tuple[int, Span]]:
    """Each sign that the numeral may have, with how many characters before and after it show that."""
    plain = (1, (0, 0))
    if _NEGATIVE.search(before) and not is_label:
        minus = max(before.rfind(sign) for sign in _MINUS_SIGNS)
        return [(-1, (len(before) - minus, 0))]
    trailing = _TRAILING_MINUS.match(after)
    if trailing and not is_whole:
        return [(-1, (0, trailing.end()))]
    opens, closes = _OPENS.search(before), _CLOSES.match(after)
    if opens and closes and not _REPEATS_WORDS.search(before):
        in_a_sentence = (
            len(opens[0]) > 1 and re.search(r"[a-z] \([^(]*$", before) and _GOES_ON.match(after, closes.end())
        )
        if in_a_sentence:  # as in "a deposit ($500.00) is due"
            return [plain]
        bracketed = (-1, (len(opens[0]), closes.end()))
        is_a_remark = is_whole or "%" in closes[0]  # as in "Boxes (12)" or "VAT (7.5%)"
        return [plain, bracketed] if is_a_remark else [bracketed]
    credit = _CREDIT.match(after)
    return [plain, (-1, (0, credit.end()))] if credit else [plain]


def in_words(text: str) -> Iterator[WrittenNumber]:
    for match in _IN_WORDS.finditer(text):
        words = [word for word in re.findall(r"[a-z]+", match[0].lower()) if word != "and"]
        if words[0] not in _UNITS:
            continue  # the scale of a numeral, as in "1.5 million"
        total = group = 0
        for word in words:
            if word in _SCALES:
                total, group = total + group * _SCALES[word], 0
            elif word == "hundred":
                group *= 100
            else:
                group += _UNITS[word]
        # "No one may sign" bears out no amount.
        is_amount = len(words) > 1 or match[0] == text.strip() or _UNIT_AFTER.match(text, match.end())
        yield WrittenNumber(match.span(), (Decimal(total + group),), is_label=not is_amount and total + group > 0)


def is_all_accounted_for(text: str, span: Span) -> bool:
    """Whether what stands round the number is only its currency or unit. Anything else may be a sign or a scale."""
    before, after = text[: span[0]], text[span[1] :]
    return not re.search(f"[{_MINUS}]", before) and bool(_ONLY_UNITS.fullmatch(after))
