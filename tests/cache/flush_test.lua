-- Programs do not notice a flush.
local flush = require("apolune").flush
local expect = require "support.expect"

-- Runs `observe` before and after a flush, and proves that the second time had to compile.
local function survives(observe)
  local before = observe()
  flush()
  assert(expect.counted("bytecode.lazy", function() expect.results(observe())(before) end) >= 2)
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
