// Makes external strings for external_strings_test.lua. Each lies against a page that cannot be
// read, so that a read outside it, or after its release, ends the process.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lauxlib.h"

// The modules of the tests are built for every version of Lua.
#if LUA_VERSION_NUM >= 505

static lua_Integer loan_count;

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }
static size_t room_for(size_t size_bytes) {
  return (size_bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

static void *release(void *mapping, void *bytes, size_t old_bytes, size_t new_bytes) {
  if (new_bytes != 0 || ((char *)bytes)[old_bytes - 1] != '\0') abort();
  munmap(mapping, room_for(old_bytes) + 2 * page_bytes());
  loan_count--;
  return NULL;
}

// lend(text [, "start" or "end"]) returns an equal external string, with that edge against the
// page.
static int lend(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  bool guards_end = luaL_checkoption(L, 2, "start", (const char *[]){"start", "end", NULL});
  size_t room = room_for(length + 1);
  char *mapping =
      mmap(NULL, room + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping + page_bytes(), room, PROT_READ | PROT_WRITE))
    abort();
  char *bytes = mapping + page_bytes() + (guards_end ? room - length - 1 : 0);
  memcpy(bytes, text, length);
  loan_count++;
  const char *shown = lua_pushexternalstring(L, bytes, length, release, mapping);
  bool may_name_metamethod = strncmp(text, "__", 2) == 0;
  if (shown != lua_tostring(L, -1) || (shown != bytes && !may_name_metamethod)) abort();
  return 1;
}

static int count_loans(lua_State *L) {
  lua_pushinteger(L, loan_count);
  return 1;
}

int luaopen_lender(lua_State *L) {
  static const luaL_Reg functions[] = {{"lend", lend}, {"count", count_loans}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}

#endif
