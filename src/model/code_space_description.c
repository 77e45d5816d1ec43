#include "model/code_space_description.h"

#include <errno.h>

#include "model/code_space.h"
#include "platform/c_library.h"
#include "platform/cancellation.h"
#include "platform/system_thread.h"

static_assert((int)CODE_DESCRIPTION_LEAD_BYTES == CODE_BLOCK_BYTES,
              "a block lies before each range");

// The loader maps the whole of a range for a moment, so ranges start small too.
enum { FIRST_RANGE_BYTES = 4 << 20, RANGE_GROWTH = 4, LEAST_RANGE_BYTES = 4 * CODE_BLOCK_BYTES };

// Describes the next range past `extent`, or as much of it as the process's limits allow. Returns
// the offset at which the range ends.
static size_t describe_next(CodeSpace *space, size_t extent, const UnwindRule *rule) {
  CodeDescriptions *descriptions = &space->descriptions;
  WITHOUT_CANCELLATION;
  size_t taken_bytes = MAXIMUM(descriptions->end_bytes, extent);
  size_t start = taken_bytes ? taken_bytes + CODE_BLOCK_BYTES : 0;
  size_t end = MINIMUM(MAXIMUM(RANGE_GROWTH * taken_bytes, FIRST_RANGE_BYTES), CODE_SPACE_BYTES);
  if (descriptions->count == CODE_DESCRIPTION_LIMIT || start >= end) return CODE_SPACE_BYTES;
  for (size_t size_bytes = end - start; size_bytes >= LEAST_RANGE_BYTES;
       size_bytes = ROUND_UP(size_bytes / 2, CODE_BLOCK_BYTES)) {
    CodeDescription *next = &descriptions->loaded[descriptions->count];
    if (code_description_load(next, space->window + start, size_bytes, rule)) {
      descriptions->count++;
      return start + size_bytes;
    }
  }
  return end;
}

static bool is_far_enough_ahead(const CodeDescriptions *descriptions, size_t extent) {
  size_t end_bytes = LOAD_ACQUIRE(descriptions->end_bytes);
  return end_bytes == CODE_SPACE_BYTES || extent < end_bytes / 2;
}

// glibc's loader holds its lock while a plug-in's constructors and destructors run, and those often
// wait for its threads. A thread that fork() has left behind may have been inside the loader, which
// would then block or end the process.
static bool may_call_loader(void) {
  if (!loader_traits.may_stay_locked) return true;
  if (runtime.forks.may_have_lost_threads) return false;
  return runtime.unloading.image.came_with_program || system_thread_is_first();
}

bool code_descriptions_extend(const UnwindRule *rule) {
  CodeSpace *space = runtime.jit.code_space;
  CodeDescriptions *descriptions = &space->descriptions;
  size_t extent = code_space_extent();
  if (is_far_enough_ahead(descriptions, extent) || !may_call_loader()) return true;
  if (!COMPARE_EXCHANGE(descriptions->is_claimed, false, true)) {
    // A thread that fork() has left behind never gives up its claim, so it is not waited for.
    return LOAD_ACQUIRE(descriptions->end_bytes) > 0 || runtime.forks.may_have_lost_threads;
  }
  if (!is_far_enough_ahead(descriptions, extent)) {
    int host_errno = errno;
    STORE_RELEASE(descriptions->end_bytes, describe_next(space, extent, rule));
    errno = host_errno;
  }
  STORE_RELEASE(descriptions->is_claimed, false);
  return true;
}

void code_descriptions_unload(CodeDescriptions *descriptions) {
  while (descriptions->count) code_description_unload(&descriptions->loaded[--descriptions->count]);
}
