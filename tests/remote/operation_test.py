"""The server as its operator meets it: options, the cache, metrics and stopping."""

import re
import resource
import socket
import subprocess
import unittest
from pathlib import Path

from harness import JITSERVER, PATIENCE, SOURCE, WORK, Case, wait_until


class Operation(Case):
    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([JITSERVER, *arguments], capture_output=True,
                              text=True, timeout=60)

    def test_refuses_to_start(self) -> None:
        taken = self.scene.server().address
        file = self.scene.path()
        file.write_text("kept")
        missing = self.scene.tls_options("--tls-", str(file), str(file))
        cases: list[tuple[str, list[str]]] = [
            ("--listen is required", []),
            ("needs --tls-ca", ["--listen=127.0.0.1:0"]),
            ("cannot use the TLS files", ["--listen=127.0.0.1:0", *missing]),
            ("bad value", ["--listen=127.0.0.1:70000"]),
            ("bad value", ["--cache-limit=1T"]),
            ("bad value", ["--cache-limit=99999999999G"]),
            ("bad value", ["--threads=-1"]),
            ("unrecognized", ["--fast"]),
            ("in use", [f"--listen={taken}"]),
            ("in use", [f"--listen=unix:{file}"]),
        ]
        for text, arguments in cases:
            result = self.command(*arguments)
            self.assertEqual(result.returncode, 1)
            self.assertIn(text, result.stderr)
        self.assertEqual(file.read_text(), "kept")
        self.assert_remote(self.scene.run(taken))

    def test_all_is_documented(self) -> None:
        page = (SOURCE / "docs/man/apolune-jitserver.1").read_text().replace("\\-", "-")
        for option in re.findall(r"--[a-z-]+", self.command("--help").stdout):
            self.assertIn(option, page)
        server = self.scene.server()
        pages = ["docs/jitserver.md", "docs/formats/compile-protocol.md"]
        manual = "".join((SOURCE / page).read_text() for page in pages)
        metrics = server.get("/metrics")[1]
        names = re.findall(r"TYPE (?:apolune_jitserver_)?(\w+)", metrics)
        names += re.findall(r'reason="(\w+)"', metrics)
        for name in names:
            self.assertIn(f"`{name}`", manual)

    def test_health_and_metrics(self) -> None:
        server = self.scene.server()
        self.assertEqual(server.get("/health"), (200, "ok\n"))
        self.assertEqual(server.get("/other")[0], 404)
        counters = self.scene.run(server.address)
        self.assertEqual(server.metric("requests_total"), counters["jit.remote"])
        self.assertEqual(server.metric("received_bytes_total"), counters["remote.sent_bytes"])
        for line in server.get("/metrics")[1].splitlines():
            self.assertRegex(line, r"^(# (HELP|TYPE) \w+ .+|\w+({.*})? [0-9.e+-]+)$")

    def test_head_has_the_headers_of_get_and_no_body(self) -> None:
        server = self.scene.server()
        for path, status in ("/health", 200), ("/metrics", 200), ("/other", 404):
            with socket.create_connection(("127.0.0.1", server.metrics_port), PATIENCE) as peer:
                peer.sendall(f"HEAD {path} HTTP/1.1\r\nHost: here\r\n\r\n"
                             f"GET {path} HTTP/1.1\r\nConnection: close\r\n\r\n".encode())
                head, get, body = peer.makefile("rb").read().decode().split("\r\n\r\n")
            for headers in head, get:
                self.assertTrue(headers.startswith(f"HTTP/1.1 {status} "), headers)
            length = int(re.findall(r"Content-Length: (\d+)", head)[0])
            # The figures in the metrics change between the two requests.
            self.assertAlmostEqual(length, len(body), delta=20 if path == "/metrics" else 0)

    def test_every_listener_rests_while_descriptors_are_lacking(self) -> None:
        own = self.scene.certify(authority := self.scene.certify())
        server = self.scene.server("--listen=127.0.0.1:0",
                                   *self.scene.tls_options("--tls-", authority, own))
        tls_port = int(re.findall(r"listening on 127\S+:(\d+)", server.log.read_text())[0])
        pid = server.process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        self.scene.connect(server)
        for port in tls_port, server.metrics_port:
            self.scene.enter_context(socket.create_connection(("127.0.0.1", port)))

        # A loop that spins on a listener is never asleep for long, and logs at each turn.
        states: list[str] = []

        def stays_asleep() -> bool:
            states.append(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0])
            return states[-10:] == ["S"] * 10

        wait_until(lambda: "cannot accept" in server.log.read_text())
        wait_until(stays_asleep)
        self.assertEqual(server.log.read_text().partition("ready\n")[2].count("\n"), 1)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        wait_until(lambda: server.metric("sessions_started_total") == 2)

    def test_a_reload_with_no_tls_does_nothing(self) -> None:
        server = self.scene.server()
        self.assertIn("nothing to reload", server.reload())
        self.assert_remote(self.scene.run(server.address))

    def test_clients_share_code(self) -> None:
        server = self.scene.server()
        first, second = self.scene.run(server.address), self.scene.run(server.address)
        self.assert_remote(second)
        self.assertEqual(second["remote.cache_hits"], second["jit.remote"])
        self.assertEqual(server.metric("compiled_total"),
                         first["jit.remote"] - first["remote.cache_hits"])

    def test_the_cache_is_bounded(self) -> None:
        server = self.scene.server("--cache-limit=64K")
        self.assert_remote(self.scene.run(server.address, script=WORK + "for i = 1, 30 do work(i) end"))
        self.assertGreater(server.metric("cache_evictions_total"), 0)
        self.assertLessEqual(server.metric("cache_bytes"), 64 << 10)

    def test_the_cache_outlives_a_restart(self) -> None:
        file = self.scene.path()
        server = self.scene.server(f"--cache-file={file}")
        self.scene.run(server.address)
        entries = server.metric("cache_entries")
        server.stop()
        saved = file.read_bytes()
        for content, mode, loaded, complaint in [
            (saved, 0o600, entries, ""),
            (saved, 0o666, 0, "another user"),
            (saved[:8] + bytes(8) + saved[16:], 0o600, 0, "another build"),
            (saved[:-1], 0o600, entries - 1, "damaged"),
            (saved[:60] + bytes([saved[60] ^ 1]) + saved[61:], 0o600, 0, "damaged"),
        ]:
            file.write_bytes(content)
            file.chmod(mode)
            server = self.scene.server(f"--cache-file={file}")
            self.assertIn(complaint, server.log.read_text())
            self.assert_remote(self.scene.run(server.address))
            self.assertEqual(server.metric("compiled_total"), entries - loaded)
            server.stop()

    def test_stops_under_load(self) -> None:
        server = self.scene.server()
        clients = [self.scene.client(server.address) for _ in range(4)]
        for salt, client in enumerate(clients):
            client.work(salt)
        for salt, client in enumerate(clients):
            client.ask(10 + salt)
        server.stop()
        self.assertEqual(server.log.read_text().count("ended: stopping"), 4)
        self.assertFalse(any(path.is_socket() for path in self.scene.folder.iterdir()))
        for salt, client in enumerate(clients):
            client.hear(10 + salt)
            client.work(20)
            self.assert_fell_back(client.finish(), "absent")


if __name__ == "__main__":
    unittest.main()
