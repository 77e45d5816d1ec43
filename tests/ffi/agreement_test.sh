#!/bin/bash
# Random types, constant expressions and signatures must mean to us what they do to GCC. SEED and
# COUNT choose others than the usual ones.
source ../support/shell.sh

# Clang lays out a few odd bit fields differently.
compiler=$APOLUNE_CC
[[ $compiler != *clang* ]] || compiler=gcc
generate() { "$APOLUNE" "${@:2}" "$here/agreement.lua" "$1" "${SEED:-1}" "${COUNT:-60}"; }

generate write --jit=off >subjects.c
"$compiler" -shared -fPIC -w -Wno-psabi -Wno-packed-bitfield-compat -o subjects.so subjects.c
generate check --jit=off
if ((APOLUNE_HAS_JIT)); then
  generate check --jit=eager --stats 2>stats || fail "$(head stats)"
  APOLUNE_OPTIONS=--jit=eager ran_on_apolune stats
fi
