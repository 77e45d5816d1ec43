#!/usr/bin/env python3
"""jitserver.py [CLIENTS]: Luacheck in many processes, alone and with a warm compile server.

It uses build/, or $APOLUNE_BUILD_DIR.
"""

import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/remote"))
from harness import BUILD, SOURCE, Scene, Server, counters_in


def run_fleet(label: str, count: int, server: Server | None) -> None:
    command = [str(BUILD / "apolune"), "--stats"]
    if server:
        command += [f"--jit-server={server.address}", "--jit-server-required",
                    "--jit-server-timeout=60"]
    served = server.metric("process_cpu_seconds_total") if server else 0
    start = time.monotonic()
    clients = [subprocess.Popen([*command, "luacheck_pl.lua"], cwd=SOURCE / "bench/apps", text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)
               for _ in range(count)]
    outputs = [client.communicate() for client in clients]
    elapsed = time.monotonic() - start
    assert not any(client.returncode for client in clients), outputs
    assert len({printed for printed, _ in outputs}) == 1, "the clients disagree"
    served = server.metric("process_cpu_seconds_total") - served if server else 0

    def total(name: str) -> int:
        return sum(counters_in(errors)[name] for _, errors in outputs)

    print(f"| {label} | {elapsed:.2f} | {total('jit.cpu_microseconds') / 1e6:.3f} | {served:.3f} "
          f"| {total('jit.compiled') + total('jit.remote')} | {total('remote.cache_hits')} "
          f"| {total('jit.offered')} |")


if __name__ == "__main__":
    client_count = int(sys.argv[1]) if sys.argv[1:] else 20
    print("| | elapsed, s | clients' compile CPU, s | server CPU, s | jobs | cached | offered |")
    print("|---|---|---|---|---|---|---|")
    run_fleet("alone", client_count, None)
    with Scene() as scene:
        shared = scene.server()
        for round_label in "cold server", "second round", "third round", "fourth round", "fifth round":
            run_fleet(round_label, client_count, shared)
