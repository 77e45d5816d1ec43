"""Turns measurements into Markdown tables, and puts those in their places on a page."""

import os
import platform
import re
import statistics
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

NAME_WIDTH, CELL_WIDTH = 44, 22


@dataclass(frozen=True)
class Row:
    """One value for each column. The first is the baseline's, if there is one.

    A program's row has wall time for its costs, and has CPU time and peak memory too.
    """

    name: str
    costs: list[float]
    cpu_seconds: list[float] = field(default_factory=list)
    peak_megabytes: list[float] = field(default_factory=list)
    has_baseline: bool = True

    @property
    def gains(self) -> list[float]:
        return [self.costs[0] / cost for cost in self.costs]

    @property
    def cpu_gains(self) -> list[float]:
        return [self.cpu_seconds[0] / seconds for seconds in self.cpu_seconds]


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[Row] = field(default_factory=list)

    @property
    def is_of_programs(self) -> bool:
        return bool(self.rows[0].peak_megabytes)

    @property
    def mean_gains(self) -> list[float]:
        return column_means(row.gains for row in self.rows)

    @property
    def mean_cpu_gains(self) -> list[float]:
        return column_means(row.cpu_gains for row in self.rows)


def column_means(rows: Iterable[list[float]]) -> list[float]:
    return [statistics.geometric_mean(column) for column in zip(*rows)]


def table_line(name: str, cells: Iterable[str]) -> str:
    return f"| {name:<{NAME_WIDTH}} |" + "".join(f" {cell:>{CELL_WIDTH}} |" for cell in cells)


def heading_lines(table: Table) -> str:
    rule = table_line("-" * NAME_WIDTH, ("-" * (CELL_WIDTH - 1) + ":" for _ in table.columns))
    return f"\n{table_line(table.title, table.columns)}\n{rule}"


def row_line(row: Row) -> str:
    """The baseline's cost, and how many times less each other engine's is."""
    if not row.has_baseline:
        return table_line(row.name, (f"{cost:,.{2 if cost < 1000 else 0}f}" for cost in row.costs))
    if not row.peak_megabytes:
        others = map("{:.1f}, {:.2f}x".format, row.costs[1:], row.gains[1:])
        return table_line(row.name, [f"{row.costs[0]:.1f}", *others])
    times = [f"{row.costs[0]:.2f} / {row.cpu_seconds[0]:.2f} s"]
    times += map("{:.2f}x / {:.2f}x".format, row.gains[1:], row.cpu_gains[1:])
    return table_line(row.name, map("{}, {:.0f} MB".format, times, row.peak_megabytes))


def mean_line(table: Table) -> str:
    means = map("**{:.2f}x / {:.2f}x**".format, table.mean_gains[1:], table.mean_cpu_gains[1:])
    return table_line("**geometric mean**", ["", *means])


def markdown(table: Table) -> str:
    lines = [heading_lines(table), *map(row_line, table.rows)]
    return "\n".join(lines + ([mean_line(table)] if table.is_of_programs else []))


def tabulate(title: str, columns: Iterable[str], rows: Iterable[Row]) -> Table:
    """Prints each row as it is measured."""
    table = Table(title, list(columns))
    print(heading_lines(table), flush=True)
    for row in rows:
        table.rows.append(row)
        print(row_line(row), flush=True)
    if table.is_of_programs:
        print(mean_line(table))
    return table


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}"


def replace_in(page: Path, pattern: str, text: str) -> None:
    new, count = re.subn(pattern, lambda _: text, page.read_text())
    if count != 1:
        sys.exit(f"{page} has {count} places like {pattern}, not one")
    page.write_text(new)


def publish(page: Path, section: str, method: str, tables: Iterable[Table]) -> None:
    """Rewrites one marked section of the page, so that the others keep their figures."""
    begin, end = f"<!-- begin {section} -->", f"<!-- end {section} -->"
    replace_in(page, f"(?s){begin}.*{end}", "\n".join([begin, method, *map(markdown, tables), end]))
