"""The scripts that test the compiler and the language, with all compiling done remotely."""

import os
import subprocess
import unittest

from harness import BUILD, PATIENCE, SOURCE, Case, Server

TESTS = SOURCE / "tests"


class Suite(Case):
    def run_scripts(self, server: Server, options: list[str]) -> None:
        words = ["--jit=eager", f"--jit-server={server.address}", "--jit-server-required",
                 f"--jit-server-timeout={PATIENCE}", *options]
        environment = {**os.environ, "APOLUNE_OPTIONS": " ".join(words)}
        scripts = [*TESTS.glob("jit/*_test.lua"), *TESTS.glob("language/*_test.lua")]
        for script in sorted(scripts):
            with self.subTest(script.name):
                subprocess.run([BUILD / "apolune", script.relative_to(TESTS)], cwd=TESTS,
                               env=environment, check=True)
        self.assertGreater(server.metric("compiled_total"), len(scripts))

    def test_unix_socket(self) -> None:
        self.run_scripts(self.scene.server(), [])

    def test_tls(self) -> None:
        authority = self.scene.certify()
        own = self.scene.certify(authority)
        self.run_scripts(self.scene.tls_server(authority, own),
                         self.scene.tls_client_options(authority, own))


if __name__ == "__main__":
    unittest.main()
