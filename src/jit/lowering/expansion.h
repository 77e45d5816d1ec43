// The small language in which a composite node is written out. An *expansion* puts nodes in the
// current block, branches to junctions, and ends every path at the junction `done`:
//
//   Junction slow = {0};
//   flow_go_if(x, IF_EQUAL, cell, put_word(x, 0), RARELY, &slow, NULL);
//   flow_go(x, &x->done, cell);
//   flow_resume(x, &slow);
//   flow_go(x, &x->done, PUT_HELPER(x, ALLOCATE, ...));
//
// Unlike the builder it folds nothing and remembers nothing: the nodes are exactly those asked for.
#pragma once

#include "jit/ir_address.h"
#include "model/isolate.h"

enum { JUNCTION_PATH_LIMIT = 5 };

// A place where paths will meet. Either each brings a word, or none does.
typedef struct Junction {
  int count;
  Block *blocks[JUNCTION_PATH_LIMIT];
  Node *values[JUNCTION_PATH_LIMIT];
} Junction;

typedef struct Expansion {
  Graph *graph;
  Node *node;     // the composite one
  Node *rest;     // what follows it in its block
  Block *block;   // where the next node goes; NULL once the path has ended
  Loop *loop;     // the innermost one that is open
  Junction done;  // its value becomes that of `node`
} Expansion;

// ---- Nodes ----

Node *put_word(Expansion *x, int64_t integer);
Node *put_symbol(Expansion *x, SymbolKind kind, uint32_t index);
Node *put_base(Expansion *x);
Node *put_isolate_field(Expansion *x, IsolateFieldId field);
Node *put_doubts(Expansion *x);
Node *put_thread(Expansion *x);

// A pure operation on words. `right` is NULL if it takes one operand.
Node *put_operation(Expansion *x, IrOp op, Node *left, Node *right);

static inline Node *put_with(Expansion *x, IrOp op, Node *left, int64_t right) {
  return put_operation(x, op, left, put_word(x, right));
}

Node *put_address(Expansion *x, Address address);
Node *put_load(Expansion *x, Address address);
Node *put_load_signed(Expansion *x, Address address);
Node *put_load_acquire(Expansion *x, Address address);
void put_store(Expansion *x, Address address, Node *value);
void put_store_release(Expansion *x, Address address, Node *value);

#define ISOLATE_MEMBER(x, id, name) \
  ((Address){put_isolate_field(x, ISOLATE_##id), .width = sizeof((Isolate *)0)->name})

// The helper must return a word or nothing, and belongs on a cold path.
Node *put_helper(Expansion *x, Helper helper, uint32_t argument_count, Node *const *arguments);
#define PUT_HELPER(x, name, ...) \
  put_helper(x, HELPER_##name, COUNT_OF(((Node *[]){__VA_ARGS__})), (Node *[]){__VA_ARGS__})

// ---- Control flow ----

// How often a branch is taken. The way that is rare is cold, and so is all that follows from it.
typedef enum { RARELY, OFTEN, MOSTLY } Odds;

// Gives a block its place in the graph's order, and makes it the current one.
void flow_enter(Expansion *x, Block *block);

// Ends the current path at `junction`. `value` may be NULL.
void flow_go(Expansion *x, Junction *junction, Node *value);

// The same if the condition holds; otherwise the path goes on.
void flow_go_if(Expansion *x, Condition condition, Node *left, Node *right, Odds odds,
                Junction *junction, Node *value);

// Goes on from where the junction's paths meet, once the current path has ended. Returns the value
// that they bring, or NULL.
Node *flow_resume(Expansion *x, Junction *junction);

// The same, but the value is made by `phi`, a node that is in no block.
void flow_resume_as(Expansion *x, Junction *junction, Node *phi);

// Opens a loop with one variable, and returns that. It starts as `first`.
Node *flow_loop(Expansion *x, Node *first);

// Ends the current path with a jump back, on which the variable becomes `next`, and closes the
// loop.
void flow_repeat(Expansion *x, Node *next);

// ---- The expansions, one for each composite operation ----

// entry.c; for the FILL_NIL that a function starts with
void expand_entry(Expansion *x);

// heap.c
void expand_allocate(Expansion *x);
void expand_stand_in(Expansion *x);
void expand_barrier(Expansion *x);
void expand_charge(Expansion *x);

// observing.c
void expand_sample(Expansion *x);
void expand_count(Expansion *x);
void put_count(Expansion *x, const Node *node);  // the same for a node that is not the current one

// probes.c
void expand_find_slot(Expansion *x);
void expand_find_key(Expansion *x);
void expand_lookup(Expansion *x);

// runs.c
void expand_next(Expansion *x);
void expand_move_values(Expansion *x);
void expand_fill_nil(Expansion *x);

// The same, but that its paths end at `is_filled`.
void put_fill_nil(Expansion *x, Junction *is_filled);
