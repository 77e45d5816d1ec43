#!/bin/bash
# Debian's compiled C modules, unchanged, each do some real work.
source ../support/shell.sh

for script in "$here"/modules/*.lua; do
  "$APOLUNE" --stats "$script" 2>stats || fail "$(cat stats)"
  ran_on_apolune stats
done
