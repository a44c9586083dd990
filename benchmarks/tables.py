"""Tables of figures as rows of text, for the terminal and the results page alike. The first row is the header."""

from collections.abc import Mapping
from decimal import Decimal

from .graders import HEADLINE
from .records import Part
from .scoring import Rate

Table = list[list[str]]


def dollars(cost: Decimal | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}" if cost else "$0"


def number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.0f}"


def brief(rate: Rate | None) -> str:
    return f"{rate.n}/{rate.of} {rate.share:.0%}" if rate else "-"


def summary(usecase: str, parts: Mapping[str, Part]) -> Table:
    names = ["documents", *filter(None, [HEADLINE.get(usecase)]), "sent to review", "wrong with status ok"]
    return [["arm", "documents right", *names[1:]]] + [
        [arm, *(brief(part.figures.get(name)) for name in names)] for arm, part in parts.items()
    ]


def bills(parts: Mapping[str, Part]) -> Table:
    table = [["arm", "p50 / p95 ms", "calls", "tokens in (cached)", "out (reasoning)", "cost", "at card"]]
    for arm, part in parts.items():
        usage = part.usage
        if usage.p50_ms is not None:
            table += [
                [
                    arm,
                    f"{number(usage.p50_ms)} / {number(usage.p95_ms)}",
                    number(usage.calls) + f" ({usage.uncounted} uncounted)" * bool(usage.uncounted),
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
