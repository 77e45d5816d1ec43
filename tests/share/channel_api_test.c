// Channels from C: references and descriptors; and what a host learns of an isolate's error.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/host.h"

static void give(lua_State *L, apolune_Channel *channel, const char *name) {
  apolune_pushchannel(L, channel);
  lua_setglobal(L, name);
}

static void *answer(void *requests) {
  lua_State *L = luaL_newstate();
  while (apolune_receive(L, requests, -1) == 2) {
    lua_pushinteger(L, 2 * lua_tointeger(L, 1));
    apolune_send(L, apolune_tochannel(L, 2), 1, -1);
    lua_settop(L, 0);
  }
  lua_close(L);
  apolune_releasechannel(requests);
  return NULL;
}

// It comes first, so the channel is made before any state has been.
static void a_channel_needs_no_state_and_outlives_them(void **state) {
  (void)state;
  apolune_Channel *requests = apolune_newchannel(0), *replies = apolune_newchannel(1);
  lua_State *L = host_open();
  give(L, requests, "requests");
  give(L, replies, "replies");
  assert_runs(L, "for n = 1, 3 do requests:send(n, replies) end");
  lua_close(L);
  assert_int_equal(apolune_channellength(requests), 3);
  apolune_closechannel(requests);

  pthread_t thread;
  apolune_retainchannel(requests);
  assert_int_equal(pthread_create(&thread, NULL, answer, requests), 0);
  apolune_releasechannel(requests);
  L = luaL_newstate();
  for (int i = 0; i < 3; i++) assert_int_equal(apolune_receive(L, replies, 100), 1);
  assert_stack(L, "2 4 6");
  pthread_join(thread, NULL);
  lua_close(L);
  apolune_releasechannel(replies);
  assert_int_equal(memory_in_use_bytes(MEMORY_SHARED), 0);
}

static int send_arguments(lua_State *L) {
  apolune_send(L, apolune_tochannel(L, 1), lua_gettop(L) - 1, 0);
  return 0;
}

static int receive_for_ever(lua_State *L) {
  apolune_settimelimit(L, 0.005);
  return apolune_receive(L, apolune_tochannel(L, 1), -1);
}

static void codes_and_errors(void **state) {
  lua_State *L = *state;
  assert_runs(L, "queue = require('apolune').channel(1) return queue, io.stdout");
  apolune_Channel *queue = apolune_tochannel(L, 1);
  assert_null(apolune_tochannel(L, 2));
  apolune_pushchannel(L, queue);
  assert_true(lua_rawequal(L, 1, 3));
  lua_settop(L, 0);
  assert_non_null(strstr(host_error_of(L, send_arguments, "queue, nil"), "other than nil"));
  assert_non_null(strstr(host_error_of(L, send_arguments, "queue, io.stdout"), "is a userdata"));
  assert_non_null(strstr(host_error_of(L, receive_for_ever, "queue"), "time limit exceeded"));
  apolune_settimelimit(L, 0);
  lua_settop(L, 0);

  // Outside any call, a request to stop is left for the next call.
  apolune_interrupt(L, true);
  assert_int_equal(apolune_receive(L, queue, 0.001), APOLUNE_CHANNEL_TIMEOUT);
  apolune_interrupt(L, false);
  for (int i = 0; i < 4; i++) lua_pushinteger(L, i);
  assert_int_equal(apolune_send(L, queue, 2, 0), 2);
  assert_int_equal(apolune_send(L, queue, 1, 0.001), APOLUNE_CHANNEL_TIMEOUT);
  apolune_closechannel(queue);
  assert_int_equal(apolune_send(L, queue, 1, -1), APOLUNE_CHANNEL_CLOSED);
  assert_int_equal(apolune_receive(L, queue, -1), 2);
  assert_int_equal(apolune_receive(L, queue, -1), APOLUNE_CHANNEL_CLOSED);
  assert_stack(L, "2 3");
}

static void *release(void *channel) {
  apolune_releasechannel(channel);
  return NULL;
}

static void a_long_chain_of_channels_is_freed_on_a_small_stack(void **state) {
  (void)state;
  apolune_Channel *first = apolune_newchannel(0);
  lua_State *L = host_open();
  give(L, first, "last");
  assert_runs(L,
              "local channel = require('apolune').channel "
              "for _ = 1, 10000 do local new = channel() last:send(new, {new}) last = new end");
  lua_close(L);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, &attributes, release, first), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  assert_int_equal(memory_in_use_bytes(MEMORY_SHARED), 0);
}

// ---- Descriptors ----

static bool is_readable(int descriptor) {
  return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 1;
}

// It leaves the method's results. No Lua code runs, so no compiler opens a descriptor meanwhile.
static int descriptor_of_queue(lua_State *L) {
  lua_settop(L, 0);
  lua_getglobal(L, "queue");
  lua_getfield(L, 1, "descriptor");
  lua_insert(L, 1);
  lua_call(L, 1, LUA_MULTRET);
  return lua_isnil(L, 1) ? -1 : (int)lua_tointeger(L, 1);
}

static void a_descriptor_follows_its_channel(void **state) {
  lua_State *L = *state;
  assert_runs(L, "queue = require('apolune').channel() queue:send(1) queue:send(2)");
  int descriptor = descriptor_of_queue(L);
  assert_int_equal(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
  static const struct {
    const char *step;
    bool is_readable;
  } steps[] = {{"", true},
               {"queue:receive()", true},
               {"require('apolune').select { queue }", false},
               {"queue:send(3)", true},
               {"queue:receive()", false},
               {"queue:close()", true},
               {"queue:receive()", true}};
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    assert_runs(L, steps[i].step);
    assert_int_equal(is_readable(descriptor), steps[i].is_readable);
  }
  assert_int_equal(descriptor_of_queue(L), descriptor);
  lua_settop(L, 0);
  lua_pushnil(L);
  lua_setglobal(L, "queue");
  lua_gc(L, LUA_GCCOLLECT);
  assert_int_equal(fcntl(descriptor, F_GETFD), -1);
}

static int drain(void *L) {
  int descriptor = (int)lua_tointeger(L, 1);
  return !(is_readable(descriptor) && host_try(L, "assert(queue:receive(0))") &&
           !is_readable(descriptor) && descriptor_of_queue(L) == descriptor);
}

static int go_without_descriptors(void *L) {
  if (!host_try(L, "queue = require('apolune').channel() queue:send(1)")) return 1;
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
  bool is_refused = descriptor_of_queue(L) == -1 && lua_tointeger(L, 3) == EMFILE;
  setrlimit(RLIMIT_NOFILE, &limit);
  return !(is_refused && is_readable(descriptor_of_queue(L)));
}

static void a_forked_child_has_descriptors_of_its_own(void **state) {
  lua_State *L = *state;
  assert_runs(L, "queue = require('apolune').channel() queue:send(1)");
  int descriptor = descriptor_of_queue(L);
  assert_int_equal(host_in_child(drain, L), 0);
  assert_true(is_readable(descriptor));
  assert_int_equal(host_in_child(go_without_descriptors, L), 0);
}

// ---- Errors of isolates ----

static int fail_with_no_memory_left(lua_State *L) {
  apolune_setmemorylimit(L, 1 << 30);
  lua_gc(L, LUA_GCCOLLECT);
  apolune_setmemorylimit(L, apolune_memory(L) - 4096);
  lua_pushinteger(L, 7);
  return lua_error(L);
}

static void an_isolate_at_its_memory_limit_has_a_traceback(void **state) {
  lua_State *L = *state;
  lua_register(L, "fail", fail_with_no_memory_left);
  assert_runs(L,
              "local isolate = require('apolune').spawn(function(culprit) culprit() end, fail) "
              "local _, reason = isolate:join() "
              "return reason, isolate:traceback():match 'culprit'");
  assert_stack(L, "7 culprit");
}

static char warnings[2000];
static pthread_t warned_thread;

static void note_warning(void *data, const char *piece, int continues) {
  (void)data, (void)continues;
  strncat(warnings, piece, sizeof warnings - strlen(warnings) - 1);
  warned_thread = pthread_self();
}

static int closing_count;  // atomic

// As a finalizer it runs when its isolate closes, which is after the call has ended.
static int note_closing(lua_State *L) {
  (void)L;
  ADD_RELEASE(closing_count, 1);
  return 0;
}

// The handle is collected while its isolate runs. One that is interrupted gives no warning.
static void a_host_is_warned_on_its_own_thread(void **state) {
  lua_State *L = *state;
  lua_setwarnf(L, note_warning, NULL);
  lua_register(L, "note_closing", note_closing);
  assert_runs(
      L,
      "local apolune, note = require 'apolune', note_closing "
      "local gate, started = apolune.channel(), apolune.channel() "
      "local function work()"
      "  KEPT = setmetatable({}, { __gc = note }) started:send(true) gate:receive() error {} "
      "end "
      "local function start(is_stopped)"
      "  local isolate = apolune.spawn(work) started:receive()"
      "  if is_stopped then isolate:interrupt() end "
      "end "
      "start(true) start(false) collectgarbage() collectgarbage() gate:send(true)");
  while (LOAD_ACQUIRE(closing_count) < 2) usleep(1000);
  assert_runs(L, "collectgarbage() collectgarbage()");
  static const char expected[] =
      "error in an isolate that was not joined (error object is a table value)\nstack traceback:";
  assert_memory_equal(warnings, expected, sizeof expected - 1);
  assert_null(strstr(warnings + 1, "error in an isolate"));
  assert_true(pthread_equal(warned_thread, pthread_self()));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_channel_needs_no_state_and_outlives_them),
      HOST_TEST(a_forked_child_has_descriptors_of_its_own),
      cmocka_unit_test(a_long_chain_of_channels_is_freed_on_a_small_stack),
      HOST_TEST(codes_and_errors),
      HOST_TEST(a_descriptor_follows_its_channel),
      HOST_TEST(an_isolate_at_its_memory_limit_has_a_traceback),
      HOST_TEST(a_host_is_warned_on_its_own_thread)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
