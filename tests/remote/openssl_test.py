"""The client leaves a host's OpenSSL as it was, and holds up neither its end nor lua_close()."""

import os
import socket
import subprocess
import unittest

from harness import BUILD, PATIENCE, Case, counters_in

WAYS_TO_COMPILE = "--jit=on", "--jit=eager", "--no-threads"


class OpenSsl(Case):
    def setUp(self) -> None:
        super().setUp()
        self.authority = self.scene.certify()
        self.own = self.scene.certify(self.authority)
        self.server = self.scene.tls_server(self.authority, self.own)

    def host(self, arguments: list[str], trusted: str, *options: str) -> dict[str, int]:
        words = ["--stats", f"--jit-server={self.server.address}", f"--jit-server-timeout={PATIENCE}",
                 *self.scene.tls_client_options(trusted, self.own), *options]
        result = subprocess.run([str(BUILD / "tests/openssl_host"), *arguments], text=True,
                                env=os.environ | {"APOLUNE_OPTIONS": " ".join(words)},
                                capture_output=True, timeout=PATIENCE)
        self.assertEqual(result.returncode, 0, result.stderr)
        return counters_in(result.stderr)

    def test_errors_stay_as_they_were_when_a_session_works_or_fails(self) -> None:
        for way in WAYS_TO_COMPILE:
            for trusted, counter in [(self.authority, "jit.remote"),
                                     (self.scene.certify(), "remote.fallback.untrusted"),
                                     (str(self.scene.path()), "remote.fallback.misconfigured")]:
                with self.subTest(way=way, counter=counter):
                    self.assertGreater(self.host(["errors"], trusted, way)[counter], 0)

    def test_a_session_is_not_used_after_the_clean_up(self) -> None:
        for way in WAYS_TO_COMPILE:
            for ending in "exit", "clean_up":
                with self.subTest(way=way, ending=ending):
                    counters = self.host([ending], self.authority, way, "--jit-server-required")
                    self.assertEqual(counters["remote.sessions"], 1)
                    self.assertGreater(counters["remote.fallback.closing"], 0)

    def test_the_clean_up_waits_for_a_client_that_is_inside_openssl(self) -> None:
        pipe = str(self.scene.path())
        os.mkfifo(pipe)
        for ending in "exit", "clean_up":
            counters = self.host([ending, pipe], pipe, "--jit-server-required")
            self.assertGreater(counters["remote.fallback.closing"], 0)

    def test_closing_the_last_state_ends_a_wait_for_a_silent_server(self) -> None:
        tcp = self.scene.enter_context(socket.create_server(("127.0.0.1", 0)))
        unix = self.scene.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(str(self.scene.path()))
        unix.listen()
        for listener, address in [(tcp, f"127.0.0.1:{tcp.getsockname()[1]}"),
                                  (unix, f"unix:{unix.getsockname()}")]:
            listener.settimeout(PATIENCE)
            client = self.scene.client(address, "--jit=on", "--jit-server-required",
                                       *self.scene.tls_client_options(self.authority, self.own),
                                       script="for i = 1, 1e5 do end io.read()")
            with listener.accept()[0] as peer:
                peer.recv(1)
                counters = client.finish()
            self.assertEqual(counters["remote.fallback.closing"], 1)
            self.assertEqual(counters["threads.ended"], counters["threads.started"])


if __name__ == "__main__":
    unittest.main()
