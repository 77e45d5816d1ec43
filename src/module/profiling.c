#include "module/profiling.h"

#include <stdio.h>
#include <stdlib.h>

#include "apolune.h"
#include "lauxlib.h"
#include "vm/driver.h"
#include "vm/errors.h"

static int fail(lua_State *L, const char *reason) {
  luaL_pushfail(L);
  lua_pushstring(L, reason);
  return 2;
}

int module_startprofile(lua_State *L) {
  static const char *const kinds[] = {"wall", "cpu", "allocations", NULL};
  const char *refusal =
      apolune_startprofile(APOLUNE_PROFILE_WALL + luaL_checkoption(L, 1, "wall", kinds));
  if (refusal) return fail(L, refusal);
  lua_pushboolean(L, true);
  return 1;
}

// What has been written to a stream in memory.
typedef struct Text {
  FILE *stream;
  char *bytes;
  size_t size_bytes;
} Text;

enum { STACKS, SUMMARY, TEXT_COUNT };

// Whether it is complete.
static bool close_text(Text *text) {
  if (!text->stream) return false;
  bool has_failed = ferror(text->stream);
  return fclose(text->stream) == 0 && !has_failed && text->bytes;
}

static void push_texts(lua_State *L, void *data) {
  const Text *texts = data;
  for (int i = 0; i < TEXT_COUNT; i++) lua_pushlstring(L, texts[i].bytes, texts[i].size_bytes);
}

int module_stopprofile(lua_State *L) {
  Text texts[TEXT_COUNT] = {0};
  for (int i = 0; i < TEXT_COUNT; i++) {
    texts[i].stream = open_memstream(&texts[i].bytes, &texts[i].size_bytes);
  }
  bool was_running = apolune_stopprofile(texts[STACKS].stream, texts[SUMMARY].stream);
  bool is_complete = true;
  for (int i = 0; i < TEXT_COUNT; i++) is_complete &= close_text(&texts[i]);
  int status = was_running && is_complete ? driver_protect(L, push_texts, texts) : LUA_OK;
  for (int i = 0; i < TEXT_COUNT; i++) free(texts[i].bytes);
  if (status != LUA_OK) error_propagate(L, status);
  if (!was_running) return fail(L, "no profile is running");
  if (!is_complete) vm_throw_out_of_memory(L);
  return TEXT_COUNT;
}
