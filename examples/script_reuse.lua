-- One chunk is loaded three times by each of the four load paths: when it is new, when the cache has
-- it whole, and when its top level has been flushed while one of its functions lives on.
--   build/apolune examples/script_reuse.lua
local apolune = require "apolune"

local TEXT = "return function(width, height) return width * height end"
local OUTCOMES = { misses = "miss", hits = "hit", partial_hits = "partial hit" }

-- Code-cache data would usually come from a file that an earlier process wrote.
local data = apolune.dumpcache(assert(load(TEXT, "=an earlier process")))

local function load_in_background(name, cached)
  local job <close> = apolune.startload(name, "t", cached)
  job:feed(TEXT, true)
  return job:finish()
end

local paths = {
  { name = "text", load = function(name) return load(TEXT, name) end },
  { name = "data", load = function(name) return apolune.loadcached(TEXT, data, name) end },
  { name = "text, in the background", load = function(name) return load_in_background(name) end },
  { name = "data, in the background", load = function(name) return load_in_background(name, data) end },
}

-- Loads and runs the chunk. Returns its function, and what the counters say that the load did.
local function observe(path)
  local before = apolune.stats()
  local area = assert(path.load("=" .. path.name))()
  local after = apolune.stats()
  local merged = after["cache.merges"] > before["cache.merges"] and " and merge" or ""
  for counter, outcome in pairs(OUTCOMES) do
    if after["cache." .. counter] > before["cache." .. counter] then return area, outcome .. merged end
  end
end

local start = apolune.stats()
for _, path in ipairs(paths) do
  local first_area, first = observe(path)
  local _, second = observe(path)
  apolune.flush() -- `first_area` keeps the script alive, but not its bytecode
  local last_area, third = observe(path)
  assert(first_area(6, 7) == 42 and last_area(6, 7) == 42)
  print(("%-24s %s; %s; %s"):format(path.name, first, second, third))
end

local finish = apolune.stats()
local function risen(counter) return finish[counter] - start[counter] end
print(("%d loads made %d scripts: %d hits, and %d partial hits that merged into a flushed script"):format(
  3 * #paths, risen "cache.misses", risen "cache.hits", risen "cache.partial_hits"))
