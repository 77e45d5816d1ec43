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

# The library for C++ hosts differs only in needing that language's run-time libraries.
compat_cxx=$APOLUNE_BUILD_DIR/compat/liblua5.4-c++.so.0
exported -D "$(cc -print-file-name=liblua5.4-c++.so.0)" | sort -u - standard | diff standard -
exported -D "$compat_cxx" | diff standard -
exported -D "$APOLUNE_BUILD_DIR/libapolune-c++.so.0" | diff extended -
prints liblua5.4-c++.so.0 entries SONAME "$compat_cxx"
prints "libc.so.6 libgcc_s.so.1 libm.so.6 libstdc++.so.6" entries NEEDED "$compat_cxx"

# docs/installing.md names the oldest glibc for Debian 12's binaries, and for the sources. A symbol
# that is newer than the second has only been moved or revised since, or is one that we can do without.
moved='pthread_(attr_[gs]etstacksize|create|detach|getcpuclockid|[gs]etspecific|join|key_.*|once|sigmask)'
moved+='|pthread_(mutex_timedlock|tryjoin_np)|dl(close|error|info|open|sym)|[fl]?stat|exp|log2?|pow|timer_.*'
moved+='|__libc_start_main|__libc_single_threaded'
objdump -T "$APOLUNE_BUILD_DIR/libapolune.so.0" "$APOLUNE" "$APOLUNE_ARCHIVE" |
  sed -nE 's/.*GLIBC_2\.([0-9]+)[^ ]* +/\1 /p' >needed
[[ -s needed ]] || fail "no versions were found"
awk -v moved="^($moved)\$" '$1 > 34 || $1 > 28 && $2 !~ moved' needed >too_new
prints "" cat too_new
