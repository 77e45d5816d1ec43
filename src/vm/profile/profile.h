// The samples of a process, summed by stack, by function and by line. Labels are copied, so a
// profile holds on to no script and no isolate.
#pragma once

#include "base/options.h"
#include "base/word_map.h"
#include "model/code.h"
#include "vm/frames.h"
#include "vm/labels.h"

// A deeper stack keeps its innermost frames.
enum { PROFILE_DEPTH_LIMIT = 256 };

// Each sample has a *weight*: ticks of the clock, or bytes in a profile of allocations.
typedef uint64_t Weight;

typedef struct ProfileFunction {
  uint32_t index;            // in the profile's list
  ReportLabel name;          // the first that a caller had for it, or empty
  ReportLabel defined_name;  // for when there is none; see front/function_names.h
  ReportLabel position;      // "[C]" for a C function
  Weight self;
  Weight compiled;  // the part of that in machine code
  Weight total;
  uint64_t last_sample;  // so that a recursive function counts once in each
} ProfileFunction;

static inline const char *profile_function_name(const ProfileFunction *function) {
  return function->name.text[0] ? function->name.text : function->defined_name.text;
}

typedef struct ProfileLine {
  ReportLabel position;
  const ProfileFunction *function;
  Weight self;
  Weight in_c;  // the part of that in C functions which the line has called
} ProfileLine;

typedef struct ProfileStack {
  const struct ProfileStack *caller;
  ProfileFunction *function;
  Weight weight;  // with exactly these frames
} ProfileStack;

// All zeros is empty.
typedef struct Profile {
  ProfileKind kind;
  Arena arena;
  WordMap known_functions;  // by a function's identity
  WordMap known_lines;      // by a function and a line
  WordMap known_stacks;     // by a caller's stack and a function
  VECTOR(ProfileFunction *) functions;
  VECTOR(ProfileLine *) lines;
  VECTOR(ProfileStack *) stacks;
  uint64_t sample_count;
  Weight weight;
} Profile;

// Where a thread was found.
typedef struct Sample {
  const lua_State *L;
  Frame frame;  // the innermost that is on its stack
  // At a sample point, `frame` is the outermost of this code, and its `pc` is within an inlining.
  // Otherwise the code is NULL.
  const Code *code;
  uint16_t inlining;
  bool is_compiled;
  bool is_collecting;  // the time was the collector's
} Sample;

// Adds the stack from there outward, and on through the thread's resumers. If those are all empty
// the sample is dropped, as it is out of memory.
void profile_add(Profile *profile, const Sample *sample, Weight weight);

// It keeps its kind.
void profile_clear(Profile *profile);
