// The tables of atoms and shapes, and the sets that hold them, at random and under threads.
#include <pthread.h>
#include <stdio.h>

#include "base/counters.h"
#include "model/runtime.h"
#include "support/host.h"

enum { WORD_COUNT = 700, THREAD_COUNT = 3 };

static String *intern_word(InternedSet *holder, int word) {
  char text[32];
  size_t length = (size_t)snprintf(text, sizeof text, "interned word %d", word);
  return atom_intern(holder, text, length, string_hash_bytes(text, length));
}

static int word_of(const String *atom) { return atoi(atom->bytes + strlen("interned word ")); }

static uint32_t live_count(InternedKind kind) { return runtime.interned[kind].live_count; }

// A plain array says what the set should have.
static void a_set_keeps_exactly_what_is_marked(void **state) {
  (void)state;
  unsigned seed = 1;
  uint32_t before = live_count(INTERNED_ATOM);
  InternedSet set = {0};
  String *held[WORD_COUNT] = {0};
  for (int round = 0; round < 200; round++) {
    bool is_marked[WORD_COUNT] = {0};
    interned_set_unmark(&set);
    for (int i = rand_r(&seed) % (round % 10 ? 100 : 2000); i > 0; i--) {
      int word = rand_r(&seed) % WORD_COUNT;
      String *atom = intern_word(&set, word);
      assert_true(word_of(atom) == word && (!held[word] || held[word] == atom));
      held[word] = atom;
      is_marked[word] = true;
    }
    interned_set_drop_unmarked(&set);
    uint32_t count = 0;
    for (int word = 0; word < WORD_COUNT; word++) {
      if (!is_marked[word]) held[word] = NULL;
      if (!held[word]) continue;
      count++;
      assert_true(interned_set_is_marked(&set, atom_handle(held[word])));
      assert_true(interned_may_exist(INTERNED_ATOM, held[word]->hash));
    }
    assert_int_equal(set.count, count);
    assert_int_equal(live_count(INTERNED_ATOM), before + count);
  }
  interned_set_clear(&set);
  assert_int_equal(live_count(INTERNED_ATOM), before);
  assert_in_range(runtime.interned[INTERNED_ATOM].next_new_id, 0, before + WORD_COUNT + 1);
}

static void a_shape_keeps_its_parents_and_its_keys(void **state) {
  (void)state;
  uint32_t atoms = live_count(INTERNED_ATOM), shapes = live_count(INTERNED_SHAPE);
  InternedSet set = {0};
  Shape *shape = runtime.shapes.empty;
  for (int word = 0; word < SHAPE_KEY_LIMIT; word++) {
    shape = shape_add_transition(&set, shape, intern_word(&set, word));
  }
  assert_null(shape_add_transition(&set, shape, intern_word(&set, SHAPE_KEY_LIMIT)));
  interned_set_unmark(&set);
  assert_true(shape_hold(&set, shape));
  interned_set_drop_unmarked(&set);
  assert_int_equal(set.count, 1);
  assert_int_equal(live_count(INTERNED_ATOM), atoms + SHAPE_KEY_LIMIT);
  assert_int_equal(live_count(INTERNED_SHAPE), shapes + SHAPE_KEY_LIMIT);
  interned_set_clear(&set);
  assert_int_equal(live_count(INTERNED_ATOM), atoms);
  assert_int_equal(live_count(INTERNED_SHAPE), shapes);
}

// Each thread keeps a few words for a moment, so the others are always freeing what it looks for.
static void *churn(void *data) {
  unsigned seed = (unsigned)(uintptr_t)data;
  InternedSet lasting = {0}, passing = {0};
  const String *kept = intern_word(&lasting, WORD_COUNT + (int)seed);
  bool is_right = true;
  for (int round = 0; round < 5000; round++) {
    Shape *shape = runtime.shapes.empty;
    for (int word = rand_r(&seed) % 3; word < 9; word += 1 + rand_r(&seed) % 3) {
      String *atom = intern_word(&passing, word);
      Shape *next = shape_add_transition(&passing, shape, atom);
      is_right &= word_of(atom) == word && intern_word(&passing, word) == atom &&
                  shape_find_string(next, atom) == (int32_t)shape->count &&
                  shape_add_transition(&passing, shape, atom) == next &&
                  interned_item(interned_handle(INTERNED_SHAPE, next->id)) == next;
      shape = next;
    }
    is_right &= interned_may_exist(INTERNED_ATOM, kept->hash);
    interned_set_clear(&passing);
  }
  interned_set_clear(&lasting);
  return is_right ? data : NULL;
}

static void threads_find_what_others_are_freeing(void **state) {
  (void)state;
  uint32_t atoms = live_count(INTERNED_ATOM), shapes = live_count(INTERNED_SHAPE);
  uint64_t freed = counter_value(COUNTER_SHAPES_FREED);
  pthread_t threads[THREAD_COUNT];
  for (uintptr_t i = 0; i < THREAD_COUNT; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, churn, (void *)(i + 1)), 0);
  }
  for (size_t i = 0; i < THREAD_COUNT; i++) {
    void *result;
    pthread_join(threads[i], &result);
    assert_non_null(result);
  }
  assert_true(counter_value(COUNTER_SHAPES_FREED) > freed + 5000);
  assert_int_equal(live_count(INTERNED_ATOM), atoms);
  assert_int_equal(live_count(INTERNED_SHAPE), shapes);
}

typedef struct Disturbance {
  const Atom *wanted;
  InternedSet *freed;
} Disturbance;

// Does in the middle of a probe what another thread might.
static bool matches_after_freeing(const void *item, const void *key) {
  const Disturbance *disturbance = key;
  interned_set_clear(disturbance->freed);
  return item == disturbance->wanted;
}

// The three hashes start at one place. Freeing the first atom moves the last behind the probe.
static void a_removal_hides_nothing_from_a_probe(void **state) {
  (void)state;
  const InternedTable *table = &runtime.interned[INTERNED_ATOM];
  uint32_t hash = 1;
  for (uint32_t free_count = 0; free_count < 4; hash++) {
    free_count = table->index->entries[hash & table->index->mask] ? 0 : free_count + 1;
  }
  hash -= 4;
  InternedSet freed = {0}, kept = {0};
  assert_non_null(atom_intern(&freed, "first", 5, hash | 1U << 30));
  assert_non_null(atom_intern(&kept, "second", 6, hash));
  Disturbance disturbance = {atom_of(atom_intern(&kept, "third", 5, hash)), &freed};
  assert_ptr_equal(interned_find(table, &kept, hash, matches_after_freeing, &disturbance),
                   disturbance.wanted);
  assert_int_equal(freed.count, 0);
  interned_set_clear(&kept);
}

static void what_is_permanent_needs_no_holder(void **state) {
  (void)state;
  InternedSet set = {0};
  String *atom = intern_word(&set, -1);
  assert_null(atom_find(NULL, atom->bytes, atom->length, atom->hash));
  assert_ptr_equal(intern_word(NULL, -1), atom);
  interned_set_clear(&set);
  assert_ptr_equal(intern_word(&set, -1), atom);
  assert_int_equal(set.count, 0);
}

int main(void) {
  if (!runtime_start()) return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_set_keeps_exactly_what_is_marked),
      cmocka_unit_test(a_shape_keeps_its_parents_and_its_keys),
      cmocka_unit_test(threads_find_what_others_are_freeing),
      cmocka_unit_test(a_removal_hides_nothing_from_a_probe),
      cmocka_unit_test(what_is_permanent_needs_no_holder),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
