// What platform/c_library.h asks for, from glibc.
#include "platform/c_library.h"

#include <ctype.h>
#include <langinfo.h>

#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#else
enum { __libc_single_threaded = false };
#endif

const LoaderTraits loader_traits = {
    .unloads = true, .may_stay_locked = true, .heeds_own_names = true};

// Debian's name for it.
const char line_editor_library[] = "libedit.so.2";

// This is the table that isalpha() reads.
const void *locale_identity(void) { return *__ctype_b_loc(); }

// This item is the number of the locale's rules of collation, returned in place of a pointer.
bool locale_collates_by_bytes(void) {
  return (uint32_t)(uintptr_t)nl_langinfo(_NL_COLLATE_NRULES) == 0;
}

// The two pointers are part of glibc's ABI, because its getc_unlocked() is inlined into programs.
const char *stream_buffered(FILE *stream, size_t *size_bytes) {
  if (stream->_IO_read_ptr >= stream->_IO_read_end) return NULL;
  *size_bytes = (size_t)(stream->_IO_read_end - stream->_IO_read_ptr);
  return stream->_IO_read_ptr;
}

void stream_skip_buffered(FILE *stream, size_t size_bytes) { stream->_IO_read_ptr += size_bytes; }

bool process_may_have_threads(void) { return !__libc_single_threaded; }

// glibc's pthread_getattr_np() makes a system call that a host's filter may forbid. A thread here
// has megabytes unless its host has chosen otherwise, so we do not ask.
uintptr_t system_thread_stack_end(void) { return 0; }
