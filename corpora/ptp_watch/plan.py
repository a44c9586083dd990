"""Turns each story into an arrangement's facts."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

from corpora import names
from corpora.ptp_watch.cases import STORIES, Story, Week
from corpora.ptp_watch.model import AGREED, ASKED, IN_FLIGHT, NO_REASON, PO, SHORT, Arrangement, Promise, Snapshot

FIRST_RUN = datetime(2026, 8, 3, 7, tzinfo=UTC)
RUNS_WITHOUT_NOTES = 22
_TRADES = ("Haulage", "Dental Group", "Joinery", "Analytics", "Cold Storage", "Surveying", "Print Works")
_PLANS = ("SMB, Starter plan", "SMB, Team plan", "Mid-market, Business plan")


def arrangements(rng: Random) -> Iterator[Arrangement]:
    stories = [story for story in STORIES for _ in range(story.copies)]
    rng.shuffle(stories)
    free = [(n, run) for n, story in enumerate(stories, 1) for run, week in enumerate(story.weeks, 1) if not week.notes]
    silent = rng.sample(free, RUNS_WITHOUT_NOTES)
    accounts = rng.sample(range(1000, 10000), len(stories))
    for number, (story, account) in enumerate(zip(stories, accounts, strict=True), 1):
        yield Arrangement(
            id=f"PTP-{number:04}",
            account=f"ACCT-{account}  ({'Enterprise, Annual plan' if story.large else rng.choice(_PLANS)})",
            customer=f"{names.stems(rng)[0]} {rng.choice(_TRADES)}",
            invoices=tuple(f"INV-{n}" for n in sorted(rng.sample(range(30000, 40000), rng.randint(1, 3)))),
            contact=names.contact(rng),
            snapshots=tuple(_snapshots(story, [run for n, run in silent if n == number], rng)),
        )


def _first_promise(story: Story, rng: Random) -> Promise:
    # An even number of cents, so that half of it is exact.
    cents = 2 * (rng.randint(1_300_000, 4_500_000) if story.large else rng.randint(45_000, 1_100_000))
    amount = Decimal(story.amount) if story.amount else Decimal(cents) / 100
    # Promises are often weeks overdue when first seen, so the days do not give the count away.
    due = FIRST_RUN.date() + timedelta(-rng.randint(1, 20) if story.due is None else story.due)
    return Promise(story.generation, min(due, FIRST_RUN.date()) - timedelta(rng.randint(6, 18)), amount, due)


def _snapshots(story: Story, silent_runs: list[int], rng: Random) -> Iterator[Snapshot]:
    promise = _first_promise(story, rng)
    before = Decimal(0)
    agreed_on: date | None = None
    for run, week in enumerate(story.weeks, 1):
        at = FIRST_RUN + timedelta(weeks=run - 1)
        recent = [at.date() - timedelta(back) for back in (2, 1, 0)]
        if week.new_due is not None:
            recorded = agreed_on or at.date() - timedelta(6)
            promise = Promise(promise.generation + 1, recorded, promise.amount, at.date() + timedelta(week.new_due))
        credited = round(promise.amount * week.paid / 100, 2)
        labels = () if run in silent_runs else week.notes or (_ordinary_note(week, rng),)
        notes = list(zip(sorted(rng.sample(recent, len(labels))), labels, strict=True))
        logged_on = rng.choice(recent) if week.logged else None
        agreed_on = logged_on or (notes[-1][0] if AGREED in labels else None)
        # Some cash lands before the log's three days, and then only the totals show it.
        in_log = credited > before and rng.random() < 0.6
        yield Snapshot(
            run=run,
            at=at,
            promise=promise,
            credited=credited,
            dispute_flag=week.flag,
            logged_payment=(rng.choice(recent), credited - before) if in_log else None,
            logged_renegotiation=logged_on,
            # The last run lists the newest note first, so that position is no guide to which is latest.
            notes=tuple(reversed(notes) if run == len(story.weeks) else notes),
        )
        before = credited


def _ordinary_note(week: Week, rng: Random) -> str:
    if week.paid == 100:
        return rng.choice((NO_REASON, IN_FLIGHT))
    if week.flag or week.logged:
        return rng.choice((NO_REASON, PO))
    return rng.choice((PO, PO, IN_FLIGHT, IN_FLIGHT, NO_REASON, NO_REASON, ASKED, *[SHORT] * (3 if week.paid else 0)))
