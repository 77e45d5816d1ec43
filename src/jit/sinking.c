// There are two walks over the graph. The first finds which allocations escape, and the second
// removes the others. Each collects an object's stores as it goes, so at an exit the list holds
// just those that came before it.
#include "jit/sinking.h"

#include "jit/carried_objects.h"

typedef struct FieldStore {
  Node *node;
  const Block *block;
} FieldStore;

// An allocation, which is removed unless it turns out to escape.
typedef struct Candidate {
  Node *allocation;
  const Block *block;
  bool escapes;
  VECTOR(FieldStore) stores;  // into the object, as far as the current walk has come
} Candidate;

typedef struct Sinker {
  Graph *graph;
  Candidate **candidates;  // by node id
  Dominators dominators;
  int scratch_slot;                 // the first stack slot that no frame uses
  VECTOR(const Candidate *) found;  // in the graph's order
  int escaped_count;                // so many of the first of those are known to escape
} Sinker;

// The allocation that `node` is or points into, or NULL. A small table's slots and array are inside
// it, and their addresses are the table's plus a constant.
static Candidate *candidate_of(const Sinker *s, const Node *node) {
  if (node && node->op == IR_ADD && ir_is_constant(node->inputs[1])) node = node->inputs[0];
  return node && node->op == IR_ALLOCATE ? s->candidates[node->id] : NULL;
}

// The same, if that allocation is to be removed.
static Candidate *sunk(const Sinker *s, const Node *node) {
  Candidate *candidate = candidate_of(s, node);
  return candidate && !candidate->escapes ? candidate : NULL;
}

static void escape(const Sinker *s, const Node *node) {
  Candidate *candidate = candidate_of(s, node);
  assert(!candidate || !candidate->allocation->stands_for_phi);
  if (candidate) candidate->escapes = true;
}

// ---- What escapes ----

// A recipe has no conditions, so each earlier store must have run on every path to `block`.
static bool stores_have_run(const Sinker *s, const Candidate *candidate, const Block *block) {
  for (int i = 0; i < candidate->stores.count; i++) {
    if (!dominates(s->dominators, candidate->stores.items[i].block, block)) return false;
  }
  return true;
}

// An object escapes through an exit that could not materialise it, which is so if:
//   - the top of the stack is variable, or too few slots are left, so there are no scratch slots;
//   - the slot's tag word is not a constant, from which nil_with_link() could make a nil;
//   - what the object holds depends on the path that was taken;
//   - the slot has an address inside the object, as a number.
//
// A poll may come back. The object that it has made is then garbage, which has served to show the
// collector what the removed one holds.
static void examine_exit(const Sinker *s, const Node *node, const Block *block) {
  const FrameState *frame_state = node->frame_state;
  Node *const *values = frame_state->values;
  int scratch_count = 0;
  for (size_t i = 0; i < frame_state->slot_count; i++) {
    const Candidate *candidate = candidate_of(s, values[2 * i + 1]);
    if (candidate) scratch_count += candidate->stores.count;
  }
  bool has_room =
      !values[2 * frame_state->slot_count] && s->scratch_slot + scratch_count <= SLOT_LIMIT;
  for (size_t i = 0; i < frame_state->slot_count && scratch_count; i++) {
    const Node *tag = values[2 * i], *payload = values[2 * i + 1];
    Candidate *candidate = candidate_of(s, payload);
    // The last test climbs from here to the allocation, which may be the whole function away.
    if (!candidate || candidate->escapes || candidate->allocation->stands_for_phi) continue;
    candidate->escapes = !has_room || (tag && !ir_is_constant(tag)) ||
                         payload != candidate->allocation || !stores_have_run(s, candidate, block);
  }
}

static void examine(Sinker *s, Node *node, const Block *block) {
  if (node->op == IR_ALLOCATE) {
    s->candidates[node->id] = ARENA_NEW(s->graph->arena, Candidate, 1);
    *s->candidates[node->id] = (Candidate){.allocation = node, .block = block};
    VECTOR_PUSH(s->graph->arena, s->found, s->candidates[node->id]);
  }
  // Most objects escape soon, and then there is nothing to find out until the next allocation.
  while (s->escaped_count < s->found.count && s->found.items[s->escaped_count]->escapes) {
    s->escaped_count++;
  }
  if (s->escaped_count == s->found.count) return;
  if (ir_frame_state(node)) examine_exit(s, node, block);
  if (candidate_of(s, node) || ir_is_null_check(node)) return;
  Candidate *holder =
      node->op == IR_STORE && !node->inputs[1] ? candidate_of(s, node->inputs[0]) : NULL;
  if (!holder) {
    for (uint32_t i = 0; i < node->input_count; i++) escape(s, node->inputs[i]);
    return;
  }
  // An object may hold addresses inside itself, but any other that it holds escapes.
  const Node *value = node->inputs[2];
  if (value->op != IR_ADD || candidate_of(s, value) != holder) escape(s, value);
  // A store in a loop would reach, through the next iteration, the exits that come before it.
  holder->escapes |= block->loop != holder->block->loop;
  VECTOR_PUSH(s->graph->arena, holder->stores, {node, block});
}

// ---- Rewriting ----

// The parts of a frame state, as they are being rebuilt.
typedef struct Rewrite {
  VECTOR(int16_t) indexes;
  VECTOR(Node *) slots;  // tags and payloads
  VECTOR(RecipeStep) steps;
  VECTOR(Node *) step_values;
  int scratch_end;  // the next scratch slot
} Rewrite;

static void add_slot(Arena *arena, Rewrite *r, int index, Node *tag, Node *payload) {
  VECTOR_PUSH(arena, r->indexes, (int16_t)index);
  VECTOR_PUSH(arena, r->slots, tag);
  VECTOR_PUSH(arena, r->slots, payload);
}

static void add_step(Arena *arena, Rewrite *r, RecipeStep step, Node *value) {
  VECTOR_PUSH(arena, r->steps, step);
  VECTOR_PUSH(arena, r->step_values, value);
}

static bool is_overwritten(const Candidate *candidate, int index) {
  const Node *store = candidate->stores.items[index].node;
  for (int i = index + 1; i < candidate->stores.count; i++) {
    const Node *later = candidate->stores.items[i].node;
    if (later->offset == store->offset && later->width == store->width) return true;
  }
  return false;
}

// Adds the steps that allocate the object and repeat the last store to each of its fields.
static void describe_object(const Sinker *s, Rewrite *r, const Candidate *candidate) {
  Arena *arena = s->graph->arena;
  const Node *allocation = candidate->allocation;
  add_step(arena, r,
           (RecipeStep){RECIPE_OBJECT, .object_kind = (uint8_t)allocation->object_kind,
                        .size_bytes = (uint16_t)allocation->size_bytes},
           NULL);
  for (int i = 0; i < candidate->stores.count; i++) {
    if (is_overwritten(candidate, i)) continue;
    const Node *store = candidate->stores.items[i].node;
    Node *value = store->inputs[2];
    RecipeStep step = {RECIPE_FIELD, .width = store->width, .offset = (uint16_t)store->offset};
    if (sunk(s, value)) {
      step.kind = RECIPE_OWN_ADDRESS;
      step.value = (Location)value->inputs[1]->integer;
    }
    add_step(arena, r, step, sunk(s, value) ? NULL : value);
    // Making the object may take a collection, which must find what it will hold. So each such
    // value waits in a scratch slot above the top of the stack.
    if (store->stored_tag) add_slot(arena, r, r->scratch_end++, store->stored_tag, value);
  }
}

// The tag word that a slot has until its object is made: a nil. If the object is the closure of an
// inlined frame, the rest of the word is that frame's link. It is kept, so that the stack can still
// be walked if memory runs out.
static Node *nil_with_link(const Sinker *s, const Node *tag) {
  Node *nil = ir_new_node(s->graph, IR_CONSTANT, TYPE_WORD, 0);
  nil->integer = tag ? tag->integer & ~(int64_t)UINT8_MAX : 0;
  return nil;
}

static bool needs_sunk_object(const Sinker *s, const FrameState *frame_state) {
  for (size_t i = 0; i < frame_state->slot_count; i++) {
    if (sunk(s, frame_state->values[2 * i + 1])) return true;
  }
  return false;
}

static void rewrite_frame_state(const Sinker *s, FrameState *frame_state) {
  if (!needs_sunk_object(s, frame_state)) return;
  Arena *arena = s->graph->arena;
  Rewrite r = {.scratch_end = s->scratch_slot};
  Node **payloads = frame_state->values + 1;
  for (size_t i = 0; i < frame_state->slot_count; i++) {
    const Candidate *candidate = sunk(s, payloads[2 * i]);
    if (!candidate) {
      add_slot(arena, &r, frame_state->indexes[i], frame_state->values[2 * i], payloads[2 * i]);
      continue;
    }
    add_slot(arena, &r, frame_state->indexes[i], nil_with_link(s, frame_state->values[2 * i]),
             NULL);
    // An object that is in several slots is made once, for the first, and put in them all.
    size_t first = 0;
    while (payloads[2 * first] != payloads[2 * i]) first++;
    if (first < i) continue;
    describe_object(s, &r, candidate);
    for (size_t k = i; k < frame_state->slot_count; k++) {
      if (payloads[2 * k] != payloads[2 * i]) continue;
      add_step(arena, &r,
               (RecipeStep){RECIPE_SLOT, .slot_index = (uint16_t)frame_state->indexes[k]}, NULL);
    }
  }
  VECTOR_PUSH(arena, r.slots, NULL);  // nothing is added to the top
  for (int i = 0; i < r.steps.count; i++) VECTOR_PUSH(arena, r.slots, r.step_values.items[i]);
  frame_state->slot_count = (uint16_t)r.indexes.count;
  frame_state->indexes = r.indexes.items;
  frame_state->values = r.slots.items;
  frame_state->step_count = (uint16_t)r.steps.count;
  frame_state->steps = r.steps.items;
  s->graph->slot_extent = MAXIMUM(s->graph->slot_extent, r.scratch_end);
}

// Programs loop until a finalizer runs, so removed objects must still bring collections nearer. One
// CHARGE in the block tells the collector of all their bytes.
static void rewrite_block(const Sinker *s, Block *block) {
  Node *charge = NULL;
  for (Node **link = &block->first, *node; (node = *link);) {
    Candidate *holder =
        node->op == IR_STORE || ir_is_null_check(node) ? sunk(s, node->inputs[0]) : NULL;
    if (holder && node->op == IR_STORE) VECTOR_PUSH(s->graph->arena, holder->stores, {node, block});
    if (node->op == IR_ALLOCATE && sunk(s, node)) {
      s->graph->sunk_count++;
      sunk(s, node)->stores.count = 0;
      if (!charge && !node->is_uncharged) {
        charge = ir_new_node(s->graph, IR_CHARGE, TYPE_NONE, 0);
        charge->next = node->next;
        node->next = charge;
      }
      if (!node->is_uncharged) charge->charged_bytes += node->size_bytes;
    }
    if (holder || sunk(s, node)) {
      *link = node->next;
      continue;
    }
    if (ir_frame_state(node)) rewrite_frame_state(s, node->frame_state);
    link = &node->next;
  }
}

static bool sinks_any(const Sinker *s) {
  for (int i = 0; i < s->found.count; i++) {
    if (!s->found.items[i]->escapes) return true;
  }
  return false;
}

bool sink_allocations(Graph *graph) {
  Dominators dominators = find_dominators(graph);
  if (graph->carries_objects) carry_fields_instead(graph, dominators);
  Sinker s = {graph, ARENA_NEW(graph->arena, Candidate *, graph->node_count), dominators,
              graph->slot_extent};
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (Node *node = block->first; node; node = node->next) examine(&s, node, block);
  }
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (int k = 0; k < block->phis.count; k++) {
      const Node *phi = block->phis.items[k];
      for (uint32_t edge = 0; edge < phi->input_count; edge++) escape(&s, phi->inputs[edge]);
    }
  }
  if (!sinks_any(&s)) return false;
  for (int i = 0; i < graph->blocks.count; i++) rewrite_block(&s, graph->blocks.items[i]);
  return true;
}
