-- Random patterns find what a matcher with no shortcuts finds.
local reference = require "support.pattern_reference"
local results = require("support.expect").results

math.randomseed(20)
local match_count = 0
for _ = 1, tonumber(arg[1]) or 300 do
  local source, items = reference.random_pattern()
  for _ = 1, 6 do
    local subject, init = reference.random_subject(), math.random(3)
    local ok, message = pcall(results(subject:find(source, init)), reference.find(subject, items, init))
    if not ok then error(("%q in %q from %d: %s"):format(source, subject, init, message)) end
    if subject:find(source, init) then match_count = match_count + 1 end
  end
end
assert(match_count > 300)
