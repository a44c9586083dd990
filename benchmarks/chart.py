"""Cost against accuracy as an SVG, one panel a use case."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import NamedTuple

_WIDTH, _HEIGHT, _PLOT_W, _PLOT_H = 440, 260, 350, 180
_FREE, _DECADES = 50, (0.01, 0.1, 1, 10, 100)
# Okabe and Ito's colours, which stay apart for colour-blind readers. Shapes differ too.
_COLOURS = ("#777777", "#009e73", "#0072b2", "#56b4e9", "#e69f00", "#d55e00", "#000000")
_SHAPES = ("M-5-5h10v10h-10z", "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0", "M0-7l7 7l-7 7l-7-7z", "M0-7l7 12h-14z")


class Point(NamedTuple):
    """`cost` is dollars a thousand documents. A point with no interval is drawn hollow."""

    arm: str
    cost: float
    share: float
    interval: tuple[float, float] | None = None


def _x(cost: float) -> float:
    decades = math.log10(min(max(cost, _DECADES[0]), _DECADES[-1]) / _DECADES[0])
    return _FREE + 20 + decades / (len(_DECADES) - 1) * (_PLOT_W - _FREE - 30)


def _y(share: float) -> float:
    return _PLOT_H * (1 - share)


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def _mark(x: float, y: float, number: int, hollow: bool) -> str:
    colour, shape = _COLOURS[-1 if hollow else number % len(_COLOURS)], _SHAPES[number % len(_SHAPES)]
    fill = "#fff" if hollow else colour
    return f'<path transform="translate({x:.0f} {y:.0f})" d="{shape}" fill="{fill}" stroke="{colour}"/>'


def _panel(title: str, points: Sequence[Point], arms: Sequence[str]) -> Iterator[str]:
    yield _text(-40, -16, title, 'font-weight="bold" font-size="14"')
    for share in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M0 {_y(share):.0f}h{_PLOT_W}" stroke="#ddd"/>'
        yield _text(-6, _y(share) + 4, f"{share:.0%}", 'text-anchor="end"')
    yield f'<path d="M{_FREE} 0v{_PLOT_H}" stroke="#bbb" stroke-dasharray="3 3"/>'
    for x, label in ((_FREE / 2, "free"), *((_x(cost), f"${cost}") for cost in _DECADES)):
        yield _text(x, _PLOT_H + 18, label, 'text-anchor="middle"')
    for point in points:
        number = arms.index(point.arm)
        x = _x(point.cost) if point.cost else 16 + 18 * (number % 2)
        if point.interval:
            low, high = map(_y, point.interval)
            yield f'<path d="M{x:.0f} {low:.0f}V{high:.0f}" stroke="{_COLOURS[number % len(_COLOURS)]}"/>'
        yield _mark(x, _y(point.share), number, point.interval is None)


def draw(panels: Mapping[str, Sequence[Point]]) -> str:
    hollow = {point.arm: point.interval is None for points in panels.values() for point in points}
    arms, bottom = list(hollow), _HEIGHT * math.ceil(len(panels) / 2)
    width, height = 2 * _WIDTH, bottom + 30 + 22 * math.ceil(len(arms) / 4)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" role="img"><title>Cost against accuracy</title>',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for number, (title, points) in enumerate(panels.items()):
        left, top = 60 + _WIDTH * (number % 2), 44 + _HEIGHT * (number // 2)
        parts += [f'<g transform="translate({left} {top})">', *_panel(title, points, arms), "</g>"]
    axis = "Dollars a thousand documents at the reference rate card (log scale). Lines are 95% intervals."
    parts.append(_text(width / 2, bottom + 6, axis, 'text-anchor="middle"'))
    for number, arm in enumerate(arms):
        x, y = 40 + 210 * (number % 4), bottom + 32 + 22 * (number // 4)
        parts += [_mark(x, y, number, hollow[arm]), _text(x + 14, y + 4, arm)]
    return "\n".join([*parts, "</svg>", ""])
