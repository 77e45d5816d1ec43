// Register allocation: one forward scan that may split a value's life between registers and its
// spill slot, after Traub, Holloway and Smith, "Quality and Speed in Linear-scan Register
// Allocation" (1998). A value that ever loses its register is stored once, where it is made.
#pragma once

#include "jit/x64/registers.h"

// A Register, or one of these.
typedef int8_t Place;
enum { PLACE_SPILLED = -1, PLACE_NONE = -2 };

// A value, and where it is just now. A rematerialised node is in no place.
typedef struct Located {
  const Node *node;
  Place place;
} Located;

typedef struct Move {
  Located to;
  Located from;
} Move;

typedef struct Allocation {
  Place result;
  bool is_spilled;
  bool has_live_floats;  // across this node
  uint8_t spill_slot;
  Place *inputs;
  Place *frame_state_values;
  // Made one by one before the node; but before a JUMP, all at once.
  VECTOR(Move) moves;

  // The life of the value, in positions that count nodes in the graph's order.
  int start;
  int end;
  VECTOR(int) uses;  // those that want a register
  int next_use_index;
  RegisterMask avoided;  // lost at some node in its life
  const Node *phi;       // one that it flows into
  const Loop *noted_loop;
} Allocation;

typedef struct BlockAllocation {
  int start;
  int end;
  const struct SavedFile *at_entry;
  const struct SavedFile *at_exit;
} BlockAllocation;

// Gives every node and block its Allocation, with lives and no places.
void find_lives(Graph *graph);

// False if there are too few spill slots.
bool allocate_registers(Graph *graph);
