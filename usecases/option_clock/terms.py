"""A register's closed vocabularies. None has a word that could deny or hedge, so any such word is left over."""

import re
from typing import Literal

from kitcore.layout import Spelling, key, words_in
from kitcore.types import DocumentError

Method = Literal["payment", "notice", "both", "either"]


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(word + ending for word in f"a an and of the {words}".split() for ending in ("", "s"))


SOURCES = _vocabulary(
    """per see on in from by dated signed countersigned executed fully original certified scanned copy file option
    agreement contract deal memo memorandum letter e mail email side cover long short form term sheet schedule page
    signature register record recorded ledger database system right legal business affair counterpart summary index
    chain title report abstract minute counsel agent grantor grantee holder producer publisher"""
)
CAUSES = _vocabulary(
    """from to until through ended lifted inclusive ongoing continuing date present open onward due at on force majeure
    event act god strike lockout stoppage shutdown closure industrial action union guild writer actor director crew wga
    sag aftra dga iatse flood flooding fire wildfire storm hurricane earthquake severe weather damage war riot civil
    unrest pandemic epidemic covid lockdown quarantine public health government court order emergency travel
    restriction injunction litigation illness injury death author lead studio set location production"""
)
RECORDED = _vocabulary("# exercised taken yes true on as by payment paid fee notice served usd eur gbp aud cad")
_TERMS = RECORDED | _vocabulary(
    """perfected exercisable upon written to right holder grantor further additional extension option either or both
    plus with together accompanied before expiry"""
)
_BASIS = _vocabulary("option clock period run start counted from on date day grant granted trigger triggering event")
_NOTHING = _vocabulary(
    """none nil no not n na unknown applicable stated recorded on file as at to date # suspension extension second third
    note comment further triggering event force majeure"""
)
_ACTS: dict[str, Method] = {"payment": "payment", "pay": "payment", "paid": "payment", "fee": "payment"}
_ACTS |= {"notice": "notice"}
_CLAUSE_END = re.compile(r"[,;.]\s|[()\n]|\s-+\s")
_NOT_NEEDED = re.compile(r"no (?:fee|payment|notice)(?: is)? (?:payable|needed|required)\W*", re.IGNORECASE)
_IN_TIME = re.compile(r"\bon or before\b", re.IGNORECASE)
_LIVE = "live|alive|active|in force|in effect|current|valid|subsisting"
_OVER = "lapsed|lapsing|expired|inactive|dead|terminated|closed|cancell?ed|not determinable"
_STATUS = re.compile(rf"(?:still )?(?P<live>{_LIVE}|not (?:{_OVER}))|{_OVER}|(?:not|no longer) (?:{_LIVE})")


def is_blank(text: str) -> bool:
    """Whether it says no more than "none recorded" does."""
    words = words_in(text)
    return not words or (words[0] in ("none", "nil", "no", "not", "n", "na", "unknown") and _NOTHING.issuperset(words))


def says_none(text: str) -> bool:
    """An explanation with no figure in it may follow."""
    head, *rest = _CLAUSE_END.split(text.strip(), maxsplit=1)
    return bool(head or not rest) and is_blank(head) and not any(map(str.isdigit, "".join(rest)))


def acts_in(text: str) -> list[Method]:
    return list(dict.fromkeys(_ACTS[word] for word in words_in(text) if word in _ACTS))


def method(terms: str, spelling: Spelling) -> tuple[Method, str]:
    """How the extension is perfected, by the first clause to say so, and what is left over."""
    clauses = _CLAUSE_END.split(_IN_TIME.sub("before", terms))
    unknown = [clause for clause in clauses if not spelling.knows(clause, _TERMS)]
    naming = sorted(filter(acts_in, clauses), key=lambda clause: (clause in unknown, "by" not in words_in(clause)))
    if not naming:
        raise ValueError("does not say whether payment or notice perfects it")
    acts, words = acts_in(naming[0]), words_in(naming[0].replace("&", " and ").replace("and/or", "or"))
    needs_both, needs_either = not {"and", "plus", "with", "accompanied"}.isdisjoint(words), "or" in words
    if len(acts) > 1 and needs_both != needs_either:
        return ("both" if needs_both else "either"), ", ".join(unknown)
    left = []
    for clause in clauses:
        is_of_the_other = bool(set(acts_in(clause)) - {acts[0]})
        if (clause in unknown or is_of_the_other) and not (is_of_the_other and _NOT_NEEDED.fullmatch(clause.strip())):
            left.append(clause)
    return acts[0], ", ".join(left)


def basis(text: str, spelling: Spelling) -> tuple[str, bool]:
    """The clock's basis, and whether that is all that the text says. What follows " -- " explains it."""
    head = re.split(r"\s-+\s|\. ", text)[0]
    is_closed = len(bases_in(head)) == 1 and spelling.knows(head, _BASIS)
    named = bases_in(head if is_closed else text)
    if not named:
        cause = f"{text[:60]!r} is neither grant_date nor triggering_event" if text else "is missing"
        raise DocumentError(f"Clock Basis (clock_basis): {cause}")
    return named[0], is_closed


def bases_in(text: str) -> list[str]:
    patterns = {"triggering_event": "trigger|event", "grant_date": "grant"}
    return [name for name, pattern in patterns.items() if re.search(pattern, text, re.IGNORECASE)]


def status(text: str) -> str | None:
    """The register's status, with each way of saying so as "live"."""
    if says_none(text):
        return None
    match = _STATUS.fullmatch(key(text))
    return "live" if match and match["live"] and "?" not in text else " ".join(words_in(text))


def says_live(stated: str) -> tuple[bool, bool]:
    """Whether the status opens by saying so, and whether that is all that it says."""
    match = _STATUS.match(stated)
    return bool(match and match["live"]), bool(_STATUS.fullmatch(stated))
