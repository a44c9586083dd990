"""`kitcore trace`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ._flags import flag, switch
from ._terminal import console, counted, dollars, escaped, figure, one_line, print_table


def trace(
    file: Annotated[Path, Argument(metavar="FILE", help="A file from `kitcore read --trace`, plain or gzipped.")],
    price_as: Annotated[list[str] | None, flag("MODEL", "Also project the cost at this model's prices.")] = None,
    as_json: Annotated[bool, switch("--json", "Print the summary as JSON.")] = False,
) -> None:
    """Sum up a trace: latency, tokens, retries and cost."""
    from ..traces import summarise

    summary = summarise(file, price_as or ())
    if as_json:
        print(escaped(summary.model_dump_json(indent=2)))
        return

    def note(text: str) -> None:
        console().print(one_line(text))

    usage, statuses = summary.usage, ", ".join(f"{count:,} {status}" for status, count in summary.statuses.items())
    note(f"{counted(summary.documents, 'document')} in {counted(summary.runs, 'run')}: {statuses or 'none finished'}.")
    if summary.cut_lines:
        note(f"Left out: {counted(summary.cut_lines, 'unfinished line')}.")
    print()
    stages = ((name, f"{s.count:,}", f"{s.p50_ms:,.2f}", f"{s.p95_ms:,.2f}") for name, s in summary.stages.items())
    if summary.stages:
        print_table(("Stage", "Spans", "p50 ms", "p95 ms"), *stages)
    if not usage.calls:
        note("No model calls, so no tokens and no cost.")
        return
    note(
        f"{counted(usage.calls, 'attempt')} on {', '.join(summary.models) or 'a model'}; retries: {summary.retries:,}."
    )
    if summary.replayed:
        note(f"Replayed: {summary.replayed:,}. These cost nothing now; `recorded` is how long they first took.")
    print()
    if summary.stops:
        print_table(("Stopped by", "Attempts"), *((cause, f"{count:,}") for cause, count in summary.stops.items()))
    print_table(
        ("Tokens", "Total"),
        ("input", figure(usage.input_tokens)),
        ("of which cached", figure(usage.cached_tokens)),
        ("output", figure(usage.output_tokens)),
        ("of which reasoning", figure(usage.reasoning_tokens)),
    )
    if summary.uncounted:
        note(f"Not in these sums: {counted(summary.uncounted, 'attempt')} that reported no tokens.")
        print()
    costs = [("known", usage.cost, summary.cost_per_1000, usage.unpriced)]
    costs += [(f"projection: {p.model}", p.cost, p.cost_per_1000, p.unpriced) for p in summary.projections]
    print_table(
        ("Cost", "Total", "Per 1,000\ndocuments", "Unpriced\nattempts"),
        *((name, dollars(cost, n), dollars(rate, n), f"{n:,}") for name, cost, rate, n in costs),
    )
    if summary.projections:
        note("A projection prices these same tokens. Another model would count and write others.")
