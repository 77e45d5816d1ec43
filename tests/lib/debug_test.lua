-- The debug library. What frames and hooks show is in the tests of the language.
local expect = require "support.expect"
local results = expect.results

local function keys(table_)
  local list = {}
  for key in pairs(table_) do list[#list + 1] = key end
  table.sort(list)
  return table.concat(list, " ")
end

local sample = load([[local shared = 1
  return function(a, b, ...)
    local c = a
    coroutine.yield()
    return c, shared
  end]], "=sample")()
local thread = coroutine.create(sample)
coroutine.resume(thread, "first", "second", "extra")

-- getinfo
local fields = {
  S = "lastlinedefined linedefined short_src source what", l = "currentline", n = "namewhat",
  u = "isvararg nparams nups", r = "ftransfer ntransfer", t = expect.by_version("istailcall", "extraargs istailcall"),
  f = "func", L = "activelines", [""] = "",
}
for option, names in pairs(fields) do
  results(keys(debug.getinfo(sample, option)), keys(debug.getinfo(thread, 1, option)))(names, names)
end
local info = debug.getinfo(thread, 1, "SlfLu")
results(info.source, info.linedefined, info.lastlinedefined, info.currentline, info.func)("=sample", 2, 6, 4, sample)
results(info.nparams, info.isvararg, info.nups, keys(info.activelines))(2, true, 2, "3 4 5 6")
info = debug.getinfo(print, "SlL")
results(info.what, info.short_src, info.currentline, info.activelines)("C", "[C]", -1, nil)
results(debug.getinfo(thread, 0).name, debug.getinfo(thread, 2), debug.getinfo(-1))("yield", nil, nil)
expect.error("bad argument #2 to 'debug.getinfo' (invalid option)", debug.getinfo, 1, "X")
expect.error("(invalid option '>')", debug.getinfo, 1, ">S")

-- Tracebacks
results(debug.traceback(thread, "stopped"))("stopped\nstack traceback:\n\t[C]: in "
  .. expect.by_version("function 'coroutine.yield'", "field 'yield'") .. "\n\tsample:4: in function <sample:2>")
results(debug.traceback(thread, nil, 1))("stack traceback:\n\tsample:4: in function <sample:2>")
results(debug.traceback(fields), debug.traceback(12, 1000))(fields, "12\nstack traceback:")
local function descend(depth) return (depth == 1 and debug.traceback() or descend(depth - 1)) end
results(select(2, coroutine.wrap(descend)(22):gsub("\n", "")))(22)
assert(coroutine.wrap(descend)(50):find("\n\t...\t(skipping 28 levels)\n", 1, true))

-- Locals. In 5.5 a variable for the vararg table follows the parameters.
local c = expect.by_version(3, 4)
results(debug.getlocal(sample, 2), debug.getlocal(sample, 3))("b", nil)
results(debug.getlocal(thread, 1, c))("c", "first")
results(debug.getlocal(thread, 1, -1))("(vararg)", "extra")
results(debug.getlocal(thread, 1, 200))(nil)
results(debug.setlocal(thread, 1, c, "changed"), debug.setlocal(thread, 1, 200, 0))("c", nil)
expect.error("bad argument #2 to 'debug.getlocal' (level out of range)", debug.getlocal, thread, 5, 1)

-- Upvalues
results(debug.getupvalue(sample, 2))("shared", 1)
results(debug.getupvalue(sample, 3))()
results(debug.setupvalue(sample, 2, "set"))("shared")
results(coroutine.resume(thread))(true, "changed", "set")
local joined = load "return _ENV"
assert(debug.upvalueid(joined, 1) ~= debug.upvalueid(sample, 2))
debug.upvaluejoin(joined, 1, sample, 2)
results(joined(), debug.upvalueid(joined, 1), debug.upvalueid(joined, 2))("set", debug.upvalueid(sample, 2), nil)
expect.error("bad argument #4 to 'debug.upvaluejoin' (invalid upvalue index)", debug.upvaluejoin, joined, 1, sample, 3)
expect.error("(Lua function expected)", debug.upvaluejoin, coroutine.wrap(print), 1, sample, 1)

-- Metatables, user values and the registry
local mask = { __metatable = "masked" }
results(debug.getmetatable(setmetatable({}, mask)), debug.getmetatable(true))(mask, nil)
results(debug.setmetatable(false, mask), getmetatable(true), debug.setmetatable(true, nil))(false, "masked", true)
results(debug.getuservalue(io.stdin), debug.getuservalue {}, debug.setuservalue(io.stdin, 1))(nil, nil, nil)
results(debug.getregistry()[expect.by_version(1, 3)], debug.getregistry()[2])(coroutine.running(), _G)

-- Hooks
local events = {}
local function record(event, line) events[#events + 1] = line or event end
thread = coroutine.create(sample)
debug.sethook(thread, record, "lrc", 1000)
results(debug.gethook(thread))(record, "crl", 1000)
results(debug.gethook())(nil)
coroutine.resume(thread)
results(table.concat(events, " "))("call 3 4 call")
debug.sethook(thread)
results(debug.gethook(thread))(nil)
results(getmetatable(debug.getregistry()._HOOKKEY).__mode)("k")

-- The prompt
results(expect.output("debug.debug() print 'on'", "print(1 + 1)\nerror('bad', 0)\ncont\nprint 'unread'\n"))(
  "lua_debug> 2\nlua_debug> bad\nlua_debug> on\n")

-- The limit is fixed, and 5.5 has no function for it.
for _, limit in ipairs { 1000, 0 } do
  results(debug.setcstacklimit and debug.setcstacklimit(limit))(expect.by_version(200, nil))
end

do -- Each set of options gives the same fields the first time, when its shape is made, and later.
  local fields = {
    S = "source short_src what linedefined lastlinedefined", l = "currentline", n = "namewhat",
    r = "ftransfer ntransfer", u = "nups nparams isvararg",
    t = expect.by_version("istailcall", "istailcall extraargs"), f = "func", L = "activelines",
  }
  local function sample() end
  local all = debug.getinfo(sample, "SlnrutfL")
  for set = 0, 255 do
    local options, wanted = "", ""
    for bit, letter in ("LtSfunlr"):gmatch "()(.)" do
      if set >> bit - 1 & 1 == 1 then options, wanted = options .. letter, wanted .. " " .. fields[letter] end
    end
    for times = 1, 2 do
      local information = debug.getinfo(sample, options:rep(times))
      for name in wanted:gmatch "%S+" do
        assert(information[name] == all[name] or name == "activelines" and next(information[name]))
        information[name] = nil
      end
      assert(next(information) == nil)
    end
  end
end
