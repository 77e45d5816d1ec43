// Takes a load's steps one by one, and disturbs the cache between them in every combination.
#include "cache/load.h"
#include "cache/table.h"
#include "support/scripts.h"

static const char text[] =
    "local count = 0\n"
    "local function add(step) count = count + step return 'a constant that is too long for an "
    "atom: ' .. count end\n"
    "local function make() return function(name) return add(#name) end end\n"
    "return make, add";

typedef enum {
  NOTHING,
  COLLECT,
  FLUSH,
  COMPILE_LAZILY,
  CLEAR_CACHE,
  LOAD_TOO,
  DROP,
  DISTURBANCE_COUNT
} Disturbance;
typedef enum { ABSENT, FLUSHED, WHOLE, START_COUNT } Start;

// The global `make` is what keeps the old script alive.
static void load_and_keep(lua_State *L) {
  assert_int_equal(luaL_loadbuffer(L, text, strlen(text), "=text"), LUA_OK);
  lua_call(L, 0, 1);
  lua_setglobal(L, "make");
}

static void disturb(lua_State *L, Disturbance disturbance) {
  switch (disturbance) {
    case COLLECT:
      for (int i = 0; i < 10; i++) lua_gc(L, LUA_GCCOLLECT);
      break;
    case FLUSH: apolune_flush(L); break;
    case COMPILE_LAZILY:
      assert_runs(L, "if make then assert(make()('a'):find('atom: %d')) end");
      break;
    case CLEAR_CACHE: cache_let_go(); break;
    case LOAD_TOO: load_and_keep(L); break;
    case DROP: assert_runs(L, "make = nil collectgarbage() require('apolune').flush()"); break;
    default: break;
  }
}

static void load_disturbed(Start start, CodeData data, int disturbances) {
  lua_State *L = host_open();
  if (start != ABSENT) load_and_keep(L);
  if (start == FLUSHED) apolune_flush(L);
  CachedLoad load = {input_of(text, "=text"), data, .uses_cache = true};
  void (*const steps[])(CachedLoad *) = {cached_load_look_up, cached_load_compile,
                                         cached_load_prepare};
  for (size_t i = 0; i < COUNT_OF(steps); i++, disturbances /= DISTURBANCE_COUNT) {
    steps[i](&load);
    disturb(L, disturbances % DISTURBANCE_COUNT);
  }
  Script *script = cached_load_commit(&load).script;
  assert_non_null(script);
  assert_non_null(script->functions[0]->bytecode);
  assert_true(merge_verify(script));
  if (lua_getglobal(L, "make") != LUA_TNIL) assert_ptr_equal(info_at(L, -1)->script, script);

  counters_mark();
  load_and_keep(L);
  assert_int_equal(counted("cache.hits"), 1);
  lua_getglobal(L, "make");
  assert_ptr_equal(info_at(L, -1)->script, script);
  assert_runs(L, "assert(make()('abc') == 'a constant that is too long for an atom: 3')");
  owner_release(&script->owner);
  lua_close(L);
  cache_let_go();
  assert_int_equal(memory_in_use_bytes(MEMORY_SCRIPTS), 0);
}

static void any_disturbance_leaves_one_whole_script(void **state) {
  (void)state;
  lua_close(host_open());
  ByteBuffer data = code_data_for(text);
  uint64_t late_merges = host_counter("cache.late_merges");
  for (Start start = 0; start < START_COUNT; start++) {
    for (int i = 0; i < DISTURBANCE_COUNT * DISTURBANCE_COUNT * DISTURBANCE_COUNT; i++) {
      load_disturbed(start, (CodeData){0}, i);
      load_disturbed(start, (CodeData){data.bytes, data.size_bytes}, i);
    }
  }
  assert_true(host_counter("cache.late_merges") > late_merges);
  byte_buffer_free(&data);
}

static void a_script_that_appears_meanwhile_is_merged_by_the_caller(void **state) {
  lua_State *L = *state;
  CachedLoad load = {input_of(text, "=text"), .uses_cache = true};
  cached_load_look_up(&load);
  cached_load_compile(&load);
  cached_load_prepare(&load);
  load_and_keep(L);
  apolune_flush(L);
  counters_mark();
  Script *script = cached_load_commit(&load).script;
  assert_int_equal(counted("cache.late_merges"), 1);
  assert_int_equal(counted("cache.partial_hits"), 1);
  assert_int_equal(counted("cache.merges"), 1);
  assert_true(merge_verify(script));
  owner_release(&script->owner);
}

static void the_verifier_finds_a_reference_to_the_other_copy(void **state) {
  (void)state;
  LoadInput input = input_of(text, "=text");
  Script *old = compile_source(&input).script, *made = compile_source(&input).script;
  Bytecode *ours = function_ensure_bytecode(old->functions[1]);
  const Bytecode *theirs = function_ensure_bytecode(made->functions[1]);
  void **places[] = {(void **)&old->functions[0]->bytecode->children[0],
                     (void **)&ours->constants[0].as.pointer, (void **)&ours->locals[0].name};
  void *strangers[] = {made->functions[1], theirs->constants[0].as.pointer,
                       (void *)theirs->locals[0].name};
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    assert_true(merge_verify(old));
    void *own = *places[i];
    *places[i] = strangers[i];
    assert_false(merge_verify(old));
    *places[i] = own;
  }
  owner_release(&old->owner);
  owner_release(&made->owner);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_disturbance_leaves_one_whole_script),
      HOST_TEST(a_script_that_appears_meanwhile_is_merged_by_the_caller),
      HOST_TEST(the_verifier_finds_a_reference_to_the_other_copy),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
