// See format.lua.
#include "support/fuzzing.h"

// The C library's answer for one conversion, whose argument has the type that it takes.
static int format_in_c(lua_State *L) {
  const char *conversion = lua_tostring(L, 1);
  char text[512];
  int length;
  if (lua_type(L, 2) == LUA_TSTRING) {
    length = snprintf(text, sizeof text, conversion, lua_tostring(L, 2));
  } else if (lua_isinteger(L, 2)) {
    length = snprintf(text, sizeof text, conversion, lua_tointeger(L, 2));
  } else {
    length = snprintf(text, sizeof text, conversion, lua_tonumber(L, 2));
  }
  assert_in_range(length, 0, sizeof text - 1);
  lua_pushlstring(L, text, (size_t)length);
  return 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  fuzz_in_lua("format", format_in_c, bytes, size_bytes);
  return 0;
}
