// The threads that the library starts ask for their stacks, since the default is too small.
#include <pthread.h>

#include "support/host.h"

// The recursion goes on until it is stopped, and takes over twice musl's default on the way.
static void a_spawned_isolate_has_room_for_any_recursion(void **state) {
  pthread_attr_t defaults;
  size_t default_bytes;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &default_bytes);
  pthread_attr_destroy(&defaults);
  assert_int_equal(default_bytes, 128 << 10);

  assert_runs(*state,
              "local succeeded, message = require('apolune').spawn(function()\n"
              "  local function recur() return (('x'):gsub('x', recur)) end\n"
              "  recur()\n"
              "end):join()\n"
              "assert(not succeeded and message:find 'C stack overflow', message)");
}

int main(void) {
  const struct CMUnitTest tests[] = {HOST_TEST(a_spawned_isolate_has_room_for_any_recursion)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
