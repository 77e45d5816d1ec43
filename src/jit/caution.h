// How cautiously the compiler works. Left to itself it takes every liberty: it believes the
// feedback, leaves for the interpreter when that proves wrong, inlines, and peels loops. Each step
// of caution withdraws some of those liberties, and the table below says which.
//
// Three parties can each ask for a step, and an instruction keeps the liberties that none of them
// withdraws:
//
//   the job           by its variant, and by how often the function's code has been replaced;
//   the instruction   by what its own feedback says;
//   the builder       by how large the graph turned out in earlier attempts.
//
// The steps that answer size leave the feedback alone, because doubting it adds code.
#pragma once

#include <stdint.h>

typedef uint8_t Liberties;
enum {
  // An instruction that has never run becomes an exit, and what follows it is not built.
  MAY_SKIP_UNRUN = 1 << 0,
  // The cases in the feedback are taken to be the only ones. Without this an instruction has a
  // fallback: a branch to general code for all the others.
  MAY_TRUST_FEEDBACK = 1 << 1,
  // A guess may be checked by a guard, which leaves for the interpreter if it fails.
  MAY_GUARD = 1 << 2,
  // The first iteration of a loop may be built separately, which is how code is hoisted.
  MAY_PEEL = 1 << 3,
  // A value may outlive its instruction in a register. Inlining needs this.
  MAY_KEEP_VALUES = 1 << 4,
  // Finding a table's length, and appending to it, may be written out. Each takes many blocks,
  // where a call of its helper takes one node.
  MAY_WRITE_OUT = 1 << 5,
  // A call may do without a frame: a Lua function may be inlined, a C function called directly, and
  // `next` or `ipairs` stepped in place.
  MAY_HIDE_CALLS = 1 << 6,
};

// `inlining` is how many instructions may be inlined in all, besides tiny functions. An attempt
// that reaches `nodes` is abandoned, and the next is made at the step `if too large`.
// clang-format off
//  step            withdraws                                        inlining  nodes    if too large
#define CAUTION_STEPS(X) \
  X(NONE,           0,                                               600,      24000,   STAY_SMALL) \
  X(BUILD_UNRUN,    MAY_SKIP_UNRUN,                                  600,      24000,   STAY_SMALL) \
  X(DOUBT_FEEDBACK, MAY_SKIP_UNRUN | MAY_TRUST_FEEDBACK,             600,      24000,   STAY_SMALL) \
  X(NEVER_GUARD,    MAY_SKIP_UNRUN | MAY_TRUST_FEEDBACK | MAY_GUARD, 600,      24000,   STAY_SMALL) \
  X(SHOW_CALLS,     MAY_PEEL | MAY_HIDE_CALLS,                       0,        24000,   STAY_SMALL) \
  X(STAY_SMALL,     MAY_PEEL,                                        0,        24000,   CALL_HELPERS) \
  X(CALL_HELPERS,   MAY_PEEL | MAY_WRITE_OUT,                        0,        1 << 20, CALL_HELPERS) \
  X(STAY_IN_MEMORY, MAY_PEEL | MAY_WRITE_OUT | MAY_KEEP_VALUES,      0,        1 << 20, STAY_IN_MEMORY)
// clang-format on

#define AS_ENUM(step, ...) CAUTION_##step,
typedef enum { CAUTION_STEPS(AS_ENUM) } Caution;
#undef AS_ENUM

typedef struct CautionInfo {
  Liberties liberties;  // those that remain
  int inlining_budget;
  uint32_t node_limit;
  Caution if_too_large;  // the step itself if there is nothing left to try
} CautionInfo;

static inline const CautionInfo *caution_info(Caution step) {
#define AS_INFO(step, withdrawn, inlining, nodes, next) \
  {(Liberties) ~(withdrawn), inlining, nodes, CAUTION_##next},
  static const CautionInfo infos[] = {CAUTION_STEPS(AS_INFO)};
#undef AS_INFO
  return &infos[step];
}
