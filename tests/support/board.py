"""Documents and a reader for the board's tests."""

import anyio

import kitcore

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b id=injected>bold</b> &amp; </pre></mark>"
BOUNCED = "PAY-5521 sent 2026-07-28, but it bounced and the fee is still unpaid"


def sample(usecase, name):
    return kitcore.load_usecase(usecase).folder / "sample" / name


def register(folder, name="OPT-101.txt"):
    """A sample register without its clerk's note, so that it has one passage at most."""
    text, _, _ = sample("option_clock", name).read_text().partition("Clerk Note")
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def promise(folder, note, name="promise.txt"):
    """The first sample promise, with this as its only note."""
    head, _, _ = sample("ptp_watch", "PTP-201-run1.txt").read_text().partition("Collector Notes")
    path = folder / name
    path.write_text(f'{head}Collector Notes\n---------------\n  2026-08-31  "{note}"\n', encoding="utf-8")
    return path


class Says:
    """Gives every passage one reading, and remembers what it was shown."""

    name = "test-model"

    def __init__(self, label, **reading):
        self.reading, self.seen = kitcore.Reading(label=label, **reading), []

    async def read(self, passages):
        self.seen += [passage.text for passage in passages]
        return [self.reading] * len(passages)


def store(sources, **options):
    async def read():
        async with kitcore.read_many(sources, **options) as results:
            return [result.raise_for_status() async for result in results]

    return anyio.run(read)
