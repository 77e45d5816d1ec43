// Sorts the callees in a call's feedback, and builds the tests that tell Lua functions apart.
#include "jit/builder/call_plans.h"

#include "jit/builder/direct_calls.h"
#include "jit/builder/inlining.h"
#include "jit/builder/paths.h"

CallPlan plan_call(const Context *c, const JobSite *site, bool is_complete, const Call *call) {
  Opcode opcode = c->instruction.opcode;
  bool may_be_direct = (opcode == OP_CALL || opcode == OP_TAIL_CALL) && site == c->site;
  CallPlan plan = {0};
  for (int i = 0; i < site->count; i++) {
    CalleeId callee_id = site->callees[i];
    InlineTree *tree = NULL;
    if (callee_id >= CALLEE_FIRST_FUNCTION) {
      tree = choose_to_inline(c, call, callee_id - CALLEE_FIRST_FUNCTION);
    }
    if (tree) {
      plan.trees[plan.tree_count++] = tree;
    } else if (may_be_direct && direct_call_fits(c, callee_id, call)) {
      plan.direct_ids[plan.direct_count++] = callee_id;
      plan.direct_tags |= TAG_BIT(callee_id_tag(callee_id));
    } else {
      plan.called_tags |= TAG_BIT(callee_id_tag(callee_id));
    }
  }
  if (!is_complete || site->flags & SEEN_MANY_CALLEES) plan.called_tags = (TagSet)~0U;
  return plan;
}

InlineTree *select_closure_case(const Context *c, const CallPlan *plan, int number, Node *closure,
                                Join *others) {
  if (number == plan->tree_count) return NULL;
  InlineTree *tree = plan->trees[number];
  Node *id = function_id_of(c, closure);
  Test is_other = {IF_NOT_EQUAL, id, node_symbol(c, SYMBOL_FUNCTION_ID, tree->function)};
  bool has_others = number + 1 < plan->tree_count || plan->called_tags & TAG_BIT(TAG_CLOSURE);
  path_branch_if_seen(c, has_others, is_other, others, EXIT_WRONG_CALLEE);
  return tree;
}

Node *function_id_of(const Context *c, Node *closure) {
  FactKey key = {FACT_FUNCTION_ID, 0, closure, NULL};
  Node *id = fact_find(c, key);
  return id ? id
            : fact_add(c, key, node_read(c, MEMBER(closure, Closure, function_id), TYPE_WORD), 0);
}
