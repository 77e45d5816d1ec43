// Who pays for a message, and when the bytes of a long string are copied.
#include "base/memory.h"
#include "heap/verify.h"
#include "model/runtime.h"
#include "model/thread.h"
#include "support/host.h"
#include "support/new_state.h"

enum { LIMIT_BYTES = 1 << 20, TEXT_BYTES = 100000 };

static apolune_Channel *queue;

static lua_State *with_queue(lua_State *L) {
  luaL_openlibs(L);
  apolune_pushchannel(L, queue);
  lua_setglobal(L, "queue");
  return L;
}

static lua_State *open_party(void) { return with_queue(luaL_newstate()); }

static int set_up(void **state) {
  queue = apolune_newchannel(0);
  *state = open_party();
  return 0;
}

static int tear_down(void **state) {
  assert_null(heap_verify(((lua_State *)*state)->isolate));
  apolune_releasechannel(queue);
  host_tear_down(state);
  return memory_in_use_bytes(MEMORY_SHARED) != 0;
}

#define QUEUE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static size_t live_bytes(lua_State *L) {
  lua_settop(L, 0);
  lua_gc(L, LUA_GCCOLLECT);
  return apolune_memory(L);
}

// ---- Charges ----

// Sends what the expression gives until the limit refuses, and returns how often that worked.
static int fill(lua_State *L, const char *expression) {
  assert_runs(L, lua_pushfstring(L,
                                 "local count, _, message = 0 "
                                 "_, message = pcall(function()"
                                 "  while count < 1e5 do queue:send(%s) count = count + 1 end "
                                 "end) "
                                 "assert(message:find 'memory limit reached') return count",
                                 expression));
  int count = (int)lua_tointeger(L, -1);
  lua_settop(L, 0);
  return count;
}

static void a_sender_goes_on_once_its_messages_are_read(void **state) {
  static const struct {
    const char *expression;
    int least, most;
  } kinds[] = {{"('x'):rep(100000)", 7, 10}, {"('x'):rep(1000)", 500, 1000}, {"1", 2000, 6000}};
  lua_State *sender = open_party();
  apolune_setmemorylimit(sender, LIMIT_BYTES);
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    assert_in_range(fill(sender, kinds[i].expression), kinds[i].least, kinds[i].most);
    assert_in_range(memory_in_use_bytes(MEMORY_SHARED), LIMIT_BYTES / 2, LIMIT_BYTES * 5 / 4);
    assert_runs(*state, "while queue:receive(0) do end");
    assert_true(live_bytes(sender) < LIMIT_BYTES / 4);
  }
  lua_close(sender);
}

static void a_forwarded_message_is_the_forwarders(void **state) {
  lua_State *sender = open_party(), *forwarder = *state;
  assert_runs(sender, "queue:send(('x'):rep(100000))");
  size_t sender_bytes = live_bytes(sender), forwarder_bytes = live_bytes(forwarder);
  assert_runs(forwarder, "queue:send(queue:receive())");
  assert_true(live_bytes(sender) + TEXT_BYTES <= sender_bytes);
  assert_true(live_bytes(forwarder) >= forwarder_bytes + TEXT_BYTES * 9 / 10);
  lua_close(sender);
}

static void messages_in_a_channel_in_a_message_still_count(void **state) {
  lua_State *sender = open_party();
  assert_runs(sender,
              "local inner = require('apolune').channel() "
              "inner:send(('x'):rep(100000)) queue:send(inner)");
  size_t before = live_bytes(sender);
  assert_runs(*state, "inner = queue:receive()");
  assert_true(live_bytes(sender) > before - TEXT_BYTES / 2);
  assert_runs(*state, "inner = nil collectgarbage()");
  assert_true(live_bytes(sender) + TEXT_BYTES <= before);
  lua_close(sender);
}

static void a_sender_holds_the_scripts_of_its_functions_once(void **state) {
  lua_State *sender = open_party();
  apolune_setmemorylimit(sender, LIMIT_BYTES);
  assert_runs(sender,
              "function large(n) return load('return ' .. n .. (' '):rep(100000), '=large') end "
              "local f = large(0) for _ = 1, 100 do queue:send(f) end");
  assert_in_range(live_bytes(sender), TEXT_BYTES, 3 * TEXT_BYTES);
  assert_in_range(fill(sender, "large(count + 1) or error 'memory limit reached'"), 1, 9);
  assert_runs(*state, "while queue:receive(0) do end");
  assert_true(live_bytes(sender) < TEXT_BYTES);
  lua_close(sender);
}

// The collection that makes room for the message also takes the function from its sender.
static void a_sender_holds_a_script_that_it_loses_while_it_sends(void **state) {
  lua_State *sender = open_party();
  assert_runs(sender,
              "collectgarbage 'stop' "
              "weak = setmetatable({ load((' '):rep(100000), '=lost') }, { __mode = 'v' }) "
              "function send() queue:send(weak, filler) return weak[1] end "
              "filler = ('x'):rep(20000) garbage = ('x'):rep(200000) garbage = nil");
  lua_getglobal(sender, "send");
  apolune_setmemorylimit(sender, apolune_memory(sender) + 15000);
  assert_int_equal(lua_pcall(sender, 0, 1, 0), LUA_OK);
  assert_true(lua_isnil(sender, -1));
  size_t before = live_bytes(sender);
  assert_runs(*state, "queue:receive()");
  assert_true(live_bytes(sender) + TEXT_BYTES <= before);
  lua_close(sender);
}

static size_t interned_bytes(void) {
  return memory_in_use_bytes(MEMORY_SHAPES) + memory_in_use_bytes(MEMORY_ATOMS);
}

static void a_sender_pays_for_the_names_and_shapes_in_its_messages(void **state) {
  lua_State *sender = open_party();
  assert_runs(sender,
              "function record(n) "
              "  local source = 'local t = {} ' "
              "  for i = 1, 60 do source = source .. ('t.name_%d_%d = 1 '):format(n, i) end "
              "  return (load(source .. 'return t') or error 'memory limit reached')() "
              "end");
  apolune_setmemorylimit(sender, LIMIT_BYTES);
  size_t before = interned_bytes();
  assert_in_range(fill(sender, "record(count)"), 5, 100);
  assert_true(interned_bytes() < before + 2 * LIMIT_BYTES);
  assert_runs(*state, "while queue:receive(0) do end");
  lua_gc(sender, LUA_GCCOLLECT);
  assert_true(live_bytes(sender) < LIMIT_BYTES / 2);
  // Messages that have one shape share its cost.
  assert_in_range(fill(sender, "{ x = 1, y = 2, z = 3 }"), 1000, 6000);
  lua_close(sender);
}

static void a_channel_is_freed_even_if_its_finalizer_never_runs(void **state) {
  static const char *const sources[] = {
      "getmetatable(replies).__gc = nil",
      "getmetatable(replies).__gc = nil replies = nil collectgarbage() collectgarbage()",
      // The finalizer is called at the greatest depth of C calls, and fails.
      "local function dive() if not pcall(string.gsub, 'a', '.', dive) then "
      "  replies = nil collectgarbage() end end dive()",
      // These handles are made as the state closes.
      "kept = setmetatable({}, { __gc = function() "
      "  require('apolune').channel():send 'left' "
      "  queue:send(queue:receive(0):send 'left') end }) "
      "queue:send(require('apolune').channel())",
  };
  for (size_t i = 0; i < COUNT_OF(sources); i++) {
    lua_State *tenant = open_party();
    apolune_Channel *replies = apolune_newchannel(0);
    apolune_pushchannel(tenant, replies);
    lua_setglobal(tenant, "replies");
    apolune_releasechannel(replies);
    assert_runs(tenant, sources[i]);
    lua_close(tenant);
    assert_int_equal(LOAD_RELAXED(runtime.sharing.channel_count), 1);
  }
  assert_runs(*state, "assert(queue:receive(0) == true)");
}

static void dropped_channels_and_refused_messages_cost_nothing(void **state) {
  apolune_setmemorylimit(*state, LIMIT_BYTES);
  assert_runs(
      *state,
      "local channel, text = require('apolune').channel, ('x'):rep(100000) "
      "local full = channel(1) full:send(1) queue:close() "
      "for _ = 1, 100 do"
      "  assert(channel():send(text) and not full:sendwithin(0, text) and not queue:send(text)) "
      "end");
}

static void the_process_limit_covers_what_closed_senders_leave(void **state) {
  for (int i = 0; i < 5; i++) {
    lua_State *sender = open_party();
    assert_runs(sender, "queue:send(('x'):rep(100000))");
    lua_close(sender);
  }
  assert_in_range(memory_in_use_bytes(MEMORY_SHARED), 5 * TEXT_BYTES, 6 * TEXT_BYTES);
  assert_runs(*state, "text = ('x'):rep(32 << 20)");
  apolune_setprocesslimit(16 << 20);
  bool is_refused =
      host_try(*state, "assert(not pcall(queue.send, queue, text) and queue:send(1))");
  apolune_setprocesslimit(0);
  assert_true(is_refused);
}

// ---- Long strings ----

static const char *send_result(lua_State *L, const char *source) {
  lua_settop(L, 0);
  assert_runs(L, source);
  lua_pushvalue(L, 1);
  assert_int_equal(apolune_send(L, queue, 1, 0), 1);
  return lua_tostring(L, 1);
}

static const char *receive_text(lua_State *L) {
  assert_int_equal(apolune_receive(L, queue, 0), 1);
  return lua_tostring(L, -1);
}

static void the_receiver_has_the_senders_very_bytes(void **state) {
  static const char *const sources[] = {
      "return ('x'):rep(4096)", "return ('x'):rep(100000):sub(10)",
      "text = ('x'):rep(100000) for i = 1, 9 do text = text .. 'x' end return text"};
  for (size_t i = 0; i < COUNT_OF(sources); i++) {
    lua_State *sender = open_party(), *forwarder = open_party();
    uint64_t exported = host_counter("strings.exported");
    const char *original = send_result(sender, sources[i]);
    size_t length = lua_rawlen(sender, 1);
    lua_close(sender);
    assert_ptr_equal(send_result(forwarder, "return queue:receive()"), original);
    lua_close(forwarder);
    assert_ptr_equal(receive_text(*state), original);
    assert_int_equal(strspn(original, "x"), length);
    assert_int_equal(host_counter("strings.exported") - exported, 2);
  }
  assert_true(live_bytes(*state) < TEXT_BYTES);
}

static void the_sender_cannot_append_over_the_zero(void **state) {
  lua_State *sender = open_party();
  assert_runs(sender,
              "local text = ('x'):rep(100000) for i = 1, 9 do text = text .. 'x' end "
              "queue:send(text) longer = text .. 'more'");
  assert_int_equal(strlen(receive_text(*state)), TEXT_BYTES + 9);
  lua_close(sender);
}

static void *allocate(void *used_bytes, void *block, size_t old_bytes, size_t new_bytes) {
  *(size_t *)used_bytes += new_bytes - (block ? old_bytes : 0);
  if (new_bytes) return realloc(block, new_bytes);
  free(block);
  return NULL;
}

static void a_hosts_allocator_keeps_its_own_bytes(void **state) {
  size_t used_bytes = 0;
  lua_State *own = with_queue(new_state_with(allocate, &used_bytes));
  const char *original = send_result(*state, "return ('x'):rep(100000)");
  const char *copy = send_result(own, "return queue:receive()");
  assert_ptr_not_equal(copy, original);
  assert_true(used_bytes > TEXT_BYTES);
  lua_close(own);
  assert_int_equal(used_bytes, 0);
  assert_string_equal(receive_text(*state), original);
}

static void a_receiver_pays_as_for_a_copy(void **state) {
  lua_State *receiver = open_party();
  apolune_setmemorylimit(receiver, LIMIT_BYTES);
  assert_runs(*state, "local text = ('x'):rep(100000) for _ = 1, 100 do queue:send(text) end");
  assert_runs(
      receiver,
      "for _ = 1, 50 do assert(#queue:receive() == 100000) end "
      "local kept = {} "
      "local _, message = pcall(function() for i = 1, 50 do kept[i] = queue:receive() end end) "
      "assert(message:find 'memory limit reached' and #kept >= 7 and #kept <= 10) "
      "assert(collectgarbage 'count' > 680)");
  lua_close(receiver);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      QUEUE_TEST(a_sender_goes_on_once_its_messages_are_read),
      QUEUE_TEST(a_forwarded_message_is_the_forwarders),
      QUEUE_TEST(messages_in_a_channel_in_a_message_still_count),
      QUEUE_TEST(a_sender_holds_the_scripts_of_its_functions_once),
      QUEUE_TEST(a_sender_holds_a_script_that_it_loses_while_it_sends),
      QUEUE_TEST(a_sender_pays_for_the_names_and_shapes_in_its_messages),
      QUEUE_TEST(a_channel_is_freed_even_if_its_finalizer_never_runs),
      QUEUE_TEST(dropped_channels_and_refused_messages_cost_nothing),
      QUEUE_TEST(the_process_limit_covers_what_closed_senders_leave),
      QUEUE_TEST(the_receiver_has_the_senders_very_bytes),
      QUEUE_TEST(the_sender_cannot_append_over_the_zero),
      QUEUE_TEST(a_hosts_allocator_keeps_its_own_bytes),
      QUEUE_TEST(a_receiver_pays_as_for_a_copy)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
