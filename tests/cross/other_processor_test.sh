#!/bin/bash
# This build and one for another processor each run their own machine code, and never the other's.
source ../support/shell.sh

native=$APOLUNE_NATIVE_BUILD/apolune
[[ $("$native" -v) != "$("$APOLUNE" -v)" ]] || fail "both builds are for one processor"
export APOLUNE_OPTIONS=--jit=eager LUA_PATH="./?.lua"
use='local sum = require "sum" for _ = 1, 3 do sum(100) end print(sum(100))'

# runs COMMAND OPTION...: it gets the right answer, and leaves its counters in the file `stats`.
runs() {
  "$@" --stats -e "$use" >answer 2>stats || fail "$(cat stats)"
  prints 5050 cat answer
}

rose() { (($(counter "$1" stats) > 0)) || fail "$1 is 0"; }
stayed_zero() { [[ $(counter "$1" stats) == 0 ]] || fail "$1 is $(counter "$1" stats)"; }

write_module() {
  echo 'return function(n) local sum = 0 for i = 1, n do sum = sum + i end return sum end' >sum.lua
}

# check_archive OWN OTHER: the other command compiles the sources in the archive.
check_archive() {
  write_module
  quietly "$1-archive" create -o a.apa --init sum --warm --train "$1" -e "$use"
  rm sum.lua
  runs "$1" --archive=a.apa --archive-sealed --archive-strict
  rose jit.archived
  rose archive.heaps
  runs "$2" --archive=a.apa --archive-sealed --archive-strict
  stayed_zero jit.archived
  stayed_zero archive.heaps
  rose archive.loaded
  rose jit.compiled
}

# check_server OWN OTHER: the other command is told why it is refused, and compiles for itself.
check_server() {
  write_module
  start_compile_server "$1-jitserver"
  local options=(--jit-server=unix:socket --jit-server-timeout=120)
  runs "$1" "${options[@]}"
  rose jit.remote
  stayed_zero jit.compiled
  runs "$2" "${options[@]}"
  stayed_zero jit.remote
  rose remote.fallback.other_build
  rose jit.compiled
  kill "$server"
  wait "$server" || fail "the server failed: $(cat server.log)"
  server=
  mentions "ended: other_build" cat server.log
}

for check in check_archive check_server; do
  "$check" "$APOLUNE" "$native"
  "$check" "$native" "$APOLUNE"
done
