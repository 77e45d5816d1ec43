-- Binary chunks of Lua 5.5.
local expect = require "support.expect"

local source = [[
global <const> *
local function hidden(...t) return t.n + t[1] end
local function real(a, ...t) t[1] = a if a then return ... end end
global defined = -0x10000000000
local sum = 0
for i = 1, 3 do sum = sum + (1 << i) + (i >> 1) end
for _, v in ipairs { 0.5, 2 } do sum = sum + v end
]] .. ("\n"):rep(200) .. [[
return hidden(5, 6), sum, defined, ("text"):upper(), debug.getinfo(1, "l").currentline, real("text", 1)]]

-- What the `luac` of PUC Lua 5.5.0 makes of that, from its standard input, on a little-endian machine.
local theirs = ([[
  1b4c7561550019930d0a1a0a0488a9ffff04785634120888a9ffffffffffff0800000000002877c001000000010b3700530000004f000000
  cf800000038100008b010000d28100000f0000020181ff7f810100800102018081020080ca01040020030580af828010220302062e010606
  a1030580af028011220106072e030706c98104008b010002130280005400000083820100018300804e020200c4010205cb01010022010207
  2e010706cc010002cd010200b6010000800100000102028081820280c4010302000202008b0200000303020014030605440302028b030006
  8e0307070104008083040400c40303028e03070900040100830402000105008044040300c6810001c68101010a0408646566696e65640003
  bfffffffff7f04076970616972730013000000000000e03f04057465787400040675707065720004066465627567000408676574696e666f
  0004026c00040c63757272656e746c696e6500010100000202020001030900005300000083000000d10000010101008051010002a2000102
  ae000206c6000201c60001010104026e000000073d737464696e000900000000000000000000010274000109000303010203080053000000
  010100809000020042000000b8000080508101004601000047010100000000000a08000000000000000000020261000008000b010800000a
  3701010101000000010100000000000000000000000001000000000000000000000000800000000000000000000000000000000000000000
  0100000022000000d00000000b0768696464656e000237057265616c0003370473756d0008370c28666f7220737461746529000b1500100b
  150269000c1400101c2200101c2200101c22025f001d1f0276001d1f01055f454e5600
]]):gsub("%s", ""):gsub("..", function(digits) return string.char(tonumber(digits, 16)) end)

local function check(chunk, line)
  local f = assert(load(chunk, "=chunk", "b", setmetatable({}, { __index = _G })))
  expect.results(f())(7, 18.5, -0x10000000000, "TEXT", line, "text")
  return f
end

-- It runs, and we write the very same bytes, whether from the text or from the chunk.
assert(string.dump(check(theirs, 208)) == theirs)
assert(string.dump(load(source, "=stdin")) == theirs)
check(string.dump(load(source), true), -1)

-- A reader is asked for no more than the chunk.
local position = 0
check(function()
  position = position + 1
  return assert(position <= #theirs) and theirs:sub(position, position)
end, 208)

local function refuses(reason, chunk)
  expect.results(load(chunk, "=chunk", "b"))(nil, "chunk: bad binary format (" .. reason .. ")")
end
refuses("version mismatch: it is for Lua 5.4", "\27Lua\x54" .. theirs:sub(6))
refuses("int format mismatch", theirs:sub(1, 13) .. "?" .. theirs:sub(15))
for length = 1, #theirs - 1 do refuses("truncated chunk", theirs:sub(1, length)) end

-- A string that two functions have is written once, and then named by its number.
local shared = string.dump(load "return 'shared', function() return 'shared' end", true)
assert(select(2, shared:gsub("shared", "")) == 1)
refuses("invalid string index", (shared:gsub("\4\0\1", "\4\0\2")))

-- Integers take from one byte to ten.
for shift = 0, 63 do
  for _, n in ipairs { 1 << shift, -(1 << shift), (1 << shift) - 1, ~(1 << shift) } do
    expect.results(load(string.dump(load(("return ({ x = 0x%x }).x"):format(n))))())(n)
  end
end

-- A constructor's position outgrows its field, and its batches shrink as the registers run out.
for _, local_count in ipairs { 1, 100, 190 } do
  local text = "local a" .. (", a"):rep(local_count - 1) .. " return { " .. ("true, "):rep(1100) .. "'last' }"
  local list = load(string.dump(load(text)))()
  assert(#list == 1101 and list[1101] == "last")
end

-- The verifier knows the new instructions. Each of these has one function, whose code starts here.
local CODE_START = 49
local function with_word(text, index, change)
  local chunk, at = string.dump(load(text)(), true), CODE_START + 4 * index
  return chunk:sub(1, at - 1) .. ("<I4"):pack(change((("<I4"):unpack(chunk, at)))) .. chunk:sub(at + 4)
end
local function with_name(number) return function(word) return word & 0x7fff | number << 15 end end
local defining = "return function() global a = 0.5 end"
expect.error("global '?' already defined", load(with_word(defining, 2, with_name(0)), "=chunk", "b", { a = 1 }))
refuses("damaged chunk: constant of the wrong type", with_word(defining, 2, with_name(2)))
refuses("damaged chunk: constant out of range", with_word(defining, 2, with_name(3)))
refuses("damaged chunk: code disagrees with the parameters",
  with_word("return function(t, k) return t[k] end", 0, function(word) return word & ~0x7f | 81 end))
refuses("damaged chunk: broken loop",
  with_word("return function() for i = 1, 2 do local x = 1 end end", 4, function(word) return word - (1 << 7) end))
