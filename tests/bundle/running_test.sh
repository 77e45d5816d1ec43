#!/bin/bash
# A bundle runs as its main script would, wherever it is and however it is started.
source common.sh

write greeting/init.lua 'return require "greeting.words"'
write greeting/words.lua 'return "hello"'
write main.lua 'print(require "greeting", arg[0], #arg, table.concat(arg, "|"), select("#", ...))'
bundle source/main.lua
prints $'hello\t./app\t0\t\t0' alone ./app

# Every argument is the script's, and so LUA_INIT, which is the interpreter's, does not run.
prints $'hello\t./app\t6\t--help|-e|-||--|a b\t6' alone env LUA_INIT='error()' ./app --help -e - "" -- "a b"
prints $'hello\t./app\t2\tbundle|--version\t2' alone ./app bundle --version
mentions $'\t20000' ./app $(seq 20000)

mkdir bin elsewhere
cp app bin/renamed
ln -s ../bin/renamed elsewhere/link
prints $'hello\trenamed\t0\t\t0' env -C / "PATH=$work/bin" renamed
prints $'hello\t./link\t0\t\t0' env -C elsewhere -i ./link
prints $'hello\tanother\t0\t\t0' bash -c 'exec -a another bin/renamed'
strip bin/renamed 2>/dev/null || true
prints $'hello\tbin/renamed\t0\t\t0' alone bin/renamed

# Its own modules come first. Others are searched for as usual, and one that is lacking is named.
write main.lua 'print(require "greeting", (require(arg[1])))'
bundle source/main.lua
write greeting/words.lua 'return "changed"'
write plugin.lua 'return "plug-in"'
prints $'hello\tplug-in' ./app plugin
refuses "module 'plugin' not found" alone ./app plugin
refuses "no module 'plugin' in this bundle" alone ./app plugin

# Errors have their lines, whatever the first line and the line endings.
for start in '' '#!/usr/bin/env lua' $'\xEF\xBB\xBF' $'\xEF\xBB\xBF#!/usr/bin/lua'; do
  for option in --quiet --no-sources; do
    printf '%s\r\nlocal missing\r\nprint(missing.field)\r\n' "$start" >source/main.lua
    bundle source/main.lua $option
    refuses "./app: source/main.lua:3: attempt to index a nil value (local 'missing')" alone ./app
  done
done
write main.lua 'os.exit(7)'
bundle source/main.lua
./app || (($? == 7)) || fail "the status was lost"
: >source/main.lua
bundle source/main.lua
prints "" ./app

# The file may be gone before a module is wanted.
write main.lua 'assert(os.remove(arg[0])) print((require "plugin"))'
bundle source/main.lua
prints plug-in alone ./app

write main.lua 'setmetatable({}, { __gc = function() io.write "closed" end }) io.write(io.read "a", " ")'
bundle source/main.lua
prints "input closed" ./app < <(printf input)
refuses "unrecognized option '--nonsense' in APOLUNE_OPTIONS" env APOLUNE_OPTIONS=--nonsense ./app

# A binary chunk can be the main script.
write main.lua 'print((require "plugin"))'
"$APOLUNE_LUAC" -s -o main.luac source/main.lua
bundle main.luac --no-sources
prints plug-in alone ./app
