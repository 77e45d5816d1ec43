// Builds the entry of a vararg function, the expression `...`, and the uses of a vararg table.
#include "jit/builder/varargs.h"

#include "jit/builder/allocations.h"
#include "jit/builder/cells.h"
#include "jit/builder/events.h"
#include "jit/builder/instructions.h"
#include "jit/builder/operands.h"
#include "jit/builder/operations.h"
#include "jit/builder/shapes.h"
#include "jit/builder/table_reads.h"

// More fixed values than this are left to operation_start().
enum { UNROLLED_LIMIT = 4 };
static_assert((int)UNROLLED_LIMIT <= (int)SPARE_SLOT_COUNT, "so many open values have slots");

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

// ---- Entering ----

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

static int vararg_variable(const Context *c) {
  return c->frame->base + c->frame->function->parameter_count;
}

void prepare_vararg_variable(const Context *c) {
  if (!DIALECT_HAS_VARARG_TABLES) return;
  if (!code_makes_vararg_table(c->frame->function->code)) {
    slot_set(c, vararg_variable(c), operand_bare(c, TAG_NIL));
  } else if (announces_events(c)) {
    // The hook is still to be told of the call, which it would not be after an exit.
    build_operation(c);
  } else {
    build_instruction(c);
  }
}

// ---- Finding the extra arguments ----

static bool is_inlined(const Context *c) { return c->frame->vararg_count >= 0; }

// In an inlined function, they are the slots just below the frame.
static int first_extra_slot(const Context *c) {
  return c->frame->base - 1 - c->frame->vararg_count;
}

static Node *extra_count(const Context *c) {
  if (is_inlined(c)) return node_word(c, c->frame->vararg_count);
  return node_with(c, IR_ADD, distance_to_origin(c), -1 - c->frame->function->parameter_count);
}

// Their address. Any that the stack does not have yet are written.
static Node *extras_pointer(const Context *c) {
  if (is_inlined(c)) {
    slots_write(c, first_extra_slot(c), c->frame->base - 1);
    return slot_pointer(c, first_extra_slot(c));
  }
  return node_with(c, IR_ADD, frame_origin_pointer(c),
                   c->frame->function->parameter_count * (int64_t)sizeof(Value));
}

static Operand read_value(const Context *c, Node *values, int index) {
  Node *tag = node_read(c, in_frame_at(slot_tag_address(c, index, sizeof(Tag)), values), TYPE_WORD);
  Node *payload = node_read(c, in_frame_at(slot_payload_address(c, index), values), TYPE_WORD);
  return (Operand){tag, payload};
}

// ---- The expression `...` ----

static void expand_known(const Context *c, int first, int wanted) {
  int count = c->frame->vararg_count;
  for (int i = 0; i < (wanted == LUA_MULTRET ? count : wanted); i++) {
    slot_set(c, first + i,
             i < count ? slot_get(c, first_extra_slot(c) + i) : operand_bare(c, TAG_NIL));
  }
  if (wanted == LUA_MULTRET) open_values_set(c, first, node_word(c, count));
}

// Makes `count` values from the slot `first` the open ones, and returns where they are to be
// written.
static Node *open_in_stack(const Context *c, int first, Node *count) {
  Node *destination = slot_pointer(c, first);
  Node *limit = node_read(c, MEMBER(node_thread(c), lua_State, stack_limit), TYPE_WORD);
  Node *end = node_compute(c, IR_ADD, destination, slots_in_bytes(c, count));
  require(c, (Test){IF_BELOW_EQUAL, end, limit}, EXIT_BAD_OPERAND);
  slots_forget(c, first, SLOT_LIMIT);
  note_effect(c);
  open_values_set(c, first, count_within_slots(c, count));
  return destination;
}

typedef Operand ExtraReader(const Context *c, Node *source, int index);

// Sets `wanted` results to the first of `count` values, and to nil where those run out.
static void expand_some(const Context *c, ExtraReader *read, Node *source, Node *count,
                        int wanted) {
  for (int i = 0; i < wanted; i++) {
    Join missing = {0}, done = {0};
    path_branch(c, test_word(c, count, IF_LESS_EQUAL, i), &missing);
    path_send(c, read(c, source, i), &done);
    if (path_resume(c, &missing)) path_send(c, operand_bare(c, TAG_NIL), &done);
    slot_set(c, slot_of(c, c->instruction.a) + i, path_receive(c, &done));
  }
}

void build_vararg(const Context *c) {
  int first = slot_of(c, c->instruction.a), wanted = c->instruction.c - 1;
  if (is_inlined(c)) return expand_known(c, first, wanted);
  if (wanted > UNROLLED_LIMIT) return (void)build_operation(c);
  Node *count = extra_count(c);
  Node *values = extras_pointer(c);
  if (wanted != LUA_MULTRET) return expand_some(c, read_value, values, count, wanted);
  Node *destination = open_in_stack(c, first, count);
  NODE(c, IR_MOVE_VALUES, TYPE_NONE, destination, values, count);
}

// ---- A vararg table that is not made ----

static Node *count_name(const Context *c) { return node_symbol(c, SYMBOL_STRING, JOB_COUNT_NAME); }

// The extra argument at `index`, from 0, which is known to be below their count.
static Operand read_extra(const Context *c, Node *index) {
  if (is_inlined(c) && ir_is_constant(index)) {
    return slot_get(c, first_extra_slot(c) + (int)index->integer);
  }
  if (is_inlined(c)) {
    // There are few, and choosing among them lets each stay where it is.
    Join found = {0};
    for (int i = 0; i < c->frame->vararg_count; i++) {
      Join later = {0};
      if (i + 1 < c->frame->vararg_count)
        path_branch(c, test_word(c, index, IF_NOT_EQUAL, i), &later);
      path_send(c, slot_get(c, first_extra_slot(c) + i), &found);
      path_resume(c, &later);
    }
    return path_receive(c, &found);
  }
  return read_value(c, node_compute(c, IR_ADD, extras_pointer(c), slots_in_bytes(c, index)), 0);
}

void build_get_vararg(const Context *c, Operand key) {
  Join strings = {0}, beyond = {0};
  bool may_be_string = has_seen(c, SEEN_STRING_KEY) || known_tag(c, key.tag) == TAG_STRING;
  if (path_branch_if_seen(c, may_be_string, tag_is_not(c, key, TAG_INTEGER), &strings,
                          EXIT_WRONG_TYPE)) {
    Node *index = node_with(c, IR_ADD, node_as_word(c, key.payload), -1);
    bool has_none = c->frame->vararg_count == 0;
    if (has_none) path_jump(c, &beyond);
    if (!has_none && path_branch(c, (Test){IF_ABOVE_EQUAL, index, extra_count(c)}, &beyond)) {
      result_set(c, read_extra(c, index));
      path_jump(c, next_instruction(c));
    }
  }
  if (path_resume(c, &beyond)) {
    result_set(c, operand_bare(c, TAG_NIL));
    path_jump(c, next_instruction(c));
  }
  if (!path_resume(c, &strings) || !require_tag(c, key, TAG_STRING)) return;
  require(c, (Test){IF_EQUAL, node_as_word(c, key.payload), count_name(c)}, EXIT_BAD_OPERAND);
  result_set(c, operand_tagged(c, TAG_INTEGER, extra_count(c)));
}

// ---- A real vararg table ----

// Whether the table can be made as a constructor's is, and so be done without if nothing keeps it.
static bool can_make_inline(const Context *c) {
  if (!is_inlined(c) || !c->site->count) return false;
  const JobShape *shape = &c->builder->job->shapes.items[c->site->shapes[0]];
  return shape->count == 1 && shape->keys[0] == JOB_COUNT_NAME && !shape->is_frozen &&
         table_inline_size_bytes(1, (uint32_t)c->frame->vararg_count) <= SMALL_OBJECT_BYTES;
}

static Node *make_inline(const Context *c) {
  int count = c->frame->vararg_count;
  Node *table = new_table_in_one_piece(c, 1, (uint32_t)count);
  node_store(c, MEMBER(table, Table, array_length), node_word(c, count), ALIAS_LENGTH);
  for (int i = 0; i < count; i++) {
    Cell item = cell_of_item(c, table, node_word(c, i));
    cell_fill(c, &item, slot_get(c, first_extra_slot(c) + i));
    slot_set(c, first_extra_slot(c) + i, operand_bare(c, TAG_NIL));
  }
  table_set_shape(c, table, c->site->shapes[0]);
  Cell field = cell_of_field(c, table, count_name(c), node_word(c, 0));
  cell_fill(c, &field, operand_integer(c, count));
  return table;
}

static Node *make_by_helper(const Context *c) {
  Node *values = extras_pointer(c);
  Node *count = extra_count(c);
  Node *table = HELPER(c, VARARGS_PACK, node_isolate(c), values, count);
  require_object(c, table);
  // The helper has emptied those slots.
  note_effect(c);
  if (is_inlined(c)) slots_forget(c, first_extra_slot(c), c->frame->base - 1);
  return table;
}

void build_vararg_table(const Context *c) {
  Node *table = can_make_inline(c) ? make_inline(c) : make_by_helper(c);
  slot_set(c, vararg_variable(c), operand_tagged(c, TAG_TABLE, table));
}

static Operand read_item(const Context *c, Node *table, int index) {
  return read_raw(c, table, operand_integer(c, index + 1));
}

void build_vararg_unpack(const Context *c, Operand table) {
  int first = slot_of(c, c->instruction.a), wanted = c->instruction.c - 1;
  if (wanted > UNROLLED_LIMIT) return (void)build_operation(c);
  if (!require_tag(c, table, TAG_TABLE)) return;
  Operand n = read_raw(c, table.payload, operand_tagged(c, TAG_STRING, count_name(c)));
  if (!require_tag(c, n, TAG_INTEGER)) return;
  Node *count = node_as_word(c, n.payload);
  if (!require(c, test_word(c, count, IF_BELOW_EQUAL, VARARG_COUNT_LIMIT), EXIT_BAD_OPERAND))
    return;
  if (wanted != LUA_MULTRET) return expand_some(c, read_item, table.payload, count, wanted);
  if (ir_is_constant(count) && count->integer <= UNROLLED_LIMIT) {
    expand_some(c, read_item, table.payload, count, (int)count->integer);
    return open_values_set(c, first, count);
  }
  Node *destination = open_in_stack(c, first, count);
  HELPER(c, VARARGS_UNPACK, table.payload, destination, count);
}
