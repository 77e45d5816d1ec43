// Keys that are compared by their bits spread over the buckets, whatever pattern they follow.
#include "base/hash.h"
#include "support/heap_fixture.h"

enum { KEY_COUNT = 1 << 12, SEED_COUNT = 8 };

// How many keys a successful lookup compares, on average. By chance alone it is one and a half.
static double mean_probes(uint64_t stride) {
  static uint32_t lengths[KEY_COUNT];
  memset(lengths, 0, sizeof lengths);
  const Shape shape = {.bucket_bits = -KEY_COUNT};
  size_t probes = 0;
  for (uint64_t i = 0; i < KEY_COUNT; i++)
    probes += ++lengths[shape_hash_bits(&shape, i * stride) % KEY_COUNT];
  return (double)probes / KEY_COUNT;
}

// By Newton's method, which doubles the bits that are right.
static uint64_t inverse_of(uint64_t odd) {
  uint64_t inverse = odd;
  for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
  return inverse;
}

// The seeds are fixed, so that the result does not depend on the process's own.
static void no_stride_is_much_worse_than_chance(void **state) {
  (void)state;
  uint64_t own_seed = runtime.key_hash_seed;
  assert_true(own_seed & 1);
  for (uint64_t i = 1; i <= SEED_COUNT; i++) {
    runtime.key_hash_seed = hash_bytes(&i, sizeof i, 0) | 1;
    assert_true(mean_probes(1) == 1);
    for (int shift = 0; shift <= 52; shift++) {
      assert_true(mean_probes((uint64_t)1 << shift) < 4);
      assert_true(mean_probes(inverse_of(KEY_HASH_MULTIPLIER) << shift) < 4);
    }
  }
  runtime.key_hash_seed = own_seed;
}

static void keys_that_collide_under_one_seed_do_not_under_another(void **state) {
  (void)state;
  enum { CHOSEN_COUNT = 64 };
  uint64_t own_seed = runtime.key_hash_seed, chosen[CHOSEN_COUNT];
  const Shape shape = {.bucket_bits = -KEY_COUNT};
  runtime.key_hash_seed = 0x1234567890abcdefU;
  for (uint64_t i = 0; i < CHOSEN_COUNT; i++) {
    chosen[i] = i * KEY_COUNT + -shape_hash_bits(&shape, i * KEY_COUNT) % KEY_COUNT;
    assert_int_equal(shape_hash_bits(&shape, chosen[i]) % KEY_COUNT, 0);
  }
  runtime.key_hash_seed = 0xfedcba0987654321U;
  size_t colliding = 0;
  for (size_t i = 0; i < CHOSEN_COUNT; i++)
    colliding += shape_hash_bits(&shape, chosen[i]) % KEY_COUNT == 0;
  runtime.key_hash_seed = own_seed;
  assert_in_range(colliding, 0, 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(no_stride_is_much_worse_than_chance),
      HEAP_TEST(keys_that_collide_under_one_seed_do_not_under_another),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
