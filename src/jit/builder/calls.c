// Makes the calls that are not inlined, and builds the tests that choose among a call's callees.
#include "jit/builder/calls.h"

#include "jit/builder/c_data.h"
#include "jit/builder/call_plans.h"
#include "jit/builder/cells.h"
#include "jit/builder/countdown.h"
#include "jit/builder/direct_calls.h"
#include "jit/builder/foreign_calls.h"
#include "jit/builder/inlining.h"
#include "jit/builder/metamethods.h"
#include "jit/builder/observing.h"
#include "jit/builder/operands.h"
#include "jit/builder/operations.h"
#include "jit/builder/parameters.h"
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
  if (!is_iteration(c)) return;
  // The control value may be in the callee's slot, so all three are read before any is set.
  int loop = slot_of(c, c->instruction.a);
  Operand iterator = slot_get(c, loop + GENERIC_FOR_ITERATOR);
  Operand subject = slot_get(c, loop + GENERIC_FOR_SUBJECT);
  Operand control = slot_get(c, loop + GENERIC_FOR_CONTROL);
  slot_set(c, call->slot, iterator);
  slot_set(c, call->slot + 1, subject);
  slot_set(c, call->slot + 2, control);
}

static Link link_for(const Call *call, Tag tag, uint32_t site) {
  int distance = call->kind == LINK_PCALL ? 1 : call->slot + 1 - call->caller->frame->base;
  Link link = link_make(tag, call->kind, (size_t)distance, site);
  return link | (call->is_tail_call ? LINK_TAIL_CALLED : 0) |
         (call->has_extra_argument ? LINK_EXTRA_ARGUMENT : 0);
}

// In code that heeds breakpoints it has a guard, so that the interpreter heeds them too. See
// vm/traps.h.
Link interpreted_link_for(const Call *call, Tag tag) {
  const Context *c = call->caller;
  return link_for(call, tag, c->pc) | (c->builder->job->breakpoints ? LINK_RETURNS_SLOWLY : 0);
}

// Makes a real call, and ends the path with its results. `detail` is the node's last input. After
// an inlined function's tail call, the instruction that waits is not the one being built.
static void make_call(const Call *call, IrOp op, Tag tag, Node *detail) {
  const Context *c = call->caller;
  if (!is_reachable(c)) return;
  learn_that_code_may_collect(c);
  observe_call(c);
  c->builder->graph->calls_lua |= op == IR_CALL_CLOSURE;
  // The call stores the link, which includes the function's tag.
  slot_at(c->builder->state, call->slot)->tag_is_dirty = false;
  countdown_settle(c);
  Link flags = slots_write_for_call(c, call) ? LINK_MACHINE | LINK_INCOMPLETE : LINK_MACHINE;
  Node *count = call->argument_count;
  Node *node = op == IR_CALL_CLOSURE
                   ? NODE(c, op, TYPE_WORD, count, doubts_of_call(c, call), detail)
                   : NODE(c, op, TYPE_WORD, count, detail);
  node->link = (int64_t)(link_for(call, tag, 0) | flags);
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
  Node *count = count_plus(c, call->argument_count, 1);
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
    slot_set_link(c, call->slot, node_word(c, (int64_t)interpreted_link_for(call, TAG_C_FUNCTION)));
    call_function(c, &(Call){.caller = c,
                             .slot = call->slot + 1,
                             .argument_count = count_plus(c, call->argument_count, -1),
                             .wanted = call->wanted > 0 ? call->wanted - 1 : call->wanted,
                             .kind = LINK_PCALL,
                             .returns = &returned});
  }
  if (path_resume(c, &returned)) {
    slot_set(c, call->slot, operand_bare(c, TAG_TRUE));
    if (open_values_count(c)) {
      slots_write(c, call->slot, call->slot + 1);
      open_values_set(c, call->slot, count_plus(c, open_values_count(c), 1));
    }
    path_jump(c, next_instruction(c));
  }
  if (path_resume(c, &ordinary)) call_other(c, call);
}

// ---- Callable tables ----

bool has_room_for_callable(const Context *c, const Call *call) {
  return !is_iteration(c) && ir_is_constant(call->argument_count) &&
         call->slot + call->argument_count->integer + 1 < SLOT_LIMIT;
}

static Call call_of_callable(const Context *c, Call call) {
  call.argument_count = count_plus(c, call.argument_count, 1);
  call.has_extra_argument = true;
  return call;
}

static CallPlan plan_callables(const Context *c, const Call *call) {
  Call resolved = call_of_callable(c, *call);
  return plan_call(c, metamethod_site(c), allows(c, MAY_TRUST_FEEDBACK), &resolved);
}

void dispatch_callables(const Context *c, const Call *call, Node *closure) {
  CallPlan plan = plan_callables(c, call);
  Call resolved = call_of_callable(c, *call);
  for (int i = 0; i <= plan.tree_count && is_reachable(c); i++) {
    Join others = {0};
    InlineTree *tree = select_closure_case(c, &plan, i, closure, &others);
    if (is_reachable(c)) {
      slots_drop_dead(c, c->builder->state);
      for (int slot = call->slot + (int)resolved.argument_count->integer; slot > call->slot;
           slot--) {
        slot_move(c, slot, slot - 1);
      }
      slot_set(c, call->slot, operand_tagged(c, TAG_CLOSURE, closure));
      enter_closure(c, resolved, tree);
    }
    path_resume(c, &others);
  }
}

// Builds the case in which the callee is a table whose __call is a Lua function. The path goes on
// with all others, if there can be any.
static void call_callable(const Context *c, const Call *call, bool has_others) {
  Join others = {0};
  Context trying = context_with_fallback(c, c->fallback ? &others : NULL);
  Test is_other = tag_is_not(c, slot_get(c, call->slot), TAG_TABLE);
  if (path_branch_if_seen(c, has_others, is_other, &others, EXIT_WRONG_CALLEE)) {
    Node *metatable = table_metatable(c, slot_payload(c, call->slot));
    dispatch_callables(&trying, call, find_call_metamethod(&trying, metatable, EVENT_CALL));
  }
  path_resume(c, &others);
}

// A tail call may not grow the stack, so one of a value that is no function cannot be left to an
// ordinary call. The VM finds the function at the end of its __call chain; see call_resolve(). The
// path goes on where the callee is a C function as it stands.
static void resolve_tail_callee(const Context *c, const Call *call) {
  Join is_function = {0}, is_written_in_c = {0};
  path_branch(c, tag_is(c, callee_of(c, call), TAG_C_CLOSURE), &is_function);
  if (path_branch(c, tag_is(c, callee_of(c, call), TAG_C_FUNCTION), &is_function)) {
    if (!open_values_count(c)) open_values_set(c, call->slot + 1, call->argument_count);
    build_operation(c);
    Call resolved = *call;
    resolved.argument_count = count_to_top(c, call->slot + 1);
    path_branch(c, tag_is_not(c, callee_of(c, call), TAG_CLOSURE), &is_written_in_c);
    call_closure(c, resolved, NULL);
    if (path_resume(c, &is_written_in_c)) call_other(c, &resolved);
  }
  path_resume(c, &is_function);
}

// ---- Dispatch ----

// The feedback covers every call of the function that the instruction is in. Where that has been
// inlined, the builder may know better: it has seen the closure made, or has checked its id.
static InlineTree *choose_known_callee(const Context *c, const Call *call) {
  if (c->site->count < 2) return NULL;
  Operand callee = callee_of(c, call);
  Node *id = fact_find(c, (FactKey){FACT_FUNCTION_ID, 0, callee.payload, NULL});
  bool is_known =
      known_tag(c, callee.tag) == TAG_CLOSURE && id && ir_is_symbol(id, SYMBOL_FUNCTION_ID);
  return is_known ? choose_to_inline(c, call, id->symbol.index) : NULL;
}

static CallPlan plan_own_callees(const Context *c, const Call *call) {
  InlineTree *known = choose_known_callee(c, call);
  if (known) return (CallPlan){.trees = {known}, .tree_count = 1};
  return plan_call(c, c->site, allows(c, MAY_TRUST_FEEDBACK), call);
}

// In `f(g())` the number of arguments is whatever `g` returns, and inlining `f` needs to know it.
// If `g` has always given one result, that is required, provided that it lets some callee be
// inlined or called directly.
static void guess_one_result(const Context *c, Call *call) {
  const JobFunction *function = c->frame->function;
  if (ir_is_constant(call->argument_count) || !allows(c, MAY_TRUST_FEEDBACK)) return;
  if (function->code[c->pc - 1].opcode != OP_CALL) return;
  if (function->sites[c->pc - 1].flags & SEEN_OTHER_COUNT) return;
  Call guessed = *call;
  guessed.argument_count = node_word(c, open_values_first(c) - call->slot);
  CallPlan plan = plan_own_callees(c, &guessed);
  if (plan.tree_count + plan.direct_count == 0 && !has_seen(c, SEEN_CALLABLE) && !has_plans(c))
    return;
  if (!require(c, test_word(c, open_values_count(c), IF_EQUAL, 1), EXIT_BAD_OPERAND)) return;
  open_values_set(c, open_values_first(c), node_word(c, 1));
  *call = guessed;
}

// Builds the calls of a callee that is known to be a Lua function.
static void dispatch_closures(const Context *c, const Call *call, const CallPlan *plan) {
  for (int i = 0; i <= plan->tree_count && is_reachable(c); i++) {
    Join others = {0};
    call_closure(c, *call, select_closure_case(c, plan, i, callee_of(c, call).payload, &others));
    path_resume(c, &others);
  }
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

void dispatch_call(const Context *c, Call call) {
  CallPlan plan = plan_own_callees(c, &call);
  // The tags that are still to be tested for. The test for the last of them is a requirement.
  TagSet tags = plan.called_tags | plan.direct_tags | (plan.tree_count ? TAG_BIT(TAG_CLOSURE) : 0);
  if (has_seen(c, SEEN_CALLABLE) && has_room_for_callable(c, &call)) {
    call_callable(c, &call, tags);
    if (!is_reachable(c)) return;
  } else if (has_seen(c, SEEN_CALLABLE)) {
    tags |= TAG_BIT(TAG_TABLE) | TAG_BIT(TAG_CLOSURE);
  }
  // Feedback that was copied while another thread recorded it may have flags and no callee.
  if (!tags) tags = (TagSet)~0U;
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
  if (c->instruction.opcode == OP_TAIL_CALL) resolve_tail_callee(c, &call);
  call_other(c, &call);
}

void build_call(const Context *c) {
  Instruction instruction = c->instruction;
  int slot = slot_of(c, instruction.a);
  Call call = {.caller = c, .slot = slot, .wanted = LUA_MULTRET};
  call.argument_count = instruction.b ? node_word(c, instruction.b - 1) : count_to_top(c, slot + 1);
  if (instruction.opcode == OP_CALL) call.wanted = instruction.c - 1;
  guess_one_result(c, &call);
  if (has_plans(c)) build_foreign_call(c, &call);
  if (is_reachable(c)) dispatch_call(c, call);
}
