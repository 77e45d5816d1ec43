#!/bin/bash
# Two million chunks that each run once use up neither memory nor atoms.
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
assert(stats()["atoms.deferred"] > 3900000)

local before = stats()["atoms.deferred"]
assert(load([[
  local Point = {}
  Point.__index = Point
  function Point:distance_from_origin() return self.horizontal + self.vertical end
  return setmetatable({ horizontal = 3, vertical = 4 }, Point):distance_from_origin()]])() == 7)
assert(stats()["atoms.deferred"] == before, "a later program got no atoms")
LUA
quietly "$APOLUNE" flood.lua
