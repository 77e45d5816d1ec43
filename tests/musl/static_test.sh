#!/bin/bash
# The static command needs no other file, has the JIT and threads, and says that it loads no C module.
source ../support/shell.sh
static=$APOLUNE_BUILD_DIR/apolune-static

readelf --program-headers --dynamic "$static" >headers
! grep -E 'INTERP|NEEDED' headers || fail "it is linked dynamically"

cat >work.lua <<'LUA'
local apolune = require "apolune"
local function sum(count)
  local total = 0
  for i = 1, count do total = total + i end
  return total
end
repeat sum(1e4) until apolune.stats()["jit.compiled"] > 0 or os.getenv "APOLUNE_HAS_JIT" == "0"
print(apolune.spawn(sum, 100):join())
LUA
prints $'true\t5050' "$static" work.lua

refuses "error loading module 'c_stack' from file" "$static" -l c_stack
refuses "Dynamic loading not supported" "$static" -l c_stack
prints $'nil\tDynamic loading not supported\topen' "$static" -e 'print(package.loadlib("any.so", "f"))'

cd "$here/../cases"
for case in *.lua; do APOLUNE_OPTIONS=--jit=eager ../support/run_case.sh "${case%.lua}" "$static"; done
