// Tracks the slots of the current path, stores them when the real stack must be right, and makes
// the frame states from which exits restore them.
#include "jit/builder/slots.h"

Address slot_payload_address(const Context *c, int index) {
  return (Address){node_base(c), NULL, 0, index * (int)sizeof(Value), sizeof(Payload)};
}

Address slot_tag_address(const Context *c, int index, int width) {
  int offset = index * (int)sizeof(Value) + (int)offsetof(Value, tag);
  return (Address){node_base(c), NULL, 0, offset, width};
}

// This avoids node_compute(), since the sum is cheaper to compute again than to keep in a register.
Node *slot_pointer(const Context *c, int index) {
  if (index == 0) return node_base(c);
  return NODE(c, IR_ADD, TYPE_WORD, node_base(c), node_word(c, index * (int64_t)sizeof(Value)));
}

Node *slot_tag(const Context *c, int index) {
  Slot *slot = slot_at(c->builder->state, index);
  if (slot->is_link) return node_word(c, TAG_CLOSURE);
  if (!slot->tag) slot->tag = node_read(c, slot_tag_address(c, index, sizeof(Tag)), TYPE_WORD);
  return slot->tag;
}

Node *slot_payload(const Context *c, int index) {
  Slot *slot = slot_at(c->builder->state, index);
  IrType type = ir_is_integer(slot->tag, TAG_FLOAT) ? TYPE_FLOAT : TYPE_WORD;
  if (!slot->payload) slot->payload = node_read(c, slot_payload_address(c, index), type);
  return slot->payload;
}

Operand slot_get(const Context *c, int index) {
  Node *payload = slot_payload(c, index);
  return operand_refine(c, (Operand){slot_tag(c, index), payload});
}

// Whether an open upvalue may point to the slot, if it is one of this activation's.
static bool is_captured(const Context *c, int index) {
  const Activation *frame = c->frame;
  return index >= frame->base &&
         register_set_has(&frame->analysis->captured[c->pc], index - frame->base);
}

void slot_set_repeatably(const Context *c, int index, Operand value) {
  Slot *slot = slot_at(c->builder->state, index);
  Node *tag = fact_refine(c, value.tag);
  *slot = (Slot){.tag = tag,
                 .payload = value.payload,
                 .tag_is_dirty = slot->tag_is_dirty || slot->tag != tag,
                 .payload_is_dirty = slot->payload_is_dirty || slot->payload != value.payload};
  c->builder->graph->slot_extent = MAXIMUM(c->builder->graph->slot_extent, index + 1);
  // An upvalue reads the stack, so such a slot is never left dirty.
  if (is_captured(c, index)) {
    slots_write(c, index, index + 1);
    facts_forget(c, ALIAS_UPVALUES, NULL);
  }
}

void slot_set(const Context *c, int index, Operand value) {
  slot_set_repeatably(c, index, value);
  c->builder->state->is_committed = true;
}

void slot_set_link(const Context *c, int index, Node *link) {
  Slot *slot = slot_at(c->builder->state, index);
  slot->tag = link;
  slot->tag_is_dirty = slot->is_link = true;
}

void slots_write(const Context *c, int first, int end) {
  for (int index = first; index < MINIMUM(end, c->builder->state->slot_end); index++) {
    Slot *slot = slot_at(c->builder->state, index);
    if (!slot->tag_is_dirty && !slot->payload_is_dirty) continue;
    if (slot->payload_is_dirty) node_write(c, slot_payload_address(c, index), slot->payload);
    int width = slot->is_link ? sizeof(Link) : sizeof(Tag);
    if (slot->tag_is_dirty) node_write(c, slot_tag_address(c, index, width), slot->tag);
    slot->tag_is_dirty = slot->payload_is_dirty = false;
    // An earlier frame state leaves out the slots that were clean then, and so may count on what
    // the stack held here.
    c->builder->state->frame_state = NULL;
  }
}

void slots_forget(const Context *c, int first, int end) {
  State *state = c->builder->state;
  if (end >= state->slot_end) state->slot_end = MINIMUM(state->slot_end, first);
  for (int index = first; index < MINIMUM(end, state->slot_end); index++) {
    *slot_at(state, index) = (Slot){0};
  }
}

// Only this frame's slots need a look. Its callers' dead slots were dropped when the call was
// inlined, and nothing in the callee can make them live again.
static bool is_live(const Context *c, const State *state, int index) {
  const Activation *frame = c->frame;
  if (index < frame->base) return true;
  if (state->open_count && index >= state->open_first) {
    return ir_is_constant(state->open_count) &&
           index < state->open_first + state->open_count->integer;
  }
  return register_set_has(&frame->analysis->live[c->pc], index - frame->base);
}

void slots_drop_dead(const Context *c, State *state) {
  int end = MINIMUM(c->frame->base, state->slot_end);
  for (int index = end; index < state->slot_end; index++) {
    if (is_live(c, state, index)) {
      end = index + 1;
    } else {
      *slot_at(state, index) = (Slot){0};
    }
  }
  state->slot_end = end;
}

void slots_release_captured(const Context *c) {
  for (const Context *each = c; each; each = each->frame->call.caller) {
    const Activation *frame = each->frame;
    if (register_set_is_empty(&frame->analysis->captured[each->pc])) continue;
    for (int index = frame->base; index < frame->base + frame->function->frame_size; index++) {
      if (!is_captured(each, index)) continue;
      slots_write(c, index, index + 1);
      slots_forget(c, index, index + 1);
    }
  }
}

void slots_forget_registers(const Context *c) {
  State *state = c->builder->state;
  for (int index = -1; index < state->slot_end; index++) {
    Slot *slot = slot_at(state, index);
    assert(!is_reachable(c) || (!slot->tag_is_dirty && !slot->payload_is_dirty));
    if (slot->tag && !ir_is_rematerialised(slot->tag)) slot->tag = NULL;
    if (slot->payload && !ir_is_rematerialised(slot->payload)) slot->payload = NULL;
  }
  state->fact_count = 0;
  state->frame_state = NULL;
}

void slots_after_running_lua(const Context *c) {
  assert(!c->builder->state->tally.spent_count && !c->builder->state->tally.is_under_way &&
         !c->builder->state->tally.margin && "countdown_settle() must come before the node");
  facts_forget(c, ALIAS_RUNS_LUA, NULL);
  note_effect(c);
  c->builder->state->owes_poll = true;
  slots_release_captured(c);
  slots_forget_registers(c);
}

FrameState *slots_frame_state(const Context *c, bool keeps_dead) {
  State *state = c->builder->state;
  if (state->frame_state) return state->frame_state;
  const Activation *frame = c->frame;
  int16_t indexes[1 + SLOT_LIMIT];
  Node *values[2 * COUNT_OF(indexes) + 1];
  size_t count = 0;
  int top = frame->base;
  for (int index = -1; index < state->slot_end; index++) {
    const Slot *slot = slot_at(state, index);
    if (!(slot->tag_is_dirty || slot->payload_is_dirty)) continue;
    if (!keeps_dead && !is_live(c, state, index)) continue;
    bool needs_payload = slot->payload_is_dirty && slot->payload->op != IR_UNDEFINED;
    values[2 * count] = slot->tag_is_dirty ? slot->tag : NULL;
    values[2 * count + 1] = needs_payload ? slot->payload : NULL;
    indexes[count++] = (int16_t)index;
  }
  values[2 * count] = state->open_count;
  top += register_set_end(&frame->analysis->live[c->pc]);

  FrameState *frame_state = arena_allocate(c->builder->arena, sizeof *frame_state);
  *frame_state = (FrameState){
      .pc = c->pc,
      .first_later_id = c->builder->graph->node_count,
      .spent_count = state->tally.spent_count,
      .base_index = (uint16_t)frame->base,
      .top_index = (uint16_t)(state->open_count ? state->open_first : top),
      .slot_count = (uint16_t)count,
      .indexes = arena_copy(c->builder->arena, indexes, count * sizeof *indexes),
      .values = arena_copy(c->builder->arena, values, (2 * count + 1) * sizeof(Node *)),
  };
  return state->frame_state = frame_state;
}
