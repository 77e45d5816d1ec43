// The registers of x86-64, and what machine code uses each for. Two hold the frame and the isolate
// at all times. Three are *scratch* registers, which the allocator never hands out, so that the
// instructions of any node have somewhere to put an operand that is spilled or constant.
#pragma once

#include "jit/target.h"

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

  FRAME_BASE = RBX,     // of the outermost Lua frame of the running code
  ROOT = R14,           // see model/isolate.h
  FRAME_POINTER = RBP,  // C's, which is left alone only if the job `keeps_frame_pointer`
  COUNT = RAX,          // of arguments or results, between functions; see ir_ops.h
  // No node relies on what an earlier one has left in these.
  SCRATCH = R10,
  OTHER_SCRATCH = R11,
  FLOAT_SCRATCH = XMM15,
  // But for this, which has a caller's doubts (jit/doubts.h) from its jump until the DOUBTS node.
  DOUBTS = R11,
} Register;

// The registers that the allocator hands out. C functions keep the preserved ones.
#define PRESERVED_REGISTERS \
  (REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) | REGISTER_BIT(R15))
#define VOLATILE_WORD_REGISTERS                                                    \
  (REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(RDX) | REGISTER_BIT(RSI) | \
   REGISTER_BIT(RDI) | REGISTER_BIT(R8) | REGISTER_BIT(R9))
#define WORD_REGISTERS (PRESERVED_REGISTERS | VOLATILE_WORD_REGISTERS)
#define FLOAT_REGISTERS (REGISTER_BIT(XMM15) - REGISTER_BIT(XMM0))
#define VOLATILE_REGISTERS (VOLATILE_WORD_REGISTERS | FLOAT_REGISTERS)

enum { REGISTER_COUNT = XMM15 + 1 };
