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
from collections.abc import Sequence
from pathlib import Path

from run import HERE, Engine, build_host, interleave, measure_embedding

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
    def __init__(self, build: Path, folder: Path, rounds: int) -> None:
        self.build, self.folder, self.rounds = build, folder, rounds
        self.standard = Engine("lua5.4", "lua5.4", "lua5.4")

    def ours(self, name: str, options: str = "") -> Engine:
        environment = {"LD_LIBRARY_PATH": str(self.build / "compat"), "APOLUNE_OPTIONS": options}
        return Engine(name, str(self.build / "apolune"), "lua5.4", environment)

    def create(self, name: str, arguments: Sequence[str]) -> str:
        """Returns the options that use the archive."""
        path = self.folder / f"{name}.apa"
        command = [str(self.build / "apolune-archive"), "create", "-o", str(path), *arguments]
        self.ours(name).run(command)
        return f"--archive={path} --archive-strict"

    def contenders(self, options: str) -> list[Engine]:
        sealed = self.ours("sealed", f"{options} --archive-sealed")
        return [self.standard, self.ours("no archive"), self.ours("archive", options), sealed]

    def compare_times(self, title: str, engines: list[Engine], arguments: list[str]) -> None:
        outputs = set()

        def time_ms(engine: Engine) -> float:
            milliseconds, output = time_command([engine.command, *arguments], engine)
            outputs.add(re.sub(r"(?m)^Lua: .*", "", output))
            return milliseconds

        show(f"{title}, ms", engines, interleave(engines, self.rounds, time_ms))
        if len(outputs) > 1:
            sys.exit(f"{title}: the outputs differ: {outputs}")

    def starts(self) -> None:
        for program, modules in INIT_MODULES.items():
            arguments = [f"/usr/bin/{program}", "--version"]
            training = ["--train", str(self.build / "apolune"), *arguments]
            init = [f"--init={name}" for name in modules.split()]
            engines = self.contenders(self.create(program, init + training))
            engines.insert(2, self.ours("no init", self.create("trained", training)))
            self.compare_times(f"{program} --version", engines, arguments)

    def warm(self) -> None:
        arguments = ["-e", "package.path = 'apps/?.lua;' .. package.path", "apps/luacheck_pl.lua"]
        training = ["--train", str(self.build / "apolune"), *arguments]
        engines = [
            self.standard,
            self.ours("archive", self.create("cold", training)),
            self.ours("warm code", self.create("warm", ["--warm", *training])),
        ]
        self.compare_times("luacheck over Penlight", engines, arguments)
        count = "print('jit.archived', require('apolune').stats()['jit.archived'])"
        both = f"{arguments[1]} dofile '{arguments[2]}' {count}"
        print(engines[2].run([engines[2].command, "-e", both]).splitlines()[-1], flush=True)

    def states(self) -> None:
        modules = re.findall(r"\bpl\.\w+", (HERE / "embed.c").read_text()) + ["dkjson"]
        engines = self.contenders(self.create("embed", [f"--init={name}" for name in modules]))
        build_host(self.build, "embed", "lua5.4")
        samples = interleave(
            engines, self.rounds, lambda engine: measure_embedding(self.build, "loaded", engine)
        )
        for figure in samples[0][0]:
            values = [[run[figure] for run in runs] for runs in samples]
            show(f"embed loaded, {figure}", engines, values)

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

    def building(self) -> None:
        modules = self.folder / "modules"
        for first, count in zip([0, *MODULE_COUNTS], MODULE_COUNTS):
            for number in range(first, count):
                generate_module(modules, number)
            os.sync()
            runs = [[self.time_build(modules, j) for j in (1, 2)] for _ in range(self.rounds)]
            one, two = (statistics.median(run[j][0] for run in runs) for j in (0, 1))
            print(
                f"{count} modules: -j 1 {one:.2f} s, -j 2 {two:.2f} s ({one / two:.2f}x), "
                f"{runs[0][1][1]:.0f} MB"
            )
            engines = [
                self.ours("no archive"),
                self.ours("archive", f"--archive={self.folder}/generated.apa --archive-strict"),
            ]
            self.compare_times(f"{count} modules, empty script", engines, [os.devnull])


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


def show(title: str, engines: list[Engine], samples: list[list[float]]) -> None:
    medians = [statistics.median(values) for values in samples]
    cells = (
        f"{engine.name} {median:.1f} ({medians[0] / median:.2f}x)"
        for engine, median in zip(engines, medians)
    )
    print(f"{title}: {', '.join(cells)}", flush=True)


def main() -> None:
    parts = ["starts", "warm", "states", "building"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("only", nargs="*", help=", ".join(parts))
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not set(arguments.only) <= set(parts):
        parser.error(f"give at least one round, and names among: {' '.join(parts)}")
    # Debian installs luacheck for Lua 5.1 alone.
    os.environ["LUA_PATH"] = ";;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
    build = arguments.build.resolve()
    os.chdir(HERE)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(build, Path(folder), arguments.rounds)
        for part in arguments.only or parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
