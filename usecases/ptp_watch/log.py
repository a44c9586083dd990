"""The activity log's closed forms. docs/rules.md lists their words."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime

from kitcore.layout import Fields, Spelling, Value, currency_in, find_dates, words_in

_NEW_TERMS = frozenset(
    """# renegotiated renegotiation new revised terms plan payment schedule promise instalments installments date due
    recorded agreed approved with the customer buyer""".split()
)
# The ledger's codes for what is routine, and what may follow them.
_CODES = frozenset("payment receipt invoice statement reminder dunning letter call email sms note promise".split())
_ROUTINE = _CODES | frozenset(
    """# credited received applied posted returned issued sent recorded partial by via to ref wire transfer ach bacs
    card cheque check no entries none activity answer left voicemail message since""".split()
)
_NO_NEW_TERMS = re.compile(r"not renegotiated|renegotiation (?:requested|pending|rejected|refused|declined)")
_PLAIN = Spelling()
_ENTRY_WITH_NO_DATE = re.compile(r"\W*(?:[A-Z]{4,}(?:  |\t|$)|\d\d?[-/.]\d)")
_OF_TERMS = re.compile(r"\b(?:terms|plan|install?ments?)\b", re.IGNORECASE)


def logged_entry(fields: Fields, text: Value, when: date | datetime | None, new_terms: bool | None) -> Fields:
    entry = fields.part(text=text)
    entry.settled = {"on": when, "new_terms": new_terms}
    return entry


def logged(lines: Iterable[str], spelling: Spelling) -> Iterator[tuple[str, date | None]]:
    """Each entry with its day, which may stand anywhere in its line or in the entry above. The rest is explanation."""
    entry, day = "", None
    for line in (*lines, ""):
        found, _ = next(find_dates(line, spelling), (None, None))
        opens = bool(found or _ENTRY_WITH_NO_DATE.match(line)) and not line.rstrip().endswith(":")
        wraps = line.lstrip()[:1].islower() or _indent(line) >= max(_indent(entry), 1)
        if entry and line.strip() and wraps and not opens:
            entry += f" {line.strip()}"
            continue
        if entry:
            yield entry.strip(), day
        is_loose = not opens and bool(_OF_TERMS.search(line))
        entry = line if opens or is_loose else ""
        if is_loose or (opens and (found or line.lstrip()[:1].isdigit())):
            day = found if isinstance(found, date) else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _words(entry: str) -> list[str]:
    """Without its dates, its zone and its currency."""
    for _, (start, end) in reversed(list(find_dates(entry, _PLAIN))):
        entry = entry[:start] + entry[end:]
    entry = " ".join(word for word in entry.split() if not word.isalpha() or not currency_in(word))
    words = words_in(entry.casefold().replace("re-neg", "reneg").replace("e-mail", "email"))
    return [word for word in words if word not in ("#", "utc")]


def records_new_terms(entry: str, spelling: Spelling = _PLAIN) -> bool | None:
    """`None` if it has a word that code does not know."""
    words = _words(entry)
    said = " ".join(words)
    is_done = "renegotiated" in words or ("new terms" in said and not {"recorded", "agreed"}.isdisjoint(words))
    if is_done and spelling.knows(said, _NEW_TERMS):
        return True
    if _NO_NEW_TERMS.fullmatch(said) or spelling.knows(said, _ROUTINE):
        return False
    return None


def code_of(entry: str) -> str | None:
    """The ledger's code that an entry in prose bears: "renegotiated", "routine", or none."""
    words = _words(entry)
    if "renegotiated" in words[:3] and words[0] not in _CODES:  # who logged it may come first
        return "renegotiated"
    is_routine = bool(words) and words[0] in _CODES and words[0].upper() in entry
    return "routine" if is_routine and not any(word.startswith("renegotiat") for word in words) else None
