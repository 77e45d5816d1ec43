"""A clean state for each request: what one costs, and what the example server gets from it."""

import json
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from costs import compare_figures
from engines import HERE, LUAJIT, PUC_LUA, Engine, Figures, Rounds, build_host, embedded_modules, names_of
from report import Row, Table, tabulate

EXAMPLE = HERE.parent / "examples/server"
ORDER = {"customer": " ada ", "items": [{"name": "tea", "count": 2}, {"name": "scone", "count": 3}]}
LOAD_SECONDS = 3
CONNECTION_COUNT = 16


@dataclass(frozen=True)
class Snapshots:
    build: Path
    rounds: Rounds

    @property
    def engines(self) -> list[Engine]:
        return [PUC_LUA, Engine("Apolune", str(self.build / "apolune"), "apolune"), LUAJIT]

    def groups(self) -> dict[str, Callable[[], list[Table]]]:
        return {"snapshots": self.states, "server": self.server}

    def states(self) -> list[Table]:
        for engine in self.engines:
            build_host(self.build, "snapshot", engine.package)
        preparation = " ".join(f"require '{name}'" for name in embedded_modules())

        def measure(engine: Engine) -> Figures:
            return engine.figures([str(self.build / f"snapshot-{engine.package}"), preparation])

        return [compare_figures("A clean state with 19 modules", {"snapshot": measure}, self.engines, self.rounds)]

    def requests_per_second(self, options: list[str], script: str, engine: Engine) -> float:
        command = [str(self.build / f"server-{engine.package}"), str(EXAMPLE), "0", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = f"http://127.0.0.1:{server.stdout.readline().split()[-1]}/order"
                load = ["wrk", "-t1", f"-c{CONNECTION_COUNT}", f"-d{LOAD_SECONDS}s", "-s", script, url]
                report = subprocess.check_output(load, text=True)
            finally:
                server.send_signal(signal.SIGTERM)
        rate = re.search(r"Requests/sec:\s*(\S+)", report)
        if not rate or "Non-2xx" in report or "Socket errors" in report:
            sys.exit(f"{engine.name} did not serve every request:\n{report}")
        return float(rate[1])

    def server_rows(self, script: str) -> Iterator[Row]:
        def measure(engine: Engine) -> list[float]:
            rate = partial(self.requests_per_second, script=script, engine=engine)
            fresh, resident = rate([]), rate(["--resident"])
            return [fresh, resident, fresh / resident]

        samples = self.rounds.interleave(self.engines, measure)
        for row, name in enumerate(["with a fresh state each", "with a resident state", "fresh over resident"]):
            yield Row(name, [statistics.median(run[row] for run in runs) for runs in samples], has_baseline=False)

    def server(self) -> list[Table]:
        for engine in self.engines:
            states = EXAMPLE / "states.c" if engine.package == "apolune" else HERE / "standard_states.c"
            build_host(self.build, "server", engine.package, [EXAMPLE / "server.c", states, "-levent"])
        with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
            script.write(f'wrk.method = "POST" wrk.body = [=[{json.dumps(ORDER)}]=]')
            script.flush()
            return [tabulate("Requests a second", names_of(self.engines), self.server_rows(script.name))]
