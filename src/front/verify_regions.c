// A `for` trusts its hidden state, and SET_LIST its table. Each is set up by one instruction and
// guarded from there to its last use: nothing in that region may write it, and no jump may enter.
#include "front/syntax.h"
#include "front/verify.h"

typedef struct Region {
  struct Region *outer;
  RegisterRange guarded;  // above those of the regions around it
  uint32_t start;         // the instruction that sets it up, which is outside
  uint32_t last;
  bool is_list;
} Region;

static const char *fault_of(const Region *region) {
  return region->is_list ? "list without its table" : "broken loop";
}

static const Region *find_written(const Region *region, RegisterRange written) {
  for (; region && written.first < region->guarded.end; region = region->outer) {
    if (written.end > region->guarded.first) return region;
  }
  return NULL;
}

static bool sets_up(const Region *region, Instruction instruction, uint32_t pc) {
  if (!region->is_list) return pc == region->start;
  return instruction.opcode == OP_NEW_TABLE &&
         operand_index(instruction.a) == region->guarded.first;
}

// How many registers from A an instruction relies on.
static int guarded_count(Opcode opcode) {
  if (opcode == OP_FOR_LOOP) return NUMERIC_FOR_STATE_COUNT;
  return opcode == OP_ITERATE_LOOP ? GENERIC_FOR_STATE_COUNT : opcode == OP_SET_LIST;
}

// Going backward, a region is met at its last use. Fills in the innermost one for each pc.
static const char *find_regions(Arena *arena, const Bytecode *bytecode, Region **innermost) {
  Region *region = NULL;
  for (uint32_t pc = bytecode->length; pc-- > 0;) {
    Instruction instruction = bytecode->code[pc];
    if (region && sets_up(region, instruction, pc)) {
      region->start = pc;
      region = region->outer;
    }
    const Region *written = find_written(region, instruction_writes(instruction));
    if (written) return fault_of(written);

    int first = operand_index(instruction.a);
    int count = guarded_count(instruction.opcode);
    bool is_list = instruction.opcode == OP_SET_LIST;
    if (count && !(is_list && region && region->is_list && region->guarded.first == first)) {
      Region *inner = arena_allocate(arena, sizeof *inner);
      *inner = (Region){region, {first, first + count}, pc + instruction.wide, pc, is_list};
      if (region && first < region->guarded.end) return fault_of(inner);
      region = inner;
    }
    innermost[pc] = region;
  }
  return region ? fault_of(region) : NULL;
}

const char *bytecode_verify_regions(Arena *arena, const Bytecode *bytecode) {
  Region **innermost = arena_allocate(arena, bytecode->length * sizeof(Region *));
  const char *fault = find_regions(arena, bytecode, innermost);
  for (uint32_t pc = 0; !fault && pc < bytecode->length; pc++) {
    Instruction instruction = bytecode->code[pc];
    bool skips = instruction.opcode == OP_LOAD_FALSE_SKIP;
    if (!skips && instruction.opcode != OP_JUMP) continue;
    const Region *entered = innermost[pc + 1 + (skips ? 1 : instruction.wide)];
    if (entered && (pc <= entered->start || pc > entered->last)) fault = fault_of(entered);
  }
  return fault;
}
