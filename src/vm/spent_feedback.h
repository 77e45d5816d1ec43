// A data file is one long function whose instructions run once each, and their feedback is the
// larger part of its bytecode. That feedback is *spent* as soon as it is written: the function is
// too long to compile, and an inline cache helps only the second time. So its pages go back to the
// system as the function runs, after which they read as zeros, like the feedback of code that has
// never run. No page goes twice, so a function that does run again keeps what it records then.
#pragma once

#include "model/thread.h"

// For the thread's innermost frame. It is called after each step of the collector, which keeps pace
// with a function that builds data, and costs the interpreter nothing.
void spent_feedback_discard(const lua_State *L);
