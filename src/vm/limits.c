// Keeps the clock of each call, and decides when the call must stop. The clock is read only when
// INTERRUPT_LIMITS or INTERRUPT_STOP is found raised; such a reading is a *look*. A call's start is
// not known until its first look, so starting a call costs one store.
#include "vm/limits.h"

#include "base/counters.h"
#include "platform/clock.h"
#include "platform/futex.h"
#include "vm/coroutine.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/frames.h"
#include "vm/slices.h"
#include "vm/ticker.h"

enum { LEAST_PATIENT_LIMIT_NANOSECONDS = 100 * LONG_TICK_NANOSECONDS };

// Each thread of a call has a copy of its start, so this goes up the chain of resumers. That chain
// may be stale: a host may have resumed `L` from a thread that has since gone on to another call,
// or that has even been resumed from `L`. So the walk stops at the first thread whose start
// differs.
static void set_call_start(lua_State *L, int64_t start) {
  int64_t old_start = L->call_start;
  if (start == old_start) return;
  for (; L && L->call_start == old_start; L = L->resumer) L->call_start = start;
}

static int64_t limit_of(double seconds) {
  return seconds > 0 ? MAXIMUM(nanoseconds_of(seconds), 1) : 0;
}

void limits_set_time(Isolate *isolate, double seconds) {
  isolate->clock.limit = limit_of(seconds);
  if (isolate->current_thread) set_call_start(isolate->current_thread, CALL_IS_NEW);
  if (!isolate->clock.limit) return;
  isolate->clock.limit_set_at = clock_nanoseconds();
  isolate_interrupt(isolate, INTERRUPT_LIMITS);
}

void limits_set_cpu(Isolate *isolate, double seconds) {
  isolate->clock.cpu_limit = limit_of(seconds);
  lua_State *L = isolate->current_thread;
  if (L && L->call_start == CALL_IS_OUT_OF_CPU) set_call_start(L, CALL_IS_NEW);
  if (!isolate->clock.cpu_limit) return;
  meter_start(isolate);
  isolate->clock.cpu_limit_set_at = isolate->meter.cpu_nanoseconds;
  isolate_interrupt(isolate, INTERRUPT_LIMITS);
}

// So that `coroutine.resume` need copy nothing more, the start is left where the host entered.
int64_t limits_cpu_of_call(const lua_State *L) {
  while (L->resume_depth && L->resume_kind != RESUME_BY_HOST) L = L->resumer;
  const Isolate *isolate = L->isolate;
  return isolate->meter.cpu_nanoseconds -
         MAXIMUM(L->call_cpu_start, isolate->clock.cpu_limit_set_at);
}

SuspendedLimits limits_suspend(lua_State *L) {
  IsolateClock *clock = &L->isolate->clock;
  SuspendedLimits suspended = {.limit = clock->limit, .cpu_limit = clock->cpu_limit};
  if (clock->limit && L->call_start > CALL_IS_NEW) {
    suspended.used = clock_nanoseconds() - MAXIMUM(L->call_start, clock->limit_set_at);
  }
  if (clock->cpu_limit) {
    meter_refresh(L->isolate);
    suspended.cpu_used = limits_cpu_of_call(L);
  }
  clock->limit = clock->cpu_limit = 0;
  return suspended;
}

// A limit counts from when it was set, if that is later than the call's start.
void limits_resume(lua_State *L, const SuspendedLimits *suspended) {
  Isolate *isolate = L->isolate;
  IsolateClock *clock = &isolate->clock;
  clock->limit = suspended->limit;
  clock->cpu_limit = suspended->cpu_limit;
  if (clock->limit) clock->limit_set_at = clock_nanoseconds() - suspended->used;
  if (clock->cpu_limit) {
    meter_refresh(isolate);
    clock->cpu_limit_set_at = isolate->meter.cpu_nanoseconds - suspended->cpu_used;
  }
  isolate_interrupt(isolate, INTERRUPT_LIMITS);
}

void limits_request_stop(Isolate *isolate, bool is_wanted) {
  if (is_wanted) {
    isolate_interrupt(isolate, INTERRUPT_STOP);
    futex_wake(&isolate->interrupts);
  } else {
    AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_STOP);
  }
}

// The call's clock must be running, and the isolate must have a limit.
static int64_t deadline_of(const lua_State *L) {
  return MAXIMUM(L->call_start, L->isolate->clock.limit_set_at) + L->isolate->clock.limit;
}

// These three read no clock. They judge a call whose clock is running by what the last look found,
// which may have been on behalf of another call.
static bool was_interrupted(const lua_State *L) {
  return L->call_start <= L->isolate->clock.interrupted_at;
}

static bool is_overdue(const lua_State *L) {
  return L->isolate->clock.limit && L->isolate->clock.looked_at >= deadline_of(L);
}

// The call has the benefit of the meter's doubt, so it is never stopped early.
static bool has_used_its_cpu(const lua_State *L) {
  int64_t limit = L->isolate->clock.cpu_limit;
  return limit && limits_cpu_of_call(L) >= limit + METER_TRUST_NANOSECONDS;
}

static void start_clock(lua_State *L, int64_t now) {
  // However coarse the clock, a call that starts after a request to stop is not taken for older.
  if (L->call_start == CALL_IS_NEW)
    set_call_start(L, MAXIMUM(now, L->isolate->clock.interrupted_at + 1));
}

void limits_set_aside(lua_State *L) {
  if (L->call_start == CALL_IS_NEW) start_clock(L, clock_nanoseconds());
}

void limits_take_up(lua_State *L) {
  if (L->call_start == CALL_IS_NEW) return;
  if (limits_have_stopped(L) || was_interrupted(L) || is_overdue(L) || has_used_its_cpu(L)) {
    isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
  }
}

static bool stop(lua_State *L, int64_t reason, Counter counter) {
  set_call_start(L, reason);
  isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
  counter_increment(counter);
  return true;
}

void limits_stop_for_memory(Isolate *isolate) {
  lua_State *L = isolate->current_thread;
  if (L && L->c_depth && !limits_have_stopped(L))
    stop(L, CALL_IS_OUT_OF_MEMORY, COUNTER_LIMITS_MEMORY);
}

// A call that is far from its limits can wait for a long tick. The next call may then be seen to
// start that late, which only a long time limit can afford. The CPU limit knows each start exactly.
static Reminder reminder_for(const lua_State *L) {
  const IsolateClock *clock = &L->isolate->clock;
  if (clock->has_slices) return REMINDER_PROMPT;
  if (clock->limit && (clock->limit < LEAST_PATIENT_LIMIT_NANOSECONDS ||
                       deadline_of(L) - clock->looked_at < LONG_TICK_NANOSECONDS)) {
    return REMINDER_PROMPT;
  }
  if (clock->cpu_limit && clock->cpu_limit - limits_cpu_of_call(L) < LONG_TICK_NANOSECONDS) {
    return REMINDER_PROMPT;
  }
  return clock->limit || clock->cpu_limit ? REMINDER_PATIENT : REMINDER_NONE;
}

bool limits_look(Isolate *isolate) {
  lua_State *L = isolate->current_thread;
  // When the host uses the API outside any call, there is nothing to stop. The interrupts stay
  // raised for the next call.
  if (L->c_depth == 0) return false;
  bool is_requested = LOAD_RELAXED(isolate->interrupts) & INTERRUPT_STOP;
  if (limits_have_stopped(L) && !is_requested) return true;

  int64_t now = isolate->clock.looked_at = clock_nanoseconds();
  start_clock(L, now);
  if (is_requested) {
    limits_request_stop(isolate, false);
    isolate->clock.interrupted_at = MAXIMUM(now, L->call_start);
  }
  if (limits_have_stopped(L)) return true;
  if (was_interrupted(L)) return stop(L, CALL_IS_INTERRUPTED, COUNTER_LIMITS_INTERRUPTS);
  if (is_overdue(L)) return stop(L, CALL_IS_OUT_OF_TIME, COUNTER_LIMITS_TIME);
  if (isolate->clock.cpu_limit) meter_settle(isolate, now);
  if (has_used_its_cpu(L)) return stop(L, CALL_IS_OUT_OF_CPU, COUNTER_LIMITS_CPU);
  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_LIMITS);
  Reminder reminder = reminder_for(L);
  if (reminder != REMINDER_NONE) ticker_remind(isolate, reminder);
  slices_recall(L);
  return false;
}

int64_t limits_deadline(Isolate *isolate) {
  lua_State *L = isolate->current_thread;
  if (limits_have_stopped(L)) return 0;
  if (!isolate->clock.limit) return INT64_MAX;
  start_clock(L, clock_nanoseconds());
  return deadline_of(L);
}

// Lets the message handler of a lua_pcall() see the error, so that a host can add a traceback. The
// call is still stopped meanwhile, so the handler can run no Lua code. If it tries, the error stays
// as it was.
static void show_to_host_handler(lua_State *L, Value message) {
  const Value *protected = frame_find_protected(L);
  if (!protected || link_kind(frame_link(protected)) != LINK_HOST_PROTECTED) return;
  uint32_t handler = link_handler_index(frame_link(protected));
  if (!handler || L->is_reporting_stop || !vm_try_grow_stack(L, 3)) return;
  Value *base = frame_push_placeholder(L, LINK_CALL);
  vm_push(L, value_load(&L->stack[handler]));
  vm_push(L, message);
  L->is_reporting_stop = true;
  bool has_answer = driver_protected_call(L, base, 1, 0) == LUA_OK;
  L->is_reporting_stop = false;
  if (!has_answer) value_store(L->top - 1, message);
}

void limits_throw(lua_State *L) {
  if (L->call_start == CALL_IS_OUT_OF_MEMORY) {
    bool has_limit = heap_limit_bytes(L->isolate);
    vm_push(L, value_string(has_limit ? runtime.strings.over_memory_limit
                                      : runtime.strings.out_of_memory));
    error_propagate(L, LUA_ERRMEM);
  }
  Value message = value_string(L->call_start == CALL_IS_INTERRUPTED  ? runtime.strings.interrupted
                               : L->call_start == CALL_IS_OUT_OF_CPU ? runtime.strings.out_of_cpu
                                                                     : runtime.strings.out_of_time);
  vm_push(L, message);
  show_to_host_handler(L, message);
  error_propagate(L, LUA_ERRRUN);
}

void limits_check_slowly(lua_State *L) {
  current_thread_set(L);
  if (limits_look(L->isolate)) limits_throw(L);
}
