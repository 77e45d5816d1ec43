#include "vm/jit/exit.h"

#include "base/counters.h"
#include "vm/allocation.h"
#include "vm/interrupts.h"
#include "vm/jit/reports.h"
#include "vm/limits.h"
#include "vm/profile/sampler.h"
#include "vm/tiering.h"
#include "vm/typed_calls.h"

static uint64_t word_at(const MachineFrame *frame, const Code *code, Location location) {
  if (location < LOCATION_FIRST_CONSTANT) return frame->words[location];
  return code->constants[location - LOCATION_FIRST_CONSTANT];
}

static void restore_stack(const MachineFrame *frame, const Code *code, const Exit *exit,
                          Value *base) {
  const ExitSlot *slots = code->exit_slots + exit->first_slot;
  for (const ExitSlot *slot = slots; slot < slots + exit->slot_count; slot++) {
    Value *value = base + slot->index;
    if (slot->tag != LOCATION_NONE) frame_set_link(value + 1, word_at(frame, code, slot->tag));
    if (slot->payload != LOCATION_NONE) value->as.bits = word_at(frame, code, slot->payload);
  }
  lua_State *L = frame->thread;
  L->base = base + exit->base_index;
  L->top = base + exit->top_index;
  if (exit->top_count != LOCATION_NONE) L->top += word_at(frame, code, exit->top_count);
  L->hook_pc = L->pc = exit->resume_pc;
}

// Meanwhile the stack reaches up to slots that hold what the objects will.
static void remake_objects(const MachineFrame *frame, const Code *code, const Exit *exit,
                           Value *base) {
  lua_State *L = frame->thread;
  Value *top = L->top;
  for (uint32_t i = exit->first_slot; i < exit->first_slot + exit->slot_count; i++) {
    L->top = MAXIMUM(L->top, base + code->exit_slots[i].index + 1);
  }
  const RemakeStep *step = code->remake_steps + exit->first_step, *end = step + exit->step_count;
  while (step < end) {
    char *object = ALLOCATE_OR_THROW(L, heap_allocate(L->isolate, step->width, step->offset));
    Value made = value_pointer(step->width, object);
    for (step++; step < end && step->kind != REMAKE_OBJECT; step++) {
      if (step->kind == REMAKE_SLOT) {
        value_store(base + step->offset, made);
        continue;
      }
      uint64_t word = step->kind == REMAKE_FIELD ? word_at(frame, code, step->value)
                                                 : (uintptr_t)object + step->value;
      memcpy(object + step->offset, &word, step->width);
    }
  }
  L->top = top;
}

// Whether the collector, the clock and the profiler were all that was wanted, and have left what
// the code knows true. The profiler may ask again at any moment, and can wait for the next poll.
static bool serve_in_passing(lua_State *L) {
  const uint32_t *interrupts = &L->isolate->interrupts;
  const uint32_t served = INTERRUPT_COLLECT | INTERRUPT_REVIEW | INTERRUPT_SAMPLE;
  limits_poll(L->isolate);
  bool goes_on = !(LOAD_RELAXED(*interrupts) & ~served) && !interrupts_collect(L);
  sampler_poll(L, SAMPLE_COMPILED);
  return goes_on && !(LOAD_RELAXED(*interrupts) & ~(uint32_t)INTERRUPT_SAMPLE);
}

int exit_take(const MachineFrame *frame, Code *code, const char *return_address, Value *base) {
  // Machine code may have been the one to load this code's entry, and ThreadSanitizer does not see
  // that as the acquire that it is.
  (void)LOAD_ACQUIRE(code->failure_count);
  lua_State *L = frame->thread;
  const char *first_stub = L->isolate->code_space + code->offset + code->first_stub_offset;
  const Exit *exit = &code->exits[(return_address - first_stub) / EXIT_STUB_BYTES - 1];
  restore_stack(frame, code, exit, base);
  if (exit->step_count) remake_objects(frame, code, exit, base);
  if (exit->reason == EXIT_INTERRUPT) {
    if (serve_in_passing(L)) return 0;
  } else {
    counter_increment(COUNTER_JIT_DEOPTS);
    report_exit(code, exit);
    if (exit_reason_consequence(exit->reason) != EXIT_INNOCENT) tiering_note_failure(code, exit);
    if (exit->reason == EXIT_TYPED_CALL) return typed_call_take_over(L);
  }
  L->isolate->next_thread = L;
  return STEP_INTERPRET;
}
