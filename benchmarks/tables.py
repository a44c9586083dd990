"""Tables of figures as rows of text, for the terminal and the results page alike. The first row is the header."""

from collections.abc import Mapping
from decimal import Decimal

from kitcore.evaluation import Rate

from .graders import HEADLINE
from .records import Part

Table = list[list[str]]
OVERALL = ("documents", "sent to review", "wrong with status ok")
STAGES = ("parse", "read", "decide")


def dollars(cost: Decimal | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.4f}" if cost else "$0"


def number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.0f}"


def brief(rate: Rate | None) -> str:
    return f"{rate.n}/{rate.of} {rate.share:.0%}" if rate else "-"


def summary(usecase: str, parts: Mapping[str, Part]) -> Table:
    names = ["documents", *filter(None, [HEADLINE.get(usecase)]), "sent to review", "wrong with status ok"]
    return [["arm", "documents right", *names[1:]]] + [
        [arm, *(brief(part.figures.get(name)) for name in names)] for arm, part in parts.items()
    ]


def overview(usecases: Mapping[str, Mapping[str, Part]]) -> Table:
    """One screen: a row for each use case and arm."""
    table = [["use case", "arm", "right", "review", "wrong ok", f"{'/'.join(STAGES)} ms", "tokens in/out", "at card"]]
    for usecase, parts in usecases.items():
        for place, (arm, part) in enumerate(parts.items()):
            usage = part.usage
            rates = [brief(part.figures.get(name)) for name in OVERALL]
            stages = "/".join(_milliseconds(part.stages.get(stage)) for stage in STAGES) if place == 0 else ""
            tokens = f"{number(usage.input_tokens)}/{number(usage.output_tokens)}"
            table.append([usecase if place == 0 else "", arm, *rates, stages, tokens, dollars(usage.reference_cost)])
    return table


def _milliseconds(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f}"


def bills(parts: Mapping[str, Part]) -> Table:
    table = [["arm", "p50 / p95 ms", "calls", "tokens in (cached)", "out (reasoning)", "cost", "at card"]]
    for arm, part in parts.items():
        usage = part.usage
        if usage.p50_ms is not None:
            table += [
                [
                    arm,
                    f"{number(usage.p50_ms)} / {number(usage.p95_ms)}",
                    number(usage.calls) + (f" ({usage.uncounted} uncounted)" if usage.uncounted else ""),
                    f"{number(usage.input_tokens)} ({number(usage.cached_tokens)})",
                    f"{number(usage.output_tokens)} ({number(usage.reasoning_tokens)})",
                    dollars(usage.cost),
                    dollars(usage.reference_cost),
                ]
            ]
    return table


def by_column(corner: str, columns: Mapping[str, Mapping[str, Rate]]) -> Table:
    """Every figure with its interval: a row a figure, and a column an arm."""
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    return [[corner, *columns]] + [[name, *(str(each.get(name, "-")) for each in columns.values())] for name in names]


def by_row(corner: str, rows: Mapping[str, Mapping[str, Rate]]) -> Table:
    return [list(row) for row in zip(*by_column(corner, rows), strict=True)]
