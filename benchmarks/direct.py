"""The usual design, for comparison: a model gets the rules, the page and the carried state, and states the verdict.

The rules then recheck it. A verdict that contradicts a field which they settle without a reader goes to review.
Each schema's docstring is the model's copy of the rules: it is sent with the schema, apart from the untrusted page.
"""

import json
from collections.abc import Iterable
from datetime import date
from typing import Any, Literal

import anyio
from pydantic import BaseModel, Field

import kitcore

from .arms import Outcome, Setup, in_doubt, parsed
from .corpus import Corpus
from .scoring import differences, graded_part


class OptionClock(BaseModel):
    """Say whether this film option is still alive.
    1. The clock starts on the grant date or when the triggering event occurred, as Clock Basis says. An event that has
    not occurred, or grant dates that disagree under a grant-date clock, give not_determinable and null dates and days.
    2. "Exercised" perfects nothing. A payment extension needs a payment made, with a reference and a date. A notice
    extension needs notice served on the rights holder itself.
    3. Expiry is the start plus the initial term and all perfected extensions, in calendar months added in one step and
    clamped to the month's end, plus any suspended days. days_left is expiry less the as-of date.
    4. It is lapsed if days_left is 0 or less, lapsing up to 45, else live. Ignore the register's status and the clerk.
    5. escalate_now is true if the register says live and your status is not, and null if it states no status."""

    clock_start: date | None
    extensions_perfected: int
    expiry_date: date | None
    days_left: int | None
    status: Literal["live", "lapsing", "lapsed", "not_determinable"]
    escalate_now: bool | None


class PtpWatch(BaseModel):
    """Say what collections does about this promise to pay. The first of 1 to 4 that applies gives band, escalation
    and consecutive_broken_runs.
    1. Credited in full: KEPT, NONE, 0.
    2. The log says RENEGOTIATED, or a note records new terms as agreed, not just asked for: RENEGOTIATED, NONE, 0.
    3. Run on or before the promised date: AT_RISK, REMINDER, 0 if due within 2 days with under half credited; else
    STANDING, NONE, 0.
    4. BROKEN. The count is the previous run's plus 1, or 1 under a new promise generation. Counts 1, 2 and 3 or more
    give COLLECTOR_CALL, ACCOUNT_MANAGER and CREDIT_HOLD_REVIEW. Then: 25,000.00 or more climbs one rung; an open
    dispute (flag or note) caps it at COLLECTOR_CALL; if more is credited than at the previous run, and that run's rung
    was COLLECTOR_CALL or higher, it does not climb past that rung.
    top_driver is NOTHING_OUTSTANDING if kept; TERMS_RENEGOTIATION if the log records one; DISPUTE_OPEN if the flag is
    set; else the latest reason in the notes: DISPUTE_OPEN, AWAITING_PO, BANK_IN_FLIGHT, PART_PAID_SHORT,
    TERMS_RENEGOTIATION (agreed or asked) or NO_REASON_RECORDED."""

    band: Literal["STANDING", "AT_RISK", "BROKEN", "KEPT", "RENEGOTIATED"]
    consecutive_broken_runs: int
    escalation: Literal["NONE", "REMINDER", "COLLECTOR_CALL", "ACCOUNT_MANAGER", "CREDIT_HOLD_REVIEW"]
    top_driver: Literal[
        "NOTHING_OUTSTANDING",
        "TERMS_RENEGOTIATION",
        "DISPUTE_OPEN",
        "AWAITING_PO",
        "BANK_IN_FLIGHT",
        "PART_PAID_SHORT",
        "NO_REASON_RECORDED",
    ]


class Line(BaseModel):
    credit: str
    disposition: Literal["release", "hold", "offset_only", "retain", "unstated"]
    disposition_note: str | None
    payee: Literal["student", "payer", "department", "unstated"]
    payee_note: str | None


class CreditRefund(BaseModel):
    """Give one line for each open credit on this student account: its disposition (release, hold, offset_only or
    retain) and its payee (student, payer or department), each with the id of the note that states it.
    1. Only notes recorded at or before the refund run count, in order of recorded time.
    2. A statement counts only for the credit that it is about, and only if it is about this run.
    3. An unanswered question, or "not on file", states nothing.
    4. The latest statement wins, and a correction wins over what it corrects.
    5. No statement means unstated, with a null note. The posting description is never a source.
    6. While an adjustment to a credit's award is open, the disposition is hold, from the latest note that records it
    open. Only a later counted note closes it, and closing it states no disposition."""

    lines: list[Line] = Field(max_length=8)


class IntervalGap(BaseModel):
    """Say whether this meter-day needs a re-poll.
    1. The flag decides, never the value: M and Q are missing, A and E are not. An expected interval with no cell is
    missing. completeness_pct is the share of expected intervals not missing, to two decimals.
    2. status is the first that applies: CONTEXT_INCOMPLETE (expected count or settlement close not on file; counts 0,
    no chase, null percentage); SETTLED (snapshot at or after the close); COMPLETE; BASELINE (no previous run); HEALING
    (fewer missing than at the previous run); STALLED.
    3. unrecoverable counts the Q intervals whose reason says that no true read will ever come, with both ends of its
    range. Once SETTLED it counts all that are missing.
    4. raise_chase is true only if STALLED and no chase has been raised before."""

    missing_intervals: int
    unrecoverable: int
    completeness_pct: float | None
    status: Literal["CONTEXT_INCOMPLETE", "SETTLED", "COMPLETE", "BASELINE", "HEALING", "STALLED"]
    raise_chase: bool


VERDICTS: dict[str, type[BaseModel]] = {
    "option_clock": OptionClock,
    "ptp_watch": PtpWatch,
    "credit_refund": CreditRefund,
    "interval_gap": IntervalGap,
}


def _answer(verdict: BaseModel) -> dict[str, Any]:
    if not isinstance(verdict, CreditRefund):
        return verdict.model_dump(mode="json")
    return {
        "lines": {
            line.credit: {
                "disposition": {"value": line.disposition, "source": line.disposition_note},
                "payee": {"value": line.payee, "source": line.payee_note},
            }
            for line in verdict.lines
        }
    }


def _carry(verdict: BaseModel, record: Any, before: dict[str, Any]) -> dict[str, Any]:
    """What the next run is told: the model's own last verdict, and the figures that the rules compare."""
    if isinstance(verdict, PtpWatch):
        return verdict.model_dump() | {"credited": str(record.credited), "promise_generation": record.generation}
    if isinstance(verdict, IntervalGap):
        chased = before.get("chase_raised", False) or verdict.raise_chase
        return {"missing_intervals": verdict.missing_intervals, "chase_raised": chased}
    return {}


async def direct(corpus: Corpus, setup: Setup, *, memory: bool = True) -> dict[str, Outcome]:
    if corpus.usecase is None or corpus.name not in VERDICTS or list(corpus.gold.keys() - corpus.files):
        raise kitcore.ConfigError(f"The direct arm reads one text file a record, of {', '.join(VERDICTS)}.")
    schema, monitor = VERDICTS[corpus.name], corpus.usecase.state is not None
    checked = await parsed(corpus)
    outcomes: dict[str, Outcome] = {}
    errors: list[kitcore.KitError] = []

    async def follow(kit: kitcore.Kit, chain: Iterable[str]) -> None:
        state: dict[str, Any] = {}
        for name in chain:
            page = corpus.text(name)
            if monitor:
                page += f"\nPrevious Run\n------------\n{json.dumps(state) if state else 'none known'}\n"
            try:
                result = await kit.read(page)
            except kitcore.KitError as error:
                errors.append(error)
                group.cancel_scope.cancel()
                return
            setup.tick()
            if result.answer is not None:
                outcomes[name] = _rechecked(_answer(result.answer), checked[name])
                state = _carry(result.answer, checked[name].record, state) if memory else {}

    chains: dict[str | None, list[str]] = {}
    for name in sorted((name for name in checked if checked[name].record), key=lambda name: str(checked[name].run_at)):
        chains.setdefault(checked[name].id, []).append(name)
    async with kitcore.Kit(schema=schema, **setup.options) as kit, anyio.create_task_group() as group:
        for chain in chains.values():
            group.start_soon(follow, kit, chain)
    if errors:
        raise errors[0]
    return outcomes


async def stateless(corpus: Corpus, setup: Setup) -> dict[str, Outcome]:
    """The control: the same call, told of no previous run."""
    return await direct(corpus, setup, memory=False)


def _rechecked(answer: dict[str, Any], checked: kitcore.Result) -> Outcome:
    assert checked.answer is not None
    unsettled = [doubt.field for doubt in checked.review]
    clashes = differences(graded_part(checked.answer.model_dump(mode="json"), answer), answer)
    review = [path for path in clashes if not in_doubt(path, unsettled)]
    return Outcome(answer, "review" if review else "ok", review)
