// Makes attempts at a function's graph until one is neither outdated by what it has learnt (see
// retries.h) nor too large (see jit/caution.h).
#include "jit/builder/build.h"

#include "jit/builder/events.h"
#include "jit/builder/observing.h"
#include "jit/builder/operands.h"
#include "jit/builder/parameters.h"
#include "jit/builder/varargs.h"
#include "jit/builder/walk.h"

// The attempts end by themselves. This bounds the time that they can take, except at the last step
// of caution, where nothing else is left to try.
enum { ATTEMPT_LIMIT = 16 };

static Caution caution_of_job(const Job *job) {
  return job->trust == TRUST_FULL   ? CAUTION_NONE
         : job->trust == TRUST_SEEN ? CAUTION_BUILD_UNRUN
                                    : CAUTION_NEVER_GUARD;
}

static Liberties liberties_of_job(const Job *job) {
  Caution of_variant = job->variant == VARIANT_ANNOUNCING ? CAUTION_SHOW_CALLS : CAUTION_NONE;
  return caution_info(caution_of_job(job))->liberties & caution_info(of_variant)->liberties;
}

// Throws away the last attempt's graph, and keeps only what is meant to outlive it.
static void start_afresh(Builder *builder) {
  const CautionInfo *step = caution_info(builder->caution);
  *builder = (Builder){.job = builder->job,
                       .lasting = builder->lasting,
                       .analyses = builder->analyses,
                       .caution = builder->caution,
                       .inlined_length = builder->inlined_length,
                       .arena = arena_renew_inner(builder->lasting),
                       .liberties = step->liberties & liberties_of_job(builder->job),
                       .node_limit = step->node_limit};
  builder->graph = ARENA_NEW(builder->arena, Graph, 1);
  *builder->graph = (Graph){.arena = builder->arena,
                            .loop_pc = builder->job->loop_pc,
                            .variant = builder->job->variant,
                            .keeps_frame_pointer = builder->job->keeps_frame_pointer};
}

static void enter_by_call(const Context *c, Node *argument_count) {
  const JobFunction *function = c->frame->function;
  if (function->parameter_count) {
    NODE(c, IR_FILL_NIL, TYPE_NONE, argument_count)->wanted_count = function->parameter_count;
  }
  // This comes before every guard, since the interpreter counts no call after an exit.
  observe_entry(c);
  if (function->parameter_count) parameters_open_entry(c);
  c->builder->graph->is_vararg = function->is_vararg;
  if (function->is_vararg) {
    prepare_varargs(c, argument_count);
    prepare_vararg_variable(c);
  }
  const Context first = context_at(c, function->is_vararg ? 1 : 0);
  announce_call(&first, argument_count);
  path_jump(c, function_start(c));
}

static void attempt(Builder *builder, InlineTree *root) {
  start_afresh(builder);
  Activation frame = {.tree = root, .call = {.slot = -1}, .vararg_count = -1};
  const Context start = walk_enter(builder, &frame), *c = &start;
  builder->graph->frame_size = frame.function->frame_size;
  path_start(c);
  Node *argument_count = node_append(c, IR_ENTER, TYPE_WORD, 0, NULL);
  if (builder->job->loop_pc == CODE_WHOLE_FUNCTION) {
    enter_by_call(c, argument_count);
  } else {
    path_jump(c, arrival_at(c, (uint32_t)builder->job->loop_pc));
  }
  walk_function(c);
}

Graph *build_graph(Arena *arena, const Job *job, Caution caution) {
  Builder builder = {.job = job, .lasting = arena, .caution = caution};
  builder.analyses = ARENA_NEW(arena, Analysis *, job->functions.count);
  InlineTree root = {0};
  for (int i = 0; i < ATTEMPT_LIMIT || caution == CAUTION_STAY_IN_MEMORY; i++) {
    attempt(&builder, &root);
    if (builder.graph->node_count < builder.node_limit) {
      if (!builder.must_retry) return builder.graph;
      continue;
    }
    Caution next = caution_info(builder.caution)->if_too_large;
    if (next == builder.caution) break;
    // Other calls will be inlined, so nothing that was learnt applies.
    builder.caution = next;
    builder.inlined_length = 0;
    root = (InlineTree){0};
  }
  return NULL;
}
