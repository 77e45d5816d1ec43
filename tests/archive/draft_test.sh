#!/bin/bash
# However a build ends, the old archive stays and the draft goes.
source ./common.sh
ulimit -c 0

echo 'return 1' >first/plain.lua
create plain
cp a.apa old.apa

# ends_with STATUS LUA: an init module that runs LUA ends the build so, while the draft exists.
ends_with() {
  local status=0
  echo "assert(os.execute 'ls a.apa.* >/dev/null') local process = require 'process' $2" \
    >first/action.lua
  # Whoever started this test may be ignoring some signals.
  (env --default-signal "$APOLUNE_ARCHIVE" create -q -o a.apa --init action || exit) 2>errors ||
    status=$?
  [[ $status == "$1" ]] || fail "$2: status $status: $(cat errors)"
  cmp a.apa old.apa
}

leaves_no_draft() {
  ends_with "$@"
  prints a.apa echo a.apa*
}

signals=(HUP INT QUIT USR1 USR2 PIPE ALRM TERM XCPU VTALRM PROF IO PWR)
# Sanitizers and the emulator have their own uses for these. musl keeps the shell's RTMIN.
[[ $APOLUNE_SANITIZE || $APOLUNE_HAS_JIT == 0 ]] || signals+=(ABRT SEGV BUS FPE ILL SYS RTMIN+1 RTMAX)
for signal in "${signals[@]}"; do
  number=$(kill -l "$signal")
  leaves_no_draft $((128 + number)) "process.raise($number)"
done
leaves_no_draft 3 'os.exit(3)'
leaves_no_draft 3 'assert(process.change_folder "second") os.exit(3)'
ends_with 137 "process.raise($(kill -l KILL))"
rm a.apa.*

# None of these ends a build, or costs it its draft.
cat >first/action.lua <<LUA
local process = require "process"
process.raise($(kill -l WINCH))
process.raise($(kill -l HUP))
assert(process.fork_and_exit())
assert(process.change_folder "second")
package.loaded.process = nil
LUA
(trap '' HUP && create --init action)
mentions "init action" "$APOLUNE_ARCHIVE" inspect a.apa
prints ./a.apa find . -name "a.apa*"
