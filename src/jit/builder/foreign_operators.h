// Builds the plans (model/plans.h) of the instructions that index C data, compute with it or
// compare it.
#pragma once

#include "jit/builder/builder.h"

// The path goes on where no plan matches, if the instruction has met any other case.
void build_foreign_operator(const Context *c);
