// Memory follows what is live: among many states, and after a spike.
#include "support/heap_fixture.h"

enum { STATE_COUNT = 300 };

static void make_garbage(lua_State *L, size_t size_bytes) {
  enum { PIECE_BYTES = 1000 };
  for (size_t made = 0; made < size_bytes; made += PIECE_BYTES) {
    lua_newuserdatauv(L, PIECE_BYTES, 0);
    lua_pop(L, 1);
  }
}

static void a_lone_state_gets_a_full_nursery(void **state) {
  Fixture *fixture = *state;
  make_garbage(fixture->L, 2 << 20);
  assert_int_equal(fixture->heap->nursery_bytes, MOST_SPARE_BYTES);
}

static void only_the_busiest_of_many_states_gets_a_large_nursery(void **state) {
  Fixture *fixture = *state;
  lua_State *states[STATE_COUNT];
  for (size_t i = 0; i < STATE_COUNT; i++) states[i] = luaL_newstate();
  // The first few began with the larger share that there was then.
  for (size_t i = STATE_COUNT - 10; i < STATE_COUNT; i++) {
    make_garbage(states[i], 1 << 20);
    assert_in_range(states[i]->isolate->heap->peak_footprint_bytes, 1, 48 << 10);
  }

  for (int i = 0; i < 9000; i++) fixture_step(fixture);
  assert_int_equal(fixture->heap->nursery_bytes, MOST_SPARE_BYTES);
  // It loses that once others have done the collecting for a while.
  counter_add(COUNTER_GC_MINOR, 1 << 16);
  while (fixture->heap->phase != PHASE_IDLE) fixture_step(fixture);
  fixture_step(fixture);
  assert_in_range(fixture->heap->nursery_bytes, 1, 32 << 10);

  uint64_t trims = counter_value(COUNTER_GC_TRIMS);
  for (size_t i = 0; i < STATE_COUNT; i++) lua_close(states[i]);
  assert_int_equal(counter_value(COUNTER_GC_TRIMS), trims + 1);
}

static size_t collections_to_load(lua_State *L, int first, int end) {
  uint64_t before = counter_value(COUNTER_GC_MINOR);
  for (int i = first; i < end; i++) {
    static char text[8 << 10];
    memset(text, ' ', sizeof text);
    memcpy(text, &(char[]){'-', '-', (char)('a' + i % 26), (char)('a' + i / 26)}, 4);
    assert_int_equal(luaL_loadbuffer(L, text, sizeof text, "=shared"), LUA_OK);
    lua_pop(L, 1);
  }
  return counter_value(COUNTER_GC_MINOR) - before;
}

static void scripts_that_another_state_sponsors_hasten_no_collection_up_to_a_bound(void **state) {
  (void)state;
  lua_State *states[STATE_COUNT];
  for (size_t i = 0; i < STATE_COUNT; i++) states[i] = luaL_newstate();
  lua_State *sponsor = states[STATE_COUNT - 1], *sharer = states[STATE_COUNT - 2];
  lua_gc(sponsor, LUA_GCSTOP);
  collections_to_load(sponsor, 0, 300);
  assert_int_equal(collections_to_load(sharer, 0, 30), 0);
  assert_true(collections_to_load(sharer, 30, 300) > 0);
  assert_in_range(sharer->isolate->heap->owner_bytes, 0, 3 * MOST_SPARE_BYTES);
  assert_true(collections_to_load(states[STATE_COUNT - 3], 300, 330) > 0);
  for (size_t i = 0; i < STATE_COUNT; i++) lua_close(states[i]);
}

// The memory of a userdata is never touched, so these are quick.
static void push_spike(lua_State *L) {
  lua_newuserdatauv(L, 20 << 20, 0);
  lua_gc(L, LUA_GCCOLLECT);
}

static void a_full_collection_returns_a_spike_at_once(void **state) {
  (void)state;
  lua_State *L = luaL_newstate();
  uint64_t trims = counter_value(COUNTER_GC_TRIMS);
  push_spike(L);
  assert_int_equal(counter_value(COUNTER_GC_TRIMS), trims);
  lua_pop(L, 1);
  lua_gc(L, LUA_GCCOLLECT);
  lua_gc(L, LUA_GCCOLLECT);
  assert_int_equal(counter_value(COUNTER_GC_TRIMS), trims + 1);
  lua_close(L);
}

static void a_spike_goes_unasked_as_the_program_runs_on(void **state) {
  (void)state;
  lua_State *L = luaL_newstate();
  uint64_t trims = counter_value(COUNTER_GC_TRIMS);
  push_spike(L);
  lua_pop(L, 1);
  for (int i = 0; i < 160; i++) {
    heap_charge_removed(L->isolate, 1 << 20);
    heap_step(L);
  }
  assert_in_range(L->isolate->heap->footprint_bytes, 1, 1 << 20);
  assert_int_equal(counter_value(COUNTER_GC_TRIMS), trims + 1);
  lua_close(L);
}

static void room_that_the_host_has_checked_outlasts_a_shrinking(void **state) {
  Fixture *fixture = *state;
  lua_State *coroutine = lua_newthread(fixture->L);
  assert_true(lua_checkstack(coroutine, 5000));
  coroutine->status = LUA_YIELD;
  lua_gc(fixture->L, LUA_GCCOLLECT);
  assert_true(coroutine->stack_limit - coroutine->top >= 5000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(a_lone_state_gets_a_full_nursery),
      HEAP_TEST(only_the_busiest_of_many_states_gets_a_large_nursery),
      HEAP_TEST(scripts_that_another_state_sponsors_hasten_no_collection_up_to_a_bound),
      HEAP_TEST(a_full_collection_returns_a_spike_at_once),
      HEAP_TEST(a_spike_goes_unasked_as_the_program_runs_on),
      HEAP_TEST(room_that_the_host_has_checked_outlasts_a_shrinking),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
