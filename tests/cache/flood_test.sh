#!/bin/bash
# Two million chunks that each run once use up neither memory nor atoms nor shapes.
source ../support/shell.sh

cat >flood.lua <<'LUA'
local stats = require("apolune").stats
local function peak_kilobytes()
  local status <close> = assert(io.open("/proc/self/status"))
  return tonumber(status:read("a"):match("VmHWM:%s*(%d+)"))
end

local early
for i = 1, 2000000 do
  assert(load(("local t = {a%d = 1} t.b%d = 2 return t.a%d + t.b%d"):format(i, i, i, i))() == 3)
  if i == 200000 then early = peak_kilobytes() end
end
local peak = peak_kilobytes()
assert(peak < 64 * 1024 and peak < early + 4 * 1024, early .. " then " .. peak)
assert(stats()["atoms.freed"] > 3900000 and stats()["shapes.freed"] > 3900000)
assert(stats()["atoms.refused"] == 0 and stats()["shapes.refused"] == 0)
LUA
quietly "$APOLUNE" flood.lua
