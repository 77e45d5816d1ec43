// Builds `getmetatable` and `setmetatable`. Where the metatable is a constructor's {__index =
// Class} that nothing else refers to, the object gets a stand-in instead (heap/stand_ins.h). The
// constructor's table is then unused, and jit/sinking.c removes it.
#include "jit/builder/metatables.h"

#include "jit/builder/cells.h"
#include "jit/builder/shapes.h"

// Only the ordinary function can replace a stand-in, or the metatable of a blank, with one that the
// program may see.
void inline_getmetatable(const Context *c, const DirectCall *direct) {
  Operand value = direct->arguments[0];
  Join none = {0}, others = {0};
  if (path_branch(c, tag_is_not(c, value, TAG_TABLE), &others)) {
    Node *metatable = table_metatable(c, value.payload);
    path_branch(c, test_word(c, metatable, IF_EQUAL, 0), &none);
    direct_require(c, direct,
                   test_negated(table_has_flag(c, metatable, TABLE_IS_STAND_IN | TABLE_IS_BLANK)));
    Test is_masked =
        test_word(c, metatable_events(c, metatable), IF_ANY_BIT, EVENT_BIT(EVENT_METATABLE));
    // A table that is known to be one may be new, and passing it to a helper would make it escape.
    if (others.paths) path_branch_rarely(c, is_masked, &others);
    direct_require(c, direct, test_negated(is_masked));
    give_value(c, direct, operand_tagged(c, TAG_TABLE, metatable));
  }
  if (path_resume(c, &none)) give_value(c, direct, operand_bare(c, TAG_NIL));
  if (!path_resume(c, &others)) return;
  Node *bits = node_as_word(c, value.payload);
  Node *found = HELPER(c, GET_METATABLE, node_isolate(c), bits, value.tag);
  give_value(c, direct, operand_from_helper(c, found));
}

// ---- Tables that nothing refers to ----

// Whether `node` may put the address of `table` anywhere, or pass it to anything. An ADD gives an
// address inside the table, which no value holds.
static bool may_leak(const Node *node, const Node *table) {
  if (node->op == IR_GUARD || node->op == IR_BRANCH || node->op == IR_ADD) return false;
  bool is_access = node->op == IR_LOAD || node->op == IR_STORE;
  for (uint32_t i = is_access; i < node->input_count; i++) {
    if (node->inputs[i] == table) return true;
  }
  return false;
}

static bool block_may_leak(const Block *block, const Node *table) {
  // The phis of a loop's header may not have all their operands yet.
  bool may = block_is_loop_header(block);
  for (int i = 0; i < block->phis.count && !may; i++) may = may_leak(block->phis.items[i], table);
  for (const Node *node = block->first; node && !may; node = node->next)
    may = may_leak(node, table);
  return may;
}

// Whether `table` is new, and the slot `only_slot` is the one place that has ever referred to it.
// An exit may have it in other slots, but the interpreter then goes on with a table of its own.
static bool is_unshared(const Context *c, const Node *table, int only_slot) {
  enum { NODE_DISTANCE_LIMIT = 256 };
  const Graph *graph = c->builder->graph;
  if (table->op != IR_ALLOCATE || graph->node_count - table->id > NODE_DISTANCE_LIMIT) return false;
  State *state = c->builder->state;
  for (int slot = -1; slot < state->slot_end; slot++) {
    if ((slot_at(state, slot)->payload == table) != (slot == only_slot)) return false;
  }
  // Its uses are in the rest of its own block, and in the blocks that were placed after that.
  const Node *last = table;
  while (last->next) {
    last = last->next;
    if (may_leak(last, table)) return false;
  }
  for (int i = graph->blocks.count - 1; i >= 0; i--) {
    const Block *block = graph->blocks.items[i];
    if (block->last == last) return true;
    if (block_may_leak(block, table)) break;
  }
  return false;
}

// Whether the facts say that the table has the key __index and nothing else, not even a metatable.
static bool has_only_index(const Context *c, Node *table) {
  const Node *shape = table_shape(c, table);
  return ir_is_symbol(shape, SYMBOL_SHAPE) &&
         job_shape_is_only_index(&c->builder->job->shapes.items[shape->symbol.index]) &&
         ir_is_integer(node_load(c, MEMBER(table, Table, flags), ALIAS_FLAGS), 0) &&
         ir_is_integer(table_array_length(c, table), 0) &&
         ir_is_integer(table_metatable(c, table), 0);
}

// The metatable to set in place of the call's second argument, which may be that one itself.
static Node *choose_metatable(const Context *c, const DirectCall *direct) {
  Node *written = direct->arguments[1].payload;
  if (!is_reachable(c) || !is_unshared(c, written, direct->call->slot + 2) ||
      !has_only_index(c, written)) {
    return written;
  }
  Node *name = node_symbol(c, SYMBOL_STRING, JOB_FIRST_EVENT + EVENT_INDEX);
  Cell cell = cell_of_field(c, written, name, node_word(c, 0));
  Operand index = cell_read(c, &cell);
  Tag tag = known_tag(c, index.tag);
  if (tag != TAG_TABLE && tag != TAG_UNKNOWN) return written;
  Node *stand_in = NODE(c, IR_STAND_IN, TYPE_WORD, index.payload, index.tag);
  require(c, test_word(c, stand_in, IF_NOT_EQUAL, 0), EXIT_HELPER_FAILED);
  return stand_in;
}

// The VM has to be told if a guarded table changes, and if any table may have gained a finalizer.
void inline_setmetatable(const Context *c, const DirectCall *direct) {
  Node *table = direct->arguments[0].payload;
  require_no_metamethod(c, table, EVENT_METATABLE);
  direct_require(c, direct, test_negated(table_has_flag(c, table, TABLE_IS_GUARDED)));
  Node *metatable = choose_metatable(c, direct);
  if (metatable == direct->arguments[1].payload) {
    Node *events = metatable_events(c, metatable);
    direct_require(c, direct, test_word(c, events, IF_NO_BIT, EVENT_BIT(EVENT_GC)));
  }
  Operand stored = operand_tagged(c, TAG_TABLE, metatable);
  node_write_payload(c, MEMBER(table, Table, metatable), stored);
  facts_forget(c, ALIAS_METATABLE, table);
  node_assume(c, MEMBER(table, Table, metatable), metatable, ALIAS_METATABLE);
  path_assume(c, test_word(c, metatable, IF_NOT_EQUAL, 0));
  write_barrier(c, table, stored, NULL);
  note_effect_on(c, table);
  give_unboxed(c, direct, table);
}
