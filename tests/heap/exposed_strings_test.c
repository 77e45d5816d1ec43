// Equal short strings give C one address, for as long as any of them lives.
#include <stdio.h>

#include "heap/private.h"
#include "heap/verify.h"
#include "support/host.h"
#include "support/random.h"

static const char *exposed(lua_State *L, const char *expression) {
  char source[128];
  snprintf(source, sizeof source, "return %s", expression);
  assert_runs(L, source);
  const char *address = lua_tostring(L, -1);
  lua_pop(L, 1);
  return address;
}

// Empties the cache of recent strings, and uses again the cells that have been freed.
static void churn(lua_State *L) {
  assert_runs(L,
              "collectgarbage() local t = {} "
              "for i = 1, 20000 do t[i] = 'filler-' .. i end t = nil collectgarbage()");
}

static void stays_while_a_copy_is_a_key(void **state) {
  lua_State *L = *state;
  assert_runs(L, "anchors = { ['name-' .. 1] = true }");
  churn(L);
  const char *address = exposed(L, "'name-' .. 1");
  churn(L);
  assert_string_equal(address, "name-1");
  assert_ptr_equal(exposed(L, "(next(anchors))"), address);
}

static void stays_the_same_when_an_atom_appears(void **state) {
  lua_State *L = *state;
  const char *address = exposed(L, "kept or rawset(_G, 'kept', 'late' .. '_atom_' .. 1).kept");
  assert_runs(L, "record = { late_atom_1 = true } kept = nil");
  churn(L);
  assert_string_equal(address, "late_atom_1");
  assert_ptr_equal(exposed(L, "(next(record))"), address);
}

// A function with very many constants has the last ones as strings of its script.
static void stays_while_a_script_has_the_constant(void **state) {
  lua_State *L = *state;
  uint64_t deferred = host_counter("atoms.deferred");
  assert_runs(L,
              "local numbers = {} for i = 1, 5000 do numbers[i] = i .. '.5,' end "
              "get = load(('local _ = {%s} return \"own-%d\"'):format(table.concat(numbers), 7))");
  assert_true(host_counter("atoms.deferred") > deferred);
  const char *address = exposed(L, "'own-' .. 7");
  churn(L);
  assert_string_equal(address, "own-7");
  assert_ptr_equal(exposed(L, "get()"), address);
}

// The strings of an archived heap are like this one: shared, with no owner, and not atoms.
static void stays_while_a_copy_that_is_never_freed_is_anchored(void **state) {
  lua_State *L = *state;
  static uint64_t memory[16];
  assert_true(shared_string_size_bytes(8) <= sizeof memory);
  lua_pushnil(L);
  L->top[-1] = value_string(shared_string_place(memory, (SharedPrefix){0}, "archived", 8));
  const char *address = lua_tostring(L, -1);
  churn(L);
  assert_string_equal(address, "archived");
  assert_ptr_equal(exposed(L, "'archi' .. ('VED'):lower()"), address);
}

static void goes_with_the_last_copy(void **state) {
  lua_State *L = *state;
  const ExposedStrings *set = &L->isolate->heap->exposed_strings;
  uint32_t count_before = set->count;
  assert_runs(L, "names = {} for i = 1, 5000 do names[i] = 'passing-' .. i end");
  lua_getglobal(L, "names");
  for (int i = 1; i <= 5000; i++) {
    lua_geti(L, 1, i);
    lua_tostring(L, 2);
    lua_pop(L, 1);
  }
  assert_true(set->count >= 5000);
  lua_settop(L, 0);
  assert_runs(L, "names = nil collectgarbage() collectgarbage()");
  assert_true(set->count <= count_before);
  assert_true(set->capacity < 256);
}

// Copies are anchored, dropped and exposed at random, between steps of both kinds of collection.
static void holds_at_every_step_of_the_collector(void **state) {
  enum { NAME_COUNT = 40 };
  lua_State *L = *state;
  uint64_t seed = 13;
  const char *addresses[NAME_COUNT] = {0};
  bool is_anchored[NAME_COUNT] = {0};
  assert_runs(L,
              "local held = {} "
              "function copy(n) for i = 1, 40 do local _ = n .. ':' .. i end return 'n-' .. n end "
              "function anchor(n) held[n] = { [copy(n)] = true } end "
              "function drop(n) held[n] = nil end "
              "function step(n) collectgarbage(n % 4 == 0 and 'generational' or 'incremental') "
              "  collectgarbage 'step' end");
  for (int round = 0; round < 20000; round++) {
    static const char *const actions[] = {"copy", "anchor", "drop", "step"};
    size_t action = random_below(&seed, COUNT_OF(actions)), name = random_below(&seed, NAME_COUNT);
    lua_getglobal(L, actions[action]);
    lua_pushinteger(L, (lua_Integer)name);
    lua_call(L, 1, 1);
    const char *address = lua_tostring(L, 1);
    if (action == 0 && is_anchored[name]) {
      if (addresses[name]) assert_ptr_equal(address, addresses[name]);
      addresses[name] = address;
    }
    if (action == 1 || action == 2) is_anchored[name] = action == 1;
    if (action == 2) addresses[name] = NULL;
    if (addresses[name]) assert_int_equal(strtol(addresses[name] + 2, NULL, 10), name);
    lua_settop(L, 0);
  }
  assert_null(heap_verify(L->isolate));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(stays_while_a_copy_is_a_key),
      HOST_TEST(stays_the_same_when_an_atom_appears),
      HOST_TEST(goes_with_the_last_copy),
      HOST_TEST(holds_at_every_step_of_the_collector),
      HOST_TEST(stays_while_a_script_has_the_constant),
      HOST_TEST(stays_while_a_copy_that_is_never_freed_is_anchored),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
