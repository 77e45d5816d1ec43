#!/bin/bash
# A state starts as if it had required the init modules.
source ./common.sh

cp "$here"/fixtures/*.lua second
"$APOLUNE" -l world second/check_world.lua >expected
create --init world
for sealed in "" --archive-sealed; do
  run $sealed second/check_world.lua >actual
  cmp expected actual
  counted archive.heaps 1 archive.stale_heaps 0 archive.loaded 2
done

# A Lua file that shadows a C module makes the heap stale.
echo 'NATIVE = require "native"' >second/wrapper.lua
create --init wrapper
echo 'return "Lua"' >first/native.lua
prints Lua run -e 'print(NATIVE)'
counted archive.stale_heaps 1
rm first/native.lua

# A module that was listed by one path is recorded under the one that `require` found it by.
mkdir listed
echo 'RESPELT = "respelt"' | tee second/respelt.lua >listed/respelt.lua
create --folder listed --init respelt
prints respelt run -e 'print(RESPELT)'
counted archive.heaps 1 archive.stale_heaps 0

# Graphs made at random come back the same, and with their keys in the same order.
for seed in 1 2 3; do
  echo "GRAPH = require('graph').make($seed)" >second/seeded.lua
  create --init seeded
  run -e "local graph = require 'graph' graph.compare(GRAPH, graph.make($seed))"
  counted archive.heaps 1
done

# The search paths are the running process's.
echo 'package.path = "elsewhere/?.lua" package.extra = 1' >second/paths.lua
create --init paths
LUA_PATH+=";more/?.lua"
prints "${LUA_PATH}1" run -e 'io.write(package.path, package.extra)'
counted archive.heaps 1

# A stale heap is not used, and the init modules run instead.
echo 'A = require "inner" B = pcall(require, "optional")' >second/outer.lua
echo 'return 1' >second/inner.lua
create --init outer
expect() {
  prints "$1" run -e 'print(A, B)'
  counted archive.heaps "$2" archive.stale_heaps $((1 - $2))
}
expect $'1\tfalse' 1
echo 'return 2' >first/inner.lua
expect $'2\tfalse' 0
touch -r second/inner.lua first/inner.lua
mv first/inner.lua second
expect $'2\tfalse' 0
echo 'return 1' >second/inner.lua
expect $'1\tfalse' 1
: >first/optional.lua
expect $'1\ttrue' 0
rm second/inner.lua
prints $'1\tfalse' run --archive-sealed -e 'print(A, B)'
mentions "archive a.apa: second/outer.lua:1: module 'inner' not found" "$APOLUNE" --archive=a.apa -e ''
refuses "module 'inner' not found" "$APOLUNE" --archive=a.apa --archive-strict -e ''

cat >second/unfit.lua <<'LUA'
local words = ("a b"):gmatch "%a"
LOG = io.tmpfile()
GREET = require("apolune").publish("greetings", {function() print "hello" end})[1]
return {
  jobs = {false, {coroutine.create(print)}},
  ["next word"] = function() return words() end,
  set = setmetatable({}, {[debug.upvalueid(function() return words end, 1)] = true}),
}
LUA
create --init unfit 2>errors && fail "archived what cannot be"
prints 'apolune-archive: cannot archive a userdata at _G.LOG
apolune-archive: cannot archive a shared function at _G.GREET
apolune-archive: cannot archive a coroutine at package.loaded.unfit.jobs[2][1]
apolune-archive: cannot archive a C function that no library holds at package.loaded.unfit["next word"].<upvalue words>
apolune-archive: cannot archive a light userdata at package.loaded.unfit.set.<metatable>.<key>' cat errors

# A sandbox copies a heap that was built in one, if it allows all that is there.
echo 'HAS_FILES = io.open ~= nil return require "helper"' >second/tenant.lua
echo 'return {answer = 42}' >second/helper.lua
show='print(package.loaded.tenant and package.loaded.tenant.answer, HAS_FILES)'
create --sandbox-modules tenant,helper --init tenant
for sealed in "" --archive-sealed; do
  prints $'42\tfalse' run $sealed --sandbox-modules=helper,tenant -e "$show"
  counted archive.heaps 1
done
prints $'nil\tfalse' run --sandbox-modules=tenant -e "$show"
grep -q "module 'helper' is not allowed" stats || fail "$(cat stats)"
prints $'nil\tnil' run --sandbox-modules=other -e "$show"
prints $'nil\tnil' run --sandbox -e "$show"
prints $'42\ttrue' run -e "$show"
counted archive.heaps 0
create --init tenant
prints $'42\tfalse' run '--sandbox-modules=*' -e "$show"
counted archive.heaps 0
