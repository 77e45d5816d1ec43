"""Whole programs: their wall time, CPU time and peak memory."""

import resource
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import names
from engines import HERE, Engine, Rounds, names_of
from report import Row

TITLES = {"apps": "Real programs", "kernels": "Kernels", "awfy": "Are We Fast Yet"}

# Are We Fast Yet's programs, with their standard problem sizes.
AWFY_SIZES = {
    "Bounce": 1500, "CD": 250, "DeltaBlue": 12000, "Havlak": 1500, "Json": 100, "List": 1500,
    "Mandelbrot": 500, "NBody": 250000, "Permute": 1000, "Queens": 1000, "Richards": 100,
    "Sieve": 3000, "Storage": 1000, "Towers": 600,
}  # fmt: skip


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    arguments: list[str]
    checks_itself: bool = False  # otherwise every engine must print the same


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str


def children_cpu_seconds() -> float:
    """User and system time, on all the threads of all the children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_program(program: Program, engine: Engine) -> Timing:
    # A child of Python would inherit Python's peak memory, so time(1) stands between.
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["time", "-f%M", "-o", peak.name, engine.command, *program.arguments]
        cpu_start, start = children_cpu_seconds(), time.perf_counter()
        output = engine.run(command, program.folder)
        seconds, cpu_seconds = time.perf_counter() - start, children_cpu_seconds() - cpu_start
        return Timing(seconds, cpu_seconds, int(peak.read()) / 1024, output)


def check_outputs(program: Program, engines: list[Engine], timings: list[list[Timing]]) -> None:
    expected = timings[0][0].output
    for engine, runs in zip(engines, timings):
        for run in runs:
            if not program.checks_itself and run.output != expected:
                sys.exit(f"{program.name}: {engine.name} printed {run.output!r}, not {expected!r}")


def median_cpu_seconds(engines: list[Engine], timings: list[list[Timing]]) -> dict[str, float]:
    """By each engine's name."""
    medians = (statistics.median(timing.cpu_seconds for timing in runs) for runs in timings)
    return dict(zip(names_of(engines), medians))


def compare_program(program: Program, engines: list[Engine], rounds: Rounds) -> Row:
    timings = rounds.interleave(engines, partial(time_program, program))
    check_outputs(program, engines, timings)
    return Row(
        program.name if program.name in AWFY_SIZES else names.PROGRAMS[program.name],
        [statistics.median(run.seconds for run in runs) for runs in timings],
        [statistics.median(run.cpu_seconds for run in runs) for runs in timings],
        [statistics.median(run.peak_megabytes for run in runs) for runs in timings],
    )


def programs_in(folder: str) -> list[Program]:
    paths = sorted(path for path in (HERE / folder).glob("*.lua") if path.stem != "common")
    return [Program(path.stem, path.parent, [path.name]) for path in paths]


def make_suites(awfy: Path | None) -> dict[str, list[Program]]:
    suites = {folder: programs_in(folder) for folder in ("apps", "kernels")}
    if awfy:
        suites["awfy"] = [
            Program(name, awfy, ["harness.lua", name, "1", str(size)], checks_itself=True)
            for name, size in AWFY_SIZES.items()
        ]
    return suites
