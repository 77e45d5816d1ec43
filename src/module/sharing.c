// The Lua side of publishing and patching; src/share does the work.
#include "module/sharing.h"

#include "apolune.h"
#include "lib/library.h"

static const char *check_name(lua_State *L) {
  const String *name = check_string(L, 1);
  check_argument(L, strlen(name->bytes) == name->length, 1, "name has a zero byte");
  return name->bytes;
}

int module_publish(lua_State *L) {
  const char *name = check_name(L);
  check_table_or_nil(L, 2);
  keep_arguments(L, 2);
  apolune_publish(L, name);
  return 1;
}

int module_shared(lua_State *L) {
  apolune_shared(L, check_name(L));
  return 1;
}

int module_patch(lua_State *L) {
  check_argument(L, check_table(L, 1)->object.marks & MARK_SHARED, 1, "table is not shared");
  check_table(L, 2);
  bool has_removals = !argument_is_absent_or_nil(L, 3);
  if (has_removals) check_table(L, 3);
  apolune_patch(L, 1, 2, has_removals ? 3 : 0);
  return 0;
}
