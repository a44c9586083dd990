"""Marks one credit in a note, and cuts the note down to what it says of it, for the local readers."""

import re
from functools import lru_cache

from .mentions import canonical, mentions

THIS, OTHER = "thiscredit", "othercredit"
_BREAK = re.compile(
    r"((?<=[.;!?:,])\s+|\s+-+\s+|\s+(?=(?:but|while|whereas|whilst|so|though|although|however|and)\b)|\s*[()])", re.I
)
_JOINED = re.compile(
    rf"(?:{THIS}|{OTHER})(?:(?:,| and| &| or| nor|/| \+|, and| plus) ?(?:credit )?(?:{THIS}|{OTHER}))+"
)
_LINKS = re.compile(
    r"\b(?:same|likewise|ditto|too|also|as well|both|neither|either|each|rather|instead|meant|wrong|swap\w*)\b", re.I
)


@lru_cache(maxsize=1024)
def mark(text: str, credit: str) -> str:
    """The credit becomes one word, and every other credit another."""
    own, marked, position = canonical(credit), [], 0
    for mention in mentions(text, credit):
        marked += [
            text[position : mention.start] if mention.start >= position else " and ",
            THIS if mention.name == own else OTHER,
        ]
        position = mention.end
    text = "".join([*marked, text[position:]])
    return _JOINED.sub(lambda match: THIS if THIS in match[0] else OTHER, text)


@lru_cache(maxsize=1024)
def focus(text: str, credit: str) -> str:
    """Clauses about another credit are dropped, unless the note ties the two together."""
    text = mark(text, credit)
    if OTHER not in text:
        return text
    pieces = _BREAK.split(text)
    clauses = ["".join(pieces[i : i + 2]) for i in range(0, len(pieces), 2)]
    # A clause that names no credit goes with the one named before it, or else with the first.
    mine = THIS in next(clause for clause in clauses if THIS in clause or OTHER in clause)
    kept = []
    for clause in clauses:
        if THIS in clause or OTHER in clause:
            mine = THIS in clause
        if mine:
            kept.append(clause)
    return text if any(map(_LINKS.search, kept)) else "".join(kept)
