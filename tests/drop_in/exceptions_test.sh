#!/bin/bash
# A host that was built for Debian's liblua5.4-c++ sees the same on ours.
source ../support/shell.sh

# shellcheck disable=SC2046
c++ "$here/exceptions_host.cpp" $(pkg-config --cflags --libs lua5.4-c++) -o host
./host >expected
mentions $'call\t0\tfalse\tfailed' cat expected
mentions "panic unprotected" cat expected

# The drop-in serves alone, and also passes the host on to libapolune-c++ if that is in reach.
for path in "$APOLUNE_BUILD_DIR/compat" "$APOLUNE_BUILD_DIR/compat:$APOLUNE_BUILD_DIR"; do
  for mode in off eager; do
    export APOLUNE_OPTIONS="--jit=$mode --stats"
    LD_LIBRARY_PATH=$path ./host >actual 2>stats || fail "$(cat actual stats)"
    diff expected actual
    ran_on_apolune stats
  done
done
prints "0 alive" env APOLUNE_OPTIONS= "LD_LIBRARY_PATH=$APOLUNE_BUILD_DIR/compat" ./host exit
