// What `require "apolune"` returns.
#include "apolune.h"
#include "base/counters.h"
#include "lib/library.h"
#include "module/loading.h"

static int module_stats(lua_State *L) {
  Table *stats = vm_new_table(L, COUNTER_COUNT, 0);
  vm_push(L, value_table(stats));
  for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
    library_set(L, stats, counter_name(counter), value_integer((int64_t)counter_value(counter)));
  }
  vm_poll(L);
  return 1;
}

static const luaL_Reg entries[] = {
    {"stats", module_stats},         {"flush", module_flush},
    {"dumpcache", module_dumpcache}, {"loadcached", module_loadcached},
    {"startload", module_startload}, {"version", NULL}};

int luaopen_apolune(lua_State *L) {
  Table *module = LIBRARY_OPEN(L, LIBRARY_APOLUNE, entries);
  library_set(L, module, "version", library_name(L, APOLUNE_VERSION));
  return 1;
}
