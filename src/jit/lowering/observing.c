// What machine code does for coverage.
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
