// How counting and announcing code (model/variant.h) count: each keeps the thread's
// `hook_countdown` as the interpreter would, and exits before that can run out.
//
// Most instructions cost no code. The builder adds them up along each path, in a Tally. The sum is
// *paid*, by subtracting it from the countdown, before anything else may look at that, and where
// paths with different sums meet. An exit pays what its frame state says.
//
// In plain code every Tally is all zeros, and these functions make no nodes.
#pragma once

#include "jit/builder/builder.h"

// Counts the instruction that is about to be built, after a guard if the margin is used up.
void countdown_start_instruction(const Context *c);

// Says that the current instruction will not be started again, so exits from here on pay for it.
static inline void countdown_commit(const Context *c) {
  Tally *tally = &c->builder->state->tally;
  tally->spent_count += tally->is_under_way;
  tally->is_under_way = false;
}

// Gives one instruction back. The interpreter counts ITERATE_PREPARE and the ITERATE_CALL that it
// jumps to as one, while a path that arrives at the second always pays for it.
void countdown_refund(const Context *c);

// Pays for everything so far and gives up the margin: before a node that runs Lua code or leaves
// the machine code, and on each way into a loop's header.
void countdown_settle(const Context *c);

// Makes the tallies of a list of paths the same, so that they can be merged.
void countdown_reconcile(const Context *c, State *paths);
