-- The example binds zlib, and its stream is one that gzip reads.
local expect = require "support.expect"

local example = os.getenv "APOLUNE_SOURCE_DIR" .. "/examples/zlib.lua"
-- Debian has neither zlib nor libffi for musl.
if expect.is_musl then return end
local zlib = assert(loadfile(example)) "zlib"

local lines = {}
for i = 1, 5000 do lines[i] = "line " .. i * i end
local text = table.concat(lines, "\n")
local packed = zlib.compress(text)
assert(#packed < #text // 2 and zlib.decompress(packed) == text)
assert(zlib.decompress(zlib.compress "") == "")
expect.error("incorrect header check", zlib.decompress, text)
expect.error("the data is cut short", zlib.decompress, packed:sub(1, -10))

local path = os.tmpname()
assert(io.open(path, "wb")):write(packed):close()
local pipe <close> = assert(io.popen("gzip -dc <" .. path))
local unpacked = pipe:read "a"
os.remove(path)
assert(unpacked == text)
