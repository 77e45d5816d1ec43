"""How sessions begin and end, in what processes, and what bad input does to them."""

import os
import random
import socket
import stat
import struct
import subprocess
import unittest
from contextlib import suppress
from pathlib import Path

from dap_client import APOLUNE, PATIENCE, DebuggerTest, ask, hear, tell, wait_until

SERVER = """
    local function double(n)
      return n * 2 -- @here
    end
    for line in io.lines() do print(tonumber(line) and double(line) or load(line)()) end
"""
NOBODY = 65534
HELLO, EVALUATE, LAST_KIND = 1, 12, 19


def packet(kind: int, body: bytes = b"", isolate: int = 0) -> bytes:
    return struct.pack("=4I", 16 + len(body), kind, 1, isolate) + body


class Launching(DebuggerTest):
    def test_arguments_surroundings_output_and_exit_code(self) -> None:
        self.write(r"""
            print(os.getenv("GIVEN"), os.getenv("PATH"), io.read(), ...)
            io.stderr:write("\xc3")
            io.stderr:write("\xa9 \xff")
            os.exit(7)
        """)
        self.client.ask("configurationDone")
        self.client.ask("launch", program="main.lua", cwd=str(self.folder), args=["a b", "-c"],
                        env={"GIVEN": "é", "PATH": None})
        self.assertEqual(self.client.finish(7), "é\tnil\tnil\ta b\t-c\n")
        self.assertEqual(self.client.output("stderr"), "é \ufffd")
        self.client.ask("disconnect")
        self.assertEqual(self.client.adapter.wait(PATIENCE), 0)

    def test_requests_that_are_sent_together(self) -> None:
        client = self.new_client(linesStartAt1=False, columnsStartAt1=False)
        program = self.write("local a = 1\nreturn a\n")
        sent = [client.send("launch", program=str(program), runtimeExecutable=APOLUNE),
                client.send("setBreakpoints", source={"path": str(program)}, lines=[1]),
                client.send("configurationDone")]
        self.assertTrue(all(client.response(each)["success"] for each in sent))
        top = client.stack(client.event("stopped"))[0]
        self.assertEqual((top["line"], top["column"]), (1, 0))

    def test_faulty_launches(self) -> None:
        program = str(self.write("print(1) -- @here"))
        refusal = self.client.refusal
        self.assertIn("`program`", refusal("launch"))
        self.assertIn("No such file", refusal("launch", program=f"{program}x"))
        self.assertIn("cannot go", refusal("launch", program=program, cwd=program))
        self.assertIn("`args`", refusal("launch", program=program, args=[1]))
        self.assertIn("cannot run", refusal("launch", runtimeExecutable=program))
        self.assertIn("No such file", refusal("attach", socket=str(self.socket), timeout=0))
        self.client.start(Path(program), "here", noDebug=True)
        self.assertEqual(self.client.finish(), "1\n")

    def test_a_wrapper_and_the_commands_that_a_program_starts(self) -> None:
        program = self.write("""
            if not ... then os.execute(arg[-1] .. " " .. arg[0] .. " child") end
            print(...) -- @here
        """)
        self.client.set_breakpoints(program, "here")
        self.client.ask("launch", runtimeExecutable="sh",
                        args=["-c", '"$0" "$1" && "$0" "$1" second', APOLUNE, str(program)])
        self.client.ask("configurationDone")
        for argument in ["", '"second"']:
            self.client.stopped("breakpoint")
            self.assertEqual(self.client.value("..."), argument)
            self.client.resume()
        self.assertEqual(self.client.finish(), "child\n\nsecond\n")

    def test_terminate(self) -> None:
        self.client.start(self.write("while true do end"), stopOnEntry=True)
        self.client.stopped("entry")
        self.client.ask("terminate")
        self.client.finish(128 + 15)

    def test_the_program_outlives_its_client_and_its_adapter(self) -> None:
        for ending in ["disconnect", "close", "kill"]:
            client = self.new_client()
            done = self.folder / ending
            client.start(self.write(f"""
                for _ = 1, 20 do
                  print(("x"):rep(10000)) -- @here
                end
                io.open("{done}", "w"):close()
            """), "here")
            client.stopped("breakpoint")
            assert client.adapter.stdin
            if ending == "disconnect":
                client.ask("disconnect", terminateDebuggee=False)
            elif ending == "close":
                client.adapter.stdin.close()
            else:
                client.adapter.kill()
            wait_until(done.exists)

    def test_expressions_that_loop_and_limits_that_stand_still(self) -> None:
        program = self.write("""
            for i = 1, 3 do
              print(i) -- @here
            end
            print("end") -- @last
            for _ = 1, 1000 do end
        """)
        loop = "(function() while true do pcall(function() while true do end end) end end)()"
        self.client.start(program, {"line": "here", "condition": loop}, "last",
                          runtimeArgs=["--time-limit=5", "--cpu-limit=2", "--sandbox"])
        self.assertEqual(self.client.stopped("breakpoint"), "last")
        self.assertEqual(self.client.output("console").count("time limit exceeded"), 1)
        self.assertIn("time limit exceeded", self.client.refusal("evaluate", expression=loop))
        self.assertEqual(self.client.value("io, debug"), "nil, nil")
        self.client.resume()
        self.assertEqual(self.client.finish(), "1\n2\n3\nend\n")

    def test_malformed_messages(self) -> None:
        self.client.start(self.write("print(1) -- @here"), "here")
        self.client.stopped("breakpoint")
        for body in [b"{", b"[]", b'{"type":"request"}', b'"\xff"', b"[" * 9000, b" " * (1 << 20)]:
            self.client.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.client.write(b"Content-Length: -1\r\n\r\n" + b"\0" * 9000 + b"\r\n\r\n")
        self.assertIn("not supported", self.client.refusal("goto"))
        self.assertEqual(self.client.output("console").count("passed over"), 8)
        chance = random.Random(1)
        members = ["threadId", "frameId", "variablesReference", "start", "count", "name", "value",
                   "expression", "source", "breakpoints", "lines", "filters", "sourceReference"]
        values: list[object] = [
            None, -1, 0, 1, 2, 3, 2**62, 1.5, "", "\0", [], [None, 1], {"path": "/"},
            [{"line": 1, "hitCondition": "%0", "condition": 1}], {"sourceReference": 1}]
        for _ in range(300):
            command = chance.choice(["stackTrace", "scopes", "variables", "setVariable", "evaluate",
                                     "source", "setBreakpoints", "setExceptionBreakpoints",
                                     "exceptionInfo", "pause", "launch", "attach"])
            arguments = {member: chance.choice(values) for member in members}
            self.client.response(self.client.send(command, **arguments))
        self.client.resume()
        self.assertEqual(self.client.finish(), "1\n")


class Attaching(DebuggerTest):
    def expect_stop(self, server: "subprocess.Popen[str]") -> None:
        client = self.new_client()
        self.attach(client)
        client.set_breakpoints(self.folder / "main.lua", "here")
        tell(server, "4")
        self.assertEqual((client.stopped("breakpoint"), client.value("n")), ("here", '"4"'))
        client.ask("disconnect")
        self.assertEqual(hear(server), "8")

    def test_clients_come_and_go(self) -> None:
        server = self.serve(self.write(SERVER))
        self.assertEqual(ask(server, "1"), "2")
        self.assertEqual(stat.S_IMODE(self.socket.stat().st_mode), 0o600)
        self.expect_stop(server)
        self.assertEqual(ask(server, "2"), "4")
        self.attach()
        second = self.new_client()
        second.response(second.send("attach", socket=str(self.socket)))
        self.assertTrue("has a debugger" in second.history[-1].get("message", "")
                        or second.event("terminated") == {})
        server.communicate()
        self.client.event("terminated")
        self.assertFalse(self.socket.exists())

    def test_waiting_and_a_socket_that_was_left_behind(self) -> None:
        with socket.socket(socket.AF_UNIX) as dead:
            dead.bind(str(self.socket))
        program = self.write("print('started') -- @here")
        server = self.serve(program, "--debug-wait")
        self.client.set_breakpoints(program, "here")
        self.attach()
        self.assertEqual(self.client.stopped("breakpoint"), "here")
        self.client.ask("disconnect", terminateDebuggee=True)
        self.assertEqual(server.wait(PATIENCE), -15)

    def test_a_path_that_cannot_be_used(self) -> None:
        file = self.write("print(1)")
        ran = subprocess.run([APOLUNE, f"--debug-socket={file}", "--debug-wait", file], text=True,
                             capture_output=True, check=True)
        self.assertEqual(ran.stdout, "1\n")
        self.assertIn("cannot listen for a debugger", ran.stderr)
        self.assertEqual(file.read_text(), "print(1)")

    def test_without_threads(self) -> None:
        program = self.write("""
            print("started")
            while not done do end -- @loop
            print(require("apolune").stats()["threads.started"])
        """)
        server = self.serve(program, "--no-threads")
        self.assertEqual(hear(server), "started")
        self.attach()
        self.client.ask("pause", threadId=self.client.thread)
        self.assertEqual(self.client.stopped("pause"), "loop")
        self.client.value("done = true")
        self.client.resume()
        self.assertEqual(hear(server), "0")

    # ThreadSanitizer neither lets the child of a fork() start threads, nor sees these calls.
    @unittest.skipIf("thread" in os.environ.get("APOLUNE_SANITIZE", ""), "see above")
    def test_a_daemon_that_forks_and_closes_its_descriptors(self) -> None:
        self.socket = self.folder / "%p"
        server = self.serve(self.write("""
            local ffi = require("apolune.ffi")
            ffi.cdef("int fork(void); int getpid(void); int close(int); int wait(int *);")
            C = ffi.C
        """ + SERVER))
        self.socket = self.folder / str(server.pid)
        self.attach()
        self.client.set_breakpoints(self.folder / "main.lua", "here")
        child = ask(server, "if C.fork() ~= 0 then C.wait(nil) os.exit() end return C.getpid()")
        self.assertEqual(ask(server, "3"), "6")
        self.socket = self.folder / child
        self.expect_stop(server)
        first = self.socket.stat()
        self.assertEqual(ask(server, "for i = 3, 99 do C.close(i) end return 'closed'"), "closed")

        def listens_again() -> bool:
            with suppress(FileNotFoundError):
                return self.socket.stat().st_ctime_ns != first.st_ctime_ns
            return False

        wait_until(listens_again)
        self.expect_stop(server)
        server.communicate()

    def send_until_dropped(self, data: bytes) -> None:
        with socket.socket(socket.AF_UNIX) as raw, suppress(ConnectionError):
            raw.settimeout(PATIENCE)
            raw.connect(str(self.socket))
            raw.sendall(data)
            while raw.recv(1 << 16):
                pass

    def test_malformed_packets(self) -> None:
        server = self.serve(self.write(SERVER))
        self.assertEqual(ask(server, "1"), "2")
        hello = packet(HELLO, struct.pack("=I", 1))
        faults = [b"\xff" * 16, b"\0" * 16, packet(EVALUATE), packet(HELLO, b"\xff" * 4),
                  hello + packet(99), hello + packet(2, b"\1\0\0\0\xff\xff\xff\xff")]
        chance = random.Random(2)
        for _ in range(100):
            fields = [chance.choice([0, 0, 1, 2, 2**32 - 1]) for _ in range(chance.randrange(12))]
            body = struct.pack(f"={len(fields)}I", *fields)
            faults.append(hello + packet(chance.randint(1, LAST_KIND), body, 1) + packet(99))
        for fault in faults:
            self.send_until_dropped(fault)
        self.assertEqual(ask(server, "2"), "4")
        self.expect_stop(server)

    @unittest.skipUnless(os.geteuid() == 0, "it acts as two users")
    def test_each_side_checks_the_other_user(self) -> None:
        try:
            os.seteuid(NOBODY)
        except OSError:
            self.skipTest("this root cannot become another user")
        os.seteuid(0)
        self.folder.chmod(0o777)
        server = self.serve(self.write(SERVER))
        self.assertEqual(ask(server, "1"), "2")
        self.socket.chmod(0o666)
        with socket.socket(socket.AF_UNIX) as caller, socket.socket(socket.AF_UNIX) as listener:
            os.seteuid(NOBODY)
            try:
                caller.connect(str(self.socket))
                listener.bind(str(self.folder / "other"))
                listener.listen()
            finally:
                os.seteuid(0)
            caller.settimeout(PATIENCE)
            self.assertEqual(caller.recv(1), b"")
            refusal = self.client.refusal("attach", socket=str(self.folder / "other"))
            self.assertIn("another user", refusal)


if __name__ == "__main__":
    unittest.main()
