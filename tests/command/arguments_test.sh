#!/bin/bash
# The options of the standard command, its environment, and how it reports errors.
# shellcheck disable=SC2016
source ../support/shell.sh

mentions "Lua $(by_version 5.4.8 5.5.0)  Apolune" "$APOLUNE" -v
mentions "--jit=on|off|eager" "$APOLUNE" --help
prints generational "$APOLUNE" -e 'print(collectgarbage("incremental"))'

# Statements and modules run in order, before the script.
echo 'print(table.concat(order, " "))' >script.lua
echo 'table.insert(order, (...)) return 7' >seven-v2.lua
prints "first seven-v2 7" "$APOLUNE" -e 'order = {"first"}' -lseven-v2 '-eorder[3] = seven' script.lua
prints 3 "$APOLUNE" -l m=math -e 'print(m.max(1, 3))'
mentions "Lua warning: after" "$APOLUNE" -W -e 'warn("after")'
prints "" bash -c '"$0" -e "warn [[before]]" -W 2>&1' "$APOLUNE"

# The script is arg[0], and what follows it is its own.
echo 'print(arg[-1], arg[0], #arg, ...)' >show.lua
prints $'--\tshow.lua\t2\t-v\t--jit=no' "$APOLUNE" -- show.lua -v --jit=no
prints $'-E\t-\t1\tx' "$APOLUNE" -E - x <show.lua
prints $'-earg[1]=5\tshow.lua\t1\t5' "$APOLUNE" '-earg[1]=5' show.lua 4
echo 'print "a file"' >./-
prints "a file" "$APOLUNE" -- -
prints "-e" "$APOLUNE" -e 'print(arg[1])' --
prints piped "$APOLUNE" <<<'print "piped"'
prints "" "$APOLUNE" -e '' <<<'print "not read"'

echo 'x = "file"' >init.lua
prints text env LUA_INIT='x = "text"' "$APOLUNE" -e 'print(x)'
prints file env LUA_INIT='x = "text"' "LUA_INIT_${APOLUNE_LUA_VERSION/./_}=@init.lua" "$APOLUNE" -e 'print(x)'
prints $'nil\tfalse' env LUA_INIT=x=1 LUA_PATH=p "$APOLUNE" -E -e 'print(x, package.path == "p")'
refuses "LUA_INIT:1: early" env LUA_INIT='error "early"' "$APOLUNE" -v

refuses $'(command line):1: boom\nstack traceback:' "$APOLUNE" -e 'error "boom"'
refuses "(error object is a nil value)" "$APOLUNE" -e 'error()'
refuses ": mine" "$APOLUNE" -e 'error(setmetatable({}, {__tostring = function() return "mine" end}))'
refuses "cannot open missing.lua" "$APOLUNE" missing.lua
refuses "module 'missing' not found" "$APOLUNE" -l missing
refuses "'arg' is not a table" "$APOLUNE" -e 'arg = nil' show.lua
refuses "unrecognized option '-x'" "$APOLUNE" -x
refuses "unrecognized option '-vx'" "$APOLUNE" -vx
refuses "'-e' needs argument" "$APOLUNE" -e
refuses "'-l' needs argument" "$APOLUNE" -l -v

# The state is closed after an error too.
prints closed bash -c '! "$0" -e "x = setmetatable({}, {__gc = function() print [[closed]] end}) error()" 2>/dev/null' "$APOLUNE"
