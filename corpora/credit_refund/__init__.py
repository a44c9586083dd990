"""Sixty-four student accounts with 257 open credits."""

from collections.abc import Iterator

from corpora.bank import Bank
from corpora.credit_refund import gold, page, wording
from corpora.credit_refund.plan import accounts
from corpora.document import Document, stream


def documents(seed: int, bank: Bank) -> Iterator[Document]:
    for account in accounts(stream(seed, "credit_refund", "facts")):
        worded = [wording.word(note, account.earlier_run, bank) for note in account.notes.values()]
        texts = [text for text, _ in worded]
        yield Document(
            file=f"{account.reference}.md",
            id=account.reference,
            text=page.render(account, texts),
            answer=gold.answer(account),
            readings=list(gold.readings(account, texts)),
            tags=gold.tags(account) | {f"wording:{kind}" for _, kind in worded if kind},
            facts=gold.facts(account),
        )
