-- Upvalues that machine code opens and closes in place are the same as the interpreter's.
local jit = require "support.jit"

local values = table.pack(nil, false, true, 7, 0.5, "text", {}, function() end, type, print, io.stdout)

-- A closed upvalue has the right value and content id, whatever its tag.
local function hold(value) return function() return value end end
for i = 1, values.n do
  local value = values[i]
  local check = load("local hold, value = ... return function() assert(hold(value)() == value) end", "=" .. i)
  jit.settle(check(hold, value))
end

-- Closures of one variable share it, before and after its scope ends.
local function counter(count, step)
  local function get() return count end
  local function add() count = count + step end
  add()
  count = count * 2
  assert(get() == count)
  return get, add
end
jit.stays(function()
  local get, add = counter(1, 2)
  add()
  assert(get() == 8)
end)
local get, add = counter(1, 2)
assert(debug.upvalueid(get, 1) == debug.upvalueid(add, 1))

-- Each iteration has its own variables, and those further out stay open.
jit.stays(function()
  local total, list = 0, {}
  local function sum() return total end
  for i = 1, 3 do
    local square = i * i
    list[i] = function() total = total + square return i end
  end
  assert(list[3]() == 3 and list[1]() == 1 and total == 10)
  total = total + 1
  assert(sum() == 11)
end)

-- The list stays in order when a lower variable is captured later, or on only one path.
local function mixed(low, high, is_both)
  local first = function() high = high + 1 return high end
  local second = is_both and function() return low + high end or first
  do
    local inner = low
    first = function() return inner + high end
  end
  low, high = 10, 20
  return first, second
end
jit.stays(function()
  local first, second = mixed(1, 2, true)
  assert(first() == 21 and second() == 30)
  first, second = mixed(1, 2, false)
  assert(second() == 21 and first() == 22)
end)

-- An exit between opening and closing leaves the upvalue open for the interpreter.
local function doubled(value)
  local function read() return value end
  value = value + value
  return read
end
jit.stays(function() assert(doubled(2)() == 4) end)
jit.leaves(function() assert(doubled(0.25)() == 0.5) end)

-- An upvalue that has grown old while it was open keeps alive what it is closed on.
local function latest(count)
  local last
  local function read() return last end
  for i = 1, count do last = {i} end
  return read
end
local readers = {}
for i = 1, 20 do readers[i] = latest(3000) end
latest(30000)
for _, read in ipairs(readers) do assert(read()[1] == 3000) end
