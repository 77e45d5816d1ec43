// A state with the default allocator, panic function and warning function.
#include <stdlib.h>

#include "api/auxiliary.h"
#include "base/hash.h"
#include "platform/cancellation.h"
#include "platform/clock.h"
#include "vm/state.h"

static int report_panic(lua_State *L) {
  bool is_text = lua_type(L, -1) == LUA_TSTRING;
  fprintf(stderr, "PANIC: unprotected error in call to Lua API (%s)\n",
          is_text ? lua_tostring(L, -1) : "error object is not a string");
  fflush(stderr);
  return 0;
}

// The warning function's data is the main thread's address plus one of these, so that it needs no
// memory of its own.
typedef enum { WARNINGS_OFF, WARNINGS_ON, WARNING_UNFINISHED } WarningState;

static WarningState print_warning_piece(WarningState state, const char *piece, bool continues) {
  if (state != WARNING_UNFINISHED && !continues && piece[0] == '@') {
    if (strcmp(piece, "@on") == 0) return WARNINGS_ON;
    return strcmp(piece, "@off") == 0 ? WARNINGS_OFF : state;
  }
  if (state == WARNINGS_OFF) return state;

  fprintf(stderr, "%s%s%s", state == WARNINGS_ON ? "Lua warning: " : "", piece,
          continues ? "" : "\n");
  fflush(stderr);
  return continues ? WARNING_UNFINISHED : WARNINGS_ON;
}

static void report_warning(void *data, const char *piece, int continues) {
  WarningState state = (uintptr_t)data % _Alignof(lua_State);
  char *main_thread = (char *)data - state;
  lua_setwarnf((lua_State *)main_thread, report_warning,
               main_thread + print_warning_piece(state, piece, continues));
}

WarningRoute auxiliary_warning_route(const lua_State *L) {
  const HostCallbacks *host = &L->isolate->host;
  if (host->warn != report_warning) return host->warn ? WARNINGS_GO_TO_HOST : WARNINGS_ARE_DROPPED;
  WarningState state = (uintptr_t)host->warn_data % _Alignof(lua_State);
  return state == WARNINGS_OFF ? WARNINGS_ARE_DROPPED : WARNINGS_ARE_PRINTED;
}

void auxiliary_print_warning(const char *const *pieces, size_t count) {
  WITHOUT_CANCELLATION;
  flockfile(stderr);
  WarningState state = WARNINGS_ON;
  for (size_t i = 0; i < count; i++) state = print_warning_piece(state, pieces[i], i + 1 < count);
  funlockfile(stderr);
}

static lua_State *new_state(WarningState warnings) {
  lua_State *L = state_open(NULL, NULL);
  if (!L) return NULL;
  lua_atpanic(L, report_panic);
  lua_setwarnf(L, report_warning, (char *)L + warnings);
  return L;
}

lua_State *luaL_newstate(void) {
  return new_state(DIALECT_STARTS_WITH_WARNINGS ? WARNINGS_ON : WARNINGS_OFF);
}

lua_State *auxiliary_new_quiet_state(void) { return new_state(WARNINGS_OFF); }

#if DIALECT_STATES_TAKE_SEED
// A host may give this the blocks that it has from malloc(), so it is not the heap's own allocator.
void *luaL_alloc(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  (void)data, (void)old_bytes;
  if (new_bytes) return realloc(block, new_bytes);
  free(block);
  return NULL;
}

unsigned int luaL_makeseed(lua_State *L) {
  uint64_t sources[] = {(uint64_t)clock_nanoseconds(), (uintptr_t)L, (uintptr_t)&L};
  return (unsigned int)hash_bytes(sources, sizeof sources, 0);
}
#endif

void luaL_checkversion_(lua_State *L, lua_Number version, size_t number_sizes) {
  if (number_sizes != LUAL_NUMSIZES) {
    luaL_error(L, "core and library have incompatible numeric types");
  }
  if (version != LUA_VERSION_NUM) {
    luaL_error(L, "version mismatch: app. needs %f, Lua core provides %f", version,
               (lua_Number)LUA_VERSION_NUM);
  }
}
