// Takes an exit: finds its record from the address of its stub, rebuilds the interpreter's view of
// the stack, and counts the failure. A poll for interrupts is an exit too, and the only kind from
// which the code can go on.
#include "vm/jit/exit.h"

#include "base/counters.h"
#include "heap/copies.h"
#include "jit/target.h"
#include "vm/hooks.h"
#include "vm/interrupts.h"
#include "vm/jit/foreign_calls.h"
#include "vm/jit/reports.h"
#include "vm/limits.h"
#include "vm/profile/sampler.h"
#include "vm/tiering.h"

static void write_slots(const SavedMachine *frame, const Code *code, const Exit *exit) {
  const ExitSlot *slots = code->exit_slots + exit->first_slot;
  for (const ExitSlot *slot = slots; slot < slots + exit->slot_count; slot++) {
    Value *value = frame->base + slot->index;
    if (slot->tag != LOCATION_NONE) frame_set_link(value + 1, exit_word(frame, code, slot->tag));
    if (slot->payload != LOCATION_NONE) value->as.bits = exit_word(frame, code, slot->payload);
  }
}

// `stub_end` is where a call in the exit's stub would return to.
static const Exit *exit_of_stub(const Isolate *isolate, const Code *code, const char *stub_end) {
  const char *first_stub = isolate->code_space + code->offset + code->first_stub_offset;
  return &code->exits[(stub_end - first_stub) / host_target.exit_stub_bytes - 1];
}

// Such an exit names no register or spill slot, and its `base_index` is the callee's.
void exit_write_unwritten(const Isolate *isolate, Value *base) {
  Link link = frame_link(base);
  const char *stub = return_site_stub(isolate->code_space + link_code_offset(link));
  const Code *code = exit_stub_code(stub);
  (void)LOAD_ACQUIRE(code->failure_count);  // see exit_take()
  const Exit *exit = exit_of_stub(isolate, code, stub + host_target.exit_stub_bytes);
  assert(exit->reason == EXIT_UNWRITTEN);
  write_slots(&(SavedMachine){.base = base - exit->base_index}, code, exit);
  frame_set_link(base, link & ~(Link)LINK_INCOMPLETE);
  counter_increment(COUNTER_JIT_FRAMES_COMPLETED);
}

static void restore_stack(const SavedMachine *frame, const Code *code, const Exit *exit) {
  write_slots(frame, code, exit);
  lua_State *L = frame->thread;
  Value *base = frame->base;
  L->base = base + exit->base_index;
  L->top = base + exit->top_index;
  if (exit->top_count != LOCATION_NONE) L->top += exit_word(frame, code, exit->top_count);
  L->pc = exit->resume_pc;
  // Only announcing code keeps this up to date. Any other meets a line hook only if that has just
  // been set, and the line that it is on then counts as new.
  if (code->variant != VARIANT_ANNOUNCING) L->hook_pc = L->pc;
}

// The sum is unsigned because counting code lets the countdown wrap around while it owes some.
static void pay_countdown(lua_State *L, const Exit *exit) {
  assert(exit->reason != EXIT_INTERRUPT && "a poll may come back, and would pay twice");
  uint32_t countdown = (uint32_t)LOAD_RELAXED(L->hook_countdown) - (uint32_t)exit->spent_count;
  STORE_RELAXED(L->hook_countdown, (int)countdown);
}

void exit_restore_stack(const SavedMachine *frame, const Code *code, const Exit *exit) {
  restore_stack(frame, code, exit);
  if (exit->spent_count) pay_countdown(frame->thread, exit);
}

// Serves the interrupts that run no Lua code: those of the collector, the clock and the profiler.
// Returns true if the code can go on, because nothing else is wanted and the collector has changed
// no table. The profiler may ask again at any moment, and can wait for the next poll.
static bool serve_in_passing(lua_State *L) {
  const uint32_t *interrupts = &L->isolate->interrupts;
  const uint32_t served = INTERRUPT_COLLECT | INTERRUPT_REVIEW | INTERRUPT_SAMPLE;
  sampler_poll(L, SAMPLE_COMPILED);
  limits_poll(L->isolate);
  bool goes_on = !(LOAD_RELAXED(*interrupts) & ~served) && !interrupts_collect(L);
  return goes_on && !(LOAD_RELAXED(*interrupts) & ~(uint32_t)INTERRUPT_SAMPLE);
}

int exit_take(const uint64_t *words, Code *code, const char *return_address, Value *base,
              lua_State *L) {
  // If machine code loaded this code's entry, ThreadSanitizer did not see that acquire. This one
  // pairs with the release in publish(), so that it knows that `code` is complete.
  (void)LOAD_ACQUIRE(code->failure_count);
  SavedMachine frame = {words, L, base};
  const Exit *exit = exit_of_stub(L->isolate, code, return_address);
  if (exit->reason == EXIT_FOREIGN_CALL) return foreign_calls_finish(&frame, code, exit);
  // The closure that keeps `code` alive, which an inlined tail call is about to replace.
  Closure *outermost = base[-1].as.closure;
  exit_restore_stack(&frame, code, exit);
  // A collection may change tables, and so make false what the code knows.
  bool has_collected = exit->step_count && !materialise_objects(&frame, code, exit, outermost);
  if (exit->reason == EXIT_INTERRUPT) {
    if (!has_collected && serve_in_passing(L)) return 0;
  } else if (exit->reason == EXIT_COUNTDOWN) {
    counter_increment(COUNTER_JIT_COUNTDOWN_EXITS);
    tiering_note_countdown(L->isolate, code);
  } else if (exit->reason != EXIT_RETURN_POLL) {
    counter_increment(COUNTER_JIT_DEOPTS);
    report_exit(code, exit);
    if (exit_reason_consequence(exit->reason) != EXIT_INNOCENT && !copies_excuse_exit(L->isolate))
      tiering_note_failure(L->isolate, code, exit);
  }
  if (code->breakpoint_edition && traps_are_on(L)) traps_go_on(L);
  if (exit->reason == EXIT_TYPED_CALL) return EXIT_TO_TYPED_CALL;
  if (exit->is_announced) hook_skip_instruction(L);
  L->isolate->next_thread = L;
  return STEP_INTERPRET;
}
