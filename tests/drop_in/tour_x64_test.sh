#!/bin/bash
# `make run` fits one screen and shows each mechanism at work. No time is asserted.
source ../support/shell.sh
unset LUA_PATH LUA_CPATH

# The tour writes a program into its build folder, so it gets a tree of its own.
ln -s "$APOLUNE_SOURCE_DIR"/{examples,include} .
mkdir build
ln -s "$APOLUNE_BUILD_DIR"/{apolune,apolune-archive,apolune-jitserver,libapolune.so,libapolune.so.0} build
"$APOLUNE_SOURCE_DIR/scripts/demonstrate.sh" build >tour

(($(wc -l <tour) < 24 && $(wc -L <tour) <= 105)) || fail "it does not fit a screen: $(cat tour)"

shows() { grep -qE -- "$1" "$2" || fail "expected '$1' in: $(cat "$2")"; }
shows '^   lua5.4 [0-9.]+ s \([0-9.]+ s of CPU\); Apolune [0-9.]+ s \([0-9.]+ s of CPU\)$' tour
shows 'both print the same, down to "Total: [0-9]+ warnings / 0 errors in [0-9]+ files"' tour
shows '12 loads made 4 scripts: 4 hits, and 4 partial hits' tour
shows '100 new states shared 1 compilation, which made 100000 of their 100000 C calls directly' tour
shows ' [1-9][0-9]* modules came from the archived heap, and 0 top levels ran; without it, [1-9]' tour
shows 'took 1 L1 entry; a change emptied 1; QSBR freed [1-9]' tour
shows '3 processes got 9 pieces of code from 3 compilations; kB left: 0 scratch, 0 per-client, [1-9]' tour

# docs/mechanisms.md quotes the examples in full. Only the figures that follow hashes, Penlight's version
# or the size of machine code may differ.
steady() { sed -E 's/(reclaimed|freed|archive, of|archive,|it,|per-client,) [0-9]+/\1 N/g; s/^[0-9]+ modules/N/'; }
sed -n 's/^   \$ //p' tour | while read -r command; do
  bash -c "$command" | steady >printed
  grep -A "$(wc -l <printed)" -xF "\$ $command" "$APOLUNE_SOURCE_DIR/docs/mechanisms.md" | tail -n +2 | steady |
    diff - printed || fail "docs/mechanisms.md does not show what '$command' prints"
done
