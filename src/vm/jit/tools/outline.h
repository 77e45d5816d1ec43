// Turns the positions of an Output into the names, files and lines that tools show.
#pragma once

#include "jit/job.h"
#include "platform/code_outline.h"

// Outlines `code`, which has just been linked from `output`, and gives that to `use`. The last
// `spare_bytes` of the code are left out. Out of memory it does nothing.
void outline_code(Code *code, const Output *output, const JobBindings *bindings,
                  uint32_t spare_bytes, void (*use)(Code *code, const CodeOutline *outline));
