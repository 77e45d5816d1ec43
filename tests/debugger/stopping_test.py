"""Where a program stops: at breakpoints, steps, pauses and errors, whichever tier it runs in."""

import os
import random
import subprocess
import unittest

from dap_client import APOLUNE, ARCHIVER, OPTIONS, DebuggerTest, ask, hear, line_of, tell


class Breakpoints(DebuggerTest):
    def test_one_set_in_code_that_is_running(self) -> None:
        program = self.write("""
            local function leaf(x)
              return x + 1 -- @leaf
            end
            local function middle(x) return leaf(x) * 1 end
            local count = 0
            while not done do
              count = middle(count) -- @loop
              if count == 3000 then print("hot") end
            end
            print("over")
        """)
        self.client.start(program)
        self.client.await_output("hot")
        self.assertTrue(self.client.set_breakpoints(program, "leaf")[0]["verified"])
        self.assertEqual(self.client.stopped("breakpoint"), "leaf")
        names = [frame["name"] for frame in self.client.stack()]
        self.assertEqual(names, ["leaf", "middle", "main chunk"])
        if OPTIONS == "--jit=eager":
            self.assertNotEqual(self.client.value("require('apolune').stats()['jit.withdrawn']"), "0")
        count = int(self.client.value("count", 2))
        self.assertEqual(self.client.value("x", 1), str(count))
        self.client.set_breakpoints(program, "loop")
        self.client.resume()
        self.assertEqual(self.client.stopped("breakpoint"), "loop")
        self.assertEqual(self.client.value("count"), str(count + 1))
        self.client.value("done = true")
        self.client.resume()
        self.assertEqual(self.client.finish(), "hot\nover\n")

    def test_one_set_in_a_suspended_coroutine(self) -> None:
        program = self.write("""
            local function pass(x) return coroutine.yield(x) + 0 end
            local function body(x)
              while true do
                x = pass(x)
                x = x + 1 -- @resumed
              end
            end
            local step = coroutine.wrap(body)
            for i = 1, 300 do step(i) end
            print("ready")
            for line in io.lines() do print(step(tonumber(line))) end
        """)
        server = self.serve(program)
        self.assertEqual(hear(server), "ready")
        self.attach()
        self.client.set_breakpoints(program, "resumed")
        tell(server, "7")
        self.assertEqual(self.client.stopped("breakpoint"), "resumed")
        self.assertEqual([frame["name"] for frame in self.client.stack()],
                         ["body", "step", "main chunk"])
        self.client.value("x = x * 2")
        self.client.resume()
        self.assertEqual(hear(server), "15")

    @unittest.skipUnless(OPTIONS == "--jit=eager", "only then is it certain what is compiled")
    def test_only_calls_of_functions_that_have_one_are_interpreted(self) -> None:
        program = self.write("""
            local interprets = require("tiers").interprets
            local function leaf(x)
              if x < 0 then
                print("never") -- @cold
              end
              return x
            end
            local function near() for i = 1, 20 do leaf(i) end end
            local function far() local sum = 0 for i = 1, 20 do sum = sum + i end end
            for _ in io.lines() do
              for _ = 1, 10 do interprets(near) interprets(far) end
              print(interprets(near), interprets(far)) -- @main
            end
        """)
        server = self.serve(program)
        self.assertEqual(ask(server, ""), "false\tfalse")
        self.attach()
        self.client.set_breakpoints(program, "cold", {"line": "main", "hitCondition": "100"})
        self.assertEqual(ask(server, ""), "true\tfalse")
        self.client.set_breakpoints(program)
        self.assertEqual(ask(server, ""), "false\tfalse")

    @unittest.skipUnless(OPTIONS == "--jit=eager", "only then is it certain what is compiled")
    def test_a_loop_is_compiled_around_them(self) -> None:
        program = self.write("""
            local function work(n)
              local sum = 0
              for i = 1, n do
                sum = sum + i
                if i == 500 then
                  sum = 0 -- @rare
                end
              end
              return sum -- @last
            end
            local function count_exits() return require("apolune").stats()["jit.deopts"] end
            for _ in io.lines() do
              work(1000)
              local exits, sum = count_exits(), work(1000)
              print(sum, count_exits() - exits)
            end
        """)
        server = self.serve(program)
        ask(server, "")
        self.attach()
        # The loop's code leaves once for each line that has a breakpoint, and is entered again.
        # In a few rounds other code, which is still warming up, has exits too.
        for marks in [["last"], ["last", "rare"], ["rare"]]:
            self.client.set_breakpoints(
                program, *({"line": mark, "hitCondition": "1000"} for mark in marks))
            answers = [ask(server, "") for _ in range(10)]
            self.assertEqual(max(answers, key=answers.count), f"375250\t{len(marks)}")

    def test_every_way_out_of_a_compiled_loop_keeps_them(self) -> None:
        program = self.write("""
            local function ignore() end
            local function is_last(i) return i % 4000 == 0 end
            local function inlined(i) return is_last(i) and i + 0.5 or i end
            local object = setmetatable({}, { __index = function(_, i) return inlined(i) end })
            local function fail(i) if is_last(i) then error() end end
            local function assign(i) if is_last(i) then debug.setlocal(2, 2, nil) end end
            local function hook(i) if is_last(i) then debug.sethook(ignore, "l") end end
            local function unhook(i) hook(i) if is_last(i) then debug.sethook() end end
            local function collect(i) if is_last(i) then collectgarbage() end end
            local function yield(i) if is_last(i) then coroutine.yield() end end
            local ways = { ignore, inlined, assign, hook, unhook, collect, yield }
            for _, call in ipairs({ "way(i)", "local _ = object[i]", "pcall(fail, i)" }) do
              local text = "local way, _, object, fail = ...\\nfor i = 1, 4000 do " .. call ..
                " end\\nreturn 1"
              for number = 1, call == "way(i)" and #ways or 1 do
                local chunk = load(text .. (" "):rep(number), "@" .. arg[1])
                local co = coroutine.create(chunk)
                while coroutine.status(co) ~= "dead" do
                  assert(coroutine.resume(co, ways[number], nil, object, fail))
                end
              end
            end
        """)
        chunk = self.write("local _\nlocal _\nreturn 1 -- @after", "chunk.lua")
        self.client.set_breakpoints(chunk, {"line": "after", "logMessage": "hit"})
        self.client.start(program, args=[str(chunk)], runtimeArgs=["--stats"])
        self.client.finish()
        self.assertEqual(self.client.output("console"), "hit\n" * 9)
        if OPTIONS == "--jit=eager":
            self.assertRegex(self.client.output("stderr"), r"jit.loops (9|\d\d)")

    @unittest.skipIf("stress" in OPTIONS, "filling the heap is slow")
    def test_one_at_the_memory_limit(self) -> None:
        program = self.write("""
            local list, count = nil, 0
            local function fill() while true do list = { list } count = count + 1 end end
            local is_good = pcall(fill)
            list = nil -- @full
            print(is_good, (pcall(string.rep, "x", 600000)))
        """)
        self.client.start(program, "full", runtimeArgs=["--memory-limit=500000"])
        self.assertEqual(self.client.stopped("breakpoint"), "full")
        self.assertEqual(self.client.value("count > 1000"), "true")
        self.client.resume()
        self.assertEqual(self.client.finish(), "false\tfalse\n")

    @unittest.skipIf("stress" in OPTIONS, "it needs many hits")
    def test_conditions_do_not_pile_up_above_the_memory_limit(self) -> None:
        program = self.write("""
            local count = 0
            for _ = 1, 4000 do
              count = math.max(count, collectgarbage("count")) -- @each
            end
            print(count < 3000, tested)
        """)
        counting = {"line": "each", "condition": "not rawset(_G, 'tested', (tested or 0) + 1)"}
        self.client.start(program, counting, runtimeArgs=["--memory-limit=500000"])
        self.assertEqual(self.client.finish(), "true\t4000\n")

    @unittest.skipIf("stress" in OPTIONS, "it needs many hits")
    def test_many_change_during_a_flood(self) -> None:
        program = self.write("""
            while true do
              flooded = true -- @flood
            end
            local last = true -- @last
        """)
        flood = {"line": "flood", "logMessage": "flood"}
        self.client.start(program, flood)
        self.client.await_output("flood", "console")
        # These are more than a socket holds, so the adapter cannot write them all without reading.
        many = [{"line": "last", "condition": str(number)} for number in range(400)]
        self.client.set_breakpoints(program, flood, *many)
        self.client.set_breakpoints(program, "flood")
        self.assertEqual(self.client.stopped("breakpoint"), "flood")
        # A stall would end with a new connection, and so with a new thread.
        threads = [each["body"] for each in self.client.history if each.get("event") == "thread"]
        self.assertEqual([each for each in threads if each["reason"] == "exited"], [])

    def test_they_move_to_code(self) -> None:
        program = self.write("""
            -- @comment

            local function f( -- @head
            )
              return 1 -- @body
            end
            print(f(), -- @call
              f())
            -- @past
        """)
        answers = self.client.set_breakpoints(program, "comment", "head", "call", "past")
        self.assertEqual([each["verified"] for each in answers], [True, True, True, False])
        body = line_of(program, "body")
        self.assertEqual([each["line"] for each in answers[:2]], [body, body])
        self.client.launch(program)
        self.client.ask("configurationDone")
        for mark in ["call", "body", "body"]:
            self.assertEqual(self.client.stopped("breakpoint"), mark)
            self.client.resume()
        self.client.finish()
        stops = [each["body"] for each in self.client.history if each.get("event") == "stopped"]
        self.assertEqual(stops[1]["hitBreakpointIds"], [answers[0]["id"], answers[1]["id"]])

    def test_paths_match_by_any_spelling(self) -> None:
        module = self.write("local name = ...\nreturn name -- @here\n", "real/module.lua")
        (self.folder / "link").symlink_to("real")
        program = self.write(f"""
            for _, path in ipairs({{ "real/module.lua", "./link/module.lua", "{module}",
                                     "real/../real/module.lua", "real/module.lua" }}) do
              assert(loadfile(path))(path)
            end
            load(io.open("real/module.lua"):read("a"), "real/module.lua")()
            load("\\nreturn 'of another size'", "real/module.lua")()
        """)
        self.client.set_breakpoints(self.folder / "link/module.lua", "here")
        self.client.start(program, cwd=str(self.folder))
        for _ in range(6):
            self.assertEqual(self.client.stopped("breakpoint"), "here")
            path = self.client.stack()[0]["source"]["path"]
            self.assertEqual(path, str(self.folder / "link/module.lua"))
            self.client.resume()
        self.client.finish()

    def test_one_in_a_file_that_is_written_later(self) -> None:
        later = self.folder / "later.lua"
        program = self.write(f"""
            assert(io.open("{later}", "w")):write("\\n\\nprint(1)\\n"):close()
            dofile("{later}")
        """)
        answer = self.client.ask("setBreakpoints", source={"path": str(later)}, lines=[1])
        self.assertFalse(answer["breakpoints"][0]["verified"])
        self.client.start(program)
        changed = self.client.event("breakpoint", reason="changed")["breakpoint"]
        self.assertEqual((changed["id"], changed["verified"], changed["line"]),
                         (answer["breakpoints"][0]["id"], True, 3))
        self.assertEqual(self.client.stopped("breakpoint"), "3")

    def test_one_in_an_archive_with_warm_code(self) -> None:
        module = self.write("""
            local function leaf(x)
              return x + 1 -- @leaf
            end
            return function(n) local sum = 0 for _ = 1, n do sum = leaf(sum) end return sum end
        """, "counting.lua")
        program = self.write("""
            local count = require("counting")
            for _ = 1, 20 do count(10) end
        """)
        plain = os.environ | {"APOLUNE_OPTIONS": "", "LUA_PATH": "./?.lua"}
        training = ["--jit=eager", "--archive-record=list", "--archive-record-code=code"]
        for command in ([APOLUNE, *training, "main.lua"],
                        [ARCHIVER, "create", "-q", "-o", "archive", "--list=list", "--code=code"]):
            subprocess.run(command, cwd=self.folder, env=plain, check=True)
        self.client.set_breakpoints(module, {"line": "leaf", "logMessage": "{x}"})
        module.unlink()
        self.client.start(program, cwd=str(self.folder), env={"LUA_PATH": "./?.lua"},
                          runtimeArgs=["--archive=archive", "--archive-sealed", "--stats"])
        self.client.finish()
        self.assertEqual(self.client.output("console").split(), list("0123456789") * 20)
        if OPTIONS == "--jit=eager":
            self.assertRegex(self.client.output("stderr"), r"jit.withdrawn [1-9]")

    def test_conditions_counts_and_messages(self) -> None:
        program = self.write("""
            for i = 1, 12 do
              local t = { i, name = "n" .. i }
              local a = i -- @a
              local b = a -- @b
              local c = b -- @c
              t[2] = c -- @d
            end
        """)
        self.client.start(program,
                          {"line": "a", "condition": "i % 2 == 0", "hitCondition": "3"},
                          {"line": "b", "hitCondition": "% 5", "logMessage": "{t.name} {{a}} {"},
                          {"line": "c", "hitCondition": ">= 12"},
                          {"line": "d", "condition": "t.missing.field"})
        for mark, i in [("a", "6"), ("c", "12")]:
            self.assertEqual((self.client.stopped("breakpoint"), self.client.value("i")), (mark, i))
            self.client.resume()
        self.client.finish()
        failure, *logged = self.client.output("console").splitlines()
        self.assertIn("attempt to index a nil value", failure)
        self.assertEqual(logged, ["n5 {5} {", "n10 {10} {"])

    def test_isolates_stop_one_by_one(self) -> None:
        worker = self.write("""
            return function(name)
              return name -- @here
            end
        """, "worker.lua")
        program = self.write("""
            local apolune = require("apolune")
            local a, b = apolune.spawn("worker", "a"), apolune.spawn("worker", "b")
            print(select(2, a:join()) .. select(2, b:join()))
        """)
        self.client.set_breakpoints(worker, "here")
        self.client.start(program, env={"LUA_PATH": f"{self.folder}/?.lua"})
        stops = [self.client.event("stopped") for _ in range(2)]
        self.assertEqual(len(self.client.ask("threads")["threads"]), 3)
        for stop in stops:
            self.assertFalse(stop["allThreadsStopped"])
            self.client.thread = stop["threadId"]
            self.client.value("name = name:upper()")
            self.client.resume()
        self.assertEqual(self.client.finish(), "AB\n")


class Steps(DebuggerTest):
    def walk(self, text: str, *moves: str) -> None:
        """Each move is a command and the mark that it leads to, from the mark `start`."""
        program = self.write(text)
        self.client.start(program, "start")
        self.client.stopped("breakpoint")
        self.client.set_breakpoints(program)
        for move in moves:
            command = move.split()[0]
            self.assertEqual(f"{command} {self.client.step(command)}", move)
        self.client.resume()
        self.client.finish()

    def test_calls_and_tail_calls(self) -> None:
        self.walk("""
            local function sum(n, ...)
              local total = 0 -- @sum
              for i = 1, n do total = total + i end -- @loop
              return total -- @total
            end
            local function tail(n)
              return sum(n) -- @tail
            end
            local function twice(n) return n > 0 and twice(n - 1) + 1 or 0 end
            for _ = 1, 50 do tail(5) twice(5) end
            local a = tail(9) -- @start
            a = tail(a) + twice(9) -- @second
            a = tail(a) + twice(9) -- @third
            a = twice(9) -- @fourth
            return a -- @last
        """, "stepIn tail", "stepIn sum", "next loop", "next total", "next second", "stepIn tail",
            "next third", "stepIn tail", "stepOut third", "next fourth", "next last")

    def test_coroutines(self) -> None:
        self.walk("""
            local function body()
              coroutine.yield() -- @first
              coroutine.yield() -- @second
              return 1 -- @third
            end
            local co = coroutine.create(body)
            coroutine.resume(co) -- @start
            coroutine.resume(co) -- @again
            coroutine.resume(co)
            local wrapped = coroutine.wrap(body) -- @ended
            wrapped() -- @wrapped
            wrapped() -- @over
            coroutine.wrap(function() wrapped() end)()
            return -- @last
        """, "stepIn first", "stepIn again", "stepIn second", "next third", "next ended",
            "next wrapped", "next over", "stepIn second", "stepOut 13", "next last")

    def test_errors_metamethods_and_c_functions(self) -> None:
        self.walk("""
            local function fail()
              error("no") -- @fail
            end
            local object = setmetatable({}, { __index = function()
              return 1 -- @index
            end })
            pcall(fail) -- @start
            pcall(coroutine.wrap(fail)) -- @wrapped
            local one = object.field -- @read
            table.sort({ 3, 2, 1 }, function(a, b) return a < b end) -- @sort
            return one -- @last
        """, "stepIn fail", "next wrapped", "stepIn fail", "stepOut read", "stepIn index",
            "next sort", "next last")

    def test_entry_and_pause(self) -> None:
        program = self.write("""
            local count = 0 -- @first
            local function spin()
              while count >= 0 do count = count + 1 if count == 3000 then print("hot") end end -- @loop
            end
            spin()
        """)
        self.client.start(program, stopOnEntry=True)
        self.assertEqual(self.client.stopped("entry"), "first")
        self.client.resume()
        self.client.await_output("hot")
        self.client.ask("pause", threadId=self.client.thread)
        self.assertEqual(self.client.stopped("pause"), "loop")
        self.client.assign(self.client.scope("Upvalues"), "count", "math.mininteger")
        self.client.resume()
        self.client.finish()


class Errors(DebuggerTest):
    PROGRAM = """
        local function fail(x)
          local kept = x
          return x.field, kept -- @fail
        end
        for _ = 1, 50 do fail({ field = 1 }) end
        pcall(fail, 1)
        coroutine.resume(coroutine.create(fail), 2)
        pcall(coroutine.wrap(fail), 3)
        coroutine.wrap(function()
          error({ code = 4 }) -- @uncaught
        end)()
    """

    def start(self, *filters: str) -> None:
        self.client.ask("setExceptionBreakpoints", filters=filters)
        self.client.start(self.write(self.PROGRAM))

    def expect_uncaught(self) -> None:
        self.assertEqual(self.client.stopped("exception"), "uncaught")
        details = self.client.ask("exceptionInfo", threadId=self.client.thread)
        self.assertEqual((details["description"], details["breakMode"]), ("{code = 4}", "unhandled"))
        error = self.client.children(self.client.scope("Locals"))["(error)"]
        self.assertEqual(self.client.values(error), {"code": "4"})
        self.client.resume()
        self.client.finish(1)
        self.assertIn("error object is a table value", self.client.output("stderr"))

    def test_uncaught(self) -> None:
        self.start("uncaught")
        self.expect_uncaught()

    def test_all(self) -> None:
        self.start("all", "uncaught")
        for kept in "123":
            self.assertEqual(self.client.stopped("exception"), "fail")
            self.assertEqual(self.client.value("kept"), kept)
            details = self.client.ask("exceptionInfo", threadId=self.client.thread)
            self.assertIn("attempt to index a number value", details["description"])
            self.client.resume()
        self.expect_uncaught()

    @unittest.skipIf("stress" in OPTIONS, "collecting so deep a stack again and again is slow")
    def test_stack_overflow(self) -> None:
        self.client.ask("setExceptionBreakpoints", filters=["uncaught"])
        self.client.start(self.write("local function f(n) return 1 + f(n + 1) end f(1)"))
        self.client.stopped("exception")
        page = self.client.ask("stackTrace", threadId=self.client.thread, startFrame=5, levels=2)
        answer = self.client.ask("evaluate", expression="n", frameId=page["stackFrames"][0]["id"])
        self.assertEqual(int(answer["result"]), page["totalFrames"] - 6)
        self.client.resume()
        self.client.finish(1)


class RandomPrograms(DebuggerTest):
    """A line hook says which lines run, in which order. Breakpoints must agree, and leave it so."""

    CALLS = ["x = F(x)", "x = F(x, x) + 1", "if x % 5 == 0 then return F(x + 1) end",
             "pcall(F, x)", "xpcall(F, G, x)", "x = tonumber(x) + 1", "x = select('#', F(x))",
             "pcall(function() F(x) error() end)",
             "x = setmetatable({}, { __index = function() return F(x) end }).y",
             "string.gsub('ab', '.', function() F(x) end)", "for _ = 1, 2 do\nx = F(x)\nend",
             "for _, y in ipairs({ 1, 2 }) do\nx = x + y\nend", "resume(create(F), x)",
             "do local co = create(F) resume(co, x) resume(co) end", "pause()",
             "do local _ <close> = setmetatable({}, { __close = function() F(x) end }) end"]
    HEAD = """local lines, mask = {}, ...
        local function note(event, line) lines[#lines + 1] = line or event end
        local function hook(co) debug.sethook(co, note, mask, #mask > 1 and 7 or 0) return co end
        local resume, can_yield, yield = coroutine.resume, coroutine.isyieldable, coroutine.yield
        local function create(f) return hook(coroutine.create(f)) end
        local function pause() if can_yield() then yield() end end
        local function G(x) return x end
        local function f0(x) return x + 1 end"""

    def generate(self, chance: random.Random) -> str:
        lines = [self.HEAD]
        for number in range(1, 6):
            lines.append(f"local function f{number}(x{chance.choice(['', ', ...'])})")
            lines += [chance.choice(self.CALLS).replace("F", f"f{chance.randrange(number)}")
                      for _ in range(3)]
            lines += ["return x + 1", "end"]
        lines += ["hook((coroutine.running()))", "for i = 1, 6 do f5(i) f4(i) end",
                  "debug.sethook()", "print(table.concat(lines, ' '))"]
        return "\n".join(lines)

    def test_breakpoints_agree_with_hooks(self) -> None:
        for seed in range(9):
            chance = random.Random(seed)
            text = self.generate(chance)
            program = self.write(text)
            mask = ["", "l", "crl"][seed % 3]
            plainly = {each: subprocess.check_output([APOLUNE, program, each], text=True)
                       for each in {"l", mask}}
            ran = [int(line) for line in plainly["l"].split()]
            # A line that ends a function also makes its closure, before the hook is set.
            places = [line for line in sorted(set(ran)) if line > 8
                      and text.splitlines()[line - 1] != "end"]
            chosen = chance.sample(places, 3)
            client = self.new_client()
            client.ask("setBreakpoints", source={"path": str(program)},
                       breakpoints=[{"line": line, "logMessage": str(line)} for line in chosen])
            client.launch(program, args=[mask])
            client.ask("configurationDone")
            self.assertEqual(client.finish(), plainly[mask], f"seed {seed}")
            logged = [int(line) for line in client.output("console").split()]
            self.assertEqual(logged, [line for line in ran if line in chosen], f"seed {seed}")


if __name__ == "__main__":
    unittest.main()
