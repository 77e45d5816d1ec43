#!/usr/bin/env python3
"""Counts the instructions of the real programs with and without the L1 lookup caches.

The differences are smaller than a machine's noise, so this counts under Cachegrind and does not time.
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

import report
from engines import HERE, apolune
from programs import Program, make_suites
from report import Row

TIERS = {"JIT on": "--no-threads", "JIT off": "--jit=off"}
COLUMNS = [column for tier in TIERS for column in (f"{tier}, millions", "without L1, % more")]


def count_instructions(build: Path, program: Program, options: str) -> int:
    engine = apolune(build, "Apolune", options)
    with tempfile.NamedTemporaryFile("r") as counts:
        tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--smc-check=all-non-file"]
        command = [*tool, f"--cachegrind-out-file={counts.name}", engine.command]
        engine.run([*command, *program.arguments], program.folder)
        return int(re.findall(r"(?m)^summary: (\d+)", counts.read())[0])


def measure(build: Path, program: Program, run_count: int) -> Row:
    cells = []
    for options in TIERS.values():
        with_l1, without_l1 = (
            statistics.median(count_instructions(build, program, words) for _ in range(run_count))
            for words in (options, f"{options} --stress=l2")
        )
        cells += [with_l1 / 1e6, (without_l1 / with_l1 - 1) * 100]
    return Row(program.name, cells, has_baseline=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--runs", type=int, default=1, help="of which the median is taken")
    parser.add_argument("--page", type=Path, help="a page whose marked section takes the table")
    arguments = parser.parse_args()
    programs = make_suites(None)["apps"]
    rows = (measure(arguments.build.resolve(), program, arguments.runs) for program in programs)
    table = report.tabulate("Instructions", COLUMNS, rows)
    if arguments.page:
        method = f"Runs of each: {arguments.runs}, on {report.describe_machine()}."
        report.publish(arguments.page, "l1", method, [table])


if __name__ == "__main__":
    main()
