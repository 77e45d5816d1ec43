// A call's feedback names up to three callees. Its *plan* says what will be done with each: a Lua
// function may be inlined, and a built-in or a typed C function may be called directly. Any other
// gets an ordinary call. The calls of metamethods are planned in the same way.
#pragma once

#include "jit/builder/builder.h"

typedef struct CallPlan {
  InlineTree *trees[FEEDBACK_CALLEE_COUNT];    // the Lua functions that are inlined
  CalleeId direct_ids[FEEDBACK_CALLEE_COUNT];  // the C functions that are called directly
  int tree_count;
  int direct_count;
  TagSet direct_tags;  // of those C functions
  TagSet called_tags;  // of the callees that get an ordinary call
} CallPlan;

// `site` lists the callees. If it is not `is_complete`, or its list has overflowed, the plan has an
// ordinary call for every other callee.
CallPlan plan_call(const Context *c, const JobSite *site, bool is_complete, const Call *call);

// The cases for a Lua function are numbered from 0 to `tree_count`, and are built in that order.
// This goes on where `closure` belongs to that case, and sends the rest to `others`. It returns the
// function to inline, or NULL in the last case, which is the ordinary call.
InlineTree *select_closure_case(const Context *c, const CallPlan *plan, int number, Node *closure,
                                Join *others);

// The callee id of a closure's function.
Node *function_id_of(const Context *c, Node *closure);
