// The assembler: each function appends one arm64 instruction to an Output, or the few that stand
// for one. It has only the instructions of Armv8.0 that the compiler uses, and knows nothing of the
// IR. The encodings are from the Arm Architecture Reference Manual, and a test has Capstone read
// each of them back. General registers are always used whole, but by narrow loads and stores.
#pragma once

#include "jit/arm64/registers.h"
#include "jit/emission/emitter.h"

// Each has a result and two operands, all registers. Those with a second opcode can take an
// immediate on the right, and can shift the register there. One that compares has ZERO as its
// result, or D0 for floats.
// clang-format off
//  name  mnemonic  opcode  with an immediate
#define ARM64_BINARY_INSTRUCTIONS(X) \
  X(ADD,                   "add",   0x8b000000, 0x91000000) \
  X(SUBTRACT,              "sub",   0xcb000000, 0xd1000000) \
  X(ADD_WITH_FLAGS,        "adds",  0xab000000, 0xb1000000) \
  X(SUBTRACT_WITH_FLAGS,   "subs",  0xeb000000, 0xf1000000) \
  X(AND,                   "and",   0x8a000000, 0x92000000) \
  X(OR,                    "orr",   0xaa000000, 0xb2000000) \
  X(XOR,                   "eor",   0xca000000, 0xd2000000) \
  X(AND_WITH_FLAGS,        "ands",  0xea000000, 0xf2000000) \
  X(MULTIPLY,              "mul",   0x9b007c00, 0) \
  X(MULTIPLY_HIGH,         "umulh", 0x9bc07c00, 0) \
  X(DIVIDE_SIGNED,         "sdiv",  0x9ac00c00, 0) \
  X(DIVIDE_UNSIGNED,       "udiv",  0x9ac00800, 0) \
  X(SHIFT_LEFT,            "lsl",   0x9ac02000, 0) \
  X(SHIFT_RIGHT,           "lsr",   0x9ac02400, 0) \
  X(SHIFT_SIGNED,          "asr",   0x9ac02800, 0) \
  X(FLOAT_ADD,             "fadd",  0x1e602800, 0) \
  X(FLOAT_SUBTRACT,        "fsub",  0x1e603800, 0) \
  X(FLOAT_MULTIPLY,        "fmul",  0x1e600800, 0) \
  X(FLOAT_DIVIDE,          "fdiv",  0x1e601800, 0) \
  X(FLOAT_COMPARE,         "fcmp",  0x1e602000, 0) \
  X(VECTOR_ADD,            "add",   0x4ee08400, 0) \
  X(VECTOR_SUBTRACT,       "sub",   0x6ee08400, 0) \
  X(VECTOR_AND,            "and",   0x4e201c00, 0) \
  X(VECTOR_OR,             "orr",   0x4ea01c00, 0) \
  X(VECTOR_XOR,            "eor",   0x6e201c00, 0) \
  X(VECTOR_FLOAT_ADD,      "fadd",  0x4e60d400, 0) \
  X(VECTOR_FLOAT_SUBTRACT, "fsub",  0x4ee0d400, 0) \
  X(VECTOR_FLOAT_MULTIPLY, "fmul",  0x6e60dc00, 0) \
  X(VECTOR_FLOAT_DIVIDE,   "fdiv",  0x6e60fc00, 0)

// Each has a result and one operand.
//  name  mnemonic  opcode
#define ARM64_UNARY_INSTRUCTIONS(X) \
  X(SWAP_BYTES,         "rev",    0xdac00c00) \
  X(FLOAT_COPY,         "fmov",   0x1e604000) \
  X(FLOAT_NEGATE,       "fneg",   0x1e614000) \
  X(FLOAT_MAGNITUDE,    "fabs",   0x1e60c000) \
  X(FLOAT_ROOT,         "fsqrt",  0x1e61c000) \
  X(ROUND_DOWN,         "frintm", 0x1e654000) \
  X(FLOAT_COMPARE_ZERO, "fcmp",   0x1e602008) \
  X(TO_FLOAT,           "scvtf",  0x9e620000) \
  X(TRUNCATE,           "fcvtzs", 0x9e780000) \
  X(TO_SINGLE,          "fcvt",   0x1e624000) \
  X(FROM_SINGLE,        "fcvt",   0x1e22c000) \
  X(BITS_TO_FLOAT,      "fmov",   0x9e670000) \
  X(FLOAT_TO_BITS,      "fmov",   0x9e660000) \
  X(VECTOR_FLOAT_ROOT,  "fsqrt",  0x6ee1f800) \
  X(SPREAD_WORD,        "dup",    0x4e080c00) \
  X(SPREAD_FLOAT,       "dup",    0x4e080400) \
  X(FIRST_LANE,         "mov",    0x4e083c00) \
  X(SECOND_LANE,        "mov",    0x4e183c00)

// The opcode is that of the form with a signed offset of nine bits. Narrow loads extend with zeros.
//  name  mnemonic  opcode  log2 of the width
#define ARM64_ACCESSES(X) \
  X(LOAD_BYTE,    "ldrb",  0x38400000, 0) \
  X(LOAD_HALF,    "ldrh",  0x78400000, 1) \
  X(LOAD_32,      "ldr",   0xb8400000, 2) \
  X(LOAD,         "ldr",   0xf8400000, 3) \
  X(STORE_BYTE,   "strb",  0x38000000, 0) \
  X(STORE_HALF,   "strh",  0x78000000, 1) \
  X(STORE_32,     "str",   0xb8000000, 2) \
  X(STORE,        "str",   0xf8000000, 3) \
  X(LOAD_SIGNED,  "ldrsw", 0xb8800000, 2) \
  X(LOAD_SIGNED_BYTE, "ldrsb", 0x38800000, 0) \
  X(LOAD_SIGNED_HALF, "ldrsh", 0x78800000, 1) \
  X(SINGLE_LOAD,  "ldr",   0xbc400000, 2) \
  X(SINGLE_STORE, "str",   0xbc000000, 2) \
  X(FLOAT_LOAD,   "ldr",   0xfc400000, 3) \
  X(FLOAT_STORE,  "str",   0xfc000000, 3) \
  X(VECTOR_LOAD,  "ldr",   0x3cc00000, 4) \
  X(VECTOR_STORE, "str",   0x3c800000, 4)
// clang-format on

#define AS_ENUM(name, ...) ARM64_##name,
typedef enum { ARM64_BINARY_INSTRUCTIONS(AS_ENUM) ARM64_BINARY_COUNT } Arm64Binary;
typedef enum { ARM64_UNARY_INSTRUCTIONS(AS_ENUM) ARM64_UNARY_COUNT } Arm64Unary;
typedef enum { ARM64_ACCESSES(AS_ENUM) ARM64_ACCESS_COUNT } Arm64Access;
#undef AS_ENUM

enum { INSTRUCTION_BYTES = 4 };

// How far a conditional branch and the load of a literal reach. In longer code the assembler
// `is_far`, and each conditional branch goes round an unconditional one.
enum { NEAR_REACH_BYTES = 1 << 20 };

// By their encodings.
typedef enum { SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED } Shift;

// What a branch asks of the flags, by its encoding. Flipping the lowest bit negates it.
typedef enum {
  ON_EQUAL,
  ON_NOT_EQUAL,
  ON_ABOVE_EQUAL,
  ON_BELOW,
  ON_SIGN,
  ON_NO_SIGN,
  ON_ABOVE = 8,
  ON_BELOW_EQUAL,
  ON_GREATER_EQUAL,
  ON_LESS,
  ON_GREATER,
  ON_LESS_EQUAL,
} Flags;

// The one kind of patch besides PATCH_64_BITS. The symbol's value is an offset in the code space,
// for a jump or a call to go to.
enum { PATCH_BRANCH = PATCH_FIRST_OF_TARGET };

// Memory at base + offset, or at base + (index << scale).
typedef struct Arm64Address {
  Register base;
  int32_t offset;
  bool has_index;
  Register index;
  int scale;
} Arm64Address;

static inline Arm64Address at(Register base, int32_t offset) {
  return (Arm64Address){base, offset};
}
static inline Arm64Address at_index(Register base, Register index, int scale) {
  return (Arm64Address){base, 0, true, index, scale};
}

static inline uint32_t arm64_position(const Assembler *a) {
  return (uint32_t)a->output->bytes.count;
}

// ---- Registers and immediates ----

void arm64(Assembler *a, Arm64Binary instruction, Register result, Register left, Register right);
void arm64_shifted(Assembler *a, Arm64Binary instruction, Register result, Register left,
                   Register right, Shift shift, int distance);
void arm64_unary(Assembler *a, Arm64Unary instruction, Register result, Register operand);

// Whether the instruction, or the opposite one for a negative number, can hold this.
bool arm64_can_hold(Arm64Binary instruction, int64_t immediate);
// `left` is not ZERO.
void arm64_immediate(Assembler *a, Arm64Binary instruction, Register result, Register left,
                     int64_t immediate);

// This takes one instruction, or two from a distance of 4,096 to the limit of 2^24.
void arm64_add_offset(Assembler *a, Register result, Register from, int32_t offset);
static inline bool arm64_can_add_offset(int64_t offset) {
  return offset > -(1 << 24) && offset < 1 << 24;
}

void arm64_shift(Assembler *a, Shift shift, Register result, Register from, int distance);
void arm64_vector_shift(Assembler *a, Shift shift, Register result, Register from, int distance);
// Takes `count` bits from bit `lowest` up, and extends them with zeros.
void arm64_extract(Assembler *a, Register result, Register from, int lowest, int count);
// minuend - left * right
void arm64_multiply_subtract(Assembler *a, Register result, Register minuend, Register left,
                             Register right);
void arm64_select(Assembler *a, Flags flags, Register result, Register if_so, Register otherwise);
void arm64_set(Assembler *a, Flags flags, Register result);  // to 1 or 0

// Between registers of either kind, with 64 bits.
void arm64_move(Assembler *a, Register to, Register from);

// How many instructions arm64_load_immediate() takes, from 1 to 4.
int arm64_immediate_cost(uint64_t bits);
void arm64_load_immediate(Assembler *a, Register which, uint64_t bits);
// Returns false, and does nothing, unless one instruction can make the float with these bits.
bool arm64_try_load_float(Assembler *a, Register which, uint64_t bits) MUST_CHECK;

// ---- Memory ----

// For a word, or its low `width` bytes.
Arm64Access arm64_load_of(int width);
Arm64Access arm64_store_of(int width);

bool arm64_can_reach(Arm64Access access, Arm64Address address);
void arm64_access(Assembler *a, Arm64Access access, Register which, Arm64Address address);
// As an acquire or a release. `access` is one of those for a word.
void arm64_access_in_order(Assembler *a, Arm64Access access, Register which, Register base);

// Two registers of one kind, and the 16 bytes at an address with no index. A load needs two that
// differ.
bool arm64_can_reach_pair(int32_t offset);
void arm64_load_pair(Assembler *a, Register first, Register second, Arm64Address address);
void arm64_store_pair(Assembler *a, Register first, Register second, Arm64Address address);

// Eight bytes within NEAR_REACH_BYTES.
void arm64_load_literal(Assembler *a, Register which, Label *label);

// ---- Control ----

void arm64_bind(Assembler *a, Label *label);
void arm64_jump(Assembler *a, Label *label);
void arm64_call(Assembler *a, Label *label);
void arm64_branch(Assembler *a, Flags flags, Label *label);
void arm64_branch_on_zero(Assembler *a, bool if_zero, Register which, Label *label);
// Passes over the next `count` instructions if that bit is clear. It takes no label, since it
// reaches only 32 kB.
void arm64_skip_unless_bit(Assembler *a, Register which, int bit, int count);
void arm64_jump_register(Assembler *a, Register which);
void arm64_call_register(Assembler *a, Register which);
void arm64_jump_symbol(Assembler *a, Symbol symbol);
void arm64_call_symbol(Assembler *a, Symbol symbol);

// The distance in bytes that a jump or a call goes.
static inline int32_t arm64_jump_distance(uint32_t instruction) {
  return (int32_t)(instruction << 6) >> 4;
}

// A *marker* is an instruction that does nothing, and carries two numbers: a pc of up to 19 bits,
// and a variant of 2.
enum {
  MARKER_PC_SHIFT = 5,
  MARKER_PC_BITS = 19,
  MARKER_VARIANT_SHIFT = 29,
  MARKER_VARIANT_BITS = 2,
};
void arm64_marker(Assembler *a, uint32_t pc, uint32_t variant);

void arm64_align(Assembler *a, uint32_t alignment);

// Eight bytes, to which the linker adds `symbol` unless that is SYMBOL_NONE.
void arm64_data(Assembler *a, uint64_t bits, Symbol symbol);

// The Target's `patch`.
void arm64_patch(uint8_t *field, unsigned kind, uint64_t value, uint32_t field_offset);
