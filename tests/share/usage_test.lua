-- What a state can learn of its own use, and CPU limits on isolates that Lua starts.
local apolune = require "apolune"
local expect = require "support.expect"
local spawn = apolune.spawn

do -- Counting starts at the first call.
  local first = apolune.usage()
  assert(first.compile_time == 0 and first.allocated == 0)
  local text = ("x"):rep(1 << 20)
  assert(#text > 0)
  text = nil -- luacheck: ignore
  collectgarbage()
  repeat until apolune.usage().cpu_time > 0.002
  local later = apolune.usage()
  assert(math.type(later.peak_memory) == "integer" and math.type(later.allocated) == "integer")
  assert(later.peak_memory >= 1 << 20 and later.peak_memory > first.peak_memory and later.allocated >= 1 << 20)
end

local function spin() while true do end end

expect.results(spawn({ cpu_limit = 0.005 }, spin):join())(false, "CPU limit exceeded")
expect.error("'cpu_limit' must be a positive number", spawn, { cpu_limit = 0 }, spin)

do -- An isolate cannot give its own children more than it has.
  local function delegate(settings) return require("apolune").spawn(settings, spin):join() end
  local outcome = table.pack(spawn({ cpu_limit = 0.02 }, delegate, { cpu_limit = 1e6 }):join())
  -- Under stress, opening the libraries may take the whole of the first one's limit.
  assert(outcome[outcome.n] == "CPU limit exceeded")
end

expect.results(spawn({ sandbox = true }, function() return require("apolune").usage end):join())(true, nil)
