// An isolate keeps each atom and shape that it still refers to, by whatever way it got it. In each
// test the script that made them has gone, and their ids have gone to others.
#include "heap/readers.h"
#include "support/heap_fixture.h"

static int set_up(void **state) {
  host_set_up(state);
  apolune_usecache(*state, 0);
  return !host_try(*state,
                   "apolune = require 'apolune' "
                   "function spell(...) return table.concat({...}) end "
                   "function reuse_ids() "
                   "  others = {} "
                   "  for i = 1, 50 do "
                   "    others[i] = load(('return {other_%d = 0, pad_%d = 0}'):format(i, i))() "
                   "  end "
                   "end");
}

static bool atom_exists(const char *text) {
  return interned_may_exist(INTERNED_ATOM, string_hash_bytes(text, strlen(text)));
}

static void collect_and_reuse_ids(lua_State *L) {
  lua_gc(L, LUA_GCCOLLECT);
  assert_runs(L, "reuse_ids()");
}

// Runs a major collection in steps, and calls weak[1](kept) just before its marking ends.
static void call_late_in_marking(lua_State *L) {
  Heap *heap = L->isolate->heap;
  host_collect_in_steps(L, 1, 1);
  lua_gc(L, LUA_GCSTOP);
  lua_gc(L, LUA_GCSTEP, 0);
  assert_int_equal(heap->phase, PHASE_MARKING);
  reader_start(L->isolate);
  assert_true(mark_some(heap, SIZE_MAX));
  reader_stop(L->isolate);
  lua_getglobal(L, "weak");
  lua_geti(L, -1, 1);
  lua_getglobal(L, "kept");
  assert_true(L->top[-1].as.object->marks & MARK_REACHED);
  lua_call(L, 1, 0);
  lua_pop(L, 1);
  while (!lua_gc(L, LUA_GCSTEP, 0)) continue;
  assert_runs(L, "assert(not weak[1]) reuse_ids()");
}

static const char late_check[] =
    "local key, value = next(kept) "
    "assert(key == spell('late_', 'key') and value == spell('late_', 'value'))";

static void a_scanned_table_gains_a_shape_from_a_script_that_then_goes(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "local store = load 'local t = ... t.late_key = \"late_value\"' "
              "for i = 1, 50 do store {} end "
              "kept = {} weak = setmetatable({store}, {__mode = 'v'}) collectgarbage()");
  call_late_in_marking(L);
  assert_runs(L, late_check);
  assert_runs(L, "kept = nil collectgarbage()");
  assert_false(atom_exists("late_key") || atom_exists("late_value"));
}

static void and_becomes_a_dictionary_too(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "local store = load 'local t = ... t.late_key = \"late_value\" t[true] = 1' "
              "for i = 1, 50 do store {} end "
              "kept = {} weak = setmetatable({store}, {__mode = 'v'}) collectgarbage()");
  call_late_in_marking(L);
  collect_and_reuse_ids(L);
  assert_runs(L, late_check);
}

static void a_flush_takes_away_the_feedback_that_a_shape_came_from(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "local store = load 'return function(t) t.late_key = \"late_value\" end' () "
              "for i = 1, 50 do store {} end "
              "collectgarbage() collectgarbage 'stop' "
              "kept = {} store(kept) "
              "local flushed = apolune.stats()['cache.flushed'] "
              "apolune.flush() "
              "assert(apolune.stats()['cache.flushed'] > flushed) "
              "reuse_ids()");
  assert_runs(L, late_check);
}

static void a_lookup_finds_an_atom_of_another_isolate(void **state) {
  lua_State *L = *state, *other = host_open();
  apolune_usecache(other, 0);
  assert_runs(other, "return {late_key = 'late_value'}");
  assert_runs(L, "kept = {[spell('late_', 'key')] = spell('late_', 'value')} return kept");
  assert_false(shape_is_dictionary(L->top[-1].as.table->shape));
  lua_close(other);
  assert_runs(L, "reuse_ids()");
  assert_runs(L, late_check);
}

static void shared_tables_and_messages_outlive_the_isolate_that_made_them(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "channel = apolune.channel() "
              "assert(apolune.spawn(function(channel) "
              "  local apolune = require 'apolune' "
              "  local record = load 'return {late_key = \"late_value\"}' () "
              "  channel:send(record) "
              "  apolune.publish('interned', {record = record, patched = {}}) "
              "  local changes = load 'return {patch_key = \"patch_value\"}' () "
              "  apolune.patch(apolune.shared 'interned'.patched, changes) "
              "end, channel):join()) "
              "apolune.flush() reuse_ids() "
              "local key, value = next(apolune.shared 'interned'.patched) "
              "assert(key == spell('patch_', 'key') and value == spell('patch_', 'value')) "
              "kept = apolune.shared 'interned'.record");
  assert_runs(L, late_check);
  assert_runs(L, "apolune.publish('interned', nil) kept = nil");
  collect_and_reuse_ids(L);
  assert_false(atom_exists("patch_key"));
  assert_runs(L, "kept = channel:receive() collectgarbage 'stop' reuse_ids()");
  assert_runs(L, late_check);
}

static void a_lookup_cache_keeps_the_names_that_it_knows(void **state) {
  static const char *const classes[] = {
      "{__index = {}}", "apolune.publish('class', {__index = {}})", "{__index = function() end}"};
  for (size_t i = 0; i < COUNT_OF(classes); i++) {
    lua_State *L = *state;
    assert_runs(L, lua_pushfstring(
                       L,
                       "local class = %s class = class or apolune.shared 'class' "
                       "object = setmetatable({}, class) "
                       "load 'for i = 1, 99 do local _ = object.absent_name, os.clock() end' ()",
                       classes[i]));
    lua_gc(L, LUA_GCCOLLECT);
    bool is_in_l2 = i == 2;  // which forgets it instead
    assert_true(atom_exists("absent_name") != is_in_l2);
    assert_runs(L, "object = nil apolune.publish('class', nil) collectgarbage() collectgarbage()");
    assert_false(atom_exists("absent_name"));
  }
}

static void an_address_that_c_has_seen_lasts_while_an_equal_string_does(void **state) {
  static const char *const anchors[] = {
      "kept = spell('seen_', 'by_c') load 'shown = \"seen_by_c\"' ()",
      "load 'kept = {seen_by_c = 1}' () shown = next(kept)"};
  for (size_t i = 0; i < COUNT_OF(anchors); i++) {
    lua_State *L = *state;
    assert_runs(L, anchors[i]);
    lua_getglobal(L, "shown");
    assert_true(L->top[-1].as.object->marks & MARK_COUNTED);
    const char *address = lua_tostring(L, -1);
    lua_pop(L, 1);
    assert_runs(L, "shown = nil");
    collect_and_reuse_ids(L);
    assert_string_equal(address, "seen_by_c");
    assert_runs(L, "kept = nil collectgarbage()");
    assert_false(atom_exists("seen_by_c"));
  }
}

static void a_state_with_only_the_libraries_takes_no_counts(void **state) {
  (void)state;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_gc(L, LUA_GCCOLLECT);
  assert_int_equal(L->isolate->heap->interned.count, 0);
  lua_close(L);
}

#define INTERNED_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, host_tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      INTERNED_TEST(a_scanned_table_gains_a_shape_from_a_script_that_then_goes),
      INTERNED_TEST(and_becomes_a_dictionary_too),
      INTERNED_TEST(a_flush_takes_away_the_feedback_that_a_shape_came_from),
      INTERNED_TEST(a_lookup_finds_an_atom_of_another_isolate),
      INTERNED_TEST(shared_tables_and_messages_outlive_the_isolate_that_made_them),
      INTERNED_TEST(a_lookup_cache_keeps_the_names_that_it_knows),
      INTERNED_TEST(an_address_that_c_has_seen_lasts_while_an_equal_string_does),
      INTERNED_TEST(a_state_with_only_the_libraries_takes_no_counts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
