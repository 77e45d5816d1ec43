// A `for` trusts its hidden state, and SET_LIST its table: the interpreter does not look at their
// tags again. One instruction sets those registers up, and the instructions from there to their
// last use are a *stretch*. This pass checks that nothing in a stretch writes its registers, and
// that no jump enters it from outside. Stretches nest, as loops and constructors do.
#include "front/verify.h"

typedef struct Stretch {
  struct Stretch *outer;
  RegisterRange guarded;  // above those of the stretches around it
  uint32_t start;         // the instruction that sets it up, which is outside
  uint32_t last;
  bool is_list;
} Stretch;

static const char *fault_of(const Stretch *stretch) {
  return stretch->is_list ? "list without its table" : "broken loop";
}

static const Stretch *find_written(const Stretch *stretch, RegisterRange written) {
  for (; stretch && written.first < stretch->guarded.end; stretch = stretch->outer) {
    if (written.end > stretch->guarded.first) return stretch;
  }
  return NULL;
}

static bool sets_up(const Stretch *stretch, Instruction instruction, uint32_t pc) {
  if (!stretch->is_list) return pc == stretch->start;
  return instruction.opcode == OP_NEW_TABLE &&
         operand_index(instruction.a) == stretch->guarded.first;
}

// How many registers from A an instruction relies on.
static int guarded_count(Opcode opcode) {
  if (opcode == OP_FOR_LOOP) return NUMERIC_FOR_OPERAND_COUNT;
  return opcode == OP_ITERATE_LOOP ? GENERIC_FOR_STATE_COUNT : opcode == OP_SET_LIST;
}

// Going backward, a stretch is met at its last use. Fills in the innermost one for each pc.
static const char *find_stretches(Arena *arena, const Bytecode *bytecode, Stretch **innermost) {
  Stretch *stretch = NULL;
  for (uint32_t pc = bytecode->length; pc-- > 0;) {
    Instruction instruction = bytecode->code[pc];
    if (stretch && sets_up(stretch, instruction, pc)) {
      stretch->start = pc;
      stretch = stretch->outer;
    }
    const Stretch *written = find_written(stretch, instruction_writes(instruction));
    if (written) return fault_of(written);

    int first = operand_index(instruction.a);
    int count = guarded_count(instruction.opcode);
    bool is_list = instruction.opcode == OP_SET_LIST;
    if (count && !(is_list && stretch && stretch->is_list && stretch->guarded.first == first)) {
      Stretch *inner = arena_allocate(arena, sizeof *inner);
      *inner = (Stretch){
          stretch, {.first = first, .end = first + count}, pc + instruction.wide, pc, is_list};
      if (stretch && first < stretch->guarded.end) return fault_of(inner);
      stretch = inner;
    }
    innermost[pc] = stretch;
  }
  return stretch ? fault_of(stretch) : NULL;
}

const char *bytecode_verify_stretches(Arena *arena, const Bytecode *bytecode) {
  Stretch **innermost = arena_allocate(arena, bytecode->length * sizeof(Stretch *));
  const char *fault = find_stretches(arena, bytecode, innermost);
  for (uint32_t pc = 0; !fault && pc < bytecode->length; pc++) {
    Instruction instruction = bytecode->code[pc];
    bool skips = opcode_flow(instruction.opcode) == FLOW_SKIP;
    // The jumps of a loop have been checked against each other already.
    if (!skips && instruction.opcode != OP_JUMP) continue;
    const Stretch *entered = innermost[skips ? pc + 2 : jump_target(bytecode->code, pc)];
    if (entered && (pc <= entered->start || pc > entered->last)) fault = fault_of(entered);
  }
  return fault;
}
