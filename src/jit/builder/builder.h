// The builder runs the bytecode on abstract values. Where the interpreter would compute a number,
// the builder makes the IR node that will compute it, and puts that node in the slot.
//
// What it carries along has three lifetimes:
//
//   State     What is known on one path through the code. It changes as nodes are added, is copied
//             at a branch, and is merged with others where paths meet.
//   Context   Which instruction is being built, and under what rules. It never changes. Nearly
//             every function takes one as `c`, and one that wants other rules derives another.
//   Builder   The graph so far, and which State is current. There is one for each compilation.
//
// docs/internals/builder.md explains how they work together.
#pragma once

#include "base/word_map.h"
#include "jit/analysis.h"
#include "jit/builder/aliases.h"
#include "jit/caution.h"
#include "jit/ir.h"
#include "model/isolate.h"

typedef struct Context Context;

// ---- Paths ----

// A Lua value. The payload is a float node only if the tag is TAG_FLOAT, but need not be one then:
// a float that has only been copied is still a word.
typedef struct Operand {
  Node *tag;
  Node *payload;
} Operand;

// What the builder knows about a slot of the Lua stack. A part that is NULL has not been loaded, so
// all zeros means that only the stack has the value, or that the slot is dead. A part is dirty if
// the stack does not have it yet.
typedef struct Slot {
  Node *tag;
  Node *payload;
  bool tag_is_dirty;
  bool payload_is_dirty;
  // The slot starts an inlined frame. As on the real stack, its tag word is then the frame's whole
  // link, and slot_tag() gives the tag alone.
  bool is_link;
  // The slot is a *copy*: it has the value of the slot `source`, which lies in a frame further out
  // and so cannot change meanwhile. A copy has no nodes of its own, and its source is no copy.
  bool is_copy;
  int16_t source;
} Slot;

// What a path of code that counts knows about the hook's countdown; see countdown.h.
typedef struct Tally {
  int32_t spent_count;  // instructions that have run, and have not been taken from it yet
  int margin;           // how many more can start without making the hook due
  bool is_under_way;    // one more has started, which an exit would leave to the interpreter
} Tally;

enum { FACT_LIMIT = 256 };

typedef struct State {
  struct State *next;  // the next path in the same Join
  Block *block;        // where nodes are added; NULL in the state that stands for "no path"

  // Where an exit would resume. Guards share it until something has an effect, since repeating
  // instructions that had none is harmless. NULL if a new one must be made.
  FrameState *frame_state;
  // The current instruction has set a slot or had an effect, so it can no longer be handed to the
  // interpreter. Only assertions read this; see paths.h.
  bool is_committed;
  // Lua code has returned to this path since the last poll; see poll_before_leaving().
  bool owes_poll;
  Tally tally;

  // What the arms of one instruction hand to their join; see path_send().
  Operand sent_value;
  Node *sent_word;

  // The open values: all those "up to the top", which a call or `...` leaves for the next
  // instruction. `open_count` is NULL if there are none. Unless it is a constant, only the stack
  // has them.
  int open_first;
  Node *open_count;

  int fact_count;
  int slot_end;  // slots from here up count as all zeros, whatever the array holds
  // A copy of a State takes only the used part of each of these.
  uint8_t fact_hashes[FACT_LIMIT];
  const struct Fact *facts[FACT_LIMIT];  // oldest first
  Slot slots[1 + SLOT_LIMIT];            // from slot -1, which holds the outermost function
} State;

// The paths that wait to go on from the same place. It is the builder's label, and starts as zeros.
typedef struct Join {
  State *paths;
} Join;

// ---- Functions ----

// A function at one place among the inlined calls, with the calls that were considered inside it.
// The tree outlives an attempt, so that the next one inlines the same calls and finds again what
// was learnt about their loops; see retries.h.
typedef struct InlineTree {
  struct InlineTree *children;
  struct InlineTree *sibling;
  uint32_t call_pc;   // in the parent
  uint16_t function;  // its index in the job
  bool is_inlined;
  struct LoopSummary **loops;  // by the pc of the header
} InlineTree;

// A call, and where its results go.
typedef struct Call {
  // The instruction that waits for the results. NULL if they leave the machine code, as those of
  // the outermost function do, and those of whatever replaces it by a tail call.
  const Context *caller;
  int slot;  // of the function, and afterwards of the first result
  Node *argument_count;
  int wanted;  // how many results, or LUA_MULTRET
  bool is_tail_call;
  bool has_extra_argument;  // a __call metamethod has put the called value before the others
  LinkKind kind;
  Join *returns;  // where the paths go afterwards; NULL for the instruction after the caller
} Call;

// A function that the builder is inside: the outermost one, or one that is being inlined.
typedef struct Activation {
  InlineTree *tree;
  const JobFunction *function;
  const Analysis *analysis;
  // The activation that is inlining this one, or NULL. After a tail call that is not the one that
  // gets the results.
  const struct Activation *outer;
  Call call;
  int base;           // the slot of its register 0
  int vararg_count;   // negative if it is known only at run time
  int depth;          // of inlining
  uint16_t inlining;  // see InlinedCall
  Join *arrivals;     // by pc: the paths that wait for the walk to reach that instruction
} Activation;

// ---- The whole compilation ----

// The innermost loop whose body is being built, in any activation. All zeros outside loops.
typedef struct LoopScope {
  Loop *loop;
  uint32_t first_id;              // nodes from this id on were made inside it
  uint32_t iteration_first_id;    // the same, or inside the first iteration that is being peeled
  struct CountingLoop *counting;  // NULL unless it counts by one; see bounds.h
  bool is_peeling;  // what is being built is the first iteration of a loop inside this scope
} LoopScope;

// Where guards of the parameters go; see parameters.h.
typedef struct EntryGuards {
  Block *block;  // NULL if no more can go there
  Node *last;    // the node that the next one follows
  FrameState *frame_state;
} EntryGuards;

// A guard that a callee id is some Lua function's; see require_closure_id() in paths.h.
typedef struct LooseGuard {
  Node *guard;
  const Block *block;
  const InlineTree *tree;  // of the function that it is in
} LooseGuard;

enum { LOOSE_GUARD_COUNT = 4 };

// Tags, counts and offsets are most of the constants, and are found without hashing.
enum { SMALL_WORD_COUNT = 64 };

typedef struct Builder {
  const Job *job;
  Arena *lasting;       // for what outlives an attempt
  Analysis **analyses;  // by function, made when first wanted
  Caution caution;      // the step that the graph's size has called for
  int inlined_length;   // the instructions of all the inlined functions in the InlineTree

  // The rest starts afresh with each attempt.
  Arena *arena;
  Graph *graph;
  Liberties liberties;  // what the job and `caution` leave
  uint32_t node_limit;
  bool must_retry;  // only retries.c sets it
  State *state;     // of the current path
  State *no_path;   // what `state` is while there is none
  State *spare_states;
  EntryGuards entry;
  LooseGuard loose_guards[LOOSE_GUARD_COUNT];  // the latest, newest first
  Node *small_words[SMALL_WORD_COUNT];
  WordMap rematerialised_nodes;
  VECTOR(const Block *) block_visitors;  // by index: where the last search that met a block began
  LoopScope innermost;
  int loop_count;           // of the loops opened so far
  int loop_depth;           // of build_loop()'s recursion
  AliasSet changed_lately;  // only assertions read this; see effects_assert_within()
} Builder;

// ---- One instruction ----

struct Context {
  Builder *builder;
  const Activation *frame;
  uint32_t pc;
  Liberties liberties;
  bool is_announced;  // the hook has been told of it and it has been counted; see events.h
  Instruction instruction;
  const JobSite *site;  // its feedback, or a guess at it if the instruction has never run
  Join *ways;           // by Way, if the paths that leave it are collected; see observing.h
  Join *fallback;       // where a failed requirement goes; NULL for an exit to the interpreter
};

// The same instruction, with failed requirements going elsewhere.
static inline Context context_with_fallback(const Context *c, Join *fallback) {
  Context derived = *c;
  derived.fallback = fallback;
  return derived;
}

static inline bool allows(const Context *c, Liberties liberty) { return c->liberties & liberty; }

// Whether the feedback has any of these SEEN_ flags.
static inline bool has_seen(const Context *c, uint16_t flags) { return c->site->flags & flags; }

// Whether there is a current path. See paths.h for when it is worth asking.
static inline bool is_reachable(const Context *c) { return c->builder->state->block != NULL; }
