#!/bin/bash
# The Debian packages. They are unpacked into a folder, so that the test changes nothing in the system.
source checks.sh

quietly cpack --config "$APOLUNE_BUILD_DIR/CPackConfig.cmake" -B "$work"
quietly lintian --allow-root --fail-on error apolune_*.deb apolune-dbgsym_*.deb
mentions libc6 dpkg-deb --field apolune_*.deb Depends
quietly dpkg --dry-run --force-not-root --log=/dev/null --install apolune_*.deb
dpkg-deb --extract apolune_*.deb root
check_installation "$work/root/usr"

dpkg-deb --extract apolune-dbgsym_*.deb symbols
for binary in root/usr/bin/* $(find root -type f -name '*.so.0'); do
  # A debugger finds its symbols by the build ID, and they lead to our sources from their top.
  file=symbols/usr/lib/debug/.build-id/$(readelf --notes "$binary" | sed -nE 's|.*Build ID: (..)|\1/|p').debug
  address=$(nm "$file" | awk '$3 == "lua_gettop" { print $1 }')
  place=$(addr2line --exe "$file" "$address")
  [[ $place == ./*src/*:[1-9]* ]] || fail "$binary: lua_gettop is at $place"
  mentions "no symbols" nm "$binary"

  mentions BIND_NOW readelf --dynamic "$binary"
  mentions GNU_RELRO readelf --program-headers "$binary"
  mentions DYN readelf --file-header "$binary"
  mentions __stack_chk_fail nm --dynamic "$binary"
  mentions printf_chk nm --dynamic "$binary"
done
