// What machine code does for coverage and for the profiler.
#include "jit/lowering/expansion.h"

// The twin of probe_count().
void put_count(Expansion *x, const Node *node) {
  Node *counts = put_load(x, ISOLATE_MEMBER(x, PROBE_COUNTS, probe_counts));
  Address count = {counts, .offset = (int32_t)(node->probe * sizeof(uint64_t)),
                   .width = sizeof(uint64_t)};
  put_store(x, count, put_with(x, IR_ADD, put_load(x, count), node->pass_count));
}

void expand_count(Expansion *x) {
  put_count(x, x->node);
  flow_go(x, &x->done, NULL);
}

void expand_sample(Expansion *x) {
  Node *interrupts = put_load(x, ISOLATE_MEMBER(x, INTERRUPTS, interrupts));
  flow_go_if(x, IF_NO_BIT, interrupts, put_word(x, INTERRUPT_SAMPLE), MOSTLY, &x->done, NULL);
  PUT_HELPER(x, TAKE_SAMPLE, put_thread(x), put_base(x), put_symbol(x, SYMBOL_CODE, 0),
             put_word(x, sample_position(x->node->inlining, x->node->pc)));
  flow_go(x, &x->done, NULL);
}
