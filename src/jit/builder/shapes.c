// Builds the guards and probes that find a key in a table's shape.
#include "jit/builder/shapes.h"

#include "jit/builder/arithmetic.h"
#include "jit/builder/cells.h"

static int slot_in_shape(const Context *c, uint32_t shape_index, const Node *name) {
  const JobShape *shape = &c->builder->job->shapes.items[shape_index];
  for (uint32_t slot = 0; slot < shape->count; slot++) {
    if (shape->keys[slot] == name->symbol.index) return (int)slot;
  }
  return SLOT_ABSENT;
}

// Finds or adds the case that this shape belongs to.
static Join *case_for(const Context *c, ShapeCases *found, uint32_t shape, const Node *name) {
  ShapeCase wanted = {.slot = slot_in_shape(c, shape, name), .transition = NO_SHAPE};
  for (int i = 0; i < c->site->count && wanted.slot == SLOT_ABSENT; i++) {
    if (c->site->shapes[i] == shape && c->site->transitions[i] != JOB_EMPTY_SHAPE) {
      wanted.transition = c->site->transitions[i];
    }
  }
  ShapeCase *each = found->cases;
  for (; each < found->cases + found->count; each++) {
    if (each->slot == wanted.slot && each->transition == wanted.transition) return &each->paths;
  }
  found->count++;
  *each = wanted;
  return &each->paths;
}

// Part of the key at a slot that the shape is known to have.
static Address key_address(Node *shape, int slot, size_t offset, uint8_t width,
                           const char *member) {
  size_t key_offset = offsetof(Shape, keys) + (size_t)slot * sizeof(Key);
  return (Address){shape, NULL, 0, (int32_t)(key_offset + offset), width, member};
}

static Address key_payload_address(Node *shape, int slot) {
  return key_address(shape, slot, offsetof(Key, as), sizeof(Payload), "Key.as");
}

// Sends the paths on which the shape has the name in `slot` to `paths`. This is
// shape_has_field_at(), and neither load can change, since a shared shape never does.
static void split_by_slot(const Context *c, Node *shape, Node *name, int slot, Join *paths,
                          bool has_others) {
  Join others = {0};
  Node *count = node_load(c, MEMBER(shape, Shape, field_count), 0);
  path_branch_if_seen(c, has_others, test_word(c, count, IF_BELOW_EQUAL, slot), &others,
                      EXIT_WRONG_SHAPE);
  Node *key = node_load(c, key_payload_address(shape, slot), 0);
  path_branch_if_seen(c, has_others, (Test){IF_NOT_EQUAL, key, name}, &others, EXIT_WRONG_SHAPE);
  path_jump(c, paths);
  path_resume(c, &others);
}

ShapeCases split_by_shape(const Context *c, Node *table, Node *name) {
  ShapeCases found = {0};
  if (!is_atom(c, name)) return found;
  Node *shape = table_shape(c, table);
  if (shape->op == IR_SYMBOL) {
    path_jump(c, case_for(c, &found, shape->symbol.index, name));
    return found;
  }
  bool has_others =
      has_seen(c, SEEN_DICTIONARY | SEEN_MANY_SHAPES) || !allows(c, MAY_TRUST_FEEDBACK);
  const uint16_t *shapes = c->site->shapes;
  int count = c->site->count, first = 0;
  int slot = count ? slot_in_shape(c, shapes[0], name) : SLOT_ABSENT;
  if (has_seen(c, SEEN_SAME_SLOT) && slot != SLOT_ABSENT) {
    // The shared guard serves the first shape too, unless that is frozen.
    first = !c->builder->job->shapes.items[shapes[0]].is_frozen;
    split_by_slot(c, shape, name, slot, case_for(c, &found, shapes[0], name),
                  first < count || has_others);
  }
  for (int i = first; i < count; i++) {
    Test is_it = {IF_EQUAL, shape, node_symbol(c, SYMBOL_SHAPE, shapes[i])};
    Join *paths = case_for(c, &found, shapes[i], name);
    if (i + 1 < count || has_others) {
      path_branch(c, is_it, paths);
    } else {
      require(c, is_it, EXIT_WRONG_SHAPE);
      path_jump(c, paths);
    }
  }
  return found;
}

bool guess_keyed_shape(const Context *c, Node *table, Node *key) {
  if (opcode_feedback(c->instruction.opcode) != FEEDBACK_KEY || !c->site->count ||
      !is_atom(c, key) || !allows(c, MAY_GUARD) || has_seen(c, SEEN_FAILURE)) {
    return false;
  }
  Node *shape = table_shape(c, table);
  if (shape->op == IR_SYMBOL) return true;
  Context guarding = context_with_fallback(c, NULL);
  require(&guarding, (Test){IF_EQUAL, shape, node_symbol(c, SYMBOL_SHAPE, c->site->shapes[0])},
          EXIT_WRONG_SHAPE);
  return true;
}

static Node *probe_string(const Context *c, Node *table, Node *string, bool is_to_fill) {
  Node *shape = table_shape(c, table);
  if (shape->op == IR_SYMBOL && is_atom(c, string))
    return node_word(c, slot_in_shape(c, shape->symbol.index, string));
  FactKey key = {IR_FIND_SLOT, is_to_fill, shape, string};
  Node *slot = fact_find(c, key);
  if (slot) return slot;
  slot = NODE(c, IR_FIND_SLOT, TYPE_WORD, shape, string);
  bool is_field_site = opcode_feedback(c->instruction.opcode) == FEEDBACK_FIELD;
  bool has_hint = is_field_site && string->op == IR_SYMBOL && has_seen(c, SEEN_DICTIONARY) &&
                  has_seen(c, SEEN_OWN) && !has_seen(c, SEEN_MANY_SHAPES);
  slot->likely_slot = has_hint ? c->site->dictionary_slot : -1;
  return fact_add(c, key, slot, ALIAS_DICTIONARY | (is_to_fill ? ALIAS_MARKS : 0));
}

Node *find_slot(const Context *c, Node *table, Node *string) {
  return probe_string(c, table, string, false);
}

Node *find_slot_to_fill(const Context *c, Node *table, Node *string) {
  return probe_string(c, table, string, true);
}

// The guard is shape_has_string_at().
Node *guess_slot(const Context *c, Node *table, Node *atom, int guess, ExitReason reason) {
  Node *shape = table_shape(c, table);
  FactKey key = {IR_FIND_SLOT, false, shape, atom};
  if (shape->op == IR_SYMBOL || fact_find(c, key)) return find_slot(c, table, atom);
  Node *count = node_read(c, MEMBER(shape, Shape, count), TYPE_WORD);
  require(c, test_word(c, count, IF_ABOVE, guess), reason);
  require(c, (Test){IF_EQUAL, node_read(c, key_payload_address(shape, guess), TYPE_WORD), atom},
          reason);
  // A key's tag is the low byte of its check.
  Address tag = key_address(shape, guess, offsetof(Key, check), sizeof(Tag), "Key.tag");
  require(c, test_word(c, node_read(c, tag, TYPE_WORD), IF_EQUAL, TAG_STRING), reason);
  return fact_add(c, key, node_word(c, guess), ALIAS_DICTIONARY);
}

Node *find_key(const Context *c, Node *table, Operand key) {
  Node *shape = table_shape(c, table);
  // A shape that the job names is a shared one, and has only strings for keys.
  if (shape->op == IR_SYMBOL) return node_word(c, SLOT_ABSENT);
  FactKey known = {IR_FIND_KEY, 0, shape, key.payload};
  Node *slot = fact_find(c, known);
  if (slot) return slot;
  slot = NODE(c, IR_FIND_KEY, TYPE_WORD, shape, key.payload, fact_refine(c, key.tag));
  return fact_add(c, known, slot, ALIAS_DICTIONARY);
}

Operand take_integer_key(const Context *c, Operand key, Join *others) {
  bool has_others = has_seen(c, SEEN_STRING_KEY | SEEN_OTHER_KEY);
  Join floats = {0}, done = {0};
  if (has_seen(c, SEEN_FLOAT_KEY)) path_branch(c, tag_is(c, key, TAG_FLOAT), &floats);
  path_branch_if_seen(c, has_others, tag_is_not(c, key, TAG_INTEGER), others, EXIT_WRONG_TYPE);
  if (!floats.paths) return key;
  if (is_reachable(c)) path_send_word(c, key.payload, &done);
  path_resume(c, &floats);
  Context trying = has_others ? context_with_fallback(c, others) : *c;
  path_send_word(c, float_as_integer(&trying, node_as_float(c, key.payload)), &done);
  return operand_tagged(c, TAG_INTEGER, path_receive_word(c, &done));
}

Node *metatable_events(const Context *c, Node *metatable) {
  return node_load(c, MEMBER(table_shape(c, metatable), Shape, events), ALIAS_DICTIONARY);
}

void require_no_metamethod(const Context *c, Node *table, Event event) {
  FactKey key = {FACT_LACKS_METAMETHOD, event, table, NULL};
  if (fact_find(c, key)) return;
  Join done = {0};
  Node *metatable = table_metatable(c, table);
  path_branch(c, test_word(c, metatable, IF_EQUAL, 0), &done);
  require(c, test_word(c, metatable_events(c, metatable), IF_NO_BIT, EVENT_BIT(event)),
          EXIT_METATABLE);
  path_resume(c, &done);
  fact_add(c, key, table, ALIAS_METATABLE | ALIAS_DICTIONARY);
}
