-- run_generated.lua FIRST COUNT HOOK: runs the generator's programs from that seed on, each in a new state, as
-- chunks from the files /SEED.lua. HOOK is "none", "count", or "lines". With the last it prints what the hook
-- saw, as `FILE line NUMBER COUNT` and `FILE function NUMBER COUNT`.
package.path = arg[0]:gsub("[^/]*$", "") .. "../?.lua"
local apolune = require "apolune"
local generate = require "fuzz.generate"

local LARGE_PERIOD = 8

-- It is sent to another state, where the program may change the standard libraries.
local function run(text, path, hook_kind)
  local getinfo, sethook, next, pcall, write = debug.getinfo, debug.sethook, next, pcall, io.write
  local source, counts = "@" .. path, { line = {}, ["function"] = {} }

  local function record(event, line)
    local info = getinfo(2, "S")
    if info.source ~= source or event == "count" or (not line and info.what == "main") then return end
    local of_kind, number = counts[line and "line" or "function"], line or info.linedefined
    of_kind[number] = (of_kind[number] or 0) + 1
  end

  local function set_hook()
    if hook_kind == "lines" then sethook(record, "cl") end
    if hook_kind == "count" then sethook(record, "", 101) end
  end

  -- A new coroutine inherits the hook, but the debug library knows no function for it.
  for _, name in ipairs { "create", "wrap" } do
    local make = coroutine[name]
    rawset(coroutine, name, function(body)
      return make(function(...)
        set_hook()
        return body(...)
      end)
    end)
  end

  -- Some programs set hooks of their own.
  rawset(debug, "sethook", function() end)

  local program = assert(load(text, source))
  set_hook()
  pcall(program, function() end)
  sethook()
  for kind, of_kind in next, counts do
    for number, count in next, of_kind do write(path, " ", kind, " ", number, " ", count, "\n") end
  end
end

local first, count = math.tointeger(arg[1]), math.tointeger(arg[2])
for seed = first, first + count - 1 do
  assert(apolune.spawn(run, generate(seed, seed % LARGE_PERIOD == 0), ("/%d.lua"):format(seed), arg[3]):join())
end
