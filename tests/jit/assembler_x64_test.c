// Every form that the assembler encodes must read back, by Capstone, as what was asked for.
#include "jit/x64/assembler.h"

#include <capstone/capstone.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
// It needs the headers above.
#include <cmocka.h>

typedef struct Bench {
  Arena arena;
  Output output;
  Assembler a;
  csh capstone;
  cs_insn *decoded;
  unsigned seed;
} Bench;

enum { TRIALS = 300 };

static int set_up(void **state) {
  Bench *bench = *state = calloc(1, sizeof *bench);
  bench->a = (Assembler){&bench->arena, &bench->output};
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &bench->capstone) != CS_ERR_OK) return -1;
  cs_option(bench->capstone, CS_OPT_DETAIL, CS_OPT_ON);
  bench->decoded = cs_malloc(bench->capstone);
  return 0;
}

static int tear_down(void **state) {
  Bench *bench = *state;
  cs_free(bench->decoded, 1);
  cs_close(&bench->capstone);
  arena_release(&bench->arena);
  free(bench);
  return 0;
}

// The one instruction that has been written since the last call.
static const cs_x86 *decode(Bench *bench, const char *mnemonic) {
  const uint8_t *bytes = bench->output.bytes.items;
  size_t size = (size_t)bench->output.bytes.count;
  uint64_t address = 0;
  assert_true(cs_disasm_iter(bench->capstone, &bytes, &size, &address, bench->decoded));
  assert_int_equal(size, 0);
  assert_string_equal(bench->decoded->mnemonic, mnemonic);
  bench->output.bytes.count = 0;
  return &bench->decoded->detail->x86;
}

static x86_reg name_of(Register which, int width) {
  static const x86_reg low[][4] = {{X86_REG_AL, X86_REG_AX, X86_REG_EAX, X86_REG_RAX},
                                   {X86_REG_CL, X86_REG_CX, X86_REG_ECX, X86_REG_RCX},
                                   {X86_REG_DL, X86_REG_DX, X86_REG_EDX, X86_REG_RDX},
                                   {X86_REG_BL, X86_REG_BX, X86_REG_EBX, X86_REG_RBX},
                                   {X86_REG_SPL, X86_REG_SP, X86_REG_ESP, X86_REG_RSP},
                                   {X86_REG_BPL, X86_REG_BP, X86_REG_EBP, X86_REG_RBP},
                                   {X86_REG_SIL, X86_REG_SI, X86_REG_ESI, X86_REG_RSI},
                                   {X86_REG_DIL, X86_REG_DI, X86_REG_EDI, X86_REG_RDI}};
  static const x86_reg high[] = {X86_REG_R8B, X86_REG_R8W, X86_REG_R8D, X86_REG_R8};
  if (width == 16) return (x86_reg)(X86_REG_XMM0 + which % 16);
  int size = __builtin_ctz((unsigned)width);
  return which < R8 ? low[which][size] : (x86_reg)(high[size] + which - R8);
}

static bool is_operand(const cs_x86_op *actual, X64Operand expected) {
  if (!expected.is_memory) {
    return actual->type == X86_OP_REG && actual->reg == name_of(expected.base, actual->size);
  }
  x86_reg index = expected.index == RSP ? X86_REG_INVALID : name_of(expected.index, 8);
  bool has_index = actual->mem.index == index || (!index && actual->mem.index == X86_REG_RIZ);
  return actual->type == X86_OP_MEM && actual->mem.base == name_of(expected.base, 8) && has_index &&
         (!index || actual->mem.scale == 1 << expected.scale) &&
         actual->mem.disp == expected.offset;
}

static int below(Bench *bench, int limit) { return rand_r(&bench->seed) % limit; }
static Register any_register(Bench *bench) { return (Register)below(bench, 16); }
static int any_width(Bench *bench) { return 1 << below(bench, 4); }

static int32_t any_number(Bench *bench) {
  static const int32_t numbers[] = {0, 1, -1, 127, 128, -128, -129, 32767, INT32_MAX, INT32_MIN};
  return numbers[below(bench, COUNT_OF(numbers))];
}

static X64Operand any_operand(Bench *bench, bool must_be_memory) {
  Register base = any_register(bench), index = below(bench, 2) ? any_register(bench) : RSP;
  if (!must_be_memory && below(bench, 3) == 0) return in_register(base);
  int scale = below(bench, 4);
  return at_index(base, index, scale, any_number(bench));
}

enum { SIZED = -1, WIDE = 8, FIXED = 0, FROM_BYTE = 0 };

static void two_operands(void **state) {
#define AS_ROW(name, mnemonic, prefix, opcode, sizes) {mnemonic, sizes},
  static const struct {
    const char *mnemonic;
    int sizes;
  } rows[] = {X64_INSTRUCTIONS(AS_ROW)};
#undef AS_ROW
  Bench *bench = *state;
  for (int trial = 0; trial < TRIALS * X64_INSTRUCTION_COUNT; trial++) {
    X64Instruction instruction = trial % X64_INSTRUCTION_COUNT;
    int width = any_width(bench);
    Register which = any_register(bench);
    X64Operand other = any_operand(bench, instruction == X64_ADDRESS);
    x64_sized(&bench->a, instruction, width, which, other);
    const cs_x86 *x86 = decode(bench, rows[instruction].mnemonic);
    bool is_reversed = instruction == X64_STORE || instruction == X64_COMPARE_MEMORY ||
                       instruction == X64_TEST || instruction == X64_FLOAT_STORE ||
                       instruction == X64_FLOAT_TO_BITS || instruction == X64_SINGLE_STORE;
    assert_true(is_operand(&x86->operands[is_reversed], in_register(which)));
    assert_true(is_operand(&x86->operands[!is_reversed], other));
    if (rows[instruction].sizes == SIZED) assert_int_equal(x86->operands[0].size, width);
    if (rows[instruction].sizes == WIDE) assert_true(x86->rex & 8);
  }
}

static void one_operand(void **state) {
#define AS_ROW(name, mnemonic, opcode, extension, sizes) {mnemonic, sizes},
  static const struct {
    const char *mnemonic;
    int sizes;
  } rows[] = {X64_UNARY_INSTRUCTIONS(AS_ROW)};
#undef AS_ROW
  Bench *bench = *state;
  for (int trial = 0; trial < TRIALS * X64_UNARY_COUNT; trial++) {
    X64Unary instruction = trial % X64_UNARY_COUNT;
    int width = rows[instruction].sizes == SIZED ? any_width(bench) : 8;
    X64Operand operand = any_operand(bench, false);
    x64_unary(&bench->a, instruction, width, operand);
    const cs_x86 *x86 = decode(bench, rows[instruction].mnemonic);
    assert_true(is_operand(&x86->operands[0], operand));
    assert_int_equal(x86->operands[0].size, width);
  }
}

static void immediates(void **state) {
  static const struct {
    X64Instruction instruction;
    const char *mnemonic;
  } rows[] = {
      {X64_STORE, "mov"},    {X64_ADD, "add"}, {X64_OR, "or"},       {X64_AND, "and"},
      {X64_SUBTRACT, "sub"}, {X64_XOR, "xor"}, {X64_COMPARE, "cmp"}, {X64_COMPARE_MEMORY, "cmp"},
      {X64_TEST, "test"}};
  Bench *bench = *state;
  for (size_t trial = 0; trial < TRIALS * COUNT_OF(rows); trial++) {
    int width = any_width(bench);
    int32_t number = any_number(bench);
    X64Operand operand = any_operand(bench, false);
    x64_immediate(&bench->a, rows[trial % COUNT_OF(rows)].instruction, width, operand, number);
    const cs_x86 *x86 = decode(bench, rows[trial % COUNT_OF(rows)].mnemonic);
    assert_true(is_operand(&x86->operands[0], operand));
    assert_int_equal(x86->operands[0].size, width);
    assert_int_equal((uint64_t)(x86->operands[1].imm ^ number) << (64 - 8 * width), 0);
  }
  for (int trial = 0; trial < TRIALS; trial++) {
    Register which = any_register(bench);
    int64_t number = (int64_t)any_number(bench) * (1 + below(bench, 3));
    x64_load_immediate(&bench->a, which, number);
    const cs_x86 *x86 =
        decode(bench, number == (int32_t)number || number == (uint32_t)number ? "mov" : "movabs");
    assert_true(is_operand(&x86->operands[0], in_register(which)));
    int64_t loaded = x86->operands[1].imm;
    assert_int_equal(x86->operands[0].size == 4 ? (uint32_t)loaded : loaded, number);
  }
}

static void conditional_moves(void **state) {
  static const char *const mnemonics[ALWAYS_TAKEN] = {[ON_BELOW] = "cmovb",
                                                      "cmovae",
                                                      "cmove",
                                                      "cmovne",
                                                      "cmovbe",
                                                      "cmova",
                                                      "cmovs",
                                                      "cmovns",
                                                      "cmovp",
                                                      "cmovnp",
                                                      "cmovl",
                                                      "cmovge",
                                                      "cmovle",
                                                      "cmovg"};
  Bench *bench = *state;
  for (int trial = 0; trial < TRIALS; trial++) {
    Flags flags = (Flags)(ON_BELOW + below(bench, ALWAYS_TAKEN - ON_BELOW));
    Register which = any_register(bench);
    X64Operand from = any_operand(bench, false);
    x64_move_if(&bench->a, flags, which, from);
    const cs_x86 *x86 = decode(bench, mnemonics[flags]);
    assert_true(is_operand(&x86->operands[0], in_register(which)));
    assert_true(is_operand(&x86->operands[1], from));
    assert_int_equal(x86->operands[0].size, 8);
  }
}

// Decodes an instruction on vectors, whose mnemonic in VEX form starts with a "v".
static const cs_x86 *decode_vector(Bench *bench, VectorForm form, const char *mnemonic) {
  char name[32];
  snprintf(name, sizeof name, "%s%s", form == VECTOR_SSE2 ? "" : "v", mnemonic);
  return decode(bench, name);
}

static bool is_vector(const cs_x86_op *actual, Register which, bool is_256_bits) {
  return actual->type == X86_OP_REG &&
         actual->reg == (x86_reg)((is_256_bits ? X86_REG_YMM0 : X86_REG_XMM0) + which - XMM0);
}

static Register any_vector(Bench *bench) { return (Register)(XMM0 + below(bench, 16)); }

static void vectors(void **state) {
  enum { UNARY, BINARY, WITH_WORD };
#define AS_ROW(name, mnemonic, opcode, operands) {mnemonic, operands},
  static const struct {
    const char *mnemonic;
    int operands;
  } rows[] = {X64_VECTOR_INSTRUCTIONS(AS_ROW)};
#undef AS_ROW
  Bench *bench = *state;
  for (int trial = 0; trial < TRIALS * X64_VECTOR_COUNT; trial++) {
    X64Vector instruction = trial % X64_VECTOR_COUNT;
    bool has_word = rows[instruction].operands == WITH_WORD;
    bool is_spread = instruction == X64_VECTOR_SPREAD;
    VectorForm form = is_spread ? VECTOR_VEX_256 : (VectorForm)below(bench, has_word ? 2 : 3);
    bool is_wide = form == VECTOR_VEX_256;
    Register which = any_vector(bench), left = form == VECTOR_SSE2 ? which : any_vector(bench);
    X64Operand other = any_operand(bench, false);
    if (!other.is_memory && !has_word) other.base += XMM0;
    x64_vector(&bench->a, instruction, form, which, left, other);
    const cs_x86 *x86 = decode_vector(bench, form, rows[instruction].mnemonic);
    bool has_left = rows[instruction].operands == BINARY && form != VECTOR_SSE2;
    bool is_reversed = instruction == X64_VECTOR_STORE || instruction == X64_VECTOR_TO_WORD;
    const cs_x86_op *actual = &x86->operands[is_reversed ? 0 : 1 + has_left];
    assert_int_equal(x86->op_count, 2 + has_left);
    assert_true(is_vector(&x86->operands[is_reversed], which, is_wide));
    assert_true(!has_left || is_vector(&x86->operands[1], left, is_wide));
    assert_true(other.is_memory || has_word ? is_operand(actual, other)
                                            : is_vector(actual, other.base, is_wide && !is_spread));
  }
}

static void vectors_with_immediates(void **state) {
  Bench *bench = *state;
  for (int trial = 0; trial < TRIALS; trial++) {
    VectorForm form = (VectorForm)below(bench, 3);
    bool is_wide = form == VECTOR_VEX_256, is_leftward = below(bench, 2);
    Register result = any_vector(bench), from = any_vector(bench);
    Register shifted = form == VECTOR_SSE2 ? result : from;
    x64_vector_shift(&bench->a, form, is_leftward, result, shifted, trial % 64);
    const cs_x86 *x86 = decode_vector(bench, form, is_leftward ? "psllq" : "psrlq");
    assert_true(is_vector(&x86->operands[0], result, is_wide));
    assert_true(is_vector(&x86->operands[x86->op_count - 2], shifted, is_wide));
    assert_int_equal(x86->operands[x86->op_count - 1].imm, trial % 64);

    x64_vector_shuffle(&bench->a, form, result, from, SHUFFLE_HIGH_WORD);
    x86 = decode_vector(bench, form, "pshufd");
    assert_true(is_vector(&x86->operands[0], result, is_wide));
    assert_true(is_vector(&x86->operands[1], from, is_wide));
    assert_int_equal(x86->operands[2].imm, SHUFFLE_HIGH_WORD);

    x64_round_down(&bench->a, result);
    x86 = decode(bench, "roundsd");
    assert_true(is_vector(&x86->operands[0], result, false));
    assert_true(is_vector(&x86->operands[1], result, false));
    assert_int_equal(x86->operands[2].imm, 9);

    x64_vector_upper_half(&bench->a, result, from);
    x86 = decode(bench, "vextracti128");
    assert_true(is_vector(&x86->operands[0], result, false));
    assert_true(is_vector(&x86->operands[1], from, true));
    assert_int_equal(x86->operands[2].imm, 1);
  }
  x64_clear_upper_halves(&bench->a);
  decode(bench, "vzeroupper");
}

// Jumps from both sides of a label, near and far, all land on it.
static void jumps(void **state) {
  enum { JUMP_COUNT = 60 };
  Bench *bench = *state;
  Label label = {0};
  for (int i = 0; i < JUMP_COUNT; i++) {
    if (i == JUMP_COUNT / 3) x64_bind(&bench->a, &label);
    x64_jump(&bench->a, (Flags)(ON_BELOW + below(bench, ALWAYS_TAKEN - ON_BELOW + 1)), &label);
    x64_align(&bench->a, 1U << below(bench, 5));
  }
  const uint8_t *bytes = bench->output.bytes.items;
  size_t size = (size_t)bench->output.bytes.count;
  uint64_t address = 0;
  int landed = 0;
  while (cs_disasm_iter(bench->capstone, &bytes, &size, &address, bench->decoded)) {
    if (bench->decoded->id == X86_INS_NOP) continue;
    assert_int_equal(bench->decoded->detail->x86.operands[0].imm, label.position);
    landed++;
  }
  assert_int_equal(landed, JUMP_COUNT);
  assert_int_equal(size, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(two_operands), cmocka_unit_test(one_operand),
      cmocka_unit_test(immediates),   cmocka_unit_test(conditional_moves),
      cmocka_unit_test(vectors),      cmocka_unit_test(vectors_with_immediates),
      cmocka_unit_test(jumps)};
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
