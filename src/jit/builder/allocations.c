// Builds the allocation of tables and closures, and the stores that fill them in.
#include "jit/builder/allocations.h"

#include "jit/builder/captures.h"
#include "jit/builder/cells.h"
#include "jit/builder/operands.h"
#include "jit/builder/operations.h"

void require_object(const Context *c, Node *object) {
  require(c, test_word(c, object, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
}

Node *allocate_object(const Context *c, uint8_t kind, size_t size_bytes) {
  // With a frame state from before the allocation, filling the object in does not count as an
  // effect; see note_effect_on().
  slots_frame_state(c, false);
  Node *object = node_append(c, IR_ALLOCATE, TYPE_WORD, 0, NULL);
  object->object_kind = kind;
  object->size_bytes = (int32_t)size_bytes;
  require_object(c, object);
  fact_add(c, (FactKey){FACT_IS_NEW, 0, object, NULL}, object, ALIAS_MARKS);
  return object;
}

// A store into a new object, about which there can be no facts to forget.
static void initialise(const Context *c, Address address, Node *value, AliasSet aliases) {
  node_write(c, address, value);
  node_assume(c, address, value, aliases);
}

Node *new_table_in_one_piece(const Context *c, uint32_t slot_count, uint32_t item_count) {
  Node *table = allocate_object(c, TAG_TABLE, table_inline_size_bytes(slot_count, item_count));
  Node *zero = node_word(c, 0), *array_count = node_word(c, item_count);
  size_t slots_offset = table_inline_slots_offset(slot_count);
  size_t array_offset = table_inline_array_offset(slot_count, item_count);

  _Static_assert(offsetof(Table, slot_capacity) == offsetof(Table, flags) + 1 &&
                     offsetof(Table, shape) == offsetof(Table, flags) + 4,
                 "one store sets the flags, the capacity and the heap's state");
  node_write(c, (Address){table, NULL, 0, offsetof(Table, flags), 4},
             node_word(c, (int64_t)slot_count << 8));
  node_assume(c, MEMBER(table, Table, flags), zero, ALIAS_FLAGS);
  fact_add(c, (FactKey){FACT_SPARSENESS, 0, table, NULL}, zero, ALIAS_FLAGS | ALIAS_SPARSENESS);
  node_assume(c, MEMBER(table, Table, slot_capacity), node_word(c, slot_count), ALIAS_SLOTS);
  initialise(c, MEMBER(table, Table, shape), node_symbol(c, SYMBOL_SHAPE, JOB_EMPTY_SHAPE),
             ALIAS_SHAPE);
  initialise(c, MEMBER(table, Table, slots), node_with(c, IR_ADD, table, (int64_t)slots_offset),
             ALIAS_SLOTS);
  initialise(c, MEMBER(table, Table, array), node_with(c, IR_ADD, table, (int64_t)array_offset),
             ALIAS_ARRAY);
  initialise(c, MEMBER(table, Table, array_length), zero, ALIAS_LENGTH);
  initialise(c, MEMBER(table, Table, array_capacity), array_count, ALIAS_ARRAY);
  initialise(c, MEMBER(table, Table, metatable), zero, ALIAS_METATABLE);
  return table;
}

void build_new_table(const Context *c) {
  uint32_t slot_count = MAXIMUM(c->instruction.b, c->site->slot_count);
  uint32_t item_count = MAXIMUM(c->instruction.c, c->site->array_count);
  Node *table;
  if (table_inline_size_bytes(slot_count, item_count) <= SMALL_OBJECT_BYTES) {
    table = new_table_in_one_piece(c, slot_count, item_count);
  } else {
    table = HELPER(c, TABLE_ALLOCATE, node_isolate(c), node_word(c, slot_count),
                   node_word(c, item_count));
    require_object(c, table);
  }
  result_set(c, operand_tagged(c, TAG_TABLE, table));
}

// Whether the items go just past the length of an array that has room for them.
static bool fits_new_array(const Context *c, Node *table, const Node *count) {
  if (table->op != IR_ALLOCATE || !ir_is_constant(count)) return false;
  const Node *capacity = node_load(c, MEMBER(table, Table, array_capacity), ALIAS_ARRAY);
  return ir_is_integer(table_array_length(c, table), c->instruction.wide) &&
         ir_is_constant(capacity) && c->instruction.wide + count->integer <= capacity->integer;
}

void build_set_list(const Context *c) {
  int first = slot_of(c, c->instruction.a) + 1, first_index = c->instruction.wide;
  Operand list = slot_get(c, first - 1);
  Node *table = list.payload;
  Node *count = c->instruction.flags ? node_word(c, c->instruction.flags) : count_to_top(c, first);
  require(c, tag_is(c, list, TAG_TABLE), EXIT_BAD_OPERAND);
  if (fits_new_array(c, table, count)) {
    node_store(c, MEMBER(table, Table, array_length), node_with(c, IR_ADD, count, first_index),
               ALIAS_LENGTH);
    for (int i = 0; i < count->integer; i++) {
      Cell cell = cell_of_item(c, table, node_word(c, first_index + i));
      cell_fill(c, &cell, slot_get(c, first + i));
    }
  } else {
    slots_drop_dead(c, c->builder->state);
    slots_write(c, first, SLOT_LIMIT);
    Node *values = slot_pointer(c, first);
    Node *is_stored =
        HELPER(c, TABLE_SET_LIST, node_isolate(c), table, node_word(c, first_index), values, count);
    require(c, test_word(c, is_stored, IF_NOT_EQUAL, 0), EXIT_BAD_OPERAND);
    note_effect(c);
  }
  open_values_clear(c);
}

void build_closure(const Context *c) {
  const JobChild *child = &c->frame->function->children[c->instruction.wide];
  size_t size_bytes = sizeof(Closure) + child->upvalue_count * sizeof(Upvalue *);
  if (size_bytes > SMALL_OBJECT_BYTES) return (void)build_operation(c);

  int result = slot_of(c, c->instruction.a);
  bool captures_itself = false;
  Node *closure = allocate_object(c, TAG_CLOSURE, size_bytes);
  Node *upvalues[SMALL_OBJECT_BYTES / sizeof(Upvalue *)];
  captures_open(c, child, upvalues);
  Node *id = node_symbol(c, SYMBOL_FUNCTION_ID, child->function);
  node_write(c, MEMBER(closure, Closure, function_id), id);
  fact_add(c, (FactKey){FACT_FUNCTION_ID, 0, closure, NULL}, id, 0);
  initialise(c, MEMBER(closure, Closure, info), node_symbol(c, SYMBOL_FUNCTION, child->function),
             0);
  for (int i = 0; i < child->upvalue_count; i++) {
    JobUpvalue source = child->upvalues[i];
    if (!source.is_register) upvalues[i] = upvalue_of_function(c, source.index);
    captures_itself |= source.is_register && c->frame->base + source.index == result;
    Address address = upvalue_address(closure, i);
    node_write_upvalue(c, address, upvalues[i]);
    node_assume(c, address, upvalues[i], 0);
  }
  slot_set(c, result, operand_tagged(c, TAG_CLOSURE, closure));
  // A local function can capture the register that it is being assigned to.
  if (captures_itself) slots_write(c, result, result + 1);
}

void build_concatenation(const Context *c) {
  int first = slot_of(c, c->instruction.a), count = c->instruction.b;
  slots_write(c, first, first + count);
  Node *parts = slot_pointer(c, first);
  Node *string = HELPER(c, STRING_CONCAT, node_isolate(c), parts, node_word(c, count));
  require_object(c, string);
  slots_forget(c, first + 1, first + count);
  result_set(c, operand_tagged(c, TAG_STRING, string));
}
