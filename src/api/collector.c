// The C API: lua_gc(). The versions of Lua differ in how it sets the collector's parameters, and in
// the unit of a step.
#include "heap/collector.h"
#include "vm/interrupts.h"
#include "vm/review.h"
#include "vm/stack.h"

static int set_mode(CollectorSettings *settings, int mode) {
  int old_mode = settings->is_generational ? LUA_GCGEN : LUA_GCINC;
  settings->is_generational = mode == LUA_GCGEN;
  return old_mode;
}

#if DIALECT_HAS_COLLECTOR_PARAMETERS

static size_t take_step_bytes(va_list arguments) {
  size_t size_bytes = va_arg(arguments, size_t);
  return size_bytes <= PTRDIFF_MAX ? size_bytes : 0;
}

// A negative value only asks for the present one.
static int tune(CollectorSettings *settings, int option, va_list arguments) {
  if (option == LUA_GCGEN || option == LUA_GCINC) return set_mode(settings, option);
  if (option != LUA_GCPARAM) return -1;
  int *const parameters[LUA_GCPN] = {
      [LUA_GCPMINORMUL] = &settings->minor_percent,
      [LUA_GCPMAJORMINOR] = &settings->back_to_minor_percent,
      [LUA_GCPMINORMAJOR] = &settings->major_percent,
      [LUA_GCPPAUSE] = &settings->pause_percent,
      [LUA_GCPSTEPMUL] = &settings->step_percent,
      [LUA_GCPSTEPSIZE] = &settings->step_size,
  };
  int which = va_arg(arguments, int), value = va_arg(arguments, int);
  if (which < 0 || which >= LUA_GCPN) return -1;
  int old = *parameters[which];
  if (value >= 0) *parameters[which] = value;
  return old;
}

#else

static size_t take_step_bytes(va_list arguments) {
  int kilobytes = va_arg(arguments, int);
  return (size_t)MAXIMUM(kilobytes, 0) << 10;
}

static int exchange(int *parameter, int value) {
  int old = *parameter;
  *parameter = value;
  return old;
}

static void set_unless_zero(int *parameter, int value) {
  if (value) *parameter = value;
}

static int tune(CollectorSettings *settings, int option, va_list arguments) {
  switch (option) {
    case LUA_GCSETPAUSE: return exchange(&settings->pause_percent, va_arg(arguments, int));
    case LUA_GCSETSTEPMUL: return exchange(&settings->step_percent, va_arg(arguments, int));
    case LUA_GCGEN:
      set_unless_zero(&settings->minor_percent, va_arg(arguments, int));
      set_unless_zero(&settings->major_percent, va_arg(arguments, int));
      return set_mode(settings, option);
    case LUA_GCINC:
      set_unless_zero(&settings->pause_percent, va_arg(arguments, int));
      set_unless_zero(&settings->step_percent, va_arg(arguments, int));
      set_unless_zero(&settings->step_size, va_arg(arguments, int));
      return set_mode(settings, option);
    default: return -1;
  }
}

#endif

static int control(lua_State *L, int option, va_list arguments) {
  Isolate *isolate = L->isolate;
  switch (option) {
    case LUA_GCSTOP:
    case LUA_GCRESTART: heap_set_stopped(isolate, option == LUA_GCSTOP); return 0;
    case LUA_GCISRUNNING: return !heap_collector_settings(isolate)->is_stopped;
    case LUA_GCCOUNT: return (int)(heap_counted_bytes(isolate) >> 10);
    case LUA_GCCOUNTB: return (int)(heap_counted_bytes(isolate) & 1023);
    case LUA_GCSTEP: return heap_step_for_host(L, take_step_bytes(arguments));
    case LUA_GCCOLLECT:
      stack_shrink(L);
      stacks_shrink(L);
      heap_collect(L);
      return 0;
    default: return tune(heap_collector_settings(isolate), option, arguments);
  }
}

int lua_gc(lua_State *L, int option, ...) {
  READING(L->isolate);
  if (L->isolate->is_finalizing) return -1;
  va_list arguments;
  va_start(arguments, option);
  int result = control(L, option, arguments);
  va_end(arguments);
  if (LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_REVIEW) review_scripts(L);
  if (LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_SHRINK) stacks_shrink(L);
  if (LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_FINALIZE) finalizers_run(L);
  return result;
}
