// Builds reads of a table's own values, then those through __index, then raw reads and lengths.
#include "jit/builder/table_reads.h"

#include "jit/builder/bounds.h"
#include "jit/builder/buffer_forms.h"
#include "jit/builder/items.h"
#include "jit/builder/operands.h"
#include "jit/builder/shapes.h"

// Every path of a read either finds a value and goes on to the next instruction, or comes here.
typedef struct Read {
  Node *table;
  Operand key;
  Join absent;
} Read;

// Sets the instruction's result, and ends the path.
static void finish(const Context *c, Operand value) {
  if (!is_reachable(c)) return;
  if (c->instruction.opcode == OP_GET_METHOD) {
    slot_move(c, slot_of(c, c->instruction.a) + 1, slot_of(c, c->instruction.b));
  }
  result_set(c, operand_refine(c, value));
  path_jump(c, next_instruction(c));
}

static void absent_if(const Context *c, Read *read, Test test) {
  path_branch_if_seen(c, has_seen(c, SEEN_NO_VALUE | SEEN_METATABLE), test, &read->absent,
                      EXIT_NO_VALUE);
}

// `tag` is that of the table's own value for the key. The path goes on where it is not nil, and
// also requires the tag that the feedback expects, if there is one.
static void check_own(const Context *c, Read *read, Node *tag) {
  Test is_nil = test_word(c, tag, IF_EQUAL, TAG_NIL);
  if (!has_seen(c, SEEN_OWN) && known_tag(c, tag) == TAG_UNKNOWN)
    require(c, is_nil, EXIT_HAS_VALUE);
  Tag expected = known_tag(c, tag) == TAG_UNKNOWN ? expected_tag(c) : TAG_UNKNOWN;
  // A guard for the expected tag rules out nil too.
  if (expected == TAG_UNKNOWN || has_seen(c, SEEN_NO_VALUE | SEEN_METATABLE))
    absent_if(c, read, is_nil);
  if (expected != TAG_UNKNOWN) require(c, test_word(c, tag, IF_EQUAL, expected), EXIT_WRONG_TYPE);
}

static void read_cell(const Context *c, Read *read, Cell cell) {
  check_own(c, read, cell_read_tag(c, &cell));
  finish(c, cell_read(c, &cell));
}

static void read_by_helper(const Context *c, Read *read, Node *helper) {
  Operand value = operand_from_helper(c, helper);
  check_own(c, read, value.tag);
  finish(c, value);
}

// ---- The table's own value ----

// `is_name` says that the key is a constant of the instruction, so the feedback has shapes for it.
static void read_string_key(const Context *c, Read *read, bool is_name) {
  Node *name = read->key.payload;
  Operand known;
  if (cell_recall(c, CELL_FIELD, read->table, name, &known)) return finish(c, known);
  ShapeCases found = is_name ? split_by_shape(c, read->table, name) : (ShapeCases){0};
  bool has_guessed = !is_name && guess_keyed_shape(c, read->table, name);
  if (is_reachable(c)) {
    Node *slot = find_slot(c, read->table, name);
    absent_if(c, read, test_word(c, slot, IF_LESS, 0));
    Cell cell = cell_of_field(c, read->table, name, slot);
    // The feedback covers all keys, and those that had no value were probably those that the shape
    // lacks. So this one needs no code for that case, which might inline an __index function.
    if (has_guessed && has_seen(c, SEEN_OWN)) {
      Context guarding = context_with_fallback(c, NULL);
      require(&guarding, test_word(c, cell_read_tag(c, &cell), IF_NOT_EQUAL, TAG_NIL),
              EXIT_NO_VALUE);
    }
    read_cell(c, read, cell);
  }
  for (ShapeCase *each = found.cases; each < found.cases + found.count; each++) {
    if (!path_resume(c, &each->paths)) continue;
    if (each->slot == SLOT_ABSENT) {
      path_jump(c, &read->absent);
    } else {
      read_cell(c, read, cell_of_field(c, read->table, name, node_word(c, each->slot)));
    }
  }
}

static void read_hashed_key(const Context *c, Read *read) {
  if (!is_reachable(c)) return;
  Node *slot = find_key(c, read->table, read->key);
  absent_if(c, read, test_word(c, slot, IF_LESS, 0));
  read_cell(c, read, cell_of_key(c, read->table, read->key, slot));
}

static void read_integer_key(const Context *c, Read *read) {
  Node *table = read->table, *key = read->key.payload, *index = node_with(c, IR_ADD, key, -1);
  Operand known;
  if (cell_recall(c, CELL_ITEM, table, index, &known)) return finish(c, known);
  Join outside = {0};
  Cell cell;
  if (find_item(c, table, key, has_seen(c, SEEN_INTEGER_KEY) ? &outside : NULL, &cell))
    read_cell(c, read, cell);
  if (!path_resume(c, &outside)) return;
  // The slots never have key 0. Where it is not found there, a zero cell must be ruled out.
  if (!has_seen(c, SEEN_ZERO_CELL) && has_seen(c, SEEN_NO_VALUE | SEEN_METATABLE)) {
    Join unseen = {0}, done = {0};
    branch_if_zero_cell(c, table, key, &unseen);
    path_jump(c, &done);
    if (path_resume(c, &unseen)) give_up(c, EXIT_HAS_VALUE);
    path_resume(c, &done);
  }
  read_hashed_key(c, read);
}

static void read_own(const Context *c, Read *read) {
  Opcode opcode = c->instruction.opcode;
  if (opcode == OP_GET_INDEX) return read_integer_key(c, read);
  if (opcode != OP_GET_TABLE) {
    require_tag(c, read->key, TAG_STRING);
    return read_string_key(c, read, true);
  }
  Join others = {0};
  Tag tag = known_tag(c, read->key.tag);
  if (has_seen(c, SEEN_ARRAY | SEEN_INTEGER_KEY) || tag == TAG_INTEGER) {
    Operand key = read->key;
    read->key = take_integer_key(c, key, &others);
    if (is_reachable(c)) read_integer_key(c, read);
    read->key = key;
  }
  if ((has_seen(c, SEEN_STRING_KEY) || tag == TAG_STRING) && path_resume(c, &others)) {
    if (path_branch_if_seen(c, has_seen(c, SEEN_OTHER_KEY), tag_is_not(c, read->key, TAG_STRING),
                            &others, EXIT_WRONG_TYPE))
      read_string_key(c, read, false);
  }
  if (!path_resume(c, &others)) return;
  // An object other than a string is found by its address. Any other key is left to a helper.
  path_branch(c, test_word(c, read->key.tag, IF_BELOW_EQUAL, TAG_STRING), &others);
  read_hashed_key(c, read);
  if (!path_resume(c, &others)) return;
  Node *bits = node_as_word(c, read->key.payload);
  read_by_helper(c, read, HELPER(c, TABLE_GET, read->table, bits, read->key.tag));
}

// ---- Through __index ----

// What a lookup cache has for a name. It keeps a callee id where a value has its tag, so that a
// method call needs no load to tell which function it has. For anything but a function that it
// names, the id is the tag.
typedef struct Inherited {
  Node *callee_id;
  Node *payload;
} Inherited;

static Inherited look_up_atom(const Context *c, Node *metatable, Node *name) {
  FactKey callee_id_key = {FACT_INHERITED_ID, 0, metatable, name};
  FactKey value_key = {FACT_INHERITED_PAYLOAD, 0, metatable, name};
  Inherited found = {fact_find(c, callee_id_key), fact_find(c, value_key)};
  if (found.callee_id && found.payload) return found;
  Node *index_name = node_symbol(c, SYMBOL_STRING, JOB_FIRST_EVENT + EVENT_INDEX);
  AliasSet aliases = ALIAS_LOOKUP | ALIAS_METATABLE | ALIAS_DICTIONARY | field_aliases(c, name) |
                     field_aliases(c, index_name);
  Node *entry = NODE(c, IR_LOOKUP, TYPE_WORD, metatable, name);
  found.payload = node_read(c, MEMBER(entry, LookupEntry, value), TYPE_WORD);
  found.callee_id = node_read(c, MEMBER(entry, LookupEntry, callee_id), TYPE_WORD);
  fact_add(c, callee_id_key, found.callee_id, aliases);
  fact_add(c, value_key, found.payload, aliases);
  return found;
}

// Turns the callee id back into a tag, by the range that it is in (model/callee_id.h).
static void finish_with_callee_id(const Context *c, Inherited found, bool may_be_nil) {
  Node *callee_id = found.callee_id;
  TagSet types = allows(c, MAY_TRUST_FEEDBACK) ? c->site->types : (TagSet)~0U;
  Test is_closure = test_word(c, callee_id, IF_ABOVE_EQUAL, CALLEE_FIRST_FUNCTION);
  if (ir_is_symbol(callee_id, SYMBOL_FUNCTION_ID)) path_assume(c, is_closure);
  Test is_builtin = test_word(c, callee_id, IF_ABOVE_EQUAL, CALLEE_FIRST_BUILTIN);
  Join others = {0};
  if (types & TAG_BIT(TAG_CLOSURE)) {
    if (types == TAG_BIT(TAG_CLOSURE)) {
      require_closure_id(c, callee_id, EXIT_WRONG_TYPE);
    } else {
      path_branch(c, test_negated(is_closure), &others);
    }
    fact_add(c, (FactKey){FACT_FUNCTION_ID, 0, found.payload, NULL}, callee_id, 0);
    finish(c, operand_tagged(c, TAG_CLOSURE, found.payload));
    if (!path_resume(c, &others)) return;
  }
  if (types & TAG_BIT(TAG_C_FUNCTION)) {
    Join is_c_function = {0};
    require(c, test_negated(is_closure), EXIT_WRONG_TYPE);
    path_branch(c, is_builtin, &is_c_function);
    path_branch_if_seen(c, types & ~(TAG_BIT(TAG_CLOSURE) | TAG_BIT(TAG_C_FUNCTION)),
                        test_word(c, callee_id, IF_NOT_EQUAL, TAG_C_FUNCTION), &others,
                        EXIT_WRONG_TYPE);
    path_resume(c, &is_c_function);
    finish(c, operand_tagged(c, TAG_C_FUNCTION, found.payload));
    if (!path_resume(c, &others)) return;
  }
  require(c, test_word(c, callee_id, IF_BELOW, TAG_UNRESOLVED), EXIT_METATABLE);
  Operand value = {callee_id, found.payload};
  if (!may_be_nil) require(c, tag_is_not(c, value, TAG_NIL), EXIT_NO_VALUE);
  finish(c, value);
}

void read_inherited(const Context *c, Node *metatable, Operand key, bool may_be_nil) {
  if (!is_reachable(c)) return;
  if (is_atom(c, key.payload)) {
    return finish_with_callee_id(c, look_up_atom(c, metatable, key.payload), may_be_nil);
  }
  Node *bits = node_as_word(c, key.payload);
  Operand found =
      operand_from_helper(c, HELPER(c, LOOKUP, node_isolate(c), metatable, bits, key.tag));
  require(c, tag_is_not(c, found, TAG_UNRESOLVED), EXIT_METATABLE);
  if (!may_be_nil) require(c, tag_is_not(c, found, TAG_NIL), EXIT_BAD_OPERAND);
  finish(c, found);
}

static void read_absent(const Context *c, Read *read) {
  if (!path_resume(c, &read->absent)) return;
  Node *metatable = table_metatable(c, read->table);
  Test has_none = test_word(c, metatable, IF_EQUAL, 0);
  Join none = {0};
  if (has_seen(c, SEEN_METATABLE)) {
    path_branch_if_seen(c, has_seen(c, SEEN_NO_VALUE), has_none, &none, EXIT_NO_VALUE);
    read_inherited(c, metatable, read->key, true);
  }
  if (!path_resume(c, &none)) return;
  require(c, has_none, EXIT_METATABLE);
  finish(c, operand_bare(c, TAG_NIL));
}

static void read_from_string(const Context *c, Operand key) {
  Node *metatable = metatable_of_type(c, LUA_TSTRING);
  require(c, test_word(c, metatable, IF_NOT_EQUAL, 0), EXIT_METATABLE);
  read_inherited(c, metatable, key, false);
}

static void read_from_userdata(const Context *c, Node *userdata, Operand key) {
  if (!is_reachable(c)) return;
  Node *metatable = userdata_metatable(c, userdata);
  require(c, test_word(c, metatable, IF_NOT_EQUAL, 0), EXIT_METATABLE);
  read_inherited(c, metatable, key, false);
}

void build_read(const Context *c, Operand receiver, Operand key) {
  Join others = {0};
  if (has_seen(c, SEEN_OWN | SEEN_NO_VALUE | SEEN_METATABLE)) {
    path_branch_if_seen(c, has_seen(c, SEEN_STRING | SEEN_USERDATA),
                        tag_is_not(c, receiver, TAG_TABLE), &others, EXIT_WRONG_TYPE);
    Read read = {receiver.payload, key, {0}};
    if (is_reachable(c)) read_own(c, &read);
    read_absent(c, &read);
  }
  if (has_seen(c, SEEN_USERDATA) && path_resume(c, &others)) {
    path_branch_if_seen(c, has_seen(c, SEEN_STRING), tag_is_not(c, receiver, TAG_USERDATA), &others,
                        EXIT_WRONG_TYPE);
    read_from_userdata(c, node_as_word(c, receiver.payload), key);
  }
  if (!path_resume(c, &others)) return;
  if (!has_seen(c, SEEN_STRING)) return give_up(c, EXIT_WRONG_TYPE);
  require_tag(c, receiver, TAG_STRING);
  read_from_string(c, key);
}

// ---- Raw access ----

// Sends the value in the cell, or nil if the slot is SLOT_ABSENT.
static void send_slot(const Context *c, Node *slot, Cell cell, Join *done) {
  Join absent = {0};
  path_branch(c, test_word(c, slot, IF_LESS, 0), &absent);
  path_send(c, cell_read(c, &cell), done);
  if (path_resume(c, &absent)) path_send(c, operand_bare(c, TAG_NIL), done);
}

Operand read_raw(const Context *c, Node *table, Operand key) {
  Join outside = {0}, done = {0};
  Tag tag = known_tag(c, key.tag);
  if (tag == TAG_STRING) {
    Node *slot = find_slot(c, table, key.payload);
    send_slot(c, slot, cell_of_field(c, table, key.payload, slot), &done);
  } else if (tag == TAG_INTEGER) {
    Node *index = node_with(c, IR_ADD, key.payload, -1);
    check_bounds(c, index, table_array_length(c, table), &outside);
    Cell cell = cell_of_item(c, table, index);
    path_send(c, cell_read(c, &cell), &done);
    Join is_zero = {0};
    if (path_resume(c, &outside)) {
      branch_if_zero_cell(c, table, key.payload, &is_zero);
      Node *slot = find_key(c, table, key);
      send_slot(c, slot, cell_of_key(c, table, key, slot), &done);
    }
    if (path_resume(c, &is_zero)) {
      cell = zero_cell_of(c, table);
      path_send(c, cell_read(c, &cell), &done);
    }
  } else {
    Node *bits = node_as_word(c, key.payload);
    return operand_from_helper(c, HELPER(c, TABLE_GET, table, bits, key.tag));
  }
  return path_receive(c, &done);
}

// Goes on if the first `length` cells of the array end in a nil, and otherwise sends that length.
static void send_if_border(const Context *c, Node *table, Node *length, Join *is_border) {
  Join has_no_gap = {0}, has_gap = {0};
  path_branch(c, test_word(c, length, IF_EQUAL, 0), &has_no_gap);
  Cell last = cell_of_item(c, table, node_with(c, IR_ADD, length, -1));
  path_branch_rarely(c, test_word(c, cell_read_tag(c, &last), IF_EQUAL, TAG_NIL), &has_gap);
  path_resume(c, &has_no_gap);
  path_send_word(c, length, is_border);
  path_resume(c, &has_gap);
}

// This is table_length(), with the trimming of the one nil that a pop leaves done inline. Trimming
// twice is the same as trimming once, so an exit may still go back to before it.
static Node *write_out_border(const Context *c, Node *table) {
  Join unclear = {0}, popped = {0}, done = {0};
  Node *length = table_array_length(c, table);
  path_branch_rarely(c, table_has_flag(c, table, TABLE_IS_SPARSE), &unclear);
  send_if_border(c, table, length, &done);
  if (is_reachable(c)) {
    send_if_border(c, table, node_with(c, IR_ADD, length, -1), &popped);
    path_jump(c, &unclear);
  }
  if (popped.paths) {
    Node *trimmed = path_receive_word(c, &popped);
    node_store(c, MEMBER(table, Table, array_length), trimmed, ALIAS_LENGTH);
    path_send_word(c, trimmed, &done);
  }
  if (path_resume(c, &unclear)) {
    Node *found = HELPER(c, TABLE_LENGTH, table);
    path_send_word(c, found, &done);
  }
  return path_receive_word(c, &done);
}

Node *table_border(const Context *c, Node *table) {
  FactKey key = {FACT_BORDER, 0, table, NULL};
  Node *border = fact_find(c, key);
  if (border) return border;
  border = allows(c, MAY_WRITE_OUT) ? write_out_border(c, table) : HELPER(c, TABLE_LENGTH, table);
  return fact_add(c, key, border, ALIAS_LENGTH | ALIAS_ITEM_TAG);
}

void build_length(const Context *c, Operand value) {
  Join others = {0};
  Tag tag = known_tag(c, value.tag);
  if (c->site->types & TAG_BIT(TAG_STRING) || tag == TAG_STRING) {
    path_branch_if_seen(c, c->site->types & (TAG_BIT(TAG_TABLE) | TAG_BIT(TAG_USERDATA)),
                        tag_is_not(c, value, TAG_STRING), &others, EXIT_WRONG_TYPE);
    finish(c, operand_tagged(c, TAG_INTEGER, string_length(c, value.payload)));
  }
  if (c->site->types & TAG_BIT(TAG_USERDATA) && path_resume(c, &others) &&
      path_branch_if_seen(c, c->site->types & TAG_BIT(TAG_TABLE),
                          tag_is_not(c, value, TAG_USERDATA), &others, EXIT_WRONG_TYPE)) {
    finish(c, operand_tagged(c, TAG_INTEGER, length_of_buffer(c, value)));
  }
  if (!path_resume(c, &others)) return;
  require_tag(c, value, TAG_TABLE);
  require_no_metamethod(c, value.payload, EVENT_LENGTH);
  finish(c, operand_tagged(c, TAG_INTEGER, table_border(c, value.payload)));
}
