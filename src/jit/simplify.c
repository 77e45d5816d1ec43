// The clean-up after building. The builder has already folded constants and removed redundant
// loads and guards; what it could not know is which of its phis and nodes would be used.
#include "jit/ir.h"

// What a use of `node` should now refer to.
static Node *resolve(Node *node) {
  while (node && node->replacement) node = node->replacement;
  return node;
}

// The one value other than itself that a phi takes, or NULL.
static Node *only_input(Node *phi) {
  Node *only = NULL;
  for (uint32_t i = 0; i < phi->input_count; i++) {
    Node *input = resolve(phi->inputs[i]);
    if (input == phi || input == only) continue;
    if (only) return NULL;
    only = input;
  }
  return only;
}

static bool phis_agree(Node *a, Node *b) {
  for (uint32_t i = 0; i < a->input_count; i++) {
    if (resolve(a->inputs[i]) != resolve(b->inputs[i])) return false;
  }
  return a->type == b->type;
}

// A phi is needless if it takes only one value, or the same values as an earlier one. Replacing it
// may make others needless, so the result says whether to look again.
static bool replace_needless_phis(Block *block) {
  int kept = 0;
  for (int i = 0; i < block->phis.count; i++) {
    Node *phi = block->phis.items[i];
    phi->replacement = only_input(phi);
    for (int k = 0; k < kept && !phi->replacement; k++) {
      if (phis_agree(phi, block->phis.items[k])) phi->replacement = block->phis.items[k];
    }
    if (!phi->replacement) block->phis.items[kept++] = phi;
  }
  bool changed = kept != block->phis.count;
  block->phis.count = kept;
  return changed;
}

typedef struct Marker {
  Arena *arena;
  VECTOR(Node *) unvisited;
} Marker;

static ALWAYS_INLINE void mark_uses(Marker *marker, Node **uses, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    Node *used = uses[i] = resolve(uses[i]);
    if (!used || used->use_count++ || ir_properties(used) & (IR_HAS_EFFECT | IR_REMATERIALISED))
      continue;
    VECTOR_PUSH(marker->arena, marker->unvisited, used);
  }
}

// Leaves `use_count` zero in every node that no effect depends on.
static void count_uses(Graph *graph) {
  Marker marker = {.arena = graph->arena};
  graph->last_mark++;
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (int k = 0; k < block->phis.count; k++) block->phis.items[k]->use_count = 0;
    for (Node *node = block->first; node; node = node->next) {
      node->use_count = 0;
      if (node->op == IR_STORE) node->stored_tag = resolve(node->stored_tag);
    }
  }
  for (int i = 0; i < graph->blocks.count; i++) {
    for (Node *node = graph->blocks.items[i]->first; node; node = node->next) {
      if (!(ir_properties(node) & IR_HAS_EFFECT)) continue;
      mark_uses(&marker, node->inputs, node->input_count);
      FrameState *frame_state = ir_frame_state(node);
      if (frame_state && frame_state->mark != graph->last_mark) {
        frame_state->mark = graph->last_mark;
        mark_uses(&marker, frame_state->values, frame_state_value_count(frame_state));
      }
      while (marker.unvisited.count) {
        Node *used = marker.unvisited.items[--marker.unvisited.count];
        mark_uses(&marker, used->inputs, used->input_count);
      }
    }
  }
}

// A store to a new object is dead if the same place is written again, and no node between the two
// could read it. A load through an address that is older than the object cannot.
static bool is_overwritten(const Node *store) {
  enum { LOOKAHEAD = 24 };
  const Node *object = store->inputs[0], *node = store->next;
  if (object->op != IR_ALLOCATE || store->inputs[1]) return false;
  for (int i = 0; node && i < LOOKAHEAD; i++, node = node->next) {
    if (node->op == IR_STORE && node->inputs[0] == object && !node->inputs[1] &&
        node->offset == store->offset && node->width == store->width) {
      return true;
    }
    bool is_harmless =
        ir_properties(node) & IR_PURE ||
        (node->op == IR_STORE && node->inputs[0] == object && node->inputs[2] != object) ||
        (node->op == IR_LOAD && node->inputs[0]->id < object->id);
    if (!is_harmless) return false;
  }
  return false;
}

// Removes from a block what count_uses() has found unused, and the dead stores.
static void sweep(Block *block) {
  int kept = 0;
  for (int i = 0; i < block->phis.count; i++) {
    if (block->phis.items[i]->use_count) block->phis.items[kept++] = block->phis.items[i];
  }
  block->phis.count = kept;

  Node **link = &block->first;
  for (Node *node = block->first; node; node = node->next) {
    if (!node->use_count && !(ir_properties(node) & IR_HAS_EFFECT)) continue;
    if (node->op == IR_STORE && is_overwritten(node)) continue;
    // A word that is only ever wanted as a float is loaded as one, and the conversion is a copy.
    if (node->op == IR_FLOAT_FROM_BITS && node->inputs[0]->op == IR_LOAD &&
        node->inputs[0]->width == 8 && node->inputs[0]->use_count == 1) {
      node->inputs[0]->type = TYPE_FLOAT;
    }
    *link = node;
    link = &node->next;
  }
}

void ir_simplify(Graph *graph) {
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < graph->blocks.count; i++) {
      changed |= replace_needless_phis(graph->blocks.items[i]);
    }
  }
  count_uses(graph);
  for (int i = 0; i < graph->blocks.count; i++) sweep(graph->blocks.items[i]);
}
