// The register allocator on random graphs, judged by its verifier; the verifier on allocations that
// have been damaged; and the order in which the moves on an edge are made.
#include "jit/register_allocation.h"

#include "jit/emission/emitter.h"
#include "jit/register_verify.h"
#include "support/host.h"
#include "support/random.h"

// ---- Making graphs ----

enum { VALUE_LIMIT = 4096 };

typedef struct Maker {
  Arena arena;
  Graph graph;
  Target target;
  Block *block;
  Loop *loop;
  uint64_t seed;
  // The values from `first_value` up can be used here. A call has made the others unusable.
  Node *values[VALUE_LIMIT];
  int first_value;
  int value_count;
} Maker;

static void place_block(Maker *m, Block *block, bool is_cold) {
  block->index = m->graph.blocks.count;
  block->is_cold = is_cold;
  block->loop = m->loop;
  VECTOR_PUSH(&m->arena, m->graph.blocks, block);
  m->block = block;
}

static Maker *open_maker(uint64_t seed) {
  Maker *m = calloc(1, sizeof *m);
  m->graph.arena = &m->arena;
  m->target = host_target;
  m->seed = seed;
  place_block(m, ir_new_block(&m->graph), false);
  return m;
}

static void close_maker(Maker *m) {
  arena_release(&m->arena);
  free(m);
}

static Node *rematerialised(Maker *m, IrOp op, IrType type) {
  return ir_new_node(&m->graph, op, type, 0);
}

static Node *append(Maker *m, IrOp op, IrType type, uint32_t count, Node *const *inputs) {
  Node *node = ir_new_node(&m->graph, op, type, count);
  for (uint32_t i = 0; i < count; i++) node->inputs[i] = inputs[i];
  ir_append(m->block, node);
  return node;
}

static Node *binary(Maker *m, IrOp op, Node *a, Node *b) {
  return append(m, op, ir_result_type(op), 2, (Node *[]){a, b});
}

static Node *load(Maker *m, IrType type, Node *base) {
  Node *node = append(m, IR_LOAD, type, 2, (Node *[]){base, NULL});
  node->width = 8;
  return node;
}

static Node *store(Maker *m, Node *base, Node *value) {
  Node *node = append(m, IR_STORE, TYPE_NONE, 3, (Node *[]){base, NULL, value});
  node->width = 8;
  return node;
}

// Its operands and result are all words or all floats.
static Node *call_helper(Maker *m, Node *a, Node *b) {
  Node *node = append(m, IR_HELPER, a->type, 2, (Node *[]){a, b});
  node->helper = a->type == TYPE_FLOAT ? HELPER_FLOAT_POWER : HELPER_STRING_COMPARE;
  return node;
}

// Gives `node` a frame state of one slot.
static Node *exiting(Maker *m, Node *node, Node *tag, Node *payload) {
  Node *values[] = {tag, payload, NULL};
  node->frame_state = ARENA_NEW(&m->arena, FrameState, 1);
  node->frame_state->slot_count = 1;
  node->frame_state->values = arena_copy(&m->arena, values, sizeof values);
  return node;
}

static Node *jump(Maker *m, Block *to) {
  ir_add_edge(&m->graph, m->block, to);
  return append(m, IR_JUMP, TYPE_NONE, 0, NULL);
}

static void branch(Maker *m, Node *a, Node *b, Block *successors[static 2]) {
  binary(m, IR_BRANCH, a, b);
  for (int i = 0; i < 2; i++) {
    successors[i] = ir_new_block(&m->graph);
    ir_add_edge(&m->graph, m->block, successors[i]);
  }
}

static Node *add_phi(Maker *m, Block *block, Node *first) {
  Node *phi = ir_new_node(&m->graph, IR_PHI, first->type, 2);
  phi->inputs[0] = first;
  VECTOR_PUSH(&m->arena, block->phis, phi);
  return phi;
}

static void open_loop(Maker *m, Block *header) {
  jump(m, header);
  Loop *loop = ARENA_NEW(&m->arena, Loop, 1);
  *loop = (Loop){.parent = m->loop, .header = header};
  m->loop = loop;
  place_block(m, header, m->block->is_cold);
}

// It goes round again if `a` equals `b`. Returns the jump back.
static Node *close_loop(Maker *m, Node *a, Node *b) {
  Block *ways[2];
  bool is_cold = m->block->is_cold;
  branch(m, a, b, ways);
  place_block(m, ways[0], is_cold);
  Node *back = jump(m, m->loop->header);
  m->loop->last = m->block;
  m->loop = m->loop->parent;
  place_block(m, ways[1], is_cold);
  return back;
}

static void allocate(Maker *m) {
  exiting(m, append(m, IR_EXIT, TYPE_NONE, 0, NULL), NULL, NULL);
  ir_simplify(&m->graph);
  ir_verify(&m->graph);
  assert_true(allocate_registers(&m->graph, &m->target));
}

// ---- Random graphs ----

static uint32_t below(Maker *m, uint32_t bound) { return random_below(&m->seed, bound); }
static IrType any_type(Maker *m) { return below(m, 3) ? TYPE_WORD : TYPE_FLOAT; }

static void keep(Maker *m, Node *value) {
  assert_true(m->value_count < VALUE_LIMIT);
  m->values[m->value_count++] = value;
}

// Any usable value is as likely as any other, so live ranges are long and registers are short.
static Node *pick(Maker *m, IrType type) {
  for (int tries = 0; tries < 4 && m->value_count > m->first_value; tries++) {
    Node *value = m->values[m->first_value + (int)below(m, m->value_count - m->first_value)];
    if (value->type == type) return value;
  }
  return rematerialised(m, IR_CONSTANT, type);
}

static void add_statements(Maker *m, int depth, bool may_call);

static void add_operation(Maker *m) {
  static const IrOp word_ops[] = {IR_ADD, IR_SUBTRACT, IR_MODULO, IR_SHIFT_LEFT, IR_MULTIPLY_HIGH};
  Node *a = pick(m, TYPE_WORD), *b = pick(m, TYPE_WORD), *any = pick(m, any_type(m));
  switch (below(m, 10)) {
    case 0:
    case 1:
    case 2: return keep(m, load(m, any_type(m), a));
    case 3:
    case 4: return keep(m, binary(m, word_ops[below(m, COUNT_OF(word_ops))], a, b));
    case 5: {
      Node *left = pick(m, TYPE_FLOAT), *right = pick(m, TYPE_FLOAT);
      return keep(m, binary(m, IR_FLOAT_SUBTRACT, left, right));
    }
    case 6: return keep(m, call_helper(m, any, pick(m, any->type)));
    case 7: return (void)exiting(m, binary(m, IR_GUARD, a, a), b, any);
    default: return (void)store(m, a, any);
  }
}

static void add_choice(Maker *m, int depth, bool may_call) {
  Block *arms[2], *merge = ir_new_block(&m->graph);
  bool is_cold = m->block->is_cold;
  uint32_t cold_arm = below(m, 4), phi_count = below(m, 6);
  int first_value = m->first_value, value_count = m->value_count, first_after = first_value;
  Node *tested = pick(m, TYPE_WORD);
  branch(m, tested, pick(m, TYPE_WORD), arms);
  for (uint32_t arm = 0; arm < 2; arm++) {
    place_block(m, arms[arm], is_cold || arm == cold_arm);
    add_statements(m, depth + 1, may_call);
    for (uint32_t i = 0; i < phi_count; i++) {
      if (arm == 0) {
        add_phi(m, merge, pick(m, any_type(m)));
      } else {
        merge->phis.items[i]->inputs[1] = pick(m, merge->phis.items[i]->type);
      }
    }
    jump(m, merge);
    if (m->first_value > first_value) first_after = value_count;
    m->first_value = first_value;
    m->value_count = value_count;
  }
  place_block(m, merge, is_cold);
  m->first_value = first_after;
  for (uint32_t i = 0; i < phi_count; i++) keep(m, merge->phis.items[i]);
}

static void add_loop(Maker *m, int depth, bool may_call) {
  Block *header = ir_new_block(&m->graph);
  for (uint32_t i = below(m, 10); i > 0; i--) add_phi(m, header, pick(m, any_type(m)));
  open_loop(m, header);
  m->loop->is_brief = below(m, 3) == 0;
  may_call &= below(m, 3) == 0;
  if (may_call) m->first_value = m->value_count;
  for (int i = 0; i < header->phis.count; i++) keep(m, header->phis.items[i]);
  add_statements(m, depth + 1, may_call);
  for (int i = 0; i < header->phis.count; i++) {
    header->phis.items[i]->inputs[1] = pick(m, header->phis.items[i]->type);
  }
  Node *tested = pick(m, TYPE_WORD);
  close_loop(m, tested, pick(m, TYPE_WORD));
}

static void add_statements(Maker *m, int depth, bool may_call) {
  for (uint32_t count = depth ? below(m, 10) : 50; count > 0; count--) {
    uint32_t kind = depth < 3 ? below(m, 40) : UINT32_MAX;
    if (kind < 4) {
      add_choice(m, depth, may_call);
    } else if (kind < 7) {
      add_loop(m, depth, may_call);
    } else if (kind == 7 && may_call) {
      Node *argument = pick(m, TYPE_WORD), *result = binary(m, IR_CALL_C, argument, argument);
      m->first_value = m->value_count;
      keep(m, result);
    } else {
      add_operation(m);
    }
  }
}

// Takes registers away at random, and leaves enough for the operands of any one node.
static RegisterMask some_of(Maker *m, RegisterMask registers) {
  int kept = 4 + (int)below(m, (uint32_t)__builtin_popcountll(registers) - 3);
  while (__builtin_popcountll(registers) > kept) {
    registers &= ~REGISTER_BIT(below(m, MACHINE_REGISTER_LIMIT));
  }
  return registers;
}

static void random_graphs_are_allocated_correctly(void **state) {
  (void)state;
  int spilled_count = 0, spilled_phi_count = 0, edge_move_count = 0;
  for (uint64_t seed = 1; seed <= 400; seed++) {
    Maker *m = open_maker(seed);
    m->target.word_registers = some_of(m, host_target.word_registers);
    m->target.float_registers = some_of(m, host_target.float_registers);
    add_statements(m, 0, seed % 2);
    allocate(m);
    const Node *faulty = find_misallocated_node(&m->graph, &m->target);
    if (faulty) fail_msg("node %u of graph %d is misallocated", faulty->id, (int)seed);

    for (int i = 0; i < m->graph.blocks.count; i++) {
      const Block *block = m->graph.blocks.items[i];
      for (int k = 0; k < block->phis.count; k++) {
        spilled_phi_count += block->phis.items[k]->allocation->result == PLACE_SPILLED;
      }
      spilled_count += block->first->allocation->is_spilled;
      edge_move_count += block->last->allocation->moves.count;
    }
    close_maker(m);
  }
  assert_true(spilled_count > 100 && spilled_phi_count > 100 && edge_move_count > 1000);
}

// ---- Damaged allocations ----

//   a, b = load, load;  helper()          so that both are spilled
//   f = load;  x, y = load, load
//   repeat  difference = x - y;  guard with x and y;  x, y = y, x  until difference == x
//   store f;  in a cold block, helper();  store f;  store a;  store b
typedef struct Specimen {
  Node *a, *b, *f, *x, *difference, *guard, *jump_back, *cold_call;
  Node *store_a, *store_f;
} Specimen;

static Specimen make_specimen(Maker *m) {
  Specimen s;
  Node *base = rematerialised(m, IR_BASE, TYPE_WORD);
  m->target.volatile_registers = m->target.word_registers | m->target.float_registers;
  s.a = load(m, TYPE_WORD, base);
  s.b = load(m, TYPE_WORD, base);
  call_helper(m, base, base);
  s.f = load(m, TYPE_FLOAT, base);

  Block *header = ir_new_block(&m->graph);
  s.x = add_phi(m, header, load(m, TYPE_WORD, base));
  Node *y = add_phi(m, header, load(m, TYPE_WORD, base));
  s.x->inputs[1] = y;
  y->inputs[1] = s.x;
  open_loop(m, header);
  s.difference = binary(m, IR_SUBTRACT, s.x, y);
  s.guard = exiting(m, binary(m, IR_GUARD, s.difference, s.difference), s.x, y);
  store(m, base, s.f);
  s.jump_back = close_loop(m, s.difference, s.x);

  m->block->is_cold = true;
  s.cold_call = call_helper(m, base, base);
  s.store_f = store(m, base, s.f);
  s.store_a = store(m, base, s.a);
  store(m, base, s.b);
  allocate(m);
  return s;
}

static void swap_places(Place *places) {
  Place first = places[0];
  places[0] = places[1];
  places[1] = first;
}

// Returns the node that should be blamed, or NULL once there is no other kind of damage.
static const Node *damage(const Specimen *s, int kind) {
  switch (kind) {
    case 0: swap_places(s->difference->allocation->inputs); return s->difference;
    case 1: swap_places(s->guard->allocation->frame_state_values); return s->guard;
    case 2: s->jump_back->allocation->moves.count = 0; return s->x;
    case 3: s->a->allocation->is_spilled = false; return s->store_a;
    case 4: s->b->allocation->spill_slot = s->a->allocation->spill_slot; return s->store_a;
    // As if the value had kept its register across the call.
    case 5: s->store_a->allocation->inputs[2] = s->a->allocation->result; return s->store_a;
    case 6: s->cold_call->allocation->has_live_floats = false; return s->store_f;
    case 7: s->f->allocation->result = s->a->allocation->result; return s->f;
    default: return NULL;
  }
}

static void damage_is_found(void **state) {
  (void)state;
  bool is_damaged = true;
  for (int kind = 0; is_damaged; kind++) {
    Maker *m = open_maker(0);
    Specimen specimen = make_specimen(m);
    const Node *victim = damage(&specimen, kind);
    if (find_misallocated_node(&m->graph, &m->target) != victim) fail_msg("damage %d", kind);
    is_damaged = victim != NULL;
    close_maker(m);
  }
}

// ---- Parallel moves ----

// A machine whose registers each start with their own number.
enum { MOVED_REGISTER_COUNT = 8, WAITING_REGISTER = MOVED_REGISTER_COUNT };
static Place contents[MOVED_REGISTER_COUNT + 1];
static int cycle_count;

static void make_move(Emitter *e, Move move) {
  (void)e;
  contents[move.to.place] = contents[move.from.place];
  cycle_count += move.to.place == WAITING_REGISTER;
}

static void parallel_moves_read_before_they_write(void **state) {
  (void)state;
  Maker *m = open_maker(1);
  Target target = {.waiting_register = WAITING_REGISTER, .emit_move = make_move};
  Emitter e = {.arena = &m->arena, .target = &target};
  const Node word = {.type = TYPE_WORD};
  for (int trial = 0; trial < 2000; trial++) {
    Move moves[MOVED_REGISTER_COUNT];
    for (int to = 0; to < MOVED_REGISTER_COUNT; to++) {
      contents[to] = (Place)to;
      moves[to] = (Move){{NULL, (Place)to}, {&word, (Place)below(m, MOVED_REGISTER_COUNT)}};
    }
    emit_parallel_moves(&e, moves, MOVED_REGISTER_COUNT);
    for (int to = 0; to < MOVED_REGISTER_COUNT; to++) {
      assert_int_equal(contents[to], moves[to].from.place);
    }
  }
  assert_true(cycle_count > 500);
  close_maker(m);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_graphs_are_allocated_correctly),
      cmocka_unit_test(damage_is_found),
      cmocka_unit_test(parallel_moves_read_before_they_write),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
