// Decides which calls to inline, and makes the frames of those that are.
#include "jit/builder/inlining.h"

#include "jit/builder/calls.h"
#include "jit/builder/observing.h"
#include "jit/builder/operands.h"
#include "jit/builder/varargs.h"
#include "jit/builder/walk.h"

enum {
  // The lengths are in bytecode instructions.
  DEPTH_LIMIT = 6,
  TINY_LENGTH = 12,       // no larger than a call, so it is inlined even when the budget is spent
  TINY_BUDGET = 1200,     // but not beyond this
  RECURSIVE_LENGTH = 40,  // a function this short is inlined in itself once
  LOOPING_LENGTH = 24,    // a longer one with a loop gains little, and its loop is built twice
};

// Nothing but a tiny function is inlined if the graph would then end with more nodes than this. A
// call in a loop probably runs more often, and so is worth more of the compiler's time.
enum { NODE_LIMIT = 1500, NODE_LIMIT_IN_LOOP = 2500 };

// A vararg function's frame lies above its arguments; see varargs.h.
static int base_of(const Call *call, const JobFunction *callee) {
  int count = (int)call->argument_count->integer;
  return call->slot + 1 + (callee->is_vararg ? MAXIMUM(count, callee->parameter_count) + 1 : 0);
}

static bool has_loop(const JobFunction *function) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    Instruction instruction = function->code[pc];
    if (opcode_jumps(instruction.opcode) && instruction.wide < 0) return true;
  }
  return false;
}

// Whether the feedback shows a call that cannot be inlined, and comes back to the function.
static bool has_real_call(const JobFunction *function) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    const JobSite *site = &function->sites[pc];
    for (int i = 0; function->code[pc].opcode == OP_CALL && i < site->count; i++) {
      if (site->callees[i] < CALLEE_FIRST_BUILTIN) return true;
    }
  }
  return false;
}

static bool has_any_call(const JobFunction *function) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    if (opcode_feedback(function->code[pc].opcode) == FEEDBACK_CALL) return true;
  }
  return false;
}

static bool replaces_outermost(const Context *c) {
  return c->instruction.opcode == OP_TAIL_CALL && !c->frame->call.caller;
}

static int run_site_count(const JobFunction *function) {
  int count = 0;
  for (uint32_t pc = 0; pc < function->length; pc++) {
    count += job_site_has_run(&function->sites[pc]);
  }
  return count;
}

int expected_node_count(const Context *c) {
  uint32_t site_count = 0;
  for (const Context *each = c; each; each = each->frame->call.caller) {
    const uint32_t *run_before = each->frame->analysis->run_before;
    site_count += run_before[each->frame->function->length] - run_before[each->pc];
  }
  return (int)c->builder->graph->node_count + (int)site_count * NODES_PER_SITE;
}

bool is_worth_inlining(const Context *c, uint32_t function) {
  const JobFunction *callee = c->builder->job->functions.items[function];
  int length = (int)callee->length, recursion = 0;
  for (const Activation *frame = c->frame; frame; frame = frame->outer) {
    recursion += frame->tree->function == function;
  }
  if (c->frame->depth >= DEPTH_LIMIT || recursion > (length <= RECURSIVE_LENGTH)) return false;
  if (length > LOOPING_LENGTH && has_loop(callee)) return false;
  // Either may collect, and learn_that_code_may_collect() would take an attempt to undo the choice.
  if (replaces_outermost(c) && (has_loop(callee) || has_real_call(callee))) return false;
  if (length <= TINY_LENGTH) {
    // One that makes calls can bring many nodes, with all that is inlined into it in turn.
    bool has_room = !has_any_call(callee) || expected_node_count(c) <= NODE_LIMIT_IN_LOOP;
    return has_room && c->builder->inlined_length + length <= TINY_BUDGET;
  }
  int node_limit = c->builder->loop_depth ? NODE_LIMIT_IN_LOOP : NODE_LIMIT;
  if (expected_node_count(c) + run_site_count(callee) * NODES_PER_SITE > node_limit) return false;
  return c->builder->inlined_length + length <= caution_info(c->builder->caution)->inlining_budget;
}

static bool is_possible(const Context *c, const Call *call, const JobFunction *callee) {
  if (!allows(c, MAY_HIDE_CALLS)) return false;
  if (!allows(c, MAY_KEEP_VALUES) || !callee->code || !ir_is_constant(call->argument_count))
    return false;
  if (callee->is_vararg && call->argument_count->integer > SPARE_SLOT_COUNT) return false;
  if (replaces_outermost(c) && c->builder->job->functions.items[0]->is_vararg) return false;
  return base_of(call, callee) + callee->frame_size + SPARE_SLOT_COUNT <= SLOT_LIMIT;
}

InlineTree *choose_to_inline(const Context *c, const Call *call, uint32_t function) {
  const JobFunction *callee = c->builder->job->functions.items[function];
  if (!is_possible(c, call, callee)) return NULL;
  InlineTree *parent = c->frame->tree, *tree = parent->children;
  while (tree && (tree->call_pc != c->pc || tree->function != function)) {
    tree = tree->sibling;
  }
  // The first attempt to come here decides, and later ones do the same.
  if (!tree) {
    tree = ARENA_NEW(c->builder->lasting, InlineTree, 1);
    *tree = (InlineTree){.sibling = parent->children,
                         .call_pc = c->pc,
                         .function = (uint16_t)function,
                         .is_inlined = is_worth_inlining(c, function)};
    parent->children = tree;
    if (tree->is_inlined) c->builder->inlined_length += (int)callee->length;
  }
  return tree->is_inlined ? tree : NULL;
}

// The link of an inlined frame. It is followed only after an exit inside the callee, when there is
// no machine code to return to. So it names the caller's instruction, as the interpreter's links
// do. A tail call from the outermost function keeps the link that is there.
static Node *link_of(const Context *c, const Call *call) {
  if (!call->caller) {
    Node *link = node_read(c, slot_tag_address(c, -1, sizeof(Link)), TYPE_WORD);
    return node_with(c, IR_OR, link, LINK_TAIL_CALLED);
  }
  return node_word(c, (int64_t)interpreted_link_for(call, TAG_CLOSURE));
}

// Does the work of VARARG_PREPARE.
static void move_above_arguments(const Context *c) {
  const Activation *frame = c->frame;
  int origin = frame->call.slot + 1;
  slot_set(c, frame->base - 1, slot_get(c, origin - 1));
  Link link = link_make(TAG_CLOSURE, LINK_VARARG, (size_t)(frame->base - origin), 0);
  slot_set_link(c, frame->base - 1, node_word(c, (int64_t)link));
  for (int i = 0; i < frame->function->parameter_count; i++) {
    slot_move(c, frame->base + i, origin + i);
    slot_set(c, origin + i, operand_bare(c, TAG_NIL));
  }
}

// Makes the frame, as a call would. `c` is the callee's first instruction.
static void enter(const Context *c) {
  const Call *call = &c->frame->call;
  const JobFunction *callee = c->frame->function;
  int count = (int)call->argument_count->integer;
  slot_set_link(c, call->slot, link_of(c, call));
  slots_forget(c, call->slot + 1 + count, SLOT_LIMIT);
  if (call->caller) slots_find_copies(call->caller, call->slot + 1, count);
  for (int i = count; i < callee->parameter_count; i++) {
    slot_set(c, call->slot + 1 + i, operand_bare(c, TAG_NIL));
  }
  if (callee->is_vararg) move_above_arguments(c);
  // After an exit to before the call, the interpreter would call that other machine code. Nothing
  // would record what the guard met, and the replacement would fail in the same way.
  if (callee->may_lack_feedback) c->builder->state->frame_state = NULL;
  observe_entry(c);
  if (callee->is_vararg) prepare_vararg_variable(c);
  path_jump(c, function_start(c));
}

void inline_call(const Context *c, Call call, InlineTree *tree) {
  const JobFunction *callee = c->builder->job->functions.items[tree->function];
  int count = (int)call.argument_count->integer;
  // A tail call has had its point, while its frame was still whole.
  if (c->instruction.opcode != OP_TAIL_CALL) observe_call(c);
  Graph *graph = c->builder->graph;
  VECTOR_PUSH(graph->arena, graph->inlined_calls,
              {tree->function, c->frame->inlining, (uint16_t)c->pc});
  Activation frame = {.tree = tree,
                      .inlining = (uint16_t)graph->inlined_calls.count,
                      .outer = c->frame,
                      .call = call,
                      .base = base_of(&call, callee),
                      .vararg_count = MAXIMUM(count - callee->parameter_count, 0),
                      .depth = c->frame->depth + 1};
  Context start = walk_enter(c->builder, &frame);
  enter(&start);
  walk_function(&start);
}
