// Describes each exit as data. An exit's only code is a stub that calls the exit routine, which
// saves the registers. Then exit_take() reads from these tables where each value of the frame state
// is: in a saved register, a spill slot or a constant.
#include "jit/emission/emitter.h"

static Location constant_location(Emitter *e, ExitConstant constant) {
  Output *output = e->a->output;
  uintptr_t *location =
      word_map_place(e->arena, &e->exit_constants, constant.bits, symbol_number(constant.symbol));
  if (!*location) {
    *location = LOCATION_FIRST_CONSTANT + (uintptr_t)output->constants.count;
    VECTOR_PUSH(e->arena, output->constants, constant);
  }
  return (Location)*location;
}

// Of the value with this index in the node's frame state.
static ALWAYS_INLINE Location location_of(Emitter *e, const Node *node, int index) {
  const Node *value = node->frame_state->values[index];
  Place place = node->allocation->frame_state_values[index];
  if (place >= 0) return (Location)(LOCATION_FIRST_REGISTER + place);
  if (!value || value->op == IR_UNDEFINED) return LOCATION_NONE;
  if (place == PLACE_SPILLED) return value->allocation->spill_slot;
  if (value->op == IR_STACK_WORD) return (Location)(LOCATION_FIRST_STACK_WORD + value->stack_word);
  if (value->op == IR_SYMBOL) return constant_location(e, (ExitConstant){0, value->symbol});
  return constant_location(e, (ExitConstant){(uint64_t)value->integer, {SYMBOL_NONE, 0}});
}

// Returns the index of the first. Guards in a row often have the same slots, and then share them.
static uint32_t describe_slots(Emitter *e, const Node *node) {
  Output *output = e->a->output;
  int count = node->frame_state->slot_count, first = output->exit_slots.count;
  for (int i = 0; i < count; i++) {
    Location tag = location_of(e, node, 2 * i), payload = location_of(e, node, 2 * i + 1);
    VECTOR_PUSH(e->arena, output->exit_slots, {node->frame_state->indexes[i], tag, payload});
  }
  if (count == 0 || first < count) return (uint32_t)first;
  const ExitSlot *slots = output->exit_slots.items + first;
  if (memcmp(slots - count, slots, (size_t)count * sizeof *slots) != 0) return (uint32_t)first;
  output->exit_slots.count = first;
  return (uint32_t)(first - count);
}

// Returns the index of the first.
static uint32_t describe_recipe(Emitter *e, const Node *node) {
  const FrameState *frame_state = node->frame_state;
  Output *output = e->a->output;
  for (int i = 0; i < frame_state->step_count; i++) {
    RecipeStep step = frame_state->steps[i];
    if (step.kind == RECIPE_FIELD) {
      step.value = location_of(e, node, 2 * frame_state->slot_count + 1 + i);
    }
    VECTOR_PUSH(e->arena, output->recipe_steps, step);
  }
  return (uint32_t)(output->recipe_steps.count - frame_state->step_count);
}

ExitStub *emitter_add_exit(Emitter *e, const Node *node) {
  const FrameState *frame_state = node->frame_state;
  Exit exit = {
      .resume_pc = frame_state->pc,
      .is_announced = frame_state->is_announced,
      .base_index = frame_state->base_index,
      .top_index = frame_state->top_index,
      .slot_count = frame_state->slot_count,
      .step_count = frame_state->step_count,
      .spent_count = frame_state->spent_count,
      .guard_pc = node->pc,
      .reason = node->reason,
      .guard_growth = e->job->functions.items[node->function]->sites[node->pc].growth,
  };
  exit.top_count = location_of(e, node, 2 * frame_state->slot_count);
  exit.first_slot = describe_slots(e, node);
  exit.first_step = describe_recipe(e, node);
  exit.guard_function =
      constant_location(e, (ExitConstant){0, {SYMBOL_FUNCTION_ID, node->function}});

  ExitStub *stub = ARENA_NEW(e->arena, ExitStub, 1);
  stub->can_resume = node->op == IR_POLL;
  VECTOR_PUSH(e->arena, e->stubs, stub);
  // Exits are numbered by where their stubs are, so a stub that takes double room has two entries.
  for (int i = 0; i <= stub->can_resume; i++) VECTOR_PUSH(e->arena, e->a->output->exits, exit);
  return stub;
}
