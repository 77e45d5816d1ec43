"""Single costs, such as that of a new state or of a call. Each group gives one section of the page."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import names
from engines import HERE, Engine, Figures, Rounds, build_host, names_of
from programs import Program, time_program
from report import Row, Table, tabulate

PENLIGHT = Path("/usr/share/lua/5.1/pl")
SLOWEST_COUNT = 3
SHARING_MODES = [
    "calls", "l2", "reads", "patches", "isolates none", "isolates shared", "isolates copied",
]  # fmt: skip

# By their keys in names.FIGURES.
Measures = dict[str, Callable[[Engine], Figures]]


def measure_start(engine: Engine) -> Figures:
    # Without LD_LIBRARY_PATH, which would have the loader search one more folder for libc.
    environment = {**os.environ, **engine.environment, "LD_LIBRARY_PATH": ""}
    start = time.perf_counter()
    child = os.posix_spawnp(engine.command, [engine.command, os.devnull], environment)
    if os.waitpid(child, 0)[1]:
        sys.exit(f"{engine.name} cannot run an empty script")
    return {"empty_script_us": (time.perf_counter() - start) * 1e6}


def measure_script(arguments: list[str], engine: Engine) -> Figures:
    return engine.figures([engine.command, *arguments])


def measure_embedding(build: Path, mode: str, engine: Engine) -> Figures:
    return engine.figures([str(build / f"embed-{engine.package}"), mode])


def measure_threads(engine: Engine) -> Figures:
    programs = (Program("threads", HERE, ["sharing.lua", "threads", count]) for count in "12")
    one, two = (time_program(program, engine).seconds for program in programs)
    return {"work_of_2_over_1": 2 * one / two}


def compare_figures(title: str, measures: Measures, engines: list[Engine], rounds: Rounds) -> Table:
    def rows() -> Iterator[Row]:
        has_baseline = engines[0].name == "lua5.4"
        for key, measure in measures.items():
            samples = rounds.interleave(engines, measure)
            for figure in samples[0][0]:
                medians = [statistics.median(run[figure] for run in runs) for runs in samples]
                yield Row(names.FIGURES[key][figure], medians, has_baseline=has_baseline)

    return tabulate(title, names_of(engines), rows())


@dataclass(frozen=True)
class Costs:
    build: Path
    engines: list[Engine]  # lua5.4, and then Apolune as it is, come first
    rounds: Rounds

    @property
    def ours(self) -> Engine:
        return self.engines[1]

    def groups(self) -> dict[str, Callable[[], list[Table]]]:
        groups = [self.start, self.load, self.gc_pause, self.embed, self.typed]
        return {group.__name__: group for group in [*groups, self.sharing, self.limits, self.scaling]}

    def compare(self, title: str, measures: Measures) -> Table:
        return compare_figures(title, measures, self.engines, self.rounds)

    def start(self) -> list[Table]:
        return [self.compare("Starting", {"start": measure_start})]

    def load(self) -> list[Table]:
        files = sorted(map(str, PENLIGHT.glob("*.lua")))
        first: Measures = {"first load": partial(measure_script, ["first_load.lua", *files])}
        build_host(self.build, "load", "apolune")
        command = [str(self.build / "load-apolune"), str(PENLIGHT / "tablex.lua")]
        again: Measures = {"cached": lambda engine: engine.figures(command)}
        return [
            self.compare("Loading new text", first),
            compare_figures("Loading one file again", again, [self.ours], self.rounds),
        ]

    def gc_pause(self) -> list[Table]:
        modes = ["incremental", "generational"]
        pauses: Measures = {mode: partial(measure_script, ["gc_pause.lua", mode]) for mode in modes}
        return [self.compare("The worst pause", pauses)]

    def embed(self) -> list[Table]:
        for package in {engine.package for engine in self.engines}:
            build_host(self.build, "embed", package)
        measures: Measures = {
            f"embed {mode}": partial(measure_embedding, self.build, mode)
            for mode in ["empty", "loaded", "requests", "calls"]
        }
        return [self.compare("Embedding", measures)]

    def typed(self) -> list[Table]:
        for package in {"apolune", *(engine.package for engine in self.engines)}:
            build_host(self.build, "typed", package)

        def measure(engine: Engine) -> Figures:
            package = "apolune" if engine.command == self.ours.command else engine.package
            return engine.figures([str(self.build / f"typed-{package}")])

        return [self.compare("A call of C (LuaJIT without its FFI)", {"typed call": measure})]

    def sharing(self) -> list[Table]:
        measures: Measures = {"threads": measure_threads}
        for mode in SHARING_MODES:
            options = ["--stress=l2"] if mode == "l2" else []
            measures[mode] = partial(measure_script, [*options, "sharing.lua", *mode.split()])
        own = [engine for engine in self.engines if engine.name in ("Apolune", "Apolune, JIT off")]
        return [compare_figures("Lookups and sharing", measures, own, self.rounds)]

    def limits(self) -> list[Table]:
        return [
            tabulate("Milliseconds past a time limit", ["median", "worst of 7"], self.overruns()),
            tabulate("100,000 innocent requests", ["stopped", "CPU us each", "% more"], self.fairness()),
            tabulate("The slowest refusals, in 1 GB", ["milliseconds"], self.refusals()),
        ]

    def overruns(self) -> Iterator[Row]:
        build_host(self.build, "limits", "apolune")
        lines = self.ours.run([str(self.build / "limits-apolune")]).splitlines()
        runaways = sorted((line.split("\t") for line in lines), key=lambda cells: -float(cells[1]))
        overruns = [[float(median), float(worst)] for _, median, worst in runaways]
        for cells, overrun in zip(runaways[:SLOWEST_COUNT], overruns):
            yield Row(f"a runaway in {cells[0]}", overrun, has_baseline=False)
        others = [max(column) for column in zip(*overruns[SLOWEST_COUNT:])]
        name = f"the {len(overruns) - SLOWEST_COUNT} others, at most"
        yield Row(name, others, has_baseline=False)

    def fairness(self) -> Iterator[Row]:
        build_host(self.build, "fairness", "apolune")
        for line in self.ours.run([str(self.build / "fairness-apolune")]).splitlines():
            name, *figures = line.split("\t")
            yield Row(name, [float(figure) for figure in figures], has_baseline=False)

    def refusals(self) -> Iterator[Row]:
        capped = ["prlimit", f"--as={1 << 30}", self.ours.command, "extremes.lua"]
        runs = [self.ours.figures(capped) for _ in range(self.rounds.count)]
        medians = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
        for name in sorted(medians, key=medians.__getitem__, reverse=True)[:SLOWEST_COUNT]:
            yield Row(f"input too large: {name.replace('_', ' ')}", [medians[name]], has_baseline=False)

    def scaling(self) -> list[Table]:
        title, columns = "Growth at ten times the size, {}", ["time", "peak memory"]
        return [
            tabulate(title.format(engine.name), columns, self.growths(engine))
            for engine in (self.ours, self.engines[0])
        ]

    def growths(self, engine: Engine) -> Iterator[Row]:
        for kind in engine.run([engine.command, "scaling.lua"]).split():
            sizes = [Program(kind, HERE, ["scaling.lua", kind, factor]) for factor in ("1", "10")]
            pairs = [[time_program(size, engine) for size in sizes] for _ in range(self.rounds.count)]
            seconds = statistics.median(large.seconds / usual.seconds for usual, large in pairs)
            peak = statistics.median(
                large.peak_megabytes / usual.peak_megabytes for usual, large in pairs
            )
            yield Row(kind, [seconds, peak], has_baseline=False)
