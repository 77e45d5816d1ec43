// Puts a probe on each way between two instructions that starts a line or is an outcome of a
// decision. One probe often does both. Code that no way leads to gets none, so a line that can
// never run, such as the `end` after a `return`, is not reported as missed.
#include "coverage/plan.h"

#include "base/word_map.h"
#include "front/function_names.h"

typedef struct Planner {
  Arena *arena;
  Arena *scratch;
  CoveragePlan plan;
  WordMap ordinals;  // from a line and one of the kinds below to how many it has had so far
} Planner;

enum { ORDINALS_OF_DECISIONS, ORDINALS_OF_FUNCTIONS };

static uint32_t take_ordinal(Planner *p, int32_t line, uint32_t kind) {
  return (uint32_t)(*word_map_place(p->scratch, &p->ordinals, (uint32_t)line, kind))++;
}

static Probe add_probe(Planner *p, ProbeMeaning meaning) {
  LONG_VECTOR_PUSH(p->arena, p->plan.meanings, meaning);
  return p->plan.first_probe + (Probe)p->plan.meanings.count - 1;
}

static const bool *find_reachable(Arena *arena, const Bytecode *bytecode) {
  bool *is_reachable = ARENA_NEW(arena, bool, bytecode->length);
  uint32_t *unvisited = ARENA_NEW(arena, uint32_t, bytecode->length);
  is_reachable[0] = true;
  for (uint32_t count = 1; count;) {
    uint32_t pc = unvisited[--count];
    for (Way way = 0; way < WAY_COUNT; way++) {
      uint32_t next = instruction_destination(bytecode->code, pc, way);
      if (next == NO_DESTINATION || is_reachable[next]) continue;
      is_reachable[next] = true;
      unvisited[count++] = next;
    }
  }
  return is_reachable;
}

// The rule of the line hook (vm/hooks.c): a line starts where control comes from another line, or
// jumps back. The first call of an iterator is a part of the instruction that prepares the loop.
static int32_t line_started_by(const Bytecode *bytecode, uint32_t from, uint32_t to) {
  const Instruction *code = bytecode->code;
  if (!instruction_is_announced(code, to) || code[from].opcode == OP_ITERATE_PREPARE ||
      code[from].opcode == OP_VARARG_PREPARE) {
    return 0;
  }
  uint32_t previous = instruction_last_announced(code, from);
  return to <= previous || bytecode->lines[to] != bytecode->lines[previous] ? bytecode->lines[to]
                                                                            : 0;
}

static bool is_decision(Opcode opcode) {
  return opcode_is_test(opcode) || opcode_flow(opcode) == FLOW_BRANCH;
}

// Outcome 0 goes on to the code that follows in the source. For a loop that is its body, to which
// the instruction at its end jumps back.
static uint32_t outcome_of(Opcode opcode, Way way) {
  bool ends_loop = opcode == OP_FOR_LOOP || opcode == OP_ITERATE_LOOP;
  return (way == WAY_JUMP) != ends_loop;
}

// A numeric `for` decides at its start and at its end whether to run its body, and those two are
// reported as one.
static ProbeMeaning decision_at(Planner *p, const Bytecode *bytecode, const Probe *table,
                                uint32_t pc) {
  Opcode opcode = bytecode->code[pc].opcode;
  if (!is_decision(opcode)) return (ProbeMeaning){0};
  if (opcode == OP_FOR_LOOP) {
    Probe start = table[probe_index_of_way(jump_target(bytecode->code, pc) - 1, WAY_ON)];
    if (start != NO_PROBE) return p->plan.meanings.items[start - p->plan.first_probe];
  }
  int32_t line = bytecode->lines[pc];
  return (ProbeMeaning){.decision_line = line,
                        .decision_ordinal = take_ordinal(p, line, ORDINALS_OF_DECISIONS)};
}

static void place_probes(Planner *p, const Bytecode *bytecode, Probe *table, uint32_t pc) {
  ProbeMeaning meaning = decision_at(p, bytecode, table, pc);
  for (Way way = 0; way < WAY_COUNT; way++) {
    uint32_t next = instruction_destination(bytecode->code, pc, way);
    if (next == NO_DESTINATION) continue;
    meaning.started_line = line_started_by(bytecode, pc, next);
    meaning.outcome = outcome_of(bytecode->code[pc].opcode, way);
    if (meaning.started_line || meaning.decision_line)
      table[probe_index_of_way(pc, way)] = add_probe(p, meaning);
  }
}

static const Probe *plan_function(Planner *p, const FunctionInfo *info) {
  const Bytecode *bytecode = info->bytecode;
  Probe *table = ARENA_NEW(p->arena, Probe, probe_table_length(bytecode->length));
  uint32_t first_announced = !instruction_is_announced(bytecode->code, 0);
  Probe entry = add_probe(p, (ProbeMeaning){.started_line = bytecode->lines[first_announced]});
  table[PROBE_INDEX_OF_ENTRY] = entry;
  if (info->first_line) {
    FunctionName name = function_defined_name(info);
    char *text = memcpy(arena_allocate_zeroed(p->arena, name.length + 1), name.start, name.length);
    PlannedFunction function = {text, info->first_line,
                                take_ordinal(p, info->first_line, ORDINALS_OF_FUNCTIONS), entry};
    VECTOR_PUSH(p->arena, p->plan.functions, function);
  }
  const bool *is_reachable = find_reachable(p->scratch, bytecode);
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    if (is_reachable[pc]) place_probes(p, bytecode, table, pc);
  }
  return table;
}

CoveragePlan coverage_plan_make(Arena *arena, const Script *script, Probe first_probe) {
  Planner p = {arena, arena_renew_inner(arena), {.first_probe = first_probe}};
  p.plan.tables = ARENA_NEW(arena, const Probe *, script->function_count);
  for (uint32_t i = 0; i < script->function_count; i++) {
    p.plan.tables[i] = plan_function(&p, script->functions[i]);
  }
  arena_release(p.scratch);
  return p.plan;
}
