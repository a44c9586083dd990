"""What a use case declares of its tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from ._columns import Columns, Part, pattern_of, squash
from ._kinds import wanted
from ._survey import Finding, Survey


@dataclass(frozen=True)
class Shape:
    """How a record lies in tables. Columns go by the model's labels, and by `names` (see `Columns`).

    Rows with the same `by` and `when` fields are one record. A row of a second table that lacks `when` belongs to
    each record with its `by`. A file must have a column for each of `needs`, and is recognised by two of `marks`.
    `prose` names the part that holds notes, so that notes under an unknown name are not passed over in silence.
    `signs` does the same for optional fields, and an unknown column of yes and no may be the first of them.

    With `statuses`, an unread status, flag or event is a doubt, unless it is among the words that this gives for the
    record. `guess` may choose columns for what they hold, and `check` adds the use case's own findings to a survey.
    """

    model: type[BaseModel]
    _: KW_ONLY
    names: Mapping[str, str] = field(default_factory=dict)
    parts: Mapping[str, Part] = field(default_factory=dict)
    by: str = "id"
    when: Sequence[str] = ()
    needs: Sequence[str] = ()
    marks: Sequence[str] = ()
    prose: str | None = None
    signs: Collection[str] = ()
    statuses: Callable[[Any], Collection[str]] | None = None
    guess: Callable[[Survey], Mapping[str, str]] | None = None
    check: Callable[[Survey], Iterable[Finding]] | None = None

    @cached_property
    def columns(self) -> Columns:
        names = {}
        for name, want in wanted(self.model).items():
            if want.scalar or name in self.names:
                more = self.names.get(name, "")
                # A label that `names` lists too takes its rank from there.
                listed = set(map(pattern_of, re.split("[,;]", more)))
                labels = (label for label in map(squash, want.keys) if label not in listed)
                names[name] = ",".join([*labels, more])
        names |= {name: f"{squash(name)},{more}" for name, more in self.names.items() if name not in names}
        needed = set(self.needs).intersection(names) - {self.by}
        return Columns(names, self.parts, self.by, needed - set(self.when) or needed)
