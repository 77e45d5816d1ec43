// The code space by itself, with bytes in the place of code. Each test runs in a child, where the
// space starts afresh, and exits with the number of the line that failed.
#include "model/code_space.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/host.h"
#include "support/random.h"

#define REQUIRE(condition) ((condition) ? (void)0 : _exit(__LINE__))

static const char head[] = "the head of a piece";

// ---- What the kernel says ----

typedef struct Mappings {
  int count;
  size_t size_bytes;
} Mappings;

static Mappings mappings_in_window(void) {
  Mappings found = {0};
  FILE *maps = fopen("/proc/self/maps", "r");
  REQUIRE(maps);
  for (char line[512]; fgets(line, sizeof line, maps);) {
    char *rest;
    uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
    if (!code_space_contains((const void *)start) || rest[3] != 'x') continue;
    REQUIRE(rest[2] != 'w');
    found.count++;
    found.size_bytes += end - start;
  }
  fclose(maps);
  return found;
}

// ---- Allocations whose bytes can be checked ----

typedef struct Sample {
  uint32_t offset;  // 0 for none
  uint32_t size_bytes;
  uint8_t byte;
} Sample;

enum { LARGEST_SAMPLE_BYTES = 200 << 10 };

static Sample try_adding(uint32_t size_bytes, uint8_t byte) {
  static uint8_t bytes[LARGEST_SAMPLE_BYTES];
  memset(bytes, byte, size_bytes);
  CodePlace place = code_space_allocate(size_bytes, head, sizeof head);
  if (!place.offset) return (Sample){0};
  REQUIRE(place.offset % CODE_UNIT_BYTES == 0 && place.head_offset < place.offset);
  REQUIRE(strcmp(code_space_start() + place.head_offset, head) == 0);
  if (code_space_write(place.offset, bytes, size_bytes)) {
    return (Sample){place.offset, size_bytes, byte};
  }
  code_space_free(place.offset, size_bytes);
  return (Sample){0};
}

static Sample add(uint32_t size_bytes, uint8_t byte) {
  Sample sample = try_adding(size_bytes, byte);
  REQUIRE(sample.offset);
  return sample;
}

static void check(Sample sample) {
  const char *bytes = code_space_start() + sample.offset;
  REQUIRE((uint8_t)*bytes == sample.byte && memcmp(bytes, bytes + 1, sample.size_bytes - 1) == 0);
  REQUIRE(strcmp(code_space_start(), head) == 0);
}

static void drop(Sample *sample) {
  if (!sample->offset) return;
  check(*sample);
  code_space_free(sample->offset, sample->size_bytes);
  *sample = (Sample){0};
}

// ---- Tests ----

static void pieces_grow_and_mappings_stay_few(void) {
  enum { SAMPLE_COUNT = 2000, SAMPLE_BYTES = 6000 };
  static Sample samples[SAMPLE_COUNT];
  REQUIRE(mappings_in_window().count == 0);
  samples[0] = add(1, 1);
  REQUIRE(mappings_in_window().size_bytes == CODE_BLOCK_BYTES);
  for (int i = 1; i < SAMPLE_COUNT; i++) {
    samples[i] = add(SAMPLE_BYTES, (uint8_t)i);
    if (i % 97) continue;
    Mappings now = mappings_in_window();
    REQUIRE(now.count < 50 && now.size_bytes < (size_t)i * SAMPLE_BYTES * 5 / 2);
  }
  REQUIRE(host_counter("jit.code_pieces") <= 10);
  // The first piece is needed to the end, though it is the first to be empty.
  for (int i = 0; i < SAMPLE_COUNT; i++) drop(&samples[i]);
  REQUIRE(mappings_in_window().count == 0);
  check(add(1, 1));
}

static void any_order_keeps_all_bytes(void) {
  enum { SAMPLE_COUNT = 500, STEP_COUNT = 6000 };
  static Sample samples[SAMPLE_COUNT];
  uint64_t seed = 13;
  for (int step = 0; step < STEP_COUNT; step++) {
    Sample *sample = &samples[random_below(&seed, SAMPLE_COUNT)];
    drop(sample);
    uint32_t limit = random_below(&seed, 50) ? 5000 : LARGEST_SAMPLE_BYTES;
    if (random_below(&seed, 4)) *sample = add(1 + random_below(&seed, limit), (uint8_t)step);
  }
  // About 2 MB are live, of more than ten times that.
  REQUIRE(mappings_in_window().size_bytes <= 4 << 20);
  for (int i = 0; i < SAMPLE_COUNT; i++) drop(&samples[i]);
  REQUIRE(mappings_in_window().count == 0);
}

static char *map_as_another(size_t offset, size_t size_bytes) {
  char *start = code_space_start() + offset;
  REQUIRE(mmap(start, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
          start);
  *start = 42;
  return start;
}

static void what_others_have_taken_is_passed_over(void) {
  char *first = map_as_another(0, 1);
  REQUIRE(!try_adding(1, 1).offset && *first == 42 && !code_space_is_denied());
  munmap(first, 1);

  char *others[] = {map_as_another(CODE_BLOCK_BYTES, 1),
                    map_as_another(5 * (size_t)CODE_BLOCK_BYTES, 1),
                    map_as_another(1 << 20, 3 << 20)};
  Sample samples[100];
  for (size_t i = 0; i < COUNT_OF(samples); i++) samples[i] = add(30000, (uint8_t)i);
  REQUIRE(samples[COUNT_OF(samples) - 1].offset > 4 << 20);
  for (size_t i = 0; i < COUNT_OF(samples); i++) drop(&samples[i]);
  code_space_close();
  for (size_t i = 0; i < COUNT_OF(others); i++) REQUIRE((*others[i])++ == 42);
}

static void the_window_has_an_end(void) {
  enum { SIZE_BYTES = 1 << 20 };
  uint32_t last = 0, count = 0;
  for (uint32_t offset; (offset = code_space_allocate(SIZE_BYTES, head, sizeof head).offset);) {
    REQUIRE(offset + SIZE_BYTES <= CODE_SPACE_BYTES);
    last = offset;
    count++;
  }
  REQUIRE(count > CODE_SPACE_BYTES / SIZE_BYTES * 2 / 3);
  code_space_free(last, SIZE_BYTES);
  REQUIRE(code_space_allocate(SIZE_BYTES, head, sizeof head).offset == last);
}

// A sanitizer dies when it cannot map memory of its own.
#if !defined(APOLUNE_HAS_ASAN) && !defined(__SANITIZE_THREAD__)
static size_t address_space_bytes(void) {
  char text[64] = "";
  FILE *sizes = fopen("/proc/self/statm", "r");
  REQUIRE(sizes && fgets(text, sizeof text, sizes));
  fclose(sizes);
  return strtoul(text, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void under_a_limit_pieces_shrink_and_then_fail(void) {
  enum { ROOM_BYTES = 3 << 20, SAMPLE_BYTES = 10000 };
  static Sample samples[ROOM_BYTES / SAMPLE_BYTES];
  struct rlimit limit = {address_space_bytes() + ROOM_BYTES, RLIM_INFINITY};
  REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
  size_t count = 0;
  while ((samples[count] = try_adding(SAMPLE_BYTES, (uint8_t)count)).offset) count++;
  REQUIRE(count > COUNT_OF(samples) * 3 / 4 && !code_space_is_denied());
  for (size_t i = 0; i < count; i++) drop(&samples[i]);
  check(add(SAMPLE_BYTES, 1));
}
#endif

static Sample watched;
static uint32_t check_count;  // atomic; UINT32_MAX when it is time to stop

static void *keep_checking(void *unused) {
  for (uint32_t count; (count = LOAD_RELAXED(check_count)) != UINT32_MAX;) {
    check(watched);
    COMPARE_EXCHANGE(check_count, count, count + 1);
  }
  return unused;
}

static void a_page_in_use_gets_more_code(void) {
  watched = add(100, 7);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, keep_checking, NULL) == 0);
  for (int i = 0; i < 2000 || LOAD_RELAXED(check_count) < 1000; i++) {
    Sample neighbour = add(1 + (uint32_t)i * 37 % 9000, (uint8_t)i);
    drop(&neighbour);
  }
  STORE_RELAXED(check_count, UINT32_MAX);
  pthread_join(thread, NULL);
}

static int replace_sample(void *sample) {
  uint32_t offset = ((Sample *)sample)->offset;
  drop(sample);
  Sample other = add(100, 2);
  check(other);
  return other.offset != offset;
}

static void each_side_of_a_fork_has_its_own(void) {
  Sample kept = add(100, 9), replaced = add(100, 1);
  REQUIRE(host_in_child(replace_sample, &replaced) == 0);
  check(kept);
  check(replaced);
}

static int run_in_open_space(void *body) {
  REQUIRE(runtime_start() && code_space_open());
  ((void (*)(void))body)();
  return 0;
}

static void passes_in_a_child(void **body) {
  assert_int_equal(host_in_child(run_in_open_space, *body), 0);
}

#if !defined(APOLUNE_HAS_ASAN) && !defined(__SANITIZE_THREAD__)
// qemu-user accepts a limit and drops it, since it would apply to the emulator's own memory.
static int drops_a_limit(void *unused) {
  (void)unused;
  struct rlimit limit = {(rlim_t)1 << 46, RLIM_INFINITY}, kept;
  return setrlimit(RLIMIT_AS, &limit) == 0 && getrlimit(RLIMIT_AS, &kept) == 0 &&
         kept.rlim_cur != limit.rlim_cur;
}

static void passes_where_limits_hold(void **body) {
  if (host_in_child(drops_a_limit, NULL) == 1) {
    print_message("address space cannot be limited here\n");
    skip();
  }
  passes_in_a_child(body);
}
#endif

#define CHILD_TEST(body) {#body, passes_in_a_child, NULL, NULL, (void *)(body)}

int main(void) {
  const struct CMUnitTest tests[] = {
      CHILD_TEST(pieces_grow_and_mappings_stay_few),
      CHILD_TEST(any_order_keeps_all_bytes),
      CHILD_TEST(what_others_have_taken_is_passed_over),
      CHILD_TEST(the_window_has_an_end),
#if !defined(APOLUNE_HAS_ASAN) && !defined(__SANITIZE_THREAD__)
      {"under_a_limit_pieces_shrink_and_then_fail", passes_where_limits_hold, NULL, NULL,
       (void *)under_a_limit_pieces_shrink_and_then_fail},
#endif
      CHILD_TEST(a_page_in_use_gets_more_code),
      CHILD_TEST(each_side_of_a_fork_has_its_own),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
