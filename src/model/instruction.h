// One bytecode instruction: how it is laid out, and what its row in opcodes.h says about it. The
// verifier, the binary chunks, the debug library and the compiler all ask here, so that none of
// them keeps a list of opcodes for itself.
#pragma once

#include "model/arithmetic.h"
#include "model/feedback.h"
#include "model/opcodes.h"

// A register or a 16-bit constant operand is stored as an offset in bytes, so that the interpreter
// only has to add it to a base.
typedef struct Instruction {
  uint8_t opcode;
  union {
    uint8_t flags;
    uint8_t item_count;  // of SET_LIST, which has no flags; 0 if its list is open
  };
  uint16_t a;
  union {
    struct {
      uint16_t b;
      uint16_t c;
    };
    int32_t wide;
  };
} Instruction;

_Static_assert(OPCODE_COUNT <= UINT8_MAX, "an opcode fits in a byte");

static inline int operand_index(uint16_t operand) { return operand / (int)sizeof(Value); }
static inline uint16_t operand_from_index(int index) {
  return (uint16_t)(index * (int)sizeof(Value));
}
static inline int operand_immediate(uint16_t operand) { return (int16_t)operand; }

// ---- Opcodes ----

// A row of OPCODES.
typedef struct OpcodeInfo {
  const char *name;
  uint8_t operands[3];  // the OperandKind of A, B and C
  uint8_t reads;        // a RegisterSpan
  uint8_t writes;       // a RegisterSpan
  uint8_t flow;         // a ControlFlow
  uint8_t feedback;     // a FeedbackKind
  uint8_t event;        // an Event, or EVENT_NONE
} OpcodeInfo;

extern const OpcodeInfo opcode_info[OPCODE_COUNT] __attribute__((visibility("hidden")));

static inline ControlFlow opcode_flow(Opcode opcode) { return opcode_info[opcode].flow; }
static inline bool opcode_is_test(Opcode opcode) { return opcode_flow(opcode) == FLOW_TEST; }
static inline bool opcode_is_call(Opcode opcode) { return opcode_flow(opcode) == FLOW_CALL; }
static inline bool opcode_is_return(Opcode opcode) { return opcode_flow(opcode) == FLOW_RETURN; }

// Whether it has a jump_target(). A test has none of its own.
static inline bool opcode_jumps(Opcode opcode) {
  return opcode_info[opcode].operands[1] == OPERAND_WJ;
}

static inline FeedbackKind opcode_feedback(Opcode opcode) { return opcode_info[opcode].feedback; }

// The metamethod for the operator that the opcode computes; see also instruction_event().
static inline Event opcode_event(Opcode opcode) { return opcode_info[opcode].event; }
static inline bool opcode_reads_table(Opcode opcode) { return opcode_event(opcode) == EVENT_INDEX; }
static inline bool opcode_writes_table(Opcode opcode) {
  return opcode_event(opcode) == EVENT_NEW_INDEX;
}

// The arithmetic or bitwise operator that it computes, or ARITHMETIC_NONE.
static inline Arithmetic opcode_arithmetic(Opcode opcode) {
  return event_arithmetic(opcode_event(opcode));
}

// Whether it leaves the registers that it writes alone when it does not jump.
static inline bool opcode_may_not_write(Opcode opcode) {
  return opcode_info[opcode].writes == SPAN_MAYBE_A || opcode_info[opcode].writes == SPAN_CONTROL;
}

// ---- Operands ----

static inline bool operand_kind_is_wide(OperandKind kind) {
  return kind == OPERAND_WK || kind == OPERAND_WI || kind == OPERAND_WN || kind == OPERAND_WJ;
}

// Whether FLAG_CONSTANT chooses between a register and a constant.
static inline bool operand_kind_is_either(OperandKind kind) {
  return kind == OPERAND_X || kind == OPERAND_XS;
}

static ALWAYS_INLINE uint16_t operand_encode(OperandKind kind, int number) {
  if (kind == OPERAND__) return 0;
  bool is_number = kind == OPERAND_U || kind == OPERAND_N || kind == OPERAND_I;
  return is_number ? (uint16_t)number : operand_from_index(number);
}

// Takes operands as indexes, counts and distances, with a wide one in `b`. For SET_LIST, `flags`
// is the `item_count`.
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

// An operand as instruction_make() takes it. Every 16-bit constant has the kind OPERAND_K here,
// and every register OPERAND_R.
typedef struct DecodedOperand {
  OperandKind kind;
  int32_t number;
} DecodedOperand;

// Operand A, B or C, for `position` 0, 1 or 2.
DecodedOperand instruction_operand(Instruction instruction, int position);

// The key of an instruction that reads or writes a table.
static inline DecodedOperand instruction_key(Instruction instruction) {
  return instruction_operand(instruction, opcode_writes_table(instruction.opcode) ? 1 : 2);
}

// The metamethod that an instruction may call, or EVENT_NONE. It is that of the operator which the
// source wrote: `x - 1` is computed as an addition, and calls __sub.
Event instruction_event(Instruction instruction);

// ---- Registers ----

enum { REGISTER_LIMIT = UINT8_MAX + 1 };

// It fits in one word. gcc returns a larger one by way of the stack, where the load stalls.
typedef struct RegisterRange {
  uint16_t first;
  bool is_open;  // it goes on to the top of the stack, and `end` is REGISTER_LIMIT
  int end;       // exclusive
} RegisterRange;

// The registers that the `reads` column names. Those in operands B and C are read as well.
RegisterRange instruction_reads(Instruction instruction);

// The registers that the `writes` column names.
RegisterRange instruction_results(Instruction instruction);

// The registers that an instruction may change: its results, and for a call all above them too.
RegisterRange instruction_writes(Instruction instruction);

// ---- Control flow ----

static inline uint32_t jump_target(const Instruction *code, uint32_t pc) {
  return pc + 1 + (uint32_t)code[pc].wide;
}

// Whether hooks are told of an instruction. Some only finish the call or the instruction before
// them, and programs see the two as one.
static inline bool instruction_is_announced(const Instruction *code, uint32_t pc) {
  if (code[pc].opcode == OP_VARARG_PREPARE || code[pc].opcode == OP_ITERATE_LOOP) return false;
  return pc == 0 || code[pc - 1].opcode != OP_TAIL_CALL;
}

// Whether the function with this code puts its extra arguments in a table.
static inline bool code_makes_vararg_table(const Instruction *code) {
  return DIALECT_HAS_VARARG_TABLES && code[0].opcode == OP_VARARG_PREPARE &&
         code[0].flags & FLAG_MAKES_TABLE;
}

// The instruction that the line hook takes control to have come from, when it leaves `pc`.
static inline uint32_t instruction_last_announced(const Instruction *code, uint32_t pc) {
  return code[pc].opcode == OP_ITERATE_LOOP ? pc - 1 : pc;
}

// The *ways* out of an instruction, within its function. Here a test and the JUMP after it are one
// instruction, and so no way leads to that JUMP.
typedef enum { WAY_ON, WAY_JUMP, WAY_COUNT } Way;
#define NO_DESTINATION UINT32_MAX

// Where a way leads, or NO_DESTINATION if the instruction has no such way.
static ALWAYS_INLINE uint32_t instruction_destination(const Instruction *code, uint32_t pc,
                                                      Way way) {
  switch (opcode_flow(code[pc].opcode)) {
    case FLOW_NEXT:
    case FLOW_CALL: return way == WAY_ON ? pc + 1 : NO_DESTINATION;
    case FLOW_SKIP: return way == WAY_ON ? NO_DESTINATION : pc + 2;
    case FLOW_JUMP: return way == WAY_ON ? NO_DESTINATION : jump_target(code, pc);
    case FLOW_BRANCH: return way == WAY_ON ? pc + 1 : jump_target(code, pc);
    case FLOW_TEST: return way == WAY_ON ? pc + 2 : jump_target(code, pc + 1);
    case FLOW_RETURN: return NO_DESTINATION;
  }
  UNREACHABLE();
}

// The instructions that can run next, where that JUMP is one of its own.
typedef struct Successors {
  int count;
  uint32_t pcs[2];
} Successors;

Successors instruction_successors(const Instruction *code, uint32_t pc);
