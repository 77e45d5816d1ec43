// Opens and closes isolates, and makes threads. It is the one place that knows every part of the
// process that an isolate must join, and must leave before it is freed.
#include "vm/state.h"

#include "coverage/coverage.h"
#include "heap/collector.h"
#include "model/held_libraries.h"
#include "model/remnants.h"
#include "vm/allocation.h"
#include "vm/closing.h"
#include "vm/foreign/calls.h"
#include "vm/forgetting.h"
#include "vm/hooks.h"
#include "vm/interrupts.h"
#include "vm/limits.h"
#include "vm/profile/sampler.h"
#include "vm/ticker.h"
#include "vm/tiering.h"

static lua_State *try_new_thread(Isolate *isolate) {
  lua_State *L = heap_new_thread(isolate);
  return L && stack_open(L) ? L : NULL;
}

static bool make_main_thread(Isolate *isolate) {
  lua_State *L = isolate->main_thread = try_new_thread(isolate);
  if (L) thread_of(L)->extra_space = NULL;
  return L;
}

static bool make_registry(Isolate *isolate) {
  Table *registry = table_new(isolate, 0, 0);
  Table *globals = table_new(isolate, 0, 0);
  if (!registry || !globals) return false;
  lua_State *L = isolate->main_thread;
  isolate->registry = value_table(registry);
  // The entries must form a sequence, so one that is reserved holds false.
  Value entries[LUA_RIDX_LAST] = {value_boolean(false)};
  entries[LUA_RIDX_MAINTHREAD - 1] = value_pointer(TAG_THREAD, thread_of(L));
  entries[LUA_RIDX_GLOBALS - 1] = value_table(globals);
  return table_set_list(isolate, registry, 0, entries, COUNT_OF(entries)) == STORE_DONE;
}

static lua_State *open_isolate(lua_Alloc allocate, void *data, bool needs_registry) {
  Isolate *isolate = runtime_start() && sampler_heed_option() ? heap_open(allocate, data) : NULL;
  if (!isolate) return NULL;
  if (!make_main_thread(isolate) || (needs_registry && !make_registry(isolate)) ||
      !coverage_add_isolate(isolate)) {
    heap_close(isolate);
    return NULL;
  }
  threads_hold();
  remnants_join(isolate);
  sampler_add_isolate(isolate);
  tiering_open(isolate);
  if (*runtime.options.debug_socket) upper_layers.debugger.add_isolate(isolate);
  return isolate->main_thread;
}

lua_State *state_open(lua_Alloc allocate, void *data) {
  lua_State *L = open_isolate(allocate, data, true);
  if (!L) return NULL;
  limits_set_time(L->isolate, runtime.options.time_limit_seconds);
  if (runtime.options.cpu_limit_seconds)
    limits_set_cpu(L->isolate, runtime.options.cpu_limit_seconds);
  heap_set_limit(L->isolate, runtime.options.memory_limit_bytes);
  return L;
}

lua_State *state_open_without_registry(lua_Alloc allocate, void *data) {
  return open_isolate(allocate, data, false);
}

void state_finalize(Isolate *isolate) {
  lua_State *L = isolate->main_thread;
  closing_reset_thread(L, LUA_OK);
  L->top = L->base;
  heap_queue_all_finalizers(isolate);
  // A finalizer may be what is closing the state.
  isolate->is_finalizing = false;
  // A stopped call may be closing it too, and the finalizers that are C functions must still run.
  if (limits_have_stopped(L)) limits_restart(L);
  finalizers_run(L);
}

void state_close(Isolate *isolate) {
  state_finalize(isolate);
  if (isolate->traps) upper_layers.debugger.remove_isolate(isolate);
  ticker_forget(isolate);
  tiering_close(isolate);
  coverage_remove_isolate(isolate);
  remnants_leave(isolate);
  foreign_calls_close(isolate);
  LateModule *modules = isolate->late_modules;
  heap_close(isolate);
  late_modules_unload(modules);
  // A host whose states are all brief may never collect.
  forgetting_poll();
  if (threads_release()) held_libraries_release_modules();
}

lua_State *state_new_thread(lua_State *L) {
  lua_State *thread = ALLOCATE_OR_THROW(L, try_new_thread(L->isolate));
  thread_of(thread)->extra_space = thread_of(L->isolate->main_thread)->extra_space;
  thread->hook = LOAD_ACQUIRE(L->hook);
  thread->hook_mask = LOAD_RELAXED(L->hook_mask);
  thread->hook_count = LOAD_RELAXED(L->hook_count);
  hook_restart_countdown(thread);
  return thread;
}
