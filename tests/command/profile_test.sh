#!/bin/bash
# --profile, --perf-map and --dump=exits.
source ../support/shell.sh

# profile ARGUMENT...: leaves the top list and the counters in `top`, and the stacks in `folded`.
profile() {
  "$APOLUNE" --profile --stats "$@" 2>top || fail "$(cat top)"
  mv "$(sed -n 's/^profile: .* stacks in //p' top)" folded || fail "$(cat top)"
  if grep -vE '^[ -~]+ [0-9]+$' folded; then fail "not a folded stack"; fi
  (($(ticks .) == $(awk '/^profile:/ { print $2 }' top))) || fail "the totals differ"
}
ticks() { awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { print sum + 0 }' folded; }
dominates() { (($(ticks "$1") * 2 > $(ticks .))) || fail "'$1' is not most of: $(cat folded)"; }
first_row() { grep -A1 'self  compiled' top | tail -1 | tr -d %; }

# in_the_long_run CHECK ARGUMENT...: the check's programs run for as long as SCALE says. A short run can mislead, by the
# luck of its samples, by a late thread, or by what starting and compiling cost under emulation. All of those shrink
# beside a longer run, while a fault does not. So only the failure of the longest counts.
in_the_long_run() {
  for SCALE in 1 2 8 32 128; do
    if (export SCALE && "$@") 2>complaint; then return; fi
  done
  fail "$*: $(cat complaint)"
}

# The clock is read seldom: on a busy machine, a process waits for its turn mostly in system calls.
cat >hot.lua <<'LUA'
local function inner(n)
  local sum = 0
  for i = 1, n do sum = sum + i % 7 end
  return sum
end
local function outer() return inner(20000000) + 1 end
local function run(stop)
  repeat outer() until os.clock() > stop
end
run(os.clock() + 0.1 * (os.getenv "SCALE" or 1))
LUA

modes=(off)
((!APOLUNE_HAS_JIT)) || modes+=(on eager)
finds_hot_function() {
  profile --jit="$1" hot.lua
  dominates ';main chunk hot.lua:0;run hot.lua:7;outer hot.lua:6;inner hot.lua:1 [0-9]'
  read -r self compiled total name < <(first_row)
  [[ $name == "inner hot.lua:1" ]] || fail "$(cat top)"
  ((${self%.*} >= 50 && ${total%.*} >= ${self%.*})) || fail "$(cat top)"
  [[ $1 != off || $compiled == 0.0 ]] || fail "$(cat top)"
  [[ $1 == eager ]] || return 0
  ((${compiled%.*} >= 50)) || fail "$(cat top)"
  # Those frames were inlined, and a sample costs machine code nothing but its time.
  "$APOLUNE" --jit=eager --stats --dump=ir hot.lua 2>plain
  prints "$(counter jit.deopts top)" counter jit.deopts plain
  mentions "POLL  ; exit INTERRUPT to instruction 5 of the frame at slot" cat plain
}
for mode in "${modes[@]}"; do in_the_long_run finds_hot_function "$mode"; done

# A leaf has no poll, and is inlined or returns before the next.
cat >leaf.lua <<'LUA'
local function mix(x)
  x = x ~ x >> 7
  x = x % 1000003 % 999983 % 99991 % 99989 % 9973 % 9967 % 997 % 991 % 983 % 977 % 971 % 967
  return x + 1
end
local function checksum(n)
  local sum = 0
  for i = 1, n do sum = mix(sum + i * 7919) end
  return sum
end
local stop = os.clock() + 0.1 * os.getenv "SCALE"
repeat checksum(1000000) until os.clock() > stop
LUA
finds_leaf() {
  profile --jit="$1" --profile=cpu leaf.lua
  dominates ';checksum leaf.lua:6;mix leaf.lua:1 [0-9]'
  [[ $(grep -A1 'in C  line' top | tail -1) == *" leaf.lua:3 in mix" ]] || fail "$(cat top)"
}
for mode in "${modes[@]}"; do in_the_long_run finds_leaf "$mode"; done

spin='seconds = 0.1 * os.getenv "SCALE"
  function spin() local stop = os.clock() + seconds repeat for _ = 1, 3e7 do end until os.clock() > stop end'

# is_mostly PATTERN PROGRAM
is_mostly() {
  profile -e "$spin" -e "$2"
  dominates "$1"
}
in_the_long_run is_mostly 'main chunk [^;]*;resume .C.;[^;]*;pcall .C.;[^;]*$' \
  'local resume = coroutine.wrap(function() pcall(spin) end) resume()'
in_the_long_run is_mostly ';execute .C. [0-9]' 'os.execute("sleep " .. seconds)'

leaves_out_waiting() {
  profile --profile=cpu -e "$spin" -e 'os.execute("sleep " .. 2 * seconds) spin()'
  dominates ';spin '
  (($(ticks ';execute ') < 40 * SCALE)) || fail "$(cat top)"
}
in_the_long_run leaves_out_waiting

finds_collector() {
  profile -e "$spin" -e 'local kept, stop = {}, os.clock() + seconds
    repeat for i = 1, 1e5 do kept[i] = { {} } end until os.clock() > stop'
  (($(ticks ';.collector. ') > 0)) || fail "$(cat top)"
}
in_the_long_run finds_collector

# Sites that take turns with objects of one size have their true shares, of the true total.
cat >sites.lua <<'LUA'
local usage, kept = require("apolune").usage, {}
local function one() return { 1 } end
local function three() return { 3 } end
usage()
for _ = 1, 150000 * os.getenv "SCALE" do kept[1], kept[2], kept[3], kept[4] = one(), three(), three(), three() end
io.open("bytes", "w"):write(usage().allocated):close()
LUA
shares_bytes() {
  profile --jit="$1" --profile=allocations sites.lua
  quarter=$(($(<bytes) / 4))
  (($(ticks ';one ') * 10 > quarter * 8 && $(ticks ';one ') * 10 < quarter * 12)) || fail "$quarter: $(cat folded)"
  (($(ticks ';three ') * 10 > quarter * 27 && $(ticks ';three ') * 10 < quarter * 33)) || fail "$quarter: $(cat folded)"
}
for mode in "${modes[@]}"; do in_the_long_run shares_bytes "$mode"; done
refuses --profile "$APOLUNE" --profile=heap sites.lua

# A recursive function counts once in each sample, and a deep stack keeps its innermost frames.
counts_recursion_once() {
  is_mostly '^down .*;spin ' 'local function down(n) if n > 0 then down(n - 1) else spin() end end down(999)'
  read -r _ _ total _ < <(grep ' down ' top | tr -d %)
  ((${total%.*} >= 50 && ${total%.*} <= 100)) || fail "$(cat top)"
}
in_the_long_run counts_recursion_once

in_the_long_run is_mostly ';main chunk x[?]y[?][?][?][?][?]z:0;a[?]b[?]c 1 ' \
  'load([[local t = {["a;b\nc 1"] = spin} t["a;b\nc 1"]()]], "=x;y\r\n\u{2028}z")()'

# A large allocation is sure to be sampled.
allocate='local _ = ("x"):rep(1e6)'
APOLUNE_OPTIONS=--profile=allocations mentions "stacks in" "$APOLUNE" -e "$allocate os.exit(true)"
rm apolune*.folded
mkdir gone
(cd gone && mentions "cannot write" "$APOLUNE" --profile=allocations -e "os.remove('../gone') $allocate")

# Without the option there is no thread, no file and no word.
threads='for line in io.lines("/proc/self/status") do io.write(line:match("^Threads:%s*(%d+)") or "") end'
(($("$APOLUNE" --jit=off -e "$threads") < $("$APOLUNE" --jit=off --profile -e "$threads" 2>/dev/null))) ||
  fail "the sampler's thread does not depend on the option"
rm -f apolune*.folded
[[ -z $("$APOLUNE" hot.lua 2>&1) && -z $(find . -name '*.folded') ]] || fail "profiled unasked"

((APOLUNE_HAS_JIT)) || exit 0

cat >changes.lua <<'LUA'
local function double(x)
  return x * 2
end
for i = 1, 100 do double(i) end
double(0.5)
LUA
mentions "exit at changes.lua:2, instruction 0: a value had an unseen type (in function changes.lua:1)" \
  "$APOLUNE" --jit=eager --dump=exits changes.lua

"$APOLUNE" --jit=eager --perf-map changes.lua &
wait $!
mv "/tmp/perf-$!.map" map
if grep -vE '^[0-9a-f]+ [0-9a-f]+ (function|loop) ' map; then fail "not a line for perf"; fi
mentions " function changes.lua:1" cat map
mentions " loop changes.lua:4" cat map
