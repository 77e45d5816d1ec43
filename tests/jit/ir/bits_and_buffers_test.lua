-- What the functions of `apolune.bit` and the methods of a buffer become.
local ir = require "support.ir"
local bit = require "apolune.bit"
local buffer = require "apolune.buffer"

local function inlined(subject, ...) return ir.of(subject, ...):calls_nothing() end
local band, bxor, rshift = bit.band, bit.bxor, bit.rshift

inlined(function(x) return bit.tobit(x), bit.bnot(x), (bit.bswap(x)) end, 1):has "SWAP_BYTES":lacks "HELPER"
inlined(function(x, n) return bit.lshift(x, n), bit.arshift(x, n), (bit.rshift(x, n)) end, 1, 2):lacks "HELPER"
inlined(function(x, n) return bit.rol(x, n), bit.ror(x, n), (bit.bor(x, n, 4)) end, 1, 2):lacks "HELPER"
inlined(function(x) return (band(x + 0.5, 255)) end, 1.5):has "FLOAT_ADD":lacks "TRUNCATE"
inlined(function(x) return (bit.tohex(x)) end, 1):has "HELPER BIT_TOHEX"

-- Results that cannot be negative need no sign, and a chain extends only its last.
inlined(function(x) return (band(rshift(x + 1, 8), 255)) end, 1):lacks "SHIFT_SIGNED"
inlined(function(x) return (bxor(bxor(bxor(x + 1, 3), x), 5)) end, 1):count("SHIFT_SIGNED", 1)

local b = buffer.new()
inlined(function(out) out:reset():put("GET ", "/index.html") end, b):has "STORE *Buffer.end"
  :lacks("WRITE_TEXT", "BUFFER_MAKE_ROOM").all:has "HELPER BUFFER_MAKE_ROOM"
inlined(function(out, s, n) out:reset():put(s, n) end, b, "text", 1):count("HELPER WRITE_TEXT", 2)
inlined(function(out, n) out:reset():putf("%04d", n) end, b, 1):has("HELPER BUFFER_FORMAT", "HELPER BUFFER_RESET")
inlined(function(out) return #out end, b):has "Buffer.start":lacks("HELPER", "OPERATE")
inlined(function(out) return (out:set("text"):skip(1):get(2)) end, b)
  :has("HELPER BUFFER_SET", "HELPER BUFFER_SKIP", "HELPER BUFFER_GET")
inlined(function(out) return (out:tostring()) end, b):has "HELPER BUFFER_TOSTRING"

-- A site that has met what the forms leave out makes an ordinary call.
ir.of(function(out, n) out:reset():putf("%q", n) end, b, 1):has "CALL_C":lacks "BUFFER_FORMAT"
ir.of(function(out, other) out:reset():put(other) end, b, buffer.new()):has "CALL_C"
