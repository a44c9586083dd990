"""`kitcore read` and `kitcore demo`."""

import asyncio
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext, redirect_stdout
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from .. import registry
from .._kit import read_many
from .._sources import files_in
from ..types import BudgetError, ConfigError, ProviderError, Result
from ._delivery import Delivery
from ._flags import ApiBase, KitFlags, LimitFlags, Models, UseCases, flag, switch
from ._output import Format, Output, OutputFlags, refuse_overwrite
from ._preview import Preview
from ._progress import Progress
from ._terminal import complain


def read(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Files, or folders to walk.", readable=False)],
    kit: KitFlags,
    shown: OutputFlags,
    limits: LimitFlags,
    dry_run: Annotated[bool, switch("--dry-run", "Print each request and its likely cost. Send nothing.")] = False,
    batch: Annotated[
        bool, switch("--batch", "Use the batch API: half the price, within a day. Needs --cache.")
    ] = False,
    ray: Annotated[str | None, flag("ADDRESS", "Read on this Ray cluster. `local` starts one on this machine.")] = None,
    workers: Annotated[int | None, flag("N", "Ray workers. Default: the cluster's CPU count.")] = None,
) -> int:
    """Read documents, and list what to do, most urgent first."""
    options, own = kit.options(limits), kit.own_files()
    if batch:
        options["batch"] = _show_job
    if ray is not None:
        options |= {"address": ray, "workers": workers}
    elif workers is not None:
        raise ConfigError("--workers is for Ray. Add --ray local, or use --concurrency.")
    if kit.trace:
        refuse_overwrite("--trace", kit.trace, (*paths, *(path for path in own if path is not kit.trace)))
    files = files_in(paths, (shown.out, *own))
    if dry_run:
        with Preview(jsonl=shown.format is Format.JSONL) as preview:
            _run(files, options | {"dry_run": preview.request}, preview.add, progress=False)
        return preview.status
    output = Output(shown, keep=(*paths, *own))
    return _deliver(files, options, output, f"No file that kitcore reads is in {', '.join(map(str, paths))}.")


def demo(shown: OutputFlags, usecase: UseCases = None, model: Models = None, api_base: ApiBase = None) -> int:
    """Read the made-up sample of each use case. It needs no key."""
    usecases = registry.chosen(usecase) or list(registry.installed().values())
    folders = registry.samples_of(usecases)
    if not folders:
        raise ConfigError("That use case has no sample. Set its `folder`, and put documents in `sample` there.")
    options, output = {"usecase": usecases, "model": model or None, "api_base": api_base}, Output(shown)
    status = _deliver(folders, options, output, "The samples are empty.")
    if output.kind == "table":
        print("\nThe documents are made up. To read your own: kitcore read PATH")
    return status


def _show_job(job: dict[str, Any]) -> None:
    done = f", {job['done']:,} of {job['total']:,} done" if job["total"] else ""
    complain(f"Batch job {job['job']}: {job['status'].replace('_', ' ')}{done}.")


def _deliver(files: Iterable[PathLike[str]], options: dict[str, Any], output: Output, empty: str) -> int:
    delivery = Delivery(output, options)
    try:
        with delivery.written():
            _run(files, options | {"defer_reporting": True}, delivery.add, progress=not output.fills_terminal)
    except (BudgetError, ProviderError, KeyboardInterrupt):
        if output.total:  # a stopped run has a bill too
            output.sum_up(empty)
        raise
    output.sum_up(empty)
    return output.status


def _open(
    files: Iterable[PathLike[str]], options: dict[str, Any]
) -> AbstractAsyncContextManager[AsyncIterator[Result]]:
    """The one place where a run's results come from."""
    if "address" in options:
        from .. import ray

        return ray.read_many(files, **options)
    return read_many(files, **options)


def _run(
    files: Iterable[PathLike[str]], options: dict[str, Any], take: Callable[[Result], None], *, progress: bool
) -> None:
    async def consume() -> None:
        async with _open(shown.counting(files), options) as results:
            shown.results = results
            with _drained_on_interrupt(results):
                async for result in results:
                    take(result)
                    shown.done += 1

    shown = Progress()
    # What a use case or a library prints must not end up among the results.
    with redirect_stdout(sys.stderr), shown.live() if progress and sys.stderr.isatty() else nullcontext():
        asyncio.run(consume())


@contextmanager
def _drained_on_interrupt(results: AsyncIterator[Result]) -> Iterator[None]:
    """The first Ctrl-C drops unfinished work and lets finished results through, as they may be stored already."""
    cancel, before = getattr(results, "cancel", None), signal.getsignal(signal.SIGINT)
    if cancel is None or not callable(before) or threading.current_thread() is not threading.main_thread():
        yield
        return
    loop, interrupted = asyncio.get_running_loop(), threading.Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, before)
        loop.call_soon_threadsafe(cancel)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if interrupted.is_set():
        raise KeyboardInterrupt
