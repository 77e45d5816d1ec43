#!/bin/bash
# Naming modules, bad input, and the same bytes from every build.
source ./common.sh

mkdir -p second/tree second/both
for i in {1..150}; do
  echo "local t = {name$i = $i} function t.get$i() return t.name$i end return t" >"second/m$i.lua"
done
echo 'return "tree"' >second/tree/init.lua
echo 'return "leaf"' >second/tree/leaf.lua
echo 'return "file"' >second/both.lua
echo 'return "folder"' >second/both/init.lua
echo 'ALL = {} for i = 1, 20 do ALL[require("m" .. i)] = i end' >second/all.lua
echo 'not Lua' | tee second/notes.txt >second/two.dots.lua

names() { "$APOLUNE_ARCHIVE" inspect a.apa | awk '$1 ~ /^[0-9]+$/ { print $3 }' | xargs; }

mentions "155 modules" "$APOLUNE_ARCHIVE" create -o a.apa -j 1 --folder second --init all
[[ $(names) == "all both both.init m1 m10 "*" tree tree.leaf" ]] || fail "$(names)"
mv a.apa serial.apa
for threads in 1 2 7; do
  "$APOLUNE_ARCHIVE" create -o a.apa --dump-with-parallelism $threads --init all --folder second >report
  cmp a.apa serial.apa
  grep -q ", $threads thread" report || fail "$(cat report)"
done
for phase in list compile initialise "take in" "copy heap" write; do
  grep -qE "^$phase +[0-9.]+ ms" report || fail "no time for $phase"
done
mentions "init all" "$APOLUNE_ARCHIVE" inspect a.apa
mentions "intact: 155 modules, 0 stale" "$APOLUNE_ARCHIVE" verify a.apa
mentions "compiling 1 of" script -qec "'$APOLUNE_ARCHIVE' create -j 1 -o a.apa m1 m2" /dev/null

# A folder's links are followed, but not round in circles.
ln -s ../second/tree first/linked
ln -s ../second/m1.lua first/file.lua
ln -s . first/circle
ln -s nowhere first/broken
create --folder first/
prints "file linked linked.leaf" names
rm first/*

# The parallel phase runs nothing, and the serial one takes in what the init modules load.
echo 'error("ran")' >second/trap.lua
prints "" create trap --init all
[[ $(names | wc -w) == 22 ]] || fail "$(names)"

printf '\xEF\xBB\xBFm2\r\n# comment\r\n\r\n  m1  # why\r\nm2\nother\tsecond/m3.lua\ntree' >list
create --list list m1
prints "m1 m2 other tree" names
echo m1 | iconv -t UTF-16 >wide
refuses "cannot read wide: the file seems to be in UTF-16" create --list wide
printf 'm1\rm2\r' >returns
refuses "cannot read returns: line 1 ends in a lone CR" create --list returns
printf 'm1\r\n# all the rest\rm2\n' >returns
refuses "cannot read returns: line 2 ends in a lone CR" create --list returns
printf 'm1\r\r\nm2\r' >returns
create --list returns
prints "m1 m2" names

# A training run finds modules wherever the program does.
mkdir "else #where"
echo 'return 1' >"else #where/hidden.lua"
create --train "$APOLUNE" -e 'package.path = "else #where/?.lua;" .. package.path
                              require "hidden" require "m5" os.exit(0)'
prints "hidden m5" names
refuses "required no Lua module" create --train true
# Under qemu-user, posix_spawn cannot report a failed exec, and the child exits instead.
refuses "" create --train ./absent
create --train ./absent 2>errors || grep -qE "cannot run|exited with 127" errors || fail "$(cat errors)"

# All errors come together, in the order of the list, and leave the old archive.
cp a.apa old.apa
long=second/a_name_so_long_that_an_error_message_would_have_to_shorten_it.lua
printf '\n\nreturn +' >$long
printf 'local function unused()\n x = = 1 end' >second/bad.lua
printf 'zebra\nbad\nm1\nabsent\n%s\n' "$(basename $long .lua)" >list
create -j 3 --list list --init gone 2>errors && fail "built from bad modules"
prints "apolune-archive: list:1: module 'zebra' not found along LUA_PATH
apolune-archive: second/bad.lua:2: unexpected symbol near '='
apolune-archive: list:4: module 'absent' not found along LUA_PATH
apolune-archive: $long:3: unexpected symbol near '+'
apolune-archive: module 'gone' not found along LUA_PATH" cat errors
refuses "init module 'trap': second/trap.lua:1: ran" create --init trap
refuses "is written in C" create native
refuses "cannot open absent" create --list absent
refuses "cannot read absent" create --folder absent
refuses "no modules" create
refuses "number of threads" create -j 0 m1
refuses "needs -o" "$APOLUNE_ARCHIVE" create m1
refuses "usage" "$APOLUNE_ARCHIVE" inspect
refuses "cannot write absent/a.apa" "$APOLUNE_ARCHIVE" create -o absent/a.apa m1
refuses "not a regular file" "$APOLUNE_ARCHIVE" create -o first m1
(ulimit -f 4 && refuses "cannot write a.apa: File too large" create m{1..150})
cmp a.apa old.apa
prints a.apa echo a.apa*
