-- The events that a hook sees, in order.
local results = require("support.expect").results

-- Line numbers and the events of functions defined in `code`, which ends its lines with "|".
local function trace(mask, code)
  local chunk, seen = assert(load(code:gsub("|", "\n"), "=traced")), {}
  debug.sethook(function(event, line)
    local info = debug.getinfo(2, "Sn")
    if info.source == "=traced" or (info.what == "C" and info.name ~= "sethook") then
      seen[#seen + 1] = line or event .. ":" .. (info.name or "?")
    end
  end, mask)
  chunk()
  debug.sethook()
  return table.concat(seen, " ")
end

results(trace("l", "local a = 1|if a > 1 then|a = 2|else|a = 3|end"))("1 2 5 6")
results(trace("l", "for i = 1, 2 do|local a = i|end"))("1 2 1 2 1 3")
results(trace("l", "for _ in pairs({1, 2}) do|local a|end"))("1 2 1 2 1 3")
results(trace("l", "for i = 1, 3 do local a = i end"))("1 1 1")
results(trace("l", "local n = 0|while n < 2 do|n = n + 1|end"))("1 2 3 2 3 2 4")
results(trace("l", "local function f(...)|return ...|end|f() f()|f()"))("3 4 2 2 5 2")
results(trace("l", "local t = setmetatable({}, {__add = function()|end})|local a = t + 1, t + 2"))(
  "1 2 1 3 2 2")

results(trace("cr", "local function f() end f() math.abs(1)"))(
  "call:chunk call:f return:f call:abs return:abs return:chunk")
results(trace("cr", "local function f() end local function g() return f() end g()"))(
  "call:chunk call:g tail call:? return:? return:chunk")
results(trace("cr", "pcall(error)"))("call:chunk call:pcall call:? return:pcall return:chunk")
results(trace("c", "for _ in next, {1} do end"))("call:chunk call:for iterator call:for iterator")
results(trace("r", "local x <close> = setmetatable({}, {__close = function() end})"))(
  "return:setmetatable return:close return:chunk")

do -- A count hook.
  local count = 0
  debug.sethook(function() count = count + 1 end, "", 100)
  for _ = 1, 1000 do end
  results(select(2, debug.gethook()))("", 100)
  debug.sethook()
  assert(count == 10 or count == 11)  -- the hook's own instructions count too
end

do -- Its error stops a loop that calls nothing, and the hook works afterwards.
  for _ = 1, 2 do
    results(pcall(function()
      debug.sethook(function() debug.sethook() error("stop", 0) end, "", 150)
      while true do end
    end))(false, "stop")
  end
end

do -- A hook set by a callee applies to the rest of its caller.
  local lines = {}
  local function start() debug.sethook(function(_, line) lines[#lines + 1] = line end, "l") end
  assert(load("local start = ...\nstart()\nlocal a\ndebug.sethook()"))(start)
  results(table.unpack(lines))(3, 4)
end

do -- Each coroutine has its own.
  local lines = {}
  local thread = coroutine.create(load("coroutine.yield()\nlocal a\nreturn"))
  debug.sethook(thread, function(_, line) lines[#lines + 1] = line end, "l")
  coroutine.resume(thread)
  coroutine.resume(thread)
  results(debug.gethook(), table.unpack(lines))(nil, 1, 2, 3)
end

do -- Call and return hooks can read the values that are being passed.
  local seen = {}
  local function swap(a, b, ...) return b, a, ... end
  debug.sethook(function()
    local info = debug.getinfo(2, "fr")
    if info.func ~= swap then return end
    for i = 0, info.ntransfer - 1 do seen[#seen + 1] = select(2, debug.getlocal(2, info.ftransfer + i)) end
  end, "cr")
  swap("a", "b", "c")
  debug.sethook()
  assert(table.concat(seen) == "abbac")
end

-- Coroutines that both have a count hook pass values to each other as usual.
do
  debug.sethook(function() end, "", 1000)
  local double = coroutine.wrap(function(value)
    while true do value = coroutine.yield(2 * value) end
  end)
  for i = 1, 300 do assert(double(i) == 2 * i) end
  debug.sethook()
end
