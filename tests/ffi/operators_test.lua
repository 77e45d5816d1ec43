-- What Lua's operators and standard functions do with C data.
local ffi = require "apolune.ffi"
local expect = require "support.expect"

ffi.cdef [[
  enum colour { RED, GREEN = 5 };
  struct item { static const int LIMIT = 3; int n; const int fixed; int list[2]; enum colour colour; int &alias; };
  struct opaque;
]]

do -- Fields and elements. An aggregate is read as a reference, which keeps its holder's const.
  local target = ffi.new("int[1]", 4)
  local item = ffi.new("struct item", { n = 1, fixed = 2, alias = target })
  local list, pointer, frozen = item.list, ffi.cast("struct item *", item), ffi.cast("const struct item *", item)
  list[1], pointer.n, item.alias = 9, 8, 7
  expect.results(item.list[1.0], pointer[0].n, target[ffi.new "int"], item.LIMIT, ffi.typeof(item).LIMIT)(9, 8, 7, 3, 3)
  for _, write in ipairs {
    function() item.fixed = 0 end, function() item.LIMIT = 0 end, function() frozen.n = 0 end,
    function() frozen.list[0] = 0 end, function() pointer[0] = item end,
  } do
    expect.error("attempt to write to constant location", write)
  end
  expect.error("operators_test.lua:23: 'struct item' has no member named 'lost'", function() return item.lost end)
  expect.error("'struct item' has no member named 'lost'", function() pointer.lost = 1 end)
  expect.error("'struct item' cannot be indexed with a number value", function() return item[0] end)
  expect.error("the size of 'struct opaque' is unknown", function() return ffi.new "struct opaque *"[0] end)

  item.colour = "GREEN"
  assert(item.colour == 5 and item.colour == "GREEN" and item.colour > "RED" and item.colour ~= "BLUE")
  expect.results(tonumber(item.colour), tostring(item.colour))(5, "cdata<enum colour>: 5")
  expect.error("cannot convert 'string' to 'enum colour'", function() item.colour = "BLUE" end)
end

do -- Pointers.
  local array = ffi.new("short[4]", 1, 2, 3, 4)
  local last = 3 + array
  expect.results(last[0], last[-1], (last - 2)[0], last - array, array - last)(4, 3, 2, 3, -3)
  assert(array < last and last <= last + 0 and last - 3 == array and ffi.cast("char *", array) == array)
  local text = "text"
  assert(ffi.cast("char *", text) == text and ffi.cast("void *", io.stdout) == io.stdout and array ~= text)
  expect.error("attempt to perform arithmetic on a cdata value (upvalue 'last')", function() return last + last end)
  expect.error("attempt to perform arithmetic", function() return ffi.new "void *" + 1 end)
  expect.error("attempt to perform arithmetic", function() return last - ffi.new "int[1]" end)
  expect.error("attempt to compare two cdata values", function() return last < ffi.new "int[1]" end)
  expect.error("attempt to get length of a cdata value", function() return #array end)
  expect.error("attempt to call a cdata value", array)
  expect.error("attempt to concatenate a cdata value", function() return "" .. array end)
end

do -- A null pointer equals nil, but is not nil: it is true, and a key of its own.
  local null = ffi.new "void *"
  assert(null == nil and nil == null and null and not rawequal(null, nil) and null ~= false and null ~= 0)
  assert(({ [null] = 1 })[ffi.new "void *"] == nil and ffi.new "int[1]" ~= nil and ffi.new "struct item" ~= nil)
  expect.results(type(null), type(ffi.typeof(null)), tonumber(null), getmetatable(null))("cdata", "cdata", nil, nil)
  expect.results(tostring(null), tostring(ffi.typeof(null)))("cdata<void *>: NULL", "ctype<void *>")
  expect.error("table expected, got cdata", rawget, null, 1)
end

do -- Boxed numbers compute as C's 64-bit integers, and stay boxed.
  local signed, unsigned = ffi.typeof "int64_t", ffi.typeof "uint64_t"
  local function texts(...)
    local list = { ... }
    for i, value in ipairs(list) do list[i] = tostring(value) end
    return table.concat(list, " ")
  end
  local n, large = signed(-7), unsigned(-1)
  assert(texts(n / 2, n % 2, n // 2, n ^ 3, -n, n + 0.9, ffi.new("char", 2) * 4)
         == "-3LL -1LL -4LL -343LL 7LL -7LL 8LL")
  assert(texts(n & 0xff, ~n, large >> 60, large / 2, n + unsigned(8))
         == "249LL 6LL 15ULL 9223372036854775807ULL 1ULL")
  for _, undefined in ipairs { n / 0, n % 0, signed(math.mininteger) / -1, signed(0) ^ -1 } do
    assert(undefined == math.mininteger)
  end
  assert(n == -7 and -7.0 == n and n < 0 and large > 0 and large == -1 and n ~= "-7" and n ~= nil)
  expect.results(tonumber(n), tonumber(large), tonumber(ffi.new("float", 1.5)))(-7, 2.0 ^ 64, 1.5)
  expect.results(("%d %x"):format(n, unsigned(255)), ("ab"):rep(signed(2)), math.type(n))("-7 ff", "abab", nil)
end

do -- No program can reach the insides of C data, or change what it does.
  local type = ffi.typeof "struct item"
  expect.results(debug.getmetatable(type), debug.getuservalue(type, 1))(nil, nil)
  expect.results(debug.setuservalue(type, 0, 1))(nil)
  expect.error("cannot set the metatable of C data", debug.setmetatable, type(), {})
end
