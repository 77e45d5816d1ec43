// An instruction as the builder sees it: the values of its operands, the place of its result, and
// the joins of the instructions that it can lead to. model/opcodes.h describes the operands.
#pragma once

#include "jit/builder/paths.h"

// ---- Values ----

// The slot of a register operand.
static inline int slot_of(const Context *c, uint16_t operand) {
  return c->frame->base + operand_index(operand);
}

static inline Operand register_get(const Context *c, uint16_t operand) {
  return slot_get(c, slot_of(c, operand));
}

static inline Operand constant_get(const Context *c, uint16_t operand) {
  return operand_constant(c, operand_index(operand));
}

// Operand C, where it is of kind X: a constant or a register, as a flag says.
static inline Operand operand_x(const Context *c) {
  uint16_t operand = c->instruction.c;
  return c->instruction.flags & FLAG_CONSTANT ? constant_get(c, operand) : register_get(c, operand);
}

// The number of slots from `first` to the end of the open values.
static inline Node *count_to_top(const Context *c, int first) {
  // Only a binary chunk can take open values that nothing has made.
  if (!open_values_count(c)) return node_word(c, 0);
  return count_plus(c, open_values_count(c), open_values_first(c) - first);
}

// Sets register A.
static inline void result_set(const Context *c, Operand value) {
  slot_set(c, slot_of(c, c->instruction.a), value);
}

// The tag to expect of the instruction's result: the only one that it has had, nil aside. It is
// TAG_UNKNOWN if there were several, or if that one has no payload and so is not worth a guard.
static inline Tag expected_tag(const Context *c) {
  unsigned types = c->site->types & ~TAG_BIT(TAG_NIL);
  if (!allows(c, MAY_TRUST_FEEDBACK) || !types || types & (types - 1)) return TAG_UNKNOWN;
  Tag tag = (Tag)__builtin_ctz(types);
  return tag_has_payload(tag) ? tag : TAG_UNKNOWN;
}

// ---- Successors ----

static inline Join *arrival_at(const Context *c, uint32_t pc) { return &c->frame->arrivals[pc]; }

// Where the paths go that leave the instruction by a way, which leads to `pc`.
static inline Join *way_out(const Context *c, Way way, uint32_t pc) {
  return UNLIKELY(c->ways != NULL) ? &c->ways[way] : arrival_at(c, pc);
}

static inline Join *next_instruction(const Context *c) { return way_out(c, WAY_ON, c->pc + 1); }

// Where the instruction jumps to.
static inline Join *jump_arrival(const Context *c) {
  return way_out(c, WAY_JUMP, jump_target(c->frame->function->code, c->pc));
}

// Where a call enters the function. VARARG_PREPARE is skipped, as entering has done its work.
static inline Join *function_start(const Context *c) {
  return arrival_at(c, c->frame->function->is_vararg ? 1 : 0);
}

// For a test, which takes the JUMP that follows it for one outcome and skips it for the other.
static inline Outcomes test_outcomes(const Context *c) {
  Join *taken = way_out(c, WAY_JUMP, jump_target(c->frame->function->code, c->pc + 1));
  Join *skipped = way_out(c, WAY_ON, c->pc + 2);
  return c->instruction.flags & FLAG_EXPECTED ? (Outcomes){taken, skipped}
                                              : (Outcomes){skipped, taken};
}
