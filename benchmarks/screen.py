"""The benchmarks' terminal output."""

import sys

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table


class Screen:
    def __init__(self) -> None:
        # Names come from users' files, so nothing printed is read as markup.
        self._out = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200)
        self.progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))

    def say(self, text: str) -> None:
        self._out.print(text, soft_wrap=True)

    def table(self, title: str, rows: list[list[str]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left", title_style="bold", pad_edge=False)
        for number, heading in enumerate(rows[0]):
            table.add_column(heading, justify="right" if number else "left", overflow="fold")
        for row in rows[1:]:
            table.add_row(*row)
        if rows[1:]:
            self._out.print(table)
