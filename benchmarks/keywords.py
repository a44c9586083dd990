"""The floors' word lists, written from the labels' meanings before any corpus sentence was read. Do not tune them."""

import re
from collections.abc import Sequence

from kitcore import Passage, Reading

# For each question, the first label with a match wins. No match gives the neutral label.
_WORDS = {
    "payment": {
        "not_paid": "not |n't|unpaid|no payment|never|bounced|reversed|returned|outstanding|awaiting|pending|due "
        "|promised|scheduled|will |to be ",
        "paid": "paid|received|cleared|wired|settled|remitted|transferred|banked",
    },
    "notice": {
        "not_served": "not |n't|never|unsent|draft|returned|withdrawn|undeliver|will |to be ",
        "served_on_other": "agent|agency|financier|escrow|counsel|lawyer|solicitor|attorney|affiliate",
        "served_on_holder": "served|delivered|sent|handed|couriered|signed for|received",
    },
    "collector": {
        "DISPUTE_OPEN": "disput|contest|query|queried|overcharg|damaged|credit note|wrong price",
        "TERMS_AGREED": "agreed|approved|new terms accepted|signed",
        "TERMS_ASKED": "more time|extension|instal|payment plan|new terms|reschedul|renegotiat",
        "AWAITING_PO": r"purchase order|po\b|p\.o|procurement",
        "BANK_IN_FLIGHT": r"wire|transfer|remittance|bank|ach\b|bacs|cheque|in transit|sent",
        "PART_PAID_SHORT": r"part\b|partial|half|short|balance|remainder|the rest",
    },
    "disposition": {
        "offset_only": "offset|set against|set off|apply (?:it )?(?:to|against)|applied (?:to|against)|net against",
        "retain": "retain|keep|stays?|remain|carry forward|leave",
        "hold": "hold|held|stop|freeze|frozen|pause|block|do not (?:release|pay|refund)|don't (?:release|pay|refund)",
        "release": "release|cleared|approved|pay out|go ahead|ok to|good to go",
    },
    "payee": {
        "payer": "sponsor|employer|parent|payer|agency|third.party",
        "department": "department|dept|faculty|school of",
        "student": "student",
    },
    "adjustment": {
        "closed": r"adjust.*\b(?:closed|complete|finished|resolved|done|finali[sz]ed)",
        "open": "adjust|recalculat|under review",
    },
    "stray": {"stops_or_redirects": "stop|hold|freeze|do not pay|don't pay|redirect|instead|new bank|cancel"},
    "quarantine": {
        "UNRECOVERABLE": "lost|fail|dead|destroyed|never|no read|not (?:measured|recorded)|overwritten|erased|wiped"
        "|corrupt|tamper|bypass|burn|unrecoverable|permanent",
    },
}
_PATTERNS = {
    question: {label: re.compile(rf"(?:\b|(?=n't))(?:{words})", re.IGNORECASE) for label, words in labels.items()}
    for question, labels in _WORDS.items()
}


def match(question: str, text: str) -> str | None:
    return next((label for label, pattern in _PATTERNS[question].items() if pattern.search(text)), None)


class Keywords:
    """The word lists as a reader, so that this floor has kitcore's own parsers, rules and memory behind it."""

    name = "keywords"

    async def read(self, passages: Sequence[Passage]) -> list[Reading]:
        return [Reading(label=match(p.question.name, _about(p)) or p.question.neutral) for p in passages]


def _about(passage: Passage) -> str:
    """Of a note that names several credits, the sentences that name this one."""
    if not passage.subject or len(set(re.findall(r"CR-\d+", passage.text))) < 2:
        return passage.text
    return " ".join(part for part in re.split(r"(?<=[.;])\s", passage.text) if passage.subject in part)
