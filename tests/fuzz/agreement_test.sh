#!/bin/bash
# Generated programs print the same on lua5.4 and on Apolune in each mode, and machine code ran.
source ../support/shell.sh

fuzz() { "$here/run.lua" "apolune=$APOLUNE" keep=kept "$@" >report || fail "$(cat report kept/*-small.lua)"; }
# total MODE COLUMN_FROM_THE_END
total() { awk -v mode="$1  " -v back="$2" 'index($0, mode) == 1 { print $(NF - back) }' report; }

count=1000
[[ -z $APOLUNE_SANITIZE ]] || count=120

if [[ $APOLUNE_SANITIZE == thread ]]; then
  # The one mode with a second thread.
  fuzz count=$count large=1 modes=--jit=on
  (($(total --jit=on 2) >= APOLUNE_HAS_JIT)) || fail "nothing was compiled: $(cat report)"
elif ((APOLUNE_HAS_JIT)); then
  fuzz count=$count
  (($(total "--jit=eager --stress=allocation" 4) > count / 20)) || fail "too few exits collected: $(cat report)"
  (($(total "--jit=eager --stress=lifetime,forget" 8) > $(total --jit=eager 8))) || fail "nothing was freed early: $(cat report)"
  APOLUNE_OPTIONS=--jit=off fuzz count=$count unspecified=yes "reference=$APOLUNE" modes=--jit=eager
  APOLUNE_OPTIONS=--jit=off fuzz count=$((count / 2)) hooks=yes "reference=$APOLUNE" \
    "modes=--jit=eager;--jit=eager --stress=deopt;--jit=eager --stress=forget"
  (($(total --jit=eager 11) > count)) || fail "too little ran under a count hook: $(cat report)"
  (($(total --jit=eager 14) > count / 4)) || fail "too little was compiled for other hooks: $(cat report)"
  APOLUNE_OPTIONS=--jit=off fuzz count=$((count / 2)) ffi=yes "reference=$APOLUNE" \
    "modes=--jit=eager;--jit=eager --stress=deopt,allocation;--jit=eager --stress=lifetime,forget"
  (($(total --jit=eager 2) > count / 2)) || fail "too little with C data was compiled: $(cat report)"
  fuzz count=$((count / 5)) "modes=--jit=eager --profile;--jit=eager --profile=allocations --stress=allocation"
  fuzz count=$((count / 5)) large=1
  (($(total --jit=eager 2) > count)) || fail "too little was compiled: $(cat report)"
  (($(total --jit=eager 0) > count)) || fail "too few assumptions were broken: $(cat report)"
  fuzz first=1001 count=40 large=1 "modes=--jit=eager --stress=gc"
else
  fuzz count=200 large=1 modes=--jit=off
fi
mentions " 0 failed" cat report
