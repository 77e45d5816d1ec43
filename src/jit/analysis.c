// Classic data-flow analysis over sets of registers. Each instruction is described once, from its
// row in model/opcodes.h. Then each question is answered by sweeping over the instructions until no
// set grows: backward for liveness, and forward for the rest.
#include "jit/analysis.h"

enum { WORD_COUNT = REGISTER_LIMIT / 64 };

static void add_range(RegisterSet *set, int first, int count) {
  for (int index = first; index < first + count && index < REGISTER_LIMIT; index++) {
    register_set_add(set, index);
  }
}

static void remove_from(RegisterSet *set, int first) {
  for (int word = 0; word < WORD_COUNT; word++) {
    int kept = first - word * 64;
    if (kept < 64) set->words[word] &= kept <= 0 ? 0 : ((uint64_t)1 << kept) - 1;
  }
}

// Returns whether `set` grew.
static bool unite(RegisterSet *set, const RegisterSet *other) {
  uint64_t added = 0;
  for (int word = 0; word < WORD_COUNT; word++) {
    added |= other->words[word] & ~set->words[word];
    set->words[word] |= other->words[word];
  }
  return added != 0;
}

static void subtract(RegisterSet *set, const RegisterSet *other) {
  for (int word = 0; word < WORD_COUNT; word++) set->words[word] &= ~other->words[word];
}

// What one instruction does to the registers and where it goes.
typedef struct InstructionFlow {
  RegisterSet reads;
  RegisterSet writes;
  bool may_not_write;
  Successors successors;
} InstructionFlow;

static void add_captured(RegisterSet *set, const JobChild *child) {
  for (int i = 0; i < child->upvalue_count; i++) {
    if (child->upvalues[i].is_register) register_set_add(set, child->upvalues[i].index);
  }
}

static void describe_reads(const JobFunction *function, uint32_t pc, RegisterSet *reads) {
  Instruction instruction = function->code[pc];
  RegisterRange range = instruction_reads(instruction);
  // The builder tracks an open list apart from the registers. It starts at the A of the instruction
  // that gave it, so only what lies below that is read here.
  if (range.is_open) range.end = operand_index(function->code[pc - 1].a);
  add_range(reads, range.first, range.end - range.first);
  for (int position = 1; position < 3; position++) {
    DecodedOperand operand = instruction_operand(instruction, position);
    if (operand.kind == OPERAND_R) register_set_add(reads, operand.number);
  }
  if (instruction.opcode == OP_CLOSURE) add_captured(reads, &function->children[instruction.wide]);
}

static void describe_writes(const JobFunction *function, uint32_t pc, RegisterSet *writes) {
  Instruction instruction = function->code[pc];
  int a = operand_index(instruction.a);
  if (instruction.opcode == OP_FOR_LOOP) {
    // It leaves the limit and the step alone, which saves the loop a phi for each.
    register_set_add(writes, a + NUMERIC_FOR_INDEX);
    register_set_add(writes, a + NUMERIC_FOR_VARIABLE);
    return;
  }
  // No program sees the closing value change, but the loop's cursor is kept in it.
  if (instruction.opcode == OP_ITERATE_CALL) register_set_add(writes, a + GENERIC_FOR_CLOSING);
  RegisterRange range = instruction_writes(instruction);
  add_range(writes, range.first, MINIMUM(range.end, function->frame_size) - range.first);
}

static void describe_flow(const JobFunction *function, uint32_t pc, InstructionFlow *flow) {
  describe_reads(function, pc, &flow->reads);
  describe_writes(function, pc, &flow->writes);
  flow->may_not_write = opcode_may_not_write(function->code[pc].opcode);
  flow->successors = instruction_successors(function->code, pc);
}

// A register is live if some path from here reads it before writing it. A sweep goes against the
// forward jumps, so only a change at the start of a loop calls for another.
static void find_live_registers(const JobFunction *function, const InstructionFlow *flows,
                                LoopExtent *const *loops, RegisterSet *live) {
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t pc = function->length; pc-- > 0;) {
      const InstructionFlow *flow = &flows[pc];
      RegisterSet needed = {{0}};
      for (int i = 0; i < flow->successors.count; i++)
        unite(&needed, &live[flow->successors.pcs[i]]);
      if (!flow->may_not_write) subtract(&needed, &flow->writes);
      unite(&needed, &flow->reads);
      changed |= unite(&live[pc], &needed) && loops[pc];
    }
  }
}

// Changes a set that describes the moment before an instruction into one for the moment after it.
typedef void Transfer(const JobFunction *function, uint32_t pc, const InstructionFlow *flow,
                      RegisterSet *set);

// Finds, for each instruction, the registers that are in the set on at least one path to it.
static void solve_forward(const JobFunction *function, const InstructionFlow *flows,
                          Transfer *transfer, RegisterSet *sets) {
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t pc = 0; pc < function->length; pc++) {
      RegisterSet after = sets[pc];
      transfer(function, pc, &flows[pc], &after);
      for (int i = 0; i < flows[pc].successors.count; i++) {
        uint32_t successor = flows[pc].successors.pcs[i];
        changed |= unite(&sets[successor], &after) && successor <= pc;
      }
    }
  }
}

static void transfer_captured(const JobFunction *function, uint32_t pc, const InstructionFlow *flow,
                              RegisterSet *set) {
  (void)flow;
  Instruction instruction = function->code[pc];
  if (instruction.opcode == OP_CLOSURE) add_captured(set, &function->children[instruction.wide]);
  if (instruction.opcode == OP_CLOSE) remove_from(set, operand_index(instruction.a));
}

static void transfer_to_close(const JobFunction *function, uint32_t pc, const InstructionFlow *flow,
                              RegisterSet *set) {
  (void)flow;
  Instruction instruction = function->code[pc];
  int a = operand_index(instruction.a);
  if (instruction.opcode == OP_MARK_TO_CLOSE) add_range(set, a, 1);
  if (instruction.opcode == OP_ITERATE_PREPARE) add_range(set, a + GENERIC_FOR_CLOSING, 1);
  if (instruction.opcode == OP_CLOSE) remove_from(set, a);
}

// Stripped code lists no variables, so every register must be taken for one unless it surely is
// not. That is so if it was never written, or if it lay above the result of a call or a new object,
// since the generator makes those above all variables.
static void transfer_out_of_scope(const JobFunction *function, uint32_t pc,
                                  const InstructionFlow *flow, RegisterSet *set) {
  Instruction instruction = function->code[pc];
  int a = operand_index(instruction.a);
  subtract(set, &flow->writes);
  switch (instruction.opcode) {
    case OP_CALL:
    case OP_ITERATE_CALL:
    case OP_VARARG: {
      RegisterRange results = instruction_results(instruction);
      a = results.is_open ? results.first : results.end;
      break;
    }
    case OP_NEW_TABLE:
    case OP_CONCAT:
    case OP_CLOSURE: a++; break;
    default: return;
  }
  add_range(set, a, function->frame_size - a);
}

static void add_guessed_variables(Arena *arena, const JobFunction *function,
                                  const InstructionFlow *flows, RegisterSet *live) {
  RegisterSet *out_of_scope = ARENA_NEW(arena, RegisterSet, function->length), all = {{0}};
  add_range(&all, 0, function->frame_size);
  add_range(out_of_scope, function->parameter_count, function->frame_size);
  solve_forward(function, flows, transfer_out_of_scope, out_of_scope);
  for (uint32_t pc = 0; pc < function->length; pc++) {
    RegisterSet variables = all;
    subtract(&variables, &out_of_scope[pc]);
    unite(&live[pc], &variables);
  }
}

// Treats the variables in scope as read by every instruction.
static void add_declared_variables(Arena *arena, const JobFunction *function,
                                   InstructionFlow *flows) {
  int *changes = ARENA_NEW(arena, int, function->length + 1), count = 0;
  for (uint32_t i = 0; i < function->scope_count; i++) {
    JobScope scope = function->scopes[i];
    if (scope.start_pc >= scope.end_pc || scope.end_pc > function->length) continue;
    changes[scope.start_pc]++;
    changes[scope.end_pc]--;
  }
  RegisterSet variables = {{0}};
  for (uint32_t pc = 0; pc < function->length; pc++) {
    if (changes[pc]) {
      count += changes[pc];
      memset(&variables, 0xff, sizeof variables);
      remove_from(&variables, MINIMUM(count, function->frame_size));
    }
    unite(&flows[pc].reads, &variables);
  }
}

static LoopExtent **find_loops(Arena *arena, const JobFunction *function,
                               const InstructionFlow *flows) {
  LoopExtent **loops = ARENA_NEW(arena, LoopExtent *, function->length);
  for (uint32_t pc = 0; pc < function->length; pc++) {
    for (int i = 0; i < flows[pc].successors.count; i++) {
      uint32_t header = flows[pc].successors.pcs[i];
      if (header > pc) continue;
      if (!loops[header]) loops[header] = ARENA_NEW(arena, LoopExtent, 1);
      loops[header]->last_pc = pc;
      loops[header]->jump_count++;
    }
  }
  // Inner loops are complete by the time that an outer one reaches them.
  for (uint32_t header = function->length; header-- > 0;) {
    LoopExtent *loop = loops[header];
    for (uint32_t pc = header; loop && pc <= loop->last_pc; pc++) {
      const LoopExtent *inner = pc > header ? loops[pc] : NULL;
      unite(&loop->assigned, inner ? &inner->assigned : &flows[pc].writes);
      if (inner) pc = inner->last_pc;
      loop->last_pc = MAXIMUM(loop->last_pc, pc);
    }
  }
  return loops;
}

// Solves for registers that something else than an instruction may read at any time.
static void find_kept(const JobFunction *function, InstructionFlow *flows, Transfer *transfer,
                      RegisterSet *sets) {
  solve_forward(function, flows, transfer, sets);
  for (uint32_t pc = 0; pc < function->length; pc++) unite(&flows[pc].reads, &sets[pc]);
}

static bool marks_to_close(const JobFunction *function) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    Opcode opcode = function->code[pc].opcode;
    if (opcode == OP_MARK_TO_CLOSE || opcode == OP_ITERATE_PREPARE) return true;
  }
  return false;
}

static uint32_t *count_run_sites(Arena *arena, const JobFunction *function) {
  uint32_t *run_before = ARENA_NEW(arena, uint32_t, function->length + 1);
  for (uint32_t pc = 0; pc < function->length; pc++) {
    run_before[pc + 1] = run_before[pc] + job_site_has_run(&function->sites[pc]);
  }
  return run_before;
}

Analysis *analyse(Arena *arena, const JobFunction *function) {
  InstructionFlow *flows = ARENA_NEW(arena, InstructionFlow, function->length);
  for (uint32_t pc = 0; pc < function->length; pc++) describe_flow(function, pc, &flows[pc]);

  Analysis *analysis = ARENA_NEW(arena, Analysis, 1);
  analysis->live = ARENA_NEW(arena, RegisterSet, function->length);
  analysis->captured = ARENA_NEW(arena, RegisterSet, function->length);
  analysis->to_close = ARENA_NEW(arena, RegisterSet, function->length);
  analysis->loops = find_loops(arena, function, flows);
  analysis->run_before = count_run_sites(arena, function);
  if (function->child_count) find_kept(function, flows, transfer_captured, analysis->captured);
  if (marks_to_close(function)) find_kept(function, flows, transfer_to_close, analysis->to_close);
  add_declared_variables(arena, function, flows);
  find_live_registers(function, flows, analysis->loops, analysis->live);
  if (function->is_stripped) add_guessed_variables(arena, function, flows, analysis->live);
  return analysis;
}
