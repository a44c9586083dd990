"""Fifty promises to pay, each seen at three weekly runs."""

from collections.abc import Iterator

from corpora.bank import Bank
from corpora.document import Document, stream
from corpora.ptp_watch import gold, page
from corpora.ptp_watch.plan import arrangements


def documents(seed: int, bank: Bank) -> Iterator[Document]:
    for arrangement in arrangements(stream(seed, "ptp_watch", "facts")):
        for snapshot, (answer, tags) in zip(arrangement.snapshots, gold.walk(arrangement.snapshots), strict=True):
            text, readings = page.render(arrangement, snapshot, bank)
            yield Document(
                file=f"{arrangement.id}-R{snapshot.run}.txt",
                id=arrangement.id,
                text=text,
                answer=answer,
                readings=readings,
                tags=tags,
                facts={"run": snapshot.run, "run_time": snapshot.at},
            )
