-- string.pack, packsize and unpack.
local expect = require "support.expect"
local results = expect.results
local pack, packsize, unpack = string.pack, string.packsize, string.unpack

results(pack("<i3 >I2", -2, 258))("\254\255\255\1\2")
results(pack(">f <d", 1, -2))("\63\128\0\0\0\0\0\0\0\0\0\192")
results(pack("c3 z s1 x", "a", "b", "cd"))("a\0\0b\0\2cd\0")
results(pack("<!4 b i8 b Xi2", 1, 2, 3))("\1\0\0\0\2\0\0\0\0\0\0\0\3\0")
results(pack("<I9 i9", -1, -1))(("\255"):rep(8) .. "\0" .. ("\255"):rep(9))
results(packsize("! b i16"), packsize("b c5 j"))(24, 14)
results(unpack("c2 z s1", "..a\0b\0\2cd", 3))("a\0", "b", "cd", 10)
results(unpack("b", "ab", -1))(98, 3)

expect.error("integer overflow", pack, "b", 128)
expect.error("unsigned overflow", pack, "B", -1)
expect.error("integral size (17) out of limits [1,16]", pack, "i17", 1)
expect.error("invalid format option 'y'", pack, "y")
expect.error("missing size for format option 'c'", pack, "c", "")
expect.error("invalid next option for option 'X'", pack, "Xz")
expect.error("alignment not power of 2", pack, "!4 i3", 1)
expect.error("string longer than given size", pack, "c1", "ab")
expect.error("does not fit in given size", pack, "s1", ("a"):rep(256))
expect.error("string contains zeros", pack, "z", "\0")
expect.error("#3 to 'string.pack' (string expected, got nil)", pack, "c3000 z", "")
expect.error("variable-length format", packsize, "s")
expect.error("format result too large", packsize, ("c" .. (1 << expect.by_version(28, 60))):rep(8))
expect.error("data string too short", unpack, "s1", "\3ab")
expect.error("unfinished string for format 'z'", unpack, "z", "ab")
expect.error("initial position out of string", unpack, "", "ab", 4)
expect.error("9-byte integer does not fit into Lua Integer", unpack, "<i9", ("\0"):rep(8) .. "\1")

-- Every integer that fits comes back, and the two byte orders mirror each other.
math.randomseed(3)
for size = 1, 16 do
  for _ = 1, 20 do
    local unused_bits = math.max(64 - 8 * size, 0)
    local unsigned = math.random(0) >> unused_bits
    local signed = unused_bits > 0 and unsigned - (1 << 8 * size - 1) or unsigned
    for format, value in pairs { ["I" .. size] = unsigned, ["i" .. size] = signed } do
      local bytes = pack("<" .. format, value)
      results(unpack("<" .. format, bytes))(value, size + 1)
      results(unpack(">" .. format, bytes:reverse()))(value, size + 1)
    end
  end
end
