// Short strings that are made again and again, and kept, come to be stored once.
#include <stdio.h>

#include "support/heap_fixture.h"

// The sample is random. With this many names, its error is far smaller than the margins here.
enum { NAME_COUNT = 30000 };

static String *make_name(Fixture *fixture, int number) {
  char text[SHORT_STRING_LENGTH + 1];
  int length =
      snprintf(text, sizeof text, "a rather long name with the number %d", number % 100000);
  return string_new(fixture->isolate, text, (size_t)length);
}

static void keep_names(Fixture *fixture, Table *records, int first) {
  for (int i = first; i < first + NAME_COUNT; i++) {
    Value name = value_string(make_name(fixture, i));
    assert_stored(table_set_integer(fixture->isolate, records, table_length(records) + 1, name));
    heap_step(fixture->L);
  }
}

static Table *keep_repeats(Fixture *fixture) {
  Table *records = fixture_table(fixture);
  for (int i = 0; i < 3; i++) keep_names(fixture, records, 0);
  heap_collect(fixture->L);
  heap_collect(fixture->L);
  assert_true(fixture->heap->lasting_strings.is_complete);
  return records;
}

static void repeats_take_no_more_memory(void **state) {
  Fixture *fixture = *state;
  uint64_t tables = counter_value(COUNTER_STRINGS_TABLES);
  Table *records = keep_repeats(fixture);
  assert_int_equal(counter_value(COUNTER_STRINGS_TABLES), tables + 1);
  assert_true(table_reserve_array(fixture->heap, records, 4UL * NAME_COUNT));
  size_t before = fixture_count(fixture);
  keep_names(fixture, records, 0);
  assert_in_range(fixture_count(fixture), 0, before + NAME_COUNT * 64 / 8);
}

static void distinct_strings_get_no_table(void **state) {
  Fixture *fixture = *state;
  Table *records = fixture_table(fixture);
  for (int i = 0; i < 2; i++) keep_names(fixture, records, i * NAME_COUNT);
  heap_collect(fixture->L);
  assert_false(fixture->heap->lasting_strings.is_complete);
  assert_in_range(fixture->heap->lasting_strings.count, 1, NAME_COUNT / 8);
}

static void the_table_keeps_nothing_alive_and_goes_when_it_stops_paying(void **state) {
  Fixture *fixture = *state;
  keep_repeats(fixture);
  fixture->L->top--;
  heap_collect(fixture->L);
  assert_int_equal(fixture->heap->lasting_strings.count, 0);
  for (int i = 0; i < 1000; i++) make_name(fixture, NAME_COUNT + i);
  heap_collect(fixture->L);
  for (int i = 0; i < 1000; i++) make_name(fixture, i);
  heap_collect(fixture->L);
  assert_false(fixture->heap->lasting_strings.is_complete);
  assert_in_range(fixture_count(fixture), 0, 64 << 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(repeats_take_no_more_memory),
      HEAP_TEST(distinct_strings_get_no_table),
      HEAP_TEST(the_table_keeps_nothing_alive_and_goes_when_it_stops_paying),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
