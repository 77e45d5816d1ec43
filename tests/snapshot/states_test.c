// What a snapshot keeps, what it refuses, and how little a state takes from it.
#include "heap/verify.h"
#include "model/thread.h"
#include "support/host.h"
#include "support/scripts.h"

static apolune_Snapshot *taken;

static int take(lua_State *L) {
  taken = apolune_snapshot(L);
  return 0;
}

// The error, or NULL.
static const char *try_taking(lua_State *L) {
  lua_pushcfunction(L, take);
  return lua_pcall(L, 0, 0, 0) == LUA_OK ? NULL : lua_tostring(L, -1);
}

// Closes the state.
static apolune_Snapshot *freeze(lua_State *L) {
  const char *error = try_taking(L);
  if (error) fail_msg("%s", error);
  lua_close(L);
  return taken;
}

static apolune_Snapshot *snapshot_after(const char *source) {
  lua_State *L = host_open();
  assert_runs(L, source);
  return freeze(L);
}

// Frees the snapshot.
static lua_State *only_state_from(apolune_Snapshot *snapshot) {
  lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
  assert_non_null(L);
  apolune_freesnapshot(snapshot);
  return L;
}

static void assert_after(const char *preparation, const char *check) {
  lua_State *L = only_state_from(snapshot_after(preparation));
  assert_runs(L, check);
  lua_close(L);
}

// ---- What is kept ----

static void no_state_sees_what_another_does(void **state) {
  lua_State *first = *state;
  assert_runs(first,
              "local count = 0 function bump() count = count + 1 return count end list = {{}}");
  assert_null(try_taking(first));
  assert_runs(first, "bump() list[1].x = 1");
  for (int i = 0; i < 2; i++) {
    lua_State *L = apolune_newstatefrom(taken, NULL, NULL);
    assert_int_equal(lua_gettop(L), 0);
    assert_runs(L,
                "assert(bump() == 1 and next(list[1]) == nil and not string.extra and not added) "
                "assert(select(2, coroutine.running())) "
                "list[1].x, string.extra, added = 2, print, true getmetatable('').__index = nil");
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    assert_ptr_equal(lua_tothread(L, -1), L);
    lua_close(L);
  }
  apolune_freesnapshot(taken);
  assert_runs(first, "assert(bump() == 2 and list[1].x == 1)");
}

static void all_is_freed_with_the_last_state(void **state) {
  (void)state;
  uint64_t before = host_counter("memory.shared");
  lua_State *L = only_state_from(snapshot_after("text = {{('x'):rep(1 << 20)}}"));
  assert_true(host_counter("memory.shared") > before + (1 << 20));
  assert_runs(L, "collectgarbage() assert(text[1][1] == ('x'):rep(1 << 20))");
  lua_close(L);
  assert_int_equal(host_counter("memory.shared"), before);
  apolune_freesnapshot(NULL);
}

static double twice(double number) { return 2 * number; }

static void functions_of_every_kind_are_kept(void **state) {
  (void)state;
  lua_State *L = host_open();
  apolune_pushtyped(L, (apolune_Typed)twice, "number(number)");
  lua_setglobal(L, "twice");
  assert_runs(L,
              "words = ('a b c'):gmatch '%a' words() "
              "stripped = load(string.dump(load 'return 42', true)) "
              "local apolune = require 'apolune' "
              "rules = apolune.publish('rules', { make = function(n) return function() return n, "
              "tostring end end }) "
              "made = rules.make(7) apolune.publish('rules', nil)");
  L = only_state_from(freeze(L));
  assert_runs(L,
              "collectgarbage() assert(twice(4) == 8 and words() == 'b' and stripped() == 42) "
              "assert(select(2, made()) == tostring and made() == 7 and rules.make(1)() == 1) "
              "assert(io.type(io.stdout) == 'file' and io.output() == io.stdout) "
              "assert(debug.traceback():find 'main chunk') "
              "assert(select(2, pcall(string.rep)):find 'string.rep')");
  lua_close(L);
}

static int hook_count;
static void count_call(lua_State *L, lua_Debug *frame) { (void)L, (void)frame, hook_count++; }

static void *warned_with;
static void note_warning(void *data, const char *piece, int continues) {
  (void)piece, (void)continues;
  warned_with = data;
}

static void settings_are_kept(void **state) {
  (void)state;
  lua_State *L = host_open();
  *(void **)lua_getextraspace(L) = &hook_count;
  lua_sethook(L, count_call, LUA_MASKCALL, 0);
  lua_setwarnf(L, note_warning, L);
  lua_gc(L, LUA_GCGEN, 0, 0);
  apolune_setmemorylimit(L, 1 << 20);
  apolune_settimelimit(L, 0.01);
  L = only_state_from(freeze(L));
  assert_ptr_equal(*(void **)lua_getextraspace(L), &hook_count);
  assert_int_equal(lua_gc(L, LUA_GCINC, 0, 0, 0), LUA_GCGEN);
  lua_warning(L, "", 0);
  assert_ptr_equal(warned_with, L);
  hook_count = 0;
  assert_true(luaL_dostring(L, "while true do end"));
  assert_non_null(strstr(lua_tostring(L, -1), "time limit"));
  assert_int_equal(hook_count, 1);
  apolune_settimelimit(L, 0);
  assert_runs(L, "assert(select(2, pcall(string.rep, 'x', 2 << 20)):find 'memory limit')");
  lua_close(L);
}

static lua_Integer first_random_number(apolune_Snapshot *snapshot) {
  lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
  assert_runs(L, "return math.random(0)");
  lua_Integer number = lua_tointeger(L, -1);
  lua_close(L);
  return number;
}

static void random_numbers_repeat_only_from_a_chosen_seed(void **state) {
  (void)state;
  apolune_Snapshot *seeded = snapshot_after("math.randomseed(1)"), *unseeded = snapshot_after("");
  assert_true(first_random_number(seeded) == first_random_number(seeded));
  assert_true(first_random_number(unseeded) != first_random_number(unseeded));
  apolune_freesnapshot(seeded);
  apolune_freesnapshot(unseeded);
}

static void c_sees_one_address_for_equal_short_strings(void **state) {
  (void)state;
  lua_State *L = only_state_from(snapshot_after("word = 'made ' .. 1234"));
  const char *made = lua_pushfstring(L, "made %d", 1234);
  lua_getglobal(L, "word");
  assert_ptr_equal(lua_tostring(L, -1), made);
  lua_close(L);
}

// ---- The collector ----

static void finalizers_run_in_each_state_in_their_order(void **state) {
  (void)state;
  assert_after(
      "log = {} held = {} "
      "for i = 3, 1, -1 do held[i] = {setmetatable({}, {__gc = function() log[#log + 1] = i end})} "
      "end",
      "collectgarbage() assert(#log == 0) "
      "held = nil collectgarbage() assert(table.concat(log) == '123')");
}

static void a_copy_is_kept_while_a_blank_leads_to_it(void **state) {
  (void)state;
  assert_after(
      "local shared = {{}} near, far = {shared}, {{{shared}}} weak = setmetatable({shared}, "
      "{__mode = 'v'})",
      "near[1].mark = true near = nil collectgarbage() "
      "assert(weak[1] and far[1][1][1].mark and far[1][1][1] == weak[1]) "
      "far = nil collectgarbage() assert(not weak[1])");
}

// The collector takes the smallest steps that it can, and each state fills after one more of them.
static void filling_is_safe_at_each_step_of_a_collection(void **state) {
  (void)state;
  apolune_Snapshot *snapshot = snapshot_after(
      "collectgarbage 'stop' "
      "local kept = {'kept', {}} near = kept far = {{function() return kept end, {{}}}} "
      "function start() ballast = {} for i = 1, 200 do ballast[i] = {} end "
      "  near[2].mark = {} near = nil collectgarbage() end "
      "function fill() found = far[1][1] far[1][2][1][1] = {'young'} end "
      "function check() assert(found()[2].mark and far[1][2][1][1][1] == 'young') end");
  int step_count = 0;
  for (bool has_ended = false; !has_ended; step_count++) {
    lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
    host_collect_in_steps(L, 1, 1);
    assert_runs(L, "start()");
    lua_getglobal(L, "fill");
    for (int i = 0; i < step_count && !has_ended; i++) has_ended = lua_gc(L, LUA_GCSTEP, 0);
    lua_call(L, 0, 0);
    while (!lua_gc(L, LUA_GCSTEP, 0)) continue;
    assert_null(heap_verify(L->isolate));
    assert_runs(L, "check()");
    lua_close(L);
  }
  assert_true(step_count > 10);
  apolune_freesnapshot(snapshot);
}

static void a_copy_dies_in_time_with_no_explicit_collection(void **state) {
  (void)state;
  assert_after(
      "big = {} for i = 1, 50000 do big[i] = {{}} end "
      "doomed = setmetatable({}, {__gc = function() is_finalized = true end})",
      "doomed = nil repeat local _ = ('x'):rep(1000) until is_finalized");
}

static void a_long_chain_needs_no_c_stack(void **state) {
  (void)state;
  assert_after("for _ = 1, 100000 do local last = chain chain = function() return last end end",
               "local count = 0 while chain do chain, count = chain(), count + 1 end assert(count "
               "== 100000)");
}

// ---- Copying late ----

static const char records[] =
    "data = {} for i = 1, 100 do data[i] = {} for j = 1, 100 do data[i][j] = {{i * j}} end end "
    "function sum() local total = 0 for _, row in ipairs(data) do "
    "  for j = 1, #row do total = total + row[j][1][1] end end return total end";

static void a_state_pays_for_what_it_uses(void **state) {
  (void)state;
  lua_State *L = only_state_from(snapshot_after(records));
  counters_mark();
  assert_runs(L, "assert(data[50][3][1][1] == 150) collectgarbage()");
  assert_in_range(counted("snapshots.filled"), 4, 6);
  assert_true(lua_gc(L, LUA_GCCOUNT) < 32);
  assert_runs(L, "assert(sum() == 5050 * 5050)");
  assert_true(lua_gc(L, LUA_GCCOUNT) > 1000);
  lua_close(L);
}

static size_t bytes_after_reading_a_leaf(int branch_count) {
  lua_State *L = host_open();
  assert_runs(L,
              lua_pushfstring(L,
                              "local function tree(depth) local node = {} "
                              "  for i = 1, depth > 0 and 8 or 0 do node[i] = tree(depth - 1) end "
                              "  return node end "
                              "data = {} for i = 1, 8 do data[i] = tree(i > 8 - %d and 4 or 0) end",
                              branch_count));
  L = only_state_from(freeze(L));
  lua_getglobal(L, "data");
  while (lua_rawgeti(L, -1, 8) == LUA_TTABLE) continue;
  size_t size_bytes = apolune_memory(L);
  lua_close(L);
  return size_bytes;
}

// The two paths are alike, but the last node of one is number 4,700 or so, and of the other 37,000.
static void a_state_pays_nothing_for_the_size_of_its_snapshot(void **state) {
  (void)state;
  assert_true(bytes_after_reading_a_leaf(8) < bytes_after_reading_a_leaf(1) + (2 << 10));
}

static void blanks_do_not_spoil_machine_code(void **state) {
  (void)state;
  if (!host_is_eager()) skip();
  apolune_Snapshot *snapshot = snapshot_after(
      "config = {limits = {most = 5, list = {}}} "
      "function request() return config.limits.most + #config.limits.list end");
  for (int i = 0; i < 60; i++) {
    if (i == 50) counters_mark();
    lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
    lua_getglobal(L, "request");
    lua_call(L, 0, 1);
    assert_int_equal(lua_tointeger(L, -1), 5);
    lua_close(L);
  }
  apolune_freesnapshot(snapshot);
  assert_true(host_compiled_count() > 0);
  assert_int_equal(counted("jit.deopts"), 0);
  // Only the globals, which C looks in, are filled.
  assert_int_equal(counted("snapshots.filled"), 10);
}

typedef struct Budget {
  size_t used_bytes;
  bool refuses;
} Budget;

static void *allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  Budget *budget = data;
  if (new_bytes && budget->refuses) return NULL;
  budget->used_bytes += new_bytes - (block ? old_bytes : 0);
  if (new_bytes) return realloc(block, new_bytes);
  free(block);
  return NULL;
}

static void raw_reads_work_when_the_allocator_refuses(void **state) {
  (void)state;
  apolune_Snapshot *snapshot = snapshot_after("debug.getregistry()[10] = {{1, 2, 3, {}}, print}");
  Budget budget = {0};
  lua_State *L = apolune_newstatefrom(snapshot, allocate, &budget);
  budget.refuses = true;
  assert_null(apolune_newstatefrom(snapshot, allocate, &budget));
  counters_mark();
  lua_rawgeti(L, LUA_REGISTRYINDEX, 10);
  assert_int_equal(lua_rawgeti(L, -1, 1), LUA_TTABLE);
  assert_int_equal(lua_rawlen(L, -1), 4);
  assert_true(counted("snapshots.overdrafts") > 0);
  budget.refuses = false;
  assert_runs(L, "local list = debug.getregistry()[10][1] for i = 5, 1000 do list[i] = i end");
  lua_close(L);
  assert_int_equal(budget.used_bytes, 0);
  apolune_freesnapshot(snapshot);
}

static void reading_cannot_take_a_state_far_past_its_limit(void **state) {
  (void)state;
  lua_State *L = only_state_from(snapshot_after(records));
  enum { LIMIT_BYTES = 128 << 10 };
  apolune_setmemorylimit(L, LIMIT_BYTES);
  lua_getglobal(L, "sum");
  assert_int_equal(lua_pcall(L, 0, 1, 0), LUA_ERRMEM);
  assert_true(apolune_memory(L) < 3 * LIMIT_BYTES);
  lua_close(L);
}

// ---- Userdata ----

static int live_count, copies_until_failure;

static int copy_text(void *to, const void *from, size_t size) {
  assert_int_equal(size, sizeof(char *));
  if (--copies_until_failure == 0) return 0;
  live_count++;
  *(char **)to = strdup(*(char *const *)from);
  return 1;
}

static void release_text(void *bytes, size_t size) {
  (void)size;
  live_count--;
  free(*(char **)bytes);
}

static int finalize_text(lua_State *L) {
  release_text(lua_touserdata(L, 1), 0);
  return 0;
}

static int swap_first_letter(lua_State *L) {
  char *text = *(char **)luaL_checkudata(L, 1, "text");
  lua_pushstring(L, text);
  text[0] = '!';
  return 1;
}

static int make_text(lua_State *L) {
  *(char **)lua_newuserdatauv(L, sizeof(char *), 1) = strdup(lua_tostring(L, 1));
  live_count++;
  luaL_setmetatable(L, "text");
  return 1;
}

static lua_State *state_with_texts(void) {
  lua_State *L = host_open();
  luaL_newmetatable(L, "text");
  luaL_setfuncs(L, (const luaL_Reg[]){{"__gc", finalize_text}, {"__call", swap_first_letter}, {0}},
                0);
  apolune_setcopier(L, -1, copy_text, release_text);
  lua_register(L, "text", make_text);
  assert_runs(L,
              "texts = {text 'one', text 'two', text 'three'} debug.setuservalue(texts[1], texts)");
  copies_until_failure = 0;
  return L;
}

static void each_state_has_its_own_userdata(void **state) {
  (void)state;
  apolune_Snapshot *snapshot = freeze(state_with_texts());
  assert_int_equal(live_count, 3);
  for (int i = 0; i < 2; i++) {
    lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
    assert_runs(L,
                "assert(texts[2]() == 'two' and texts[2]() == '!wo' and "
                "debug.getuservalue(texts[1]) == texts)");
    lua_close(L);
  }
  apolune_freesnapshot(snapshot);
  assert_int_equal(live_count, 0);
}

static void a_copier_that_fails_leaks_nothing(void **state) {
  (void)state;
  lua_State *L = state_with_texts();
  copies_until_failure = 2;
  assert_string_equal(try_taking(L),
                      "cannot take a snapshot: _G.texts[2] is a userdata whose copier has failed");
  assert_int_equal(live_count, 3);
  apolune_Snapshot *snapshot = freeze(L);
  copies_until_failure = 3;
  assert_null(apolune_newstatefrom(snapshot, NULL, NULL));
  apolune_freesnapshot(snapshot);
  assert_int_equal(live_count, 0);
}

// ---- Refusals ----

static void assert_refused(lua_State *L, const char *source, const char *reason) {
  assert_runs(L, source);
  uint64_t before = host_counter("memory.shared");
  const char *error = try_taking(L);
  assert_non_null(error);
  assert_string_equal(error, lua_pushfstring(L, "cannot take a snapshot: %s", reason));
  assert_int_equal(host_counter("memory.shared"), before);
}

static void what_cannot_be_copied_is_named_by_its_path(void **state) {
  lua_State *L = *state;
  assert_refused(L, "x = {jobs = {1, coroutine.wrap(print)}}",
                 "_G.x.jobs[2].<upvalue 1> is a coroutine");
  assert_refused(L, "x = nil local log = io.tmpfile() package.loaded.m = function() return log end",
                 "package.loaded.m.<upvalue log> is an open file");
  assert_runs(L, "assert(package.loaded.m():write 'it is as it was') package.loaded.m():close()");
  lua_newuserdatauv(L, 1, 0);
  lua_setfield(L, LUA_REGISTRYINDEX, "a b");
  assert_refused(L, "", "registry[\"a b\"] is a userdata with no metatable");
  assert_refused(L, "debug.setmetatable(debug.getregistry()['a b'], {})",
                 "registry[\"a b\"] is a userdata with no copier");
  // Garbage is no obstacle.
  assert_runs(L,
              "debug.getregistry()['a b'] = nil io.tmpfile() x = setmetatable({io.tmpfile()}, "
              "{__mode = 'v'})");
  assert_null(try_taking(L));
  apolune_freesnapshot(taken);
}

static void a_running_state_and_a_coroutine_are_refused(void **state) {
  lua_State *L = *state;
  lua_register(L, "take", take);
  assert_runs(L,
              "assert(select(2, pcall(take)):find 'a state that is running Lua code') "
              "assert(select(2, coroutine.resume(coroutine.create(take))):find 'of a coroutine')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(no_state_sees_what_another_does),
      cmocka_unit_test(all_is_freed_with_the_last_state),
      cmocka_unit_test(functions_of_every_kind_are_kept),
      cmocka_unit_test(settings_are_kept),
      cmocka_unit_test(random_numbers_repeat_only_from_a_chosen_seed),
      cmocka_unit_test(c_sees_one_address_for_equal_short_strings),
      cmocka_unit_test(finalizers_run_in_each_state_in_their_order),
      cmocka_unit_test(a_copy_is_kept_while_a_blank_leads_to_it),
      cmocka_unit_test(filling_is_safe_at_each_step_of_a_collection),
      cmocka_unit_test(a_copy_dies_in_time_with_no_explicit_collection),
      cmocka_unit_test(a_long_chain_needs_no_c_stack),
      cmocka_unit_test(a_state_pays_for_what_it_uses),
      cmocka_unit_test(a_state_pays_nothing_for_the_size_of_its_snapshot),
      cmocka_unit_test(blanks_do_not_spoil_machine_code),
      cmocka_unit_test(raw_reads_work_when_the_allocator_refuses),
      cmocka_unit_test(reading_cannot_take_a_state_far_past_its_limit),
      cmocka_unit_test(each_state_has_its_own_userdata),
      cmocka_unit_test(a_copier_that_fails_leaks_nothing),
      HOST_TEST(what_cannot_be_copied_is_named_by_its_path),
      HOST_TEST(a_running_state_and_a_coroutine_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
