#!/usr/bin/env python3
"""Times Apolune beside its peers.

The engines take turns, so that a machine's changing load falls on all of them alike. Figures are
medians. A wrong answer or a failure stops the run.
"""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import report
from report import Row, Table

HERE = Path(__file__).resolve().parent
PENLIGHT = Path("/usr/share/lua/5.1/pl")
ROUND_SECONDS = 0.7
SLOWEST_COUNT = 3
ALL_CORES = frozenset(os.sched_getaffinity(0))
TITLES = {"apps": "Real programs", "kernels": "Kernels", "awfy": "Are We Fast Yet"}
COSTS = ["load", "start", "gc_pause", "embed", "typed"]
GROUPS = [*COSTS, "sharing", "limits", "scaling"]
COLLECTOR_MODES = ["incremental", "generational"]
SHARING_MODES = ["calls", "reads", "patches", "isolates none", "isolates shared", "isolates copied"]
EMBED_MODES = ["empty", "loaded", "requests", "calls"]

# Are We Fast Yet's programs, with their standard problem sizes.
AWFY_SIZES = {
    "Bounce": 1500, "CD": 250, "DeltaBlue": 12000, "Havlak": 1500, "Json": 100, "List": 1500,
    "Mandelbrot": 500, "NBody": 250000, "Permute": 1000, "Queens": 1000, "Richards": 100,
    "Sieve": 3000, "Storage": 1000, "Towers": 600,
}  # fmt: skip

Sample = TypeVar("Sample")
Figures = dict[str, float]


@dataclass(frozen=True)
class Engine:
    name: str
    command: str
    package: str  # what pkg-config calls the library that embed.c links
    environment: dict[str, str] = field(default_factory=dict)
    cores: frozenset[int] = ALL_CORES

    def run(self, command: Sequence[str], folder: Path = HERE) -> str:
        environment = os.environ | self.environment
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{self.name}: {' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    arguments: list[str]
    checks_itself: bool = False  # otherwise every engine must print the same


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_megabytes: float
    output: str


def time_program(program: Program, engine: Engine) -> Timing:
    # A child of Python would inherit Python's peak memory, so time(1) stands between.
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["time", "-f%M", "-o", peak.name, engine.command, *program.arguments]
        start = time.perf_counter()
        output = engine.run(command, program.folder)
        return Timing(time.perf_counter() - start, int(peak.read()) / 1024, output)


def read_figures(output: str) -> Figures:
    return {name: float(value) for name, value in map(str.split, output.splitlines())}


def measure_start(engine: Engine) -> Figures:
    # Without LD_LIBRARY_PATH, which would have the loader search one more folder for libc.
    environment = {**os.environ, **engine.environment, "LD_LIBRARY_PATH": ""}
    start = time.perf_counter()
    child = os.posix_spawnp(engine.command, [engine.command, os.devnull], environment)
    if os.waitpid(child, 0)[1]:
        sys.exit(f"{engine.name} cannot run an empty script")
    return {"empty_script_us": (time.perf_counter() - start) * 1e6}


def measure_pause(mode: str, engine: Engine) -> Figures:
    return read_figures(engine.run([engine.command, "gc_pause.lua", mode]))


def measure_embedding(build: Path, mode: str, engine: Engine) -> Figures:
    return read_figures(engine.run([str(build / f"embed-{engine.package}"), mode]))


def measure_typed(build: Path, engine: Engine) -> Figures:
    is_ours = "APOLUNE_OPTIONS" in engine.environment
    package = "apolune" if is_ours else engine.package
    return read_figures(engine.run([str(build / f"typed-{package}")]))


def measure_first_load(engine: Engine) -> Figures:
    files = sorted(map(str, PENLIGHT.glob("*.lua")))
    return read_figures(engine.run([engine.command, "first_load.lua", *files]))


def measure_cached_load(build: Path, engine: Engine) -> Figures:
    return read_figures(engine.run([str(build / "load-apolune"), str(PENLIGHT / "tablex.lua")]))


def build_host(build: Path, name: str, package: str) -> None:
    if package == "apolune":
        library = [f"-L{build}", f"-Wl,-rpath,{build}", "-lapolune"]
        flags = ["-DTYPED", f"-I{HERE.parent / 'include'}", *library]
    else:
        command = ["pkg-config", "--cflags", "--libs", package]
        flags = subprocess.check_output(command, text=True).split()
    target = build / f"{name}-{package}"
    subprocess.check_call(["cc", "-O2", HERE / f"{name}.c", "-o", target, *flags])


def measure_sharing(mode: str, engine: Engine) -> Figures:
    return read_figures(engine.run([engine.command, "sharing.lua", *mode.split()]))


def measure_threads(engine: Engine) -> Figures:
    programs = (Program("threads", HERE, ["sharing.lua", "threads", count]) for count in "12")
    one, two = (time_program(program, engine).seconds for program in programs)
    return {"work_of_2_over_1": 2 * one / two}


def interleave(
    engines: list[Engine], rounds: int, measure: Callable[[Engine], Sample]
) -> list[list[Sample]]:
    """Returns each engine's samples. Short runs are the noisiest, so a round has more of them."""
    samples: list[list[Sample]] = [[] for _ in engines]
    for _ in range(rounds):
        spent = [0.0] * len(engines)
        while waiting := [i for i, seconds in enumerate(spent) if seconds < ROUND_SECONDS]:
            for i in waiting:
                os.sched_setaffinity(0, engines[i].cores)  # children inherit it
                start = time.perf_counter()
                samples[i].append(measure(engines[i]))
                spent[i] += time.perf_counter() - start
    return samples


def compare_program(program: Program, engines: list[Engine], rounds: int) -> Row:
    timings = interleave(engines, rounds, partial(time_program, program))
    expected = timings[0][0].output
    for engine, runs in zip(engines, timings):
        for run in runs:
            if not program.checks_itself and run.output != expected:
                sys.exit(f"{program.name}: {engine.name} printed {run.output!r}, not {expected!r}")
    seconds = [statistics.median(run.seconds for run in runs) for runs in timings]
    peaks = [statistics.median(run.peak_megabytes for run in runs) for runs in timings]
    return Row(program.name, seconds, peaks)


def compare_figures(
    name: str, measure: Callable[[Engine], Figures], engines: list[Engine], rounds: int
) -> Iterator[Row]:
    samples = interleave(engines, rounds, measure)
    for figure in samples[0][0]:
        medians = [statistics.median(run[figure] for run in runs) for runs in samples]
        yield Row(f"{name} {figure}", medians)


def compare_costs(
    wanted: set[str], build: Path, engines: list[Engine], rounds: int
) -> Iterator[Row]:
    if "start" in wanted:
        yield from compare_figures("start", measure_start, engines, rounds)
    if "load" in wanted:
        yield from compare_figures("first load", measure_first_load, engines, rounds)
    if "gc_pause" in wanted:
        for mode in COLLECTOR_MODES:
            yield from compare_figures(mode, partial(measure_pause, mode), engines, rounds)
    if "embed" in wanted:
        for package in {engine.package for engine in engines}:
            build_host(build, "embed", package)
        for mode in EMBED_MODES:
            measure = partial(measure_embedding, build, mode)
            yield from compare_figures(f"embed {mode}", measure, engines, rounds)
    if "typed" in wanted:
        for package in {"apolune", *(engine.package for engine in engines)}:
            build_host(build, "typed", package)
        yield from compare_figures("typed call", partial(measure_typed, build), engines, rounds)


def compare_sharing(engines: list[Engine], rounds: int) -> Iterator[Row]:
    measures: dict[str, Callable[[Engine], Figures]] = {"threads": measure_threads}
    measures |= {mode: partial(measure_sharing, mode) for mode in SHARING_MODES}
    for name, measure in measures.items():
        for row in compare_figures(name, measure, engines, rounds):
            yield replace(row, has_baseline=False)


def measure_overruns(build: Path, engine: Engine) -> Iterator[Row]:
    build_host(build, "limits", "apolune")
    lines = engine.run([str(build / "limits-apolune")]).splitlines()
    runaways = sorted((line.split("\t") for line in lines), key=lambda cells: -float(cells[1]))
    overruns = [[float(median), float(worst)] for _, median, worst in runaways]
    for cells, overrun in zip(runaways[:SLOWEST_COUNT], overruns):
        yield Row(cells[0], overrun, has_baseline=False)
    others = [max(column) for column in zip(*overruns[SLOWEST_COUNT:])]
    yield Row(f"the {len(overruns) - SLOWEST_COUNT} others, at most", others, has_baseline=False)


def measure_refusals(engine: Engine, rounds: int) -> Iterator[Row]:
    capped = ["prlimit", f"--as={1 << 30}", engine.command, "extremes.lua"]
    runs = [read_figures(engine.run(capped)) for _ in range(rounds)]
    medians = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    for name in sorted(medians, key=medians.__getitem__, reverse=True)[:SLOWEST_COUNT]:
        yield Row(name.replace("_", " "), [medians[name]], has_baseline=False)


def measure_scaling(engine: Engine, rounds: int) -> Iterator[Row]:
    for kind in engine.run([engine.command, "scaling.lua"]).split():
        programs = [Program(kind, HERE, ["scaling.lua", kind, factor]) for factor in ("1", "10")]
        pairs = [[time_program(program, engine) for program in programs] for _ in range(rounds)]
        seconds = statistics.median(large.seconds / usual.seconds for usual, large in pairs)
        peak = statistics.median(large.peak_megabytes / usual.peak_megabytes for usual, large in pairs)
        yield Row(kind, [seconds, peak], has_baseline=False)


def tabulate(title: str, columns: Sequence[Engine | str], rows: Iterable[Row]) -> Table:
    """Prints each row as it is measured."""
    table = Table(title, [each if isinstance(each, str) else each.name for each in columns])
    print(report.heading_lines(table), flush=True)
    for row in rows:
        table.rows.append(row)
        print(report.row_line(row), flush=True)
    if table.is_of_programs:
        print(report.mean_line(table))
    return table


def make_engines(build: Path) -> list[Engine]:
    def ours(name: str, options: str, cores: frozenset[int] = ALL_CORES) -> Engine:
        environment = {"LD_LIBRARY_PATH": str(build / "compat"), "APOLUNE_OPTIONS": options}
        return Engine(name, str(build / "apolune"), "lua5.4", environment, cores)

    return [
        Engine("lua5.4", "lua5.4", "lua5.4"),
        ours("Apolune", ""),
        ours("Apolune, one core", "", frozenset([max(ALL_CORES)])),
        ours("Apolune, JIT off", "--jit=off"),
        ours("Apolune, limits", "--time-limit=1000 --memory-limit=16G"),
        Engine("LuaJIT", "luajit", "luajit"),
    ]


def make_suites(awfy: Path | None) -> dict[str, list[Program]]:
    suites = {}
    for folder in "apps", "kernels":
        paths = sorted(path for path in (HERE / folder).glob("*.lua") if path.stem != "common")
        suites[folder] = [Program(path.stem, path.parent, [path.name]) for path in paths]
    if awfy:
        suites["awfy"] = [
            Program(name, awfy, ["harness.lua", name, "1", str(size)], checks_itself=True)
            for name, size in AWFY_SIZES.items()
        ]
    return suites


def describe_method(engines: list[Engine], rounds: int) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = [engines[0], engines[-1]]
    versions = [" ".join(peer.run([peer.command, "-v"]).split()[:2]) for peer in peers]
    return (
        f"Medians of {rounds} rounds on {len(ALL_CORES)} cores of "
        f"{processor[0] if processor else platform.machine()}, beside {' and '.join(versions)}.\n"
        f"In a round the engines take turns until each has run for {ROUND_SECONDS} s.\n"
        "A program's cells give its speed-up in wall time over lua5.4, and its peak memory.\n"
        "A cost's cells give its value, and how many times less that is than lua5.4's."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--awfy", type=Path, help="Are We Fast Yet's folder benchmarks/Lua")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--page", type=Path, help="a Markdown page to hold the tables and a chart")
    parser.add_argument("only", nargs="*", help=f"programs, or {', '.join([*TITLES, *GROUPS])}")
    arguments = parser.parse_args()
    build, rounds = arguments.build.resolve(), arguments.rounds
    engines, suites = make_engines(build), make_suites(arguments.awfy)

    known = {*GROUPS, *suites, *(program.name for suite in suites.values() for program in suite)}
    wanted = set(arguments.only) or known
    if rounds < 1 or not wanted <= known:
        parser.error(f"give at least one round, and names among: {' '.join(sorted(known))}")

    method, tables = describe_method(engines, rounds), []
    print(method)
    for name, suite in suites.items():
        if programs := [program for program in suite if wanted & {name, program.name}]:
            rows = (compare_program(program, engines, rounds) for program in programs)
            tables.append(tabulate(TITLES[name], engines, rows))
    if wanted.intersection(COSTS):
        tables.append(tabulate("Costs", engines, compare_costs(wanted, build, engines, rounds)))
    if "load" in wanted:
        build_host(build, "load", "apolune")
        ours = engines[1:2]
        loads = compare_figures("cached", partial(measure_cached_load, build), ours, rounds)
        tables.append(tabulate("Loading one file again", ours, loads))
    if "sharing" in wanted:
        own = [engine for engine in engines if engine.name in ("Apolune", "Apolune, JIT off")]
        tables.append(tabulate("Lookups and sharing", own, compare_sharing(own, rounds)))
    if "limits" in wanted:
        overruns = measure_overruns(build, engines[1])
        tables.append(tabulate("Milliseconds past a time limit", ["median", "worst of 7"], overruns))
        refusals = measure_refusals(engines[1], rounds)
        tables.append(tabulate("The slowest refusals, in 1 GB", ["milliseconds"], refusals))
    if "scaling" in wanted:
        for engine in engines[1], engines[0]:
            title = f"Growth at ten times the size, {engine.name}"
            tables.append(tabulate(title, ["time", "peak memory"], measure_scaling(engine, rounds)))
    if arguments.page:
        report.publish(arguments.page, method, tables)


if __name__ == "__main__":
    main()
