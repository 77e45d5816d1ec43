#!/usr/bin/env python3
"""Measures startup archives: building them, and what they save at a start and in a new state."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import report
from costs import compare_figures, measure_embedding
from engines import HERE, PUC_LUA, Engine, Rounds, apolune, build_host, embedded_modules, names_of
from report import Row, Table

MODULE_COUNTS = [7_000, 70_000]
# What each program loads, less the modules that run it or that keep `arg` or a terminal's state.
INIT_MODULES = {
    "luacheck": """luacheck luacheck.config luacheck.multithreading luacheck.profiler
        luacheck.runner""",
    "busted": """pl.path pl.pretty pl.tablex term system mediator say cliargs.core busted.block
        busted.core busted.fixtures busted.init busted.options busted.utils busted.modules.cli
        busted.modules.filter_loader busted.modules.helper_loader busted.modules.luacov
        busted.modules.output_handler_loader luassert.assert luassert.assertions luassert.modifiers
        luassert.array luassert.matchers luassert.languages.en luassert.spy luassert.stub
        luassert.mock""",
}
FUNCTIONS_PER_MODULE = 12
FUNCTION = """
function M.step_{n}(items, limit)
  local total, names = {n}, {{"a{n}", "b{n}"}}
  for index, item in ipairs(items) do
    if item.weight > limit then total = total + item.weight * index end
  end
  return string.format("%s: %d", names[total % 2 + 1], total)
end
"""


class Bench:
    def __init__(self, build: Path, folder: Path, rounds: Rounds) -> None:
        self.build, self.folder, self.rounds = build, folder, rounds
        self.ours = partial(apolune, build)

    def create(self, name: str, arguments: Sequence[str]) -> str:
        """Returns the options that use the archive."""
        path = self.folder / f"{name}.apa"
        command = [str(self.build / "apolune-archive"), "create", "-o", str(path), *arguments]
        self.ours(name).run(command)
        return f"--archive={path} --archive-strict"

    def contenders(self, options: str) -> list[Engine]:
        sealed = self.ours("sealed", f"{options} --archive-sealed")
        return [PUC_LUA, self.ours("no archive"), self.ours("archive", options), sealed]

    def compare_times(self, title: str, engines: list[Engine], arguments: list[str]) -> Row:
        outputs = set()

        def time_ms(engine: Engine) -> float:
            milliseconds, output = time_command([engine.command, *arguments], engine)
            outputs.add(re.sub(r"(?m)^Lua: .*", "", output))
            return milliseconds

        samples = self.rounds.interleave(engines, time_ms)
        if len(outputs) > 1:
            sys.exit(f"{title}: the outputs differ: {outputs}")
        return Row(f"{title}, ms", [statistics.median(values) for values in samples])

    def starts(self) -> Table:
        rows = []
        for program, modules in INIT_MODULES.items():
            arguments = [f"/usr/bin/{program}", "--version"]
            training = ["--train", str(self.build / "apolune"), *arguments]
            init = [f"--init={name}" for name in modules.split()]
            engines = self.contenders(self.create(program, init + training))
            engines.insert(2, self.ours("archive with no heap", self.create("trained", training)))
            rows.append(self.compare_times(f"{program} --version", engines, arguments))
        return report.tabulate("Starting a program", names_of(engines), rows)

    def warm(self) -> Table:
        arguments = ["-e", "package.path = 'apps/?.lua;' .. package.path", "apps/luacheck_pl.lua"]
        training = ["--train", str(self.build / "apolune"), *arguments]
        warm = self.ours("archive with warm code", self.create("warm", ["--warm", *training]))
        check = "assert(require('apolune').stats()['jit.archived'] > 0, 'no warm code was used')"
        warm.run([warm.command, "-e", f"{arguments[1]} dofile '{arguments[2]}' {check}"])
        engines = [PUC_LUA, self.ours("archive", self.create("cold", training)), warm]
        row = self.compare_times("Luacheck checks Penlight", engines, arguments)
        return report.tabulate("Warm code", names_of(engines), [row])

    def states(self) -> Table:
        engines = self.contenders(self.create("embed", [f"--init={name}" for name in embedded_modules()]))
        build_host(self.build, "embed", "lua5.4")
        measure = partial(measure_embedding, self.build, "loaded")
        return compare_figures("The archived heap", {"embed loaded": measure}, engines, self.rounds)

    def time_build(self, modules: Path, threads: int) -> tuple[float, float]:
        """Returns seconds and peak megabytes."""
        output, peak = self.folder / "generated.apa", self.folder / "peak"
        output.unlink(missing_ok=True)
        command = [str(self.build / "apolune-archive"), "create", "-qo", str(output)]
        start = time.perf_counter()
        subprocess.check_call(
            ["time", "-f%M", "-o", peak, *command, f"-j{threads}", f"--folder={modules}"]
        )
        return time.perf_counter() - start, int(peak.read_text()) / 1024

    def building(self) -> Table:
        columns = ["one thread, s", "two threads, s", "peak memory, MB", "start, with / without"]
        return report.tabulate("Building an archive", columns, self.builds())

    def builds(self) -> Iterator[Row]:
        modules = self.folder / "modules"
        engines = [
            self.ours("no archive"),
            self.ours("archive", f"--archive={self.folder}/generated.apa --archive-strict"),
        ]
        for first, count in zip([0, *MODULE_COUNTS], MODULE_COUNTS):
            for number in range(first, count):
                generate_module(modules, number)
            os.sync()
            runs = [[self.time_build(modules, j) for j in (1, 2)] for _ in range(self.rounds.count)]
            one, two = (statistics.median(run[j][0] for run in runs) for j in (0, 1))
            without, with_it = self.compare_times("an empty script", engines, [os.devnull]).costs
            costs = [one, two, runs[0][1][1], with_it / without]
            yield Row(f"{count:,} modules", costs, has_baseline=False)


def time_command(command: list[str], engine: Engine) -> tuple[float, str]:
    """Returns milliseconds and the output. `subprocess` would add much of a start to each run."""
    environment = os.environb | {
        name.encode(): value.encode() for name, value in engine.environment.items()
    }
    program = shutil.which(command[0]) or sys.exit(f"{command[0]} is missing")
    with tempfile.TemporaryFile("w+") as output:
        actions = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1)]
        start = time.perf_counter()
        child = os.posix_spawn(program, command, environment, file_actions=actions)
        _, status = os.waitpid(child, 0)
        milliseconds = (time.perf_counter() - start) * 1e3
        if status:
            sys.exit(f"{engine.name}: {' '.join(command)} failed")
        output.seek(0)
        return milliseconds, output.read()


def generate_module(root: Path, number: int) -> None:
    path = root / f"package{number // 500}" / f"module{number}.lua"
    path.parent.mkdir(parents=True, exist_ok=True)
    first = number * FUNCTIONS_PER_MODULE
    functions = "".join(FUNCTION.format(n=first + i) for i in range(FUNCTIONS_PER_MODULE))
    path.write_text(f"local M = {{}}\n{functions}return M\n")


def main() -> None:
    parts = ["starts", "warm", "states", "building"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--page", type=Path, help="a page whose marked sections take the tables")
    parser.add_argument("only", nargs="*", help=", ".join(parts))
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not set(arguments.only) <= set(parts):
        parser.error(f"give at least one round, and names among: {' '.join(parts)}")
    # Debian installs luacheck for Lua 5.1 alone.
    os.environ["LUA_PATH"] = ";;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
    build, page = arguments.build.resolve(), arguments.page and arguments.page.resolve()
    os.chdir(HERE)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(build, Path(folder), Rounds(arguments.rounds))
        method = bench.rounds.describe([PUC_LUA])
        print(method)
        for part in arguments.only or parts:
            table = getattr(bench, part)()
            if page:
                report.publish(page, part, method, [table])


if __name__ == "__main__":
    main()
