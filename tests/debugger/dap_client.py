"""A client of the Debug Adapter Protocol, and programs for it in a temporary folder.

A test names a line by a comment such as `-- @here` at its end.
"""

import json
import os
import queue
import re
import subprocess
import tempfile
import textwrap
import threading
import time
import unittest
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]

BUILD = Path(os.environ.get("APOLUNE_BUILD_DIR", Path(__file__).parents[2] / "build")).resolve()
APOLUNE = os.environ.get("APOLUNE", str(BUILD / "apolune"))
ARCHIVER = os.environ.get("APOLUNE_ARCHIVE", str(BUILD / "apolune-archive"))
OPTIONS = os.environ.get("APOLUNE_OPTIONS", "")
PATIENCE = 120


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def line_of(path: Path, mark: str) -> int:
    lines = path.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if re.search(rf"@{mark}\b", line))


class Client:
    def __init__(self, build: Path = BUILD, /, **capabilities: object) -> None:
        self.adapter = subprocess.Popen(
            [build / "apolune-dap"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.arrivals: queue.Queue[Json | None] = queue.Queue()
        self.history: list[Json] = []  # all that has been taken from there
        self.waiting: list[Json] = []  # the events of those that no test has asked for
        self.sequence = 0
        self.thread = 0  # that has stopped last
        self.reader = threading.Thread(target=self.read_messages, daemon=True)
        self.reader.start()
        self.capabilities = self.ask("initialize", adapterID="apolune", **capabilities)
        self.event("initialized")

    def read_messages(self) -> None:
        assert self.adapter.stdout
        with open(self.adapter.stdout.fileno(), "rb", closefd=False) as stream:
            while header := re.fullmatch(rb"Content-Length: (\d+)\r\n", stream.readline()):
                stream.readline()
                self.arrivals.put(json.loads(stream.read(int(header[1])).decode()))
        self.arrivals.put(None)

    def close(self) -> None:
        assert self.adapter.stdin and self.adapter.stdout
        if not self.adapter.stdin.closed:
            with suppress(BrokenPipeError):
                self.send("disconnect")
            self.adapter.stdin.close()
        self.adapter.wait(PATIENCE)
        self.reader.join()
        self.adapter.stdout.close()

    # ---- Messages ----

    def write(self, data: bytes) -> None:
        assert self.adapter.stdin
        while data:
            data = data[self.adapter.stdin.write(data) :]

    def send(self, command: str, /, **arguments: object) -> int:
        self.sequence += 1
        request = {"seq": self.sequence, "type": "request", "command": command}
        body = json.dumps(request | ({"arguments": arguments} if arguments else {})).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return self.sequence

    def take(self) -> Json:
        message = self.arrivals.get(timeout=PATIENCE)
        assert message, f"the adapter has ended after {self.history[-5:]}"
        self.history.append(message)
        assert message["seq"] == len(self.history)
        if message["type"] == "event":
            self.waiting.append(message)
        return message

    def response(self, sequence: int) -> Json:
        while (message := self.take()).get("request_seq") != sequence:
            assert message["type"] == "event", message
        return message

    def ask(self, command: str, /, **arguments: object) -> Json:
        response = self.response(self.send(command, **arguments))
        assert response["success"] and response["command"] == command, response
        return dict(response.get("body", {}))

    def refusal(self, command: str, /, **arguments: object) -> str:
        response = self.response(self.send(command, **arguments))
        assert not response["success"], response
        return str(response["message"])

    def event(self, name: str, /, **wanted: object) -> Json:
        """The body of the first such event that no test has asked for yet."""
        index = 0
        while True:
            while index == len(self.waiting):
                self.take()
            event, body = self.waiting[index]["event"], self.waiting[index].get("body", {})
            if event == name and wanted.items() <= body.items():
                del self.waiting[index]
                return dict(body)
            assert event != "terminated", f"no {name} in {self.history[-8:]}"
            assert event != "stopped" or name != "exited", f"stopped at {self.stack(body)}"
            index += 1

    def output(self, category: str = "stdout") -> str:
        bodies = [each["body"] for each in self.history if each.get("event") == "output"]
        return "".join(body["output"] for body in bodies if body["category"] == category)

    def await_output(self, text: str, category: str = "stdout") -> None:
        while text not in self.output(category):
            self.take()

    # ---- What a user does ----

    def launch(self, program: Path, **arguments: object) -> None:
        self.ask("launch", program=str(program), runtimeExecutable=APOLUNE, **arguments)

    def set_breakpoints(self, path: Path, *marks: str | Json) -> list[Json]:
        given: list[Json] = [{"line": mark} if isinstance(mark, str) else mark for mark in marks]
        lines = [each | {"line": line_of(path, each["line"])} for each in given]
        answer = self.ask("setBreakpoints", source={"path": str(path)}, breakpoints=lines)
        return list(answer["breakpoints"])

    def start(self, program: Path, *marks: str | Json, **arguments: object) -> None:
        self.launch(program, **arguments)
        self.set_breakpoints(program, *marks)
        self.ask("configurationDone")

    def stack(self, stop: Json | None = None) -> list[Json]:
        thread = stop["threadId"] if stop else self.thread
        return list(self.ask("stackTrace", threadId=thread)["stackFrames"])

    def stopped(self, reason: str) -> str:
        """Waits for a stop, and gives the mark of its line, or else the line's number."""
        stop = self.event("stopped")
        assert stop["reason"] == reason, (stop, self.stack(stop))
        self.thread = stop["threadId"]
        top = self.ask("stackTrace", threadId=self.thread, levels=1)["stackFrames"][0]
        path = Path(top["source"].get("path", ""))
        text = path.read_text().splitlines()[top["line"] - 1] if path.is_file() else ""
        mark = re.search(r"@(\w+)$", text)
        return mark[1] if mark else str(top["line"])

    def step(self, command: str) -> str:
        self.ask(command, threadId=self.thread)
        return self.stopped("step")

    def resume(self) -> None:
        self.ask("continue", threadId=self.thread)

    def finish(self, exit_code: int = 0) -> str:
        """Waits for the end, and gives all the output."""
        assert self.event("exited")["exitCode"] == exit_code, self.output("stderr")
        self.event("terminated")
        return self.output()

    def evaluate(self, expression: str, frame: int = 0) -> Json:
        return self.ask("evaluate", expression=expression, frameId=self.stack()[frame]["id"])

    def value(self, expression: str, frame: int = 0) -> str:
        return str(self.evaluate(expression, frame)["result"])

    def scope(self, name: str, frame: int = 0) -> Json:
        scopes = self.ask("scopes", frameId=self.stack()[frame]["id"])["scopes"]
        return dict(next(scope for scope in scopes if scope["name"] == name))

    def children(self, parent: Json, **page: object) -> dict[str, Json]:
        answer = self.ask("variables", variablesReference=parent["variablesReference"], **page)
        return {each["name"]: each for each in answer["variables"]}

    def values(self, parent: Json, **page: object) -> dict[str, str]:
        return {name: each["value"] for name, each in self.children(parent, **page).items()}

    def assign(self, parent: Json, name: str, value: str) -> str:
        reference = parent["variablesReference"]
        return str(
            self.ask("setVariable", variablesReference=reference, name=name, value=value)["value"]
        )


class DebuggerTest(unittest.TestCase):
    def setUp(self) -> None:
        # The path of a socket must be short.
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/tmp"))).resolve()
        self.socket = self.folder / "socket"
        self.client = self.new_client()

    def new_client(self, **capabilities: object) -> Client:
        client = Client(**capabilities)
        self.addCleanup(client.close)
        return client

    def write(self, text: str, name: str = "main.lua") -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def serve(self, program: Path, options: str = "") -> "subprocess.Popen[str]":
        """Starts a program that a client may attach to. ask() has it answer a line."""
        options = f"{OPTIONS} --debug-socket={self.socket} {options}"
        server = self.enterContext(
            subprocess.Popen(
                [APOLUNE, program],
                env=os.environ | {"APOLUNE_OPTIONS": options},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                bufsize=1,
            )
        )
        self.addCleanup(server.kill)
        return server

    def attach(self, client: Client | None = None) -> None:
        client = client or self.client
        client.ask("attach", socket=str(self.socket), timeout=PATIENCE)
        client.thread = client.event("thread", reason="started")["threadId"]
        client.ask("configurationDone")


def tell(server: "subprocess.Popen[str]", line: str) -> None:
    print(line, file=server.stdin)


def hear(server: "subprocess.Popen[str]") -> str:
    assert server.stdout
    return server.stdout.readline().rstrip("\n")


def ask(server: "subprocess.Popen[str]", line: str) -> str:
    tell(server, line)
    return hear(server)
