"""Free floors: what plain code scores with no model. Where it helps them, they use kitcore's parsers and rules."""

import re
from collections.abc import Callable
from typing import Any

from . import keywords
from .arms import Arm, Outcome, Setup, outcomes_of, parsed, reader
from .corpus import Corpus

_LADDER = ("COLLECTOR_CALL", "ACCOUNT_MANAGER", "CREDIT_HOLD_REVIEW")
_FUNDS = {"payer": "sponsor|employer|agency|third|parent", "department": "department|faculty|school", "student": ""}


def _each(answer: Callable[[Any, str, dict[str, Any]], dict[str, Any]]) -> Arm:
    """An arm from a function of the record, the page and a memory kept for the entity. It never asks for review."""

    async def arm(corpus: Corpus, setup: Setup) -> dict[str, Outcome]:
        results, outcomes = await parsed(corpus), {}
        memory: dict[str | None, dict[str, Any]] = {}
        for name, result in sorted(results.items(), key=lambda item: str(item[1].run_at)):
            if result.record is not None:
                page = corpus.text(corpus.gold[name].file)
                outcomes[name] = Outcome(answer(result.record, page, memory.setdefault(result.id, {})), "ok")
            setup.tick()
        return outcomes

    return arm


def _status_column(register: Any, page: str, memory: dict[str, Any]) -> dict[str, Any]:
    return {"status": register.register_status, "escalate_now": register.register_status and False}


def _one_snapshot(snapshot: Any, page: str, memory: dict[str, Any]) -> dict[str, Any]:
    """The rules on one page: the count of broken runs is guessed from the days overdue."""
    said = [keywords.match("collector", note.text) for note in snapshot.notes]
    reason = "DISPUTE_OPEN" if snapshot.dispute_flag else next(filter(None, reversed(said)), "NO_REASON_RECORDED")
    driver = "TERMS_RENEGOTIATION" if snapshot.renegotiated or reason.startswith("TERMS") else reason
    overdue = (snapshot.run_at.date() - snapshot.promised_by).days
    band, rung, count = "STANDING", "NONE", 0
    if snapshot.credited >= snapshot.promised_amount:
        band, driver = "KEPT", "NOTHING_OUTSTANDING"
    elif snapshot.renegotiated or "TERMS_AGREED" in said:
        band = "RENEGOTIATED"
    elif overdue > 0:
        band, count = "BROKEN", min((overdue + 6) // 7, snapshot.run_number or overdue)
        disputed = snapshot.dispute_flag or "DISPUTE_OPEN" in said
        rung = _LADDER[0 if disputed else min(count - 1 + (snapshot.promised_amount >= 25_000), 2)]
    elif overdue >= -2 and snapshot.credited * 2 < snapshot.promised_amount:
        band, rung = "AT_RISK", "REMINDER"
    return {"band": band, "escalation": rung, "consecutive_broken_runs": count, "top_driver": driver}


def _cell(value: str | None = None, source: str | None = None) -> dict[str, str | None]:
    return {"value": value or "unstated", "source": source}


def _all_unstated(account: Any, page: str, memory: dict[str, Any]) -> dict[str, Any]:
    return {"lines": {c.ref: {"disposition": _cell(), "payee": _cell()} for c in account.credits if c.open}}


def _payee_from_fund(account: Any, page: str, memory: dict[str, Any]) -> dict[str, Any]:
    answer = _all_unstated(account, page, memory)
    for ref, line in answer["lines"].items():
        posting = next((row for row in page.splitlines() if ref in row), "")
        line["payee"] = _cell(next(payee for payee, words in _FUNDS.items() if re.search(words, posting, re.I)))
    return answer


def _word_list(account: Any, page: str, memory: dict[str, Any]) -> dict[str, Any]:
    """The last match in any note that names the credit, with no regard to time or to whose sentence it is."""
    answer = _all_unstated(account, page, memory)
    for ref, line in answer["lines"].items():
        for note in account.notes:
            for question in line:
                if ref in note.text and (label := keywords.match(question, note.text)):
                    line[question] = _cell(label, note.id)
    return answer


def _zeros_with_memory(day: Any, page: str, memory: dict[str, Any]) -> dict[str, Any]:
    missing, earlier = len(re.findall(r"(?<![\d.])0\.0+ [AEMQ]\b", page)), memory.get("missing")
    expected = day.expected or 96
    if day.close and day.run_at >= day.close:
        status = "SETTLED"
    elif not missing:
        status = "COMPLETE"
    else:
        status = "BASELINE" if earlier is None else "HEALING" if missing < earlier else "STALLED"
    chase = status == "STALLED" and not memory.get("chased")
    memory.update(missing=missing, chased=chase or memory.get("chased"))
    return {
        "status": status,
        "missing_intervals": missing,
        "unrecoverable": missing if status == "SETTLED" else 0,
        "raise_chase": chase,
        "completeness_pct": round(100 * (expected - missing) / expected, 2),
    }


def _zeros(day: Any, page: str, memory: dict[str, Any]) -> dict[str, Any]:
    """With no memory, it chases every open gap at every run."""
    answer = _zeros_with_memory(day, page, {})
    return answer | {"raise_chase": answer["status"] == "BASELINE"}


async def _keywords(corpus: Corpus, setup: Setup) -> dict[str, Outcome]:
    return await reader(corpus, Setup({"model": keywords.Keywords()}, setup.tick))


async def _no_reader(corpus: Corpus, setup: Setup) -> dict[str, Outcome]:
    return outcomes_of(await parsed(corpus))


_ALL = ("option_clock", "ptp_watch", "credit_refund", "interval_gap")
# Each floor, with the use cases that it answers. `None` is any use case, a user's own included.
FLOORS: dict[str, tuple[Arm, tuple[str, ...] | None]] = {
    "status-column": (_each(_status_column), ("option_clock",)),
    "one-snapshot": (_each(_one_snapshot), ("ptp_watch",)),
    "all-unstated": (_each(_all_unstated), ("credit_refund",)),
    "payee-from-fund": (_each(_payee_from_fund), ("credit_refund",)),
    "word-list": (_each(_word_list), ("credit_refund",)),
    "count-zeros": (_each(_zeros), ("interval_gap",)),
    "zeros-with-memory": (_each(_zeros_with_memory), ("interval_gap",)),
    "keywords": (_keywords, _ALL),
    "no-reader": (_no_reader, None),
}
