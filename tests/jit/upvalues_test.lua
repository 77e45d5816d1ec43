-- Machine code takes an upvalue that nothing assigns for a constant, and yet sees every change that
-- the debug library makes, even one in the middle of a function.
local jit = require "support.jit"
local expect = require "support.expect"

local function first() return 1 end
local values = table.pack(nil, false, true, 7, -7, 1 << 27, math.mininteger, 0.5, "text", {}, first, load "", type,
  print, io.stdout)
local literals = {"nil", "false", "7", "0.5", "'text'", "{}", "function() end", "type"}

-- Each gives a function that reads `value` before and after it calls its argument, and one that shares it.
local readers = "function(between) local before = value between() return before, value end, function() return value end"
local chunks = {
  closed = "local value = %s return " .. readers,
  forward = "local value local a, b = " .. readers .. " value = %s return a, b",
  open = "local value = %s coroutine.yield(" .. readers .. ")",
}

local changes = {}
function changes.set(_, sharer, value) debug.setupvalue(sharer, 1, value) end
function changes.join(reader, _, value) debug.upvaluejoin(reader, 1, function() return value end, 1) end
function changes.assign(reader, _, value)
  local other
  local function assign() other = value end
  debug.upvaluejoin(assign, 1, reader, 1)
  assign()
  assert(other == nil)
end
function changes.set_local(_, sharer, value, thread)
  if coroutine.status(thread) == "dead" then return debug.setupvalue(sharer, 1, value) end
  assert(debug.setlocal(thread, 1, 1, value) == "value")
end

local turn = 0
for kind, chunk in pairs(chunks) do
  for name, change in pairs(changes) do
    for _, literal in ipairs(literals) do
      local thread = coroutine.create(assert(load(chunk:format(literal) .. " -- " .. name)))
      local _, reader, sharer = assert(coroutine.resume(thread))
      assert(debug.upvalueid(reader, 1) == debug.upvalueid(sharer, 1), kind)
      jit.settle(function() assert(pcall(reader, first)) end)
      local old = sharer()
      for _ = 1, 3 do
        turn = turn + 1
        local new = values[turn % values.n + 1]
        expect.results(reader(function() change(reader, sharer, new, thread) end))(old, new)
        expect.results(reader(first))(new, new)
        old = new
        if name == "join" then sharer = reader end
      end
      coroutine.resume(thread)
      expect.results(reader(first))(old, old)
    end
  end
end

do -- The guard fails for another closure of the same function, and for a binary chunk's.
  local function adder(addend) return function(x) return x + addend end end
  local add = adder(1)
  jit.stays(function() assert(add(1) == 2) end)
  jit.leaves(function() assert(adder(0.5)(1) == 1.5) end)
  local copy = load(string.dump(add))
  for i = 1, 100 do
    debug.setupvalue(copy, 1, i)
    assert(copy(1) == i + 1)
  end
end

-- Every way of assigning counts, wherever it is in the text.
for _, assignment in ipairs {
  "value = new", "_, value = 0, new", "(function() value = new end)()", "function value() end value = new",
  "(function() (function() value = new end)() end)()", "for _ = 1, 2 do value = new end",
} do
  local chunk = assert(load(([[
    local new, value, _ = ..., 1
    local function get() return value end
    local before = get();
    %s
    return before, get()]]):format(assignment)))
  jit.settle(chunk, 1)
  expect.results(chunk(2))(1, 2)
end

do -- The globals of a function change under it.
  local function environment(text) return assert(load(text, "chunk", "t", {x = 1}))() end
  local read = environment "return function(between) return x, between(), x end"
  jit.stays(function() assert(read(first) == 1) end)
  expect.results(read(function() return debug.setupvalue(read, 1, {x = 2}) end))(1, "_ENV", 2)
  expect.error("attempt to index a nil value (upvalue '_ENV')", read, function() debug.setupvalue(read, 1, nil) end)
  local swap = environment "return function(new) local old = x _ENV = new return old, x end"
  jit.settle(swap, {x = 1})
  expect.results(swap {x = 3})(1, 3)
end
