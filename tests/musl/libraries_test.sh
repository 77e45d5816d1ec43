#!/bin/bash
# Hosts that were linked against Alpine's or Debian's name for Lua's library run on the installed
# drop-in, with one runtime. A plug-in with the static library inside stays loaded, as all do on musl.
source ../support/shell.sh
headers=-I$APOLUNE_SOURCE_DIR/include
export APOLUNE_OPTIONS="--jit=eager --stats"
((APOLUNE_HAS_JIT)) || APOLUNE_OPTIONS=--stats

quietly cmake --install "$APOLUNE_BUILD_DIR" --prefix "$PWD/prefix"
own=$(find "$PWD/prefix" -name libapolune.so.0 -type f)
compat=$(dirname "$own")/apolune

# Each runtime prints its own counters.
one_runtime() {
  "$@" >output 2>stats || fail "$(cat output stats)"
  ran_on_apolune stats
  prints 1 grep -c ^jit.compiled stats
}

# All that linking takes from a library is its soname and the names of its symbols.
nm --dynamic --defined-only "$own" | awk '$2 == "T" && $3 ~ /^lua/ { sub(/@.*/, "", $3); print "void " $3 "(void) {}" }' >names.c
"$APOLUNE_CC" "$headers" "$here/../drop_in/loader.c" -o loader
for name in liblua-5.4.so.0 liblua5.4.so.0; do
  "$APOLUNE_CC" -shared -fPIC -Wl,-soname,$name names.c -o names.so
  "$APOLUNE_CC" "$headers" "$here/../package/host/host.c" names.so -o host
  one_runtime env "LD_LIBRARY_PATH=$compat" ./host
  prints "Lua 5.4 5050" cat output
  one_runtime ./loader "$compat/$name" "$own"
  prints "one runtime" cat output
done

"$APOLUNE_CC" -shared -Wl,--whole-archive "$(dirname "$own")/libapolune.a" -Wl,--no-whole-archive -o plugin.so
one_runtime ./loader ./plugin.so

# Our own memcpy() and its kin must not replace a host's.
for binary in "$own" "$APOLUNE" plugin.so; do
  nm --dynamic --defined-only "$binary" >exported
  ! grep ' mem' exported || fail "$binary exports that"
done
