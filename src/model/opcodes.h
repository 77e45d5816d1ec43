// The instruction set, declared once. It keeps Lua 5.4's registers, limits and line events, and
// each instruction stands for one of 5.4's together with the MMBIN or EXTRAARG that follows it.
//
// Operand kinds:
//   R register   K constant   X constant if FLAG_CONSTANT, else register
//   U upvalue    N count      I signed immediate           _ unused
// and in the place of B, for the 32 bits that B and C share:
//   WK constant index   WI signed immediate   WN count or index   WJ distance from the next one
//
// A test is always followed by a JUMP, which it takes if its outcome equals FLAG_EXPECTED and
// skips otherwise; the two count as one instruction. A count written "n + 1" is 0 for "all, up to
// the top of the stack".
#pragma once

// clang-format off
#define OPCODES(ROW) \
  ROW(MOVE,                    R, R,  _, "A = B") \
  ROW(LOAD_INTEGER,            R, WI, _, "A = immediate") \
  ROW(LOAD_FLOAT,              R, WI, _, "A = immediate, as a float") \
  ROW(LOAD_CONSTANT,           R, WK, _, "A = constant") \
  ROW(LOAD_FALSE,              R, _,  _, "A = false") \
  ROW(LOAD_FALSE_SKIP,         R, _,  _, "A = false; skip an instruction") \
  ROW(LOAD_TRUE,               R, _,  _, "A = true") \
  ROW(LOAD_NIL,                R, N,  _, "B registers from A = nil") \
  ROW(GET_UPVALUE,             R, U,  _, "A = B") \
  ROW(SET_UPVALUE,             R, U,  _, "B = A") \
  ROW(GET_GLOBAL,              R, U,  K, "A = B[C], C a short string") \
  ROW(GET_TABLE,               R, R,  R, "A = B[C]") \
  ROW(GET_INDEX,               R, R,  N, "A = B[C]") \
  ROW(GET_FIELD,               R, R,  K, "A = B[C], C a short string") \
  ROW(SET_GLOBAL,              U, K,  X, "A[B] = C, B a short string") \
  ROW(SET_TABLE,               R, R,  X, "A[B] = C") \
  ROW(SET_INDEX,               R, N,  X, "A[B] = C") \
  ROW(SET_FIELD,               R, K,  X, "A[B] = C, B a short string") \
  ROW(NEW_TABLE,               R, N,  N, "A = {}, for B fields and C items; both saturate") \
  ROW(GET_METHOD,              R, R,  X, "A+1 = B; A = B[C], C a string") \
  ROW(ADD_IMMEDIATE,           R, R,  I, "A = B + C") \
  ROW(ADD_CONSTANT,            R, R,  K, "A = B + C") \
  ROW(SUBTRACT_CONSTANT,       R, R,  K, "A = B - C") \
  ROW(MULTIPLY_CONSTANT,       R, R,  K, "A = B * C") \
  ROW(MODULO_CONSTANT,         R, R,  K, "A = B % C") \
  ROW(POWER_CONSTANT,          R, R,  K, "A = B ^ C") \
  ROW(DIVIDE_CONSTANT,         R, R,  K, "A = B / C") \
  ROW(FLOOR_DIVIDE_CONSTANT,   R, R,  K, "A = B // C") \
  ROW(AND_CONSTANT,            R, R,  K, "A = B & C, C an integer") \
  ROW(OR_CONSTANT,             R, R,  K, "A = B | C, C an integer") \
  ROW(XOR_CONSTANT,            R, R,  K, "A = B ~ C, C an integer") \
  ROW(SHIFT_RIGHT_IMMEDIATE,   R, R,  I, "A = B >> C") \
  ROW(SHIFT_LEFT_OF_IMMEDIATE, R, R,  I, "A = C << B") \
  ROW(ADD,                     R, R,  R, "A = B + C") \
  ROW(SUBTRACT,                R, R,  R, "A = B - C") \
  ROW(MULTIPLY,                R, R,  R, "A = B * C") \
  ROW(MODULO,                  R, R,  R, "A = B % C") \
  ROW(POWER,                   R, R,  R, "A = B ^ C") \
  ROW(DIVIDE,                  R, R,  R, "A = B / C") \
  ROW(FLOOR_DIVIDE,            R, R,  R, "A = B // C") \
  ROW(AND,                     R, R,  R, "A = B & C") \
  ROW(OR,                      R, R,  R, "A = B | C") \
  ROW(XOR,                     R, R,  R, "A = B ~ C") \
  ROW(SHIFT_LEFT,              R, R,  R, "A = B << C") \
  ROW(SHIFT_RIGHT,             R, R,  R, "A = B >> C") \
  ROW(NEGATE,                  R, R,  _, "A = -B") \
  ROW(COMPLEMENT,              R, R,  _, "A = ~B") \
  ROW(NOT,                     R, R,  _, "A = not B") \
  ROW(LENGTH,                  R, R,  _, "A = #B") \
  ROW(CONCAT,                  R, N,  _, "A = the B registers from A, joined") \
  ROW(CLOSE,                   R, _,  _, "close upvalues and variables from A up") \
  ROW(MARK_TO_CLOSE,           R, _,  _, "A is a to-be-closed variable") \
  ROW(JUMP,                    _, WJ, _, "jump") \
  ROW(EQUAL,                   R, R,  _, "test A == B") \
  ROW(LESS,                    R, R,  _, "test A < B") \
  ROW(LESS_EQUAL,              R, R,  _, "test A <= B") \
  ROW(EQUAL_CONSTANT,          R, K,  _, "test A == B") \
  ROW(EQUAL_IMMEDIATE,         R, I,  _, "test A == B") \
  ROW(LESS_IMMEDIATE,          R, I,  _, "test A < B") \
  ROW(LESS_EQUAL_IMMEDIATE,    R, I,  _, "test A <= B") \
  ROW(GREATER_IMMEDIATE,       R, I,  _, "test A > B") \
  ROW(GREATER_EQUAL_IMMEDIATE, R, I,  _, "test A >= B") \
  ROW(TEST,                    R, _,  _, "test A") \
  ROW(TEST_SET,                R, R,  _, "test B; A = B if the jump is taken") \
  ROW(CALL,                    R, N,  N, "call A; B is arguments + 1, C results + 1") \
  ROW(TAIL_CALL,               R, N,  _, "return A(...); B is arguments + 1; a RETURN follows") \
  ROW(RETURN,                  R, N,  _, "return from A; B is results + 1") \
  ROW(RETURN_NONE,             R, _,  _, "return; not vararg, nothing to close") \
  ROW(RETURN_ONE,              R, _,  _, "return A; not vararg, nothing to close") \
  ROW(FOR_LOOP,                R, WJ, _, "step A; if more remain, A+3 = A and jump back") \
  ROW(FOR_PREPARE,             R, WJ, _, "start A..A+3, or jump past the FOR_LOOP") \
  ROW(ITERATE_PREPARE,         R, WJ, _, "A+3 is to be closed; jump to the ITERATE_CALL") \
  ROW(ITERATE_CALL,            R, _,  N, "C registers from A+4 = A(A+1, A+2), called at A+4") \
  ROW(ITERATE_LOOP,            R, WJ, _, "if A+4 ~= nil then A+2 = A+4 and jump back") \
  ROW(SET_LIST,                R, WN, _, "A[operand + i] = A+i, for i in 1..flags (0: to the top)") \
  ROW(CLOSURE,                 R, WN, _, "A = a closure of that child function") \
  ROW(VARARG,                  R, _,  N, "registers from A = ...; C is values + 1") \
  ROW(VARARG_PREPARE,          N, _,  _, "move the function and A parameters above the rest")
// clang-format on

#define AS_ENUM(name, a, b, c, meaning) OP_##name,
typedef enum { OPCODES(AS_ENUM) OPCODE_COUNT } Opcode;
#undef AS_ENUM

// What Instruction.flags holds. Some of it matters only to metamethods, which must see the
// operands that the source wrote.
enum {
  FLAG_CONSTANT = 1 << 0,  // operand X is a constant
  FLAG_EXPECTED = 1 << 0,  // tests
  FLAG_CLOSES = 1 << 0,    // RETURN, TAIL_CALL: the frame may have something to close
  FLAG_SWAPPED = 1 << 0,   // ADD_IMMEDIATE, *_CONSTANT: the source had C on the left
  FLAG_NEGATED = 1 << 1,   // ADD_IMMEDIATE was B - (-C); SHIFT_RIGHT_IMMEDIATE was B << (-C)
  FLAG_FLOAT = 1 << 1,     // a test's immediate was written as a float
};

// In an integer `for`, A is the index, A+1 the last value that it will take, and A+2 the step.
// In a float `for`, A+1 is the limit.
