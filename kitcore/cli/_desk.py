"""`kitcore history` and `kitcore correct`: the state file, as a desk uses it."""

import getpass
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from ..registry import chosen
from ..types import ConfigError, Result
from ._flags import State, UseCases, flag, switch
from ._output import Output, OutputFlags
from ._table import moved, print_runs, print_worklist, when
from ._terminal import counted, say

if TYPE_CHECKING:
    from .._history import History
    from ..store import Correction

Id = Annotated[str | None, Argument(metavar="[ID]", help="An entity's id, or the start of it.", show_default=False)]


def history(
    id: Id = None,
    *,
    state: State,
    as_of: Annotated[str | None, flag("WHEN", "List what is overdue at this time. Default: now.")] = None,
    everything: Annotated[bool, switch("--all", "List every entity's latest run, overdue or not.")] = False,
    recompute: Annotated[bool, switch("--recompute", "Judge stored runs again, and list what moved.")] = False,
    rulebook: Annotated[Path | None, flag("FILE", "The rulebook for --recompute. Default: the built-in one.")] = None,
    usecase: UseCases = None,
    shown: OutputFlags,
) -> None:
    """List overdue entities, or show one entity's runs."""
    if rulebook and not recompute:
        raise ConfigError("--rulebook changes stored verdicts only with --recompute. Add that, or drop it.")
    if as_of and (id or everything or recompute):
        raise ConfigError("--as-of is for the overdue list. Drop it, or drop ID, --all and --recompute.")
    output = Output(shown, keep=(state, rulebook))
    with _opened(state, usecase) as store:
        if recompute:
            results, title = store.recompute(rulebook, id=id), "Recomputed. Verdicts moved for these:"
            empty = "Recomputed. No verdict moved."
        elif id:
            results, title, empty = store.runs(id), "", ""
            if output.kind == "table":
                print_runs([run for run in results if run.changed or not shown.changed])
                for correction in store.corrections(id):
                    say(_described(correction))
                return
        elif everything:
            results, title, empty = store.worklist(), "", f"{state} holds no runs."
        else:
            results, title = store.overdue(as_of), "The next run is overdue for these. Each row is the last one read:"
            empty = f"No run is overdue. Entities stored: {store.count():,}; --all lists them."
    if usecase and not id:
        names = {each.name for each in chosen(usecase)}
        results = [result for result in results if result.usecase in names]
    if results and title and output.kind == "table":
        print(title, end="\n\n")
    with output:
        for result in results:
            # What moved here is not what moved since the run before, and --changed must not hide it.
            output.add(result.model_copy(update={"changed": True}) if recompute else result)
    if recompute and output.kind == "table":
        _print_revised(results)
    output.sum_up(empty, cost=False)


@dataclass
class Which:
    """What singles out a reading. `kitcore history ID` shows each one's."""

    ref: Annotated[str | None, flag("REF", "The passage, if there are several.", "--ref")] = None
    question: Annotated[str | None, flag("NAME", "The question, if the passage has several.")] = None
    subject: Annotated[str | None, flag("NAME", "What the reading is about, such as a credit.")] = None
    run_at: Annotated[str | None, flag("WHEN", "The run's day or time.")] = None


def correct(
    id: Id = None,
    label: Annotated[str | None, Argument(metavar="[LABEL]", help="The right label.", show_default=False)] = None,
    *,
    state: State,
    confirm: Annotated[bool, switch("--confirm", "The label that the reading has is right.")] = False,
    accept: Annotated[str | None, flag("CODE", "You have looked into this warning, and the answer stands.")] = None,
    export: Annotated[Path | None, flag("FILE", "Write all corrected passages as a file for --examples.")] = None,
    which: Which,
    author: Annotated[str | None, flag("NAME", "Who says so. Default: your login name.")] = None,
    usecase: UseCases = None,
) -> None:
    """Change or confirm a reading, or accept a warning. Later verdicts are recomputed."""
    asked = [bool(label), confirm, bool(accept)].count(True)
    if asked != bool(id) or not (id or export):
        raise ConfigError(
            "Give an ID with one of LABEL, --confirm and --accept CODE, or give --export FILE."
            " `kitcore history ID` shows the readings."
        )
    with _opened(state, usecase) as store:
        if id:
            author = _login() if author is None else author
            if accept:
                result = store.accept(id, accept, author=author, run_at=which.run_at)
            else:
                result = store.correct(id, label, author=author, **vars(which))
            print_worklist([result])
            say(_described(store.corrections(result.id, usecase=result.usecase)[-1]))
            _print_revised([result])
            if not result.revised:
                say("No verdict moved.")
        if export:
            say(f"Wrote {counted(store.export_examples(export), 'example')} to {export}. Use it with --examples.")


def _opened(state: str, usecase: list[str] | None) -> "History":
    from .._history import History

    return History(state, usecase=usecase)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):
        raise ConfigError("You have no login name here. Give --author NAME.") from None


def _described(made: "Correction") -> str:
    if made.accepted:
        what = f"accepted {made.accepted}"
    elif made.label == made.old_label:
        what = f"confirmed {made.question} as {made.label}"
    else:
        what = f"changed {made.question} from {made.old_label or 'no label'} to {made.label}"
    return f"{when(made.at)}: {made.author} {what}{f' for {made.subject}' if made.subject else ''}."


def _print_revised(results: list[Result]) -> None:
    for result in results:
        for change in result.revised:
            say(f"Revised {result.id} {when(change.run_at)}".rstrip() + f": {moved(change)}")
