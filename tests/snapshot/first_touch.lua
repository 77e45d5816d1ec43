-- Makes each operation the first to touch each kind of blank. It must do what it does to a *twin*,
-- which is the same table made afresh. first_touch_test.c supplies the table `probe`.
local probe, operations = ...
rawset(_G, "apolune", require "apolune")

-- These cannot be among the shared operations, since they change what other states see, or give
-- results that depend on chance when the table is large.
for _, body in ipairs {
  "table.sort(t, function(a, b) return type(a) > type(b) end)",
  "return os.time(t)",
  "return load('return name', nil, 't', t)()",
  "local channel = apolune.channel(1) channel:send(t) return (channel:receive())",
  "return apolune.select(t, 0)",
  "return apolune.publish('t', t)",
  "local shared = apolune.publish('t', {}) apolune.patch(shared, t) return shared",
  "local shared = apolune.publish('t', { b = 1 }) apolune.patch(shared, {}, t) return shared",
  "rawset(package.loaded, 't', t) return (select(2, pcall(rawget(other, 'fail'))))",
} do
  operations[#operations + 1] = body
end

local function method() return "method" end

local function record()
  return {
    10, "b", {}, 40, [0] = "zero", [probe.null] = "pointer",
    a = method, name = "name", size = 3, year = 2000, month = 1, day = 1, fail = probe.fail,
  }
end

local makers = {
  record,
  function()
    local base = setmetatable({ b = { "inherited" } }, { __index = record() })
    return setmetatable({ { 1 } }, { __index = base, __newindex = record(), __name = "heir" })
  end,
  function()
    local metatable = {}
    for event in ("add unm eq lt le concat call close tostring index newindex"):gmatch "%S+" do
      metatable["__" .. event] = method
    end
    metatable.__len = function() return 2 end
    metatable.__pairs = function() return next, { "from __pairs" } end
    -- The table is itself fit to be a metatable.
    return setmetatable({ __index = { a = { "own" } }, __name = "thing" }, metatable)
  end,
}

local cases = {}
for _, body in ipairs(operations) do
  for kind, make in ipairs(makers) do
    cases[#cases + 1] = { body = body, kind = kind, cold = { make(), make() }, hot = { make(), make() } }
  end
end

-- Everything that can be seen of some values.
local function describe(...)
  local words, numbers = {}, {}
  local function add(value)
    local kind = type(value)
    if kind ~= "table" or numbers[value] then
      words[#words + 1] = numbers[value] or kind == "function" and kind or tostring(value)
      return
    end
    numbers[value] = "#" .. #words
    words[#words + 1] = "{"
    for key, inner in next, value do add(key) add(inner) end
    add(debug.getmetatable(value))
    words[#words + 1] = "}"
  end
  for i = 1, select("#", ...) do add((select(i, ...))) end
  return table.concat(words, " ")
end

local function apply(operation, t, other)
  return describe(t, other, pcall(operation, t, "name", other))
end

local function expect_same(case, what, expected, actual)
  if expected == actual then return end
  local message = "%s differs for kind %d of: %s\nexpected %s\nbut got  %s"
  error(message:format(what, case.kind, case.body, expected, actual), 0)
end

-- The interpreter must also record the same, or a site that meets only blanks would be compiled badly.
local function check_cold(case, has_feedback)
  local make, pair = makers[case.kind], case.cold
  local on_twin = operations.load({ case.body }, "twin" .. case.kind, probe.note_tier)
  local on_blank = operations.load({ case.body }, "blank" .. case.kind, probe.note_tier)
  assert(probe.is_blank(pair[1]) and probe.is_blank(pair[2]))
  expect_same(case, "the outcome", apply(on_twin, make(), make()), apply(on_blank, pair[1], pair[2]))
  if not has_feedback then return end
  expect_same(case, "the feedback", probe.feedback(on_twin), probe.feedback(on_blank))
end

-- The machine code is made for twins, so it has the operation's fast path and nothing else. Returns
-- whether the blank did meet machine code.
local function check_hot(case)
  local make, pair = makers[case.kind], case.hot
  local operation = operations.load({ case.body }, "hot" .. case.kind, probe.note_tier)
  for _ = 1, 100 do
    pcall(operation, make(), "name", make())
    if probe.was_compiled() then break end
  end
  local expected = apply(operation, make(), make())
  assert(probe.is_blank(pair[1]) and probe.is_blank(pair[2]))
  local actual = apply(operation, pair[1], pair[2])
  expect_same(case, "the outcome in machine code", expected, actual)
  return probe.was_compiled()
end

local function check_all(has_machine_code)
  -- A collection could age some code or free a shape, and so treat a twin and a blank differently.
  collectgarbage "stop"
  local hot_count, compiled_count = 0, 0
  for _, case in ipairs(cases) do
    check_cold(case, has_machine_code)
    if has_machine_code and not case.body:find "^return use" then
      hot_count, compiled_count = hot_count + 1, compiled_count + (check_hot(case) and 1 or 0)
    end
  end
  assert(compiled_count >= 0.9 * hot_count)
end

rawset(_G, "check_all", check_all)
