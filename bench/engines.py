"""The Luas that are compared, and how they take turns."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import report

HERE = Path(__file__).resolve().parent
ALL_CORES = frozenset(os.sched_getaffinity(0))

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

    def figures(self, command: Sequence[str]) -> Figures:
        """Of a command that prints a name and a number on each line."""
        lines = self.run(command).splitlines()
        return {name: float(value) for name, value in map(str.split, lines)}

    def version(self) -> str:
        return " ".join(self.run([self.command, "-v"]).split()[:2])


PUC_LUA = Engine("lua5.4", "lua5.4", "lua5.4")
LUAJIT = Engine("LuaJIT", "luajit", "luajit")


def apolune(build: Path, name: str, options: str = "", cores: frozenset[int] = ALL_CORES) -> Engine:
    environment = {"LD_LIBRARY_PATH": str(build / "compat"), "APOLUNE_OPTIONS": options}
    return Engine(name, str(build / "apolune"), "lua5.4", environment, cores)


def names_of(engines: list[Engine]) -> list[str]:
    return [engine.name for engine in engines]


@dataclass(frozen=True)
class Rounds:
    """In each round, every engine runs until it has had `seconds`, and at least once."""

    count: int
    seconds: float = 0.7

    def interleave(
        self, engines: list[Engine], measure: Callable[[Engine], Sample]
    ) -> list[list[Sample]]:
        """Returns each engine's samples. Short runs are the noisiest, so they get more."""
        samples: list[list[Sample]] = [[] for _ in engines]
        for _ in range(self.count):
            spent = [0.0] * len(engines)
            while waiting := [i for i, seconds in enumerate(spent) if seconds < self.seconds]:
                for i in waiting:
                    os.sched_setaffinity(0, engines[i].cores)  # children inherit it
                    start = time.perf_counter()
                    samples[i].append(measure(engines[i]))
                    spent[i] += time.perf_counter() - start
        os.sched_setaffinity(0, ALL_CORES)
        return samples

    def describe(self, peers: list[Engine]) -> str:
        rounds = f"{self.count} rounds" if self.count > 1 else "one round"
        beside = f", beside {' and '.join(peer.version() for peer in peers)}" if peers else ""
        return f"Medians of {rounds} of {self.seconds} s, on {report.describe_machine()}{beside}."


def embedded_modules() -> list[str]:
    """The 19 that embed.c loads."""
    return [*re.findall(r"\bpl\.\w+", (HERE / "embed.c").read_text()), "dkjson"]


def build_host(build: Path, name: str, package: str, inputs: Sequence[Path | str] = ()) -> None:
    """Builds NAME-PACKAGE in the build folder against that library, from the inputs or else NAME.c."""
    if package == "apolune":
        library = [f"-L{build}", f"-Wl,-rpath,{build}", "-lapolune"]
        flags = ["-DWITH_APOLUNE", f"-I{HERE.parent / 'include'}", *library]
    else:
        command = ["pkg-config", "--cflags", "--libs", package]
        flags = subprocess.check_output(command, text=True).split()
    target = build / f"{name}-{package}"
    subprocess.check_call(["cc", "-O2", *(inputs or [HERE / f"{name}.c"]), "-o", target, *flags])
