// Makes the blocks of a fast loop. They are kept in a list of their own, in their order, until
// versioning.c splices them into the graph.
#pragma once

#include "jit/ir_address.h"

// A path whose block has no last node yet, with the values that it brings to a Meeting.
typedef struct Arrival {
  Block *block;
  Node **values;
} Arrival;

// A place where paths will meet. It starts as zeros.
typedef VECTOR(Arrival) Meeting;

typedef struct Construction {
  Graph *graph;
  const Node *origin;  // new nodes belong to the same instruction as this one
  Block *block;        // where the next node goes; NULL once the path has ended
  Loop *loop;          // the innermost one that is open
  VECTOR(Block *) blocks;
} Construction;

// ---- Nodes that are in no block ----

Node *make_word(Graph *graph, int64_t integer);
Node *make_node(Graph *graph, const Node *origin, IrOp op, IrType type, uint32_t input_count,
                Node *const *inputs);

// A node like `model`, whose operands the caller replaces.
Node *make_copy(Graph *graph, const Node *model);

// ---- Nodes on the current path ----

static inline Node *add(Construction *b, Node *node) {
  ir_append(b->block, node);
  return node;
}

#define ADD_NODE(b, op, type, ...)                                                         \
  add(b, make_node((b)->graph, (b)->origin, op, type, COUNT_OF(((Node *[]){__VA_ARGS__})), \
                   (Node *[]){__VA_ARGS__}))

Node *add_constant_to(Construction *b, Node *word, int64_t integer);

// An ADDRESS, a load or a store. `value` is NULL unless it is a store.
Node *add_access(Construction *b, IrOp op, IrType type, Address address, Node *value);

// ---- Control flow ----

// Starts the first path.
void start_path(Construction *b);

// Ends the current path at `meeting`.
void go_to(Construction *b, Meeting *meeting, Node **values);

// Ends the current path with a branch. Its two ways are not in the order yet.
void branch_to(Construction *b, Condition condition, Node *left, Node *right,
               Block *ways[static 2]);

// Goes to `meeting` if the condition holds, and otherwise goes on.
void go_to_if(Construction *b, Condition condition, Node *left, Node *right, bool is_rare,
              Meeting *meeting, Node **values);

// Goes on from where the paths meet, once the current one has ended. Each has brought `count`
// values, and the result has them merged.
Node **meet(Construction *b, Meeting *meeting, int count);

// Opens a loop whose variables start as `values`, and returns its phis.
Node **begin_loop(Construction *b, Node *const *values, int count);

// Goes round again with `values` if the condition holds. Otherwise the path goes on after the loop.
void repeat_if(Construction *b, Condition condition, Node *left, Node *right, Node *const *values);
