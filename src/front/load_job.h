// A *load job* is one run of the front end: a load, a lazy compilation or a dump. It has nothing to
// do with the jobs of the JIT. It owns the scratch memory of that run, and the place to jump to
// when it fails. Because failing jumps out of the work and frees everything, the lexer, the parser
// and the readers check no results and clean nothing up.
#pragma once

#include "base/arena.h"
#include "front/compile.h"

typedef struct LoadJob {
  Arena arena;       // lasts for the whole job
  Arena tree_arena;  // reused after each function
  const LoadInput *input;
  // `result.script` is the script being made, if any. It is released if the job fails.
  LoadResult result;
  jmp_buf on_failure;
} LoadJob;

LoadResult load_job_run(const LoadInput *input, void (*work)(LoadJob *job, void *context),
                        void *context);

// Ends the job with LOAD_INVALID and this message.
NORETURN void load_job_fail(LoadJob *job, const char *format, ...) PRINTF_LIKE(2);

// Fails the job if a chunk of this size is too large.
void load_job_check_size(LoadJob *job, size_t size_bytes);

// Like bytecode_create(), but it charges the job, and fails it out of memory.
Bytecode *load_job_create_bytecode(LoadJob *job, const Bytecode *draft, BytecodeCopier *copy);

// Lists the functions directly inside `info`, whose descendants are all in its script.
void draft_children(Arena *arena, const FunctionInfo *info, Bytecode *draft);

// Text that lasts for the job.
const char *load_job_format(LoadJob *job, const char *format, ...) PRINTF_LIKE(2);

// The same, for the message that a function has too many of something.
const char *load_job_describe_limit(LoadJob *job, const FunctionInfo *info, const char *what,
                                    int limit);

// Counts memory that is about to be added to the script against the job's allowance, or ends the
// job with LOAD_OUT_OF_MEMORY. Strings need not be charged, since each has taken more in scratch
// memory or in the source.
static inline void load_job_charge(LoadJob *job, size_t size_bytes) {
  if (!allowance_take(job->arena.allowance, size_bytes)) longjmp(job->on_failure, ARENA_EXHAUSTED);
}

// Passes on what an allocation returned, or ends the job with LOAD_OUT_OF_MEMORY if that was NULL.
static inline void *load_job_require(LoadJob *job, const void *allocated) {
  if (UNLIKELY(!allocated)) longjmp(job->on_failure, ARENA_EXHAUSTED);
  return (void *)allocated;
}
