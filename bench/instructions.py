#!/usr/bin/env python3
"""Counts the instructions that Are We Fast Yet takes on arm64 and on x86-64, under qemu-user."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import report
from engines import HERE
from programs import AWFY_SIZES
from report import Row

# Emulation is slow, so most sizes are below the standard ones. Each is one that the program can
# check its result for.
SMALL_SIZES = AWFY_SIZES | {
    "Bounce": 300, "CD": 100, "DeltaBlue": 6000, "Havlak": 1, "Json": 30, "List": 300,
    "Permute": 200, "Queens": 200, "Richards": 20, "Sieve": 600, "Storage": 200, "Towers": 120,
}  # fmt: skip


def make_commands(build: Path, peers: Path, plugin: Path) -> dict[str, list[str]]:
    """By column. The last two are the ones that are compared with each other."""
    libraries = f"{peers}/usr/lib/aarch64-linux-gnu:{peers}/lib/aarch64-linux-gnu"
    arm64 = ["qemu-aarch64", "-plugin", str(plugin), "-L", "/usr/aarch64-linux-gnu"]
    arm64 += ["-E", f"LD_LIBRARY_PATH={libraries}"]
    x64 = ["qemu-x86_64", "-plugin", str(plugin)]
    return {
        "lua5.4": [*arm64, f"{peers}/usr/bin/lua5.4"],
        "LuaJIT": [*arm64, f"{peers}/usr/bin/luajit"],
        "Apolune": [*arm64, f"{build}/arm64/apolune", "--no-threads"],
        "Apolune on x86-64": [*x64, f"{build}/apolune", "--no-threads"],
    }


def count_millions(command: list[str], folder: Path) -> float:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    # Debian's LuaJIT for arm64 gets other floats in these two, which check only after all their work.
    is_excused = (
        command[-5].endswith("/luajit")
        and command[-3] in ("Mandelbrot", "NBody")
        and "incorrect result" in done.stderr
    )
    if done.returncode and not is_excused:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return int(done.stderr.split()[-1]) / 1e6


def measure(
    sizes: dict[str, int], commands: dict[str, list[str]], awfy: Path, jobs: int
) -> Iterator[Row]:
    """A count does not depend on what else is running, so several are taken at once."""
    runs = [
        [*command, "harness.lua", name, "1", str(size)]
        for name, size in sizes.items()
        for command in commands.values()
    ]
    with ThreadPoolExecutor(jobs) as pool:
        results = pool.map(partial(count_millions, folder=awfy), runs)
        for name, size in sizes.items():
            counts = [next(results) for _ in commands]
            yield Row(f"{name} {size}", [*counts, counts[-2] / counts[-1]], has_baseline=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--awfy", type=Path, required=True, help="its folder benchmarks/Lua")
    parser.add_argument("--peers", type=Path, required=True, help="with arm64's lua5.4 and luajit")
    parser.add_argument("--standard-sizes", action="store_true")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--page", type=Path, help="a page whose marked section takes the table")
    arguments = parser.parse_args()
    sizes = AWFY_SIZES if arguments.standard_sizes else SMALL_SIZES
    with tempfile.TemporaryDirectory() as folder:
        plugin = Path(folder) / "count_instructions.so"
        source = HERE / "count_instructions.c"
        subprocess.check_call(["cc", "-O2", "-shared", "-fPIC", source, "-o", plugin])
        commands = make_commands(arguments.build.resolve(), arguments.peers.resolve(), plugin)
        rows = measure(sizes, commands, arguments.awfy, arguments.jobs)
        table = report.tabulate("Program and size", [*commands, "arm64 / x86-64"], rows)
    means = report.column_means(row.costs for row in table.rows)
    table.rows.append(Row("**geometric mean**", means, has_baseline=False))
    print(report.row_line(table.rows[-1]))
    if arguments.page:
        method = "Millions of instructions in one run, on arm64 unless it says otherwise."
        report.publish(arguments.page, "instructions", method, [table])


if __name__ == "__main__":
    main()
