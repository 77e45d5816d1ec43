// What a host's lua_Alloc can rely on, and what happens when it refuses.
#include "support/host.h"
#include "support/new_state.h"

typedef struct Account {
  size_t used_bytes;
  size_t limit_bytes;
  size_t request_count;
  size_t refuses_from;  // a request count
  size_t refusal_count;
} Account;

#define UNLIMITED ((Account){.limit_bytes = SIZE_MAX, .refuses_from = SIZE_MAX})

// Keeps each block's size before it, which also leaves blocks aligned to only eight bytes.
static void *allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  Account *account = data;
  size_t *header = block ? (size_t *)block - 1 : NULL;
  if (!block) old_bytes = 0;
  if (block) assert_int_equal(*header, old_bytes);
  if (new_bytes > old_bytes &&
      (account->request_count++ >= account->refuses_from ||
       account->used_bytes + new_bytes - old_bytes > account->limit_bytes)) {
    account->refusal_count++;
    return NULL;
  }
  account->used_bytes += new_bytes - old_bytes;
  if (new_bytes == 0) {
    free(header);
    return NULL;
  }
  size_t *moved = realloc(header, sizeof *header + new_bytes);
  *moved = new_bytes;
  return moved + 1;
}

static lua_State *open_with(Account *account) {
  *account = UNLIMITED;
  lua_State *L = new_state_with(allocate, account);
  luaL_openlibs(L);
  return L;
}

static void close_and_settle(lua_State *L, const Account *account) {
  lua_close(L);
  assert_int_equal(account->used_bytes, 0);
}

static const char workload[] =
    "local words = {} "
    "for i = 1, 60 do words[i] = ('%d:%s'):format(i, ('x'):rep(i * 9)) words['key' .. i] = { i } "
    "end "
    "table.sort(words, function(a, b) return #a > #b end) "
    "local text = table.concat(words, ' '):gsub('%d+', function(n) return n + 1 end) "
    "local function deep(n) if n == 0 then return coroutine.yield(0) end return 1 + deep(n - 1) "
    "end "
    "local resume = coroutine.wrap(deep) resume(200) "
    "local file <close> = io.tmpfile() "
    "file:write(text):seek 'set' "
    "setmetatable({}, { __gc = function() end }) "
    "assert(debug.traceback() and debug.getinfo(1, 'SL') and os.date '*t' and require 'apolune') "
    "return #file:read 'a' + resume(0) + assert(load(string.dump(function() return 1 end)))()";

static int open_and_work(lua_State *L) {
  luaL_openlibs(L);
  if (luaL_loadstring(L, workload) != LUA_OK) return lua_error(L);
  lua_call(L, 0, 1);
  return 1;
}

static void each_request_is_refused_in_turn(void **state) {
  (void)state;
  for (size_t first_refused = 0;; first_refused++) {
    Account account = UNLIMITED;
    account.refuses_from = first_refused;
    lua_State *L = new_state_with(allocate, &account);
    if (!L) {
      assert_int_equal(account.used_bytes, 0);
      continue;
    }
    lua_pushcfunction(L, open_and_work);
    if (lua_pcall(L, 0, 1, 0) != LUA_OK) {
      assert_non_null(strstr(lua_tostring(L, -1), "not enough memory"));
      account.refuses_from = SIZE_MAX;
      lua_pushcfunction(L, open_and_work);
      assert_int_equal(lua_pcall(L, 0, 1, 0), LUA_OK);
    }
    assert_int_equal(lua_tointeger(L, -1), 16902);
    close_and_settle(L, &account);
    if (account.refusal_count == 0) break;
  }
}

static void a_refusal_collects_even_when_stopped(void **state) {
  (void)state;
  Account account;
  lua_State *L = open_with(&account);
  account.limit_bytes = 300000;
  lua_gc(L, LUA_GCSTOP);
  assert_runs(L, "for i = 1, 30000 do last = { i, tostring(i), function() return i end } end");
  assert_true(account.refusal_count > 0);
  close_and_settle(L, &account);
}

// Refuses everything but the first few requests after a collection.
typedef struct Miser {
  uint64_t collection_count;
  int allowance;
} Miser;

static void *allocate_grudgingly(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  Miser *miser = data;
  uint64_t collection_count = host_counter("gc.major");
  if (collection_count != miser->collection_count) *miser = (Miser){collection_count, 12};
  if (new_bytes > (block ? old_bytes : 0) && miser->allowance-- <= 0) return NULL;
  if (new_bytes) return realloc(block, new_bytes);
  free(block);
  return NULL;
}

// Whatever a library function or an instruction holds while it allocates must survive an emergency
// collection.
static void the_libraries_work_between_emergencies(void **state) {
  static const char *const subjects[] = {"lib/base_load",
                                         "lib/coroutine",
                                         "lib/debug",
                                         "lib/io",
                                         "lib/os",
                                         "lib/string",
                                         "lib/string_format",
                                         "lib/string_pack",
                                         "lib/table",
                                         "lib/utf8",
                                         "language/calls",
                                         "language/closing",
                                         "language/closures",
                                         "language/coroutines",
                                         "language/errors",
                                         "language/field_sites",
                                         "language/hooks",
                                         "language/metamethods"};
  (void)state;
  uint64_t before = host_counter("gc.major");
  for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++) {
    Miser miser = {0};
    lua_State *L = new_state_with(allocate_grudgingly, &miser);
    luaL_openlibs(L);
    assert_runs(L, lua_pushfstring(L, "dofile '%s_test.lua'", subjects[i]));
    lua_close(L);
  }
  assert_true(host_counter("gc.major") > before + 100);
}

static void the_state_is_usable_after_running_out(void **state) {
  static const char *const hoarders[] = {
      "local list while true do list = { list } end",
      "local items = {} for i = 1, math.huge do items[i] = i end",
      "local map = {} for i = 1, math.huge do map['key' .. i] = i end",
      "local text = 'x' while true do text = text .. text end",
      "local f while true do local g = f f = function() return g end end",
      "local function deep() return 1 + deep() end deep()",
      "local all = {} while true do all[#all + 1] = coroutine.create(print) end"};
  (void)state;
  Account account;
  lua_State *L = open_with(&account);
  account.limit_bytes = 300000;
  for (size_t i = 0; i < sizeof hoarders / sizeof *hoarders; i++, lua_settop(L, 0)) {
    assert_int_equal(luaL_loadstring(L, hoarders[i]), LUA_OK);
    assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_ERRMEM);
    assert_runs(L, "return #('x'):rep(100000)");
    assert_stack(L, "not enough memory 100000");
  }
  close_and_settle(L, &account);
}

static void calling_a_light_function_allocates_nothing(void **state) {
  (void)state;
  Account account = UNLIMITED;
  lua_State *L = new_state_with(allocate, &account);
  lua_pushcfunction(L, lua_gettop);
  lua_call(L, 0, 0);
  size_t before = account.request_count;
  for (int i = 0; i < 1000; i++) {
    lua_pushcfunction(L, lua_gettop);
    assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_OK);
  }
  assert_int_equal(account.request_count, before);
  close_and_settle(L, &account);
}

typedef struct Wrapper {
  lua_Alloc inner;
  void *inner_data;
  size_t call_count;
} Wrapper;

static void *pass_on(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  Wrapper *wrapper = data;
  wrapper->call_count++;
  return wrapper->inner(wrapper->inner_data, block, old_bytes, new_bytes);
}

static void the_default_allocator_can_be_wrapped(void **state) {
  (void)state;
  lua_State *L = host_open();
  Wrapper wrapper = {0};
  wrapper.inner = lua_getallocf(L, &wrapper.inner_data);
  lua_setallocf(L, pass_on, &wrapper);
  assert_true(lua_getallocf(L, NULL) == pass_on);
  assert_runs(L, workload);
  assert_true(wrapper.call_count > 0);
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(each_request_is_refused_in_turn),
      HOT_TEST(a_refusal_collects_even_when_stopped),
      HOT_TEST(the_libraries_work_between_emergencies),
      HOT_TEST(the_state_is_usable_after_running_out),
      cmocka_unit_test(calling_a_light_function_allocates_nothing),
      cmocka_unit_test(the_default_allocator_can_be_wrapped),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
