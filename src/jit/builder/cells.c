// Finds the addresses of cells, gives each kind its alias classes, and builds loads and stores that
// make use of the facts and keep them true.
#include "jit/builder/cells.h"

Address cells_tag_address(const Context *c, Node *cells, Node *index) {
  return (Address){
      node_compute(c, IR_SUBTRACT, cells, index), NULL, 0, -1, sizeof(Tag), "cell.tag"};
}

static Cell cell_in(const Context *c, CellKind kind, Node *table, Node *key, Node *cells,
                    Node *index) {
  return (Cell){kind, table, key, cells_tag_address(c, cells, index),
                cells_payload_address(cells, index)};
}

Cell cell_of_field(const Context *c, Node *table, Node *name, Node *slot) {
  return cell_in(c, CELL_FIELD, table, name, table_slots(c, table), slot);
}

Cell cell_of_item(const Context *c, Node *table, Node *index) {
  return cell_in(c, CELL_ITEM, table, index, table_array(c, table), index);
}

// An integer key is filed under its index from 0, as in cell_of_item(), so what is known about it
// holds whether it is in the array or in the slots.
Cell cell_of_key(const Context *c, Node *table, Operand key, Node *slot) {
  bool is_integer = known_tag(c, key.tag) == TAG_INTEGER;
  Node *identity = is_integer ? node_with(c, IR_ADD, key.payload, -1) : key.payload;
  return cell_in(c, CELL_ITEM, table, identity, table_slots(c, table), slot);
}

// The _ENV of a shared function has no location, and stands for the running isolate's globals. This
// is upvalue_location() in IR.
static Node *environment_location(const Context *c, Node *upvalue, Node *location) {
  FactKey key = {FACT_LOCATION, 0, upvalue, NULL};
  Node *known = fact_find(c, key);
  if (known) return known;
  Join is_shared = {0}, done = {0};
  path_branch_rarely(c, test_word(c, location, IF_EQUAL, 0), &is_shared);
  path_send_word(c, location, &done);
  if (path_resume(c, &is_shared)) path_send_word(c, node_isolate_field(c, ISOLATE_GLOBALS), &done);
  return fact_add(c, key, path_receive_word(c, &done), ALIAS_UPVALUE_LOCATION);
}

Cell cell_of_upvalue(const Context *c, int index) {
  Node *upvalue = upvalue_of_function(c, index);
  Node *location = node_load(c, MEMBER(upvalue, Upvalue, location), ALIAS_UPVALUE_LOCATION);
  if (c->frame->function->may_be_environment[index])
    location = environment_location(c, upvalue, location);
  return (Cell){CELL_UPVALUE, upvalue, NULL, MEMBER(location, Value, tag),
                MEMBER(location, Value, as)};
}

bool is_atom(const Context *c, const Node *string) {
  return ir_is_symbol(string, SYMBOL_STRING) &&
         c->builder->job->strings.items[string->symbol.index].is_atom;
}

AliasSet field_aliases(const Context *c, const Node *name) {
  if (!is_atom(c, name)) return ALIAS_FIELDS;
  return aliases_of_name(name->symbol.index);
}

static AliasSet all_aliases(const Context *c, const Cell *cell) {
  if (cell->kind == CELL_FIELD) return field_aliases(c, cell->key);
  return cell->kind == CELL_ITEM ? ALIAS_ITEMS : ALIAS_UPVALUES;
}

static AliasSet tag_aliases(const Context *c, const Cell *cell) {
  return all_aliases(c, cell) & (ALIAS_FIELD_TAGS | ALIAS_ITEM_TAG | ALIAS_UPVALUE_TAG);
}

// The payloads of items and upvalues are classed by their tags, so that storing a float in one
// array leaves what is known about the integers of another. That is sound because a store that
// changes a tag changes all the classes, and one that does not cannot reach a cell with another.
static AliasSet payload_aliases(const Context *c, const Cell *cell, Tag tag) {
  AliasSet all = all_aliases(c, cell);
  if (cell->kind == CELL_FIELD || tag == TAG_UNKNOWN) return all & ~tag_aliases(c, cell);
  if (tag == TAG_INTEGER) return all & (ALIAS_ITEM_INTEGER | ALIAS_UPVALUE_INTEGER);
  if (tag == TAG_FLOAT) return all & (ALIAS_ITEM_FLOAT | ALIAS_UPVALUE_FLOAT);
  return all & (ALIAS_ITEM_OTHER | ALIAS_UPVALUE_OTHER);
}

static FactKey key_of(const Cell *cell, int part) {
  return (FactKey){part, cell->kind, cell->holder, cell->key};
}

// The payload that the facts give the cell, or NULL. The fact about the tag may have been dropped
// and the tag read again, and then a float node may not be paired with it; see Operand.
static Node *recall_payload(const Context *c, const Cell *cell, Node *tag) {
  Node *payload = fact_find(c, key_of(cell, FACT_PAYLOAD));
  return payload && known_tag(c, tag) != TAG_FLOAT ? node_as_word(c, payload) : payload;
}

bool cell_recall(const Context *c, CellKind kind, Node *holder, Node *key, Operand *value) {
  Cell cell = {.kind = kind, .holder = holder, .key = key};
  value->tag = fact_find(c, key_of(&cell, FACT_TAG));
  if (!value->tag || !ir_is_constant(value->tag) || value->tag->integer == TAG_NIL) return false;
  value->payload = recall_payload(c, &cell, value->tag);
  return value->payload != NULL;
}

void cell_assume_upvalue(const Context *c, Node *upvalue, Operand value) {
  Cell cell = {.kind = CELL_UPVALUE, .holder = upvalue};
  fact_add(c, key_of(&cell, FACT_TAG), value.tag, tag_aliases(c, &cell));
  fact_add(c, key_of(&cell, FACT_PAYLOAD), value.payload,
           payload_aliases(c, &cell, known_tag(c, value.tag)));
}

Node *cell_read_tag(const Context *c, const Cell *cell) {
  Node *known = fact_find(c, key_of(cell, FACT_TAG));
  if (known) return known;
  return node_read_for_fact(c, cell->tag, TYPE_WORD, key_of(cell, FACT_TAG), tag_aliases(c, cell));
}

Operand cell_read(const Context *c, const Cell *cell) {
  Operand value = {cell_read_tag(c, cell)};
  value.payload = recall_payload(c, cell, value.tag);
  if (!value.payload) {
    Tag tag = known_tag(c, value.tag);
    value.payload = node_read_for_fact(c, cell->payload, tag == TAG_FLOAT ? TYPE_FLOAT : TYPE_WORD,
                                       key_of(cell, FACT_PAYLOAD), payload_aliases(c, cell, tag));
  }
  return operand_refine(c, value);
}

void note_effect_on(const Context *c, const Node *holder) {
  const FrameState *frame_state = c->builder->state->frame_state;
  if (frame_state && holder->op == IR_ALLOCATE && holder->id >= frame_state->first_later_id) return;
  note_effect(c);
}

void write_barrier(const Context *c, Node *holder, Operand stored, const Cell *cell) {
  if (!may_be_object(c, stored.tag) || is_atom(c, stored.payload)) return;
  if (fact_find(c, (FactKey){FACT_IS_NEW, 0, holder, NULL})) return;
  Node *node = NODE(c, IR_BARRIER, TYPE_NONE, NULL, NULL, holder, stored.tag, stored.payload);
  if (cell && cell->kind != CELL_UPVALUE) node_set_address(c, node, cell->payload);
}

// `old_tag` is what the cell is known to hold, or NULL. Most stores keep the tag, and then it is
// not written and the facts about tags stay.
static void store(const Context *c, const Cell *cell, Operand value, const Node *old_tag) {
  value = operand_refine(c, value);
  Tag tag = known_tag(c, value.tag);
  bool keeps_tag = old_tag == value.tag;
  AliasSet payloads = payload_aliases(c, cell, tag);
  node_write_payload(c, cell->payload, value);
  if (!keeps_tag) node_write(c, cell->tag, value.tag);
  facts_forget(c, keeps_tag ? payloads : all_aliases(c, cell), cell->holder);
  if (!keeps_tag) fact_add(c, key_of(cell, FACT_TAG), value.tag, tag_aliases(c, cell));
  fact_add(c, key_of(cell, FACT_PAYLOAD), value.payload, payloads);
  write_barrier(c, cell->holder, value, cell);
  note_effect_on(c, cell->holder);
}

void cell_write(const Context *c, const Cell *cell, Operand value) {
  store(c, cell, value, fact_find(c, key_of(cell, FACT_TAG)));
}

void cell_fill(const Context *c, const Cell *cell, Operand value) { store(c, cell, value, NULL); }

// Two flags change more often than the others, and a fact about the others must outlast that. A
// lookup can set TABLE_IS_TYPE, so that is read anew unless a shared shape rules it out. Finding a
// border can clear TABLE_IS_SPARSE, so that has a fact of its own.
Test table_has_flag(const Context *c, Node *table, int flags) {
  Address address = MEMBER(table, Table, flags);
  if (flags & TABLE_IS_TYPE && !ir_is_symbol(table_shape(c, table), SYMBOL_SHAPE)) {
    return test_word(c, node_read(c, address, TYPE_WORD), IF_ANY_BIT, flags);
  }
  FactKey key = {FACT_SPARSENESS, 0, table, NULL};
  Node *all = flags & TABLE_IS_SPARSE ? fact_find(c, key) : node_load(c, address, ALIAS_FLAGS);
  if (!all) {
    all = node_read_for_fact(c, address, TYPE_WORD, key, ALIAS_FLAGS | ALIAS_SPARSENESS);
  }
  return test_word(c, all, IF_ANY_BIT, flags & ~TABLE_IS_TYPE);
}
