// A vararg function runs in a copy of its frame, above the arguments; see model/frame.h. Where it
// is inlined their number is known, and they are slots like any other.
#include "jit/builder/instructions.h"

// More fixed values than this are left to operation_start().
enum { UNROLLED_LIMIT = 4 };

static Node *slots_in_bytes(Builder *b, Node *count) {
  return node_with(b, IR_MULTIPLY, count, sizeof(Value));
}

// From the outermost frame down to its origin.
static Node *distance_to_origin(Builder *b) {
  Node *link = node_load(b, slot_tag_address(b, -1, sizeof(Link)), 0);
  return node_with(b, IR_AND, node_with(b, IR_SHIFT_RIGHT, link, LINK_DISTANCE_SHIFT),
                   LINK_DISTANCE_LIMIT - 1);
}

Node *frame_origin_pointer(Builder *b) {
  if (!b->frame->function->is_vararg) return node_base(b);
  return node_compute(b, IR_SUBTRACT, node_base(b), slots_in_bytes(b, distance_to_origin(b)));
}

static Address in_frame_at(Address address, Node *base) {
  address.base = base;
  return address;
}

void prepare_varargs(Builder *b, Node *argument_count) {
  int parameter_count = b->frame->function->parameter_count;
  Join enough = {0};
  b->state->carried.tag = argument_count;
  if (parameter_count) {
    path_branch(b, test_word(b, argument_count, IF_GREATER_EQUAL, parameter_count), &enough);
    b->state->carried.tag = node_word(b, parameter_count);
  }
  Node *distance = node_with(b, IR_ADD, path_receive(b, &enough).tag, 1);
  Node *base = node_compute(b, IR_ADD, node_base(b), slots_in_bytes(b, distance));
  Node *link = node_with(b, IR_OR, node_with(b, IR_SHIFT_LEFT, distance, LINK_DISTANCE_SHIFT),
                         (int64_t)link_make(TAG_CLOSURE, LINK_VARARG, 0, 0));
  node_write(b, in_frame_at(slot_payload_address(b, -1), base), slot_payload(b, -1));
  node_write(b, in_frame_at(slot_tag_address(b, -1, sizeof(Link)), base), link);
  for (int i = 0; i < parameter_count; i++) {
    node_write(b, in_frame_at(slot_payload_address(b, i), base), slot_payload(b, i));
    node_write(b, in_frame_at(slot_tag_address(b, i, sizeof(Tag)), base), slot_tag(b, i));
    node_write(b, slot_tag_address(b, i, sizeof(Tag)), node_word(b, TAG_NIL));
  }
  NODE(b, IR_SET_BASE, TYPE_NONE, base);
  slots_forget(b, -1, SLOT_LIMIT);
  slots_forget_registers(b);
}

static void expand_known(Builder *b, int first, int wanted) {
  int count = b->frame->vararg_count;
  for (int i = 0; i < (wanted == LUA_MULTRET ? count : wanted); i++) {
    slot_set(b, first + i,
             i < count ? slot_get(b, b->frame->base - 1 - count + i) : operand_bare(b, TAG_NIL));
  }
  b->state->open_first = first;
  if (wanted == LUA_MULTRET) b->state->open_count = node_word(b, count);
}

static void expand_all(Builder *b, int first, Node *values, Node *count) {
  Node *target = slot_pointer(b, first);
  Node *limit = node_read(b, MEMBER(node_thread(b), lua_State, stack_limit), TYPE_WORD);
  Node *end = node_compute(b, IR_ADD, target, slots_in_bytes(b, count));
  require(b, (Test){IF_BELOW_EQUAL, end, limit}, EXIT_BAD_OPERAND);
  slots_forget(b, first, SLOT_LIMIT);
  NODE(b, IR_MOVE_VALUES, TYPE_NONE, target, values, count);
  note_effect(b);
  b->state->open_first = first;
  b->state->open_count = count;
}

void build_vararg(Builder *b) {
  int first = slot_of(b, b->instruction.a), wanted = b->instruction.c - 1;
  if (b->frame->vararg_count >= 0) return expand_known(b, first, wanted);
  if (wanted > UNROLLED_LIMIT) return (void)build_operation(b);

  int parameter_count = b->frame->function->parameter_count;
  Node *count = node_with(b, IR_ADD, distance_to_origin(b), -1 - parameter_count);
  Node *values =
      node_with(b, IR_ADD, frame_origin_pointer(b), parameter_count * (int64_t)sizeof(Value));
  if (wanted == LUA_MULTRET) return expand_all(b, first, values, count);
  for (int i = 0; i < wanted; i++) {
    Join missing = {0}, done = {0};
    path_branch(b, test_word(b, count, IF_LESS_EQUAL, i), &missing);
    Node *tag = node_read(b, in_frame_at(slot_tag_address(b, i, sizeof(Tag)), values), TYPE_WORD);
    Node *payload = node_read(b, in_frame_at(slot_payload_address(b, i), values), TYPE_WORD);
    path_send(b, (Operand){tag, payload}, &done);
    if (path_resume(b, &missing)) path_send(b, operand_bare(b, TAG_NIL), &done);
    slot_set(b, first + i, path_receive(b, &done));
  }
}
