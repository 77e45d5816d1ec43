// Isolates started from Lua. Each has a thread, which sends its outcome, once its
// state is closed, on a channel that the starter's handle holds.
#include <math.h>

#include "apolune.h"
#include "base/memory.h"
#include "lib/library.h"
#include "lualib.h"
#include "module/channels.h"
#include "module/handles.h"
#include "module/sharing.h"
#include "platform/clock.h"
#include "vm/state.h"

static const char *const inherited_fields[] = {"path", "cpath"};

// The thread and the handle each have a count on it.
typedef struct Task {
  Owner owner;
  double time_limit_seconds;
  size_t memory_limit_bytes;
  bool is_sandboxed;
  bool is_interrupted;  // under LOCK_CHANNELS
  Isolate *isolate;     // likewise; NULL while it runs nothing of the script's
  Message *paths;       // the inherited fields of `package`
  Message *arguments;   // after the function or the module's name
  Message *outcome;     // results or an error, and then whether they are results
  Channel *channel;
} Task;

static void task_destroy(Owner *owner) {
  Task *task = CONTAINER_OF(owner, Task, owner);
  message_free(task->paths);
  message_free(task->arguments);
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

static int run_task(lua_State *L) {
  Task *task = take_task(L);
  if (task->is_sandboxed) {
    apolune_opensandbox(L);
  } else {
    luaL_openlibs(L);
    inherit_paths(L, task);
  }
  channels_unpack(L, &task->arguments);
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

// Calls `step` with the task and what is on the stack. Leaves its error, if any.
static bool try_step(lua_State *L, lua_CFunction step, Task *task) {
  lua_pushcfunction(L, step);
  lua_pushlightuserdata(L, task);
  lua_rotate(L, 1, 2);
  return lua_pcall(L, lua_gettop(L) - 1, 0, 0) == LUA_OK;
}

static void show_isolate(Task *task, Isolate *isolate) {
  runtime_lock(LOCK_CHANNELS);
  task->isolate = isolate;
  if (isolate) limits_request_stop(isolate, task->is_interrupted);
  runtime_unlock(LOCK_CHANNELS);
}

static void run_in_state(lua_State *L, Task *task) {
  apolune_settimelimit(L, task->time_limit_seconds);
  apolune_setmemorylimit(L, task->memory_limit_bytes);
  show_isolate(task, L->isolate);
  bool has_succeeded = try_step(L, run_task, task);
  show_isolate(task, NULL);
  if (has_succeeded) return;
  // The limits must not keep it from saying which of them it met.
  apolune_interrupt(L, false);
  apolune_settimelimit(L, 0);
  apolune_setmemorylimit(L, 0);
  // An error that cannot be sent is replaced by the one that says so.
  if (!try_step(L, pack_error, task)) try_step(L, pack_error, task);
  apolune_settimelimit(L, task->time_limit_seconds);
  apolune_setmemorylimit(L, task->memory_limit_bytes);
}

static void run_thread(void *argument) {
  Task *task = argument;
  lua_State *L = luaL_newstate();
  if (L) {
    run_in_state(L, task);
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
  Task *task;  // until it is joined
} Handle;

static const HandleType isolate_type;

static void let_go(Handle *handle) {
  if (handle->task) owner_release(&handle->task->owner);
  handle->task = NULL;
}

static int finalize(lua_State *L) {
  let_go(luaL_checkudata(L, 1, isolate_type.name));
  return 0;
}

static int method_join(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, isolate_type.name);
  check_argument(L, handle->task, 1, "isolate has been joined");
  int count = channels_return_received(L, handle->task->channel);
  if (lua_isboolean(L, -1)) {
    let_go(handle);
    lua_rotate(L, -count, 1);
  } else if (strcmp(lua_tostring(L, -1), "closed") == 0) {
    let_go(handle);
    lua_pushboolean(L, false);
    vm_push(L, value_string(runtime.strings.out_of_memory));
  }
  return count;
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

static const HandleType isolate_type = {
    "apolune.isolate", (const luaL_Reg[]){{"__gc", finalize}, {NULL, NULL}},
    (const luaL_Reg[]){{"join", method_join}, {"interrupt", method_interrupt}, {NULL, NULL}}};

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
                    .time_limit_seconds = (double)L->isolate->clock.limit / NANOSECONDS_PER_SECOND,
                    .memory_limit_bytes = heap_limit_bytes(L->isolate)};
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
  task->arguments = channels_pack(L, count, "argument");
  task->paths = pack_paths(L);
  owner_retain(&task->owner);
  if (!threads_spawn(run_thread, task)) {
    owner_release(&task->owner);
    library_error(L, "cannot start a thread");
  }
  lua_settop(L, 1);
  return 1;
}
