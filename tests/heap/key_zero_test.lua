-- Key 0 has a cell in the array part. It must behave as any other key does, however the array grows
-- and shrinks around it, in either tier and in each kind of copy.
local jit = require "support.jit"
local expect = require "support.expect"

local function get(t, key) return t[key] end
local function set(t, key, value) t[key] = value end

-- The model keeps each key as a string.
local function check(t, model)
  local count = 0
  for key, value in pairs(t) do
    assert(model["k" .. key] == value and rawget(t, key) == value)
    count = count + 1
  end
  for _ in pairs(model) do count = count - 1 end
  assert(count == 0 and get(t, 0) == model.k0 and t[0] == model.k0 and t[-0.0] == model.k0)
  local border = #t
  assert(border == 0 or model["k" .. border] ~= nil)
  assert(model["k" .. border + 1] == nil)
end

math.randomseed(16)
for round = 1, 60 do
  local t, model, reach = {}, {}, ({3, 12, 80, 300})[round % 4 + 1]
  for step = 1, 2 * reach do
    local kind = math.random(10)
    local key = kind == 1 and 0 or kind <= 6 and #t + 1 or kind == 7 and "name" .. step % 5 or math.random(-1, reach)
    local value = math.random(5) > 1 and (step % 2 == 0 and {} or step) or nil
    set(t, key, value)
    model["k" .. key] = value
    assert(get(t, key) == value and get(t, 0) == model.k0)
    if step % 97 == 0 then collectgarbage "step" end
  end
  check(t, model)
end

-- It comes after the items, and a traversal goes on from it even once it has been cleared.
local mixed = {10, 20, name = 30, [0] = 0}
expect.results(next(mixed, 2))(0, 0)
mixed[0] = nil
expect.results(next(mixed, 0))("name", 30)
expect.error("invalid key", next, {1}, 0)
expect.results(table.remove {[0] = "only"})("only")
expect.results(table.unpack({[0] = "a", "b"}, 0))("a", "b")

-- A cell that holds nil is an absent key.
local stored
local proxy = setmetatable({[0] = 1}, {__index = function() return "absent" end, __newindex = function(_, _, value)
  stored = value
end})
jit.settle(function() set(proxy, 0, 2) assert(get(proxy, 0) == 2) end)
proxy[0] = nil
set(proxy, 0, 3)
assert(stored == 3 and get(proxy, 0) == "absent")

-- Code that has only found key 0 absent must notice a table that has it.
local function top(stack) return stack[#stack] end
local function total(t) local sum = 0 for _, value in pairs(t) do sum = sum + value end return sum end
jit.stays(function() assert(top {} == nil and top {1} == 1 and total {1, x = 2} == 3) end)
jit.leaves(function() assert(top {[0] = 5} == 5) end)
jit.leaves(function() assert(total {1, x = 2, [0] = 4} == 7) end)
jit.stays(function() assert(top {[0] = 5} == 5 and top {} == nil and total {1, x = 2, [0] = 4} == 7) end)

-- And the other way round.
local function pick(t, key) return t[key] end
local from_zero, from_one = {[0] = 7, 8, 9}, {8, 9}
jit.stays(function() assert(pick(from_zero, 0) == 7 and pick(from_zero, 2) == 9) end)
jit.stays(function() assert(pick(from_zero, 0) == 7 and pick(from_one, 2) == 9) end)
assert(pick(from_one, 0) == nil and pick(from_zero, 3) == nil and pick(from_zero, -1) == nil)

-- The collector keeps what it holds, in an old table with cards too, and clears it in a weak one.
for _, length in ipairs {0, 3, 64, 200} do
  local old = {}
  for i = 1, length do old[i] = i end
  collectgarbage()
  local weak = setmetatable({}, {__mode = "v"})
  old[0] = {"kept"}
  weak[0], weak[1] = {}, old[0]
  for _ = 1, 20000 do local _ = {weak} end
  for i = length + 1, 2 * length do old[i] = i end
  collectgarbage()
  assert(old[0][1] == "kept" and weak[1] == old[0] and weak[0] == nil)
end

-- A shared table has the cell too. A patch may bring it, or grow the array around it.
local apolune = require "apolune"
local shared = apolune.publish("key zero", {with = {[0] = {"zero"}, 1, 2}, without = {1, name = 2}})
for _, t in ipairs {shared.with, shared.without} do
  apolune.patch(t, {[0] = {"patched"}})
  apolune.patch(t, {1, 2, 3, 4, 5})
  assert(get(t, 0)[1] == "patched" and #t == 5 and next(t, 5) == 0)
  expect.error("read-only", set, t, 0, 1)
  apolune.patch(t, {}, {0})
  assert(get(t, 0) == nil and next(t, 5) ~= 0)
end
local channel = apolune.channel()
channel:send {[0] = {"sent"}, 1, 2, name = 3}
local received = channel:receive()
expect.results(received[0][1], #received, received.name)("sent", 2, 3)
