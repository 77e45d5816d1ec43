-- A compiled function may skip the checks of its arguments only if its caller has made them. Here
-- every kind of caller passes every kind of argument to callees that were compiled for one kind.
local jit = require "support.jit"
local expect = require "support.expect"

-- Instructions that never run make a function too long to inline.
local padding = "if package.never then " .. ("print() "):rep(110) .. "end "
local count = 0
local function compile(text, ...)
  count = count + 1
  return assert(load(("local f = ... return %s -- %d"):format(text, count)))(...)
end

local function callee(body)
  return compile(("function(a, b, c) %s %s return x, y, z end"):format(body, padding))
end
local bodies = {
  {"local x, y, z = a + b, c", "1, 2"},
  {"local x, y, z = a * 0.5, #b, c[1]", "1.5, 'text', {7}"},
  {"local x, y, z = a[1], b - 1, c", "{7}, 2"},
}
local callers = {
  "function() local x, y, z = f(%s) return x, y, z end",
  "function() return f(%s) end",
  "function() return select(2, assert(pcall(f, %s))) end",
  "function() return f(table.unpack {%s}) end",
}
local argument_lists = {
  "", "1", "1, 2", "1, 2.5", "2.5, 1, 3", "'3', 4", "1.5, 'text', {7}", "2, 'text', {7}", "1.5, {1, 2}, 'text'",
  "1.5, 'text'", "{7}, 2", "{7}, 2.5, 3", "'text', 2", "{7}", "1, 2, 3, 4, 5, 6, 7, 8",
}

local function outcome(is_ok, ...) return is_ok and table.pack(...) or {n = 0} end

for _, case in ipairs(bodies) do
  local body, usual = table.unpack(case)
  local reference = callee(body)
  for i, arguments in ipairs(argument_lists) do
    local f, form = callee(body), callers[i % #callers + 1]
    local expected = outcome(jit.interpreted(pcall, compile(form:format(arguments), reference)))
    -- The odd caller is compiled while it calls a function that takes anything.
    local odd = compile(form:format(arguments), callee "local x, y, z = a, b, c")
    local usual_caller = compile(form:format(usual), f)
    for _ = 1, 6 do odd() usual_caller() end
    debug.setupvalue(odd, debug.getupvalue(odd, 1) == "f" and 1 or debug.getupvalue(odd, 2) == "f" and 2 or 3, f)
    local actual = outcome(pcall(odd))
    expect.results(table.unpack(actual, 1, actual.n))(table.unpack(expected, 1, expected.n))
  end
end

do -- Both sides stay in machine code, whether or not the caller knows the types.
  local f = callee "local x, y, z = a + b"
  local knows, doubts = compile("function() return f(1, 2) + 0 end", f), compile("function(x) return f(x, x) end", f)
  jit.stays(function() assert(knows() == 3 and select(2, pcall(doubts, 2)) == 4) end)
  jit.leaves(function() assert(select(2, pcall(doubts, 0.5)) == 1.0) end)
end

do -- A metamethod that the VM calls, and a call that grows the stack, know nothing.
  local object = setmetatable({7}, {__concat = callee "local x, y, z = a[1] + b"})
  jit.stays(function() assert(object .. 1 == 8) end)
  assert(math.type(object .. 1.0) == "float")
  local deep = compile("function(a, b) local x = a + b " .. padding .. "if x < 1 then return x end " ..
                       "return 0 + f(a - 1, b) end")
  debug.setupvalue(deep, debug.getupvalue(deep, 1) == "f" and 1 or 2, deep)
  for _ = 1, 6 do assert(deep(3, 0) == 0) end
  assert(coroutine.wrap(deep)(150, 0) == 0 and coroutine.wrap(deep)(150, 0.5) == 0.5)
end

do -- A parameter that the debug library sets is checked again.
  local value
  local f = compile("function(a) local x = a + 1 f() return a + x end",
                    function() debug.setlocal(2, 1, value or 1) end)
  for _ = 1, 6 do assert(f(1) == 3) end
  value = 0.5
  assert(f(1) == 2.5)
end
