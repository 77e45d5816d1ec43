// What platform/c_library.h asks for, from musl.
#include "platform/c_library.h"

#include <pthread.h>
#include <stdio_ext.h>

#include "platform/system_thread.h"

// Its dlclose() does nothing. Constructors run without the loader's lock, and fork() takes it.
const LoaderTraits loader_traits = {
    .unloads = false, .may_stay_locked = false, .heeds_own_names = false};

// Alpine's name for it.
const char line_editor_library[] = "libedit.so.0";

// In all of musl's locales, bytes above ASCII are in no class and strings collate by their bytes.
const void *locale_identity(void) {
  static const char only_identity;
  return &only_identity;
}

bool locale_collates_by_bytes(void) { return true; }

const char *stream_buffered(FILE *stream, size_t *size_bytes) {
  return __freadptr(stream, size_bytes);
}

void stream_skip_buffered(FILE *stream, size_t size_bytes) { __freadptrinc(stream, size_bytes); }

// It keeps its count of threads to itself.
bool process_may_have_threads(void) { return true; }

// The first thread's stack grows on demand, and musl would report only what it has reached so far.
uintptr_t system_thread_stack_end(void) {
  pthread_attr_t attributes;
  if (system_thread_is_first() || pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void *lowest;
  size_t size_bytes;
  pthread_attr_getstack(&attributes, &lowest, &size_bytes);
  pthread_attr_destroy(&attributes);
  // A host's fiber has a stack of its own, of which the C library knows nothing.
  bool is_in_use = (uintptr_t)&attributes - (uintptr_t)lowest < size_bytes;
  return is_in_use ? (uintptr_t)lowest : 0;
}
