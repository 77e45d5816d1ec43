// A bare state on an allocator that checks its use and can refuse, for tests of src/heap.
#pragma once

#include "base/counters.h"
#include "heap/storage.h"
#include "heap/strings.h"
#include "heap/verify.h"
#include "support/host.h"

typedef struct Fixture {
  lua_State *L;
  Isolate *isolate;
  Heap *heap;
  size_t bytes;  // allocated and not yet freed
  size_t refusals;
  bool refuses;
  uint64_t random;
} Fixture;

// Its tear-down verifies the heap, closes the state and checks that every byte came back.
#define HEAP_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)
int fixture_set_up(void **state);
int fixture_tear_down(void **state);

// From 0 to bound - 1; the same sequence in every run.
uint32_t fixture_random(Fixture *fixture, uint32_t bound);

// A new table, kept alive on the stack.
Table *fixture_table(Fixture *fixture);

// What collectgarbage("count") gives, in bytes.
size_t fixture_count(Fixture *fixture);

// One step, due or not: a minor collection, or a part of the major one under way.
void fixture_step(Fixture *fixture);

// Starts a major collection, unless one is under way.
void fixture_begin_major(Fixture *fixture);

String *fixture_atom(const char *text);

bool values_are_same(Value a, Value b);

#define assert_heap_is_sound(fixture)                    \
  do {                                                   \
    const char *fault = heap_verify((fixture)->isolate); \
    if (fault) fail_msg("%s", fault);                    \
  } while (0)

#define assert_stored(status) assert_int_equal(status, STORE_DONE)
