// A forked child registers for membarrier() itself, when a patch first has a reader to stop.
#include "model/runtime.h"
#include "support/host.h"

#define PRELUDE "local apolune = require 'apolune' "

typedef struct States {
  lua_State *writer;
  lua_State *reader;
} States;

// Only an isolate that has read since the last patch has to be stopped.
static bool patch_under_reader(const States *states) {
  return host_try(states->reader, PRELUDE "before = apolune.shared('t').n") &&
         host_try(states->writer, PRELUDE "apolune.patch(t, { n = t.n + 1 })") &&
         host_try(states->reader, PRELUDE "assert(apolune.shared('t').n == before + 1)");
}

static int register_in_child(void *states) {
  if (runtime.sharing.can_interrupt) return 1;
  if (!patch_under_reader(states)) return 2;
  return runtime.sharing.can_interrupt ? 0 : 3;
}

static void a_child_does_not_count_on_its_parents_registration(void **state) {
  States states = {*state, host_open()};
  assert_runs(states.writer, PRELUDE "t = apolune.publish('t', { n = 0 })");
  assert_true(patch_under_reader(&states));
  assert_true(runtime.sharing.can_interrupt);
  assert_int_equal(host_in_child(register_in_child, &states), 0);
  assert_true(runtime.sharing.can_interrupt);
  lua_close(states.reader);
}

int main(void) {
  const struct CMUnitTest tests[] = {HOST_TEST(a_child_does_not_count_on_its_parents_registration)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
