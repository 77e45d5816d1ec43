// The compiled form of one function. It is process-wide, and only its feedback changes (but see
// constants.h).
#pragma once

#include "model/atom.h"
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

static inline bool opcode_records_metamethod(Opcode opcode) {
  return (opcode >= OP_ADD_IMMEDIATE && opcode <= OP_LENGTH) || opcode_is_test(opcode);
}

typedef enum {
  OPERAND__,
  OPERAND_R,
  OPERAND_K,
  OPERAND_X,
  OPERAND_U,
  OPERAND_N,
  OPERAND_I,
  OPERAND_WK,
  OPERAND_WI,
  OPERAND_WN,
  OPERAND_WJ,
} OperandKind;

static inline bool operand_kind_is_wide(OperandKind kind) { return kind >= OPERAND_WK; }

// A row of OPCODES.
typedef struct OpcodeInfo {
  const char *name;
  uint8_t operands[3];  // the OperandKind of A, B and C
} OpcodeInfo;

extern const OpcodeInfo opcode_info[OPCODE_COUNT];

static ALWAYS_INLINE uint16_t operand_encode(OperandKind kind, int number) {
  if (kind == OPERAND_R || kind == OPERAND_K || kind == OPERAND_X)
    return operand_from_index(number);
  return kind == OPERAND__ ? 0 : (uint16_t)number;
}

// Takes operands as plain numbers, with a wide one in `b`.
static inline Instruction instruction_make(Opcode opcode, int flags, int a, int b, int c) {
  const uint8_t *kinds = opcode_info[opcode].operands;
  Instruction made = {.opcode = opcode, .flags = (uint8_t)flags, .a = operand_encode(kinds[0], a)};
  if (operand_kind_is_wide(kinds[1])) {
    made.wide = b;
  } else {
    made.b = operand_encode(kinds[1], b);
    made.c = operand_encode(kinds[2], c);
  }
  return made;
}

// An operand as a plain number: an index, a count, an immediate or a distance.
typedef struct DecodedOperand {
  OperandKind kind;  // never OPERAND_X
  int32_t number;
} DecodedOperand;

// Operand A, B or C, for `position` 0, 1 or 2.
DecodedOperand instruction_operand(Instruction instruction, int position);

// The metamethod that an instruction may call, by the operator that the source wrote; EVENT_COUNT
// if there is none.
Event instruction_event(Instruction instruction);

typedef struct RegisterRange {
  int first;
  int end;  // exclusive
} RegisterRange;

// The registers that an instruction may change. A call changes all from its callee up.
RegisterRange instruction_writes(Instruction instruction);

// Locals are listed in order of declaration; the n-th that is active at a pc is in register n.
typedef struct LocalVariable {
  const char *name;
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
  bool borrows_code;  // `code` and `lines` lie in an archive, which outlasts it
} Bytecode;

// Copies `draft` and the arrays that it does not borrow into one block, with zeroed feedback. NULL
// out of memory.
Bytecode *bytecode_create(const Bytecode *draft);

size_t bytecode_size_bytes(const Bytecode *bytecode);

void bytecode_destroy(Bytecode *bytecode);
