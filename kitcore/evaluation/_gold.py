"""A folder's `gold.jsonl`: reading it, finding each line's result, and comparing their answers."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from ..types import WHOLE_ANSWER, ConfigError, Result

GOLD = "gold.jsonl"
_NOTHING = object()
# Kinds that JSON holds as text, or that can be spelled in several ways. A datetime is a date too, so it goes first.
_BY_VALUE: dict[type, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (datetime, date, time, Decimal)}


class Gold(BaseModel, coerce_numbers_to_str=True):
    """A line of `gold.jsonl`. Only the fields that `answer` has are graded."""

    file: str
    answer: dict[str, Any] | list[Any]
    id: str | None = None


class Difference(BaseModel):
    """A dotted path in the answer, with its value there and in the gold."""

    field: str
    got: Any = None
    want: Any = None


def parse_gold(text: str, where: object, kind: type[Gold] = Gold) -> list[Any]:
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            gold = kind.model_validate_json(line)
        except ValidationError:
            raise ConfigError(f'{where}, line {number}: expected {{"file": ..., "answer": {{...}}}}') from None
        if gold.answer == {}:
            raise ConfigError(f"{where}, line {number}: the answer has no field to grade.")
        lines.append(gold)
    if not lines:
        raise ConfigError(f"{where} is empty.")
    return lines


def read_gold(folder: Path, kind: type[Gold] = Gold) -> list[Any]:
    """The folder's own lines, or else those of its subfolders, with each file named from `folder`."""
    paths = [folder / GOLD] if (folder / GOLD).is_file() else sorted(folder.glob(f"*/{GOLD}"))
    if not paths:
        raise ConfigError(f'{folder} has no {GOLD}. Give it a line for each record: {{"file": ..., "answer": {{...}}}}')
    found = []
    for path in paths:
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeError:
            raise ConfigError(f"Cannot read {path}. Save it as UTF-8.") from None
        for gold in parse_gold(text, path, kind):
            if not (path.parent / gold.file).is_file():
                raise ConfigError(f"{path} names {gold.file}, which is not in that folder.")
            name = path.parent.relative_to(folder) / gold.file
            found.append(gold.model_copy(update={"file": name.as_posix()}))
    return found


def paired(gold: Sequence[Gold], by_file: Mapping[str, Sequence[Result]]) -> list[Result | None]:
    """Each line's result. In a file of many records they are paired by id or place, or else in order."""
    waiting: dict[tuple[str, str | None], deque[Result]] = defaultdict(deque)
    for file, results in by_file.items():
        for result in results:
            for name in {None, result.id, result.source.rpartition("#")[2]}:
                waiting[file, name].append(result)

    found: dict[int, Result] = {}
    taken: set[int] = set()
    # Lines with an id choose first, so that a line without one cannot take their result.
    for index, line in sorted(enumerate(gold), key=lambda pair: pair[1].id is None):
        results = by_file.get(line.file, ())
        is_whole_file = len(results) == 1 and (line.file, line.id) not in waiting
        queue = waiting[line.file, None if is_whole_file else line.id]
        while queue and id(queue[0]) in taken:
            queue.popleft()
        if queue:
            found[index] = queue.popleft()
            taken.add(id(found[index]))
    return [found.get(index) for index in range(len(gold))]


def wrong_fields(got: Any, want: Any, path: str = "") -> Iterator[Difference]:
    """Where an answer is not the gold's. The gold may leave out a model's fields, but no entry of a dict or list."""
    if isinstance(got, RootModel):
        got = got.root
    if isinstance(want, dict) and isinstance(got, BaseModel):
        names = {info.alias or name: name for name, info in type(got).model_fields.items()}
        parts = [(key, getattr(got, names.get(key) or key, _NOTHING), value) for key, value in want.items()]
    elif isinstance(want, dict) and isinstance(got, Mapping):
        given = {str(to_jsonable_python(key)): value for key, value in got.items()}
        parts = [(key, given.get(key, _NOTHING), want.get(key, _NOTHING)) for key in {**want, **given}]
    elif isinstance(want, list) and isinstance(got, list | tuple) and len(got) == len(want):
        parts = [(str(index), *pair) for index, pair in enumerate(zip(got, want, strict=True))]
    else:
        if not _same(got, want):
            yield Difference(field=path or WHOLE_ANSWER, got=_plain(got), want=_plain(want))
        return
    for key, given_part, wanted_part in parts:
        yield from wrong_fields(given_part, wanted_part, f"{path}.{key}" if path else key)


def _plain(value: Any) -> Any:
    return None if value is _NOTHING else to_jsonable_python(value, fallback=str)


def _same(got: Any, want: Any) -> bool:
    if got is _NOTHING or want is _NOTHING:
        return False
    if isinstance(got, bool) or isinstance(want, bool):
        return got is want
    if isinstance(got, set | frozenset) and isinstance(want, list):
        return len(got) == len(want) and all(any(_same(each, other) for each in got) for other in want)
    # An amount that was dumped to JSON is text, and a gold line may give a number as text.
    numeric = isinstance(got, int | float) or isinstance(want, int | float)
    kind = next((kind for kind in _BY_VALUE if isinstance(got, kind)), Decimal if numeric else None)
    if kind is None:
        return bool(_plain(got) == want)
    try:
        return bool(_BY_VALUE[kind].validate_python(_plain(got)) == _BY_VALUE[kind].validate_python(want))
    except ValidationError:
        return False
