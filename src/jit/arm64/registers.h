// The registers of arm64, and what machine code uses each for. Four hold the frame, the isolate,
// the thread and the code space at all times, and two hold the tags that are stored most, since no
// instruction stores a constant. Five are *scratch* registers, which the allocator never hands out
// either: no instruction takes an operand from memory, so a node may need several.
#pragma once

#include "jit/target.h"

// The general registers by their encodings, and then the float registers.
typedef enum {
  X0,
  X1,
  X2,
  X8 = 8,
  X16 = 16,
  X17,
  X19 = 19,
  X20,
  X21,
  X22,
  X23,
  X27 = 27,
  X28,
  X29,
  X30,
  SP,
  D0,
  D8 = D0 + 8,
  D16 = D0 + 16,
  D30 = D0 + 30,
  D31,

  // Most instructions read this number as zero and ignore what is written to it. Those that take an
  // address, or add an immediate, read it as SP.
  ZERO = SP,

  FRAME_BASE = X19,  // of the outermost Lua frame of the running code
  ROOT = X20,        // see model/isolate.h
  THREAD = X21,
  CODE_SPACE = X22,   // the address that offsets of code count from
  INTEGER_TAG = X27,  // always TAG_INTEGER
  TABLE_TAG = X28,    // always TAG_TABLE
  COUNT = X0,         // of arguments or results, between functions; see ir_ops.h
  // No node relies on what an earlier one has left in these, unless its `form` says so. A veneer
  // changes the first, and a call the third.
  SCRATCH = X16,
  OTHER_SCRATCH = X17,
  THIRD_SCRATCH = X30,
  FLOAT_SCRATCH = D31,
  OTHER_FLOAT_SCRATCH = D30,
  // But for this, which has a caller's doubts (jit/doubts.h) from its jump until the DOUBTS node.
  DOUBTS = X17,
} Register;

// From `first` to below `end`.
#define REGISTER_RANGE(first, end) (REGISTER_BIT(end) - REGISTER_BIT(first))

// The registers that the allocator hands out. C functions keep the preserved ones. X18 belongs to
// the platform. D8 to D15 are left alone, since every entry from C would have to save them.
#define PRESERVED_REGISTERS REGISTER_RANGE(X23, X27)
#define VOLATILE_WORD_REGISTERS REGISTER_RANGE(X0, X16)
#define WORD_REGISTERS (PRESERVED_REGISTERS | VOLATILE_WORD_REGISTERS)
#define FLOAT_REGISTERS (REGISTER_RANGE(D0, D8) | REGISTER_RANGE(D16, D30))
#define VOLATILE_REGISTERS (VOLATILE_WORD_REGISTERS | FLOAT_REGISTERS)

enum { REGISTER_COUNT = D31 + 1 };

static inline bool is_float_register(Register which) { return which >= D0; }
