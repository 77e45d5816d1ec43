// While a profile runs, functions are compiled again, with sample points (jit/builder/observing.h).
// A function keeps both kinds of code, so a profile's end costs no compiling, and neither does the
// start of another. Either kind is always correct, and this only decides which is used.
#pragma once

#include "model/isolate.h"

// Says whether a profile is running, and makes calls enter the code that suits. The caller then
// raises INTERRUPT_PROFILE in every isolate.
void code_switch(bool is_profiling);

// Answers that interrupt. It sends the isolate's frames to the interpreter, since a loop that never
// ends would otherwise stay in the code that it has.
void code_switch_frames(Isolate *isolate);
