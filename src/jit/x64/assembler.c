#include "jit/x64/assembler.h"

#include "jit/x64/veneers.h"

typedef enum { SIZED, WIDE, FIXED, FROM_BYTE } Sizes;

typedef struct Encoding {
  uint8_t prefix;
  uint16_t opcode;
  uint8_t extension;  // in the place of a register
  Sizes sizes;
} Encoding;

#define AS_ENCODING(name, mnemonic, prefix, opcode, sizes) {prefix, opcode, 0, sizes},
static const Encoding encodings[] = {X64_INSTRUCTIONS(AS_ENCODING)};
#undef AS_ENCODING
#define AS_ENCODING(name, mnemonic, opcode, extension, sizes) {0, opcode, extension, sizes},
static const Encoding unary_encodings[] = {X64_UNARY_INSTRUCTIONS(AS_ENCODING)};
#undef AS_ENCODING

enum { REX = 0x40, REX_WIDE = 8, OPERAND_SIZE_PREFIX = 0x66, TWO_BYTE_OPCODE = 0x0f };

static void byte(Assembler *a, unsigned bits) {
  VECTOR_PUSH(a->arena, a->output->bytes, (uint8_t)bits);
}

void x64_data(Assembler *a, uint64_t bits, int size_bytes) {
  for (int i = 0; i < size_bytes; i++) byte(a, (uint8_t)(bits >> 8 * i));
}

void x64_relocate(Assembler *a, Symbol symbol) {
  uint32_t size_bytes = symbol_patch(symbol.kind) == PATCH_WIDE ? 8 : 4;
  VECTOR_PUSH(a->arena, a->output->relocations, {x64_position(a) - size_bytes, symbol});
}

static bool fits_in_8_bits(int64_t integer) { return integer == (int8_t)integer; }

// The fields that wait for a label are chained through themselves.
static void refer_to(Assembler *a, Label *label) {
  x64_data(a, label->is_bound ? label->position - (x64_position(a) + 4) : label->position, 4);
  if (!label->is_bound) label->position = x64_position(a);
}

void x64_bind(Assembler *a, Label *label) {
  for (uint32_t end = label->position, earlier; end; end = earlier) {
    uint32_t distance = x64_position(a) - end;
    memcpy(&earlier, a->output->bytes.items + end - 4, 4);
    memcpy(a->output->bytes.items + end - 4, &distance, 4);
  }
  *label = (Label){true, x64_position(a)};
}

static void encode_operand(Assembler *a, unsigned field, X64Operand operand) {
  unsigned base = operand.base & 7, middle = (field & 7) << 3;
  if (!operand.is_memory) return byte(a, 0xc0 | middle | base);
  if (operand.label) {
    byte(a, middle | RBP);
    return refer_to(a, operand.label);
  }
  int offset_bytes = operand.offset == 0 && base != RBP ? 0
                     : fits_in_8_bits(operand.offset)   ? 1
                                                        : 4;
  unsigned mode = (unsigned)MINIMUM(offset_bytes, 2) << 6;
  if (operand.index == RSP && base != RSP) {
    byte(a, mode | middle | base);
  } else {
    byte(a, mode | middle | RSP);
    byte(a, (unsigned)operand.scale << 6 | (operand.index & 7) << 3 | base);
  }
  x64_data(a, (uint32_t)operand.offset, offset_bytes);
}

// Without a prefix, the byte registers from 4 to 7 are AH to BH.
static bool needs_prefix_as_byte(unsigned which) { return which >= RSP && which <= RDI; }

// `field` is a register, unless it `is_extension`.
static void encode(Assembler *a, Encoding encoding, int width, unsigned field, bool is_extension,
                   X64Operand operand) {
  if (encoding.sizes != SIZED) width = encoding.sizes == WIDE ? 8 : 4;
  if (width == 2) byte(a, OPERAND_SIZE_PREFIX);
  if (encoding.prefix) byte(a, encoding.prefix);
  unsigned rex = (width == 8 ? REX_WIDE : 0) | (field & 8) >> 1 | (operand.base & 8) >> 3;
  if (operand.is_memory) rex |= (operand.index & 8) >> 2;
  bool reads_byte = width == 1 || encoding.sizes == FROM_BYTE;
  if (rex || (width == 1 && !is_extension && needs_prefix_as_byte(field)) ||
      (reads_byte && !operand.is_memory && needs_prefix_as_byte(operand.base))) {
    byte(a, REX | rex);
  }
  if (encoding.opcode >> 8) byte(a, TWO_BYTE_OPCODE);
  byte(a, encoding.opcode - (width == 1));
  encode_operand(a, field, operand);
}

void x64_sized(Assembler *a, X64Instruction instruction, int width, Register which,
               X64Operand other) {
  encode(a, encodings[instruction], width, which, false, other);
}

void x64_unary(Assembler *a, X64Unary instruction, int width, X64Operand operand) {
  Encoding encoding = unary_encodings[instruction];
  encode(a, encoding, width, encoding.extension, true, operand);
}

static void encode_immediate(Assembler *a, X64Instruction instruction, int width,
                             X64Operand operand, int32_t immediate, bool may_shorten) {
  // An arithmetic opcode has its extension in bits 3 to 5.
  Encoding encoding = {0, 0x81, encodings[instruction].opcode >> 3 & 7, SIZED};
  int size_bytes = MINIMUM(width, 4);
  if (instruction == X64_STORE || instruction == X64_TEST) {
    encoding = (Encoding){0, instruction == X64_STORE ? 0xc7 : 0xf7, 0, SIZED};
  } else if (may_shorten && width > 1 && fits_in_8_bits(immediate)) {
    encoding.opcode = 0x83;
    size_bytes = 1;
  }
  encode(a, encoding, width, encoding.extension, true, operand);
  x64_data(a, (uint32_t)immediate, size_bytes);
}

void x64_immediate(Assembler *a, X64Instruction instruction, int width, X64Operand operand,
                   int32_t immediate) {
  encode_immediate(a, instruction, width, operand, immediate, true);
}

void x64_immediate_symbol(Assembler *a, X64Instruction instruction, int width, X64Operand operand,
                          Symbol symbol) {
  encode_immediate(a, instruction, width, operand, 0, false);
  x64_relocate(a, symbol);
}

void x64_multiply_immediate(Assembler *a, Register result, X64Operand operand, int32_t immediate) {
  encode(a, (Encoding){0, 0x69, 0, WIDE}, 8, result, false, operand);
  x64_data(a, (uint32_t)immediate, 4);
}

void x64_shift_immediate(Assembler *a, X64Unary shift, Register which, int distance) {
  encode(a, (Encoding){0, 0xc1, 0, WIDE}, 8, unary_encodings[shift].extension, true,
         in_register(which));
  byte(a, distance & 63);
}

static void load_bits(Assembler *a, Register which, uint64_t bits, int size_bytes) {
  unsigned rex = (size_bytes == 8 ? REX_WIDE : 0) | which >> 3;
  if (rex) byte(a, REX | rex);
  byte(a, 0xb8 | (which & 7));
  x64_data(a, bits, size_bytes);
}

void x64_load_wide(Assembler *a, Register which, uint64_t bits) { load_bits(a, which, bits, 8); }

void x64_load_immediate(Assembler *a, Register which, int64_t immediate) {
  if (immediate < 0 && fits_in_32_bits(immediate)) {
    return x64_immediate(a, X64_STORE, 8, in_register(which), (int32_t)immediate);
  }
  load_bits(a, which, (uint64_t)immediate, (uint64_t)immediate >> 32 ? 8 : 4);
}

void x64_load_symbol(Assembler *a, Register which, Symbol symbol) {
  load_bits(a, which, 0, symbol_patch(symbol.kind) == PATCH_WIDE ? 8 : 4);
  x64_relocate(a, symbol);
}

void x64_move(Assembler *a, X64Operand to, X64Operand from) {
  bool to_float = to.base >= XMM0, from_float = from.base >= XMM0;
  if (to.is_memory) return x64(a, from_float ? X64_FLOAT_STORE : X64_STORE, from.base, to);
  if (from.is_memory) return x64(a, to_float ? X64_FLOAT_LOAD : X64_LOAD, to.base, from);
  if (to.base == from.base) return;
  if (to_float) return x64(a, from_float ? X64_FLOAT_COPY : X64_BITS_TO_FLOAT, to.base, from);
  x64(a, from_float ? X64_FLOAT_TO_BITS : X64_STORE, from.base, to);
}

void x64_set(Assembler *a, Flags flags, Register which) {
  encode(a, (Encoding){0, (uint16_t)(0x0f90 | flags), 0, FROM_BYTE}, 4, 0, true,
         in_register(which));
}

void x64_swap_bytes(Assembler *a, Register which) {
  byte(a, REX | REX_WIDE | which >> 3);
  byte(a, TWO_BYTE_OPCODE);
  byte(a, 0xc8 | (which & 7));
}

void x64_extend_sign(Assembler *a) { x64_data(a, 0x9948, 2); }

void x64_marker(Assembler *a, uint32_t payload) {
  x64_data(a, 0x801f0f, 3);
  x64_data(a, payload, 4);
}

void x64_align(Assembler *a, uint32_t alignment) {
  static const uint64_t no_operations[] = {0x90,     0x9066,     0x1f0f,   0x401f0f,
                                           0x441f0f, 0x441f0f66, 0x801f0f, 0x841f0f};
  for (uint32_t missing; (missing = -x64_position(a) % alignment);) {
    missing = MINIMUM(missing, COUNT_OF(no_operations));
    x64_data(a, no_operations[missing - 1], (int)missing);
  }
}

static void short_jump_opcode(Assembler *a, Flags flags) {
  byte(a, flags == ALWAYS_TAKEN ? 0xeb : 0x70 | flags);
}

static void long_jump_opcode(Assembler *a, Flags flags) {
  if (flags != ALWAYS_TAKEN) byte(a, TWO_BYTE_OPCODE);
  byte(a, flags == ALWAYS_TAKEN ? 0xe9 : 0x80 | flags);
}

void x64_jump(Assembler *a, Flags flags, Label *label) {
  int64_t distance = (int64_t)label->position - (x64_position(a) + 2);
  if (label->is_bound && fits_in_8_bits(distance)) {
    short_jump_opcode(a, flags);
    return byte(a, (uint8_t)distance);
  }
  long_jump_opcode(a, flags);
  refer_to(a, label);
}

void x64_jump_symbol(Assembler *a, Flags flags, Symbol symbol) {
  long_jump_opcode(a, flags);
  x64_data(a, 0, 4);
  x64_relocate(a, symbol);
}

void x64_call_symbol(Assembler *a, Symbol symbol) {
  x64_data(a, 0x15ff, 2);
  x64_data(a, offsetof(Veneer, address), 4);
  x64_relocate(a, symbol);
}

uint32_t x64_skip(Assembler *a, Flags flags) {
  short_jump_opcode(a, flags);
  byte(a, 0);
  return x64_position(a);
}

void x64_land(Assembler *a, uint32_t skip) {
  assert(x64_position(a) - skip <= INT8_MAX);
  a->output->bytes.items[skip - 1] = (uint8_t)(x64_position(a) - skip);
}
