-- A running coroutine can close itself, whatever lies between it and its resume.
local expect, jit = require "support.expect", require "support.jit"

local log
local function guard(name, action)
  return setmetatable({}, { __close = function()
    log[#log + 1] = name
    if action then action() end
  end })
end

local function run(body)
  log = {}
  local thread = coroutine.create(body)
  local results = table.pack(coroutine.resume(thread))
  assert(coroutine.status(thread) == "dead")
  return table.concat(log, " "), table.unpack(results, 1, results.n)
end

local ways_to_call = {
  function(f) f() end,
  function(f) return f() end,
  function(f) pcall(pcall, f) end,
  function(f) xpcall(f, os.exit) end,
  function(f) xpcall(error, function() f() end) end,
  function(f) pcall(string.gsub, "a", "a", function() pcall(f) end) end,
  function(f) table.sort({ 1, 2 }, function() f() end) end,
  function(f) return setmetatable({}, { __index = function() f() end }).x end,
  function(f) for _ in function() f() end do end end,
  function(f) load(function() f() end) end,
  function(f) local _ <close> = setmetatable({}, { __close = function() f() end }) end,
  function(f)
    debug.sethook(function() debug.sethook() f() end, "r")
    tostring(1)
  end,
}

for _, call in ipairs(ways_to_call) do
  for _ = 1, 5 do
    local get
    expect.results(run(function()
      local kept = "upvalue"
      get = function() return kept end
      local _ <close> = guard "outer"
      call(function()
        local _ <close> = guard "inner"
        coroutine.close()
      end)
      log[#log + 1] = "went on"
    end))("inner outer", true)
    assert(get() == "upvalue")
  end
end

-- No `pcall` of its own sees an error in the closing, which cannot yield.
expect.results(run(function()
  local _ <close> = guard "first"
  pcall(function()
    local _ <close> = guard("second", function() error(7) end)
    coroutine.close(coroutine.running())
  end)
end))("second first", false, 7)
expect.results(run(function()
  local _ <close> = guard("yielding", coroutine.yield)
  coroutine.close()
end))("yielding", false, "attempt to yield across a C-call boundary")

-- It may be closed again while it is being closed, by itself or from outside.
local function twice_guarded(suspend)
  local _ <close> = guard "first"
  local _ <close> = guard("second", function()
    local _ <close> = guard "nested"
    pcall(coroutine.close)
    error "went on"
  end)
  suspend()
end
expect.results(run(function() twice_guarded(coroutine.close) end))("second nested first", true)
log = {}
local suspended = coroutine.create(twice_guarded)
coroutine.resume(suspended, coroutine.yield)
expect.results(coroutine.close(suspended))(true)
assert(table.concat(log, " ") == "second nested first")

-- Only the innermost coroutine ends.
expect.results(run(function() return select("#", coroutine.wrap(coroutine.close)()) end))("", true, 0)

expect.error("cannot close main thread", coroutine.close)
expect.error("thread expected, got nil", coroutine.close, nil)
coroutine.wrap(function(main)
  expect.error("cannot close a normal coroutine", coroutine.close, main)
end)(coroutine.running())

-- A finalizer runs on whichever coroutine happens to be there, and may not close that.
local refusal
expect.results(run(function()
  setmetatable({}, { __gc = function() refusal = select(2, pcall(coroutine.close)) end })
  collectgarbage()
  return "went on"
end))("", true, "went on")
assert(refusal == "cannot close a running coroutine")

-- From machine code.
local function count_then_close()
  local sum = 0
  for i = 1, 200 do
    sum = sum + i
    if i == 100 then log = sum coroutine.close() end
  end
end
jit.settle(function()
  coroutine.wrap(count_then_close)()
  assert(log == 5050)
end)
