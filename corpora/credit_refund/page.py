"""Lays out an account as Markdown."""

from corpora.credit_refund.model import THRESHOLD, Account, Credit

_MOMENT = "%Y-%m-%dT%H:%MZ"
_TERM = "2026 spring term"


def _row(credit: Credit) -> str:
    status = "open" if credit.is_open else "closed at an earlier run"
    return f"| {credit.reference} | {credit.posted} | {credit.amount:,.2f} | {credit.description} | {status} |"


def render(account: Account, texts: list[str]) -> str:
    header = [
        f"Account reference: {account.reference}",
        f"Term: {_TERM}",
        f"Account opened: {account.opened:{_MOMENT}}",
        f"Refund run staged: {account.run:{_MOMENT}}",
        f"Earlier refund run on this account: {account.earlier_run}",
        f"Bursar named for this run: {account.bursar}",
        f"Countersignature threshold: USD {THRESHOLD:,.2f}",
    ]
    charges = [f"| {item}, {_TERM} | {amount:,.2f} |" for item, amount in account.charges.items()]
    credits = ["| credit | posted | amount (USD) | posting description | status |", "|---|---|---|---|---|"]
    notes = [
        f"### {note_id}\nrecorded: {note.at:{_MOMENT}}\nby: {author}, student accounts\nnote: {text}"
        for (note_id, note), author, text in zip(account.notes.items(), account.authors, texts, strict=True)
    ]
    blocks = [
        f"# Student account -- {account.reference}",
        "Made-up test data. No student, payer or college on this page exists.",
        "\n".join(header),
        "## Posted charges",
        "\n".join(["| item | amount (USD) |", "|---|---|", *charges]),
        "## Posted credits",
        "\n".join([*credits, *map(_row, account.credits)]),
        "## What this worksheet is for",
        "It prepares the open credits for the bursar's decision and moves no money by itself.",
        "## Account notes",
        *notes,
    ]
    return "\n\n".join(blocks) + "\n"
