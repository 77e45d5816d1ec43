// The boundary between the compiler and a processor. A *target* is a back end: it says which
// registers there are, turns each node of a lowered graph into instructions, and patches them when
// they are linked. Nothing outside a target's folders knows a register's name or an encoding.
//
// docs/internals/back-ends.md explains the whole, and how to add one.
#pragma once

#include "jit/ir.h"

// ---- Registers ----

// A target numbers its registers from 0 to below MACHINE_REGISTER_LIMIT, in any way that it likes.
// A mask has a bit for each.
typedef uint64_t RegisterMask;
static_assert(MACHINE_REGISTER_LIMIT == 8 * sizeof(RegisterMask), "an exit can name any register");

#define REGISTER_BIT(which) ((RegisterMask)1 << (which))

// Declares `which`, and runs the statement that follows for each register, lowest first.
#define FOR_EACH_REGISTER(which, mask)                                              \
  for (RegisterMask which##_rest = (mask), which;                                   \
       which##_rest && (which = (RegisterMask)__builtin_ctzll(which##_rest), true); \
       which##_rest &= which##_rest - 1)

// Where a value is: the number of a register, or one of these.
typedef int8_t Place;
enum {
  PLACE_SPILLED = -1,  // in its spill slot
  PLACE_NONE = -2,     // nowhere, because it is rematerialised or absent
};

// A value, and where it is just now.
typedef struct Located {
  const Node *node;
  Place place;
} Located;

typedef struct Move {
  Located to;
  Located from;
} Move;

// How much a node gains from having an operand in a register. It is advice: a target keeps scratch
// registers of its own, and must accept any operand in any place.
typedef enum {
  WANTS_REGISTER,    // it is worth spilling another value for
  PREFERS_REGISTER,  // it is worth a free register, if the value will be used again
  TAKES_ANY_PLACE,   // it is copied to a fixed place anyway
} InputNeed;

// ---- Reaching the library ----

// The code space may be any distance from the library, so compiled code reaches each routine and
// helper through a *veneer* in the head of its own piece: a jump to the address that follows it.
typedef struct Veneer {
  uint8_t jump[8];
  uint64_t address;
} Veneer;

// ---- The interface ----

struct Assembler;
struct Emitter;
struct Label;

typedef struct Target {
  // The registers that the allocator may hand out, and those of them that a C function may change.
  RegisterMask word_registers;
  RegisterMask float_registers;
  RegisterMask volatile_registers;
  // The one among them that a job which `keeps_frame_pointer` goes without, or 0.
  RegisterMask frame_pointer_register;
  // Scratch registers, in which a value can wait while other moves are made: the first for a word
  // or a float, and the second for a vector.
  Place waiting_register;
  Place waiting_vector_register;

  // What the processor that is running has. A job says which of that its code may use.
  ProcessorFeatures (*find_features)(void);
  // How many lanes a vector has, in code that may use these: 2 or 4, or 0 for no vectors.
  int (*lane_count)(ProcessorFeatures features);

  // Merges nodes that one instruction can do, and records that in their `form`. It runs after
  // lowering and before register allocation.
  void (*select_instructions)(Graph *graph);
  // The allocatable registers that a pure node overwrites, besides its result. Its operands may be
  // in them. Any other node that is not a call must make do with scratch registers.
  RegisterMask (*registers_lost_at)(const Node *node);
  // Where its result would save a move, or 0 to have it where its first operand was. The result may
  // share a register with any operand that dies there.
  RegisterMask (*preferred_for_result)(const Node *node);
  InputNeed (*input_need)(const Node *node, uint32_t index);

  // For every node but the composite ones and PHI, GUARD, POLL, EXIT, JUMP and BRANCH.
  void (*emit_node)(struct Emitter *e, const Node *node);
  void (*emit_move)(struct Emitter *e, Move move);
  void (*emit_jump)(struct Emitter *e, struct Label *label);
  // Jumps if the comparison of a GUARD or BRANCH gives `outcome`.
  void (*emit_branch)(struct Emitter *e, const Node *node, bool outcome, struct Label *label);
  // Jumps if an interrupt is pending, or with `is_pending` false, if none is.
  void (*emit_poll)(struct Emitter *e, bool is_pending, struct Label *label);
  // Writes what follows the code: the stubs of the exits, and the literals.
  void (*emit_tail)(struct Emitter *e);
  void (*bind)(struct Assembler *a, struct Label *label);
  // Pads with instructions that do nothing.
  void (*align)(struct Assembler *a, uint32_t alignment);
  uint32_t loop_alignment;
  // Code of this length or more is emitted again, by an assembler that `is_far`.
  uint32_t near_reach_bytes;
  // The stubs are all this long, and each ends in a call, so its return address says which it is.
  uint32_t exit_stub_bytes;
  uint32_t exit_lead_bytes;  // of what they have in common, which is just before the first

  // By each of its own kinds of patch, how many bytes of code that changes; 0 for any other kind.
  uint8_t patch_bytes[PATCH_KIND_LIMIT];
  // Makes one: puts a symbol's value into `field`, which will be at `field_offset` in the code
  // space.
  void (*patch)(uint8_t *field, unsigned kind, uint64_t value, uint32_t field_offset);
  Veneer veneer;  // with no address yet
  // Whether a core may run instructions that it fetched before another core replaced them.
  bool needs_cores_synchronised;

  // Where a C function leaves its result.
  Place word_result_register;
  Place float_result_register;

  // What Capstone calls this processor, for --dump=code.
  int capstone_architecture;
  int capstone_mode;
} Target;

// The target that this process runs on. The folder that CMake has chosen defines it.
extern const Target host_target;

// A helper in a cold block is called with every register saved, so that the hot path need not make
// room for it.
static inline RegisterMask registers_lost_at(const Target *target, const Node *node,
                                             const Block *block) {
  if (node->op == IR_HELPER) return block->is_cold ? 0 : target->volatile_registers;
  if (node->op == IR_CALL_TYPED || node->op == IR_CALL_FOREIGN) return target->volatile_registers;
  return ir_properties(node) & IR_PURE ? target->registers_lost_at(node) : 0;
}
