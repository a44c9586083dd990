"""A week of routine collector notes, each read alone. An unsure one counts as a review, whatever the rules would do."""

import kitcore
from corpora.bank import PROSE
from kitcore.evaluation import Rate
from kitcore.providers.local import local_reader
from kitcore.types import load_examples

NOTES = PROSE / "week.jsonl"


async def figures(reader: str) -> dict[str, Rate]:
    question = next(each for each in kitcore.load_usecase("ptp_watch").questions if each.name == "collector")
    notes = [note for group in load_examples(NOTES).values() for note in group]
    readings = await local_reader(reader, None).read([kitcore.Passage(question, note.text) for note in notes])
    pairs = list(zip(readings, notes, strict=True))
    return {
        "documents": Rate.among(reading.label == note.label for reading, note in pairs),
        "sent to review": Rate.among(not reading.settled for reading in readings),
        "wrong with status ok": Rate.among(reading.settled and reading.label != note.label for reading, note in pairs),
    }
