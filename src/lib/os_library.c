// The os library.
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/library.h"
#include "lib/os_date.h"
#include "lualib.h"

// ---- Time ----

static int os_difftime(lua_State *L) {
  time_t later = check_integer(L, 1);
  return return_float(L, difftime(later, check_integer(L, 2)));
}

static int os_clock(lua_State *L) { return return_float(L, (double)clock() / CLOCKS_PER_SEC); }

// ---- Files ----

static int os_remove(lua_State *L) {
  const char *path = check_string(L, 1)->bytes;
  errno = 0;
  return luaL_fileresult(L, remove(path) == 0, path);
}

static int os_rename(lua_State *L) {
  const char *from = check_string(L, 1)->bytes, *to = check_string(L, 2)->bytes;
  errno = 0;
  return luaL_fileresult(L, rename(from, to) == 0, NULL);
}

static int os_tmpname(lua_State *L) {
  char path[] = "/tmp/lua_XXXXXX";
  int descriptor = mkstemp(path);
  if (descriptor < 0) library_error(L, "unable to generate a unique filename");
  close(descriptor);
  return return_text(L, path);
}

// ---- The process ----

static int return_text_or_nil(lua_State *L, const char *text) {
  return text ? return_text(L, text) : return_nil(L);
}

static int os_getenv(lua_State *L) {
  return return_text_or_nil(L, getenv(check_string(L, 1)->bytes));
}

static int os_setlocale(lua_State *L) {
  static const char *const names[] = {"all",     "collate", "ctype", "monetary",
                                      "numeric", "time",    NULL};
  static const int categories[] = {LC_ALL, LC_COLLATE, LC_CTYPE, LC_MONETARY, LC_NUMERIC, LC_TIME};
  const char *locale = optional_text(L, 1, NULL);
  return return_text_or_nil(L, setlocale(categories[luaL_checkoption(L, 2, "all", names)], locale));
}

static int os_execute(lua_State *L) {
  const char *command = optional_text(L, 1, NULL);
  errno = 0;
  int status = system(command);
  return command ? luaL_execresult(L, status) : return_boolean(L, status != 0);
}

static int os_exit(lua_State *L) {
  Tag tag = argument(L, 1).tag;
  int status = tag == TAG_FALSE ? EXIT_FAILURE : EXIT_SUCCESS;
  if (tag_has_payload(tag)) status = (int)check_integer(L, 1);
  if (tag_is_truthy(argument(L, 2).tag)) lua_close(L);
  exit(status);
}

static const luaL_Reg entries[] = {
    {"clock", os_clock},     {"date", os_date},       {"difftime", os_difftime},
    {"execute", os_execute}, {"exit", os_exit},       {"getenv", os_getenv},
    {"remove", os_remove},   {"rename", os_rename},   {"setlocale", os_setlocale},
    {"time", os_time},       {"tmpname", os_tmpname},
};

int luaopen_os(lua_State *L) {
  LIBRARY_OPEN(L, LIBRARY_OS, entries);
  return 1;
}
