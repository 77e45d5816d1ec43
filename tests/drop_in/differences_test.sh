#!/bin/bash
# docs/compatibility.md counts how borders and "invalid order function" differ from PUC Lua's.
source ../support/shell.sh
"$APOLUNE" "$here/differences.lua" >ours
lua5.4 "$here/differences.lua" >theirs

figure() { awk -v name="$1" '$1 == name { printf "%s", $2 }' "$2"; }

# row_ends TEXT CELLS: the page's row that has the text ends with those cells.
row_ends() {
  local row
  row=$(grep -F -- "$1" "$APOLUNE_SOURCE_DIR/docs/compatibility.md")
  [[ $row == *"| $2 |" ]] || fail "expected '$2' in '$row'"
}

differing() { { cmp -l <(figure "$1" ours) <(figure "$1" theirs) || true; } | wc -l; }
prints 57 wc -c < <(figure rising ours)
row_ends 'rising or falling' "$(differing rising)"
row_ends 'rising or falling' "$(differing falling)"
row_ends 'among six items' "$(differing constructor)"
row_ends 'assigning all six' "$(differing cleared)"

errors() { echo "$(figure "$1" theirs) | $(figure "$1" ours)"; }
row_ends 'always true' "$(errors always)"
row_ends 'a <= b' "$(errors or_equal)"
row_ends 'a.x < b.x' "$(errors either)"
