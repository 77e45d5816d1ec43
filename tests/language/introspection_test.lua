-- What the debug interface says about frames, and changing their variables.
local expect = require "support.expect"
local results = expect.results

local function who()
  local info = debug.getinfo(1, "nt")
  return info.namewhat .. " " .. tostring(info.name) .. (info.istailcall and " tail" or "")
end
local object = setmetatable({who = who}, {__index = who, __concat = who})
results(who(), object.who(), object:who(), object.absent, object .. "")(
  "local who", "field who", "method who", "metamethod index", "metamethod concat")
results((function() return (who()) end)(), (function() return who() end)())("upvalue who", " nil tail")
results(pcall(who))(true, " nil")

do
  local name
  setmetatable({}, {__gc = function() name = debug.getinfo(1, "n").name end})
  collectgarbage()
  debug.sethook(function() name = name .. " " .. debug.getinfo(1, "n").namewhat end, "c")
  debug.sethook()
  assert(name == "__gc hook")
end

do
  local f = load("\nreturn function(a, b, ...)\nlocal c = a\n\nreturn c, _ENV\nend", "@file.lua")()
  local info = debug.getinfo(f, "SuL")
  results(info.short_src, info.what, info.linedefined, info.lastlinedefined)("file.lua", "Lua", 2, 6)
  results(info.nparams, info.isvararg, info.nups)(2, true, 1)
  results(table.unpack(info.activelines, 2, 6))(nil, true, nil, true, true)
  results(debug.getlocal(f, 2), debug.getlocal(f, 3))("b", nil)
  info = debug.getinfo(print)
  results(info.short_src, info.what, info.currentline, info.nups)("[C]", "C", -1, 0)
end

local function variables(first, ...)
  local second = 2
  results(debug.getlocal(1, 1))("first", 1)
  results(debug.getlocal(1, -2))("(vararg)", "y")
  results(debug.getlocal(1, -3))(nil)
  -- In 5.5 a variable for the vararg table follows the parameters.
  results(debug.setlocal(1, expect.by_version(2, 3), "changed"), debug.setlocal(1, -1, "z"))("second", "(vararg)")
  results(debug.getlocal(0, 1))("(C temporary)", 0)
  return second, ...
end
results(variables(1, "x", "y"))("changed", "z", "y")

do -- A value that an expression has computed but not yet used is a temporary.
  local function meddle()
    results(debug.getlocal(2, 2))("(temporary)", 11)
    debug.setlocal(2, 2, 100)
    return 1
  end
  assert((function(a) return (a + 1) + meddle() end)(10) == 101)
end

do -- A traversal goes on from whatever its control variable is set to. In 5.5 that is `key`.
  local function skipping(t)
    for key in pairs(t) do
      if key > 1 then return key end
      debug.setlocal(1, expect.by_version(4, 5), 2)
    end
  end
  assert(skipping({"a", "b", "c"}) == 3)
end

do
  local thread = coroutine.create(load([[
    local function inner(kept) coroutine.yield() return kept end
    local function outer() return inner(1) end
    return select(2, pcall(outer))]], "=body"))
  coroutine.resume(thread)
  results(debug.traceback(thread))(table.concat({
    "stack traceback:", expect.by_version("[C]: in function 'coroutine.yield'", "[C]: in field 'yield'"),
    "body:1: in function <body:1>", "(...tail calls...)",
    expect.by_version("[C]: in function 'pcall'", "[C]: in global 'pcall'"), "body:3: in main chunk"}, "\n\t"))
  debug.setlocal(thread, 1, 1, "replaced")
  results(coroutine.resume(thread))(true, "replaced")
end
