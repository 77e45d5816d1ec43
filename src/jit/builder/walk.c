// Visits instructions in order, gives each its context, and merges the paths that lead to it.
#include "jit/builder/walk.h"

#include "jit/builder/instructions.h"
#include "jit/builder/loops.h"
#include "jit/builder/operands.h"

// ---- Contexts ----

// The step of caution that an instruction's own feedback asks for.
static Caution caution_of_site(const JobSite *site) {
  if (site->flags & SEEN_BAD_GUESS) return CAUTION_NEVER_GUARD;
  return site->flags & SEEN_GENERIC ? CAUTION_DOUBT_FEEDBACK : CAUTION_NONE;
}

static Context context_in(Builder *builder, const Activation *frame, uint32_t pc) {
  const JobSite *site = &frame->function->sites[pc];
  return (Context){.builder = builder,
                   .frame = frame,
                   .pc = pc,
                   .liberties = builder->liberties & caution_info(caution_of_site(site))->liberties,
                   .instruction = frame->function->code[pc],
                   .site = site};
}

Context context_at(const Context *c, uint32_t pc) { return context_in(c->builder, c->frame, pc); }

Context walk_enter(Builder *builder, Activation *frame) {
  InlineTree *tree = frame->tree;
  const JobFunction *function = frame->function = builder->job->functions.items[tree->function];
  Analysis **analysis = &builder->analyses[tree->function];
  if (!*analysis) *analysis = analyse(builder->lasting, function);
  if (!tree->loops) {
    tree->loops = ARENA_NEW(builder->lasting, struct LoopSummary *, function->length);
  }
  frame->analysis = *analysis;
  frame->arrivals = ARENA_NEW(builder->arena, Join, function->length + 1);
  Graph *graph = builder->graph;
  graph->slot_extent = MAXIMUM(graph->slot_extent, frame->base + function->frame_size);
  return context_in(builder, frame, 0);
}

// ---- Arriving ----

bool walk_arrive(const Context *c) {
  Join *join = arrival_at(c, c->pc);
  if (!join->paths) return is_reachable(c);
  path_jump(c, join);
  for (State *path = join->paths; path; path = path->next) slots_drop_dead(c, path);
  return path_resume(c, join);
}

// Whether a path is better off building the instruction alone than merging first. It is if it knows
// which way the instruction goes, which a merge would forget, or if there is little code to repeat.
// This is what compilers call jump threading and tail duplication.
static bool goes_alone(const Context *c, State *path) {
  Instruction instruction = c->instruction;
  int tested = slot_of(c, instruction.a);
  switch (instruction.opcode) {
    case OP_JUMP:
    case OP_ITERATE_LOOP:
    case OP_RETURN_NONE:
    case OP_RETURN_ONE: return true;
    case OP_RETURN: return !(instruction.flags & FLAG_CLOSES);
    case OP_TEST: break;
    case OP_NOT:
    case OP_TEST_SET: tested = slot_of(c, instruction.b); break;
    case OP_EQUAL_CONSTANT:
      if (!tag_has_payload(c->frame->function->constants[operand_index(instruction.b)].tag)) break;
      return false;
    default: return false;
  }
  const Node *tag = slot_known(path, tested)->tag;
  return tag && ir_is_constant(tag);
}

// Builds the instruction once for each arriving path that goes alone, and leaves the others
// waiting.
static void build_lone_paths(const Context *c) {
  Join *join = arrival_at(c, c->pc);
  path_jump(c, join);
  if (!join->paths->next) return;
  for (State **link = &join->paths; *link;) {
    State *path = *link;
    if (!goes_alone(c, path)) {
      link = &path->next;
      continue;
    }
    *link = path->next;
    path->next = NULL;
    path_resume(c, &(Join){path});
    build_instruction(c);
    path_jump(c, next_instruction(c));
  }
}

static bool has_tag(State *path, int slot, Tag tag) {
  return ir_is_integer(slot_at(path, slot)->tag, tag);
}

// Whether some arriving paths know the slot to hold an integer, and others a float.
static bool is_mixed(const Join *join, int slot) {
  bool has_integer = false, has_float = false;
  for (State *path = join->paths; path; path = path->next) {
    has_integer |= has_tag(path, slot, TAG_INTEGER);
    has_float |= has_tag(path, slot, TAG_FLOAT);
  }
  return has_integer && has_float;
}

// Whether the instruction has only called a built-in that is inlined with code for each subtype.
static bool calls_numeric_builtin(const Context *c) {
  if (c->instruction.opcode != OP_CALL && c->instruction.opcode != OP_TAIL_CALL) return false;
  if (c->site->count != 1 || !callee_id_is_builtin(c->site->callees[0])) return false;
  Builtin builtin = callee_id_builtin(c->site->callees[0]);
  return builtin == BUILTIN_MATH_ABS || builtin == BUILTIN_MATH_CEIL ||
         builtin == BUILTIN_MATH_FLOOR || builtin == BUILTIN_MATH_MAX ||
         builtin == BUILTIN_MATH_MIN;
}

// The slot of an operand or a last argument that is mixed, or -1.
static int find_mixed_operand(const Context *c, const Join *join) {
  Instruction instruction = c->instruction;
  if (calls_numeric_builtin(c)) {
    int last =
        instruction.b ? slot_of(c, instruction.a) + instruction.b - 1 : join->paths->open_first;
    return is_mixed(join, last) ? last : -1;
  }
  if (opcode_feedback(instruction.opcode) != FEEDBACK_OPERATOR) return -1;
  int first = opcode_is_test(instruction.opcode) ? 0 : 1;
  for (int position = first; position < first + 2; position++) {
    DecodedOperand operand = instruction_operand(instruction, position);
    int slot = c->frame->base + operand.number;
    if (operand.kind == OPERAND_R && is_mixed(join, slot)) return slot;
  }
  return -1;
}

// An operator has code for each subtype anyway. So the paths that bring it an integer merge apart
// from those that bring a float, which saves testing the tag and keeps the float in its register.
static void build_for_integer_paths(const Context *c) {
  Join *join = arrival_at(c, c->pc), integers = {0};
  if (!join->paths || !join->paths->next || !allows(c, MAY_TRUST_FEEDBACK)) return;
  int slot = find_mixed_operand(c, join);
  if (slot < 0) return;
  for (State **link = &join->paths, **end = &integers.paths; *link;) {
    State *path = *link;
    if (!has_tag(path, slot, TAG_INTEGER)) {
      link = &path->next;
      continue;
    }
    *link = path->next;
    path->next = NULL;
    *end = path;
    end = &path->next;
    slots_drop_dead(c, path);
  }
  path_resume(c, &integers);
  build_instruction(c);
  path_jump(c, next_instruction(c));
}

// ---- Walking ----

void walk_range(const Context *first, uint32_t last_pc) {
  // Every loop and inlined call comes through here, and those are what make the builder recurse.
  arena_check_stack(first->builder->arena);
  const Builder *builder = first->builder;
  LoopExtent *const *loops = first->frame->analysis->loops;
  for (uint32_t pc = first->pc; pc <= last_pc; pc++) {
    if (builder->graph->node_count >= builder->node_limit) break;
    bool has_arrivals = arrival_at(first, pc)->paths != NULL;
    if (!has_arrivals && !loops[pc] && !is_reachable(first)) continue;
    const Context here = context_at(first, pc), *c = &here;
    if (loops[pc] && pc != first->pc) {
      build_loop(c);
      pc = loops[pc]->last_pc;
      continue;
    }
    if (has_arrivals && !loops[pc]) {
      if (allows(c, MAY_KEEP_VALUES)) {
        build_lone_paths(c);
        build_for_integer_paths(c);
      }
      walk_arrive(c);
    }
    if (is_reachable(c)) build_instruction(c);
  }
  path_jump(first, arrival_at(first, last_pc + 1));
}

void walk_function(const Context *start) {
  if (start->frame->analysis->loops[0]) build_loop(start);
  walk_range(start, start->frame->function->length - 1);
}
