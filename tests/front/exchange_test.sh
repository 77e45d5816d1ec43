#!/bin/bash
# Binary chunks of all our test scripts go from luac5.4 to us, and from us to lua5.4.
source ../support/shell.sh

tests=$APOLUNE_SOURCE_DIR/tests
dump() { "$APOLUNE" -e "assert(io.open('$2', 'wb')):write(string.dump(assert(loadfile('$1')), $3)):close()"; }

for script in "$tests"/*/*.lua; do
  luac5.4 -o theirs.luac "$script"
  luac5.4 -s -o stripped.luac "$script"
  quietly "$APOLUNE" -e "assert(loadfile('theirs.luac', 'b')) assert(loadfile('stripped.luac', 'b'))"
  for strip in false true; do
    dump "$script" ours.luac $strip
    quietly lua5.4 -e "assert(loadfile('ours.luac', 'b'))"
  done
done

# The cases also run, but for the few that an older 5.4 gets wrong even from source. Some print lines
# and names, so a stripped chunk is compared with what lua5.4 does with it.
run_count=0
for script in "$tests"/cases/*.lua; do
  name=${script##*/}
  expected=$(<"${script%.lua}.out")
  cp "$script" .
  [[ $(lua5.4 "$name" 2>errors) == "$expected" ]] || continue
  luac5.4 -o theirs.luac "$name"
  prints "$expected" "$APOLUNE" theirs.luac
  dump "$name" ours.luac false
  prints "$expected" lua5.4 ours.luac

  luac5.4 -s -o theirs.luac "$name"
  dump "$name" ours.luac true
  expected=$(lua5.4 theirs.luac 2>errors || echo failed)
  [[ $("$APOLUNE" theirs.luac 2>errors || echo failed) == "$expected" ]] || fail "their $name"
  [[ $(lua5.4 ours.luac 2>errors || echo failed) == "$expected" ]] || fail "our $name"
  ((++run_count))
done
((run_count >= 25)) || fail "only $run_count cases ran"
