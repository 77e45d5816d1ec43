#!/bin/bash
# Machine code costs a host little address space, and nothing stops working when there is none.
source ../support/shell.sh

cat >hot.lua <<'LUA'
local kept = {}
for i = 1, tonumber(arg and arg[1]) or 20 do
  kept[i] = assert(load("local t = ... " .. ("t.a = t.b + t.a + " .. i .. " "):rep(40) .. "return t.a"))
  for _ = 1, 4 do assert(kept[i] { a = 0, b = 1 } == 40 * (i + 1)) end
end
print "ran"
LUA

# limited OPTION KILOBYTES COMMAND...: the counters go to the file `stats`.
limited() { (ulimit "$1" "$2" && APOLUNE_OPTIONS="--jit=eager --stats" exec "${@:3}" 2>stats); }
was_compiled() { (($(counter jit.compiled stats) >= 20)) || fail "$(cat stats)"; }

prints ran limited -v 12000 "$APOLUNE" hot.lua
was_compiled
prints ran limited -d 4000 "$APOLUNE" hot.lua
was_compiled

# Wherever a limit cuts in, the program either ends or gets Lua's own error.
start=$("$APOLUNE" -e 'print(io.open "/proc/self/status":read "a":match "VmSize:%s*(%d+)")')
postponed=0
for kilobytes in $(seq $((start + 500)) 300 $((start + 3500))); do
  limited -v "$kilobytes" "$APOLUNE" hot.lua 300 >output || mentions "not enough memory" cat stats
  postponed=$((postponed + $(counter jit.postponed stats)))
done
((postponed > 0)) || fail "no limit was met by the compiler"

# The drop-in is the worst case, as the loader maps both libraries. The limit is the usual one, and
# binds only a process that lacks the privilege to pass it.
# shellcheck disable=SC2046
cc "$here/locked_host.c" $(pkg-config --cflags --libs lua5.4) -o locked_host
cat hot.lua - >locked.lua <<'LUA'
local status = io.open "/proc/self/status":read "a"
assert(tonumber(status:match "VmLck:%s*(%d+)") < 8192, status)
LUA
if [[ $(ulimit -l) == unlimited ]] || (($(ulimit -l) >= 8192)); then
  LD_LIBRARY_PATH=$APOLUNE_BUILD_DIR/compat prints ran limited -l 8192 ./locked_host locked.lua
  was_compiled
fi

# A conservative collector scans every writable segment of every object.
cat hot.lua - >mappings.lua <<'LUA'
local count, writable_bytes = 0, 0
for line in io.lines "/proc/self/maps" do
  local from, to, access = line:match "^(%x+)-(%x+) (%S+)"
  count = count + 1
  if line:find "memfd:apolune" then
    writable_bytes = writable_bytes + tonumber(to, 16) - tonumber(from, 16)
  end
  assert(not access:find "wx", line)
end
local stats = require("apolune").stats()
assert(stats["jit.code_bytes"] > 300 * 4096 and stats["jit.code_pieces"] < 10)
assert(count < 100 and writable_bytes > 0 and writable_bytes <= 2 * 4096, count)
LUA
prints ran "$APOLUNE" --jit=eager mappings.lua 2000
(($(size "$APOLUNE_BUILD_DIR/libapolune.so.0" | awk 'END { print $2 + $3 }') < 1 << 20)) || fail "much data"
