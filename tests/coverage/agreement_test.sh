#!/bin/bash
# On generated programs, the counts of lines and functions are what a hook sees, and the whole tracefile is the same
# in every tier. FIRST and COUNT choose other seeds.
source ../support/shell.sh

count=${COUNT:-80}
[[ -z $APOLUNE_SANITIZE ]] || count=24

# run HOOK OPTION...
run() { "$APOLUNE" --coverage=actual --stats "${@:2}" "$here/run_generated.lua" "${FIRST:-1}" "$count" "$1" 2>stats; }

# The generator is counted too, and its work depends on the order of keys.
generated_records() { awk '/^SF:/ { is_wanted = /^SF:\/[0-9]+\.lua$/ } is_wanted' actual; }

run lines --jit=off | sort >hooked
generated_records >expected
awk -F '[:,]' '
  $1 == "SF" { path = $2 }
  $1 == "FN" { line_of[substr($0, index($0, ","))] = $2 }
  $1 == "FNDA" && $2 { counts[path " function " line_of[substr($0, index($0, ","))]] += $2 }
  $1 == "DA" && $3 { counts[path " line " $2] = $3 }
  END { for (key in counts) print key, counts[key] }' expected | sort >counted
diff hooked counted >differences || fail "the hook saw other counts: $(head differences)"
(($(wc -l <counted) > 10 * count)) || fail "too little ran"
for pattern in '^DA:.*,0$' '^FNDA:0,' '^BRDA:.*,0$' '^BRDA:.*,-$'; do
  grep -q "$pattern" expected || fail "nothing was missed that is like $pattern"
done

# agrees HOOK OPTION...
agrees() {
  run "$@" >/dev/null
  generated_records | diff expected - >differences || fail "$*: $(head differences)"
}
at_least() { (($(counter "$1" stats) >= $2)) || fail "$1 is only $(counter "$1" stats)"; }

agrees none --jit=off
((APOLUNE_HAS_JIT)) || exit 0

agrees none --jit=eager
at_least jit.compiled "$count"
at_least jit.deopts $((count / 2))
agrees none --jit=eager --stress=deopt,allocation
agrees none --jit=eager --stress=forget,lifetime,flush
at_least cache.flushed 1
agrees count --jit=eager
at_least jit.countdown_exits "$count"
agrees lines --jit=eager
at_least jit.announcing "$count"
