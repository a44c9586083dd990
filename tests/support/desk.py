"""Documents of each use case, built from their facts, and a reader that is told the labels."""

import re
from datetime import date, datetime, timedelta

import kitcore

CONTACT = (
    "Name           : Ottilie Placeholder\n"
    "E-mail         : o.placeholder@example.org\n"
    "Phone          : +1 202 555 0163\n"
    "Address        : 77 Specimen Road, Sampleford\n"
    "Account number : 5521-908344"
)


class Told:
    """Gives a passage the label whose key is in its text, else the neutral one. `None` means unsure.

    A key may also be `(question, subject, words)`.
    """

    local = True

    def __init__(self, labels=None):
        self.labels, self.seen = labels or {}, []

    async def read(self, passages):
        self.seen += passages
        return [kitcore.Reading(label=self._label(passage)) for passage in passages]

    def _label(self, passage):
        for key, label in self.labels.items():
            *about, words = key if isinstance(key, tuple) else (key,)
            fits = label is None or label in passage.question.labels
            if words in passage.text and fits and about in ([], [passage.question.name, passage.subject]):
                return label
        return str(passage.question.neutral)


async def read(source, labels=None, **options):
    return await kitcore.read(source, model=Told(labels), **options)


async def read_all(sources, labels=None, **options):
    async with kitcore.read_many(sources, model=Told(labels), **options) as results:
        return sorted([result async for result in results], key=lambda result: str(result.run_at))


def codes(result):
    return {warning.code for warning in result.warnings}


def page(sections):
    return "\n".join(f"{title}\n{'-' * len(title)}\n{body}\n" for title, body in sections.items() if body is not None)


def sections(text):
    """A page of either style, as (heading, body) pairs."""
    marked = re.sub(r"(?m)^(.+)\n-{3,}$", r"# \1", text)
    return [(title, body.strip("\n")) for title, body in re.findall(r"(?ms)^#+ (.+?)\n(.*?)(?=^#+ |\Z)", marked)]


def register(*extensions, granted="2025-03-10", term="12 months", as_of="2026-01-05", status="live", **more):
    return page(
        {
            "Register": "OPT-7",
            "Property": '"Café Winter" -- novel',
            "Rights Holder": "Larchmont Press Limited",
            "Grantee": "Example Pictures LLC",
            "Register As Of": as_of,
            "Option Granted": granted and f"{granted} (signed copy)",
            "Clock Basis": "grant_date",
            "Initial Option Period": term,
            **{f"Extension {name}": body for name, body in zip(("One", "Two", "Three"), extensions, strict=False)},
            **{name.replace("_", " "): body for name, body in more.items()},
            "Register Status": status,
        }
    )


def extension(act, line, months=6, recorded="exercised 2025-12-01"):
    return f"{months} months, perfected by {act}\nrecorded: {recorded}" + (f"\n{act}: {line}" if line else "")


def run_day(run):
    return date(2026, 6, 1) + timedelta(weeks=run - 1)


def promise(
    run=1, *notes, amount="8,000.00", credited="0.00", due="2026-05-28", flag="not set", generation=1, log=None
):
    day = run_day(run)
    return page(
        {
            "Arrangement": f"Arrangement : PTP-7\nScheduled run : {day} 07:00 UTC (run {run})\n"
            f"Promise generation : {generation}\nPromised amount : {amount} USD\nPromised by : {due}",
            "Cash Position": f"Credited against the promise : {credited} USD\n"
            f"Dispute flag on the billing ledger: {flag}",
            "Activity Log": log or "  no entries",
            "Account Contact": CONTACT,
            "Collector Notes": "\n".join(note if note[0] == " " else f'  {day}  "{note}"' for note in notes),
        }
    )


def account(*notes, credits=(("CR-01", "900.00", "open"), ("CR-02", "3,100.00", "open")), charges="1,000.00"):
    """A note is its text, recorded on successive days, or (time, text)."""
    timed = [note if isinstance(note, tuple) else (f"2026-04-{n:02}T09:30Z", note) for n, note in enumerate(notes, 1)]
    rows = "\n".join(
        f"| {ref} | {amount} | SPONSOR WIRE, REFUND TO PAYER | {state} |" for ref, amount, state in credits
    )
    return (
        "# Student account\n\nAccount reference: AR-550172\nRefund run staged: 2026-04-20T12:00Z\n"
        "Bursar named for this run: Q. Figmentson\nCountersignature threshold: USD 3,000.00\n\n"
        f"## Posted charges\n\n| item | amount (USD) |\n|---|---|\n| Laboratory levy | {charges} |\n\n"
        f"## Posted credits\n\n| credit | amount (USD) | posting description | status |\n|---|---|---|---|\n{rows}\n\n"
        "## Account notes\n"
    ) + "".join(
        f"\n### N{n:02}\nrecorded: {when}\nby: Z. Mockridge, refunds desk\nnote: {text}\n"
        for n, (when, text) in enumerate(timed, 1)
    )


def meter(run=1, flags="", *reasons, expected=48, close="2026-02-13 12:00", lag=4, value="0.410", **more):
    """`flags` are the day's first; the rest are A."""
    flags = flags.ljust(48, "A")
    cells = [f"{value} {flag}" if flag != "-" else "" for flag in flags]
    taken = datetime(2026, 2, 11, 6) + timedelta(hours=8 * (run - 1))
    return page(
        {
            "Service Point": "Service point : SP-7\nChannel : E1\nInterval length : 30 minutes\n"
            f"Intervals expected : {expected}\nFlow date : 2026-02-10",
            "Settlement Terms": f"Settlement close : {close}\nRe-poll recovery lag on file : {lag} hours",
            "Completeness Position": f"Snapshot taken : {taken:%Y-%m-%d %H:%M} (run {run})",
            "Interval Register": "Hour :00 :30\n"
            + "\n".join(f"{hour:02} {cells[2 * hour]} {cells[2 * hour + 1]}" for hour in range(24)),
            "Quarantine reasons": "\n".join(reasons) or None,
            "Customer Contact": CONTACT,
            **{name.replace("_", " "): body for name, body in more.items()},
        }
    )


# One document of each kind whose answer turns on its prose, and the labels for that prose.
DOCUMENTS = {
    "option_clock": register(
        extension("payment", "the producer's fee cleared by wire on 2025-12-01 under the bank's reference WT-80412"),
        extension("notice", "hand-delivered on 2026-01-02 at the front desk of the offices of Larchmont Press Limited"),
        Suspension="2025-05-02 to 2025-05-12, studio flood",
        Clerk_Note="Nothing to add.",
    ),
    "ptp_watch": promise(
        1,
        "Their buyer rang back about the delivery of 2026-05-20 and says they won't pay for the broken crates",
        amount="26,500.00",
        credited="1,200.00",
        log="  2026-05-30  PAYMENT  1,200.00 USD credited",
    ),
    "credit_refund": account(
        "The registrar's check came back clean, so there is no longer any reason to sit on CR-01 and it may go out.",
        "The sponsor's letter says that anything left over on CR-02 is theirs.",
    ),
    "interval_gap": meter(
        1,
        "AMQQAQ",
        "01:00-01:30 Q the meter's supply was cut at 01:00 by the fitter and so nothing at all was measured",
        "02:30 Q held in the queue",
        Operational_Notes="02:30 shift change, ladder left in the van",
    ),
}
LABELS = {
    "reference WT-80412": "paid",
    "offices of Larchmont Press Limited": "served_on_holder",
    "won't pay for the broken crates": "DISPUTE_OPEN",
    "CR-01 and it may go out": "release",
    "is theirs": "payer",
    "nothing at all was measured": "UNRECOVERABLE",
}


async def assert_as_clean(name, source, **options):
    """The source gives the clean document's answer, from the same passages."""
    clean, result = await read(DOCUMENTS[name], LABELS), await read(source, LABELS, **options)
    assert (result.error, result.status, result.usecase, result.id) == (None, "ok", name, clean.id)
    assert result.answer == clean.answer
    said = [sorted((each.label, " ".join(each.text.split())) for each in r.readings) for r in (result, clean)]
    assert said[0] == said[1]
