"""Whether a heading or a short value speaks of the state that a record is in.

No list here says what a state means. They only tell a state from a name or a category, so that a person is asked.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..types import key

# All that kitcore takes for "carry on". Any other status is a doubt.
RUNNING = frozenset(
    ("open", "active", "live", "pending", "current", "new", "outstanding", "ongoing", "in progress", "ok", "posted")
)
_SHOWS_A_STATUS = frozenset(("open", "active", "pending"))
_HEADING = re.compile(
    r"\b(?:status|stat|sts|statut|stato|estado|stage|outcome|disposition|resolution|result)\b"
    r"|^(?!bill|ship|home|mail|address|customer|resid)\w+ state$"
)
# Headings that say who, where or of what sort. A few words under any other heading may be a status.
_DESCRIBES = frozenset(
    """region area territory country state province county city town district zone location site branch office store
    warehouse campus college school faculty department dept division unit entity subsidiary company org team group
    centre center portfolio owner manager rep representative salesperson executive exec producer studio publisher agency
    attorney counsel buyer vendor supplier user by type kind class category segment sector industry market tier level
    priority rating risk size channel source method currency ccy language terms term semester year period month aging
    ageing product item service brand colour color program programme major career residency fund award aid sponsor
    description desc code genre format medium rights exclusive title project logline synopsis name
    vip key tax""".split()
)
# States that are not regular participles.
_IRREGULAR = re.compile(
    r"\b(?:paid|void|kept|broken|held|hold|sold|lost|dead|frozen|withdrawn|inactive|complete|bankrupt\w*|insolven\w+"
    r"|(?:writ(?:e|ten)|charged?) ?off|bad debt|(?:cancel|terminat|rever[st]|liquidat|settle|clos[eu])\w*)\b"
)
_PARTICIPLE = re.compile(r"\b[a-z]{3,}[a-df-z]ed\b")
_PARTICLE = re.compile(r" (?:off|out|to|in|by|for|with|on|as)\b.*")
# What a system notes of every record, whatever becomes of it.
_BOOKKEEPING = re.compile(
    r"\b(?:last|next|follow|created|modified|updated|changed|edited|entered|added|logged|recorded|posted|issued|opened"
    r"|invoiced|billed|shipped|exported|printed|generated|reviewed|contacted|called|assigned|disbursed)\b"
)


def names_a_status(heading: str) -> bool:
    return bool(_HEADING.search(heading))


def describes(heading: str) -> bool:
    """By its last word, since a "Risk outcome" is an outcome."""
    return heading.rpartition(" ")[2] in _DESCRIBES and not names_an_event(heading, occasional=False)


def is_bookkeeping(heading: str) -> bool:
    return bool(_BOOKKEEPING.search(heading))


def names_an_event(heading: str, *, occasional: bool) -> bool:
    """Whether a date or an amount under it says that something befell a record. What befalls them all is routine."""
    words = heading.replace("paid", "")
    return not is_bookkeeping(words) and bool(_IRREGULAR.search(words) or (occasional and _PARTICIPLE.search(words)))


def states_among(values: Sequence[str]) -> list[str]:
    """Of a column whose heading does not say so, the values that are states. One such as "Open" gives away the rest."""
    words = {value: key(value) for value in values if not any(map(str.isdecimal, value))}
    heads = {value: text if _IRREGULAR.fullmatch(text) else _PARTICLE.sub("", text) for value, text in words.items()}
    stated = [value for value, head in heads.items() if _is_state(head.rpartition(" ")[2]) or _is_state(head)]
    if not _SHOWS_A_STATUS.isdisjoint(words.values()) or 2 * len(stated) > len(values):
        return list(words)
    return [value for value, head in heads.items() if _IRREGULAR.fullmatch(head.removeprefix("in "))]


def _is_state(text: str) -> bool:
    return not is_bookkeeping(text) and bool(_IRREGULAR.fullmatch(text) or _PARTICIPLE.fullmatch(text))
