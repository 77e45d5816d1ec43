"""What the debugger, coverage and the profiler add to the CPU time of the large programs."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from comparisons import Comparisons, Ratio, Times, search_path, with_variable
from engines import HERE, Engine, apolune
from programs import Program, Timing, children_cpu_seconds, programs_in, time_program
from report import Table

sys.path.append(str(HERE.parent / "tests/debugger"))
from dap_client import Client


def time_debugged(program: Program, engine: Engine) -> Timing:
    """With a breakpoint on the main chunk's last line. The time includes the adapter's."""
    path = program.folder / program.arguments[0]
    point = {"line": len(path.read_text().splitlines()), "condition": "false"}
    cpu_start = children_cpu_seconds()
    client = Client(Path(engine.command).parent)
    client.ask("launch", program=str(path), cwd=str(program.folder), env=engine.environment)
    client.ask("setBreakpoints", source={"path": str(path)}, breakpoints=[point])
    client.ask("configurationDone")
    output = client.finish()
    client.close()
    return Timing(0, children_cpu_seconds() - cpu_start, 0, output)


def time_elsewhere(program: Program, engine: Engine) -> Timing:
    """In a folder that takes the profiler's file."""
    with tempfile.TemporaryDirectory() as folder:
        script = str(program.folder / program.arguments[0])
        return time_program(replace(program, folder=Path(folder), arguments=[script]), engine)


@dataclass(frozen=True)
class Tools:
    comparisons: Comparisons

    def groups(self) -> dict[str, Callable[[], list[Table]]]:
        checkouts = self.comparisons.checkouts
        return {"tools": partial(self.compare, checkouts)} if checkouts else {}

    def compare(self, checkouts: Path) -> list[Table]:
        options = {
            self.comparisons.ours.name: "",
            "a cold breakpoint": "",
            "--coverage": f"--coverage={os.devnull}",
            "--profile": "--profile",
        }
        engines = [
            with_variable(apolune(self.comparisons.build, *each), "LUA_PATH", search_path(checkouts))
            for each in options.items()
        ]
        plain, debugged = engines[:2]

        def run(program: Program, engine: Engine) -> Timing:
            return (time_debugged if engine is debugged else time_elsewhere)(program, engine)

        def times(program: Program) -> tuple[str, Times]:
            return program.name, self.comparisons.time(program, engines, partial(run, program))

        ratios = [Ratio(engine.name, engine, plain) for engine in engines[1:]]
        return self.comparisons.compare("Time over that with no tool", ratios, map(times, programs_in("programs")))
