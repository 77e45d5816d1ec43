local apolune = require "apolune"
local ffi = require "apolune.ffi"
local expect = require "support.expect"

if not expect.has_libffi then
  expect.error("this needs libffi.so.8", ffi.cast, "void (*)(void)", print)
  return
end

ffi.cdef [[
  typedef int (*Unary)(int);
  void qsort(void *, size_t, size_t, int (*)(const int *, const int *));
  void callees_store(Unary);
  int callees_call_stored(int), callees_errno_around(void (*)(void));
]]
local callees = ffi.load(assert(package.searchpath("callees", package.cpath)))

do -- A Lua function is converted where it is passed, and runs on the coroutine that made the call.
  local items = ffi.new("int[5]", 3, 5, 1, 4, 2)
  coroutine.wrap(function()
    local caller = coroutine.running()
    ffi.C.qsort(items, 5, 4, function(a, b)
      assert(coroutine.running() == caller)
      return a[0] - b[0]
    end)
  end)()
  for i = 0, 4 do assert(items[i] == i + 1) end
end

do -- `set` and `free`.
  local callback = ffi.cast("Unary", function(n) return n + 1 end)
  callees.callees_store(callback)
  collectgarbage()
  assert(callback(1) == 2 and callees.callees_call_stored(2) == 3)
  callback:set(function(n)
    callback:free()
    collectgarbage()
    return -n
  end)
  assert(callees.callees_call_stored(2) == -2)
  expect.error("attempt to call a freed callback", callees.callees_call_stored, 2)
  expect.error("bad callback", callback.free, callback)
  expect.error("bad callback", callback.set, callback, print)
  expect.error("bad callback", callback.free, ffi.cast("Unary", 4096))
  assert(expect.counted("ffi.callback_pages", function()
    for _ = 1, 10 do ffi.cast("void (*)(double)", print):free() end
  end) == 0)
end

do -- A function that has been called many times with no callback may make one, which may do anything.
  local function deepen(depth) return depth == 0 and 0 or 1 + deepen(depth - 1) end
  callees.callees_store(function(n)
    collectgarbage()
    return deepen(n)
  end)
  local sum, kept = 0, {}
  for i = -300, 2 do
    local text = "item" .. i
    sum = sum + callees.callees_call_stored(i < 0 and -1 or i * 500)
    kept[#kept + 1] = text
  end
  assert(sum == 1200 and kept[#kept] == "item2")
end

do -- Errors pass through the C function.
  local thrown = {}
  expect.results(pcall(ffi.cast("Unary", function() error(thrown) end), 1))(false, thrown)
  local silent = load("return function()\nend", "=silent")()
  expect.error("silent:2: bad result from a callback (cannot convert 'nil' to 'int')", ffi.cast("Unary", silent), 1)
  expect.error("bad result from a callback", ffi.cast("Unary", tostring), 1)
  expect.error("yield across a C-call boundary", coroutine.wrap(function() ffi.cast("Unary", coroutine.yield)(1) end))
  local endless
  endless = ffi.cast("Unary", function(n) return endless(n) + 1 end)
  expect.error("stack overflow", endless, 1)
  for _, type in ipairs { "void (*)(int, ...)", "void (*)(struct { int a; })", "complex (*)(void)" } do
    expect.error("a callback can take and return only", ffi.cast, type, print)
  end
end

assert(callees.callees_errno_around(function() assert(ffi.errno(9) == 7 and not io.open "/no/such/file") end) == 9)

-- Its page is executable and not writable, counts toward the limit, and goes with its state.
local function access_at(address)
  for line in io.lines "/proc/self/maps" do
    local first, last, access = line:match "^(%x+)-(%x+) (...)"
    if address >= tonumber(first, 16) and address < tonumber(last, 16) then return access end
  end
end

do
  local address = tonumber(ffi.cast("intptr_t", ffi.cast("Unary", print)))
  assert(access_at(address):find "^r%-")
  local _, count, message = assert(apolune.spawn({ memory_limit = 1 << 20 }, function()
    local own, count = require "apolune.ffi", 0
    local type = own.typeof "void (*)(void)"
    local _, message = pcall(function()
      while own.cast(type, print) do count = count + 1 end
    end)
    return count, message
  end):join())
  assert(count > 0 and count < 256 and message:find "memory", message)
end
