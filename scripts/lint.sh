#!/bin/bash
# lint.sh BUILD_FOLDER JOBS: every static check. All of them run, even after one fails.
set -uo pipefail
status=0

# check REGEX COMMAND...: runs the command on the project's files whose paths match.
check() {
  echo "-- ${*:2}"
  find .ci bench examples include scripts src tests -type f -regextype posix-extended -regex "$1" -print0 |
    sort -z | xargs -0 "${@:2}" || status=1
}

check '.*\.[ch](pp)?' clang-format-19 --dry-run --Werror
check 'src/.*' scripts/check_layers.py
check 'src/.*' scripts/check_boundaries.py
check '.*\.lua' luacheck --quiet
check '.*\.sh|\.ci/run' shellcheck --external-sources --source-path=SCRIPTDIR
check '.*\.py' mypy --strict --cache-dir=/dev/null
check '.*\.c(pp)?' -P "$2" -n 1 clang-tidy-19 -p "$1" --quiet --extra-arg=-fno-caret-diagnostics
exit $status
