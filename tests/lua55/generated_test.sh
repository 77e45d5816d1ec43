#!/bin/bash
# Generated programs with the constructs of Lua 5.5 print the same in machine code as in the interpreter.
# Debian has no Lua 5.5 to compare them with; docs/development.md says how to use one.
source ../support/shell.sh
((APOLUNE_HAS_JIT)) || exit 0

fuzz() {
  APOLUNE_OPTIONS=--jit=off "$APOLUNE_SOURCE_DIR/tests/fuzz/run.lua" version=5.5 "apolune=$APOLUNE" \
    "reference=$APOLUNE" keep=kept "$@" >report || fail "$(cat report kept/*-small.lua)"
  (($(awk '/^--jit=eager  / { print $(NF - 2) }' report) > 200)) || fail "too little was compiled: $(cat report)"
}

fuzz count=400 "modes=--jit=eager;--jit=eager --stress=deopt,allocation"
fuzz count=200 hooks=yes modes=--jit=eager
