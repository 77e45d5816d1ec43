#include <stdio.h>

#include "support/heap_fixture.h"

static void assert_text(const String *string, const char *bytes, size_t length) {
  assert_int_equal(string->length, length);
  assert_memory_equal(string->bytes, bytes, length);
  assert_int_equal(string->bytes[length], 0);
  if (!string_is_short(string)) return;
  assert_int_equal(string->hash, string_hash_bytes(bytes, length));
  for (size_t at = length; at % 8; at++) assert_int_equal(string->bytes[at], 0);
}

// Few letters, and zero among them, so that texts repeat and differ only in their padding.
static void random_text(Fixture *fixture, char *bytes, size_t length) {
  for (size_t i = 0; i < length; i++) bytes[i] = "\0\0a\xff"[fixture_random(fixture, 4)];
}

static void strings_hold_their_bytes(void **state) {
  Fixture *fixture = *state;
  for (int round = 0; round < 50000; round++) {
    size_t length = fixture_random(fixture, 2 * SHORT_STRING_LENGTH);
    char *bytes = malloc(length + !length);  // so that a sanitizer sees a read past either end
    random_text(fixture, bytes, length);
    assert_text(string_new(fixture->isolate, bytes, length), bytes, length);
    free(bytes);
    if (round % 1000 == 0) fixture_step(fixture);
  }
}

static void joining_matches_printf(void **state) {
  Fixture *fixture = *state;
  for (int round = 0; round < 20000; round++) {
    Value parts[5];
    char expected[400];
    size_t length = 0;
    int count = 1 + (int)fixture_random(fixture, 5);
    for (int i = 0; i < count; i++) {
      uint32_t choice = fixture_random(fixture, 8);
      int64_t number = (int64_t)fixture->random >> fixture_random(fixture, 64);
      if (choice == 0) {
        parts[i] = value_integer(number);
        length += (size_t)sprintf(expected + length, "%ld", number);
      } else if (choice == 1) {
        parts[i] = value_float((double)(number % 1000) + 0.25);
        length += (size_t)sprintf(expected + length, "%.14g", parts[i].as.number);
      } else {
        size_t added = fixture_random(fixture, choice * choice);
        random_text(fixture, expected + length, added);
        parts[i] = value_string(string_new(fixture->isolate, expected + length, added));
        length += added;
      }
    }
    assert_text(string_concat(fixture->isolate, parts, count), expected, length);
    if (round % 1000 == 0) fixture_step(fixture);
  }
}

static void repeats_and_atoms_allocate_nothing(void **state) {
  Fixture *fixture = *state;
  String *atom = fixture_atom("an atom");
  String *first = string_new(fixture->isolate, "made once", 9);
  size_t before = fixture_count(fixture);
  assert_ptr_equal(string_new(fixture->isolate, "made once", 9), first);
  assert_ptr_equal(string_new(fixture->isolate, "an atom", 7), atom);
  assert_ptr_equal(string_new(fixture->isolate, "__index", 7), runtime.strings.events[EVENT_INDEX]);
  assert_int_equal(fixture_count(fixture), before);
}

static void a_c_string_is_read_again_each_time(void **state) {
  Fixture *fixture = *state;
  char text[16] = "first text";
  assert_text(string_from_c(fixture->isolate, text), "first text", 10);
  strcpy(text, "first");
  assert_text(string_from_c(fixture->isolate, text), "first", 5);
  heap_collect(fixture->L);
  assert_int_equal(string_from_c(fixture->isolate, text)->object.kind, TAG_STRING);
}

static void equal_short_strings_have_one_identity(void **state) {
  Isolate *isolate = ((Fixture *)*state)->isolate;
  String *early = string_new(isolate, "not yet an atom", 15);
  String *atom = fixture_atom("not yet an atom");
  assert_ptr_not_equal(early, atom);
  assert_ptr_equal(string_identity(isolate, early), string_identity(isolate, atom));
  assert_ptr_not_equal(string_identity(isolate, early),
                       string_identity(isolate, fixture_atom("b")));
}

// Counted keys are what programs use most, and a weak hash would chain them.
static void similar_texts_spread_over_buckets(void **state) {
  (void)state;
  enum { BUCKET_COUNT = 4096 };
  static const char *const formats[] = {"%d", "key%d", "%dabcdefgh", "a long prefix, then %06d"};
  for (size_t format = 0; format < COUNT_OF(formats); format++) {
    bool is_used[BUCKET_COUNT] = {0};
    size_t used = 0;
    for (int i = 0; i < BUCKET_COUNT; i++) {
      char text[48];
      uint32_t hash = string_hash_bytes(text, (size_t)sprintf(text, formats[format], i));
      used += !is_used[hash % BUCKET_COUNT];
      is_used[hash % BUCKET_COUNT] = true;
    }
    // Random hashes fill 63%.
    assert_true(used > BUCKET_COUNT * 55 / 100);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(strings_hold_their_bytes),
      HEAP_TEST(joining_matches_printf),
      HEAP_TEST(repeats_and_atoms_allocate_nothing),
      HEAP_TEST(a_c_string_is_read_again_each_time),
      HEAP_TEST(equal_short_strings_have_one_identity),
      HEAP_TEST(similar_texts_spread_over_buckets),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
