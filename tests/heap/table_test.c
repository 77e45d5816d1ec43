// Tables against a model: a fixed list of keys, each with the integer that it maps to, or 0.
#include <stdio.h>

#include "support/heap_fixture.h"

enum { INDEX_COUNT = 400, NAME_COUNT = 90, OTHER_COUNT = 60 };
enum { KEY_COUNT = INDEX_COUNT + NAME_COUNT + OTHER_COUNT };

typedef struct Model {
  Value keys[KEY_COUNT];
  int64_t values[KEY_COUNT];
} Model;

static Value other_key(Fixture *fixture, int number) {
  char text[64];
  switch (number % 6) {
    case 0: return value_integer(-number);
    case 1: return value_integer(INT64_MAX - number);
    case 2: return value_float(number + 0.5);
    case 3: return number < 12 ? value_boolean(number == 3) : value_table(fixture_table(fixture));
    default:
      snprintf(text, sizeof text, "%0*d", number % 6 == 4 ? 9 : 50, number);
      lua_pushstring(fixture->L, text);
      return fixture->L->top[-1];
  }
}

static void make_keys(Fixture *fixture, Model *model) {
  Value *key = model->keys;
  for (int i = 1; i <= INDEX_COUNT; i++) *key++ = value_integer(i);
  for (int i = 0; i < NAME_COUNT; i++) {
    char name[16];
    snprintf(name, sizeof name, "name%d", i);
    *key++ = value_string(fixture_atom(name));
  }
  for (int i = 0; i < OTHER_COUNT; i++) *key++ = other_key(fixture, i);
}

static Value model_value(const Model *model, size_t at) {
  return model->values[at] ? value_integer(model->values[at]) : value_nil();
}

static void check_against(Table *table, const Model *model) {
  size_t count = 0;
  for (size_t at = 0; at < KEY_COUNT; at++) {
    assert_true(values_are_same(table_get(table, model->keys[at]), model_value(model, at)));
    count += model->values[at] != 0;
  }
  // A value says which key it is for.
  Value pair[2];
  for (TablePosition position = 0, after; (position = table_next(table, position, pair)); count--) {
    assert_true(values_are_same(pair[0], model->keys[pair[1].as.integer % KEY_COUNT]));
    assert_true(table_position_after(table, pair[0], &after));
    assert_int_equal(after, position);
  }
  assert_int_equal(count, 0);
  int64_t border = table_length(table);
  assert_true(border == 0 || model->values[border - 1]);
  assert_true(border == INDEX_COUNT || !model->values[border]);
}

// Each habit leads to a different layout.
static size_t choose_key(Fixture *fixture, int habit, uint32_t step) {
  if (fixture_random(fixture, 40) == 0) return fixture_random(fixture, KEY_COUNT);
  switch (habit) {
    case 0: return step % INDEX_COUNT;
    case 1: return INDEX_COUNT - 1 - step % INDEX_COUNT;
    case 2: return fixture_random(fixture, 12);
    case 3: return INDEX_COUNT + step % NAME_COUNT;
    default: return fixture_random(fixture, KEY_COUNT);
  }
}

static void run_against_model(Fixture *fixture, bool refuses_sometimes) {
  static Model model;
  make_keys(fixture, &model);
  size_t failures = 0, dictionaries = 0, shared = 0;
  for (int round = 0; round < 120; round++) {
    memset(model.values, 0, sizeof model.values);
    Table *table = table_new(fixture->isolate, fixture_random(fixture, 3) * round % 80,
                             fixture_random(fixture, 2) * round % 70);
    value_store(fixture->L->top++, value_table(table));
    uint32_t clearing = fixture_random(fixture, 8);
    for (uint32_t step = 0; step < 900; step++) {
      if (step % 300 == 299) clearing = fixture_random(fixture, 10);
      size_t at = choose_key(fixture, (round + (int)step / 450) % 5, step);
      int64_t number = fixture_random(fixture, 10) < clearing ? 0 : (step + 1) * KEY_COUNT + at;
      Value key = model.keys[at], value = number ? value_integer(number) : value_nil();
      if (at < INDEX_COUNT && step % 7 == 0) key = value_float((double)key.as.integer);
      fixture->refuses = refuses_sometimes && fixture_random(fixture, 2);
      StoreStatus status = key.tag == TAG_STRING && round % 4 == 3
                               ? table_set_field(fixture->isolate, table, key.as.string, value)
                               : table_set(fixture->isolate, table, key, value);
      fixture->refuses = false;
      if (status == STORE_DONE) model.values[at] = number;
      failures += status != STORE_DONE;
      if (step % 64 == 7 || status != STORE_DONE) check_against(table, &model);
      if (step % 200 == 9) fixture_step(fixture);
      *(shape_is_dictionary(table->shape) ? &dictionaries : &shared) += 1;
    }
    assert_heap_is_sound(fixture);
    lua_pop(fixture->L, 1);
  }
  assert_true(dictionaries > 1000 && shared > 1000);
  assert_true(refuses_sometimes ? failures > 100 : failures == 0);
}

static void random_stores_match_the_model(void **state) { run_against_model(*state, false); }

static void a_refused_store_changes_nothing(void **state) {
  // Under stress, every block is asked of the host.
  ((Fixture *)*state)->heap->is_stressed = true;
  run_against_model(*state, true);
}

static void bad_keys_and_read_only_tables_are_refused(void **state) {
  Fixture *fixture = *state;
  Isolate *isolate = fixture->isolate;
  Table *table = fixture_table(fixture);
  Value one = value_integer(1), not_a_number = value_float(__builtin_nan(""));
  assert_int_equal(table_set(isolate, table, value_nil(), one), STORE_NIL_KEY);
  assert_int_equal(table_set(isolate, table, not_a_number, one), STORE_NAN_KEY);
  assert_int_equal(table_get(table, not_a_number).tag, TAG_NIL);
  table->flags |= TABLE_IS_READ_ONLY;
  Value keys[] = {one, value_float(0.5), value_string(fixture_atom("name"))};
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    assert_int_equal(table_set(isolate, table, keys[i], one), STORE_READ_ONLY);
  }
  assert_int_equal(table_set_list(isolate, table, 0, &one, 1), STORE_READ_ONLY);
  assert_int_equal(table_set_metatable(isolate, table, table), STORE_READ_ONLY);
}

static void fields_make_shapes_and_data_only_follows_them(void **state) {
  Fixture *fixture = *state;
  Isolate *isolate = fixture->isolate;
  String *name = fixture_atom("a name that only this test uses");
  Table *map = fixture_table(fixture), *record = fixture_table(fixture);
  uint64_t shape_count = counter_value(COUNTER_SHAPES_MADE);
  assert_stored(table_set_string(isolate, map, name, value_integer(1)));
  assert_true(shape_is_dictionary(map->shape));
  assert_int_equal(counter_value(COUNTER_SHAPES_MADE), shape_count);
  assert_stored(table_set_field(isolate, record, name, value_nil()));
  Table *copy = fixture_table(fixture);
  assert_stored(table_set_string(isolate, copy, name, value_integer(1)));
  assert_ptr_equal(copy->shape, record->shape);
}

static void filling_backward_ends_in_the_array_part(void **state) {
  Fixture *fixture = *state;
  Table *table = fixture_table(fixture);
  for (int64_t i = 1000; i > 0; i--) {
    assert_stored(table_set_integer(fixture->isolate, table, i, value_integer(i)));
  }
  assert_int_equal(table->array_length, 1000);
  assert_false(shape_is_dictionary(table->shape));
}

static void a_queue_stays_small(void **state) {
  Fixture *fixture = *state;
  Table *table = fixture_table(fixture);
  size_t before = fixture_count(fixture);
  for (int64_t i = 1; i <= 100000; i++) {
    assert_stored(table_set_integer(fixture->isolate, table, i, value_integer(i)));
    assert_stored(table_set_integer(fixture->isolate, table, i - 20, value_nil()));
  }
  assert_in_range(fixture_count(fixture) - before, 1, 2048);
}

static void a_border_is_found_at_the_largest_integer(void **state) {
  Fixture *fixture = *state;
  Table *table = table_new(fixture->isolate, 100, 0);
  for (int shift = 62; shift >= 0; shift--) {
    assert_stored(table_set_integer(fixture->isolate, table, 1L << shift, value_boolean(true)));
  }
  assert_stored(table_set_integer(fixture->isolate, table, INT64_MAX, value_boolean(true)));
  int64_t border = table_length(table);
  assert_int_equal(table_get_integer(table, border).tag, TAG_TRUE);
  assert_true(border == INT64_MAX || table_get_integer(table, border + 1).tag == TAG_NIL);
}

static void a_traversal_goes_on_from_a_key_that_was_let_go(void **state) {
  Fixture *fixture = *state;
  Isolate *isolate = fixture->isolate;
  Table *table = fixture_table(fixture);
  static const char text[] = "a key that is cleared, collected and then made again";
  Value key = value_string(string_new(isolate, text, sizeof text));
  assert_stored(table_set(isolate, table, key, value_integer(1)));
  assert_stored(table_set(isolate, table, value_float(0.5), value_integer(2)));
  assert_stored(table_set(isolate, table, key, value_nil()));
  lua_pushlstring(fixture->L, text, sizeof text);
  heap_collect(fixture->L);
  assert_int_equal(key_tag(&table->shape->keys[0]), KEY_TAG_DEAD);
  TablePosition position;
  Value pair[2];
  assert_true(table_position_after(table, fixture->L->top[-1], &position));
  assert_true(table_next(table, position, pair));
  assert_int_equal(pair[1].as.integer, 2);
  assert_false(table_position_after(table, value_table(table), &position));
}

static void a_long_constructor_grows_its_array_seldom(void **state) {
  Fixture *fixture = *state;
  Table *table = fixture_table(fixture);
  Value batch[50];
  for (size_t i = 0; i < COUNT_OF(batch); i++) batch[i] = value_integer(1);
  int growth_count = 0;
  for (uint32_t first = 0; first < 500000; first += COUNT_OF(batch)) {
    uint32_t capacity = table->array_capacity;
    assert_int_equal(table_set_list(fixture->L->isolate, table, first, batch, COUNT_OF(batch)),
                     STORE_DONE);
    growth_count += table->array_capacity != capacity;
  }
  assert_in_range(growth_count, 1, 30);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(random_stores_match_the_model),
      HEAP_TEST(a_refused_store_changes_nothing),
      HEAP_TEST(bad_keys_and_read_only_tables_are_refused),
      HEAP_TEST(fields_make_shapes_and_data_only_follows_them),
      HEAP_TEST(filling_backward_ends_in_the_array_part),
      HEAP_TEST(a_queue_stays_small),
      HEAP_TEST(a_long_constructor_grows_its_array_seldom),
      HEAP_TEST(a_border_is_found_at_the_largest_integer),
      HEAP_TEST(a_traversal_goes_on_from_a_key_that_was_let_go),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
