"""A client that loads a known script has its code before it is hot, if that code fits."""

import struct
import unittest
from collections.abc import Callable

from harness import COMPILE, INQUIRE, OFFERS, Case, Server, message, piece, pieces_in, receive

BOXES = """
local Box = {}
Box.__index = Box
function Box:area() return self.width * self.height + 1000 end
return function(width, height)
  local box = setmetatable({ width = width }, Box)
  box.height = height
  return box
end
"""
TOTAL = """
return function(make, count, width)
  local total = 0
  for i = 1, count do total = total + make(width, i):area() end
  return total
end
"""
# Its new loops bring the samples that start an inquiry. No function of a file has to run.
AWAIT = """
local stats = require("apolune").stats
local turn = 0
local function await(name)
  repeat
    turn = turn + 1
    load("for _ = 1, 100 do end --" .. turn)()
  until stats()[name] > 0
end
"""


class Offers(Case):
    def setUp(self) -> None:
        super().setUp()
        self.server = self.scene.server()

    def load(self, text: str) -> str:
        path = self.scene.path()
        path.write_text(text)
        return f"dofile('{path}')"

    def program(self, boxes: str = BOXES, width: str = "2", total: int = 110100) -> str:
        return (f"local make, total = {self.load(boxes)}, {self.load(TOTAL)} "
                f"for _ = 1, 3 do assert(total(make, 100, {width}) == {total}) end")

    def run_required(self, script: str, *options: str, address: str = "") -> dict[str, int]:
        return self.scene.run(address or self.server.address, "--jit-server-required", *options,
                              script=script)

    def test_code_comes_before_the_first_call(self) -> None:
        first = self.run_required(self.program())
        self.assertEqual(first["jit.offered"], 0)
        script = (f"{AWAIT} local make, total = {self.load(BOXES)}, {self.load(TOTAL)} "
                  "await 'jit.offered' assert(total(make, 100, 2) == 110100)")
        second = self.run_required(script, "--jit=on")
        self.assertEqual(second["remote.offers_refused"], 0)

    def test_only_code_that_counts_runs_under_coverage(self) -> None:
        program, tracefile = self.program(), self.scene.path()
        self.run_required(program, f"--coverage={tracefile}")
        self.assertEqual(self.run_required(program)["jit.offered"], 0)
        self.assertGreater(self.run_required(program)["jit.offered"], 0)
        counters = self.run_required(program, f"--coverage={tracefile}")
        self.assertEqual(counters["jit.offered"], 0)
        self.assertGreater(counters["jit.remote"], 0)
        self.assertIn("FNDA:300,Box:area\n", tracefile.read_text())

    def test_other_feedback_is_learned(self) -> None:
        self.run_required(self.program())
        floats = self.program(width="0.5", total=102525)
        deopts = [self.run_required(floats)["jit.deopts"] for _ in range(4)]
        self.assertGreater(deopts[0], 0)
        self.assertEqual(deopts[-1], 0)
        counters = self.run_required(self.program())
        self.assertGreater(counters["jit.offered"], 0)
        self.assertEqual(counters["jit.deopts"], 0)

    def test_an_offer_waits_for_the_script_that_it_inlines(self) -> None:
        self.run_required(self.program())
        script = (f"{AWAIT} local total = {self.load(TOTAL)} await 'remote.offers_deferred' "
                  f"local make = {self.load(BOXES)} await 'jit.offered' "
                  "assert(total(make, 100, 2) == 110100)")
        counters = self.run_required(script, "--jit=on")
        self.assertEqual(counters["remote.offers_refused"], 0)

    def test_changed_text_is_offered_nothing(self) -> None:
        self.run_required(self.program())
        changed = self.program(BOXES.replace("1000", "2000"), total=210100)
        self.assertEqual(self.run_required(changed)["jit.offered"], 0)

    def digests_of(self, script: str) -> set[bytes]:
        digests: set[bytes] = set()

        def note(kind: int, body: bytes) -> bytes:
            if kind == INQUIRE:
                digests.update(body[at:at + 16] for at in range(8, len(body), 16))
            return message(kind, body)

        self.run_required(script, address=self.scene.relay(self.scene.server(), note))
        return digests

    def misfiling(self, server: Server, own: bytes, other: bytes) -> str:
        def change(kind: int, body: bytes) -> bytes:
            if kind == COMPILE:
                body = b"".join(piece(how, number, content.replace(own, other), role)
                                for how, number, content, role in pieces_in(body))
            return message(kind, body)

        return self.scene.relay(server, change)

    def test_no_client_can_plant_code(self) -> None:
        victim = self.digests_of(self.program())
        for old, new, total in [("1000", "1000000", 100010100), ("* self", "+ self", 105250),
                                ("height + 1000", "width + 1000", 100400),
                                ("1000", "1000.5", 110150)]:
            planter = self.program(BOXES.replace(old, new), total=total)
            own = self.digests_of(planter)
            server = self.scene.server()
            self.run_required(planter,
                              address=self.misfiling(server, *(own - victim), *(victim - own)))
            counters = self.run_required(self.program(), address=server.address)
            self.assertGreater(counters["remote.offers_refused"], 0, new)

    def test_frozen_shapes_stay_apart(self) -> None:
        store = self.load("return function(t) if t.x then t.x = 2 end end")
        script = f"""local store, apolune = {store}, require "apolune"
                     apolune.publish("frozen", {{ x = 1 }})
                     local frozen = apolune.shared "frozen"
                     for _ = 1, 50 do
                       assert(not pcall(store, frozen) and pcall(store, {{ x = 1 }}))
                     end"""
        self.run_required(script)
        self.assertGreater(self.run_required(script)["jit.offered"], 0)

    def test_many_scripts_share_their_round_trips(self) -> None:
        loads = ", ".join(self.load(f"return function(x) return x{' + 1' * 20} + {k} end")
                          for k in range(300))
        script = f"for k, f in ipairs{{{loads}}} do for _ = 1, 3 do assert(f(0) == 19 + k) end end"
        self.run_required(script)
        counters = self.run_required(script)
        self.assertGreaterEqual(counters["jit.offered"], 300)
        self.assertLessEqual(counters["remote.inquiries"], 12)

    def test_one_script_may_take_several_replies(self) -> None:
        functions = self.load("return {" + "function(t) return t.x + #t end," * 1000 + "}")
        script = f"for _, f in ipairs({functions}) do for _ = 1, 3 do f {{ x = 1 }} end end"
        self.run_required(script)
        counters = self.run_required(script)
        self.assertGreater(counters["jit.offered"], 990)
        self.assertGreater(counters["remote.inquiries"], 1)

    def test_offers_outlive_a_restart(self) -> None:
        file = f"--cache-file={self.scene.path()}"
        server = self.scene.server(file)
        self.run_required(self.program(), address=server.address)
        server.stop()
        counters = self.run_required(self.program(), address=self.scene.server(file).address)
        self.assertGreater(counters["jit.offered"], 0)

    def test_loading_never_waits(self) -> None:
        address = self.scene.stand_in(lambda peer: (receive(peer), receive(peer)))
        script = self.program() + """
            repeat total(make, 100, 2) until require("apolune").stats()["remote.sent_bytes"] > 0
            """ + self.program()
        counters = self.scene.run(address, "--jit=on", script=script)
        self.assertEqual(counters["remote.fallback.slow"] + counters["jit.compiled"], 0)

    def test_malformed_replies(self) -> None:
        self.run_required(self.program())
        changes: list[Callable[[bytes], bytes]] = [
            lambda body: body[:-1],
            lambda body: body[:4],
            lambda body: struct.pack("<II", 0, 0),
            lambda body: struct.pack("<II", 3, 0),
        ]
        for change in changes:
            def tamper(kind: int, body: bytes, change: Callable[[bytes], bytes] = change) -> bytes:
                return message(kind, change(body) if kind == OFFERS else body)
            counters = self.scene.run(self.scene.relay(self.server, tamper), script=self.program())
            self.assertGreater(counters["remote.fallback.malformed"], 0)
            self.assertEqual(counters["jit.offered"], 0)
            self.assertGreater(counters["jit.compiled"], 0)


if __name__ == "__main__":
    unittest.main()
