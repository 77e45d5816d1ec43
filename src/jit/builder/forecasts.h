// A loop's header is built before its body, and a wrong guess there costs a whole attempt
// (retries.h). A *forecast* makes the first guess from the bytecode and its feedback, so that most
// functions are built once. Everything in it is checked or is on the safe side, so a wrong forecast
// only costs time.
#pragma once

#include "jit/builder/retries.h"

// For the loop whose header this is.
LoopSummary forecast_loop(const Context *c);
