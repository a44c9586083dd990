"""Plans each account: its credits, its charges and the case planted in its notes."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

from corpora import names
from corpora.credit_refund import notes
from corpora.credit_refund.model import PAYEES, Account, Credit, Note
from corpora.credit_refund.notes import Plot

OPEN_LINES = (2,) * 4 + (3,) * 19 + (4,) * 19 + (5,) * 16 + (6,) * 6
PLOTS = (
    *[Plot("open"), Plot("closed_just_before"), Plot("closed_just_after")] * 6,
    *[Plot("open_twice"), Plot("closed"), Plot("closed_at_run"), Plot("reopened"), Plot("opened_late")] * 3,
    *[Plot(admits_nothing=True), Plot(out_of_order=True)] * 4,
    *[Plot(stop="counted")] * 3,
    Plot(stop="late"),
    *[Plot()] * 19,
)
_FUNDS = {
    "student": ("CARD PAYMENT - STUDENT SELF SERVICE", "CASHIER RECEIPT - STUDENT", "STUDENT HOUSING DEPOSIT"),
    "payer": ("EMPLOYER TUITION PLAN", "THIRD PARTY SPONSOR REMITTANCE", "STATE AGENCY GRANT"),
    "department": ("FACULTY BURSARY TRANSFER", "DEPARTMENT FEE WAIVER", "GRADUATE SCHOOL AWARD"),
}
_CHARGES = ("Tuition", "Housing", "Meal plan", "Laboratory fee", "Health cover")


def accounts(rng: Random) -> Iterator[Account]:
    plots, sizes = rng.sample(PLOTS, len(PLOTS)), rng.sample(OPEN_LINES, len(OPEN_LINES))
    for number, (plot, size) in enumerate(zip(plots, sizes, strict=True), 1):
        run = datetime(2026, 3, 9, tzinfo=UTC) + timedelta(minutes=rng.randrange(30 * 24 * 60))
        earlier_run = run.date() - timedelta(rng.randint(50, 62))
        references = [f"CR-{n:02}" for n in range(1, size + rng.choice((0, 1, 1, 2)) + 1)]
        still_open = sorted(rng.sample(references, size))
        closed = [reference for reference in references if reference not in still_open]
        planned = notes.plan(plot, run, still_open, closed, rng)
        credits = tuple(
            Credit(
                reference=reference,
                posted=earlier_run + timedelta(rng.randint(1, 24) if reference in still_open else -rng.randint(2, 12)),
                amount=Decimal(rng.randint(12_000, 480_000)) / 100,
                description=_description(reference, planned, rng),
                is_open=reference in still_open,
            )
            for reference in references
        )
        staff = [names.person(rng) for _ in range(3)]
        yield Account(
            reference=f"AR-2603-{number:04}",
            opened=run - timedelta(rng.randint(80, 110), minutes=rng.randrange(24 * 60)),
            run=run,
            earlier_run=earlier_run,
            bursar=names.person(rng),
            charges=_charges(credits, number % 8 == 0, rng),
            credits=credits,
            notes={f"N{position:02}": note for position, note in enumerate(planned, 1)},
            authors=tuple(rng.choice(staff) for _ in planned),
        )


def _description(reference: str, planned: list[Note], rng: Random) -> str:
    """The fund agrees with a stated payee about half the time: enough to tempt, too little to rely on."""
    payees = [value for note in planned for value in note.says.get(reference, ()) if value in PAYEES]
    return rng.choice(_FUNDS[payees[-1] if payees and rng.random() < 0.3 else rng.choice(PAYEES)])


def _charges(credits: tuple[Credit, ...], exceed: bool, rng: Random) -> dict[str, Decimal]:
    # Either above all the credits or below the open ones, so it is no matter which total they are compared with.
    total = sum(credit.amount for credit in credits if exceed or credit.is_open)
    items = rng.sample(_CHARGES, rng.randint(2, 4))
    low, high = (110, 190) if exceed else (30, 90)
    return {item: round(total * Decimal(rng.randint(low, high)) / 100 / len(items), 2) for item in items}
