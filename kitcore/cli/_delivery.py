"""With `--state`, a result counts as reported only once the output that holds it is written."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from .._history import History
from ..store import is_url, turn_to_report
from ..types import KitError, Result
from ._output import Output


class _News(NamedTuple):
    """As much of a result as marks it reported, so that a long run holds no results."""

    usecase: str | None
    id: str | None
    run_at: datetime | None
    once: str | None

    @classmethod
    def of(cls, result: Result) -> "_News":
        return cls(result.usecase, result.id, result.run_at, result.once)


class Delivery:
    """Passes results to the output. Once-only actions wait until the end, where those still owed join them."""

    def __init__(self, output: Output, options: dict[str, Any]) -> None:
        self._output, self._state = output, options.get("state")
        self._known = {"usecase": options.get("usecase"), "schema": options.get("schema")}
        self._actions: list[Result] = []
        self._news: set[_News] = set()

    def add(self, result: Result) -> None:
        if self._state and result.changed and result.status != "failed":
            self._news.add(_News.of(result))
        if self._state and result.once and not result.already_reported:
            self._actions.append(result)
        else:
            self._output.add(result)

    @contextmanager
    def written(self) -> Iterator[None]:
        """However the block ends, what it finished is written, and only then marked."""
        stopped: BaseException | None = None
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            stopped = error
        with ExitStack() as exits:
            history = None
            if self._state and (is_url(self._state) or os.path.exists(self._state)):
                try:
                    history = exits.enter_context(History(self._state, **self._known))
                    self._gather(history, exits)
                except KitError as error:  # the results must still be written
                    stopped = stopped or error
            for result in self._actions:
                self._output.add(result)
            # The last run's file is worth more than an empty one.
            if self._output.total or not stopped:
                self._output.finish()
            if history and not isinstance(stopped, OSError):  # lines that went before a failed write may be lost too
                history.mark_reported(Result(source="", status="ok", **news._asdict()) for news in self._news)
        if stopped:
            raise stopped

    def _gather(self, history: History, exits: ExitStack) -> None:
        owed = [result for result in history.owed() if _News.of(result) not in self._news]
        self._news.update(map(_News.of, owed))
        self._actions += owed
        if self._state and self._actions:
            exits.enter_context(turn_to_report(self._state))
            self._actions = list(map(history.checked, self._actions))
