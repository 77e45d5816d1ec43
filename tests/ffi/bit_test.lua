-- `apolune.bit` works on all 64 bits of a boxed number, as Lua's operators do on an integer.
local bit = require "apolune.bit"
local expect = require "support.expect"
local ffi = require "apolune.ffi"

local signed, unsigned = ffi.typeof "int64_t", ffi.typeof "uint64_t"
local models = {
  bnot = function(x) return ~x end,
  bswap = function(x) return (string.unpack("<i8", string.pack(">i8", x))) end,
  band = function(x, y) return x & y end,
  bor = function(x, y) return x | y end,
  bxor = function(x, y) return x ~ y end,
  lshift = function(x, y) return x << y % 64 end,
  rshift = function(x, y) return x >> y % 64 end,
  arshift = function(x, y) return x < 0 and ~(~x >> y % 64) or x >> y % 64 end,
  rol = function(x, y) return x << y % 64 | x >> 64 - y % 64 end,
  ror = function(x, y) return x >> y % 64 | x << 64 - y % 64 end,
}

math.randomseed(19)
for name, model in pairs(models) do
  -- It meets plain integers first, so that machine code has inlined it.
  local action = load(("local bit = ... return function(x, y) return (bit.%s(x, y)) end"):format(name))(bit)
  for i = 1, 5 do action(i, i) end
  for i = 1, 10 do
    local x, y, type = math.random(0), math.random(0), i % 2 == 0 and signed or unsigned
    local result = action(type(x), y)
    assert(result == model(x, y) and ffi.istype(type, result), name)
  end
end

expect.results(tostring(bit.band(-1, signed(1 << 40), unsigned(-1))))("1099511627776ULL")
expect.results(bit.tobit(unsigned(-2)), bit.lshift(1, signed(33)))(-2, 2)
expect.results(bit.tohex(signed(-2)), bit.tohex(signed(171), -4))("fffffffffffffffe", "00AB")
expect.error("number expected, got cdata", bit.band, 1, ffi.new "void *")
