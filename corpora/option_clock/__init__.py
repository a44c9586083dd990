"""Fifty film-option registers."""

from collections.abc import Iterator

from corpora.bank import Bank
from corpora.document import Document, stream
from corpora.option_clock import gold, page
from corpora.option_clock.plan import registers


def documents(seed: int, bank: Bank) -> Iterator[Document]:
    for register in registers(stream(seed, "option_clock", "facts")):
        text, readings = page.render(register, bank)
        yield Document(
            file=f"{register.id}.txt",
            id=register.id,
            text=text,
            answer=gold.answer(register),
            readings=readings,
            tags=gold.tags(register),
            facts=gold.facts(register),
        )
