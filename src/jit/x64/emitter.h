// What the files that turn nodes into instructions share.
#pragma once

#include "base/word_map.h"
#include "jit/job.h"
#include "jit/register_allocation.h"
#include "jit/x64/conventions.h"

typedef struct Emitter Emitter;

// The rare part of a node, which is put after all blocks.
typedef struct SlowPath {
  const Node *node;
  void (*emit)(Emitter *e, struct SlowPath *slow_path);
  Label start;
  Label resume;
  uint32_t field;  // a position that `emit` needs
} SlowPath;

typedef struct FloatConstant {
  uint64_t bits;
  Label label;
} FloatConstant;

struct Emitter {
  Assembler *a;
  Arena *arena;
  const Job *job;
  const Graph *graph;
  const Block *block;
  VECTOR(SlowPath *) slow_paths;
  VECTOR(SlowPath *) stubs;  // one for each Exit
  VECTOR(FloatConstant *) floats;
  WordMap float_indexes;
  WordMap exit_constants;
};

// ---- operands.c ----

static inline Located input_of(const Node *node, int index) {
  return (Located){node->inputs[index], node->allocation->inputs[index]};
}
static inline Register result_of(const Node *node) { return (Register)node->allocation->result; }

// Whether it is a constant that an instruction can hold.
bool is_immediate(Located value);

void load_into(Emitter *e, Register which, Located value);

// The register that has the value, which is `scratch` if it had none.
Register register_of(Emitter *e, Located value, Register scratch);

// The same, but the value may stay in memory.
X64Operand operand_of(Emitter *e, Located value, Register scratch);

// The memory that a node addresses. It may use SCRATCH.
X64Operand address_of(Emitter *e, const Node *node, Located base, Located index);

// It may use OTHER_SCRATCH.
void store_value(Emitter *e, X64Operand to, int width, Located value);

// `instruction` with `value` on the right. It may use OTHER_SCRATCH.
void apply_to(Emitter *e, X64Instruction instruction, Register which, Located value);

// Moves a result from where it arose, if it is used.
void take_result(Emitter *e, const Node *node, Register from);

void emit_move(Emitter *e, Move move);

// As if all were read before any is written.
void emit_parallel_moves(Emitter *e, const Move *moves, int count);

SlowPath *add_slow_path(Emitter *e, const Node *node, void (*emit)(Emitter *, SlowPath *));

// ---- arithmetic.c ----

void emit_arithmetic(Emitter *e, const Node *node);

// Jumps if the comparison of a GUARD or BRANCH gives `outcome`.
void emit_conditional_jump(Emitter *e, const Node *node, bool outcome, Label *label);

// ---- objects.c ----

void emit_object_node(Emitter *e, const Node *node);

// ---- transfers.c ----

void emit_transfer(Emitter *e, const Node *node);

// Around a call of C that keeps every register. Between them, an argument is loaded from the saved
// copy of its register; afterwards a result is in SCRATCH, OTHER_SCRATCH or FLOAT_SCRATCH.
void save_registers(Emitter *e, const Node *node);
void load_saved(Emitter *e, Register which, Located value);
void call_and_restore(Emitter *e, const Node *node, Helper helper);

// ---- exits.c ----

// Describes the node's exit, and returns its stub.
SlowPath *add_exit(Emitter *e, const Node *node);

void emit_exit_stubs(Emitter *e);
