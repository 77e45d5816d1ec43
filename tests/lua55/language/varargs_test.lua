-- Named vararg tables, made and not made.
local expect, jit = require "support.expect", require "support.jit"

-- A function sees its extra arguments at negative indexes only if it has made no table.
local function makes_table(body)
  local f = assert(load("return function(...t) local hidden = debug.getlocal(1, -1) if hidden ~= 0 then " ..
    "return hidden == nil end " .. body .. " end"))()
  return f(1)
end
for _, body in ipairs { "return t.n, t[1], t[t.n], ...", "t[1].x = 1", "t.f()", "for i = 1, t.n do f(t[i]) end" } do
  assert(not makes_table(body), body)
end
for _, body in ipairs { "return t", "return #t", "t[1] = 1", "t.n, x = 1", "t:f()", "return (t)[1]", "f(t)",
  "if t then end", "return x[t]", "return function() return t[1] end", "function t.f() end" } do
  assert(makes_table(body), body)
end

-- Both forms give the same for any key.
local function hidden(key, ...t) return t[key] end
local function real(key, ...t) local same = t return same[key] end
local cases = { { 1, "a" }, { 3, "c" }, { 3.0, "c" }, { "n", 3 }, { ("n "):sub(1, 1), 3 }, { 2 }, { 0 }, { 4 }, { -1 },
  { 1.5 }, { "1" }, { "x" }, { true }, { 0 / 0 }, { math.mininteger }, { print }, {} }
jit.settle(function()
  for _, case in ipairs(cases) do
    expect.results(hidden(case[1], "a", nil, "c"), real(case[1], "a", nil, "c"))(case[2], case[2])
  end
end)
expect.results(hidden("n"), real("n"), hidden(1), hidden(), real())(0, 0, nil, nil, nil)

-- They run as machine code alone, called or inlined.
local function sum(...t) local total = 0 for i = 1, t.n do total = total + t[i] end return total end
local function sum_of_table(...t) local total = 0 for _, v in ipairs(t) do total = total + v end return total end
local function doubled(...t) for i = 1, t.n do t[i] = 2 * t[i] end return ... end
local twenty = {}
for i = 1, 20 do twenty[i] = i end
jit.stays(function()
  assert(sum() == 0 and sum(1, 2, 3) == 6 and sum(table.unpack(twenty)) == 210)
  assert(sum_of_table() == 0 and sum_of_table(1, 2, 3) == 6 and sum_of_table(table.unpack(twenty)) == 210)
  assert(sum(doubled(1, 2)) == 6 and sum(doubled(table.unpack(twenty))) == 420)
end)

-- `...` follows the table, and asks no metamethod.
local function with_count(n, ...t) t.n = n return ... end
expect.results(with_count(1, "a", "b"))("a")
expect.results(with_count(3, "a"))("a", nil, nil)
assert(select("#", with_count(5000)) == 5000)
local function first_six(...t)
  setmetatable(t, { __index = error }).n = 5
  t[6] = "beyond"
  local a, b = ...
  local c, d, e, f, g, h = ...
  return a, b, c, g, h
end
jit.settle(function() expect.results(first_six(1))(1, nil, 1, nil, nil) end)
for _ = 1, 40 do with_count(1, "a") end
for _, n in ipairs { -1, 1.0, "1", false, 1 << 30 } do expect.error("vararg table has no proper 'n'", with_count, n) end
expect.error("vararg table has no proper 'n'", with_count, nil)
expect.error("stack overflow", with_count, 1 << 29)

-- The compiler may know the count, which can be more than it has slots for.
for _, n in ipairs { 0, 4, 5, 9, 270, 3000 } do
  local spread, passed = assert(load((([[
    local function second(_, b) return b end
    return function(...t) t.n = COUNT return ... end, function(...t) t.n = COUNT return (second(...)) end
  ]]):gsub("COUNT", n))))()
  jit.settle(function() assert(select("#", spread(1, 2)) == n and passed(1, 2) == (n > 0 and 2 or nil)) end)
end

-- It may know only the count less one, which is what an inlined function hands to its caller.
for _, n in ipairs { 1, 9, 10, 1000 } do
  local outer = assert(load(([[
    local function padded(n, ...t) t.n = n if t.n - 1 == %d then return ... end end
    return function(n) return 0, padded(n + 0, 1) end
  ]]):format(n - 1)))()
  jit.settle(function() assert(select("#", outer(n)) == n + 1 and select(2, outer(n)) == 1) end)
end

-- A store sees the key that was there before the assignment.
local function store_then_step(i, ...t) t[i], i = "stored", i + 1 return t[1], t[2] end
expect.results(store_then_step(1))("stored", nil)

-- Only the table holds the arguments.
local weak = setmetatable({}, { __mode = "v" })
local function new_item() local item = {} weak[1] = item return item end
local function drops(...t) t[1] = nil collectgarbage() return weak[1] == nil end
assert(drops(new_item()))

-- The name is read-only, and the variable exists without one.
expect.results(load("return function(...t) t = 1 end", "=text"))(nil, "text:1: attempt to assign to const variable 't'")
expect.results((function(a, ...) return debug.getlocal(1, 2) end)(1, 2))("(vararg table)", nil)

-- A call hook finds the table made.
local counts = {}
local function hooked(a, ...t) return t end
debug.sethook(function()
  if debug.getinfo(2, "f").func == hooked then counts[#counts + 1] = select(2, debug.getlocal(2, 2)).n end
end, "c")
for _ = 1, 100 do hooked(1, 2, 3) end
debug.sethook()
assert(table.concat(counts) == ("2"):rep(100))
