-- A conditional branch reaches 1 MB, and so does the load of a literal. Longer code must still run,
-- with its calls, its constants and its exits. Divisions make the most code for their cost.
local expect = require "support.expect"

local output = expect.output([[
  local round = "x = f(x, o.inherited, -0.1, #s) "
  local long = load("local x, k, f, o, s = ... " .. round .. ("x = x % k % k "):rep(20000) .. round .. "return x",
                    "=long")
  local object = setmetatable({}, {__index = {inherited = 1}})
  local function run(start, text) return long(start, 1000, math.max, object, text) end
  for start = 1, 12 do assert(run(2000 + start, "text") == math.max(start, 4)) end
  local stats = require("apolune").stats
  local exit_count = stats()["jit.deopts"]
  assert(run(0, {}) == 1 and stats()["jit.deopts"] > exit_count)
  print "agrees"
]], nil, "APOLUNE_OPTIONS='--jit=eager --dump=code'")

assert(output:find "agrees", output:sub(-500))
local longest_bytes = 0
for bytes in output:gmatch "code of function long:0, (%d+) bytes" do
  longest_bytes = math.max(longest_bytes, tonumber(bytes))
end
assert(longest_bytes > 1 << 20, longest_bytes)
