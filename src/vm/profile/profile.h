// The samples of a process, summed by stack and by function. Labels are copied, so a profile holds
// on to no script and no isolate.
#pragma once

#include "base/word_map.h"
#include "vm/frames.h"
#include "vm/labels.h"

// A deeper stack keeps its innermost frames.
enum { PROFILE_DEPTH_LIMIT = 256 };

typedef struct ProfileFunction {
  ReportLabel name;      // the first that a caller had for it, or empty
  ReportLabel position;  // "[C]" for a C function
  uint64_t self_ticks;
  uint64_t compiled_ticks;  // those of them in machine code
  uint64_t total_ticks;
  uint64_t last_sample;  // so that a recursive function counts once in each
} ProfileFunction;

typedef struct ProfileStack {
  const struct ProfileStack *caller;
  ProfileFunction *function;
  uint64_t ticks;  // with exactly these frames
} ProfileStack;

// All zeros is empty.
typedef struct Profile {
  Arena arena;
  WordMap function_indexes;  // from a function's identity to its index plus one
  WordMap known_stacks;      // from a caller's stack and such a number
  VECTOR(ProfileFunction *) functions;
  VECTOR(ProfileStack *) stacks;
  uint64_t sample_count;
  uint64_t ticks;
} Profile;

// Adds the stack of `L` from `frame` outward, and on through its resumers. Out of memory the sample
// is lost.
void profile_add(Profile *profile, const lua_State *L, Frame frame, uint64_t ticks,
                 bool is_compiled);

void profile_clear(Profile *profile);
