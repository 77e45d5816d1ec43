// One compilation from end to end: describe the job, compile, link and publish.
#pragma once

#include "model/script.h"

// The caller holds the script, and is the only one compiling this function. False if trying again
// is useless: the function is too large, or this process may have no machine code. A compile
// server is asked only if the thread `may_wait` for it.
bool install_compiled(FunctionInfo *info, int32_t loop_pc, bool may_wait);
