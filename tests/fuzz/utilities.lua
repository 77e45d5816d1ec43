-- Fixed functions that templates call. A program gets those that it mentions; each may use those
-- before it. They keep their own references to the built-ins that a program may replace.
return {
  { "pause", [[
local function pause(value)
  if coroutine.isyieldable() then coroutine.yield(value or 0) end
  return value
end]] },

  { "weigh", [[
local kind_of, to_integer = type, math.tointeger
local function weigh(value)
  if kind_of(value) == 'number' then return to_integer(value * 4 // 1) or 3 end
  return kind_of(value) == 'string' and #value + 5 or value and 2 or 1
end]] },

  { "is_tame", "local function is_tame(x) return tonumber(x) == x and x and x > -1e15 and x < 1e15 end" },

  { "box", [[
local Box = {}
local function open(value) return getmetatable(value) == Box and value.content or value end
function Box.__add(a, b) return open(a) + open(b) end
function Box.__sub(a, b) return pause(open(a)) - open(b) end
function Box.__mul(a, b) return open(a) * open(b), 'unused' end
function Box.__div(a, b) return open(a) / open(b) end
function Box.__unm(a) return - open(a) end
function Box.__lt(a, b) return open(a) < open(b) and 1 end
function Box.__le(a, b) return pause(open(a)) <= open(b) end
function Box.__eq(a, b) return open(a) == open(b) end
function Box.__concat(_, b) return pause(1) .. b end
function Box.__call(a, b) return open(a) - b end
local function box(value) return setmetatable({ content = open(value) or 0 }, Box) end]] },

  -- The reference has neither of these two modules, and gets models of them.
  { "bitwise", [[
local has_bitwise, bitwise = pcall(require, 'apolune.bit')
if not has_bitwise then
  local function low(x) return (x + 0) & 0xffffffff end
  local function signed(x) return (low(x) ~ 0x80000000) - 0x80000000 end
  local function rol(x, n) return signed(low(x) << low(n) % 32 | low(x) >> 32 - low(n) % 32) end
  bitwise = {
    tobit = signed, rol = rol, ror = function(x, n) return rol(x, -low(n)) end,
    bnot = function(x) return signed(~low(x)) end,
    bswap = function(x) return (('>i4'):unpack(('<I4'):pack(low(x)))) end,
    band = function(x, y, z) return signed(low(x) & low(y) & low(z or -1)) end,
    bor = function(x, y) return signed(low(x) | low(y)) end,
    bxor = function(x, y) return signed(low(x) ~ low(y)) end,
    lshift = function(x, n) return signed(low(x) << low(n) % 32) end,
    rshift = function(x, n) return signed(low(x) >> low(n) % 32) end,
    arshift = function(x, n) return signed(x) // (1 << low(n) % 32) end,
  }
end]] },

  { "byte_queue", [[
local has_buffers, buffers = pcall(require, 'apolune.buffer')
local byte_queue = has_buffers and buffers.new()
if not has_buffers then
  local bytes, cut, join, fill = '', string.sub, table.concat, string.format
  byte_queue = setmetatable({}, { __len = function() return #bytes end })
  function byte_queue:set(text) bytes = text return self end
  function byte_queue:reset() return self:set '' end
  function byte_queue:free() return self:set '' end
  function byte_queue:put(...) return self:set(bytes .. join { ... }) end
  function byte_queue:putf(...) return self:set(bytes .. fill(...)) end
  function byte_queue:skip(n) return self:set(cut(bytes, n + 1)) end
  function byte_queue:get(n) local front = cut(bytes, 1, n) self:skip(#front) return front end
  function byte_queue.tostring() return bytes end
end]] },

  -- Kinds 0 and 1 have Lua functions, 2 a chain, and 3 one that yields.
  { "callable", [[
local callables = {
  [0] = setmetatable({}, { __call = function(class, x) return setmetatable({ value = x }, class) end }),
  setmetatable({}, { __call = function(_, ...) return { value = select('#', ...) } end }),
  false,
  setmetatable({}, { __call = function(_, x) return { value = pause(1) + (x and 1 or 0) } end }),
}
callables[2] = setmetatable({}, { __call = callables[1] })
local function callable(kind) return callables[kind] end]] },

  -- Too many functions for one call to inline, each of which checks its parameters when it is entered.
  { "far", [[
local far_functions = {
  [0] = function(a, b) return a + b end,
  function(a, b) return a * 0.5 < b end,
  function(a, b, c) return a - 1, b, c end,
  function(a, b) pause(1) return a + 1, b - 1 end,
}
local function far(kind) return far_functions[kind] end]] },

  -- Kinds 0 to 2 have Lua functions, and 3 has tables.
  { "proxy", [[
local behind, write_count = {}, 0
local function count_write() write_count = write_count + 1 end
local proxies = {
  [0] = setmetatable({}, { __index = function() return write_count end, __newindex = count_write }),
  setmetatable({}, { __index = function(_, k) return behind[k] end, __newindex = function(_, k, v) behind[k] = v end }),
  setmetatable({}, { __index = function(_, k) pause(1) return k end, __newindex = count_write }),
  setmetatable({}, { __index = behind, __newindex = behind }),
}
local function proxy(kind) return proxies[kind] end]] },

  { "closer", [[
local Closer = { __close = function(self, problem) note(pause(self.label), problem) end }
local function closer(label) return setmetatable({ label = label }, Closer) end]] },

  { "counting_closer", [[
local counting_closer = setmetatable({}, { __close = function(...) note(select('#', ...), (select(2, ...))) end })]] },

  -- A function behind that many __call metamethods, of which Lua 5.5 allows 15.
  { "chained", [[
local chains = { [0] = function(...) return debug.getinfo(1, 't').extraargs * 100 + pause(select('#', ...)) end }
for i = 1, 17 do chains[i] = setmetatable({}, { __call = chains[i - 1] }) end
local function chained(length) return chains[length] end]] },

  { "step_to", "local function step_to(limit, i) if i < limit then return i + 1, i * 1.5 end end" },

  { "range", [[
local function range(limit)
  local i = 0
  return function() i = i + 1 if i <= limit then return i end end
end]] },

  { "drive", [[
local function drive(kernel, rounds, factor)
  for round = 1, rounds do note(pcall(kernel, round, round % 5, factor * round)) end
end]] },

  -- So many lookups make the parent a type, and each later `{ __index = parent }` a forwarder to it.
  { "well_known", [[
local function well_known(parent)
  for _ = 1, 40 do local _ = setmetatable({}, { __index = parent }).x end
  return parent
end]] },

  { "keys_of", [[
local function keys_of(t)
  local text = ''
  for key in next, t do text = text .. ('%q '):format(key) end
  return text
end]] },

  -- A view of a buffer, which has lost its final zero if it is `outgrown`.
  { "grown", [[
local filling = ('lorem 1 '):rep(130)
local function grown(text, outgrown)
  local long = filling .. text
  long = long .. ' 2'
  long = long .. text
  return long, outgrown and long .. 'x3'
end]] },

  { "apply", [[
local function apply(f, x) local result = f(x) return result end
for _, f in ipairs { tostring, rawlen, function() end, function() end } do apply(f, '') end]] },

  { "constant", "local function constant(value) return function() return value end end" },

  { "settled", [[
local settled = {}
do
  local value, other = 3, 0
  local function get() return value end
  function settled.twice() return get(), get() end
  function settled.set(new) other = new return other end
  settled.get = get
end]] },

  { "caller_line", "local function caller_line() return debug.getinfo(2, 'l').currentline end" },

  { "get_local", [[
local function get_local(name)
  for i = 1, name and 60 or 0 do
    local found, value = debug.getlocal(2, i)
    if found == name then return value end
  end
end]] },

  { "set_local", [[
local function set_local(name, value)
  for i = 1, name and 60 or 0 do
    if debug.getlocal(2, i) == name then debug.setlocal(2, i, value) end
  end
end]] },

  { "set_upvalue", [[
local function set_upvalue(f, name, value)
  for i = 1, name and 20 or 0 do
    if debug.getupvalue(f, i) == name then debug.setupvalue(f, i, value) end
  end
end]] },

  { "hand_down", [[
local function look_out(how)
  if how == 1 then return (select(2, debug.getlocal(3, 2))) end
  if how == 2 then debug.setlocal(3, 1, 5) elseif how == 3 then debug.setlocal(4, 1, 6) end
  return how == 4 and pause(1)
end
local function look(how) return (look_out(how)) end
local function take_over(a, b, how) local flag = true return look(how), a, b, flag end
local function hand_down(a, b, how) local w, x, y, z = take_over(a, b, how) return w, x, y, z, a end]] },

  { "capture_if", [[
local function capture_if(copy, captures)
  local fixed, assign = 1, function() end
  if captures then assign = function() copy, fixed = 2, 3 end end
  xpcall(assign, error)
  return copy, fixed
end]] },

  { "assign_if", [[
local function call_if(assign, calls) if calls then assign() end return not calls end
local function assign_if(copy, assigns) return call_if(function() copy = 2 end, assigns), copy end]] },

  { "replace", [[
local replaced = {}
local function replace(now, library, name, value)
  if now and not replaced[name] then replaced[name], library[name] = true, value end
end]] },
}
