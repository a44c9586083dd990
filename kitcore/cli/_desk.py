"""`kitcore history`, `correct`, `prune` and `forget`: the state file, as a desk uses it."""

import getpass
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._history import History
from ..extract import SchemaCase
from ..registry import chosen, load_schema
from ..store import Correction, OpenDoubt
from ..types import ConfigError, Result
from ._flags import Schema, State, UseCases, flag, switch
from ._output import Output, OutputFlags
from ._table import moved, print_runs, print_worklist, shown_value, when
from ._terminal import counted, say

Id = Annotated[str | None, Argument(metavar="[ID]", help="An entity's id, or the start of it.", show_default=False)]


@dataclass
class StoreFlags:
    """The store, and the classes that it does not hold."""

    state: State
    usecase: UseCases = None
    schema: Schema = None

    def open(self) -> History:
        return History(self.state, usecase=self.usecase, schema=load_schema(self.schema) if self.schema else None)

    def names(self) -> set[str]:
        names = {each.name for each in chosen(self.usecase)}
        return names | {SchemaCase(load_schema(self.schema)).name} if self.schema else names


def history(
    id: Id = None,
    *,
    stored: StoreFlags,
    as_of: Annotated[str | None, flag("WHEN", "List what is overdue at this time. Default: now.")] = None,
    everything: Annotated[bool, switch("--all", "List every entity's latest run, overdue or not.")] = False,
    failed: Annotated[bool, switch("--failed", "List what failed the last time that its file was read.")] = False,
    recompute: Annotated[bool, switch("--recompute", "Judge stored runs again, and list what moved.")] = False,
    rulebook: Annotated[Path | None, flag("FILE", "The rulebook for --recompute. Default: the built-in one.")] = None,
    shown: OutputFlags,
) -> None:
    """List overdue entities, or show one entity's runs."""
    if rulebook and not recompute:
        raise ConfigError("--rulebook changes stored verdicts only with --recompute. Add that, or drop it.")
    if as_of and (id or everything or recompute or failed):
        raise ConfigError("--as-of is for the overdue list. Drop it, or drop ID, --all, --failed and --recompute.")
    if failed and (id or everything or recompute):
        raise ConfigError("--failed is a list of its own. Drop it, or drop ID, --all and --recompute.")
    output = Output(shown, keep=(stored.state, rulebook))
    with stored.open() as store:
        if recompute:
            results, title = store.recompute(rulebook, id=id), "Recomputed. Verdicts moved for these:"
            empty = "Recomputed. No verdict moved."
        elif id:
            results, title, empty = store.runs(id), "", ""
            if output.kind == "table":
                print_runs([run for run in results if run.changed or not shown.changed])
                _print_trail(store, results[-1])
                return
        elif everything:
            results, title, empty = store.worklist(), "", f"{stored.state} holds no runs."
        elif failed:
            results, title, empty = store.failures(), "", "Nothing failed the last time that it was read."
        else:
            results, title = store.overdue(as_of), "The next run is overdue for these. Each row is the last one read:"
            empty = f"No run is overdue. Entities stored: {store.count():,}; --all lists them."
        failures = 0 if failed or recompute else len(store.failures())
    names = stored.names()
    if names and not id and not failed:
        results = [result for result in results if result.usecase in names]
    if results and title and output.kind == "table":
        print(title, end="\n\n")
    for result in results:
        # What moved here is not what moved since the run before, and --changed must not hide it.
        output.add(result.model_copy(update={"changed": True}) if recompute else result)
    output.finish()
    if recompute and output.kind == "table":
        _print_revised(results)
    output.sum_up(empty, cost=False)
    if failures and output.kind == "table":
        say(f"{counted(failures, 'document')} could not be read; --failed lists why.")


@dataclass
class Which:
    """What singles out a reading. `kitcore history ID` shows each one's."""

    ref: Annotated[str | None, flag("REF", "The passage, if there are several.", "--ref")] = None
    question: Annotated[str | None, flag("NAME", "The question, if the passage has several.")] = None
    subject: Annotated[str | None, flag("NAME", "What the reading is about, such as a credit.")] = None
    run_at: Annotated[str | None, flag("WHEN", "The run's day or time.")] = None


@dataclass
class Says:
    """What a person says, other than a label."""

    confirm: Annotated[bool, switch("--confirm", "The reading's label, or the --field's value, is right.")] = False
    field: Annotated[str | None, flag("PATH", "With --schema: the value to set or confirm, as in lines.0.amount.")] = (
        None
    )
    accept: Annotated[str | None, flag("DOUBT|CODE", "You have looked into this, and the answer stands.")] = None
    overrule: Annotated[str | None, flag("DOUBT", "You have looked into this doubt, and it goes the other way.")] = None
    way: Annotated[int, Option(min=1, metavar="N", help="With --overrule: which other way, if there are several.")] = 1
    undo: Annotated[int | None, flag("N", "Take back the correction with this number.")] = None


def correct(
    id: Id = None,
    label: Annotated[
        str | None, Argument(metavar="[LABEL]", help="The right label, or the --field's value.", show_default=False)
    ] = None,
    *,
    stored: StoreFlags,
    says: Says,
    export: Annotated[Path | None, flag("FILE", "Write all corrected passages as a file for --examples.")] = None,
    which: Which,
    author: Annotated[str | None, flag("NAME", "Who says so. Default: your login name.")] = None,
) -> None:
    """Change or confirm a reading or a value, settle a doubt, or undo any of those. Verdicts follow."""
    asked = [label is not None, says.confirm, bool(says.accept), bool(says.overrule), says.undo is not None]
    if asked.count(True) != bool(id) or not (id or export):
        raise ConfigError(
            "Give an ID with one of LABEL, --confirm, --accept, --overrule and --undo, or give --export FILE."
            " `kitcore history ID` shows the readings and doubts."
        )
    with stored.open() as store:
        if id:
            before = store.corrections(id)
            result = _apply(store, id, label, says, which, _login() if author is None else author)
            print_worklist([result])
            for correction in store.corrections(result.id, usecase=result.usecase):
                if correction not in before:
                    say(_described(correction))
            _print_revised([result])
            if not result.revised:
                say("No verdict moved.")
        if export:
            say(f"Wrote {counted(store.export_examples(export), 'example')} to {export}. Use it with --examples.")


def _apply(store: History, id: str, label: str | None, says: Says, which: Which, author: str) -> Result:
    if says.undo is not None:
        return store.undo(id, says.undo, author=author)
    if says.overrule:
        return store.settle(id, says.overrule, way=says.way, author=author, run_at=which.run_at)
    if says.accept and any(doubt.id == says.accept for doubt in store.doubts(id, run_at=which.run_at)):
        return store.settle(id, says.accept, author=author, run_at=which.run_at)
    if says.accept:
        return store.accept(id, says.accept, author=author, run_at=which.run_at)
    if says.field:
        return store.set_value(id, says.field, label, author=author)
    if label == "":
        raise ConfigError("The label is empty. Give one, or use --confirm.")
    return store.correct(id, label, author=author, **vars(which))


def prune(
    *,
    stored: StoreFlags,
    before: Annotated[str, flag("WHEN", "Delete the settled entities whose last run is before this.")],
    dry_run: Annotated[bool, switch("--dry-run", "List them, and delete nothing.")] = False,
) -> None:
    """Delete old entities that have no doubt open, no run to come and no action owed."""
    with stored.open() as store:
        pruned = store.prune(before, dry_run=dry_run)
        for entity, usecase in pruned if dry_run else ():
            say(f"{entity} ({usecase})")
        verb = "Would prune" if dry_run else "Pruned"
        say(f"{verb} {len(pruned):,} of {store.count() + (0 if dry_run else len(pruned)):,} stored entities.")


def forget(id: Annotated[str, Argument(metavar="ID", help="The whole of its id.")], *, stored: StoreFlags) -> None:
    """Delete all that is stored of one entity, corrections included."""
    with stored.open() as store:
        store.forget(id)
    say(f"Forgot {id}. A file that still holds it will bring it back when it is next read.")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):
        raise ConfigError("You have no login name here. Give --author NAME.") from None


def _print_trail(store: History, latest: Result) -> None:
    for correction in store.corrections(latest.id, usecase=latest.usecase):
        say(_described(correction))
    if latest.review and store.can_judge(latest):
        for doubt in store.doubts(latest.id or "", usecase=latest.usecase):
            _print_doubt(doubt)


def _print_doubt(doubt: OpenDoubt) -> None:
    run = f", run of {when(doubt.run_at)}" if doubt.run_at else ""
    say(f"Doubt {doubt.id} ({doubt.code}{run}): {doubt.reason}")
    say(f"- With --accept {doubt.id}, the answer stands.")
    for number, way in enumerate(doubt.ways, 1):
        flags = f"--overrule {doubt.id} --way {number}" if number > 1 else f"--overrule {doubt.id}"
        outcome = "; ".join(map(moved, way.changes)) or "only later runs can move"
        say(f"- With {flags}, {'it is left to be dealt with by hand' if way.by_hand else outcome}.")


def _described(made: Correction) -> str:
    if made.accepted:
        what = f"accepted {made.accepted}"
    elif made.overruled:
        what = f"ruled the other way on {made.overruled}"
    elif made.path and made.value == made.old_value:
        what = f"confirmed {made.path} as {shown_value(made.value)}"
    elif made.path:
        what = f"changed {made.path} from {shown_value(made.old_value)} to {shown_value(made.value)}"
    elif made.label == made.old_label:
        what = f"confirmed {made.question} as {made.label}"
    else:
        what = f"changed {made.question} from {made.old_label or 'no label'} to {made.label}"
    if made.subject:
        what += f" for {made.subject}"
    text = f"Correction {made.number}, {when(made.at)}: {made.author} {what}."
    return f"{text} Undone by {made.undone_by}, {when(made.undone_at)}." if made.undone_at else text


def _print_revised(results: list[Result]) -> None:
    for result in results:
        for change in result.revised:
            say(f"Revised {result.id} {when(change.run_at)}".rstrip() + f": {moved(change)}")
