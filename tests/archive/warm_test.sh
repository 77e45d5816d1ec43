#!/bin/bash
# Machine code from a training run. Eager mode links it at a known moment.
source ./common.sh

cat >second/shapes.lua <<'LUA'
local shapes = {}
local Box = {__add = function(a, b) return a.width + b.width end}
Box.__index = Box
function Box:area() return self.width * self.height end
function shapes.box(width, height)
  local box = setmetatable({width = width}, Box)
  box.height = height
  return box
end
function shapes.label() return "a constant that is too long to be one of the atoms" end
return shapes
LUA
cat >second/work.lua <<'LUA'
return function(count, size)
  local shapes, total = require "shapes", 0
  for i = 1, count do
    local box = shapes.box(size, i)
    total = total + box:area() + (box + box) + #shapes.label()
  end
  return total
end
LUA
use='local work = require "work" for _ = 1, 3 do work(100, 2) end print(work(100, 2))'
export APOLUNE_OPTIONS=--jit=eager

refuses "--warm needs --train" create --warm work
if ((!APOLUNE_HAS_JIT)); then
  mentions "made no machine code" create --warm --train "$APOLUNE" -e "$use"
  prints 15500 run -e "$use"
  exit
fi

prints 15500 create --warm --train "$APOLUNE" -e "$use"
mentions "warm code" "$APOLUNE_ARCHIVE" inspect a.apa
for options in "" --archive-sealed --stress=gc --stress=flush; do
  prints 15500 run $options -e "$use"
  (($(counter jit.archived stats) > 0)) || fail "no code was taken"
done
prints 15500 run -e 'print(require "work"(100, 2))'
counted jit.deopts 0 jit.replaced 0
prints 15500 run --jit=off -e "$use"
counted jit.archived 0

# The compile thread links it too, long before the function would be hot.
run --jit=on -e 'require "work"(1, 2)
  local stats, deadline = require("apolune").stats, os.time() + 60
  repeat until stats()["jit.archived"] > 0 or os.time() > deadline'
(($(counter jit.archived stats) > 0)) || fail "no code was taken"

# Other operands fail its guards, and other text is not given it.
prints 7725.0 run -e 'print(require "work"(100, 0.5) + 100)'
(($(counter jit.deopts stats) > 0)) || fail "no guard failed"
cp second/shapes.lua shapes.old
sed -i 's/width \* self/width + self/' second/shapes.lua
prints 10650 run -e "$use"
counted archive.stale 1
mv shapes.old second/shapes.lua

# A call of a typed C function is stored by its signature, and guarded by that.
echo 'return function(call) local sum = 0 for i = 1, 100 do sum = sum + call(i) end return sum end' \
  >second/summing.lua
sum='local sum, typed = require "summing", require "typed"'
create --warm --train "$APOLUNE" -e "$sum for _ = 1, 3 do sum(typed.twice) end"
prints $'10100\t15150' run -e "$sum print(sum(typed.twice), sum(typed.thrice))"
counted jit.archived 1 jit.deopts 0
prints 2525.0 run -e "$sum print(sum(typed.half))"
(($(counter jit.archived stats) && $(counter jit.deopts stats))) || fail "no guard failed"

# The same recording gives the same bytes, and serves the scripts of a heap.
quietly "$APOLUNE" --archive-record=list --archive-record-code=code -e "$use"
create -j 1 --list list --code code --init work --init shapes
mv a.apa good.apa
create -j 2 --list list --code code --init work --init shapes
cmp a.apa good.apa
prints 15500 run -e "$use"
counted archive.heaps 1
(($(counter jit.archived stats) > 0)) || fail "no code was taken"

# A thread with a count hook cannot use the archive's code, and compiles its own.
prints 15500 run -e 'debug.sethook(function() end, "", 1000)' -e "$use"
counted jit.archived 0
# It waits for feedback to do that, as if there were no archive.
run --jit=on --no-threads -e 'debug.sethook(function() end, "", 1000) require "work"(1, 2)'
counted jit.compiled 0

head -c 100 code >short
refuses "short: truncated or damaged" create work --code short
refuses "list: not recorded by this build" create work --code list

# Damage in the directory, and in all of the data.
start=$(od -An -tu8 -j 104 -N8 good.apa) directory=$(od -An -tu8 -j 112 -N8 good.apa)
for range in "$((start + 50)) 9" "$((start + directory)) $(($(wc -c <code) - directory))"; do
  cp good.apa a.apa
  head -c "${range#* }" /dev/zero | dd of=a.apa seek="${range% *}" oflag=seek_bytes conv=notrunc status=none
  prints 15500 run -e "$use" -e 'pcall(require, "absent")'
  counted jit.archived 0 archive.refused 1
  refuses "damaged warm code" "$APOLUNE_ARCHIVE" verify a.apa
done

# Code with instructions that the process may not run is left alone, and its function is compiled anew.
echo 'return function(t) for i = 1, #t do t[i] = t[i] + t[i] end return t[#t] end' >second/doubling.lua
double='local double, t = require "doubling", {table.unpack({("a"):rep(40):byte(1, -1)})}
  double(t) double(t) print(double(t))'
prints 776 create --warm --train "$APOLUNE" -e "$double"
prints 776 run -e "$double"
counted jit.unsuited 0
(($(counter jit.archived stats) > 0)) || fail "no code was taken"
prints 776 run --processor=baseline -e "$double"
# Under an emulator, that file describes the real processor.
if [[ $("$APOLUNE" -v) == *x86-64* ]] && grep -qw avx2 /proc/cpuinfo; then
  (($(counter jit.unsuited stats) > 0)) || fail "code for AVX2 was not refused"
  counted jit.archived 0
fi

# Code for C data is guarded by what a type is, not by the order in which a state met its types.
cat >second/walking.lua <<'LUA'
local ffi = require "apolune.ffi"
ffi.cdef "int abs(int);"
local abs = ffi.C.abs
return function(points)
  local sum = 0
  for i = 0, 99 do
    points[i].y = -i
    sum = sum + abs(points[i].y)
  end
  return sum
end
LUA
walk() {
  echo "local ffi = require 'apolune.ffi' ffi.cdef '$1'
    local walk, points = require 'walking', ffi.new 'struct point[100]'
    for _ = 2, $2 do walk(points) end print(walk(points))"
}
create --warm --train "$APOLUNE" -e "$(walk 'struct point { int x, y; };' 3)"
prints 4950 run -e "$(walk 'struct other { char *name; }; struct point { int x, y; };' 1)"
counted jit.archived 1 jit.deopts 0
prints 20394 run -e "$(walk 'struct point { uint8_t x, y; };' 1)"
(($(counter jit.deopts stats) > 0)) || fail "no guard failed"

# The command's main script has warm code too, for as long as it has the same text.
echo 'require "shapes" local sum = 0 for i = 1, 1000 do sum = sum + i end print(sum)' >main.lua
prints 500500 create --warm --train "$APOLUNE" main.lua
prints 500500 run main.lua
(($(counter jit.archived stats) > 0)) || fail "no code was taken"
sed -i 's/+ i/- i/' main.lua
prints -500500 run main.lua
counted jit.archived 0
