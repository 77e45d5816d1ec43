// An instruction is: prefixes, a REX byte for wide operands and high registers, the opcode, a ModRM
// byte that names a register and a register or memory, perhaps an SIB byte for an index, an offset,
// and an immediate. Each function makes room for the longest, and then writes through a pointer.
#include "jit/x64/assembler.h"

typedef enum { SIZED, WIDE, FIXED, FROM_BYTE } Sizes;

typedef struct Encoding {
  uint8_t prefix;
  uint8_t sizes;
  uint16_t opcode;
} Encoding;

#define AS_ENCODING(name, mnemonic, prefix, opcode, sizes) {prefix, sizes, opcode},
static const Encoding encodings[] = {X64_INSTRUCTIONS(AS_ENCODING)};
#undef AS_ENCODING

// An instruction with one operand has an *extension* of its opcode in the place of the register.
#define AS_ENCODING(name, mnemonic, opcode, extension, sizes) {{0, sizes, opcode}, extension},
static const struct {
  Encoding encoding;
  uint8_t extension;
} unary_encodings[] = {X64_UNARY_INSTRUCTIONS(AS_ENCODING)};
#undef AS_ENCODING

enum { REX = 0x40, REX_WIDE = 8, OPERAND_SIZE_PREFIX = 0x66, TWO_BYTE_OPCODE = 0x0f };

// ---- Bytes ----

// Returns where the next instruction goes. There is room for it, and for put() to run past its end.
static ALWAYS_INLINE uint8_t *begin(Assembler *a) {
  enum { LONGEST_INSTRUCTION_BYTES = 15, ROOM_BYTES = LONGEST_INSTRUCTION_BYTES + 8 };
  __typeof__(a->output->bytes) *bytes = &a->output->bytes;
  while (UNLIKELY(bytes->capacity - bytes->count < ROOM_BYTES)) {
    bytes->items = arena_grow_vector(a->arena, bytes->items, &bytes->capacity, 1);
  }
  return bytes->items + bytes->count;
}

static ALWAYS_INLINE uint32_t position_of(const Assembler *a, const uint8_t *next) {
  return (uint32_t)(next - a->output->bytes.items);
}

static ALWAYS_INLINE void end(Assembler *a, const uint8_t *next) {
  a->output->bytes.count = (int)position_of(a, next);
}

static ALWAYS_INLINE uint8_t *put(uint8_t *next, uint64_t bits, int size_bytes) {
  memcpy(next, &bits, sizeof bits);
  return next + size_bytes;
}

void x64_data(Assembler *a, uint64_t bits, int size_bytes) {
  end(a, put(begin(a), bits, size_bytes));
}

void x64_relocate(Assembler *a, unsigned patch, Symbol symbol) {
  uint32_t size_bytes = patch == PATCH_64_BITS ? 8 : 4;
  VECTOR_PUSH(a->arena, a->output->relocations, {x64_position(a) - size_bytes, patch, symbol});
}

static bool fits_in_8_bits(int64_t integer) { return integer == (int8_t)integer; }

// ---- Labels ----

// The fields that wait for a label form a list: each holds the position of the end of the one
// before, and the label has that of the last.
static ALWAYS_INLINE uint8_t *put_distance(const Assembler *a, uint8_t *next, Label *label) {
  uint32_t field_end = position_of(a, next) + 4, position = label->position;
  if (!label->is_bound) label->position = field_end;
  return put(next, label->is_bound ? position - field_end : position, 4);
}

void x64_bind(Assembler *a, Label *label) {
  for (uint32_t field_end = label->position, earlier; field_end; field_end = earlier) {
    uint32_t distance = x64_position(a) - field_end;
    memcpy(&earlier, a->output->bytes.items + field_end - 4, 4);
    memcpy(a->output->bytes.items + field_end - 4, &distance, 4);
  }
  *label = (Label){true, x64_position(a)};
}

// ---- Instructions with a ModRM byte ----

// Two codes of a base are taken for other things: that of RSP says that an SIB byte follows, and
// that of RBP with no offset means the instruction's own address.
static ALWAYS_INLINE uint8_t *put_operand(const Assembler *a, uint8_t *next, unsigned field,
                                          X64Operand operand) {
  unsigned base = operand.base & 7, middle = (field & 7) << 3;
  if (!operand.is_memory) return put(next, 0xc0 | middle | base, 1);
  if (operand.label) return put_distance(a, put(next, middle | RBP, 1), operand.label);
  int offset_bytes = operand.offset == 0 && base != RBP ? 0
                     : fits_in_8_bits(operand.offset)   ? 1
                                                        : 4;
  unsigned mode = (unsigned)MINIMUM(offset_bytes, 2) << 6;
  if (operand.index == RSP && base != RSP) {
    *next++ = (uint8_t)(mode | middle | base);
  } else {
    *next++ = (uint8_t)(mode | middle | RSP);
    *next++ = (uint8_t)(operand.scale << 6 | (operand.index & 7) << 3 | base);
  }
  return put(next, (uint32_t)operand.offset, offset_bytes);
}

// Without a prefix, the byte registers from 4 to 7 are AH to BH.
static bool needs_prefix_as_byte(unsigned which) { return which >= RSP && which <= RDI; }

// `field` is a register, unless it `is_extension`. Returns where an immediate would go.
static ALWAYS_INLINE uint8_t *encode(Assembler *a, Encoding encoding, int width, unsigned field,
                                     bool is_extension, X64Operand operand) {
  uint8_t *next = begin(a);
  if (encoding.sizes != SIZED) width = encoding.sizes == WIDE ? 8 : 4;
  if (width == 2) *next++ = OPERAND_SIZE_PREFIX;
  if (encoding.prefix) *next++ = encoding.prefix;
  unsigned rex = (width == 8 ? REX_WIDE : 0) | (field & 8) >> 1 | (operand.index & 8) >> 2 |
                 (operand.base & 8) >> 3;
  bool reads_byte = width == 1 || encoding.sizes == FROM_BYTE;
  if (rex || (width == 1 && !is_extension && needs_prefix_as_byte(field)) ||
      (reads_byte && !operand.is_memory && needs_prefix_as_byte(operand.base))) {
    *next++ = (uint8_t)(REX | rex);
  }
  if (encoding.opcode >> 8) *next++ = TWO_BYTE_OPCODE;
  // The opcode of the form for bytes is one less.
  *next++ = (uint8_t)(encoding.opcode - (width == 1));
  return put_operand(a, next, field, operand);
}

void x64_sized(Assembler *a, X64Instruction instruction, int width, Register which,
               X64Operand other) {
  end(a, encode(a, encodings[instruction], width, which, false, other));
}

void x64_unary(Assembler *a, X64Unary instruction, int width, X64Operand operand) {
  end(a, encode(a, unary_encodings[instruction].encoding, width,
                unary_encodings[instruction].extension, true, operand));
}

static ALWAYS_INLINE void encode_immediate(Assembler *a, X64Instruction instruction, int width,
                                           X64Operand operand, int32_t immediate,
                                           bool may_shorten) {
  // An arithmetic opcode has its extension in bits 3 to 5.
  unsigned extension = encodings[instruction].opcode >> 3 & 7;
  uint16_t opcode = 0x81;
  int size_bytes = MINIMUM(width, 4);
  if (instruction == X64_STORE || instruction == X64_TEST) {
    opcode = instruction == X64_STORE ? 0xc7 : 0xf7;
    extension = 0;
  } else if (may_shorten && width > 1 && fits_in_8_bits(immediate)) {
    opcode = 0x83;
    size_bytes = 1;
  }
  uint8_t *next = encode(a, (Encoding){0, SIZED, opcode}, width, extension, true, operand);
  end(a, put(next, (uint32_t)immediate, size_bytes));
}

void x64_immediate(Assembler *a, X64Instruction instruction, int width, X64Operand operand,
                   int32_t immediate) {
  encode_immediate(a, instruction, width, operand, immediate, true);
}

void x64_immediate_symbol(Assembler *a, X64Instruction instruction, X64Operand operand,
                          Symbol symbol) {
  encode_immediate(a, instruction, 4, operand, 0, false);
  x64_relocate(a, PATCH_32_BITS, symbol);
}

void x64_multiply_immediate(Assembler *a, Register result, X64Operand operand, int32_t immediate) {
  uint8_t *next = encode(a, (Encoding){0, WIDE, 0x69}, 8, result, false, operand);
  end(a, put(next, (uint32_t)immediate, 4));
}

void x64_shift_immediate(Assembler *a, X64Unary shift, Register which, int distance) {
  unsigned extension = unary_encodings[shift].extension;
  uint8_t *next = encode(a, (Encoding){0, WIDE, 0xc1}, 8, extension, true, in_register(which));
  end(a, put(next, distance & 63, 1));
}

void x64_set(Assembler *a, Flags flags, Register which) {
  Encoding encoding = {0, FROM_BYTE, (uint16_t)(0x0f90 | flags)};
  end(a, encode(a, encoding, 4, 0, true, in_register(which)));
}

// ---- Moves ----

void x64_move_if(Assembler *a, Flags flags, Register which, X64Operand from) {
  end(a, encode(a, (Encoding){0, WIDE, (uint16_t)(0x0f40 | flags)}, 8, which, false, from));
}

static void load_bits(Assembler *a, Register which, uint64_t bits, int size_bytes) {
  uint8_t *next = begin(a);
  unsigned rex = (size_bytes == 8 ? REX_WIDE : 0) | which >> 3;
  if (rex) *next++ = (uint8_t)(REX | rex);
  *next++ = 0xb8 | (which & 7);
  end(a, put(next, bits, size_bytes));
}

void x64_load_wide(Assembler *a, Register which, uint64_t bits) { load_bits(a, which, bits, 8); }

void x64_load_immediate(Assembler *a, Register which, int64_t immediate) {
  if (immediate < 0 && fits_in_32_bits(immediate)) {
    return x64_immediate(a, X64_STORE, 8, in_register(which), (int32_t)immediate);
  }
  load_bits(a, which, (uint64_t)immediate, (uint64_t)immediate >> 32 ? 8 : 4);
}

void x64_load_symbol(Assembler *a, Register which, Symbol symbol) {
  bool is_wide = symbol_bits(symbol.kind) == 64;
  load_bits(a, which, 0, is_wide ? 8 : 4);
  x64_relocate(a, is_wide ? PATCH_64_BITS : PATCH_32_BITS, symbol);
}

void x64_move(Assembler *a, X64Operand to, X64Operand from) {
  bool to_float = to.base >= XMM0, from_float = from.base >= XMM0;
  if (to.is_memory) return x64(a, from_float ? X64_FLOAT_STORE : X64_STORE, from.base, to);
  if (from.is_memory) return x64(a, to_float ? X64_FLOAT_LOAD : X64_LOAD, to.base, from);
  if (to.base == from.base) return;
  if (to_float) return x64(a, from_float ? X64_FLOAT_COPY : X64_BITS_TO_FLOAT, to.base, from);
  x64(a, from_float ? X64_FLOAT_TO_BITS : X64_STORE, from.base, to);
}

// ---- Vectors ----

typedef enum { UNARY, BINARY, WITH_WORD } VectorOperands;

typedef struct VectorEncoding {
  uint32_t opcode;
  VectorOperands operands;
} VectorEncoding;

// A VEX prefix stands for the prefix 0x66, the REX byte and all but the last byte of the opcode. It
// also names the left operand, and has that and the high bits of the other registers inverted.
static uint8_t *encode_vector(Assembler *a, VectorEncoding encoding, VectorForm form,
                              unsigned field, unsigned left, X64Operand operand) {
  enum { TWO_BYTE_VEX = 0xc5, THREE_BYTE_VEX = 0xc4, IMPLIES_0X66 = 1 };
  bool is_wide = encoding.operands == WITH_WORD;
  if (form == VECTOR_SSE2) {
    assert(encoding.opcode >> 8 == TWO_BYTE_OPCODE);
    Encoding legacy = {OPERAND_SIZE_PREFIX, is_wide ? WIDE : FIXED, (uint16_t)encoding.opcode};
    return encode(a, legacy, 8, field, false, operand);
  }
  unsigned escape = encoding.opcode >> 8, map = escape == 0x0f ? 1 : escape == 0x0f38 ? 2 : 3;
  unsigned high_bits = (field & 8) << 4 | (operand.index & 8) << 3 | (operand.base & 8) << 2;
  unsigned rest = (~(encoding.operands == BINARY ? left : 0) & 15) << 3 |
                  (unsigned)(form == VECTOR_VEX_256) << 2 | IMPLIES_0X66;
  uint8_t *next = begin(a);
  if (map == 1 && !is_wide && !(high_bits & 0x60)) {
    *next++ = TWO_BYTE_VEX;
    *next++ = (uint8_t)((~high_bits & 0x80) | rest);
  } else {
    *next++ = THREE_BYTE_VEX;
    *next++ = (uint8_t)((~high_bits & 0xe0) | map);
    *next++ = (uint8_t)((unsigned)is_wide << 7 | rest);
  }
  *next++ = (uint8_t)encoding.opcode;
  return put_operand(a, next, field, operand);
}

void x64_vector(Assembler *a, X64Vector instruction, VectorForm form, Register which, Register left,
                X64Operand other) {
#define AS_ENCODING(name, mnemonic, opcode, operands) {opcode, operands},
  static const VectorEncoding all[] = {X64_VECTOR_INSTRUCTIONS(AS_ENCODING)};
#undef AS_ENCODING
  assert(form != VECTOR_SSE2 || left == which);
  end(a, encode_vector(a, all[instruction], form, which, left, other));
}

// The result goes where other instructions have their left operand.
void x64_vector_shift(Assembler *a, VectorForm form, bool is_leftward, Register result,
                      Register from, int distance) {
  assert(form != VECTOR_SSE2 || from == result);
  uint8_t *next = encode_vector(a, (VectorEncoding){0x0f73, BINARY}, form, is_leftward ? 6 : 2,
                                result, in_register(from));
  end(a, put(next, distance & 63, 1));
}

void x64_vector_shuffle(Assembler *a, VectorForm form, Register result, Register from,
                        Shuffle shuffle) {
  uint8_t *next =
      encode_vector(a, (VectorEncoding){0x0f70, UNARY}, form, result, 0, in_register(from));
  end(a, put(next, shuffle, 1));
}

void x64_vector_upper_half(Assembler *a, Register result, Register from) {
  uint8_t *next = encode_vector(a, (VectorEncoding){0x0f3a39, UNARY}, VECTOR_VEX_256, from, 0,
                                in_register(result));
  end(a, put(next, 1, 1));
}

void x64_clear_upper_halves(Assembler *a) { x64_data(a, 0x77f8c5, 3); }

// ---- Others ----

void x64_round_down(Assembler *a, Register which) {
  enum { DOWNWARD = 1, RAISES_NO_EXCEPTION = 8 };
  uint8_t *next = put(begin(a), OPERAND_SIZE_PREFIX, 1);
  if (which & 8) *next++ = REX | 4 | 1;  // the high bit of both operands
  next = put_operand(a, put(next, 0x0b3a0f, 3), which, in_register(which));
  end(a, put(next, DOWNWARD | RAISES_NO_EXCEPTION, 1));
}

void x64_swap_bytes(Assembler *a, Register which) {
  uint8_t *next = begin(a);
  *next++ = (uint8_t)(REX | REX_WIDE | which >> 3);
  *next++ = TWO_BYTE_OPCODE;
  *next++ = 0xc8 | (which & 7);
  end(a, next);
}

void x64_extend_sign(Assembler *a) { x64_data(a, 0x9948, 2); }

void x64_marker(Assembler *a, uint32_t payload) {
  end(a, put(put(begin(a), 0x801f0f, 3), payload, 4));
}

void x64_align(Assembler *a, uint32_t alignment) {
  // The NOPs that Intel recommends, of one to eight bytes.
  static const uint64_t no_operations[] = {0x90,     0x9066,     0x1f0f,   0x401f0f,
                                           0x441f0f, 0x441f0f66, 0x801f0f, 0x841f0f};
  for (uint32_t missing; (missing = -x64_position(a) % alignment);) {
    missing = MINIMUM(missing, COUNT_OF(no_operations));
    x64_data(a, no_operations[missing - 1], (int)missing);
  }
}

// ---- Jumps ----

static void short_jump(Assembler *a, Flags flags, int8_t distance) {
  x64_data(a, (flags == ALWAYS_TAKEN ? 0xeb : 0x70 | flags) | (unsigned)(uint8_t)distance << 8, 2);
}

// Returns where the distance goes.
static ALWAYS_INLINE uint8_t *begin_long_jump(Assembler *a, Flags flags) {
  if (flags == ALWAYS_TAKEN) return put(begin(a), 0xe9, 1);
  return put(begin(a), TWO_BYTE_OPCODE | (0x80 | flags) << 8, 2);
}

void x64_jump(Assembler *a, Flags flags, Label *label) {
  int64_t distance = (int64_t)label->position - (x64_position(a) + 2);
  if (label->is_bound && fits_in_8_bits(distance)) return short_jump(a, flags, (int8_t)distance);
  end(a, put_distance(a, begin_long_jump(a, flags), label));
}

void x64_jump_symbol(Assembler *a, Flags flags, Symbol symbol) {
  end(a, put(begin_long_jump(a, flags), 0, 4));
  x64_relocate(a, PATCH_DISTANCE, symbol);
}

// A call reads the address from the veneer, and does not run the veneer's jump. That saves an
// instruction, and means that nothing in the code space runs with a return address pushed.
void x64_call_symbol(Assembler *a, Symbol symbol) {
  end(a, put(put(begin(a), 0x15ff, 2), offsetof(Veneer, address), 4));
  x64_relocate(a, PATCH_DISTANCE, symbol);
}

uint32_t x64_skip(Assembler *a, Flags flags) {
  short_jump(a, flags, 0);
  return x64_position(a);
}

void x64_land(Assembler *a, uint32_t skip) {
  assert(x64_position(a) - skip <= INT8_MAX);
  a->output->bytes.items[skip - 1] = (uint8_t)(x64_position(a) - skip);
}
