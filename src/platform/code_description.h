// Tells the process's unwinders how to step out of generated code, for profilers and crash handlers
// that take a backtrace from a signal.
//
// A *description* claims a range of addresses and gives one unwind rule for all of it. It goes on
// the dynamic loader's list of objects, which is the one place where every unwinder looks without
// taking a lock. docs/internals/code-space.md weighs the alternatives.
#pragma once

#include "platform/unwind_tables.h"

// A description keeps a page of its own, this far before its range.
enum { CODE_DESCRIPTION_LEAD_BYTES = 64 << 10 };

typedef struct CodeDescription {
  void *handle;
  char *range;
  size_t range_bytes;
} CodeDescription;

// The range and the lead before it must be unmapped, and the range still is afterwards. False if
// the system refuses. This takes the dynamic loader's lock, and changes errno.
bool code_description_load(CodeDescription *description, char *range, size_t range_bytes,
                           const UnwindRule *rule) MUST_CHECK;

// The description stays loaded if anything is mapped in its range.
void code_description_unload(const CodeDescription *description);
