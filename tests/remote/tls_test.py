"""Over TCP both sides are verified, and replicas can stand behind a balancer."""

import itertools
import os
import shutil
import socket
import ssl
import subprocess
import unittest
from pathlib import Path

from harness import SOURCE, Case, wait_until


class Tls(Case):
    def setUp(self) -> None:
        super().setUp()
        self.authority = self.scene.certify()
        self.own = self.scene.certify(self.authority)
        self.server = self.scene.tls_server(self.authority, self.own)
        self.options = self.scene.tls_client_options(self.authority, self.own)

    def test_openssl_is_loaded_only_for_tcp(self) -> None:
        for server, is_loaded in (self.server, True), (self.scene.server(), False):
            client = self.scene.client(server.address, *self.options)
            client.work(1)
            maps = Path(f"/proc/{client.process.pid}/maps").read_text()
            self.assertEqual("libssl" in maps, is_loaded)
            self.assert_remote(client.finish())
            wait_until(lambda: server.ended("disconnected") == 1)

    def test_a_client_of_another_authority(self) -> None:
        stranger = self.scene.certify(self.scene.certify())
        options = self.scene.tls_client_options(self.authority, stranger)
        # The server closes with bytes unread, so a reset may overtake its alert.
        self.assert_fell_back(self.scene.run(self.server.address, *options), "untrusted", "lost")
        wait_until(lambda: self.server.ended("untrusted"))
        self.assertEqual(self.server.metric("received_bytes_total"), 0)

    def test_a_client_with_no_certificate_or_no_tls(self) -> None:
        address = "127.0.0.1", int(self.server.address.split(":")[1])
        context = ssl.create_default_context(cafile=self.authority)
        context.verify_flags = ssl.VERIFY_DEFAULT
        with context.wrap_socket(socket.create_connection(address), server_hostname=address[0]):
            wait_until(lambda: self.server.ended("untrusted") == 1)
        with socket.create_connection(address) as peer:
            peer.sendall(bytes(24))
            wait_until(lambda: self.server.ended("untrusted") == 2)

    def test_a_server_of_another_authority_or_name(self) -> None:
        for own in (self.scene.certify(self.scene.certify()),
                    self.scene.certify(self.authority, "127.0.0.2")):
            server = self.scene.tls_server(self.authority, own)
            counters = self.scene.run(server.address, *self.options)
            self.assert_fell_back(counters, "untrusted")
            self.assertEqual(counters["remote.sent_bytes"], 0)

    def test_a_client_with_no_files(self) -> None:
        self.assert_fell_back(self.scene.run(self.server.address), "misconfigured")

    def test_a_replica_is_killed_under_load(self) -> None:
        one, two = self.server, self.scene.tls_server(self.authority, self.own)
        listener = self.scene.enter_context(socket.create_server(("127.0.0.1", 0)))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        environment = {
            "JITSERVER_ADDRESS": f"fd@{listener.fileno()}",
            "JITSERVER_ONE": one.address, "JITSERVER_ONE_HEALTH_PORT": str(one.metrics_port),
            "JITSERVER_TWO": two.address, "JITSERVER_TWO_HEALTH_PORT": str(two.metrics_port),
        }
        haproxy = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin") or "haproxy"
        balancer = self.scene.enter_context(subprocess.Popen(
            [haproxy, "-db", "-n", "100", "-f", SOURCE / "deploy/haproxy.cfg"], env=environment,
            pass_fds=[listener.fileno()]))
        self.scene.callback(balancer.kill)

        clients = [self.scene.client(address, *self.options) for _ in range(6)]
        for client in clients:
            client.work(0)
        moved = one.metric("sessions")
        self.assertTrue(moved and two.metric("sessions"))
        for salt in range(1, 6):
            for number, client in enumerate(clients):
                client.ask(salt * 10 + number)
            if salt == 3:
                one.kill()
            for number, client in enumerate(clients):
                client.hear(salt * 10 + number)

        def all_have_moved() -> bool:
            for client in clients:
                client.work(next(salts))
            return two.metric("sessions") == 6

        salts = itertools.count(100)
        wait_until(all_have_moved)
        results = [client.finish() for client in clients]
        self.assertEqual(sum(counters["remote.sessions"] for counters in results), 6 + moved)
        for counters in results:
            # A dying replica can still take a connection, and that costs a client one back-off.
            if counters["jit.compiled"]:
                self.assert_fell_back(counters, "lost")


if __name__ == "__main__":
    unittest.main()
