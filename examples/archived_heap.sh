#!/bin/bash
# Builds a startup archive of Penlight (Debian's lua-penlight), and starts a program from it.
#   bash examples/archived_heap.sh build      # the folder of the commands, unless they are installed
set -euo pipefail
PATH=${1:+$1:}$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The parallel phase compiles all the modules. The serial phase runs the init modules, and stores the
# tables and closures that they leave.
penlight=$(apolune -e 'print((package.searchpath("pl.List", package.path):gsub("/List.lua$", "")))')
basename --suffix=.lua --multiple "$penlight"/*.lua | sed 's/^/pl./' >"$work/modules"
for threads in 1 2; do
  apolune-archive create --quiet -j $threads -o "$work/$threads.apa" --list "$work/modules" \
    --init pl.List --init pl.pretty --init pl.Date
done
cmp "$work/1.apa" "$work/2.apa"
echo "one thread and two made the same archive, of $(wc -l <"$work/modules") modules"

# The hook sees each module's top level that runs.
cat >"$work/program.lua" <<'END'
local ran = 0
debug.sethook(function() ran = ran + (debug.getinfo(2, "S").what == "main" and 1 or 0) end, "c")
local List, pretty, Date = require "pl.List", require "pl.pretty", require "pl.Date"
debug.sethook()
assert(pretty.write(List { 3, 1, 2 }:sort(), "") == "{1,2,3}" and Date { year = 2000 }:year() == 2000)
local counters = require("apolune").stats()
print(ran, counters["bytecode.lazy"] - counters["archive.functions"], counters["archive.loaded"])
END
read -r ran_alone parsed_alone _ < <(apolune "$work/program.lua")
read -r ran parsed loaded < <(apolune --archive="$work/2.apa" --archive-strict "$work/program.lua")
echo "functions parsed at their first call: $parsed with the archive, $parsed_alone without"
echo "$loaded modules came from the archived heap, and $ran top levels ran; without it, $ran_alone"
