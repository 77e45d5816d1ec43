-- The methods of a buffer, by example and against a model that is a plain string.
local apolune = require "apolune"
local buffer = require "apolune.buffer"
local expect = require "support.expect"
local jit = require "support.jit"

do -- Writing and reading.
  local b = buffer.new()
  local named = setmetatable({}, { __tostring = function() return "named" end })
  assert(b:put("a", 1, 2.0, named, buffer.new():put "other"):put() == b)
  expect.results(#b, b:tostring(), tostring(b), b .. 1, "<" .. b .. b)(
    15, "a12.0namedother", "a12.0namedother", "a12.0namedother1", "<a12.0namedothera12.0namedother")
  expect.results(b:get(1, 0, 4.0, nil, 3))("a", "", "12.0", "namedother", "")
  expect.results(b:set("text"):skip(1):put("s"):get(), #b:put("x"):free(), #b:put("x"):skip(9))("exts", 0, 0)
  expect.results(b:putf("%q %s %5s|%+d", "a\n", named, true, 1):get())('"a\\\n" named  true|+1')
  expect.results(type(b), getmetatable(b), debug.getuservalue(b, 1))("userdata", "buffer", nil)
  assert(not debug.setuservalue(b, 1, 1))
  assert(b .. setmetatable({}, { __concat = function(left) return left end }) == b)

  local file = io.tmpfile()
  file:write("<", b:put "body", ">"):seek "set"
  expect.results(file:read "a", #b)("<body>", 4)
  file:close()
end

do -- A metamethod may change the buffer that is being written.
  local b = buffer.new()
  local meddler = setmetatable({}, { __tostring = function() b:free():put(("x"):rep(300)) return "!" end })
  assert(b:put("lost", meddler, "end"):get() == ("x"):rep(300) .. "!end")
  assert(b:putf("<%s>", meddler):get() == ("x"):rep(300) .. "<!>")
end

do -- Errors.
  local b = buffer.new():put "kept"
  expect.error("buffer expected, got FILE*", b.put, io.stdout, "x")
  expect.error("string/number/__tostring expected, got nil", b.put, b, nil)
  expect.error("cannot put buffer into itself", b.put, b, b)
  expect.error("bad argument #3", b.putf, b, "text %d")
  expect.error("number has no integer representation", b.putf, b, "text %d", 0.5)
  expect.error("string contains zeros", b.putf, b, "%5s", "\0")
  expect.error("invalid conversion", b.putf, b, "%", 1)
  expect.error("invalid conversion", b.putf, b, "%100d", 1)
  expect.error("number out of range", b.get, b, -1)
  expect.error("number out of range", b.skip, b, 1 << 31)
  expect.error("number out of range", buffer.new, -1)
  expect.error("string expected, got table", b.set, b, {})
  expect.error("attempt to concatenate a table value", function() return b .. {} end)
  assert(b:get() == "kept")
end

do -- Space that has been read is used again, and `set` copies nothing until a write.
  local queue, piece = buffer.new(1000), ("x"):rep(100)
  assert(expect.counted("buffers.allocated", function()
    queue:put(piece)
    for _ = 1, 100 do queue:put(piece):skip(100) end
    assert(queue:set(piece):get(10) == "xxxxxxxxxx")
  end) == 0)
  assert(expect.counted("buffers.allocated", function() queue:put "y" end) == 1 and #queue == 91)
  assert(expect.counted("buffers.allocated", function() for _ = 1, 600 do queue:put(piece) end end) <= 12)
end

do -- Its memory counts toward the limit.
  local ok, message = apolune.spawn({ memory_limit = 1 << 20 }, function()
    local b, piece = buffer.new(), ("x"):rep(50000)
    for _ = 1, 40 do b:put(piece) end
  end):join()
  assert(not ok and message:find "memory", message)
end

do -- The common methods stay in machine code, also while the buffer grows.
  local b, long = buffer.new(), ("long"):rep(20)
  local function work(number, text)
    b:free():put("a constant of some length ", number, text, long, long):putf("%03d%s", 7, text)
    local length, first = #b, b:skip(2):get(8)
    return length, first, b:reset():set(text):tostring()
  end
  jit.stays(function()
    local length, first, text = work(12, "ab")
    assert(length == 195 and first == "constant" and text == "ab" and work(0.5, "") == 192)
  end)
  jit.leaves(function() assert(not pcall(work, {}, "")) end)
  local function length(value) return #value end
  jit.stays(function() assert(length(b:set "four") == 4 and length "abc" == 3 and length { 1 } == 1) end)
  jit.leaves(function() assert(length(apolune.channel()) == 0) end)
end

math.randomseed(19)
local random = math.random
local function pick(list) return list[random(#list)] end
local function text()
  return string.char(random(0, 255), random(65, 90)):rep(pick { 0, 1, 3, 9, 30, 150 }):sub(random(2))
end
local function integer() return random(0) >> random(0, 63) ~ -random(0, 1) end
local function float() return pick { 0.0, -0.0, 1e300, -math.huge, 0.1, random() * 1e4, -random() } end
local function piece() return pick { text, text, integer, float } () end

local function directive()
  local conversion = pick { "d", "i", "x", "X", "c", "s", "f", "g", "e", "o" }
  local modifiers = pick { "", "", "-", "0", "-0", "+" } .. pick { "", "", "2", "7", "25", "99" }
    .. pick { "", "", "", ".3" }
  return "%" .. modifiers .. conversion, (conversion == "s" and piece or conversion:find "[fge]" and float or integer)()
end

local b, model = buffer.new(), ""
local steps = {
  function() local x, y = piece(), piece() b:put(x, "|", y) model = model .. x .. "|" .. y end,
  function()
    local first, x = directive()
    local second, y = directive()
    local format = first .. "%%\0" .. second
    local is_valid, expected = pcall(string.format, format, x, y)
    assert(pcall(b.putf, b, format, x, y) == is_valid, format)
    if is_valid then model = model .. expected end
  end,
  function() local n = random(0, 200) assert(b:get(n) == model:sub(1, n)) model = model:sub(n + 1) end,
  function() local n = random(0, 90) b:skip(n) model = model:sub(n + 1) end,
}
local rare_steps = {
  function() model = text() b:set(model) end,
  function() b:reset() model = "" end,
  function() b:free() model = "" end,
  function() assert(b:get() == model) model = "" end,
}
for _ = 1, 1200 do
  pick(random(20) == 1 and rare_steps or steps)()
  assert(#b == #model and b:tostring() == model)
end
