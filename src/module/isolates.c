// Isolates started from Lua. Each has a thread that nobody joins: it sends its outcome, once its
// state is closed, on a channel that the starter's handle holds.
#include "base/detached_thread.h"
#include "base/memory.h"
#include "lib/library.h"
#include "lualib.h"
#include "module/channels.h"
#include "module/handles.h"
#include "module/sharing.h"

static const char *const inherited_fields[] = {"path", "cpath"};

// It owns all that it points to.
typedef struct Task {
  Message *paths;      // the inherited fields of `package`
  Message *arguments;  // after the function or the module's name
  Message *outcome;    // results or an error, and then whether they are results
  Channel *channel;
} Task;

static void task_free(Task *task) {
  if (!task) return;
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
  luaL_openlibs(L);
  inherit_paths(L, task);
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

static void *run_thread(void *argument) {
  Task *task = argument;
  lua_State *L = luaL_newstate();
  if (L) {
    // An error that cannot be sent is replaced by the one that says so.
    if (!try_step(L, run_task, task) && !try_step(L, pack_error, task))
      try_step(L, pack_error, task);
    lua_close(L);
  }
  if (task->outcome) channel_send(task->channel, task->outcome);
  channel_close(task->channel);
  task_free(task);
  return NULL;
}

// ---- In the isolate that starts it ----

typedef struct Handle {
  Task *task;        // until the thread has it
  Channel *channel;  // until it is joined
} Handle;

static const HandleType isolate_type;

static void let_go(Handle *handle) {
  task_free(handle->task);
  if (handle->channel) owner_release(channel_owner(handle->channel));
  *handle = (Handle){0};
}

static int finalize(lua_State *L) {
  let_go(luaL_checkudata(L, 1, isolate_type.name));
  return 0;
}

static int method_join(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, isolate_type.name);
  check_argument(L, handle->channel, 1, "isolate has been joined");
  int count = channels_return_received(L, handle->channel);
  if (lua_isboolean(L, -1)) {
    let_go(handle);
    lua_rotate(L, -count, 1);
  } else if (strcmp(lua_tostring(L, -1), "closed") == 0) {
    let_go(handle);
    lua_pushboolean(L, false);
    vm_push(L, value_string(runtime.out_of_memory));
  }
  return count;
}

static const HandleType isolate_type = {"apolune.isolate",
                                        (const luaL_Reg[]){{"__gc", finalize}, {NULL, NULL}},
                                        (const luaL_Reg[]){{"join", method_join}, {NULL, NULL}}};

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

int module_spawn(lua_State *L) {
  if (!argument_is(L, 1, TAG_STRING) && !lua_isfunction(L, 1)) {
    argument_type_error(L, 1, "function or module name");
  }
  int count = argument_count(L);
  Handle *handle = handle_push(L, &isolate_type, sizeof *handle);
  lua_insert(L, 1);
  Task *task = handle->task = memory_allocate(MEMORY_SHARED, sizeof *task);
  if (!task || !(task->channel = handle->channel = channel_create(1))) vm_throw_out_of_memory(L);
  owner_retain(channel_owner(task->channel));
  task->arguments = channels_pack(L, count, "argument");
  task->paths = pack_paths(L);
  if (!detached_thread_start(run_thread, task)) library_error(L, "cannot start a thread");
  handle->task = NULL;
  lua_settop(L, 1);
  return 1;
}
