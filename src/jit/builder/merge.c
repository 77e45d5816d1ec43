// Makes one state from the paths that meet at a join. Where they disagree about a slot, it gets a
// phi, or is left to be read from the stack again. Only the facts that all of them have are kept.
//
// The paths' blocks are still open, so each can be given the stores and conversions that it needs
// to agree with the others.
#include "jit/builder/carried_facts.h"
#include "jit/builder/countdown.h"
#include "jit/builder/paths.h"

typedef struct PathMerge {
  const Context *c;
  State *paths;
  uint32_t path_count;
  Block *block;
} PathMerge;

// Points to one of the nodes that a path holds. Merging leaves the result in the first path's
// place.
typedef Node **Selector(State *state, int index);

static Node **select_tag(State *state, int index) { return &slot_at(state, index)->tag; }
static Node **select_payload(State *state, int index) { return &slot_at(state, index)->payload; }

enum { SENT_TAG, SENT_PAYLOAD, SENT_WORD, OPEN_COUNT };

static Node **select_other(State *state, int which) {
  switch (which) {
    case SENT_TAG: return &state->sent_value.tag;
    case SENT_PAYLOAD: return &state->sent_value.payload;
    case SENT_WORD: return &state->sent_word;
    default: return &state->open_count;
  }
}

static bool all_agree(const PathMerge *m, Selector *select, int index) {
  for (State *path = m->paths->next; path; path = path->next) {
    if (*select(path, index) != *select(m->paths, index)) return false;
  }
  return true;
}

static bool all_have(const PathMerge *m, Selector *select, int index) {
  for (State *path = m->paths; path; path = path->next) {
    if (!*select(path, index)) return false;
  }
  return true;
}

// If the paths differ, the result is a phi; or NULL, if some path has no node at all.
static void merge_value(const PathMerge *m, Selector *select, int index, IrType type) {
  const Context *c = m->c;
  if (all_agree(m, select, index)) return;
  Node *phi = NULL;
  if (all_have(m, select, index)) {
    phi = ir_new_node(c->builder->graph, IR_PHI, type, m->path_count);
    Node **input = phi->inputs;
    for (State *path = m->paths; path; path = path->next) {
      path_switch(c, path);
      *input++ = (type == TYPE_FLOAT ? node_as_float : node_as_word)(c, *select(path, index));
    }
    VECTOR_PUSH(c->builder->arena, m->block->phis, phi);
    carry_facts_at_join(c, m->paths, m->block, phi);
  }
  *select(m->paths, index) = phi;
}

static IrType payload_type(const Node *tag) {
  return ir_is_integer(tag, TAG_FLOAT) ? TYPE_FLOAT : TYPE_WORD;
}

static void write_everywhere(const PathMerge *m, int index) {
  for (State *path = m->paths; path; path = path->next) {
    path_switch(m->c, path);
    slots_write(m->c, index, index + 1);
  }
}

static void merge_slot(const PathMerge *m, int index) {
  Slot *slot = slot_at(m->paths, index);
  bool tag_is_dirty = false, payload_is_dirty = false, is_same = true;
  for (State *path = m->paths; path; path = path->next) {
    const Slot *other = slot_at(path, index);
    tag_is_dirty |= other->tag_is_dirty;
    payload_is_dirty |= other->payload_is_dirty;
    is_same &= other->tag == slot->tag && other->payload == slot->payload;
  }
  // One path has changed the slot and another has never loaded it, so there is nothing to make a
  // phi from. They are made to agree on the stack instead.
  if (!is_same && ((tag_is_dirty && !all_have(m, select_tag, index)) ||
                   (payload_is_dirty && !all_have(m, select_payload, index)))) {
    write_everywhere(m, index);
    tag_is_dirty = payload_is_dirty = false;
  }
  slot->tag_is_dirty = tag_is_dirty;
  slot->payload_is_dirty = payload_is_dirty;
  if (is_same) return;

  // What the stack has on every path is read again from there, which costs no register meanwhile.
  if (!tag_is_dirty && !all_agree(m, select_tag, index)) slot->tag = NULL;
  if (!payload_is_dirty && !all_agree(m, select_payload, index)) slot->payload = NULL;
  merge_value(m, select_tag, index, TYPE_WORD);
  merge_value(m, select_payload, index, payload_type(slot->tag));
}

// A slot stays a copy only if it has the same source on every path. This comes before any slot is
// merged, while each path still has its own nodes for the sources.
static void detach_unlike_copies(const PathMerge *m, int index) {
  const Slot *first = slot_at(m->paths, index);
  bool are_alike = true;
  for (State *path = m->paths->next; path && are_alike; path = path->next) {
    const Slot *other = slot_at(path, index);
    are_alike = other->is_copy == first->is_copy && other->source == first->source;
  }
  for (State *path = m->paths; path && !are_alike; path = path->next) {
    path_switch(m->c, path);
    slot_detach(m->c, index);
  }
}

// With different counts, the merged one is not a constant, and then only the stack may have the
// values.
static void merge_open_values(const PathMerge *m) {
  if (all_agree(m, select_other, OPEN_COUNT)) return;
  for (State *path = m->paths; path; path = path->next) {
    path_switch(m->c, path);
    slots_write(m->c, path->open_first, SLOT_LIMIT);
    slots_forget(m->c, path->open_first, SLOT_LIMIT);
  }
  merge_value(m, select_other, OPEN_COUNT, TYPE_WORD);
}

// Oldest first, so that predecessors are in the order of their blocks more often than not.
static State *reversed(State *paths) {
  State *result = NULL;
  for (State *path = paths, *next; path; path = next) {
    next = path->next;
    path->next = result;
    result = path;
  }
  return result;
}

// Most slots are the same on every path. Each path's array must be filled in as far as this one.
static bool is_same_everywhere(const PathMerge *m, int index) {
  const Slot *first = &m->paths->slots[index + 1];
  for (const State *path = m->paths->next; path; path = path->next) {
    const Slot *other = &path->slots[index + 1];
    if (other->tag != first->tag || other->payload != first->payload ||
        other->tag_is_dirty != first->tag_is_dirty ||
        other->payload_is_dirty != first->payload_is_dirty) {
      return false;
    }
  }
  return true;
}

void paths_merge(const Context *c, State *paths) {
  PathMerge m = {c, reversed(paths), 0, ir_new_block(c->builder->graph)};
  State *merged = m.paths;
  int slot_end = -1;
  m.block->is_cold = true;
  for (State *path = merged; path; path = path->next) {
    if (path->block->index < 0) path_place_block(c, path->block);
    m.block->is_cold &= path->block->is_cold;
    m.path_count++;
    slot_end = MAXIMUM(slot_end, path->slot_end);
  }

  countdown_reconcile(c, merged);
  merge_open_values(&m);
  // The frames further out count too, since a path may have released a captured slot of one.
  for (int index = first_inlined_slot(c); index < slot_end; index++)
    detach_unlike_copies(&m, index);
  for (State *path = merged; path && slot_end >= 0; path = path->next) slot_at(path, slot_end - 1);
  for (int index = -1; index < slot_end; index++) {
    if (!is_same_everywhere(&m, index)) merge_slot(&m, index);
  }
  merge_value(&m, select_other, SENT_WORD, TYPE_WORD);
  merge_value(&m, select_other, SENT_TAG, TYPE_WORD);
  merge_value(&m, select_other, SENT_PAYLOAD, payload_type(merged->sent_value.tag));

  for (State *path = merged, *next; path; path = next) {
    next = path->next;
    path_switch(c, path);
    node_append(c, IR_JUMP, TYPE_NONE, 0, NULL);
    ir_add_edge(c->builder->graph, path->block, m.block);
    if (path == merged) continue;
    facts_intersect(merged, path);
    merged->owes_poll |= path->owes_poll;
    merged->is_committed |= path->is_committed;
    if (path->frame_state != merged->frame_state) merged->frame_state = NULL;
    path_recycle(c, path);
  }
  path_place_block(c, m.block);
  merged->block = m.block;
  path_switch(c, merged);
}
