#!/bin/bash
# run_case.sh NAME INTERPRETER...: NAME.lua must succeed and print NAME.out.
set -euo pipefail
"${@:2}" "$1.lua" | diff -au "$1.out" -
