#!/bin/bash
# lint.sh BUILD_FOLDER JOBS: every static check. All of them run, even after one fails.
set -uo pipefail
status=0

# check REGEX COMMAND...: runs the command on the project's files whose paths match, but for
# those that match the expression in $left_out.
check() {
  echo "-- ${*:2}"
  find .ci bench examples include scripts src tests -type f -regextype posix-extended -regex "$1" \
    ! -regex "${left_out:-}" -print0 |
    sort -z | xargs -0 "${@:2}" || status=1
}

check '.*\.[ch](pp)?' clang-format-19 --dry-run --Werror
check 'src/.*' scripts/check_layers.py
check 'src/.*' scripts/check_boundaries.py
check '.*\.lua' luacheck --quiet
check '.*\.sh|\.ci/run' shellcheck --external-sources --source-path=SCRIPTDIR
check '.*\.py' mypy --strict --cache-dir=/dev/null
tidy=(-P "$2" -n 1 clang-tidy-19 -p "$1" --quiet --extra-arg=-fno-caret-diagnostics)
left_out='.*(arm64|musl|lua55/).*' check '.*\.c(pp)?' "${tidy[@]}"
# The build folder is for Lua 5.4, which leaves out some files, and parts of others.
only_for_5_5="$(grep -rlE '^ *# *(el)?if.*DIALECT' src --include='*.c' | tr '\n' '|')tests/lua55/.*\\.c"
check "$only_for_5_5" "${tidy[@]}" "--extra-arg-before=-I$PWD/"{include/5.5,tests} \
  --extra-arg=-D_GNU_SOURCE
check '.*arm64.*\.c' "${tidy[@]}" --extra-arg=--target=aarch64-linux-gnu
check '.*musl.*\.c' "${tidy[@]}" --extra-arg={-D_GNU_SOURCE,-nostdlibinc,-idirafter/usr/include} \
  "--extra-arg=-isystem/usr/include/$(uname -m)-linux-musl"
# Only gcc builds for arm64 in the tests, and clang's assembler is the stricter.
check 'src/vm/.*arm64.*\.c' -n 1 clang-19 --target=aarch64-linux-gnu -DAPOLUNE_HAS_JIT=1 \
  -Iinclude -Isrc -c -o "$1/assembled_arm64.o"
exit $status
