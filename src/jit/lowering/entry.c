// The checks that a function makes of its arguments when it is entered: that there are enough, and
// the guards of their tags that follow at once. All are skipped if the caller has no doubt about
// any; see jit/doubts.h.
#include "jit/doubts.h"
#include "jit/lowering/expansion.h"

// The doubt that is settled if `load` and the node after it guard a parameter's tag; otherwise 0.
static Doubts doubt_of_guard(const Expansion *x, const Node *load) {
  int slot = ir_loaded_tag_slot(load);
  if (slot < 0 || slot >= x->node->wanted_count || load->use_count != 1) return 0;
  const Node *guard = load->next;
  bool is_tag_guard = guard->op == IR_GUARD && guard->condition == IF_EQUAL &&
                      guard->inputs[0] == load && ir_is_constant(guard->inputs[1]);
  return is_tag_guard ? doubt_of_tag(slot, guard->inputs[1]->integer) : 0;
}

void expand_entry(Expansion *x) {
  Doubts of_tags = 0, of_count = doubt_of_count(x->node->wanted_count);
  // Under coverage the call is counted before the guards, on both paths.
  const Node *count = x->rest->op == IR_COUNT ? x->rest : NULL;
  const Node *end = count ? count->next : x->rest;
  for (Doubts doubt; (doubt = doubt_of_guard(x, end)); end = end->next->next) of_tags |= doubt;
  // The test costs as much as one guard.
  if (__builtin_popcount((unsigned)of_tags) < 2 || !of_count) return expand_fill_nil(x);

  Node *doubts = put_doubts(x);
  if (count) {
    put_count(x, count);
    x->rest = count->next;
  }
  flow_go_if(x, IF_NO_BIT, doubts, put_word(x, of_tags | of_count), MOSTLY, &x->done, NULL);
  Junction is_filled = {0};
  put_fill_nil(x, &is_filled);
  flow_resume(x, &is_filled);
  while (x->rest != end) {
    Node *node = x->rest;
    x->rest = node->next;
    node->next = NULL;
    ir_append(x->block, node);
  }
  flow_go(x, &x->done, NULL);
}
