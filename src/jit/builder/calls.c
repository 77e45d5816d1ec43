// Makes the calls that are not inlined, plans what to do with each callee in the feedback, and
// builds the tests that choose among them.
#include "jit/builder/calls.h"

#include "jit/builder/direct_calls.h"
#include "jit/builder/inlining.h"
#include "jit/builder/metamethods.h"
#include "jit/builder/operands.h"
#include "jit/builder/retries.h"
#include "jit/builder/returns.h"

static bool is_iteration(const Context *c) { return c->instruction.opcode == OP_ITERATE_CALL; }

// A generic `for` calls a copy of its iterator and that one's arguments. The copy is made only
// after the callee has been checked, so until then the callee is in the loop's first register.
static Operand callee_of(const Context *c, const Call *call) {
  return slot_get(c, is_iteration(c) ? slot_of(c, c->instruction.a) : call->slot);
}

// Readies the slots for the callee. No requirement may follow, since this sets slots and uses up
// the open values.
static void commit(const Context *c, const Call *call) {
  slots_drop_dead(c, c->builder->state);
  open_values_clear(c);
  for (int i = 0; i < GENERIC_FOR_CALL_COUNT && is_iteration(c); i++) {
    slot_set(c, call->slot + i, slot_get(c, slot_of(c, c->instruction.a) + i));
  }
}

Link link_for(const Call *call, Tag tag, uint32_t site) {
  int distance = call->kind == LINK_PCALL ? 1 : call->slot + 1 - call->caller->frame->base;
  Link link = link_make(tag, call->kind, (size_t)distance, site);
  return link | (call->is_tail_call ? LINK_TAIL_CALLED : 0);
}

// Makes a real call, and ends the path with its results. `detail` is the node's second input. After
// an inlined function's tail call, the instruction that waits is not the one being built.
static void make_call(const Call *call, IrOp op, Tag tag, Node *detail) {
  const Context *c = call->caller;
  if (!is_reachable(c)) return;
  learn_that_code_may_collect(c);
  c->builder->graph->calls_lua |= op == IR_CALL_CLOSURE;
  // The call stores the link, which includes the function's tag.
  slot_at(c->builder->state, call->slot)->tag_is_dirty = false;
  slots_write(c, -1, SLOT_LIMIT);
  Node *node = NODE(c, op, TYPE_WORD, call->argument_count, detail);
  node->link = (int64_t)(link_for(call, tag, 0) | LINK_MACHINE);
  node->frame_offset = (call->slot + 1) * (int)sizeof(Value);
  slots_forget(c, call->slot, SLOT_LIMIT);
  slots_after_running_lua(c);
  take_results(call, node);
}

// Makes the callee of a tail call stand where the current function does.
static Call replace_frame(const Context *c, const Call *call) {
  Call replaced = c->frame->call;
  replaced.argument_count = call->argument_count;
  replaced.is_tail_call = true;
  Node *count = node_with(c, IR_ADD, call->argument_count, 1);
  move_values(replaced.caller ? replaced.caller : c, replaced.slot, call->slot, count);
  return replaced;
}

// Inlines the Lua function in the call's slot, or with no `tree` calls it.
static void enter_closure(const Context *c, Call call, InlineTree *tree) {
  open_values_clear(c);
  Node *info = node_load(c, MEMBER(slot_payload(c, call.slot), Closure, info), 0);
  if (c->instruction.opcode == OP_TAIL_CALL) {
    close_upvalues(c, c->frame->base);
    if (!tree && !c->frame->call.caller) return leave_by_tail_call(c, &call, info);
    call = replace_frame(c, &call);
  }
  if (tree) {
    inline_call(c, call, tree);
  } else {
    make_call(&call, IR_CALL_CLOSURE, TAG_CLOSURE, info);
  }
}

static void call_closure(const Context *c, Call call, InlineTree *tree) {
  if (!is_reachable(c)) return;
  commit(c, &call);
  enter_closure(c, call, tree);
}

// Builds the case in which the callee is a table with __call. The path goes on with all other
// cases.
static void call_callable(const Context *c, Call call) {
  Join others = {0};
  if (is_iteration(c) || !ir_is_constant(call.argument_count)) return;
  if (call.slot + call.argument_count->integer + 1 >= SLOT_LIMIT) return;
  resolve_callable(c, &call, &others);
  if (is_reachable(c)) enter_closure(c, call, NULL);
  path_resume(c, &others);
}

// A C function gets a frame of its own even in a tail call, so that its errors have a position.
static void call_other(const Context *c, const Call *call) {
  if (!is_reachable(c)) return;
  Operand callee = callee_of(c, call);
  Tag tag = known_tag(c, callee.tag);
  commit(c, call);
  if (tag == TAG_C_FUNCTION) {
    make_call(call, IR_CALL_C, tag, callee.payload);
  } else if (tag == TAG_C_CLOSURE) {
    make_call(call, IR_CALL_C, tag, node_load(c, MEMBER(callee.payload, CClosure, function), 0));
  } else {
    make_call(call, IR_CALL_OTHER, TAG_NIL, callee.tag);
  }
}

void call_function(const Context *c, const Call *call) {
  Join others = {0};
  path_branch(c, tag_is_not(c, slot_get(c, call->slot), TAG_CLOSURE), &others);
  Node *info = node_load(c, MEMBER(slot_payload(c, call->slot), Closure, info), 0);
  make_call(call, IR_CALL_CLOSURE, TAG_CLOSURE, info);
  if (path_resume(c, &others)) make_call(call, IR_CALL_OTHER, TAG_NIL, slot_tag(c, call->slot));
}

// `pcall` gets a frame, but its C function never runs. An error finds that frame by its link, and
// has the interpreter go on from there. That needs a C frame that already catches errors at this
// depth of C calls; without one, or for a callee that is not a Lua function, the call is ordinary.
void call_protected(const Context *c, const Call *call) {
  Join ordinary = {0}, returned = {0};
  path_branch(c, tag_is_not(c, slot_get(c, call->slot + 1), TAG_CLOSURE), &ordinary);
  Node *thread = node_thread(c);
  Node *catcher_depth = node_read(c, MEMBER(thread, lua_State, catcher_depth), TYPE_WORD);
  Node *c_depth = node_read(c, MEMBER(thread, lua_State, c_depth), TYPE_WORD);
  if (path_branch_rarely(c, (Test){IF_NOT_EQUAL, catcher_depth, c_depth}, &ordinary)) {
    commit(c, call);
    slot_set_link(c, call->slot, node_word(c, (int64_t)link_for(call, TAG_C_FUNCTION, c->pc)));
    call_function(c, &(Call){.caller = c,
                             .slot = call->slot + 1,
                             .argument_count = node_with(c, IR_ADD, call->argument_count, -1),
                             .wanted = call->wanted > 0 ? call->wanted - 1 : call->wanted,
                             .kind = LINK_PCALL,
                             .returns = &returned});
  }
  if (path_resume(c, &returned)) {
    slot_set(c, call->slot, operand_bare(c, TAG_TRUE));
    if (open_values_count(c)) {
      slots_write(c, call->slot, call->slot + 1);
      open_values_set(c, call->slot, node_with(c, IR_ADD, open_values_count(c), 1));
    }
    path_jump(c, next_instruction(c));
  }
  if (path_resume(c, &ordinary)) call_other(c, call);
}

Node *function_id_of(const Context *c, Node *closure) {
  FactKey key = {FACT_FUNCTION_ID, 0, closure, NULL};
  Node *id = fact_find(c, key);
  return id ? id
            : fact_add(c, key, node_read(c, MEMBER(closure, Closure, function_id), TYPE_WORD), 0);
}

// ---- Planning ----

// What will be done with each callee in a call's feedback.
typedef struct CallPlan {
  InlineTree *trees[FEEDBACK_CALLEE_COUNT];    // the Lua functions that are inlined
  CalleeId direct_ids[FEEDBACK_CALLEE_COUNT];  // the C functions that are called directly
  int tree_count;
  int direct_count;
  TagSet direct_tags;  // of those C functions
  TagSet called_tags;  // of the callees that get an ordinary call
} CallPlan;

static CallPlan plan_call(const Context *c, const Call *call) {
  CallPlan plan = {0};
  for (int i = 0; i < c->site->count; i++) {
    CalleeId callee_id = c->site->callees[i];
    InlineTree *tree = NULL;
    if (callee_id >= CALLEE_FIRST_FUNCTION) {
      tree = choose_to_inline(c, call, callee_id - CALLEE_FIRST_FUNCTION);
    }
    if (tree) {
      plan.trees[plan.tree_count++] = tree;
    } else if (!is_iteration(c) && direct_call_fits(c, callee_id, call)) {
      plan.direct_ids[plan.direct_count++] = callee_id;
      plan.direct_tags |= TAG_BIT(callee_id_tag(callee_id));
    } else {
      plan.called_tags |= TAG_BIT(callee_id_tag(callee_id));
    }
  }
  if (has_seen(c, SEEN_MANY_CALLEES) || !allows(c, MAY_TRUST_FEEDBACK))
    plan.called_tags = (TagSet)~0U;
  return plan;
}

// In `f(g())` the number of arguments is whatever `g` returns, and inlining `f` needs to know it.
// Most such calls give one result, so that is required if it lets some callee be inlined or called
// directly.
static void guess_one_result(const Context *c, Call *call) {
  const JobFunction *function = c->frame->function;
  if (ir_is_constant(call->argument_count) || !allows(c, MAY_TRUST_FEEDBACK)) return;
  if (function->code[c->pc - 1].opcode != OP_CALL) return;
  Call guessed = *call;
  guessed.argument_count = node_word(c, open_values_first(c) - call->slot);
  CallPlan plan = plan_call(c, &guessed);
  if (plan.tree_count + plan.direct_count == 0) return;
  if (!require(c, test_word(c, open_values_count(c), IF_EQUAL, 1), EXIT_BAD_OPERAND)) return;
  open_values_set(c, open_values_first(c), node_word(c, 1));
  *call = guessed;
}

// ---- Dispatch ----

// Builds the calls of a callee that is known to be a Lua function.
static void dispatch_closures(const Context *c, const Call *call, const CallPlan *plan) {
  for (int i = 0; i < plan->tree_count && is_reachable(c); i++) {
    Join others = {0};
    Node *id = function_id_of(c, callee_of(c, call).payload);
    Test is_other = {IF_NOT_EQUAL, id,
                     node_symbol(c, SYMBOL_FUNCTION_ID, plan->trees[i]->function)};
    bool has_others = i + 1 < plan->tree_count || plan->called_tags & TAG_BIT(TAG_CLOSURE);
    path_branch_if_seen(c, has_others, is_other, &others, EXIT_WRONG_CALLEE);
    call_closure(c, *call, plan->trees[i]);
    path_resume(c, &others);
  }
  call_closure(c, *call, NULL);
}

// Whether a C function with this tag may be called that is not among the first `count` direct ones.
static bool has_callees_after(const CallPlan *plan, int count, Tag tag) {
  for (int i = count; i < plan->direct_count; i++) {
    if (callee_id_tag(plan->direct_ids[i]) == tag) return true;
  }
  return plan->called_tags & TAG_BIT(tag);
}

// Builds the calls of a callee that is known to have this tag, which is one of the two for C.
static void dispatch_c_functions(const Context *c, const Call *call, const CallPlan *plan,
                                 Tag tag) {
  // Where a direct call's requirements fail, the ordinary call is a better fallback than any other.
  Join ordinary = {0};
  Context direct = context_with_fallback(c, c->fallback ? &ordinary : NULL);
  for (int i = 0; i < plan->direct_count && is_reachable(c); i++) {
    if (callee_id_tag(plan->direct_ids[i]) != tag) continue;
    Join others = {0};
    build_direct_call(&direct, plan->direct_ids[i], call,
                      has_callees_after(plan, i + 1, tag) ? &others : NULL);
    path_resume(c, &others);
  }
  if (path_resume(c, &ordinary)) call_other(c, call);
}

// Only the interpreter makes a proper tail call through __call, so this exits even where the
// instruction has a fallback.
static void leave_unless_function(const Context *c, Operand callee) {
  Join is_function = {0};
  Context exiting = context_with_fallback(c, NULL);
  path_branch(c, tag_is(c, callee, TAG_C_CLOSURE), &is_function);
  require(&exiting, tag_is(c, callee, TAG_C_FUNCTION), EXIT_TAIL_CALL);
  path_resume(c, &is_function);
}

void dispatch_call(const Context *c, Call call) {
  if (has_seen(c, SEEN_GENERIC)) call_callable(c, call);
  CallPlan plan = plan_call(c, &call);
  // The tags that are still to be tested for. The test for the last of them is a requirement.
  TagSet tags = plan.called_tags | plan.direct_tags | (plan.tree_count ? TAG_BIT(TAG_CLOSURE) : 0);
  Join others = {0};
  if (tags & TAG_BIT(TAG_CLOSURE)) {
    tags &= ~TAG_BIT(TAG_CLOSURE);
    path_branch_if_seen(c, tags, tag_is_not(c, callee_of(c, &call), TAG_CLOSURE), &others,
                        EXIT_WRONG_CALLEE);
    dispatch_closures(c, &call, &plan);
    if (!path_resume(c, &others)) return;
  }
  static const Tag c_tags[] = {TAG_C_FUNCTION, TAG_C_CLOSURE};
  for (const Tag *tag = c_tags; tag < c_tags + COUNT_OF(c_tags); tag++) {
    // Knowing the tag also makes an ordinary call cheaper, which is worth a guard but not a branch.
    if (!(plan.direct_tags & TAG_BIT(*tag)) && tags != TAG_BIT(*tag)) continue;
    tags &= ~TAG_BIT(*tag);
    path_branch_if_seen(c, tags, tag_is_not(c, callee_of(c, &call), *tag), &others,
                        EXIT_WRONG_CALLEE);
    dispatch_c_functions(c, &call, &plan, *tag);
    if (!path_resume(c, &others)) return;
  }
  if (c->instruction.opcode == OP_TAIL_CALL) leave_unless_function(c, callee_of(c, &call));
  call_other(c, &call);
}

void build_call(const Context *c) {
  Instruction instruction = c->instruction;
  int slot = slot_of(c, instruction.a);
  Call call = {.caller = c, .slot = slot, .wanted = LUA_MULTRET};
  call.argument_count = instruction.b ? node_word(c, instruction.b - 1) : count_to_top(c, slot + 1);
  if (instruction.opcode == OP_CALL) call.wanted = instruction.c - 1;
  guess_one_result(c, &call);
  if (is_reachable(c)) dispatch_call(c, call);
}
