-- An external string behaves as an equal ordinary one does, and is released when it dies.
local expect, jit = require "support.expect", require "support.jit"
local apolune, buffer, lender = require "apolune", require "apolune.buffer", require "lender"
local lend = lender.lend

local lengths = { 0, 1, 2, 7, 8, 9, 39, 40, 41, 48, 1023, 1500, 5000 }
local function text_of(length) return ("12 ab,"):rep(length // 6 + 1):sub(1, length) end

local operations = {
  function(s) return #s, s .. "x", "x" .. s, s .. s, s:len() end,
  function(s) return s:sub(1, 2), s:sub(2, 7), s:sub(1, 8), s:sub(-3), s:sub(2), s:sub(1, 45) end,
  function(s) return s:byte(1), s:byte(-1), s:byte(-3, -1) end,
  function(s) return s:upper(), s:reverse(), s:rep(2, s) end,
  function(s) return s:find("b,", 1, true), s:find "%a+$", s:find "z", ("12 ab"):find(s, 1, true) end,
  function(s) return s:match "^(%d+) (%a)", s:match "(..)$", s:match "(.*)" end,
  function(s) return (s:gsub("%d+", "<%0>")), s:gmatch "%w+"(), (("x"):gsub("x", s)) end,
  function(s) return ("%s|%.3s|%q"):format(s, s, s), s:format(), table.concat({ s, s }, s) end,
  function(s) return tonumber(s), tostring(s), utf8.len(s), pcall(string.unpack, "c2", s) end,
  function(s) return s < "12 b", s <= s, s == text_of(#s), rawequal(s, text_of(#s)), s == "12" end,
  function(s) return buffer.new():put(s):put(s):get(), buffer.decode(buffer.encode(s)) end,
  function(s) return select(2, pcall(error, s, 0)), select(2, load(s, "=chunk")) end,
  function(s)
    local list = { "2", s, "1" }
    table.sort(list)
    return table.unpack(list)
  end,
  function(s)
    local t = { [s] = 1 }
    t[text_of(#s)] = t[text_of(#s)] + 1
    return t[s], next(t), next(t, s)
  end,
}

local function check_operations()
  for _, length in ipairs(lengths) do
    local text = text_of(length)
    for _, edge in ipairs { "start", "end" } do
      local external = lend(text, edge)
      for _, operation in ipairs(operations) do expect.results(operation(external))(operation(text)) end
    end
  end
end
check_operations()

local function check_machine_code()
  local short, long, record = lend "name", lend(text_of(100)), { name = 1, [text_of(100)] = 2 }
  local function use(s) return record[s], s == "name", s:byte(2), s:sub(2, 3), #s end
  local function action()
    local a, b, c, d, e = use(short)
    assert(a == 1 and b and c == 97 and d == "am" and e == 4)
    a, b, c, d, e = use(long)
    assert(a == 2 and not b and c == 50 and d == "2 " and e == 100)
  end
  jit.stays(action)
end
check_machine_code()

-- Short ones serve as the names of fields and metamethods.
local function check_names()
  local object = setmetatable({ [lend "x"] = 1 }, { [lend "__index"] = { y = 2 }, __mode = lend "k" })
  object[{}] = true
  collectgarbage()
  expect.results(object.x, object.y, next(object, "x"))(1, 2, nil)
end
check_names()

local function assert_all_released()
  collectgarbage()
  collectgarbage()
  assert(lender.count() == 0)
end
assert_all_released()

-- The rest of a long one needs its bytes.
local rest = lend(text_of(5000)):sub(10)
collectgarbage()
assert(lender.count() == 1 and rest == text_of(5000):sub(10))
rest = nil
assert_all_released()

-- Whatever leaves the state is a copy, which outlives the loan.
local channel = apolune.channel(#lengths)
local function send_and_publish()
  local published = {}
  for i, length in ipairs(lengths) do
    published[i] = lend(text_of(length))
    assert(channel:send(published[i]))
  end
  return apolune.publish("external strings", published)
end
local shared = send_and_publish()
assert_all_released()
for i, length in ipairs(lengths) do
  assert(shared[i] == text_of(length) and channel:receive() == text_of(length))
end
apolune.publish("external strings", nil)

-- Their bytes drive the collector, though a program is not told of them.
local function count_after(action)
  collectgarbage()
  local before = collectgarbage "count"
  local kept = action()
  return collectgarbage "count" - before, kept
end
local large = ("x"):rep(1 << 20)
assert(count_after(function() return lend(large) end) < 100)
for _ = 1, 100 do lend(large) end
assert(lender.count() < 50)

-- The module must stay loaded until these have been released, which is after its own finalizer.
kept_until_closing = { lend "short", lend(text_of(100)) }

do -- In a heap snapshot, a string's size includes the bytes that it is to release.
  local heap_graph = require "support.heap_graph"
  local lent = { short = lend(text_of(33), "start"), long = lend(text_of(5000), "start") }
  setmetatable(lent, { __name = "Lent" })
  local holder = heap_graph.take():only "Lent"
  local short_size = heap_graph.follow(holder, "short").to.size
  assert(short_size % 8 == (#lent.short + 1) % 8 and short_size > 2 * #lent.short, short_size)
  assert(heap_graph.follow(holder, "long", "parent").to.size > #lent.long)
end
