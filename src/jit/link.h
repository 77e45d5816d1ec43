// Puts compiled code into this process: resolves its symbols and writes it to the code space.
#pragma once

#include "jit/job.h"
#include "jit/output.h"
#include "model/helpers.h"

// False if the system refuses executable memory.
bool link_routines(Output *output, const HelperTables *tables) MUST_CHECK;

// Code that no function refers to yet, or NULL out of memory. `output` is used up.
Code *link_code(Output *output, const Job *job, const JobBindings *bindings,
                const HelperTables *tables);

// The same, but the caller writes the output's bytes at the code's offset.
Code *link_unwritten(Output *output, const Job *job, const JobBindings *bindings,
                     const HelperTables *tables);
