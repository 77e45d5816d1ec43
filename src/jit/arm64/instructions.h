// What the files that turn nodes into arm64 instructions share. target.c gathers their functions
// into the Target, through which the rest of the compiler calls them.
#pragma once

#include "jit/arm64/conventions.h"

// ---- selection.c ----

typedef enum {
  FORM_UNMERGED,
  // The second operand of an ADD, SUBTRACT, AND, OR or XOR is first shifted. `offset` is the
  // distance, and `scale` the Shift.
  FORM_SHIFTS_OPERAND,
  // A SUBTRACT of the product of its second and third operands.
  FORM_SUBTRACTS_PRODUCT,
  // A STORE of two words or two floats. The one at the higher address is a fourth operand.
  FORM_STORES_PAIR,
  // A LOAD that also leaves the word below its own in SCRATCH, and the GUARD that must follow it.
  // That has no first operand, and compares SCRATCH in its place.
  FORM_LOADS_PAIR,
  FORM_COMPARES_SCRATCH,
} NodeForm;

void arm64_select_instructions(Graph *graph);
RegisterMask arm64_registers_lost_at(const Node *node);
RegisterMask arm64_preferred_for_result(const Node *node);
InputNeed arm64_input_need(const Node *node, uint32_t index);

// ---- operands.c ----

static inline Register result_of(const Node *node) { return (Register)node->allocation->result; }

// Loads `literal`, which has just been added to the emitter.
void load_literal(Emitter *e, Register which, Literal *literal);
void load_constant(Emitter *e, Register which, uint64_t bits);

// It changes no other register, and leaves the flags alone.
void load_into(Emitter *e, Register which, Located value);

// The register that has the value, which is `scratch` if it had none.
static ALWAYS_INLINE Register register_of(Emitter *e, Located value, Register scratch) {
  if (value.place >= 0) return (Register)value.place;
  if (value.node->op == IR_BASE) return FRAME_BASE;
  load_into(e, scratch, value);
  return scratch;
}

// The same, but it may be ZERO, or a register that always has a tag. `scratch` is a general
// register, and a float may be in it too.
Register register_or_zero(Emitter *e, Located value, Register scratch);

// from + offset, for any offset. It may change THIRD_SCRATCH.
void add_offset(Emitter *e, Register result, Register from, int64_t offset);

// A node's address, in a form that `access` can reach. This and the next may change SCRATCH and
// THIRD_SCRATCH.
Arm64Address address_of(Emitter *e, const Node *node, Arm64Access access);

// The register that has a node's address, which is `preferred` if that takes any instruction.
Register compute_address(Emitter *e, const Node *node, Register preferred);

// `instruction` with `right` as an immediate if it can be. It may change OTHER_SCRATCH.
void apply(Emitter *e, Arm64Binary instruction, Register result, Register left, Located right);

// Moves a node's result from where it arose to its own register, if it has one.
void take_result(Emitter *e, const Node *node, Register from);

void arm64_emit_move(Emitter *e, Move move);

// ---- accesses.c ----

// For the nodes that have an address.
void arm64_emit_access(Emitter *e, const Node *node);

// ---- arithmetic.c ----

// For the pure nodes.
void arm64_emit_arithmetic(Emitter *e, const Node *node);

// ---- comparisons.c ----

void arm64_emit_compare(Emitter *e, const Node *node);
void arm64_emit_select(Emitter *e, const Node *node);
void arm64_emit_branch(Emitter *e, const Node *node, bool outcome, Label *label);
void arm64_emit_poll(Emitter *e, bool is_pending, Label *label);

// ---- vectors.c ----

int arm64_lane_count(ProcessorFeatures features);
// For those that have no address.
void arm64_emit_vector_node(Emitter *e, const Node *node);

// ---- calls.c ----

// For the nodes that enter, call and leave functions.
void arm64_emit_transfer(Emitter *e, const Node *node);

// ---- exits.c ----

void arm64_emit_tail(Emitter *e);
