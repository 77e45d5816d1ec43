#!/bin/bash
# run_case.sh NAME INTERPRETER...: NAME.lua must succeed and print NAME.out, or NAME.VERSION.out if
# there is one for this version of Lua.
set -euo pipefail
expected=$1.$APOLUNE_LUA_VERSION.out
[[ -e $expected ]] || expected=$1.out
"${@:2}" "$1.lua" | diff -au "$expected" -
