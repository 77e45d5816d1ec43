#include "faults/scenario.h"

#include <unistd.h>

#include "heap/verify.h"
#include "model/thread.h"
#include "support/new_state.h"

// Atoms, shapes and patterns are immortal, and which of them exist depends on the path taken.
static const MemoryKind freed_kinds[] = {MEMORY_SCRIPTS, MEMORY_CODE, MEMORY_SHARED,
                                         MEMORY_SCRATCH};

typedef struct Play {
  const Scenario *scenario;
  bool is_reference;
  size_t left_bytes[COUNT_OF(freed_kinds)];  // by the trial with no fault
} Play;

static int open_libraries(lua_State *L) {
  luaL_openlibs(L);
  return 0;
}

// Calls the function on top of the stack.
static bool act(lua_State *L) {
  int status = lua_pcall(L, 0, 0, 0);
  fault_disarm();
  if (status == LUA_OK) return true;
  const char *message = lua_tostring(L, -1);
  bool is_expected =
      strstr(message, "not enough memory") || strstr(message, "cannot start a thread");
  if (!is_expected) fprintf(stderr, "%s\n", message);
  REQUIRE(is_expected && fault_has_struck());
  lua_pop(L, 1);
  return false;
}

static bool play_in(lua_State *L, const Scenario *scenario, bool is_armed) {
  lua_pushcfunction(L, open_libraries);
  if (!act(L)) return false;
  REQUIRE(host_try(L, lua_pushfstring(L, "return dofile('%s/tests/faults/scenarios.lua').%s()",
                                      APOLUNE_SOURCE_DIR, scenario->name)));
  lua_insert(L, -2);
  // A patch must lend to another reader.
  lua_State *idle = luaL_newstate();
  apolune_shared(idle, "t");
  if (is_armed) fault_arm();
  bool has_succeeded = act(L);
  REQUIRE(!heap_verify(L->isolate));
  lua_setglobal(L, "check");
  REQUIRE(host_try(L, has_succeeded ? "check(true)" : "check(false)"));
  REQUIRE(host_try(L, "collectgarbage() require('apolune').publish('t', nil)"));
  REQUIRE(!heap_verify(L->isolate));
  lua_close(idle);
  return has_succeeded;
}

static bool play(const Scenario *scenario, bool is_armed) {
  size_t used_bytes = 0;
  if (is_armed && scenario->target != ACTION) fault_arm();
  lua_State *L = new_state_with(fault_allocate, &used_bytes);
  bool has_succeeded = L && play_in(L, scenario, is_armed && scenario->target == ACTION);
  fault_disarm();
  if (L) lua_close(L);
  REQUIRE(used_bytes == 0);
  host_empty_cache();
  return has_succeeded;
}

// Nobody joins our threads, and they free what they have as they end.
static void require_at_most(MemoryKind kind, size_t size_bytes) {
  for (int i = 0; i < 20000 && memory_in_use_bytes(kind) > size_bytes; i++) usleep(500);
  if (memory_in_use_bytes(kind) <= size_bytes) return;
  fprintf(stderr, "%s is %zu, not %zu\n", counter_name((Counter)kind), memory_in_use_bytes(kind),
          size_bytes);
  REQUIRE(!"free of leaks");
}

// luaL_openlibs() would also open an archive.
static void make_library_shapes(void) {
  static const lua_CFunction openers[] = {
      luaopen_base, luaopen_package, luaopen_coroutine, luaopen_table, luaopen_io,
      luaopen_os,   luaopen_string,  luaopen_math,      luaopen_utf8,  luaopen_debug};
  lua_State *L = luaL_newstate();
  for (size_t i = 0; i < COUNT_OF(openers); i++) {
    lua_pushcfunction(L, openers[i]);
    lua_call(L, 0, 0);
  }
  lua_close(L);
}

static int run_trial(void *data) {
  Play *shared = data;
  const Scenario *scenario = shared->scenario;
  char options[1000];
  const char *mode = getenv("APOLUNE_OPTIONS");
  snprintf(options, sizeof options, "%s %s", mode ? mode : "",
           scenario->options ? scenario->options : "");
  setenv("APOLUNE_OPTIONS", options, true);
  if (scenario->target == OPENING) make_library_shapes();
  bool has_succeeded = play(scenario, true);
  REQUIRE(play(scenario, false));
  if (shared->is_reference && scenario->counter) REQUIRE(host_counter(scenario->counter) > 0);
  require_at_most(MEMORY_SHARED, 0);
  for (size_t i = 0; i < COUNT_OF(freed_kinds); i++) {
    MemoryKind kind = freed_kinds[i];
    if (kind == scenario->kept_kind) continue;
    if (shared->is_reference) shared->left_bytes[i] = memory_in_use_bytes(kind);
    require_at_most(kind, shared->left_bytes[i]);
  }
  return has_succeeded ? TRIAL_CARRIED_ON : TRIAL_GAVE_ERROR;
}

void scenario_test(void **state) {
  const Scenario *scenario = *state;
  Play *shared = trial_shared_memory(sizeof *shared);
  *shared = (Play){scenario, .is_reference = true};
  Trials trials = {run_trial, NULL, shared};
  faults_try_none(&trials);
  shared->is_reference = false;
  for (FaultKind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
    if (scenario->expected[kind] == NOT_TRIED) continue;
    Tally tally = faults_try_each(kind, &trials);
    print_message("kind %d: %d trials, %d errors\n", kind, tally.strike_count, tally.error_count);
    assert_true(tally.strike_count > 0);
    assert_int_equal(tally.error_count > 0, scenario->expected[kind] == CAN_FAIL);
  }
}
