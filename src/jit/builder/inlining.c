// An inlined function has a frame where a called one would, but only in the builder's slots.
#include "jit/builder/instructions.h"
#include "jit/builder/walk.h"

enum {
  DEPTH_LIMIT = 6,
  LENGTH_BUDGET = 600,    // instructions inlined into one function
  TINY_LENGTH = 12,       // no larger than a call, so it may go twice as far over the budget
  RECURSIVE_LENGTH = 40,  // a function this short is inlined in itself once
  LOOPING_LENGTH = 60,    // a longer one with a loop gains little
  VARARG_ARGUMENT_LIMIT = 8,
};

static int base_of(const Call *call, const JobFunction *callee) {
  int count = (int)call->argument_count->integer;
  return call->slot + 1 + (callee->is_vararg ? MAXIMUM(count, callee->parameter_count) + 1 : 0);
}

static bool has_loop(const JobFunction *function) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    Instruction instruction = function->code[pc];
    if (opcode_info[instruction.opcode].operands[1] == OPERAND_WJ && instruction.wide < 0)
      return true;
  }
  return false;
}

static bool is_worth_inlining(const Builder *b, uint32_t function) {
  const JobFunction *callee = b->job->functions.items[function];
  int length = (int)callee->length, recursion = 0;
  for (const Activation *frame = b->frame; frame; frame = frame->outer) {
    recursion += frame->context->function == function;
  }
  if (b->frame->depth >= DEPTH_LIMIT || recursion > (length <= RECURSIVE_LENGTH)) return false;
  if (length > LOOPING_LENGTH && has_loop(callee)) return false;
  if (length <= TINY_LENGTH) return b->inlined_length + length <= 2 * LENGTH_BUDGET;
  return b->thrift < FULL_THRIFT && b->inlined_length + length <= LENGTH_BUDGET >> 2 * b->thrift;
}

static bool is_possible(const Builder *b, const Call *call, const JobFunction *callee) {
  if (b->is_plain || !callee->code || !ir_is_constant(call->argument_count)) return false;
  if (callee->is_vararg && call->argument_count->integer > VARARG_ARGUMENT_LIMIT) return false;
  bool replaces_root = b->instruction.opcode == OP_TAIL_CALL && !b->frame->call.caller;
  if (replaces_root && (callee->is_vararg || b->frame->function->is_vararg)) return false;
  return base_of(call, callee) + callee->frame_size + VARARG_ARGUMENT_LIMIT <= SLOT_LIMIT;
}

Context *choose_to_inline(Builder *b, const Call *call, uint32_t function) {
  const JobFunction *callee = b->job->functions.items[function];
  if (!is_possible(b, call, callee)) return NULL;
  Context *parent = b->frame->context, *context = parent->children;
  while (context && (context->call_pc != b->frame->pc || context->function != function)) {
    context = context->sibling;
  }
  if (!context) {
    context = ARENA_NEW(b->lasting, Context, 1);
    *context = (Context){.sibling = parent->children,
                         .call_pc = b->frame->pc,
                         .function = (uint16_t)function,
                         .is_inlined = is_worth_inlining(b, function)};
    parent->children = context;
    if (context->is_inlined) b->inlined_length += (int)callee->length;
  }
  return context->is_inlined ? context : NULL;
}

// It returns to the interpreter, which is who follows it if the code leaves before it returns.
static Node *link_of(Builder *b, const Call *call) {
  if (!call->caller) {
    Node *link = node_read(b, slot_tag_address(b, -1, sizeof(Link)), TYPE_WORD);
    return node_with(b, IR_OR, link, LINK_TAIL_CALLED);
  }
  return node_word(b, (int64_t)link_for(call, TAG_CLOSURE, call->caller->pc));
}

// VARARG_PREPARE.
static void move_above_arguments(Builder *b, const Activation *frame) {
  int origin = frame->call.slot + 1;
  slot_set(b, frame->base - 1, slot_get(b, origin - 1));
  Link link = link_make(TAG_CLOSURE, LINK_VARARG, (size_t)(frame->base - origin), 0);
  slot_set_link(b, frame->base - 1, node_word(b, (int64_t)link));
  for (int i = 0; i < frame->function->parameter_count; i++) {
    slot_set(b, frame->base + i, slot_get(b, origin + i));
    slot_set(b, origin + i, operand_bare(b, TAG_NIL));
  }
}

void inline_call(Builder *b, Call call, Context *context) {
  Activation *outer = b->frame;
  Instruction instruction = b->instruction;
  JobSite site = b->site;
  Join *fallback = b->fallback;

  const JobFunction *callee = b->job->functions.items[context->function];
  int count = (int)call.argument_count->integer;
  Activation frame = {.context = context,
                      .outer = outer,
                      .call = call,
                      .base = base_of(&call, callee),
                      .vararg_count = MAXIMUM(count - callee->parameter_count, 0),
                      .depth = outer->depth + 1};
  walk_enter(b, &frame);
  slot_set_link(b, call.slot, link_of(b, &call));
  slots_forget(b, call.slot + 1 + count, SLOT_LIMIT);
  for (int i = count; i < callee->parameter_count; i++) {
    slot_set(b, call.slot + 1 + i, operand_bare(b, TAG_NIL));
  }
  if (callee->is_vararg) move_above_arguments(b, &frame);
  path_jump(b, arrival_at(b, callee->is_vararg));
  walk_function(b);

  b->frame = outer;
  b->instruction = instruction;
  b->site = site;
  b->fallback = fallback;
}
