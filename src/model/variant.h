// A function's machine code comes in *variants*, which are compiled separately from the same
// bytecode and feedback. A thread runs the one that suits its hook (vm/hooks.h), so a thread with
// no hook pays nothing for those of others. docs/internals/hooks.md has the design.
#pragma once

typedef enum {
  VARIANT_PLAIN,
  // It takes each instruction from the thread's `hook_countdown`, as the interpreter would, and
  // leaves for the interpreter before that runs out. So it never calls the hook itself.
  VARIANT_COUNTING,
  VARIANT_COUNT,
  VARIANT_NONE = VARIANT_COUNT,  // for a thread that has to be interpreted
} Variant;

// Counting code runs up to this many instructions between two looks at the countdown, so it goes on
// only while more than these are left.
enum { COUNTING_MARGIN = 48 };

// What reports put before "function" or "loop".
static inline const char *variant_prefix(Variant variant) {
  return variant == VARIANT_COUNTING ? "counting " : "";
}
