-- require "apolune".
local expect = require "support.expect"
local apolune = require "apolune"

assert(apolune.version:find "^%d+%.%d+%.%d+$")
assert(expect.counted("gc.major", collectgarbage) >= 1)

-- stats() has exactly the counters that --stats prints.
local stats = apolune.stats()
for name in expect.output("", "", "env APOLUNE_OPTIONS=--stats"):gmatch "(%S+) %d+\n" do
  assert(math.type(stats[name]) == "integer", name)
  stats[name] = nil
end
expect.results(next(stats))(nil)
