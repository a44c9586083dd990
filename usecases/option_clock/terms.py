"""What a register's set phrases mean: how an extension is perfected, the clock's basis, and the stated status."""

import re
from typing import Literal

from kitcore.layout import key
from kitcore.types import DocumentError

Method = Literal["payment", "notice", "both", "either"]
NO_VALUE = re.compile(r"\W*(?:$|none|nil|no |n/?a\b|not[ _](?:applicable|stated|recorded|on file)|unknown)", re.I)
_REFUSED = (
    r"re(?:scind|ject|fus)ed|declined|denied|void|withdr|disputed|contested|in error"
    r"|(?:not |never |un)(?:agreed|accepted|granted|invoked|counted|apply|applicable)"
)
# These words may take back the suspension, or the act, beside them. A suspension's cause may be a cancelled flight.
NOT_IN_FORCE = re.compile(rf"\b(?:{_REFUSED})|[(,;-] ?cancell?ed", re.I)
UNDOES = re.compile(
    rf"\b(?:{_REFUSED}|bounced|dishono|revers|returned|refunded|recalled|cancell?ed|undeliver|unpaid|failed|stopped"
    r"|invalid|defective|(?:not|never) (?:cleared|received|delivered))",
    re.I,
)
_ACTS = {"payment": re.compile(r"\bpa(?:y|id)|\bfee", re.I), "notice": re.compile("notice", re.I)}
_WAIVED = re.compile(
    r"\b(?:no|not|nil|without)(?: \w+)? (?:payment|fee|notice)s?(?: (?:is )?(?:payable|to pay|to be paid))?"
    r"|\b(?:payment|fee|notice)s?(?: payable)?(?: is|:)? (?:not(?: payable)?|none|nil|waived|optional|n/a)\b"
    r"|\b(?:rather than|instead of)(?: by)? \w+|\b(?:payment|notice) alone(?= is not| will not| does not)",
    re.I,
)
_NOT_A_JOIN = re.compile(r"\([^()]*\)|\b(?:on|at) or (?:before|after|prior)\b|\bor (?:earlier|later|sooner)\b", re.I)
_LIVE = "live|alive|active|in force|in effect|current|valid|subsisting"
_OVER = r"laps\w+|expired|inactive|dead|terminated|closed|cancell?ed"
_STATUS = re.compile(rf"\b(?:(?:not|no longer)(?: yet| \w+ly)? \w+|{_LIVE}|{_OVER})\b")
_FORMER = re.compile(r"\b(?:was|previously|formerly) \w+|^.*\bnow\b")
_NOT_LIVE = re.compile(rf"(?:not|no longer)(?: \w+ly)? (?:{_LIVE}|determinable)|{_OVER}")


def method(terms: str) -> tuple[Method, bool]:
    """How the extension is perfected, and whether the terms mention the other act without saying if it is needed."""
    text = _WAIVED.sub("", terms)
    start = by.end() if (by := re.search(r"\b(?:perfected|exercis\w+) (?:only )?(?:by|on|upon)\b", text, re.I)) else 0
    found = [(m, act) for act, p in _ACTS.items() if (m := p.search(text, start) or p.search(text))]
    if not found:
        raise ValueError("does not say whether payment or notice perfects it")
    (first, act), *others = sorted(found, key=lambda pair: (pair[0].start() < start, pair[0].start()))
    main: Method = "payment" if act == "payment" else "notice"
    if not others:
        return main, False
    join = _NOT_A_JOIN.sub("", text[first.end() : others[0][0].start()]).casefold().replace("and/or", "or")
    either, both = re.search(r"\bor\b", join), re.search(r"\b(?:and|plus|with|accompanied|followed)\b|[&+]", join)
    return (main, True) if bool(either) == bool(both) else ("either" if either else "both", False)


def basis(text: str) -> str:
    for part in (re.split(r" -+ |[(,;]", text)[0], text):
        # The grant of something else, such as probate, is an event.
        grant = bool(re.search(r"grant(?! of (?!(?:\w+ ){0,3}(?:option|rights)))", part, re.I))
        if grant != bool(re.search("trigger|event", part, re.I)):
            return "grant_date" if grant else "triggering_event"
    cause = f"{text[:60]!r} is neither grant_date nor triggering_event" if text else "is missing"
    raise DocumentError(f"Clock Basis (clock_basis): {cause}")


def status(text: str) -> str | None:
    """The register's status in a word or two, with each way of saying so as "live"."""
    if words := _STATUS.findall(_FORMER.sub("", key(text))):
        stated: str = next((word for word in words if not word.startswith("no")), words[0])
        if re.fullmatch(rf"{_LIVE}|not(?: yet)? (?:{_OVER})", stated):
            return "live"
        if _NOT_LIVE.fullmatch(stated) or not NO_VALUE.match(text):
            return stated
    return None if NO_VALUE.match(text) else key(text).partition(" ")[0]


def says_live(stated: str) -> bool | None:
    """`None` for a word that could mean either."""
    return True if (word := status(stated)) == "live" else False if _NOT_LIVE.fullmatch(word or "") else None
