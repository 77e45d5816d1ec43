#!/bin/bash
# demonstrate.sh BUILD_FOLDER: the tour that `make run` shows, from the top of the sources. It fits one
# screen, and every figure in it is measured as it runs.
set -euo pipefail
build=$1

# Debian installs Luacheck for Lua 5.1 alone.
modules=/usr/share/lua/5.1
export LUA_PATH=";;$modules/?.lua;$modules/?/init.lua"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# check_with COMMAND OUTPUT: prints the wall time and the CPU time. Luacheck's status is 1 for warnings.
check_with() {
  local TIMEFORMAT='%R %U %S' LC_ALL=C
  { time "$1" /usr/bin/luacheck --no-config --no-color "$modules/pl" >"$2" || (($? == 1)); } 2>&1 |
    awk '{ printf "%.2f s (%.2f s of CPU)", $1, $2 + $3 }'
}

# show TITLE COMMAND: runs an example, whose last line is its summary.
show() {
  printf '%s\n   $ %s\n' "$1" "$2"
  bash -c "$2" | tail -n 1 | sed 's/^/   /'
}

echo "Luacheck, unchanged from Debian, checks Penlight's sources:"
theirs=$(check_with lua5.4 "$work/theirs")
ours=$(check_with "$build/apolune" "$work/ours")
cmp "$work/theirs" "$work/ours"
echo "   lua5.4 $theirs; Apolune $ours"
echo "   both print the same, down to \"$(tail -n 1 "$work/ours")\""
echo

show "1. Script reuse in the compilation cache (from V8)" "$build/apolune examples/script_reuse.lua"
cc -O2 -Iinclude examples/isolate_fields.c -L"$build" -lapolune -o "$build/isolate_fields"
show "2. Isolate fields through the root register (from V8), in examples/isolate_fields.c" \
  "LD_LIBRARY_PATH=$build $build/isolate_fields"
show "3. A startup archive with an archived heap (from the JDK)" "bash examples/archived_heap.sh $build"
show "4. Type-local lookup caches (from CPython)" "$build/apolune examples/type_caches.lua"
if [[ -x $build/apolune-jitserver ]]; then
  show "5. A compile server (from OpenJ9)" "bash examples/compile_server.sh $build"
else
  echo "5. A compile server (from OpenJ9) is built only where there is a JIT"
fi
printf '\nEach command prints more when it is run alone. docs/mechanisms.md explains them.\n'
