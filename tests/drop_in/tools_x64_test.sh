#!/bin/bash
# Machine code works under the tools that hosts are run with: Valgrind, and a sampling profiler.
source ../support/shell.sh

# Each round's functions take the place of the last round's, and give other answers. Some are kept,
# so that pages are reused both in a piece that stays and in one that is mapped again.
cat >reuse.lua <<'LUA'
local apolune, kept = require "apolune", {}
local function run(round)
  for i = 1, 6 do
    local n, count = round * 100 + i, (round * 7 + i) % 9 + 1
    local f = load("local t = ... " .. ("t.a = t.a + " .. n .. " "):rep(count)
      .. "for i = 1, 3 do t.s = tostring(i) end return t.a")
    for _ = 1, 4 do assert(f { a = 0 } == n * count) end
    assert(f { a = 0.5 } == n * count + 0.5)
    if round > 1 then kept[i % 2] = f end
  end
end
-- Running code is not flushed, and would keep its piece. So this chunk has no loop to compile.
run(1) apolune.flush()
run(2) apolune.flush()
run(3) apolune.flush()
run(4)
local stats = apolune.stats()
assert(stats["jit.compiled"] >= 24 and stats["jit.deopts"] > 0 and stats["jit.code_pieces"] > 1)
print "ran"
LUA
prints ran valgrind -q --error-exitcode=9 "$APOLUNE" --jit=eager reuse.lua
prints ran valgrind -q --tool=callgrind "$APOLUNE" --jit=eager reuse.lua

flags=("-I$APOLUNE_SOURCE_DIR/include" "$APOLUNE_BUILD_DIR/libapolune.so.0" "-Wl,-rpath,$APOLUNE_BUILD_DIR")
c++ "$here/profiled_host_x64.cpp" "${flags[@]}" -o profiled_host
APOLUNE_OPTIONS=--jit=eager quietly ./profiled_host
APOLUNE_OPTIONS=--jit=eager quietly ./profiled_host on-a-thread

# Telling unwinders about machine code takes the dynamic linker's lock.
cc -shared -fPIC "$here/waiting_plugin.c" "${flags[@]}" -o shared.so
cc -shared -fPIC "$here/waiting_plugin.c" "${flags[0]}" "$APOLUNE_BUILD_DIR/libapolune.a" -lm -o static.so
cc -x c - -o load <<'C'
#include <dlfcn.h>
int main(int count, char **words) { return dlclose(dlopen(words[count - 1], RTLD_NOW)); }
C
for plugin in ./shared.so ./static.so; do
  prints "100000 -100000 " env APOLUNE_OPTIONS=--jit=eager timeout 20 ./load "$plugin"
done
