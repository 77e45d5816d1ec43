-- What an isolate of the soak test does. Each action checks its own results. Nothing is kept for
-- long, so memory has no reason to grow.
local apolune = require "apolune"
local random = math.random
local actions = {}

-- Keeps a value for a while, so that holds on shared memory and scripts end at odd times.
local kept = {}
local function keep(value)
  kept[random(12)] = value
  return value
end

-- ---- Loading and running ----

-- Returns a chunk, whose function gives `count * (number + 1)`, and the number.
local function some_text()
  local number = random(200)
  return ([[
    local Point = {}
    Point.__index = Point
    function Point:size() return self.field%d + self.unit end
    return function(count, unit)
      local sum = 0
      for _ = 1, count do sum = sum + setmetatable({ field%d = %d, unit = unit }, Point):size() end
      return sum
    end]]):format(number, number, number), number
end

local function check_sum(sum, number)
  local count = random(10) == 1 and 3000 or 20
  assert(sum(count, random(8) == 1 and 1.0 or 1) == count * (number + 1))
end

local loaders = {
  function(text) return load(text, "=soak") end,
  function(text) return load(string.dump(load(text, "=soak"), random(2) == 1)) end,
  function(text) return apolune.loadcached(text, apolune.dumpcache(load(text, "=data")), "=soak") end,
  function(text)
    local job <close> = apolune.startload "=soak"
    local split = random(#text)
    job:feed(text:sub(1, split))
    if random(4) == 1 then return load(text, "=soak") end
    job:feed(text:sub(split + 1), true)
    return job:finish()
  end,
}

local sums = {}
function actions.load()
  local text, number = some_text()
  local sum = assert(loaders[random(#loaders)](text))()
  sums[random(6)] = { sum, number }
  check_sum(sum, number)
end

function actions.run()
  for _, each in pairs(sums) do check_sum(each[1], each[2]) end
end

-- Its frame stays suspended across flushes and patches.
local counter, count
function actions.resume()
  if not counter or random(20) == 1 then
    count, counter = 0, coroutine.wrap(load "for i = 1, math.huge do coroutine.yield(i) end")
  end
  for _ = 1, random(300) do
    count = count + 1
    assert(counter() == count)
  end
end

function actions.allocate()
  local weak, list = setmetatable({}, { __mode = "v" }), {}
  for i = 1, random(400) do
    list[i] = { ("item %d"):format(i):rep(random(8)) }
    weak[list[i][1]] = list[i]
  end
  for i, item in ipairs(list) do assert(weak[item[1]] == item and item[1]:match "%d+" == tostring(i)) end
  keep(setmetatable(list, { __gc = function() end }))
end

function actions.collect() collectgarbage(({ "collect", "step", "step", "incremental", "generational" })[random(5)]) end

function actions.flush() if random(4) == 1 then apolune.flush() end end

-- ---- Sharing ----

-- The names are those that threads_test.c checks.
local function some_name() return "tree" .. random(3) end

-- In every version `low + high` is zero, `entry.sum` fits `entry.number`, and `class.get` gives `class.value`.
local function some_version()
  local text, number = some_text()
  local sum = load(text, "=soak")()
  return { low = -number, high = number, entry = { sum = sum, number = number, label = text } }
end

function actions.publish()
  local tree = some_version()
  local Base = { get = function(self) return self.value end }
  tree.class = setmetatable({ value = tree.high }, { __index = Base })
  tree.class.__index, tree.itself = tree.class, tree
  keep(apolune.publish(some_name(), random(8) > 1 and tree or nil))
end

local function some_tree() return keep(apolune.shared(some_name())) end

function actions.patch()
  local tree = some_tree()
  if not tree then return end
  local changes = some_version()
  changes["extra" .. random(20)], changes[random(4)] = { tree, changes.entry }, ("x"):rep(random(80))
  apolune.patch(tree, changes, { "extra" .. random(20), random(4) })
  apolune.patch(tree.class, { value = random(100) })
end

local function read(tree, rounds)
  local object = setmetatable({}, tree.class)
  for _ = 1, rounds do
    local low, high, entry = tree.low, tree.high, tree.entry
    assert(low + high == 0 and entry.number == high and tree.itself == tree and object:get() > 0)
  end
  local entry = tree.entry
  return entry.sum(10, 1) == 10 * (entry.number + 1)
end

function actions.read()
  local tree = some_tree()
  assert(not tree or read(tree, random(2000)))
end

function actions.spawn()
  local tree = some_tree()
  if not tree or random(3) > 1 then return end
  local queue = apolune.channel(1)
  local isolate = apolune.spawn(function(reader, inbox) return reader(inbox:receive()) end, read, queue)
  queue:send(tree, random(500))
  if random(4) > 1 then assert(select(2, assert(isolate:join()))) end
end

-- A snapshot is dropped while workers from it run on, and holds a tree that others patch.
local snapshot
function actions.snapshot()
  local tree = some_tree()
  if not tree or random(3) > 1 then return end
  if not snapshot or random(4) == 1 then
    snapshot = apolune.snapshot(function(text, shared)
      rawset(_G, "prepared", { { sum = load(text, "=soak")() }, { shared }, { { count = 0, {} } } })
    end, (some_text()), tree)
  end
  local isolate = keep(apolune.spawn({ snapshot = snapshot }, function(reader, count)
    local prepared = rawget(_G, "prepared")
    prepared[3][1].count = prepared[3][1].count + 1
    if count % 2 == 0 then collectgarbage() end
    assert(prepared[3][1].count == 1 and prepared[1].sum(count, 1) % count == 0)
    return reader(prepared[2][1], count)
  end, read, random(500)))
  if random(4) > 1 then assert(select(2, assert(isolate:join()))) end
end

-- Long strings outlive the isolates that made them. The senders may be left with nobody to join them.
local function send_texts(queue, count)
  for number = 1, count do assert(queue:sendwithin(600, ("%04d"):format(number):rep(2000), queue)) end
  queue:close()
end

function actions.select()
  if random(4) > 1 then return end
  local queues, counts, total = { apolune.channel(1), apolune.channel() }, {}, 0
  for _, queue in ipairs(queues) do
    counts[queue] = 0
    if random(4) == 1 then assert(queue:descriptor()) end
    keep(apolune.spawn(send_texts, queue, 3))
  end
  repeat
    local from, text, named = apolune.select(queues, random(2) == 1 and 1e-4 or nil)
    if from then
      counts[from], total = counts[from] + 1, total + 1
      assert(named == from and keep(text) == ("%04d"):format(counts[from]):rep(2000))
    end
  until text == "closed"
  assert(total == 6)
end

-- A reader is stopped at any point, while others patch what it reads.
function actions.stop()
  local tree = some_tree()
  if not tree or random(6) > 1 then return end
  local is_timed = random(2) == 1
  local limit = random(2) == 1 and "time" or "CPU"
  local settings = { [limit:lower() .. "_limit"] = is_timed and 0.002 or nil }
  local isolate = apolune.spawn(settings, read, tree, math.maxinteger)
  if not is_timed then
    isolate:join(random() / 1000)
    isolate:interrupt()
  end
  local _, message = isolate:join()
  assert(message == (is_timed and limit .. " limit exceeded" or "interrupted"), message)
end

-- ---- Names that come and go ----

-- Few enough that other threads often free or make the same ones just now.
local function spelled(number) return "key" .. number, "value" .. number end

local function check_record(record)
  local key, value = spelled(record.number)
  assert(record[key] == value and record[key]:match("^value(" .. record.number .. ")$"))
  local count = 0
  for name in pairs(record) do count = count + #name end
  assert(count == #"number" + #key)
end

-- make_archives.lua says which archive has which of these numbers. Those of the heap and of the warm
-- modules come and go too, until an archive keeps them for good.
local PLAIN_COUNT, LAST_BEFORE_WARM = 40, 44
local warm_count = 0

-- Half the time it is one that only texts have had so far, and that a warm module is about to want.
local function some_number()
  return random(2) == 1 and random(LAST_BEFORE_WARM) or LAST_BEFORE_WARM + warm_count + random(4)
end

local function maker_from_text()
  local number = some_number()
  return load(("return {number = %d, %s = %q}"):format(number, spelled(number)), "=" .. random(1e6))
end

local function require_and_forget(name)
  local module = require(name)
  package.loaded[name] = nil
  return module
end

local archived_makers = {
  function() return require_and_forget("plain_" .. random(PLAIN_COUNT)) end,
  function() return require_and_forget("warm_" .. LAST_BEFORE_WARM + random(warm_count)) end,
  -- A state that is older than the archives has no copy of the heap, and runs the module itself.
  function()
    local entry = require("in_heap")[random(4)]
    check_record(entry.record)
    return entry.make
  end,
}

-- The script that has the names is dropped at once, so the record alone keeps them.
local function some_record()
  local is_archived = warm_count > 0 and random(2) == 1
  local make = is_archived and archived_makers[random(#archived_makers)]() or maker_from_text()
  for _ = 1, random(10) == 1 and 1000 or 1 do make() end
  return make()
end

local records = {}
function actions.name()
  local record, way = some_record(), random(5)
  if way == 1 then
    local queue = apolune.channel(1)
    queue:send(record)
    record = queue:receive()
  elseif way == 2 then
    apolune.publish("record" .. random(3), record)
    record = apolune.shared("record" .. random(3)) or record
    apolune.publish("record" .. random(3), nil)
  elseif way == 3 then
    local key, value = spelled(some_number())
    record = { number = tonumber(key:sub(4)), [key] = value }
  elseif way == 4 and random(4) == 1 then
    record = select(2, assert(apolune.spawn(function(sent) return sent end, record):join()))
  end
  records[random(8)] = record
  for _, each in pairs(records) do check_record(each) end
end

local names = {}
for name in pairs(actions) do names[#names + 1] = name end
table.sort(names)

function act(seed, usable_warm_count)
  math.randomseed(seed)
  warm_count = usable_warm_count
  for _ = 1, 4 do actions[names[random(#names)]]() end
  actions.name()
end
