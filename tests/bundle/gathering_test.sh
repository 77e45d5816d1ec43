#!/bin/bash
# What a bundle takes, and what it says of modules that are lacking.
source common.sh

names() { "$APOLUNE_ARCHIVE" inspect app | awk '$1 ~ /^[0-9]+$/ { print $3 }' | xargs; }
notes() { bundle "$@" 2>&1; }

for name in top lazy optional global copied tail unused kit/a kit/deep/b kit/c/init other/x; do
  write $name.lua "return '$name'"
done
write main.lua 'require "top" require "string" require "apolune.buffer"' \
  'local function _() require("lazy") end' \
  'pcall(require, "optional") _G.pcall(_G.require, "global")' \
  'local require = require; (function() require "copied" end)()' \
  'local t = { require = type } t.require "unused"' \
  'return require "tail"'
prints "" notes source/main.lua
prints "(main) copied global lazy optional tail top" names
alone ./app

# Computed names: by their constant start, by a word, or by a training run.
write main.lua 'print((require("kit." .. arg[1]))) print("other." .. arg[1])'
bundle source/main.lua
prints "(main) kit.a kit.c kit.c.init kit.deep.b" names
mentions kit/deep/b alone ./app deep.b
write main.lua 'print((require(arg[1])))'
bundle source/main.lua unused 'other.*' apolune
prints "(main) other.x unused" names
bundle source/main.lua --train "$APOLUNE" source/main.lua lazy >/dev/null
prints "(main) lazy" names
refuses "no module matches 'none.*'" bundle source/main.lua 'none.*'
refuses "module 'none' not found along LUA_PATH or LUA_CPATH" bundle source/main.lua none

# A module that every run needs is an error, and all of them are named. The earlier bundle stays.
cp app earlier
write top.lua '' 'require "deeper"'
write main.lua 'if arg[1] then require "absent" end' 'require "top"' 'require "absent"'
refuses "source/top.lua:2: module 'deeper' not found" bundle source/main.lua
refuses "source/main.lua:3: module 'absent' not found" bundle source/main.lua
cmp app earlier
prints "" notes source/main.lua --exclude absent --exclude top,nothing
prints "(main)" names

# One that a run may not need is a note, and an error when it is required.
for skippable in 'if arg[1] then require "absent" end' 'if not arg[1] then return end require "absent"' \
  'for _ in ipairs(arg) do require "absent" end' 'local _ = arg[1] and require "absent"' \
  'local function f() require "absent" end if arg[1] then f() end'; do
  write main.lua "$skippable"
  mentions "note: source/main.lua:1: module 'absent' may be required" notes source/main.lua
  ./app
  refuses "module 'absent' not found" ./app now
done
write main.lua 'pcall(require, "top") pcall(require, "absent")'
mentions "module 'absent' is optional" notes source/main.lua
mentions "module 'deeper' may be required" notes source/main.lua

# A program may supply a module itself.
write main.lua 'package.preload["a.b"] = function() return 1 end package.loaded.c = 2' \
  'print(require "a.b" + require "c")'
prints "" notes source/main.lua
prints 3 ./app

# If it may supply any, a module that is not found is only a note.
for supplier in 'table.insert(package.searchers, function() return function() return 4 end end)' \
  'package.searchers = { function() return function() return 4 end end }' \
  'for _, name in ipairs { "absent" } do package.preload[name] = function() return 4 end end' \
  'for name, value in pairs { absent = 4 } do package.loaded[name] = value end' \
  'local function require() return 4 end local _ = _G.require' \
  'local require = load "return 4" local _ = _G.require' \
  'function require() return 4 end' '_G.require = load "return 4"'; do
  write main.lua "$supplier" 'print((require "absent"))'
  mentions "note: source/main.lua:2: module 'absent' may be required" notes source/main.lua
  prints 4 ./app
done
write main.lua 'local require = require' 'local function _(name) package.loaded[name] = nil end' 'require "absent"'
refuses "source/main.lua:3: module 'absent' not found" bundle source/main.lua

write lazy.lua 'return +'
write main.lua 'return function() require "lazy" end'
refuses "source/lazy.lua:1: unexpected symbol" bundle source/main.lua
refuses "source/lazy.lua:1: unexpected symbol" bundle source/lazy.lua
refuses "cannot read none.lua" bundle none.lua
refuses "bundle needs a main script" bundle
refuses "only for a bundle" "$APOLUNE_ARCHIVE" create -o a.apa --no-sources tail
refuses "one of the bundle's own files" "$APOLUNE_ARCHIVE" bundle -o source/tail.lua source/tail.lua
prints "return 'tail'" cat source/tail.lua

cp app earlier
(ulimit -f 64 && refuses "File too large" bundle source/tail.lua)
cmp app earlier
prints "" find . -name 'app.*' -o -name 'tail.lua.*'
