#!/usr/bin/env python3
"""suite.py [--jobs N] [--modes M,...] [--kinds K,...] [--only REGEX]: CTest's tests, compiled
remotely.

Each mode runs over a Unix socket and over TLS, with a new server for each, and any fallback fails
its test. It uses build/, or $APOLUNE_BUILD_DIR, and Lua 5.4, or $APOLUNE_LUA_VERSION.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from harness import BUILD, LUA_VERSION, PATIENCE, Scene

# These have servers of their own, or refuse allocations and so force the client to fall back.
LEFT_OUT = "(^|/)(remote|faults)/"


def list_tests(kinds: list[str], mode: str, only: str) -> list[Any]:
    listing = subprocess.run(["ctest", "--test-dir", BUILD, "--show-only=json-v1"], check=True,
                             capture_output=True).stdout
    tests = [{**test, **{each["name"]: each["value"] for each in test["properties"]}}
             for test in json.loads(listing[listing.index(b"{"):])["tests"]]
    return [test for test in tests
            if {mode, LUA_VERSION} <= set(test["LABELS"]) and set(kinds) & set(test["LABELS"])
            and re.search(only, test["name"]) and not re.search(LEFT_OUT, test["name"])]


def passes(options: list[str], test: Any) -> bool:
    environment = {**os.environ, **dict(word.split("=", 1) for word in test["ENVIRONMENT"])}
    environment["APOLUNE_OPTIONS"] = " ".join([environment["APOLUNE_OPTIONS"], *options])
    result = subprocess.run(test["command"], cwd=test["WORKING_DIRECTORY"], env=environment,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace",
                            timeout=test["TIMEOUT"])
    if result.returncode:
        print(f"{result.stdout}\n{test['name']} FAILED", flush=True)
    return not result.returncode


def run_suite(tests: list[Any], uses_tls: bool, jobs: int) -> bool:
    with Scene() as scene, ThreadPoolExecutor(jobs) as pool:
        options = ["--jit-server-required", f"--jit-server-timeout={PATIENCE}"]
        if uses_tls:
            authority = scene.certify()
            own = scene.certify(authority)
            server = scene.tls_server(authority, own)
            options += scene.tls_client_options(authority, own)
        else:
            server = scene.server()
        passed = sum(pool.map(partial(passes, [f"--jit-server={server.address}", *options]), tests))
        compiled = server.metric("compiled_total")
        print(f"{'TLS' if uses_tls else 'Unix socket'}: {passed} of {len(tests)} passed; "
              f"the server compiled {compiled:.0f} jobs", flush=True)
    return passed == len(tests) and compiled > 0


def run_modes(modes: list[str], kinds: list[str], jobs: int, only: str = "") -> bool:
    results = []
    for mode in modes:
        print(f"-- {mode}", flush=True)
        tests = list_tests(kinds, mode, only)
        results += [run_suite(tests, uses_tls, jobs) for uses_tls in (False, True)]
    return all(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--modes", default="eager,on,eager_gc,flush,deopt")
    parser.add_argument("--kinds", default="program,script,case")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    sys.exit(not run_modes(arguments.modes.split(","), arguments.kinds.split(","), arguments.jobs,
                           arguments.only))
