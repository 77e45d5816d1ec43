// Copies facts from one object to another that takes its place.
#include "jit/builder/carried_facts.h"

#include "jit/builder/paths.h"

static bool is_new_object(const Node *node) {
  return node->op == IR_ALLOCATE || node->op == IR_RENEW ||
         (node->op == IR_PHI && node->joins_new_objects);
}

// Whether the fact would mean the same of another object. One about an address inside this object
// would not, and nor would one that says the collector has not seen it.
static bool can_be_carried(const Fact *fact, const Node *object) {
  FactKey key = fact->key;
  if (key.a != object || (key.b && !ir_is_rematerialised(key.b))) return false;
  if (fact->result->op == IR_ADD && fact->result->inputs[0] == object) return false;
  return key.kind == IR_LOAD || key.kind == FACT_TAG || key.kind == FACT_PAYLOAD ||
         key.kind == FACT_C_MEMORY || key.kind == FACT_FUNCTION_ID;
}

// Whether the fact is about a field, and so is expected to differ from one object to the next.
static bool may_vary(const Fact *fact) {
  return fact->key.kind == FACT_PAYLOAD || fact->key.kind == FACT_C_MEMORY;
}

static FactKey key_for(const Fact *fact, Node *object) {
  return (FactKey){fact->key.kind, fact->key.detail, object, fact->key.b};
}

// The facts of the current path about `object`, restated for `other`.
static CarriedFacts restate(const Context *c, const Node *object, Node *other) {
  CarriedFacts carried = {other};
  const State *state = c->builder->state;
  for (int i = 0; i < state->fact_count; i++) {
    const Fact *fact = state->facts[i];
    if (!can_be_carried(fact, object)) continue;
    Node *result = fact_refine(c, fact->result);
    // A fact that a later one has replaced is still in the list.
    if (fact_find(c, fact->key) != result) continue;
    VECTOR_PUSH(c->builder->arena, carried.facts, {key_for(fact, other), result, fact->aliases});
  }
  return carried;
}

void carried_facts_assume(const Context *c, const CarriedFacts *carried) {
  for (int i = 0; i < carried->facts.count; i++) {
    const Fact *fact = &carried->facts.items[i];
    fact_add(c, fact->key, fact->result, fact->aliases);
  }
}

// Its first operand is the fact's result, and the others are itself until they are known.
static Node *new_field_phi(const Context *c, const Fact *fact, uint32_t input_count) {
  Node *phi = ir_new_node(c->builder->graph, IR_PHI, fact->result->type, input_count);
  for (uint32_t i = 0; i < input_count; i++) phi->inputs[i] = i ? phi : fact->result;
  return phi;
}

// Whether the fact holds of `object` on the current path, which is the one for that operand.
static bool take_operand(const Context *c, const Fact *fact, Node *object, uint32_t edge) {
  Node *result = fact_find(c, key_for(fact, object));
  if (!result || !may_vary(fact)) return result == fact->result;
  if (result->type != fact->result->type) return false;
  fact->result->inputs[edge] = result;
  return true;
}

static void mark_as_joining(const Context *c, Node *phi) {
  phi->joins_new_objects = true;
  c->builder->graph->carries_objects = true;
}

// ---- Joins ----

void carry_facts_at_join(const Context *c, State *paths, Block *block, Node *phi) {
  for (uint32_t i = 0; i < phi->input_count; i++) {
    if (!is_new_object(phi->inputs[i])) return;
  }
  mark_as_joining(c, phi);
  path_switch(c, paths);
  CarriedFacts carried = restate(c, phi->inputs[0], phi);
  int kept = 0;
  for (int i = 0; i < carried.facts.count; i++) {
    Fact fact = carried.facts.items[i];
    if (may_vary(&fact)) fact.result = new_field_phi(c, &fact, phi->input_count);
    bool holds = true;
    uint32_t edge = 1;
    for (State *path = paths->next; path && holds; path = path->next, edge++) {
      path_switch(c, path);
      holds = take_operand(c, &fact, phi->inputs[edge], edge);
      // The same place may be in another class here, as when an item has another type.
      fact.aliases |= fact_find_aliases(c, key_for(&fact, phi->inputs[edge]));
    }
    if (!holds) continue;
    if (may_vary(&fact)) VECTOR_PUSH(c->builder->arena, block->phis, fact.result);
    carried.facts.items[kept++] = fact;
  }
  carried.facts.count = kept;
  for (State *path = paths; path; path = path->next) {
    path_switch(c, path);
    carried_facts_assume(c, &carried);
  }
}

// ---- Loops ----

static bool is_about_header(const Fact *fact, const Node *other_result) {
  return fact->key.kind == IR_LOAD && other_result && !ir_is_rematerialised(other_result) &&
         !ir_is_rematerialised(fact->result);
}

static void prefer_earlier(const Context *c, Fact *fact, Node *earlier) {
  Node *result = fact_find(c, key_for(fact, earlier));
  if (!is_about_header(fact, result)) return;
  path_guard(c, (Test){IF_EQUAL, fact->result, result}, EXIT_METATABLE);
  fact->result = result;
}

CarriedFacts carry_facts_into_loop(const Context *c, Block *header, Node *phi, Node *earlier) {
  if (!is_new_object(phi->inputs[0])) return (CarriedFacts){0};
  mark_as_joining(c, phi);
  CarriedFacts carried = restate(c, phi->inputs[0], phi);
  for (int i = 0; i < carried.facts.count; i++) {
    Fact *fact = &carried.facts.items[i];
    if (earlier) prefer_earlier(c, fact, earlier);
    if (!may_vary(fact)) continue;
    fact->result = new_field_phi(c, fact, phi->input_count);
    VECTOR_PUSH(c->builder->arena, header->phis, fact->result);
  }
  return carried;
}

Likeness carried_facts_close(const Context *c, const CarriedFacts *carried) {
  Likeness likeness = OBJECTS_ALIKE;
  Node *object = carried->phi->inputs[1];
  for (int i = 0; i < carried->facts.count; i++) {
    const Fact *fact = &carried->facts.items[i];
    if (fact_find_aliases(c, key_for(fact, object)) & ~fact->aliases) return OBJECTS_UNLIKE;
    if (take_operand(c, fact, object, 1)) continue;
    Node *result = fact_find(c, key_for(fact, object));
    if (!is_about_header(fact, result)) return OBJECTS_UNLIKE;
    if (!ir_is_integer(test_value(c, (Test){IF_EQUAL, result, fact->result}), true)) {
      likeness = OBJECTS_PERHAPS_ALIKE;
    }
  }
  return likeness;
}

void renew_carried_object(const Context *c, int slot) {
  State *state = c->builder->state;
  Node *object = slot_at(state, slot)->payload;
  if (!object || !is_new_object(object)) return;
  Node *renewed = NODE(c, IR_RENEW, TYPE_WORD, object);
  renewed->reason = EXIT_HELPER_FAILED;
  renewed->frame_state = slots_frame_state(c, false);
  for (int index = -1; index < state->slot_end; index++) {
    if (slot_at(state, index)->payload == object) slot_at(state, index)->payload = renewed;
  }
  state->frame_state = NULL;
  CarriedFacts carried = restate(c, object, renewed);
  carried_facts_assume(c, &carried);
}
