#!/bin/bash
# The runner notices an engine that is wrong or that crashes, and shrinks the program that shows it.
source ../support/shell.sh

# Each stands in for the command: it drops Apolune's options and damages one built-in.
make_engine() {
  printf '#!/bin/sh\nshift 3\nexec lua5.4 -e "%s" "$@"\n' "$2" >"$1"
  chmod +x "$1"
}
make_engine wrong 'local max = math.max math.max = function(...) return max(...) + 1 end'
make_engine crashing 'math.max = function() os.exit(9) end'

for engine in wrong crashing; do
  if "$here/run.lua" "apolune=./$engine" modes=any large=1 count=40 "keep=$engine.kept" >report; then fail "$engine passed"; fi
  mentions "FAILED seed" cat report
  small=$(echo "$engine".kept/*-small.lua)
  mentions math.max cat "$small"
  (($(wc -c <"$small") * 3 < $(wc -c <"${small/-small/}"))) || fail "hardly shrunk: $(cat "$small")"
done

prints "$("$here/run.lua" show=7)" "$APOLUNE" "$here/run.lua" show=7
