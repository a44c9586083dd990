"""What one board works from: its files, its store and its readers. What it knows of any run is in the store."""

from __future__ import annotations

import getpass
import itertools
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import anyio
from anyio.from_thread import start_blocking_portal

from .. import Document, DocumentError, History, Kit, Model, Record, Result, Rulebook, registry
from .._options import Options, as_moment, model_entries
from .._sources import files_in
from ..extract import SchemaCase, SchemaParser
from ..formats import Loader
from ..types import LOCAL_READERS, ConfigError, PathLike, reader_name

LONGEST_PAGE = 1_000_000
# What opening the board leaves out, since that must cost nothing.
_PAID_OPTIONS = ("model", "api_base", "api_key", "limits", "cache", "extract", "batch", "calibration", "dry_run")


def run_key(run: Result) -> str:
    return run.run_at.isoformat() if run.run_at else ""


class _Opening(Kit):
    """A scheduled read may have had a rulebook, a model or an audit that the board has not, so its work stands."""

    _only_new = True


class Desk:
    """It holds what it opens in `exits`."""

    def __init__(self, paths: Iterable[PathLike], options: Options, exits: ExitStack) -> None:
        schema = options.get("schema")
        self.case = None if schema is None else SchemaCase(schema)
        self._entries = model_entries(options | {"schema": None})
        self.models = [reader_name(entry) for entry in self._entries if entry not in LOCAL_READERS]
        if self.models or not self.case:  # a schema's stored pages can be corrected with no model
            Kit(**options)  # misuse is reported now, not at the first press of a button
        chosen = [self.case] if self.case else registry.chosen(options.get("usecase"))
        self.usecases = {**registry.installed(), **{usecase.name: usecase for usecase in chosen}}
        self.as_of = options.get("as_of") or "now"
        self.loader = Loader(encoding=options.get("encoding"))
        self.author = "board"
        with suppress(KeyError, OSError):
            self.author = getpass.getuser()

        self._exits = exits
        scratch = Path(exits.enter_context(TemporaryDirectory(prefix="kitcore-board-")))
        self.temporary = not options.get("state")
        self.paths = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        self.traces = self._traces(options.get("trace"), scratch)
        self.samples = not self.paths and self.temporary
        if self.samples:
            self.paths = registry.samples_of(chosen or self.usecases.values())
            if not self.paths:
                raise ConfigError("There is no sample to show. Give the board its files, or a store with --state.")

        state = options.get("state") or scratch / "board.db"
        # One moment serves the board's life, so that a file read again gives the same run.
        fixed = {"state": state, "trace": self.traces["board"], "as_of": as_moment(options.get("as_of"))}
        self._options = cast(Any, options) | fixed | {"defer_reporting": True}
        named = [*self._options.values(), *map(registry.file_of, chosen)]
        self._own = [value for value in named if isinstance(value, str | os.PathLike)]
        self._kit: Kit | None = None
        self._reading = threading.Lock()
        if self.paths:
            anyio.run(self._open)
        self.history = exits.enter_context(History(state, usecase=options.get("usecase"), schema=schema))

    def _traces(self, trace: object, scratch: Path) -> dict[str, Path]:
        """The board adds to the trace that it is given. With no files of its own, it only shows that one."""
        given = Path(trace) if isinstance(trace, str | os.PathLike) else None
        for path in self.paths or filter(None, [given]):
            if not path.exists():
                raise ConfigError(f"{path} does not exist. Check the path.")
        if given is None:
            return {"board": scratch / "board.jsonl"}
        if self.paths and given.suffix != ".gz":
            return {"board": given}
        return {"given": given, "board": scratch / "board.jsonl"}

    async def _open(self) -> None:
        """Makes the store, and reads the files with the local readers alone. They cannot fill a schema."""
        if self.case:
            async with Kit(model="none", state=self._options["state"]):
                return
        local = [entry for entry in self._entries if entry in LOCAL_READERS]
        free = {name: value for name, value in self._options.items() if name not in _PAID_OPTIONS or not self.models}
        free["model"] = local or "embedded"
        async with _Opening(**free) as kit, kit.read_many(self.files()) as results:
            async for _ in results:
                pass

    def files(self) -> Iterator[os.PathLike[str]]:
        return files_in(self.paths, self._own)

    def read(self, files: Iterable[os.PathLike[str]]) -> list[Result]:
        """Put files to the configured readers.

        One Kit serves every press, one at a time. So the caps hold for the board's life, and a second tab finds the
        first one's readings.
        """
        if not self.models:
            raise ConfigError("No model is set. Start the board with --model, or set KITCORE_MODEL.")
        with self._reading:
            if self._kit is None:
                self._portal = self._exits.enter_context(start_blocking_portal())
                self._kit = self._exits.enter_context(self._portal.wrap_async_context_manager(Kit(**self._options)))
            return self._portal.call(_read, self._kit, files)

    def runs(self, usecase: str | None, id: str | None) -> list[Result]:
        """One entity's results, oldest first, and none for a mere start of an id."""
        with suppress(ConfigError):
            return [run for run in self.history.runs(id or "", usecase=usecase) if run.id == id]
        return []

    def source_of(self, run: Result) -> tuple[Path | None, Document | None]:
        """The given file that holds this run, and its page if that is text. A stored path is only ever compared."""
        trail = self.history.trail(run)
        name = os.path.basename(trail.file)
        for file in (file for file in self.files() if isinstance(file, Path) and file.name == name):
            if not trail.page and os.path.realpath(file) == os.path.realpath(trail.file):
                return file, None
            page = self._page(file, trail.page) if trail.page else None
            if page:
                return file, page if len(page.text) <= LONGEST_PAGE else None
        return None, None

    def _page(self, file: Path, digest: str) -> Document | None:
        with suppress(DocumentError):
            return next((page for page in self._pages(file) if page.digest == digest), None)
        return None

    def _pages(self, file: Path) -> Iterator[Document]:
        """The file's text, and then each way in which a schema may have been given its tables."""
        doc = self.loader.load(file, str(file))
        yield doc
        if self.case is None or not doc.tables:
            return
        for each_row, send_contacts in itertools.product((False, True), repeat=2):
            for found in SchemaParser(self.case, Rulebook(), each_row, send_contacts).parse(doc):
                if not isinstance(found.content, Record | DocumentError):
                    yield found.content.doc

    def without_keys(self, text: str) -> str:
        for entry in self._entries:
            # A short key is a local server's placeholder, and could be any word on the page.
            if isinstance(entry, Model) and entry.api_key and len(entry.api_key) > 10:
                text = text.replace(entry.api_key, "[key]")
        return text


async def _read(kit: Kit, files: Iterable[os.PathLike[str]]) -> list[Result]:
    async with kit.read_many(files) as results:
        return [result async for result in results]
