#include "jit/builder/build.h"

#include "jit/builder/instructions.h"
#include "jit/builder/walk.h"

// Summaries only grow, so attempts end by themselves. This bounds the time that it can take.
enum { ATTEMPT_LIMIT = 16 };

// Inlining and peeling multiply each other, and compiling takes time and memory by the node.
enum { AMPLE_NODE_COUNT = 3000, NODE_LIMIT = 1 << 20 };

static void enter_by_call(Builder *b) {
  const JobFunction *function = b->frame->function;
  Node *count = node_append(b, IR_ENTER, TYPE_WORD, 0, NULL);
  if (function->parameter_count) {
    NODE(b, IR_FILL_NIL, TYPE_NONE, count)->integer = function->parameter_count;
  }
  b->graph->is_vararg = function->is_vararg;
  if (function->is_vararg) prepare_varargs(b, count);
  path_jump(b, arrival_at(b, function->is_vararg));
}

static void attempt(Builder *b, Context *root) {
  b->arena = arena_renew_inner(b->lasting);
  b->node_limit = b->thrift < FULL_THRIFT ? AMPLE_NODE_COUNT : NODE_LIMIT;
  b->graph = ARENA_NEW(b->arena, Graph, 1);
  *b->graph = (Graph){.arena = b->arena, .loop_pc = b->job->loop_pc};
  b->rematerialised_nodes = (WordMap){0};
  b->must_retry = false;
  b->loop = NULL;
  b->loop_first_id = 0;

  Activation frame = {.context = root, .call = {.slot = -1}, .vararg_count = -1};
  walk_enter(b, &frame);
  b->graph->frame_size = frame.function->frame_size;
  path_start(b);
  if (b->job->loop_pc == CODE_WHOLE_FUNCTION) {
    enter_by_call(b);
  } else {
    node_append(b, IR_ENTER, TYPE_WORD, 0, NULL);
    path_jump(b, arrival_at(b, (uint32_t)b->job->loop_pc));
  }
  walk_function(b);
  b->frame = NULL;
}

Graph *build_graph(Arena *arena, const Job *job, bool is_plain) {
  Builder b = {
      .lasting = arena, .job = job, .is_plain = is_plain, .thrift = is_plain ? FULL_THRIFT : 0};
  b.analyses = ARENA_NEW(arena, Analysis *, job->functions.count);
  Context root = {0};
  for (int i = 0; i < ATTEMPT_LIMIT || is_plain; i++) {
    attempt(&b, &root);
    if (b.graph->node_count < b.node_limit) {
      if (!b.must_retry) return b.graph;
      continue;
    }
    if (b.thrift++ == FULL_THRIFT) break;
    root = (Context){0};
    b.inlined_length = 0;
  }
  return NULL;
}
