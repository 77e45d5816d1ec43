// How waits on channels begin and end. A waking that is lost is a test that hangs.
#include <unistd.h>

#include "model/isolate.h"
#include "support/forking.h"
#include "support/host.h"

// `start_waiter` returns once its isolate is asleep on `channel`.
static const char PRELUDE[] =
    "apolune = require 'apolune' channel = apolune.channel()"
    "function start_waiter(settings, wait)"
    "  local sleeps = apolune.stats()['channels.sleeps']"
    "  local waiter = apolune.spawn(settings, wait or channel.receive, channel)"
    "  while apolune.stats()['channels.sleeps'] == sleeps do end"
    "  return waiter "
    "end";

static void a_waiter_sleeps_until_it_is_wanted(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE);
  assert_runs(L, "plain, limited = start_waiter {}, start_waiter { time_limit = 1000 }");
  uint64_t sleeps = host_counter("channels.sleeps");
  usleep(300000);
  // The ticker's one reminder may come just as the second goes to sleep.
  assert_in_range(host_counter("channels.sleeps"), sleeps, sleeps + 1);
  assert_runs(L,
              "channel:send 'first' channel:send 'second'"
              "return select(2, plain:join()) ~= select(2, limited:join())");
  assert_stack(L, "true");
}

static void a_waiter_that_gives_up_leaves_the_others_waiting(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE);
  assert_runs(L,
              "local first, second, third = start_waiter {}, start_waiter {}, start_waiter {}"
              "second:interrupt() assert(not second:join())"
              "channel:send(1) local _, one = first:join()"
              "channel:send(3) return one, select(2, third:join())");
  assert_stack(L, "1 3");
}

static void a_select_sleeps_once_for_all_its_channels(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE);
  assert_runs(L,
              "local list = {} for i = 1, 100 do list[i] = apolune.channel() end "
              "waiter = start_waiter({}, function(last)"
              "  list[101] = last return select(2, require('apolune').select(list)) "
              "end)");
  uint64_t sleeps = host_counter("channels.sleeps");
  usleep(50000);
  // An interrupt that is not for it may come just as it goes to sleep.
  assert_in_range(host_counter("channels.sleeps"), sleeps, sleeps + 2);
  assert_runs(L, "channel:send 'last' return waiter:join()");
  assert_stack(L, "true last");
}

static Isolate *noted;  // atomic

static int note_isolate(lua_State *L) {
  STORE_RELEASE(noted, L->isolate);
  return 0;
}

// The request to stop comes with no waking, so it is the message that wakes the first in line.
static void a_waking_that_is_not_used_is_passed_on(void **state) {
  lua_State *L = *state;
  lua_register(L, "note_isolate", note_isolate);
  assert_runs(L, PRELUDE);
  assert_runs(
      L,
      "local note = note_isolate "
      "first = start_waiter({}, function(from) note() require('apolune').select { from } end)"
      "second = start_waiter {}");
  isolate_interrupt(LOAD_ACQUIRE(noted), INTERRUPT_STOP);
  assert_runs(L, "channel:send 'passed' return select(2, second:join()), select(2, first:join())");
  assert_stack(L, "passed interrupted");
}

static void no_waking_is_lost_among_timeouts(void **state) {
  assert_runs(
      *state,
      "local apolune = require 'apolune' "
      "local channel, senders, receivers, total = apolune.channel(1), {}, {}, 0 "
      "for seed = 1, 4 do"
      "  senders[seed] = apolune.spawn(function() for n = 1, 500 do channel:send(n) end end)"
      "  receivers[seed] = apolune.spawn(function()"
      "    math.randomseed(seed)"
      "    local sum = 0"
      "    repeat"
      "      local n, why = channel:receive(seed > 1 and math.random() * 1e-4 or nil)"
      "      sum = sum + (n or 0)"
      "    until why == 'closed'"
      "    return sum"
      "  end) "
      "end "
      "for _, sender in ipairs(senders) do assert(sender:join()) end "
      "channel:close()"
      "for _, receiver in ipairs(receivers) do total = total + select(2, receiver:join()) end "
      "return total");
  assert_int_equal(lua_tointeger(*state, -1), 4 * 500 * 501 / 2);
}

static int wake_a_new_waiter(void *L) {
  return !host_try(L, "local own = start_waiter {} channel:send(1) assert(own:join())");
}

static void a_forked_child_wakes_only_its_own_threads(void **state) {
  if (!CHILD_CAN_START_THREADS) skip();
  lua_State *L = *state;
  assert_runs(L, PRELUDE);
  assert_runs(L, "waiter = start_waiter {}");
  assert_int_equal(host_in_child(wake_a_new_waiter, L), 0);
  assert_runs(L, "channel:send 'parent' return waiter:join()");
  assert_stack(L, "true parent");
}

int main(void) {
  // The fork comes first, when no thread can be ending inside AddressSanitizer's allocator.
  const struct CMUnitTest tests[] = {HOST_TEST(a_forked_child_wakes_only_its_own_threads),
                                     HOST_TEST(a_waiter_sleeps_until_it_is_wanted),
                                     HOST_TEST(a_waiter_that_gives_up_leaves_the_others_waiting),
                                     HOST_TEST(a_select_sleeps_once_for_all_its_channels),
                                     HOST_TEST(a_waking_that_is_not_used_is_passed_on),
                                     HOST_TEST(no_waking_is_lost_among_timeouts)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
