// What `require "apolune"` returns, and the providers that the layers below find in the runtime.
#include "apolune.h"
#include "archive/use.h"
#include "archive/warm.h"
#include "base/counters.h"
#include "lib/characters.h"
#include "lib/library.h"
#include "module/loading.h"
#include "module/sharing.h"
#include "remote/client.h"
#include "remote/offers.h"
#include "vm/jit/perf_map.h"

static int module_stats(lua_State *L) {
  Table *stats = vm_new_table(L, COUNTER_COUNT, 0);
  vm_push(L, value_table(stats));
  for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
    library_set(L, stats, counter_name(counter), value_integer((int64_t)counter_value(counter)));
  }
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
                                   {"channel", module_channel},
                                   {"version", NULL}};

// The others affect other isolates, or tell of them.
static const luaL_Reg sandbox_entries[] = {{"shared", module_shared}, {"version", NULL}};

int luaopen_apolune(lua_State *L) {
  Table *module = L->isolate->is_sandboxed
                      ? LIBRARY_OPEN(L, LIBRARY_APOLUNE_SANDBOXED, sandbox_entries)
                      : LIBRARY_OPEN(L, LIBRARY_APOLUNE, entries);
  library_set(L, module, "version", library_name(L, APOLUNE_VERSION));
  return 1;
}

// For model/unloading.c: what the layers above it hold, other than memory.
static void close_upper_layers(void) {
  archives_close_all();
  characters_close_all();
#if APOLUNE_HAS_JIT
  perf_map_close();
#endif
}

// It is here because the package library refers to this file, so even a static link includes it.
__attribute__((constructor)) static void register_providers(void) {
  static const ArchiveProvider provider = {
      .initialise_state = archives_initialise_state,
      .load_module = archives_load_module,
      .load_file = archives_load_file,
#if APOLUNE_HAS_JIT
      .find_code = warm_find_code,
#endif
  };
  runtime.archive_provider = &provider;
  runtime.close_upper_layers = close_upper_layers;
#if APOLUNE_HAS_JIT
  runtime.compile_remotely = remote_compile;
  runtime.take_offers = offers_take;
  runtime.prepare_remote = remote_prepare;
#endif
}
