// The instructions that make objects.
#include "jit/builder/instructions.h"

static void require_object(Builder *b, Node *object) {
  require(b, test_word(b, object, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
}

static Node *allocate(Builder *b, uint8_t kind, size_t size_bytes) {
  // Taken first, so that filling the object in does not count as an effect.
  slots_frame_state(b, false);
  Node *object = node_append(b, IR_ALLOCATE, TYPE_WORD, 0, NULL);
  object->integer = kind;
  object->offset = (int32_t)size_bytes;
  require_object(b, object);
  fact_add(b, (FactKey){FACT_IS_NEW, 0, object, NULL}, object, ALIAS_MARKS);
  return object;
}

static void initialise(Builder *b, Address address, Node *value, AliasSet aliases) {
  node_write(b, address, value);
  node_assume(b, address, value, aliases);
}

static Node *new_table_in_one_piece(Builder *b, uint32_t slot_count, uint32_t item_count) {
  Node *table = allocate(b, TAG_TABLE, table_inline_size_bytes(slot_count, item_count));
  Node *zero = node_word(b, 0), *array_count = node_word(b, item_count);
  size_t slots_offset = table_inline_slots_offset(slot_count);
  size_t array_offset = table_inline_array_offset(slot_count, item_count);

  _Static_assert(offsetof(Table, slot_capacity) == offsetof(Table, flags) + 1 &&
                     offsetof(Table, shape) == offsetof(Table, flags) + 4,
                 "one store sets the flags, the capacity and the heap's state");
  node_write(b, (Address){table, NULL, 0, offsetof(Table, flags), 4},
             node_word(b, (int64_t)slot_count << 8));
  node_assume(b, MEMBER(table, Table, flags), zero, ALIAS_FLAGS);
  fact_add(b, (FactKey){FACT_SPARSENESS, 0, table, NULL}, zero, ALIAS_FLAGS | ALIAS_SPARSENESS);
  node_assume(b, MEMBER(table, Table, slot_capacity), node_word(b, slot_count), ALIAS_SLOTS);
  initialise(b, MEMBER(table, Table, shape), node_symbol(b, SYMBOL_SHAPE, JOB_EMPTY_SHAPE),
             ALIAS_SHAPE);
  initialise(b, MEMBER(table, Table, slots), node_with(b, IR_ADD, table, (int64_t)slots_offset),
             ALIAS_SLOTS);
  initialise(b, MEMBER(table, Table, array), node_with(b, IR_ADD, table, (int64_t)array_offset),
             ALIAS_ARRAY);
  initialise(b, MEMBER(table, Table, array_length), zero, ALIAS_LENGTH);
  initialise(b, MEMBER(table, Table, array_capacity), array_count, ALIAS_ARRAY);
  initialise(b, MEMBER(table, Table, metatable), zero, ALIAS_METATABLE);
  return table;
}

void build_new_table(Builder *b) {
  uint32_t slot_count = MAXIMUM(b->instruction.b, b->site.slot_count);
  uint32_t item_count = MAXIMUM(b->instruction.c, b->site.array_count);
  Node *table;
  if (table_inline_size_bytes(slot_count, item_count) <= SMALL_OBJECT_BYTES) {
    table = new_table_in_one_piece(b, slot_count, item_count);
  } else {
    table =
        HELPER(b, TABLE_NEW, node_isolate(b), node_word(b, slot_count), node_word(b, item_count));
    require_object(b, table);
  }
  result_set(b, operand_tagged(b, TAG_TABLE, table));
}

// Whether the items go just past the length of an array that has room for them.
static bool fits_new_array(Builder *b, Node *table, const Node *count) {
  if (table->op != IR_ALLOCATE || !ir_is_constant(count)) return false;
  const Node *capacity = node_load(b, MEMBER(table, Table, array_capacity), ALIAS_ARRAY);
  return ir_is_integer(table_array_length(b, table), b->instruction.wide) &&
         ir_is_constant(capacity) && b->instruction.wide + count->integer <= capacity->integer;
}

void build_set_list(Builder *b) {
  int first = slot_of(b, b->instruction.a) + 1, first_index = b->instruction.wide;
  Operand list = slot_get(b, first - 1);
  Node *table = list.payload;
  Node *count = b->instruction.flags ? node_word(b, b->instruction.flags) : count_to_top(b, first);
  require(b, tag_is(b, list, TAG_TABLE), EXIT_BAD_OPERAND);
  if (fits_new_array(b, table, count)) {
    node_store(b, MEMBER(table, Table, array_length), node_with(b, IR_ADD, count, first_index),
               ALIAS_LENGTH);
    for (int i = 0; i < count->integer; i++) {
      Cell cell = cell_of_item(b, table, node_word(b, first_index + i));
      cell_fill(b, &cell, slot_get(b, first + i));
    }
  } else {
    slots_drop_dead(b, b->state, b->frame->pc);
    slots_write(b, first, SLOT_LIMIT);
    Node *values = slot_pointer(b, first);
    Node *status =
        HELPER(b, TABLE_SET_LIST, node_isolate(b), table, node_word(b, first_index), values, count);
    require(b, test_word(b, status, IF_EQUAL, 0), EXIT_BAD_OPERAND);
    note_effect(b);
  }
  b->state->open_count = NULL;
}

// The open upvalue for a slot.
static Node *capture(Builder *b, int slot) {
  slots_write(b, slot, slot + 1);
  Node *thread = node_thread(b), *location = slot_pointer(b, slot);
  Node *upvalue = HELPER(b, OPEN_UPVALUE, thread, location);
  require_object(b, upvalue);
  return upvalue;
}

void build_closure(Builder *b) {
  const JobChild *child = &b->frame->function->children[b->instruction.wide];
  size_t size_bytes = sizeof(Closure) + child->upvalue_count * sizeof(Upvalue *);
  if (size_bytes > SMALL_OBJECT_BYTES) return (void)build_operation(b);

  int result = slot_of(b, b->instruction.a);
  bool captures_itself = false;
  Node *upvalues[SMALL_OBJECT_BYTES / sizeof(Upvalue *)];
  for (int i = 0; i < child->upvalue_count; i++) {
    JobUpvalue source = child->upvalues[i];
    if (!source.is_register) continue;
    upvalues[i] = capture(b, b->frame->base + source.index);
    captures_itself |= b->frame->base + source.index == result;
  }
  Node *closure = allocate(b, TAG_CLOSURE, size_bytes);
  Node *id = node_symbol(b, SYMBOL_FUNCTION_ID, child->function);
  node_write(b, MEMBER(closure, Closure, function_id), id);
  fact_add(b, (FactKey){FACT_FUNCTION_ID, 0, closure, NULL}, id, 0);
  initialise(b, MEMBER(closure, Closure, info), node_symbol(b, SYMBOL_FUNCTION, child->function),
             0);
  for (int i = 0; i < child->upvalue_count; i++) {
    JobUpvalue source = child->upvalues[i];
    if (!source.is_register) {
      Node *enclosing = slot_payload(b, b->frame->base - 1);
      upvalues[i] = node_load(b, upvalue_address(enclosing, source.index), 0);
    }
    Address address = upvalue_address(closure, i);
    node_write_payload(b, address, operand_tagged(b, KIND_UPVALUE, upvalues[i]));
    node_assume(b, address, upvalues[i], 0);
  }
  slot_set(b, result, operand_tagged(b, TAG_CLOSURE, closure));
  if (captures_itself) slots_write(b, result, result + 1);
}

void build_concatenation(Builder *b) {
  int first = slot_of(b, b->instruction.a), count = b->instruction.b;
  slots_write(b, first, first + count);
  Node *parts = slot_pointer(b, first);
  Node *string = HELPER(b, STRING_CONCAT, node_isolate(b), parts, node_word(b, count));
  require_object(b, string);
  slots_forget(b, first + 1, first + count);
  result_set(b, operand_tagged(b, TAG_STRING, string));
}
