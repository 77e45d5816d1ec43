// Finding out what keys a table has.
#include "jit/builder/instructions.h"

static int slot_in_shape(const Builder *b, uint32_t shape_index, const Node *name) {
  const JobShape *shape = &b->job->shapes.items[shape_index];
  for (uint32_t slot = 0; slot < shape->count; slot++) {
    if (shape->keys[slot] == name->symbol.index) return (int)slot;
  }
  return SLOT_ABSENT;
}

static Join *case_for(const Builder *b, ShapeCases *found, uint32_t shape, const Node *name) {
  ShapeCase wanted = {.slot = slot_in_shape(b, shape, name), .transition = NO_SHAPE};
  for (int i = 0; i < b->site.count && wanted.slot == SLOT_ABSENT; i++) {
    if (b->site.shapes[i] == shape && b->site.transitions[i] != JOB_EMPTY_SHAPE) {
      wanted.transition = b->site.transitions[i];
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

ShapeCases split_by_shape(Builder *b, Node *table, Node *name) {
  ShapeCases found = {0};
  if (!is_atom(b, name)) return found;
  Node *shape = table_shape(b, table);
  if (shape->op == IR_SYMBOL) {
    path_jump(b, case_for(b, &found, shape->symbol.index, name));
    return found;
  }
  bool has_others = has_seen(b, SEEN_DICTIONARY | SEEN_MANY_SHAPES) || b->fallback;
  for (int i = 0; i < b->site.count; i++) {
    Test is_it = {IF_EQUAL, shape, node_symbol(b, SYMBOL_SHAPE, b->site.shapes[i])};
    Join *paths = case_for(b, &found, b->site.shapes[i], name);
    if (i + 1 < b->site.count || has_others) {
      path_branch(b, is_it, paths);
    } else {
      require(b, is_it, EXIT_WRONG_SHAPE);
      path_jump(b, paths);
    }
  }
  return found;
}

Node *find_slot(Builder *b, Node *table, Node *string) {
  Node *shape = table_shape(b, table);
  FactKey key = {IR_FIND_SLOT, 0, shape, string};
  Node *slot = fact_find(b, key);
  if (slot) return slot;
  slot = NODE(b, IR_FIND_SLOT, TYPE_WORD, shape, string);
  bool has_hint = string->op == IR_SYMBOL && has_seen(b, SEEN_DICTIONARY) &&
                  has_seen(b, SEEN_OWN) && !has_seen(b, SEEN_MANY_SHAPES);
  slot->offset = has_hint ? b->site.dictionary_slot : -1;
  return fact_add(b, key, slot, ALIAS_DICTIONARY);
}

Node *find_key(Builder *b, Node *table, Operand key) {
  Node *shape = table_shape(b, table);
  if (shape->op == IR_SYMBOL) return node_word(b, SLOT_ABSENT);
  FactKey known = {IR_FIND_KEY, 0, shape, key.payload};
  Node *slot = fact_find(b, known);
  if (slot) return slot;
  slot = NODE(b, IR_FIND_KEY, TYPE_WORD, shape, key.payload, fact_refine(b, key.tag));
  return fact_add(b, known, slot, ALIAS_DICTIONARY);
}

Node *metatable_events(Builder *b, Node *metatable) {
  return node_load(b, MEMBER(table_shape(b, metatable), Shape, events), ALIAS_DICTIONARY);
}

void require_no_metamethod(Builder *b, Node *table, Event event) {
  FactKey key = {FACT_LACKS_METAMETHOD, event, table, NULL};
  if (fact_find(b, key)) return;
  Join done = {0};
  Node *metatable = table_metatable(b, table);
  path_branch(b, test_word(b, metatable, IF_EQUAL, 0), &done);
  require(b, test_word(b, metatable_events(b, metatable), IF_NO_BIT, EVENT_BIT(event)),
          EXIT_METATABLE);
  path_resume(b, &done);
  fact_add(b, key, table, ALIAS_METATABLE | ALIAS_DICTIONARY);
}
