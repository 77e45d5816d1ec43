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
  if (slot->is_copy) return slot_tag(c, slot->source);
  if (slot->is_link) return node_word(c, TAG_CLOSURE);
  if (!slot->tag) slot->tag = node_read(c, slot_tag_address(c, index, sizeof(Tag)), TYPE_WORD);
  return slot->tag;
}

Node *slot_payload(const Context *c, int index) {
  Slot *slot = slot_at(c->builder->state, index);
  if (slot->is_copy) return slot_payload(c, slot->source);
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

// ---- Copies ----

static Slot dirty_copy_of(int source) {
  return (Slot){
      .tag_is_dirty = true, .payload_is_dirty = true, .is_copy = true, .source = (int16_t)source};
}

void slot_move(const Context *c, int to, int from) {
  const Slot moved = *slot_at(c->builder->state, from);
  if (!moved.is_copy || moved.source >= c->frame->call.slot || is_captured(c, to)) {
    return slot_set(c, to, slot_get(c, from));
  }
  Slot *slot = slot_at(c->builder->state, to);
  if (!slot->is_copy || slot->source != moved.source) *slot = dirty_copy_of(moved.source);
  c->builder->graph->slot_extent = MAXIMUM(c->builder->graph->slot_extent, to + 1);
  c->builder->state->is_committed = true;
}

// Whether the slot has a value that needs no register, and the stack has no part of it. Only such a
// slot can stay unwritten, since half of one value and half of another would be no value at all.
static bool is_unwritten_constant(const Slot *slot) {
  if (!slot->tag_is_dirty || slot->is_link || !slot->tag || !ir_is_constant(slot->tag))
    return false;
  return slot->payload && (slot->payload->op == IR_UNDEFINED ||
                           (slot->payload_is_dirty && ir_is_rematerialised(slot->payload)));
}

void slots_find_copies(const Context *caller, int first, int count) {
  State *state = caller->builder->state;
  for (int index = first; index < first + count; index++) {
    Slot *slot = slot_at(state, index);
    if (!slot->tag_is_dirty || !slot->payload || ir_is_rematerialised(slot->payload)) continue;
    for (int source = caller->frame->base; source < first - 1; source++) {
      const Slot *other = slot_at(state, source);
      if (other->payload != slot->payload || other->tag != slot->tag) continue;
      if (is_captured(caller, source)) continue;
      *slot = dirty_copy_of(source);
      break;
    }
  }
}

int first_inlined_slot(const Context *c) {
  int first = SLOT_LIMIT;
  for (; c->frame->call.caller; c = c->frame->call.caller) first = c->frame->call.slot;
  return first;
}

void slot_detach(const Context *c, int index) {
  Slot *slot = slot_at(c->builder->state, index);
  if (!slot->is_copy) return;
  Operand value = slot->payload_is_dirty ? slot_get(c, index) : (Operand){0};
  *slot = (Slot){value.tag, value.payload, slot->tag_is_dirty, slot->payload_is_dirty};
}

// ---- Open values ----

Node *count_within_slots(const Context *c, Node *count) {
  if (!ir_is_constant(count) || (uint64_t)count->integer <= SPARE_SLOT_COUNT) return count;
  // This avoids node_compute(), which would fold it.
  return NODE(c, IR_OR, TYPE_WORD, count, node_word(c, 0));
}

Node *count_plus(const Context *c, Node *count, int addend) {
  Node *sum = node_with(c, IR_ADD, count, addend);
  return ir_is_constant(count) ? sum : count_within_slots(c, sum);
}

// ---- The real stack ----

void slot_set_link(const Context *c, int index, Node *link) {
  slot_detach(c, index);
  Slot *slot = slot_at(c->builder->state, index);
  slot->tag = link;
  slot->tag_is_dirty = slot->is_link = true;
}

void slots_write(const Context *c, int first, int end) {
  for (int index = first; index < MINIMUM(end, c->builder->state->slot_end); index++) {
    Slot *slot = slot_at(c->builder->state, index);
    if (!slot->tag_is_dirty && !slot->payload_is_dirty) continue;
    Operand value = slot->is_copy ? slot_get(c, index) : (Operand){slot->tag, slot->payload};
    if (slot->payload_is_dirty) node_write(c, slot_payload_address(c, index), value.payload);
    int width = slot->is_link ? sizeof(Link) : sizeof(Tag);
    if (slot->tag_is_dirty) node_write(c, slot_tag_address(c, index, width), value.tag);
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
    assert(!is_reachable(c) || slot->is_copy || is_unwritten_constant(slot) ||
           (!slot->tag_is_dirty && !slot->payload_is_dirty));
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

// ---- Frame states ----

// Where an exit finds one part of a slot's value. If the stack has that word anyway, it is taken
// from there. Then no register need hold it, and often it need not even be loaded.
static Node *word_for_exit(const Context *c, int index, bool is_tag) {
  State *state = c->builder->state;
  const Slot *slot = slot_at(state, index), *known = slot_known(state, index);
  Node *word = is_tag ? known->tag : known->payload;
  if (slot->is_copy && !(is_tag ? known->tag_is_dirty : known->payload_is_dirty)) {
    return node_stack_word(c, slot->source, is_tag);
  }
  if (word->op == IR_UNDEFINED) return NULL;
  if (word->op != IR_LOAD || word->inputs[0]->op != IR_BASE || word->inputs[1]) return word;
  int origin = word->offset / (int)sizeof(Value);
  if (word->offset < 0 || origin >= state->slot_end) return word;
  const Slot *loaded = slot_at(state, origin);
  bool is_there = is_tag ? loaded->tag == word && !loaded->tag_is_dirty
                         : loaded->payload == word && !loaded->payload_is_dirty;
  return is_there ? node_stack_word(c, origin, is_tag) : word;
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
    values[2 * count] = slot->tag_is_dirty ? word_for_exit(c, index, true) : NULL;
    values[2 * count + 1] = slot->payload_is_dirty ? word_for_exit(c, index, false) : NULL;
    indexes[count++] = (int16_t)index;
  }
  values[2 * count] = state->open_count;
  top += register_set_end(&frame->analysis->live[c->pc]);

  FrameState *frame_state = arena_allocate(c->builder->arena, sizeof *frame_state);
  *frame_state = (FrameState){
      .pc = c->pc,
      .first_later_id = c->builder->graph->node_count,
      .spent_count = state->tally.spent_count,
      .is_announced = c->is_announced,
      .base_index = (uint16_t)frame->base,
      .top_index = (uint16_t)(state->open_count ? state->open_first : top),
      .slot_count = (uint16_t)count,
      .indexes = arena_copy(c->builder->arena, indexes, count * sizeof *indexes),
      .values = arena_copy(c->builder->arena, values, (2 * count + 1) * sizeof(Node *)),
  };
  return state->frame_state = frame_state;
}

bool slots_write_for_call(const Context *c, const Call *call) {
  State *state = c->builder->state;
  // An error in a protected call goes on in the interpreter, by a link that lists no slots.
  int first = call->kind == LINK_PCALL ? call->slot : MINIMUM(first_inlined_slot(c), call->slot);
  // The callee may assign a captured slot, and nothing may then write the old value over that. Such
  // a slot is dirty here if it was captured on only some of the paths that have met.
  slots_release_captured(c);
  bool leaves_some = false;
  slots_write(c, -1, first);
  for (int index = first; index < call->slot; index++) {
    const Slot *slot = slot_at(state, index);
    if ((slot->is_copy && slot->payload_is_dirty) || is_unwritten_constant(slot)) {
      leaves_some = true;
    } else {
      slots_write(c, index, index + 1);
    }
  }
  slots_write(c, call->slot, SLOT_LIMIT);
  if (!leaves_some) return false;

  state->frame_state = NULL;
  Node *node = node_append(c, IR_UNWRITTEN, TYPE_NONE, 0, NULL);
  node->reason = EXIT_UNWRITTEN;
  node->frame_state = slots_frame_state(c, true);
  node->frame_state->base_index = (uint16_t)(call->slot + 1);
  node->frame_state->values[frame_state_value_count(node->frame_state) - 1] = NULL;
  return true;
}
