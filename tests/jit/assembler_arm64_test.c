// Every form that the assembler encodes must read back, by Capstone, as what was asked for.
#include "jit/arm64/assembler.h"

#include <capstone/capstone.h>
#include <inttypes.h>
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
  uint32_t read_bytes;  // of the output
  unsigned seed;
} Bench;

enum { TRIALS = 100 };

static int set_up(void **state) {
  Bench *bench = *state = calloc(1, sizeof *bench);
  bench->a = (Assembler){&bench->arena, &bench->output};
  if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &bench->capstone) != CS_ERR_OK) return -1;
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

static bool has_unread(const Bench *bench) { return bench->read_bytes < arm64_position(&bench->a); }

static const cs_arm64 *decode(Bench *bench) {
  assert_true(has_unread(bench));
  const uint8_t *bytes = bench->output.bytes.items + bench->read_bytes;
  size_t size = INSTRUCTION_BYTES;
  uint64_t address = bench->read_bytes;
  assert_true(cs_disasm_iter(bench->capstone, &bytes, &size, &address, bench->decoded));
  bench->read_bytes += INSTRUCTION_BYTES;
  return &bench->decoded->detail->arm64;
}

// The next instruction that has not been read must be written so.
__attribute__((format(printf, 2, 3))) static void expect(Bench *bench, const char *format, ...) {
  char expected[200], actual[200];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(expected, sizeof expected, format, arguments);
  va_end(arguments);
  decode(bench);
  snprintf(actual, sizeof actual, "%s %s", bench->decoded->mnemonic, bench->decoded->op_str);
  assert_string_equal(actual, expected);
}

static int below(Bench *bench, int limit) { return rand_r(&bench->seed) % limit; }
static Register any_register(Bench *bench) { return (Register)below(bench, ZERO); }

static uint64_t any_bits(Bench *bench) {
  uint64_t bits = 0;
  for (int piece = 0; piece < 4; piece++) {
    const uint16_t choices[] = {0, UINT16_MAX, (uint16_t)below(bench, 1 << 16)};
    bits = bits << 16 | choices[below(bench, COUNT_OF(choices))];
  }
  return bits;
}

// ---- Registers ----

#define AS_MNEMONIC(name, mnemonic, ...) mnemonic,
static const char *const binary_mnemonics[] = {ARM64_BINARY_INSTRUCTIONS(AS_MNEMONIC)};
static const char *const unary_mnemonics[] = {ARM64_UNARY_INSTRUCTIONS(AS_MNEMONIC)};
static const char *const access_mnemonics[] = {ARM64_ACCESSES(AS_MNEMONIC)};
#undef AS_MNEMONIC

// The operands differ, so that no instruction is printed as an alias.
static void binary_instructions(void **state) {
  Bench *bench = *state;
  for (int trial = 0; trial < TRIALS; trial++) {
    int x = any_register(bench), y = any_register(bench), z = (y + 1 + below(bench, 30)) % ZERO;
    for (Arm64Binary each = 0; each < ARM64_BINARY_COUNT; each++) {
      const char *name = binary_mnemonics[each];
      int kind = each < ARM64_FLOAT_ADD ? X0 : D0;
      arm64(&bench->a, each, each == ARM64_FLOAT_COMPARE ? D0 : kind + x, kind + y, kind + z);
      const char *lanes = each >= ARM64_VECTOR_AND && each <= ARM64_VECTOR_XOR ? "16b" : "2d";
      if (kind == X0) {
        expect(bench, "%s x%d, x%d, x%d", name, x, y, z);
      } else if (each < ARM64_FLOAT_COMPARE) {
        expect(bench, "%s d%d, d%d, d%d", name, x, y, z);
      } else if (each == ARM64_FLOAT_COMPARE) {
        expect(bench, "fcmp d%d, d%d", y, z);
      } else {
        expect(bench, "%s v%d.%s, v%d.%s, v%d.%s", name, x, lanes, y, lanes, z, lanes);
      }
    }
  }
}

static void unary_instructions(void **state) {
  Bench *bench = *state;
  static const char *const operands[ARM64_UNARY_COUNT] = {
      [ARM64_SWAP_BYTES] = "x0, x21",
      [ARM64_FLOAT_COMPARE_ZERO] = "d21, #0.0",
      [ARM64_TO_FLOAT] = "d0, x21",
      [ARM64_TRUNCATE] = "x0, d21",
      [ARM64_TO_SINGLE] = "s0, d21",
      [ARM64_FROM_SINGLE] = "d0, s21",
      [ARM64_BITS_TO_FLOAT] = "d0, x21",
      [ARM64_FLOAT_TO_BITS] = "x0, d21",
      [ARM64_SPREAD_WORD] = "v0.2d, x21",
      [ARM64_SPREAD_FLOAT] = "v0.2d, v21.d[0]",
      [ARM64_FIRST_LANE] = "x0, v21.d[0]",
      [ARM64_SECOND_LANE] = "x0, v21.d[1]",
      [ARM64_VECTOR_FLOAT_ROOT] = "v0.2d, v21.2d"};
  for (Arm64Unary each = 0; each < ARM64_UNARY_COUNT; each++) {
    arm64_unary(&bench->a, each, X0, X21);
    expect(bench, "%s %s", unary_mnemonics[each], operands[each] ? operands[each] : "d0, d21");
  }
}

static void shifts(void **state) {
  Bench *bench = *state;
  static const char *const names[] = {"lsl", "lsr", "asr"};
  for (int distance = 1; distance < 64; distance++) {
    char number[8];
    snprintf(number, sizeof number, distance < 10 ? "%d" : "%#x", distance);
    for (Shift shift = SHIFT_LEFT; shift <= SHIFT_SIGNED; shift++) {
      arm64_shift(&bench->a, shift, X1, X2, distance);
      expect(bench, "%s x1, x2, #%s", names[shift], number);
      arm64_shifted(&bench->a, ARM64_XOR, X1, X2, X8, shift, distance);
      expect(bench, "eor x1, x2, x8, %s #%d", names[shift], distance);
      if (shift == SHIFT_SIGNED) continue;
      arm64_vector_shift(&bench->a, shift, D8, D16, distance);
      expect(bench, "%s v8.2d, v16.2d, #%s", shift == SHIFT_LEFT ? "shl" : "ushr", number);
    }
  }
  arm64_vector_shift(&bench->a, SHIFT_RIGHT, D8, D16, 0);
  expect(bench, "shl v8.2d, v16.2d, #0");
}

static void other_instructions(void **state) {
  Bench *bench = *state;
  Assembler *a = &bench->a;
  arm64_extract(a, X1, X2, 5, 2);
  expect(bench, "ubfx x1, x2, #5, #2");
  arm64_multiply_subtract(a, X1, X2, X8, X16);
  expect(bench, "msub x1, x8, x16, x2");
  arm64_select(a, ON_ABOVE, X1, X2, ZERO);
  expect(bench, "csel x1, x2, xzr, hi");
  arm64_set(a, ON_LESS_EQUAL, X1);
  expect(bench, "cset x1, le");
  arm64_move(a, X1, X30);
  expect(bench, "mov x1, x30");
  arm64_jump_register(a, X16);
  expect(bench, "br x16");
  arm64_call_register(a, X8);
  expect(bench, "blr x8");
  arm64_marker(a, 1 << 10, 2);
  expect(bench, "adr xzr, #%#x", bench->read_bytes + (1 << 12) + 2);
}

// ---- Immediates ----

static bool is_mnemonic(const Bench *bench, const char *name) {
  return strcmp(bench->decoded->mnemonic, name) == 0;
}

static uint64_t last_immediate(const cs_arm64 *instruction) {
  const cs_arm64_op *operand = &instruction->operands[instruction->op_count - 1];
  assert_int_equal(operand->type, ARM64_OP_IMM);
  return (uint64_t)operand->imm << operand->shift.value;
}

// There are 5,334 masks, and changing one bit of any gives another of them or none.
static void masks(void **state) {
  Bench *bench = *state;
  for (int size = 2; size <= 64; size *= 2) {
    for (int length = 1; length < size; length++) {
      uint64_t mask = 0;
      for (int at = 0; at < 64; at += size) mask |= (((uint64_t)1 << length) - 1) << at;
      for (int turn = 0; turn < size; turn++, mask = mask << 1 | mask >> 63) {
        assert_true(arm64_can_hold(ARM64_AND, (int64_t)mask));
        uint64_t near = mask ^ (uint64_t)1 << below(bench, 64);
        arm64_immediate(&bench->a, ARM64_AND, X1, X2, (int64_t)mask);
        assert_int_equal(last_immediate(decode(bench)), mask);
        if (!arm64_can_hold(ARM64_AND, (int64_t)near)) continue;
        arm64_immediate(&bench->a, ARM64_AND, X1, X2, (int64_t)near);
        assert_int_equal(last_immediate(decode(bench)), near);
      }
    }
  }
  assert_false(arm64_can_hold(ARM64_AND, 0) || arm64_can_hold(ARM64_AND, -1));
}

static void offsets(void **state) {
  Bench *bench = *state;
  for (int trial = 0; trial < 10 * TRIALS; trial++) {
    int32_t offset = below(bench, 1 << below(bench, 25)) * (below(bench, 2) ? 1 : -1);
    arm64_add_offset(&bench->a, X1, X2, offset);
    int64_t sum = 0;
    do {
      int64_t part = (int64_t)last_immediate(decode(bench));
      sum += is_mnemonic(bench, "sub") ? -part : part;
    } while (has_unread(bench));
    assert_int_equal(sum, offset);
  }
  assert_false(arm64_can_hold(ARM64_ADD, 4097) || arm64_can_hold(ARM64_ADD, INT64_MIN));
}

static void whole_words(void **state) {
  Bench *bench = *state;
  for (int trial = 0; trial < 10 * TRIALS; trial++) {
    uint64_t bits = any_bits(bench), made = 0;
    arm64_load_immediate(&bench->a, X1, bits);
    int count = 0;
    for (; has_unread(bench); count++) {
      const cs_arm64 *instruction = decode(bench);
      uint64_t part = last_immediate(instruction);
      uint64_t kept = made & ~((uint64_t)UINT16_MAX << instruction->operands[1].shift.value);
      made = is_mnemonic(bench, "movk") ? kept | part : is_mnemonic(bench, "movn") ? ~part : part;
    }
    assert_int_equal(made, bits);
    assert_int_equal(count, arm64_immediate_cost(bits));
  }
}

static void floats(void **state) {
  Bench *bench = *state;
  int count = 0;
  for (int steps = -8192; steps <= 8192; steps++) {
    double number = steps / 256.0;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (!steps || !arm64_try_load_float(&bench->a, D8, bits)) continue;
    expect(bench, "fmov d8, #%.8f", number);
    count++;
  }
  assert_int_equal(count, 256);
  assert_true(arm64_try_load_float(&bench->a, D8, 0));
  expect(bench, "movi d8, #0000000000000000");
  assert_false(arm64_try_load_float(&bench->a, D8, (uint64_t)1 << 63));
}

// ---- Memory ----

static void accesses(void **state) {
  Bench *bench = *state;
  static const char kinds[ARM64_ACCESS_COUNT + 1] = "wwwxwwwxxxxssddqq";
  static const int scales[ARM64_ACCESS_COUNT] = {0, 1, 2, 3, 0, 1, 2, 3, 2, 0, 1, 2, 2, 3, 3, 4, 4};
  for (Arm64Access each = 0; each < ARM64_ACCESS_COUNT; each++) {
    const char *name = access_mnemonics[each];
    int last = 4095 << scales[each];
    arm64_access(&bench->a, each, X1, at(SP, last));
    expect(bench, "%s %c1, [sp, #%#x]", name, kinds[each], last);
    arm64_access(&bench->a, each, X1, at(X2, -256));
    expect(bench, "%.2sur%s %c1, [x2, #-0x100]", name, name + 3, kinds[each]);
    arm64_access(&bench->a, each, X1, at_index(X2, X8, 0));
    expect(bench, "%s %c1, [x2, x8]", name, kinds[each]);
    assert_false(arm64_can_reach(each, at(X2, last + (1 << scales[each]))));
    assert_false(arm64_can_reach(each, at(X2, -257)));
    if (!scales[each]) continue;
    arm64_access(&bench->a, each, X1, at_index(X2, X8, scales[each]));
    expect(bench, "%s %c1, [x2, x8, lsl #%d]", name, kinds[each], scales[each]);
    assert_false(arm64_can_reach(each, at(X2, 257)));
  }
}

static void accesses_in_order_and_in_pairs(void **state) {
  Bench *bench = *state;
  static const char *const suffixes[] = {"b w", "h w", " w", " x"};
  for (int scale = 0; scale < 4; scale++) {
    arm64_access_in_order(&bench->a, arm64_load_of(1 << scale), X1, X2);
    expect(bench, "ldar%s1, [x2]", suffixes[scale]);
    arm64_access_in_order(&bench->a, arm64_store_of(1 << scale), X1, X2);
    expect(bench, "stlr%s1, [x2]", suffixes[scale]);
  }
  arm64_store_pair(&bench->a, X1, ZERO, at(X2, -512));
  expect(bench, "stp x1, xzr, [x2, #-0x200]");
  arm64_store_pair(&bench->a, D8, D16, at(X2, 504));
  expect(bench, "stp d8, d16, [x2, #0x1f8]");
  arm64_load_pair(&bench->a, X16, X2, at(X2, 8));
  expect(bench, "ldp x16, x2, [x2, #8]");
}

// ---- Labels ----

static void refer_in_each_way(Assembler *a, Label *label) {
  arm64_jump(a, label);
  arm64_call(a, label);
  arm64_branch(a, ON_BELOW, label);
  arm64_branch_on_zero(a, false, X1, label);
  arm64_load_literal(a, X1, label);
  arm64_load_literal(a, D8, label);
}

static void labels_are_reached_from_both_sides(void **state) {
  Bench *bench = *state;
  Label label = {0};
  refer_in_each_way(&bench->a, &label);
  arm64_bind(&bench->a, &label);
  refer_in_each_way(&bench->a, &label);
  static const char *const starts[] = {"b", "bl", "b.lo", "cbnz x1,", "ldr x1,", "ldr d8,"};
  for (size_t i = 0; i < 2 * COUNT_OF(starts); i++) {
    expect(bench, "%s #%#x", starts[i % COUNT_OF(starts)], label.position);
  }
}

static void a_far_branch_goes_round_a_jump(void **state) {
  Bench *bench = *state;
  Label label = {0};
  bench->a.is_far = true;
  arm64_branch(&bench->a, ON_BELOW, &label);
  arm64_branch_on_zero(&bench->a, true, X1, &label);
  arm64_align(&bench->a, 2 * NEAR_REACH_BYTES);
  arm64_bind(&bench->a, &label);
  expect(bench, "b.hs #8");
  expect(bench, "b #0x200000");
  expect(bench, "cbnz x1, #0x10");
  expect(bench, "b #0x200000");
}

static void a_bit_decides_on_a_skip(void **state) {
  Bench *bench = *state;
  arm64_skip_unless_bit(&bench->a, X17, 12, 2);
  expect(bench, "tbz w17, #0xc, #0xc");
  arm64_skip_unless_bit(&bench->a, X1, 31, 100);
  expect(bench, "tbz w1, #0x1f, #0x198");
}

static void a_patched_call_goes_to_its_offset(void **state) {
  Bench *bench = *state;
  arm64_call_symbol(&bench->a, (Symbol){SYMBOL_ROUTINE, 0});
  assert_int_equal(bench->output.relocations.items[0].patch, PATCH_BRANCH);
  arm64_patch(bench->output.bytes.items, PATCH_BRANCH, 0x40, 0x400000);
  expect(bench, "bl #%#" PRIx64, (uint64_t)0x40 - 0x400000);
  uint32_t word;
  memcpy(&word, bench->output.bytes.items, sizeof word);
  assert_int_equal(arm64_jump_distance(word), 0x40 - 0x400000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(binary_instructions),
      TEST(unary_instructions),
      TEST(shifts),
      TEST(other_instructions),
      TEST(masks),
      TEST(offsets),
      TEST(whole_words),
      TEST(floats),
      TEST(accesses),
      TEST(accesses_in_order_and_in_pairs),
      TEST(labels_are_reached_from_both_sides),
      TEST(a_far_branch_goes_round_a_jump),
      TEST(a_bit_decides_on_a_skip),
      TEST(a_patched_call_goes_to_its_offset),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
