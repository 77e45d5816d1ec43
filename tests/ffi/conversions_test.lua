-- Values on their way between Lua and C, and initialisers.
local ffi = require "apolune.ffi"
local expect = require "support.expect"

local function through(type, value) return ffi.new(type .. "[1]", value)[0] end
local function items(array, count)
  local list = {}
  for i = 1, count do list[i] = array[i - 1] end
  return table.unpack(list)
end

do -- Integers are stored as `string.pack` would store their low bytes, and come back as Lua's own.
  math.randomseed(19)
  local formats = { int8_t = "i1", uint8_t = "I1", int16_t = "i2", uint16_t = "I2", int32_t = "i4",
                    uint32_t = "I4", int64_t = "i8", uint64_t = "I8" }
  for type, format in pairs(formats) do
    local cell = ffi.new(type .. "[1]")
    for _ = 1, 20 do
      local value = math.random(0) >> math.random(0, 63)
      local bytes = string.pack("i8", value):sub(1, ffi.sizeof(type))
      cell[0] = value
      expect.results(cell[0], ffi.string(cell, #bytes))(string.unpack(format, bytes), bytes)
    end
  end
end

do -- Floats lose their fractions, and booleans are 0 and 1.
  expect.results(through("int", -2.9), through("uint8_t", 257.5), through("double", 3))(-2, 1, 3.0)
  expect.results(through("uint64_t", 2 ^ 63 + 2048), through("int64_t", 0 / 0))(
    math.mininteger + 2048, math.mininteger)
  expect.results(through("float", 0.1))((string.unpack("f", string.pack("f", 0.1))))
  expect.results(through("bool", 0), through("bool", 0.5), through("int", true))(false, true, 1)
  expect.results(through("double", ffi.new("uint64_t", -1)))(2.0 ^ 64)
  expect.error("cannot convert 'string' to 'int'", through, "int", "1")
  expect.error("cannot convert 'nil' to 'double'", through, "double", nil)
  expect.error("cannot convert 'long double' to a Lua value", function() return ffi.new "long double[1]"[0] end)
end

do -- Bit fields keep to their own bits, wherever those lie.
  local widths, fields = { 3, 64, 1, 17, 7, 33 }, {}
  for i, width in ipairs(widths) do
    fields[i] = ("%s f%d : %d;"):format(i % 2 == 0 and "int64_t" or "uint64_t", i, width)
  end
  local record, model = ffi.new("struct __attribute__((packed)) {" .. table.concat(fields) .. "}"), {}
  for _ = 1, 40 do
    local i, value = math.random(#widths), math.random(0)
    local sign = i % 2 == 0 and 1 << widths[i] - 1 or 0
    record["f" .. i], model[i] = value, ((value & (1 << widths[i]) - 1) ~ sign) - sign
    for j = 1, #widths do assert(record["f" .. j] == (model[j] or 0)) end
  end
  expect.results(ffi.new("struct { bool on : 1; }", 2).on)(true)
  expect.results(ffi.offsetof("struct { int a : 10, b : 3; }", "b"))(0, 10, 3)
end

do -- A pointer may gain qualifiers and change its sign, and needs a cast for anything else.
  local numbers, text = ffi.new("int[2]", 5, 6), "text"
  assert(through("const unsigned *", numbers)[1] == 6 and through("void *", numbers) == numbers)
  assert(ffi.string(through("const char *", text)) == text and through("int *", nil) == nil)
  expect.error("cannot convert 'int [2]' to 'char *'", ffi.new, "char *", numbers)
  expect.error("cannot convert 'const int *' to 'int *'", ffi.new, "int *", ffi.cast("const int *", numbers))
  expect.error("cannot convert 'int **' to 'const int **'", ffi.new, "const int **", ffi.new "int **")
  expect.error("cannot convert 'string' to 'char *'", ffi.new, "char *", text)
  expect.error("cannot convert 'number' to 'void *'", ffi.new, "void *", 8)
  expect.error("cannot convert 'table' to 'void *'", ffi.cast, "void *", {})
  assert(ffi.cast("int *", ffi.cast("uintptr_t", numbers) + 4)[0] == 6)
  local file = io.tmpfile()
  assert(ffi.cast("void *", file) ~= nil and file:close() and ffi.cast("void *", file) == nil)
end

do -- The bytes of a short string last as long as any equal string does.
  local kept = { [("ab"):rep(3)] = true }
  local pointer = ffi.cast("const char *", next(kept))
  assert(pointer == ffi.cast("const char *", ("aba" .. "bab"):lower()))
end

do -- Arrays.
  expect.results(items(ffi.new("int[3]", 7), 3))(7, 7, 7)
  expect.results(items(ffi.new("int[3]", 7, 8), 3))(7, 8, 0)
  expect.results(items(ffi.new("int[3]", { 7 }), 3))(7, 7, 7)
  expect.results(items(ffi.new("int[3]", { [0] = 7, 8 }), 3))(7, 8, 0)
  expect.results(items(ffi.new("int[?]", 3, { 7 }), 3))(7, 0, 0)
  expect.results(items(ffi.new("int[?]", 2, ffi.new("int[2]", 1, 2)), 2))(1, 2)
  expect.results(ffi.string(ffi.new("char[3]", "abcdef"), 3), ffi.string(ffi.new("char[?]", 9, "ab")))("abc", "ab")
  expect.results(ffi.sizeof(ffi.new("short[?]", 5)), ffi.sizeof("short[?]", 6), ffi.sizeof "void")(10, 12, nil)
  assert(ffi.sizeof("char[" .. 2 ^ 4 .. "]") == 16)
  expect.error("cannot convert 'const int [2]'", ffi.new, "int[2]", ffi.new "const int[2]")
  expect.error("too many initializers for 'int [2]'", ffi.new, "int[2]", 1, 2, 3)
  expect.error("too many initializers", ffi.new, "int[?]", 1, { 1, 2 })
  expect.error("too many initializers", ffi.new, "struct { int n, a[?]; }", 1, 0, { 1, 2 })
  expect.error("too many initializers", ffi.new, "int", 1, 2)
  -- An element that has no length takes none of a string.
  assert(ffi.new("struct { char rows[1][0]; int after; }", { rows = { "text" } }).after == 0)
  expect.error("needs a length", ffi.new, "int[?]")
  expect.error("negative or too large", ffi.new, "int[?]", -1)
  expect.error("negative or too large", ffi.new, "int[?]", 1 << 30)
  expect.error("the size of 'void' is unknown", ffi.new, "void")
end

do -- Structs and unions.
  ffi.cdef "typedef struct { int a; union { int b; struct { short c, d; }; }; struct { int x, y; } e; } Nest;"
  local function parts(nest) return nest.a, nest.c, nest.d, nest.e.x, nest.e.y end
  local nest = ffi.new("Nest", 1, 2, { 3, 4 })
  expect.results(parts(nest))(1, 2, 0, 3, 4)
  expect.results(parts(ffi.new("Nest", nest)))(1, 2, 0, 3, 4)
  expect.results(parts(ffi.new("Nest", { c = 5, d = 6, e = { y = 7 }, other = 8 })))(0, 5, 6, 0, 7)
  expect.results(parts(ffi.new("Nest", { b = 5, d = 6 })))(0, 5, 0, 0, 0)
  nest.e = { 9 }
  expect.results(parts(nest))(1, 2, 0, 9, 0)
  expect.error("too many initializers", ffi.new, "union { int a, b; }", 1, 2)
  expect.error("cannot convert 'number' to 'struct", ffi.new, "Nest", 1, 2, 3)
  local cycle = {}
  cycle[1] = cycle
  expect.error("cannot convert 'table' to 'int'", ffi.new, "int[1][1]", cycle)
end

do -- Complex numbers and vectors.
  local holder = ffi.new("struct { complex float z; int v __attribute__((vector_size(16))); }", 2, 7)
  expect.results(holder.z.re, holder.z.im, holder.v[3])(2.0, 0.0, 7)
  holder.z = ffi.new("complex", 1.5, -2)
  expect.results(tostring(holder.z), tonumber(holder.z))("1.5-2i", 1.5)
  expect.error("constant location", function() holder.z.re = 0 end)
  expect.error("constant location", function() holder.v[0] = 0 end)
end

do -- Data is as aligned as its type asks.
  for _, alignment in ipairs { 16, 32, 4096 } do
    local data = ffi.new(("struct __attribute__((aligned(%d))) { int n, a[?]; }"):format(alignment), 2, 5)
    assert(ffi.cast("uintptr_t", data) % alignment == 0 and data.n == 5 and data.a[1] == 0)
    assert(ffi.sizeof(data) == ffi.sizeof(ffi.typeof(data), 2))
  end
end

do -- Bytes.
  local bytes = ffi.new "char[8]"
  ffi.fill(bytes, 7, 46)
  ffi.copy(bytes + 1, "abcdef", 2)
  assert(ffi.string(bytes) == ".ab...." and ffi.string(nil, 0) == "")
  ffi.copy(bytes, "xy")
  assert(ffi.string(bytes, ffi.new("size_t", 4)) == "xy\0.")
  expect.error("shorter than the length", ffi.copy, bytes, "ab", 4)
  expect.error("the length is negative", ffi.fill, bytes, -1)
  expect.error("the pointer is null", ffi.string, nil)
  expect.error("cannot convert 'string' to 'void *'", ffi.fill, "text", 1)
  expect.error("cannot convert 'const char *'", ffi.copy, ffi.cast("const char *", bytes), "")
end

do -- Questions about types and the system.
  assert(ffi.istype("Nest", ffi.new "const Nest *") and not ffi.istype("Nest *", ffi.new "Nest"))
  assert(ffi.istype("int[2]", ffi.new "const int[2]") and not ffi.istype("int[3]", ffi.new "int[2]"))
  assert(not ffi.istype("void *", ffi.new "int *") and not ffi.istype("int", 1))
  assert(ffi.typeof(ffi.new "Nest") == ffi.typeof "Nest" and ffi.offsetof("Nest", "lost") == nil)
  expect.results(ffi.offsetof("Nest", "d"), ffi.alignof "double")(6, 8)
  expect.results(ffi.os, ffi.abi "64bit", ffi.abi "win")("Linux", true, false)
  assert(ffi.arch == "x64" or ffi.arch == "arm64")
  ffi.errno(7)
  expect.results(ffi.errno(0), ffi.errno())(7, 0)
end
