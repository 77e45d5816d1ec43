// The Lua stack as the builder sees it. A slot is read when its value is first wanted, and written
// only when something outside the code may look: a call, a helper, an upvalue. For an exit, what is
// missing is listed in a frame state instead.
#pragma once

#include "jit/builder/nodes.h"

Slot *slot_at(State *state, int index);

Node *slot_tag(Builder *b, int index);

// Also for a slot whose tag has none.
Node *slot_payload(Builder *b, int index);

Operand slot_get(Builder *b, int index);
void slot_set(Builder *b, int index, Operand value);

// Makes a slot that holds a Lua function the start of a frame.
void slot_set_link(Builder *b, int index, Node *link);

Address slot_payload_address(Builder *b, int index);
Address slot_tag_address(Builder *b, int index, int width);
Node *slot_pointer(Builder *b, int index);

// Brings the stack up to date from `first` to before `end`.
void slots_write(Builder *b, int first, int end);

// From now on only the stack has these.
void slots_forget(Builder *b, int first, int end);

// Forgets what the instruction at `pc` of the current frame does not need.
void slots_drop_dead(Builder *b, State *state, uint32_t pc);

// Writes and forgets every slot that an open upvalue may point to.
void slots_release_captured(Builder *b);

// Keeps only what needs no register, and no facts. All slots have been written.
void slots_forget_registers(Builder *b);

// The same, after a node that runs Lua code, which can also assign through upvalues.
void slots_after_running_lua(Builder *b);

// For an exit before the current instruction, which must not have changed anything yet.
// It lists only live slots, unless it `keeps_dead`.
FrameState *slots_frame_state(Builder *b, bool keeps_dead);

// ---- The operands of the current instruction ----

static inline Operand register_get(Builder *b, uint16_t operand) {
  return slot_get(b, slot_of(b, operand));
}

static inline Operand constant_get(Builder *b, uint16_t operand) {
  return operand_constant(b, operand_index(operand));
}

static inline Operand operand_x(Builder *b) {
  uint16_t operand = b->instruction.c;
  return b->instruction.flags & FLAG_CONSTANT ? constant_get(b, operand) : register_get(b, operand);
}

static inline void result_set(Builder *b, Operand value) {
  slot_set(b, slot_of(b, b->instruction.a), value);
}
