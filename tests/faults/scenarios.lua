-- See scenario.h.
local apolune = require "apolune"
local scenarios = {}

local function long(text) return text:rep(50) end
local function nothing() end

-- A check that the counter has grown, if the action succeeded.
local function counts(name)
  local before = apolune.stats()[name]
  return function(ok) assert(not ok or apolune.stats()[name] > before, name) end
end

-- ---- Loading and merging ----

local text = [[
local limit <const> = 3
local function outer(prefix, ...)
  local parts = { ..., first_name = 1, second_name = 2.5, "a constant that is too long to be an atom" }
  return function() for i = 1, limit do prefix = prefix .. #parts + i end return prefix end
end
return outer
]]
local function runs(main) assert(main()("p", 0)() == "p345") end

function scenarios.opening() return nothing, nothing end

function scenarios.loading()
  local large = ("do local x = { 1, 2, function() end } end "):rep(150)
  return function()
    runs(assert(load(text)))
    runs(assert(load(string.dump(assert(load(text, "=again"))))))
    assert(load(large))
    local _, message = load "x = = 1"
    assert(message:find "unexpected symbol", message)
  end, counts "bytecode.lazy"
end

function scenarios.covering()
  return function() runs(assert(load(text, "@covered.lua"))) end, nothing
end

function scenarios.code_data()
  local main = load(text, "=first")
  runs(main)
  return function() runs(assert(apolune.loadcached(text, apolune.dumpcache(main), "=second"))) end,
    counts "cache.data_read"
end

-- Leaves the script alive with its top level flushed.
local function flushed()
  local main = load(text, "=merged")
  runs(main)
  local survivor, data = main(), apolune.dumpcache(main)
  apolune.flush()
  local check = counts "cache.merges"
  return data, function(ok)
    check(ok)
    assert(survivor("q", 0)() == "q345")
  end
end

function scenarios.merging()
  local data, check = flushed()
  return function()
    runs(assert(load(text, "=merged")))
    apolune.flush()
    runs(assert(apolune.loadcached(text, data, "=merged")))
  end, check
end

function scenarios.background_loading()
  local data, check = flushed()
  return function()
    for _, offered in ipairs { false, data } do
      local job <close> = apolune.startload("=merged", "t", offered or nil)
      job:feed(text:sub(1, 40))
      job:feed(text:sub(41), true)
      runs(assert(job:finish()))
    end
  end, check
end

-- ---- Running and compiling ----

function scenarios.running()
  local Base = { kind = "base" }
  local Class = setmetatable({}, { __index = Base })
  Class.__index = Class
  local closed = 0
  return function()
    local weak, words = setmetatable({}, { __mode = "k" }), {}
    for i = 1, 40 do
      local object = setmetatable({ new_field = i }, Class)
      object.other_field, weak[object] = object.kind, i
      words[i], words["key" .. i] = ("%s%d"):format(object.other_field, i):match "^%a+(%d+)$", i
    end
    table.sort(words)
    assert(#table.concat(words, long "-"):gsub("%p+", string.len) == 149 and words.key40 == 40)
    local resume = coroutine.wrap(function(...)
      local _ <close> = setmetatable({}, { __close = function() closed = closed + 1 end, __gc = nothing })
      local function deep(n) return n == 0 and coroutine.yield() or 1 + deep(n - 1) end
      return select(2, assert(pcall(deep, ...)))
    end)
    resume(100)
    assert(resume(1) == 101)
  end, function(ok) assert(not ok or closed == 1) end
end

-- Dumping makes the bytecode, so the action allocates only for machine code. Flushing waits for that.
local function hot(rounds)
  local function area(box) return box.width * box.height end
  local function total(box, count)
    local sum = 0
    for i = 1, count do sum = sum + area(box) + i % 2 end
    return sum
  end
  local whole, half = { width = 2, height = 3 }, { height = 0.5, width = 2 }
  local function action()
    for _ = 1, rounds do assert(total(whole, 1000) == 6500) end
    for _ = 1, rounds do assert(total(half, 1000) == 1500) end
    apolune.flush()
  end
  for _, each in ipairs { area, total, action } do string.dump(each) end
  return action
end

function scenarios.compiling() return hot(3), nothing end
function scenarios.compiling_in_background() return hot(100), nothing end

-- Each exit from the loop's machine code must make the table that the code did without.
function scenarios.leaving_machine_code()
  local function collect(list, count, odd_one)
    for i = 1, count do
      local pair = { i, i + 1 }
      list[i] = i == odd_one and { pair[2], pair, long "x" } or { pair[2] }
    end
    return list
  end
  for _ = 1, 5 do collect({}, 100) end
  return function()
    for odd_one = 50, 250, 100 do assert(collect({}, 300, odd_one)[odd_one][2][1] == odd_one) end
  end, counts "jit.deopts"
end

-- ---- Sharing ----

function scenarios.publishing()
  local old = apolune.publish("t", {})
  local tree = { long "a", function() return old end }
  return function() apolune.publish("t", tree) end,
    function(ok) assert((apolune.shared "t" ~= old) == ok) end
end

function scenarios.patching()
  local t = apolune.publish("t", { 1, [3] = 3 })
  apolune.patch(t, { old = {}, gone = long "g", [long "x"] = 1, [long "y"] = 1, [long "z"] = 1 })
  apolune.patch(t, {}, { long "x", long "y", long "z" })
  local changes, removals = { [2] = long "b", old = { back = t } }, { "gone" }
  for i = 1, 12 do changes[long "k" .. i] = { i } end
  return function() apolune.patch(t, changes, removals) end, function(ok)
    collectgarbage()
    local count = 0
    for _ in pairs(t) do count = count + 1 end
    assert(count == (ok and 16 or 4) and t[1] == 1 and t[3] == 3 and (t.old.back == t) == ok)
    assert(ok and t[long "k" .. 7][1] == 7 or t.gone == long "g")
  end
end

function scenarios.caching_shared_lookups()
  local base, names = {}, {}
  for code = 65, 90 do names[code - 64], base[string.char(code)] = string.char(code), code end
  local object = setmetatable({}, apolune.publish("t", { __index = base }))
  local function look() for i = 1, #names do assert(object[names[i]] == 64 + i) end end
  look()
  apolune.patch(getmetatable(object), { __index = base })
  return look, look
end

function scenarios.sending()
  local t, queue = apolune.publish("t", {}), apolune.channel()
  local got
  return function()
    queue:send { t, apolune.channel(), long "a", long, long("b"):rep(100) }
    got = queue:receive()
  end, function(ok) assert(ok == (got ~= nil) and not queue:receive(0)) end
end

-- The list is longer than `select` keeps on the C stack. One long string is exported, and one copied.
function scenarios.selecting()
  local list, exported = {}, long("a"):rep(100)
  for i = 1, 20 do list[i] = apolune.channel(1) end
  local copied, from, got = apolune.publish("t", { exported })[1], nil, nil
  return function()
    assert(list[7]:sendwithin(1, { list[3], apolune.channel(), exported, [copied] = long }))
    from, got = apolune.select(list, 1)
  end, function(ok)
    assert(not ok or from == list[7] and got[1] == list[3] and got[3] == exported and got[exported])
    assert(#list[7] == 0 or not ok and list[7]:receive(0)[1] == list[3])
    assert(select(2, apolune.select(list, 0)) == "timeout")
  end
end

-- One module is the new isolate's own, and the other is copied since it has no file.
function scenarios.spawning_with_modules()
  local strings, made = string, { text = "failed" }
  package.loaded.made = made
  return function()
    local isolate = apolune.spawn(function() error(strings.upper(made.text), 0) end)
    local _, message = isolate:join()
    assert(message == "FAILED", message)
    isolate:traceback()
  end, nothing
end

function scenarios.spawning()
  return function()
    local _, result = assert(apolune.spawn(function(list) return { long(list[1]) } end, { "s" }):join())
    assert(result[1] == long "s")
  end, nothing
end

function scenarios.spawning_from_a_snapshot()
  local replies = apolune.channel()
  return function()
    local snapshot = apolune.snapshot({ sandbox_modules = "none" }, function() held = { { replies } } end)
    assert(apolune.spawn({ snapshot = snapshot }, function() held[1][1]:send(1) end):join())
    assert(replies:receive(0) == 1)
  end, nothing
end

-- The limit must hold without the thread that keeps the time.
function scenarios.limiting_time()
  return function()
    local _, message = apolune.spawn({ time_limit = 0.01 }, function() while true do end end):join()
    assert(message == "time limit exceeded", message)
  end, nothing
end

function scenarios.limiting_cpu()
  return function()
    local _, message = apolune.spawn({ cpu_limit = 0.005 }, function() while true do end end):join()
    assert(message == "CPU limit exceeded", message)
  end, nothing
end

function scenarios.accounting()
  local readings = {}
  return function()
    for i = 1, 100 do readings[i] = apolune.usage() end
  end, function()
    local last = apolune.usage()
    for _, each in ipairs(readings) do
      assert(each.allocated <= last.allocated and each.peak_memory <= last.peak_memory)
    end
  end
end

-- The second snapshot meets the ids that the first has left.
function scenarios.writing_heap_snapshots()
  return function()
    for _ = 1, 2 do
      local ok, _, code = apolune.heapsnapshot "/dev/null"
      local out_of_memory <const> = 12
      if not ok then error(code == out_of_memory and "not enough memory" or code, 0) end
    end
  end, nothing
end

-- ---- Buffers ----

-- An operation that fails leaves whole values in the buffer.
function scenarios.using_buffers()
  local channel, stream = apolune.channel(), nil
  local record = { [0] = 0, long "first", key = { long "second", other = 1.5 } }
  return function()
    local buffer = require "apolune.buffer"
    stream = buffer.new { dict = { "key" } }
    stream:put(buffer.encode(record)):encode(record):encode(long(long "ab"))
    assert(stream:decode().key.other == 1.5)
    channel:send(stream)
    stream = channel:receive()
    assert(stream:decode()[1] == long "first" and #stream:decode() == 5000)
    assert(buffer.new():set("a"):putf("%s%q", 1, "b"):get() == 'a1"b"')
    assert(buffer.decode("\x0c\2\x12" .. ("<dd"):pack(1, 2))[1].im == 2)
  end, function()
    while stream and #stream > 0 do assert(stream:decode()) end
  end
end

-- ---- C data ----

function scenarios.using_c_data()
  local made_count, finalized_count = 0, 0
  local function count() finalized_count = finalized_count + 1 end
  return function()
    local ffi = require "apolune.ffi"
    local Pair = ffi.metatype("struct { int list[2]; const char *name; }", { __len = function() return 2 end })
    local pairs = ffi.typeof("$[?]", Pair)(40, { { { 1, 2 }, long "name" }, { list = { 3 } } })
    local frozen = ffi.cast(ffi.typeof("const $ *", Pair), pairs + 1)
    assert(frozen.list[1] == 3 and #frozen == 2 and tostring(ffi.new("int64_t", 3) * 2) == "6LL")
    assert(ffi.new "struct __attribute__((aligned(512))) { int n; }".n == 0)
    ffi.gc(pairs, count)
    made_count = made_count + 1
    local _, message = pcall(ffi.new, "int", pairs)
    assert(message:find "cannot convert", message)
  end, function()
    collectgarbage()
    collectgarbage()
    assert(finalized_count >= made_count)
  end
end

-- The text is all there, or it can be declared again.
function scenarios.declaring_and_calling_c()
  local ffi = require "apolune.ffi"
  local declarations = [[
    enum { FIRST_OF_ALL = 1 };
    typedef struct pair { union { int quotient; }; const int rest; } pair, pairs[2];
    pair divide(int, int) asm("div");
    enum { LAST_OF_ALL = sizeof(pairs) };]]
  local function is_declared(name) return (pcall(function() return ffi.C[name] end)) end
  return function()
    ffi.cdef(declarations)
    assert(ffi.cast("int (*)(int)", function(n) return ffi.C.divide(n, 4).rest end)(7) == 3)
  end, function()
    if not is_declared "FIRST_OF_ALL" then ffi.cdef(declarations) end
    assert(ffi.C.LAST_OF_ALL == 16 and ffi.cast("int (*)(int)", math.abs)(-2) == 2)
  end
end

-- ---- Archives, which archive_test.c has built ----

-- The archive's heap keeps the script of "shapes" for good, with any of its strings that was
-- refused an atom. That would look like a leak, so its functions are compiled before the action.
function scenarios.using_an_archive()
  require "shapes"(1, 1):area()
  return function() assert(require "work"(100, 2) == 10500) end,
    function() assert(require "shapes"(2, 3):area() == 6) end
end

return scenarios
