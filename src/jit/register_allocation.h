// Register allocation decides where each value is at each node: in a register, or *spilled* to a
// slot of the machine frame. It is one forward scan that may move a value between the two, after
// Traub, Holloway and Smith, "Quality and Speed in Linear-scan Register Allocation" (1998).
//
// A value that ever loses its register is stored once, where it is made. So losing a register takes
// no instruction, and a value that is in no register is always in its spill slot.
#pragma once

#include "jit/target.h"

// A node at which a value is wanted in a register.
typedef struct RegisterUse {
  int position;
  struct RegisterUse *next;
} RegisterUse;

// What the allocator knows about a node. A rematerialised node has none.
typedef struct Allocation {
  // The outcome, which the emitter reads.
  Place result;
  bool is_spilled;       // the result is to be stored in `spill_slot`
  bool has_live_floats;  // some float register is in use at this node
  uint8_t spill_slot;

  // The *live range* of the value, in positions, which count nodes in the graph's order.
  int start;
  int end;
  int first_loss;          // the index of the first RegisterLoss after `start`
  RegisterUse *uses;       // in order; the scan drops those that it has passed
  RegisterUse *last_use;   // the end of that list
  const Node *phi;         // one that it flows into
  const Loop *noted_loop;  // the last whose invariants it was added to

  // The rest of the outcome. Moves come before the node, one by one; but before a JUMP, all at
  // once.
  VECTOR(Move) moves;
  Place *frame_state_values;
  Place inputs[];
} Allocation;

// Which value each register holds.
typedef struct RegisterFile {
  RegisterMask used;
  const Node *const *values;  // by register; only those that are used mean anything
} RegisterFile;

typedef struct BlockAllocation {
  int start;  // the position of its phis
  int end;    // that of its last node
  RegisterFile at_entry;
  RegisterFile at_exit;
} BlockAllocation;

// A node that overwrites registers besides its result.
typedef struct RegisterLoss {
  int position;
  RegisterMask registers;
} RegisterLoss;

// Gives every node and block its allocation, with live ranges but no places yet. Returns the losses
// in order, ending with one that is past every position.
const RegisterLoss *find_live_ranges(Graph *graph, const Target *target);

// False if there are too few spill slots.
bool allocate_registers(Graph *graph, const Target *target);
