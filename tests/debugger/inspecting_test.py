"""What a client sees in a stopped program, and what it can change there."""

import unittest

from dap_client import DebuggerTest


class Inspecting(DebuggerTest):
    def stop_in(self, text: str) -> None:
        self.client.start(self.write(text), "here")
        self.client.stopped("breakpoint")

    def test_variables_of_frames(self) -> None:
        self.stop_in("""
            answer = 42
            local kept = "up"
            local function show(a, ...)
              local b = 1.5
              for _ = 1, 1 do
                local b = b * 2
                print(a, b, kept, answer, ...) -- @here
              end
            end
            local function call(x) show(x, "v", nil) print(x) end
            call(true)
        """)
        local = self.client.scope("Locals")
        self.assertEqual(list(self.client.values(local).values()),
                         ["true", "1.5", "1", "3.0", '"v"', "nil"])
        self.assertEqual([name.split()[0] for name in self.client.values(local)],
                         ["a", "b", "_", "b", "...[1]", "...[2]"])
        self.assertEqual(self.client.values(self.client.scope("Upvalues"))["kept"], '"up"')
        self.assertEqual(self.client.values(self.client.scope("Globals"))["answer"], "42")
        self.assertEqual(self.client.assign(local, "b", "b + 1"), "4.0")
        self.client.assign(local, "...[2]", "select('#', ...)")
        self.client.assign(self.client.scope("Upvalues"), "kept", "kept:upper()")
        self.client.assign(self.client.scope("Globals"), "answer", "-answer")
        self.client.assign(self.client.scope("Locals", 1), "x", "'caller'")
        refusal = self.client.refusal(
            "setVariable", variablesReference=local["variablesReference"], name="c", value="1")
        self.assertIn("no variable 'c'", refusal)
        self.client.resume()
        self.assertIn("names nothing", self.client.refusal(
            "variables", variablesReference=local["variablesReference"]))
        self.assertEqual(self.client.finish(), "true\t4.0\tUP\t-42\tv\t2\ncaller\n")

    def test_values_expand_with_no_metamethod(self) -> None:
        self.stop_in(r"""
            local function trap() io.write("a metamethod ran") os.exit(3) end
            local meta = { __name = "Thing" }
            for event in ("index newindex tostring len pairs eq lt"):gmatch("%a+") do
              meta["__" .. event] = trap
            end
            local thing = setmetatable({ 10, 20, z = 1, a = {}, ["\xff\0é\n"] = "\xfe\"", [1.5] = 0 }, meta)
            local co = coroutine.create(function(inner) coroutine.yield(inner) end)
            coroutine.resume(co, "suspended")
            local function closure() return thing end
            print(rawget(thing, 2), rawget(thing, 1.5), closure ~= co) -- @here
        """)
        local = self.client.children(self.client.scope("Locals"))
        thing = local["thing"]
        self.assertTrue(thing["value"].startswith("Thing {10, 20, "))
        self.assertEqual((thing["indexedVariables"], thing["namedVariables"]), (2, 5))
        shown = self.client.values(thing)
        odd = r'["\255\000é\n"]'
        self.assertEqual(list(shown), ["[1]", "[2]", "a", "z", odd, "[1.5]", "(metatable)"])
        self.assertEqual(shown[odd], r'"\254\""')
        metatable = self.client.children(thing)["(metatable)"]
        self.assertRegex(self.client.values(metatable)["__len"], r"^function at .*main.lua:1$")
        self.assertEqual(list(self.client.values(local["closure"])), ["thing"])
        frame = self.client.children(local["co"])["(frame 1)"]
        self.assertEqual(self.client.values(frame), {"inner": '"suspended"'})
        self.client.assign(thing, "[2]", "21")
        self.client.assign(thing, "[1.5]", "'half'")
        self.client.resume()
        self.assertEqual(self.client.finish(), "21\thalf\ttrue\n")

    def test_pages(self) -> None:
        self.stop_in("""
            local big = { first = 1, second = 2 }
            for i = 1, 250 do big[i] = i * i end
            return big -- @here
        """)
        big = self.client.evaluate("big")
        self.assertEqual(self.client.values(big, filter="indexed", start=100, count=2),
                         {"[101]": "10201", "[102]": "10404"})
        self.assertEqual(self.client.values(big, filter="named"), {"first": "1", "second": "2"})
        self.assertEqual(list(self.client.values(big, start=249, count=2)), ["[250]", "first"])
        self.assertEqual(self.client.values(big, filter="indexed", start=250, count=100), {})

    def test_evaluation(self) -> None:
        self.stop_in("""
            local total = 0
            local function add(n) total = total + n return total end
            local function isolated(_ENV, ...)
              return add(name), ... -- @here
            end
            io.write("unflushed ")
            print(isolated({ name = 5 }, "x", "y"))
            print(later())
        """)
        self.assertEqual(self.client.output(), "unflushed ")
        self.assertEqual(self.client.value("name, print, ..."), '5, nil, "x", "y"')
        self.assertEqual(self.client.value("add(2) + total", 1), "4")
        self.client.value("for i = 1, 3 do total = total + i end", 1)
        self.client.value("function later() return total, _VERSION ~= nil end", 1)
        for expression, message in [("1 +", "unexpected symbol"), ("name.x", "attempt to index"),
                                    ("error({ 1 })", "{1}"), ("coroutine.yield()", "yield"),
                                    ("coroutine.close((coroutine.running()))", "cannot close")]:
            frame = self.client.stack()[0 if "name" in expression else 1]["id"]
            self.assertIn(message,
                          self.client.refusal("evaluate", expression=expression, frameId=frame))
        self.client.resume()
        self.assertEqual(self.client.finish(), "unflushed 13\tx\ty\nnil\ttrue\n")

    def test_chunks_with_no_file(self) -> None:
        self.stop_in(r"""
            local chunk = load("local x = 1\nx = x + 1\nreturn x --\xff", "=made \xff up")
            chunk() -- @here
        """)
        self.assertEqual(self.client.step("stepIn"), "1")
        source = self.client.stack()[0]["source"]
        self.assertEqual(source["name"], "made \ufffd up")
        text = self.client.ask("source", source=source, sourceReference=source["sourceReference"])
        self.assertEqual(text["content"], "local x = 1\nx = x + 1\nreturn x --\ufffd")
        answer = self.client.ask("setBreakpoints", source=source, breakpoints=[{"line": 3}])
        self.assertTrue(answer["breakpoints"][0]["verified"])
        self.client.resume()
        self.assertEqual((self.client.stopped("breakpoint"), self.client.value("x")), ("3", "2"))


if __name__ == "__main__":
    unittest.main()
