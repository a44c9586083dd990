"""What every generator hands back, and the random streams that it draws from."""

import json
from dataclasses import asdict, dataclass
from random import Random

DEFAULT_SEED = 2026
GOLD = "gold.jsonl"


def stream(seed: int, usecase: str, purpose: str) -> Random:
    """An independent stream. `Random` digests a string seed with SHA-512, so PYTHONHASHSEED plays no part."""
    return Random(f"{seed}/{usecase}/{purpose}")


@dataclass(frozen=True)
class Reading:
    """The true label of one piece of prose, exactly as it stands on the page."""

    question: str
    text: str
    subject: str | None
    label: str


@dataclass(frozen=True)
class Document:
    file: str
    id: str
    text: str
    answer: dict[str, object]
    readings: list[Reading]
    tags: set[str]  # only those that start with `wording:` depend on the bank
    facts: dict[str, object]

    def gold_line(self) -> str:
        gold = {
            "file": self.file,
            "id": self.id,
            "answer": self.answer,
            "readings": [asdict(reading) for reading in self.readings],
            "tags": sorted(self.tags),
            "facts": self.facts,
        }
        return json.dumps(gold, ensure_ascii=False, default=lambda moment: moment.isoformat()) + "\n"


def flagged(**cases: object) -> set[str]:
    """The names of the cases that hold, as tags."""
    return {name for name, holds in cases.items() if holds}


def section(heading: str, *lines: str, rule: int | None = None) -> str:
    """An underlined section. The underline is as long as the heading unless `rule` says otherwise."""
    return "\n".join([heading, "-" * (rule or len(heading)), *lines]) + "\n"
