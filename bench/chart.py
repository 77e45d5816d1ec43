"""Draws a table of programs in SVG: speed-ups in wall time, as dots on a logarithmic axis."""

import math
from html import escape

from report import Table

COLOURS = ["#1f6fd0", "#7fb2ee", "#9aa3ad", "#6dbf8b", "#e08a1e"]
WIDTH, LEFT, RIGHT, TOP, LINE_HEIGHT, LEGEND_SPACING = 860, 290, 830, 58, 17, 118


def text(x: float, y: int, words: str, anchor: str, weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x}" y="{y + 4}" {style}>{escape(words)}</text>'


def dot(x: float, y: int, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4.5" fill="{colour}" fill-opacity="0.85"/>'


def draw(table: Table) -> str:
    lines = [(row.name, row.gains[1:], "normal") for row in table.rows]
    lines.append(("geometric mean", table.mean_gains[1:], "bold"))
    powers = [math.log2(gain) for _, gains, _ in lines for gain in gains]
    least, most = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    height = TOP + LINE_HEIGHT * len(lines)

    def place(gain: float) -> float:
        return round(LEFT + (math.log2(gain) - least) / (most - least) * (RIGHT - LEFT), 1)

    baseline, *others = table.columns
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT - 12, 14, f"speed-up over {baseline}, in wall time", "end", "bold"),
    ]
    for index, (name, colour) in enumerate(zip(others, COLOURS)):
        x = LEFT + LEGEND_SPACING * index
        parts += [dot(x, 14, colour), text(x + 9, 14, name, "start")]
    for power in range(least, most + 1):
        position, shade = place(2.0**power), "#ddd" if power else "#444"
        parts.append(f'<path d="M{position} {TOP - 10}V{height}" stroke="{shade}"/>')
        parts.append(text(position, TOP - 20, f"{2.0**power:g}x", "middle"))
    for index, (name, gains, weight) in enumerate(lines):
        y = TOP + LINE_HEIGHT * index
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#f0f0f0"/>')
        parts.append(text(LEFT - 12, y, name, "end", weight))
        parts += reversed([dot(place(gain), y, colour) for gain, colour in zip(gains, COLOURS)])
    return "\n".join(parts) + "\n</svg>\n"
