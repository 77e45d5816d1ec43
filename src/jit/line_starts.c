// Cuts a function into *segments*: a new one begins wherever the line changes, and wherever a jump
// goes back to. Control that stays inside a segment only goes forward on one line, so the line hook
// is never due there.
//
// It also need not be told. The thread's `hook_pc` then names an earlier instruction of the segment
// than the last to run, and whatever runs next compares alike with both.
#include "jit/line_starts.h"

uint8_t *find_line_starts(Arena *arena, const Bytecode *bytecode) {
  const Instruction *code = bytecode->code;
  uint8_t *starts = ARENA_NEW(arena, uint8_t, bytecode->length);
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    uint32_t target = instruction_destination(code, pc, WAY_JUMP);
    if (target <= pc) starts[target] = 1;
  }

  uint32_t *segments = ARENA_NEW(arena, uint32_t, bytecode->length);
  for (uint32_t pc = 1; pc < bytecode->length; pc++) {
    bool changes_line = bytecode->lines && bytecode->lines[pc] != bytecode->lines[pc - 1];
    segments[pc] = segments[pc - 1] + (changes_line || starts[pc]);
  }

  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    uint32_t segment = segments[instruction_last_announced(code, pc)];
    for (Way way = 0; way < WAY_COUNT; way++) {
      uint32_t next = instruction_destination(code, pc, way);
      if (next != NO_DESTINATION) starts[next] |= segments[next] != segment;
    }
  }
  starts[bytecode->is_vararg ? 1 : 0] = 1;
  return starts;
}
