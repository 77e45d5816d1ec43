// Makes the system refuse things. Programs in this folder are linked with the C library's functions
// wrapped, so only calls from our own code are affected, on any thread.
#pragma once

#include "support/host.h"

typedef enum {
  FAULT_ISOLATE_MEMORY,  // fault_allocate()
  FAULT_PROCESS_MEMORY,  // malloc() and its kin, for base/memory.c and the default lua_Alloc
  FAULT_MAPPING,         // mmap(), mprotect() and mremap(): the code space and archives
  FAULT_THREAD,          // pthread_create()
  FAULT_KIND_COUNT
} FaultKind;

// The fault of the trial under way can strike only between these.
void fault_arm(void);
void fault_disarm(void);
bool fault_has_struck(void);

// A lua_Alloc. Its data is a size_t that counts the bytes in use.
void *fault_allocate(void *used_bytes, void *block, size_t old_bytes, size_t new_bytes);

// How a trial ends, if all is well.
enum { TRIAL_CARRIED_ON = 0, TRIAL_GAVE_ERROR = 1 };

// For a trial, which cannot use cmocka's assertions.
#define REQUIRE(condition) ((condition) ? (void)0 : trial_fail(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void trial_fail(const char *condition, const char *file, int line);

typedef struct Trials {
  // Runs in a child process, where the runtime starts afresh, and gives its exit status.
  int (*run)(void *data);
  // Runs in the parent after each, unless it is NULL.
  void (*inspect)(void *data, int status);
  void *data;
} Trials;

typedef struct Tally {
  int strike_count;  // trials that met the fault
  int error_count;   // those that gave an error
} Tally;

// One trial with no fault.
void faults_try_none(const Trials *trials);

// Two trials for each request of that kind: one refuses only it, and one all from it on.
Tally faults_try_each(FaultKind kind, const Trials *trials);

// The set-up and tear-down of a group whose trials write files.
int trial_folder_enter(void **state);
int trial_folder_remove(void **state);

// Zeroed memory that a trial shares with the parent.
void *trial_shared_memory(size_t size_bytes);
