// The assembler: each function appends one x86-64 instruction to an Output. It has only the
// instructions that the compiler uses, and knows nothing of the IR. The encodings are from volume 2
// of Intel's Software Developer's Manual, and a test has Capstone read each of them back.
#pragma once

#include "jit/emission/emitter.h"
#include "jit/x64/registers.h"

// Each takes a register and a register or memory. SIZED ones have a form for each width, WIDE ones
// work on 64 bits, FIXED ones have one form, and FROM_BYTE ones read a byte.
// clang-format off
//  name  mnemonic  prefix  opcode  sizes
#define X64_INSTRUCTIONS(X) \
  X(LOAD,           "mov",       0,    0x8b,   SIZED) \
  X(STORE,          "mov",       0,    0x89,   SIZED) \
  X(ADD,            "add",       0,    0x03,   SIZED) \
  X(OR,             "or",        0,    0x0b,   SIZED) \
  X(AND,            "and",       0,    0x23,   SIZED) \
  X(SUBTRACT,       "sub",       0,    0x2b,   SIZED) \
  X(XOR,            "xor",       0,    0x33,   SIZED) \
  X(COMPARE,        "cmp",       0,    0x3b,   SIZED) \
  X(COMPARE_MEMORY, "cmp",       0,    0x39,   SIZED) \
  X(TEST,           "test",      0,    0x85,   SIZED) \
  X(MULTIPLY,       "imul",      0,    0x0faf, WIDE) \
  X(ADDRESS,        "lea",       0,    0x8d,   WIDE) \
  X(LOAD_BYTE,      "movzx",     0,    0x0fb6, FROM_BYTE) \
  X(LOAD_HALF,      "movzx",     0,    0x0fb7, FIXED) \
  X(LOAD_SIGNED,    "movsxd",    0,    0x63,   WIDE) \
  X(LOAD_SIGNED_BYTE, "movsx",   0,    0x0fbe, WIDE) \
  X(LOAD_SIGNED_HALF, "movsx",   0,    0x0fbf, WIDE) \
  X(SINGLE_LOAD,    "movss",     0xf3, 0x0f10, FIXED) \
  X(SINGLE_STORE,   "movss",     0xf3, 0x0f11, FIXED) \
  X(TO_SINGLE,      "cvtsd2ss",  0xf2, 0x0f5a, FIXED) \
  X(FROM_SINGLE,    "cvtss2sd",  0xf3, 0x0f5a, FIXED) \
  X(FLOAT_LOAD,     "movsd",     0xf2, 0x0f10, FIXED) \
  X(FLOAT_STORE,    "movsd",     0xf2, 0x0f11, FIXED) \
  X(FLOAT_COPY,     "movaps",    0,    0x0f28, FIXED) \
  X(FLOAT_ADD,      "addsd",     0xf2, 0x0f58, FIXED) \
  X(FLOAT_SUBTRACT, "subsd",     0xf2, 0x0f5c, FIXED) \
  X(FLOAT_MULTIPLY, "mulsd",     0xf2, 0x0f59, FIXED) \
  X(FLOAT_DIVIDE,   "divsd",     0xf2, 0x0f5e, FIXED) \
  X(FLOAT_AND,      "andps",     0,    0x0f54, FIXED) \
  X(FLOAT_XOR,      "xorps",     0,    0x0f57, FIXED) \
  X(FLOAT_ROOT,     "sqrtsd",    0xf2, 0x0f51, FIXED) \
  X(FLOAT_COMPARE,  "ucomisd",   0x66, 0x0f2e, FIXED) \
  X(TO_FLOAT,       "cvtsi2sd",  0xf2, 0x0f2a, WIDE) \
  X(TRUNCATE,       "cvttsd2si", 0xf2, 0x0f2c, WIDE) \
  X(BITS_TO_FLOAT,  "movq",      0x66, 0x0f6e, WIDE) \
  X(FLOAT_TO_BITS,  "movq",      0x66, 0x0f7e, WIDE)

// Each takes a register or memory alone; the shifts take their distance from CL.
//  name  mnemonic  opcode  extension  sizes
#define X64_UNARY_INSTRUCTIONS(X) \
  X(NEGATE,          "neg",  0xf7, 3, SIZED) \
  X(MULTIPLY_WIDE,   "mul",  0xf7, 4, SIZED) \
  X(DIVIDE,          "div",  0xf7, 6, SIZED) \
  X(DIVIDE_SIGNED,   "idiv", 0xf7, 7, SIZED) \
  X(SHIFT_LEFT,      "shl",  0xd3, 4, SIZED) \
  X(SHIFT_RIGHT,     "shr",  0xd3, 5, SIZED) \
  X(SHIFT_SIGNED,    "sar",  0xd3, 7, SIZED) \
  X(CALL,            "call", 0xff, 2, FIXED) \
  X(JUMP,            "jmp",  0xff, 4, FIXED)

// Each works on vectors, and has the prefix 0x66. In VEX form its mnemonic starts with a "v". A
// BINARY one then has a left operand apart from its result, and one that is WITH_WORD takes a
// general register or eight bytes of memory.
//  name  mnemonic  opcode  operands
#define X64_VECTOR_INSTRUCTIONS(X) \
  X(LOAD,           "movupd",      0x0f10,   UNARY) \
  X(STORE,          "movupd",      0x0f11,   UNARY) \
  X(COPY,           "movapd",      0x0f28,   UNARY) \
  X(ADD,            "paddq",       0x0fd4,   BINARY) \
  X(SUBTRACT,       "psubq",       0x0ffb,   BINARY) \
  X(AND,            "pand",        0x0fdb,   BINARY) \
  X(OR,             "por",         0x0feb,   BINARY) \
  X(XOR,            "pxor",        0x0fef,   BINARY) \
  X(FLOAT_ADD,      "addpd",       0x0f58,   BINARY) \
  X(FLOAT_SUBTRACT, "subpd",       0x0f5c,   BINARY) \
  X(FLOAT_MULTIPLY, "mulpd",       0x0f59,   BINARY) \
  X(FLOAT_DIVIDE,   "divpd",       0x0f5e,   BINARY) \
  X(FLOAT_ROOT,     "sqrtpd",      0x0f51,   UNARY) \
  X(FROM_WORD,      "movq",        0x0f6e,   WITH_WORD) \
  X(TO_WORD,        "movq",        0x0f7e,   WITH_WORD) \
  X(SPREAD,         "pbroadcastq", 0x0f3859, UNARY)  /* only in VEX form */
// clang-format on

#define AS_ENUM(name, ...) X64_##name,
typedef enum { X64_INSTRUCTIONS(AS_ENUM) X64_INSTRUCTION_COUNT } X64Instruction;
typedef enum { X64_UNARY_INSTRUCTIONS(AS_ENUM) X64_UNARY_COUNT } X64Unary;
#undef AS_ENUM
#define AS_ENUM(name, ...) X64_VECTOR_##name,
typedef enum { X64_VECTOR_INSTRUCTIONS(AS_ENUM) X64_VECTOR_COUNT } X64Vector;
#undef AS_ENUM

// How an instruction on vectors is encoded, and on how many bits it works.
typedef enum { VECTOR_SSE2, VECTOR_VEX_128, VECTOR_VEX_256 } VectorForm;

// What a jump asks of the flags, by its encoding. Flipping the lowest bit negates it.
typedef enum {
  ON_BELOW = 2,
  ON_ABOVE_EQUAL,
  ON_EQUAL,
  ON_NOT_EQUAL,
  ON_BELOW_EQUAL,
  ON_ABOVE,
  ON_SIGN,
  ON_NO_SIGN,
  ON_PARITY,
  ON_NO_PARITY,
  ON_LESS,
  ON_GREATER_EQUAL,
  ON_LESS_EQUAL,
  ON_GREATER,
  ALWAYS_TAKEN,
} Flags;

// A register or memory.
typedef struct X64Operand {
  bool is_memory;
  uint8_t base;   // a Register
  uint8_t index;  // the same, or RSP for none
  uint8_t scale;  // how far the index is shifted
  int32_t offset;
  Label *label;  // if set, the memory is there, and the instruction has no immediate
} X64Operand;

static inline X64Operand in_register(Register which) { return (X64Operand){.base = which}; }
static inline X64Operand at_index(Register base, Register index, int scale, int32_t offset) {
  return (X64Operand){true, base, index, scale, offset, NULL};
}
static inline X64Operand at(Register base, int32_t offset) {
  return at_index(base, RSP, 0, offset);
}
static inline X64Operand at_label(Label *label) {
  return (X64Operand){.is_memory = true, .label = label};
}

static inline bool fits_in_32_bits(int64_t integer) { return integer == (int32_t)integer; }

static inline uint32_t x64_position(const Assembler *a) { return (uint32_t)a->output->bytes.count; }

// The low `size_bytes` of `bits`.
void x64_data(Assembler *a, uint64_t bits, int size_bytes);

// The kinds of patch besides PATCH_64_BITS. Each adds to what is in its field already.
enum {
  PATCH_32_BITS = PATCH_FIRST_OF_TARGET,
  PATCH_DISTANCE,  // 32 bits, from the end of the field to the symbol's offset in the code space
};

// Has the linker put a symbol into the field that has just been written.
void x64_relocate(Assembler *a, unsigned patch, Symbol symbol);

// Widths are in bytes.
void x64_sized(Assembler *a, X64Instruction instruction, int width, Register which,
               X64Operand other);
static inline void x64(Assembler *a, X64Instruction instruction, Register which, X64Operand other) {
  x64_sized(a, instruction, 8, which, other);
}
void x64_unary(Assembler *a, X64Unary instruction, int width, X64Operand operand);

// For X64_STORE and X64_ADD to X64_TEST, with `operand` on the left.
void x64_immediate(Assembler *a, X64Instruction instruction, int width, X64Operand operand,
                   int32_t immediate);

// The same on 32 bits, with a symbol of that many.
void x64_immediate_symbol(Assembler *a, X64Instruction instruction, X64Operand operand,
                          Symbol symbol);

void x64_multiply_immediate(Assembler *a, Register result, X64Operand operand, int32_t immediate);
void x64_shift_immediate(Assembler *a, X64Unary shift, Register which, int distance);

// Takes the shortest form that leaves the flags alone.
void x64_load_immediate(Assembler *a, Register which, int64_t immediate);

// Takes the form that ends in all 64 bits, so that they can be patched.
void x64_load_wide(Assembler *a, Register which, uint64_t bits);

void x64_load_symbol(Assembler *a, Register which, Symbol symbol);

// 64 bits between any two places but memory and memory.
void x64_move(Assembler *a, X64Operand to, X64Operand from);

void x64_set(Assembler *a, Flags flags, Register which);
void x64_move_if(Assembler *a, Flags flags, Register which, X64Operand from);
void x64_round_down(Assembler *a, Register which);  // a float, in place; it needs SSE4.1
void x64_swap_bytes(Assembler *a, Register which);
void x64_extend_sign(Assembler *a);  // of RAX, into RDX

// `left` matters only to a BINARY instruction, and in SSE2 form it must be `which`.
void x64_vector(Assembler *a, X64Vector instruction, VectorForm form, Register which, Register left,
                X64Operand other);

// Shifts each lane, and fills it with zeros. In SSE2 form `from` must be `result`.
void x64_vector_shift(Assembler *a, VectorForm form, bool is_leftward, Register result,
                      Register from, int distance);

// Puts one of the two lowest lanes in both.
typedef enum { SHUFFLE_LOW_WORD = 0x44, SHUFFLE_HIGH_WORD = 0xee } Shuffle;
void x64_vector_shuffle(Assembler *a, VectorForm form, Register result, Register from,
                        Shuffle shuffle);

// These two need AVX2.
void x64_vector_upper_half(Assembler *a, Register result, Register from);
void x64_clear_upper_halves(Assembler *a);

// An instruction that does nothing and ends in `payload`.
void x64_marker(Assembler *a, uint32_t payload);
void x64_align(Assembler *a, uint32_t alignment);

void x64_bind(Assembler *a, Label *label);
void x64_jump(Assembler *a, Flags flags, Label *label);

// To a routine or a helper, by way of its veneer.
void x64_jump_symbol(Assembler *a, Flags flags, Symbol symbol);
void x64_call_symbol(Assembler *a, Symbol symbol);

// A forward jump of less than 128 bytes, to where x64_land() is given its result.
uint32_t x64_skip(Assembler *a, Flags flags);
void x64_land(Assembler *a, uint32_t skip);
