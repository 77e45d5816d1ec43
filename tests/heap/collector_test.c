// Ages, cards, the pace, owners and the allocator, one at a time.
#include "support/heap_fixture.h"

static Table *store_new(Fixture *fixture, Table *holder, int64_t key) {
  Table *table = table_new(fixture->isolate, 0, 0);
  assert_stored(table_set_integer(fixture->isolate, holder, key, value_table(table)));
  return table;
}

static Table *old_array(Fixture *fixture, int64_t length) {
  Table *array = fixture_table(fixture);
  for (int64_t i = 1; i <= length; i++) store_new(fixture, array, i);
  heap_collect(fixture->L);
  return array;
}

static void a_bare_state_is_small(void **state) {
  assert_in_range(((Fixture *)*state)->bytes - 200 * sizeof(Value), 1, 5 << 10);
}

static void every_size_gets_memory_of_its_own(void **state) {
  Fixture *fixture = *state;
  enum { SIZE_LIMIT = LARGEST_CELL_BYTES + 100 };
  static char *blocks[SIZE_LIMIT];
  static String *strings[SIZE_LIMIT];
  size_t before = fixture_count(fixture);
  for (size_t size = 1; size < SIZE_LIMIT; size++) {
    blocks[size] = memset(heap_block_allocate(fixture->isolate, size), (int)size, size);
    strings[size] = string_new_long(fixture->isolate, SHORT_STRING_LENGTH + size);
    memset(strings[size]->bytes, (int)size, strings[size]->length);
    assert_int_equal((uintptr_t)strings[size] % 16, 0);
  }
  for (size_t size = 1; size < SIZE_LIMIT; size++) {
    assert_memory_equal(blocks[size], strings[size]->bytes + SHORT_STRING_LENGTH, size);
    assert_int_equal(blocks[size][0], (char)size);
    heap_block_free(fixture->isolate, blocks[size], size);
  }
  heap_collect(fixture->L);
  assert_int_equal(fixture_count(fixture), before);
  assert_in_range(fixture->bytes, 1, 16 << 10);
}

static void a_second_survival_makes_an_object_old(void **state) {
  Fixture *fixture = *state;
  Table *parent = fixture_table(fixture);
  fixture_step(fixture);
  assert_false(parent->object.marks & (MARK_OLD | MARK_BARRIER));
  Table *child = store_new(fixture, parent, 1);
  fixture_step(fixture);
  assert_true(parent->object.marks & MARK_OLD);
  assert_false(child->object.marks & MARK_OLD);
  fixture_step(fixture);
  assert_true(child->object.marks & MARK_OLD);
  assert_true(parent->object.marks & MARK_BARRIER);
}

static void a_minor_collection_visits_only_the_written_cells(void **state) {
  Fixture *fixture = *state;
  Table *array = old_array(fixture, 20000);
  Table *young = store_new(fixture, array, 12345);
  assert_true(card_is_set(table_array_cards(array), 12344));
  fixture_step(fixture);
  assert_in_range(fixture->heap->work_bytes - fixture->heap->stack_bytes, 1, 32 << 10);
  fixture_step(fixture);
  assert_true(young->object.marks & MARK_OLD);
  assert_false(card_is_set(table_array_cards(array), 12344));
  assert_false(array->heap_flags & TABLE_IS_REMEMBERED);
}

static void a_long_table_is_marked_over_many_steps(void **state) {
  Fixture *fixture = *state;
  Table *array = old_array(fixture, 100000);
  fixture_begin_major(fixture);
  size_t steps = 0;
  for (; fixture->heap->phase == PHASE_MARKING; steps++) {
    // Each step, one that has not been scanned changes places with one that has.
    Value first = table_get_integer(array, 1 + (int64_t)steps);
    Value last = table_get_integer(array, 100000 - (int64_t)steps);
    assert_stored(table_set_integer(fixture->isolate, array, 100000 - (int64_t)steps, first));
    assert_stored(table_set_integer(fixture->isolate, array, 1 + (int64_t)steps, last));
    fixture_step(fixture);
  }
  assert_true(steps > 20);
  while (fixture->heap->phase != PHASE_IDLE) fixture_step(fixture);
}

static void a_churning_dictionary_does_not_rescan_a_long_array(void **state) {
  Fixture *fixture = *state;
  Table *table = old_array(fixture, 50000);
  int64_t key = -1;
  for (int phase = PHASE_IDLE; phase <= PHASE_MARKING; phase++) {
    if (phase == PHASE_MARKING) fixture_begin_major(fixture);
    for (int steps = 0; steps < 4 || fixture->heap->phase != PHASE_IDLE; steps++) {
      for (int i = 0; i < 20; i++, key--) {
        store_new(fixture, table, key);
        assert_stored(table_set_integer(fixture->isolate, table, key + 1, value_nil()));
      }
      fixture_step(fixture);
      assert_true(steps < 100 && fixture->heap->work_bytes < 512 << 10);
      assert_true(table->object.marks & MARK_BARRIER || phase == PHASE_MARKING);
    }
  }
}

static void items_that_change_parts_while_marking_survive(void **state) {
  Fixture *fixture = *state;
  enum { LENGTH = 16384 };
  Table *table = old_array(fixture, LENGTH);
  for (int64_t i = 1; i <= LENGTH; i++) {
    if (i % 4) assert_stored(table_set_integer(fixture->isolate, table, i, value_nil()));
  }
  fixture_begin_major(fixture);
  fixture_step(fixture);
  assert_true(table->object.marks & MARK_REACHED);
  assert_false(table_get_integer(table, 4).as.object->marks & MARK_REACHED);
  store_new(fixture, table, LENGTH + 1);
  assert_int_equal(table->array_capacity, 0);
  while (fixture->heap->phase != PHASE_IDLE) fixture_step(fixture);
  assert_int_equal(table_get_integer(table, 4).as.object->kind, TAG_TABLE);
}

static void a_store_that_cannot_be_remembered_brings_a_major_collection(void **state) {
  Fixture *fixture = *state;
  Table *array = old_array(fixture, 100);
  Table *young = table_new(fixture->isolate, 0, 0);
  fixture->refuses = true;
  for (int64_t i = 1; i <= 100; i++) {
    Table *holder = table_get_integer(array, i).as.table;
    assert_stored(table_set_metatable(fixture->isolate, holder, i == 100 ? young : array));
  }
  assert_true(fixture->heap->remembered_overflowed);
  uint64_t minors = counter_value(COUNTER_GC_MINOR);
  do {
    fixture_step(fixture);
  } while (fixture->heap->phase != PHASE_IDLE);
  fixture->refuses = false;
  assert_int_equal(counter_value(COUNTER_GC_MINOR), minors);
  assert_true(young->object.marks & MARK_OLD);
}

static void the_verifier_finds_a_missed_barrier(void **state) {
  Fixture *fixture = *state;
  Table *array = old_array(fixture, 100);
  store_new(fixture, array, 1);
  cell_store(array->array, 90, value_table(table_new(fixture->isolate, 0, 0)));
  assert_string_equal(heap_verify(fixture->isolate), "a store that missed the barrier");
  cell_store(array->array, 90, value_nil());
}

static void garbage_does_not_pile_up(void **state) {
  Fixture *fixture = *state;
  uint64_t minors = counter_value(COUNTER_GC_MINOR);
  for (int i = 0; i < 300000; i++) {
    lua_createtable(fixture->L, i % 50, 0);
    lua_pop(fixture->L, 1);
    assert_true(fixture->bytes < 2 << 20);
  }
  assert_true(counter_value(COUNTER_GC_MINOR) > minors + 20);
}

static void forget(Owner *owner) { owner->size_bytes = 0; }

static void owners_are_held_while_they_are_met(void **state) {
  Fixture *fixture = *state;
  enum { OWNER_COUNT = 200 };
  static Owner owners[OWNER_COUNT];
  static uint64_t memory[OWNER_COUNT][8];
  Table *table = fixture_table(fixture);
  for (int i = 0; i < OWNER_COUNT; i++) {
    owners[i] = (Owner){.size_bytes = 1000, .destroy = forget};
    assert_true(heap_hold_owner(fixture->isolate, &owners[i]));
    assert_true(heap_hold_owner(fixture->isolate, &owners[i]));
    String *string = shared_string_place(memory[i], (SharedPrefix){.owner = &owners[i]}, "s", 1);
    assert_stored(table_set_integer(fixture->isolate, table, i, value_string(string)));
  }
  assert_true(fixture->isolate->interrupts & INTERRUPT_COLLECT);
  for (int round = 0; round < 4; round++) {
    for (int i = round; i < OWNER_COUNT; i += 4) {
      assert_stored(table_set_integer(fixture->isolate, table, i, value_nil()));
    }
    heap_collect(fixture->L);
    for (int i = 0; i < OWNER_COUNT; i++) {
      assert_int_equal(owners[i].count, i % 4 > round);
      assert_int_equal(owners[i].size_bytes != 0, i % 4 > round);
    }
  }
  assert_int_equal(fixture->heap->owner_bytes, 0);
}

static void an_idle_coroutine_is_not_scanned(void **state) {
  Fixture *fixture = *state;
  lua_State *thread = lua_newthread(fixture->L);
  heap_collect(fixture->L);
  assert_true(thread_of(thread)->object.marks & MARK_BARRIER);
  assert_int_equal(fixture->heap->remembered.count, 1);
  lua_newtable(fixture->L);
  lua_xmove(fixture->L, thread, 1);
  fixture_step(fixture);
  fixture_step(fixture);
  assert_true(thread->top[-1].as.object->marks & MARK_OLD);
  assert_int_equal(fixture->heap->remembered.count, 1);
}

static void a_weak_chain_is_linear_with_no_memory(void **state) {
  Fixture *fixture = *state;
  lua_State *L = fixture->L;
  enum { LENGTH = 2000, STRIDE = 777 };
  lua_gc(L, LUA_GCSTOP);
  Table *successors = fixture_table(fixture);
  lua_newtable(L);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  Table *nodes = fixture_table(fixture);
  for (int64_t i = 0; i <= LENGTH; i++) store_new(fixture, nodes, i);
  for (int64_t step = 0; step < LENGTH; step++) {
    int64_t i = step * STRIDE % LENGTH;
    assert_stored(table_set(fixture->isolate, successors, table_get_integer(nodes, i),
                            table_get_integer(nodes, i + 1)));
  }
  Value node = table_get_integer(nodes, 0);
  value_store(L->top - 1, node);

  uint64_t passes = counter_value(COUNTER_GC_WEAK_PASSES);
  fixture->refuses = true;
  heap_collect(L);
  fixture->refuses = false;
  assert_true(fixture->refusals > 0);
  assert_in_range(counter_value(COUNTER_GC_WEAK_PASSES) - passes, 1, 8);
  for (int i = 0; i < LENGTH; i++) {
    node = table_get(successors, node);
    assert_int_equal(node.tag, TAG_TABLE);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(a_bare_state_is_small),
      HEAP_TEST(every_size_gets_memory_of_its_own),
      HEAP_TEST(a_second_survival_makes_an_object_old),
      HEAP_TEST(a_minor_collection_visits_only_the_written_cells),
      HEAP_TEST(a_long_table_is_marked_over_many_steps),
      HEAP_TEST(a_churning_dictionary_does_not_rescan_a_long_array),
      HEAP_TEST(items_that_change_parts_while_marking_survive),
      HEAP_TEST(a_store_that_cannot_be_remembered_brings_a_major_collection),
      HEAP_TEST(the_verifier_finds_a_missed_barrier),
      HEAP_TEST(a_weak_chain_is_linear_with_no_memory),
      HEAP_TEST(garbage_does_not_pile_up),
      HEAP_TEST(owners_are_held_while_they_are_met),
      HEAP_TEST(an_idle_coroutine_is_not_scanned),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
