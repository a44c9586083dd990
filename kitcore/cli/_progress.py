"""How far a run has got, on standard error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike

from ._terminal import console


class Progress:
    """Files are counted until all are parsed. From then on the number of records is known."""

    def __init__(self) -> None:
        self.results: object = None
        self.done = 0
        self._opened = self._files = 0

    def counting(self, files: Iterable[PathLike[str]]) -> Iterator[PathLike[str]]:
        listed = list(files)
        self._files = len(listed)
        for file in listed:
            self._opened += 1
            yield file

    def __rich__(self) -> str:
        total = getattr(self.results, "total", None)
        if total is not None:
            return f"{self.done:,} of {total:,} records read"
        if not self._opened:
            return "Starting"
        read = f"; {self.done:,} records read" if self.done else ""
        return f"File {self._opened:,} of {self._files:,}{read}"

    @contextmanager
    def live(self) -> Iterator[None]:
        from rich.live import Live
        from rich.spinner import Spinner

        with Live(Spinner("dots", self), console=console(stderr=True), transient=True, redirect_stdout=False):
            yield
