// An *allowance* bounds the memory of one piece of work, such as a parse or a compilation, which
// may be spread over several arenas. It belongs to the thread that does the work.
#pragma once

#include "base/attributes.h"

typedef struct Allowance {
  size_t limit_bytes;
  // If set, the limit is not final: this is asked whether the work may pass it by so much.
  bool (*may_exceed)(struct Allowance *allowance, size_t excess_bytes);
  size_t used_bytes;
  bool has_refused;
  // The work's recursion may not take the C stack below this address; see arena_check_stack().
  uintptr_t stack_floor;
} Allowance;

// Both functions take NULL for no bound. A refusal counts nothing as used.
static inline MUST_CHECK bool allowance_take(Allowance *allowance, size_t size_bytes) {
  if (!allowance) return true;
  size_t total_bytes = allowance->used_bytes + size_bytes;
  if (total_bytes > allowance->limit_bytes &&
      !(allowance->may_exceed &&
        allowance->may_exceed(allowance, total_bytes - allowance->limit_bytes))) {
    allowance->has_refused = true;
    return false;
  }
  allowance->used_bytes = total_bytes;
  return true;
}

static inline void allowance_give_back(Allowance *allowance, size_t size_bytes) {
  if (allowance) allowance->used_bytes -= size_bytes;
}
