#include "module/failure.h"

#include "api/auxiliary.h"
#include "base/memory.h"

enum { TRACEBACK_ROOM_BYTES = 64 << 10, TEXT_LENGTH_LIMIT = 8 << 10 };

// Its address is the key of the traceback in the registry.
static const char traceback_key;

// Levels 0 and 1 are this function and the handler.
static int store_traceback(lua_State *L) {
  luaL_traceback(L, L, NULL, 2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &traceback_key);
  return 0;
}

// An isolate that is near its memory limit must still say where it failed. The limit is raised and
// not lifted, since finalizers may run meanwhile.
int failure_note_traceback(lua_State *L) {
  size_t limit_bytes = heap_limit_bytes(L->isolate);
  if (limit_bytes) heap_set_limit(L->isolate, limit_bytes + TRACEBACK_ROOM_BYTES);
  lua_pushcfunction(L, store_traceback);
  lua_pcall(L, 0, 0, 0);
  if (limit_bytes) heap_set_limit(L->isolate, limit_bytes);
  lua_settop(L, 1);
  return 1;
}

static char *copy_text(const char *text) {
  size_t length = strnlen(text, TEXT_LENGTH_LIMIT);
  char *copy = memory_allocate(MEMORY_SHARED, length + 1);
  return copy ? memcpy(copy, text, length) : NULL;
}

Failure failure_describe(lua_State *L, int status) {
  char other[64];
  snprintf(other, sizeof other, "error object is a %s value", luaL_typename(L, -1));
  Failure failure = {copy_text(lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : other)};
  // No handler sees an error for lack of memory, so a traceback would be an earlier error's.
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &traceback_key) == LUA_TSTRING && status != LUA_ERRMEM) {
    failure.traceback = copy_text(lua_tostring(L, -1));
  }
  lua_pop(L, 1);
  return failure;
}

void failure_warn(const Failure *failure, lua_State *L) {
  const char *pieces[] = {
      "error in an isolate that was not joined (",
      failure->description ? failure->description : runtime.strings.out_of_memory->bytes, ")", "\n",
      failure->traceback};
  size_t count = COUNT_OF(pieces) - (failure->traceback ? 0 : 2);
  if (!L) return auxiliary_print_warning(pieces, count);
  for (size_t i = 0; i < count; i++) lua_warning(L, pieces[i], i + 1 < count);
}

static void free_text(char *text) {
  if (text) memory_free(MEMORY_SHARED, text, strlen(text) + 1);
}

void failure_free(Failure *failure) {
  free_text(failure->description);
  free_text(failure->traceback);
  *failure = (Failure){NULL, NULL};
}
