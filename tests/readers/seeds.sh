#!/bin/bash
# seeds.sh BUILD FOLDER [SUFFIX]: fills FOLDER/TARGET, for each target, with inputs made from our tests,
# for the version of Lua whose names have that suffix.
set -euo pipefail
build=$(realpath "$1") suffix=${3-}
mkdir -p "$2"/{source,chunk,code_data,archive,pattern,format,pack,serialised,declarations}
folder=$(realpath "$2")
cd "$(dirname "$0")/.."
export LUA_PATH="?.lua;archive/fixtures/?.lua"

"$build/apolune$suffix" readers/seeds.lua "$folder" {cases,front,language}/*.lua

"$build/apolune-archive$suffix" create -q -o "$folder/archive/modules" lib.module_test cases.table_aliasing
"$build/apolune-archive$suffix" create -q -o "$folder/archive/heap" --init support.expect

if [[ -x $build/tests$suffix/protocol_seeds ]]; then
  mkdir -p "$folder"/{request,reply}
  "$build/tests/protocol_seeds" "$folder" language/{calls,closures,control_flow,metamethods}_test.lua \
    cases/{builtin_replaced_mid_loop,table_aliasing,shifts_and_bitwise}.lua >/dev/null
fi
