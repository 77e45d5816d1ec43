// Starting isolates from Lua, and their handles. task.c has what runs in them.
#include <math.h>

#include "api/auxiliary.h"
#include "base/memory.h"
#include "lib/library.h"
#include "lualib.h"
#include "module/channels.h"
#include "module/handles.h"
#include "module/sharing.h"
#include "module/task.h"
#include "platform/clock.h"
#include "snapshot/snapshot.h"

// ---- The handles of isolates ----

typedef struct Handle {
  Task *task;       // until it is joined
  Failure failure;  // from then on
  bool is_started;
} Handle;

static const HandleType isolate_type;

// A snapshot that was never collected is freed here, since the task's own thread may be the last to
// let go, and must then no longer hold the library's threads.
static void let_go(Handle *handle) {
  Task *task = handle->task;
  if (!task) return;
  handle->task = NULL;
  runtime_lock(LOCK_CHANNELS);
  bool has_ended = task->has_ended;
  runtime_unlock(LOCK_CHANNELS);
  if (has_ended) {
    apolune_freesnapshot(task->taken);
    task->taken = NULL;
  }
  owner_release(&task->owner);
}

// Whether the handle, which is argument 1, will be finalized again. A closing state refuses that.
static bool outlive_finalizer(lua_State *L) {
  lua_getmetatable(L, 1);
  lua_setmetatable(L, 1);
  return L->base->as.object->rare_marks & RARE_MARK_WATCHED;
}

// Nobody can join the isolate now, so its error becomes a warning. If it is still running, it can
// print that for itself. But a host's warning function may be called only by whoever runs this
// state, so for that the handle is kept, and the next collection looks again.
static int finalize(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, isolate_type.name);
  failure_free(&handle->failure);
  Task *task = handle->task;
  if (task && handle->is_started) {
    WarningRoute route = auxiliary_warning_route(L);
    runtime_lock(LOCK_CHANNELS);
    bool has_ended = task->has_ended, has_failed = task->has_failed;
    task->prints_failure = route == WARNINGS_ARE_PRINTED;
    runtime_unlock(LOCK_CHANNELS);
    if (has_failed) failure_warn(&task->failure, L);
    if (!has_ended && route == WARNINGS_GO_TO_HOST && outlive_finalizer(L)) return 0;
  }
  let_go(handle);
  return 0;
}

static int method_join(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, isolate_type.name);
  check_argument(L, handle->task, 1, "isolate has been joined");
  int count = channels_return_received(L, handle->task->channel);
  if (lua_isboolean(L, -1)) {
    lua_rotate(L, -count, 1);
  } else if (strcmp(lua_tostring(L, -1), "closed") == 0) {
    lua_pushboolean(L, false);
    vm_push(L, value_string(runtime.strings.out_of_memory));
  } else {
    return count;
  }
  // A finalizer may have joined it too, while the outcome was being unpacked.
  if (!handle->task) return count;
  handle->failure = handle->task->failure;
  handle->task->failure = (Failure){NULL, NULL};
  let_go(handle);
  return count;
}

static int method_traceback(lua_State *L) {
  const Handle *handle = luaL_checkudata(L, 1, isolate_type.name);
  lua_pushstring(L, handle->failure.traceback);
  return 1;
}

static int method_interrupt(lua_State *L) {
  Task *task = ((Handle *)luaL_checkudata(L, 1, isolate_type.name))->task;
  if (!task) return 0;
  runtime_lock(LOCK_CHANNELS);
  task->is_interrupted = true;
  if (task->isolate) limits_request_stop(task->isolate, true);
  runtime_unlock(LOCK_CHANNELS);
  return 0;
}

static const HandleType isolate_type = {"apolune.isolate",
                                        (const luaL_Reg[]){{"__gc", finalize}, {NULL, NULL}},
                                        (const luaL_Reg[]){{"join", method_join},
                                                           {"interrupt", method_interrupt},
                                                           {"traceback", method_traceback},
                                                           {NULL, NULL}}};

// ---- The handles of snapshots ----
// The user value of one is the list of its modules; see Task.

static int finalize_snapshot(lua_State *L);

static const HandleType snapshot_type = {
    "apolune.snapshot", (const luaL_Reg[]){{"__gc", finalize_snapshot}, {NULL, NULL}},
    (const luaL_Reg[]){{NULL, NULL}}, .is_counted = true};

static int finalize_snapshot(lua_State *L) {
  handle_release(luaL_checkudata(L, 1, snapshot_type.name), sizeof(Owner *));
  return 0;
}

// ---- Settings ----

// The stack of a call that starts an isolate. Its arguments follow these, with no settings.
enum {
  START_SETTINGS = 1,
  START_HANDLE,
  START_ALLOWED,  // the modules that a sandbox is to allow, or nil
  START_MODULES,  // the list of those that the isolate is sure to have, or may require
  START_FUNCTION,
};

static Message *pack_setup(lua_State *L) {
  int top = lua_gettop(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, LUA_LOADLIBNAME) != LUA_TTABLE) lua_newtable(L);
  int package = lua_gettop(L);
  for (size_t i = 0; i < COUNT_OF(inherited_fields); i++)
    lua_getfield(L, package, inherited_fields[i]);
  lua_pushvalue(L, START_ALLOWED);
  Message *setup = channels_pack(L, lua_gettop(L) - package, "search path");
  lua_settop(L, top);
  return setup;
}

// Either may be 0, for none.
static double lower_limit(double a, double b) { return a && b ? MINIMUM(a, b) : a + b; }

// The value on top of the stack, unless the starter's own limit is lower.
static double tighter_limit(lua_State *L, const char *name, double inherited) {
  double limit = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
  if (!(limit > 0)) library_error(L, "setting '%s' must be a positive number", name);
  return lower_limit(limit, inherited);
}

// The snapshot's handle is on top of the stack.
static void adopt_snapshot(lua_State *L, Task *task) {
  Owner *const *handle = luaL_testudata(L, -1, snapshot_type.name);
  if (!handle || !*handle) library_error(L, "setting 'snapshot' must be a snapshot");
  owner_retain(*handle);
  task->snapshot = CONTAINER_OF(*handle, apolune_Snapshot, handles);
  const StateSettings *settings = &task->snapshot->settings;
  task->time_limit_seconds = lower_limit(task->time_limit_seconds, settings->time_limit_seconds);
  task->cpu_limit_seconds = lower_limit(task->cpu_limit_seconds, settings->cpu_limit_seconds);
  task->memory_limit_bytes =
      (size_t)lower_limit((double)task->memory_limit_bytes, (double)settings->memory_limit_bytes);
  lua_getiuservalue(L, -1, 1);
  lua_replace(L, START_MODULES);
}

// A misspelt limit must not pass for none.
static void read_settings(lua_State *L, Task *task) {
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
    check_argument(L, lua_type(L, -2) == LUA_TSTRING, 1, "settings must have names");
    const char *name = lua_tostring(L, -2);
    if (strcmp(name, "time_limit") == 0) {
      task->time_limit_seconds = tighter_limit(L, name, task->time_limit_seconds);
    } else if (strcmp(name, "cpu_limit") == 0) {
      task->cpu_limit_seconds = tighter_limit(L, name, task->cpu_limit_seconds);
    } else if (strcmp(name, "memory_limit") == 0) {
      double bytes = tighter_limit(L, name, (double)task->memory_limit_bytes);
      task->memory_limit_bytes = (size_t)MINIMUM(ceil(bytes), 0x1p62);
    } else if (strcmp(name, "sandbox") == 0) {
      task->is_sandboxed = lua_toboolean(L, -1);
    } else if (strcmp(name, "sandbox_modules") == 0) {
      if (lua_type(L, -1) != LUA_TSTRING) library_error(L, "setting '%s' must be a string", name);
      lua_copy(L, -1, START_ALLOWED);
    } else if (strcmp(name, "snapshot") == 0) {
      adopt_snapshot(L, task);
    } else {
      library_error(L, "unknown setting '%s'", name);
    }
  }
  task->is_sandboxed |= !lua_isnil(L, START_ALLOWED);
  if (!task->snapshot) return;
  bool is_sandboxed = task->snapshot->settings.libraries.is_sandboxed;
  if (task->is_sandboxed && !is_sandboxed) library_error(L, "the snapshot is not of a sandbox");
  task->is_sandboxed = is_sandboxed;
}

// ---- Starting ----

static Task *new_task(lua_State *L, Handle *handle) {
  Task *task = handle->task = memory_allocate(MEMORY_SHARED, sizeof *task);
  if (!task) vm_throw_out_of_memory(L);
  *task = (Task){.owner = {.count = 1, .destroy = task_destroy},
                 .time_limit_seconds = seconds_of(L->isolate->clock.limit),
                 .cpu_limit_seconds = seconds_of(L->isolate->clock.cpu_limit),
                 .memory_limit_bytes = heap_limit_bytes(L->isolate),
                 .has_warnings_on = auxiliary_warning_route(L) == WARNINGS_ARE_PRINTED,
                 .channel = channel_create(1)};
  if (!task->channel) vm_throw_out_of_memory(L);
  return task;
}

// Leaves only the handle on the stack.
static Handle *start(lua_State *L, bool takes_snapshot) {
  if (runtime.options.no_threads) library_error(L, "cannot start a thread under --no-threads");
  bool has_settings = argument_is(L, 1, TAG_TABLE);
  int first = 1 + has_settings, count = argument_count(L) + 1 - first;
  if (!argument_is(L, first, TAG_STRING) && !lua_isfunction(L, first)) {
    argument_type_error(L, first, "function or module name");
  }
  luaL_checkstack(L, LUA_MINSTACK, "too many arguments");
  if (!has_settings) lua_pushnil(L);
  Handle *handle = handle_push(L, &isolate_type, sizeof *handle);
  lua_pushnil(L);
  lua_pushliteral(L, "");
  lua_rotate(L, first, START_FUNCTION - first);
  Task *task = new_task(L, handle);
  task->takes_snapshot = takes_snapshot;
  if (has_settings) read_settings(L, task);
  lua_pushfstring(L, "%s %s", lua_tostring(L, START_MODULES), luaL_optstring(L, START_ALLOWED, ""));
  lua_replace(L, START_MODULES);
  Destination destination = {task->is_sandboxed, lua_tostring(L, START_MODULES)};
  imports_pack_call(L, count, destination, &task->call);
  task->setup = pack_setup(L);
  owner_retain(&task->owner);
  if (!threads_spawn(task_run, task)) {
    owner_release(&task->owner);
    library_error(L, "cannot start a thread");
  }
  handle->is_started = true;
  lua_copy(L, START_HANDLE, 1);
  lua_settop(L, 1);
  return handle;
}

int module_spawn(lua_State *L) {
  start(L, false);
  return 1;
}

int module_snapshot(lua_State *L) {
  Handle *handle = start(L, true);
  channels_return_received(L, handle->task->channel);
  // The outcome is a value and a boolean. With no memory for one, it is nil and "closed".
  if (!lua_isboolean(L, -1) || !lua_toboolean(L, -1)) {
    let_go(handle);
    if (!lua_isboolean(L, -1)) vm_throw_out_of_memory(L);
    lua_pop(L, 1);
    return lua_error(L);
  }
  Owner **owner = lua_newuserdatauv(L, sizeof *owner, 1);
  *owner = NULL;
  handle_push_metatable(L, &snapshot_type);
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -3);
  lua_setiuservalue(L, -2, 1);
  *owner = &handle->task->taken->handles;
  handle->task->taken = NULL;
  let_go(handle);
  return 1;
}
