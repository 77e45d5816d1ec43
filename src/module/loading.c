// The Lua side of flushing, code-cache data and background loads; src/cache does the work.
#include "module/loading.h"

#include <stdbool.h>

#include "apolune.h"
#include "lib/base_load.h"
#include "module/handles.h"

#define LOAD_TYPE "apolune.load"

int module_flush(lua_State *L) {
  apolune_flush(L);
  return 0;
}

// apolune_dumpcache() gives its writer one piece. NULL may follow; see DIALECT_DUMP_SIGNALS_END.
static int push_piece(lua_State *L, const void *piece, size_t size_bytes, void *unused) {
  (void)unused;
  if (piece) lua_pushlstring(L, piece, size_bytes);
  return 0;
}

int module_dumpcache(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  luaL_argcheck(L, apolune_dumpcache(L, push_piece, NULL) == 0, 1,
                "function was not loaded from text");
  return 1;
}

// What `load` returns, and after a function the reason why its data was refused. `environment` is
// an argument's index, or 0.
static int return_loaded(lua_State *L, int status, int environment, const char *refusal) {
  if (status != LUA_OK) {
    luaL_pushfail(L);
    lua_insert(L, -2);
    return 2;
  }
  if (environment) {
    lua_pushvalue(L, environment);
    if (!lua_setupvalue(L, -2, 1)) lua_pop(L, 1);
  }
  if (!refusal) return 1;
  lua_pushstring(L, refusal);
  return 2;
}

static int index_if_given(lua_State *L, int index) { return lua_isnone(L, index) ? 0 : index; }

int module_loadcached(lua_State *L) {
  size_t size_bytes, data_bytes;
  const char *chunk = luaL_checklstring(L, 1, &size_bytes);
  const char *data = luaL_optlstring(L, 2, NULL, &data_bytes);
  const char *name = luaL_optstring(L, 3, chunk);
  const char *mode = optional_load_mode(L, 4, NULL);
  int environment = index_if_given(L, 5);
  const char *refusal;
  int status = apolune_loadcached(L, chunk, size_bytes, name, mode, data, data_bytes, &refusal);
  return return_loaded(L, status, environment, refusal);
}

// ---- Background loads ----

typedef struct Handle {
  apolune_Load *load;  // NULL once finished or cancelled
  bool has_ended;
} Handle;

static Handle *check_open(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, LOAD_TYPE);
  luaL_argcheck(L, handle->load, 1, "load is finished or cancelled");
  return handle;
}

static int load_feed(lua_State *L) {
  size_t size_bytes;
  const char *piece = luaL_checklstring(L, 2, &size_bytes);
  Handle *handle = check_open(L);
  luaL_argcheck(L, !handle->has_ended, 1, "load has had its last piece");
  handle->has_ended = lua_toboolean(L, 3);
  apolune_feedload(handle->load, piece, size_bytes, handle->has_ended);
  lua_settop(L, 1);
  return 1;
}

static int load_poll(lua_State *L) {
  lua_pushboolean(L, apolune_pollload(check_open(L)->load));
  return 1;
}

static int load_finish(lua_State *L) {
  Handle *handle = check_open(L);
  apolune_Load *load = handle->load;
  handle->load = NULL;
  int environment = index_if_given(L, 2);
  const char *refusal;
  int status = apolune_finishload(L, load, &refusal);
  return return_loaded(L, status, environment, refusal);
}

static int load_cancel(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, LOAD_TYPE);
  if (handle->load) apolune_cancelload(handle->load);
  handle->load = NULL;
  return 0;
}

static const HandleType load_type = {
    LOAD_TYPE, (const luaL_Reg[]){{"__gc", load_cancel}, {"__close", load_cancel}, {NULL, NULL}},
    (const luaL_Reg[]){{"feed", load_feed},
                       {"poll", load_poll},
                       {"finish", load_finish},
                       {"cancel", load_cancel},
                       {NULL, NULL}}};

int module_startload(lua_State *L) {
  const char *name = luaL_optstring(L, 1, "=(load)");
  const char *mode = optional_load_mode(L, 2, NULL);
  size_t data_bytes;
  const char *data = luaL_optlstring(L, 3, NULL, &data_bytes);
  Handle *handle = handle_push(L, &load_type, sizeof *handle);
  handle->load = apolune_startload(L, name, mode, data, data_bytes);
  if (!handle->load) return luaL_error(L, "not enough memory");
  return 1;
}
