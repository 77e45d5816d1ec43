#!/bin/bash
# The libraries for 5.4 and 5.5 work side by side in one process, each with its own runtime,
# whichever the loader finds first.
source ../support/shell.sh

for suffix in "" 5.5; do
  cc -shared -fPIC "-I$APOLUNE_SOURCE_DIR/include/$suffix" "-DHALF=half${suffix/./}" "$here/half.c" \
    "-L$APOLUNE_BUILD_DIR" "-lapolune$suffix" "-Wl,-rpath,$APOLUNE_BUILD_DIR" -o "libhalf$suffix.so"
done
cat >host.c <<'END'
void *half(void), *half55(void);
int main(void) { return !half() || !half55(); }
END
for order in "-lhalf -lhalf5.5" "-lhalf5.5 -lhalf"; do
  # shellcheck disable=SC2086
  cc host.c -L. $order "-Wl,-rpath,$work" -o host
  APOLUNE_OPTIONS=--jit=eager prints $'Lua 5.4\t5050\nLua 5.5\t5050' ./host
done

# The tools of each have all that it did, and nothing of the other's. Each version runs one function.
cat >work.lua <<'END'
local function four(n) for i = 1, n do kept = ("x"):rep(100 + i) end end
local function five(n) for i = 1, n do kept = ("x"):rep(100 + i) end end
for _ = 1, 20 do (_VERSION == "Lua 5.4" and four or five)(1000) end
if _VERSION == "Lua 5.5" then load "return 'one more'" end
END
tools="--jit=eager --perf-map --profile=allocations --coverage=%v.info --stats"
HALF_RUNS=work.lua APOLUNE_OPTIONS=$tools ./host >/dev/null 2>errors &
process=$!
wait $process || fail "$(cat errors)"
for row in "5.4 1 20 0" "5.5 2 0 20"; do
  read -r version line fours fives <<<"$row"
  prints "FNDA:$fours,four"$'\n'"FNDA:$fives,five" grep ^FNDA "$version.info"
  stacks=apolune${version#5.4}-$process.folded
  mentions "stacks in $stacks" cat errors
  prints "work.lua:$line" bash -c "grep -o 'work.lua:[12]' $stacks | sort -u"
done
prints $'cache.misses 3\ncache.misses 2' grep '^cache.misses ' errors
if ((APOLUNE_HAS_JIT)); then
  mv "/tmp/perf-$process.map" map
  mentions work.lua:1 cat map
  mentions work.lua:2 cat map
fi
