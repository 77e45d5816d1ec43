"""Draws the charts of the page in SVG."""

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


def picture(height: int, parts: list[str]) -> str:
    start = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    return "\n".join([*start, *parts, "</svg>\n"])


def draw(table: Table) -> str:
    """A table of programs: speed-ups in wall time, as dots on a logarithmic axis."""
    lines = [(row.name, row.gains[1:], "normal") for row in table.rows]
    lines.append(("geometric mean", table.mean_gains[1:], "bold"))
    powers = [math.log2(gain) for _, gains, _ in lines for gain in gains]
    least, most = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    height = TOP + LINE_HEIGHT * len(lines)

    def place(gain: float) -> float:
        return round(LEFT + (math.log2(gain) - least) / (most - least) * (RIGHT - LEFT), 1)

    baseline, *others = table.columns
    parts = [text(LEFT - 12, 14, f"speed-up over {baseline}, in wall time", "end", "bold")]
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
    return picture(height, parts)


def draw_curves(title: str, curves: dict[str, list[float]], length: int, unit: str) -> str:
    """Ratios, each for an equal part of a run of `length` units. A band marks a tenth either side of 1."""
    left, top, bottom, legend_left, legend_spacing = 50, 36, 276, 200, 162
    most = max(1.5, math.ceil(2 * max(max(ratios) for ratios in curves.values())) / 2)

    def across(fraction: float) -> float:
        return round(left + fraction * (RIGHT - left), 1)

    def down(ratio: float) -> int:
        return round(bottom - ratio / most * (bottom - top))

    parts = [
        text(12, 14, title, "start", "bold"),
        f'<path d="M{left} {down(1.1)}H{RIGHT}V{down(0.9)}H{left}z" fill="#f0f0f0"/>',
        text(across(0.5), bottom + 32, unit, "middle"),
    ]
    for ratio in (half / 2 for half in range(int(2 * most) + 1)):
        parts.append(f'<path d="M{left} {down(ratio)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(left - 8, down(ratio), f"{ratio:g}x", "end"))
    for fifth in range(6):
        parts.append(text(across(fifth / 5), bottom + 14, f"{length * fifth // 5:,}", "middle"))
    for index, (name, ratios) in enumerate(curves.items()):
        x, colour = legend_left + legend_spacing * index, COLOURS[-index]
        points = (f"{across((i + 0.5) / len(ratios))},{down(ratio)}" for i, ratio in enumerate(ratios))
        style = f'fill="none" stroke="{colour}" stroke-width="2"'
        parts.append(f'<polyline points="{" ".join(points)}" {style}/>')
        parts += [dot(x, 14, colour), text(x + 9, 14, name, "start")]
    return picture(bottom + 46, parts)
