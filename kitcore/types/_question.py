"""What is asked of the prose, and what comes back."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

from pydantic import BaseModel, ConfigDict

from ._errors import ConfigError
from ._evidence import Quote

LabelT = TypeVar("LabelT", bound=str)
PERSON = "person"
UNSURE = "unsure"
# Names a passage within its record: the question's name, the ref and the subject.
Slot = tuple[str, str, str | None]


class Example(NamedTuple):
    """A passage with its right label."""

    text: str
    label: str
    subject: str | None = None


def load_examples(path: Path) -> dict[str | None, list[Example]]:
    """The examples of a JSONL file, by question. A line has `label` and perhaps `question`, or `labels` by question."""
    found: dict[str | None, list[Example]] = {}
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot read the examples in {path}: {error}") from None
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                row = json.loads(line)
                for question, label in (row.get("labels") or {row.get("question"): row["label"]}).items():
                    if not (isinstance(row["text"], str) and isinstance(label, str)):
                        raise TypeError
                    found.setdefault(question, []).append(Example(row["text"], label, row.get("subject")))
            except (ValueError, KeyError, TypeError, AttributeError):
                raise ConfigError(f'{path}, line {number}: expected {{"text": ..., "label": ...}}') from None
    return found


@dataclass(frozen=True, eq=False)
class Question(Generic[LabelT]):
    """A closed enum with a meaning for each label.

    `neutral` is the label that changes nothing. `examples` may be a JSONL file; prompts quote the first of each label.
    `focus(text, subject)` gives the embedded reader the part of a passage that is about its subject, and
    `mark(text, subject)` gives the encoder all of it, with the subject made plain. `costly` labels close or pay out
    a case, and need more certainty. The passages of a `local` question go only to readers on this machine.
    """

    name: str
    ask: str
    _: KW_ONLY
    labels: Mapping[LabelT, str]
    neutral: LabelT
    examples: Sequence[Example | tuple[str, str]] | Path = ()
    focus: Callable[[str, str], str] | None = None
    mark: Callable[[str, str], str] | None = None
    costly: Collection[LabelT] = ()
    local: bool = False

    def __post_init__(self) -> None:
        if self.neutral not in self.labels:
            raise ConfigError(f"Question {self.name!r}: the neutral label {self.neutral!r} is not one of its labels.")
        if not set(self.costly) <= set(self.labels):
            raise ConfigError(f"Question {self.name!r}: costly= takes a list of its labels, not {self.costly!r}.")
        if UNSURE in self.labels:
            raise ConfigError(f"Question {self.name!r}: {UNSURE!r} is reserved, since any reader may answer it.")

    def __repr__(self) -> str:
        return f"Question({self.name!r})"

    @cached_property
    def labelled(self) -> tuple[Example, ...]:
        """The examples, loaded and checked."""
        if isinstance(self.examples, Path):
            found = load_examples(self.examples)
            examples = (*found.get(None, ()), *found.get(self.name, ()))
        else:
            examples = tuple(Example(*example) for example in self.examples)
        if unknown := {example.label for example in examples} - set(self.labels):
            raise ConfigError(f"Question {self.name!r} has examples of labels that it lacks: {sorted(unknown)}")
        return examples

    @cached_property
    def _members(self) -> dict[str, LabelT]:
        return {str(label): label for label in self.labels}


@dataclass(frozen=True, slots=True)
class Passage:
    """A span of the document put to a question. `ref` names the span within its record, such as a note id."""

    question: Question[Any]
    text: str
    subject: str | None = None
    ref: str = ""
    quote: Quote | None = None

    @property
    def slot(self) -> Slot:
        return self.question.name, self.ref, self.subject


class Reading(BaseModel):
    """A passage's label. A reader sets the first five fields as it can; `Reading()` means unsure."""

    model_config = ConfigDict(frozen=True)

    label: str | None = None
    sure: bool = True
    confidence: float | None = None
    # The labels that an unsure reader could not rule out. Empty means all of them.
    candidates: tuple[str, ...] = ()
    error: str | None = None

    reader: str = ""
    question: str = ""
    ref: str = ""
    subject: str | None = None
    text: str = ""
    quote: Quote | None = None
    # Every reader but the local ones that was given the passage, whether or not its label stands.
    sent_to: tuple[str, ...] = ()

    @property
    def settled(self) -> bool:
        return self.sure and self.label is not None

    @property
    def slot(self) -> Slot:
        return self.question, self.ref, self.subject

    def of(self, passage: Passage, **changes: Any) -> Reading:
        """This reading, with the passage that it is of."""
        where = {"question": passage.question.name, "ref": passage.ref, "subject": passage.subject}
        return self.model_copy(update={**where, "text": passage.text, "quote": passage.quote, **changes})


class Labels:
    """What `decide` knows of the prose: one label for each passage that `ask` gave."""

    __slots__ = ("_confirmed", "_labels")

    def __init__(self, labels: Mapping[Slot, str | None], confirmed: Iterable[Slot] = ()) -> None:
        self._labels = labels
        self._confirmed = frozenset(confirmed)

    def get(self, question: Question[LabelT], ref: str = "", subject: str | None = None) -> LabelT:
        """The passage's label, or the neutral one if it has none."""
        label = self._labels.get((question.name, ref, subject))
        return question._members.get(cast(str, label), question.neutral)

    def confirmed(self, question: Question[Any], ref: str = "", subject: str | None = None) -> bool:
        """Whether a person gave or confirmed that label."""
        return (question.name, ref, subject) in self._confirmed
