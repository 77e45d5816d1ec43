// The parallel phase: threads find, read, compile and verify the modules, and run none.
#pragma once

#include "archiver/build.h"

// Fills in the module's parts and checksums, or its error.
void compile_module(const Build *build, Module *module);

// Does that for all of them, writes them in their order, and drops those that get no record. If any
// failed, reports every failure in the order of listing and returns false.
bool compile_all(Build *build) MUST_CHECK;
