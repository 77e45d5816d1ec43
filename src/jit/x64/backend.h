// Machine code for x86-64.
#pragma once

#include "jit/ir.h"
#include "jit/job.h"

void select_instructions(Graph *graph);

// `graph` has its registers. False if its exits need more constants than a Location can name.
bool generate_machine_code(const Job *job, const Graph *graph, Output *output);
