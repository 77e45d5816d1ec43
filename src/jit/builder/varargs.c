// Builds the entry of a vararg function, and the expression `...`.
#include "jit/builder/varargs.h"

#include "jit/builder/operands.h"
#include "jit/builder/operations.h"

// More fixed values than this are left to operation_start().
enum { UNROLLED_LIMIT = 4 };

static Node *slots_in_bytes(const Context *c, Node *count) {
  return node_with(c, IR_MULTIPLY, count, sizeof(Value));
}

// The number of slots from the outermost frame down to its origin, which the frame's link has.
static Node *distance_to_origin(const Context *c) {
  Node *link = node_load(c, slot_tag_address(c, -1, sizeof(Link)), 0);
  return node_with(c, IR_AND, node_with(c, IR_SHIFT_RIGHT, link, LINK_DISTANCE_SHIFT),
                   LINK_DISTANCE_LIMIT - 1);
}

Node *frame_origin_pointer(const Context *c) {
  if (!c->builder->job->functions.items[0]->is_vararg) return node_base(c);
  return node_compute(c, IR_SUBTRACT, node_base(c), slots_in_bytes(c, distance_to_origin(c)));
}

static Address in_frame_at(Address address, Node *base) {
  address.base = base;
  return address;
}

// The copy of the frame goes above the arguments, or above the parameters if there are more of
// those.
void prepare_varargs(const Context *c, Node *argument_count) {
  int parameter_count = c->frame->function->parameter_count;
  Join enough = {0};
  if (parameter_count) {
    Test has_enough = test_word(c, argument_count, IF_GREATER_EQUAL, parameter_count);
    path_send_word_if(c, has_enough, argument_count, &enough);
  }
  path_send_word(c, parameter_count ? node_word(c, parameter_count) : argument_count, &enough);
  Node *distance = node_with(c, IR_ADD, path_receive_word(c, &enough), 1);
  Node *base = node_compute(c, IR_ADD, node_base(c), slots_in_bytes(c, distance));
  Node *link = node_with(c, IR_OR, node_with(c, IR_SHIFT_LEFT, distance, LINK_DISTANCE_SHIFT),
                         (int64_t)link_make(TAG_CLOSURE, LINK_VARARG, 0, 0));
  node_write(c, in_frame_at(slot_payload_address(c, -1), base), slot_payload(c, -1));
  node_write(c, in_frame_at(slot_tag_address(c, -1, sizeof(Link)), base), link);
  for (int i = 0; i < parameter_count; i++) {
    node_write(c, in_frame_at(slot_payload_address(c, i), base), slot_payload(c, i));
    node_write(c, in_frame_at(slot_tag_address(c, i, sizeof(Tag)), base), slot_tag(c, i));
    node_write(c, slot_tag_address(c, i, sizeof(Tag)), node_word(c, TAG_NIL));
  }
  NODE(c, IR_SET_BASE, TYPE_NONE, base);
  slots_forget(c, -1, SLOT_LIMIT);
  slots_forget_registers(c);
}

// In an inlined function, the extra arguments are the slots just below the frame.
static void expand_known(const Context *c, int first, int wanted) {
  int count = c->frame->vararg_count;
  for (int i = 0; i < (wanted == LUA_MULTRET ? count : wanted); i++) {
    slot_set(c, first + i,
             i < count ? slot_get(c, c->frame->base - 1 - count + i) : operand_bare(c, TAG_NIL));
  }
  if (wanted == LUA_MULTRET) open_values_set(c, first, node_word(c, count));
}

static void expand_all(const Context *c, int first, Node *values, Node *count) {
  Node *destination = slot_pointer(c, first);
  Node *limit = node_read(c, MEMBER(node_thread(c), lua_State, stack_limit), TYPE_WORD);
  Node *end = node_compute(c, IR_ADD, destination, slots_in_bytes(c, count));
  require(c, (Test){IF_BELOW_EQUAL, end, limit}, EXIT_BAD_OPERAND);
  slots_forget(c, first, SLOT_LIMIT);
  NODE(c, IR_MOVE_VALUES, TYPE_NONE, destination, values, count);
  note_effect(c);
  open_values_set(c, first, count);
}

void build_vararg(const Context *c) {
  int first = slot_of(c, c->instruction.a), wanted = c->instruction.c - 1;
  if (c->frame->vararg_count >= 0) return expand_known(c, first, wanted);
  if (wanted > UNROLLED_LIMIT) return (void)build_operation(c);

  int parameter_count = c->frame->function->parameter_count;
  Node *count = node_with(c, IR_ADD, distance_to_origin(c), -1 - parameter_count);
  Node *values =
      node_with(c, IR_ADD, frame_origin_pointer(c), parameter_count * (int64_t)sizeof(Value));
  if (wanted == LUA_MULTRET) return expand_all(c, first, values, count);
  for (int i = 0; i < wanted; i++) {
    Join missing = {0}, done = {0};
    path_branch(c, test_word(c, count, IF_LESS_EQUAL, i), &missing);
    Node *tag = node_read(c, in_frame_at(slot_tag_address(c, i, sizeof(Tag)), values), TYPE_WORD);
    Node *payload = node_read(c, in_frame_at(slot_payload_address(c, i), values), TYPE_WORD);
    path_send(c, (Operand){tag, payload}, &done);
    if (path_resume(c, &missing)) path_send(c, operand_bare(c, TAG_NIL), &done);
    slot_set(c, first + i, path_receive(c, &done));
  }
}
