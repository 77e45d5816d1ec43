// Leaving a scope or a frame, and handing results to whoever waits for them.
#include "jit/builder/instructions.h"

// ---- Closing ----

void close_upvalues(Builder *b, int first) {
  const Activation *frame = b->frame;
  if (frame->base + register_set_end(&frame->analysis->captured[frame->pc]) <= first) return;
  Node *thread = node_thread(b), *level = slot_pointer(b, first);
  HELPER(b, CLOSE_UPVALUES, thread, level);
  note_effect(b);
}

void close_scope(Builder *b, int first) {
  const Activation *frame = b->frame;
  const RegisterSet *to_close = &frame->analysis->to_close[frame->pc];
  Join needs_call = {0}, done = {0};
  for (int index = first - frame->base; index < register_set_end(to_close); index++) {
    if (!register_set_has(to_close, index)) continue;
    path_branch_rarely(b, test_truthy(b, slot_get(b, frame->base + index)), &needs_call);
  }
  close_upvalues(b, first);
  if (!needs_call.paths) return;
  path_jump(b, &done);
  path_resume(b, &needs_call);
  build_operation(b);
  path_resume(b, &done);
}

// ---- To an inlining caller ----

void move_values(Builder *b, int to, int from, Node *count) {
  if (ir_is_constant(count)) {
    for (int i = 0; i < count->integer && to != from; i++)
      slot_set(b, to + i, slot_get(b, from + i));
    slots_forget(b, to + (int)count->integer, SLOT_LIMIT);
    return;
  }
  slots_write(b, from, SLOT_LIMIT);
  slots_forget(b, to, SLOT_LIMIT);
  node_write(b, slot_tag_address(b, to, sizeof(Tag)), node_word(b, TAG_NIL));
  Node *target = slot_pointer(b, to), *source = slot_pointer(b, from);
  NODE(b, IR_MOVE_VALUES, TYPE_NONE, target, source, count);
  note_effect(b);
}

static void go_on_after(Builder *b, const Call *call, Node *result_count) {
  b->state->open_first = call->slot;
  b->state->open_count = call->wanted == LUA_MULTRET ? result_count : NULL;
  path_jump(b, call->returns ? call->returns : &call->caller->arrivals[call->caller->pc + 1]);
}

void take_results(Builder *b, const Call *call, Node *count) {
  if (call->wanted > 1) {
    Node *fill = NODE(b, IR_FILL_NIL, TYPE_NONE, count);
    fill->offset = (call->slot + 1) * (int)sizeof(Value);
    fill->integer = call->wanted - 1;
  }
  go_on_after(b, call, node_with(b, IR_ADD, count, 1));
}

void deliver_results(Builder *b, const Call *call, int first, Node *count) {
  if (!is_reachable(b)) return;
  Activation *frame = b->frame;
  b->frame = call->caller;
  if (ir_is_constant(count)) {
    int given = (int)count->integer;
    int kept = call->wanted == LUA_MULTRET ? given : MINIMUM(given, call->wanted);
    move_values(b, call->slot, first, node_word(b, kept));
    for (int i = kept; i < call->wanted; i++) slot_set(b, call->slot + i, operand_bare(b, TAG_NIL));
    go_on_after(b, call, count);
  } else {
    move_values(b, call->slot, first, count);
    take_results(b, call, node_with(b, IR_ADD, count, -1));
  }
  b->frame = frame;
}

// ---- From the outermost frame ----

// A deep recursion can do any amount of work as it returns, with no entry or loop to poll in. So a
// frame that a call has returned to polls once before it goes, and one that called nothing need
// not. The interpreter then runs just this instruction, and serves the interrupt before it.
void poll_before_leaving(Builder *b) {
  if (b->frame->call.caller || !b->state->owes_poll) return;
  Address interrupts = {node_isolate_field(b, ISOLATE_INTERRUPTS), NULL, 0, 0, sizeof(uint32_t)};
  path_guard(b, test_word(b, node_read(b, interrupts, TYPE_WORD), IF_EQUAL, 0), EXIT_RETURN_POLL);
  b->state->owes_poll = false;
}

static Address member_of_slot(Node *base, int index, size_t offset, int width) {
  return (Address){base, NULL, 0, index * (int)sizeof(Value) + (int)offset, width};
}

static Address link_address(Node *base) {
  return member_of_slot(base, -1, offsetof(Value, tag), sizeof(Link));
}

// Moves values to the place of the frame's function and up. None at all still leaves a nil.
static void move_to_origin(Builder *b, Node *origin, int first, Node *count) {
  if (!ir_is_constant(count)) slots_write(b, first, SLOT_LIMIT);
  if (!ir_is_constant(count) || count->integer == 0) {
    node_write(b, member_of_slot(origin, -1, offsetof(Value, tag), sizeof(Tag)),
               node_word(b, TAG_NIL));
  }
  if (!ir_is_constant(count)) {
    Node *target = NODE(b, IR_ADD, TYPE_WORD, origin, node_word(b, -(int64_t)sizeof(Value)));
    Node *source = slot_pointer(b, first);
    NODE(b, IR_MOVE_VALUES, TYPE_NONE, target, source, count);
    return;
  }
  for (int i = 0; i < count->integer; i++) {
    Operand value = slot_get(b, first + i);
    node_write(b, member_of_slot(origin, i - 1, offsetof(Value, as), sizeof(Payload)),
               value.payload);
    node_write(b, member_of_slot(origin, i - 1, offsetof(Value, tag), sizeof(Tag)), value.tag);
  }
}

void leave_by_tail_call(Builder *b, const Call *call, Node *info) {
  Node *origin = frame_origin_pointer(b);
  Node *link = node_read(b, link_address(origin), TYPE_WORD);
  move_to_origin(b, origin, call->slot, node_with(b, IR_ADD, call->argument_count, 1));
  node_write(b, link_address(origin), node_with(b, IR_OR, link, LINK_TAIL_CALLED));
  NODE(b, IR_TAIL_CALL, TYPE_NONE, origin, call->argument_count, info);
  b->graph->calls_lua = true;
  path_end(b);
}

void build_return(Builder *b) {
  Instruction instruction = b->instruction;
  int first = slot_of(b, instruction.a);
  bool is_general = instruction.opcode == OP_RETURN;
  if (is_general && instruction.flags & FLAG_CLOSES) close_scope(b, b->frame->base);
  if (!is_reachable(b)) return;
  Node *count = !is_general     ? node_word(b, instruction.opcode == OP_RETURN_ONE)
                : instruction.b ? node_word(b, instruction.b - 1)
                                : count_to_top(b, first);
  if (b->frame->call.caller) return deliver_results(b, &b->frame->call, first, count);

  Node *origin = frame_origin_pointer(b);
  Node *link = node_read(b, link_address(origin), TYPE_WORD);
  move_to_origin(b, origin, first, count);
  Node *above_base = node_with(b, IR_ADD, count, -1);
  NODE(b, IR_RETURN, TYPE_NONE, origin, above_base, link);
  path_end(b);
}
