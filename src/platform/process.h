// What the library asks of the process as a whole: random bytes, the environment, and barriers on
// all of its threads. c_library.h has what the C libraries do differently.
#pragma once

#include "platform/c_library.h"

enum { PROCESS_RANDOM_BYTES = 16 };

// Random bytes that stay the same for the life of the process. Asking cannot fail or block. The C
// library makes the stack protector's canary of them too, so a caller keeps only a digest.
const void *process_random_bytes(void);

// Like getenv(), but NULL in a process that has more privilege than whoever started it.
const char *process_trusted_variable(const char *name);

// Must have succeeded before process_fence() is called, and again in the child of a fork().
bool process_prepare_fence(void) MUST_CHECK;

// Returns when every running thread of the process has passed a full memory barrier. So a rare
// writer can pay for the ordering of frequent readers, which need only COMPILER_FENCE().
bool process_fence(void) MUST_CHECK;

// Returns when no thread of the process can run an instruction that it fetched before the call.
bool process_synchronise_cores(void) MUST_CHECK;
