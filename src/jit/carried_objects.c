// Gathers the webs, notes every use of their members, judges each web by those, and rewrites the
// ones that pass.
#include "jit/carried_objects.h"

// An exit needs a scratch slot for each field that refers to an object; see sinking.c.
enum { REFERENCE_LIMIT = 8 };

// Where a node is. A phi's operands are used at the ends of the predecessors.
typedef struct Point {
  const Block *block;
  int position;
} Point;

enum { BLOCK_END = INT32_MAX };

typedef struct Field {
  Node *store;
  const Block *block;
} Field;

// An allocation or a phi of a web.
typedef struct Member {
  Node *node;
  Block *block;
  struct Member *parent;  // toward the member that stands for the web, whose own is NULL
  VECTOR(Point) uses;
  VECTOR(Point) handovers;  // the uses at which a phi or a RENEW takes over from it
  VECTOR(Field) fields;     // the last store to each, in order
  Node **values;            // by field

  // These are of the whole web.
  bool is_refused;
  const struct Member *model;  // one of its allocations
} Member;

typedef struct Carrier {
  Graph *graph;
  Dominators dominators;
  uint32_t node_count;  // before any was added
  Member **members;     // by node id
  VECTOR(Member *) found;
} Carrier;

// ---- Webs ----

static Member *member_of(const Carrier *k, const Node *node) {
  return node && node->id < k->node_count ? k->members[node->id] : NULL;
}

// The member that `node` is an address inside, or NULL.
static Member *holder_of(const Carrier *k, const Node *node) {
  bool is_inside = node && node->op == IR_ADD && ir_is_constant(node->inputs[1]);
  return is_inside ? member_of(k, node->inputs[0]) : NULL;
}

static Member *web_of(Member *member) {
  while (member->parent) member = member->parent;
  return member;
}

static void refuse(Member *member) {
  if (member) web_of(member)->is_refused = true;
}

static Member *add_member(Carrier *k, Node *node) {
  if (!k->members[node->id]) {
    k->members[node->id] = ARENA_NEW(k->graph->arena, Member, 1);
    k->members[node->id]->node = node;
    VECTOR_PUSH(k->graph->arena, k->found, k->members[node->id]);
  }
  return k->members[node->id];
}

static bool is_joining(const Node *node) { return node->op == IR_PHI && node->joins_new_objects; }

static void join_web(Carrier *k, Node *phi) {
  Member *member = add_member(k, phi);
  for (uint32_t i = 0; i < phi->input_count; i++) {
    if (phi->inputs[i]->op != IR_ALLOCATE && !is_joining(phi->inputs[i])) {
      refuse(member);
      continue;
    }
    Member *web = web_of(member), *other = web_of(add_member(k, phi->inputs[i]));
    if (other == web) continue;
    other->parent = web;
    web->is_refused |= other->is_refused;
  }
}

// ---- Uses ----

static void note_use(const Carrier *k, Member *member, Point place) {
  VECTOR_PUSH(k->graph->arena, member->uses, place);
}

// The conditions are those on which sinking would refuse the object, as it may not for a phi's.
static void examine_exit(const Carrier *k, const FrameState *frame_state, Point place) {
  Node *const *values = frame_state->values;
  int scratch_end = k->graph->slot_extent;
  for (size_t i = 0; i < frame_state->slot_count; i++) {
    refuse(holder_of(k, values[2 * i + 1]));
    Member *member = member_of(k, values[2 * i + 1]);
    if (!member) continue;
    note_use(k, member, place);
    scratch_end += REFERENCE_LIMIT;
    if (scratch_end > SLOT_LIMIT || values[2 * frame_state->slot_count] ||
        (values[2 * i] && !ir_is_constant(values[2 * i]))) {
      refuse(member);
    }
  }
}

static void note_store(const Carrier *k, Member *member, Node *store, Point place) {
  note_use(k, member, place);
  if (member->node->op != IR_ALLOCATE || place.block->loop != member->block->loop) refuse(member);
  int kept = 0;
  for (int i = 0; i < member->fields.count; i++) {
    Field field = member->fields.items[i];
    if (field.store->offset != store->offset || field.store->width != store->width) {
      member->fields.items[kept++] = field;
    }
  }
  member->fields.count = kept;
  VECTOR_PUSH(k->graph->arena, member->fields, {store, place.block});
}

static void examine(const Carrier *k, Node *node, Point place) {
  if (ir_frame_state(node)) examine_exit(k, node->frame_state, place);
  Member *first = node->input_count ? member_of(k, node->inputs[0]) : NULL;
  if (first && node->op == IR_RENEW) {
    note_use(k, first, place);
    VECTOR_PUSH(k->graph->arena, first->handovers, place);
    return;
  }
  if (first && first->node->op == IR_ALLOCATE && (ir_is_null_check(node) || holder_of(k, node)))
    return;
  bool is_field = first && node->op == IR_STORE && !node->inputs[1];
  if (is_field) note_store(k, first, node, place);
  for (uint32_t i = is_field; i < node->input_count; i++) {
    refuse(member_of(k, node->inputs[i]));
    if (!is_field || holder_of(k, node->inputs[i]) != first) refuse(holder_of(k, node->inputs[i]));
  }
}

static void examine_block(const Carrier *k, Block *block) {
  for (int i = 0; i < block->phis.count; i++) {
    const Node *phi = block->phis.items[i];
    if (member_of(k, phi)) member_of(k, phi)->block = block;
    for (uint32_t edge = 0; edge < phi->input_count; edge++) {
      Member *input = member_of(k, phi->inputs[edge]);
      Point place = {block->predecessors.items[edge], BLOCK_END};
      refuse(holder_of(k, phi->inputs[edge]));
      if (!member_of(k, phi)) refuse(input);
      if (!input) continue;
      note_use(k, input, place);
      VECTOR_PUSH(k->graph->arena, input->handovers, place);
    }
  }
  Point place = {block, 0};
  for (Node *node = block->first; node; node = node->next, place.position++) {
    if (member_of(k, node)) member_of(k, node)->block = block;
    examine(k, node, place);
  }
}

// ---- Judging ----

// By index, whether the member is wanted from the start of each block.
static const bool *find_live_blocks(const Carrier *k, const Member *member) {
  bool *is_live = ARENA_NEW(k->graph->arena, bool, k->graph->blocks.count);
  VECTOR(const Block *) unvisited = {0};
  for (int i = 0; i < member->uses.count; i++) {
    VECTOR_PUSH(k->graph->arena, unvisited, member->uses.items[i].block);
  }
  while (unvisited.count) {
    const Block *block = unvisited.items[--unvisited.count];
    if (block == member->block || is_live[block->index]) continue;
    is_live[block->index] = true;
    for (int i = 0; i < block->predecessors.count; i++) {
      VECTOR_PUSH(k->graph->arena, unvisited, block->predecessors.items[i]);
    }
  }
  return is_live;
}

static bool is_last_use(const Member *member, const bool *is_live, Point place) {
  int end_count = 0;
  for (int i = 0; i < member->uses.count; i++) {
    Point use = member->uses.items[i];
    if (use.block != place.block) continue;
    end_count += use.position == BLOCK_END;
    if (use.position > place.position || end_count > 1) return false;
  }
  for (int i = 0; i < 2 && place.block->successors[i]; i++) {
    if (is_live[place.block->successors[i]->index]) return false;
  }
  return true;
}

static bool can_hand_over(const Carrier *k, const Member *member) {
  const bool *is_live = find_live_blocks(k, member);
  for (int i = 0; i < member->handovers.count; i++) {
    Point place = member->handovers.items[i];
    if (!is_last_use(member, is_live, place)) return false;
    for (int field = 0; field < member->fields.count; field++) {
      if (!dominates(k->dominators, member->fields.items[field].block, place.block)) return false;
    }
  }
  return true;
}

static bool stores_alike(const Carrier *k, const Node *store, const Node *other) {
  const Node *value = store->inputs[2], *other_value = other->inputs[2];
  if (holder_of(k, value) || holder_of(k, other_value)) {
    if (!holder_of(k, value) || !holder_of(k, other_value)) return false;
    if (value->inputs[1] != other_value->inputs[1]) return false;
  }
  return store->offset == other->offset && store->width == other->width &&
         value->type == other_value->type && store->stored_tag == other->stored_tag &&
         (!store->stored_tag || ir_is_constant(store->stored_tag));
}

static bool is_like(const Carrier *k, const Member *member, const Member *model) {
  if (member->node->object_kind != model->node->object_kind ||
      member->node->size_bytes != model->node->size_bytes ||
      member->fields.count != model->fields.count) {
    return false;
  }
  int reference_count = 0;
  for (int i = 0; i < member->fields.count; i++) {
    const Node *store = member->fields.items[i].store;
    if (!stores_alike(k, store, model->fields.items[i].store)) return false;
    reference_count += store->stored_tag != NULL;
  }
  return reference_count <= REFERENCE_LIMIT;
}

static void judge(const Carrier *k, Member *member) {
  Member *web = web_of(member);
  if (web->is_refused) return;
  bool is_allocation = member->node->op == IR_ALLOCATE;
  if (is_allocation && !web->model) web->model = member;
  if ((is_allocation && !is_like(k, member, web->model)) || !can_hand_over(k, member))
    refuse(member);
}

// ---- Rewriting ----

// NULL if the member's web stays as it is.
static const Member *model_for(Member *member) {
  return member && !web_of(member)->is_refused ? web_of(member)->model : NULL;
}

// Gives a phi one for each field. ir_simplify() drops those that turn out not to vary.
static void find_values(const Carrier *k, Member *member) {
  const Member *model = model_for(member);
  member->values = ARENA_NEW(k->graph->arena, Node *, model->fields.count);
  for (int i = 0; i < model->fields.count; i++) {
    const Node *value = model->fields.items[i].store->inputs[2];
    if (holder_of(k, value)) continue;
    if (member->node->op == IR_ALLOCATE) {
      member->values[i] = member->fields.items[i].store->inputs[2];
      continue;
    }
    member->values[i] = ir_new_node(k->graph, IR_PHI, value->type, member->node->input_count);
    VECTOR_PUSH(k->graph->arena, member->block->phis, member->values[i]);
  }
}

static void link_values(const Carrier *k, Member *member) {
  const Node *phi = member->node;
  for (int i = 0; i < model_for(member)->fields.count; i++) {
    for (uint32_t edge = 0; member->values[i] && edge < phi->input_count; edge++) {
      member->values[i]->inputs[edge] = member_of(k, phi->inputs[edge])->values[i];
    }
  }
}

// Puts a copy of `original` after `last`, with `object` as its first operand.
static Node *insert_copy(const Carrier *k, Node *last, const Node *original, Node *object) {
  Node *copy = ir_new_node(k->graph, original->op, original->type, original->input_count);
  Node made = *copy;
  *copy = *original;
  copy->id = made.id;
  copy->inputs = memcpy(made.inputs, original->inputs, original->input_count * sizeof(Node *));
  copy->inputs[0] = object;
  copy->next = last->next;
  return last->next = copy;
}

// Turns `object` into an allocation, and puts after `last` the stores of what `source` holds.
static void become_copy(const Carrier *k, Node *object, Node *last, Member *source) {
  const Member *model = model_for(source);
  object->stands_for_phi = object->op == IR_PHI;
  object->op = IR_ALLOCATE;
  object->input_count = 0;
  object->object_kind = model->node->object_kind;
  object->size_bytes = model->node->size_bytes;
  object->is_uncharged = true;
  for (int i = 0; i < model->fields.count; i++) {
    const Node *store = model->fields.items[i].store;
    Node *value = source->values[i];
    if (!value) value = last = insert_copy(k, last, store->inputs[2], object);
    last = insert_copy(k, last, store, object);
    last->inputs[2] = value;
  }
}

static void replace_phi(const Carrier *k, Member *member) {
  Node *phi = member->node;
  Block *block = member->block;
  int index = 0;
  while (block->phis.items[index] != phi) index++;
  block->phis.items[index] = block->phis.items[--block->phis.count];
  phi->next = block->first;
  block->first = phi;
  become_copy(k, phi, phi, member);
}

static void replace_renewal(const Carrier *k, Node *renewal, Member *source) {
  Node *guard = ir_new_node(k->graph, IR_GUARD, TYPE_NONE, 2);
  guard->inputs[0] = renewal;
  guard->inputs[1] = ir_new_node(k->graph, IR_CONSTANT, TYPE_WORD, 0);
  guard->condition = IF_NOT_EQUAL;
  guard->reason = renewal->reason;
  ir_copy_origin(guard, renewal);
  guard->frame_state = renewal->frame_state;
  guard->next = renewal->next;
  renewal->next = guard;
  become_copy(k, renewal, guard, source);
}

// Returns whether any RENEW has become an allocation.
static bool rewrite_webs(Graph *graph, Dominators dominators) {
  Carrier k = {graph, dominators, graph->node_count,
               ARENA_NEW(graph->arena, Member *, graph->node_count)};
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (int at = 0; at < block->phis.count; at++) {
      if (is_joining(block->phis.items[at])) join_web(&k, block->phis.items[at]);
    }
  }
  for (int i = 0; i < graph->blocks.count; i++) examine_block(&k, graph->blocks.items[i]);
  Member **first = k.found.items, **end = k.found.count ? first + k.found.count : first;
  for (Member **each = first; each < end; each++) judge(&k, *each);

  for (Member **each = first; each < end; each++) {
    if (model_for(*each)) find_values(&k, *each);
  }
  for (Member **each = first; each < end; each++) {
    if (model_for(*each) && (*each)->node->op == IR_PHI) link_values(&k, *each);
  }
  for (Member **each = first; each < end; each++) {
    if (model_for(*each) && (*each)->node->op == IR_PHI) replace_phi(&k, *each);
  }
  bool has_renewed = false;
  for (int i = 0; i < graph->blocks.count; i++) {
    for (Node *node = graph->blocks.items[i]->first; node; node = node->next) {
      Member *source = node->op == IR_RENEW ? member_of(&k, node->inputs[0]) : NULL;
      if (!model_for(source)) continue;
      replace_renewal(&k, node, source);
      has_renewed = true;
    }
  }
  return has_renewed;
}

static void drop_renewals(Block *block) {
  for (Node **link = &block->first; *link; link = &(*link)->next) {
    for (; (*link)->op == IR_RENEW; *link = (*link)->next)
      (*link)->replacement = (*link)->inputs[0];
  }
}

// A web that a RENEW leads to can be treated only once that is an allocation.
void carry_fields_instead(Graph *graph, Dominators dominators) {
  while (rewrite_webs(graph, dominators)) ir_simplify(graph);
  for (int i = 0; i < graph->blocks.count; i++) drop_renewals(graph->blocks.items[i]);
  ir_simplify(graph);
}
