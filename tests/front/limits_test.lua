-- Lua's limits, at their edges. `load` reports them, also in a function that is never called.
local expect = require "support.expect"

local function list(count, pattern, separator)
  local items = {}
  for i = 1, count do items[i] = pattern:gsub("#", i) end
  return table.concat(items, separator or ",")
end

local function edge(largest, message, make)
  for _, frame in ipairs { "%s", "local function never_called() %s end" } do
    assert(load(frame:format(make(largest))))
    expect.error(message, assert, load(frame:format(make(largest + 1))))
  end
end

edge(200, "too many local variables (limit is 200)", function(n) return "local " .. list(n, "v#") end)
edge(expect.by_version(196, 197), "too many local variables (limit is 200)", function(n)
  return "for " .. list(n, "v#") .. " in next do end"
end)
edge(expect.by_version(253, 254),
  expect.by_version("function or expression needs too many registers", "too many registers (limit is 255)"),
  function(n) return "f(" .. list(n, "#") .. ")" end)
edge(255, "too many upvalues (limit is 255)", function(n)
  return ("local %s function f() local %s return function() return %s + %s end end"):format(
    list(150, "a#"), list(n - 150, "b#"), list(150, "a#", "+"), list(n - 150, "b#", "+"))
end)

assert(expect.counted("bytecode.trials", function()
  assert(load("local function small() return 1 end local function wide() f(" .. list(200, "#") .. ") end"))
end) == 1)

for _, nest in ipairs {
  { "return ", "(", "1", ")" }, { "return ", "{", "", "}" }, { "", "do ", "", " end" },
  { "return ", "- ", "x", "" }, { "return ", "x .. ", "x", "" }, { "", "x, ", "x = 1", "" },
  { "", "function f() ", "", " end" },
} do
  local function deep(n) return nest[1] .. nest[2]:rep(n) .. nest[3] .. nest[4]:rep(n) end
  assert(load(deep(150)))
  expect.error("overflow", assert, load(deep(10000)))
end

do -- what does not nest has no limit
  local long = 20000
  local self = setmetatable({}, { __call = function(t) return t end })
  self.self = self
  expect.results(load("local x = 1 return x" .. (" + x"):rep(long))())(long + 1)
  expect.results(load("return (...)" .. (".self()"):rep(long))(self))(self)
  expect.results(load("local x return x" .. (" or x"):rep(long) .. " or 3")())(3)
  expect.results(load("if x then" .. (" elseif x then"):rep(long) .. " else return 4 end")())(4)
end

do -- constants past those that an operand can name
  local chunk = load("local t = {" .. list(300, "k# = #.5") .. "} function t:late() return self.k300 end "
    .. "return t:late() + 0.25, t.k299 == 299.5, #{" .. list(300, "'s#'") .. "}")
  expect.results(chunk())(300.75, true, 300)
  expect.results(load(string.dump(chunk))())(300.75, true, 300)
end

do -- the search for a repeated constant covers a function's first 32,767
  local count = 40000
  local function data_ending_in(last)
    return assert(load("return {" .. list(count, "#.5") .. ", " .. last .. ".5}"))
  end
  local early, late = data_ending_in(32767), data_ending_in(32768)
  for last, chunk in pairs { [32767] = early, [32768] = late } do
    local items = load(string.dump(chunk))()
    for i = 1, count do assert(items[i] == i + 0.5) end
    assert(items[count + 1] == last + 0.5)
  end
  assert(#string.dump(early, true) < #string.dump(late, true))
end

do -- a long function is generated piece by piece, before its later gotos and closures are known
  local filler = ("n = n + 1 "):rep(3000)
  local chunk = assert(load("local n, get = 0 " .. filler .. [[
    local kept = "kept"
    ::top::
    if get then return get end
    do goto over end ]] .. filler .. [[
    ::over:: ]] .. filler .. [[
    get = function() return kept, n end
    goto top]]))
  local get = chunk()
  expect.results(select(-1, 1, 2, 3, 4), get())(4, "kept", 6000)
end
