// The Lua stack as the builder sees it. Slots are numbered from the base of the outermost frame,
// and inlined frames lie above that, where called ones would.
//
// A slot is loaded when its value is first wanted. Setting it makes no code: it is only *dirty*
// until something outside the machine code may look, such as a call, a helper or an upvalue. An
// exit needs no stores either, since its frame state lists the dirty slots.
//
// Most of what an inlined function has in its frame is its caller's values, handed down. Such a
// slot is a *copy*, and stands for the caller's slot. So it takes no register, and a call need not
// write it: the exit that lists it can be followed later, if anything ever looks.
#pragma once

#include "jit/builder/nodes.h"

static inline Slot *slot_at(State *state, int index) {
  assert(index >= -1 && index < SLOT_LIMIT);
  for (; state->slot_end <= index; state->slot_end++) state->slots[1 + state->slot_end] = (Slot){0};
  return &state->slots[1 + index];
}

// The slot that holds what is known about this one: its source if it is a copy, and else itself.
static inline Slot *slot_known(State *state, int index) {
  Slot *slot = slot_at(state, index);
  return slot->is_copy ? slot_at(state, slot->source) : slot;
}

// ---- Reading and setting ----

Operand slot_get(const Context *c, int index);
Node *slot_tag(const Context *c, int index);

// Unlike slot_get(), this gives the payload even of a nil, where a generic `for` keeps a position.
Node *slot_payload(const Context *c, int index);

void slot_set(const Context *c, int index, Operand value);

// Sets slot `to` to the value of `from`. That of a copy need not be loaded.
void slot_move(const Context *c, int to, int from);

// Makes copies of the `count` arguments from slot `first` that are values of the caller's frame.
void slots_find_copies(const Context *caller, int first, int count);

// Where the outermost inlined frame starts, or SLOT_LIMIT if there is none. No copy is below that.
int first_inlined_slot(const Context *c);

// Makes the slot an ordinary one, if it is a copy.
void slot_detach(const Context *c, int index);

// slot_set() for a change that the instruction would make anyway if it were started again, and that
// does not alter what it then does. Requirements may therefore follow.
void slot_set_repeatably(const Context *c, int index, Operand value);

// Makes a slot that holds a function the start of a frame, with this link.
void slot_set_link(const Context *c, int index, Node *link);

// ---- Open values ----
// A call or a `...` that gives all its values leaves them *open*, for the next instruction to take.

// The builder takes a count of values that is a constant to mean that it has a Slot for each. Above
// every frame it has room for this many.
enum { SPARE_SLOT_COUNT = 8 };
static_assert(REGISTER_LIMIT + SPARE_SLOT_COUNT <= SLOT_LIMIT, "the outermost frame leaves them");

// A count that the program has chosen can turn out to be a constant of any size, as that of `...`
// does after `if select("#", ...) == 1000`. This returns a node with the same value, which is no
// constant unless the spare slots would hold so many values.
Node *count_within_slots(const Context *c, Node *count);

// Adds to a count of values. A sum can be known where the count is not, so it is limited likewise.
Node *count_plus(const Context *c, Node *count, int addend);

static inline int open_values_first(const Context *c) { return c->builder->state->open_first; }

// NULL if there are no open values.
static inline Node *open_values_count(const Context *c) { return c->builder->state->open_count; }

static inline void open_values_set(const Context *c, int first, Node *count) {
  c->builder->state->open_first = first;
  c->builder->state->open_count = count;
}

// Says that the current instruction has taken them.
static inline void open_values_clear(const Context *c) { c->builder->state->open_count = NULL; }

// ---- The real stack ----

Address slot_payload_address(const Context *c, int index);

// `width` is that of a Tag, or of a Link for the whole tag word.
Address slot_tag_address(const Context *c, int index, int width);

// The address of the slot's Value, for a helper.
Node *slot_pointer(const Context *c, int index);

// Stores the dirty slots from `first` to before `end`.
void slots_write(const Context *c, int first, int end);

// Stores the dirty slots before a call, except for the constants and copies in inlined frames that
// no closure captures. Returns whether there are any of those. If so, it has made the UNWRITTEN
// node that lists them.
bool slots_write_for_call(const Context *c, const Call *call);

// Drops what the builder knows about these slots, so that they are next read from the stack.
void slots_forget(const Context *c, int first, int end);

// Forgets the slots of `state` that are dead before the context's instruction.
void slots_drop_dead(const Context *c, State *state);

// Writes and forgets every slot that an open upvalue may point to, before one is assigned.
void slots_release_captured(const Context *c);

// Forgets everything that would need a machine register: all facts, and all of the slots but their
// constants. No other slot may be dirty, unless it is a copy.
void slots_forget_registers(const Context *c);

// The same, after a node that runs Lua code, which can also assign slots through upvalues.
void slots_after_running_lua(const Context *c);

// What an exit here must restore. It resumes at the current instruction, or at an earlier one if
// nothing since has had an effect. Dead slots are left out unless it `keeps_dead`.
FrameState *slots_frame_state(const Context *c, bool keeps_dead);
