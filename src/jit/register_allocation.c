#include "jit/register_allocation.h"

#include <limits.h>

// What each register holds. A live value that is in none has been spilled.
typedef struct RegisterFile {
  RegisterMask used;
  const Node *values[MACHINE_REGISTER_COUNT];
} RegisterFile;

// The same for the edge of a block, with only the registers that are used, in order.
typedef struct SavedFile {
  RegisterMask used;
  const Node *values[];
} SavedFile;

typedef struct Allocator {
  Arena *arena;
  RegisterFile file;
  int position;
} Allocator;

// ---- The register file ----

static Place place_in(const RegisterFile *file, const Node *node) {
  if (!node || ir_is_rematerialised(node)) return PLACE_NONE;
  FOR_EACH_REGISTER(each, file->used) {
    if (file->values[each] == node) return (Place)each;
  }
  return PLACE_SPILLED;
}

static const SavedFile *save(const Allocator *a) {
  size_t count = 0, value_bytes = (size_t)__builtin_popcount(a->file.used) * sizeof(Node *);
  SavedFile *saved = arena_allocate(a->arena, sizeof *saved + value_bytes);
  saved->used = a->file.used;
  FOR_EACH_REGISTER(each, saved->used) saved->values[count++] = a->file.values[each];
  return saved;
}

static void restore(Allocator *a, const SavedFile *saved) {
  const Node *const *value = saved->values;
  a->file.used = saved->used;
  FOR_EACH_REGISTER(each, saved->used) a->file.values[each] = *value++;
}

static Place saved_place(const SavedFile *saved, const Node *node) {
  if (ir_is_rematerialised(node)) return PLACE_NONE;
  const Node *const *value = saved->values;
  FOR_EACH_REGISTER(each, saved->used) {
    if (*value++ == node) return (Place)each;
  }
  return PLACE_SPILLED;
}

static RegisterMask registers_for(const Node *node) {
  return node->type == TYPE_FLOAT ? FLOAT_REGISTERS : WORD_REGISTERS;
}

static RegisterMask bit_of(Place place) { return place >= 0 ? REGISTER_BIT(place) : 0; }

static Place occupy(Allocator *a, Register which, const Node *node) {
  a->file.used |= REGISTER_BIT(which);
  a->file.values[which] = node;
  return (Place)which;
}

static void release(Allocator *a, Register which) { a->file.used &= ~REGISTER_BIT(which); }

static void spill(Allocator *a, Register which) {
  a->file.values[which]->allocation->is_spilled = true;
  release(a, which);
}

static void release_dead(Allocator *a, int position) {
  FOR_EACH_REGISTER(each, a->file.used) {
    if (a->file.values[each]->allocation->end <= position) release(a, each);
  }
}

static int next_use(const Allocator *a, const Node *node) {
  Allocation *life = node->allocation;
  for (; life->next_use_index < life->uses.count; life->next_use_index++) {
    int use = life->uses.items[life->next_use_index];
    if (use > a->position) return use;
  }
  return INT_MAX;
}

// ---- Choosing ----

// The register of the phi that a value ends up in, or of a value that shares that fate.
static RegisterMask wanted_by_phi(const Node *node) {
  enum { CHAIN_LIMIT = 3 };
  const Node *phi = node->allocation->phi;
  for (int step = 0; phi && step < CHAIN_LIMIT; step++, phi = phi->allocation->phi) {
    if (phi->allocation->result >= 0) return bit_of(phi->allocation->result);
    const Node *sibling = phi->inputs[0];
    if (sibling != node && !ir_is_rematerialised(sibling) && sibling->allocation->result >= 0 &&
        !phi->allocation->phi) {
      return bit_of(sibling->allocation->result);
    }
  }
  return 0;
}

static RegisterMask narrowed(RegisterMask choices, RegisterMask preferred) {
  return choices & preferred ? choices & preferred : choices;
}

static Register best_of(RegisterMask free, const Node *node, RegisterMask hint) {
  free = narrowed(free, ~node->allocation->avoided);
  free = narrowed(free, wanted_by_phi(node));
  free = narrowed(free, hint);
  return (Register)__builtin_ctz(narrowed(free, VOLATILE_REGISTERS));
}

static Register least_needed(const Allocator *a, RegisterMask candidates) {
  Register chosen = (Register)__builtin_ctz(candidates);
  FOR_EACH_REGISTER(each, candidates) {
    if (next_use(a, a->file.values[each]) > next_use(a, a->file.values[chosen])) chosen = each;
  }
  return chosen;
}

static Place take_register(Allocator *a, const Node *node, RegisterMask hint, RegisterMask kept) {
  RegisterMask allowed = registers_for(node) & ~kept;
  if (!(allowed & ~a->file.used)) spill(a, least_needed(a, allowed));
  return occupy(a, best_of(allowed & ~a->file.used, node, hint), node);
}

static bool has_free_register(const Allocator *a, const Node *node) {
  return registers_for(node) & ~a->file.used;
}

// Whether a value is wanted sooner than some value that has a register.
static bool deserves_register(const Allocator *a, const Node *node) {
  if (has_free_register(a, node)) return true;
  return next_use(a, node) < next_use(a, a->file.values[least_needed(a, registers_for(node))]);
}

// ---- Nodes ----

static void add_move(Allocator *a, const Node *before, Located to, Located from) {
  bool stays = to.place == from.place && (to.place >= 0 || to.node == from.node);
  if (!stays) VECTOR_PUSH(a->arena, before->allocation->moves, {to, from});
}

static Place *places_of(Allocator *a, Node *const *nodes, size_t count) {
  Place *places = arena_allocate(a->arena, count);
  for (size_t i = 0; i < count; i++) places[i] = place_in(&a->file, nodes[i]);
  return places;
}

// Returns the registers that the inputs are in.
static RegisterMask load_inputs(Allocator *a, const Node *node, const Block *block) {
  RegisterMask kept = 0;
  for (uint32_t i = 0; i < node->input_count; i++)
    kept |= bit_of(place_in(&a->file, node->inputs[i]));
  for (uint32_t i = 0; i < node->input_count; i++) {
    const Node *input = node->inputs[i];
    InputNeed need = input_need(node, i);
    if (need == TAKES_ANY_PLACE || place_in(&a->file, input) != PLACE_SPILLED) continue;
    if (need == PREFERS_REGISTER &&
        (block->is_cold || next_use(a, input) == INT_MAX || !has_free_register(a, input))) {
      continue;
    }
    Place place = take_register(a, input, 0, kept);
    add_move(a, node, (Located){input, place}, (Located){input, PLACE_SPILLED});
    kept |= bit_of(place);
  }
  return kept;
}

// The node's inputs stay readable where they are, so `inputs` are not reused.
static void vacate(Allocator *a, const Node *node, RegisterMask lost, RegisterMask inputs) {
  FOR_EACH_REGISTER(each, lost & a->file.used) {
    const Node *value = a->file.values[each];
    RegisterMask free = registers_for(value) & ~(a->file.used | lost | inputs);
    if (!free || next_use(a, value) == INT_MAX) {
      spill(a, each);
      continue;
    }
    release(a, each);
    Place place = occupy(a, best_of(free, value, 0), value);
    add_move(a, node, (Located){value, place}, (Located){value, (Place)each});
  }
}

static RegisterMask hint_for(const Node *node) {
  const Place *inputs = node->allocation->inputs;
  if (natural_register(node) != RSP) return REGISTER_BIT(natural_register(node));
  if (node->input_count == 0) return 0;
  return bit_of(inputs[0]) | (ir_properties(node) & IR_COMMUTES ? bit_of(inputs[1]) : 0);
}

static void allocate_node(Allocator *a, const Node *node, const Block *block) {
  Allocation *allocation = node->allocation;
  a->position = allocation->start;
  RegisterMask inputs = load_inputs(a, node, block);
  allocation->inputs = places_of(a, node->inputs, node->input_count);
  const FrameState *frame_state = ir_frame_state(node);
  if (frame_state) {
    allocation->frame_state_values =
        places_of(a, frame_state->values, (size_t)frame_state_value_count(frame_state));
  }
  // The values of phis are read after the jump's own position.
  if (node->op == IR_JUMP) return;

  allocation->has_live_floats = a->file.used & FLOAT_REGISTERS;
  release_dead(a, a->position);
  if (ir_properties(node) & IR_RUNS_LUA) a->file.used = 0;
  vacate(a, node, registers_lost_at(node, block), inputs);
  if (node->type == TYPE_NONE || (!node->use_count && node->op != IR_ALLOCATE)) return;
  allocation->result =
      take_register(a, node, hint_for(node), ir_properties(node) & IR_SEPARATE ? inputs : 0);
}

// ---- Edges ----

static void resolve_edge(Allocator *a, const Block *from, const Block *to) {
  const SavedFile *leaving = from->allocation->at_exit, *entering = to->allocation->at_entry;
  const Node *const *values = entering->values;
  FOR_EACH_REGISTER(each, entering->used) {
    const Node *value = *values++;
    if (value->allocation->start == to->allocation->start) continue;
    add_move(a, from->last, (Located){value, (Place)each},
             (Located){value, saved_place(leaving, value)});
  }
  int edge = to->phis.count ? ir_predecessor_index(to, from) : 0;
  for (int i = 0; i < to->phis.count; i++) {
    const Node *phi = to->phis.items[i], *input = phi->inputs[edge];
    if (input->op == IR_UNDEFINED) continue;
    add_move(a, from->last, (Located){phi, phi->allocation->result},
             (Located){input, saved_place(leaving, input)});
  }
}

static bool is_invariant(const Loop *loop, const Node *node) {
  for (int i = 0; i < loop->invariants.count; i++) {
    if (loop->invariants.items[i] == node) return true;
  }
  return false;
}

// A value that lost its register in the loop would be loaded again on every jump back.
static void spill_unused_in_loop(Allocator *a, const Loop *loop) {
  FOR_EACH_REGISTER(each, a->file.used) {
    const Node *value = a->file.values[each];
    if (!is_invariant(loop, value) || value->allocation->avoided & REGISTER_BIT(each))
      spill(a, each);
  }
}

// Leaves a few registers for what the body computes.
static void load_invariants(Allocator *a, const Loop *loop) {
  enum { RESERVE = 3 };
  for (int i = 0; i < loop->invariants.count; i++) {
    const Node *value = loop->invariants.items[i];
    RegisterMask free = registers_for(value) & ~a->file.used;
    if (place_in(&a->file, value) != PLACE_SPILLED || !(free & ~value->allocation->avoided))
      continue;
    if (__builtin_popcount(free) > RESERVE) take_register(a, value, 0, 0);
  }
}

// A value that a predecessor has neither in a register nor spilled is not live there at all.
static void keep_what_all_have(Allocator *a, const Block *block) {
  for (int i = 0; i < block->predecessors.count; i++) {
    const Block *other = block->predecessors.items[i];
    if (other->index >= block->index) continue;
    FOR_EACH_REGISTER(each, a->file.used) {
      const Node *value = a->file.values[each];
      if (saved_place(other->allocation->at_exit, value) != PLACE_SPILLED) continue;
      if (!value->allocation->is_spilled || !other->is_cold) release(a, each);
    }
  }
}

static void place_phis(Allocator *a, const Block *block, const Block *primary) {
  int edge = ir_predecessor_index(block, primary);
  // First those that can stay where their value is.
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < block->phis.count; i++) {
      const Node *phi = block->phis.items[i];
      Allocation *allocation = phi->allocation;
      RegisterMask hint = bit_of(saved_place(primary->allocation->at_exit, phi->inputs[edge]));
      if (allocation->result != PLACE_NONE || (round == 0 && !(hint & ~a->file.used))) continue;
      RegisterMask phis = 0;
      for (int k = 0; k < block->phis.count; k++)
        phis |= bit_of(block->phis.items[k]->allocation->result);
      if (deserves_register(a, phi) && registers_for(phi) & ~phis) {
        allocation->result = take_register(a, phi, hint, phis);
      } else {
        allocation->result = PLACE_SPILLED;
        allocation->is_spilled = true;
      }
    }
  }
}

static const Block *primary_predecessor(const Block *block) {
  for (int i = 0; i < block->predecessors.count; i++) {
    const Block *each = block->predecessors.items[i];
    if (!each->is_cold && each->index < block->index) return each;
  }
  return block->predecessors.items[0];
}

static void enter_block(Allocator *a, const Block *block) {
  const Block *primary = primary_predecessor(block);
  a->position = block->allocation->start;
  restore(a, primary->allocation->at_exit);
  release_dead(a, a->position);
  if (primary->last->op != IR_JUMP) return;

  keep_what_all_have(a, block);
  if (block_is_loop_header(block)) spill_unused_in_loop(a, block->loop);
  place_phis(a, block, primary);
  if (block_is_loop_header(block)) load_invariants(a, block->loop);
  block->allocation->at_entry = save(a);
  for (int i = 0; i < block->predecessors.count; i++) {
    const Block *predecessor = block->predecessors.items[i];
    if (predecessor->index < block->index) resolve_edge(a, predecessor, block);
  }
}

// ---- Spill slots ----

static bool give_spill_slot(Allocation *life, int busy_until[static SPILL_SLOT_COUNT]) {
  for (int slot = 0; slot < SPILL_SLOT_COUNT && life->is_spilled; slot++) {
    if (busy_until[slot] >= life->start) continue;
    busy_until[slot] = life->end;
    life->spill_slot = (uint8_t)slot;
    return true;
  }
  return !life->is_spilled;
}

static bool give_spill_slots(const Graph *graph) {
  int busy_until[SPILL_SLOT_COUNT] = {0};
  bool has_room = true;
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (int k = 0; k < block->phis.count; k++) {
      has_room &= give_spill_slot(block->phis.items[k]->allocation, busy_until);
    }
    for (const Node *node = block->first; node; node = node->next) {
      has_room &= give_spill_slot(node->allocation, busy_until);
    }
  }
  return has_room;
}

bool allocate_registers(Graph *graph) {
  find_lives(graph);
  Allocator a = {.arena = graph->arena};
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    if (i > 0) enter_block(&a, block);
    for (const Node *node = block->first; node; node = node->next) allocate_node(&a, node, block);
    block->allocation->at_exit = save(&a);
    const Block *successor = block->successors[0];
    if (successor && successor->index <= block->index) resolve_edge(&a, block, successor);
  }
  return give_spill_slots(graph);
}
