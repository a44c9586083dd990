"""Documents with their gold answers: the bundled corpora, or a user's folder."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field

import corpora
import kitcore
from kitcore import evaluation

from . import banking77

ROOT = Path(__file__).resolve().parent.parent


class Gold(evaluation.Gold):
    """A line of `gold.jsonl`, with what a bundled corpus adds."""

    answer: dict[str, Any]
    tags: list[str] = Field(default=[])
    readings: list[dict[str, Any]] = Field(default=[])
    facts: dict[str, Any] = Field(default={})


@dataclass(frozen=True)
class Corpus:
    """`gold` is keyed by a name unique to each record. `texts` stand in for the files of the same name.

    A `borrowed` corpus is someone else's data, so a record of it keeps the figures alone.
    """

    usecase: kitcore.UseCase[Any, Any] | None
    gold: Mapping[str, Gold]
    folder: Path = ROOT
    texts: Mapping[str, str] = field(default_factory=dict)
    borrowed: bool = False
    # Its results with no reader, once they are known. Most floors start from them.
    unread: dict[str, kitcore.Result] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.usecase.name if self.usecase else "unrecognised"

    @property
    def files(self) -> list[str]:
        return sorted({gold.file for gold in self.gold.values()})

    def source(self, file: str) -> Path | kitcore.Document:
        return kitcore.Document(self.texts[file], source=file) if file in self.texts else self.folder / file

    def text(self, file: str) -> str:
        return self.texts[file] if file in self.texts else (self.folder / file).read_text("utf-8", "replace")

    def digest(self) -> str:
        parts = [gold.model_dump_json(include={"file", "answer"}).encode() for gold in self.gold.values()]
        for file in self.files:
            parts.append(self.texts[file].encode() if file in self.texts else (self.folder / file).read_bytes())
        return digest(parts)

    def chains(self) -> list[list[str]]:
        """Each entity's documents, in the order of the gold."""
        found: dict[str, list[str]] = {}
        for name, gold in self.gold.items():
            found.setdefault(gold.id or name, []).append(name)
        return list(found.values())

    def only(self, names: Iterable[str]) -> Self:
        wanted = set(names)
        return replace(self, gold={name: gold for name, gold in self.gold.items() if name in wanted})

    def first(self, limit: int | None) -> Self:
        """At least `limit` records, in whole files and whole histories."""
        taken: list[str] = []
        for chain in self.chains():
            if limit is None or len(taken) < limit:
                taken += chain
        files = {self.gold[name].file for name in taken}
        return self.only(name for name, gold in self.gold.items() if gold.file in files)

    def match(self, results: Iterable[kitcore.Result]) -> dict[str, kitcore.Result]:
        """Each gold line's result."""
        files = {file if file in self.texts else str(self.source(file)): file for file in self.files}
        by_file: dict[str, list[kitcore.Result]] = {}
        for result in sorted(results, key=lambda result: (len(result.source), result.source)):
            source = result.source if result.source in files else result.source.rpartition("#")[0]
            by_file.setdefault(files[source], []).append(result)
        found = evaluation.paired(list(self.gold.values()), by_file)
        return {name: result for name, result in zip(self.gold, found, strict=True) if result}


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]


def _named(lines: Sequence[Gold]) -> dict[str, Gold]:
    total, seen = Counter(gold.file for gold in lines), Counter[str]()
    named = {}
    for gold in lines:
        seen[gold.file] += 1
        named[gold.file if total[gold.file] == 1 else f"{gold.file}#{seen[gold.file]}"] = gold
    return named


def _on_disk(folder: Path, usecase: kitcore.UseCase[Any, Any] | None) -> Corpus:
    return Corpus(usecase, _named(evaluation.read_gold(folder, Gold)), folder)


def bundled(name: str, bank: str = "main") -> Corpus:
    if name not in corpora.USECASES:
        raise kitcore.ConfigError(f"{name} has no bundled corpus. Use {', '.join(corpora.USECASES)}, or add --corpus.")
    if bank == "main":
        return _on_disk(ROOT / "corpora" / "data" / name, kitcore.load_usecase(name))
    texts = corpora.build(name, bank)
    gold = evaluation.parse_gold(texts.pop(corpora.GOLD), name, Gold)
    return Corpus(kitcore.load_usecase(name), _named(gold), texts=texts)


def _banking77(folder: Path) -> Corpus:
    test = {f"test-{number:04}": row for number, row in enumerate(banking77.examples(folder / "test.csv"), 1)}
    gold = {name: Gold(file=name, answer={"intent": label}) for name, (_, label) in test.items()}
    texts = {name: text for name, (text, _) in test.items()}
    return Corpus(banking77.usecase(folder), gold, texts=texts, borrowed=True)


async def own(folder: Path, usecases: Sequence[str]) -> list[Corpus]:
    """A folder with a `gold.jsonl`, or one whose subfolders have, split by use case."""
    if list(usecases) == [banking77.NAME]:
        return [_banking77(folder)]
    whole = _on_disk(folder, None)
    chosen = {usecase.name: usecase for usecase in map(kitcore.load_usecase, usecases)}
    if len(chosen) == 1:
        return [replace(whole, usecase=next(iter(chosen.values())))]
    async with kitcore.read_many(map(whole.source, whole.files), model="none", usecase=[*chosen.values()]) as results:
        found = whole.match([result async for result in results])
    groups: dict[str | None, list[str]] = {}
    for name in whole.gold:
        groups.setdefault(found[name].usecase if name in found else None, []).append(name)
    return [
        replace(whole.only(names), usecase=(chosen.get(kind) or kitcore.load_usecase(kind)) if kind else None)
        for kind, names in groups.items()
    ]
