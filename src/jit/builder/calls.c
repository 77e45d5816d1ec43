// Choosing among the callees of a call, and making the calls that are not inlined.
#include "jit/builder/instructions.h"
#include "jit/builder/walk.h"

Node *count_to_top(Builder *b, int first) {
  const State *state = b->state;
  // Only a binary chunk can take values that nothing has made.
  if (!state->open_count) return node_word(b, 0);
  return node_with(b, IR_ADD, state->open_count, state->open_first - first);
}

static bool is_iteration(const Builder *b) { return b->instruction.opcode == OP_ITERATE_CALL; }

// A generic `for` calls a copy of its first three registers, made once the callee id is settled.
static Operand callee_of(Builder *b, const Call *call) {
  return slot_get(b, is_iteration(b) ? slot_of(b, b->instruction.a) : call->slot);
}

// No exit is possible from here until the callee starts.
static void commit(Builder *b, const Call *call) {
  slots_drop_dead(b, b->state, b->frame->pc);
  b->state->open_count = NULL;
  for (int i = 0; i < 3 && is_iteration(b); i++) {
    slot_set(b, call->slot + i, slot_get(b, slot_of(b, b->instruction.a) + i));
  }
}

Link link_for(const Call *call, Tag tag, uint32_t site) {
  int distance = call->kind == LINK_PCALL ? 1 : call->slot + 1 - call->caller->base;
  Link link = link_make(tag, call->kind, (size_t)distance, site);
  return link | (call->is_tail_call ? LINK_TAIL_CALLED : 0);
}

// `detail` is what the node takes besides the count.
static void make_call(Builder *b, const Call *call, IrOp op, Tag tag, Node *detail) {
  if (!is_reachable(b)) return;
  Activation *frame = b->frame;
  b->frame = call->caller;
  forbid_while_replacing_root(b);
  b->graph->calls_lua |= op == IR_CALL_CLOSURE;
  // The link has the tag.
  slot_at(b->state, call->slot)->tag_is_dirty = false;
  slots_write(b, -1, SLOT_LIMIT);
  Node *node = NODE(b, op, TYPE_WORD, call->argument_count, detail);
  node->integer = (int64_t)(link_for(call, tag, 0) | LINK_MACHINE);
  node->offset = (call->slot + 1) * (int)sizeof(Value);
  slots_forget(b, call->slot, SLOT_LIMIT);
  slots_after_running_lua(b);
  take_results(b, call, node);
  b->frame = frame;
}

// Makes the callee of a tail call stand where the current function does.
static Call replace_frame(Builder *b, const Call *call) {
  Call replaced = b->frame->call;
  replaced.argument_count = call->argument_count;
  replaced.is_tail_call = true;
  Activation *frame = b->frame;
  if (replaced.caller) b->frame = replaced.caller;
  move_values(b, replaced.slot, call->slot, node_with(b, IR_ADD, call->argument_count, 1));
  b->frame = frame;
  return replaced;
}

// `context` is NULL unless it is inlined.
static void enter_closure(Builder *b, Call call, Context *context) {
  b->state->open_count = NULL;
  Node *info = node_load(b, MEMBER(slot_payload(b, call.slot), Closure, info), 0);
  if (b->instruction.opcode == OP_TAIL_CALL) {
    close_upvalues(b, b->frame->base);
    if (!context && !b->frame->call.caller) return leave_by_tail_call(b, &call, info);
    call = replace_frame(b, &call);
  }
  if (context) {
    inline_call(b, call, context);
  } else {
    make_call(b, &call, IR_CALL_CLOSURE, TAG_CLOSURE, info);
  }
}

static void call_closure(Builder *b, Call call, Context *context) {
  if (!is_reachable(b)) return;
  commit(b, &call);
  enter_closure(b, call, context);
}

// Takes from the current path the calls of tables.
static void call_callable(Builder *b, Call call) {
  Join others = {0};
  if (is_iteration(b) || !ir_is_constant(call.argument_count)) return;
  if (call.slot + call.argument_count->integer + 1 >= SLOT_LIMIT) return;
  resolve_callable(b, &call, &others);
  if (is_reachable(b)) enter_closure(b, call, NULL);
  path_resume(b, &others);
}

// A C function gets a frame of its own even in a tail call, so that its errors have a position.
static void call_other(Builder *b, const Call *call) {
  if (!is_reachable(b)) return;
  Operand callee = callee_of(b, call);
  Tag tag = operand_known_tag(b, callee);
  commit(b, call);
  if (tag == TAG_C_FUNCTION) {
    make_call(b, call, IR_CALL_C, tag, callee.payload);
  } else if (tag == TAG_C_CLOSURE) {
    make_call(b, call, IR_CALL_C, tag, node_load(b, MEMBER(callee.payload, CClosure, function), 0));
  } else {
    make_call(b, call, IR_CALL_OTHER, TAG_NIL, callee.tag);
  }
}

void call_function(Builder *b, const Call *call) {
  Join others = {0};
  path_branch(b, tag_is_not(b, slot_get(b, call->slot), TAG_CLOSURE), &others);
  Node *info = node_load(b, MEMBER(slot_payload(b, call->slot), Closure, info), 0);
  make_call(b, call, IR_CALL_CLOSURE, TAG_CLOSURE, info);
  if (path_resume(b, &others)) make_call(b, call, IR_CALL_OTHER, TAG_NIL, slot_tag(b, call->slot));
}

// `pcall` has a frame but never runs. An error finds that frame, and returns to the interpreter.
void call_protected(Builder *b, const Call *call) {
  Join ordinary = {0}, returned = {0};
  path_branch(b, tag_is_not(b, slot_get(b, call->slot + 1), TAG_CLOSURE), &ordinary);
  Node *thread = node_thread(b);
  Node *catcher_depth = node_read(b, MEMBER(thread, lua_State, catcher_depth), TYPE_WORD);
  Node *c_depth = node_read(b, MEMBER(thread, lua_State, c_depth), TYPE_WORD);
  path_branch_rarely(b, (Test){IF_NOT_EQUAL, catcher_depth, c_depth}, &ordinary);
  if (is_reachable(b)) {
    commit(b, call);
    slot_set_link(b, call->slot,
                  node_word(b, (int64_t)link_for(call, TAG_C_FUNCTION, b->frame->pc)));
    call_function(b, &(Call){.caller = b->frame,
                             .slot = call->slot + 1,
                             .argument_count = node_with(b, IR_ADD, call->argument_count, -1),
                             .wanted = call->wanted > 0 ? call->wanted - 1 : call->wanted,
                             .kind = LINK_PCALL,
                             .returns = &returned});
  }
  if (path_resume(b, &returned)) {
    slot_set(b, call->slot, operand_bare(b, TAG_TRUE));
    if (b->state->open_count) {
      slots_write(b, call->slot, call->slot + 1);
      b->state->open_first = call->slot;
      b->state->open_count = node_with(b, IR_ADD, b->state->open_count, 1);
    }
    path_jump(b, next_instruction(b));
  }
  if (path_resume(b, &ordinary)) call_other(b, call);
}

Node *function_id_of(Builder *b, Node *closure) {
  FactKey key = {FACT_FUNCTION_ID, 0, closure, NULL};
  Node *id = fact_find(b, key);
  return id ? id
            : fact_add(b, key, node_read(b, MEMBER(closure, Closure, function_id), TYPE_WORD), 0);
}

// ---- Planning ----

typedef struct Plan {
  Context *contexts[FEEDBACK_CALLEE_COUNT];
  Builtin builtins[FEEDBACK_CALLEE_COUNT];
  Signature signatures[FEEDBACK_CALLEE_COUNT];
  int context_count;
  int builtin_count;
  int signature_count;
  TagSet called_tags;  // of the callees that are not inlined
} Plan;

static Plan plan_call(Builder *b, const Call *call) {
  Plan plan = {0};
  for (int i = 0; i < b->site.count; i++) {
    CalleeId callee_id = b->site.callees[i];
    Builtin builtin = (Builtin)(callee_id - CALLEE_FIRST_BUILTIN);
    Signature signature = callee_id - CALLEE_FIRST_TYPED;
    Context *context = NULL;
    if (callee_id >= CALLEE_FIRST_FUNCTION) {
      context = choose_to_inline(b, call, callee_id - CALLEE_FIRST_FUNCTION);
    }
    if (context) {
      plan.contexts[plan.context_count++] = context;
    } else if (builtin < BUILTIN_COUNT && !is_iteration(b) && builtin_fits(b, builtin, call)) {
      plan.builtins[plan.builtin_count++] = builtin;
    } else if (!is_iteration(b) && typed_call_fits(signature, call)) {
      plan.signatures[plan.signature_count++] = signature;
    } else {
      plan.called_tags |= TAG_BIT(callee_id_tag(callee_id));
    }
  }
  if (has_seen(b, SEEN_MANY_CALLEES) || b->fallback) plan.called_tags = (TagSet)~0U;
  return plan;
}

// Most calls that are the last argument of another give one result, and inlining needs a count.
static void guess_one_result(Builder *b, Call *call) {
  const JobFunction *function = b->frame->function;
  if (ir_is_constant(call->argument_count) || b->fallback) return;
  if (function->code[b->frame->pc - 1].opcode != OP_CALL) return;
  Call guessed = *call;
  guessed.argument_count = node_word(b, b->state->open_first - call->slot);
  Plan plan = plan_call(b, &guessed);
  if (plan.context_count + plan.builtin_count + plan.signature_count == 0) return;
  require(b, test_word(b, b->state->open_count, IF_EQUAL, 1), EXIT_BAD_OPERAND);
  if (is_reachable(b)) b->state->open_count = node_word(b, 1);
  *call = guessed;
}

// ---- Dispatch ----

static void dispatch_closures(Builder *b, const Call *call, const Plan *plan) {
  for (int i = 0; i < plan->context_count && is_reachable(b); i++) {
    Join others = {0};
    Node *id = function_id_of(b, callee_of(b, call).payload);
    Test is_other = {IF_NOT_EQUAL, id,
                     node_symbol(b, SYMBOL_FUNCTION_ID, plan->contexts[i]->function)};
    bool has_others = i + 1 < plan->context_count || plan->called_tags & TAG_BIT(TAG_CLOSURE);
    path_branch_if_seen(b, has_others, is_other, &others, EXIT_WRONG_CALLEE);
    call_closure(b, *call, plan->contexts[i]);
    path_resume(b, &others);
  }
  call_closure(b, *call, NULL);
}

static void dispatch_c_functions(Builder *b, const Call *call, const Plan *plan) {
  Join *fallback = b->fallback;
  Join called = {0};
  if (fallback) b->fallback = &called;
  for (int i = 0; i < plan->builtin_count && is_reachable(b); i++) {
    Join others = {0};
    Test is_other = {IF_NOT_EQUAL, callee_of(b, call).payload,
                     node_symbol(b, SYMBOL_BUILTIN, plan->builtins[i])};
    bool has_others = i + 1 < plan->builtin_count || plan->called_tags & TAG_BIT(TAG_C_FUNCTION);
    path_branch_if_seen(b, has_others, is_other, &others, EXIT_WRONG_CALLEE);
    if (is_reachable(b)) inline_builtin(b, plan->builtins[i], call);
    path_resume(b, &others);
  }
  b->fallback = fallback;
  path_resume(b, &called);
  call_other(b, call);
}

static void dispatch_c_closures(Builder *b, const Call *call, const Plan *plan) {
  Join *fallback = b->fallback;
  Join called = {0};
  if (fallback) b->fallback = &called;
  for (int i = 0; i < plan->signature_count && is_reachable(b); i++) {
    Join others = {0};
    Node *signature = signature_of(b, node_as_word(b, callee_of(b, call).payload));
    bool has_others = i + 1 < plan->signature_count || plan->called_tags & TAG_BIT(TAG_C_CLOSURE);
    path_branch_if_seen(b, has_others, test_word(b, signature, IF_NOT_EQUAL, plan->signatures[i]),
                        &others, EXIT_WRONG_CALLEE);
    if (is_reachable(b)) build_typed_call(b, plan->signatures[i], call);
    path_resume(b, &others);
  }
  b->fallback = fallback;
  path_resume(b, &called);
  call_other(b, call);
}

// Only the interpreter makes a proper tail call through __call.
static void leave_unless_function(Builder *b, Operand callee) {
  Join *fallback = b->fallback;
  Join is_function = {0};
  b->fallback = NULL;
  path_branch(b, tag_is(b, callee, TAG_C_CLOSURE), &is_function);
  require(b, tag_is(b, callee, TAG_C_FUNCTION), EXIT_TAIL_CALL);
  path_resume(b, &is_function);
  b->fallback = fallback;
}

void dispatch_call(Builder *b, Call call) {
  if (b->frame->function->sites[b->frame->pc].flags & SEEN_GENERIC) call_callable(b, call);
  Plan plan = plan_call(b, &call);
  TagSet tags = plan.called_tags | (plan.context_count ? TAG_BIT(TAG_CLOSURE) : 0) |
                (plan.builtin_count ? TAG_BIT(TAG_C_FUNCTION) : 0) |
                (plan.signature_count ? TAG_BIT(TAG_C_CLOSURE) : 0);
  Join others = {0};
  if (tags & TAG_BIT(TAG_CLOSURE)) {
    tags &= ~TAG_BIT(TAG_CLOSURE);
    path_branch_if_seen(b, tags, tag_is_not(b, callee_of(b, &call), TAG_CLOSURE), &others,
                        EXIT_WRONG_CALLEE);
    dispatch_closures(b, &call, &plan);
    if (!path_resume(b, &others)) return;
  }
  if (plan.builtin_count || tags == TAG_BIT(TAG_C_FUNCTION)) {
    tags &= ~TAG_BIT(TAG_C_FUNCTION);
    path_branch_if_seen(b, tags, tag_is_not(b, callee_of(b, &call), TAG_C_FUNCTION), &others,
                        EXIT_WRONG_CALLEE);
    dispatch_c_functions(b, &call, &plan);
    if (!path_resume(b, &others)) return;
  }
  if (plan.signature_count) {
    tags &= ~TAG_BIT(TAG_C_CLOSURE);
    path_branch_if_seen(b, tags, tag_is_not(b, callee_of(b, &call), TAG_C_CLOSURE), &others,
                        EXIT_WRONG_CALLEE);
    dispatch_c_closures(b, &call, &plan);
    if (!path_resume(b, &others)) return;
  }
  if (tags == TAG_BIT(TAG_C_CLOSURE)) {
    require(b, tag_is(b, callee_of(b, &call), TAG_C_CLOSURE), EXIT_WRONG_CALLEE);
  } else if (b->instruction.opcode == OP_TAIL_CALL) {
    leave_unless_function(b, callee_of(b, &call));
  }
  call_other(b, &call);
}

void build_call(Builder *b) {
  Instruction instruction = b->instruction;
  int slot = slot_of(b, instruction.a);
  Call call = {.caller = b->frame, .slot = slot, .wanted = LUA_MULTRET};
  call.argument_count = instruction.b ? node_word(b, instruction.b - 1) : count_to_top(b, slot + 1);
  if (instruction.opcode == OP_CALL) call.wanted = instruction.c - 1;
  guess_one_result(b, &call);
  if (is_reachable(b)) dispatch_call(b, call);
}
