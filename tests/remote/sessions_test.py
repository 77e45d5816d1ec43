"""What a session keeps, what ends it, and that its memory goes with it."""

import os
import struct
import unittest

from harness import (CACHED_CODE, COMPILE, END, HELLO, INQUIRE, ONCE, WELCOME, Case, Server,
                     message, piece, pieces_in, receive, wait_until)


class Sessions(Case):
    def record(self, server: Server, script: str = ONCE) -> list[bytes]:
        """What a real client says: its greeting, then its requests."""
        said: list[bytes] = []

        def note(kind: int, body: bytes) -> bytes:
            if kind in (HELLO, COMPILE):
                said.append(message(kind, body))
            return message(kind, body)

        self.assert_remote(self.scene.run(self.scene.relay(server, note), script=script))
        return said

    def test_code_for_a_line_hook_depends_on_the_lines(self) -> None:
        # The functions differ only in where their lines end, so their bytecode is the same.
        script = """for lines = 1, 12 do
                      local text = "local x = ... " .. ("x = x + 1\\n"):rep(lines - 1)
                      local f = load(text .. ("x = x + 1 "):rep(12 - lines) .. "return x", "=f")
                      local seen = 0
                      debug.sethook(function()
                        if debug.getinfo(2, "S").source == "=f" then seen = seen + 1 end
                      end, "l")
                      for i = 1, 5 do assert(f(i) == i + 11) end
                      debug.sethook()
                      assert(seen == 5 * lines)
                    end"""
        counters = self.scene.run(self.scene.server().address, script=script)
        self.assert_remote(counters)
        self.assertGreaterEqual(counters["jit.announcing"], 12)

    def test_bytecode_and_shapes_travel_once(self) -> None:
        # Each job meets the shape after a different number of other strings.
        script = """local function near(p) return p.alpha + p.beta + p.gamma end
                    for k = 1, 12 do
                      local text = "local near, p = ... "
                      for i = 1, k do text = text .. "p.alpha = #'" .. ("x"):rep(i) .. "' " end
                      local f = load(text .. "return near(p) + 0")
                      local g = load(text:gsub("p.alpha", "local _") .. "return near(p) + 0")
                      for _ = 1, 5 do
                        f(near, { alpha = 1, beta = 2, gamma = 3 })
                        g(near, { alpha = 1, beta = 2, gamma = 3 })
                      end
                    end"""
        said = self.record(self.scene.server(), script)
        pieces = [each for request in said[1:] for each in pieces_in(request[8:])]
        kept = [body for kind, _, body, _ in pieces if kind == 1]
        self.assertEqual(len(kept), len(set(kept)))
        self.assertEqual(b"".join(said).count(b"gamma"), 1)
        keys = struct.pack("<3I", *(next(at for at, body in enumerate(kept) if name in body)
                                    for name in (b"alpha", b"beta", b"gamma")))
        self.assertEqual(pieces.count((1, len(keys), keys, 2)), 1)
        self.assertGreaterEqual(pieces.count((2, kept.index(keys), b"", 2)), 24)
        self.assertGreaterEqual(sum(kind == 2 and role == 0 for kind, _, _, role in pieces), 23)

    def test_a_full_session_goes_on(self) -> None:
        server = self.scene.server("--session-memory-limit=512K")
        script = """for k = 1, 200 do
                      local f = load("local x = ..." .. (" x = x + 1"):rep(k)) f(1) f(1) f(1)
                    end"""
        counters = self.scene.run(server.address, script=script)
        self.assert_remote(counters)
        self.assertGreater(counters["remote.sent_bytes"], 200 << 10)
        self.assertEqual(counters["remote.sessions"], 1)

    def test_bad_input_ends_that_session_only(self) -> None:
        server = self.scene.server("--session-memory-limit=1M")
        hello = self.record(server)[0]
        bystander = self.scene.client(server.address)
        bystander.work(0)
        large = piece(1, 50000, bytes(50000))
        cases = [
            ("malformed", b"GET / HTTP/1.0\r\n\r\n"),
            ("malformed", message(HELLO, bytes(16))),
            ("malformed", message(HELLO, b"")),
            ("malformed", message(COMPILE, b"")),
            ("malformed", hello + hello),
            ("malformed", hello + message(COMPILE, b"\0")),
            ("malformed", hello + message(COMPILE, piece(0, 9, b"short"))),
            ("malformed", hello + message(COMPILE, piece(2, 0))),
            ("malformed", hello + message(COMPILE, piece(3, 0))),
            ("malformed", hello + message(COMPILE, piece(0, 3, bytes(3), role=2))),
            ("malformed", hello + message(COMPILE, piece(0, 4, bytes(4), role=2))),
            ("malformed", hello + message(COMPILE, piece(0, 23, bytes(23), role=3))),
            ("malformed", hello + message(INQUIRE, b"")),
            ("malformed", hello + message(INQUIRE, struct.pack("<II", 0, 2) + bytes(16))),
            ("malformed", hello + message(INQUIRE, struct.pack("<II", 0, 129) + bytes(16 * 129))),
            ("oversized", hello + struct.pack("<II", COMPILE, 0xffffffff)),
            ("oversized", hello + message(COMPILE, large + piece(2, 0) * 9)),
            ("oversized", hello + message(COMPILE, piece(1, 0) * 5000)),
            ("bad_job", hello + message(COMPILE, large)),
        ]
        for salt, (reason, sent) in enumerate(cases, 1):
            before = server.ended(reason)
            peer = self.scene.connect(server)
            peer.sendall(sent)
            kind = receive(peer)[0]
            self.assertEqual(receive(peer)[0] if kind == WELCOME else kind, END)
            self.assertEqual(server.ended(reason), before + 1, salt)
            bystander.work(salt)
        counters = bystander.finish()
        self.assert_remote(counters)
        self.assertEqual(counters["remote.sessions"], 1)

    def test_requests_may_come_in_any_pieces(self) -> None:
        server = self.scene.server()
        said = self.record(server)
        stream = b"".join(said)
        peer = self.scene.connect(server)
        for at in range(40):
            peer.sendall(stream[at:at + 1])
        peer.sendall(stream[40:])
        kinds = [receive(peer)[0] for _ in said]
        self.assertEqual(kinds, [WELCOME] + [CACHED_CODE] * (len(said) - 1))

    def ends_unasked(self, server: Server, reason: str) -> None:
        client = self.scene.client(server.address)
        client.work(1)
        wait_until(lambda: server.ended(reason) and not server.metric("session_memory_bytes"))
        client.work(2)
        counters = client.finish()
        self.assert_remote(counters)
        self.assertGreaterEqual(counters["remote.sessions"], 2)

    def test_idle(self) -> None:
        self.ends_unasked(self.scene.server("--idle-timeout=1"), "idle")

    def test_low_memory(self) -> None:
        probe = self.scene.server()
        self.scene.client(probe.address).work(1)
        limit = int(probe.metric("session_memory_bytes") * 1.3)
        self.ends_unasked(self.scene.server(f"--memory-limit={limit}"), "low_memory")

    @unittest.skipIf(os.environ.get("APOLUNE_SANITIZE"), "sanitizers keep freed memory")
    def test_a_thousand_clients_leave_nothing(self) -> None:
        server = self.scene.server("--threads=2")
        self.scene.run(server.address)

        def resident() -> float:
            return server.metric("process_resident_memory_bytes") - server.metric("cache_bytes")

        start = resident()
        for wave in range(50):
            clients = [self.scene.client(server.address) for _ in range(20)]
            for number, client in enumerate(clients):
                client.ask(wave * 2 + number % 2)
            for number, client in enumerate(clients):
                client.hear(wave * 2 + number % 2)
                if number % 5:
                    self.assert_remote(client.finish())
                else:
                    client.ask(1000 + wave)
                    client.kill()
        wait_until(lambda: server.ended("disconnected") == 1001)
        self.assertEqual(server.metric("session_memory_bytes"), 0)
        wait_until(lambda: resident() <= start * 1.1)
        print(f"resident less the cache: {start:.0f} bytes, then {resident():.0f}")


if __name__ == "__main__":
    unittest.main()
