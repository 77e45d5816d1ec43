// Starts and finishes the generation of a function. Once all its statements have been emitted, a
// few passes tidy the code, and the generator's vectors are copied into one Bytecode.
#include "front/generator.h"

#include "base/memory.h"
#include "front/standard_code.h"

enum { SMALLEST_FRAME = 2, JUMP_HOP_LIMIT = 100 };

// A jump to a jump goes straight to the end of the chain, if that is not far along it.
static void shorten_jumps(Generator *generator) {
  Instruction *code = generator->code.items;
  for (int pc = 0; pc < generator->code.count; pc++) {
    if (code[pc].opcode != OP_JUMP) continue;
    int end = pc;
    for (int hops = 0; hops < JUMP_HOP_LIMIT && code[end].opcode == OP_JUMP; hops++) {
      end += 1 + code[end].wide;
    }
    code[pc].wide = end - (pc + 1);
  }
}

// Our own jumps could go further than these limits, but `string.dump` must be able to write any
// function.
static void check_length(Generator *generator) {
  uint32_t length = (uint32_t)generator->code.count;
  if (length >= BYTECODE_LENGTH_LIMIT) {
    load_job_fail(generator->lexer->job, "too many opcodes (limit is %d)", BYTECODE_LENGTH_LIMIT);
  }
  if (!standard_jumps_fit(generator->arena, generator->code.items, length)) {
    lexer_fail_at(generator->lexer, generator->tree->end.offset, "control structure too long");
  }
}

// Whether the function has anything to close is known only at its end.
static void make_returns_close(Generator *generator) {
  for (int pc = 0; pc < generator->code.count; pc++) {
    Instruction *instruction = &generator->code.items[pc];
    if (instruction->opcode == OP_RETURN_NONE || instruction->opcode == OP_RETURN_ONE) {
      instruction->b = instruction->opcode == OP_RETURN_NONE ? 1 : 2;
      instruction->opcode = OP_RETURN;
    }
    if (instruction->opcode == OP_RETURN || instruction->opcode == OP_TAIL_CALL) {
      instruction->flags = FLAG_CLOSES;
    }
  }
}

static bool reads_register(Instruction instruction, int index) {
  RegisterRange reads = instruction_reads(instruction);
  if (index >= reads.first && index < reads.end) return true;
  // GET_VARARG has no use for the table in its B.
  for (int position = instruction.opcode == OP_GET_VARARG ? 2 : 1; position < 3; position++) {
    DecodedOperand operand = instruction_operand(instruction, position);
    if (operand.kind == OPERAND_R && operand.number == index) return true;
  }
  return false;
}

// Whether anything but GET_VARARG uses the variable after the parameters.
static bool vararg_table_escapes(const Bytecode *draft) {
  int table = draft->parameter_count;
  for (uint32_t pc = 0; pc < draft->length; pc++) {
    if (reads_register(draft->code[pc], table)) return true;
  }
  for (uint32_t i = 0; i < draft->child_count; i++) {
    const FunctionInfo *child = draft->children[i];
    for (int j = 0; j < child->upvalue_count; j++) {
      if (child->upvalues[j].is_register && child->upvalues[j].index == table) return true;
    }
  }
  return false;
}

// The code has been generated as though no table were needed.
static void use_real_vararg_table(Generator *generator) {
  for (int pc = 0; pc < generator->code.count; pc++) {
    Instruction *instruction = &generator->code.items[pc];
    if (instruction->opcode == OP_VARARG_PREPARE) instruction->flags = FLAG_MAKES_TABLE;
    if (instruction->opcode == OP_GET_VARARG) instruction->opcode = OP_GET_TABLE;
    if (instruction->opcode == OP_VARARG) {
      instruction->opcode = OP_VARARG_UNPACK;
      instruction->b = operand_from_index(generator->tree->info->parameter_count);
    }
  }
}

Generator *generator_create(Lexer *lexer, const FunctionTree *tree, bool is_nested) {
  Arena *arena = &lexer->job->arena;
  Generator *generator = arena_allocate(arena, sizeof *generator);
  *generator = (Generator){.lexer = lexer,
                           .arena = arena,
                           .tree = tree,
                           .is_nested = is_nested,
                           .frame_size = SMALLEST_FRAME};
  generate_start(generator);
  return generator;
}

static void complete_code(Generator *generator) {
  generate_end(generator);
  shorten_jumps(generator);
  check_length(generator);
}

static void discard_vectors(Generator *generator) {
  LONG_VECTOR_DISCARD(generator->arena, generator->code);
  LONG_VECTOR_DISCARD(generator->arena, generator->lines);
  LONG_VECTOR_DISCARD(generator->arena, generator->constants);
}

void generate_trial(Generator *generator) {
  complete_code(generator);
  discard_vectors(generator);
}

Bytecode *generate_bytecode(Generator *generator) {
  complete_code(generator);
  const FunctionTree *tree = generator->tree;
  if (tree->closes) make_returns_close(generator);

  Lexer *lexer = generator->lexer;
  Value *constants = generator->constants.items;
  for (int i = 0; i < generator->constants.count; i++) {
    if (i + PREFETCH_DISTANCE < generator->constants.count) {
      words_prefetch_constant(&lexer->words, constants[i + PREFETCH_DISTANCE]);
    }
    Value constant = words_constant(&lexer->words, (uint32_t)i, constants[i]);
    value_store(memset(&constants[i], 0, sizeof(Value)), constant);
  }
  LocalVariable *locals = ARENA_NEW(generator->arena, LocalVariable, generator->locals.count);
  for (int i = 0; i < generator->locals.count; i++) {
    LocalRange range = generator->locals.items[i];
    locals[i] =
        (LocalVariable){words_name(&lexer->words, range.name), range.start_pc, range.end_pc};
  }
  const FunctionInfo *info = tree->info;

  Bytecode draft = {.code = generator->code.items,
                    .constants = constants,
                    .lines = generator->lines.items,
                    .locals = locals,
                    .length = (uint32_t)generator->code.count,
                    .constant_count = (uint32_t)generator->constants.count,
                    .local_count = (uint32_t)generator->locals.count,
                    .frame_size = (uint8_t)generator->frame_size,
                    .parameter_count = info->parameter_count,
                    .is_vararg = info->is_vararg};
  draft_children(generator->arena, info, &draft);
  if (tree->names_vararg_table && vararg_table_escapes(&draft)) use_real_vararg_table(generator);
  Bytecode *bytecode = load_job_create_bytecode(lexer->job, &draft, memory_drain);
  discard_vectors(generator);
  return bytecode;
}
