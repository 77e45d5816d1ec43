// How machine code uses the registers of x86-64.
#pragma once

#include "jit/ir.h"

// The general registers by their encodings, and then the float registers.
typedef enum {
  RAX,
  RCX,
  RDX,
  RBX,
  RSP,
  RBP,
  RSI,
  RDI,
  R8,
  R9,
  R10,
  R11,
  R12,
  R13,
  R14,
  R15,
  XMM0,
  XMM1,
  XMM15 = XMM0 + 15,

  FRAME_BASE = RBX,  // of the outermost Lua frame of the running code
  ROOT = R14,        // see model/isolate.h
  COUNT = RAX,       // of arguments or results, between functions; see ir.h
  // These hold nothing from one node to the next.
  SCRATCH = R10,
  OTHER_SCRATCH = R11,
  FLOAT_SCRATCH = XMM15,
} Register;

typedef uint32_t RegisterMask;

#define REGISTER_BIT(which) ((RegisterMask)1 << (which))
#define PRESERVED_REGISTERS \
  (REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) | REGISTER_BIT(R15))
#define VOLATILE_WORD_REGISTERS                                                    \
  (REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(RDX) | REGISTER_BIT(RSI) | \
   REGISTER_BIT(RDI) | REGISTER_BIT(R8) | REGISTER_BIT(R9))
#define WORD_REGISTERS (PRESERVED_REGISTERS | VOLATILE_WORD_REGISTERS)
#define FLOAT_REGISTERS (REGISTER_BIT(XMM15) - REGISTER_BIT(XMM0))
#define VOLATILE_REGISTERS (VOLATILE_WORD_REGISTERS | FLOAT_REGISTERS)

#define FOR_EACH_REGISTER(which, mask)                                            \
  for (RegisterMask which##_rest = (mask), which;                                 \
       which##_rest && (which = (RegisterMask)__builtin_ctz(which##_rest), true); \
       which##_rest &= which##_rest - 1)

// What a node overwrites besides its result. In a cold block a helper is called with everything
// saved, so that the hot path need not make room for it.
static inline RegisterMask registers_lost_at(const Node *node, const Block *block) {
  switch (node->op) {
    case IR_MULTIPLY_HIGH ... IR_DIVIDE_UNSIGNED: return REGISTER_BIT(RAX) | REGISTER_BIT(RDX);
    case IR_SHIFT_LEFT ... IR_SHIFT_SIGNED:
      return ir_is_constant(node->inputs[1]) ? 0 : REGISTER_BIT(RCX);
    case IR_CALL_TYPED: return VOLATILE_REGISTERS;
    case IR_HELPER: return block->is_cold ? 0 : VOLATILE_REGISTERS;
    default: return 0;
  }
}

// Where a node's result arises, if that is fixed; otherwise RSP.
static inline Register natural_register(const Node *node) {
  if (node->op == IR_MULTIPLY_HIGH || node->op == IR_MODULO) return RDX;
  bool is_returned = node->op == IR_HELPER || node->op == IR_CALL_TYPED || node->op == IR_ENTER ||
                     ir_properties(node) & IR_RUNS_LUA;
  if (is_returned || node->op == IR_FLOOR_DIVIDE) return node->type == TYPE_FLOAT ? XMM0 : RAX;
  return RSP;
}

typedef enum { NEEDS_REGISTER, PREFERS_REGISTER, TAKES_ANY_PLACE } InputNeed;

static inline InputNeed input_need(const Node *node, uint32_t index) {
  switch (node->op) {
    case IR_GUARD:
    case IR_BRANCH: return node->width ? NEEDS_REGISTER : PREFERS_REGISTER;
    case IR_ADD ... IR_FLOAT_TO_BITS: return PREFERS_REGISTER;
    case IR_STORE: return index == 2 ? PREFERS_REGISTER : NEEDS_REGISTER;
    case IR_BARRIER: return index == 2 ? NEEDS_REGISTER : TAKES_ANY_PLACE;
    case IR_LOAD:
    case IR_FIND_SLOT ... IR_MOVE_VALUES: return NEEDS_REGISTER;
    default: return TAKES_ANY_PLACE;
  }
}
