// The inverse of describing a job: its feedback goes back beside the bytecode. Without that, the
// first failed guard in warm code would bring a compilation that knew almost nothing.
#pragma once

#include "jit/job.h"

// Each function with code in the job has its bytecode. This only adds, as an interpreter does.
void warm_restore_feedback(const Job *job, const JobBindings *bindings);
