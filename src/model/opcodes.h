// The instruction set. Each opcode has one row below, and the rest of the VM learns what it needs
// from that row: nothing depends on the order of the rows, so a new one may go anywhere.
// docs/internals/adding-an-opcode.md lists the few places that have to spell out what it does.
//
// This is a register machine. An instruction has an opcode, some flags and the operands A, B and C
// (instruction.h). It keeps the registers, limits and line events of PUC Lua, because the debug
// library shows those to programs. Each instruction stands for one of PUC Lua's, together with the
// MMBIN or EXTRAARG that follows it there.
//
// The columns, in which `_` always means "none":
//
//   A, B, C        the OperandKind of each operand
//   reads, writes  a RegisterSpan: the registers, counted from A, that it uses and that it sets.
//                  A register in B or C is always read, so the row does not repeat that.
//   flow           its ControlFlow
//   feedback       the FeedbackKind that it records for the compiler (feedback.h)
//   event          the metamethod that it may call (atom.h). For an arithmetic or bitwise
//                  instruction this also names the operator (arithmetic.h).
//   chunk          its number in a binary chunk (front/standard_code.h), for each version where
//                  they differ. One from 128 up, which no chunk can hold, stands for none.
#pragma once

#include <stdint.h>

#include "base/dialect.h"

// clang-format off
//   name                     A  B   C   reads      writes     flow    feedback  event       chunk
#define OPCODES(OP)                                                                                \
  /* A = B, or the value that the name says. LOAD_FLOAT converts its immediate. */                 \
  OP(MOVE,                    R, R,  _,  _,         A,         NEXT,   _,        _,             0) \
  OP(LOAD_INTEGER,            R, WI, _,  _,         A,         NEXT,   _,        _,             1) \
  OP(LOAD_FLOAT,              R, WI, _,  _,         A,         NEXT,   _,        _,             2) \
  OP(LOAD_CONSTANT,           R, WK, _,  _,         A,         NEXT,   _,        _,             3) \
  OP(LOAD_FALSE,              R, _,  _,  _,         A,         NEXT,   _,        _,             5) \
  OP(LOAD_FALSE_SKIP,         R, _,  _,  _,         A,         SKIP,   _,        _,             6) \
  OP(LOAD_TRUE,               R, _,  _,  _,         A,         NEXT,   _,        _,             7) \
  OP(LOAD_NIL,                R, N,  _,  _,         RUN,       NEXT,   _,        _,             8) \
  OP(GET_UPVALUE,             R, U,  _,  _,         A,         NEXT,   UPVALUE,  _,             9) \
  /* B = A */                                                                                      \
  OP(SET_UPVALUE,             R, U,  _,  A,         _,         NEXT,   _,        _,            10) \
  /* A = B[C] */                                                                                   \
  OP(GET_GLOBAL,              R, U,  KS, _,         A,         NEXT,   FIELD,    INDEX,        11) \
  OP(GET_TABLE,               R, R,  R,  _,         A,         NEXT,   KEY,      INDEX,        12) \
  OP(GET_INDEX,               R, R,  N,  _,         A,         NEXT,   KEY,      INDEX,        13) \
  OP(GET_FIELD,               R, R,  KS, _,         A,         NEXT,   FIELD,    INDEX,        14) \
  /* A[B] = C */                                                                                   \
  OP(SET_GLOBAL,              U, KS, X,  _,         _,         NEXT,   FIELD,    NEW_INDEX,    15) \
  OP(SET_TABLE,               R, R,  X,  A,         _,         NEXT,   KEY,      NEW_INDEX,    16) \
  OP(SET_INDEX,               R, N,  X,  A,         _,         NEXT,   KEY,      NEW_INDEX,    17) \
  OP(SET_FIELD,               R, KS, X,  A,         _,         NEXT,   FIELD,    NEW_INDEX,    18) \
  /* A = {}, with room for B fields and C items. Both counts saturate. */                          \
  OP(NEW_TABLE,               R, N,  N,  _,         A,         NEXT,   TABLE,    _,            19) \
  /* A+1 = B; A = B[C] */                                                                          \
  OP(GET_METHOD,              R, R,  XS, _,         PAIR,      NEXT,   FIELD,    INDEX,        20) \
  /* A = B op C */                                                                                 \
  OP(ADD_IMMEDIATE,           R, R,  I,  _,         A,         NEXT,   OPERATOR, ADD,          21) \
  OP(ADD_CONSTANT,            R, R,  KN, _,         A,         NEXT,   OPERATOR, ADD,          22) \
  OP(SUBTRACT_CONSTANT,       R, R,  KN, _,         A,         NEXT,   OPERATOR, SUBTRACT,     23) \
  OP(MULTIPLY_CONSTANT,       R, R,  KN, _,         A,         NEXT,   OPERATOR, MULTIPLY,     24) \
  OP(MODULO_CONSTANT,         R, R,  KN, _,         A,         NEXT,   OPERATOR, MODULO,       25) \
  OP(POWER_CONSTANT,          R, R,  KN, _,         A,         NEXT,   OPERATOR, POWER,        26) \
  OP(DIVIDE_CONSTANT,         R, R,  KN, _,         A,         NEXT,   OPERATOR, DIVIDE,       27) \
  OP(FLOOR_DIVIDE_CONSTANT,   R, R,  KN, _,         A,         NEXT,   OPERATOR, FLOOR_DIVIDE, 28) \
  OP(AND_CONSTANT,            R, R,  KI, _,         A,         NEXT,   OPERATOR, AND,          29) \
  OP(OR_CONSTANT,             R, R,  KI, _,         A,         NEXT,   OPERATOR, OR,           30) \
  OP(XOR_CONSTANT,            R, R,  KI, _,         A,         NEXT,   OPERATOR, XOR,          31) \
  OP(SHIFT_RIGHT_IMMEDIATE,   R, R,  I,  _,         A,         NEXT,   OPERATOR, SHIFT_RIGHT,  DIALECT(32, 33)) \
  /* A = C << B */                                                                                 \
  OP(SHIFT_LEFT_OF_IMMEDIATE, R, R,  I,  _,         A,         NEXT,   OPERATOR, SHIFT_LEFT,   DIALECT(33, 32)) \
  /* A = B op C */                                                                                 \
  OP(ADD,                     R, R,  R,  _,         A,         NEXT,   OPERATOR, ADD,          34) \
  OP(SUBTRACT,                R, R,  R,  _,         A,         NEXT,   OPERATOR, SUBTRACT,     35) \
  OP(MULTIPLY,                R, R,  R,  _,         A,         NEXT,   OPERATOR, MULTIPLY,     36) \
  OP(MODULO,                  R, R,  R,  _,         A,         NEXT,   OPERATOR, MODULO,       37) \
  OP(POWER,                   R, R,  R,  _,         A,         NEXT,   OPERATOR, POWER,        38) \
  OP(DIVIDE,                  R, R,  R,  _,         A,         NEXT,   OPERATOR, DIVIDE,       39) \
  OP(FLOOR_DIVIDE,            R, R,  R,  _,         A,         NEXT,   OPERATOR, FLOOR_DIVIDE, 40) \
  OP(AND,                     R, R,  R,  _,         A,         NEXT,   OPERATOR, AND,          41) \
  OP(OR,                      R, R,  R,  _,         A,         NEXT,   OPERATOR, OR,           42) \
  OP(XOR,                     R, R,  R,  _,         A,         NEXT,   OPERATOR, XOR,          43) \
  OP(SHIFT_LEFT,              R, R,  R,  _,         A,         NEXT,   OPERATOR, SHIFT_LEFT,   44) \
  OP(SHIFT_RIGHT,             R, R,  R,  _,         A,         NEXT,   OPERATOR, SHIFT_RIGHT,  45) \
  /* A = op B */                                                                                   \
  OP(NEGATE,                  R, R,  _,  _,         A,         NEXT,   OPERATOR, NEGATE,       49) \
  OP(COMPLEMENT,              R, R,  _,  _,         A,         NEXT,   OPERATOR, COMPLEMENT,   50) \
  OP(NOT,                     R, R,  _,  _,         A,         NEXT,   _,        _,            51) \
  OP(LENGTH,                  R, R,  _,  _,         A,         NEXT,   LENGTH,   LENGTH,       52) \
  /* A = the B registers from A, joined */                                                         \
  OP(CONCAT,                  R, N,  _,  RUN,       RUN,       NEXT,   CONCAT,   CONCAT,       53) \
  /* Close the upvalues and the to-be-closed variables from A up; make A such a variable. */       \
  OP(CLOSE,                   R, _,  _,  _,         _,         NEXT,   _,        CLOSE,        54) \
  OP(MARK_TO_CLOSE,           R, _,  _,  A,         _,         NEXT,   _,        _,            55) \
  /* Go B instructions on from the next one. */                                                    \
  OP(JUMP,                    _, WJ, _,  _,         _,         JUMP,   _,        _,            56) \
  /* Test A op B. */                                                                               \
  OP(EQUAL,                   R, R,  _,  A,         _,         TEST,   OPERATOR, EQUAL,        57) \
  OP(LESS,                    R, R,  _,  A,         _,         TEST,   OPERATOR, LESS,         58) \
  OP(LESS_EQUAL,              R, R,  _,  A,         _,         TEST,   OPERATOR, LESS_EQUAL,   59) \
  OP(EQUAL_CONSTANT,          R, K,  _,  A,         _,         TEST,   OPERATOR, _,            60) \
  OP(EQUAL_IMMEDIATE,         R, I,  _,  A,         _,         TEST,   OPERATOR, _,            61) \
  OP(LESS_IMMEDIATE,          R, I,  _,  A,         _,         TEST,   OPERATOR, LESS,         62) \
  OP(LESS_EQUAL_IMMEDIATE,    R, I,  _,  A,         _,         TEST,   OPERATOR, LESS_EQUAL,   63) \
  OP(GREATER_IMMEDIATE,       R, I,  _,  A,         _,         TEST,   OPERATOR, LESS,         64) \
  OP(GREATER_EQUAL_IMMEDIATE, R, I,  _,  A,         _,         TEST,   OPERATOR, LESS_EQUAL,   65) \
  /* Test whether A is true; test whether B is, and copy it to A if the jump is taken. */          \
  OP(TEST,                    R, _,  _,  A,         _,         TEST,   _,        _,            66) \
  OP(TEST_SET,                R, R,  _,  _,         MAYBE_A,   TEST,   _,        _,            67) \
  /* Call A with the registers after it. A TAIL_CALL is always followed by a RETURN. */            \
  OP(CALL,                    R, N,  N,  ARGUMENTS, RESULTS,   CALL,   CALL,     _,            68) \
  OP(TAIL_CALL,               R, N,  _,  ARGUMENTS, OPEN,      CALL,   CALL,     _,            69) \
  /* Return. The short forms are for a function that is not vararg and has nothing to close. */    \
  OP(RETURN,                  R, N,  _,  RETURNED,  _,         RETURN, _,        CLOSE,        70) \
  OP(RETURN_NONE,             R, _,  _,  _,         _,         RETURN, _,        _,            71) \
  OP(RETURN_ONE,              R, _,  _,  A,         _,         RETURN, _,        _,            72) \
  /* A numeric `for`: step, and jump back if more remain; start, or jump past the FOR_LOOP. */     \
  OP(FOR_LOOP,                R, WJ, _,  FOR_STATE, FOR_ALL,   BRANCH, _,        _,            73) \
  OP(FOR_PREPARE,             R, WJ, _,  FOR_STATE, FOR_ALL,   BRANCH, FOR,      _,            74) \
  /* A generic `for`: mark the closing value and jump to the ITERATE_CALL; call the iterator */    \
  /* for C variables; unless the first is nil, make it the control value and jump back. */         \
  OP(ITERATE_PREPARE,         R, WJ, _,  ITERATION, EXCHANGED, JUMP,   _,        _,            75) \
  OP(ITERATE_CALL,            R, _,  N,  ITERATION, VARIABLES, CALL,   CALL,     _,            76) \
  OP(ITERATE_LOOP,            R, WJ, _,  VARIABLE,  CONTROL,   BRANCH, _,        _,            77) \
  /* A[B + i] = A+i, for each item of the list */                                                  \
  OP(SET_LIST,                R, WN, _,  LIST,      _,         NEXT,   _,        _,            78) \
  /* A = a closure of child function B. It also reads the registers that the child captures. */    \
  OP(CLOSURE,                 R, WN, _,  _,         A,         NEXT,   _,        _,            79) \
  /* A, ... = the extra arguments; move the function and its A parameters above those. */          \
  OP(VARARG,                  R, _,  N,  _,         RESULTS,   NEXT,   _,        _,            80) \
  OP(VARARG_PREPARE,          N, _,  _,  _,         EXTRAS,    NEXT,   _,        _,            DIALECT(81, 83)) \
  /* A = B[C], where B is a vararg table that has not been made. */                                \
  OP(GET_VARARG,              R, R,  R,  _,         A,         NEXT,   KEY,      _,            DIALECT(200, 81)) \
  /* VARARG, from the vararg table in B. A chunk has it as a VARARG with a flag. */                \
  OP(VARARG_UNPACK,           R, R,  N,  _,         RESULTS,   NEXT,   _,        _,           201) \
  /* Raise an error unless the global in A is nil. Constant B - 1 is its name, if B is not 0. */   \
  OP(CHECK_UNDEFINED,         R, WN, _,  A,         _,         NEXT,   _,        _,            DIALECT(202, 82))
// clang-format on

#define AS_ENUM(name, ...) OP_##name,
typedef enum { OPCODES(AS_ENUM) OPCODE_COUNT } Opcode;
#undef AS_ENUM

typedef enum {
  OPERAND__,
  OPERAND_R,   // a register
  OPERAND_U,   // an upvalue
  OPERAND_N,   // a count or an index
  OPERAND_I,   // a signed immediate
  OPERAND_K,   // a constant of any type
  OPERAND_KS,  // a constant that is a short string
  OPERAND_KN,  // a constant that is a number
  OPERAND_KI,  // a constant that is an integer
  OPERAND_X,   // a constant if the instruction has FLAG_CONSTANT, and otherwise a register
  OPERAND_XS,  // the same, and the constant is a string
  // A wide operand stands in column B, and takes the 32 bits of both B and C.
  OPERAND_WK,  // a constant of any type
  OPERAND_WI,  // a signed immediate
  OPERAND_WN,  // a count or an index
  OPERAND_WJ,  // the distance of a jump, from the next instruction
} OperandKind;

// Some lists have a length that is known only at run time, such as the results of `f()` in
// `g(f())`. Such a list is *open*: it ends at the top of the stack. The instruction that gives it
// sets the top, and the very next one takes it. A count of 0 in the operand says so.
typedef enum {
  SPAN__,
  SPAN_A,
  SPAN_MAYBE_A,    // A, only if the jump is taken
  SPAN_PAIR,       // A and A+1
  SPAN_RUN,        // B registers
  SPAN_ARGUMENTS,  // a function and its arguments: B registers, or open
  SPAN_RETURNED,   // B - 1 registers, or open
  SPAN_RESULTS,    // C - 1 registers, or open
  SPAN_OPEN,       // always open
  SPAN_LIST,       // a table, then `item_count` items, or open
  SPAN_FOR_STATE,  // the index, the limit and the step of a numeric `for`
  SPAN_FOR_ALL,    // those and the loop's variable
  SPAN_ITERATION,  // a generic `for`'s iterator, subject, control value and closing value
  SPAN_EXCHANGED,  // the last two, if the loop keeps them in another order than it is given them
  SPAN_VARIABLES,  // the C variables of a generic `for`
  SPAN_VARIABLE,   // the first of them
  SPAN_CONTROL,    // its control value, only if the jump is taken and that is not the variable
  SPAN_EXTRAS,     // the variable for the extra arguments, after the A parameters, if there is one
} RegisterSpan;

typedef enum {
  FLOW_NEXT,    // goes on to the next instruction
  FLOW_CALL,    // the same, after a call that may change every register from its results up
  FLOW_SKIP,    // goes on to the instruction after the next
  FLOW_JUMP,    // jumps by its WJ operand
  FLOW_BRANCH,  // either jumps so or goes on
  // A test is always followed by a JUMP. It takes that jump if its outcome equals FLAG_EXPECTED,
  // and skips it otherwise. Hooks count the two as one instruction.
  FLOW_TEST,
  FLOW_RETURN,
} ControlFlow;

// What Instruction.flags holds. No opcode has a use for more than two of these, so they share bits.
// The last three matter only to metamethods, which must see the operands that the source wrote.
enum {
  FLAG_CONSTANT = 1 << 0,     // operand X is a constant
  FLAG_EXPECTED = 1 << 0,     // a test: the outcome for which it jumps
  FLAG_CLOSES = 1 << 0,       // RETURN, TAIL_CALL: the frame may have something to close
  FLAG_MAKES_TABLE = 1 << 0,  // VARARG_PREPARE: the extra arguments go into a real table
  FLAG_SWAPPED = 1 << 0,      // ADD_IMMEDIATE, *_CONSTANT: the source had C on the left
  FLAG_NEGATED = 1 << 1,      // ADD_IMMEDIATE was B - (-C); SHIFT_RIGHT_IMMEDIATE was B << (-C)
  FLAG_FLOAT = 1 << 1,        // a test: its immediate was written as a float
};

// The greatest `n` that VARARG_UNPACK accepts. A smaller one can still be more than a stack holds.
enum { VARARG_COUNT_LIMIT = INT32_MAX / 2 };

// The registers of a numeric `for`, counted from A. FOR_PREPARE finds its *operands* there in the
// order of the source, and leaves them where the loop keeps them. If the loop counts in integers,
// it replaces the limit by the last value that the index will take, so that no step can overflow. A
// variable that cannot be assigned is itself the index.
enum {
  NUMERIC_FOR_GIVEN_START = 0,
  NUMERIC_FOR_GIVEN_LIMIT = 1,
  NUMERIC_FOR_GIVEN_STEP = 2,
  NUMERIC_FOR_OPERAND_COUNT = 3,

  NUMERIC_FOR_INDEX = DIALECT_LOOP_VARIABLE_IS_CONTROL ? 2 : 0,
  NUMERIC_FOR_LIMIT = DIALECT_LOOP_VARIABLE_IS_CONTROL ? 0 : 1,
  NUMERIC_FOR_STEP = NUMERIC_FOR_LIMIT + 1,
  NUMERIC_FOR_STATE_COUNT = NUMERIC_FOR_OPERAND_COUNT - DIALECT_LOOP_VARIABLE_IS_CONTROL,  // hidden
  NUMERIC_FOR_VARIABLE = NUMERIC_FOR_STATE_COUNT,
};

// The registers of a generic `for`, counted from A. To call the iterator, ITERATE_CALL copies it
// and its two arguments to where the variables are, so the results arrive in place. If the first
// variable is itself the control value, ITERATE_PREPARE exchanges that with the closing value.
enum {
  GENERIC_FOR_ITERATOR = 0,
  GENERIC_FOR_SUBJECT = 1,  // the manual's "state": for `pairs` and `ipairs`, the table
  GENERIC_FOR_CONTROL = DIALECT_LOOP_VARIABLE_IS_CONTROL ? 3 : 2,
  GENERIC_FOR_CLOSING = DIALECT_LOOP_VARIABLE_IS_CONTROL ? 2 : 3,
  GENERIC_FOR_OPERAND_COUNT = 4,
  GENERIC_FOR_STATE_COUNT = GENERIC_FOR_OPERAND_COUNT - DIALECT_LOOP_VARIABLE_IS_CONTROL,  // hidden
  GENERIC_FOR_VARIABLES = GENERIC_FOR_STATE_COUNT,
  GENERIC_FOR_CALL_COUNT = 3,
};
