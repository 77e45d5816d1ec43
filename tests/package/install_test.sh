#!/bin/bash
# `cmake --install`, to a prefix that then moves.
source checks.sh

quietly cmake --install "$APOLUNE_BUILD_DIR" --prefix "$work/first"
mv first second
check_installation "$work/second"
