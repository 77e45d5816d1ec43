// Lookup caches, seen from inside. lookup_test.lua tests them through each tier.
#include "heap/types.h"

#include <stdio.h>
#include <stdlib.h>

#include "apolune.h"
#include "heap/readers.h"
#include "heap/stand_ins.h"
#include "heap/type_record.h"
#include "support/heap_fixture.h"

enum { WARM_LOOKUPS = 100 };

static Value name_value(const char *name) { return value_string(fixture_atom(name)); }

static Value numbered_name(uint32_t number) {
  char name[16];
  snprintf(name, sizeof name, "method%u", number);
  return name_value(name);
}

static void set(Fixture *fixture, Table *table, Value key, Value value) {
  assert_stored(table_set(fixture->isolate, table, key, value));
}

// Its own __index, with `base` as its metatable.
static Table *new_class(Fixture *fixture, Table *base) {
  Table *class = fixture_table(fixture);
  set(fixture, class, name_value("is_class"), value_boolean(true));
  set(fixture, class, name_value("__index"), value_table(class));
  assert_stored(table_set_metatable(fixture->isolate, class, base));
  return class;
}

static Table *new_forwarder(Fixture *fixture, Table *class) {
  Table *metatable = table_new(fixture->isolate, 1, 0);
  set(fixture, metatable, name_value("__index"), value_table(class));
  return metatable;
}

static void assert_finds(Fixture *fixture, Table *metatable, Value key, Value expected) {
  for (int i = 0; i < WARM_LOOKUPS; i++) {
    assert_true(values_are_same(type_lookup(fixture->isolate, metatable, key), expected));
  }
}

static bool is_in_l1(const Table *metatable, Value key) {
  const String *name = key.as.string;
  return lookup_cache_find(metatable->shape->lookup_cache, name->hash, string_atom_id(name));
}

static bool is_in_l2(const Fixture *fixture, const Table *metatable, Value key) {
  return l2_find(fixture->heap, metatable->shape->lookup_cache, cached_name(key.as.string));
}

static Value plain_walk(const Table *metatable, Value key) {
  for (int depth = 0; depth < CHAIN_LIMIT; depth++) {
    Value index = metatable ? table_get(metatable, name_value("__index")) : value_nil();
    if (index.tag != TAG_TABLE)
      return value_of_tag(index.tag == TAG_NIL ? TAG_NIL : TAG_UNRESOLVED);
    Value found = table_get(index.as.table, key);
    if (found.tag != TAG_NIL) return found;
    metatable = index.as.table->metatable;
  }
  return value_of_tag(TAG_UNRESOLVED);
}

enum { POOL_SIZE = 24, NAME_COUNT = 14 };

// Mostly toward the front of the pool, so that chains are long and cycles rare.
static Table *pick_base(Fixture *fixture, Table **pool, uint32_t of) {
  bool is_anywhere = of == 0 || fixture_random(fixture, 12) == 0;
  return pool[fixture_random(fixture, is_anywhere ? POOL_SIZE : of)];
}

static void mutate(Fixture *fixture, Table **pool, int step) {
  uint32_t at = fixture_random(fixture, POOL_SIZE), choice = fixture_random(fixture, 24);
  Table *table = pool[at], *base = pick_base(fixture, pool, at);
  Value name = numbered_name(fixture_random(fixture, NAME_COUNT));
  if (choice < 12) {
    set(fixture, table, name, choice < 5 ? value_nil() : value_integer(step));
  } else if (choice < 15) {
    Value indexes[] = {value_table(table), value_table(base), value_table(base), value_nil(),
                       value_boolean(true)};
    set(fixture, table, name_value("__index"), indexes[fixture_random(fixture, 5)]);
  } else if (choice < 18) {
    assert_stored(table_set_metatable(fixture->isolate, table, at && choice > 15 ? base : NULL));
  } else if (choice < 19) {
    set(fixture, table, value_integer(step % 9 - 4), value_integer(step));
  } else if (choice < 23) {
    pool[at] = choice < 21 ? new_class(fixture, base) : new_forwarder(fixture, base);
    if (choice < 21) lua_pop(fixture->L, 1);
    value_store(&fixture->L->base[at], value_table(pool[at]));
  } else if (step % 3) {
    fixture_step(fixture);
  } else {
    fixture_begin_major(fixture);
  }
}

// Few tables of the pool live long enough to use up their versions, so this hurries one along.
static void wear_out(Fixture *fixture, const Table *table) {
  if (table_is_type(table)) type_of(fixture->heap, table)->caches.versions_used = VERSION_LIMIT;
}

static void run_against_walk(Fixture *fixture, bool refuses_sometimes) {
  Table *pool[POOL_SIZE];
  for (int i = 0; i < POOL_SIZE; i++) pool[i] = new_class(fixture, i ? pool[i - 1] : NULL);
  uint64_t invalidations = counter_value(COUNTER_TYPES_INVALIDATIONS);
  uint64_t renewals = counter_value(COUNTER_TYPES_RENEWALS);
  size_t in_l1 = 0, in_l2 = 0, forwarded = 0;
  for (int step = 0; step < 4000; step++) {
    mutate(fixture, pool, step);
    if (step % 10 == 0) wear_out(fixture, pool[fixture_random(fixture, POOL_SIZE)]);
    for (int i = 0; i < 150; i++) {
      Table *metatable = pool[fixture_random(fixture, POOL_SIZE)];
      Value key = numbered_name(fixture_random(fixture, NAME_COUNT));
      bool has_l1 = is_in_l1(metatable, key), has_l2 = is_in_l2(fixture, metatable, key);
      assert_false(has_l1 && has_l2);
      in_l1 += has_l1;
      in_l2 += has_l2;
      forwarded += has_l1 && metatable->shape->is_forwarding;
      fixture->refuses = refuses_sometimes && fixture_random(fixture, 8) == 0;
      Value found =
          (i % 2 ? type_lookup : type_lookup_keeping_shapes)(fixture->isolate, metatable, key);
      fixture->refuses = false;
      assert_true(values_are_same(found, plain_walk(metatable, key)));
    }
  }
  assert_true(in_l1 > 20000 && in_l2 > 1000 && forwarded > 1000);
  assert_true(counter_value(COUNTER_TYPES_INVALIDATIONS) > invalidations + 500);
  assert_true(counter_value(COUNTER_TYPES_RENEWALS) > renewals + 5);
  assert_true(!refuses_sometimes || fixture->refusals > 100);
}

static void cached_lookups_match_a_plain_walk(void **state) { run_against_walk(*state, false); }

static void failed_allocations_only_leave_lookups_uncached(void **state) {
  // Under stress, every block is asked of the host.
  ((Fixture *)*state)->heap->is_stressed = true;
  run_against_walk(*state, true);
}

static void a_few_lookups_make_no_type(void **state) {
  Fixture *fixture = *state;
  Table *class = new_class(fixture, NULL);
  for (int i = 0; i < 8; i++) type_lookup(fixture->isolate, class, numbered_name(0));
  assert_false(class->flags & TABLE_IS_TYPE);
}

static void absence_is_cached_until_a_base_defines_the_name(void **state) {
  Fixture *fixture = *state;
  Table *base = new_class(fixture, NULL), *leaf = base;
  for (int depth = 0; depth < 16; depth++) leaf = new_class(fixture, leaf);
  Value name = numbered_name(0);
  uint64_t inserts = counter_value(COUNTER_TYPES_L1_INSERTS);
  assert_finds(fixture, leaf, name, value_nil());
  assert_true(is_in_l1(leaf, name));
  assert_int_equal(counter_value(COUNTER_TYPES_L1_INSERTS), inserts + 1);
  set(fixture, base, numbered_name(1), value_integer(1));
  assert_true(is_in_l1(leaf, name));
  set(fixture, base, name, value_integer(2));
  assert_finds(fixture, leaf, name, value_integer(2));
}

static void an_equal_string_invalidates_the_atom(void **state) {
  Fixture *fixture = *state;
  lua_pushstring(fixture->L, "made before its atom");
  Value early = fixture->L->top[-1], atom = name_value("made before its atom");
  Table *class = new_class(fixture, NULL);
  assert_finds(fixture, class, atom, value_nil());
  assert_true(is_in_l1(class, atom) && early.as.string != atom.as.string);
  set(fixture, class, early, value_integer(1));
  assert_finds(fixture, class, atom, value_integer(1));
}

static void look_up(Fixture *fixture, Table *metatable, Value key, int count) {
  for (int i = 0; i < count; i++) type_lookup(fixture->isolate, metatable, key);
}

static void a_type_that_keeps_changing_is_in_l2_until_it_is_quiet(void **state) {
  Fixture *fixture = *state;
  Table *class = new_class(fixture, NULL);
  uint64_t version = 0;
  for (uint32_t i = 0; i < VERSION_LIMIT; i++) {
    assert_finds(fixture, class, numbered_name(i), value_nil());
    assert_true(is_in_l1(class, numbered_name(i)));
    assert_true(class->shape->lookup_cache->version > version);
    version = class->shape->lookup_cache->version;
    set(fixture, class, numbered_name(i), value_integer(i));
  }
  uint64_t refusals = counter_value(COUNTER_LEFT_L1_VERSIONS);
  uint64_t renewals = counter_value(COUNTER_TYPES_RENEWALS);
  for (uint32_t i = 0; i < VERSION_LIMIT; i++) {
    assert_finds(fixture, class, numbered_name(i), value_integer(i));
    assert_true(is_in_l2(fixture, class, numbered_name(i)));
    set(fixture, class, numbered_name(i), value_boolean(true));
  }
  assert_int_equal(counter_value(COUNTER_LEFT_L1_VERSIONS), refusals + VERSION_LIMIT);
  assert_int_equal(counter_value(COUNTER_TYPES_RENEWALS), renewals);
  look_up(fixture, class, numbered_name(3), 2 * QUIET_LOOKUPS);
  assert_true(is_in_l1(class, numbered_name(3)));
  assert_finds(fixture, class, numbered_name(3), value_boolean(true));
  assert_int_equal(counter_value(COUNTER_TYPES_RENEWALS), renewals + 1);
}

static void a_variable_that_settles_is_cached_again(void **state) {
  Fixture *fixture = *state;
  Table *base = new_class(fixture, NULL), *leaf = new_class(fixture, base);
  Value name = numbered_name(0);
  assert_finds(fixture, leaf, name, value_nil());
  uint64_t variables = counter_value(COUNTER_LEFT_L1_VARIABLE);
  for (int i = 0; i < CHANGES_OF_VARIABLE; i++) set(fixture, base, name, value_integer(-1));
  for (int round = 0; round <= VARIABLE_DOUBLING_LIMIT + 1; round++) {
    assert_int_equal(counter_value(COUNTER_LEFT_L1_VARIABLE), variables + round + 1);
    look_up(fixture, leaf, name, VARIABLE_LOOKUPS << MINIMUM(round, VARIABLE_DOUBLING_LIMIT));
    assert_false(is_in_l1(leaf, name));
    assert_finds(fixture, leaf, name, value_integer(round - 1));
    assert_true(is_in_l1(leaf, name));
    set(fixture, base, name, value_integer(round));
  }
}

static void a_counter_in_a_class_leaves_its_methods_cached(void **state) {
  Fixture *fixture = *state;
  Table *base = new_class(fixture, NULL), *leaf = new_class(fixture, base);
  Value method = numbered_name(0), counter = name_value("count");
  set(fixture, base, method, value_boolean(true));
  uint64_t invalidations = counter_value(COUNTER_TYPES_INVALIDATIONS);
  for (int i = 0; i < 200; i++) {
    set(fixture, base, counter, value_integer(i));
    assert_finds(fixture, leaf, counter, value_integer(i));
    assert_finds(fixture, leaf, method, value_boolean(true));
  }
  assert_in_range(counter_value(COUNTER_TYPES_INVALIDATIONS) - invalidations, 1, 3);
  assert_true(is_in_l1(leaf, method));
}

static void functions_globals_and_long_chains_stay_out_of_l1(void **state) {
  Fixture *fixture = *state;
  Table *proxy = fixture_table(fixture);
  set(fixture, proxy, name_value("__index"), value_c_function(lua_error));
  Table *class = new_class(fixture, proxy);
  Value name = numbered_name(7);
  uint64_t before = counter_value(COUNTER_LEFT_L1_FUNCTION);
  assert_finds(fixture, class, name, value_of_tag(TAG_UNRESOLVED));
  look_up(fixture, class, name, 2 * CROWDED_LOOKUPS);
  assert_true(is_in_l2(fixture, class, name) && !is_in_l1(class, name));
  assert_int_equal(counter_value(COUNTER_LEFT_L1_FUNCTION), before + 1);

  lua_pushglobaltable(fixture->L);
  Table *globals = fixture->L->top[-1].as.table;
  before = counter_value(COUNTER_LEFT_L1_GLOBALS);
  assert_finds(fixture, new_forwarder(fixture, globals), name, value_nil());
  assert_false(globals->flags & TABLE_IS_TYPE);
  assert_int_equal(counter_value(COUNTER_LEFT_L1_GLOBALS), before + 1);

  for (int depth = 0; depth < CHAIN_LIMIT; depth++) class = new_class(fixture, class);
  before = counter_value(COUNTER_LEFT_L1_DEPTH);
  assert_finds(fixture, class, name, value_of_tag(TAG_UNRESOLVED));
  assert_int_equal(counter_value(COUNTER_LEFT_L1_DEPTH), before + 1);
}

static void a_class_with_a_thousand_keys_has_them_in_l1(void **state) {
  Fixture *fixture = *state;
  Table *class = new_class(fixture, NULL);
  for (uint32_t i = 0; i < 1000; i++) set(fixture, class, numbered_name(i), value_integer(i));
  size_t in_l1 = 0;
  for (uint32_t i = 0; i < 1000; i++) {
    assert_finds(fixture, class, numbered_name(i), value_integer(i));
  }
  for (uint32_t i = 0; i < 1000; i++) in_l1 += is_in_l1(class, numbered_name(i));
  // A few names may have hashes that lead past the last position.
  assert_in_range(in_l1, 980, 1000);
}

static void a_full_l1_overflows_into_l2_and_then_follows_the_names_in_use(void **state) {
  Fixture *fixture = *state;
  Table *class = new_class(fixture, NULL);
  uint32_t next_name = 0;
  for (int round = 0; round <= CROWDED_DOUBLING_LIMIT + 1; round++) {
    uint64_t refusals = counter_value(COUNTER_LEFT_L1_FULL);
    Value name;
    do {
      name = numbered_name(next_name++);
      assert_finds(fixture, class, name, value_nil());
    } while (is_in_l1(class, name));
    assert_int_equal(class->shape->lookup_cache->absence_count, L1_ABSENCE_LIMIT);
    assert_int_equal(counter_value(COUNTER_LEFT_L1_FULL), refusals + 1);
    int wait = CROWDED_LOOKUPS << MINIMUM(round, CROWDED_DOUBLING_LIMIT);
    look_up(fixture, class, name, wait - 2 * WARM_LOOKUPS);
    assert_true(is_in_l2(fixture, class, name));
    look_up(fixture, class, name, 2 * WARM_LOOKUPS);
    assert_true(is_in_l1(class, name));
    assert_int_equal(class->shape->lookup_cache->absence_count, 1);
  }
}

static void forwarders_share_the_cache_of_their_class(void **state) {
  Fixture *fixture = *state;
  Table *class = new_class(fixture, NULL), *other = new_class(fixture, NULL);
  Value name = numbered_name(0);
  set(fixture, class, name, value_integer(1));
  Table *first = new_forwarder(fixture, class), *second = new_forwarder(fixture, class);
  assert_finds(fixture, first, name, value_integer(1));
  size_t before = fixture_count(fixture);
  type_lookup(fixture->isolate, second, name);
  assert_true(is_in_l1(second, name));
  assert_int_equal(fixture_count(fixture), before);
  set(fixture, second, name_value("__index"), value_table(other));
  assert_finds(fixture, second, name, value_nil());
  assert_true(is_in_l1(first, name));
}

// Pushes a class, and returns the first stand-in that its objects are offered, or NULL.
static Table *ask_for_stand_in(lua_State *L) {
  lua_newtable(L);
  for (int i = 0; i < WARM_LOOKUPS; i++) {
    Table *metatable = stand_in_or_metatable(L->isolate, L->top[-1]);
    if (metatable_is_stand_in(metatable)) return metatable;
    heap_step(L);
  }
  return NULL;
}

static void only_a_heap_without_a_cap_has_stand_ins_and_c_sees_none(void **state) {
  Fixture *fixture = *state;
  assert_null(ask_for_stand_in(fixture->L));

  lua_State *L = luaL_newstate();
  {
    READING(L->isolate);
    Table *stand_in = ask_for_stand_in(L);
    assert_non_null(stand_in);
    lua_newtable(L);
    assert_stored(table_set_metatable(L->isolate, L->top[-1].as.table, stand_in));
    assert_true(lua_getmetatable(L, -1));
    assert_ptr_not_equal(L->top[-1].as.table, stand_in);
    lua_getfield(L, -1, "__index");
    assert_true(lua_rawequal(L, -1, 1));
    heap_set_limit(L->isolate, 1 << 30);
    assert_null(ask_for_stand_in(L));
  }
  lua_close(L);
}

static void *refuse_growth(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
  (void)data, (void)old_bytes;
  if (new_bytes == 0) free(memory);
  return NULL;
}

static void cap_by_allocator(lua_State *L) { lua_setallocf(L, refuse_growth, NULL); }
static void cap_by_limit(lua_State *L) { apolune_setmemorylimit(L, 1); }

// Nothing protects these calls of lua_getmetatable(), so an error would end the process.
static void a_cap_that_comes_later_does_not_make_getting_a_metatable_fail(void **state) {
  (void)state;
  enum { OBJECT_COUNT = 1000 };
  void (*const caps[])(lua_State *) = {cap_by_allocator, cap_by_limit};
  for (size_t i = 0; i < COUNT_OF(caps); i++) {
    lua_State *L = luaL_newstate();
    assert_true(lua_checkstack(L, OBJECT_COUNT + LUA_MINSTACK));
    {
      READING(L->isolate);
      Table *stand_in = ask_for_stand_in(L);
      assert_non_null(stand_in);
      for (int made = 0; made < OBJECT_COUNT; made++) {
        lua_newtable(L);
        assert_stored(table_set_metatable(L->isolate, L->top[-1].as.table, stand_in));
      }
    }
    caps[i](L);
    assert_null(type_of(L->isolate->heap, L->base[0].as.table)->caches.head.stand_in);
    for (int index = 2; index < 2 + OBJECT_COUNT; index++) {
      assert_true(lua_getmetatable(L, index));
      assert_ptr_equal(L->top[-1].as.table->slots[0].table, L->base[0].as.table);
      lua_pop(L, 1);
    }
    lua_close(L);
  }
}

static void machine_code_gets_its_type_at_the_next_step(void **state) {
  Fixture *fixture = *state;
  Table *class = new_class(fixture, NULL);
  const Shape *shape = class->shape;
  for (int i = 0; i < WARM_LOOKUPS; i++) {
    type_lookup_keeping_shapes(fixture->isolate, class, numbered_name(0));
  }
  assert_true(class->shape == shape && !(class->flags & TABLE_IS_TYPE));
  assert_true(fixture->isolate->interrupts & INTERRUPT_COLLECT);
  assert_true(heap_step(fixture->L));
  type_lookup_keeping_shapes(fixture->isolate, class, numbered_name(0));
  assert_true(is_in_l1(class, numbered_name(0)));
}

static void dead_types_give_their_memory_back(void **state) {
  Fixture *fixture = *state;
  Table *base = new_class(fixture, NULL);
  set(fixture, base, numbered_name(1), value_integer(1));
  assert_finds(fixture, base, numbered_name(0), value_nil());
  size_t before = fixture_count(fixture);
  for (int i = 0; i < 100; i++) {
    assert_finds(fixture, new_forwarder(fixture, new_class(fixture, base)), numbered_name(0),
                 value_nil());
    lua_pop(fixture->L, 1);
  }
  assert_int_equal(fixture->heap->types->count, 201);
  heap_collect(fixture->L);
  assert_int_equal(fixture->heap->types->count, 1);
  assert_int_equal(fixture_count(fixture), before);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(cached_lookups_match_a_plain_walk),
      HEAP_TEST(failed_allocations_only_leave_lookups_uncached),
      HEAP_TEST(a_few_lookups_make_no_type),
      HEAP_TEST(absence_is_cached_until_a_base_defines_the_name),
      HEAP_TEST(an_equal_string_invalidates_the_atom),
      HEAP_TEST(a_type_that_keeps_changing_is_in_l2_until_it_is_quiet),
      HEAP_TEST(a_variable_that_settles_is_cached_again),
      HEAP_TEST(a_counter_in_a_class_leaves_its_methods_cached),
      HEAP_TEST(functions_globals_and_long_chains_stay_out_of_l1),
      HEAP_TEST(a_class_with_a_thousand_keys_has_them_in_l1),
      HEAP_TEST(a_full_l1_overflows_into_l2_and_then_follows_the_names_in_use),
      HEAP_TEST(forwarders_share_the_cache_of_their_class),
      HEAP_TEST(only_a_heap_without_a_cap_has_stand_ins_and_c_sees_none),
      cmocka_unit_test(a_cap_that_comes_later_does_not_make_getting_a_metatable_fail),
      HEAP_TEST(machine_code_gets_its_type_at_the_next_step),
      HEAP_TEST(dead_types_give_their_memory_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
