// An exit costs the code six bytes: a stub whose return address says which it is. The rest is
// data, for exit_take().
#include "jit/x64/emitter.h"

static Location constant_location(Emitter *e, ExitConstant constant) {
  Output *output = e->a->output;
  uint32_t kind = constant.symbol.index * SYMBOL_KIND_COUNT + constant.symbol.kind;
  uintptr_t *place = word_map_place(e->arena, &e->exit_constants, constant.bits, kind);
  if (!*place) {
    *place = LOCATION_FIRST_CONSTANT + (uintptr_t)output->constants.count;
    VECTOR_PUSH(e->arena, output->constants, constant);
  }
  return (Location)*place;
}

static Location location_of(Emitter *e, const Node *exit, int index) {
  const Node *value = exit->frame_state->values[index];
  Place place = exit->allocation->frame_state_values[index];
  if (!value || value->op == IR_UNDEFINED) return LOCATION_NONE;
  if (place >= 0) return (Location)(LOCATION_FIRST_REGISTER + place);
  if (place == PLACE_SPILLED) return value->allocation->spill_slot;
  if (value->op == IR_SYMBOL) return constant_location(e, (ExitConstant){0, value->symbol});
  return constant_location(e, (ExitConstant){(uint64_t)value->integer, {SYMBOL_NONE, 0}});
}

// Returns the index of the first. Guards in a row often have the same ones.
static uint32_t describe_slots(Emitter *e, const Node *node) {
  Output *output = e->a->output;
  int count = node->frame_state->slot_count, first = output->exit_slots.count;
  for (int i = 0; i < count; i++) {
    ExitSlot slot = {node->frame_state->indexes[i], location_of(e, node, 2 * i),
                     location_of(e, node, 2 * i + 1)};
    VECTOR_PUSH(e->arena, output->exit_slots, slot);
  }
  if (count == 0 || first < count) return (uint32_t)first;
  const ExitSlot *slots = output->exit_slots.items + first;
  if (memcmp(slots - count, slots, (size_t)count * sizeof *slots) != 0) return (uint32_t)first;
  output->exit_slots.count = first;
  return (uint32_t)(first - count);
}

static uint32_t describe_steps(Emitter *e, const Node *node) {
  const FrameState *frame_state = node->frame_state;
  Output *output = e->a->output;
  for (int i = 0; i < frame_state->step_count; i++) {
    RecipeStep step = frame_state->steps[i];
    if (step.kind == RECIPE_FIELD)
      step.value = location_of(e, node, 2 * frame_state->slot_count + 1 + i);
    VECTOR_PUSH(e->arena, output->recipe_steps, step);
  }
  return (uint32_t)(output->recipe_steps.count - frame_state->step_count);
}

SlowPath *add_exit(Emitter *e, const Node *node) {
  const FrameState *frame_state = node->frame_state;
  Exit exit = {
      .resume_pc = frame_state->pc,
      .base_index = frame_state->base_index,
      .top_index = frame_state->top_index,
      .top_count = location_of(e, node, 2 * frame_state->slot_count),
      .slot_count = frame_state->slot_count,
      .first_slot = describe_slots(e, node),
      .first_step = describe_steps(e, node),
      .step_count = frame_state->step_count,
      .guard_pc = node->pc,
      .guard_function =
          constant_location(e, (ExitConstant){0, {SYMBOL_FUNCTION_ID, node->function}}),
      .reason = node->reason,
      .guard_growth = e->job->functions.items[node->function]->sites[node->pc].growth,
  };
  SlowPath *stub = ARENA_NEW(e->arena, SlowPath, 1);
  stub->node = node;
  VECTOR_PUSH(e->arena, e->stubs, stub);
  // A poll can come back, and its jump takes the room of a stub.
  for (int i = 0; i < (node->op == IR_POLL ? 2 : 1); i++)
    VECTOR_PUSH(e->arena, e->a->output->exits, exit);
  return stub;
}

static void emit_address(Assembler *a, Symbol symbol) {
  x64_data(a, 0, sizeof(uint64_t));
  x64_relocate(a, symbol);
}

// Each stub calls the exit routine through one word, and the routine finds the Code in the next.
void emit_exit_stubs(Emitter *e) {
  Assembler *a = e->a;
  Label routine = {0};
  x64_align(a, sizeof(uint64_t));
  x64_bind(a, &routine);
  emit_address(a, (Symbol){SYMBOL_ROUTINE_ADDRESS, ROUTINE_EXIT});
  emit_address(a, (Symbol){SYMBOL_CODE, 0});
  a->output->first_stub_offset = x64_position(a);
  for (int i = 0; i < e->stubs.count; i++) {
    SlowPath *stub = e->stubs.items[i];
    x64_bind(a, &stub->start);
    x64_unary(a, X64_CALL, 8, at_label(&routine));
    if (stub->node->op != IR_POLL) continue;
    uint32_t end = x64_position(a) + EXIT_STUB_BYTES;
    x64_jump(a, ALWAYS_TAKEN, &stub->resume);
    while (x64_position(a) < end) x64_data(a, 0x90, 1);
  }
}
