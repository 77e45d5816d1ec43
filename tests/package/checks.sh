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

# check_installation PREFIX
check_installation() {
  check_cmake_project "-DCMAKE_PREFIX_PATH=$1"

  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name apolune.pc)")
  export PKG_CONFIG_PATH
  # shellcheck disable=SC2046
  cc host/host.c $(pkg-config --cflags --libs apolune) -o by_pkg_config
  prints "Lua 5.4 5050" env "LD_LIBRARY_PATH=$(pkg-config --variable=libdir apolune)" ./by_pkg_config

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
