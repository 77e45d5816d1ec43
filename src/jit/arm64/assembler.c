// Every instruction is one word of 32 bits. Its result is in the lowest five, its first operand in
// the next five, and a second register from bit 16.
#include "jit/arm64/assembler.h"

#define AS_OPCODES(name, mnemonic, opcode, immediate_opcode) {opcode, immediate_opcode},
static const struct {
  uint32_t opcode, immediate_opcode;
} binaries[] = {ARM64_BINARY_INSTRUCTIONS(AS_OPCODES)};
#undef AS_OPCODES

#define AS_OPCODE(name, mnemonic, opcode) opcode,
static const uint32_t unary_opcodes[] = {ARM64_UNARY_INSTRUCTIONS(AS_OPCODE)};
#undef AS_OPCODE

#define AS_ACCESS(name, mnemonic, opcode, scale) {opcode, scale},
static const struct {
  uint32_t opcode;
  int scale;
} accesses[] = {ARM64_ACCESSES(AS_ACCESS)};
#undef AS_ACCESS

// ---- Words ----

static ALWAYS_INLINE void put(Assembler *a, uint32_t word) {
  __typeof__(a->output->bytes) *bytes = &a->output->bytes;
  while (UNLIKELY(bytes->capacity - bytes->count < INSTRUCTION_BYTES)) {
    bytes->items = arena_grow_vector(a->arena, bytes->items, &bytes->capacity, 1);
  }
  memcpy(bytes->items + bytes->count, &word, sizeof word);
  bytes->count += INSTRUCTION_BYTES;
}

static uint32_t low_bits(int64_t number, int count) {
  return (uint32_t)number & ((1U << count) - 1);
}

static uint32_t as_result(Register which) { return which % D0; }
static uint32_t as_first(Register which) { return as_result(which) << 5; }
static uint32_t as_third(Register which) { return as_result(which) << 10; }
static uint32_t as_second(Register which) { return as_result(which) << 16; }

static void relocate(Assembler *a, unsigned patch, Symbol symbol) {
  VECTOR_PUSH(a->arena, a->output->relocations, {arm64_position(a), patch, symbol});
}

void arm64_data(Assembler *a, uint64_t bits, Symbol symbol) {
  if (symbol.kind != SYMBOL_NONE) relocate(a, PATCH_64_BITS, symbol);
  put(a, (uint32_t)bits);
  put(a, (uint32_t)(bits >> 32));
}

void arm64_align(Assembler *a, uint32_t alignment) {
  const uint32_t nop = 0xd503201f;
  while (arm64_position(a) % alignment) put(a, nop);
}

// It is ADR, with ZERO as its result.
void arm64_marker(Assembler *a, uint32_t pc, uint32_t variant) {
  assert(pc >> MARKER_PC_BITS == 0 && variant >> MARKER_VARIANT_BITS == 0);
  put(a, 0x10000000 | variant << MARKER_VARIANT_SHIFT | pc << MARKER_PC_SHIFT | as_result(ZERO));
}

// ---- Registers ----

void arm64(Assembler *a, Arm64Binary instruction, Register result, Register left, Register right) {
  put(a, binaries[instruction].opcode | as_result(result) | as_first(left) | as_second(right));
}

void arm64_shifted(Assembler *a, Arm64Binary instruction, Register result, Register left,
                   Register right, Shift shift, int distance) {
  assert(binaries[instruction].immediate_opcode && distance >= 0 && distance < 64);
  put(a, binaries[instruction].opcode | as_result(result) | as_first(left) | as_second(right) |
             (uint32_t)shift << 22 | (uint32_t)distance << 10);
}

void arm64_unary(Assembler *a, Arm64Unary instruction, Register result, Register operand) {
  put(a, unary_opcodes[instruction] | as_result(result) | as_first(operand));
}

// UBFM or SBFM: rotates right, and keeps what was from bit 0 to bit `highest`.
static void move_field(Assembler *a, bool is_signed, Register result, Register from, int rotation,
                       int highest) {
  put(a, (is_signed ? 0x93400000 : 0xd3400000) | as_result(result) | as_first(from) |
             (uint32_t)rotation << 16 | (uint32_t)highest << 10);
}

void arm64_shift(Assembler *a, Shift shift, Register result, Register from, int distance) {
  if (shift == SHIFT_LEFT) return move_field(a, false, result, from, -distance & 63, 63 - distance);
  move_field(a, shift == SHIFT_SIGNED, result, from, distance, 63);
}

void arm64_extract(Assembler *a, Register result, Register from, int lowest, int count) {
  move_field(a, false, result, from, lowest, lowest + count - 1);
}

// A shift to the right cannot be by zero.
void arm64_vector_shift(Assembler *a, Shift shift, Register result, Register from, int distance) {
  assert(shift != SHIFT_SIGNED);
  uint32_t opcode = shift == SHIFT_LEFT || !distance
                        ? 0x4f005400 | (uint32_t)(64 + distance) << 16
                        : 0x6f000400 | (uint32_t)(128 - distance) << 16;
  put(a, opcode | as_result(result) | as_first(from));
}

void arm64_multiply_subtract(Assembler *a, Register result, Register minuend, Register left,
                             Register right) {
  put(a, 0x9b008000 | as_result(result) | as_first(left) | as_second(right) | as_third(minuend));
}

void arm64_select(Assembler *a, Flags flags, Register result, Register if_so, Register otherwise) {
  put(a, 0x9a800000 | as_result(result) | as_first(if_so) | as_second(otherwise) | flags << 12);
}

// It is CSINC, which gives one more than zero unless the opposite holds.
void arm64_set(Assembler *a, Flags flags, Register result) {
  put(a, 0x9a800400 | as_result(result) | as_first(ZERO) | as_second(ZERO) | (flags ^ 1) << 12);
}

void arm64_move(Assembler *a, Register to, Register from) {
  if (to == from) return;
  if (is_float_register(to)) {
    arm64_unary(a, is_float_register(from) ? ARM64_FLOAT_COPY : ARM64_BITS_TO_FLOAT, to, from);
  } else if (is_float_register(from)) {
    arm64_unary(a, ARM64_FLOAT_TO_BITS, to, from);
  } else {
    arm64(a, ARM64_OR, to, ZERO, from);
  }
}

// ---- Immediates ----

// Each of these gives the bits that an immediate adds to an instruction, or this.
enum { NO_ENCODING = -1 };

// Twelve bits, which may be shifted left by twelve.
static int32_t encode_sum(uint64_t number) {
  if (number < 1 << 12) return (int32_t)(number << 10);
  return number < 1 << 24 && number % (1 << 12) == 0 ? (int32_t)(1 << 22 | number >> 2)
                                                     : NO_ENCODING;
}

static uint64_t rotate_right(uint64_t bits, int distance) {
  return bits >> distance | bits << (-distance & 63);
}

// A run of ones, rotated within an element of 2 to 64 bits, which is repeated. Rotating the start
// of any run down to bit 0 shows the run's length, and the next run's start is the element's size.
static int32_t encode_mask(uint64_t bits) {
  if (!bits || !~bits) return NO_ENCODING;
  int start = __builtin_ctzll(bits & ~rotate_right(bits, 63));
  uint64_t aligned = rotate_right(bits, start);
  int length = __builtin_ctzll(~aligned);
  int size = aligned >> length ? length + __builtin_ctzll(aligned >> length) : 64;
  if (size & (size - 1) || rotate_right(bits, size % 64) != bits) return NO_ENCODING;
  return (size == 64) << 22 | (-start & (size - 1)) << 16 | ((-2 * size | (length - 1)) & 63) << 10;
}

static bool is_sum(Arm64Binary instruction) { return instruction <= ARM64_SUBTRACT_WITH_FLAGS; }

static uint64_t magnitude(int64_t number) {
  return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static int32_t encode_immediate(Arm64Binary instruction, int64_t immediate) {
  if (!binaries[instruction].immediate_opcode) return NO_ENCODING;
  return is_sum(instruction) ? encode_sum(magnitude(immediate)) : encode_mask((uint64_t)immediate);
}

bool arm64_can_hold(Arm64Binary instruction, int64_t immediate) {
  return encode_immediate(instruction, immediate) != NO_ENCODING;
}

// Adding a number sets the same flags as subtracting its negative, unless it is zero.
void arm64_immediate(Assembler *a, Arm64Binary instruction, Register result, Register left,
                     int64_t immediate) {
  assert(arm64_can_hold(instruction, immediate));
  const uint32_t subtracts = binaries[ARM64_ADD].opcode ^ binaries[ARM64_SUBTRACT].opcode;
  uint32_t opcode = binaries[instruction].immediate_opcode;
  if (is_sum(instruction) && immediate < 0) opcode ^= subtracts;
  put(a, opcode | as_result(result) | as_first(left) |
             (uint32_t)encode_immediate(instruction, immediate));
}

void arm64_add_offset(Assembler *a, Register result, Register from, int32_t offset) {
  assert(arm64_can_add_offset(offset));
  int32_t low = offset % (1 << 12), high = offset - low;
  if (high) {
    arm64_immediate(a, ARM64_ADD, result, from, high);
    from = result;
  }
  if (low || from != result) arm64_immediate(a, ARM64_ADD, result, from, low);
}

// A number is made 16 bits at a time, starting from all zeros or all ones.
static int count_pieces_unlike(uint64_t bits, uint16_t background) {
  int count = 0;
  for (int shift = 0; shift < 64; shift += 16) count += (uint16_t)(bits >> shift) != background;
  return count;
}

int arm64_immediate_cost(uint64_t bits) {
  int count = MINIMUM(count_pieces_unlike(bits, 0), count_pieces_unlike(bits, UINT16_MAX));
  return count <= 1 || encode_mask(bits) != NO_ENCODING ? 1 : count;
}

void arm64_load_immediate(Assembler *a, Register which, uint64_t bits) {
  const uint32_t on_zeros = 0xd2800000, on_ones = 0x92800000, insert = 0xf2800000;
  int unlike_zeros = count_pieces_unlike(bits, 0), unlike_ones = count_pieces_unlike(bits, 0xffff);
  if (MINIMUM(unlike_zeros, unlike_ones) > 1 && encode_mask(bits) != NO_ENCODING) {
    return arm64_immediate(a, ARM64_OR, which, ZERO, (int64_t)bits);
  }
  uint16_t background = unlike_ones < unlike_zeros ? UINT16_MAX : 0;
  uint32_t opcode = background ? on_ones : on_zeros;
  if (!count_pieces_unlike(bits, background)) return put(a, opcode | as_result(which));
  for (uint32_t piece = 0; piece < 4; piece++) {
    uint16_t wanted = (uint16_t)(bits >> 16 * piece);
    if (wanted == background) continue;
    uint32_t field = opcode == on_ones ? (uint16_t)~wanted : wanted;
    put(a, opcode | piece << 21 | field << 5 | as_result(which));
    opcode = insert;
  }
}

// FMOV holds a sign, an exponent from -3 to 4, and the top four bits of a fraction.
bool arm64_try_load_float(Assembler *a, Register which, uint64_t bits) {
  uint32_t exponent = bits >> 52 & 0x7ff;
  if (!bits) {
    put(a, 0x2f00e400 | as_result(which));
  } else if (bits << 16 == 0 && exponent >= 1023 - 3 && exponent <= 1023 + 4) {
    uint32_t field = (uint32_t)(bits >> 63 << 7 | (bits >> 48 & 0x7f));
    put(a, 0x1e601000 | field << 13 | as_result(which));
  } else {
    return false;
  }
  return true;
}

// ---- Memory ----

Arm64Access arm64_load_of(int width) {
  return (Arm64Access)(ARM64_LOAD_BYTE + __builtin_ctz((unsigned)width));
}

Arm64Access arm64_store_of(int width) {
  return (Arm64Access)(ARM64_STORE_BYTE + __builtin_ctz((unsigned)width));
}

// An offset is up to 4,095 times the width, or else any from -256 to 255.
static bool is_multiple_of_width(Arm64Access access, int32_t offset) {
  int scale = accesses[access].scale;
  return offset >= 0 && offset % (1 << scale) == 0 && offset >> scale < 1 << 12;
}

bool arm64_can_reach(Arm64Access access, Arm64Address address) {
  if (address.has_index) return !address.scale || address.scale == accesses[access].scale;
  return is_multiple_of_width(access, address.offset) ||
         (address.offset >= -256 && address.offset < 256);
}

void arm64_access(Assembler *a, Arm64Access access, Register which, Arm64Address address) {
  assert(arm64_can_reach(access, address));
  uint32_t word = accesses[access].opcode | as_result(which) | as_first(address.base);
  if (address.has_index) {
    put(a, word | 0x00206800 | as_second(address.index) | (uint32_t)(address.scale != 0) << 12);
  } else if (is_multiple_of_width(access, address.offset)) {
    put(a, word | 0x01000000 | (uint32_t)address.offset >> accesses[access].scale << 10);
  } else {
    put(a, word | low_bits(address.offset, 9) << 12);
  }
}

void arm64_access_in_order(Assembler *a, Arm64Access access, Register which, Register base) {
  assert(access <= ARM64_STORE);
  const uint32_t width_and_direction = 0xc0400000;
  put(a, 0x089ffc00 | (accesses[access].opcode & width_and_direction) | as_result(which) |
             as_first(base));
}

bool arm64_can_reach_pair(int32_t offset) {
  return offset % 8 == 0 && offset >= -512 && offset < 512;
}

static uint32_t pair_to_store(Register first, Register second, Arm64Address address) {
  assert(!address.has_index && arm64_can_reach_pair(address.offset));
  assert(is_float_register(first) == is_float_register(second));
  return (is_float_register(first) ? 0x6d000000 : 0xa9000000) |
         low_bits(address.offset / 8, 7) << 15 | as_result(first) | as_third(second) |
         as_first(address.base);
}

void arm64_load_pair(Assembler *a, Register first, Register second, Arm64Address address) {
  assert(first != second);
  const uint32_t loads = 1 << 22;
  put(a, pair_to_store(first, second, address) | loads);
}

void arm64_store_pair(Assembler *a, Register first, Register second, Arm64Address address) {
  put(a, pair_to_store(first, second, address));
}

// ---- Labels ----

// An instruction that refers to a label has a *field* for the distance, in instructions: the low 26
// bits of a jump or call, and 19 from bit 5 in any other. Until the label is bound, each field has
// the index of the instruction after the previous such one, or 0, and the label has the latest.

#define JUMP_OPCODE 0x14000000U
#define CALL_OPCODE 0x94000000U

static bool has_long_field(uint32_t word) { return (word & 0x7c000000) == JUMP_OPCODE; }

static uint32_t field_of(uint32_t word) {
  return has_long_field(word) ? low_bits(word, 26) : low_bits(word >> 5, 19);
}

static uint32_t with_field(uint32_t word, int64_t field) {
  if (has_long_field(word)) return word >> 26 << 26 | low_bits(field, 26);
  return (word & 0xff00001f) | low_bits(field, 19) << 5;
}

static int64_t distance_between(uint32_t from, uint32_t to) {
  return ((int64_t)to - from) / INSTRUCTION_BYTES;
}

// Near code that has outgrown its reach will be thrown away, and its indexes may not fit a field.
static void refer(Assembler *a, uint32_t word, Label *label) {
  uint32_t position = arm64_position(a);
  if (label->is_bound) return put(a, with_field(word, distance_between(position, label->position)));
  if (!a->is_far && position >= NEAR_REACH_BYTES) return put(a, word);
  put(a, with_field(word, label->position));
  label->position = position / INSTRUCTION_BYTES + 1;
}

void arm64_bind(Assembler *a, Label *label) {
  assert(!label->is_bound);
  for (uint32_t next_index = label->position, word; next_index;) {
    uint32_t position = (next_index - 1) * INSTRUCTION_BYTES;
    memcpy(&word, a->output->bytes.items + position, sizeof word);
    next_index = field_of(word);
    word = with_field(word, distance_between(position, arm64_position(a)));
    memcpy(a->output->bytes.items + position, &word, sizeof word);
  }
  *label = (Label){true, arm64_position(a)};
}

void arm64_load_literal(Assembler *a, Register which, Label *label) {
  refer(a, (is_float_register(which) ? 0x5c000000 : 0x58000000) | as_result(which), label);
}

// ---- Control ----

void arm64_jump(Assembler *a, Label *label) { refer(a, JUMP_OPCODE, label); }
void arm64_call(Assembler *a, Label *label) { refer(a, CALL_OPCODE, label); }

// `negation` is the bit of `word` that turns its condition into the opposite one.
static void branch(Assembler *a, uint32_t word, uint32_t negation, Label *label) {
  if (!a->is_far) return refer(a, word, label);
  put(a, with_field(word ^ negation, 2));
  arm64_jump(a, label);
}

void arm64_branch(Assembler *a, Flags flags, Label *label) {
  branch(a, 0x54000000 | flags, 1, label);
}

void arm64_branch_on_zero(Assembler *a, bool if_zero, Register which, Label *label) {
  const uint32_t unless_zero = 1 << 24;
  branch(a, 0xb4000000 | (if_zero ? 0 : unless_zero) | as_result(which), unless_zero, label);
}

void arm64_skip_unless_bit(Assembler *a, Register which, int bit, int count) {
  assert(bit >= 0 && bit < 32 && count >= 0 && count + 1 < 1 << 13);
  put(a, 0x36000000 | (uint32_t)bit << 19 | (uint32_t)(count + 1) << 5 | as_result(which));
}

void arm64_jump_register(Assembler *a, Register which) { put(a, 0xd61f0000 | as_first(which)); }
void arm64_call_register(Assembler *a, Register which) { put(a, 0xd63f0000 | as_first(which)); }

void arm64_jump_symbol(Assembler *a, Symbol symbol) {
  relocate(a, PATCH_BRANCH, symbol);
  put(a, JUMP_OPCODE);
}

void arm64_call_symbol(Assembler *a, Symbol symbol) {
  relocate(a, PATCH_BRANCH, symbol);
  put(a, CALL_OPCODE);
}

// ---- Linking ----

// A branch goes to the head of its own piece of the code space, which is well within its 128 MB.
void arm64_patch(uint8_t *field, unsigned kind, uint64_t value, uint32_t field_offset) {
  assert(kind == PATCH_BRANCH);
  (void)kind;
  uint32_t word;
  memcpy(&word, field, sizeof word);
  word = with_field(word, distance_between(field_offset, (uint32_t)value));
  memcpy(field, &word, sizeof word);
}
