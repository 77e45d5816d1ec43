-- The methods of a buffer that give or take C pointers, and C data that is serialised.
local apolune = require "apolune"
local buffer = require "apolune.buffer"
local expect = require "support.expect"
local ffi = require "apolune.ffi"
local jit = require "support.jit"

do -- Writing and reading in place.
  local b = buffer.new():put "head "
  local room, size = b:reserve(1000)
  assert(ffi.istype("uint8_t *", room) and size >= 1000 and #b == 5)
  ffi.copy(room, "body", 4)
  expect.error("number out of range", b.commit, b, size + 1)
  local contents, length = b:commit(4):skip(1):ref()
  contents[0] = ("E"):byte()
  expect.results(ffi.string(contents, length), b:tostring())("Ead body", "Ead body")
  expect.results(select(2, b:free():ref()), select(2, b:reserve(0)), #b:commit(0))(0, 0, 0)
end

do -- A write through `ref` never reaches a string that the buffer has borrowed.
  local text = ("text"):rep(20)
  local b = buffer.new():set(text)
  expect.error("number out of range", b.commit, b, 1)
  b:ref()[0] = ("n"):byte()
  assert(b:get(4) == "next" and text:sub(1, 4) == "text")
end

do -- `set` keeps C data alive, and copies it only for a write.
  local b, weak = buffer.new(), setmetatable({}, { __mode = "v" })
  local function lend()
    weak[1] = ffi.new("char[8]", "abcdefg")
    b:set(weak[1], 6)
  end
  lend()
  collectgarbage()
  assert(b:skip(1):ref() == ffi.cast("uint8_t *", weak[1]) + 1 and b:get(1) == "b")
  local channel = apolune.channel()
  expect.error("is a buffer that refers to C data", channel.send, channel, b)
  assert(b:put("!"):tostring() == "cdef!" and ffi.string(weak[1]) == "abcdefg")
  expect.error("lent is a buffer that refers to C data", apolune.snapshot, function()
    lent = buffer.new():set(ffi.new "char[4]", 4)
  end)
end

do -- `putcdata` may be given the buffer's own bytes, even if that makes it grow.
  local b = buffer.new():put "-ab":skip(1)
  for _ = 1, 8 do b:putcdata(b:ref()) end
  assert(b:get() == ("ab"):rep(256) and #b:putcdata(ffi.new "char *", 0) == 0)
  expect.error("null pointer", b.putcdata, b, ffi.new "char *", 1)
  expect.error("pointer expected, got string", b.putcdata, b, "text", 4)
  expect.error("pointer expected", b.set, b, ffi.new "int", 4)
end

do -- Machine code sees through a pointer what `put` has just written, and the other way round.
  local b, source = buffer.new(100), ffi.new "uint8_t[1]"
  jit.settle(function()
    local bytes = b:reset():reserve(50)
    bytes[0] = 1
    b:put "A"
    assert(bytes[0] == 65)
    source[0] = 66
    assert(b:set(source, 1):get() == "B")
  end)
end

do -- A buffer stands for a pointer to its contents, and never for one into a string that it borrows.
  local text = ("abc"):rep(20)
  local b = buffer.new():set(text):skip(1)
  assert(ffi.string(b, 3) == "bca" and ffi.cast("uint8_t *", b) == b:ref() and b:ref() == b)
  ffi.fill(b:set(text), 32, 45)
  assert(b:get() == ("-"):rep(32) .. text:sub(33) and text:byte() == 97)
end

do -- Serialising.
  expect.results(buffer.encode(ffi.new("uint64_t", 1)), buffer.decode(buffer.encode(ffi.new("int64_t", -2))))(
    "\x11\1\0\0\0\0\0\0\0", -2)
  local copy = buffer.decode(buffer.encode { "before", ffi.new("complex", 1, -2), ffi.new("complex", 3, 4) })
  expect.results(copy[1], copy[2].re, copy[2].im, copy[3].im, ffi.istype("complex", copy[2]))(
    "before", 1.0, -2.0, 4.0, true)
  for _, value in ipairs { ffi.new "int", ffi.new "void *", ffi.new "complex float", ffi.typeof "int64_t" } do
    expect.error("cannot serialize 'cdata'", buffer.encode, value)
  end
end

do -- Decoding runs out of memory, and the collection takes a complex type that nothing else holds.
  local bytes = buffer.encode { ffi.new("complex", 1, 2), ("x"):rep(1 << 20) }
  local is_stressed = (os.getenv "APOLUNE_OPTIONS" or ""):find "stress" ~= nil
  expect.results(apolune.spawn({ memory_limit = 4 << 20 }, function()
    collectgarbage "stop"
    ffi.sizeof "struct { complex z; }"
    ffi.new("char[?]", 2 << 20)
    local before = apolune.stats()["gc.emergency"]
    local number = buffer.decode(bytes)[1]
    return is_stressed or apolune.stats()["gc.emergency"] > before, ffi.istype("complex", number), number.im
  end):join())(true, true, true, 2.0)
end

expect.results(apolune.spawn({ sandbox = true }, function()
  local b = buffer.new(100)
  for _, name in ipairs { "reserve", "commit", "ref", "putcdata" } do
    assert(select(2, pcall(b[name], b, 1, 1)):find "the sandbox has no C pointers")
  end
  return (select(2, pcall(buffer.decode, "\x12" .. ("\0"):rep(16))))
end):join())(true, "cannot deserialize tag 0x12")
