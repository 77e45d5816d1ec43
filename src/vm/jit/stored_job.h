// A *stored job* was described by another process, and comes with its code from an archive or a
// compile server. Whatever that code guessed from feedback is checked by a guard, so it is right in
// this process too, provided that the job fits (jit/job_fit.h).
#pragma once

#include "jit/job.h"

// `bindings` has only the functions, whose scripts the caller holds. If the job fits them, this
// completes `bindings` and adds the job's feedback to theirs: without that, the first failed guard
// would bring a compilation that knew almost nothing.
bool stored_job_adopt(Arena *arena, const Job *job, JobBindings *bindings);
