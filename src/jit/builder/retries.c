// Records what an attempt has learnt too late, and asks for another. retries.h gives the reasons.
#include "jit/builder/retries.h"

static void retry(const Context *c) { c->builder->must_retry = true; }

void learn_unstable_tag(const Context *c, LoopSummary *loop, int index) {
  register_set_add(&loop->unstable, index);
  retry(c);
}

void learn_unlike_objects(const Context *c, LoopSummary *loop, int index, bool may_be) {
  bool tries_guard = may_be && loop->is_peeled && !register_set_has(&loop->doubted, index);
  register_set_add(tries_guard ? &loop->doubted : &loop->uncarried, index);
  retry(c);
}

void learn_changed_memory(const Context *c, LoopSummary *loop, AliasSet changed, AliasSet assumed) {
  if (changed & assumed && changed & ~loop->changed) retry(c);
  loop->changed |= changed;
}

void learn_whether_it_calls(const Context *c, LoopSummary *loop, bool calls) {
  loop->expects_calls = false;
  if (calls) return;
  loop->unstable = (RegisterSet){{0}};
  retry(c);
}

void learn_irregular_count(const Context *c, LoopSummary *loop) {
  loop->counts_irregularly = true;
  retry(c);
}

void learn_whether_to_peel(const Context *c, LoopSummary *loop, bool is_worth_peeling) {
  if (!loop->is_surveyed && is_worth_peeling) {
    // Tags that were unstable may settle in the first iteration, so they get another chance. That
    // iteration also shows what the loop changes.
    *loop = (LoopSummary){.is_peeled = true};
    retry(c);
  }
  loop->is_surveyed = true;
}

void learn_that_code_may_collect(const Context *c) {
  const Activation *bottom = c->frame;
  while (bottom->call.caller) bottom = bottom->call.caller->frame;
  bool has_replaced_outermost = bottom->outer != NULL;
  if (!has_replaced_outermost || !is_reachable(c)) return;
  bottom->tree->is_inlined = false;
  retry(c);
}
