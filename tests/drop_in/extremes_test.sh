#!/bin/bash
# Input past each limit gets its error, in a gigabyte of address space.
source ../support/shell.sh

ulimit -v 1000000
mentions memory_limit "$APOLUNE" "$APOLUNE_SOURCE_DIR/bench/extremes.lua"
truncate --size=3G huge.lua
refuses "cannot read huge.lua: File too large" "$APOLUNE" huge.lua
