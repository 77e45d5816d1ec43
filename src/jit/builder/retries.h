// The builder makes one pass and never edits what it has built, so now and then it learns something
// too late: a loop's header is built before its body shows what changes. It then notes the lesson
// where the next attempt will find it, finishes this attempt to gather more, and starts again.
//
// These functions are all the causes of that. Each lesson can be learnt only once or only adds to a
// set, so the attempts come to an end. build.c also starts again if the graph grows too large.
#pragma once

#include "jit/builder/builder.h"

// What earlier attempts found out about a loop. It starts as a forecast (forecasts.h), and
// all zeros assumes the best.
typedef struct LoopSummary {
  AliasSet changed;         // the memory that an iteration may change
  RegisterSet unstable;     // the registers whose tags differ between iterations
  RegisterSet doubted;      // those whose new objects are alike only if a guard says so
  RegisterSet uncarried;    // those whose new objects differ in more than their fields
  bool is_surveyed;         // it has been built once, and whether to peel it is settled
  bool is_peeled;           // its first iteration is built separately
  bool expects_calls;       // it is forecast to run Lua code, and has not been built to find out
  bool counts_irregularly;  // its index cannot be relied on for bounds checks
} LoopSummary;

// The header took this register's tag to stay as it enters, and the back edge brings another.
void learn_unstable_tag(const Context *c, LoopSummary *loop, int index);

// The header took each object in this register to be like the first, and the back edge's is not
// known to be. If it `may_be`, the next attempt tries a guard; see carried_facts.h.
void learn_unlike_objects(const Context *c, LoopSummary *loop, int index, bool may_be);

// An iteration may change these alias classes. That matters only if the header has kept facts that
// depend on them, which `assumed` tells.
void learn_changed_memory(const Context *c, LoopSummary *loop, AliasSet changed, AliasSet assumed);

// The loop was forecast to run Lua code, and now that it has been built it is known whether it
// does.
void learn_whether_it_calls(const Context *c, LoopSummary *loop, bool calls);

// Bounds checks were hoisted on the belief that the index counts by one, but the body assigns it.
// Only a binary chunk can do that.
void learn_irregular_count(const Context *c, LoopSummary *loop);

// The loop has been built, which is the only sure way to tell whether it is worth peeling: it must
// be small, innermost and free of calls. Only the first answer counts.
void learn_whether_to_peel(const Context *c, LoopSummary *loop, bool is_worth_peeling);

// The code here may run the collector. The outermost function's closure is what keeps the machine
// code alive, so if an inlined tail call has replaced it, that call must not be inlined after all.
void learn_that_code_may_collect(const Context *c);
