# shellcheck shell=bash
# What must work wherever Apolune came from.
source ../support/shell.sh
unset LUA_PATH LUA_CPATH
cp -r "$here/host" .

# check_cmake_project ARGUMENT...
check_cmake_project() {
  quietly cmake -S host -B host-build -G Ninja "$@"
  quietly cmake --build host-build
  for kind in shared static; do
    APOLUNE_OPTIONS=--stats mentions jit.compiled "host-build/host_$kind"
    prints "Lua 5.4 5050" "host-build/host_$kind"
    "host-build/extensions_$kind"
  done
  echo 'print(6 * 7)' >script.lua
  prints 42 "$(cat host-build/command_path)" script.lua
}

# check_version NAME VERSION: what each version of Lua has. NAME is its command's and its library's.
check_version() {
  local suffix=${1#apolune} prefix
  prefix=$(realpath "$(pkg-config --variable=luaprefix "$1")")
  prints "" find -L "$prefix" -type l

  # shellcheck disable=SC2046
  cc host/host.c $(pkg-config --cflags --libs "$1") -o by_own_name
  prints "Lua $2 5050" env "LD_LIBRARY_PATH=$(pkg-config --variable=libdir "$1")" ./by_own_name
  prints "Lua $2 5050" "host-build/host_shared$suffix"
  prints "Lua $2 5050" "host-build/host_static$suffix"

  printf '#!/usr/bin/env lua\nprint(_VERSION, type(require "apolune"))\n' >script
  chmod +x script
  prints "Lua $2"$'\t'table env "PATH=$prefix/bin:$PATH" ./script
  "$prefix/bin/luac" script
  prints "Lua $2"$'\t'table "$prefix/bin/lua$2" luac.out
  quietly "$(dirname "$(realpath "$prefix/bin/lua")")/apolune-archive$suffix" bundle -o bundled script
  prints "Lua $2"$'\t'table env -i ./bundled

  # Programs that ask for Lua get Apolune, and go on doing so with nothing in their environment.
  PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --exists "lua >= $2" "lua-$2" "lua${2/./}"
  # shellcheck disable=SC2046
  cc host/host.c $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs "lua$2") -o by_lua_name
  prints "Lua $2 5050" ./by_lua_name
  mentions jit.compiled env -i APOLUNE_OPTIONS=--stats ./by_lua_name
  # shellcheck disable=SC2046
  c++ host/destructor.cpp $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs "lua$2-c++") -o by_cxx_name
  mentions jit.compiled env -i APOLUNE_OPTIONS=--stats ./by_cxx_name
  quietly cmake -S host/find_lua -B "found$2" -G Ninja "-DCMAKE_PREFIX_PATH=$prefix" "-DVERSION=$2"
  quietly cmake --build "found$2"
  prints "Lua $2 5050" "found$2/host"
  mentions jit.compiled env -i APOLUNE_OPTIONS=--stats "found$2/host"
}

# check_installation PREFIX
check_installation() {
  check_cmake_project "-DCMAKE_PREFIX_PATH=$1"

  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name apolune.pc)")
  export PKG_CONFIG_PATH
  check_version apolune 5.4
  check_version apolune5.5 5.5
  host-build/destructor
  for drop_in in liblua5.4-c++.so.0 liblua5.5.so.0 liblua.so.5.5; do
    [[ -f $(pkg-config --variable=compatdir apolune)/$drop_in ]] || fail "$drop_in is missing"
  done

  # A static host that exports the API can load Debian's C modules.
  sed 's/n = 0/require [[lpeg]] n = 0/' host/host.c >with_module.c
  # shellcheck disable=SC2046
  cc -rdynamic with_module.c $(pkg-config --cflags apolune) "$(find "$1" -name libapolune.a)" -lm -o static
  prints "Lua 5.4 5050" ./static

  # shellcheck disable=SC2046
  cc host/host.c $(pkg-config --cflags --libs lua5.4) -o for_debian
  mentions jit.compiled env APOLUNE_OPTIONS=--stats \
    "LD_LIBRARY_PATH=$(pkg-config --variable=compatdir apolune)" ./for_debian

  # No file has a name, or lies in a place, that could be the system Lua's.
  prints "" find "$1" ! -type d ! -ipath "$1/*apolune*"

  diff -r --exclude=man "$APOLUNE_SOURCE_DIR/docs" "$1/share/doc/apolune/docs"
  cmp "$APOLUNE_SOURCE_DIR/README.md" "$1/share/doc/apolune/README.md"
  for command in "$1"/bin/*; do quietly man -M "$1/share/man" --where 1 "${command##*/}"; done

  man -M "$1/share/man" 1 apolune >page
  for option in $("$1/bin/apolune" --help | grep -oE '^  --?[a-zA-Z]+'); do
    grep -q -e "$option" page || fail "the manual page lacks $option"
  done
  MANWIDTH=200 man -M "$1/share/man" 3 libapolune >page
  grep -oP 'apolune_[a-z_]+(?=\()' "$1/include/apolune/apolune.h" | while read -r name; do
    grep -qw "$name" page || fail "the manual page lacks $name"
  done
}
