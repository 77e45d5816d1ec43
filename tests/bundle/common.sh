# shellcheck shell=bash
# What the tests of bundles share. The program's files go in ./source, and are searched only there.
source ../support/shell.sh

mkdir source
export LUA_PATH="source/?.lua;source/?/init.lua" LUA_CPATH="source/?.so"

# bundle ARGUMENT...: makes ./app.
bundle() { "$APOLUNE_ARCHIVE" bundle -q -o app "$@"; }

# write FILE LINE...: a file under ./source.
write() {
  mkdir -p "$(dirname "source/$1")"
  printf '%s\n' "${@:2}" >"source/$1"
}

# compile FILE TEXT ARGUMENT...: a shared object under ./source, from C that may use Lua's API.
compile() {
  local headers=$APOLUNE_SOURCE_DIR/include/${APOLUNE_LUA_VERSION#5.4}
  mkdir -p "$(dirname "source/$1")"
  "$APOLUNE_CC" -shared -fPIC "-I$headers" -include lua.h -o "source/$1" -x c - -x none "${@:3}" <<<"$2"
}

# alone COMMAND...: runs it with the program's files out of reach.
alone() {
  local status=0
  mv source hidden
  "$@" || status=$?
  mv hidden source
  return $status
}

# counted NAME VALUE...: in a run of ./app.
counted() {
  alone env "APOLUNE_OPTIONS=$APOLUNE_OPTIONS --stats" ./app >/dev/null 2>stats || fail "$(cat stats)"
  while (($#)); do
    [[ $(counter "$1" stats) == "$2" ]] || fail "$1 is $(counter "$1" stats), not $2"
    shift 2
  done
}
