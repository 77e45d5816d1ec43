// What `require "apolune"` returns.
#include "apolune.h"
#include "base/counters.h"
#include "lib/library.h"
#include "module/heap_snapshot/heap_snapshot.h"
#include "module/loading.h"
#include "module/profiling.h"
#include "module/sharing.h"

static int module_stats(lua_State *L) {
  Table *stats = vm_new_table(L, COUNTER_COUNT, 0);
  vm_push(L, value_table(stats));
  for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
    library_set(L, stats, counter_name(counter), value_integer((int64_t)counter_value(counter)));
  }
  vm_poll(L);
  return 1;
}

// It never starts the count again, since the host may be keeping it.
static int module_usage(lua_State *L) {
  if (apolune_usage(L, APOLUNE_ALLOCATED) < 0) apolune_startaccounting(L);
  // These are read first, so that the table is not a part of them.
  int64_t peak_bytes = (int64_t)apolune_usage(L, APOLUNE_PEAK_MEMORY);
  int64_t allocated_bytes = (int64_t)apolune_usage(L, APOLUNE_ALLOCATED);
  Table *usage = vm_new_table(L, 4, 0);
  vm_push(L, value_table(usage));
  library_set(L, usage, "cpu_time", value_float(apolune_usage(L, APOLUNE_CPU_TIME)));
  library_set(L, usage, "compile_time", value_float(apolune_usage(L, APOLUNE_COMPILE_TIME)));
  library_set(L, usage, "peak_memory", value_integer(peak_bytes));
  library_set(L, usage, "allocated", value_integer(allocated_bytes));
  vm_poll(L);
  return 1;
}

static const luaL_Reg entries[] = {{"stats", module_stats},
                                   {"flush", module_flush},
                                   {"dumpcache", module_dumpcache},
                                   {"loadcached", module_loadcached},
                                   {"startload", module_startload},
                                   {"publish", module_publish},
                                   {"shared", module_shared},
                                   {"patch", module_patch},
                                   {"spawn", module_spawn},
                                   {"snapshot", module_snapshot},
                                   {"channel", module_channel},
                                   {"select", module_select},
                                   {"usage", module_usage},
                                   {"startprofile", module_startprofile},
                                   {"stopprofile", module_stopprofile},
                                   {"heapsnapshot", module_heapsnapshot},
                                   {"version", NULL}};

// The others affect other isolates, or tell of them.
static const luaL_Reg sandbox_entries[] = {
    {"shared", module_shared}, {"select", module_select}, {"version", NULL}};

int luaopen_apolune(lua_State *L) {
  Table *module = L->isolate->libraries.is_sandboxed
                      ? LIBRARY_OPEN(L, LIBRARY_APOLUNE_SANDBOXED, sandbox_entries)
                      : LIBRARY_OPEN(L, LIBRARY_APOLUNE, entries);
  library_set(L, module, "version", library_name(L, APOLUNE_VERSION));
  return 1;
}
