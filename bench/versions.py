"""Apolune's Lua 5.5 beside its own 5.4, and beside PUC Lua 5.5, in CPU time."""

import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from comparisons import Comparisons, Ratio, Times, search_path, speed_over, with_variable
from engines import Engine
from programs import Program, check_outputs, make_suites, median_cpu_seconds, programs_in, time_program
from report import Table

# Debian has no libraries for 5.5. Those for 5.4 serve, where they are Lua that 5.5 still accepts.
DEBIAN_LIBRARIES = "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;"


def runs_on(engine: Engine, program: Program) -> bool:
    command, environment = [engine.command, *program.arguments], os.environ | engine.environment
    done = subprocess.run(command, cwd=program.folder, env=environment, capture_output=True)
    return done.returncode == 0


@dataclass(frozen=True)
class Versions:
    comparisons: Comparisons
    puc_command: str | None

    def groups(self) -> dict[str, Callable[[], list[Table]]]:
        return {"lua55": partial(self.compare, self.puc_command)} if self.puc_command else {}

    def programs(self) -> list[Program]:
        suites = make_suites(self.comparisons.awfy)
        large = programs_in("programs") if self.comparisons.checkouts else []
        return [program for suite in (*suites.values(), large) for program in suite]

    def times(self, puc: Engine, new: Engine, old: Engine) -> Iterator[tuple[str, Times]]:
        engines = [puc, new, old]
        for program in self.programs():
            if program.checks_itself or runs_on(puc, program):
                timings = self.comparisons.rounds.interleave(engines, partial(time_program, program))
                # The versions print floats differently, so only the two for 5.5 must agree.
                check_outputs(program, engines[:2], timings[:2])
                yield program.name, median_cpu_seconds(engines, timings)

    def compare(self, puc_command: str) -> list[Table]:
        ours, checkouts = self.comparisons.ours, self.comparisons.checkouts
        path = DEBIAN_LIBRARIES + (search_path(checkouts) if checkouts else ";")
        puc, new, old = (
            with_variable(engine, "LUA_PATH", path)
            for engine in (
                Engine("PUC Lua 5.5", puc_command, ""),
                replace(ours, command=ours.command + "5.5"),
                replace(ours, name="Apolune for 5.4"),
            )
        )
        ratios = [Ratio("time over our 5.4's", new, old), speed_over(puc, new)]
        return self.comparisons.compare("Lua 5.5", ratios, self.times(puc, new, old))
