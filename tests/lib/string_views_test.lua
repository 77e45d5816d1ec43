-- Long strings that share their bytes must behave as any other, and keep loops linear.
local apolune = require "apolune"
local expect = require "support.expect"

local function flat(text) return text:reverse():reverse() end

local function tip(text)
  local view = text:sub(1, -4)
  for at = -3, -1 do view = view .. text:sub(at, at) end
  return view
end

-- Each gives a view that equals `text`, which is long.
local forms = {
  tip = tip,
  rest = function(text) return ("7 " .. text):sub(3) end,
  rest_of_tip = function(text) return tip("7 " .. text):sub(3) end,
  outgrown = function(text)
    local view = tip(text)
    return view, view .. "\x80k9"
  end,
  outgrown_rest = function(text)
    local whole = tip("7 " .. text)
    local view = whole:sub(3)
    return view, whole .. "9"
  end,
}

local function allocated_by(action)
  collectgarbage()
  collectgarbage "stop"
  local before = collectgarbage "count"
  action()
  local bytes = (collectgarbage "count" - before) * 1024
  collectgarbage "restart"
  return bytes
end

local function collect(iterator, ...)
  local found = {}
  for a, b in iterator, ... do found[#found + 1] = tostring(a) .. tostring(b) end
  return table.concat(found, "|")
end

local uses = {
  string.len, string.upper, string.lower, string.reverse, tostring, tonumber, rawlen, utf8.len, math.tointeger,
  function(s) return s:byte(1), s:byte(#s), s:byte(#s + 1), s:byte(-3, -1) end,
  function(s) return s:sub(2), s:sub(-2), s:sub(#s, #s), s:sub(5, 60), s:sub(1, -2) end,
  function(s) return s:find "9", s:find("k9", 1, true), s:find "[^a]*$" end,
  function(s) return s:match "(%w+)$", s:match "^.(.*)", s:match "()%f[%z]" end,
  function(s) return s:find(s, 1, true), flat(s):find(s), s:gsub(s, s) end,
  function(s) return collect(s:gmatch "()(%w+)") end,
  function(s) return s:gsub("%w+", function(word) return (s .. word):sub(-2) end) end,
  function(s) return s:rep(2, s), table.concat({ s, 1, s }, s), table.concat { s, s }, s .. s, 1 .. s end,
  function(s) return ("%s %.5s %10s"):format(s, s, s), ("%q"):format(s), s:format() end,
  function(s) return string.pack("s2", s), string.unpack("c3", s, -3), pcall(string.unpack, "z", s) end,
  function(s) return string.pack("z", s) end,
  function(s) return utf8.offset(s, -1), utf8.codepoint(s, -1), collect(utf8.codes(s)) end,
  function(s) return s + 1, tonumber(s, 36), ("%d"):format(s) end,
  function(s) return s == flat(s), s < flat(s), s <= flat(s), s < s .. "\0", s:sub(1, -2) < s end,
  function(s) return ({ [s] = 1 })[flat(s)], ({ [flat(s)] = 2 })[s] end,
  function(s) return load("return ..., " .. s, s) == nil, select(2, load(s, "=text")) end,
  function(s) return os.date(s, 0), io.open(s) end,
  function(s) return select(2, pcall(function() return setmetatable({}, { __name = s }) + 1 end)) end,
  function(s) return debug.traceback(s):match "^.-traceback", select(2, pcall(error, s, 2)) end,
  function(s)
    local list = { s .. "b", s, s .. "a", s:sub(2), "" }
    table.sort(list)
    return table.concat(list)
  end,
  function(s)
    local file <close> = io.tmpfile()
    file:write(s):seek "set"
    return file:read "a"
  end,
  function(s) return apolune.spawn(function(t) return next(t) end, { [s] = s }):join() end,
}

do -- Whatever is done with a view, the result is that for a flat string.
  local texts = {
    ("word 12, "):rep(130) .. "end", (" "):rep(1100) .. "1.5e3", ("0"):rep(1100) .. "42",
    ("a\0"):rep(600) .. "é", ("é"):rep(600) .. "\xc3",
  }
  for _, text in ipairs(texts) do
    for index, use in ipairs(uses) do
      local wanted = table.pack(pcall(use, flat(text)))
      for name, form in pairs(forms) do
        local got = table.pack(pcall(use, (form(text))))
        for i = 1, math.max(wanted.n, got.n) do
          assert(got[i] == wanted[i], ("use %d of %s, result %d"):format(index, name, i))
        end
      end
    end
  end
  local outgrown = forms.outgrown(texts[1])
  local copies = expect.counted("strings.terminated", function()
    for _ = 1, 10 do assert(outgrown:match "%a+$" == "end") end
  end)
  assert(copies <= 1)
end

do -- Strings that are appended to and cut at random, and kept, stay what they were.
  math.randomseed(16)
  local views, models = { ("start"):rep(300) }, { ("start"):rep(300) }
  for step = 1, 1500 do
    local from = math.random(4) == 1 and math.random(#views) or #views
    local view, model = views[from], models[from]
    local choice = math.random(10)
    if choice <= 6 or #view < 1200 then
      local piece = choice == 1 and "\0" or step
      view, model = view .. piece .. ";", table.concat { model, piece, ";" }
    elseif choice <= 8 then
      local first = math.random(30)
      view, model = view:sub(first), flat(model:sub(first))
    else
      assert(view:match("()$", -1) == #model + 1 and view:gsub("^$", "") == model)
    end
    local at = math.min(#views + 1, 40)
    if at == 40 then
      local dropped = math.random(39)
      views[dropped], models[dropped] = views[39], models[39]
    end
    views[at], models[at] = view, model
    assert(view == model and view:byte(-1) == model:byte(-1) and views[from] == models[from])
  end
  collectgarbage()
  for i, view in ipairs(views) do assert(view == models[i]) end
end

do -- Weak tables keep views with their bytes, and a view can say that a table is weak.
  local text = ("a"):rep(2000)
  local weak = setmetatable({ tip(text), [forms.rest(text)] = true }, { __mode = "kv" })
  local weak_values = setmetatable({ {}, [{}] = 1 }, { __mode = forms.outgrown(text .. "v") })
  collectgarbage()
  collectgarbage()
  assert(weak[1] == text and weak[text] and not weak_values[1] and next(weak_values))
end

if not expect.memory_is_refused then
  local STEPS, PIECE = 4000, "0123456789"
  local text = PIECE:rep(STEPS)
  -- Copying would allocate half the length for each step.
  local function assert_linear(action) assert(allocated_by(action) < 400 * STEPS) end

  assert_linear(function()
    local s = ""
    for _ = 1, STEPS do
      s = s .. PIECE
      assert(s:find("9$", -1) and s:byte(-1) == 57)
    end
    assert(s == text)
  end)
  assert_linear(function()
    local s = text
    while #s > 0 do s = s:sub(#s:match "^0%d-9" + 1) end
  end)
  assert_linear(function()
    local s = text
    while s ~= "" do s = s:match "^0%d-9(.*)" end
  end)
  assert_linear(function()
    for position = 1, #text, #PIECE do assert(text:sub(position):find "^012") end
  end)
  assert_linear(function()
    local queue = text
    for _ = 1, STEPS do queue = queue:sub(#PIECE + 1) .. PIECE end
    assert(queue == text)
  end)

  -- One addition makes no room to grow, however often it is made.
  local base = text .. "!"
  assert(expect.counted("strings.buffers", function()
    for i = 1, 50 do assert(#(text .. i) <= #(base .. i)) end
  end) == 1)
end

do -- A piece does not keep much more than itself alive.
  collectgarbage()
  local before = collectgarbage "count"
  local pieces = {}
  do
    local s = ("x"):rep(1 << 20)
    pieces[1] = s:sub(-2000)
    while #s > 20000 do s = s:sub(5000) end
    pieces[2] = s
  end
  collectgarbage()
  assert(collectgarbage "count" - before < 100 and #pieces[1] == 2000)
end
