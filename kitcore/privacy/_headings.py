"""Which labels and column names stand over personal details."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["name", "party", "detail"]
_LONGEST = 80
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_NUMBER = r"(?:number|no|num|nr)"
_BIRTH = re.compile(r"\b(?:dob|birth(?:day|date)?)\b")
# "Last contact" and "Phone notes" are about a detail, and hold none.
_ABOUT = re.compile(
    r"\b(?:last|next)\b(?! name)|\b(?:notes?|date|log|method|type|status|body|text|subject|history|attempts?)\b"
)
_DETAIL = re.compile(
    r"\b(?:e ?mail|phone|telephone|tel|mobile|cell|fax|address|street|post ?code|postal|zip"
    rf"|iban|sort code|bsb|routing|bank account|(?:account|acct|a c|card|ni|contact) {_NUMBER}"
    r"|ssn|social security|national (?:insurance|id)|passport|tax id|drivers? (?:s )?licen[cs]e)\b"
)
_PERSON = re.compile(
    r"(?:.* )?(?:(?:first|last|given|family|middle|maiden|full|sur|fore|contact) ?name"
    r"|contact|contact person|attn|attention|account holder|occupant)|name of contact"
)
_ROLE = (
    r"(?:customer|cust|client|debtor|payer|payee|borrower|guarantor|student|parent|guardian|tenant|resident|occupier"
    r"|patient|member|subscriber|consumer|employee|person|owner|(?:card|policy) ?holder|(?:bill|sold|ship) to"
    r"|collector|agent|clerk|bursar|author|(?:entered|recorded|written|created|handled) by|assigned to)"
)
# Other names, such as a queue's or a fee's, are words that a note needs.
_OWNER = r"(?:account|acct|card|billing|business|company|legal|display|preferred|user|caller|manager|rep|staff)"
_PARTY = re.compile(
    rf"(?:\w+ )?{_ROLE}(?: s)?(?: name)?|(?:{_OWNER} )?name|name (?:of|on) (?:the )?(?:{_ROLE}|{_OWNER})"
)


@lru_cache(maxsize=2048)
def personal_heading(label: str) -> Kind | None:
    """What a label or column holds: a contact's "name", another "detail" of a person, or the name of a "party".

    A party, such as the customer, may be a person or a firm. Its name is masked in passages but stays on a page.
    """
    words = " ".join(_WORD.findall(label[:_LONGEST].replace("#", " no"))).lower()
    if _BIRTH.search(words):
        return "detail"
    if _ABOUT.search(words):
        return None
    if _PERSON.fullmatch(words):
        return "name"
    if _DETAIL.search(words) or words in ("contact details", "contact info", "contact information", "contacts"):
        return "detail"
    return "party" if _PARTY.fullmatch(words) else None
