// The compiled form of one function. It is process-wide, and only its feedback ever changes.
#pragma once

#include "model/feedback.h"
#include "model/opcodes.h"

// Operands of kind R, K and X are byte offsets, so that the interpreter only adds them to a base.
typedef struct Instruction {
  uint8_t opcode;
  uint8_t flags;
  uint16_t a;
  union {
    struct {
      uint16_t b;
      uint16_t c;
    };
    int32_t wide;
  };
} Instruction;

static inline int operand_index(uint16_t operand) { return operand / (int)sizeof(Value); }
static inline uint16_t operand_from_index(int index) {
  return (uint16_t)(index * (int)sizeof(Value));
}
static inline int operand_immediate(uint16_t operand) { return (int16_t)operand; }

static inline bool opcode_is_test(Opcode opcode) {
  return opcode >= OP_EQUAL && opcode <= OP_TEST_SET;
}

// Locals are listed in order of declaration; the n-th that is active at a pc is in register n.
typedef struct LocalVariable {
  String *name;
  uint32_t start_pc;  // the first instruction where it is active
  uint32_t end_pc;    // the first where it is not
} LocalVariable;

// A frame link has room for this many instructions.
enum { BYTECODE_LENGTH_LIMIT = 1 << 28 };

typedef struct Bytecode {
  const Instruction *code;
  Feedback *feedback;  // one for each instruction
  const Value *constants;
  struct FunctionInfo **children;
  const int32_t *lines;  // one for each instruction; NULL if stripped
  const LocalVariable *locals;
  uint32_t length;
  uint32_t constant_count;
  uint32_t child_count;
  uint32_t local_count;
  uint8_t frame_size;  // in registers
  uint8_t parameter_count;
  bool is_vararg;
} Bytecode;
