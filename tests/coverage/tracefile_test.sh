#!/bin/bash
# What --coverage writes, and when.
source ../support/shell.sh
work=$(pwd -P)

# record NAME [TRACEFILE]: the lines of that file's record, joined by spaces.
record() {
  awk -v wanted="SF:$work/$1" '$0 == "end_of_record" { is_in = 0 } is_in { printf "%s ", $0 } $0 == wanted { is_in = 1 }' \
    "${2:-out.info}"
}
# has NAME LINE...: its record has each of these lines.
has() {
  local line
  for line in "${@:2}"; do [[ " $(record "$1")" == *" $line "* ]] || fail "no $line in $(record "$1")"; done
}
cover() { "$APOLUNE" --coverage=out.info --stats "$@" 2>stats || fail "$(cat stats)"; }
at_least() { (($(counter "$1" stats) >= $2)) || fail "$1 is only $(counter "$1" stats)"; }

modes=(off)
((!APOLUNE_HAS_JIT)) || modes+=(on eager "eager --stress=deopt" "eager --stress=flush")

# ---- A whole record ----

cat >signs.lua <<'LUA'
local signs = {}
function signs.of(n)
  if n < 0 then
    return -1
  elseif n > 0 then
    return 1
  end
  return 0
end
local function unused(a, b)
  return a or b
end
signs.sum = function(count)
  local sum = 0
  for i = 1, count do
    sum = sum + signs.of(i - 1)
  end
  return sum
end
return signs, function() end, function() end
LUA
expected=(
  'FN:2,signs.of' 'FN:10,unused' 'FN:13,signs.sum' 'FN:20,function@20' 'FN:20,function@20.2'
  'FNDA:3000,signs.of' 'FNDA:0,unused' 'FNDA:4,signs.sum' 'FNDA:0,function@20' 'FNDA:0,function@20.2' FNF:5 FNH:2
  'BRDA:3,0,0,0' 'BRDA:3,0,1,3000' 'BRDA:5,0,0,2997' 'BRDA:5,0,1,3' 'BRDA:11,0,0,-' 'BRDA:11,0,1,-'
  'BRDA:15,0,0,3000' 'BRDA:15,0,1,4' BRF:8 BRH:5
  'DA:1,1' 'DA:2,1' 'DA:3,3000' 'DA:4,0' 'DA:5,3000' 'DA:6,2997' 'DA:8,3' 'DA:9,1' 'DA:11,0' 'DA:12,1'
  'DA:14,4' 'DA:15,3004' 'DA:16,3000' 'DA:18,4' 'DA:19,1' 'DA:20,1' LF:16 LH:14
)
use='local sum = dofile("signs.lua").sum for _ = 1, 3 do sum(1000) end sum(0)'
for mode in "${modes[@]}"; do
  # shellcheck disable=SC2086
  cover --jit=$mode -e "$use"
  prints "${expected[*]} " record signs.lua
  prints 1 grep -c ^SF: out.info
done
mentions "62.5% (5 of 8 branches)" genhtml --branch-coverage -o html out.info

# ---- Errors, yields and exits leave the following lines alone ----

cat >stops.lua <<'LUA'
local function index(t)
  if t.x then
    return 1
  end
end
for i = 1, 200 do pcall(index, i <= 150 and {} or nil) end
for _ = 1, 200 do
  coroutine.wrap(function()
    coroutine.yield()
    print "never"
  end)()
end
os.exit(true)
print "never"
LUA
for mode in "${modes[@]}"; do
  # shellcheck disable=SC2086
  cover --jit=$mode stops.lua
  has stops.lua DA:2,200 BRDA:2,0,0,0 BRDA:2,0,1,150 DA:5,151 DA:9,200 DA:10,0 DA:13,1 DA:14,0
done
echo 'error "failed"' >fails.lua
refuses failed "$APOLUNE" --coverage=out.info fails.lua
has fails.lua DA:1,1

# ---- Fast loops ----

cat >loops.lua <<'LUA'
local function scale(t)
  for i = 1, #t do
    t[i] = t[i] * 0.5
  end
end
local function largest(t)
  local most = 0.0
  for i = 1, #t do
    if t[i] > most then
      most = t[i]
    end
  end
end
local t = {}
for i = 1, 3001 do t[i] = i % 100 + 0.5 end
for _ = 1, 10 do scale(t) largest(t) end
LUA
if ((APOLUNE_HAS_JIT)); then
  cover --jit=eager --dump=ir loops.lua
  has loops.lua DA:2,30020 DA:3,30010 BRDA:2,0,0,30010 BRDA:2,0,1,10 DA:9,30010 DA:10,990 BRDA:9,0,1,29020
  mentions VECTOR_STORE cat stats
  grep -q 'COUNT probe [0-9]* by [248]' stats || fail "no group was counted at once"
fi

# ---- One record for a file ----

ln -s signs.lua link.lua
"$APOLUNE" -e 'io.open("signs.luac", "wb"):write(string.dump(loadfile "signs.lua")):close()'
cover -e "
  for _, name in ipairs { 'signs.lua', './signs.lua', '$work/signs.lua', 'link.lua', 'signs.luac' } do
    for _ = 1, 10 do
      dofile(name).of(0)
      collectgarbage()
      require('apolune').flush()
    end
  end
  load(string.dump(loadfile 'signs.lua', true))().of(0)
  load 'return 1'()
  loadfile 'fails.lua'"
prints 2 grep -c ^SF: out.info
has signs.lua FNDA:50,signs.of DA:8,50 FNF:5 BRF:8
has fails.lua DA:1,0
prints 3 counter coverage.texts stats
at_least cache.misses 25

# ---- Isolates ----

cover -e 'local apolune, isolates = require "apolune", {}
  for i = 1, 4 do isolates[i] = apolune.spawn(function() dofile("signs.lua").sum(200000) end) end
  for i = 1, 4 do assert(isolates[i]:join()) end'
has signs.lua FNDA:800000,signs.of DA:16,800000 DA:1,4
prints 0 counter coverage.sharing stats

# ---- Archives ----

if ((APOLUNE_HAS_JIT)); then
  export LUA_PATH='./?.lua'
  use='local sum = require("signs").sum for _ = 1, 3 do sum(1000) end sum(0)'
  # The second has code that was counting when it was recorded.
  for training in "" --coverage=training.info; do
    APOLUNE_OPTIONS=--jit=eager quietly "$APOLUNE_ARCHIVE" create -o a.apa --warm --train "$APOLUNE" $training -e "$use"
    "$APOLUNE" --jit=eager --archive=a.apa --stats -e "$use" 2>stats
    if [[ $training ]]; then prints 0 counter jit.archived stats; else at_least jit.archived 1; fi
    cover --jit=eager --archive=a.apa -e "$use"
    prints "${expected[*]} " record signs.lua
    at_least archive.loaded 1
  done
fi

# ---- Several processes ----

for n in -1 1 1; do APOLUNE_OPTIONS=--coverage=part-%p.info "$APOLUNE" -e "dofile('signs.lua').of($n)"; done
parts=()
for part in part-[0-9]*.info; do parts+=(-a "$part"); done
quietly lcov --rc lcov_branch_coverage=1 "${parts[@]}" -o out.info
has signs.lua FNDA:3,signs.of DA:4,1 DA:6,2 BRDA:3,0,0,1 BRDA:3,0,1,2

# ---- Ever new texts ----

cover -e 'local function scratch() return require("apolune").stats()["memory.scratch"] end
  for i = 1, 2000 do load("return " .. i, "@small.lua")() end
  assert(scratch() < 2000 * 1000, scratch())' --jit=off
has small.lua DA:1,2000

# Long paths are the quickest way to fill what may be kept. The file itself is not wanted.
cat >flood.lua <<'LUA'
local stats, name = require("apolune").stats, "@" .. ("x"):rep(4000)
local function flood(first, last)
  for i = first, last do assert(load("return " .. i, name)() == i) end
  return stats()
end
local full = flood(1, 66000)
assert(full["coverage.skipped"] > 0 and full["memory.scratch"] < 270 << 20)
local later = flood(66001, 67000)
assert(later["coverage.skipped"] == full["coverage.skipped"] + 1000 and later["memory.scratch"] == full["memory.scratch"])
require("apolune").flush()
assert(flood(1, 1)["coverage.skipped"] == later["coverage.skipped"], "a known text is no longer counted")
LUA
[[ $APOLUNE_SANITIZE ]] || mentions "too much code" "$APOLUNE" --jit=off --coverage=/dev/null flood.lua

# ---- Bad input ----

cover -e 'load("return", "@a\nend_of_record\r\u{2028}\xff\xc0\xaf\xe2\x82é")() load("return", "@" .. ("x"):rep(9000))()'
has 'a?end_of_record?????????é' DA:1,1
prints 2 grep -c ^end_of_record out.info
mentions "cannot write $work/missing/out.info: No such file" "$APOLUNE" --coverage=missing/out.info signs.lua
mentions "No space left" "$APOLUNE" --coverage=/dev/full signs.lua
refuses --coverage "$APOLUNE" --coverage= signs.lua
