#!/usr/bin/env lua5.4
local USAGE = [[
usage: tests/fuzz/run.lua [NAME=VALUE]...
Compares generated programs on a reference Lua and on Apolune, and shrinks those that differ.

  apolune=build/apolune  reference=lua5.4
  first=1 count=1000     the seeds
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

local BATCH_SIZE, SHRINK_SECONDS, TRIAL_SECONDS = 40, 90, 3

local settings = {
  apolune = "build/apolune", reference = "lua5.4", first = "1", count = "1000", failures = "1", keep = "build/fuzz",
  modes = "--jit=off;--jit=eager;--jit=on;--jit=eager --stress=deopt", show = false, shrink = false,
}
for _, word in ipairs(arg) do
  local name, value = word:match("^(%a+)=(.+)")
  if settings[name] == nil then
    io.stderr:write(USAGE)
    os.exit(2)
  end
  settings[name] = value
end
if settings.show then return io.write((generate(math.tointeger(settings.show)))) end

local modes = {}
for options in settings.modes:gmatch("[^;]+") do table.insert(modes, options) end
local all = engines.list(settings.reference, settings.apolune, modes)
local reference = table.remove(all, 1)
assert(os.execute(("mkdir -p %q"):format(settings.keep)))

local function save(name, text)
  local path = ("%s/%s.lua"):format(settings.keep, name)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
  return path
end

-- Describes how the engine gets this one program wrong, if it does.
local function fault_in(engine, path)
  local expected, is_valid = engines.run(reference, { path }, TRIAL_SECONDS)
  return is_valid and select(2, engines.disagreement(engine, { path }, expected, TRIAL_SECONDS))
end

local function report_shrunk(engine, name, text)
  local function still_fails(candidate) return fault_in(engine, save(name .. "-small", candidate)) end
  local path = save(name .. "-small", shrink(text, still_fails, os.time() + SHRINK_SECONDS))
  print(("shrunk, it differs at %s\n%s"):format(fault_in(engine, path), engines.command(engine, { path })))
end

-- Programs that replace built-ins come last, so that the others meet an untouched state.
local function write_batch(first, last)
  local programs, intrusive, paths = {}, {}, {}
  for seed = first, last do
    local text, is_intrusive = generate(seed)
    table.insert(is_intrusive and intrusive or programs, { seed = seed, text = text })
  end
  table.move(intrusive, 1, #intrusive, #programs + 1, programs)
  for i, program in ipairs(programs) do paths[i] = save(program.seed, program.text) end
  return programs, paths
end

local function check_batch(first, last)
  local programs, paths = write_batch(first, last)
  local expected, is_valid = engines.run(reference, paths)
  assert(is_valid, ("the reference cannot run %s: %s"):format(paths[#expected], expected[#expected]:sub(-400)))
  for _, engine in ipairs(all) do
    local index, description = engines.disagreement(engine, paths, expected)
    if index then
      print(("\nFAILED seed %d with %s, at %s"):format(programs[index].seed, engine.name, description))
      if fault_in(engine, paths[index]) then
        report_shrunk(engine, programs[index].seed, programs[index].text)
        for i, path in ipairs(paths) do
          if i ~= index then os.remove(path) end
        end
      else
        print("but not alone:\n" .. engines.command(engine, table.move(paths, 1, index, 1, {})))
      end
      return false
    end
  end
  for _, path in ipairs(paths) do os.remove(path) end
  return true
end

if settings.shrink then
  for _, engine in ipairs(all) do
    if fault_in(engine, settings.shrink) then
      return report_shrunk(engine, "given", assert(io.open(settings.shrink)):read("a"))
    end
  end
  error("every engine agrees on " .. settings.shrink, 0)
end

io.stdout:setvbuf("line")
local first = math.tointeger(settings.first)
local last, agreed, failures = first + math.tointeger(settings.count) - 1, 0, 0
for seed = first, last, BATCH_SIZE do
  local batch_end = math.min(seed + BATCH_SIZE - 1, last)
  if check_batch(seed, batch_end) then agreed = agreed + batch_end - seed + 1 else failures = failures + 1 end
  if failures >= tonumber(settings.failures) then break end
end
for _, engine in ipairs(all) do
  local counters = engine.counters
  print(("%-28s compiled %d deopts %d"):format(engine.name, counters["jit.compiled"] or 0, counters["jit.deopts"] or 0))
end
print(("%d programs agreed from seed %d, %d failed"):format(agreed, first, failures))
os.exit(failures == 0)
