-- Both tiers serve interrupts while a deep recursion returns, by whatever way it went down.
local jit = require "support.jit"

local DEPTH, PIECE = 150, ("x"):rep(20000)

-- In each, `down` recurses and then calls `work`, which calls nothing, or does the same itself.
local recursions = {
  "local function down(n) if n == 0 then return bottom() end return down(n - 1) + #(PIECE .. n) end",
  "local function down(n) if n == 0 then return bottom() end return work(down(n - 1)) + 0 end",
  "local function down(n) if n == 0 then return bottom() end return work(down(n - 1)) end",
  "local function down(n) if n == 0 then bottom() return end down(n - 1) local _ = PIECE .. n end",
  "local function down(n, ...) if n == 0 then return bottom(), 1 end return #(down(n - 1, n) .. PIECE), ... end",
  [[local function down(n) if n == 0 then return bottom() end
      local _, result = pcall(down, n - 1) return #(PIECE .. result) end]],
  [[local function down(n) if n == 0 then return bottom() end
      local _, result = xpcall(down, error, n - 1) return #(PIECE .. result) end]],
  [[local proxy = setmetatable({}, {__index = function(self, n)
      if n == 0 then return bottom() end return #(PIECE .. self[n - 1]) end})
    local function down(n) return proxy[n] end]],
  [[local value = setmetatable({}, {__sub = function(self, n)
      if n == 0 then return bottom() end return #(PIECE .. self - (n - 1)) end})
    local function down(n) return value - n end]],
  [[local callable = setmetatable({}, {__call = function(self, n)
      if n == 0 then return bottom() end return #(PIECE .. self(n - 1)) end})
    local function down(n) return callable(n) end]],
}

-- It is too long to be inlined.
local padding = ("n = n + 1 "):rep(250)
local work = load("local PIECE = ... return function(n) " .. padding .. "return #(PIECE .. n) end")(PIECE)

for _, text in ipairs(recursions) do
  local down = assert(load("local PIECE, work, bottom = ... " .. text .. " return down"))(PIECE, work, os.time)
  jit.settle(down, 3)
  collectgarbage()
  -- Nothing is allocated on the way down, and 3 MB on the way up. One collection may come after that.
  local growth = jit.counted(down, DEPTH)
  assert(growth["gc.minor"] + growth["gc.major"] > 1, text)
end

-- Work that allocates nothing must meet the time limit. Unstopped, it would take minutes.
local expect = require "support.expect"
for _, ending in ipairs {"return found + (a == b and 1 or 0)", "return compare(found)"} do
  local output = expect.output(([[
    local a, b = ("a"):rep(2e7), ("a"):rep(2e7)
    local function compare(found) %s return a == b and found end
    local function count(n) if n == 0 then return 0 end local found = count(n - 1) %s end
    count(100000) print "finished"]]):format(("found = found + 1 "):rep(250), ending), nil,
    'APOLUNE_OPTIONS="$APOLUNE_OPTIONS --time-limit=0.15"')
  assert(output:find "time limit exceeded", output)
end

-- A recursion that unwinds by errors meets no return. The comparisons in all its levels would take
-- seconds, so the limit must come before the last of them.
for _, protect in ipairs {"pcall(down, n - 1)", "xpcall(down, tostring, n - 1)"} do
  local output = expect.output(([[
    local a, b = ("a"):rep(2e7), ("a"):rep(2e7)
    local function down(n)
      if n > 0 then %s end
      local _ = %s
      if n == 150 then os.exit(io.write "finished" and 0) end
      error(0)
    end
    down(150)]]):format(protect, ("a == b and "):rep(20) .. "n"), nil,
    'APOLUNE_OPTIONS="$APOLUNE_OPTIONS --time-limit=0.15"')
  assert(output:find "time limit exceeded" and not output:find "finished", output)
end
