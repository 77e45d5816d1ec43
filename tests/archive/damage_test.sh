#!/bin/bash
# Nothing damaged is executed, and another build takes only what lasts.
source ./common.sh

echo 'INIT = "init" function NEEDS_THE_SCRIPT() end' >second/init.lua
echo 'return "module"' >second/module.lua
create --init init module
mv a.apa good.apa
use='print(require "init" and INIT, (require "module"))'

number_at() { od -An -tu8 -j "$1" -N8 good.apa | tr -d ' '; }

# refused REASON: a.apa is, and the program works all the same.
refused() {
  for sealed in "" --archive-sealed; do
    prints $'init\tmodule' run $sealed -e "$use"
    grep -q "archive a.apa: $1.*; loading from source" stats || fail "$1: $(head -1 stats)"
    counted archive.refused 1
  done
  refuses "archive a.apa: $1" "$APOLUNE" --archive=a.apa --archive-strict --archive-sealed -e "$use"
  refuses "a.apa: $1" "$APOLUNE_ARCHIVE" verify a.apa
}

# damage OFFSET REASON
damage() {
  "$APOLUNE" -e "local good = io.open('good.apa'):read 'a'
    io.write(good:sub(1, $1), string.char(good:byte($1 + 1) ~ 1), good:sub($1 + 2))" >a.apa
  refused "$2"
}

refused "No such file"
: >a.apa
refused "not an archive"
for size in 5 50 $(($(number_at 24) - 1)); do
  head -c "$size" good.apa >a.apa
  refused truncated
done
cat good.apa good.apa >a.apa
refused damaged

damage 0 "not an archive"
for offset in 8 18 40; do damage $offset "damaged header"; done
damage "$(number_at 56)" "damaged init list"
damage $(($(number_at 80) + 9)) "damaged heap"
record=$(($(number_at 48) + 96))
damage "$(number_at $record)" "damaged module name"
damage $(($(number_at $((record + 48))) + 9)) "damaged module source"
damage $(($(number_at $((record + 72))) + 60)) "damaged module code"
for field in 0 7 8 16; do damage $((record + 48 + field)) "damaged module source"; done
damage "$(number_at $((record - 96 + 24)))" "damaged module path"
