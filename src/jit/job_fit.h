// The inverse of describing a job: whether this process could have described it, given the
// feedback.
#pragma once

#include "jit/job.h"

// Takes a job whose indexes have been verified, and `bindings` with only its functions, each of
// which has bytecode if the job gives it any. Binds the strings and the shapes. False if the job
// says anything of those functions that is not so, or a cap is reached.
bool job_fit(Arena *arena, const Job *job, JobBindings *bindings);
