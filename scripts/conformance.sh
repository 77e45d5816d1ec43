#!/bin/bash
# conformance.sh APOLUNE SUITE: runs the official test suite of Lua 5.4.8 or 5.5.0, which the user
# supplies, in both of its portable forms and each JIT mode. For the second it runs APOLUNE5.5, unless
# APOLUNE is that already. The suite writes files, so it runs in a copy.
set -euo pipefail
version=$(sed -n 's/^local version = "Lua \(.*\)"$/\1/p' "$2/all.lua")
suffix=${version#5.4}
apolune=$(realpath -e "${1%"$suffix"}$suffix")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r --no-preserve=mode "$2/." "$work"
cd "$work"

# musl has only the locale "C", but accepts any name for it, and the suite would then expect
# Portuguese decimal commas. There, the suite is told that other locales are not installed.
cat >locales.lua <<'LUA'
local setlocale = os.setlocale
if setlocale "no such locale" then
  setlocale "C"
  function os.setlocale(name, category)
    return (name == nil or name == "C") and setlocale(name, category) or nil
  end
end
LUA

passed=0 failed=0
for form in _U _port; do
  for mode in off on eager; do
    if "$apolune" "--jit=$mode" "-e$form=true dofile 'locales.lua'" all.lua >log 2>&1 && grep -q '^final OK' log; then
      echo "ok      $form=true --jit=$mode"
      passed=$((passed + 1))
    else
      echo "FAILED  $form=true --jit=$mode"
      tail -n 15 log
      failed=$((failed + 1))
    fi
  done
done
echo "Lua $version: $passed passed, $failed failed"
((failed == 0))
