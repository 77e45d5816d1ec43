// Learning from a run of the program. Each function that fails has said why.
#pragma once

#include "archiver/build.h"

// Runs the command, and adds the modules that it requires and, if wanted, its machine code.
bool training_run(Build *build, char *const *command, bool wants_code) MUST_CHECK;

// Adds the code that --archive-record-code wrote. Of several processes it takes the one with most.
bool training_add_code(Build *build, const char *path) MUST_CHECK;

// Warm code knows a module by the checksum of its text. In a bundle that has no sources, it must
// know the text that stands in for that. The modules are sorted.
void training_follow_stand_ins(Build *build);
