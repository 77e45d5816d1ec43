#!/bin/bash
# However a process comes by the library, it gets one runtime, which is never unloaded.
source ../support/shell.sh

compat=$APOLUNE_BUILD_DIR/compat/liblua5.4.so.0
own=$APOLUNE_BUILD_DIR/libapolune.so.0
export APOLUNE_OPTIONS="--jit=eager --stats --not-an-option"
((APOLUNE_HAS_JIT)) || APOLUNE_OPTIONS=--stats

# Each runtime prints its own counters.
one_runtime() {
  "$@" >output 2>stats || fail "$(cat output stats)"
  ran_on_apolune stats
  prints 1 grep -c ^jit.compiled stats
}

cc "-I$APOLUNE_SOURCE_DIR/include" "$here/loader.c" -o loader
one_runtime ./loader "$compat" "$own"
prints "one runtime" cat output
one_runtime ./loader "$own" "$compat"
prints "one runtime" cat output
APOLUNE_OPTIONS="" prints "one runtime" ./loader "$compat"

# A host built for Debian's library: on the drop-in where it was built, and on a lone copy.
# shellcheck disable=SC2046
cc "$APOLUNE_SOURCE_DIR/tests/package/host/host.c" $(pkg-config --cflags --libs lua5.4) -o host
mkdir -p lone/folder
cp "$compat" lone/folder
for folder in "$(dirname "$compat")" lone/folder; do
  one_runtime env "LD_LIBRARY_PATH=$folder" ./host
  prints "Lua 5.4 5050" cat output
done

# The library stays silent unless it is asked.
APOLUNE_OPTIONS=--not-an-option LD_LIBRARY_PATH=lone/folder prints "Lua 5.4 5050" sh -c './host 2>&1'
