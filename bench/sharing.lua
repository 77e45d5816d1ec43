-- sharing.lua calls | l2 | reads | patches | isolates none|shared|copied | threads COUNT
-- Each but the last prints figures. The last does the same work on each thread, for its caller to time.
-- `l2` needs the option --stress=l2.
local apolune = require "apolune"

local function report(name, value) print(("%s %.3f"):format(name, value)) end

-- Each case gets code of its own, so that none is compiled for what another has met.
local function private(source) return assert(load(source, "=" .. tostring {}))() end

-- The least of five runs, in nanoseconds of processor time for each operation.
local function time(count, run, ...)
  local least = math.huge
  for _ = 1, 5 do
    local start = os.clock()
    run(count, ...)
    least = math.min(least, os.clock() - start)
  end
  return least / count * 1e9
end

local CALL_LOOP = [[return function(count, objects)
  local sum = 0
  for _ = 1, count // 12 do
    for i = 1, 12 do sum = sum + objects[i]:value() end
  end
  assert(sum == count)
end]]

local READ_LOOP = [[return function(count, rows)
  local sum = 0
  for _ = 1, count // #rows do
    for i = 1, #rows do
      local row = rows[i]
      sum = sum + row.weight + #row.name
    end
  end
  return sum
end]]

local function make_rows()
  local rows = {}
  for i = 1, 10000 do rows[i] = { id = i, name = "row " .. i, weight = i % 7, is_open = i % 2 == 0 } end
  return rows
end

-- Twelve classes, each `depth` tables from the method. Each base has `padding` more keys.
local function make_classes(depth, padding)
  local classes = {}
  for i = 1, 12 do
    local class = { value = function() return 1 end }
    for key = 1, padding do class["padding" .. key] = key end
    class.__index = class
    for _ = 2, depth do
      class = setmetatable({}, class)
      class.__index = class
    end
    classes[i] = class
  end
  return classes
end

local function time_calls(classes, counter)
  local objects, before = {}, apolune.stats()[counter]
  for i, class in ipairs(classes) do objects[i] = setmetatable({ id = i }, class) end
  local nanoseconds = time(6000000, private(CALL_LOOP), objects)
  assert(apolune.stats()[counter] - before >= 12, "the lookups went to the wrong cache")
  return nanoseconds
end

local modes = {}

function modes.calls()
  local shallow = time_calls(make_classes(1, 0), "types.l1_inserts")
  local deep = time_calls(make_classes(16, 0), "types.l1_inserts")
  local large = time_calls(make_classes(1, 1000), "types.l1_inserts")
  local shared = time_calls(apolune.publish("classes", make_classes(16, 0)), "types.l1_inserts")
  report("depth_1_ns", shallow)
  report("depth_16_ns", deep)
  report("depth_16_over_depth_1", deep / shallow)
  report("large_over_small", large / shallow)
  report("depth_16_shared_ns", shared)
end

function modes.l2()
  report("depth_16_ns", time_calls(make_classes(16, 0), "types.l2_inserts"))
end

function modes.reads()
  local rows = make_rows()
  local own = time(10000000, private(READ_LOOP), rows)
  local shared = time(10000000, private(READ_LOOP), apolune.publish("rows", rows))
  report("local_ns", own)
  report("shared_ns", shared)
  report("shared_over_local", shared / own)
end

function modes.patches()
  local settings = apolune.publish("settings", { version = 0 })
  report("unread_ns", time(50000, function(count)
    for i = 1, count do apolune.patch(settings, { version = i }) end
  end))
end

local function resident_kilobytes()
  local status <close> = assert(io.open "/proc/self/status")
  return tonumber(status:read "a":match "VmRSS:%s*(%d+)")
end

function modes.isolates(kind)
  local rows = kind ~= "none" and make_rows() or {}
  if kind == "shared" then rows = apolune.publish("rows", rows) end
  -- A thousand copies would take gigabytes.
  local count, ready, done = kind == "copied" and 100 or 1000, apolune.channel(), apolune.channel()
  local before, isolates = resident_kilobytes(), {}
  for i = 1, count do
    isolates[i] = apolune.spawn(function()
      local sum = 0
      for _, row in ipairs(rows) do sum = sum + row.id end
      ready:send(sum)
      done:receive()
    end)
    assert(ready:receive() == #rows * (#rows + 1) // 2)
  end
  report("kB_each", (resident_kilobytes() - before) / count)
  done:close()
  for _, isolate in ipairs(isolates) do assert(isolate:join()) end
end

function modes.threads(count)
  local rows, classes = apolune.publish("rows", make_rows()), apolune.publish("classes", make_classes(16, 0))
  local read, call, isolates = private(READ_LOOP), private(CALL_LOOP), {}
  for i = 1, tonumber(count) do
    isolates[i] = apolune.spawn(function()
      local objects = {}
      for each, class in ipairs(classes) do objects[each] = setmetatable({}, class) end
      for _ = 1, 100 do
        read(1000000, rows)
        call(600000, objects)
      end
    end)
  end
  for _, isolate in ipairs(isolates) do assert(isolate:join()) end
end

modes[arg[1]](arg[2])
