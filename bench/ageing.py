"""Runs ageing.c once, and compares the last tenth of the process's life with the second."""

import statistics
from pathlib import Path

import chart
import report
from engines import Engine, build_host
from report import Row

USUAL_STEPS = 1_000_000
LEAST_STEPS = 10_000  # for a probe in each tenth

# In the order of a probe's line.
FIGURES = [
    "a tenant and a reload, µs",
    "a request to new code, µs",
    "a request to old code, µs",
    "resident memory, MB",
]
CHART_POINT_COUNT = 50


def medians_of_parts(values: list[float], part_count: int) -> list[float]:
    size = len(values)
    parts = (values[size * i // part_count : size * (i + 1) // part_count] for i in range(part_count))
    return [statistics.median(part) for part in parts]


def run(build: Path, engine: Engine, steps: int, page: Path | None) -> None:
    build_host(build, "ageing", "apolune")
    lines = engine.run([str(build / "ageing-apolune"), str(steps)]).splitlines()
    probes = [[float(word) for word in line.split()] for line in lines]
    rows, curves = [], {}
    for column, name in enumerate(FIGURES):
        values = [probe[column] for probe in probes]
        _, second, *_, last = medians_of_parts(values, 10)
        rows.append(Row(name, [second, last, last / second], has_baseline=False))
        points = medians_of_parts(values, min(CHART_POINT_COUNT, len(values)))
        curves[name.split(",")[0]] = [point / second for point in points]
    table = report.tabulate("Ageing", ["second tenth", "last tenth", "last over second"], rows)
    if page:
        picture = page.with_name(f"{page.stem}-ageing.svg")
        picture.write_text(chart.draw_curves("over the second tenth", curves, steps, "tenants and reloads"))
        link = f"![Time and memory as a process ages]({picture.name})"
        method = f"One run of {steps:,} steps, on {report.describe_machine()}."
        report.publish(page, "ageing", f"{link}\n\n{method}", [table])
