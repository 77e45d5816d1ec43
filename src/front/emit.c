// The lowest level of the generator. It appends instructions, keeps the function's list of
// constants free of repeats, fills in the targets of jumps, and counts the registers that the
// function needs.
#include "front/generator.h"
#include "front/standard_code.h"
#include "model/arithmetic.h"
#include "model/runtime.h"

// Constants are found again through a hash set. A function with more than the limit is a data file,
// in which they seldom repeat, and each search of so large a set would miss the processor's cache.
// So later constants are listed without being entered in the set.
enum { FIRST_CONSTANT_SLOT_COUNT = 16, HASHED_CONSTANT_LIMIT = (1 << 15) - 1 };

void emit(Generator *generator, int32_t line, Opcode opcode, int flags, int a, int b, int c) {
  LONG_VECTOR_PUSH(generator->arena, generator->code, instruction_make(opcode, flags, a, b, c));
  LONG_VECTOR_PUSH(generator->arena, generator->lines, line);
}

// Widens the LOAD_NIL just before it if their registers touch and no jump leads between the two.
void emit_nil(Generator *generator, int32_t line, int first, int count) {
  int pc = generator->code.count;
  Instruction *before = pc > generator->last_landing ? &generator->code.items[pc - 1] : NULL;
  if (before && before->opcode == OP_LOAD_NIL) {
    int other = operand_index(before->a);
    int low = MINIMUM(first, other);
    int span = MAXIMUM(first + count, other + before->b) - low;
    if (span <= count + before->b) {
      *before = instruction_make(OP_LOAD_NIL, 0, low, span, 0);
      return;
    }
  }
  emit(generator, line, OP_LOAD_NIL, 0, first, count, 0);
}

// Constants are the same if their bits are: strings are Words, and no constant is NaN or -0.0.
static uint32_t *find_constant_slot(const Generator *generator, Value value) {
  uint64_t mixed = (value.as.bits ^ runtime.hash_seed) * 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15U;
  for (uint32_t position = (uint32_t)(mixed >> 32);; position++) {
    uint32_t *slot = &generator->constant_slots[position & (generator->constant_slot_count - 1)];
    if (!*slot) return slot;
    const Value *held = &generator->constants.items[*slot - 1];
    if (held->as.bits == value.as.bits && held->tag == value.tag) return slot;
  }
}

// A string needs no hashing if its Word can hold its index among the constants. A Word has room for
// only one function's, and that is given to the outermost function of the job.
static bool is_own_slot(const Generator *generator, Value value) {
  return value.tag == TAG_STRING && !generator->is_nested;
}

static void grow_constant_slots(Generator *generator) {
  uint32_t count = MAXIMUM(generator->constant_slot_count * 4, FIRST_CONSTANT_SLOT_COUNT);
  generator->constant_slots = ARENA_NEW(generator->arena, uint32_t, count);
  generator->constant_slot_count = count;
  for (int i = 0; i < generator->constants.count; i++) {
    Value value = generator->constants.items[i];
    if (!is_own_slot(generator, value)) *find_constant_slot(generator, value) = (uint32_t)i + 1;
  }
}

static uint32_t *slot_for(Generator *generator, Value value) {
  if (is_own_slot(generator, value)) return &word_of_value(value)->constant_slot;
  if (generator->hashed_count >= generator->constant_slot_count / 2) grow_constant_slots(generator);
  return find_constant_slot(generator, value);
}

int generator_constant(Generator *generator, Value value) {
  uint32_t *slot = slot_for(generator, value);
  if (*slot) return (int)*slot - 1;
  if (generator->constants.count == CONSTANT_LIMIT) {
    load_job_fail(generator->lexer->job, "too many constants (limit is %d)", CONSTANT_LIMIT);
  }
  LONG_VECTOR_PUSH(generator->arena, generator->constants, value);
  bool is_hashed = !is_own_slot(generator, value);
  if (!is_hashed || generator->hashed_count < HASHED_CONSTANT_LIMIT) {
    generator->hashed_count += is_hashed;
    *slot = (uint32_t)generator->constants.count;
  }
  return generator->constants.count - 1;
}

int generator_constant_operand(Generator *generator, Value value) {
  bool is_full = generator->constants.count > STANDARD_OPERAND_LIMIT;
  if (is_full && !*slot_for(generator, value)) return NO_OPERAND;
  int index = generator_constant(generator, value);
  return index <= STANDARD_OPERAND_LIMIT ? index : NO_OPERAND;
}

void emit_constant(Generator *generator, int32_t line, int target, Value value) {
  int64_t integer;
  if (value.tag == TAG_NIL) {
    emit_nil(generator, line, target, 1);
  } else if (!tag_has_payload(value.tag)) {
    emit(generator, line, value.tag == TAG_TRUE ? OP_LOAD_TRUE : OP_LOAD_FALSE, 0, target, 0, 0);
  } else if (tag_is_number(value.tag) && number_to_integer(value, &integer) &&
             standard_fits_wide_immediate(integer)) {
    Opcode opcode = value.tag == TAG_INTEGER ? OP_LOAD_INTEGER : OP_LOAD_FLOAT;
    emit(generator, line, opcode, 0, target, (int)integer, 0);
  } else {
    emit(generator, line, OP_LOAD_CONSTANT, 0, target, generator_constant(generator, value), 0);
  }
}

void emit_jump(Generator *generator, int32_t line, JumpList *list) {
  emit(generator, line, OP_JUMP, 0, 0, *list, 0);
  *list = generator->code.count;
}

void emit_jump_to(Generator *generator, int32_t line, int pc) {
  emit(generator, line, OP_JUMP, 0, 0, pc - (generator->code.count + 1), 0);
}

int generator_label(Generator *generator) {
  return generator->last_landing = generator->code.count;
}

void generator_aim(Generator *generator, JumpList list, int pc) {
  while (list) {
    Instruction *jump = &generator->code.items[list - 1];
    JumpList rest = jump->wide;
    jump->wide = pc - list;
    list = rest;
  }
}

void generator_fail_limit(Generator *generator, Position position, const char *what, int limit) {
  Lexer *lexer = generator->lexer;
  lexer_fail_at(lexer, position.offset,
                load_job_describe_limit(lexer->job, generator->tree->info, what, limit));
}

void generator_set_top(Generator *generator, int top, Position position) {
  generator->top = top;
  if (top <= generator->frame_size) return;
  if (top > GENERATED_REGISTER_LIMIT) {
    if (DIALECT_NAMES_REGISTER_LIMIT) {
      generator_fail_limit(generator, position, "registers", GENERATED_REGISTER_LIMIT);
    }
    lexer_fail_at(generator->lexer, position.offset,
                  "function or expression needs too many registers");
  }
  generator->frame_size = top;
}
