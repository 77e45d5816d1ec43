-- Programs do not notice a flush.
local flush, stats = require("apolune").flush, require("apolune").stats
local expect = require "support.expect"

-- Runs `observe` before and after a flush, and proves that the second time had to compile. It runs as
-- a coroutine, which no running function can have inlined.
local function survives(observe)
  local before = coroutine.wrap(observe)()
  flush()
  local compiled_count = stats()["bytecode.lazy"]
  local after = coroutine.wrap(observe)()
  assert(stats()["bytecode.lazy"] >= compiled_count + 2)
  expect.results(after)(before)
end

local LIMIT <const> = 10
local function sample(first, second)
  local total = first + LIMIT
  return total .. second.name
end

survives(function() return sample(1, { name = "x" }) end)
survives(function() return select(2, pcall(sample, 1)) end)
survives(function() return string.dump(sample) end)
survives(function() return debug.getlocal(sample, 2) end)
survives(function()
  local lines = {}
  for line in pairs(debug.getinfo(sample, "L").activelines) do lines[#lines + 1] = line end
  table.sort(lines)
  return table.concat(lines, " ")
end)

do -- an outer function is compiled again under a closure that it made before
  local function counter(step)
    local count = 0
    return function()
      count = count + step
      return count
    end
  end
  local old = counter(1)
  old()
  flush()
  local new = counter(10)
  expect.results(old(), new(), old())(2, 10, 3)
  debug.upvaluejoin(new, 1, old, 1)
  expect.results(new())(13)
end

do -- a long literal keeps its address
  local function literal() return "a string that is too long to be kept in the table of atoms" end
  local address = ("%p"):format(literal())
  flush()
  expect.results(("%p"):format(literal()))(address)
end

do -- frames under a metamethod, a C function, a hook and a finalizer are running
  local proxy = setmetatable({}, { __index = function(_, key) flush() return key end })
  local function read(key) return proxy[key] .. "!" end
  expect.results((("ab"):gsub(".", read)))("a!b!")

  local function short() return 5 end
  debug.sethook(flush, "crl")
  local result = short()
  debug.sethook()
  expect.results(result)(5)

  local finalized
  setmetatable({}, { __gc = function() flush() finalized = short() end })
  collectgarbage()
  expect.results(finalized)(5)
end

do -- so are those of a suspended coroutine, and of one that has failed
  local suspended = coroutine.create(function(...)
    local _, got = pcall(function() return coroutine.yield() + 1 end)
    return got, ...
  end)
  local failed = coroutine.create(function()
    local reason = "gone"
    error(reason)
  end)
  coroutine.resume(suspended, "rest")
  coroutine.resume(failed)
  local traceback = debug.traceback(failed)
  flush()
  expect.results(debug.traceback(failed), debug.getlocal(failed, 1, 1))(traceback, "reason", "gone")
  expect.results(coroutine.resume(suspended, 1))(true, 2, "rest")
end

do -- a hot loop goes on through flushes of what it calls
  local function square(n) return n * n end
  local total = 0
  assert(expect.counted("cache.flushed", function()
    for i = 1, 30000 do
      total = total + square(i % 10)
      if i % 10000 == 0 then flush() end
    end
  end) > 0)
  expect.results(total)(855000)
end

do -- machine code is flushed, and comes back
  local has_jit = os.getenv("APOLUNE_HAS_JIT") == "1" and not os.getenv("APOLUNE_OPTIONS"):find("=off")
  local function cube(n) return n * n * n end
  local function heat()
    while has_jit and expect.counted("jit.code_bytes", function()
      for _ = 1, 3000 do assert(coroutine.wrap(cube)(2) == 8) end
    end) == 0 do end
  end
  for _ = 1, 2 do
    flush()
    heat()
    -- A flush that stress forces may come first.
    local is_forced = os.getenv("APOLUNE_OPTIONS"):find "stress=flush"
    assert(expect.counted("cache.flushed_code", flush) > 0 == has_jit or is_forced)
  end
end

do -- a tail call takes its caller's frame, and must not go on in code that is then freed
  local function churn(n)
    flush()
    collectgarbage()
    flush()
    local other = load("local n = " .. n .. " return function(t) return t.a .. t.b .. n end")()
    for _ = 1, 3 do other { a = "a", b = 1 } end
    return n
  end
  local function callee(visit, n) return visit(n) + 1 end
  for n = 1, 5 do
    local box = { load("local callee = ... return function(visit, n) return callee(visit, n) end")(callee) }
    for _ = 1, 5 do coroutine.wrap(box[1])(math.abs, n) coroutine.wrap(box[1])(tonumber, n) end
    expect.results(coroutine.wrap(table.remove(box))(churn, n))(n + 1)
  end
end
