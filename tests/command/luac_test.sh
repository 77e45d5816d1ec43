#!/bin/bash
# `apolune-luac` has the options of Lua's own `luac`.
source ../support/shell.sh

printf '#!/usr/bin/env lua\nlocal word = "first"\nprint(word, ...)\nload = nil\n' >a.lua
printf 'print "second"\nlocal missing\nif ... then print(missing.field) end\n' >b.lua
echo 'return +' >bad.lua

"$APOLUNE_LUAC" a.lua
prints $'first\tx' "$APOLUNE" luac.out x
"$APOLUNE_LUAC" -o - - <a.lua >piped
prints first "$APOLUNE" piped

# Several files, of either kind, run in order and keep their names. The output may be one of them.
"$APOLUNE_LUAC" luac.out b.lua
prints $'first\nsecond' "$APOLUNE" luac.out
refuses "b.lua:3: attempt to index a nil value (local 'missing')" "$APOLUNE" luac.out x
"$APOLUNE_LUAC" -s -o stripped -- b.lua
refuses "?: in main chunk" "$APOLUNE" stripped x
if [[ $APOLUNE_LUA_VERSION == 5.4 ]]; then prints $'first\nsecond' lua5.4 luac.out; fi

mentions '"first"' "$APOLUNE_LUAC" -l -o listed a.lua
prints first "$APOLUNE" listed
mentions "word, from" "$APOLUNE_LUAC" -p -l -l a.lua
mentions "locals: 0" "$APOLUNE_LUAC" -p -l -l stripped

# With no files, -l and -p read luac.out, and leave it as it is.
"$APOLUNE_LUAC" b.lua
cp luac.out before
mentions "function b.lua:0" "$APOLUNE_LUAC" -l -s
prints "" "$APOLUNE_LUAC" -p
prints "" "$APOLUNE_LUAC" -p a.lua
refuses "bad.lua:1: unexpected symbol near '+'" "$APOLUNE_LUAC" a.lua bad.lua
cmp luac.out before
head -c 50 before >luac.out
refuses truncated "$APOLUNE_LUAC" -p

mentions "Lua $APOLUNE_LUA_VERSION" "$APOLUNE_LUAC" -v
refuses "no input files given" "$APOLUNE_LUAC"
refuses "unrecognized option '-x'" "$APOLUNE_LUAC" -x a.lua
refuses "unrecognized option '-ls'" "$APOLUNE_LUAC" -ls a.lua
refuses "'-o' needs argument" "$APOLUNE_LUAC" -o
refuses "'-o' needs argument" "$APOLUNE_LUAC" -o -s a.lua
refuses "cannot open none.lua" "$APOLUNE_LUAC" none.lua
refuses "cannot open none/out" "$APOLUNE_LUAC" -o none/out a.lua
refuses "cannot write /dev/full" "$APOLUNE_LUAC" -o /dev/full a.lua
