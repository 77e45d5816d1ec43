// Cuts a function into *segments*: a new one begins wherever the line changes, and wherever a jump
// goes back to. Control that stays inside a segment only goes forward on one line, so the line hook
// is never due there.
//
// It also need not be told. The thread's `hook_pc` then names an earlier instruction of the segment
// than the last to run, and whatever runs next compares alike with both.
#include "jit/line_starts.h"

// The instructions that can run next. A test takes or skips the JUMP after it as a part of itself.
static Successors successors_of(const Instruction *code, uint32_t pc) {
  if (!opcode_is_test(code[pc].opcode)) return instruction_successors(code, pc);
  return (Successors){2, {jump_target(code, pc + 1), pc + 2}};
}

// ITERATE_LOOP is not announced, so for the hook what follows it follows the ITERATE_CALL before.
static uint32_t last_announced(const Instruction *code, uint32_t pc) {
  return code[pc].opcode == OP_ITERATE_LOOP ? pc - 1 : pc;
}

uint8_t *find_line_starts(Arena *arena, const Bytecode *bytecode) {
  const Instruction *code = bytecode->code;
  uint8_t *starts = ARENA_NEW(arena, uint8_t, bytecode->length);
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    Successors next = successors_of(code, pc);
    for (int i = 0; i < next.count; i++) starts[next.pcs[i]] |= next.pcs[i] <= pc;
  }

  uint32_t *segments = ARENA_NEW(arena, uint32_t, bytecode->length);
  for (uint32_t pc = 1; pc < bytecode->length; pc++) {
    bool changes_line = bytecode->lines && bytecode->lines[pc] != bytecode->lines[pc - 1];
    segments[pc] = segments[pc - 1] + (changes_line || starts[pc]);
  }

  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    uint32_t segment = segments[last_announced(code, pc)];
    Successors next = successors_of(code, pc);
    for (int i = 0; i < next.count; i++) starts[next.pcs[i]] |= segments[next.pcs[i]] != segment;
  }
  starts[bytecode->is_vararg ? 1 : 0] = 1;
  return starts;
}
