#include "jit/builder/bounds.h"
#include "jit/builder/instructions.h"

// Every path of a write either stores and goes on to the next instruction, or is left to a helper.
typedef struct Write {
  Node *table;
  Operand key;
  Operand value;
  Join unusual;
} Write;

static bool has_seen_absence(const Builder *b) {
  return has_seen(b, SEEN_NO_VALUE | SEEN_METATABLE);
}

// A key with no value can be given one only if there is no __newindex.
static void require_fillable(Builder *b, Node *table) {
  if (has_seen(b, SEEN_METATABLE) || b->fallback) {
    require_no_metamethod(b, table, EVENT_NEW_INDEX);
  } else {
    require(b, test_word(b, table_metatable(b, table), IF_EQUAL, 0), EXIT_METATABLE);
  }
}

static void store(Builder *b, const Write *write, const Cell *cell) {
  cell_write(b, cell, write->value);
  path_jump(b, next_instruction(b));
}

static Test holds_nil(Builder *b, const Cell *cell) {
  return test_word(b, cell_read_tag(b, cell), IF_EQUAL, TAG_NIL);
}

static void overwrite(Builder *b, const Write *write, Cell cell) {
  if (!has_seen_absence(b)) {
    require(b, test_negated(holds_nil(b, &cell)), EXIT_NO_VALUE);
  } else if (has_seen(b, SEEN_OWN)) {
    Join has_value = {0};
    path_branch(b, test_negated(holds_nil(b, &cell)), &has_value);
    require_fillable(b, write->table);
    path_resume(b, &has_value);
  } else {
    require_fillable(b, write->table);
  }
  store(b, write, &cell);
}

static void unusual_if(Builder *b, Write *write, bool is_seen, Test test, ExitReason reason) {
  path_branch_if_seen(b, is_seen, test, &write->unusual, reason);
}

// `is_stored` is the result of a helper that changes no value unless it succeeds.
static void after_helper(Builder *b, Node *is_stored) {
  require(b, test_word(b, is_stored, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
  note_effect(b);
}

// ---- String keys ----

static void add_field(Builder *b, const Write *write, uint32_t grown_shape) {
  Node *table = write->table, *name = write->key.payload;
  Node *slot = node_word(b, b->job->shapes.items[grown_shape].count - 1);
  require_fillable(b, table);
  Join full = {0};
  Node *capacity = node_load(b, MEMBER(table, Table, slot_capacity), ALIAS_SLOTS);
  path_branch_rarely(b, (Test){IF_BELOW_EQUAL, capacity, slot}, &full);
  if (full.paths) {
    Join roomy = {0};
    path_jump(b, &roomy);
    path_resume(b, &full);
    Node *has_grown = HELPER(b, TABLE_GROW_SLOTS, node_isolate(b), table);
    require(b, test_word(b, has_grown, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
    path_resume(b, &roomy);
  }
  table_set_shape(b, table, grown_shape);
  if (name->symbol.index - JOB_FIRST_EVENT < EVENT_COUNT) facts_forget(b, ALIAS_DICTIONARY, NULL);
  Cell cell = cell_of_field(b, table, name, slot);
  cell_fill(b, &cell, write->value);
  path_jump(b, next_instruction(b));
}

// The key of a nil value may have been given up, so only a helper can fill that slot.
static void write_in_any_shape(Builder *b, Write *write) {
  Node *table = write->table, *name = write->key.payload;
  if (!has_seen(b, SEEN_OWN)) return path_jump(b, &write->unusual);
  unusual_if(b, write, has_seen(b, SEEN_GUARDED), table_has_flag(b, table, TABLE_IS_GUARDED),
             EXIT_WRONG_SHAPE);
  Node *slot = find_slot(b, table, name);
  unusual_if(b, write, has_seen_absence(b), test_word(b, slot, IF_LESS, 0), EXIT_NO_VALUE);
  Cell cell = cell_of_field(b, table, name, slot);
  unusual_if(b, write, has_seen_absence(b), holds_nil(b, &cell), EXIT_NO_VALUE);
  store(b, write, &cell);
}

static void write_name(Builder *b, Write *write) {
  Node *table = write->table, *name = write->key.payload;
  // No store site records a frozen shape, but a load may have checked for one.
  const Node *shape = table_shape(b, table);
  if (shape->op == IR_SYMBOL && b->job->shapes.items[shape->symbol.index].is_frozen) {
    return give_up(b, EXIT_HELPER_FAILED);
  }
  ShapeCases found = split_by_shape(b, table, name);
  if (is_reachable(b)) write_in_any_shape(b, write);
  for (ShapeCase *each = found.cases; each < found.cases + found.count; each++) {
    if (!path_resume(b, &each->paths)) continue;
    if (each->slot != SLOT_ABSENT) {
      overwrite(b, write, cell_of_field(b, table, name, node_word(b, each->slot)));
    } else if (each->transition != NO_SHAPE) {
      add_field(b, write, (uint32_t)each->transition);
    } else {
      path_jump(b, &write->unusual);
    }
  }
  if (!path_resume(b, &write->unusual)) return;
  Node *bits = node_as_word(b, write->value.payload);
  after_helper(b, HELPER(b, TABLE_SET_FIELD, node_isolate(b), table, name, bits, write->value.tag));
}

// ---- Integer keys ----

static void write_item_by_helper(Builder *b, Node *table, Node *key, Operand value) {
  Node *bits = node_as_word(b, value.payload);
  after_helper(b, HELPER(b, TABLE_SET_ITEM, node_isolate(b), table, key, bits, value.tag));
}

// Goes on if storing `value` at `index` makes the array one longer, and it has room for that. A nil
// does not, and the length must be the same in both tiers because it decides where later keys go.
static void check_append(Builder *b, Node *table, Node *index, Operand value, Join *otherwise) {
  path_branch_rarely(b, tag_is(b, value, TAG_NIL), otherwise);
  Node *capacity = node_load(b, MEMBER(table, Table, array_capacity), ALIAS_ARRAY);
  path_branch_rarely(b, (Test){IF_NOT_EQUAL, index, table_array_length(b, table)}, otherwise);
  path_branch_rarely(b, (Test){IF_ABOVE_EQUAL, index, capacity}, otherwise);
}

static void extend_array(Builder *b, Node *table, Node *index, Operand value) {
  node_store(b, MEMBER(table, Table, array_length), node_with(b, IR_ADD, index, 1), ALIAS_LENGTH);
  Cell cell = cell_of_item(b, table, index);
  cell_fill(b, &cell, value);
}

void append_item(Builder *b, Node *table, Node *border, Operand value) {
  Join unusual = {0}, done = {0};
  path_branch_rarely(b, table_has_flag(b, table, TABLE_IS_READ_ONLY | TABLE_IS_SPARSE), &unusual);
  check_append(b, table, border, value, &unusual);
  extend_array(b, table, border, value);
  path_jump(b, &done);
  if (path_resume(b, &unusual)) {
    write_item_by_helper(b, table, node_with(b, IR_ADD, border, 1), value);
  }
  path_resume(b, &done);
}

// Leaves to `otherwise` every case but that of a key with a value.
static void overwrite_hashed_key(Builder *b, const Write *write, Join *otherwise) {
  if (!has_seen(b, SEEN_OWN) || !is_reachable(b)) return path_jump(b, otherwise);
  bool is_seen = has_seen_absence(b) || has_seen(b, SEEN_GUARDED);
  path_branch_if_seen(b, is_seen, table_has_flag(b, write->table, TABLE_IS_READ_ONLY), otherwise,
                      EXIT_HELPER_FAILED);
  Node *slot = find_key(b, write->table, write->key);
  path_branch_if_seen(b, is_seen, test_word(b, slot, IF_LESS, 0), otherwise, EXIT_NO_VALUE);
  Cell cell = cell_of_key(b, write->table, write->key, slot);
  path_branch_if_seen(b, is_seen, holds_nil(b, &cell), otherwise, EXIT_NO_VALUE);
  store(b, write, &cell);
}

static void write_integer_key(Builder *b, Write *write) {
  Node *table = write->table, *index = node_with(b, IR_ADD, write->key.payload, -1);
  Join outside = {0}, unusual = {0};
  require(b, test_negated(table_has_flag(b, table, TABLE_IS_READ_ONLY)), EXIT_HELPER_FAILED);
  if (has_seen(b, SEEN_ARRAY)) {
    check_bounds(b, index, table_array_length(b, table),
                 has_seen(b, SEEN_APPEND | SEEN_INTEGER_KEY) ? &outside : NULL);
    if (is_reachable(b)) overwrite(b, write, cell_of_item(b, table, index));
  }
  if (has_seen(b, SEEN_APPEND) && path_resume(b, &outside)) {
    if (has_seen(b, SEEN_INTEGER_KEY)) {
      path_branch(b, (Test){IF_NOT_EQUAL, index, table_array_length(b, table)}, &outside);
    }
    check_append(b, table, index, write->value, &unusual);
    require_fillable(b, table);
    extend_array(b, table, index, write->value);
    path_jump(b, next_instruction(b));
  }
  if (path_resume(b, &outside)) overwrite_hashed_key(b, write, &unusual);
  if (!path_resume(b, &unusual)) return;
  write_item_by_helper(b, table, write->key.payload, write->value);
  path_jump(b, next_instruction(b));
}

// ---- Any key ----

static void write_any_key(Builder *b, Write *write) {
  Join others = {0};
  Operand key = write->key;
  if (has_seen(b, SEEN_ARRAY | SEEN_APPEND | SEEN_INTEGER_KEY)) {
    path_branch_if_seen(b, has_seen(b, SEEN_STRING_KEY | SEEN_OTHER_KEY),
                        tag_is_not(b, key, TAG_INTEGER), &others, EXIT_WRONG_TYPE);
    if (is_reachable(b)) write_integer_key(b, write);
  }
  if (has_seen(b, SEEN_STRING_KEY) && path_resume(b, &others)) {
    path_branch_if_seen(b, has_seen(b, SEEN_OTHER_KEY), tag_is_not(b, key, TAG_STRING), &others,
                        EXIT_WRONG_TYPE);
    if (is_reachable(b)) write_in_any_shape(b, write);
  }
  if (path_resume(b, &others)) {
    path_branch(b, test_word(b, key.tag, IF_BELOW_EQUAL, TAG_STRING), &write->unusual);
    overwrite_hashed_key(b, write, &write->unusual);
  }
  if (!path_resume(b, &write->unusual)) return;
  Node *key_bits = node_as_word(b, key.payload), *bits = node_as_word(b, write->value.payload);
  Node *is_stored = HELPER(b, TABLE_SET, node_isolate(b), write->table, key_bits, key.tag, bits,
                           write->value.tag);
  after_helper(b, is_stored);
}

void build_write(Builder *b, Operand receiver, Operand key, Operand value) {
  if (!has_seen(b, SEEN_OWN) && !has_seen_absence(b)) return give_up(b, EXIT_WRONG_TYPE);
  require_tag(b, receiver, TAG_TABLE);
  if (!is_reachable(b)) return;
  Write write = {receiver.payload, key, value, {0}};
  if (b->instruction.opcode == OP_SET_FIELD || b->instruction.opcode == OP_SET_GLOBAL) {
    write_name(b, &write);
  } else {
    write_any_key(b, &write);
  }
}
