#!/bin/bash
# What one version of Lua made is refused by the other, with a message that says so.
source ../support/shell.sh

export LUA_PATH="./?.lua"
use='local sum = require "sum" for _ = 1, 3 do sum(100) end print(sum(100))'
echo 'return function(n) local sum = 0 for i = 1, n do sum = sum + i end return sum end' >sum.lua

check_archive() {
  quietly "$APOLUNE_BUILD_DIR/apolune-archive$own_suffix" create -o a.apa --init sum
  prints 5050 "$own" --archive=a.apa --archive-sealed --archive-strict -e "$use"
  refuses "$message" "$other" --archive=a.apa --archive-sealed --archive-strict -e "$use"
  mentions "$message; loading from source" "$other" --archive=a.apa -e "$use"
  refuses "$message" "$APOLUNE_BUILD_DIR/apolune-archive$other_suffix" verify a.apa
}

check_chunk() {
  "$own" -e 'io.write(string.dump(load "return 7"))' >chunk
  refuses "version mismatch: it is for $("$own" -e 'print(_VERSION)')" "$other" chunk
}

check_cached_data() {
  "$own" -e 'io.write(require("apolune").dumpcache(load "return 7"))' >data
  local read='local f, why = require("apolune").loadcached("return 7", io.read "a") print(f(), why)'
  prints $'7\tnil' "$own" -e "$read" <data
  prints $'7\t'"$message" "$other" -e "$read" <data
}

check_server() {
  start_compile_server "$APOLUNE_BUILD_DIR/apolune-jitserver$own_suffix"
  local options=(--jit=eager --jit-server=unix:socket --jit-server-timeout=120 --stats -e "$use")
  prints 5050 "$own" "${options[@]}" 2>served
  prints 5050 "$other" "${options[@]}" 2>refused
  kill "$server"
  wait "$server" || fail "the server failed: $(cat server.log)"
  server=
  (($(counter jit.remote served) > 0)) || fail "the server compiled nothing"
  prints 0 counter jit.remote refused
  (($(counter remote.fallback.other_lua_version refused) > 0)) || fail "$(cat refused)"
  mentions "ended: other_lua_version" cat server.log
}

for pair in 5.4,5.5 5.5,5.4; do
  IFS=, read -r own_version other_version <<<"$pair"
  own_suffix=${own_version#5.4} other_suffix=${other_version#5.4}
  own=$APOLUNE_BUILD_DIR/apolune$own_suffix other=$APOLUNE_BUILD_DIR/apolune$other_suffix
  message="made for Lua $own_version, not for Lua $other_version"
  check_archive
  check_chunk
  check_cached_data
  if ((APOLUNE_HAS_SERVER)); then check_server; fi
done

# The first format of archives does not name a version.
for archive in "$APOLUNE_SOURCE_DIR"/tests/released/06e02ce/*.apa; do
  refuses "made for Lua 5.4, not for Lua 5.5" "$APOLUNE" --archive="$archive" --archive-strict -e ''
done
