-- Loops whose first variable is their state, and the jumps that leave them.
local expect, jit = require "support.expect", require "support.jit"

local function refuses(message, text) expect.results(load(text, "=text"))(nil, message) end
refuses("text:1: attempt to assign to const variable 'i'", "for i = 1, 2 do i = 1 end")
refuses("text:1: attempt to assign to const variable 'k'", "for k, v in f do return function() k = 1 end end")
refuses("text:1: break outside loop near 'break'", "while f do local function g() break\nend end")

local function names_in_caller()
  local names = {}
  for i = 1, math.huge do
    local name = debug.getlocal(2, i)
    if not name or name == "(temporary)" then return table.concat(names, " ") end
    names[i] = name
  end
end
expect.results((function() for i = 1, 1 do return (names_in_caller()) end end)())("(for state) (for state) i")
expect.results((function() for k, v in ipairs { 1 } do return (names_in_caller()) end end)())(
  "(for state) (for state) (for state) k v")

-- Every kind of loop, with the later variables assigned and the first captured.
local inheriting = setmetatable({ 1 }, { __index = { 7, 2, 3 } })
local function step(last, i) if i < last then return i + 1, i end end
local function total_of_all()
  local total, getters = 0, {}
  for i = 10, 1, -3 do total = total + i end
  for x = 0.5, 2, 0.5 do total = total + x end
  for i = math.maxinteger - 1, math.huge do total = total + (math.maxinteger - i) end
  for k, v in pairs { 1, 2, x = 3 } do v = v * 2 total = total + v end
  for _, v in ipairs(inheriting) do total = total + v end
  for i, v in step, 3, 0 do v = nil getters[i] = function() return i end end
  for i = 4, 5 do getters[i] = function() return i end end
  for _, get in next, getters, 1 do total = total + get() end
  return total
end
jit.settle(function() expect.results(total_of_all())(22 + 5.0 + 1 + 12 + 6 + 14) end)

-- A debugger that changes the index does not change how often the loop runs.
local function set_index(value) assert(debug.setlocal(2, 5, value) == "i") end
local function indexes(jump)
  local seen = {}
  for i = 1, 4 do
    if i == 2 and jump then set_index(jump) end
    seen[#seen + 1] = i
  end
  return table.concat(seen, " ")
end
jit.settle(indexes)
expect.results(indexes(10), indexes(-5))("1 10 11 12", "1 -5 -4 -3")

-- A change of the key makes `next` go on from there.
local function keys_with_skip()
  local seen = {}
  for k in next, { "a", "b", "c", "d" } do
    seen[#seen + 1] = k
    if k == 1 then assert(debug.setlocal(1, 5, 3) == "k") end
  end
  return table.concat(seen, " ")
end
jit.settle(function() expect.results(keys_with_skip())("1 4") end)

-- The fourth value is closed however the loop ends. A jump closes on its own line.
local lines
local function closer()
  return setmetatable({}, { __close = function() lines[#lines + 1] = debug.getinfo(2, "l").currentline end })
end
local leave = load [[
  local closer, step, how = ...
  for i in step, 3, 0, closer() do
    if how == "break" then break end
    if how == "goto" then goto out end
    if how == "return" then return end
  end
  ::out::
  how = nil]]
jit.settle(function()
  lines = {}
  for _, how in ipairs { "break", "goto", "return", "end" } do leave(closer, step, how) end
  expect.results(table.unpack(lines))(3, 4, 5, 6)
end)

-- A jump back closes a variable that only later text captures, even in a function long enough to be
-- generated as it is read.
local getters = assert(load([[
  local getters, n = {}, 0
  ::again::
  local x = n
  goto capture
  ::back:: if n < 3 then goto again end
  do return getters end
  ::capture:: n = n + 1]] .. (" x = x + 0"):rep(600) .. [[
  getters[n] = function() return x end
  goto back]]))()
expect.results(getters[1](), getters[2](), getters[3]())(0, 1, 2)
