"""Intermediate authorities on both sides, and the server's reload of its TLS files."""

import shutil
import subprocess
import unittest
from pathlib import Path

from harness import Case


class Chains(Case):
    def setUp(self) -> None:
        super().setUp()
        # certify() makes every certificate fit to sign others.
        self.root = self.scene.certify()
        self.upper = self.scene.certify(self.root)
        self.lower = self.scene.certify(self.upper)
        self.leaf = self.scene.certify(self.lower)

    def chain(self, *certificates: str) -> str:
        path = self.scene.path()
        path.write_text("".join(Path(each).read_text() for each in certificates))
        shutil.copy(f"{certificates[0]}.key", f"{path}.key")
        return str(path)

    def run_with(self, trusted: str, server_own: str, client_own: str) -> dict[str, int]:
        server = self.scene.tls_server(trusted, server_own)
        return self.scene.run(server.address, *self.scene.tls_client_options(trusted, client_own))

    def test_any_authority_of_a_chain_may_be_the_configured_one(self) -> None:
        links = [self.leaf, self.lower, self.upper, self.root]
        for trusted in range(1, len(links)):
            for presented in range(trusted, len(links) + 1):
                with self.subTest(trusted=trusted, presented=presented):
                    own = self.chain(*links[:presented])
                    self.assert_remote(self.run_with(links[trusted], own, own))

    def test_a_chain_with_a_gap_or_from_a_sibling_is_refused(self) -> None:
        good = self.chain(self.leaf, self.lower)
        sibling = self.scene.certify(self.root)
        for bad in self.leaf, self.chain(self.scene.certify(sibling), sibling, self.root):
            self.assert_fell_back(self.run_with(self.upper, bad, good), "untrusted")
            # The server closes with bytes unread, so a reset may overtake its alert.
            self.assert_fell_back(self.run_with(self.upper, good, bad), "untrusted", "lost")


class Reload(Case):
    def setUp(self) -> None:
        super().setUp()
        self.old = self.new_set()
        self.new = self.new_set()
        self.authority, self.own = str(self.scene.path()), str(self.scene.path())
        self.install(*self.old)
        self.server = self.scene.tls_server(self.authority, self.own)

    def new_set(self) -> tuple[str, str]:
        authority = self.scene.certify()
        return authority, self.scene.certify(authority)

    def install(self, authority: str, own: str) -> None:
        shutil.copy(authority, self.authority)
        shutil.copy(own, self.own)
        shutil.copy(f"{own}.key", f"{self.own}.key")

    def run_with(self, authority: str, own: str) -> dict[str, int]:
        return self.scene.run(self.server.address, *self.scene.tls_client_options(authority, own))

    def test_new_connections_get_the_new_set_and_open_ones_go_on(self) -> None:
        client = self.scene.client(self.server.address, *self.scene.tls_client_options(*self.old))
        client.work(1)
        self.install(*self.new)
        self.assertIn("reloaded", self.server.reload())
        self.assert_remote(self.run_with(*self.new))
        self.assert_fell_back(self.run_with(self.old[0], self.new[1]), "untrusted")
        self.assert_fell_back(self.run_with(self.new[0], self.old[1]), "untrusted", "lost")
        client.work(2)
        counters = client.finish()
        self.assert_remote(counters)
        self.assertEqual(counters["remote.sessions"], 1)
        self.assertEqual(self.server.metric("tls_reloads_total"), 1)

    def test_a_bad_set_changes_nothing(self) -> None:
        def openssl(*arguments: str) -> bytes:
            return subprocess.run(["openssl", *arguments], check=True, capture_output=True).stdout

        key, new_key = f"{self.own}.key", f"{self.new[1]}.key"
        cases = [
            (self.authority, b"", "no certificate"),
            (self.own, None, "No such file"),
            (self.own, Path(self.new[1]).read_bytes()[:200], "bad end line"),
            (self.own, openssl("x509", "-in", self.new[1], "-key", new_key, "-days", "-1"),
             "it has expired"),
            (key, Path(f"{self.old[1]}.key").read_bytes(), "key values mismatch"),
            (key, openssl("genpkey", "-algorithm", "ed448"), "it is not the certificate's key"),
            (key, openssl("pkey", "-in", new_key, "-aes128", "-passout", "pass:secret"), ""),
        ]
        for path, content, reason in cases:
            self.install(*self.new)
            if content is None:
                Path(path).unlink()
            else:
                Path(path).write_bytes(content)
            self.assertIn(f"{path}: {reason}", self.server.reload())
            self.assert_remote(self.run_with(*self.old))
        self.assertEqual(self.server.metric("tls_reloads_failed_total"), len(cases))
        self.install(*self.new)
        self.server.reload()
        self.assert_remote(self.run_with(*self.new))


if __name__ == "__main__":
    unittest.main()
