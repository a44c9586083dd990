"""Plans what an account's notes say, and when, before any wording is chosen."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations
from random import Random

from corpora.credit_refund.model import DISPOSITIONS, HARMLESS, PAYEES, STOPS, Note, Statement

_DAY = 24 * 60
_EARLY, _MIDDLE, _LATER = (-24 * _DAY, -16 * _DAY), (-15 * _DAY, -8 * _DAY), (-7 * _DAY, -_DAY)
_COUNTED, _LATE = (-24 * _DAY, -120), (120, 8 * _DAY)

# Each step is a value and a range of minutes from the run.
ADJUSTMENTS = {
    "open": (("open", _MIDDLE),),
    "open_twice": (("open", _EARLY), ("open", _LATER)),
    "closed": (("open", _EARLY), ("closed", _LATER)),
    "closed_just_before": (("open", _MIDDLE), ("closed", (-45, -1))),
    "closed_at_run": (("open", _MIDDLE), ("closed", (0, 0))),
    "closed_just_after": (("open", _MIDDLE), ("closed", (1, 45))),
    "reopened": (("open", _EARLY), ("closed", _MIDDLE), ("open", _LATER)),
    "opened_late": (("open", _LATE),),
}

# The facts that may share a note. They are fixed here because the facts must not depend on a bank, and limited
# to what the shipped banks can say in one line, because any other pairing has to be joined from two.
_ONE_CREDIT = {
    *(("release", payee) for payee in PAYEES),
    *(("hold", payee) for payee in PAYEES),
    *(("retain", payee) for payee in PAYEES),
    *((other, "closed") for other in ("release", "offset_only", "student")),
    *((other, "open") for other in ("offset_only", "payer", "department")),
}
_TWO_CREDITS = {
    *((value, value) for value in DISPOSITIONS + PAYEES),
    *combinations(("hold", "offset_only", "release"), 2),
    *combinations(PAYEES, 2),
    *((other, "student") for other in ("hold", "offset_only", "retain")),
    *((other, "retain") for other in ("hold", "offset_only", "department")),
    ("offset_only", "payer"),
    ("hold", "department"),
}


@dataclass(frozen=True)
class Plot:
    """What is planted in one account."""

    adjustment: str | None = None
    admits_nothing: bool = False
    out_of_order: bool = False
    stop: str | None = None  # "counted" or "late"


@dataclass(frozen=True)
class _Draft:
    minute: int
    says: dict[str, Statement]
    stray: str | None = None


def plan(plot: Plot, run: datetime, open_credits: list[str], closed_credits: list[str], rng: Random) -> list[Note]:
    """Eight to twenty notes at distinct times, in page order."""
    while True:
        drafts = _about_credits(plot, open_credits, closed_credits, rng)
        strays = max(len(drafts) // 2 + rng.randint(0, 1), 8 - len(drafts))
        if plot.stop:
            drafts.append(_Draft(rng.randint(*(_LATE if plot.stop == "late" else _LATER)), {}, STOPS))
        drafts += [_Draft(rng.randint(_COUNTED[0], 2 * _DAY), {}, HARMLESS) for _ in range(strays - bool(plot.stop))]
        drafts.sort(key=lambda draft: draft.minute)
        if len(drafts) > 20 or len({draft.minute for draft in drafts}) < len(drafts):
            continue
        if plot.out_of_order and not _swap_rivals(drafts, open_credits):
            continue
        return [Note(run + timedelta(minutes=draft.minute), draft.says, draft.stray) for draft in drafts]


def _about_credits(plot: Plot, open_credits: list[str], closed_credits: list[str], rng: Random) -> list[_Draft]:
    drafts = []
    for credit in open_credits:
        for values in (DISPOSITIONS, PAYEES):
            drafts += _cell(credit, values, not plot.admits_nothing and rng.random() < 0.7, rng)
        if rng.random() < (0.9 if plot.admits_nothing else 0.2):
            drafts.append(_Draft(rng.randint(*_COUNTED), {credit: ()}))
    if plot.adjustment:
        credit = rng.choice(open_credits)
        drafts += [_Draft(rng.randint(*when), {credit: (value,)}) for value, when in ADJUSTMENTS[plot.adjustment]]
    if closed_credits and not plot.admits_nothing and rng.random() < 0.25:
        drafts.append(_Draft(rng.randint(*_COUNTED), {rng.choice(closed_credits): (rng.choice(PAYEES),)}))
    return [_with_mention(draft, open_credits + closed_credits, rng) for draft in _merge(drafts, rng)]


def _cell(credit: str, values: tuple[str, ...], is_stated: bool, rng: Random) -> list[_Draft]:
    """The statement that decides a cell, and the rivals that a careless reader would take for it."""
    value, rival = rng.sample(values, 2)
    drafts = []
    if is_stated and rng.random() < 0.14:
        drafts += [_Draft(rng.randint(*_EARLY), {credit: (rival,)}), _Draft(rng.randint(*_LATER), {credit: (value,)})]
    elif is_stated:
        drafts.append(_Draft(rng.randint(*_COUNTED), {credit: (value,)}))
    if rng.random() < (0.06 if is_stated else 0.2):
        drafts.append(_Draft(rng.randint(*_LATE), {credit: (rival,)}))
    return drafts


def _merge(drafts: list[_Draft], rng: Random) -> list[_Draft]:
    """Puts some pairs of counted statements into one note, at the time of the one that was planned later."""
    merged: list[_Draft] = []
    for draft in drafts:
        for index, earlier in enumerate(merged):
            if (says := _together(earlier, draft)) and rng.random() < (0.45 if len(says) == 1 else 0.09):
                merged[index] = _Draft(draft.minute, says)
                break
        else:
            merged.append(draft)
    return merged


def _together(first: _Draft, second: _Draft) -> dict[str, Statement] | None:
    facts = [(credit, value) for draft in (first, second) for credit, said in draft.says.items() for value in said]
    if len(facts) != 2 or not all(any(draft.says.values()) and draft.minute <= 0 for draft in (first, second)):
        return None
    (credit, value), (other_credit, other_value) = facts
    allowed = _ONE_CREDIT if credit == other_credit else _TWO_CREDITS
    if (value, other_value) not in allowed and (other_value, value) not in allowed:
        return None
    return {credit: tuple(sorted((value, other_value)))} if credit == other_credit else first.says | second.says


def _with_mention(draft: _Draft, credits: list[str], rng: Random) -> _Draft:
    """Sometimes has a simple note name a second credit, about which it states nothing."""
    if len(draft.says) > 1 or sum(map(len, draft.says.values())) > 1 or rng.random() > 0.08:
        return draft
    return _Draft(draft.minute, draft.says | {rng.choice([c for c in credits if c not in draft.says]): ()})


def _swap_rivals(drafts: list[_Draft], open_credits: list[str]) -> bool:
    """Swaps a payee's last two counted statements, if they disagree, so that reading by position goes wrong."""
    for credit in open_credits:
        said = [
            (index, value)
            for index, draft in enumerate(drafts)
            for value in draft.says.get(credit, ())
            if value in PAYEES and draft.minute <= 0
        ]
        if len(said) == 2 and said[0][1] != said[1][1]:
            first, second = said[0][0], said[1][0]
            drafts[first], drafts[second] = drafts[second], drafts[first]
            return True
    return False
