// Each process-wide allocation fails in turn. This program is linked with calloc() and realloc()
// wrapped.
#include "base/memory.h"
#include "support/host.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
void *__real_calloc(size_t count, size_t size_bytes);
void *__real_realloc(void *memory, size_t size_bytes);

static volatile long allocations_left = -1;  // before the one that fails

static bool fails(void) {
  if (allocations_left < 0) return false;
  return allocations_left-- == 0;
}

__attribute__((used)) void *__wrap_calloc(size_t count, size_t size_bytes) {
  return fails() ? NULL : __real_calloc(count, size_bytes);
}

__attribute__((used)) void *__wrap_realloc(void *memory, size_t size_bytes) {
  return fails() ? NULL : __real_realloc(memory, size_bytes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

// `scenario` returns an action, and a check that is told whether the action succeeded. Returns how
// often that failed.
static int fail_each_allocation(const char *scenario) {
  int error_count = 0;
  for (long first = 0, has_failed = true; has_failed; first++) {
    lua_State *L = host_open(), *idle = host_open();
    assert_runs(L, "apolune = require 'apolune'; function long(text) return text:rep(50) end");
    assert_runs(L, scenario);
    apolune_shared(idle, "t");
    lua_rotate(L, 1, 1);
    allocations_left = first;
    int status = lua_pcall(L, 0, 0, 0);
    has_failed = allocations_left < 0;
    allocations_left = -1;
    assert_true(status == LUA_OK || (status == LUA_ERRMEM && has_failed));
    error_count += status != LUA_OK;
    lua_settop(L, 1);
    lua_pushboolean(L, status == LUA_OK);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) fail_msg("%s", lua_tostring(L, -1));
    assert_runs(L, "apolune.publish('t', nil)");
    lua_close(L);
    lua_close(idle);
    assert_int_equal(memory_in_use_bytes(MEMORY_SHARED), 0);
  }
  return error_count;
}

static void a_failed_publish_leaves_the_old_tree(void **state) {
  (void)state;
  const char *scenario =
      "local old = apolune.publish('t', {}); local tree = { long 'a', function() return old end };"
      "return function() apolune.publish('t', tree) end,"
      "  function(ok) assert((apolune.shared 't' ~= old) == ok) end";
  assert_true(fail_each_allocation(scenario) >= 4);
}

static void a_failed_patch_changes_nothing(void **state) {
  (void)state;
  const char *scenario =
      "local t = apolune.publish('t', { 1, [3] = 3 });"
      "apolune.patch(t, { old = {}, gone = long 'g', [long 'x'] = 1, [long 'y'] = 1, [long 'z'] = "
      "1 });"
      "apolune.patch(t, {}, { long 'x', long 'y', long 'z' });"
      "local changes, removals = { [2] = long 'b', old = { back = t } }, { 'gone' };"
      "for i = 1, 12 do changes[long 'k' .. i] = { i } end;"
      "return function() apolune.patch(t, changes, removals) end, function(ok)"
      "  collectgarbage(); local count = 0; for _ in pairs(t) do count = count + 1 end;"
      "  assert(count == (ok and 16 or 4) and t[1] == 1 and t[3] == 3 and (t.old.back == t) == ok);"
      "  assert(ok and t[long 'k' .. 7][1] == 7 or t.gone == long 'g')"
      "end";
  assert_true(fail_each_allocation(scenario) >= 80);
}

static void a_failed_cache_only_leaves_lookups_uncached(void **state) {
  (void)state;
  const char *scenario =
      "local base, names = {}, {};"
      "for code = 65, 90 do names[code - 64] = string.char(code); base[string.char(code)] = code "
      "end;"
      "local object = setmetatable({}, apolune.publish('t', { __index = base }));"
      "local function look() for i = 1, #names do assert(object[names[i]] == 64 + i) end end;"
      "look(); apolune.patch(getmetatable(object), { __index = base }); return look, look";
  assert_int_equal(fail_each_allocation(scenario), 0);
}

static void a_failed_message_leaves_nothing(void **state) {
  (void)state;
  const char *scenario =
      "local t, queue = apolune.publish('t', {}), apolune.channel();"
      "return function() queue:send { t, apolune.channel(), long 'a' }; got = queue:receive() end,"
      "  function(ok) assert(ok == (got ~= nil) and not queue:receive(0)) end";
  assert_true(fail_each_allocation(scenario) >= 5);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_failed_publish_leaves_the_old_tree),
                                     cmocka_unit_test(a_failed_patch_changes_nothing),
                                     cmocka_unit_test(a_failed_cache_only_leaves_lookups_uncached),
                                     cmocka_unit_test(a_failed_message_leaves_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
