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
typedef struct Flow {
  RegisterSet reads;
  RegisterSet writes;
  bool may_not_write;
  int successor_count;
  uint32_t successors[2];
} Flow;

static void read_plain_operands(Instruction instruction, Flow *flow) {
  for (int position = 1; position < 3; position++) {
    DecodedOperand operand = instruction_operand(instruction, position);
    if (operand.kind == OPERAND_R) add_range(&flow->reads, operand.number, 1);
  }
}

static void find_successors(const Instruction *code, uint32_t pc, Flow *flow) {
  Opcode opcode = code[pc].opcode;
  flow->successor_count = 1;
  flow->successors[0] = pc + 1;
  if (opcode_is_test(opcode)) {
    flow->successors[flow->successor_count++] = pc + 2;
  } else if (opcode == OP_FOR_PREPARE || opcode == OP_FOR_LOOP || opcode == OP_ITERATE_LOOP) {
    flow->successors[flow->successor_count++] = jump_target(code, pc);
  } else if (opcode == OP_JUMP || opcode == OP_ITERATE_PREPARE) {
    flow->successors[0] = jump_target(code, pc);
  } else if (opcode == OP_LOAD_FALSE_SKIP) {
    flow->successors[0] = pc + 2;
  } else if (opcode >= OP_RETURN && opcode <= OP_RETURN_ONE) {
    flow->successor_count = 0;
  }
}

static void add_captured(RegisterSet *set, const JobChild *child) {
  for (int i = 0; i < child->upvalue_count; i++) {
    if (child->upvalues[i].is_register) register_set_add(set, child->upvalues[i].index);
  }
}

static void describe_flow(const JobFunction *function, uint32_t pc, Flow *flow) {
  Instruction instruction = function->code[pc];
  int a = operand_index(instruction.a), reads = 0, writes = 0;
  // Values up to the top start where the instruction before put them, and are tracked apart.
  int below_open = pc ? operand_index(function->code[pc - 1].a) - a : 0;
  read_plain_operands(instruction, flow);
  find_successors(function->code, pc, flow);
  switch (instruction.opcode) {
    case OP_SET_GLOBAL:
    case OP_JUMP:
    case OP_CLOSE:
    case OP_RETURN_NONE:
    case OP_VARARG_PREPARE: break;
    case OP_SET_UPVALUE:
    case OP_SET_TABLE ... OP_SET_FIELD:
    case OP_MARK_TO_CLOSE:
    case OP_EQUAL ... OP_TEST:
    case OP_RETURN_ONE: reads = 1; break;
    case OP_TEST_SET: writes = 1, flow->may_not_write = true; break;
    case OP_LOAD_NIL: writes = instruction.b; break;
    case OP_GET_METHOD: writes = 2; break;
    case OP_CONCAT: reads = writes = instruction.b; break;
    case OP_CALL:
    case OP_TAIL_CALL:
      reads = instruction.b ? instruction.b : below_open, writes = function->frame_size - a;
      break;
    case OP_RETURN: reads = instruction.b ? instruction.b - 1 : below_open; break;
    case OP_SET_LIST: reads = instruction.flags ? instruction.flags + 1 : below_open; break;
    case OP_VARARG: writes = instruction.c ? instruction.c - 1 : function->frame_size - a; break;
    case OP_FOR_PREPARE: reads = 3, writes = 4; break;
    case OP_FOR_LOOP:
      reads = 3, writes = 1;
      add_range(&flow->writes, a + 3, 1);
      break;
    case OP_ITERATE_PREPARE: reads = 4; break;
    case OP_ITERATE_CALL:
      reads = 4;
      add_range(&flow->writes, a + 3, function->frame_size - a - 3);
      break;
    case OP_ITERATE_LOOP:
      add_range(&flow->reads, a + 4, 1);
      add_range(&flow->writes, a + 2, 1);
      flow->may_not_write = true;
      break;
    case OP_CLOSURE:
      add_captured(&flow->reads, &function->children[instruction.wide]);
      writes = 1;
      break;
    default: writes = 1; break;
  }
  add_range(&flow->reads, a, reads);
  add_range(&flow->writes, a, writes);
}

static void find_read_registers(const JobFunction *function, const Flow *flows, RegisterSet *live) {
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t pc = function->length; pc-- > 0;) {
      const Flow *flow = &flows[pc];
      RegisterSet needed = {{0}};
      for (int i = 0; i < flow->successor_count; i++) unite(&needed, &live[flow->successors[i]]);
      if (!flow->may_not_write) subtract(&needed, &flow->writes);
      unite(&needed, &flow->reads);
      changed |= unite(&live[pc], &needed);
    }
  }
}

typedef void Transfer(const JobFunction *function, uint32_t pc, const Flow *flow, RegisterSet *set);

// What holds on some path from the start.
static void solve_forward(const JobFunction *function, const Flow *flows, Transfer *transfer,
                          RegisterSet *sets) {
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t pc = 0; pc < function->length; pc++) {
      RegisterSet after = sets[pc];
      transfer(function, pc, &flows[pc], &after);
      for (int i = 0; i < flows[pc].successor_count; i++) {
        uint32_t successor = flows[pc].successors[i];
        changed |= unite(&sets[successor], &after) && successor <= pc;
      }
    }
  }
}

static void transfer_captured(const JobFunction *function, uint32_t pc, const Flow *flow,
                              RegisterSet *set) {
  (void)flow;
  Instruction instruction = function->code[pc];
  if (instruction.opcode == OP_CLOSURE) add_captured(set, &function->children[instruction.wide]);
  if (instruction.opcode == OP_CLOSE) remove_from(set, operand_index(instruction.a));
}

static void transfer_to_close(const JobFunction *function, uint32_t pc, const Flow *flow,
                              RegisterSet *set) {
  (void)flow;
  Instruction instruction = function->code[pc];
  int a = operand_index(instruction.a);
  if (instruction.opcode == OP_MARK_TO_CLOSE) add_range(set, a, 1);
  if (instruction.opcode == OP_ITERATE_PREPARE) add_range(set, a + 3, 1);
  if (instruction.opcode == OP_CLOSE) remove_from(set, a);
}

// Stripped code lists no variables. A register is surely not one if it was never written, or lay
// above a call or a new object, which are always made at the top.
static void transfer_out_of_scope(const JobFunction *function, uint32_t pc, const Flow *flow,
                                  RegisterSet *set) {
  Instruction instruction = function->code[pc];
  int a = operand_index(instruction.a);
  subtract(set, &flow->writes);
  switch (instruction.opcode) {
    case OP_CALL: a += instruction.c ? instruction.c - 1 : 0; break;
    case OP_ITERATE_CALL: a += 4 + instruction.c; break;
    case OP_VARARG: a += instruction.c ? instruction.c - 1 : 0; break;
    case OP_NEW_TABLE:
    case OP_CONCAT:
    case OP_CLOSURE: a++; break;
    default: return;
  }
  add_range(set, a, function->frame_size - a);
}

static void add_guessed_variables(Arena *arena, const JobFunction *function, const Flow *flows,
                                  RegisterSet *live) {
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
static void add_declared_variables(Arena *arena, const JobFunction *function, Flow *flows) {
  int *changes = ARENA_NEW(arena, int, function->length + 1), count = 0;
  for (uint32_t i = 0; i < function->scope_count; i++) {
    JobScope scope = function->scopes[i];
    if (scope.start_pc >= scope.end_pc || scope.end_pc > function->length) continue;
    changes[scope.start_pc]++;
    changes[scope.end_pc]--;
  }
  for (uint32_t pc = 0; pc < function->length; pc++) {
    count += changes[pc];
    RegisterSet variables;
    memset(&variables, 0xff, sizeof variables);
    remove_from(&variables, MINIMUM(count, function->frame_size));
    unite(&flows[pc].reads, &variables);
  }
}

static LoopExtent **find_loops(Arena *arena, const JobFunction *function, const Flow *flows) {
  LoopExtent **loops = ARENA_NEW(arena, LoopExtent *, function->length);
  for (uint32_t pc = 0; pc < function->length; pc++) {
    for (int i = 0; i < flows[pc].successor_count; i++) {
      uint32_t header = flows[pc].successors[i];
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

Analysis *analyse(Arena *arena, const JobFunction *function) {
  Flow *flows = ARENA_NEW(arena, Flow, function->length);
  for (uint32_t pc = 0; pc < function->length; pc++) describe_flow(function, pc, &flows[pc]);

  Analysis *analysis = ARENA_NEW(arena, Analysis, 1);
  analysis->live = ARENA_NEW(arena, RegisterSet, function->length);
  analysis->captured = ARENA_NEW(arena, RegisterSet, function->length);
  analysis->to_close = ARENA_NEW(arena, RegisterSet, function->length);
  analysis->loops = find_loops(arena, function, flows);
  solve_forward(function, flows, transfer_captured, analysis->captured);
  solve_forward(function, flows, transfer_to_close, analysis->to_close);
  for (uint32_t pc = 0; pc < function->length; pc++) {
    unite(&flows[pc].reads, &analysis->captured[pc]);
    unite(&flows[pc].reads, &analysis->to_close[pc]);
  }
  add_declared_variables(arena, function, flows);
  find_read_registers(function, flows, analysis->live);
  if (function->is_stripped) add_guessed_variables(arena, function, flows, analysis->live);
  return analysis;
}
