"""Seeded synthetic corpora, with gold answers worked out from the planted facts.

Nothing here imports the library, so a mistake in its rules cannot also become the expected answer.
"""

from collections.abc import Callable, Iterable

from corpora import credit_refund, interval_gap, option_clock, ptp_watch
from corpora.bank import Bank
from corpora.document import DEFAULT_SEED, GOLD, Document, stream

__all__ = ["DEFAULT_SEED", "GOLD", "USECASES", "build"]

_GENERATORS: dict[str, Callable[[int, Bank], Iterable[Document]]] = {
    "option_clock": option_clock.documents,
    "ptp_watch": ptp_watch.documents,
    "credit_refund": credit_refund.documents,
    "interval_gap": interval_gap.documents,
}
USECASES = tuple(_GENERATORS)


def build(usecase: str, bank: str = "main", seed: int = DEFAULT_SEED) -> dict[str, str]:
    """One corpus as file name -> text, including `gold.jsonl`.

    `bank` names a folder of `corpora/prose`, or is an absolute path. It changes the wording and no answer.
    """
    if usecase not in _GENERATORS:
        raise ValueError(f"unknown use case {usecase!r}; choose from {', '.join(USECASES)}")
    prose = Bank(bank, stream(seed, usecase, "prose"))
    documents = sorted(_GENERATORS[usecase](seed, prose), key=lambda document: document.file)
    files = {document.file: document.text for document in documents}
    return files | {GOLD: "".join(document.gold_line() for document in documents)}
