-- Serialising: the format's bytes, round trips of values made at random, and damaged data.
local apolune = require "apolune"
local buffer = require "apolune.buffer"
local expect = require "support.expect"
local same = require("support.values").same

local function check(value, bytes)
  expect.results(buffer.encode(value))(bytes)
  assert(same(buffer.decode(bytes), value))
end

check(nil, "\0")
check(false, "\1")
check(true, "\2")
check(-2, "\6\xfe\xff\xff\xff")
check(1 << 31, "\x10\0\0\0\x80\0\0\0\0")
check(1.0, "\7\0\0\0\0\0\0\xf0\x3f")
check("ab", "\x22ab")
for length, prefix in pairs { [191] = "\xdf", [192] = "\xe0\0", [8127] = "\xfe\xff", [8128] = "\xff\xe0\x1f\0\0" } do
  check(("x"):rep(length), prefix .. ("x"):rep(length))
end
check({}, "\8")
check({ a = true }, "\9\1\x21a\2")
check({ [0] = true, false }, "\x0a\2\2\1")
check({ [0] = true, a = false }, "\x0b\1\1\2\x21a\1")
check({ true, nil, false }, "\x0c\4\2\0\1")
check({ true, a = {} }, "\x0d\2\1\2\x21a\8")

-- Forms that only another encoder writes.
expect.results(buffer.decode("\x11" .. ("\xff"):rep(8)))(-1)
assert(same(buffer.decode "\x0a\2\0\2", { true }) and same(buffer.decode "\x0c\0", {}))
assert(same(buffer.decode "\9\1\7\0\0\0\0\0\0\xf0\x3f\2", { true }))
expect.results(buffer.encode(buffer.decode "\4\1\0\0\0"), buffer.encode(buffer.decode "\3"))("\5\1\0\0\0\0\0\0\0", "\3")

do -- Dictionaries.
  local Point, finalized = { __index = { x = 0 } }, false
  local Handle = { __gc = function() finalized = true end }
  local options = { dict = { false, "key", "key" }, metatable = { Handle, Point } }
  local b = buffer.new(10, options)
  expect.results(b:encode(setmetatable({ key = "key" }, Point)):tostring())("\x0e\1\9\1\x0f\1\x23key")
  assert(same(b:decode(), setmetatable({ key = "key" }, Point)) and options.dict.key == nil)
  assert(getmetatable(b:encode(setmetatable({}, {})):decode()) == nil)
  assert(getmetatable(b:set("\x0e\0\8"):decode()) == Handle)
  collectgarbage()
  assert(not finalized)
  expect.error("dictionary index 1", b.decode, b:set "\x0f\0")
  expect.error("dictionary index 3", b.decode, b:set "\x0e\2\8")
  expect.error("tag 0x02", b.decode, b:set "\x0e\0\2")
  expect.error("bad options table", buffer.new, { dict = { 1 } })
  expect.error("bad options table", buffer.new, { metatable = true })
end

do -- An error leaves the buffer as it was, so a reader can wait for the rest of a value.
  local b = buffer.new():put "\x0c\3\2"
  expect.error("cannot serialize 'function'", b.encode, b, { ("x"):rep(500), print })
  expect.error("unexpected end of buffer", b.decode, b)
  assert(same(b:put("\1\2"):decode(), { true, false }) and b:decode() == true and #b == 0)
end

do -- Limits.
  local nest = {}
  for _ = 1, 99 do nest = { nest } end
  local deepest = buffer.encode(nest)
  assert(buffer.encode(buffer.decode(deepest)) == deepest)
  expect.error("too deep to serialize", buffer.encode, { nest })
  expect.error("too deep to deserialize", buffer.decode, "\x0c\2" .. deepest)
  nest[1] = nest
  expect.error("too deep to serialize", buffer.encode, nest)

  -- Each of these tables would fit in the input alone. Together they would take 9 MB.
  local ok, message = apolune.spawn({ memory_limit = 2 << 20 }, buffer.decode,
    ("\x0c\xff" .. ("<I4"):pack(10000)):rep(99) .. ("\0"):rep(10000)):join()
  assert(not ok and message:find "unexpected end of buffer", message)

  ok, message = apolune.spawn({ time_limit = 0.01 }, function()
    local tree = {}
    for _ = 1, 90 do tree = { tree, tree } end
    buffer.encode(tree)
  end):join()
  assert(not ok and message:find "time limit", message)
end

for bytes, message in pairs {
  [""] = "unexpected end", ["\6\0"] = "unexpected end", ["\xff\xff\xff\xff\xff"] = "unexpected end",
  ["\9\xff\xff\xff\xff\xff"] = "unexpected end", ["\0\0"] = "left-over data", ["\x13"] = "tag 0x13",
  ["\9\1\0\2"] = "index is nil", ["\9\1\7\0\0\0\0\0\0\xf8\x7f\2"] = "index is NaN", ["\x0f\0"] = "dictionary index 1",
  ["\9\2\x21a\2\x21a\2"] = "duplicate table key", ["\x0d\2\1\2\6\1\0\0\0\2"] = "duplicate table key",
} do
  expect.error(message, buffer.decode, bytes)
end

math.randomseed(19)
local random = math.random
local function scalar()
  local choices = {
    true, false, random(-3, 40), random(0) >> random(0, 63), math.mininteger, random(99) + 0.0, -0.0, random(),
    math.huge, "key" .. random(60), ("long"):rep(random(0, 70)),
  }
  return choices[random(#choices)]
end

local function any(depth)
  if random(0, depth) == 0 then return scalar() end
  local made = {}
  local most = random(12) == 1 and 60 or 4
  local below = most == 4 and depth - 1 or 0
  for i = random(0, 1), random(0, most) do made[i] = any(below) end
  for _ = 1, random(0, most) do made[any(below // 2)] = any(below) end
  for _ = 1, random(0, 2) do made[scalar()] = nil end
  return made
end

local stream, sent, refused_count = buffer.new { dict = { "key1", "key2", "key3" } }, {}, 0
for i = 1, 40 do
  sent[i] = any(3)
  stream:encode(sent[i])
  local bytes = buffer.encode(sent[i])
  assert(same(buffer.decode(bytes), sent[i]))
  local at = random(#bytes)
  expect.error("unexpected end of buffer", buffer.decode, bytes:sub(1, at - 1))
  local damaged = bytes:sub(1, at - 1) .. string.char(random(0, 20)) .. bytes:sub(at + 1)
  local is_accepted, value = pcall(buffer.decode, damaged)
  assert(not is_accepted or same(buffer.decode(buffer.encode(value)), value))
  if not is_accepted then refused_count = refused_count + 1 end
end
for i = 1, #sent do assert(same(stream:decode(), sent[i])) end
assert(#stream == 0 and refused_count > 0)

apolune.publish("serialised", { 1, 2, name = { 0.5 } })
assert(same(buffer.decode(buffer.encode(apolune.shared "serialised")), { 1, 2, name = { 0.5 } }))
