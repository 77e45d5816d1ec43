-- No exit repeats without end: whatever a function goes on doing, its code comes to do it too.
local jit = require "support.jit"

local prelude = [[
  local function class(call) return setmetatable({}, {__call = call}) end
  local Class = class(function(_, ...) return {...} end)
  local chained, wrapped = class(Class), class(rawequal)
  local turn = 0
  local function any(...) turn = turn + 1 return (select(turn % select("#", ...) + 1, ...)) end
  local function counts() return table.unpack({1, 2}, 1, any(0, 1, 2)) end
  local function proxy() return setmetatable({}, {__index = load("return " .. turn), __newindex = load ""}) end
  local proxies = {proxy(), any(1) and proxy(), any(1) and proxy(), any(1) and proxy(), {}, "text", io.stdout}
  local function step(_, i) if i < 2 then return i + 1 end end
  local stepper = class(function(_, ...) return step(...) end)
]]

-- Each is the body of a function that is called in protected mode, so it may fail.
local bodies = {
  "return Class(1)", "return Class(...)", "return Class(counts())", "return chained(1)", "return wrapped(1)",
  "return any(Class, chained, wrapped, type, step)(1, 1)", "local _ = any(Class, chained, wrapped, nil)(...)",
  "local f return f()", "local f f()", "return any({}, 1, 'text', io.stdout)(...)",
  "for _ in stepper, nil, 0 do end", "for _ in any(nil, 1, {}) do end", "for _ in next, {1, 2}, 1 do end",
  "for _ in ipairs(any('text', {}, io.stdout)) do end", "for _ = 1, any(nil, '2', 2.5, {}), any(1, 0, 0.5) do end",
  "return any(table.unpack(proxies)).name", "any(table.unpack(proxies))[any(1, 'name', 0.5)] = 1",
  "return step(nil, counts())", "return math.max(counts())", "return any(nil, 1, {}) < 1", "return #any(nil, 1, 'a')",
  "return any(1, 2) // any(0, 1, 0.0)", "return any(1.5, 1, '1') | 1", "return any(nil, 1, {}) .. 'text'",
  "local t = {} t[any(nil, 0 / 0, 1)] = 1", "local _ <close> = any(nil, 1, {})", "return {counts()}",
  "return tostring(any(1, {}, nil))", "return ('text'):find(any('%', 't(', 'x'), any(1, '2', 1.0))",
  "return table.unpack(any({1}, 'text', nil), 1, any(1, 1e8))", "return next({}, any(nil, 1))",
  "return math.random(any(0, 1, -1))", "return math.floor(any(1e300, 0 / 0, '1'))", "assert(any(false, 1))",
  "return select(any(-1, 0, 1, '#'), ...)", "return setmetatable({}, any(nil, {__gc = true}, {}))",
}

for _, body in ipairs(bodies) do
  local subject = assert(load(prelude .. "return function(...) " .. body .. " end"))()
  local function run() for _ = 1, 60 do pcall(subject, 1, 2) end end
  jit.settle(run)
  local exit_count = jit.counted(run)["jit.deopts"]
  if jit.keeps_code and not jit.forces_exits then assert(exit_count == 0, body) end
end
