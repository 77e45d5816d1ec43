# shellcheck shell=bash
# What the archive's shell tests share. Modules go in ./first and ./second, searched in that order.
source ../support/shell.sh

mkdir first second
export LUA_PATH="first/?.lua;second/?.lua;second/?/init.lua"

# create ARGUMENT...: makes a.apa.
create() { "$APOLUNE_ARCHIVE" create -q -o a.apa "$@"; }

# run ARGUMENT...: uses a.apa, and leaves errors and counters in the file `stats`.
run() { "$APOLUNE" --archive=a.apa --stats "$@" 2>stats || fail "$(cat stats)"; }

# counted NAME VALUE...: in the last run.
counted() {
  while (($#)); do
    [[ $(counter "$1" stats) == "$2" ]] || fail "$1 is $(counter "$1" stats), not $2"
    shift 2
  done
}
