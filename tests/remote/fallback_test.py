"""Whatever the server does, the client's program runs, compiled."""

import os
import struct
import time
import unittest
from collections.abc import Callable

from harness import (CODE, COMPILE, HELLO, ONCE, PATIENCE, WELCOME, Case, message, receive)


class Fallback(Case):
    def tampering(self, change: Callable[[int, bytes], bytes]) -> str:
        return self.scene.relay(self.scene.server(), change)

    def replying(self, change: Callable[[bytes], bytes]) -> str:
        return self.tampering(lambda kind, body: change(body) if kind >= CODE else message(kind, body))

    def test_absent(self) -> None:
        counters = self.scene.run(f"unix:{self.scene.path()}", script=ONCE + " work(1) work(2)")
        self.assert_fell_back(counters, "absent")
        self.assertGreater(counters["remote.fallback.backing_off"], 0)

    def test_bad_address(self) -> None:
        self.assert_fell_back(self.scene.run("no-port"), "misconfigured")

    def test_slow(self) -> None:
        address = self.scene.stand_in(lambda peer: (receive(peer), receive(peer)))
        self.assert_fell_back(self.scene.run(address, "--jit-server-timeout=0.05"), "slow")

    def test_only_eager_mode_waits(self) -> None:
        address = self.scene.stand_in(lambda peer: (receive(peer), receive(peer)))
        script = """local function f(x) return x + 1 end
                    local stats = require("apolune").stats
                    repeat for i = 1, 10000 do f(i) end until stats()["remote.sent_bytes"] > 0
                    for i = 1, 100000 do f(i) end"""
        start = time.monotonic()
        counters = self.scene.run(address, "--jit=on", script=script)
        self.assertLess(time.monotonic() - start, PATIENCE / 2)
        self.assertEqual(counters["remote.sent_bytes"], 24)
        self.assertEqual(counters["remote.fallback.slow"] + counters["jit.compiled"], 0)

    def test_gone_in_mid_reply(self) -> None:
        address = self.replying(lambda body: message(CODE, body)[:len(body) // 2])
        self.assert_fell_back(self.scene.run(address), "lost")

    def test_malformed_replies(self) -> None:
        changes: list[Callable[[bytes], bytes]] = [
            lambda body: message(CODE, body[:-1]),
            lambda body: message(99, body),
            lambda body: message(WELCOME, body[:8]),
            lambda body: struct.pack("<II", CODE, 1 << 31),
        ]
        for change in changes:
            self.assert_fell_back(self.scene.run(self.replying(change)), "malformed")

    def test_other_build_or_version(self) -> None:
        for at in 4, 8:
            def change(kind: int, body: bytes, at: int = at) -> bytes:
                other = body[:at] + bytes([body[at] ^ 1]) + body[at + 1:] if kind == HELLO else body
                return message(kind, other)
            self.assert_fell_back(self.scene.run(self.tampering(change)), "other_build")

    def test_rejected(self) -> None:
        address = self.tampering(lambda kind, body: message(kind, b"" if kind == COMPILE else body))
        self.assert_fell_back(self.scene.run(address), "rejected")

    def test_out_of_memory(self) -> None:
        for limit in "--scratch-limit=16K", "--memory-limit=1K", "--session-memory-limit=1K":
            server = self.scene.server(limit)
            self.assert_fell_back(self.scene.run(server.address), "out_of_memory")
            self.assertGreater(server.ended("out_of_memory"), 0)
            self.assertEqual(server.metric("scratch_memory_bytes"), 0)

    def test_job_too_long(self) -> None:
        server = self.scene.server("--session-memory-limit=256K")
        script = 'local f = load("local x = ..." .. (" x = x + 1"):rep(5000)) f(1) f(1) f(1)' + ONCE
        counters = self.scene.run(server.address, script=script)
        self.assert_fell_back(counters, "oversized")
        self.assertGreaterEqual(counters["jit.remote"], 12)
        self.assertEqual(counters["remote.sessions"], 1)

    def test_a_job_that_takes_too_long(self) -> None:
        server = self.scene.server("--compile-timeout=1")
        bystander = self.scene.connect(server)
        script = """local f = load("local t = ..." .. (" t.x = t.x + t[1]"):rep(8000))
                    for _ = 1, 3 do f { 1, x = 1 } end"""
        counters = self.scene.run(server.address, script=script)
        self.assertEqual(counters["remote.fallback.rejected"], 1)
        self.assertEqual(server.ended("compiler_slow"), 1)
        self.assertEqual(server.metric("scratch_memory_bytes"), 0)
        self.assertEqual(server.metric("sessions"), 1, bystander)

    def test_busy(self) -> None:
        server = self.scene.server("--session-limit=1")
        self.scene.client(server.address).work(1)
        self.assert_fell_back(self.scene.run(server.address), "busy")

    def test_each_side_checks_the_other_user(self) -> None:
        own, other = os.geteuid(), os.geteuid() + 1
        server = self.scene.server(f"--allow-user={other}")
        self.assert_fell_back(self.scene.run(server.address), "untrusted")
        self.assertGreater(server.ended("untrusted"), 0)
        server = self.scene.server(f"--allow-user={other}", f"--allow-user={own}")
        counters = self.scene.run(server.address, f"--jit-server-user={other}")
        self.assert_fell_back(counters, "untrusted")
        self.assertEqual(counters["remote.sent_bytes"], 0)
        self.assert_remote(self.scene.run(server.address, f"--jit-server-user={own}"))

    def test_comes_back_after_a_kill(self) -> None:
        server = self.scene.server()
        client = self.scene.client(server.address)
        client.work(1)
        server.kill()
        client.work(2)
        server = self.scene.server(listen=server.address)
        for salt in range(3, 600):
            client.work(salt)
            if server.metric("requests_total"):
                break
            time.sleep(0.1)
        counters = client.finish()
        self.assert_fell_back(counters, "absent")
        self.assertEqual(counters["remote.sessions"], 2)

    def test_required(self) -> None:
        client = self.scene.client(f"unix:{self.scene.path()}", "--jit-server-required",
                                   script=f"pcall(function() {ONCE} end)")
        self.assertIn("required: remote.fallback.absent", client.process.communicate()[1])
        self.assertEqual(client.process.returncode, 1)


if __name__ == "__main__":
    unittest.main()
