"""What the buttons do. Each gives the sentence that the page then shows, or raises the one that says why not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import ConfigError, Result
from ..types import NO_USAGE
from . import _values
from ._desk import Desk, run_key
from ._entity import Query, found, whole
from ._render import bill, token, value, words

_STALE = "That has changed since the page was loaded, so nothing was stored."


def on_entity(desk: Desk, query: Query, form: Query) -> str:
    runs, place = found(desk, query)
    run, history = runs[place], desk.history
    id, signed = run.id or "", {"author": desk.author, "usecase": run.usecase or ""}
    if "again" in form:
        return _read_again(desk, run)
    if "renew" in form:
        return f"Judged again. {_moved(history.renew(id, usecase=run.usecase), run)}"
    if "undo" in form:
        return f"Undone. {_moved(history.undo(id, whole(form, 'undo'), **signed), run)}"
    if "doubt" in form:
        result = history.settle(id, form["doubt"], way=whole(form, "way"), run_at=form.get("run") or None, **signed)
    elif "path" in form:
        result = _set_value(desk, run, form, signed)
    else:
        result = _label(desk, runs, form, signed)
    return f"Stored. {_moved(result, run)}"


def on_worklist(desk: Desk, form: Query) -> str:
    if "dismiss" in form:
        desk.history.dismiss(form["dismiss"])
        return "Dismissed. It is listed again if it fails again."
    results = desk.read(desk.files())
    _raise_trouble(results)
    return f"Read {len(results):,}: {_spent(results)}."


def _label(desk: Desk, runs: Sequence[Result], form: Query, signed: dict[str, Any]) -> Result:
    meant = [(run, each) for run in runs for each in run.readings if token(each) == form.get("reading")]
    if not meant:
        raise ConfigError(_STALE)
    run, reading = meant[-1]
    where: dict[str, Any] = {"ref": reading.ref, "question": reading.question, "subject": reading.subject}
    return desk.history.correct(run.id or "", form.get("label"), run_at=run.run_at, **where, **signed)


def _set_value(desk: Desk, run: Result, form: Query, signed: dict[str, Any]) -> Result:
    """A value that is sent back as it was shown is confirmed."""
    path, text, was = form["path"], form.get("text", ""), form.get("was", "")
    shown = {each.path: each.text for each in _values.values_of(desk, run)} if _values.is_filled(run) else {}
    if path not in shown or shown[path].split() != was.split():
        raise ConfigError(_STALE)
    return desk.history.set_value(run.id or "", path, None if text.split() == was.split() else text, **signed)


def _read_again(desk: Desk, run: Result) -> str:
    file, _ = desk.source_of(run)
    if file is None:
        raise ConfigError("The board was not given this document's file, or the file has changed since.")
    results = desk.read([file])
    _raise_trouble(results)
    own = [each for each in results if (each.usecase, each.id, run_key(each)) == (run.usecase, run.id, run_key(run))]
    outcome = _moved(own[0], run) if own else "The file no longer holds this run."
    return f"Read again: {_spent(results)}. {outcome}"


def _raise_trouble(results: Sequence[Result]) -> None:
    """Trouble in any record of the file, and not only in the one that is shown."""
    troubles = []
    for result in results:
        causes = [each.message for each in result.warnings if each.code in ("model_failed", "reader_skipped")]
        troubles += [result.error] if result.error else causes[:1]
    if troubles:
        which = f" for {len(troubles):,} of {len(results):,} records" if len(results) > 1 else ""
        raise ConfigError(f"The reading failed{which}: {troubles[0].rstrip('.')}. Spent: {_spent(results)}.")


def _spent(results: Sequence[Result]) -> str:
    return bill(sum((result.usage for result in results), NO_USAGE))


def _moved(result: Result, shown: Result) -> str:
    here = [change for change in result.revised if change.run_at == shown.run_at]
    moved = "; ".join(f"{words(c.field)}: {value(c.old)} \u2192 {value(c.new)}" for c in here)
    said = f"Changed: {moved}." if moved else "This verdict is the same."
    return f"{said} Other runs' verdicts changed." if len(here) < len(result.revised) else said
