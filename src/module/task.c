// What the thread of a task does.
#include "module/task.h"

#include "api/auxiliary.h"
#include "base/memory.h"
#include "lib/allowed_modules.h"
#include "lib/library.h"
#include "lualib.h"
#include "module/channels.h"
#include "vm/state.h"

void task_destroy(Owner *owner) {
  Task *task = CONTAINER_OF(owner, Task, owner);
  apolune_freesnapshot(task->snapshot);
  apolune_freesnapshot(task->taken);
  message_free(task->setup);
  message_free(task->call.values);
  message_free(task->call.imports);
  failure_free(&task->failure);
  if (task->channel) owner_release(channel_owner(task->channel));
  memory_free(MEMORY_SHARED, task, sizeof *task);
}

static Task *take_task(lua_State *L) {
  Task *task = lua_touserdata(L, 1);
  lua_remove(L, 1);
  return task;
}

static void inherit_paths(lua_State *L) {
  lua_getglobal(L, LUA_LOADLIBNAME);
  for (int i = 0; i < (int)COUNT_OF(inherited_fields); i++) {
    if (lua_isnil(L, i + 1)) continue;
    lua_pushvalue(L, i + 1);
    lua_setfield(L, -2, inherited_fields[i]);
  }
}

static int open_libraries(lua_State *L) {
  enum { SETUP_PATH = 1, SETUP_CPATH, SETUP_MODULES };
  Task *task = take_task(L);
  bool is_bare = !L->isolate->has_image;
  if (is_bare && task->is_sandboxed) apolune_opensandbox(L);
  if (is_bare && !task->is_sandboxed) luaL_openlibs(L);
  channels_unpack(L, &task->setup);
  if (!lua_isnil(L, SETUP_MODULES)) {
    apolune_allowmodules(L, lua_tostring(L, SETUP_MODULES), lua_tostring(L, SETUP_PATH),
                         lua_tostring(L, SETUP_CPATH));
  }
  if (is_bare && !task->is_sandboxed) inherit_paths(L);
  return 0;
}

static void push_module_list(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  int loaded = lua_gettop(L);
  const char *allowed = allowed_modules_push(L);
  lua_pushnil(L);
  int name = lua_gettop(L);
  luaL_Buffer list;
  luaL_buffinit(L, &list);
  luaL_addstring(&list, allowed);
  for (lua_pushnil(L); lua_next(L, loaded); lua_pushvalue(L, name)) {
    lua_copy(L, -2, name);
    lua_pop(L, 2);
    luaL_addchar(&list, ' ');
    if (lua_type(L, name) == LUA_TSTRING) luaL_addstring(&list, lua_tostring(L, name));
  }
  luaL_pushresult(&list);
  lua_replace(L, loaded);
  lua_settop(L, loaded);
}

static int run_task(lua_State *L) {
  Task *task = take_task(L);
  if (task->has_warnings_on) lua_warning(L, "@on", false);
  imports_unpack_call(L, &task->call);
  if (lua_type(L, 1) == LUA_TSTRING) {
    lua_getglobal(L, "require");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    lua_replace(L, 1);
  }
  if (lua_isfunction(L, 1)) {
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  } else {
    lua_settop(L, 1);
  }
  if (task->takes_snapshot) {
    lua_settop(L, 0);
    task->taken = apolune_snapshot(L);
    push_module_list(L);
  }
  luaL_checkstack(L, LUA_MINSTACK, "too many results");
  lua_pushboolean(L, true);
  task->outcome = channels_pack(L, lua_gettop(L), "result");
  return 0;
}

static int pack_error(lua_State *L) {
  Task *task = take_task(L);
  lua_pushboolean(L, false);
  // A stop can come after an outcome has been packed, as that step returns.
  message_free(task->outcome);
  task->outcome = NULL;
  task->outcome = channels_pack(L, 2, "error");
  return 0;
}

// Calls `step` with the task and what is on the stack, and returns its status. Leaves its error, if
// any.
static int try_step(lua_State *L, lua_CFunction step, Task *task) {
  lua_pushcfunction(L, failure_note_traceback);
  lua_pushcfunction(L, step);
  lua_pushlightuserdata(L, task);
  lua_rotate(L, 1, 3);
  int status = lua_pcall(L, lua_gettop(L) - 2, 0, 1);
  lua_remove(L, 1);
  return status;
}

static void show_isolate(Task *task, Isolate *isolate) {
  runtime_lock(LOCK_CHANNELS);
  task->isolate = isolate;
  if (isolate) limits_request_stop(isolate, task->is_interrupted);
  runtime_unlock(LOCK_CHANNELS);
}

static void apply_limits(lua_State *L, const Task *task) {
  apolune_settimelimit(L, task->time_limit_seconds);
  apolune_setcpulimit(L, task->cpu_limit_seconds);
  apolune_setmemorylimit(L, task->memory_limit_bytes);
}

// The same as try_step(), and the handle can interrupt it.
static int try_interruptibly(lua_State *L, lua_CFunction step, Task *task) {
  show_isolate(task, L->isolate);
  int status = try_step(L, step, task);
  show_isolate(task, NULL);
  return status;
}

// Makes the state, with its limits and libraries. NULL out of memory. Unless `*status` is LUA_OK,
// the state is good only for its error.
static lua_State *open_state(Task *task, int *status) {
  lua_State *L = task->snapshot ? apolune_newstatefrom(task->snapshot, NULL, NULL)
                                : auxiliary_new_quiet_state();
  // A snapshot holds the library's threads as a state does, so it too must go before the outcome.
  apolune_freesnapshot(task->snapshot);
  task->snapshot = NULL;
  if (!L) return NULL;
  apply_limits(L, task);
  *status = try_interruptibly(L, open_libraries, task);
  return L;
}

// The limits must not keep it from saying which of them it met.
static void take_error(lua_State *L, Task *task, int status) {
  apolune_interrupt(L, false);
  apply_limits(L, &(Task){0});
  task->failure = failure_describe(L, status);
  // An error that cannot be sent is replaced by the one that says so.
  if (try_step(L, pack_error, task) != LUA_OK) try_step(L, pack_error, task);
  apply_limits(L, task);
}

// One that was told to stop has not failed anyone.
static void note_end(Task *task, int status) {
  runtime_lock(LOCK_CHANNELS);
  task->has_ended = true;
  task->has_failed = status != LUA_OK && !task->is_interrupted;
  bool must_print = task->has_failed && task->prints_failure;
  runtime_unlock(LOCK_CHANNELS);
  if (must_print) failure_warn(&task->failure, NULL);
}

void task_run(void *argument) {
  Task *task = argument;
  int status = LUA_ERRMEM;
  lua_State *L = open_state(task, &status);
  if (status == LUA_OK) status = try_interruptibly(L, run_task, task);
  if (L && status != LUA_OK) take_error(L, task, status);
  note_end(task, status);
  if (L) {
    show_isolate(task, L->isolate);
    state_finalize(L->isolate);
    show_isolate(task, NULL);
    lua_close(L);
  }
  // The starter may close the last state as soon as it has the outcome.
  threads_release();
  // The channel has room for this one message, and only this thread closes it.
  if (task->outcome) channel_send(task->channel, NULL, 0, task->outcome);
  channel_close(task->channel);
  owner_release(&task->owner);
}
