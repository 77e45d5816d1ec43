-- Binary chunks that are truncated, foreign or damaged say which.
local expect = require "support.expect"

local function refused(reason, chunk)
  expect.results(load(chunk, "=chunk"))(nil, "chunk: bad binary format (" .. reason .. ")")
end

local function replace(chunk, at, bytes) return chunk:sub(1, at - 1) .. bytes .. chunk:sub(at + #bytes) end

local sample = string.dump(load([[
  local total, names = 0.5, { "one", "two", n = 2, ... }
  for i = 1, #names do total = total + i * 3 end
  for _, name in next, names do total = name == "one" and total - 1 or total end
  return (function(more) return total .. more end)("!")]], "=sample"))
expect.results(load(sample)())("8.5!")

for size = 1, #sample - 1 do refused("truncated chunk", sample:sub(1, size)) end
expect.results(load(sample:sub(1, 9)))(nil, "binary string: bad binary format (truncated chunk)")

refused("version mismatch: it is for Lua 5.1", "\27Lua\x51\0\1\4\8\4\8\0")
refused("version mismatch: it is for Lua 5.3", replace(sample, 5, "\x53"))
refused("not a binary chunk of " .. _VERSION .. ": it is for LuaJIT", "\27LJ\2\10")
refused("not a binary chunk", "\27[0m text")
refused("format mismatch", replace(sample, 6, "\1"))
refused("corrupted chunk", (sample:gsub("\r\n", "\n", 1)))
refused(expect.by_version("lua_Integer", "Lua integer") .. " size mismatch",
  replace(sample, expect.by_version(14, 23), "\4"))
refused(expect.by_version("integer", "Lua integer") .. " format mismatch",
  replace(sample, expect.by_version(16, 24), (">j"):pack(0x5678)))

local HEADER_BYTES, REGISTER_COUNT_AT = expect.by_version(31, 40), expect.by_version(38, 46)

-- A stripped main function with two registers, the constant 1.5 and these instructions.
local function assemble(...)
  local words = { ... }
  local code, constant = ("I4"):rep(#words):pack(...), ("Bn"):pack(0x13, 1.5)
  return sample:sub(1, HEADER_BYTES) .. expect.by_version(
    "\0\x80\x80\x80\0\0\2" .. string.char(0x80 + #words) .. code .. "\x81" .. constant .. ("\x80"):rep(6),
    "\0\0\0\0\0\2" .. string.char(#words) .. "\0" .. code .. "\1" .. constant .. ("\0"):rep(8))
end

local function word(opcode, a, b, c) return opcode | a << 7 | (b or 0) << 16 | (c or 0) << 24 end
local function wide(opcode, a, operand) return opcode | a << 7 | operand << 15 end
local function jump(distance) return 56 | (distance + 0xffffff) << 7 end
local MOVE, LOADK, GETUPVAL, GETFIELD, NEWTABLE, ADD, MMBIN, TEST = 0, 3, 9, 14, 19, 34, 46, 66
local CALL, FORLOOP, FORPREP, SETLIST, CLOSURE, VARARG, EXTRAARG = 68, 73, 74, 78, 79, 80, expect.by_version(82, 84)
local RETURN = word(72, 0)

expect.results(load(assemble(wide(LOADK, 0, 0), RETURN))())(1.5)

local function damaged(fault, ...) refused("damaged chunk: " .. fault, assemble(...)) end
damaged("unknown instruction", word(100, 0), RETURN)
damaged("register out of range", word(MOVE, 0, 2), RETURN)
damaged("register out of range", word(CALL, 0, 3, 1), RETURN)
damaged("constant out of range", wide(LOADK, 0, 1), RETURN)
damaged("constant of the wrong type", word(GETFIELD, 0, 0, 0), RETURN)
damaged("upvalue out of range", word(GETUPVAL, 0, 0), RETURN)
damaged("function out of range", wide(CLOSURE, 0, 0), RETURN)
damaged("jump to no instruction", jump(1), RETURN)
damaged("jump to no instruction", jump(1), word(ADD, 0, 0, 1), word(MMBIN, 0, 1, 6), RETURN)
damaged("arithmetic without its metamethod", word(ADD, 0, 0, 1), word(MMBIN, 0, 1, 7), RETURN)
damaged("missing operand", word(NEWTABLE, 0), RETURN)
damaged("test without its jump", word(TEST, 0), RETURN, RETURN)
damaged("code runs past its end", word(MOVE, 0, 1))
damaged("unmatched list of values", word(CALL, 0, 0, 1), RETURN)
damaged("code disagrees with the parameters", word(VARARG, 0, 0, 2), RETURN)
damaged("list without its table", word(SETLIST, 0, 1), RETURN)
damaged("list without its table", word(NEWTABLE, 0), EXTRAARG, wide(LOADK, 0, 0), word(SETLIST, 0, 1), RETURN)

local function damaged_loop(fault, ...)
  refused("damaged chunk: " .. fault, replace(assemble(...), REGISTER_COUNT_AT, "\4"))
end
damaged_loop("broken loop", wide(FORLOOP, 0, 1), RETURN)
damaged_loop("broken loop", jump(1), wide(FORPREP, 0, 0), wide(FORLOOP, 0, 1), RETURN)
damaged_loop("broken loop", wide(FORPREP, 0, 1), wide(LOADK, 1, 0), wide(FORLOOP, 0, 2), RETURN)

-- The format has no checksum, so a changed bit may give another valid program. That must run safely.
local refusal_count = 0
for bit = (HEADER_BYTES + 1) * 8, #sample * 8 - 1, 3 do
  local at = bit // 8 + 1
  local chunk, message = load(replace(sample, at, string.char(sample:byte(at) ~ 1 << bit % 8)), "=chunk", "b",
    { next = next })
  if chunk then
    local thread = coroutine.create(chunk)
    debug.sethook(thread, error, "", 1000)
    coroutine.resume(thread)
  else
    assert(message:find("truncated chunk") or message:find("damaged chunk")
      or expect.by_version(false, message:find("invalid string index")), message)
    refusal_count = refusal_count + 1
  end
end
assert(refusal_count > 100)

do -- A constant whose index needs a word of its own.
  local numbers = {}
  for i = 1, (1 << 17) + 2 do numbers[i] = i + 0.5 end
  local read = load(string.dump(load("return {" .. table.concat(numbers, ",") .. "}"), true))()
  assert(#read == #numbers and read[#read] == numbers[#numbers])
end

do -- Loading a binary chunk reads to its end and no further, so chunks can follow one another.
  local function sample(...)
    local long, float = "a constant that is longer than forty bytes, so a long string", 0.5
    return function() return long, float, 1 << 40, true, nil end, ...
  end
  local dumps = { string.dump(sample), string.dump(sample, true), string.dump(load "return 7") }
  local stream, position = table.concat(dumps), 0
  local function next_byte()
    position = position + 1
    return stream:sub(position, position)
  end
  for _, dump in ipairs(dumps) do
    local start = position
    assert(load(next_byte))
    assert(position - start == #dump)
  end
end
