"""Deals labelled sentences from a prose bank."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

PROSE = Path(__file__).parent / "prose"


@dataclass(frozen=True)
class Line:
    """One line of a bank file. Each file uses only some of the fields."""

    text: str
    label: str = ""
    misleading: bool = False
    kind: str = ""
    A: dict[str, str] = field(default_factory=dict)
    B: dict[str, str] | None = None


class Bank:
    def __init__(self, name: str, rng: Random) -> None:
        self._folder = PROSE / name
        if not self._folder.is_dir():
            raise ValueError(f"no prose bank at {self._folder}")
        self._rng = rng
        self._lines: dict[str, list[Line]] = {}
        self._uses: Counter[str] = Counter()

    def draw(self, topic: str, *fits: Callable[[Line], bool]) -> Line | None:
        """A line that passes the first test that any line passes. None repeats until its pool is used up."""
        for fit in fits:
            if pool := [line for line in self._load(topic) if fit(line)]:
                fewest = min(self._uses[line.text] for line in pool)
                line = self._rng.choice([line for line in pool if self._uses[line.text] == fewest])
                self._uses[line.text] += 1
                return line
        return None

    def labelled(self, topic: str, label: str, prefer: Callable[[Line], bool] = lambda _: True) -> Line:
        """A line with this label, and of the preferred sort if the bank has one."""
        line = self.draw(topic, lambda line: line.label == label and prefer(line), lambda line: line.label == label)
        if line is None:
            raise ValueError(f"{self._folder / topic}.jsonl has no line labelled {label}")
        return line

    def _load(self, topic: str) -> list[Line]:
        if topic not in self._lines:
            path = self._folder / f"{topic}.jsonl"
            if not path.is_file():
                raise ValueError(f"the prose bank lacks {path}")
            rows = [json.loads(row) for row in path.read_bytes().splitlines() if row.strip()]
            # A line break or stray space in a sentence would not survive the page's layout.
            self._lines[topic] = [Line(**row | {"text": " ".join(row["text"].split())}) for row in rows]
        return self._lines[topic]
