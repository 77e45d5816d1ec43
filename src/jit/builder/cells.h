// A cell is a place in the heap that holds a Lua value: a table's field, which has a string for its
// key; a table's item, which has any other key; or an upvalue. This file reads and writes cells,
// and the headers of the tables that have them.
//
// What is known about a cell is filed under its holder and its key, and not under its address. So
// the builder still knows `t.x` after `t` has grown and its slots have moved.
#pragma once

#include "jit/builder/paths.h"

typedef enum { CELL_FIELD, CELL_ITEM, CELL_UPVALUE } CellKind;

typedef struct Cell {
  CellKind kind;
  Node *holder;  // the table or the upvalue
  Node *key;     // a string, an index from 0, the payload of another key, or NULL for an upvalue
  Address tag;
  Address payload;
} Cell;

// `slot` is that of `name` in the table's shape.
Cell cell_of_field(const Context *c, Node *table, Node *name, Node *slot);

// `index` is below the table's array length.
Cell cell_of_item(const Context *c, Node *table, Node *index);

// `slot` is what find_key() gave.
Cell cell_of_key(const Context *c, Node *table, Operand key, Node *slot);

// An upvalue of the current function.
Cell cell_of_upvalue(const Context *c, int index);

static inline Address upvalue_address(Node *closure, int index) {
  size_t offset = offsetof(Closure, upvalues) + (size_t)index * sizeof(Upvalue *);
  return (Address){closure, NULL, 0, (int32_t)offset, sizeof(Upvalue *), "Closure.upvalues"};
}

// The current function's Upvalue with this index.
static inline Node *upvalue_of_function(const Context *c, int index) {
  return node_load(c, upvalue_address(slot_payload(c, c->frame->base - 1), index), 0);
}

// The two parts of a value in a table's array or slots. Payloads go up from `cells`, and tags go
// down from it; see model/table.h.
Address cells_tag_address(const Context *c, Node *cells, Node *index);
static inline Address cells_payload_address(Node *cells, Node *index) {
  return (Address){cells, index, 3, 0, sizeof(Payload), "cell.payload"};
}

// Whether the facts alone give the holder a value other than nil for the key. It loads nothing.
bool cell_recall(const Context *c, CellKind kind, Node *holder, Node *key, Operand *value);

// Records what a new upvalue holds.
void cell_assume_upvalue(const Context *c, Node *upvalue, Operand value);

// Each reads memory only if it must. Check the tag first, so that a float is loaded as one.
Node *cell_read_tag(const Context *c, const Cell *cell);
Operand cell_read(const Context *c, const Cell *cell);

// Stores, with the write barrier.
void cell_write(const Context *c, const Cell *cell, Operand value);

// The same for a cell that the table has only just gained, whose memory may hold anything.
void cell_fill(const Context *c, const Cell *cell, Operand value);

// The alias classes of the fields that `name` could be.
AliasSet field_aliases(const Context *c, const Node *name);

// Whether the node is a constant string that is an atom. Two different atoms are never equal.
bool is_atom(const Context *c, const Node *string);

// note_effect() for a store into `holder`. If that object was made since the current frame state,
// the store does not count: an exit resumes before the allocation, and the interpreter makes
// another.
void note_effect_on(const Context *c, const Node *holder);

// Tells the collector that `holder` now refers to `stored`, unless it cannot need to know. `cell`
// is where, or NULL if the value is not in a cell.
void write_barrier(const Context *c, Node *holder, Operand stored, const Cell *cell);

static inline Node *string_length(const Context *c, Node *string) {
  if (!ir_is_symbol(string, SYMBOL_STRING)) return node_load(c, MEMBER(string, String, length), 0);
  return node_word(c, (int64_t)c->builder->job->strings.items[string->symbol.index].length);
}

// A constant is always flat.
static inline Test test_is_view(const Context *c, Node *string) {
  bool is_constant = ir_is_symbol(string, SYMBOL_STRING);
  Node *kind =
      is_constant ? node_word(c, KIND_STRING) : node_load(c, MEMBER(string, Object, kind), 0);
  return test_word(c, kind, IF_EQUAL, KIND_STRING_VIEW);
}

// The metatable that all values of a type share, or 0. `type` is a LUA_T constant.
static inline Node *metatable_of_type(const Context *c, int type) {
  Node *metatables = node_isolate_field(c, ISOLATE_METATABLES);
  return node_load(c, (Address){metatables, NULL, 0, type * (int)sizeof(Table *), sizeof(Table *)},
                   0);
}

// ---- A table's header ----

static inline Node *table_shape(const Context *c, Node *table) {
  return node_load(c, MEMBER(table, Table, shape), ALIAS_SHAPE | ALIAS_FORWARDING);
}
static inline void table_set_shape(const Context *c, Node *table, uint32_t shape_index) {
  node_store(c, MEMBER(table, Table, shape), node_symbol(c, SYMBOL_SHAPE, shape_index),
             ALIAS_SHAPE | ALIAS_FORWARDING);
}
static inline Node *table_slots(const Context *c, Node *table) {
  return node_load(c, MEMBER(table, Table, slots), ALIAS_SLOTS);
}
static inline Node *table_array(const Context *c, Node *table) {
  return node_load(c, MEMBER(table, Table, array), ALIAS_ARRAY);
}
static inline Node *table_array_length(const Context *c, Node *table) {
  return node_load(c, MEMBER(table, Table, array_length), ALIAS_LENGTH);
}
static inline Node *table_metatable(const Context *c, Node *table) {
  return node_load(c, MEMBER(table, Table, metatable), ALIAS_METATABLE);
}

static inline Node *userdata_metatable(const Context *c, Node *userdata) {
  return node_load(c, MEMBER(userdata, Userdata, metatable), ALIAS_METATABLE);
}

// The test of whether the table has any of these TABLE_ flags.
Test table_has_flag(const Context *c, Node *table, int flags);
