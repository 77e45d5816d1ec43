#!/bin/bash
# A bundle's heap and warm code, with and without its sources, and damage to it.
source common.sh

write settings.lua '-- A remark to be kept private.' 'io.stderr:write "initialised"' \
  'local settings = { step = 3 }' \
  'function settings.sum(n) local sum = 0 for i = 1, n do sum = sum + i * settings.step end return sum end' \
  'return settings'
write main.lua 'local settings, total = require "settings", 0' \
  'local function add(n) total = total + settings.sum(n) end' \
  'settings.sum(100)' \
  'for i = 1, 300 do add(i) end print(total)'
write single.lua 'local sum = 0 for i = 1, 1000 do sum = sum + i end assert(sum == 500500)'

for option in --quiet --no-sources; do
  bundle source/main.lua $option --init settings 2>/dev/null
  prints 13635300 alone ./app 2>errors
  prints "" cat errors
  counted archive.heaps 1 archive.loaded 2

  ((APOLUNE_HAS_JIT)) || continue
  # The first run trains only the module, and the second only the main script.
  bundle source/main.lua $option --warm --train "$APOLUNE" --jit=eager \
    -e 'for _ = 1, 3 do require "settings".sum(9) end' 2>/dev/null
  APOLUNE_OPTIONS=--jit=eager counted archive.loaded 2
  (($(counter jit.archived stats) > 0)) || fail "the module's warm code was not used"
  bundle source/single.lua $option --warm --train "$APOLUNE" --jit=eager source/single.lua
  APOLUNE_OPTIONS=--jit=eager counted jit.compiled 0
  (($(counter jit.archived stats) > 0)) || fail "the main script's warm code was not used"
done

bundle source/main.lua
grep -q "kept private" app || fail "the sources are not there"
cp app first
bundle source/main.lua -j 3
cmp app first
bundle source/main.lua --no-sources
if grep -qE "kept private|sum \+ i" app; then fail "the sources are there"; fi
prints 13635300 alone env APOLUNE_OPTIONS=--stress=flush ./app 2>/dev/null

# A function with no source can still be dumped, and given to a worker.
write main.lua 'local function double(n) return 2 * n end' \
  'print(load(string.dump(double))(4), select(2, require "apolune".spawn(double, 5):join()))'
bundle source/main.lua --no-sources
prints $'8\t10' alone ./app

write main.lua 'print(require "table.new" ~= nil)'
bundle source/main.lua --luajit-modules
prints true ./app

# Damage anywhere in what was attached stops it before it starts.
write main.lua 'print "started"' "--[[$(seq 5000)]]"
bundle source/main.lua
mentions "intact: 1 modules" "$APOLUNE_ARCHIVE" verify app
size=$(stat -c %s app)
attached=$(("$("$APOLUNE_ARCHIVE" inspect app | awk 'NR == 1 { print $3 }')" + 24))
damage() {
  "$APOLUNE" - "$1" <<'LUA'
    local bytes, at = io.open("app"):read "a", arg[1] + 1
    io.open("damaged", "w"):write(bytes:sub(1, at - 1), string.char(bytes:byte(at) ~ 1), bytes:sub(at + 1)):close()
LUA
  chmod +x damaged
}
RANDOM=20
for distance in 1 $attached $((attached - 8)) $((attached - 16)) $((attached - 24)) \
  $((RANDOM % attached + 1)) $((RANDOM % attached + 1)) $((RANDOM % attached + 1)); do
  damage $((size - distance))
  refuses "./damaged: this bundle is damaged" ./damaged
  refuses "damaged bundle" "$APOLUNE_ARCHIVE" verify damaged
done
damage $((size / 2))
refuses "damaged bundle" "$APOLUNE_ARCHIVE" verify damaged
for lost in 100 10000 $attached; do
  head -c $((size - lost)) app >damaged
  refuses "./damaged: this bundle is " ./damaged
  refuses truncated "$APOLUNE_ARCHIVE" verify damaged
done
refuses "not an archive" "$APOLUNE_ARCHIVE" verify "$APOLUNE_ARCHIVE"
