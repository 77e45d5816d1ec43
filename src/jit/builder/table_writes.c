// Builds stores by the kind of key: names, integers, and any other.
#include "jit/builder/table_writes.h"

#include "jit/builder/items.h"
#include "jit/builder/operands.h"
#include "jit/builder/shapes.h"

// Every path of a write either stores and goes on to the next instruction, or is left to a helper.
typedef struct Write {
  Node *table;
  Operand key;
  Operand value;
  Join unusual;
} Write;

static bool has_seen_absence(const Context *c) {
  return has_seen(c, SEEN_NO_VALUE | SEEN_METATABLE);
}

// A key with no value can be given one only if there is no __newindex.
static void require_fillable(const Context *c, Node *table) {
  if (has_seen(c, SEEN_METATABLE) || !allows(c, MAY_TRUST_FEEDBACK)) {
    require_no_metamethod(c, table, EVENT_NEW_INDEX);
  } else {
    require(c, test_word(c, table_metatable(c, table), IF_EQUAL, 0), EXIT_METATABLE);
  }
}

static void store(const Context *c, const Write *write, const Cell *cell) {
  cell_write(c, cell, write->value);
  path_jump(c, next_instruction(c));
}

static Test holds_nil(const Context *c, const Cell *cell) {
  return test_word(c, cell_read_tag(c, cell), IF_EQUAL, TAG_NIL);
}

// Stores into a cell that the table has. If that holds nil, the key counts as absent.
static void overwrite(const Context *c, const Write *write, Cell cell) {
  if (!has_seen_absence(c)) {
    require(c, test_negated(holds_nil(c, &cell)), EXIT_NO_VALUE);
  } else if (has_seen(c, SEEN_OWN)) {
    Join has_value = {0};
    path_branch(c, test_negated(holds_nil(c, &cell)), &has_value);
    require_fillable(c, write->table);
    path_resume(c, &has_value);
  } else {
    require_fillable(c, write->table);
  }
  store(c, write, &cell);
}

static void unusual_if(const Context *c, Write *write, bool is_seen, Test test, ExitReason reason) {
  path_branch_if_seen(c, is_seen, test, &write->unusual, reason);
}

// `is_stored` is the result of a helper that changes no value unless it succeeds.
static void after_helper(const Context *c, Node *is_stored) {
  require(c, test_word(c, is_stored, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
  note_effect(c);
}

// ---- String keys ----

// Gives the table the shape that has one more key, and stores into the new last slot.
static void add_field(const Context *c, const Write *write, uint32_t grown_shape) {
  Node *table = write->table, *name = write->key.payload;
  Node *slot = node_word(c, c->builder->job->shapes.items[grown_shape].count - 1);
  require_fillable(c, table);
  Join full = {0};
  Node *capacity = node_load(c, MEMBER(table, Table, slot_capacity), ALIAS_SLOTS);
  path_branch_rarely(c, (Test){IF_BELOW_EQUAL, capacity, slot}, &full);
  if (full.paths) {
    Join roomy = {0};
    path_jump(c, &roomy);
    path_resume(c, &full);
    Node *has_grown = HELPER(c, TABLE_GROW_SLOTS, node_isolate(c), table);
    require(c, test_word(c, has_grown, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
    path_resume(c, &roomy);
  }
  table_set_shape(c, table, grown_shape);
  // If the name is a metamethod's and the table is a metatable, it has just gained that metamethod.
  if (name->symbol.index - JOB_FIRST_EVENT < EVENT_COUNT) facts_forget(c, ALIAS_DICTIONARY, NULL);
  Cell cell = cell_of_field(c, table, name, slot);
  cell_fill(c, &cell, write->value);
  path_jump(c, next_instruction(c));
}

// Finds the slot by a probe. One that holds nil is filled inline only where the feedback has seen
// that, since the table must then not be mapped.
static void write_in_any_shape(const Context *c, Write *write) {
  Node *table = write->table, *name = write->key.payload;
  bool fills = has_seen(c, SEEN_VACANT_SLOT);
  if (!has_seen(c, SEEN_OWN) && !fills) return path_jump(c, &write->unusual);
  unusual_if(c, write, has_seen(c, SEEN_GUARDED),
             table_has_flag(c, table, TABLE_IS_GUARDED | (fills ? TABLE_MAPS_SLOTS : 0)),
             EXIT_WRONG_SHAPE);
  Node *slot = fills ? find_slot_to_fill(c, table, name) : find_slot(c, table, name);
  unusual_if(c, write, has_seen_absence(c), test_word(c, slot, IF_LESS, 0), EXIT_NO_VALUE);
  Cell cell = cell_of_field(c, table, name, slot);
  if (fills) return overwrite(c, write, cell);
  unusual_if(c, write, has_seen_absence(c), holds_nil(c, &cell), EXIT_NO_VALUE);
  store(c, write, &cell);
}

static void write_name(const Context *c, Write *write) {
  Node *table = write->table, *name = write->key.payload;
  // The feedback of a store never has the shape of a read-only table, but an earlier read may have
  // found that this table has one. The store is then an error, which the VM raises.
  const Node *shape = table_shape(c, table);
  if (shape->op == IR_SYMBOL && c->builder->job->shapes.items[shape->symbol.index].is_frozen) {
    return give_up(c, EXIT_HELPER_FAILED);
  }
  ShapeCases found = split_by_shape(c, table, name);
  if (is_reachable(c)) write_in_any_shape(c, write);
  for (ShapeCase *each = found.cases; each < found.cases + found.count; each++) {
    if (!path_resume(c, &each->paths)) continue;
    if (each->slot != SLOT_ABSENT) {
      overwrite(c, write, cell_of_field(c, table, name, node_word(c, each->slot)));
    } else if (each->transition != NO_SHAPE) {
      add_field(c, write, (uint32_t)each->transition);
    } else {
      path_jump(c, &write->unusual);
    }
  }
  if (!path_resume(c, &write->unusual)) return;
  Node *bits = node_as_word(c, write->value.payload);
  after_helper(c, HELPER(c, TABLE_SET_FIELD, node_isolate(c), table, name, bits, write->value.tag));
}

// ---- Integer keys ----

static void write_item_by_helper(const Context *c, Node *table, Node *key, Operand value) {
  Node *bits = node_as_word(c, value.payload);
  after_helper(c, HELPER(c, TABLE_SET_ITEM, node_isolate(c), table, key, bits, value.tag));
}

// Goes on if storing `value` at `index` makes the array one longer, and it has room for that. A nil
// does not, and the length must be the same in both tiers because it decides where later keys go.
static void check_append(const Context *c, Node *table, Node *index, Operand value,
                         Join *otherwise) {
  path_branch_rarely(c, tag_is(c, value, TAG_NIL), otherwise);
  Node *capacity = node_load(c, MEMBER(table, Table, array_capacity), ALIAS_ARRAY);
  path_branch_rarely(c, (Test){IF_NOT_EQUAL, index, table_array_length(c, table)}, otherwise);
  path_branch_rarely(c, (Test){IF_ABOVE_EQUAL, index, capacity}, otherwise);
}

static void extend_array(const Context *c, Node *table, Node *index, Operand value) {
  node_store(c, MEMBER(table, Table, array_length), node_with(c, IR_ADD, index, 1), ALIAS_LENGTH);
  Cell cell = cell_of_item(c, table, index);
  cell_fill(c, &cell, value);
}

void append_item(const Context *c, Node *table, Node *border, Operand value) {
  if (!allows(c, MAY_WRITE_OUT))
    return write_item_by_helper(c, table, node_with(c, IR_ADD, border, 1), value);
  Join unusual = {0}, done = {0};
  path_branch_rarely(c, table_has_flag(c, table, TABLE_GUARDS_ITEMS | TABLE_IS_SPARSE), &unusual);
  check_append(c, table, border, value, &unusual);
  extend_array(c, table, border, value);
  path_jump(c, &done);
  if (path_resume(c, &unusual)) {
    write_item_by_helper(c, table, node_with(c, IR_ADD, border, 1), value);
  }
  path_resume(c, &done);
}

// With no __newindex it does not matter whether the cell has a value, and a loop over one table can
// check that once. Its stores then read nothing, and so do not wait for the cache.
static void overwrite_any_item(const Context *c, const Write *write, Cell cell) {
  if (c->builder->innermost.is_peeling && may_guess(c))
    require_no_metamethod(c, write->table, EVENT_NEW_INDEX);
  if (!fact_find(c, (FactKey){FACT_LACKS_METAMETHOD, EVENT_NEW_INDEX, write->table, NULL})) {
    // A store that has also filled holes needs that check for those, and may as well make no other.
    if (!has_seen_absence(c) || !may_guess(c)) return overwrite(c, write, cell);
    require_fillable(c, write->table);
  }
  store(c, write, &cell);
}

// Where numbers have only replaced numbers of the same subtype, the check that the cell has a value
// becomes a check for that tag. No tag is then stored, and so the store cannot change what is known
// about items of other types, such as the rows of a matrix.
static void overwrite_item(const Context *c, const Write *write, Cell cell) {
  Tag tag = known_tag(c, write->value.tag);
  if (!tag_is_number(tag) || c->site->types || has_seen_absence(c) || !may_guess(c))
    return overwrite_any_item(c, write, cell);
  Node *old_tag = cell_read_tag(c, &cell);
  if (ir_is_constant(old_tag)) return overwrite(c, write, cell);
  require(c, test_word(c, old_tag, IF_EQUAL, tag), EXIT_WRONG_TYPE);
  store(c, write, &cell);
}

// Leaves to `otherwise` every case but that of a key with a value, and that of a key whose slot
// holds nil where the feedback has seen one.
static void overwrite_hashed_key(const Context *c, const Write *write, Join *otherwise) {
  bool fills = has_seen(c, SEEN_VACANT_SLOT);
  if (!(has_seen(c, SEEN_OWN) || fills) || !is_reachable(c)) return path_jump(c, otherwise);
  bool is_seen = has_seen_absence(c) || has_seen(c, SEEN_GUARDED);
  int flags = TABLE_IS_READ_ONLY | (fills ? TABLE_MAPS_SLOTS : 0);
  path_branch_if_seen(c, is_seen, table_has_flag(c, write->table, flags), otherwise,
                      EXIT_HELPER_FAILED);
  Node *slot = find_key(c, write->table, write->key);
  path_branch_if_seen(c, is_seen, test_word(c, slot, IF_LESS, 0), otherwise, EXIT_NO_VALUE);
  Cell cell = cell_of_key(c, write->table, write->key, slot);
  Join is_vacant = {0};
  path_branch_if_seen(c, is_seen, holds_nil(c, &cell), fills ? &is_vacant : otherwise,
                      EXIT_NO_VALUE);
  if (is_vacant.paths) {
    Join is_ready = {0};
    path_jump(c, &is_ready);
    path_resume(c, &is_vacant);
    require_fillable(c, write->table);
    // A collection under way may have passed the key by, since it had no value.
    write_barrier(c, write->table, write->key, &cell);
    path_resume(c, &is_ready);
  }
  store(c, write, &cell);
}

static void write_integer_key(const Context *c, Write *write) {
  if (!allows(c, MAY_WRITE_OUT) && has_seen(c, SEEN_APPEND)) {
    write_item_by_helper(c, write->table, write->key.payload, write->value);
    return path_jump(c, next_instruction(c));
  }
  Node *table = write->table, *index = node_with(c, IR_ADD, write->key.payload, -1);
  Join outside = {0}, unusual = {0};
  path_branch_if_seen(c, has_seen(c, SEEN_GUARDED), table_has_flag(c, table, TABLE_GUARDS_ITEMS),
                      &unusual, EXIT_HELPER_FAILED);
  if (has_seen(c, SEEN_ARRAY)) {
    Cell cell;
    if (find_item(c, table, write->key.payload,
                  has_seen(c, SEEN_APPEND | SEEN_INTEGER_KEY) ? &outside : NULL, &cell))
      overwrite_item(c, write, cell);
  }
  if (has_seen(c, SEEN_APPEND) && path_resume(c, &outside)) {
    if (has_seen(c, SEEN_INTEGER_KEY)) {
      path_branch(c, (Test){IF_NOT_EQUAL, index, table_array_length(c, table)}, &outside);
    }
    check_append(c, table, index, write->value, &unusual);
    require_fillable(c, table);
    extend_array(c, table, index, write->value);
    path_jump(c, next_instruction(c));
  }
  if (path_resume(c, &outside)) overwrite_hashed_key(c, write, &unusual);
  if (!path_resume(c, &unusual)) return;
  // The helper records nothing. So a store that fills an array, and later overwrites it, must leave
  // once for the interpreter, or it would call the helper for ever.
  if (!has_seen(c, SEEN_ARRAY) && may_guess(c))
    require(c, (Test){IF_ABOVE_EQUAL, index, table_array_length(c, table)}, EXIT_HAS_VALUE);
  write_item_by_helper(c, table, write->key.payload, write->value);
  path_jump(c, next_instruction(c));
}

// ---- Any key ----

static void write_any_key(const Context *c, Write *write) {
  Join others = {0};
  Operand key = write->key;
  if (has_seen(c, SEEN_ARRAY | SEEN_APPEND | SEEN_INTEGER_KEY)) {
    Write by_integer = {write->table, take_integer_key(c, key, &others), write->value, {0}};
    if (is_reachable(c)) write_integer_key(c, &by_integer);
  }
  if (has_seen(c, SEEN_STRING_KEY) && path_resume(c, &others)) {
    if (path_branch_if_seen(c, has_seen(c, SEEN_OTHER_KEY), tag_is_not(c, key, TAG_STRING), &others,
                            EXIT_WRONG_TYPE)) {
      if (has_seen(c, SEEN_OWN)) guess_keyed_shape(c, write->table, key.payload);
      write_in_any_shape(c, write);
    }
  }
  if (path_resume(c, &others)) {
    // An object other than a string is found by its address. Any other key is left to a helper.
    path_branch(c, test_word(c, key.tag, IF_BELOW_EQUAL, TAG_STRING), &write->unusual);
    overwrite_hashed_key(c, write, &write->unusual);
  }
  if (!path_resume(c, &write->unusual)) return;
  Node *key_bits = node_as_word(c, key.payload), *bits = node_as_word(c, write->value.payload);
  Node *is_stored = HELPER(c, TABLE_SET, node_isolate(c), write->table, key_bits, key.tag, bits,
                           write->value.tag);
  after_helper(c, is_stored);
}

void build_write(const Context *c, Operand receiver, Operand key, Operand value) {
  if (!has_seen(c, SEEN_OWN) && !has_seen_absence(c)) return give_up(c, EXIT_WRONG_TYPE);
  if (!require_tag(c, receiver, TAG_TABLE)) return;
  Write write = {receiver.payload, key, value, {0}};
  if (c->instruction.opcode == OP_SET_FIELD || c->instruction.opcode == OP_SET_GLOBAL) {
    write_name(c, &write);
  } else {
    write_any_key(c, &write);
  }
}
