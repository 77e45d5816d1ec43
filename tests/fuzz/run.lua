#!/usr/bin/env lua5.4
local USAGE = [[
usage: tests/fuzz/run.lua [NAME=VALUE]...
Compares generated programs on a reference Lua and on Apolune, and shrinks those that differ.

  apolune=build/apolune  reference=lua5.4
  version=5.4            of Lua, which both must be; 5.5 adds its own constructs
  first=1 count=1000     the seeds
  large=40               one seed in this many makes a large program; 1 for all
  unspecified=no         "yes" also reports borders and the order of keys, for a reference that is Apolune
  hooks=no               "yes" runs them under hooks and compares every event, likewise
  ffi=no                 "yes" gives them C data, likewise
  modes=...              Apolune's options, with ";" between modes
  failures=1             stop after this many
  keep=build/fuzz        the folder for failing programs
  show=SEED              only print that program
  shrink=FILE            only shrink that program
]]
package.path = arg[0]:gsub("[^/]*$", "") .. "../?.lua"
local engines = require "fuzz.engines"
local generate = require "fuzz.generate"
local shrink = require "fuzz.shrink"

local BATCH_SIZE, SHRINK_SECONDS, TRIAL_SECONDS = 400, 90, 3

local settings = {
  apolune = "build/apolune", reference = "lua5.4", first = "1", count = "1000", failures = "1", keep = "build/fuzz",
  modes = "--jit=off;--jit=eager;--jit=on;--jit=eager --stress=deopt;--jit=eager --stress=allocation;"
    .. "--jit=eager --stress=lifetime,forget",
  large = "40", unspecified = "no", hooks = "no", ffi = "no", version = "5.4", show = false, shrink = false,
}
for _, word in ipairs(arg) do
  local name, value = word:match("^(%a+)=(.+)")
  if settings[name] == nil then
    io.stderr:write(USAGE)
    os.exit(2)
  end
  settings[name] = value
end

local function program_of(seed)
  return generate(seed, seed % tonumber(settings.large) == 0, settings.unspecified == "yes", settings.ffi == "yes",
    settings.version == "5.5")
end
if settings.show then return io.write(program_of(math.tointeger(settings.show))) end

local modes = {}
for options in settings.modes:gmatch("[^;]+") do table.insert(modes, options) end
local all = engines.list(settings.reference, settings.apolune, modes, settings.hooks == "yes")
local reference = table.remove(all, 1)
assert(os.execute(("mkdir -p %q"):format(settings.keep)))

local function save(name, programs)
  local path = ("%s/%s.lua"):format(settings.keep, name)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(table.concat(programs, "\f")))
  return path
end

-- Saves the programs, and describes how the engine gets one of them wrong, if it does.
local function fault_in(engine, name, programs)
  local path, seconds = save(name, programs), TRIAL_SECONDS + #programs // 10
  local expected, is_valid = engines.run(reference, path, #programs, seconds)
  return is_valid and select(2, engines.disagreement(engine, path, expected, seconds))
end

-- The last of the programs differs. It may need some of the others to have run before it.
local function report_shrunk(engine, name, programs)
  local path = save(name, programs)
  local function still_fails(candidates) return fault_in(engine, name .. "-small", candidates) end
  if not still_fails(programs) then
    return print("it does not happen every time:\n" .. engines.command(engine, path))
  end
  local smallest = shrink(programs, still_fails, os.time() + SHRINK_SECONDS)
  print(("shrunk, it differs at %s"):format(still_fails(smallest)))
  print(engines.command(engine, save(name .. "-small", smallest)))
end

local function check_batch(first, count)
  local programs = {}
  for i = 1, count do programs[i] = program_of(first + i - 1) end
  local path = save("batch-" .. first, programs)
  local expected, is_valid = engines.run(reference, path, count)
  local last = #expected
  assert(is_valid, ("the reference cannot run seed %d: %s"):format(first + last - 1, expected[last]:sub(-400)))
  for _, engine in ipairs(all) do
    local index, description = engines.disagreement(engine, path, expected)
    if index then
      local seed, alone = first + index - 1, { programs[index] }
      print(("\nFAILED seed %d with %s, at %s"):format(seed, engine.name, description))
      report_shrunk(engine, seed, fault_in(engine, seed, alone) and alone or table.move(programs, 1, index, 1, {}))
      os.remove(path)
      return false
    end
  end
  os.remove(path)
  return true
end

if settings.shrink then
  local programs = {}
  for text in assert(io.open(settings.shrink)):read("a"):gmatch("[^\f]+") do table.insert(programs, text) end
  for _, engine in ipairs(all) do
    if fault_in(engine, "given", programs) then return report_shrunk(engine, "given", programs) end
  end
  error("every engine agrees on " .. settings.shrink, 0)
end

io.stdout:setvbuf("line")
local first = math.tointeger(settings.first)
local last, agreed, failures = first + math.tointeger(settings.count) - 1, 0, 0
for seed = first, last, BATCH_SIZE do
  local count = math.min(BATCH_SIZE, last - seed + 1)
  if check_batch(seed, count) then agreed = agreed + count else failures = failures + 1 end
  if failures >= tonumber(settings.failures) then break end
end
for _, engine in ipairs(all) do
  local function total(name) return engine.counters[name] or 0 end
  print(("%-38s announcing %d countdown exits %d shapes freed %d exits that collected %d compiled %d deopts %d"):format(
    engine.name, total "jit.announcing", total "jit.countdown_exits",
    total "shapes.freed", total "gc.emergency_in_exit", total "jit.compiled", total "jit.deopts"))
end
print(("%d programs agreed from seed %d, %d failed"):format(agreed, first, failures))
os.exit(failures == 0)
