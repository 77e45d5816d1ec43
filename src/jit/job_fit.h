// An archive stores machine code with the job that it was compiled from, in another process. The
// code is right here too if this process could have described the same job. *Fitting* a job checks
// that, and finds what each of its indexes stands for here.
#pragma once

#include "jit/job.h"

// Takes a job whose indexes have been verified, and `bindings` with only its functions, each of
// which has bytecode if the job gives it any. Binds the strings and the shapes. False if the job
// says anything of those functions that is not so, or a cap is reached.
bool job_fit(Arena *arena, const Job *job, JobBindings *bindings);
