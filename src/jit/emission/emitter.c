// What a target can ask of the emitter while it writes a node's instructions: room after the blocks
// for a slow path or a literal, and an order for moves that must seem to happen at once.
#include "jit/emission/emitter.h"

SlowPath *emitter_add_slow_path(Emitter *e, const Node *node, void (*emit)(Emitter *, SlowPath *)) {
  SlowPath *slow_path = ARENA_NEW(e->arena, SlowPath, 1);
  slow_path->node = node;
  slow_path->emit = emit;
  VECTOR_PUSH(e->arena, e->slow_paths, slow_path);
  return slow_path;
}

Literal *emitter_add_literal(Emitter *e, uint64_t bits, Symbol symbol) {
  Literal *literal = arena_copy(e->arena, &(Literal){bits, symbol}, sizeof *literal);
  VECTOR_PUSH(e->arena, e->literals, literal);
  return literal;
}

Literal *emitter_share_literal(Emitter *e, uint64_t bits, Symbol symbol) {
  uintptr_t *shared = word_map_place(e->arena, &e->shared_literals, bits, symbol_number(symbol));
  if (!*shared) *shared = (uintptr_t)emitter_add_literal(e, bits, symbol);
  return (Literal *)*shared;
}

// ---- Parallel moves ----

static bool are_in_one_place(Located a, Located b) {
  if (a.place != b.place || a.place == PLACE_NONE) return false;
  return a.place >= 0 || a.node->allocation->spill_slot == b.node->allocation->spill_slot;
}

static bool is_read_by_others(const Move *moves, int count, int index) {
  for (int i = 0; i < count; i++) {
    if (i != index && are_in_one_place(moves[i].from, moves[index].to)) return true;
  }
  return false;
}

// A move can be made once no other still has to read its destination.
void emit_parallel_moves(Emitter *e, const Move *moves, int count) {
  Move *waiting = arena_copy(e->arena, moves, (size_t)count * sizeof *moves);
  while (count > 0) {
    int before = count;
    for (int i = count; i-- > 0;) {
      if (is_read_by_others(waiting, count, i)) continue;
      if (!are_in_one_place(waiting[i].to, waiting[i].from)) e->target->emit_move(e, waiting[i]);
      waiting[i] = waiting[--count];
    }
    if (count < before) continue;
    // Only cycles are left. Setting one value aside opens its cycle.
    Located blocked = waiting[0].from, aside = {blocked.node, e->target->waiting_register};
    if (blocked.node->type == TYPE_VECTOR) aside.place = e->target->waiting_vector_register;
    e->target->emit_move(e, (Move){aside, blocked});
    for (int i = 0; i < count; i++) {
      if (are_in_one_place(waiting[i].from, blocked)) waiting[i].from.place = aside.place;
    }
  }
}
