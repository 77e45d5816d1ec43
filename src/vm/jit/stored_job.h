// A job that another process described, which comes with its code from an archive or a compile
// server. Every assumption in that code is a guard, so it is right here if the job fits.
#pragma once

#include "jit/job.h"

// `bindings` has only the functions, whose scripts the caller holds. If the job fits them, this
// completes `bindings` and adds the job's feedback to theirs: without that, the first failed guard
// would bring a compilation that knew almost nothing.
bool stored_job_adopt(Arena *arena, const Job *job, JobBindings *bindings);
