#!/usr/bin/env python3
"""jitserver.py [CLIENTS [PAIRS]]: Luacheck in many processes, alone and with a warm compile server.

It uses build/, or $APOLUNE_BUILD_DIR.
"""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/remote"))
from harness import BUILD, SOURCE, Scene, Server, counters_in

WARMING_RUNS = 3


class Run(NamedTuple):
    elapsed: float
    all_cpu: float
    compile_cpu: float  # the server's included


def clients_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_fleet(label: str, count: int, server: Server | None) -> Run:
    command = [str(BUILD / "apolune"), "--stats"]
    if server:
        command += [f"--jit-server={server.address}", "--jit-server-required",
                    "--jit-server-timeout=60"]
    served = server.metric("process_cpu_seconds_total") if server else 0
    start, used = time.monotonic(), clients_cpu()
    clients = [subprocess.Popen([*command, "luacheck_pl.lua"], cwd=SOURCE / "bench/apps", text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)
               for _ in range(count)]
    outputs = [client.communicate() for client in clients]
    elapsed, used = time.monotonic() - start, clients_cpu() - used
    assert not any(client.returncode for client in clients), outputs
    assert len({printed for printed, _ in outputs}) == 1, "the clients disagree"
    served = server.metric("process_cpu_seconds_total") - served if server else 0

    def total(name: str) -> int:
        return sum(counters_in(errors)[name] for _, errors in outputs)

    run = Run(elapsed, used + served, total("jit.cpu_microseconds") / 1e6 + served)
    print(f"| {label} | {run.elapsed:.2f} | {run.all_cpu:.2f} | {run.compile_cpu:.3f} "
          f"| {served:.3f} | {total('jit.compiled') + total('jit.remote')} "
          f"| {total('jit.offered')} |", flush=True)
    return run


if __name__ == "__main__":
    client_count = int(sys.argv[1]) if sys.argv[1:] else 20
    pair_count = int(sys.argv[2]) if sys.argv[2:] else 5
    print("| | elapsed, s | all CPU, s | compile CPU, s | the server's part, s | jobs | offered |")
    print("|---|---|---|---|---|---|---|")
    with Scene() as scene:
        shared = scene.server()
        for number in range(WARMING_RUNS):
            run_fleet(f"warming {number + 1}", client_count, shared)
        pairs = [(run_fleet("alone", client_count, None), run_fleet("warm", client_count, shared))
                 for _ in range(pair_count)]
    ratios = [statistics.median(warm[i] / alone[i] for alone, warm in pairs) for i in range(3)]
    print("| warm / alone, median |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "| | | |")
