// Emission turns a graph that has its registers into an Output. The files of this folder do what is
// the same for every processor: they order the blocks, order the moves between them, and describe
// the exits. For each instruction they call the target, which calls back what is declared here.
//
// The code is laid out as: hot blocks, cold blocks, the target's slow paths, exit stubs, literals.
#pragma once

#include "base/word_map.h"
#include "jit/job.h"
#include "jit/register_allocation.h"

// False if the exits need more constants than a Location can name.
bool emit_machine_code(const Job *job, const Graph *graph, const Target *target, Output *output);

// Where instructions are written.
typedef struct Assembler {
  Arena *arena;
  Output *output;
  bool is_far;  // the code is longer than the target's `near_reach_bytes`
} Assembler;

// A place in the code, which instructions may refer to before it is known. All zeros is a label
// that is not yet bound to a place.
typedef struct Label {
  bool is_bound;
  uint32_t position;  // until it is bound, the target keeps track of its references with this
} Label;

typedef struct Emitter Emitter;

// The rare part of one node's instructions, which is put after all the blocks and jumps back to
// `resume`. It is for a processor's own troubles; those of the VM are cold blocks.
typedef struct SlowPath {
  const Node *node;  // or NULL, if it serves no one node
  void (*emit)(Emitter *e, struct SlowPath *slow_path);
  Label start;
  Label resume;
  bool never_resumes;  // `emit` ends with a jump of its own
  uint32_t field;      // whatever the target wants to tell `emit`
} SlowPath;

// The few instructions that an exit jumps to. Only a POLL's can come back, to `resume`. The jump
// that does so takes the room of another stub.
typedef struct ExitStub {
  Label start;
  Label resume;
  bool can_resume;
} ExitStub;

// Eight bytes of data, for a constant that no instruction can hold. It is the sum of both parts.
typedef struct Literal {
  uint64_t bits;
  Symbol symbol;
  Label label;
} Literal;

struct Emitter {
  Assembler *a;
  Arena *arena;
  const Target *target;
  const Job *job;
  const Graph *graph;
  const Block *block;   // the one that is being emitted
  ExitStub *unwritten;  // of the latest UNWRITTEN node, for the call that follows it
  VECTOR(SlowPath *) slow_paths;
  VECTOR(ExitStub *) stubs;
  VECTOR(Literal *) literals;
  WordMap shared_literals;
  WordMap exit_constants;
};

static inline Located input_of(const Node *node, int index) {
  return (Located){node->inputs[index], node->allocation->inputs[index]};
}

// Has `emit` called after the blocks, between the binding of `start` and a jump to `resume`.
SlowPath *emitter_add_slow_path(Emitter *e, const Node *node, void (*emit)(Emitter *, SlowPath *));

// Adds a literal to the emitter's. The second gives an equal one instead, if it has made any.
Literal *emitter_add_literal(Emitter *e, uint64_t bits, Symbol symbol);
Literal *emitter_share_literal(Emitter *e, uint64_t bits, Symbol symbol);

// Describes the node's exit in the output, and returns its stub.
ExitStub *emitter_add_exit(Emitter *e, const Node *node);

// Makes the moves as if all were read before any is written.
void emit_parallel_moves(Emitter *e, const Move *moves, int count);
