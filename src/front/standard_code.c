// Translates between our instructions and those of PUC Lua, which are 32-bit *words*. Most
// instructions are one word with the same operands, so the rows of model/opcodes.h drive the
// translation. The switches here hold what is peculiar to the format.
//
// Some instructions take a second word. After an arithmetic one comes a *metamethod word*, which
// names the metamethod and its operands as the source wrote them; we keep that in flags. An operand
// that is too large for its field goes on in an *extra operand*. Jumps count words, so they are
// aimed anew in each direction.
#include "front/standard_code.h"

// The words that have no row of their own.
enum {
  LOAD_FAR_CONSTANT = 4,  // a LOAD_CONSTANT whose index is in an extra operand
  METAMETHOD_REGISTER = 46,
  METAMETHOD_IMMEDIATE = 47,
  METAMETHOD_CONSTANT = 48,
  EXTRA_OPERAND = DIALECT(82, 84),
};

// From the low end, a word has seven bits of opcode, then A, one flag, B and C. A wide operand
// takes the place of the last three, and a jump's distance or an extra operand of all four.
enum { A_SHIFT = 7, FLAG_SHIFT = 15, B_SHIFT = 16, C_SHIFT = 24, OPCODE_MASK = (1 << A_SHIFT) - 1 };

// In NEW_TABLE and SET_LIST, C counts items. It may be wider than usual, at the cost of B.
enum {
  ITEMS_SHIFT = 32 - DIALECT_ITEM_COUNT_BITS,
  ITEMS_LIMIT = (1 << DIALECT_ITEM_COUNT_BITS) - 1
};

static unsigned standard_opcode(Opcode opcode) {
#define AS_NUMBER(name, a, b, c, reads, writes, flow, feedback, event, number) \
  [OP_##name] = (number),
  static const uint8_t numbers[] = {OPCODES(AS_NUMBER)};
#undef AS_NUMBER
  assert(numbers[opcode] <= OPCODE_MASK);
  return numbers[opcode];
}

// OPCODE_COUNT for a word that cannot start an instruction.
static Opcode our_opcode(unsigned standard) {
#define AS_CASE(name, a, b, c, reads, writes, flow, feedback, event, number) \
  case (number): return OP_##name;
  switch (standard) {
    OPCODES(AS_CASE)
    case LOAD_FAR_CONSTANT: return OP_LOAD_CONSTANT;
    default: return OPCODE_COUNT;
  }
#undef AS_CASE
}

static int standard_event(Event event) {
#define AS_NUMBER(name, public_number, properties, number) [EVENT_##name] = (number),
  static const uint8_t numbers[EVENT_COUNT] = {ARITHMETIC_OPERATORS(AS_NUMBER)};
#undef AS_NUMBER
  return numbers[event];
}

static bool has_metamethod_word(Opcode opcode) {
  Arithmetic operation = opcode_arithmetic(opcode);
  return operation != ARITHMETIC_NONE && !arithmetic_has(operation, ARITHMETIC_IS_UNARY);
}

// Such a test keeps FLAG_FLOAT in field C.
static bool tests_immediate(Opcode opcode) {
  return opcode_is_test(opcode) && opcode_info[opcode].operands[1] == OPERAND_I;
}

static uint32_t word_count(Instruction instruction) {
  switch (instruction.opcode) {
    case OP_LOAD_CONSTANT: return 1 + (instruction.wide > STANDARD_WIDE_LIMIT);
    case OP_SET_LIST: return 1 + (instruction.wide > ITEMS_LIMIT);
    case OP_NEW_TABLE: return 2;
    default: return 1 + has_metamethod_word(instruction.opcode);
  }
}

uint32_t *standard_positions(Arena *arena, const Instruction *code, uint32_t length) {
  uint32_t *positions = arena_allocate(arena, ((size_t)length + 1) * sizeof *positions);
  positions[0] = 0;
  for (uint32_t pc = 0; pc < length; pc++) positions[pc + 1] = positions[pc] + word_count(code[pc]);
  return positions;
}

// A JUMP stores its distance with a bias. The instructions of a loop store theirs without a sign,
// and FOR_PREPARE measures to its FOR_LOOP, where ours measures past it.
static int64_t stored_from_distance(Opcode opcode, int64_t distance) {
  switch (opcode) {
    case OP_JUMP: return distance + STANDARD_JUMP_BIAS;
    case OP_FOR_PREPARE: return distance - 1;
    case OP_ITERATE_PREPARE: return distance;
    default: return -distance;
  }
}

static int32_t distance_from_stored(Opcode opcode, int32_t stored) {
  switch (opcode) {
    case OP_JUMP: return stored - STANDARD_JUMP_BIAS;
    case OP_FOR_PREPARE: return stored + 1;
    case OP_ITERATE_PREPARE: return stored;
    default: return -stored;
  }
}

static int64_t stored_jump(const Instruction *code, const uint32_t *positions, uint32_t pc) {
  int64_t distance = (int64_t)positions[pc + 1 + code[pc].wide] - positions[pc + 1];
  return stored_from_distance(code[pc].opcode, distance);
}

bool standard_jumps_fit(Arena *arena, const Instruction *code, uint32_t length) {
  if (length <= STANDARD_WIDE_LIMIT / 2) return true;
  // A data file has no jumps, and is spared the memory for these.
  const uint32_t *positions = NULL;
  for (uint32_t pc = 0; pc < length; pc++) {
    if (!opcode_jumps(code[pc].opcode)) continue;
    if (!positions) positions = standard_positions(arena, code, length);
    uint64_t limit = code[pc].opcode == OP_JUMP ? STANDARD_JUMP_LIMIT : STANDARD_WIDE_LIMIT;
    if ((uint64_t)stored_jump(code, positions, pc) > limit) return false;
  }
  return true;
}

// The fields of a word.
typedef struct Fields {
  unsigned opcode;
  int a;
  int b;
  int c;
  bool flag;
} Fields;

static int shift_of_c(unsigned standard) {
  bool counts_items =
      standard == standard_opcode(OP_NEW_TABLE) || standard == standard_opcode(OP_SET_LIST);
  return counts_items ? ITEMS_SHIFT : C_SHIFT;
}

static StandardWord pack(Fields fields) {
  return fields.opcode | (unsigned)fields.a << A_SHIFT | (unsigned)fields.flag << FLAG_SHIFT |
         (unsigned)fields.b << B_SHIFT | (unsigned)fields.c << shift_of_c(fields.opcode);
}

static Fields unpack(StandardWord word) {
  int shift = shift_of_c(word & OPCODE_MASK);
  return (Fields){word & OPCODE_MASK, (uint8_t)(word >> A_SHIFT),
                  (int)((word & ((1U << shift) - 1)) >> B_SHIFT), (int)(word >> shift),
                  word >> FLAG_SHIFT & 1};
}

static StandardWord pack_wide(Fields fields, int64_t wide) {
  return fields.opcode | (unsigned)fields.a << A_SHIFT | (unsigned)wide << FLAG_SHIFT;
}

static StandardWord pack_extra(int operand) { return EXTRA_OPERAND | (unsigned)operand << A_SHIFT; }

static int stored_operand(Instruction instruction, int position) {
  DecodedOperand operand = instruction_operand(instruction, position);
  if (operand.kind == OPERAND_WI) return operand.number + STANDARD_WIDE_BIAS;
  return operand.number + (operand.kind == OPERAND_I ? STANDARD_OPERAND_BIAS : 0);
}

static StandardWord metamethod_word(Instruction instruction) {
  DecodedOperand right = instruction_operand(instruction, 2);
  Fields fields = {METAMETHOD_REGISTER, operand_index(instruction.b), right.number,
                   standard_event(instruction_event(instruction)),
                   instruction.flags & FLAG_SWAPPED};
  if (right.kind == OPERAND_K) fields.opcode = METAMETHOD_CONSTANT;
  if (right.kind == OPERAND_I) {
    fields.opcode = METAMETHOD_IMMEDIATE;
    fields.b = (instruction.flags & FLAG_NEGATED ? -fields.b : fields.b) + STANDARD_OPERAND_BIAS;
    fields.flag |= instruction.opcode == OP_SHIFT_LEFT_OF_IMMEDIATE;
  }
  return pack(fields);
}

// A return repeats how far VARARG_PREPARE moved the function. Our frames record that themselves.
// PUC Lua does not move a function that makes a vararg table, so that one can have the short
// returns too.
static int moved_slots(const Bytecode *function, bool makes_table) {
  return function->is_vararg && !makes_table ? function->parameter_count + 1 : 0;
}

// Splits a count between C and an extra operand.
static StandardWord split_count(Fields *fields, int count) {
  fields->c = count % (ITEMS_LIMIT + 1);
  fields->flag = count > ITEMS_LIMIT;
  return pack_extra(count / (ITEMS_LIMIT + 1));
}

static void encode(const Bytecode *bytecode, const uint32_t *positions, uint32_t pc,
                   StandardWord *out) {
  Instruction instruction = bytecode->code[pc];
  Opcode opcode = instruction.opcode;
  bool makes_table = code_makes_vararg_table(bytecode->code);
  if (opcode == OP_RETURN && makes_table && !instruction.flags &&
      (instruction.b == 1 || instruction.b == 2)) {
    opcode = instruction.b == 1 ? OP_RETURN_NONE : OP_RETURN_ONE;
  }
  Fields fields = {standard_opcode(opcode == OP_VARARG_UNPACK ? OP_VARARG : opcode),
                   stored_operand(instruction, 0), stored_operand(instruction, 1), 0,
                   instruction.flags & 1};
  bool has_two_words = word_count(instruction) == 2;
  if (opcode == OP_JUMP) {
    out[0] = fields.opcode | (unsigned)stored_jump(bytecode->code, positions, pc) << A_SHIFT;
    return;
  }
  if (opcode == OP_LOAD_CONSTANT && has_two_words) {
    out[0] = pack_wide((Fields){.opcode = LOAD_FAR_CONSTANT, .a = fields.a}, 0);
    out[1] = pack_extra(instruction.wide);
    return;
  }
  if (operand_kind_is_wide(opcode_info[opcode].operands[1]) && opcode != OP_SET_LIST) {
    out[0] = pack_wide(
        fields, opcode_jumps(opcode) ? stored_jump(bytecode->code, positions, pc) : fields.b);
    return;
  }

  fields.c = stored_operand(instruction, 2);
  StandardWord second = 0;
  if (has_metamethod_word(opcode)) {
    fields.flag = false;
    second = metamethod_word(instruction);
  }
  if (tests_immediate(opcode)) fields.c = (instruction.flags & FLAG_FLOAT) != 0;
  switch (opcode) {
    case OP_LOAD_NIL: fields.b--; break;
    case OP_NEW_TABLE:
      // The number of fields is stored as the width in bits of the room for them.
      fields.b = fields.b > 1 ? 33 - __builtin_clz((unsigned)fields.b - 1) : fields.b;
      second = split_count(&fields, fields.c);
      break;
    case OP_SET_LIST:
      fields.b = instruction.item_count;
      second = split_count(&fields, instruction.wide);
      break;
    case OP_TAIL_CALL:
    case OP_RETURN: fields.c = moved_slots(bytecode, makes_table); break;
    case OP_RETURN_NONE: fields.b = 1; break;
    case OP_RETURN_ONE: fields.b = 2; break;
    case OP_GET_METHOD: fields.flag &= !DIALECT_METHOD_NAMES_ARE_SHORT; break;
    case OP_VARARG: fields.b = DIALECT_HAS_VARARG_TABLES ? bytecode->parameter_count : 0; break;
    case OP_VARARG_UNPACK: fields.flag = true; break;
    case OP_VARARG_PREPARE:
      if (DIALECT_HAS_VARARG_TABLES) fields = (Fields){.opcode = fields.opcode};
      break;
    default: break;
  }
  out[0] = pack(fields);
  if (has_two_words) out[1] = second;
}

void standard_encode(const Bytecode *bytecode, const uint32_t *positions, StandardWord *words) {
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    encode(bytecode, positions, pc, &words[positions[pc]]);
  }
}

static bool takes_second_word(Fields fields) {
  Opcode opcode = our_opcode(fields.opcode);
  if (opcode == OPCODE_COUNT) return false;
  return fields.opcode == LOAD_FAR_CONSTANT || opcode == OP_NEW_TABLE ||
         has_metamethod_word(opcode) || (opcode == OP_SET_LIST && fields.flag);
}

// Finds the flags with which `instruction` would be written with this second word. If there are
// none, the two words disagree.
static const char *decode_metamethod_word(Instruction *instruction, StandardWord second) {
  Opcode opcode = instruction->opcode;
  OperandKind right = instruction_operand(*instruction, 2).kind;
  bool can_swap = right == OPERAND_K || opcode == OP_ADD_IMMEDIATE;
  bool can_negate = opcode == OP_ADD_IMMEDIATE || opcode == OP_SHIFT_RIGHT_IMMEDIATE;
  // PUC Lua may write the operands of a commutative operator in either order.
  instruction->flags = can_swap && unpack(second).flag ? FLAG_SWAPPED : 0;
  if (metamethod_word(*instruction) == second) return NULL;
  if (right == OPERAND_R && unpack(second).flag) {
    *instruction = (Instruction){
        .opcode = opcode, .a = instruction->a, .b = instruction->c, .c = instruction->b};
    Fields written = unpack(second);
    Fields restored = {written.opcode, written.b, written.a, written.c, false};
    if (metamethod_word(*instruction) == pack(restored)) return NULL;
  }
  instruction->flags = FLAG_NEGATED;
  if (can_negate && metamethod_word(*instruction) == second) return NULL;
  return "arithmetic without its metamethod";
}

static const char *decode(const StandardWord *words, const Bytecode *function, bool makes_table,
                          Instruction *out) {
  Fields fields = unpack(words[0]);
  Opcode opcode = our_opcode(fields.opcode);
  if (opcode == OPCODE_COUNT) return "unknown instruction";
  int64_t extra = 0;
  if (takes_second_word(fields) && !has_metamethod_word(opcode)) {
    if ((words[1] & OPCODE_MASK) != EXTRA_OPERAND) return "missing operand";
    extra = words[1] >> A_SHIFT;
  }
  int64_t count = fields.c + (fields.flag ? extra * (ITEMS_LIMIT + 1) : 0);

  const uint8_t *kinds = opcode_info[opcode].operands;
  int stored_b = fields.b;
  if (operand_kind_is_wide(kinds[1])) fields.b = (int)(words[0] >> FLAG_SHIFT);
  if (kinds[1] == OPERAND_WI) fields.b -= STANDARD_WIDE_BIAS;
  if (kinds[1] == OPERAND_I) fields.b -= STANDARD_OPERAND_BIAS;
  if (kinds[2] == OPERAND_I) fields.c -= STANDARD_OPERAND_BIAS;
  int flags = (operand_kind_is_either(kinds[2]) || opcode_is_test(opcode)) && fields.flag;
  if (tests_immediate(opcode) && fields.c) flags |= FLAG_FLOAT;
  switch (opcode) {
    case OP_LOAD_CONSTANT:
      if (fields.opcode == LOAD_FAR_CONSTANT) fields.b = (int)extra;
      break;
    case OP_LOAD_NIL: fields.b++; break;
    case OP_NEW_TABLE:
      fields.b = fields.b > 16 ? UINT16_MAX : 1 << fields.b >> 1;
      fields.c = (int)MINIMUM(count, UINT16_MAX);
      break;
    case OP_SET_LIST:
      if (count > BYTECODE_LENGTH_LIMIT) return "list position out of range";
      flags = stored_b;
      fields.b = (int)count;
      break;
    case OP_JUMP: fields.b = (int)(words[0] >> A_SHIFT); break;
    case OP_TAIL_CALL:
    case OP_RETURN:
      if (fields.c != moved_slots(function, makes_table))
        return "return disagrees with the parameters";
      flags = fields.flag ? FLAG_CLOSES : 0;
      break;
    case OP_RETURN_NONE:
    case OP_RETURN_ONE:
      if (!makes_table) break;
      fields.b = opcode == OP_RETURN_NONE ? 1 : 2;
      opcode = OP_RETURN;
      break;
    case OP_GET_METHOD:
      if (DIALECT_METHOD_NAMES_ARE_SHORT) flags = FLAG_CONSTANT;
      break;
    case OP_VARARG:
      if (DIALECT_HAS_VARARG_TABLES && fields.flag) opcode = OP_VARARG_UNPACK;
      break;
    case OP_VARARG_PREPARE:
      if (DIALECT_HAS_VARARG_TABLES) fields.a = function->parameter_count;
      flags = makes_table ? FLAG_MAKES_TABLE : 0;
      break;
    default: break;
  }
  if (opcode_jumps(opcode)) fields.b = distance_from_stored(opcode, fields.b);
  *out = instruction_make(opcode, flags, fields.a, fields.b, fields.c);
  return has_metamethod_word(opcode) ? decode_metamethod_word(out, words[1]) : NULL;
}

// Makes each jump count instructions. As decoded, it counts words.
static const char *aim_jumps(const DecodedCode *decoded, uint32_t count) {
  for (uint32_t at = 0; at < count; at++) {
    uint32_t pc = decoded->pcs[at];
    if (pc == STANDARD_NO_PC || !opcode_jumps(decoded->code[pc].opcode)) continue;
    int64_t target = (int64_t)at + 1 + decoded->code[pc].wide;
    if (target < 0 || target >= count || decoded->pcs[target] == STANDARD_NO_PC) {
      return "jump to no instruction";
    }
    decoded->code[pc].wide = (int32_t)decoded->pcs[target] - (int32_t)(pc + 1);
  }
  return NULL;
}

DecodedCode standard_decode(Arena *arena, const StandardWord *words, uint32_t count,
                            const Bytecode *function, bool makes_table) {
  DecodedCode decoded = {.code = arena_allocate(arena, count * sizeof(Instruction)),
                         .pcs = arena_allocate(arena, ((size_t)count + 1) * sizeof(uint32_t))};
  for (uint32_t at = 0; at < count; at++) {
    bool has_two_words = takes_second_word(unpack(words[at]));
    decoded.fault = has_two_words && at + 1 == count
                        ? "unfinished instruction"
                        : decode(&words[at], function, makes_table, &decoded.code[decoded.length]);
    if (decoded.fault) return decoded;
    decoded.pcs[at] = decoded.length++;
    if (has_two_words) decoded.pcs[++at] = STANDARD_NO_PC;
  }
  decoded.pcs[count] = decoded.length;
  decoded.fault = aim_jumps(&decoded, count);
  return decoded;
}
