#!/bin/bash
# Each binary exports the API at Debian's symbol version, and nothing else.
source ../support/shell.sh

compat=$APOLUNE_BUILD_DIR/compat/liblua5.4.so.0
exported() { nm --defined-only --extern-only "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' | sort; }
entries() { objdump -p "$2" | awk -v tag="$1" '$1 == tag { print $2 }' | sort | xargs; }

debian=$(cc -print-file-name=liblua5.4.so.0)
{ exported -D "$debian" && echo lua_closethread@@LUA_5.4; } | sort -u >standard
grep -oE '(apolune_[a-z_]*|luaopen_apolune)\(' "$APOLUNE_SOURCE_DIR/include/apolune.h" | sed 's/($/@@APOLUNE_0/' |
  sort -u - standard >extended

exported -D "$compat" | diff standard -
exported -D "$APOLUNE_BUILD_DIR/libapolune.so.0" | diff extended -
exported -D "$APOLUNE" | grep @@ | diff extended -
exported "$APOLUNE_BUILD_DIR/libapolune.a" | diff <(sed 's/@.*//' extended | sort) -

prints liblua5.4.so.0 entries SONAME "$compat"
for binary in "$compat" "$APOLUNE_BUILD_DIR/libapolune.so.0" "$APOLUNE"; do
  prints "libc.so.6 libm.so.6" entries NEEDED "$binary"
  mentions "flags rw-" grep -A1 STACK <(objdump -p "$binary")
done
