"""Draws the speed-ups and their targets as SVG."""

import math
from html import escape

from measure import BenchError
from results import Results
from targets import TARGETS, Speedup

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 780, 250, 110, 64, 30
BAR, GAP = 15, 14
COLOURS = ["#1f6fb2", "#e08a1e"]


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def _line(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{colour}" stroke-width="{width}"/>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 2}" fill="{colour}"/>'


def draw(results: Results) -> str:
    servers = results.servers()[: len(COLOURS)]
    figures = {
        target: [target.figure(results, server) for server in servers]
        for target in TARGETS
        if isinstance(target, Speedup)
    }
    rows = {target: row for target, row in figures.items() if any(row)}
    if not rows:
        raise BenchError("there is nothing to draw: no result compares myhaul with mydumper")
    doublings = math.ceil(
        math.log2(max(figure or 1 for target, row in rows.items() for figure in (*row, *map(target.bound_on, servers))))
    )
    step = len(servers) * BAR + GAP
    bottom = TOP + len(rows) * step

    def place(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * math.log2(max(ratio, 1)) / doublings

    parts = [_text(12, 22, "Times as fast as mydumper and myloader 1.0.1. A black mark is the target.")]
    for number, (server, colour) in enumerate(zip(servers, COLOURS, strict=False)):
        parts += [_bar(LEFT + 170 * number, 34, BAR, colour), _text(LEFT + 170 * number + BAR + 6, 45, server)]
    for ratio in (2**power for power in range(doublings + 1)):
        parts += [_line(place(ratio), TOP - 4, bottom, "#ddd"), _text(place(ratio), bottom + 16, f"{ratio}x", "middle")]
    for number, (target, row) in enumerate(rows.items()):
        top = TOP + number * step
        parts.append(_text(LEFT - 10, top + len(row) * BAR / 2 + 4, target.title, "end"))
        for position, (server, figure) in enumerate(zip(servers, row, strict=True)):
            if figure:
                y, bound = top + position * BAR, target.bound_on(server)
                label = f"{figure:.2f}{'' if target.is_met(figure, server) else ', missed'}"
                parts.append(_bar(LEFT, y, place(figure) - LEFT, COLOURS[position]))
                parts.append(_text(place(max(figure, bound)) + 6, y + BAR - 4, label))
                parts.append(_line(place(bound), y - 1, y + BAR - 1, "#000", 2))
    height = bottom + BOTTOM
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-size="13"'
    background = f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>'
    return "\n".join([f'{head} font-family="sans-serif">', background, *parts, "</svg>", ""])
