"""Servers, clients and stand-ins for both, each in a temporary folder or on a port of its own."""

import http.client
import os
import re
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
import unittest
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("APOLUNE_BUILD_DIR", SOURCE / "build")).resolve()
LUA_VERSION = os.environ.get("APOLUNE_LUA_VERSION", "5.4")
SUFFIX = LUA_VERSION.removeprefix("5.4")
# In a cross build, CTest names scripts that emulate the commands.
APOLUNE = os.environ.get("APOLUNE", str(BUILD / f"apolune{SUFFIX}"))
JITSERVER = os.environ.get("APOLUNE_JITSERVER", str(BUILD / f"apolune-jitserver{SUFFIX}"))
PATIENCE = 120
HELLO, WELCOME, END, COMPILE, CODE, CACHED_CODE, TOO_LARGE, INQUIRE, OFFERS = range(1, 10)

# It has twelve functions that get hot, and checks its own answer.
WORK = """
local function work(salt)
  local total = 0
  for k = 1, 12 do
    local f = load("local p = ... return p.x * " .. k .. " + p.y + p.z + " .. salt)
    for i = 1, 5 do total = total + f({ w = 0, x = i, y = 1, z = 2 }) - salt end
  end
  assert(total == 1350)
end
"""
ONCE = WORK + "work(0)"
# Works with each number that it reads, and then echoes it.
ON_DEMAND = WORK + "for line in io.lines() do work(tonumber(line)) print(line) io.flush() end"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def message(kind: int, body: bytes = b"") -> bytes:
    return struct.pack("<II", kind, len(body)) + body


def piece(kind: int, number: int, body: bytes = b"", role: int = 0) -> bytes:
    return struct.pack("<I", number << 4 | role << 2 | kind) + body


def pieces_in(body: bytes) -> Iterator[tuple[int, int, bytes, int]]:
    """Those of a COMPILE message, as the arguments of piece()."""
    while body:
        head = struct.unpack_from("<I", body)[0]
        size = 0 if head & 3 == 2 else head >> 4
        yield head & 3, head >> 4, body[4:4 + size], head >> 2 & 3
        body = body[4 + size:]


def receive(peer: socket.socket) -> tuple[int, bytes]:
    """The next message; its kind is 0 at the end of the stream."""
    header = peer.recv(8, socket.MSG_WAITALL)
    if len(header) < 8:
        return 0, b""
    kind, size = struct.unpack("<II", header)
    body = b""
    while len(body) < size and (more := peer.recv(size - len(body))):
        body += more
    return kind, body


def counters_in(errors: str) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(?m)^([a-z0-9_.]+) (\d+)$", errors)}


class Server:
    def __init__(self, log: Path, arguments: list[str]):
        self.log = log
        with log.open("w") as file:
            command = [JITSERVER, "--metrics", "127.0.0.1:0", *arguments]
            self.process = subprocess.Popen(command, stderr=file)
        wait_until(lambda: ": ready" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        self.address: str = re.findall(r"listening on (\S+)", log.read_text())[0]
        self.metrics_port = int(re.findall(r"metrics on \S+:(\d+)", log.read_text())[0])

    def get(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.metrics_port, timeout=PATIENCE)
        connection.request("GET", path)
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer

    def metric(self, name: str) -> float:
        pattern = rf"(?m)^(?:apolune_jitserver_)?{re.escape(name)} (\S+)$"
        return float(re.findall(pattern, self.get("/metrics")[1])[0])

    def ended(self, reason: str) -> float:
        return self.metric(f'sessions_ended_total{{reason="{reason}"}}')

    def reload(self) -> str:
        """Sends SIGHUP, and gives what the server logs for it."""
        start = len(self.log.read_text())
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: re.search("reload|kept the old", self.log.read_text()[start:]))
        return self.log.read_text()[start:]

    def stop(self) -> None:
        """Unless it was killed, it must stop cleanly."""
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(PATIENCE) == 0, self.log.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Client:
    def __init__(self, address: str, options: list[str], script: str):
        command = [APOLUNE, "--stats", "--jit=eager", f"--jit-server={address}",
                   f"--jit-server-timeout={PATIENCE}", *options, "-e", script]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def ask(self, salt: int) -> None:
        assert self.process.stdin
        print(salt, file=self.process.stdin, flush=True)

    def hear(self, salt: int) -> None:
        assert self.process.stdout
        assert self.process.stdout.readline() == f"{salt}\n", self.process.communicate()

    def work(self, salt: int) -> None:
        self.ask(salt)
        self.hear(salt)

    def finish(self) -> dict[str, int]:
        errors = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == 0, errors
        return counters_in(errors)

    def kill(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


class Scene(ExitStack):
    """Ends all that it has started."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.name_count = 0

    def path(self) -> Path:
        self.name_count += 1
        return self.folder / str(self.name_count)

    def server(self, *arguments: str, listen: str = "") -> Server:
        server = Server(self.path(), ["--listen", listen or f"unix:{self.path()}", *arguments])
        self.callback(server.stop)
        return server

    def client(self, address: str, *options: str, script: str = ON_DEMAND) -> Client:
        client = Client(address, list(options), script)
        self.callback(client.kill)
        return client

    def run(self, address: str, *options: str, script: str = ONCE) -> dict[str, int]:
        return self.client(address, *options, script=script).finish()

    def connect(self, server: Server) -> socket.socket:
        peer = self.enter_context(socket.socket(socket.AF_UNIX))
        peer.settimeout(PATIENCE)
        peer.connect(server.address.removeprefix("unix:"))
        return peer

    def stand_in(self, serve: Callable[[socket.socket], object]) -> str:
        """The address of a server that gives each connection to `serve`."""
        listener = self.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(self.path()))
        listener.listen()
        self.callback(listener.shutdown, socket.SHUT_RDWR)

        def accept() -> None:
            with suppress(OSError):
                while True:
                    with listener.accept()[0] as peer, suppress(OSError):
                        serve(peer)

        threading.Thread(target=accept, daemon=True).start()
        return f"unix:{listener.getsockname()}"

    def relay(self, server: Server, change: Callable[[int, bytes], bytes]) -> str:
        """The address of a relay that changes messages. It hangs up after cutting one."""

        def serve(client: socket.socket) -> None:
            with self.connect(server) as upstream:
                while (request := receive(client))[0]:
                    upstream.sendall(change(*request))
                    sent = change(*receive(upstream))
                    client.sendall(sent)
                    if len(sent) < 8 + struct.unpack_from("<II", sent)[1]:
                        return

        return self.stand_in(serve)

    def certify(self, signer: str = "", name: str = "127.0.0.1") -> str:
        """The path of a new certificate, whose key has `.key` added. With no signer, a CA's."""
        path = str(self.path())
        signed = ["-CA", signer, "-CAkey", f"{signer}.key", "-addext", f"subjectAltName=IP:{name}"]
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-out", path, "-keyout",
             f"{path}.key", "-subj", f"/CN={self.name_count}", *(signed if signer else [])],
            check=True, capture_output=True)
        return path

    def tls_options(self, prefix: str, trusted: str, own: str) -> list[str]:
        return [f"{prefix}ca={trusted}", f"{prefix}certificate={own}", f"{prefix}key={own}.key"]

    def tls_server(self, trusted: str, own: str) -> Server:
        return self.server(*self.tls_options("--tls-", trusted, own), listen="127.0.0.1:0")

    def tls_client_options(self, trusted: str, own: str) -> list[str]:
        return self.tls_options("--jit-server-", trusted, own)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.scene = self.enterContext(Scene())

    def assert_remote(self, counters: dict[str, int]) -> None:
        self.assertGreaterEqual(counters["jit.remote"], 12)
        self.assertEqual(counters["jit.compiled"], 0)

    def assert_fell_back(self, counters: dict[str, int], *reasons: str) -> None:
        """For one of those reasons and no other, and every such job was compiled locally."""
        fallbacks = {name.removeprefix("remote.fallback."): value
                     for name, value in counters.items() if "fallback" in name and value}
        self.assertEqual(sum(fallbacks.values()), counters["jit.compiled"])
        fallbacks.pop("backing_off", 0)
        self.assertTrue(fallbacks and set(fallbacks) <= set(reasons), fallbacks)
        self.assertGreaterEqual(counters["jit.compiled"] + counters["jit.remote"], 12)
