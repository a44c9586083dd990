"""Whether an entry in the activity log records new terms."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime

from kitcore.layout import Fields, Spelling, Value, find_dates

# The ledger's own code, which may follow a number, who logged it, or what was renegotiated.
_CODE = re.compile(
    r"[\W\d]*+(?:(?!(?i:not?|never)\b)[\w.]++[\W\d]++(?:(?:[A-Z][a-z]++|plan|terms)\W++)?)??(?i:re-?negotiated)\b"
    r"|[\W\d]*+(?i:(?P<noun>re-?negotiation|new terms))\b"
)
_MENTION = re.compile(r"re-?negotiat|\bnew terms\b", re.I)
_DONE = re.compile(r"(?<!not )(?<!n't been )\b(?:agreed|approved|accepted|recorded|completed?|confirmed)\b", re.I)
_UNDONE = r"(?:reject|refus|declin|denied|pending|await|request|ask|propos|offer|fail|cancel|withdr)"
_NOT_DONE = re.compile(rf"\b(?:{_UNDONE}|want|booked|scheduled|discuss|attempt|(?:not|never|to be)\b)|n't\b", re.I)
# Cash under an earlier plan, or a line that explains the log.
_OTHER_THING = re.compile(r"[\W\d]*+payment\b(?! (?:plan|terms|schedule))|.*\bentries\b", re.I)
_TAKEN_BACK = re.compile(rf"\W*(?:{_UNDONE}|(?:no|false)\W*$)", re.I)


def logged_entry(fields: Fields, text: Value, when: date | datetime | None, new_terms: bool | None) -> Fields:
    entry = fields.part(text=text)
    entry.settled = {"on": when, "new_terms": new_terms}
    return entry


def logged(lines: Iterable[str], spelling: Spelling) -> Iterator[tuple[str, date | None, bool | None]]:
    """Each entry's line, day and meaning. Its date may stand anywhere in its line, or in the line above."""
    above = None
    for line in lines:
        day, (start, end) = next(find_dates(line, spelling), (None, (0, 0)))
        if day or re.match(r"\W*(?:\w+ )?\d", line):
            above = day if isinstance(day, date) else None
            yield line, above, records_new_terms(line[:start] + line[end:])
        elif re.match(r"\W*RENEGOTIATED(?:  |\t|$)", line):  # any other line with no date is explanation
            yield line, above, True


def records_new_terms(entry: str) -> bool | None:
    """`None` if the entry speaks of a renegotiation, and does not make clear whether it was agreed."""
    entry = entry.replace("_", " ").strip()
    if not _MENTION.search(entry) or _OTHER_THING.match(entry):
        return False
    code = _CODE.match(entry)
    rest = entry[code.end() :] if code else entry
    done, not_done = bool(_DONE.search(rest)), bool(_NOT_DONE.search(rest))
    if code and not code["noun"]:
        return done or not _TAKEN_BACK.match(rest)
    if not_done:
        return None if done else False
    # The noun is a code too where it stands alone or a gap sets it off.
    return True if code and (done or not rest.strip(" .|") or re.match(r"  |\t| ?[|:]| -", rest)) else None
