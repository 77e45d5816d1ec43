// A function's machine code comes in *variants*, which are compiled separately from the same
// bytecode and feedback. A thread runs the one that suits its hook (vm/hooks.h), so a thread with
// no hook pays nothing for those of others. docs/internals/hooks.md has the design.
#pragma once

typedef enum {
  VARIANT_PLAIN,
  // It takes each instruction from the thread's `hook_countdown`, as the interpreter would, and
  // leaves for the interpreter before that runs out. So it never calls the hook itself.
  VARIANT_COUNTING,
  // It counts in the same way. It also gives every call a frame, and *announces* its own call, its
  // lines and its return: it stops for the VM to tell the hook of each.
  VARIANT_ANNOUNCING,
  VARIANT_COUNT,
  VARIANT_NONE = VARIANT_COUNT,  // for a thread that has to be interpreted
} Variant;

// Code that counts runs up to this many instructions between two looks at the countdown, so it goes
// on only while more than these are left.
enum { COUNTING_MARGIN = 48 };

// Under a shorter count than this, entering and leaving machine code costs more than it saves.
enum { LEAST_COMPILED_COUNT = 100 };

// What reports put before "function" or "loop".
static inline const char *variant_prefix(Variant variant) {
  static const char *const prefixes[VARIANT_COUNT] = {
      [VARIANT_PLAIN] = "", [VARIANT_COUNTING] = "counting ", [VARIANT_ANNOUNCING] = "announcing "};
  return prefixes[variant];
}
