"""What code can tell from a `payment:` or `notice:` line: its regular form, its reference and its dates."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from kitcore.layout import Spelling, find_dates

from . import parties

_DATE = "\ue000"  # stands in for each date while the rest of the line is looked at
_NONE = re.compile(
    r"(?:-*|n/?a|nil|none|not (?:paid|served|recorded)|no (?:payment|notice)|nothing)"
    r"(?: (?:recorded|on file|served|made|received))?(?: (?:against|for) (?:this|the) extension)?\.?",
    re.IGNORECASE,
)
_PAID = re.compile(rf"(?:ref\.? )?(?=[\w/#-]*\d)(?P<ref>[\w/#-]++),? +paid(?: on)? +{_DATE}\.?", re.IGNORECASE)
_SERVED = re.compile(rf"served (?:up)?on (?P<party>[^{_DATE};:]{{1,160}}?),?(?: on)? +{_DATE}\.?", re.IGNORECASE)
_NAME = re.compile(r"(?:(?:[A-Z][\w.'-]*|&|of)(?: |$))+")
_ROLE = re.compile(r"\b(?:agents?|agency|financiers?|escrow|counsel|solicitors?|lawyers?|attorneys?)\b", re.IGNORECASE)
_MORE = re.compile(r"\b(?:and|also|both|copy|copied|cc|then|via|not|c/o|care of)\b", re.IGNORECASE)
_AMOUNT = re.compile(
    r"(?:[$€£]|\b(?:USD|GBP|EUR|AUD|CAD) ?)\d[\d,.]*k?"
    r"|(?<![\w/#-])\d[\d,.]{0,20} ?(?:k\b|%|USD|GBP|EUR|AUD|CAD|dollars|pounds)"
    r"|(?<![\w/#-])\d{1,3}(?:,\d{3})+(?:\.\d\d)?|(?<![\w/#-])\d+\.\d\d\b|\b\d\d?(?:st|nd|rd|th|-months?|:\d\d)\b",
    re.IGNORECASE,
)
_NO_REFERENCE, _NO_DATE = (
    re.compile(
        rf"\b(?:no|without(?: a| any)?)(?: \w+)? {name}\b|\bun{stem}d\b|\b{name}(?: is|:)? "
        r"(?:not (?:yet )?(?:recorded|known|given|on file|supplied)|to follow|unknown|missing|tb[acd]|n/a)\b",
        re.IGNORECASE,
    )
    for name, stem in (("ref(?:erence)?", "reference"), ("date", "date"))
)
# A span of years, and the number of an order or invoice, are not the payment's own reference.
_YEARS = re.compile(r"(?:FY)?20\d\d[-/](?:20)?[23]\d")
_OF_THE_BILL = re.compile(r"(?:inv(?:oice)?|po)(?![a-z])", re.IGNORECASE)
_ROUND = re.compile(r"[1-9]\d{0,3}00")
_DATE_OF_THE_BILL = re.compile(r"\b(?:invoiced?(?: dated| of)?|due(?: on| by)?):? $", re.IGNORECASE)
_TOKEN = re.compile(r"#?\w[\w/-]*")
_INTRODUCES = frozenset(
    "ref reference no number nr cheque check chq receipt transaction txn id confirmation voucher".split()
)


@dataclass(frozen=True, slots=True)
class Line:
    """`regular` is whether the act was done, or `None` for prose. `unclear` is what might be a date or reference."""

    regular: bool | None
    dates: tuple[date, ...]
    reference: bool = False
    unclear_date: bool = False
    unclear_reference: bool = False
    names_holder: bool = False


def _without_dates(text: str) -> tuple[str, tuple[date, ...], bool]:
    dates, billed, unclear, pieces, position = list[date](), list[date](), False, [], 0
    for value, (start, end) in find_dates(text, Spelling()):
        if start and text[start - 1] in "-/" and text[start - 2 : start - 1].isalnum():
            continue  # part of a reference
        pieces += [text[position:start], _DATE]
        position = end
        if isinstance(value, date):
            (billed if _DATE_OF_THE_BILL.search(text[max(start - 20, 0) : start]) else dates).append(value)
        else:
            unclear = True
    return "".join([*pieces, text[position:]]).strip(), tuple(dates), unclear or bool(billed and not dates)


@lru_cache(maxsize=1024)
def payment(text: str) -> Line:
    rest, dates, unclear_date = _without_dates(text)
    tokens = _TOKEN.findall(_AMOUNT.sub(" ", rest))
    reference = unclear_reference = False
    for before, token in zip(["", *tokens], tokens, strict=False):
        digits = sum(map(str.isdigit, token))
        if not digits:
            # Unlike PENDING, a reference with no figure has parts.
            reference |= before.casefold() in ("ref", "reference") and bool(
                re.fullmatch(r"[A-Z]{2,}[-/][A-Z/-]{2,}", token)
            )
            continue
        if _YEARS.fullmatch(token) and before.casefold() not in _INTRODUCES:
            continue
        bare = token.replace("-", "").replace("/", "").isdigit()
        invoice = _OF_THE_BILL.match(token) or _OF_THE_BILL.fullmatch(before)
        if not invoice and (
            before.casefold() in _INTRODUCES or (digits >= 6 or token[0] == "0" if bare else len(token) >= 4)
        ):
            reference = True
        elif digits >= 3:
            unclear_reference = True
    paid = _PAID.fullmatch(rest)
    ref = paid["ref"] if paid else ""
    if ref and not (_OF_THE_BILL.match(ref) or _AMOUNT.fullmatch(ref) or _ROUND.fullmatch(ref)):
        reference = True  # the regular form says which word is the reference
    # Where the line says that it has none, what looks like one may belong to something else.
    if reference and _NO_REFERENCE.search(rest):
        reference, unclear_reference = False, True
    if dates and _NO_DATE.search(rest):
        dates, unclear_date = (), True
    if _NONE.fullmatch(rest):
        return Line(False, ())
    unclear_date = unclear_date or (not dates and _might_hold_a_date(rest))
    return Line(True if paid else None, dates, reference, unclear_date, unclear_reference)


def _might_hold_a_date(text: str) -> bool:
    return bool(
        re.search(r"\b20\d{6}\b|\d ?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*,? ?'?\d\d\b", text, re.I)
    )


@lru_cache(maxsize=1024)
def notice(text: str, holder: str) -> Line:
    rest, dates, unclear_date = _without_dates(text)
    if _NONE.fullmatch(rest):
        return Line(False, ())
    served = _SERVED.fullmatch(rest)
    regular = _is_holder(served["party"].strip(), holder) if served else None
    names_holder = bool(regular or parties.mentions(text, holder) or parties.BY_ROLE.search(text))
    return Line(regular, dates, unclear_date=unclear_date, names_holder=names_holder)


def _is_holder(party: str, holder: str) -> bool | None:
    name, _, remark = party.replace(" (", ", ", 1).rstrip(")").partition(", ")
    if "(" not in party and parties.same(party, holder):
        return True
    if parties.same(name, holder):
        return True if re.fullmatch(r"(?:the )?(?:rights holder|grantor)(?: of record)?", remark, re.I) else None
    # A short form in capitals may be the holder's initials.
    if (
        parties.alike(name, holder)
        or _MORE.search(remark)
        or (name.isupper() and name[0] == holder[:1] and len(name) < 6)
    ):
        return None
    if _ROLE.search(party) and not _MORE.search(name):
        return False
    return False if not remark and _NAME.fullmatch(name) and not parties.BY_ROLE.search(name) else None
