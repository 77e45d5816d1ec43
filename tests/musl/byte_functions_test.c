// Our memmove(), memcmp() and memchr() against loops of single bytes, for every size and alignment
// up to several vectors, next to pages that may not be touched.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/host.h"

enum { SIZE_LIMIT = 100, SHIFT_LIMIT = 40, AREA_BYTES = SIZE_LIMIT + 2 * SHIFT_LIMIT };

// Calls through these are real ones, whatever the compiler knows of the functions.
static void *(*volatile move)(void *, const void *, size_t) = memmove;
static void *(*volatile copy)(void *, const void *, size_t) = memcpy;
static int (*volatile compare)(const void *, const void *, size_t) = memcmp;
static void *(*volatile search)(const void *, int, size_t) = memchr;

// One page between two that are inaccessible.
static uint8_t *page, *page_end;

static int map_page(void **state) {
  (void)state;
  size_t page_bytes = (size_t)getpagesize();
  uint8_t *pages = mmap(NULL, 3 * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  page = pages + page_bytes;
  page_end = page + page_bytes;
  return mprotect(page, page_bytes, PROT_READ | PROT_WRITE);
}

static void they_are_ours_and_only_for_us(void **state) {
  (void)state;
  Dl_info ours = {0}, exported = {0};
  assert_true(dladdr(move, &ours) && dladdr(dlsym(RTLD_DEFAULT, "memmove"), &exported));
  assert_ptr_not_equal(ours.dli_fbase, exported.dli_fbase);
  assert_ptr_equal(copy, move);
  assert_ptr_not_equal(compare, dlsym(RTLD_DEFAULT, "memcmp"));
  assert_ptr_not_equal(search, dlsym(RTLD_DEFAULT, "memchr"));
}

static void check_move(uint8_t *area, size_t to, size_t from, size_t size_bytes) {
  for (size_t i = 0; i < AREA_BYTES; i++) area[i] = (uint8_t)i;
  assert_ptr_equal(move(area + to, area + from, size_bytes), area + to);
  for (size_t i = 0; i < AREA_BYTES; i++) {
    if (area[i] != (i - to < size_bytes ? i - to + from : i))
      fail_msg("%zu bytes from %zu to %zu: byte %zu is wrong", size_bytes, from, to, i);
  }
}

static void moves_may_overlap_either_way(void **state) {
  (void)state;
  for (size_t size = 0; size <= SIZE_LIMIT; size++) {
    size_t last = AREA_BYTES - size;
    for (size_t shift = 0; shift <= last; shift++) {
      check_move(page, shift, 0, size);
      check_move(page, 0, shift, size);
      check_move(page_end - AREA_BYTES, shift, last, size);
      check_move(page_end - AREA_BYTES, last, shift, size);
    }
  }
}

static void the_first_difference_decides_a_comparison(void **state) {
  (void)state;
  for (size_t size = 0; size <= SIZE_LIMIT; size++) {
    uint8_t *a = page, *b = page_end - size;
    for (size_t i = 0; i < size; i++) a[i] = b[i] = (uint8_t)i;
    assert_int_equal(compare(a, b, size), 0);
    // Bytes are unsigned, and each later difference has the opposite sign.
    for (size_t at = size; at-- > 0;) {
      b[at] |= 0x80;
      assert_true(compare(a, b, size) < 0 && compare(b, a, size) > 0);
      assert_int_equal(compare(a, b, at), 0);
      a[at] = 0xff;
    }
  }
}

static void check_search(uint8_t *start, size_t size_bytes) {
  memset(page, 0xe9, (size_t)(page_end - page));
  memset(start, 'a', size_bytes);
  assert_null(search(start, 0xe9, size_bytes));
  for (size_t at = size_bytes; at-- > 0;) {
    start[at] = 0xe9;
    assert_ptr_equal(search(start, (signed char)0xe9, size_bytes), start + at);
    assert_ptr_equal(search(start, 0xe9, SIZE_MAX), start + at);
  }
}

static void a_search_finds_the_first_match_in_its_range(void **state) {
  (void)state;
  for (size_t size = 0; size <= SIZE_LIMIT; size++) {
    for (size_t shift = 0; shift <= SHIFT_LIMIT; shift++) {
      check_search(page + shift, size);
      check_search(page_end - size - shift, size);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(they_are_ours_and_only_for_us),
                                     cmocka_unit_test(moves_may_overlap_either_way),
                                     cmocka_unit_test(the_first_difference_decides_a_comparison),
                                     cmocka_unit_test(a_search_finds_the_first_match_in_its_range)};
  return cmocka_run_group_tests(tests, map_page, NULL);
}
