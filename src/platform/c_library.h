// The small things in which glibc and musl differ. Each has a folder here that defines these and
// allocator.h, and CMake builds one of the two. With link-time optimisation they are inlined.
#pragma once

#include <stdio.h>

#include "platform/hints.h"

// ---- The dynamic loader ----

typedef struct LoaderTraits {
  bool unloads;  // dlclose() can remove a library
  // Its lock may never come free: it is held while constructors and destructors run, and fork() can
  // leave it with a thread that is gone.
  bool may_stay_locked;
  bool heeds_own_names;  // a loaded library serves whoever asks for its DT_SONAME
} LoaderTraits;

extern const LoaderTraits loader_traits;

// The file name of libedit in the distributions that have this C library.
extern const char line_editor_library[];

// ---- The calling thread's locale ----

// An address that stands for its classes of characters, for as long as that locale is loaded.
// Matching a pattern asks each time, so it must be cheap.
const void *locale_identity(void);

// Whether strcoll() now orders strings by their bytes.
bool locale_collates_by_bytes(void);

// ---- A stream that the caller has locked ----

// The bytes that it has read ahead, or NULL if there are none.
const char *stream_buffered(FILE *stream, size_t *size_bytes);

// Counts some of those as read.
void stream_skip_buffered(FILE *stream, size_t size_bytes);

// ---- Threads ----

// False only if the caller is certain to be the process's one thread.
bool process_may_have_threads(void);

// The lowest address of the stack on which the caller runs, or 0 if that is not known.
uintptr_t system_thread_stack_end(void);
