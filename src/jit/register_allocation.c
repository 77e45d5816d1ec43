// The scan itself. It goes through the blocks in the graph's order with a register file, which says
// what each register holds. A block starts with the file that its *primary* predecessor ended with:
// the first that is hot. The other predecessors get moves that make their files agree with it, so
// it is the cold paths that pay.
#include "jit/register_allocation.h"

#include <limits.h>

typedef struct Allocator {
  Arena *arena;
  const Target *target;
  const RegisterLoss *losses;
  RegisterMask word_registers;  // those of the target's that this graph may have
  const Block *block;
  int position;
  // Most blocks put nothing in a register, so files share their values until one does. Those that
  // are being changed are in `own_values`, and all others are immutable.
  RegisterFile file;
  const Node *own_values[MACHINE_REGISTER_LIMIT];
} Allocator;

// ---- The register file ----

static RegisterMask bit_of(Place place) { return place >= 0 ? REGISTER_BIT(place) : 0; }
static Place lowest_of(RegisterMask registers) { return (Place)__builtin_ctzll(registers); }

static ALWAYS_INLINE bool holds(RegisterFile file, Place place, const Node *value) {
  return place >= 0 && file.used >> place & 1 && file.values[place] == value;
}

static Place search(RegisterFile file, const Node *value) {
  FOR_EACH_REGISTER(each, file.used) {
    if (file.values[each] == value) return (Place)each;
  }
  return PLACE_SPILLED;
}

// Most values never leave the register that they were made in.
static ALWAYS_INLINE Place place_in(RegisterFile file, const Node *value) {
  if (!value || !value->allocation) return PLACE_NONE;
  Place first = value->allocation->result;
  return LIKELY(holds(file, first, value)) ? first : search(file, value);
}

static size_t values_size_bytes(RegisterFile file) {
  return file.used ? (size_t)(MACHINE_REGISTER_LIMIT - __builtin_clzll(file.used)) * sizeof(Node *)
                   : 0;
}

static RegisterFile save_file(Allocator *a) {
  if (a->file.values == a->own_values) {
    a->file.values = arena_copy(a->arena, a->own_values, values_size_bytes(a->file));
  }
  return a->file;
}

static Place occupy(Allocator *a, Place which, const Node *value) {
  if (a->file.values != a->own_values) {
    memcpy(a->own_values, a->file.values, values_size_bytes(a->file));
    a->file.values = a->own_values;
  }
  a->file.used |= REGISTER_BIT(which);
  a->own_values[which] = value;
  return which;
}

static void release(Allocator *a, RegisterMask registers) { a->file.used &= ~registers; }

static void spill(Allocator *a, Place which) {
  assert(a->file.values[which]->type != TYPE_VECTOR);
  a->file.values[which]->allocation->is_spilled = true;
  release(a, REGISTER_BIT(which));
}

// ---- Choosing ----

static RegisterMask registers_for(const Allocator *a, const Node *value) {
  return value->type == TYPE_WORD ? a->word_registers : a->target->float_registers;
}

static RegisterMask free_registers_for(const Allocator *a, const Node *value) {
  return registers_for(a, value) & ~a->file.used;
}

// The next position that wants the value in a register, or INT_MAX.
static int next_use(const Allocator *a, const Node *value) {
  Allocation *range = value->allocation;
  while (range->uses && range->uses->position <= a->position) range->uses = range->uses->next;
  return range->uses ? range->uses->position : INT_MAX;
}

// The registers that some node will overwrite while the value is live.
static RegisterMask lost_during(const Allocator *a, const Node *value) {
  enum { LOOKAHEAD = 16 };
  const Allocation *range = value->allocation;
  const RegisterLoss *losses = a->losses + range->first_loss;
  RegisterMask lost = 0;
  for (int i = 0; i < LOOKAHEAD && losses[i].position < range->end; i++)
    lost |= losses[i].registers;
  return lost;
}

// The register of the phi that a value ends up in. If that has none yet, it will probably take the
// register of its first operand.
static RegisterMask wanted_by_phi(const Node *value) {
  enum { CHAIN_LIMIT = 3 };
  const Node *phi = value->allocation->phi;
  for (int step = 0; phi && step < CHAIN_LIMIT; step++, phi = phi->allocation->phi) {
    if (phi->allocation->result >= 0) return bit_of(phi->allocation->result);
    const Node *sibling = phi->inputs[0];
    if (sibling != value && sibling->allocation && sibling->allocation->result >= 0 &&
        !phi->allocation->phi) {
      return bit_of(sibling->allocation->result);
    }
  }
  return 0;
}

static RegisterMask narrowed(RegisterMask choices, RegisterMask preferred) {
  return choices & preferred ? choices & preferred : choices;
}

// The preferences are in the order of what they save. The last leaves the registers that survive
// calls to the values that need them.
static Place best_of(const Allocator *a, RegisterMask free, const Node *value, RegisterMask hint) {
  free = narrowed(free, ~lost_during(a, value));
  if (value->allocation->phi) {
    free = narrowed(free, wanted_by_phi(value));
    free = narrowed(free, ~lost_during(a, value->allocation->phi));
  }
  free = narrowed(free, hint);
  return lowest_of(narrowed(free, a->target->volatile_registers));
}

// The candidate whose value is wanted latest. There is always one, since a target has more
// registers than a node has operands that want one, and than there are vectors.
static Place least_needed(const Allocator *a, RegisterMask candidates) {
  assert(candidates);
  Place chosen = lowest_of(candidates);
  int furthest = 0;
  FOR_EACH_REGISTER(each, candidates) {
    int use = next_use(a, a->file.values[each]);
    if (use <= furthest || a->file.values[each]->type == TYPE_VECTOR) continue;
    furthest = use;
    chosen = (Place)each;
  }
  return chosen;
}

// A value that is spilled for the first time gains a store where it is made, which may be on the
// hot path. So a cold block takes its registers from values that have that store already.
static RegisterMask cheapest_to_spill(const Allocator *a, RegisterMask candidates) {
  RegisterMask stored = 0;
  FOR_EACH_REGISTER(each, a->block->is_cold ? candidates : 0) {
    if (a->file.values[each]->allocation->is_spilled) stored |= REGISTER_BIT(each);
  }
  return narrowed(candidates, stored);
}

// Spills another value if it must, but none that is in a `kept` register.
static Place take_register(Allocator *a, const Node *value, RegisterMask hint, RegisterMask kept) {
  RegisterMask allowed = registers_for(a, value) & ~kept;
  if (!(allowed & ~a->file.used)) spill(a, least_needed(a, cheapest_to_spill(a, allowed)));
  return occupy(a, best_of(a, allowed & ~a->file.used, value, hint), value);
}

// ---- Nodes ----

static void add_move(Allocator *a, const Node *before, Located to, Located from) {
  bool stays = to.place == from.place && (to.place >= 0 || to.node == from.node);
  if (!stays) VECTOR_PUSH(a->arena, before->allocation->moves, {to, from});
}

// Where the values that a node reads are.
typedef struct Reads {
  RegisterMask registers;
  RegisterMask dying;  // those of the registers that no later node reads
  bool has_spilled;
} Reads;

static ALWAYS_INLINE Reads locate(const Allocator *a, Node *const *values, size_t count,
                                  Place *places) {
  RegisterFile file = a->file;
  Reads reads = {0};
  for (size_t i = 0; i < count; i++) {
    const Node *value = values[i];
    Place place = place_in(file, value);
    places[i] = place;
    if (place >= 0) {
      reads.registers |= REGISTER_BIT(place);
      if (value->allocation->end <= a->position) reads.dying |= REGISTER_BIT(place);
    } else if (place == PLACE_SPILLED) {
      reads.has_spilled = true;
    }
  }
  return reads;
}

static bool is_worth_loading(const Allocator *a, const Node *value, InputNeed need) {
  if (need == TAKES_ANY_PLACE) return false;
  bool has_room = free_registers_for(a, value);
  if (a->block->is_cold) return need == WANTS_REGISTER && has_room;
  return need == WANTS_REGISTER || (has_room && next_use(a, value) != INT_MAX);
}

static Reads load_spilled_inputs(Allocator *a, const Node *node, RegisterMask kept) {
  for (uint32_t i = 0; i < node->input_count; i++) {
    const Node *input = node->inputs[i];
    if (place_in(a->file, input) != PLACE_SPILLED) continue;
    if (!is_worth_loading(a, input, a->target->input_need(node, i))) continue;
    Place place = take_register(a, input, 0, kept);
    add_move(a, node, (Located){input, place}, (Located){input, PLACE_SPILLED});
    kept |= bit_of(place);
  }
  return locate(a, node->inputs, node->input_count, node->allocation->inputs);
}

// Returns the registers whose values die with it.
static RegisterMask locate_frame_state(const Allocator *a, const Node *node) {
  size_t count = (size_t)frame_state_value_count(node->frame_state);
  Place *places = node->allocation->frame_state_values = arena_allocate(a->arena, count);
  RegisterMask dying = locate(a, node->frame_state->values, count, places).dying;
  // A callback takes this exit from deep inside C, which has the registers.
  for (size_t i = 0; node->op == IR_CALL_FOREIGN && i < count; i++) {
    if (places[i] < 0) continue;
    node->frame_state->values[i]->allocation->is_spilled = true;
    places[i] = PLACE_SPILLED;
  }
  return dying;
}

// Gets the live values out of the registers that `node` will overwrite. The moves come before the
// node, so they must leave its `inputs` alone.
static void vacate(Allocator *a, const Node *node, RegisterMask lost, RegisterMask inputs) {
  FOR_EACH_REGISTER(each, lost & a->file.used) {
    const Node *value = a->file.values[each];
    RegisterMask free = free_registers_for(a, value) & ~(lost | inputs);
    if (!free || next_use(a, value) == INT_MAX) {
      spill(a, (Place)each);
      continue;
    }
    release(a, REGISTER_BIT(each));
    Place place = occupy(a, best_of(a, free, value, 0), value);
    add_move(a, node, (Located){value, place}, (Located){value, (Place)each});
  }
}

static RegisterMask hint_for(const Allocator *a, const Node *node) {
  const Place *inputs = node->allocation->inputs;
  RegisterMask preferred = a->target->preferred_for_result(node);
  if (preferred || node->input_count == 0) return preferred;
  return bit_of(inputs[0]) | (ir_properties(node) & IR_COMMUTES ? bit_of(inputs[1]) : 0);
}

// `loss` is the next one that the scan will meet.
static void allocate_node(Allocator *a, const Node *node, const RegisterLoss *loss) {
  Allocation *allocation = node->allocation;
  a->position = allocation->start;
  Reads reads = locate(a, node->inputs, node->input_count, allocation->inputs);
  if (reads.has_spilled) reads = load_spilled_inputs(a, node, reads.registers);
  if (ir_frame_state(node)) reads.dying |= locate_frame_state(a, node);
  allocation->has_live_floats = a->file.used & a->target->float_registers;

  release(a, ir_properties(node) & IR_RUNS_LUA ? a->file.used : reads.dying);
  if (loss->position == a->position) vacate(a, node, loss->registers, reads.registers);
  if (node->type == TYPE_NONE || !node->use_count) return;
  allocation->result = take_register(a, node, hint_for(a, node), 0);
  if (allocation->end == allocation->start) release(a, bit_of(allocation->result));
}

// ---- Edges ----

// Adds the moves that turn the file at the end of `from` into that at the start of `to`.
static void resolve_edge(Allocator *a, const Block *from, const Block *to) {
  RegisterFile leaving = from->allocation->at_exit, entering = to->allocation->at_entry;
  FOR_EACH_REGISTER(
      each, entering.values == leaving.values ? entering.used & ~leaving.used : entering.used) {
    const Node *value = entering.values[each];
    bool is_phi_here = value->allocation->start == to->allocation->start;
    if (is_phi_here || holds(leaving, (Place)each, value)) continue;
    add_move(a, from->last, (Located){value, (Place)each},
             (Located){value, search(leaving, value)});
  }
  int edge = to->phis.count ? ir_predecessor_index(to, from) : 0;
  for (int i = 0; i < to->phis.count; i++) {
    const Node *phi = to->phis.items[i], *input = phi->inputs[edge];
    if (input->op == IR_UNDEFINED) continue;
    add_move(a, from->last, (Located){phi, phi->allocation->result},
             (Located){input, place_in(leaving, input)});
  }
}

static bool is_invariant(const Loop *loop, const Node *value) {
  for (int i = 0; i < loop->invariants.count; i++) {
    if (loop->invariants.items[i] == value) return true;
  }
  return false;
}

// A value that lost its register in the loop would be loaded again on every jump back. So those
// that the loop does not use, or must move, give their registers up before it.
static void spill_unused_in_loop(Allocator *a, const Loop *loop) {
  FOR_EACH_REGISTER(each, a->file.used) {
    const Node *value = a->file.values[each];
    if (!is_invariant(loop, value) || lost_during(a, value) & REGISTER_BIT(each)) {
      spill(a, (Place)each);
    }
  }
}

// Loads the spilled invariants before the loop, but leaves a few registers for what it computes.
static void load_invariants(Allocator *a, const Loop *loop) {
  enum { RESERVE = 3 };
  for (int i = 0; i < loop->invariants.count; i++) {
    const Node *value = loop->invariants.items[i];
    RegisterMask free = free_registers_for(a, value);
    if (place_in(a->file, value) != PLACE_SPILLED || !(free & ~lost_during(a, value))) continue;
    if (__builtin_popcountll(free) > RESERVE) take_register(a, value, 0, 0);
  }
}

// Releases the registers whose values `other`, another predecessor, has in none. If such a value
// is not spilled either, it is not live here at all. One that a cold predecessor has spilled keeps
// its register, and that predecessor loads it again.
static void keep_shared_values(Allocator *a, const Block *other) {
  RegisterFile theirs = other->allocation->at_exit;
  FOR_EACH_REGISTER(each,
                    theirs.values == a->file.values ? a->file.used & ~theirs.used : a->file.used) {
    const Node *value = a->file.values[each];
    if (holds(theirs, (Place)each, value) || search(theirs, value) != PLACE_SPILLED) continue;
    if (!value->allocation->is_spilled || !other->is_cold) release(a, REGISTER_BIT(each));
  }
}

// Whether a value is wanted sooner than some value that has a register.
static bool deserves_register(const Allocator *a, const Node *value) {
  if (free_registers_for(a, value) || value->type == TYPE_VECTOR) return true;
  return next_use(a, value) < next_use(a, a->file.values[least_needed(a, registers_for(a, value))]);
}

static void place_phis(Allocator *a, const Block *block, const Block *primary) {
  int edge = ir_predecessor_index(block, primary);
  RegisterMask placed = 0;
  // The first round is for the phis that can stay where their operand is.
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < block->phis.count; i++) {
      const Node *phi = block->phis.items[i];
      Allocation *allocation = phi->allocation;
      if (allocation->result != PLACE_NONE) continue;
      RegisterMask hint = bit_of(place_in(primary->allocation->at_exit, phi->inputs[edge]));
      if (round == 0 && !(hint & ~a->file.used)) continue;
      if (deserves_register(a, phi) && registers_for(a, phi) & ~placed) {
        allocation->result = take_register(a, phi, hint, placed);
        placed |= bit_of(allocation->result);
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

// Settles the file of a block that is reached by jumps, and adds moves to those that come before
// it.
static void merge_files(Allocator *a, const Block *block, const Block *primary) {
  for (int i = 0; i < block->predecessors.count; i++) {
    const Block *other = block->predecessors.items[i];
    if (other != primary && other->index < block->index) keep_shared_values(a, other);
  }
  bool starts_long_loop = block_is_loop_header(block) && !block->loop->is_brief;
  if (starts_long_loop) spill_unused_in_loop(a, block->loop);
  if (block->phis.count) place_phis(a, block, primary);
  if (starts_long_loop) load_invariants(a, block->loop);
  block->allocation->at_entry = save_file(a);
  for (int i = 0; i < block->predecessors.count; i++) {
    const Block *predecessor = block->predecessors.items[i];
    if (predecessor->index < block->index) resolve_edge(a, predecessor, block);
  }
}

static void enter_block(Allocator *a, const Block *block) {
  const Block *primary = primary_predecessor(block);
  RegisterFile file = primary->allocation->at_exit;
  int position = block->allocation->start;
  FOR_EACH_REGISTER(each, file.used) {
    if (file.values[each]->allocation->end <= position) file.used &= ~REGISTER_BIT(each);
  }
  a->file = file;
  a->position = position;
  if (primary->last->op == IR_JUMP) merge_files(a, block, primary);
}

// ---- Spill slots ----

// `busy_until` has the end of the last live range that each slot was given to.
static bool give_spill_slot(Allocation *range, int busy_until[static SPILL_SLOT_COUNT]) {
  for (int slot = 0; slot < SPILL_SLOT_COUNT; slot++) {
    if (busy_until[slot] >= range->start) continue;
    busy_until[slot] = range->end;
    range->spill_slot = (uint8_t)slot;
    return true;
  }
  return false;
}

static bool give_spill_slots(const Graph *graph) {
  int busy_until[SPILL_SLOT_COUNT] = {0};
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (int k = 0; k < block->phis.count; k++) {
      Allocation *range = block->phis.items[k]->allocation;
      if (range->is_spilled && !give_spill_slot(range, busy_until)) return false;
    }
    for (const Node *node = block->first; node != block->last; node = node->next) {
      if (node->allocation->is_spilled && !give_spill_slot(node->allocation, busy_until)) {
        return false;
      }
    }
  }
  return true;
}

bool allocate_registers(Graph *graph, const Target *target) {
  Allocator a = {graph->arena, target, find_live_ranges(graph, target)};
  a.word_registers = target->word_registers;
  if (graph->keeps_frame_pointer) a.word_registers &= ~target->frame_pointer_register;
  a.file.values = a.own_values;
  const RegisterLoss *loss = a.losses;
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = a.block = graph->blocks.items[i];
    if (i > 0) enter_block(&a, block);
    // A jump has no operands. Its moves come from resolve_edge().
    for (const Node *node = block->first; node && node->op != IR_JUMP; node = node->next) {
      allocate_node(&a, node, loss);
      loss = a.losses + node->allocation->first_loss;
    }
    block->allocation->at_exit = save_file(&a);
    const Block *successor = block->successors[0];
    if (successor && successor->index <= block->index) resolve_edge(&a, block, successor);
  }
  return give_spill_slots(graph);
}
