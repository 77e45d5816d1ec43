# shellcheck shell=bash
# What shell tests share. A test stops at its first failure, and works in a temporary folder.
set -euo pipefail

# shellcheck disable=SC2034  # the test's own folder, for the tests that have files there
here=$PWD
work=$(mktemp -d)
cd "$work"
server=
trap '[[ -z $server ]] || kill -KILL "$server" || true; rm -rf "$work"' EXIT

fail() {
  printf 'line %s: %s\n' "${BASH_LINENO[-2]}" "$*" >&2
  exit 1
}

# prints TEXT COMMAND...: the command succeeds, and that is its whole output.
prints() {
  local output
  output=$("${@:2}") || fail "failed: ${*:2}: $output"
  [[ $output == "$1" ]] || fail "expected '$1', got '$output'"
}

# mentions TEXT COMMAND...: the command succeeds, with that somewhere in its output or errors.
mentions() {
  local output
  output=$("${@:2}" 2>&1) || fail "failed: ${*:2}: $output"
  [[ $output == *"$1"* ]] || fail "expected '$1' in '$output'"
}

# refuses TEXT COMMAND...: the command exits with 1, with that somewhere in its errors.
refuses() {
  local errors status=0
  errors=$("${@:2}" 2>&1 >/dev/null) || status=$?
  [[ $status == 1 && $errors == *"$1"* ]] || fail "expected '$1', got status $status, '$errors'"
}

# by_version FOR54 FOR55: prints the word that is right for this version of Lua.
by_version() { if [[ $APOLUNE_LUA_VERSION == 5.4 ]]; then echo "$1"; else echo "$2"; fi; }

# quietly COMMAND...: shows the output only if the command fails.
quietly() { mentions "" "$@"; }

# counter NAME FILE: a value from the output of --stats.
counter() { awk -v name="$1" '$1 == name { value = $2 } END { print value }' "$2"; }

# ran_on_apolune FILE: the file holds our counters, and they fit the JIT mode of this test.
ran_on_apolune() {
  local compiled
  compiled=$(counter jit.compiled "$1")
  [[ $compiled ]] || fail "Apolune was not loaded: $(cat "$1")"
  case $APOLUNE_OPTIONS in
    *--jit=eager*) ((compiled > 0)) || fail "nothing was compiled" ;;
    *--jit=off*) ((compiled == 0)) || fail "compiled with the JIT off" ;;
  esac
}

# start_server COMMAND...: its output goes to the file `server.log`.
start_server() {
  APOLUNE_OPTIONS="$APOLUNE_OPTIONS --stats" "$@" >server.log 2>&1 &
  server=$!
}

# start_compile_server COMMAND: waits until it listens on the file `socket`. It logs to `server.log`.
start_compile_server() {
  : >server.log
  "$1" --listen unix:socket 2>>server.log &
  server=$!
  until grep -q ': ready' server.log; do
    kill -0 "$server" || fail "$(cat server.log)"
    sleep 0.05
  done
}

# stop_server SIGNAL: the server must exit cleanly, having run on Apolune.
stop_server() {
  kill "-$1" "$server"
  wait "$server" || fail "the server failed: $(cat server.log)"
  server=
  ran_on_apolune server.log
}
