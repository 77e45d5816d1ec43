#include "jit/builder/walk.h"

#include "jit/builder/paths.h"

void walk_enter(Builder *b, Activation *frame) {
  Context *context = frame->context;
  const JobFunction *function = frame->function = b->job->functions.items[context->function];
  Analysis **analysis = &b->analyses[context->function];
  if (!*analysis) *analysis = analyse(b->lasting, function);
  if (!context->loops) context->loops = ARENA_NEW(b->lasting, LoopSummary *, function->length);
  frame->analysis = *analysis;
  frame->arrivals = ARENA_NEW(b->arena, Join, function->length + 1);
  b->graph->slot_extent = MAXIMUM(b->graph->slot_extent, frame->base + function->frame_size);
  b->frame = frame;
}

void forbid_while_replacing_root(Builder *b) {
  Activation *frame = b->frame;
  while (frame->call.caller) frame = frame->call.caller;
  if (!frame->outer || !is_reachable(b)) return;
  frame->context->is_inlined = false;
  b->must_retry = true;
}

bool walk_arrive(Builder *b, uint32_t pc) {
  Join *join = arrival_at(b, pc);
  b->frame->pc = pc;
  if (!join->paths) return is_reachable(b);
  path_jump(b, join);
  for (State *path = join->paths; path; path = path->next) slots_drop_dead(b, path, pc);
  return path_resume(b, join);
}

// Whether a path is better off building the instruction alone than merging first: it knows which
// way the instruction goes, or has something to lose in a merge and little code to repeat.
static bool goes_alone(Builder *b, State *path, Instruction instruction) {
  int tested = slot_of(b, instruction.a);
  switch (instruction.opcode) {
    case OP_JUMP:
    case OP_RETURN_NONE:
    case OP_RETURN_ONE: return true;
    case OP_RETURN: return !(instruction.flags & FLAG_CLOSES);
    case OP_TEST: break;
    case OP_ITERATE_LOOP: return true;
    case OP_NOT:
    case OP_TEST_SET: tested = slot_of(b, instruction.b); break;
    case OP_EQUAL_CONSTANT:
      if (!tag_has_payload(b->frame->function->constants[operand_index(instruction.b)].tag)) break;
      return false;
    default: return false;
  }
  const Node *tag = slot_at(path, tested)->tag;
  return tag && ir_is_constant(tag);
}

static void build_lone_paths(Builder *b, uint32_t pc) {
  Join *join = arrival_at(b, pc);
  path_jump(b, join);
  if (!join->paths->next) return;
  for (State **link = &join->paths; *link;) {
    State *path = *link;
    if (!goes_alone(b, path, b->frame->function->code[pc])) {
      link = &path->next;
      continue;
    }
    *link = path->next;
    path->next = NULL;
    path_resume(b, &(Join){path});
    build_instruction(b, pc);
    path_jump(b, arrival_at(b, pc + 1));
  }
}

void walk_range(Builder *b, uint32_t first, uint32_t last) {
  LoopExtent *const *loops = b->frame->analysis->loops;
  for (uint32_t pc = first; pc <= last && b->graph->node_count < b->node_limit; pc++) {
    if (loops[pc] && pc != first) {
      build_loop(b, pc);
      pc = loops[pc]->last_pc;
    } else if (loops[pc]) {
      if (is_reachable(b)) build_instruction(b, pc);
    } else {
      if (arrival_at(b, pc)->paths && !b->is_plain) build_lone_paths(b, pc);
      if (walk_arrive(b, pc)) build_instruction(b, pc);
    }
  }
  path_jump(b, arrival_at(b, last + 1));
}

void walk_function(Builder *b) {
  if (b->frame->analysis->loops[0]) build_loop(b, 0);
  walk_range(b, 0, b->frame->function->length - 1);
}
