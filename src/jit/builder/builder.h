// The builder runs the bytecode on abstract values. This is what it carries along: a State for
// each path through the code, and an Activation for each function that it is inside.
#pragma once

#include "base/word_map.h"
#include "jit/analysis.h"
#include "jit/ir.h"
#include "model/isolate.h"

// A Lua value. The payload is a float node only if the tag is TAG_FLOAT, but need not be one then.
typedef struct Operand {
  Node *tag;
  Node *payload;
} Operand;

// A slot of the Lua stack. All zeros means that only the stack has its value, or that it is dead.
typedef struct Slot {
  Node *tag;
  Node *payload;
  bool tag_is_dirty;  // the stack lacks it
  bool payload_is_dirty;
  bool is_link;  // `tag` is the whole link of an inlined frame
} Slot;

enum { FACT_LIMIT = 256 };

// A set of kinds of memory; see facts.h.
typedef uint64_t AliasSet;

typedef struct State {
  struct State *next;       // in a Join
  Block *block;             // NULL if this point cannot be reached
  FrameState *frame_state;  // the last one, if nothing has had an effect since
  bool owes_poll;           // Lua code has returned to it since the last poll; see returns.c
  Operand carried;          // what the arms of one instruction hand to their join
  // The values "up to the top", between the instruction that makes them and the one that takes
  // them. Unless their count is a constant, only the stack has them.
  int open_first;
  Node *open_count;
  int fact_count;
  int slot_end;  // slots from here up are all zeros, whatever the array holds
  uint32_t fact_hashes[FACT_LIMIT];
  const struct Fact *facts[FACT_LIMIT];  // oldest first
  Slot slots[1 + SLOT_LIMIT];            // from slot -1
} State;

// Paths that wait to go on from the same place.
typedef struct Join {
  State *paths;
} Join;

// What earlier attempts found out about a loop. An attempt that assumed less starts again.
typedef struct LoopSummary {
  AliasSet changed;
  RegisterSet unstable;  // registers whose tag differs between iterations
  bool is_surveyed;
  bool is_peeled;
  bool counts_irregularly;
} LoopSummary;

// A function at one place in the tree of inlined calls. Contexts outlive attempts, so each attempt
// inlines the same calls.
typedef struct Context {
  struct Context *children;
  struct Context *sibling;
  uint32_t call_pc;
  uint16_t function;
  bool is_inlined;
  LoopSummary **loops;  // by pc
} Context;

// A call, and where its results go.
typedef struct Call {
  struct Activation *caller;  // NULL if they are the results of the outermost frame
  int slot;                   // of the function, and then of the first result
  Node *argument_count;
  int wanted;  // or LUA_MULTRET
  bool is_tail_call;
  LinkKind kind;
  Join *returns;  // NULL for the caller's next instruction
} Call;

typedef struct Activation {
  Context *context;
  struct Activation *outer;  // the one whose instruction is inlining it
  const JobFunction *function;
  const Analysis *analysis;
  Call call;
  int base;
  int vararg_count;  // negative if only the stack knows
  int depth;
  uint32_t pc;
  Join *arrivals;  // by pc
} Activation;

typedef struct Builder {
  Arena *lasting;  // for what outlives an attempt
  const Job *job;
  bool is_plain;
  Analysis **analyses;  // by function
  int inlined_length;
  int thrift;  // how often the graph has been too large

  // The current attempt.
  Arena *arena;
  uint32_t node_limit;
  State *spare_states;
  State *unreachable;
  Graph *graph;
  bool must_retry;
  WordMap rematerialised_nodes;
  State *state;
  Activation *frame;
  Loop *loop;
  uint32_t loop_first_id;  // nodes from this id on were made inside `loop`
  int loop_count;
  int loop_depth;                 // of build_loop(), in all frames
  struct CountingLoop *counting;  // see bounds.h

  // The current instruction. Its feedback may be a guess, if it has none.
  Instruction instruction;
  JobSite site;
  Join *fallback;  // if set, a failed requirement goes here and not to the interpreter
} Builder;

// At the last degree of thrift, loops are not peeled and only tiny functions are inlined.
enum { FULL_THRIFT = 2 };

static inline bool is_reachable(const Builder *b) { return b->state->block != NULL; }
static inline bool has_seen(const Builder *b, uint16_t flags) { return b->site.flags & flags; }
static inline Join *arrival_at(const Builder *b, uint32_t pc) { return &b->frame->arrivals[pc]; }
static inline Join *next_instruction(const Builder *b) { return arrival_at(b, b->frame->pc + 1); }

// The slot of a register operand.
static inline int slot_of(const Builder *b, uint16_t operand) {
  return b->frame->base + operand_index(operand);
}
