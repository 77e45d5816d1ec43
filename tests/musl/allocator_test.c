// The blocks that are kept in front of musl's malloc().
#include "platform/allocator.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "support/host.h"
#include "support/random.h"

static long fault_count(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

// Returns the page faults that it took to fill that many blocks of 256 kB, which are then freed.
static long faults_of_burst(size_t count) {
  enum { BLOCK_BYTES = 256 << 10, BLOCK_LIMIT = 128 };
  void *blocks[BLOCK_LIMIT];
  long before = fault_count();
  for (size_t i = 0; i < count; i++) {
    blocks[i] = allocator_take(BLOCK_BYTES);
    assert_non_null(blocks[i]);
    memset(blocks[i], 1, BLOCK_BYTES);
  }
  long faults = fault_count() - before;
  for (size_t i = 0; i < count; i++) allocator_give_back(blocks[i]);
  return faults;
}

// A new block takes at least one fault, unless it shares a huge page with others.
static void freed_blocks_serve_again_until_they_are_trimmed(void **state) {
  (void)state;
  assert_int_equal(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
  assert_true(faults_of_burst(32) >= 32);
  assert_true(faults_of_burst(32) < 32);
  allocator_trim();
  assert_true(faults_of_burst(32) >= 32);
  // Only half of this many are kept.
  faults_of_burst(128);
  assert_true(faults_of_burst(128) >= 64);
}

typedef struct Held {
  uint8_t *bytes;
  size_t size_bytes;
  uint8_t mark;  // what its first, middle and last byte hold
} Held;

static bool is_marked(const Held *held, uint8_t mark, size_t kept_bytes) {
  size_t places[] = {0, held->size_bytes / 2, held->size_bytes - 1};
  for (size_t i = 0; i < 3; i++) {
    if (places[i] < kept_bytes && held->bytes[places[i]] != mark) return false;
  }
  return true;
}

// Sizes lie on and beside the bounds of the classes, and beyond them on either side.
static size_t random_size(uint64_t *seed) {
  return ((size_t)(8 + random_below(seed, 8)) << random_below(seed, 21)) - 1 +
         random_below(seed, 3);
}

// Takes, resizes and frees at random, through our functions and malloc()'s own, as a host may.
static bool take_step(Held *held, uint64_t *seed) {
  size_t size_bytes = random_size(seed);
  uint32_t choice = random_below(seed, 4);
  if (!held->bytes) {
    held->bytes = (choice == 0   ? malloc
                   : choice == 1 ? allocator_take_zeroed
                                 : allocator_take)(size_bytes);
    held->size_bytes = size_bytes;
    if (choice == 1 && !is_marked(held, 0, size_bytes)) return false;
  } else if (choice < 2) {
    if (!is_marked(held, held->mark, SIZE_MAX)) return false;
    (random_below(seed, 4) ? allocator_give_back : free)(held->bytes);
    held->bytes = NULL;
    return true;
  } else {
    held->bytes = (random_below(seed, 4) ? allocator_resize : realloc)(held->bytes, size_bytes);
    if (!is_marked(held, held->mark, size_bytes)) return false;
  }
  held->size_bytes = size_bytes;
  held->mark = (uint8_t)(1 + random_below(seed, 255));
  held->bytes[0] = held->bytes[size_bytes / 2] = held->bytes[size_bytes - 1] = held->mark;
  return malloc_usable_size(held->bytes) >= size_bytes;
}

// Returns NULL if a block has lost its contents or is too small.
static void *churn(void *seed) {
  enum { HELD_COUNT = 40, STEP_COUNT = 4000 };
  Held held[HELD_COUNT] = {0};
  bool is_sound = true;
  for (int step = 0; step < STEP_COUNT && is_sound; step++) {
    is_sound = take_step(&held[random_below(seed, HELD_COUNT)], seed);
  }
  for (int i = 0; i < HELD_COUNT; i++) allocator_give_back(held[i].bytes);
  return is_sound ? seed : NULL;
}

static void blocks_keep_their_contents_among_threads(void **state) {
  (void)state;
  uint64_t seeds[] = {1, 2};
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, churn, &seeds[1]), 0);
  void *result = churn(&seeds[0]), *other_result;
  pthread_join(other, &other_result);
  assert_true(result && other_result);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(freed_blocks_serve_again_until_they_are_trimmed),
      cmocka_unit_test(blocks_keep_their_contents_among_threads)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
