#include "debugger/visit.h"

#include <errno.h>

#include "debugger/agent.h"
#include "debugger/stack.h"
#include "lauxlib.h"
#include "vm/allocation.h"

static lua_State *try_new_workbench(Isolate *isolate) {
  lua_State *workbench = heap_new_thread(isolate);
  if (!workbench || !stack_open(workbench)) return NULL;
  thread_of(workbench)->extra_space = thread_of(isolate->main_thread)->extra_space;
  return workbench;
}

// A program at its memory limit is one that a user wants to look at. What the visit has taken is
// garbage afterwards, so the program has as much room as it had. But each visit may add to the debt
// of the last, and setting a limit puts off the next collection, so a great debt is collected here.
static void lend_memory(Visit *visit) {
  enum { ROOM_BYTES = 1 << 20 };
  Isolate *isolate = visit->visited->isolate;
  size_t limit_bytes = heap_limit_bytes(isolate);
  size_t charged_bytes = limit_bytes ? heap_charged_bytes(isolate) : 0;
  if (charged_bytes > limit_bytes && charged_bytes - limit_bytes > ROOM_BYTES) {
    vm_collect_in_emergency(visit->visited);
  }
  size_t wanted_bytes = limit_bytes ? heap_charged_bytes(isolate) + ROOM_BYTES : 0;
  visit->own_limit_bytes = wanted_bytes > limit_bytes ? limit_bytes : 0;
  if (visit->own_limit_bytes) heap_set_limit(isolate, wanted_bytes);
}

static void take_back_memory(const Visit *visit) {
  if (visit->own_limit_bytes) heap_set_limit(visit->visited->isolate, visit->own_limit_bytes);
}

// The two threads keep each other alive, whichever the collector takes for the running one.
bool visit_begin(Visit *visit) {
  if (visit->workbench) return true;
  lua_State *L = visit->visited;
  Isolate *isolate = L->isolate;
  visit->saved_errno = errno;
  visit->was_reading = isolate->is_reading;
  {
    READING(isolate);
    lend_memory(visit);
    bool has_slot = L->top < L->stack_limit + STACK_RESERVE || vm_try_grow_stack(L, 1);
    lua_State *workbench = has_slot ? ALLOCATE_OR_FAIL(L, try_new_workbench(isolate)) : NULL;
    if (!workbench) {
      take_back_memory(visit);
      return false;
    }
    heap_touch_thread(L);
    vm_push(L, value_pointer(TAG_THREAD, thread_of(workbench)));
    vm_push(workbench, value_pointer(TAG_THREAD, thread_of(L)));
    vm_push(workbench, value_nil());
    visit->workbench = workbench;
  }
  isolate->traps->is_held = true;
  visit->was_finalizing = isolate->is_finalizing;
  visit->limits = limits_suspend(L);
  reader_stop(isolate);
  return true;
}

void visit_end(Visit *visit) {
  if (!visit->workbench) return;
  lua_State *L = visit->visited;
  Isolate *isolate = L->isolate;
  if (visit->was_reading) reader_start(isolate);
  limits_resume(L, &visit->limits);
  take_back_memory(visit);
  current_thread_set(L);
  isolate->next_thread = L;
  heap_touch_thread(L);
  (--L->top)->tag = TAG_NIL;
  isolate->is_finalizing = visit->was_finalizing;
  isolate->traps->is_held = false;
  agent_recall(debuggee_of(isolate));
  visit->workbench = NULL;
  errno = visit->saved_errno;
}

// ---- Tasks ----

// Where the store is between tasks. It is made by the first, since that may fail.
enum { KEPT_STORE = 2 };

typedef struct Call {
  Visit *visit;
  VisitTask *task;
  void *data;
} Call;

static int make_store(lua_State *L) {
  lua_newtable(L);
  return 1;
}

static int call_task(lua_State *L) {
  const Call *call = lua_touserdata(L, 2);
  lua_pop(L, 1);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  call->task(L, call->visit, call->data);
  return 0;
}

const char *visit_run(Visit *visit, VisitTask *task, void *data) {
  lua_State *L = visit->workbench;
  lua_settop(L, KEPT_STORE);
  if (lua_isnil(L, KEPT_STORE)) {
    lua_pushcfunction(L, make_store);
    if (lua_pcall(L, 0, 1, 0) != LUA_OK) return lua_tostring(L, -1);
    lua_replace(L, KEPT_STORE);
  }
  lua_pushcfunction(L, call_task);
  lua_pushvalue(L, KEPT_STORE);
  lua_pushlightuserdata(L, &(Call){visit, task, data});
  if (lua_pcall(L, 2, 0, 0) == LUA_OK) return NULL;
  return lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "the error is not a string";
}

void visit_find_frame(lua_State *L, lua_State *thread, uint32_t number, lua_Debug *frame) {
  StackWalk walk;
  if (!stack_find(thread, number, &walk) || !lua_getstack(walk.thread, walk.level, frame)) {
    luaL_error(L, "there is no such frame");
  }
}
