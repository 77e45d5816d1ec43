#!/usr/bin/env python3
"""Times Apolune beside its peers.

Each round runs every engine once, so that a machine's changing load falls on all of them alike.
Figures are medians over the rounds. A wrong answer or a failure stops the run.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

HERE = Path(__file__).resolve().parent
STARTS_PER_ROUND = 100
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
    with tempfile.NamedTemporaryFile("r") as report:
        command = ["time", "-f%M", "-o", report.name, engine.command, *program.arguments]
        start = time.perf_counter()
        output = engine.run(command, program.folder)
        return Timing(time.perf_counter() - start, int(report.read()) / 1024, output)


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


def measure_pause(engine: Engine) -> Figures:
    return read_figures(engine.run([engine.command, "gc_pause.lua"]))


def measure_embedding(build: Path, mode: str, engine: Engine) -> Figures:
    return read_figures(engine.run([str(build / f"embed-{engine.package}"), mode]))


def build_embed(build: Path, package: str) -> None:
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True)
    target = build / f"embed-{package}"
    subprocess.check_call(["cc", "-O2", HERE / "embed.c", "-o", target, *flags.split()])


def interleave(
    engines: list[Engine], rounds: int, measure: Callable[[Engine], Sample]
) -> list[list[Sample]]:
    """Returns each engine's samples."""
    by_round = [[measure(engine) for engine in engines] for _ in range(rounds)]
    return [list(samples) for samples in zip(*by_round)]


def print_row(title: str, cells: Iterable[str]) -> None:
    print(f"{title:<28}" + "".join(f"{cell:>25}" for cell in cells), flush=True)


def compare_programs(title: str, programs: list[Program], engines: list[Engine], rounds: int) -> None:
    print(f"\n{title}: seconds, speed-up over {engines[0].name}, peak memory")
    print_row("", (engine.name for engine in engines))
    speed_ups, memory_ratios = [], []
    for program in programs:
        timings = interleave(engines, rounds, partial(time_program, program))
        for engine, runs in zip(engines, timings):
            for run in runs:
                if not program.checks_itself and run.output != timings[0][0].output:
                    sys.exit(f"{program.name}: {engine.name} printed {run.output!r}, "
                             f"not {timings[0][0].output!r}")  # fmt: skip
        seconds = [statistics.median(run.seconds for run in runs) for runs in timings]
        peaks = [statistics.median(run.peak_megabytes for run in runs) for runs in timings]
        speed_ups.append([seconds[0] / own for own in seconds])
        memory_ratios.append([own / peaks[0] for own in peaks])
        cells = map("{:.2f} {:5.2f}x {:4.0f} MB".format, seconds, speed_ups[-1], peaks)
        print_row(program.name, cells)
    means = [map(statistics.geometric_mean, zip(*rows)) for rows in (speed_ups, memory_ratios)]
    print_row("geometric mean", map("{:5.2f}x {:6.2f}x".format, *means))


def compare_figures(
    name: str, measure: Callable[[Engine], Figures], engines: list[Engine], rounds: int
) -> None:
    samples = interleave(engines, rounds, measure)
    for figure in samples[0][0]:
        medians = (statistics.median(run[figure] for run in runs) for runs in samples)
        print_row(f"{name} {figure}", map("{:.1f}".format, medians))


def make_engines(build: Path) -> list[Engine]:
    def ours(name: str, options: str) -> Engine:
        environment = {"LD_LIBRARY_PATH": str(build / "compat"), "APOLUNE_OPTIONS": options}
        return Engine(name, str(build / "apolune"), "lua5.4", environment)

    return [
        Engine("lua5.4", "lua5.4", "lua5.4"),
        ours("apolune", ""),
        ours("apolune --jit=off", "--jit=off"),
        Engine("luajit", "luajit", "luajit"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--awfy", type=Path, help="Are We Fast Yet's folder benchmarks/Lua")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("only", nargs="*", help="programs, or apps, awfy, embed, gc_pause, start")
    arguments = parser.parse_args()
    build, rounds = arguments.build.resolve(), arguments.rounds
    engines = make_engines(build)

    drivers = sorted(path for path in (HERE / "apps").glob("*.lua") if path.stem != "common")
    suites = {"apps": [Program(path.stem, path.parent, [path.name]) for path in drivers]}
    if arguments.awfy:
        suites["awfy"] = [
            Program(name, arguments.awfy, ["harness.lua", name, "1", str(size)], checks_itself=True)
            for name, size in AWFY_SIZES.items()
        ]
    costs = {"embed", "gc_pause", "start"}
    known = costs.union(suites, (program.name for suite in suites.values() for program in suite))
    wanted = set(arguments.only) or known
    if rounds < 1 or not wanted <= known:
        parser.error(f"give at least one round, and names among: {' '.join(sorted(known))}")

    for title, suite in suites.items():
        if programs := [program for program in suite if wanted & {title, program.name}]:
            compare_programs(title, programs, engines, rounds)

    if wanted & costs:
        print("\ncosts: less is better")
        print_row("", (engine.name for engine in engines))
    if "start" in wanted:
        compare_figures("start", measure_start, engines, rounds * STARTS_PER_ROUND)
    if "gc_pause" in wanted:
        compare_figures("gc_pause", measure_pause, engines, rounds)
    if "embed" in wanted:
        for package in {engine.package for engine in engines}:
            build_embed(build, package)
        for mode in EMBED_MODES:
            compare_figures(mode, partial(measure_embedding, build, mode), engines, rounds)


if __name__ == "__main__":
    main()
