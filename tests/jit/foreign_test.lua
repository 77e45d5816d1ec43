-- Machine code does with C data just what the interpreter does. ir/foreign_test.lua checks that it
-- is inlined.
local jit = require "support.jit"
local ffi = require "apolune.ffi"

ffi.cdef [[
typedef struct { int8_t a; uint8_t b; int16_t c; uint16_t d; int32_t e; uint32_t f; int64_t g; uint64_t h;
  float i; double j; bool k; int l : 5; unsigned m : 11; int64_t n : 33; } Scalars;
int abs(int); float fmaxf(float, float); uint16_t htons(uint16_t); char *strchr(const char *, int);
int snprintf(char *, size_t, const char *, ...); long strtol(const char *, char **, int);
void *bsearch(const void *, const void *, size_t, size_t, int (*)(const int *, const int *));
]]
local C = ffi.C

do -- Every scalar takes every kind of number, whether the load is from memory or from the store.
  local numbers = {0, 1, -1, 127, 128, 255, 256, -129, 32768, 65537, 1 << 31, 1 << 32, math.maxinteger,
                   math.mininteger, 0.0, -0.0, 0.1, -1.9, 300.7, 2^31, 2^62, 2^63, 2^64, -2^63, 1e300, 1 / 0}
  local scalars = ffi.new "Scalars"
  for name in ("abcdefghijklmn"):gmatch "." do
    local store = load(("local s, x = ... s.%s = x return s.%s"):format(name, name))
    local fetch = load(("return (...).%s"):format(name))
    jit.settle(function() fetch(scalars, store(scalars, 1), store(scalars, 1.5)) end)
    for _, number in ipairs(numbers) do
      local expected = jit.interpreted(store, scalars, number)
      assert(store(scalars, number) == expected and fetch(scalars) == expected, name .. " " .. number)
    end
  end
end

do -- Two types with one layout have one key, yet each keeps its metatype and converts only to itself.
  local First = ffi.metatype("struct { int n; }", {__index = {name = "first"}})
  local Second = ffi.metatype("struct { int n; }", {__index = {name = "second"}})
  local holder, first, second = ffi.new(ffi.typeof("struct { $ *p; }", First)), First(1), Second(2)
  local function name_of(value) return value.name end
  local function hold(value) holder.p = value return ffi.istype(First, value) end
  jit.stays(function() assert(name_of(first) == "first" and name_of(second) == "second" and hold(first)) end)
  jit.stays(function() assert(pcall(hold, first)) end)
  jit.leaves(function() assert(not pcall(hold, second)) end)
end

do -- A store through one pointer is seen through another, even if the object is new.
  local function probe(aliases, other)
    local pair = ffi.new("int[2]", 1, 2)
    local pointer = aliases and pair + 1 or other
    pointer[0] = 7
    ffi.cast("uint8_t *", ffi.cast("uintptr_t", pair))[0] = 9
    return pair[0] * 10 + pair[1]
  end
  local kept = ffi.new "int[1]"
  local other = kept + 0
  jit.stays(function() assert(probe(true, other) == 97 and probe(false, other) == 92) end)
end

do -- A field can change, even if on another path the same bytes are a boxed number, which cannot.
  local Boxed, Record = ffi.typeof "int64_t", ffi.typeof "struct { int64_t n; }"
  local function probe(is_boxed, holder, name)
    local data
    if is_boxed then data = Boxed(1) else data = Record(1) end
    holder.data = data
    holder[name].n = 7
    return is_boxed or data.n
  end
  local holder = {data = false, other = Record()}
  -- The arguments must not be constants, or inlining would leave only one path.
  local cases = {{false, "data", 7}, {true, "other", true}}
  jit.settle(function()
    for _, case in ipairs(cases) do assert(probe(case[1], holder, case[2]) == case[3]) end
  end)
end

do -- An exit makes a temporary, whose type has its methods. A finalizer is never skipped.
  local finalized, methods = 0, {}
  local Point = ffi.metatype("struct { float x; int16_t y; }", methods)
  methods.__index = {sum = function(p) return p.x + p.y end}
  local log = {n = 0}
  local function probe(number)
    local point = Point(1.5, -2)
    log.n = log.n + 1
    if number + 1 < 2 then return point end
    return point:sum()
  end
  jit.stays(function() assert(probe(1) == -0.5) end)
  jit.leaves(function()
    local point = probe(0.5)
    collectgarbage()
    assert(ffi.istype(Point, point) and point:sum() == -0.5 and ffi.sizeof(point) == 8)
  end)
  methods.__gc = function() finalized = finalized + 1 end
  for _ = 1, 5 do probe(1) end
  collectgarbage()
  assert(finalized == 5)
end

do -- Results are narrowed, varargs are passed, and `errno` is the isolate's.
  local text = ffi.new "char[32]"
  local function convert(digits)
    ffi.errno(0)
    return C.strtol(digits, nil, 10), ffi.errno()
  end
  jit.settle(function()
    assert(C.abs(-5) == 5 and C.fmaxf(1, 2.5) == 2.5 and C.htons(0x11234) == 0x3412)
    assert(C.strchr("text", 120)[1] == 116 and C.strchr("text", 1) == nil)
    assert(C.snprintf(text, 32, "%ld %.1f %s", 7, 0.5, "up") == 8 and ffi.string(text) == "7 0.5 up")
    assert(select(2, convert "12") == 0 and select(2, convert(("9"):rep(30))) == 34)
  end)
end

do -- A pointer with extra alignment has C's operators too, which come before its metatype's.
  local Item = ffi.metatype("struct { int n; }", {__add = function() end, __eq = function() return true end})
  local items = ffi.new(ffi.typeof("$[2]", Item))
  local second, aligned = items + 1, ffi.new(ffi.typeof("$ * __attribute__((aligned(32)))", Item), items)
  assert(ffi.alignof(aligned) == 32)
  local function probe(pointer) return pointer + 1, pointer == second end
  jit.settle(function()
    local following, is_second = probe(aligned)
    assert(following - items == 1 and not is_second)
  end)
end

-- ---- Callbacks ----

local has_libffi, compare = pcall(ffi.cast, "int (*)(const int *, const int *)", print)
if not has_libffi then return assert(compare:find "libffi", compare) end

local Pair = ffi.typeof "struct { double x, y; }"
local items, state = ffi.new("int[4]", 1, 3, 5, 7), {n = 0}

-- With no items, `bsearch` does not call back. So the call is direct, and the values are in registers.
local function find(count, wanted)
  local pair, before = Pair(count, 0.5), state.n
  local found = C.bsearch(ffi.new("int[1]", wanted), items, count, 4, compare)
  return found ~= nil and ffi.cast("int *", found) - items, pair.x + pair.y, state.n - before
end
local function inlines_find(count, wanted)
  local position, sum, call_count = find(count, wanted)
  return position, sum, call_count
end

local function warm_up() jit.stays(function() assert(select(2, inlines_find(0, 5)) == 0.5) end) end

local function grow_stack(depth) return depth > 0 and 1 + grow_stack(depth - 1) or 0 end

do -- The callback sees the caller's frames, and may collect, move the stack and call C itself.
  compare:set(function(key, item)
    state.n = state.n + 1
    local name, pair = debug.getlocal(3, 3)
    assert(debug.getinfo(2, "S").what == "C" and name == "pair" and pair.y == 0.5)
    assert(debug.getinfo(4, "f").func == inlines_find)
    collectgarbage()
    assert(grow_stack(300) == 300 and find(0, 1) == false)
    return key[0] - item[0]
  end)
  warm_up()
  jit.leaves(function()
    local position, sum, call_count = inlines_find(4, 1)
    assert(position == 0 and sum == 4.5 and call_count >= 2)
  end)
end

do -- An error leaves through the C function, whether it is from the first callback or a later one.
  for failing = 1, 2 do
    local fails = load([[local C, items, compare = ...
      return function(count) return (C.bsearch(items, items, count, 4, compare)) end]],
      "=" .. failing)(C, items, compare)
    compare:set(function()
      state.n = state.n + 1
      if state.n == failing then error(state) end
      return -1
    end)
    jit.settle(fails, 0)
    state.n = 0
    assert(select(2, pcall(fails, 4)) == state and fails(0) == nil)
  end
end
compare:free()

do -- A pointer is compared with a string by address, even if its metatype has an order of its own.
  local Ordered = ffi.metatype("struct { char letter; }", {__lt = function() return true end})
  local text = "text"
  local pointer = ffi.cast(ffi.typeof("const $ *", Ordered), text)
  local function is_before(a, b) return a < b end
  jit.settle(function() assert(not is_before(pointer, text) and is_before(pointer - 1, text)) end)
end
