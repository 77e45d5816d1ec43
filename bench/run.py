#!/usr/bin/env python3
"""Times Apolune beside its peers.

The engines take turns, so that a machine's changing load falls on all of them alike. Figures are
medians. A wrong answer or a failure stops the run.
"""

import argparse
from pathlib import Path

import ageing
import chart
import report
from comparisons import Comparisons
from costs import Costs
from engines import ALL_CORES, HERE, LUAJIT, PUC_LUA, Engine, Rounds, apolune, names_of
from programs import TITLES, compare_program, make_suites
from report import Table
from snapshots import Snapshots
from tools import Tools
from versions import Versions

KEY_TO_PROGRAMS = "A cell has the speed-up in wall time / in CPU time, and the peak memory."


def make_engines(build: Path) -> list[Engine]:
    return [
        PUC_LUA,
        apolune(build, "Apolune"),
        apolune(build, "Apolune, one core", cores=frozenset([max(ALL_CORES)])),
        apolune(build, "Apolune, JIT off", "--jit=off"),
        apolune(build, "Apolune, limits", "--time-limit=1000 --memory-limit=16G"),
        LUAJIT,
    ]


def publish_headline(table: Table) -> None:
    """Rewrites the README's row for a suite of programs."""
    wall = dict(zip(table.columns, table.mean_gains))
    cpu = dict(zip(table.columns, table.mean_cpu_gains))
    gains = [wall["Apolune"], cpu["Apolune"], wall["Apolune, one core"], wall["LuaJIT"]]
    row = f"| {table.title} |" + "".join(f" {gain:.1f}x |" for gain in gains)
    report.replace_in(HERE.parent / "README.md", rf"(?m)^\| {table.title} \|.*", row)


def publish_suite(page: Path, suite: str, method: str, table: Table) -> None:
    picture = page.with_name(f"{page.stem}-{suite}.svg")
    picture.write_text(chart.draw(table))
    link = f"![{table.title}: speed-ups over lua5.4]({picture.name})"
    report.publish(page, suite, f"{link}\n\n{method}\n{KEY_TO_PROGRAMS}", [table])
    if page.resolve() == HERE.parent / "docs/performance.md":
        publish_headline(table)


def folder(path: str) -> Path:
    """Programs run in folders of their own, so a path must be absolute."""
    return Path(path).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--awfy", type=folder, help="Are We Fast Yet's folder benchmarks/Lua")
    parser.add_argument("--programs", type=folder, help="with the checkouts of programs/sources.tsv")
    parser.add_argument("--lua55", help="the command of PUC Lua 5.5")
    parser.add_argument("--steps", type=int, default=ageing.USUAL_STEPS, help="of `ageing`")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=Rounds.seconds, help="of a turn in a round")
    parser.add_argument("--page", type=Path, help="a page whose marked sections take the tables")
    parser.add_argument("only", nargs="*", help="programs, suites of them, or groups of costs")
    arguments = parser.parse_args()
    build, page = arguments.build.resolve(), arguments.page
    engines, suites = make_engines(build), make_suites(arguments.awfy)
    rounds = Rounds(arguments.rounds, arguments.seconds)
    groups = Costs(build, engines, rounds).groups()
    comparisons = Comparisons(build, rounds, arguments.awfy, arguments.programs)
    groups |= comparisons.groups()
    groups |= Tools(comparisons).groups()
    groups |= Versions(comparisons, arguments.lua55).groups()
    groups |= Snapshots(build, rounds).groups()

    sections = {*suites, *groups, "ageing"}
    programs = {program.name for suite in suites.values() for program in suite}
    # A page takes whole sections only.
    known = sections if page else sections | programs
    wanted = set(arguments.only) or sections
    if rounds.count < 1 or rounds.seconds <= 0 or not wanted <= known:
        parser.error(f"give some rounds and seconds, and names among: {' '.join(sorted(known))}")
    if arguments.steps < ageing.LEAST_STEPS:
        parser.error(f"give at least {ageing.LEAST_STEPS} steps")

    method = rounds.describe([PUC_LUA, LUAJIT])
    print(method)
    for name, suite in suites.items():
        if chosen := [program for program in suite if wanted & {name, program.name}]:
            print(f"\n{KEY_TO_PROGRAMS}")
            rows = (compare_program(program, engines, rounds) for program in chosen)
            table = report.tabulate(TITLES[name], names_of(engines), rows)
            if page:
                publish_suite(page, name, method, table)
    for name, measure in groups.items():
        if name in wanted:
            tables = measure()
            if page:
                report.publish(page, name, method, tables)
    if "ageing" in wanted:
        ageing.run(build, engines[1], arguments.steps, page)


if __name__ == "__main__":
    main()
