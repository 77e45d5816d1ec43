#!/bin/bash
# Work that is over leaves no atoms, shapes or patterns behind, and each limit bounds what is live.
source ../support/shell.sh

cat >common.lua <<'LUA'
apolune = require "apolune"
function count(name) return apolune.stats()[name] end
function live(kind) return count(kind .. ".made") - count(kind .. ".freed") end
count "atoms.made" -- the names of the counters are atoms too
function tenant(n)
  return ("local t = {aN = 1, bN = 2} t.cN = ('x'):find '%d+N' return t"):gsub("N", n)
end
function bytes_per_record(source)
  local make, all = load(source), {}
  for i = 1, 2000 do all[i] = false end
  collectgarbage()
  local before = collectgarbage "count"
  for i = 1, #all do all[i] = make(i) end
  collectgarbage()
  return (collectgarbage "count" - before) * 1024 // #all
end
LUA
run() { quietly "$APOLUNE" "$@" -e 'dofile "common.lua"' -; }

run <<'LUA'
load(tenant(0), "=t")()
local atoms, shapes, patterns = live "atoms", live "shapes", count "memory.patterns"
for n = 1, 2000 do load(tenant(n), "=t")() end
assert(count "shapes.made" > 6000 and count "patterns.shared" >= 2000)
apolune.flush() collectgarbage() collectgarbage()
assert(live "atoms" < atoms + 50 and live "shapes" < shapes + 10)
assert(count "memory.patterns" < patterns + 1000)
LUA

# The cache would keep far more than these limits allow, and must let go.
run --atom-limit=16K --shape-limit=16K <<'LUA'
for n = 1, 12000 do
  load(tenant(n), "=t")()
  if n % 500 == 0 then collectgarbage "step" end
end
assert(count "shapes.made" > 36000 and count "shapes.refused" + count "atoms.refused" == 0)
LUA

# Past a limit everything still works, and the room comes back.
run --atom-limit=2K --shape-limit=512 --pattern-limit=64K <<'LUA'
local kept = {}
for n = 1, 1000 do
  kept[n] = load(tenant(n), "=t")
  assert(kept[n]()["b" .. n] == 2)
end
assert(count "atoms.refused" > 0 and live "atoms" == 2048)
assert(count "shapes.refused" > 0 and live "shapes" == 512)
assert(count "patterns.refused" > 0 and count "memory.patterns" <= 64 * 1024)
kept = nil
apolune.flush() collectgarbage()
local shapes, patterns = count "shapes.made", count "patterns.shared"
load(tenant(0), "=t")()
assert(count "shapes.made" == shapes + 3 and count "patterns.shared" == patterns + 1)
LUA

# Optional fields cannot crowd out other records, even while they live, and even with their names.
run <<'LUA'
local before = bytes_per_record "return {a1 = ..., a2 = 2, a3 = 3, a4 = 4}"
local lines = {"local bits, m = ..., {}"}
for i = 0, 15 do lines[#lines + 1] = ("if bits & %d ~= 0 then m.optional%d = %d end"):format(1 << i, i, i) end
local decode, kept = load(table.concat(lines, "\n") .. " return m"), {}
for bits = 0, 65535 do kept[bits] = decode(bits) end
assert(count "shapes.rationed" > 0 and live "shapes" < 5000 and kept[65535].optional15 == 15)
assert(bytes_per_record "return {b1 = ..., optional15 = 2, optional14 = 3, b4 = 4}" == before)
LUA
