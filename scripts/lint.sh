#!/bin/bash
# lint.sh BUILD_FOLDER JOBS: every static check. All of them run, even after one fails.
set -uo pipefail
status=0

# check PATTERN... -- COMMAND...: runs the command on the tracked files that match.
check() {
  local patterns=()
  while [[ $1 != -- ]]; do patterns+=("$1") && shift; done
  shift
  echo "-- $*"
  git ls-files -z "${patterns[@]}" | xargs -0 "$@" || status=1
}

check '*.[ch]' '*.[ch]pp' -- clang-format-19 --dry-run --Werror
check 'src/*' -- scripts/check_layers.py
check '*.lua' -- luacheck --quiet
check '*.sh' .ci/run -- shellcheck --external-sources --source-path=SCRIPTDIR
check '*.py' -- mypy --strict --cache-dir=/dev/null
check '*.c' '*.cpp' -- -P "$2" -n 8 clang-tidy-19 -p "$1" --quiet --extra-arg=-fno-caret-diagnostics
exit $status
