#include "jit/builder/bounds.h"
#include "jit/builder/instructions.h"

// Every path of a read either finds a value and goes on to the next instruction, or comes here.
typedef struct Read {
  Node *table;
  Operand key;
  Join absent;
} Read;

static void finish(Builder *b, Operand value) {
  if (!is_reachable(b)) return;
  if (b->instruction.opcode == OP_GET_METHOD) {
    slot_set(b, slot_of(b, b->instruction.a) + 1, register_get(b, b->instruction.b));
  }
  result_set(b, operand_refine(b, value));
  path_jump(b, next_instruction(b));
}

static void absent_if(Builder *b, Read *read, Test test) {
  path_branch_if_seen(b, has_seen(b, SEEN_NO_VALUE | SEEN_METATABLE), test, &read->absent,
                      EXIT_NO_VALUE);
}

// Goes on if a value with this tag is the result.
static void check_own(Builder *b, Read *read, Node *tag) {
  Operand value = {tag, NULL};
  if (!has_seen(b, SEEN_OWN) && operand_known_tag(b, value) == TAG_UNRESOLVED) {
    require(b, tag_is(b, value, TAG_NIL), EXIT_HAS_VALUE);
  }
  Tag expected = operand_known_tag(b, value) == TAG_UNRESOLVED ? expected_tag(b) : TAG_UNRESOLVED;
  if (expected == TAG_UNRESOLVED || has_seen(b, SEEN_NO_VALUE | SEEN_METATABLE)) {
    absent_if(b, read, tag_is(b, value, TAG_NIL));
  }
  if (expected != TAG_UNRESOLVED) require_tag(b, value, expected);
}

static void read_cell(Builder *b, Read *read, Cell cell) {
  check_own(b, read, cell_read_tag(b, &cell));
  finish(b, cell_read(b, &cell));
}

static void read_by_helper(Builder *b, Read *read, Node *helper) {
  Operand value = operand_from_helper(b, helper);
  check_own(b, read, value.tag);
  finish(b, value);
}

// ---- The table's own value ----

static void read_string_key(Builder *b, Read *read, bool is_name) {
  Node *name = read->key.payload;
  Operand known;
  if (cell_recall(b, CELL_FIELD, read->table, name, &known)) return finish(b, known);
  ShapeCases found = is_name ? split_by_shape(b, read->table, name) : (ShapeCases){0};
  if (is_reachable(b)) {
    Node *slot = find_slot(b, read->table, name);
    absent_if(b, read, test_word(b, slot, IF_LESS, 0));
    read_cell(b, read, cell_of_field(b, read->table, name, slot));
  }
  for (ShapeCase *each = found.cases; each < found.cases + found.count; each++) {
    if (!path_resume(b, &each->paths)) continue;
    if (each->slot == SLOT_ABSENT) {
      path_jump(b, &read->absent);
    } else {
      read_cell(b, read, cell_of_field(b, read->table, name, node_word(b, each->slot)));
    }
  }
}

static void read_hashed_key(Builder *b, Read *read) {
  if (!is_reachable(b)) return;
  Node *slot = find_key(b, read->table, read->key);
  absent_if(b, read, test_word(b, slot, IF_LESS, 0));
  read_cell(b, read, cell_of_key(b, read->table, read->key, slot));
}

static void read_integer_key(Builder *b, Read *read) {
  Node *table = read->table, *index = node_with(b, IR_ADD, read->key.payload, -1);
  Operand known;
  if (cell_recall(b, CELL_ITEM, table, index, &known)) return finish(b, known);
  Join outside = {0};
  check_bounds(b, index, table_array_length(b, table),
               has_seen(b, SEEN_INTEGER_KEY) ? &outside : NULL);
  if (is_reachable(b)) read_cell(b, read, cell_of_item(b, table, index));
  if (path_resume(b, &outside)) read_hashed_key(b, read);
}

static void read_own(Builder *b, Read *read) {
  Opcode opcode = b->instruction.opcode;
  if (opcode == OP_GET_INDEX) return read_integer_key(b, read);
  if (opcode != OP_GET_TABLE) {
    require_tag(b, read->key, TAG_STRING);
    return read_string_key(b, read, true);
  }
  Join others = {0};
  Tag tag = operand_known_tag(b, read->key);
  if (has_seen(b, SEEN_ARRAY | SEEN_INTEGER_KEY) || tag == TAG_INTEGER) {
    path_branch_if_seen(b, has_seen(b, SEEN_STRING_KEY | SEEN_OTHER_KEY),
                        tag_is_not(b, read->key, TAG_INTEGER), &others, EXIT_WRONG_TYPE);
    if (is_reachable(b)) read_integer_key(b, read);
  }
  if ((has_seen(b, SEEN_STRING_KEY) || tag == TAG_STRING) && path_resume(b, &others)) {
    path_branch_if_seen(b, has_seen(b, SEEN_OTHER_KEY), tag_is_not(b, read->key, TAG_STRING),
                        &others, EXIT_WRONG_TYPE);
    if (is_reachable(b)) read_string_key(b, read, false);
  }
  if (!path_resume(b, &others)) return;
  path_branch(b, test_word(b, read->key.tag, IF_BELOW_EQUAL, TAG_STRING), &others);
  read_hashed_key(b, read);
  if (!path_resume(b, &others)) return;
  Node *bits = node_as_word(b, read->key.payload);
  read_by_helper(b, read, HELPER(b, TABLE_GET, read->table, bits, read->key.tag));
}

// ---- Through __index ----

// What a LookupEntry has, for an atom: its callee id in the place of a tag.
static Operand look_up_atom(Builder *b, Node *metatable, Node *name) {
  FactKey callee_id_key = {IR_LOOKUP, FACT_TAG, metatable, name};
  FactKey value_key = {IR_LOOKUP, FACT_PAYLOAD, metatable, name};
  Operand found = {fact_find(b, callee_id_key), fact_find(b, value_key)};
  if (found.tag && found.payload) return found;
  Node *index_name = node_symbol(b, SYMBOL_STRING, JOB_FIRST_EVENT + EVENT_INDEX);
  AliasSet aliases = ALIAS_LOOKUP | ALIAS_METATABLE | ALIAS_DICTIONARY | field_aliases(b, name) |
                     field_aliases(b, index_name);
  Node *entry = NODE(b, IR_LOOKUP, TYPE_WORD, metatable, name);
  found.payload = node_read(b, MEMBER(entry, LookupEntry, value), TYPE_WORD);
  found.tag = node_read(b, MEMBER(entry, LookupEntry, callee_id), TYPE_WORD);
  fact_add(b, callee_id_key, found.tag, aliases);
  fact_add(b, value_key, found.payload, aliases);
  return found;
}

static void finish_with_callee_id(Builder *b, Operand found, bool may_be_nil) {
  Node *callee_id = found.tag;
  TagSet types = b->fallback ? (TagSet)~0U : b->site.types;
  Test is_closure = test_word(b, callee_id, IF_ABOVE_EQUAL, CALLEE_FIRST_FUNCTION);
  if (ir_is_symbol(callee_id, SYMBOL_FUNCTION_ID)) path_assume(b, is_closure);
  Test is_builtin = test_word(b, callee_id, IF_ABOVE_EQUAL, CALLEE_FIRST_BUILTIN);
  Join others = {0};
  if (types & TAG_BIT(TAG_CLOSURE)) {
    path_branch_if_seen(b, types != TAG_BIT(TAG_CLOSURE), test_negated(is_closure), &others,
                        EXIT_WRONG_TYPE);
    fact_add(b, (FactKey){FACT_FUNCTION_ID, 0, found.payload, NULL}, callee_id, 0);
    finish(b, operand_tagged(b, TAG_CLOSURE, found.payload));
    if (!path_resume(b, &others)) return;
  }
  if (types & TAG_BIT(TAG_C_FUNCTION)) {
    Join is_c_function = {0};
    require(b, test_negated(is_closure), EXIT_WRONG_TYPE);
    path_branch(b, is_builtin, &is_c_function);
    path_branch_if_seen(b, types & ~(TAG_BIT(TAG_CLOSURE) | TAG_BIT(TAG_C_FUNCTION)),
                        tag_is_not(b, found, TAG_C_FUNCTION), &others, EXIT_WRONG_TYPE);
    path_resume(b, &is_c_function);
    finish(b, operand_tagged(b, TAG_C_FUNCTION, found.payload));
    if (!path_resume(b, &others)) return;
  }
  require(b, test_word(b, callee_id, IF_BELOW, TAG_UNRESOLVED), EXIT_METATABLE);
  if (!may_be_nil) require(b, tag_is_not(b, found, TAG_NIL), EXIT_NO_VALUE);
  finish(b, found);
}

// Indexing a string or a userdata finds nil only if its metatable has an __index, which the cache
// does not tell.
void read_inherited(Builder *b, Node *metatable, Operand key, bool may_be_nil) {
  if (!is_reachable(b)) return;
  if (is_atom(b, key.payload)) {
    return finish_with_callee_id(b, look_up_atom(b, metatable, key.payload), may_be_nil);
  }
  Node *bits = node_as_word(b, key.payload);
  Operand found =
      operand_from_helper(b, HELPER(b, LOOKUP, node_isolate(b), metatable, bits, key.tag));
  require(b, tag_is_not(b, found, TAG_UNRESOLVED), EXIT_METATABLE);
  if (!may_be_nil) require(b, tag_is_not(b, found, TAG_NIL), EXIT_BAD_OPERAND);
  finish(b, found);
}

static void read_absent(Builder *b, Read *read) {
  if (!path_resume(b, &read->absent)) return;
  Node *metatable = table_metatable(b, read->table);
  Test has_none = test_word(b, metatable, IF_EQUAL, 0);
  Join none = {0};
  if (has_seen(b, SEEN_METATABLE)) {
    path_branch_if_seen(b, has_seen(b, SEEN_NO_VALUE), has_none, &none, EXIT_NO_VALUE);
    read_inherited(b, metatable, read->key, true);
  }
  if (!path_resume(b, &none)) return;
  require(b, has_none, EXIT_METATABLE);
  finish(b, operand_bare(b, TAG_NIL));
}

static void read_from_string(Builder *b, Operand key) {
  Node *metatable = metatable_of_type(b, LUA_TSTRING);
  require(b, test_word(b, metatable, IF_NOT_EQUAL, 0), EXIT_METATABLE);
  read_inherited(b, metatable, key, false);
}

static void read_from_userdata(Builder *b, Node *userdata, Operand key) {
  if (!is_reachable(b)) return;
  Node *metatable = node_load(b, MEMBER(userdata, Userdata, metatable), ALIAS_METATABLE);
  require(b, test_word(b, metatable, IF_NOT_EQUAL, 0), EXIT_METATABLE);
  read_inherited(b, metatable, key, false);
}

void build_read(Builder *b, Operand receiver, Operand key) {
  Join others = {0};
  if (has_seen(b, SEEN_OWN | SEEN_NO_VALUE | SEEN_METATABLE)) {
    path_branch_if_seen(b, has_seen(b, SEEN_STRING | SEEN_USERDATA),
                        tag_is_not(b, receiver, TAG_TABLE), &others, EXIT_WRONG_TYPE);
    Read read = {receiver.payload, key, {0}};
    if (is_reachable(b)) read_own(b, &read);
    read_absent(b, &read);
  }
  if (has_seen(b, SEEN_USERDATA) && path_resume(b, &others)) {
    path_branch_if_seen(b, has_seen(b, SEEN_STRING), tag_is_not(b, receiver, TAG_USERDATA), &others,
                        EXIT_WRONG_TYPE);
    read_from_userdata(b, node_as_word(b, receiver.payload), key);
  }
  if (!path_resume(b, &others)) return;
  if (!has_seen(b, SEEN_STRING)) return give_up(b, EXIT_WRONG_TYPE);
  require_tag(b, receiver, TAG_STRING);
  read_from_string(b, key);
}

// ---- Raw access ----

// Sends the value of a slot that may be -1.
static void send_slot(Builder *b, Node *slot, Cell cell, Join *done) {
  Join absent = {0};
  path_branch(b, test_word(b, slot, IF_LESS, 0), &absent);
  path_send(b, cell_read(b, &cell), done);
  if (path_resume(b, &absent)) path_send(b, operand_bare(b, TAG_NIL), done);
}

Operand read_raw(Builder *b, Node *table, Operand key) {
  Join outside = {0}, done = {0};
  Tag tag = operand_known_tag(b, key);
  if (tag == TAG_STRING) {
    Node *slot = find_slot(b, table, key.payload);
    send_slot(b, slot, cell_of_field(b, table, key.payload, slot), &done);
  } else if (tag == TAG_INTEGER) {
    Node *index = node_with(b, IR_ADD, key.payload, -1);
    check_bounds(b, index, table_array_length(b, table), &outside);
    Cell cell = cell_of_item(b, table, index);
    path_send(b, cell_read(b, &cell), &done);
    if (path_resume(b, &outside)) {
      Node *slot = find_key(b, table, key);
      send_slot(b, slot, cell_of_key(b, table, key, slot), &done);
    }
  } else {
    Node *bits = node_as_word(b, key.payload);
    return operand_from_helper(b, HELPER(b, TABLE_GET, table, bits, key.tag));
  }
  return path_receive(b, &done);
}

// Goes on if the first `length` cells of the array end in a nil, and otherwise sends that length.
static void send_if_border(Builder *b, Node *table, Node *length, Join *is_border) {
  Join has_no_gap = {0}, has_gap = {0};
  path_branch(b, test_word(b, length, IF_EQUAL, 0), &has_no_gap);
  Cell last = cell_of_item(b, table, node_with(b, IR_ADD, length, -1));
  path_branch_rarely(b, test_word(b, cell_read_tag(b, &last), IF_EQUAL, TAG_NIL), &has_gap);
  path_resume(b, &has_no_gap);
  path_send_word(b, length, is_border);
  path_resume(b, &has_gap);
}

// This is table_length(), with the trimming of the one nil that a pop leaves done inline. Trimming
// twice is the same as trimming once, so an exit may still go back to before it.
Node *table_border(Builder *b, Node *table) {
  FactKey key = {FACT_BORDER, 0, table, NULL};
  Node *border = fact_find(b, key);
  if (border) return border;
  Join unclear = {0}, popped = {0}, done = {0};
  Node *length = table_array_length(b, table);
  path_branch_rarely(b, table_has_flag(b, table, TABLE_IS_SPARSE), &unclear);
  send_if_border(b, table, length, &done);
  if (is_reachable(b)) {
    send_if_border(b, table, node_with(b, IR_ADD, length, -1), &popped);
    path_jump(b, &unclear);
  }
  if (popped.paths) {
    Node *trimmed = path_receive(b, &popped).tag;
    node_store(b, MEMBER(table, Table, array_length), trimmed, ALIAS_LENGTH);
    path_send_word(b, trimmed, &done);
  }
  if (path_resume(b, &unclear)) {
    Node *found = HELPER(b, TABLE_LENGTH, table);
    path_send_word(b, found, &done);
  }
  return fact_add(b, key, path_receive(b, &done).tag, ALIAS_LENGTH | ALIAS_CLASS(ALIAS_FIRST_ITEM));
}

void build_length(Builder *b, Operand value) {
  Join others = {0};
  Tag tag = operand_known_tag(b, value);
  if (b->site.types & TAG_BIT(TAG_STRING) || tag == TAG_STRING) {
    path_branch_if_seen(b, b->site.types & TAG_BIT(TAG_TABLE), tag_is_not(b, value, TAG_STRING),
                        &others, EXIT_WRONG_TYPE);
    finish(b, operand_tagged(b, TAG_INTEGER, string_length(b, value.payload)));
  }
  if (!path_resume(b, &others)) return;
  require_tag(b, value, TAG_TABLE);
  require_no_metamethod(b, value.payload, EVENT_LENGTH);
  finish(b, operand_tagged(b, TAG_INTEGER, table_border(b, value.payload)));
}
