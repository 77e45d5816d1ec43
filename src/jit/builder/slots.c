#include "jit/builder/slots.h"

Slot *slot_at(State *state, int index) {
  assert(index >= -1 && index < SLOT_LIMIT);
  for (; state->slot_end <= index; state->slot_end++) state->slots[1 + state->slot_end] = (Slot){0};
  return &state->slots[1 + index];
}

Address slot_payload_address(Builder *b, int index) {
  return (Address){node_base(b), NULL, 0, index * (int)sizeof(Value), sizeof(Payload)};
}

Address slot_tag_address(Builder *b, int index, int width) {
  int offset = index * (int)sizeof(Value) + (int)offsetof(Value, tag);
  return (Address){node_base(b), NULL, 0, offset, width};
}

// Not a fact: it is cheaper to compute again than to keep.
Node *slot_pointer(Builder *b, int index) {
  if (index == 0) return node_base(b);
  return NODE(b, IR_ADD, TYPE_WORD, node_base(b), node_word(b, index * (int64_t)sizeof(Value)));
}

Node *slot_tag(Builder *b, int index) {
  Slot *slot = slot_at(b->state, index);
  if (slot->is_link) return node_word(b, TAG_CLOSURE);
  if (!slot->tag) slot->tag = node_read(b, slot_tag_address(b, index, sizeof(Tag)), TYPE_WORD);
  return slot->tag;
}

Node *slot_payload(Builder *b, int index) {
  Slot *slot = slot_at(b->state, index);
  IrType type = ir_is_integer(slot->tag, TAG_FLOAT) ? TYPE_FLOAT : TYPE_WORD;
  if (!slot->payload) slot->payload = node_read(b, slot_payload_address(b, index), type);
  return slot->payload;
}

Operand slot_get(Builder *b, int index) {
  Node *payload = slot_payload(b, index);
  return operand_refine(b, (Operand){slot_tag(b, index), payload});
}

static bool is_captured(const Activation *frame, int index) {
  return index >= frame->base &&
         register_set_has(&frame->analysis->captured[frame->pc], index - frame->base);
}

void slot_set(Builder *b, int index, Operand value) {
  Slot *slot = slot_at(b->state, index);
  Node *tag = fact_refine(b, value.tag);
  *slot = (Slot){.tag = tag,
                 .payload = value.payload,
                 .tag_is_dirty = slot->tag_is_dirty || slot->tag != tag,
                 .payload_is_dirty = slot->payload_is_dirty || slot->payload != value.payload};
  b->graph->slot_extent = MAXIMUM(b->graph->slot_extent, index + 1);
  if (is_captured(b->frame, index)) {
    slots_write(b, index, index + 1);
    facts_forget(b, ALIAS_UPVALUES, NULL);
  }
}

void slot_set_link(Builder *b, int index, Node *link) {
  Slot *slot = slot_at(b->state, index);
  slot->tag = link;
  slot->tag_is_dirty = slot->is_link = true;
}

void slots_write(Builder *b, int first, int end) {
  for (int index = first; index < MINIMUM(end, b->state->slot_end); index++) {
    Slot *slot = slot_at(b->state, index);
    if (!slot->tag_is_dirty && !slot->payload_is_dirty) continue;
    if (slot->payload_is_dirty) node_write(b, slot_payload_address(b, index), slot->payload);
    int width = slot->is_link ? sizeof(Link) : sizeof(Tag);
    if (slot->tag_is_dirty) node_write(b, slot_tag_address(b, index, width), slot->tag);
    slot->tag_is_dirty = slot->payload_is_dirty = false;
    // An earlier frame state may count on what the slot held.
    note_effect(b);
  }
}

void slots_forget(Builder *b, int first, int end) {
  State *state = b->state;
  if (end >= state->slot_end) state->slot_end = MINIMUM(state->slot_end, first);
  for (int index = first; index < MINIMUM(end, state->slot_end); index++) {
    *slot_at(state, index) = (Slot){0};
  }
}

// What lies under the current frame was pruned when it was entered.
static bool is_live(const Builder *b, const State *state, uint32_t pc, int index) {
  const Activation *frame = b->frame;
  if (index < frame->base) return true;
  if (state->open_count && index >= state->open_first) {
    return ir_is_constant(state->open_count) &&
           index < state->open_first + state->open_count->integer;
  }
  return register_set_has(&frame->analysis->live[pc], index - frame->base);
}

void slots_drop_dead(Builder *b, State *state, uint32_t pc) {
  int end = MINIMUM(b->frame->base, state->slot_end);
  for (int index = end; index < state->slot_end; index++) {
    if (is_live(b, state, pc, index)) {
      end = index + 1;
    } else {
      *slot_at(state, index) = (Slot){0};
    }
  }
  state->slot_end = end;
}

void slots_release_captured(Builder *b) {
  for (const Activation *frame = b->frame; frame; frame = frame->call.caller) {
    if (register_set_is_empty(&frame->analysis->captured[frame->pc])) continue;
    for (int index = frame->base; index < frame->base + frame->function->frame_size; index++) {
      if (!is_captured(frame, index)) continue;
      slots_write(b, index, index + 1);
      slots_forget(b, index, index + 1);
    }
  }
}

void slots_forget_registers(Builder *b) {
  State *state = b->state;
  for (int index = -1; index < state->slot_end; index++) {
    Slot *slot = slot_at(state, index);
    assert(!is_reachable(b) || (!slot->tag_is_dirty && !slot->payload_is_dirty));
    if (slot->tag && !ir_is_rematerialised(slot->tag)) slot->tag = NULL;
    if (slot->payload && !ir_is_rematerialised(slot->payload)) slot->payload = NULL;
  }
  state->fact_count = 0;
  state->carried = (Operand){0};
  note_effect(b);
}

void slots_after_running_lua(Builder *b) {
  facts_forget(b, ALIAS_RUNS_LUA, NULL);
  b->state->owes_poll = true;
  slots_release_captured(b);
  slots_forget_registers(b);
}

FrameState *slots_frame_state(Builder *b, bool keeps_dead) {
  State *state = b->state;
  if (state->frame_state) return state->frame_state;
  const Activation *frame = b->frame;
  int16_t indexes[1 + SLOT_LIMIT];
  Node *values[2 * COUNT_OF(indexes) + 1];
  size_t count = 0;
  int top = frame->base;
  for (int index = -1; index < state->slot_end; index++) {
    const Slot *slot = slot_at(state, index);
    if (!(slot->tag_is_dirty || slot->payload_is_dirty)) continue;
    if (!keeps_dead && !is_live(b, state, frame->pc, index)) continue;
    bool needs_payload = slot->payload_is_dirty && slot->payload->op != IR_UNDEFINED;
    values[2 * count] = slot->tag_is_dirty ? slot->tag : NULL;
    values[2 * count + 1] = needs_payload ? slot->payload : NULL;
    indexes[count++] = (int16_t)index;
  }
  values[2 * count] = state->open_count;
  top += register_set_end(&frame->analysis->live[frame->pc]);

  FrameState *frame_state = arena_allocate(b->arena, sizeof *frame_state);
  *frame_state = (FrameState){
      .pc = frame->pc,
      .first_later_id = b->graph->node_count,
      .base_index = (uint16_t)frame->base,
      .top_index = (uint16_t)(state->open_count ? state->open_first : top),
      .slot_count = (uint16_t)count,
      .indexes = arena_copy(b->arena, indexes, count * sizeof *indexes),
      .values = arena_copy(b->arena, values, (2 * count + 1) * sizeof(Node *)),
  };
  return state->frame_state = frame_state;
}
