// Builds the closing of scopes, and returns of both kinds: to an inlining caller, and out of the
// machine code.
#include "jit/builder/returns.h"

#include "jit/builder/captures.h"
#include "jit/builder/countdown.h"
#include "jit/builder/events.h"
#include "jit/builder/operands.h"
#include "jit/builder/operations.h"
#include "jit/builder/parameters.h"
#include "jit/builder/varargs.h"

// ---- Closing ----

void close_upvalues(const Context *c, int first) {
  const Activation *frame = c->frame;
  if (frame->base + register_set_end(&frame->analysis->captured[c->pc]) <= first) return;
  captures_close(c, first);
}

void close_scope(const Context *c, int first) {
  const Activation *frame = c->frame;
  const RegisterSet *to_close = &frame->analysis->to_close[c->pc];
  Join needs_call = {0}, done = {0};
  for (int index = first - frame->base; index < register_set_end(to_close); index++) {
    if (!register_set_has(to_close, index)) continue;
    path_branch_rarely(c, test_truthy(c, slot_get(c, frame->base + index)), &needs_call);
  }
  close_upvalues(c, first);
  if (!needs_call.paths) return;
  path_jump(c, &done);
  path_resume(c, &needs_call);
  build_operation(c);
  path_resume(c, &done);
}

// ---- To an inlining caller ----

void move_values(const Context *c, int to, int from, Node *count) {
  if (ir_is_constant(count)) {
    for (int i = 0; i < count->integer && to != from; i++) slot_move(c, to + i, from + i);
    slots_forget(c, to + (int)count->integer, SLOT_LIMIT);
    return;
  }
  slots_write(c, from, SLOT_LIMIT);
  slots_forget(c, to, SLOT_LIMIT);
  // The count may turn out to be zero, and then the first result must be nil.
  node_write(c, slot_tag_address(c, to, sizeof(Tag)), node_word(c, TAG_NIL));
  Node *destination = slot_pointer(c, to), *source = slot_pointer(c, from);
  NODE(c, IR_MOVE_VALUES, TYPE_NONE, destination, source, count);
  note_effect(c);
}

// Sends the path to whatever waits for the call, whose results are now in place.
static void go_on_after(const Call *call, Node *result_count) {
  const Context *c = call->caller;
  open_values_set(c, call->slot, call->wanted == LUA_MULTRET ? result_count : NULL);
  path_jump(c, call->returns ? call->returns : next_instruction(c));
}

void take_results(const Call *call, Node *count) {
  const Context *c = call->caller;
  if (call->wanted > 1) {
    Node *fill = NODE(c, IR_FILL_NIL, TYPE_NONE, count);
    fill->frame_offset = (call->slot + 1) * (int)sizeof(Value);
    fill->wanted_count = call->wanted - 1;
  }
  // Only the stack has these results, even if `count` has turned out to be a constant.
  go_on_after(call, count_within_slots(c, node_with(c, IR_ADD, count, 1)));
}

void deliver_results(const Call *call, int first, Node *count) {
  const Context *c = call->caller;
  if (!is_reachable(c)) return;
  if (ir_is_constant(count)) {
    int given = (int)count->integer;
    int kept = call->wanted == LUA_MULTRET ? given : MINIMUM(given, call->wanted);
    move_values(c, call->slot, first, node_word(c, kept));
    for (int i = kept; i < call->wanted; i++) slot_set(c, call->slot + i, operand_bare(c, TAG_NIL));
    go_on_after(call, count);
  } else {
    move_values(c, call->slot, first, count);
    take_results(call, node_with(c, IR_ADD, count, -1));
  }
}

// ---- From the outermost frame ----

// A deep recursion can do any amount of work as it returns, with no entry or loop to poll in. So a
// frame that a call has returned to polls once before it goes, and one that called nothing need
// not. The interpreter then runs just this instruction, and serves the interrupt before it.
void poll_before_leaving(const Context *c) {
  if (c->frame->call.caller || !c->builder->state->owes_poll) return;
  Address interrupts = {node_isolate_field(c, ISOLATE_INTERRUPTS), NULL, 0, 0, sizeof(uint32_t)};
  path_guard(c, test_word(c, node_read(c, interrupts, TYPE_WORD), IF_EQUAL, 0), EXIT_RETURN_POLL);
  c->builder->state->owes_poll = false;
}

static Address member_of_slot(Node *base, int index, size_t offset, int width) {
  return (Address){base, NULL, 0, index * (int)sizeof(Value) + (int)offset, width};
}

static Address link_address(Node *base) {
  return member_of_slot(base, -1, offsetof(Value, tag), sizeof(Link));
}

// Moves values to the slot of the frame's function and up. If there are none, that slot gets a nil,
// so a caller that wants one result can take it without counting.
static void move_to_origin(const Context *c, Node *origin, int first, Node *count) {
  if (!ir_is_constant(count)) slots_write(c, first, SLOT_LIMIT);
  if (!ir_is_constant(count) || count->integer == 0) {
    node_write(c, member_of_slot(origin, -1, offsetof(Value, tag), sizeof(Tag)),
               node_word(c, TAG_NIL));
  }
  if (!ir_is_constant(count)) {
    Node *destination = NODE(c, IR_ADD, TYPE_WORD, origin, node_word(c, -(int64_t)sizeof(Value)));
    Node *source = slot_pointer(c, first);
    NODE(c, IR_MOVE_VALUES, TYPE_NONE, destination, source, count);
    return;
  }
  for (int i = 0; i < count->integer; i++) {
    Operand value = slot_get(c, first + i);
    node_write(c, member_of_slot(origin, i - 1, offsetof(Value, as), sizeof(Payload)),
               value.payload);
    node_write(c, member_of_slot(origin, i - 1, offsetof(Value, tag), sizeof(Tag)), value.tag);
  }
}

void leave_by_tail_call(const Context *c, const Call *call, Node *info) {
  countdown_settle(c);
  Node *origin = frame_origin_pointer(c);
  Node *link = node_read(c, link_address(origin), TYPE_WORD);
  move_to_origin(c, origin, call->slot, count_plus(c, call->argument_count, 1));
  node_write(c, link_address(origin), node_with(c, IR_OR, link, LINK_TAIL_CALLED));
  NODE(c, IR_TAIL_CALL, TYPE_NONE, origin, call->argument_count, doubts_of_call(c, call), info);
  c->builder->graph->calls_lua = true;
  path_end(c);
}

void build_return(const Context *c) {
  Instruction instruction = c->instruction;
  int first = slot_of(c, instruction.a);
  bool is_general = instruction.opcode == OP_RETURN;
  if (is_general && instruction.flags & FLAG_CLOSES) close_scope(c, c->frame->base);
  if (!is_reachable(c)) return;
  announce_return(c);
  Node *count = !is_general     ? node_word(c, instruction.opcode == OP_RETURN_ONE)
                : instruction.b ? node_word(c, instruction.b - 1)
                                : count_to_top(c, first);
  if (c->frame->call.caller) return deliver_results(&c->frame->call, first, count);

  countdown_settle(c);
  Node *origin = frame_origin_pointer(c);
  Node *link = node_read(c, link_address(origin), TYPE_WORD);
  move_to_origin(c, origin, first, count);
  Node *above_base = node_with(c, IR_ADD, count, -1);
  NODE(c, IR_RETURN, TYPE_NONE, origin, above_base, link);
  path_end(c);
}
