#include "jit/builder/cells.h"

Address cells_tag_address(Builder *b, Node *cells, Node *index) {
  return (Address){
      node_compute(b, IR_SUBTRACT, cells, index), NULL, 0, -1, sizeof(Tag), "cell.tag"};
}

static Cell cell_in(Builder *b, CellKind kind, Node *table, Node *key, Node *cells, Node *index) {
  return (Cell){kind, table, key, cells_tag_address(b, cells, index),
                cells_payload_address(cells, index)};
}

Cell cell_of_field(Builder *b, Node *table, Node *name, Node *slot) {
  return cell_in(b, CELL_FIELD, table, name, table_slots(b, table), slot);
}

Cell cell_of_item(Builder *b, Node *table, Node *index) {
  return cell_in(b, CELL_ITEM, table, index, table_array(b, table), index);
}

// An integer has the same facts whichever part it is in.
Cell cell_of_key(Builder *b, Node *table, Operand key, Node *slot) {
  bool is_integer = operand_known_tag(b, key) == TAG_INTEGER;
  Node *identity = is_integer ? node_with(b, IR_ADD, key.payload, -1) : key.payload;
  return cell_in(b, CELL_ITEM, table, identity, table_slots(b, table), slot);
}

// See upvalue_location().
static Node *environment_location(Builder *b, Node *upvalue, Node *location) {
  FactKey key = {FACT_LOCATION, 0, upvalue, NULL};
  Node *known = fact_find(b, key);
  if (known) return known;
  Join is_shared = {0}, done = {0};
  path_branch_rarely(b, test_word(b, location, IF_EQUAL, 0), &is_shared);
  path_send_word(b, location, &done);
  if (path_resume(b, &is_shared)) path_send_word(b, node_isolate_field(b, ISOLATE_GLOBALS), &done);
  return fact_add(b, key, path_receive(b, &done).tag, ALIAS_UPVALUE_LOCATION);
}

Cell cell_of_upvalue(Builder *b, int index) {
  Node *upvalue = node_load(b, upvalue_address(slot_payload(b, b->frame->base - 1), index), 0);
  Node *location = node_load(b, MEMBER(upvalue, Upvalue, location), ALIAS_UPVALUE_LOCATION);
  if (b->frame->function->may_be_environment[index])
    location = environment_location(b, upvalue, location);
  return (Cell){CELL_UPVALUE, upvalue, NULL, MEMBER(location, Value, tag),
                MEMBER(location, Value, as)};
}

bool is_atom(const Builder *b, const Node *string) {
  return ir_is_symbol(string, SYMBOL_STRING) && b->job->strings.items[string->symbol.index].is_atom;
}

AliasSet field_aliases(const Builder *b, const Node *name) {
  if (!is_atom(b, name)) return ALIAS_FIELDS;
  return (AliasSet)3 << (ALIAS_FIRST_FIELD + 2 * (name->symbol.index % ALIAS_FIELD_GROUPS));
}

static AliasSet all_aliases(const Builder *b, const Cell *cell) {
  if (cell->kind == CELL_FIELD) return field_aliases(b, cell->key);
  return cell->kind == CELL_ITEM ? ALIAS_ITEMS : ALIAS_UPVALUES;
}

static AliasSet tag_aliases(const Builder *b, const Cell *cell) {
  AliasSet all = all_aliases(b, cell), every_other = UINT64_MAX / 3;
  _Static_assert(ALIAS_FIRST_FIELD % 2 == 0, "the tags of fields have the even bits");
  return cell->kind == CELL_FIELD ? all & every_other : all & -all;
}

// A store that leaves a tag as it was cannot reach a cell that is known to have another.
static AliasSet payload_aliases(const Builder *b, const Cell *cell, Tag tag) {
  AliasSet tags = tag_aliases(b, cell);
  if (cell->kind == CELL_FIELD || tag == TAG_UNRESOLVED) return all_aliases(b, cell) & ~tags;
  return tags << (tag == TAG_INTEGER ? 1 : tag == TAG_FLOAT ? 2 : 3);
}

static FactKey key_of(const Cell *cell, int part) {
  return (FactKey){part, cell->kind, cell->holder, cell->key};
}

bool cell_recall(Builder *b, CellKind kind, Node *holder, Node *key, Operand *value) {
  Cell cell = {.kind = kind, .holder = holder, .key = key};
  value->tag = fact_find(b, key_of(&cell, FACT_TAG));
  if (!value->tag || !ir_is_constant(value->tag) || value->tag->integer == TAG_NIL) return false;
  value->payload = fact_find(b, key_of(&cell, FACT_PAYLOAD));
  return value->payload != NULL;
}

Node *cell_read_tag(Builder *b, const Cell *cell) {
  Node *known = fact_find(b, key_of(cell, FACT_TAG));
  if (known) return known;
  Node *tag = node_read(b, cell->tag, TYPE_WORD);
  return fact_add(b, key_of(cell, FACT_TAG), tag, tag_aliases(b, cell));
}

Operand cell_read(Builder *b, const Cell *cell) {
  Operand value = {cell_read_tag(b, cell), fact_find(b, key_of(cell, FACT_PAYLOAD))};
  if (!value.payload) {
    Tag tag = operand_known_tag(b, value);
    value.payload = node_read(b, cell->payload, tag == TAG_FLOAT ? TYPE_FLOAT : TYPE_WORD);
    fact_add(b, key_of(cell, FACT_PAYLOAD), value.payload, payload_aliases(b, cell, tag));
  }
  return operand_refine(b, value);
}

void note_effect_on(Builder *b, const Node *holder) {
  const FrameState *frame_state = b->state->frame_state;
  if (frame_state && holder->op == IR_ALLOCATE && holder->id >= frame_state->first_later_id) return;
  note_effect(b);
}

void write_barrier(Builder *b, Node *holder, Operand stored, const Cell *cell) {
  if (!tag_is_object(operand_known_tag(b, stored)) || is_atom(b, stored.payload)) return;
  if (fact_find(b, (FactKey){FACT_IS_NEW, 0, holder, NULL})) return;
  Node *node = NODE(b, IR_BARRIER, TYPE_NONE, NULL, NULL, holder, stored.tag, stored.payload);
  if (cell && cell->kind != CELL_UPVALUE) node_set_address(b, node, cell->payload);
}

static void store(Builder *b, const Cell *cell, Operand value, const Node *old_tag) {
  value = operand_refine(b, value);
  Tag tag = operand_known_tag(b, value);
  bool keeps_tag = old_tag == value.tag;
  AliasSet payloads = payload_aliases(b, cell, tag);
  node_write_payload(b, cell->payload, value);
  if (!keeps_tag) node_write(b, cell->tag, value.tag);
  facts_forget(b, keeps_tag ? payloads : all_aliases(b, cell), cell->holder);
  if (!keeps_tag) fact_add(b, key_of(cell, FACT_TAG), value.tag, tag_aliases(b, cell));
  fact_add(b, key_of(cell, FACT_PAYLOAD), value.payload, payloads);
  write_barrier(b, cell->holder, value, cell);
  note_effect_on(b, cell->holder);
}

void cell_write(Builder *b, const Cell *cell, Operand value) {
  store(b, cell, value, fact_find(b, key_of(cell, FACT_TAG)));
}

void cell_fill(Builder *b, const Cell *cell, Operand value) { store(b, cell, value, NULL); }

// Two flags change more often than the others, and a fact about the others must outlast that. A
// lookup can set TABLE_IS_TYPE, so that is read anew unless a shared shape rules it out. Finding a
// border can clear TABLE_IS_SPARSE, so that has a fact of its own.
Test table_has_flag(Builder *b, Node *table, int flags) {
  Address address = MEMBER(table, Table, flags);
  if (flags & TABLE_IS_TYPE && !ir_is_symbol(table_shape(b, table), SYMBOL_SHAPE)) {
    return test_word(b, node_read(b, address, TYPE_WORD), IF_ANY_BIT, flags);
  }
  FactKey key = {FACT_SPARSENESS, 0, table, NULL};
  Node *all = flags & TABLE_IS_SPARSE ? fact_find(b, key) : node_load(b, address, ALIAS_FLAGS);
  if (!all) {
    all = fact_add(b, key, node_read(b, address, TYPE_WORD), ALIAS_FLAGS | ALIAS_SPARSENESS);
  }
  return test_word(b, all, IF_ANY_BIT, flags & ~TABLE_IS_TYPE);
}
