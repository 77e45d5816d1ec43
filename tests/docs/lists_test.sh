#!/bin/bash
# The manual's lists of counters, functions, options, exits and locks are complete.
source ../support/shell.sh
docs=$APOLUNE_SOURCE_DIR/docs

# has_each PAGE FORMAT: the page has each line of the input, in that printf format.
has_each() {
  local count=0 item wanted
  while read -r item; do
    # shellcheck disable=SC2059
    printf -v wanted -- "$2" "$item"
    grep -qF -- "$wanted" "$1" || fail "$1 lacks $wanted"
    count=$((count + 1))
  done
  ((count > 0)) || fail "nothing was looked for in $1"
}

python3 -B "$APOLUNE_SOURCE_DIR/scripts/list_counters.py" | diff "$docs/counters.md" - ||
  fail "run scripts/list_counters.py >docs/counters.md"
"$APOLUNE" -e 'for name in pairs(require("apolune").stats()) do print(name) end' |
  has_each "$docs/counters.md" "| \`%s\` |"

"$APOLUNE" -e 'for name in pairs(require "apolune") do print(name) end' >functions
has_each "$docs/module.md" "| \`%s" <functions
has_each "$docs/man/apolune.1" '.B %s' <functions
"$APOLUNE" - <<'END' | has_each "$docs/module.md" "| \`%s("
local apolune = require "apolune"
local handles = { job = apolune.startload(), channel = apolune.channel(), isolate = apolune.spawn "math" }
for kind, handle in pairs(handles) do
  for method in pairs(debug.getmetatable(handle).__index) do print(kind .. ":" .. method) end
end
handles.isolate:join()
END

sed 's/\\-/-/g' "$docs/man/apolune.1" >apolune.1
"$APOLUNE" --help | grep -oE '^  --[a-z-]+' | has_each apolune.1 %s

# Neither the poll at a return nor the list of unwritten slots is ever printed.
grep -rhA 40 'define EXIT_REASONS' "$APOLUNE_SOURCE_DIR/src" | sed '/[^\\]$/q' |
  grep -v 'RETURN_POLL\|UNWRITTEN' | grep -oP '"\K[^"]+(?="\))' | has_each "$docs/fast-code.md" "| \`%s\` |"

# The order matters, since it is the order in which locks may nest.
diff <(grep -oP '^  \KLOCK_\w+(?=,)' "$APOLUNE_SOURCE_DIR/src/model/runtime.h") \
  <(grep -oP '^\| `\KLOCK_\w+' "$docs/internals/concurrency.md") || fail "the list of locks differs"
