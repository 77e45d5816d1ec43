#!/bin/bash
# gringo, a C++ host, calls Lua functions while it grounds a logic program.
source ../support/shell.sh
export LD_LIBRARY_PATH=$APOLUNE_BUILD_DIR/compat

cat >squares.lp <<'PROGRAM'
#script (lua)
local clingo = require("clingo")
function square(x) return clingo.Number(x.number * x.number) end
function boom() error("boom") end
#end.
p(@square(1..4)).
PROGRAM
APOLUNE_OPTIONS="$APOLUNE_OPTIONS --stats" gringo --text squares.lp >facts 2>stats
prints $'p(1).\np(16).\np(4).\np(9).' env LC_ALL=C sort facts
ran_on_apolune stats

echo 'q(@boom()).' >>squares.lp
gringo --text squares.lp >errors 2>&1 || true
mentions ": boom" cat errors
