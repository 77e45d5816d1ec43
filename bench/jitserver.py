#!/usr/bin/env python3
"""Measures the compile server: Luacheck in many processes, alone and with a warm server.

It uses build/, or $APOLUNE_BUILD_DIR.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import report
from programs import children_cpu_seconds
from report import Row, Table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/remote"))
from harness import BUILD, SOURCE, Scene, Server, counters_in

WARMING_RUNS = 3


class Run(NamedTuple):
    """Both CPU times include the server's."""

    elapsed: float
    all_cpu: float
    compile_cpu: float


def run_fleet(count: int, server: Server | None) -> Run:
    command = [str(BUILD / "apolune"), "--stats"]
    if server:
        command += [f"--jit-server={server.address}", "--jit-server-required",
                    "--jit-server-timeout=60"]
    served = server.metric("process_cpu_seconds_total") if server else 0
    start, used = time.monotonic(), children_cpu_seconds()
    clients = [subprocess.Popen([*command, "luacheck_pl.lua"], cwd=SOURCE / "bench/apps", text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)
               for _ in range(count)]
    outputs = [client.communicate() for client in clients]
    elapsed, used = time.monotonic() - start, children_cpu_seconds() - used
    assert not any(client.returncode for client in clients), outputs
    assert len({printed for printed, _ in outputs}) == 1, "the clients disagree"
    served = server.metric("process_cpu_seconds_total") - served if server else 0
    compiling = sum(counters_in(errors)["jit.cpu_microseconds"] for _, errors in outputs) / 1e6
    return Run(elapsed, used + served, compiling + served)


def measure_fleet(client_count: int, round_count: int) -> Table:
    with Scene() as scene:
        server = scene.server()
        for _ in range(WARMING_RUNS):
            run_fleet(client_count, server)
        pairs = [(run_fleet(client_count, None), run_fleet(client_count, server))
                 for _ in range(round_count)]
    rows = (Row(name, [statistics.median(column) for column in zip(*runs)], has_baseline=False)
            for name, runs in zip(["alone", "with a warm server"], zip(*pairs)))
    columns = ["wall time, s", "CPU time, s", "of that, compiling"]
    return report.tabulate(f"{client_count} Luacheck processes", columns, rows)


def measure_allocators() -> Table:
    """No server runs here: session_allocators.c drives the server's allocator with a made-up load."""
    subprocess.check_call(["cmake", "--build", BUILD, "--target", "session_allocators"],
                          stdout=subprocess.DEVNULL)
    lines = subprocess.check_output([BUILD / "session_allocators"], text=True).splitlines()
    rows = (Row(name, [float(mapped), float(waits)], has_baseline=False)
            for name, mapped, waits in (line.split("\t") for line in lines))
    return report.tabulate("Allocators, under a synthetic load", ["mapped, KiB", "lock waits"], rows)


def main() -> None:
    parts = ["fleet", "allocators"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--page", type=Path, help="a page whose marked sections take the tables")
    parser.add_argument("only", nargs="*", help=", ".join(parts))
    arguments = parser.parse_args()
    if min(arguments.clients, arguments.rounds) < 1 or not set(arguments.only) <= set(parts):
        parser.error(f"give at least one client and one round, and names among: {' '.join(parts)}")
    for part in arguments.only or parts:
        if part == "fleet":
            runs = f"Medians of {arguments.rounds} rounds" if arguments.rounds > 1 else "One round"
            table = measure_fleet(arguments.clients, arguments.rounds)
        else:
            runs, table = "One run", measure_allocators()
        if arguments.page:
            report.publish(arguments.page, part, f"{runs}, on {report.describe_machine()}.", [table])


if __name__ == "__main__":
    main()
