// When shared memory comes back.
#include "base/memory.h"
#include "support/host.h"
#include "support/new_state.h"

#define PRELUDE \
  "local apolune = require 'apolune'; local publish, patch = apolune.publish, apolune.patch;"
#define ROWS "local rows = {}; for i = 1, 10000 do rows[i] = { id = i, name = 'row ' .. i } end;"

enum { ROWS_BYTES = 1 << 20 };  // at least

static size_t shared_bytes(void) { return memory_in_use_bytes(MEMORY_SHARED); }
static void collect(lua_State *L) { lua_gc(L, LUA_GCCOLLECT); }

static int end_with_nothing_shared(void **state) {
  host_tear_down(state);
  return shared_bytes() != 0;
}

#define MEMORY_TEST(name) \
  cmocka_unit_test_setup_teardown(name, host_set_up, end_with_nothing_shared)

static void a_tree_goes_with_its_last_holder(void **state) {
  lua_State *L = *state, *other = host_open();
  assert_runs(L, PRELUDE ROWS "publish('rows', rows)");
  assert_runs(other, PRELUDE "name = apolune.shared('rows')[77].name");
  assert_runs(L, PRELUDE "publish('rows', nil)");
  collect(L);
  collect(other);
  assert_true(shared_bytes() > ROWS_BYTES);
  assert_runs(other, "assert(name == 'row 77'); name = nil");
  collect(other);
  assert_true(shared_bytes() < 1000);
  lua_close(other);
}

static void a_thousand_isolates_hold_one_copy(void **state) {
  enum { COUNT = 1000 };
  assert_runs(*state, PRELUDE ROWS "publish('rows', rows)");
  size_t one_copy_bytes = shared_bytes();
  lua_State *states[COUNT];
  for (int i = 0; i < COUNT; i++) {
    states[i] = luaL_newstate();
    int before = lua_gc(states[i], LUA_GCCOUNT);
    apolune_shared(states[i], "rows");
    assert_int_equal(lua_geti(states[i], 1, 10000 - i), LUA_TTABLE);
    assert_true(lua_gc(states[i], LUA_GCCOUNT) <= before + 1);
  }
  assert_true(shared_bytes() < one_copy_bytes + COUNT * 100);
  for (int i = 0; i < COUNT; i++) lua_close(states[i]);
  assert_runs(*state, PRELUDE "publish('rows', nil)");
}

static void a_large_tree_gives_its_holder_no_room_for_garbage(void **state) {
  assert_runs(*state, PRELUDE
              "t = publish('t', { ('x'):rep(64 << 20) }); publish('t', nil); collectgarbage();"
              "local recent = {};"
              "for i = 1, 4000 do"
              "  recent[i % 400 + 1] = ('y'):rep(10000); assert(collectgarbage 'count' < 14 << 10)"
              "end");
}

static void zones_that_only_hold_each_other_are_freed(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE
              "local a, b = publish('a', {}), publish('b', {});"
              "local ring = { owner = a }; ring.next = { next = { next = ring } };"
              "patch(a, { other = b, ring = ring }); patch(b, { other = a });"
              "kept = a.ring.next; publish('a', nil); publish('b', nil)");
  collect(L);
  assert_runs(L, "local a = kept.next.next.owner; assert(a.other.other == a); kept = nil");
  uint64_t freed = host_counter("shared.freed");
  collect(L);
  assert_int_equal(host_counter("shared.freed") - freed, 5);
}

static size_t peak_bytes;

static int note_peak(lua_State *L) {
  (void)L;
  peak_bytes = MAXIMUM(peak_bytes, shared_bytes());
  return 0;
}

// Nobody asks for a collection. The idle isolate has read a value, which it must keep.
static void patches_leave_memory_flat(void **state) {
  lua_State *L = *state, *idle = host_open();
  lua_register(L, "note_peak", note_peak);
  assert_runs(
      L, PRELUDE
      "t = publish('t', { queue = {} }); patch(t, { text = 'the first ' .. 0, part = { kept = {} } "
      "});"
      "function run(first, last) for i = first, last do"
      "  patch(t, { text = 'text ' .. i, part = { kept = t.part.kept, back = t }, ['key ' .. i] = "
      "i },"
      "        { 'key ' .. i - 1 });"
      "  if i % 10 == 0 then patch(t.queue, { [i // 10] = i }, { i // 10 - 5 }); note_peak() end "
      "end end");
  assert_runs(idle, PRELUDE "t = apolune.shared 't'; text = t.text");
  assert_runs(L, "run(1, 20000)");
  size_t early_peak_bytes = peak_bytes;
  assert_runs(L, "run(20001, 100000)");
  assert_true(peak_bytes < 2 * early_peak_bytes && peak_bytes < 4 << 20);
  collect(L);
  assert_true(shared_bytes() < 8 << 10);
  assert_runs(idle, "collectgarbage(); assert(text == 'the first 0' and t.text == 'text 100000')");
  lua_close(idle);
  assert_runs(L, PRELUDE "publish('t', nil)");
}

static void an_idle_isolate_is_lent_each_zone_once(void **state) {
  lua_State *L = *state, *idle = host_open();
  assert_runs(L, PRELUDE
              "local t = publish('t', {}); patch(t, { a = {}, b = {} });"
              "function swap(times) for _ = 1, times do patch(t, { a = t.b, b = t.a }) end "
              "collectgarbage() end");
  assert_runs(idle, PRELUDE "t = apolune.shared 't'");
  assert_runs(L, "swap(2)");
  size_t before = shared_bytes();
  assert_runs(L, "swap(1000)");
  assert_int_equal(shared_bytes(), before);
  lua_close(idle);
  assert_runs(L, PRELUDE "publish('t', nil)");
}

static void refusals_and_unread_messages_leave_nothing(void **state) {
  assert_runs(*state, PRELUDE ROWS
              "rows[5000].file = io.stdout; assert(not pcall(publish, 'rows', rows));"
              "local t = publish('t', {}); assert(not pcall(patch, t, rows)); publish('t', nil);"
              "assert(not pcall(apolune.spawn, print, rows));"
              "local outer, inner = apolune.channel(), apolune.channel();"
              "inner:send(t, print, function() return t end); outer:send(inner, 'text' .. #rows)");
}

typedef struct Budget {
  long allocations_left;  // negative for no limit
} Budget;

static void *allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
  Budget *budget = data;
  if (new_bytes == 0) {
    free(memory);
    return NULL;
  }
  if (!memory || new_bytes > old_bytes) {
    if (budget->allocations_left == 0) return NULL;
    budget->allocations_left--;
  }
  return realloc(memory, new_bytes);
}

// From each allocation on, all fail: the holds, the loans and the copies of a message among them.
static void an_isolate_out_of_memory_keeps_what_it_refers_to(void **state) {
  int failure_count = 0;
  for (bool has_passed = false; !has_passed; failure_count++) {
    Budget budget = {-1};
    lua_State *L = new_state_with(allocate, &budget);
    luaL_openlibs(L);
    assert_runs(L, "kept = { false, false, false, false, false, false, false, false }");
    luaL_loadstring(L, PRELUDE
                    "local t = publish('t', {}); local queue = apolune.channel();"
                    "for i = 1, #kept do"
                    "  patch(t, { part = { 'part ' .. i } }); kept[i] = t.part;"
                    "  queue:send(setmetatable({ t.part, queue = apolune.channel() }, { __gc = "
                    "type }), function() return t end);"
                    "  assert(queue:receive()[1] == t.part)"
                    "end");
    budget.allocations_left = failure_count;
    int status = lua_pcall(L, 0, 0, 0);
    assert_true(status == LUA_OK || status == LUA_ERRMEM);
    has_passed = status == LUA_OK;
    assert_runs(*state, PRELUDE "publish('t', nil)");
    collect(L);
    budget.allocations_left = -1;
    assert_runs(L,
                "for i, part in ipairs(kept) do assert(not part or part[1] == 'part ' .. i) end");
    lua_close(L);
    assert_int_equal(shared_bytes(), 0);
  }
  assert_true(failure_count > 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {MEMORY_TEST(a_tree_goes_with_its_last_holder),
                                     MEMORY_TEST(a_thousand_isolates_hold_one_copy),
                                     MEMORY_TEST(a_large_tree_gives_its_holder_no_room_for_garbage),
                                     MEMORY_TEST(zones_that_only_hold_each_other_are_freed),
                                     MEMORY_TEST(patches_leave_memory_flat),
                                     MEMORY_TEST(an_idle_isolate_is_lent_each_zone_once),
                                     MEMORY_TEST(refusals_and_unread_messages_leave_nothing),
                                     MEMORY_TEST(an_isolate_out_of_memory_keeps_what_it_refers_to)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
