"""What one board works from: its files, its store and its readers."""

from __future__ import annotations

import getpass
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from .. import Document, DocumentError, History, Kit, Model, Passage, Reading, Result, registry
from .._options import Options, model_entries
from ..formats import Loader, walk
from ..types import LOCAL_READERS, PERSON, ConfigError, PathLike, reader_name

LONGEST_PAGE = 200_000
NOT_MODELS = frozenset({PERSON, *LOCAL_READERS})
_FREE_OPTIONS = ("usecase", "rulebook", "as_of", "examples", "concurrency")
RunKey = tuple[str | None, str | None, str]


def run_key(run: Result) -> RunKey:
    return run.usecase, run.id, run.run_at.isoformat() if run.run_at else ""


class _Stored:
    """Answers with models' stored readings, so that opening the board replaces none with the embedded reader's."""

    name = "none"

    def __init__(self, runs: Iterable[Result]) -> None:
        paid = (r for run in runs for r in run.readings if r.reader not in NOT_MODELS)
        self._known = {(r.question, r.subject, r.text): r for r in paid if r.settled}

    async def read(self, passages: Sequence[Passage]) -> list[Reading]:
        return [self._known.get((p.question.name, p.subject, p.text), Reading()) for p in passages]


class Desk:
    history: History

    def __init__(self, paths: Iterable[PathLike], options: Options, scratch: Path) -> None:
        Kit(**options)  # misuse is reported now, not at the first press of a button
        if options.get("schema"):
            raise ConfigError("The board shows use cases, so schema= cannot apply.")
        self._options, self._entries = options, model_entries(options)
        chosen = registry.chosen(options.get("usecase"))
        self.usecases = {**registry.installed(), **{usecase.name: usecase for usecase in chosen}}
        self.models = [reader_name(entry) for entry in self._entries if not isinstance(entry, str)]
        self.as_of = options.get("as_of") or "now"
        self.temporary = not options.get("state")
        self._state = options.get("state") or scratch / "board.db"
        self.author = "board"
        with suppress(KeyError, OSError):
            self.author = getpass.getuser()

        given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        name = options.get("trace")
        trace = Path(name) if name and not callable(name) else None
        if missing := [path for path in given or filter(None, [trace]) if not path.exists()]:
            raise ConfigError(f"{missing[0]} does not exist. Check the path.")
        # A trace that exists is evidence, so the board's own spans go elsewhere.
        self.given_trace = trace if trace and trace.exists() else None
        self.own_trace = trace if trace and not self.given_trace else scratch / "board.jsonl"
        self.samples = not given and self.temporary
        if self.samples:
            folders = (usecase.folder / "sample" for usecase in chosen or self.usecases.values() if usecase.folder)
            given = [folder for folder in folders if folder.is_dir()]

        self._stamps = {str(file): _stamp(str(file)) for path in given for file in walk(path)}
        self._files: dict[RunKey, str] = {}
        self._records = Counter[str]()
        # Failures have no entity to be stored under.
        self.failed: list[Result] = []
        # Runs that this board stored first and has shown to no model.
        self.unsent: set[RunKey] = set()

    async def open(self) -> None:
        """Read the files with the embedded reader alone, whatever model is set: opening a page must cost nothing."""
        free = cast(Any, {name: value for name, value in self._options.items() if name in _FREE_OPTIONS})
        files, stored = list(map(Path, self._stamps)), list[Result]()
        if files or self.temporary:
            async with Kit(**free, model="none", state=self._state):
                pass  # makes the store
        self.history = History(self._state, usecase=self._options.get("usecase"))
        if not files:
            return
        if self.history.count():
            async with Kit(**free, model="none") as kit, kit.read_many(files) as results:
                entities = {(result.usecase, result.id) async for result in results}
            stored = [run for usecase, id in entities for run in self.runs(usecase, id)]
        readers = [_Stored(stored)] * bool(stored) + ["none" if self._entries == ["none"] else "embedded"]
        await self._read(files, free | {"model": readers})
        self.unsent = self._files.keys() - set(map(run_key, stored))

    async def read_again(self, file: str) -> list[Result]:
        """Put one of the given files to the configured readers."""
        self.unsent -= {key for key, source in self._files.items() if source == file}
        self.failed = [result for result in self.failed if self._file_named(result.source) != file]
        return await self._read([Path(file)], self._options, keep=True)

    async def _read(self, files: list[Path], options: Any, *, keep: bool = False) -> list[Result]:
        kept, records = [], Counter[str]()
        kit = Kit(**options | {"state": self._state, "trace": self.own_trace})
        async with kit, kit.read_many(files) as results:
            async for result in results:
                records[file := self._file_named(result.source)] += 1
                if result.status == "failed":
                    self.failed.append(result)
                else:
                    self._files[run_key(result)] = file
                kept += [result] * keep
        self._records = Counter({**self._records, **records})
        return kept

    def _file_named(self, source: str) -> str:
        return source if source in self._stamps else source.rpartition("#")[0]

    def runs(self, usecase: str | None, id: str | None) -> list[Result]:
        """One entity's results, oldest first, and none for a mere start of an id."""
        with suppress(ConfigError):
            return [run for run in self.history.runs(id or "", usecase=usecase) if run.id == id]
        return []

    def file_of(self, run: Result) -> tuple[str | None, int]:
        """The given file that holds this run, and how many records it has. A stored path is never opened."""
        file = self._files.get(run_key(run))
        if file is None or file not in self._stamps or _stamp(file) != self._stamps[file]:
            return None, 0
        return file, self._records[file]

    def page_of(self, run: Result) -> Document | None:
        file, records = self.file_of(run)
        with suppress(DocumentError):
            doc = Loader().load(Path(file), file) if file and records == 1 else None
            if doc and 0 < len(doc.text) <= LONGEST_PAGE:
                return doc
        return None

    def without_keys(self, text: str) -> str:
        for entry in self._entries:
            # A short key is a local server's placeholder, and could be any word on the page.
            if isinstance(entry, Model) and entry.api_key and len(entry.api_key) > 10:
                text = text.replace(entry.api_key, "[key]")
        return text


def _stamp(file: str) -> tuple[int, int, int] | None:
    """Differs once the file does, as when tomorrow's export takes its name."""
    with suppress(OSError):
        found = os.stat(file)
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None
