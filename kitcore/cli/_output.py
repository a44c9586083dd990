"""Where results go: a table, CSV or JSON lines on standard output, or a file."""

import io
import os
import stat
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated, Any, TextIO

from typer import Option

from ..types import NO_USAGE, ConfigError, Result, StoreError
from ..worklist import priority, write_csv, write_xlsx
from ._flags import flag, switch
from ._table import print_worklist
from ._terminal import bill, complain, counted, escaped, say


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


@dataclass
class OutputFlags:
    format: Annotated[Format, Option(help="jsonl prints each result as it finishes.")] = Format.TABLE
    out: Annotated[Path | None, flag("FILE", "Write to a .csv, .xlsx or .jsonl file instead.")] = None
    changed: Annotated[bool, switch("--changed", "Only what moved since the previous run, and failures.")] = False


class Output:
    """JSON lines leave at once. The rest is held, to be sorted and written by `finish`."""

    def __init__(self, flags: OutputFlags, *, keep: tuple[str | Path | None, ...] = ()) -> None:
        """`keep` names the files that --out must not replace."""
        self._path, self._only_changed = flags.out, flags.changed
        self.kind = _kind_of(flags.out, flags.format, keep) if flags.out else flags.format.value
        self._stream = None if self._path or self.kind == "table" else data_stream()
        self._held: list[Result] = []
        self._statuses, self._usage, self._unchanged = Counter[str](), NO_USAGE, 0

    @property
    def total(self) -> int:
        return self._statuses.total()

    @property
    def fills_terminal(self) -> bool:
        """Whether results appear on the screen as they finish, which is progress enough."""
        return self.kind == "jsonl" and not self._path and sys.stdout.isatty()

    @property
    def status(self) -> int:
        return int(self._statuses["failed"] > 0)

    def add(self, result: Result) -> None:
        self._statuses[result.status] += 1
        self._usage += result.usage
        if self._path and result.error:
            complain(result.error)
        if self._only_changed and not result.changed:
            self._unchanged += 1
        elif self.kind == "jsonl":
            print(escaped(result.model_dump_json()), file=self._lines(), flush=True)
        else:
            self._held.append(result)

    def _lines(self) -> TextIO:
        if self._stream is None:
            assert self._path is not None
            self._stream = self._path.open("w", encoding="utf-8", newline="")
        return self._stream

    def finish(self) -> None:
        """Returns only once everything is written."""
        if self._path:
            self._save(self._path)
            return
        if self.kind == "table":
            print_worklist(self._held)
        elif self.kind == "csv":
            write_csv(sorted(self._held, key=priority), self._lines())
        _sync(sys.stdout)

    def _save(self, path: Path) -> None:
        if self.kind == "jsonl":
            _sync(self._lines())
            self._lines().close()
            return
        # Written beside the file and then moved, so that nobody opens half a worklist.
        target = path.resolve()
        draft = target.with_name(f".{os.getpid()}.{target.name}")
        results = sorted(self._held, key=priority)
        try:
            with draft.open("wb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                if self.kind == "xlsx":
                    write_xlsx(results, file)
                else:  # without the byte-order mark, Excel takes UTF-8 for the local code page
                    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
                    write_csv(results, text)
                    text.detach()
                _sync(file)
            draft.replace(target)
        except (OSError, ConfigError) as error:
            print_worklist(results)
            why = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise StoreError(f"Cannot write {path}: {why}. The results are printed instead.") from None
        finally:
            with suppress(OSError):
                draft.unlink()

    def sum_up(self, empty: str, *, cost: bool = True) -> None:
        """A closing line, unless standard output is for a program."""
        if not self.total:
            (say if self.kind == "table" else complain)(empty)
        elif self._path or self.kind == "table":
            names = {"ok": "ok", "review": "to review", "failed": "failed"}
            counts = ", ".join(f"{self._statuses[s]:,} {name}" for s, name in names.items() if self._statuses[s])
            hidden = f"; {self._unchanged:,} unchanged and left out" if self._unchanged else ""
            say(f"{counted(self.total, 'result')}: {counts}{hidden}. {bill(self._usage) if cost else ''}")
            if self._path:
                say(f"Written to {self._path}.")


def _sync(file: IO[Any]) -> None:
    """A full disk may refuse what a file's buffers have already taken."""
    file.flush()
    with suppress(io.UnsupportedOperation):  # it is no file at all
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            os.fsync(file.fileno())


def data_stream() -> TextIO:
    """Standard output as UTF-8 with its line ends untouched, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    return sys.stdout


def refuse_overwrite(name: str, path: Path, keep: tuple[str | Path | None, ...]) -> None:
    if any(os.path.realpath(other) == os.path.realpath(path) for other in keep if other):
        raise ConfigError(f"{name} would write to {path}, which this command also uses. Name another file.")


def _kind_of(path: Path, asked: Format, keep: tuple[str | Path | None, ...]) -> str:
    """Checked before the run, so that nothing is paid for that cannot be saved."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("csv", "xlsx", "jsonl"):
        raise ConfigError(f"--out takes a .csv, .xlsx or .jsonl file, not {path}.")
    if asked not in (Format.TABLE, kind):
        raise ConfigError(f"--format {asked} contradicts --out {path}. Drop --format.")
    refuse_overwrite("--out", path, keep)
    folder = path.resolve().parent
    replaceable = not path.exists() or (path.is_file() and os.access(path, os.W_OK))
    if not (replaceable and folder.is_dir() and os.access(folder, os.W_OK)):
        raise ConfigError(f"Cannot write {path}. Check that its folder exists and that both can be written.")
    return kind
