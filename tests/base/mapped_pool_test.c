// The pool under seeded random use.
#include "base/mapped_pool.h"

#include "support/host.h"
#include "support/random.h"

typedef struct Held {
  unsigned char *bytes;
  size_t size_bytes;
  unsigned char filling;
} Held;

enum { HELD_COUNT = 500, SPARE_BYTES = 1 << 20 };

static bool is_filled_with(const Held *held, unsigned char filling) {
  return !held->size_bytes ||
         (held->bytes[0] == filling && !memcmp(held->bytes, held->bytes + 1, held->size_bytes - 1));
}

static void give_back(Held *held) {
  if (!held->bytes) return;
  assert_true(is_filled_with(held, held->filling));
  mapped_pool_free(held->bytes);
  *held = (Held){0};
}

static void take(Held *held, uint64_t *seed) {
  bool is_zeroed = random_below(seed, 2);
  held->size_bytes = random_below(seed, 2U << random_below(seed, 18));
  held->bytes = mapped_pool_allocate(held->size_bytes, is_zeroed);
  assert_true(held->bytes && mapped_pool_owns(held->bytes) && (uintptr_t)held->bytes % 8 == 0);
  assert_true(!is_zeroed || is_filled_with(held, 0));
  held->filling = (unsigned char)(1 + random_below(seed, 255));
  memset(held->bytes, held->filling, held->size_bytes);
}

static void blocks_never_overlap_and_freed_ones_merge(void **state) {
  (void)state;
  static Held all[HELD_COUNT];
  uint64_t seed = 1;
  size_t live_bytes = 0, most_live_bytes = 0;
  for (int step = 0; step < 20000; step++) {
    Held *held = &all[random_below(&seed, HELD_COUNT)];
    live_bytes -= held->size_bytes;
    give_back(held);
    take(held, &seed);
    live_bytes += held->size_bytes;
    most_live_bytes = MAXIMUM(most_live_bytes, live_bytes);
    assert_true(mapped_pool_size_bytes() <= 2 * most_live_bytes + SPARE_BYTES);
  }
  assert_true(mapped_pool_size_bytes() > 4UL * SPARE_BYTES);
  for (int i = 0; i < HELD_COUNT; i++) give_back(&all[i]);
  assert_int_equal(mapped_pool_size_bytes(), SPARE_BYTES);
}

static void closing_unmaps_blocks_in_use(void **state) {
  (void)state;
  for (int round = 0; round < 2; round++) {
    assert_non_null(mapped_pool_allocate(1, false));
    assert_non_null(mapped_pool_allocate(1 << 20, false));
    mapped_pool_close();
    assert_int_equal(mapped_pool_size_bytes(), 0);
  }
}

static void a_huge_request_is_refused(void **state) {
  (void)state;
  assert_null(mapped_pool_allocate(SIZE_MAX, false));
  assert_null(mapped_pool_allocate(PTRDIFF_MAX, false));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_never_overlap_and_freed_ones_merge),
                                     cmocka_unit_test(closing_unmaps_blocks_in_use),
                                     cmocka_unit_test(a_huge_request_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
