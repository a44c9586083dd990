"""Whether an entry in the activity log records new terms."""

import re

_WORD = re.compile(r"re-?negotiat|\bnew terms\b", re.I)
# The ledger's own code. It may follow a number, or who logged it.
_CODE = re.compile(
    r"[\W\d]*+(?:(?!(?i:not?|never)\b)[\w.]++[\W\d]++)?(?:RE-?NEGOTIATED|(?i:(?:terms )?re-?negotiated))\b"
    r"(?![\s:|?-]*(?i:request|refus|declin|reject|ask|propos|pending|no\b|false)(?!.*(?i:accepted|approved)))"
)
_DONE = re.compile(
    r"re-?negotiated\b|^\W*re-?negotiation\W*$|negotiation\W+new terms"
    r"|\b(?:agreed|approved|accepted|recorded|completed?|confirmed)\b",
    re.I,
)
_NOT_DONE = re.compile(
    r"\b(?:not?|never|false|reject|refus|declin|denied|pending|await|request|ask|want|propos|offer|booked|schedul|discuss"
    r"|attempt|fail|cancel|withdr|to be)(?:\b|(?<!no)(?<!not))",
    re.I,
)


def records_new_terms(entry: str) -> bool | None:
    """`None` if the entry speaks of a renegotiation, and does not make clear whether it was agreed."""
    if not _WORD.search(entry := entry.replace("_", " ")):
        return False
    if _CODE.match(entry):
        return True
    if _NOT_DONE.search(entry):
        return (
            None if re.search(r"\b(?:agreed|approved|accepted)\b", re.sub(r"(?i)not \w+", "", entry), re.I) else False
        )
    return True if _DONE.search(entry) else None
