// What the files that turn nodes into x86-64 instructions share. target.c gathers their functions
// into the Target, through which the rest of the compiler calls them.
#pragma once

#include "jit/x64/conventions.h"

// The ProcessorFeatures of x86-64. Every such processor has SSE2.
enum { FEATURE_SSE4_1 = 1 << 0, FEATURE_AVX2 = 1 << 1 };

// ---- selection.c ----

// The `form` of a GUARD or BRANCH. In both of the merged forms the operands are a base, the right
// side of the comparison and an index, and the node has the `width`, `scale` and `offset` of a
// load.
typedef enum {
  FORM_UNMERGED,
  FORM_COMPARES_MEMORY,  // the left side is in memory
  FORM_ADDS_TO_MEMORY,   // a STORE adds its value to memory; a BRANCH also compares the sum with
                         // zero
} NodeForm;

void x64_select_instructions(Graph *graph);
RegisterMask x64_registers_lost_at(const Node *node);
RegisterMask x64_preferred_for_result(const Node *node);
InputNeed x64_input_need(const Node *node, uint32_t index);

// ---- operands.c ----

static inline Register result_of(const Node *node) { return (Register)node->allocation->result; }

// Whether it is a constant that an instruction can hold.
static inline bool is_immediate(Located value) {
  const Node *node = value.node;
  return node->op == IR_UNDEFINED || (ir_is_constant(node) && fits_in_32_bits(node->integer));
}

// Whether an instruction that works on 32 bits can hold it, once it is linked.
static inline bool is_narrow_symbol(const Node *node) {
  return node->op == IR_SYMBOL && symbol_bits(node->symbol.kind) == 32;
}

void load_into(Emitter *e, Register which, Located value);

// The register that has the value, which is `scratch` if it had none.
static ALWAYS_INLINE Register register_of(Emitter *e, Located value, Register scratch) {
  if (value.place >= 0) return (Register)value.place;
  if (value.node->op == IR_BASE) return FRAME_BASE;
  load_into(e, scratch, value);
  return scratch;
}

// The same, but the value may stay in memory.
X64Operand operand_of(Emitter *e, Located value, Register scratch);

// The memory that a node addresses. It may change OTHER_SCRATCH, and the result may use SCRATCH.
X64Operand address_of(Emitter *e, const Node *node, int index_input);

// It may change OTHER_SCRATCH.
void store_value(Emitter *e, X64Operand to, int width, Located value);

// `instruction` with `value` on the right. It may change OTHER_SCRATCH.
void apply_to(Emitter *e, X64Instruction instruction, Register which, Located value);

// Moves a node's result from where it arose to its own register, if it has one.
void take_result(Emitter *e, const Node *node, Register from);

void x64_emit_move(Emitter *e, Move move);

// ---- arithmetic.c ----

// For the pure nodes.
void x64_emit_arithmetic(Emitter *e, const Node *node);

// ---- comparisons.c ----

void x64_emit_compare(Emitter *e, const Node *node);
void x64_emit_select(Emitter *e, const Node *node);
void x64_emit_branch(Emitter *e, const Node *node, bool outcome, Label *label);

// ---- vectors.c ----

int x64_lane_count(ProcessorFeatures features);
void x64_emit_vector_node(Emitter *e, const Node *node);
void x64_copy_vector(Emitter *e, Register to, Register from);

// ---- calls.c ----

// For the nodes that enter, call and leave functions.
void x64_emit_transfer(Emitter *e, const Node *node);

// ---- exits.c ----

// A call through a word at a distance of 32 bits.
enum { EXIT_STUB_BYTES = 6 };

void x64_emit_tail(Emitter *e);
