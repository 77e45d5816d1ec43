#!/bin/bash
# demonstrate.sh APOLUNE: what `make run` shows.
set -euo pipefail

show() {
  printf '\n$ %s\n' "${*@Q}"
  "$@"
}

printf '\nA small function, on its way to machine code:\n'
show "$1" --jit=eager --dump=ir -e 'local function area(r) return 3.25 * r * r end
for r = 1, 3 do print(area(r + 0.5)) end'

printf '\nLuacheck, unchanged from Debian, checks some files. "jit.compiled" counts its hot code:\n'
export LUA_PATH='/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua'
show "$1" --stats /usr/bin/luacheck --quiet bench tests/fuzz 2>&1 | grep -v ' 0$'
