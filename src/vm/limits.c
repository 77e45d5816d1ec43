#include "vm/limits.h"

#include "base/clock.h"
#include "base/counters.h"
#include "base/futex.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/frames.h"
#include "vm/ticker.h"

void limits_set_time(Isolate *isolate, double seconds) {
  isolate->time_limit = seconds > 0 ? MAXIMUM(nanoseconds_of(seconds), 1) : 0;
  isolate->call_start = CALL_IS_NEW;
  if (isolate->time_limit) isolate_interrupt(isolate, INTERRUPT_LIMITS);
}

void limits_request_stop(Isolate *isolate, bool is_wanted) {
  if (is_wanted) {
    isolate_interrupt(isolate, INTERRUPT_STOP);
    futex_wake(&isolate->interrupts);
  } else {
    AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_STOP);
  }
}

static bool stop(Isolate *isolate, String *message, Counter counter) {
  isolate->call_start = CALL_IS_STOPPED;
  isolate->stop_message = message;
  isolate_interrupt(isolate, INTERRUPT_LIMITS);
  counter_increment(counter);
  return true;
}

bool limits_look(Isolate *isolate) {
  // The host's own use of the API is no call, and leaves the interrupts for the next.
  if (isolate->c_depth == 0) return false;
  bool is_requested = LOAD_RELAXED(isolate->interrupts) & INTERRUPT_STOP;
  if (is_requested) limits_request_stop(isolate, false);
  if (limits_have_stopped(isolate)) return true;
  if (is_requested) return stop(isolate, runtime.interrupted, COUNTER_LIMITS_INTERRUPTS);

  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_LIMITS);
  if (!isolate->time_limit) return false;
  int64_t now = clock_nanoseconds();
  if (isolate->call_start == CALL_IS_NEW) isolate->call_start = now;
  if (now - isolate->call_start >= isolate->time_limit) {
    return stop(isolate, runtime.out_of_time, COUNTER_LIMITS_TIME);
  }
  ticker_remind(isolate);
  return false;
}

int64_t limits_deadline(Isolate *isolate) {
  if (limits_have_stopped(isolate)) return 0;
  if (!isolate->time_limit) return INT64_MAX;
  if (isolate->call_start == CALL_IS_NEW) isolate->call_start = clock_nanoseconds();
  return isolate->call_start + isolate->time_limit;
}

// The call is still stopped meanwhile, so the handler can run no Lua code. If it tries, the error
// stays as it was.
static void show_to_host_handler(lua_State *L) {
  Isolate *isolate = L->isolate;
  const Value *protected = frame_find_protected(L);
  if (!protected || link_kind(frame_link(protected)) != LINK_HOST) return;
  uint32_t handler = host_link_number(frame_link(protected));
  if (!handler || isolate->is_reporting_stop || !vm_try_grow_stack(L, 3)) return;
  Value *base = frame_push_placeholder(L, 0);
  vm_push(L, value_load(&L->stack[handler]));
  vm_push(L, value_string(isolate->stop_message));
  isolate->is_reporting_stop = true;
  bool has_answer = driver_protected_call(L, base, 1, 0) == LUA_OK;
  isolate->is_reporting_stop = false;
  if (!has_answer) value_store(L->top - 1, value_string(isolate->stop_message));
}

void limits_throw(lua_State *L) {
  vm_push(L, value_string(L->isolate->stop_message));
  show_to_host_handler(L);
  error_propagate(L, LUA_ERRRUN);
}
