// Runs the graph symbolically, block by block; register_verify.h says what for.
//
// Where paths meet, a place keeps its value only if it has that value on all of them. A loop's
// backward edge is not known at first, so the graph is run again until no header loses anything,
// which usually takes two passes. No value can be mistaken for its own copy from an earlier
// iteration, because the edge that enters the loop does not have that copy.
#include "jit/register_verify.h"

#include "jit/register_allocation.h"

// What a place holds: a node's id plus one, or this.
enum { HOLDS_NOTHING = 0 };
typedef uint32_t Content;

// Places are numbered with the registers first, and then the spill slots.
typedef struct RegisterVerifier {
  const Graph *graph;
  const Target *target;
  int register_count;
  int place_count;
  Content **at_entry;  // by block; NULL until an edge has reached it
  bool *is_pending;    // by block; its entry has changed since it was last run
  Content now[MACHINE_REGISTER_LIMIT + SPILL_SLOT_COUNT];
} RegisterVerifier;

static Content name_of(const Node *value) { return value->id + 1; }

static Content *place_of(RegisterVerifier *v, Located value) {
  if (value.place >= 0) return &v->now[value.place];
  return &v->now[v->register_count + value.node->allocation->spill_slot];
}

// A rematerialised value needs no place.
static Content read_place(RegisterVerifier *v, Located value) {
  if (value.place != PLACE_NONE) return *place_of(v, value);
  return ir_is_rematerialised(value.node) ? name_of(value.node) : HOLDS_NOTHING;
}

// The mask may name registers that the allocator never hands out.
static void clear_registers(RegisterVerifier *v, RegisterMask registers) {
  registers &= v->target->word_registers | v->target->float_registers;
  FOR_EACH_REGISTER(each, registers) v->now[each] = HOLDS_NOTHING;
}

static bool may_be_in(const RegisterVerifier *v, Located value) {
  RegisterMask allowed =
      value.node->type == TYPE_WORD ? v->target->word_registers : v->target->float_registers;
  if (value.node->type == TYPE_VECTOR && value.place < 0) return false;
  return value.place < 0 || allowed & REGISTER_BIT(value.place);
}

// ---- Nodes ----

static bool are_in_place(RegisterVerifier *v, Node *const *values, const Place *places,
                         uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    if (values[i] && read_place(v, (Located){values[i], places[i]}) != name_of(values[i])) {
      return false;
    }
  }
  return true;
}

// The moves before a jump all read before any of them writes. Others are made one by one.
static bool run_moves(RegisterVerifier *v, const Node *node) {
  const Move *moves = node->allocation->moves.items;
  int count = node->allocation->moves.count;
  bool are_parallel = node->op == IR_JUMP;
  Content moved[COUNT_OF(v->now)];
  if (count > (int)COUNT_OF(moved)) return false;
  for (int i = 0; i < count && are_parallel; i++) moved[i] = read_place(v, moves[i].from);
  for (int i = 0; i < count; i++) {
    if (!may_be_in(v, moves[i].to)) return false;
    *place_of(v, moves[i].to) = are_parallel ? moved[i] : read_place(v, moves[i].from);
  }
  return true;
}

// A value that is ever spilled is stored as soon as it is made.
static void store_if_spilled(RegisterVerifier *v, const Node *value) {
  if (value->allocation->is_spilled) *place_of(v, (Located){value, PLACE_SPILLED}) = name_of(value);
}

static bool run_node(RegisterVerifier *v, const Node *node, const Block *block) {
  const Allocation *allocation = node->allocation;
  const FrameState *frame_state = ir_frame_state(node);
  if (!run_moves(v, node)) return false;
  if (node->op == IR_JUMP) return true;
  if (!are_in_place(v, node->inputs, allocation->inputs, node->input_count)) return false;
  if (frame_state && !are_in_place(v, frame_state->values, allocation->frame_state_values,
                                   (uint32_t)frame_state_value_count(frame_state))) {
    return false;
  }

  if (ir_properties(node) & IR_RUNS_LUA)
    memset(v->now, 0, (size_t)v->place_count * sizeof(Content));
  clear_registers(v, registers_lost_at(v->target, node, block));
  // A cold call saves the float registers only if it is told that they are in use.
  if (node->op == IR_HELPER && !allocation->has_live_floats) {
    clear_registers(v, v->target->float_registers & v->target->volatile_registers);
  }
  if (allocation->result < 0) return true;
  v->now[allocation->result] = name_of(node);
  store_if_spilled(v, node);
  return may_be_in(v, (Located){node, allocation->result});
}

// ---- Edges ----

// The moves must have put each phi's operand in the phi's place, where it now takes the phi's name.
// Returns a phi for which they have not.
static const Node *enter_phis(RegisterVerifier *v, const Block *from, const Block *to) {
  int edge = to->phis.count ? ir_predecessor_index(to, from) : 0;
  for (int i = 0; i < to->phis.count; i++) {
    const Node *phi = to->phis.items[i], *operand = phi->inputs[edge];
    Located home = {phi, phi->allocation->result};
    if (home.place == PLACE_NONE || !may_be_in(v, home)) return phi;
    if (operand->op != IR_UNDEFINED && *place_of(v, home) != name_of(operand)) return phi;
    *place_of(v, home) = name_of(phi);
  }
  for (int i = 0; i < to->phis.count; i++) store_if_spilled(v, to->phis.items[i]);
  return NULL;
}

static void merge_into(RegisterVerifier *v, const Block *block) {
  Content **entry = &v->at_entry[block->index];
  if (!*entry) {
    *entry = arena_copy(v->graph->arena, v->now, (size_t)v->place_count * sizeof(Content));
    v->is_pending[block->index] = true;
    return;
  }
  for (int place = 0; place < v->place_count; place++) {
    if ((*entry)[place] == v->now[place] || (*entry)[place] == HOLDS_NOTHING) continue;
    (*entry)[place] = HOLDS_NOTHING;
    v->is_pending[block->index] = true;
  }
}

static const Node *run_block(RegisterVerifier *v, const Block *block) {
  v->is_pending[block->index] = false;
  memcpy(v->now, v->at_entry[block->index], (size_t)v->place_count * sizeof(Content));
  for (const Node *node = block->first; node; node = node->next) {
    if (!run_node(v, node, block)) return node;
  }
  // Only a jump, which has one successor, leads to phis.
  for (int i = 0; i < 2 && block->successors[i]; i++) {
    const Node *faulty_phi = enter_phis(v, block, block->successors[i]);
    if (faulty_phi) return faulty_phi;
    merge_into(v, block->successors[i]);
  }
  return NULL;
}

// ---- The graph ----

// Most functions use few slots or none, and a block's entry need hold no more than those.
static int count_spill_slots(const Graph *graph) {
  int last = 0;
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (int k = 0; k < block->phis.count; k++) {
      last = MAXIMUM(last, block->phis.items[k]->allocation->spill_slot);
    }
    for (const Node *node = block->first; node; node = node->next) {
      last = MAXIMUM(last, node->allocation->spill_slot);
    }
  }
  return last + 1;
}

const Node *find_misallocated_node(const Graph *graph, const Target *target) {
  int count = graph->blocks.count;
  int register_count =
      MACHINE_REGISTER_LIMIT - __builtin_clzll(target->word_registers | target->float_registers);
  RegisterVerifier v = {.graph = graph,
                        .target = target,
                        .register_count = register_count,
                        .place_count = register_count + count_spill_slots(graph),
                        .at_entry = ARENA_NEW(graph->arena, Content *, count),
                        .is_pending = ARENA_NEW(graph->arena, bool, count)};
  merge_into(&v, graph->blocks.items[0]);
  for (bool has_run = true; has_run;) {
    has_run = false;
    for (int i = 0; i < count; i++) {
      if (!v.is_pending[i]) continue;
      const Node *faulty = run_block(&v, graph->blocks.items[i]);
      if (faulty) return faulty;
      has_run = true;
    }
  }
  return NULL;
}
