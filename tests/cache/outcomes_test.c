// Each of the four ways to load meets each of the three outcomes.
#include <sched.h>

#include "cache/merge.h"
#include "model/runtime.h"
#include "support/scripts.h"

static const char text[] =
    "local long = 'a string that is too long to be an atom, so its script owns it'\n"
    "local function inner() return long, 'another string that is much too long to be an atom' end\n"
    "return inner, function() return 1 end";

enum { WITH_DATA = 1, IN_BACKGROUND = 2, IN_PIECES = 4 };

static void wait_for(apolune_Load *load) {
  while (!apolune_pollload(load)) sched_yield();
}

// Pushes the function, and marks the counters just before the load.
static void load_by(lua_State *L, int way) {
  ByteBuffer data = way & WITH_DATA ? code_data_for(text) : (ByteBuffer){0};
  const char *refusal = "unset";
  counters_mark();
  if (way & IN_BACKGROUND) {
    apolune_Load *load = apolune_startload(L, "=text", NULL, data.bytes, data.size_bytes);
    size_t first_bytes = way & IN_PIECES ? 100 : 0;
    apolune_feedload(load, text, first_bytes, 0);
    const char *first_step = way & WITH_DATA ? "cache.data_read" : "cache.streamed";
    while (first_bytes && !counted(first_step) && !counted("cache.compared")) sched_yield();
    apolune_feedload(load, text + first_bytes, strlen(text) - first_bytes, 1);
    wait_for(load);
    assert_int_equal(apolune_finishload(L, load, &refusal), LUA_OK);
  } else {
    assert_int_equal(apolune_loadcached(L, text, strlen(text), "=text", NULL, data.bytes,
                                        data.size_bytes, &refusal),
                     LUA_OK);
  }
  assert_null(refusal);
  assert_int_equal(counted("cache.background"), (way & IN_BACKGROUND) != 0);
  assert_int_equal(counted("cache.late_merges"), 0);
  byte_buffer_free(&data);
}

static void assert_outcome(int misses, int partial_hits, int hits) {
  assert_int_equal(counted("cache.misses"), misses);
  assert_int_equal(counted("cache.partial_hits"), partial_hits);
  assert_int_equal(counted("cache.hits"), hits);
}

// Replaces the main function with `inner`, having called that.
static void run_main(lua_State *L) {
  lua_call(L, 0, 1);
  lua_pushvalue(L, -1);
  lua_call(L, 0, 2);
  assert_string_equal(lua_tostring(L, -1), "another string that is much too long to be an atom");
  lua_pop(L, 2);
}

static void meet_every_outcome(lua_State *L, int way) {
  bool reads_data = way & WITH_DATA;
  load_by(L, way);
  assert_outcome(1, 0, 0);
  assert_int_equal(counted("cache.data_read"), reads_data);
  Script *script = info_at(L, 1)->script;
  run_main(L);
  assert_int_equal(counted("bytecode.lazy"), !reads_data);

  load_by(L, way);
  assert_outcome(0, 0, 1);
  assert_int_equal(counted("cache.merges"), 0);
  assert_int_equal(counted("cache.data_read") + counted("cache.streamed"), 0);
  assert_int_equal(counted("cache.compared"), (way & IN_PIECES) != 0);
  assert_ptr_equal(info_at(L, 2), script->functions[0]);
  lua_pop(L, 1);

  apolune_flush(L);
  assert_null(script->functions[0]->bytecode);
  lua_pushvalue(L, 1);
  lua_call(L, 0, 0);
  const Bytecode *inner = info_at(L, 1)->bytecode;
  load_by(L, way);
  assert_outcome(0, 1, 0);
  assert_int_equal(counted("cache.streamed"), 0);
  assert_int_equal(counted("cache.merges"), 1);
  assert_true(merge_verify(script));
  assert_int_equal(script->functions[2]->bytecode != NULL, reads_data);
  run_main(L);
  assert_ptr_equal(info_at(L, 2), info_at(L, 1));
  assert_ptr_equal(info_at(L, 2)->bytecode, inner);
  assert_int_equal(counted("bytecode.lazy"), 0);
}

#define WAY(name, way) \
  static void name(void **state) { meet_every_outcome(*state, way); }
WAY(parsing, 0)
WAY(reading_data, WITH_DATA)
WAY(parsing_in_the_background, IN_BACKGROUND)
WAY(reading_data_in_the_background, IN_BACKGROUND | WITH_DATA)
WAY(parsing_as_the_text_arrives, IN_BACKGROUND | IN_PIECES)
WAY(reading_data_before_the_text_arrives, IN_BACKGROUND | IN_PIECES | WITH_DATA)

static const Script *load_text(lua_State *L, const char *source, const char *name) {
  assert_int_equal(luaL_loadbuffer(L, source, strlen(source), name), LUA_OK);
  return info_at(L, -1)->script;
}

static void a_match_needs_the_same_text_and_name(void **state) {
  const Script *script = load_text(*state, "return 1", "=a");
  assert_ptr_equal(load_text(*state, "return 1", "=a"), script);
  assert_ptr_not_equal(load_text(*state, "return 2", "=a"), script);
  assert_ptr_not_equal(load_text(*state, "return 1 ", "=a"), script);
  assert_ptr_not_equal(load_text(*state, "return 1", "=b"), script);
  assert_int_equal(luaL_loadbufferx(*state, "return 1", 8, "=a", "b"), LUA_ERRSYNTAX);
}

// Among this many, some pairs have the same 32-bit hash.
static void a_hash_only_filters(void **state) {
  assert_runs(*state,
              "local all = {} for i = 1, 250000 do all[i] = load('return ' .. i, '=') "
              "assert(all[i]() == i) end");
}

static void isolates_share_unless_they_opt_out(void **state) {
  lua_State *other = host_open();
  const Script *script = load_text(*state, text, "=text");
  assert_ptr_equal(load_text(other, text, "=text"), script);
  apolune_usecache(other, 0);
  counters_mark();
  assert_ptr_not_equal(load_text(other, text, "=text"), script);
  const Script *own = load_text(other, "return 3", "=own");
  assert_outcome(0, 0, 0);
  assert_ptr_not_equal(load_text(*state, "return 3", "=own"), own);
  lua_close(other);
}

static void a_script_outlives_its_isolate_until_it_ages(void **state) {
  for (int collections = 0; collections <= 20; collections += 20) {
    lua_State *other = host_open();
    load_text(other, text, "=text");
    lua_close(other);
    for (int i = 0; i < collections; i++) lua_gc(*state, LUA_GCCOLLECT);
    other = host_open();
    counters_mark();
    load_text(other, text, "=text");
    assert_outcome(collections != 0, 0, collections == 0);
    lua_close(other);
  }
}

// Feeds the first piece alone, and returns what the chunk does.
static lua_Integer run_streamed(lua_State *L, const char *first, const char *rest,
                                bool differs_early) {
  counters_mark();
  apolune_Load *load = apolune_startload(L, "=streamed", NULL, NULL, 0);
  apolune_feedload(load, first, strlen(first), false);
  while (!counted(differs_early ? "cache.streamed" : "cache.compared")) sched_yield();
  apolune_feedload(load, rest, strlen(rest), true);
  assert_int_equal(apolune_finishload(L, load, NULL), LUA_OK);
  assert_int_equal(counted("cache.compared"), 1);
  assert_int_equal(counted("cache.streamed"), differs_early);
  lua_call(L, 0, 1);
  return lua_tointeger(L, -1);
}

static void a_stream_is_parsed_only_once_it_differs_from_the_latest_of_its_name(void **state) {
  lua_State *L = *state;
  load_text(L, "return 1 + 2", "=streamed");
  assert_runs(L, "others = {} for i = 1, 100 do others[i] = load('return', '=' .. i) end");
  assert_int_equal(run_streamed(L, "return 1", " + 2", false), 3);
  assert_outcome(0, 0, 1);
  assert_int_equal(run_streamed(L, "return 1", " + 3", false), 4);
  assert_int_equal(run_streamed(L, "return 1 + 3", "", false), 4);
  assert_int_equal(run_streamed(L, "return 1", "", false), 1);
  assert_int_equal(run_streamed(L, "return 1 + ", "5", true), 6);
  assert_int_equal(run_streamed(L, "return 2", "0", true), 20);
  assert_outcome(1, 0, 0);
}

static void the_cache_outlives_the_last_state_within_its_bound(void **state) {
  (void)state;
  counters_mark();
  for (int i = 0; i < 10; i++) {
    lua_State *L = luaL_newstate();
    load_text(L, text, "=text");
    lua_close(L);
  }
  assert_outcome(1, 0, 9);
  static char long_text[1 << 20];
  memset(long_text, '-', sizeof long_text - 1);
  for (int i = 0; i < 20; i++) {
    lua_State *L = luaL_newstate();
    load_text(L, long_text + i, "=long");
    lua_close(L);
  }
  assert_in_range(memory_in_use_bytes(MEMORY_SCRIPTS), 6 << 20, 9 << 20);
  host_empty_cache();
}

static void closing_every_isolate_and_flushing_frees_every_script(void **state) {
  (void)state;
  lua_State *first = host_open(), *second = host_open();
  for (int way = 0; way <= (WITH_DATA | IN_BACKGROUND); way++) {
    load_by(first, way);
    run_main(first);
    load_by(second, way);
  }
  lua_close(first);
  host_empty_cache();
  assert_true(memory_in_use_bytes(MEMORY_SCRIPTS) > 0);
  lua_close(second);
  assert_int_equal(memory_in_use_bytes(MEMORY_SCRIPTS), 0);
}

static void the_table_shrinks_after_a_spike_and_still_finds_what_is_left(void **state) {
  lua_State *L = *state;
  load_by(L, 0);
  assert_runs(L, "spike = {} for i = 1, 5000 do spike[i] = load('return ' .. i) end");
  assert_true(runtime.cache.scripts.bucket_count > 5000);
  assert_runs(L, "spike = nil collectgarbage()");
  host_empty_cache();
  assert_true(runtime.cache.scripts.bucket_count < 500);
  load_by(L, 0);
  assert_int_equal(counted("cache.misses"), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(parsing),
      HOST_TEST(reading_data),
      HOST_TEST(parsing_in_the_background),
      HOST_TEST(reading_data_in_the_background),
      HOST_TEST(parsing_as_the_text_arrives),
      HOST_TEST(reading_data_before_the_text_arrives),
      HOST_TEST(a_match_needs_the_same_text_and_name),
      HOST_TEST(a_hash_only_filters),
      HOST_TEST(isolates_share_unless_they_opt_out),
      HOST_TEST(a_script_outlives_its_isolate_until_it_ages),
      HOST_TEST(a_stream_is_parsed_only_once_it_differs_from_the_latest_of_its_name),
      HOST_TEST(the_table_shrinks_after_a_spike_and_still_finds_what_is_left),
      cmocka_unit_test(the_cache_outlives_the_last_state_within_its_bound),
      cmocka_unit_test(closing_every_isolate_and_flushing_frees_every_script),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
