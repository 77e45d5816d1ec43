"""Ratios of CPU time, on all threads, between Apolune and one peer or another.

Each group gives one section of the page. Its table ends with each column's geometric mean and extremes.
"""

import csv
import statistics
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from engines import HERE, LUAJIT, PUC_LUA, Engine, Rounds, apolune
from programs import AWFY_SIZES, Program, Timing, check_outputs, median_cpu_seconds, programs_in, time_program
from report import Row, Table, tabulate

NODE = Engine("Node.js", "node", "")
NUMERIC_KERNELS = ["matmul", "stencil", "lcs", "sieve", "particles"]
COUNT_HOOK = "debug.sethook(function() end, '', 10000)"

# Of Are We Fast Yet.
WARMING_ITERATIONS, WARM_ITERATIONS = 3, 5

# For one program: the median CPU seconds of each engine, by its name.
Times = dict[str, float]


@dataclass(frozen=True)
class Ratio:
    """A column, which has one engine's time divided by another's."""

    title: str
    dividend: Engine
    divisor: Engine


def speed_over(peer: Engine, engine: Engine, prefix: str = "speed") -> Ratio:
    return Ratio(f"{prefix} over {peer.name}", peer, engine)


def time_over(peer: Engine, engine: Engine) -> Ratio:
    return Ratio(f"time over {peer.name}'s", engine, peer)


def with_variable(engine: Engine, name: str, value: str) -> Engine:
    return replace(engine, environment={**engine.environment, name: value})


def search_path(checkouts: Path) -> str:
    """For the drivers in `programs`. Each repository is in the folder that `git clone` would make."""
    with (HERE / "programs/sources.tsv").open() as sources:
        repositories = [row["repository"] for row in csv.DictReader(sources, delimiter="\t")]
    folders = [checkouts / Path(name).name for name in repositories if name != "-"]
    return "".join(f"{folder}/?.lua;{folder}/?/init.lua;" for folder in [HERE / "apps", *folders]) + ";"


def with_summary(rows: Iterable[Row]) -> Iterator[Row]:
    measured = []
    for row in rows:
        measured.append(row.costs)
        yield row
    columns = list(zip(*measured))
    yield Row("**geometric mean**", list(map(statistics.geometric_mean, columns)), has_baseline=False)
    yield Row("least", list(map(min, columns)), has_baseline=False)
    yield Row("greatest", list(map(max, columns)), has_baseline=False)


@dataclass(frozen=True)
class Comparisons:
    build: Path
    rounds: Rounds
    awfy: Path | None  # its folder benchmarks/Lua
    checkouts: Path | None  # of the repositories in programs/sources.tsv

    @property
    def ours(self) -> Engine:
        return apolune(self.build, "Apolune")

    @property
    def interpreter(self) -> Engine:
        return apolune(self.build, "Apolune, JIT off", "--jit=off")

    def groups(self) -> dict[str, Callable[[], list[Table]]]:
        groups: dict[str, Callable[[], list[Table]]] = {"idioms": self.idioms, "numeric": self.numeric}
        groups["ffi"] = self.ffi
        if self.checkouts:
            groups["programs"] = partial(self.programs, self.checkouts)
        if self.awfy:
            groups["awfy_warm"] = partial(self.awfy_warm, self.awfy)
        return groups

    def compare(self, title: str, ratios: list[Ratio], times: Iterable[tuple[str, Times]]) -> list[Table]:
        def row(name: str, seconds: Times) -> Row:
            cells = [seconds[ratio.dividend.name] / seconds[ratio.divisor.name] for ratio in ratios]
            return Row(name, [seconds[self.ours.name] * 1e3, *cells], has_baseline=False)

        columns = ["Apolune, CPU ms", *(ratio.title for ratio in ratios)]
        return [tabulate(title, columns, with_summary(row(*each) for each in times))]

    def time(self, program: Program, engines: list[Engine], run: Callable[[Engine], Timing]) -> Times:
        timings = self.rounds.interleave(engines, run)
        check_outputs(program, engines, timings)
        return median_cpu_seconds(engines, timings)

    def time_folder(self, folder: str, engines: list[Engine]) -> Iterator[tuple[str, Times]]:
        for program in programs_in(folder):
            yield program.name, self.time(program, engines, partial(time_program, program))

    def speeds(self) -> list[Ratio]:
        return [speed_over(PUC_LUA, self.ours), speed_over(PUC_LUA, self.interpreter, "JIT off")]

    def idioms(self) -> list[Table]:
        engines = [PUC_LUA, self.ours, self.interpreter, LUAJIT]
        ratios = [*self.speeds(), speed_over(LUAJIT, self.ours)]
        return self.compare("Idioms", ratios, self.time_folder("idioms", engines))

    def ffi(self) -> list[Table]:
        ours = apolune(self.build, self.ours.name, "--luajit-modules")
        times = self.time_folder("ffi", [LUAJIT, ours])
        return self.compare("C data and buffers", [speed_over(LUAJIT, ours)], times)

    def programs(self, checkouts: Path) -> list[Table]:
        hooked = with_variable(apolune(self.build, "Apolune, count hook"), "LUA_INIT", COUNT_HOOK)
        engines = [
            with_variable(engine, "LUA_PATH", search_path(checkouts))
            for engine in (PUC_LUA, self.ours, self.interpreter, hooked)
        ]
        ratios = [*self.speeds(), Ratio("hook's time over none", hooked, self.ours)]
        return self.compare("Large programs", ratios, self.time_folder("programs", engines))

    def numeric(self) -> list[Table]:
        folder, native = HERE / "numeric", Engine("gcc -O2", str(self.build / "numeric-kernels"), "")
        subprocess.check_call(["gcc", "-O2", folder / "kernels.c", "-o", native.command, "-lm"])

        def time_kernel(name: str) -> Times:
            in_lua, in_c = Program(name, folder, ["kernels.lua", name]), Program(name, folder, [name])
            return self.time(
                in_lua,
                [native, self.ours, LUAJIT],
                lambda engine: time_program(in_c if engine is native else in_lua, engine),
            )

        ratios = [time_over(native, self.ours), time_over(LUAJIT, self.ours)]
        return self.compare("Numeric loops", ratios, ((name, time_kernel(name)) for name in NUMERIC_KERNELS))

    def awfy_warm(self, awfy: Path) -> list[Table]:
        """The harnesses report wall time, so an iteration's CPU time comes from two runs' difference."""

        def time_iterations(name: str, count: int, engine: Engine) -> float:
            harness = awfy.parent / "JavaScript/harness.js" if engine is NODE else awfy / "harness.lua"
            arguments = [harness.name, name, str(count), str(AWFY_SIZES[name])]
            return time_program(Program(name, harness.parent, arguments), engine).cpu_seconds

        def time_warm(name: str, engine: Engine) -> float:
            short = time_iterations(name, WARMING_ITERATIONS, engine)
            long = time_iterations(name, WARMING_ITERATIONS + WARM_ITERATIONS, engine)
            return (long - short) / WARM_ITERATIONS

        def times_of(name: str) -> Times:
            engines = [NODE, self.ours]
            samples = self.rounds.interleave(engines, partial(time_warm, name))
            return {engine.name: statistics.median(runs) for engine, runs in zip(engines, samples)}

        times = ((name, times_of(name)) for name in AWFY_SIZES)
        return self.compare("A warm iteration", [time_over(NODE, self.ours)], times)
