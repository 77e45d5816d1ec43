#!/bin/bash
# A plug-in with the static library inside it can be unloaded, and leaves nothing behind.
source ../support/shell.sh

cc -D_GNU_SOURCE "$here/plugin_host.c" -o host
cc -shared -fPIC "-I$APOLUNE_SOURCE_DIR/include" "$here/plugin.c" \
  "$APOLUNE_BUILD_DIR/libapolune.a" -lm -o plugin.so

echo 'return { twice = function(x) return 2 * x end }' >archived.lua
export LUA_PATH='./?.lua'
quietly "$APOLUNE_ARCHIVE" create -o modules.archive --init archived

# It uses every kind of thread and of process-wide memory, and ends with work under way.
cat >work.lua <<'LUA'
local apolune = require "apolune"
local twice = require("archived").twice
local echo = assert(package.loadlib(package.searchpath("crossing", package.cpath), "crossing_echo"))
repeat
  for i = 1, 1e4 do twice(i) end
until apolune.stats()["jit.compiled"] > 0 or os.getenv "APOLUNE_HAS_JIT" == "0"
for i = 1, 200 do
  load(("return { name%d = ('x'):find '[a-z]%d' }"):format(i, i))()
  apolune.publish("name" .. i, { print, echo })
end
LOAD = apolune.startload():feed "local a = 1 "
local stats = apolune.stats()
assert(stats["threads.started"] >= 3 and stats["archive.loaded"] == 1)
for _ = 1, 3000 do end
LUA

export APOLUNE_OPTIONS="--time-limit=10 --profile --coverage=lua.info --stats --archive=modules.archive"
outcome() { ./host ./plugin.so "$@" 2>errors || { cat errors && false; }; }

for ending in closed destructor exit_handler; do
  prints unloaded outcome work.lua $ending
  # Its exit handlers ran as it was unloaded.
  prints 12 grep -c ^threads.ended errors
done
prints "unloaded, with memory left" outcome work.lua left_open

# Nothing can stop a spawned isolate, so it keeps the plug-in loaded.
echo 'require("apolune").spawn(function() while true do end end)' >spawn.lua
for ending in closed destructor exit_handler; do
  prints "still loaded" outcome spawn.lua $ending
done

# The C library drops the plug-in's handlers for fork() even when one of the pair has run.
cc "$here/forking_plugin_host.c" -o forking_host
echo 'return' >empty.lua
APOLUNE_OPTIONS='' prints unloaded ./forking_host ./plugin.so empty.lua
