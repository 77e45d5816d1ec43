// Isolates started from Lua. Each has a thread, which sends its outcome, once its
// state is closed, on a channel that the starter's handle holds.
#include <math.h>

#include "api/auxiliary.h"
#include "apolune.h"
#include "base/memory.h"
#include "lib/library.h"
#include "lualib.h"
#include "module/channels.h"
#include "module/failure.h"
#include "module/handles.h"
#include "module/imports.h"
#include "module/sharing.h"
#include "platform/clock.h"
#include "vm/state.h"

static const char *const inherited_fields[] = {"path", "cpath"};

// The thread and the handle each have a count on it.
typedef struct Task {
  Owner owner;
  double time_limit_seconds;
  double cpu_limit_seconds;
  size_t memory_limit_bytes;
  bool is_sandboxed;
  bool has_warnings_on;
  Message *paths;  // the inherited fields of `package`
  PackedCall call;
  Message *outcome;  // results or an error, and then whether they are results
  Failure failure;   // the thread writes it before `has_ended`
  Channel *channel;

  // Guarded by LOCK_CHANNELS.
  Isolate *isolate;  // NULL while it runs nothing of the script's
  bool is_interrupted;
  bool has_ended;       // its call has, though its state may still be closing
  bool has_failed;      // in a way that deserves a warning
  bool prints_failure;  // the handle has gone, from a state that prints its warnings
} Task;

static void task_destroy(Owner *owner) {
  Task *task = CONTAINER_OF(owner, Task, owner);
  message_free(task->paths);
  message_free(task->call.values);
  message_free(task->call.imports);
  failure_free(&task->failure);
  if (task->channel) owner_release(channel_owner(task->channel));
  memory_free(MEMORY_SHARED, task, sizeof *task);
}

// ---- In the new isolate ----

static Task *take_task(lua_State *L) {
  Task *task = lua_touserdata(L, 1);
  lua_remove(L, 1);
  return task;
}

static void inherit_paths(lua_State *L, Task *task) {
  lua_getglobal(L, LUA_LOADLIBNAME);
  for (int i = channels_unpack(L, &task->paths); i-- > 0;) {
    if (lua_isnil(L, -1)) {
      lua_pop(L, 1);
    } else {
      lua_setfield(L, 1, inherited_fields[i]);
    }
  }
  lua_pop(L, 1);
}

static int open_libraries(lua_State *L) {
  Task *task = take_task(L);
  if (task->is_sandboxed) {
    apolune_opensandbox(L);
  } else {
    luaL_openlibs(L);
    inherit_paths(L, task);
  }
  return 0;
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
  lua_State *L = luaL_newstate();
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

static void run_thread(void *argument) {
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

// ---- In the isolate that starts it ----

typedef struct Handle {
  Task *task;       // until it is joined
  Failure failure;  // from then on
  bool is_started;
} Handle;

static const HandleType isolate_type;

static void let_go(Handle *handle) {
  if (handle->task) owner_release(&handle->task->owner);
  handle->task = NULL;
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

static Message *pack_paths(lua_State *L) {
  int top = lua_gettop(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  bool has_package = lua_getfield(L, -1, LUA_LOADLIBNAME) == LUA_TTABLE;
  int count = has_package ? (int)COUNT_OF(inherited_fields) : 0;
  for (int i = 0; i < count; i++) lua_getfield(L, top + 2, inherited_fields[i]);
  Message *paths = channels_pack(L, count, "search path");
  lua_settop(L, top);
  return paths;
}

// The value on top of the stack, unless the starter's own limit is lower.
static double tighter_limit(lua_State *L, const char *name, double inherited) {
  double limit = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
  if (!(limit > 0)) library_error(L, "setting '%s' must be a positive number", name);
  return inherited ? MINIMUM(limit, inherited) : limit;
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
    } else {
      library_error(L, "unknown setting '%s'", name);
    }
  }
}

int module_spawn(lua_State *L) {
  if (runtime.options.no_threads) library_error(L, "cannot start a thread under --no-threads");
  Task described = {.owner = {.count = 1, .destroy = task_destroy},
                    .time_limit_seconds = seconds_of(L->isolate->clock.limit),
                    .cpu_limit_seconds = seconds_of(L->isolate->clock.cpu_limit),
                    .memory_limit_bytes = heap_limit_bytes(L->isolate),
                    .has_warnings_on = auxiliary_warning_route(L) == WARNINGS_ARE_PRINTED};
  int first = 1 + argument_is(L, 1, TAG_TABLE);
  if (first > 1) read_settings(L, &described);
  if (!argument_is(L, first, TAG_STRING) && !lua_isfunction(L, first)) {
    argument_type_error(L, first, "function or module name");
  }
  int count = argument_count(L) + 1 - first;
  Handle *handle = handle_push(L, &isolate_type, sizeof *handle);
  lua_insert(L, 1);
  Task *task = handle->task = memory_allocate(MEMORY_SHARED, sizeof *task);
  if (task) *task = described;
  if (!task || !(task->channel = channel_create(1))) vm_throw_out_of_memory(L);
  imports_pack_call(L, count, task->is_sandboxed, &task->call);
  task->paths = pack_paths(L);
  owner_retain(&task->owner);
  if (!threads_spawn(run_thread, task)) {
    owner_release(&task->owner);
    library_error(L, "cannot start a thread");
  }
  handle->is_started = true;
  lua_settop(L, 1);
  return 1;
}
