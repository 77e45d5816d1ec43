-- Under a few levels of C calls, `pcall`, resumes and message handlers take other paths, which need
-- less C stack (see SHALLOW_C_DEPTH). A program must not be able to tell.
local expect = require "support.expect"

local function with(event, method) return setmetatable({}, { [event] = method }) end

local function text_of(...)
  local words = table.pack(...)
  for i = 1, words.n do words[i] = tostring(words[i]) end
  return table.concat(words, " ")
end

-- The text of all that `body` yields and returns.
local function drained(body)
  local thread, parts = coroutine.create(body), {}
  repeat parts[#parts + 1] = text_of(coroutine.resume(thread, #parts)) until coroutine.status(thread) == "dead"
  return table.concat(parts, "; ")
end

local function prefix(message) return "handled " .. message end

local expectations = {
  ["true"] = function() return pcall(function() end) end,
  ["true 1 nil 3 nil"] = function() return pcall(function(...) return ... end, 1, nil, 3, nil) end,
  ["true 2"] = function() return xpcall(math.max, prefix, 1, 2) end,
  ["false " .. tostring(expect.nil_error)] = function() return pcall(error) end,
  ["false attempt to call a number value"] = function() return pcall(1) end,
  ["false handled wrong"] = function() return xpcall(error, prefix, "wrong") end,
  ["true false inner"] = function() return pcall(pcall, error, "inner") end,
  ["false second"] = function()
    return pcall(function()
      local _ <close> = with("__close", function() error("second", 0) end)
      error("first", 0)
    end)
  end,
  ["false 4"] = function()
    return xpcall(error, function(count) return count < 4 and error(count + 1) or count end, 1)
  end,
  ["false false handled inner"] = function()
    return xpcall(error, function() return text_of(xpcall(error, prefix, "inner")) end)
  end,
  ["true nil handled second"] = function()
    return xpcall(load, prefix, function()
      local _ <close> = with("__close", function() error("second", 0) end)
      error("first", 0)
    end)
  end,
  ["false wrapped"] = function() return pcall(coroutine.wrap(function() error("wrapped", 0) end)) end,
  ["false cannot resume non-suspended coroutine"] = function()
    return coroutine.resume((coroutine.running()))
  end,
  ["true out; true true 1"] = function()
    return drained(function() return pcall(coroutine.yield, "out") end)
  end,
  ["true; true false handled 1"] = function()
    return drained(function() return xpcall(function() error(coroutine.yield() .. "", 0) end, prefix) end)
  end,
  ["true closing; true false failed"] = function()
    return drained(function()
      return pcall(function()
        local _ <close> = with("__close", function() coroutine.yield("closing") end)
        error("failed", 0)
      end)
    end)
  end,
}

-- `gsub` starts an invocation that has no catcher yet.
local function at_depth(depth, body)
  if depth == 0 then return text_of(body()) end
  return (("x"):gsub("x", function() return at_depth(depth - 1, body) end))
end

for expected, body in pairs(expectations) do
  for _, depth in ipairs { 0, 1, 6, 7, 8, 9, 20 } do
    local got = at_depth(depth, body)
    assert(got == expected, ("at depth %d, '%s' is not '%s'"):format(depth, got, expected))
  end
end

-- Resumes count as levels too.
local function in_coroutines(depth, body)
  if depth == 0 then return body() end
  return coroutine.wrap(in_coroutines)(depth - 1, body)
end
for expected, body in pairs(expectations) do assert(text_of(in_coroutines(20, body)) == expected) end
