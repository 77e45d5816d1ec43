// The functions that wait to be compiled, and the one thread that compiles them. It starts when
// there is work, and ends when there has been none for a while.
#pragma once

#include "model/script.h"

// Has `info` compiled, whole or from the loop at `loop_pc`, unless it is waiting already. The
// caller has a frame of it. In eager mode, or if no thread can start, it is done on return.
void compile_queue_add(FunctionInfo *info, int32_t loop_pc);

// Has the compile server asked about the scripts loaded lately, all at once. In eager mode that is
// left to the next compilation.
void compile_queue_add_offers(void);

// Returns when the requests made so far are done, and have given up their scripts.
void compile_queue_wait(void);
