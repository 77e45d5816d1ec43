"""Turns measurements into Markdown tables and an SVG chart."""

import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

START, END = "<!-- make bench: start -->", "<!-- make bench: end -->"
COLOURS = ["#1f6fd0", "#7fb2ee", "#9aa3ad", "#6dbf8b", "#e08a1e"]


@dataclass(frozen=True)
class Row:
    """One value for each engine; the first is the baseline's."""

    name: str
    costs: list[float]
    peak_megabytes: list[float] = field(default_factory=list)
    has_baseline: bool = True

    @property
    def gains(self) -> list[float]:
        return [self.costs[0] / cost for cost in self.costs]


@dataclass
class Table:
    title: str
    engines: list[str]
    rows: list[Row] = field(default_factory=list)

    @property
    def is_of_programs(self) -> bool:
        return bool(self.rows[0].peak_megabytes)

    @property
    def mean_gains(self) -> list[float]:
        return column_means(row.gains for row in self.rows)


def column_means(rows: Iterable[list[float]]) -> list[float]:
    return [statistics.geometric_mean(column) for column in zip(*rows)]


def table_line(name: str, cells: Iterable[str]) -> str:
    return f"| {name:<38} |" + "".join(f" {cell:>17} |" for cell in cells)


def heading_lines(table: Table) -> str:
    rule = table_line("-" * 38, ("-" * 16 + ":" for _ in table.engines))
    return f"\n{table_line(table.title, table.engines)}\n{rule}"


def row_line(row: Row) -> str:
    """The baseline's cost, and how many times less each other engine's is."""
    if not row.has_baseline:
        return table_line(row.name, map("{:.2f}".format, row.costs))
    cells = [f"{row.costs[0]:.{2 if row.peak_megabytes else 1}f}"]
    cells += [f"{gain:.2f}x" for gain in row.gains[1:]]
    if not row.peak_megabytes:
        cells[1:] = [f"{cost:.1f}, {cell}" for cost, cell in zip(row.costs[1:], cells[1:])]
        return table_line(row.name, cells)
    cells[0] += " s"
    return table_line(row.name, map("{}, {:.0f} MB".format, cells, row.peak_megabytes))


def mean_line(table: Table) -> str:
    return table_line("**geometric mean**", ["", *map("**{:.2f}x**".format, table.mean_gains[1:])])


def markdown(table: Table) -> str:
    lines = [heading_lines(table), *map(row_line, table.rows)]
    return "\n".join(lines + [mean_line(table)] * table.is_of_programs)


def chart(tables: list[Table]) -> str:
    """Speed-ups as dots on a logarithmic axis, on which a loss lies left of 1x."""
    width, left, right, line_height, top = 760, 190, 730, 17, 58
    lines: list[tuple[str, list[float], str]] = []
    for table in tables:
        lines.append((f"{table.title}, mean", table.mean_gains[1:], "bold"))
        lines += [(row.name, row.gains[1:], "normal") for row in table.rows] + [("", [], "normal")]
    powers = [math.log2(gain) for _, gains, _ in lines for gain in gains]
    least, most = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    height = top + line_height * (len(lines) - 1)

    def place(gain: float) -> float:
        return round(left + (math.log2(gain) - least) / (most - least) * (right - left), 1)

    def text(x: float, y: int, words: str, anchor: str, weight: str = "normal") -> str:
        style = f'text-anchor="{anchor}" font-weight="{weight}"'
        return f'<text x="{x}" y="{y + 4}" {style}>{escape(words)}</text>'

    def dot(x: float, y: int, colour: str) -> str:
        return f'<circle cx="{x}" cy="{y}" r="4.5" fill="{colour}" fill-opacity="0.85"/>'

    baseline, *others = tables[0].engines
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(left - 12, 14, f"speed-up over {baseline}", "end", "bold"),
    ]
    for index, (name, colour) in enumerate(zip(others, COLOURS)):
        x = left + 118 * index
        parts += [dot(x, 14, colour), text(x + 9, 14, name, "start")]
    for power in range(least, most + 1):
        position, shade = place(2.0**power), "#ddd" if power else "#444"
        parts.append(f'<path d="M{position} {top - 10}V{height}" stroke="{shade}"/>')
        parts.append(text(position, top - 20, f"{2.0**power:g}x", "middle"))
    for index, (name, gains, weight) in enumerate(lines):
        y = top + line_height * index
        if gains:
            parts.append(f'<path d="M{left} {y}H{right}" stroke="#f0f0f0"/>')
            parts.append(text(left - 12, y, name, "end", weight))
            parts += reversed([dot(place(gain), y, colour) for gain, colour in zip(gains, COLOURS)])
    return "\n".join(parts) + "\n</svg>\n"


def publish(page: Path, method: str, tables: list[Table]) -> None:
    """Rewrites the marked part of the page, or adds one, and draws the chart beside it."""
    picture = page.with_suffix(".svg")
    parts = [START, method]
    if programs := [table for table in tables if table.is_of_programs]:
        picture.write_text(chart(programs))
        parts.append(f"\n![Speed-up of each program over {tables[0].engines[0]}]({picture.name})")
    section = "\n".join([*parts, *map(markdown, tables), END])
    old = page.read_text() if page.exists() else ""
    new, count = re.subn(f"{START}.*{END}", lambda _: section, old, flags=re.DOTALL)
    page.write_text(new if count else f"{old}\n{section}\n")
