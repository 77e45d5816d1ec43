#include "vm/jit/foreign_calls.h"

#include <errno.h>

#include "base/counters.h"
#include "jit/target.h"
#include "vm/calls.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/foreign/calls.h"
#include "vm/foreign/conversions.h"
#include "vm/frames.h"
#include "vm/jit/exit.h"
#include "vm/jit/reports.h"
#include "vm/tiering.h"

// Leaves the thread in a frame of foreign_call(), and the isolate reading.
static void give_frame(const SavedMachine *frame, const Code *code, const Exit *exit) {
  lua_State *L = frame->thread;
  Closure *outermost = frame->base[-1].as.closure;
  exit_restore_stack(frame, code, exit);
  reader_start(L->isolate);
  if (exit->step_count) materialise_objects(frame, code, exit, outermost);
  counter_increment(COUNTER_JIT_DEOPTS);
  report_exit(code, exit);

  Instruction instruction = frame_bytecode(L->base)->code[L->pc];
  Value *callee = L->base + operand_index(instruction.a);
  if (instruction.b) L->top = callee + instruction.b;
  Link link = link_make(callee->tag, LINK_CALL, callee + 1 - L->base, L->pc);
  frame_set_link(callee + 1, link | guard_after_machine_code(L->isolate));
  L->base = callee + 1;
  call_resolve(L, callee);
  vm_reserve(L, LUA_MINSTACK);
}

// A site whose function keeps calling back is better off with a frame from the start.
static void take_exit(Isolate *isolate) {
  Code *code = isolate->foreign_code;
  const Exit *exit = &code->exits[isolate->foreign_exit - 1];
  (void)LOAD_ACQUIRE(code->failure_count);  // see exit_take()
  isolate->foreign_exit = 0;
  give_frame(
      &(SavedMachine){isolate->foreign_words, isolate->foreign_thread, isolate->foreign_base}, code,
      exit);
  code_hold(isolate->held_code = code);
  tiering_note_failure(isolate, code, exit);
  reader_stop(isolate);
}

// The callback may make direct calls of its own, so meanwhile the Code and the thread wait here. An
// error never returns to it.
void foreign_calls_take_over(Isolate *isolate, CallbackBody *body, void *data) {
  lua_State *L = isolate->foreign_thread;
  if (isolate->foreign_exit) take_exit(isolate);
  Code *code = isolate->held_code;
  isolate->held_code = NULL;
  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_CALLED_BACK);
  int status = driver_protect(L, body, data);
  if (status != LUA_OK) {
    code_release(code);
    error_propagate(L, status);
  }
  isolate->held_code = code;
  isolate->foreign_thread = L;
  isolate_interrupt(isolate, INTERRUPT_CALLED_BACK);
}

int foreign_calls_finish(const SavedMachine *frame, Code *code, const Exit *exit) {
  lua_State *L = frame->thread;
  Isolate *isolate = L->isolate;
  isolate->foreign_errno = errno;
  if (isolate->held_code) {
    AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_CALLED_BACK);
    isolate->held_code = NULL;
    code_release(code);
    reader_start(isolate);
  } else {
    give_frame(frame, code, exit);
  }

  // A debugger in a callback may have replaced the function, and then there is no result.
  Userdata *function = foreign_callable_type(value_load(L->base));
  Userdata *type = function ? foreign_element(function) : NULL;
  ForeignScalar scalar = type ? foreign_type_of(type)->scalar : SCALAR_NONE;
  if (scalar) {
    Place place = scalar_is_float(scalar) ? host_target.float_result_register
                                          : host_target.word_result_register;
    uint64_t word = frame->words[LOCATION_FIRST_REGISTER + place];
    vm_push(L, foreign_load_copy(L, type, &word));
  }
  L->transfer_count = scalar != SCALAR_NONE;
  isolate->next_thread = L;
  return STEP_C_RETURNED;
}
