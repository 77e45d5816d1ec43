// What becomes of a function's machine code and shapes when its feedback is forgotten. These tests
// hold the inspections themselves, so nothing depends on the clock.
#include "model/remnants.h"

#include "base/counters.h"
#include "heap/private.h"
#include "model/candidates.h"
#include "model/code_space.h"
#include "model/runtime.h"
#include "support/host.h"
#include "support/random.h"

// Every state that runs this shares `total` and its machine code.
static const char library[] =
    "function total(items, visit) "
    "  local sum = 0 "
    "  for i = 1, #items do "
    "    sum = sum + items[i].price "
    "    if visit then sum = sum + (visit(i) or 0) end "
    "  end "
    "  return sum "
    "end "
    "items = {{price = 1}, {price = 2}, {price = 3}}";

// The calls come from C, so that nothing inlines the function.
static void warm(lua_State *L) {
  for (int i = 0; i < 20; i++) {
    lua_getglobal(L, "total");
    lua_getglobal(L, "items");
    lua_call(L, 1, 1);
    assert_int_equal(lua_tointeger(L, -1), 6);
    lua_pop(L, 1);
  }
}

static lua_State *open_tenant(void) {
  lua_State *L = host_open();
  assert_runs(L, library);
  warm(L);
  return L;
}

static FunctionInfo *global_function(lua_State *L, const char *name) {
  assert_int_equal(lua_getglobal(L, name), LUA_TFUNCTION);
  FunctionInfo *info = L->top[-1].as.closure->info;
  lua_pop(L, 1);
  return info;
}

// `info` may be NULL, for an inspection that forgets nothing.
static bool try_inspection(FunctionInfo *info) {
  assert_true(remnants_begin_inspection(runtime.remnants.era + 1));
  runtime_lock(LOCK_SCRIPTS);
  bool is_done = !info || remnants_take_from(info);
  runtime_unlock(LOCK_SCRIPTS);
  remnants_end_inspection();
  return is_done;
}

static void hold_inspection(FunctionInfo *info) { assert_true(try_inspection(info)); }

static uint64_t freed_count(void) { return counter_value(COUNTER_JIT_REMNANTS_FREED); }
static uint64_t recalled_count(void) { return counter_value(COUNTER_JIT_FRAMES_RECALLED); }

static void code_goes_when_the_last_holder_has_caught_up(void **state) {
  (void)state;
  lua_State *first = open_tenant(), *second = open_tenant();
  FunctionInfo *total = global_function(first, "total");
  assert_int_equal(total->tiering.entries[VARIANT_PLAIN] != 0, host_is_eager());
  uint64_t freed_before = freed_count();
  hold_inspection(total);
  assert_int_equal(total->tiering.entries[VARIANT_PLAIN], 0);
  warm(first);
  assert_int_equal(freed_count(), freed_before);
  warm(second);
  assert_int_equal(freed_count(), freed_before + 1);
  assert_int_equal(total->tiering.entries[VARIANT_PLAIN] != 0, host_is_eager());
  lua_close(first);
  lua_close(second);
}

static void an_idle_state_keeps_only_what_it_may_have_used(void **state) {
  (void)state;
  lua_State *idle = open_tenant(), *busy = open_tenant();
  FunctionInfo *total = global_function(busy, "total");
  uint64_t freed_before = freed_count();
  for (int i = 0; i < 50; i++) {
    hold_inspection(total);
    warm(busy);
  }
  // The first inspection found it awake, and the second put it asleep.
  assert_int_equal(freed_count() - freed_before, 48);
  warm(idle);
  assert_int_equal(freed_count() - freed_before, 50);
  lua_close(idle);
  lua_close(busy);
}

static void a_suspended_coroutine_goes_on_in_the_interpreter(void **state) {
  (void)state;
  lua_State *idle = open_tenant(), *busy = open_tenant();
  assert_runs(idle,
              "for _ = 1, 20 do "
              "  resume = coroutine.wrap(total) resume(items, coroutine.yield) resume(10) "
              "end");
  FunctionInfo *total = global_function(busy, "total");
  for (int i = 0; i < 5; i++) {
    hold_inspection(total);
    warm(busy);
  }
  uint64_t recalled_before = recalled_count();
  assert_runs(idle, "assert(resume(100) == 3 and resume(1000) == 1116)");
  assert_int_equal(recalled_count() > recalled_before, host_is_eager());
  assert_int_equal(runtime.remnants.kept_bytes, 0);
  lua_close(idle);
  lua_close(busy);
}

// Frees the code of the global `caller`, and has other code take the place.
static void replace_callers_code(lua_State *L) {
  uint64_t freed_before = freed_count();
  hold_inspection(global_function(L, "caller"));
  assert_runs(L,
              "for i = 1, 20 do "
              "  local other = load(('local x = ... return x * %d + 0.5'):format(i)) "
              "  for j = 1, 5 do other(j) end "
              "end");
  assert_int_equal(freed_count(), freed_before + 1);
}

static int forget_caller(lua_State *L) {
  if (!lua_toboolean(L, 1)) return 0;
  assert_int_equal(host_caller_is_compiled(L), host_is_eager());
  replace_callers_code(L);
  return 0;
}

static void a_c_function_returns_to_a_caller_whose_code_has_gone(void **state) {
  lua_State *L = *state;
  lua_register(L, "forget_caller", forget_caller);
  assert_runs(
      L,
      "function caller(n, forgets) local twice = n * 2 forget_caller(forgets) return twice + n end "
      "for i = 1, 20 do caller(i, false) end "
      "forgets = true local result = {pcall(caller, 7, forgets)} assert(result[2] == 21)");
}

static int forget_resumer(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  if (lua_toboolean(L, 1)) replace_callers_code(L);
  return 0;
}

static int yield_then_forget(lua_State *L) { return lua_yieldk(L, 0, 0, forget_resumer); }

static void a_continuation_outlasts_the_code_that_resumed_it(void **state) {
  lua_State *L = *state;
  lua_register(L, "yield_then_forget", yield_then_forget);
  assert_runs(L,
              "function caller(resume, n, forgets) resume(forgets) return n * 3 end "
              "function suspended() "
              "  local resume = coroutine.wrap(yield_then_forget) resume() return resume "
              "end "
              "for i = 1, 20 do caller(suspended(), i, false) end");
  uint64_t recalled_before = recalled_count();
  assert_runs(L, "assert(select(2, pcall(caller, suspended(), 7, true)) == 21)");
  assert_int_equal(recalled_count() > recalled_before, host_is_eager());
}

// Lets `touch` use a state between inspections, and checks that it keeps no more than an idle one.
static void assert_keeps_few_remnants(lua_State *L, void (*touch)(lua_State *L)) {
  lua_State *busy = open_tenant();
  FunctionInfo *total = global_function(busy, "total");
  uint64_t freed_before = freed_count();
  for (int i = 0; i < 50; i++) {
    hold_inspection(total);
    touch(L);
    warm(busy);
  }
  assert_in_range(freed_count() - freed_before, 48, 50);
  warm(L);
  assert_int_equal(freed_count() - freed_before, 50);
  lua_close(busy);
  lua_close(L);
}

static void read_global(lua_State *L) { global_function(L, "total"); }
static void step_collector(lua_State *L) { lua_gc(L, LUA_GCSTEP, 0); }

static void a_state_that_the_host_only_looks_at_stays_asleep(void **state) {
  (void)state;
  assert_keeps_few_remnants(open_tenant(), read_global);
  assert_keeps_few_remnants(open_tenant(), step_collector);
}

static void a_state_catches_up_in_the_middle_of_a_sweep(void **state) {
  (void)state;
  lua_State *L = open_tenant();
  lua_gc(L, LUA_GCINC, 0, 0, 0);
  lua_gc(L, LUA_GCSTOP);
  assert_runs(L,
              "for _ = 1, 20 do coroutine.wrap(total)(items, coroutine.yield) end "
              "for _ = 1, 100000 do garbage = {} end");
  while (L->isolate->heap->phase != PHASE_SWEEPING) assert_false(lua_gc(L, LUA_GCSTEP, 0));
  warm(L);
  assert_int_equal(L->isolate->heap->phase, PHASE_SWEEPING);
  assert_keeps_few_remnants(L, warm);
}

static int hook_event_count, event_of_forgetting;

static void forget_at_event(lua_State *L, lua_Debug *record) {
  (void)record;
  if (++hook_event_count != event_of_forgetting) return;
  assert_int_equal(L->hooked_site != 0, host_is_eager());
  uint64_t recalled_before = recalled_count();
  replace_callers_code(L);
  assert_int_equal(recalled_count() - recalled_before, host_is_eager());
}

// The events are the call, two lines and the return.
static void a_hook_outlasts_the_code_that_stopped_for_it(void **state) {
  lua_State *L = *state;
  assert_runs(L, "function caller(x) local y = x + 1\n return y * 2 end");
  lua_sethook(L, forget_at_event, LUA_MASKCALL | LUA_MASKLINE | LUA_MASKRET, 0);
  for (int event = 1; event <= 4; event++) {
    for (int calls_left = 20; calls_left >= 0; calls_left--) {
      hook_event_count = 0;
      event_of_forgetting = calls_left ? 0 : event;
      lua_getglobal(L, "caller");
      lua_pushinteger(L, event);
      lua_call(L, 1, 1);
      assert_int_equal(lua_tointeger(L, -1), 2 * event + 2);
      assert_int_equal(hook_event_count, 4);
      lua_pop(L, 1);
    }
  }
  lua_sethook(L, NULL, 0, 0);
}

static void yield_in_hook(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_sethook(L, NULL, 0, 0);
  lua_yield(L, 0);
}

static void check_awake(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_sethook(L, NULL, 0, 0);
  assert_true(remnants_is_awake(L->isolate));
}

// No call or return comes between such a resume and the next instruction.
static void a_coroutine_that_a_hook_suspended_wakes_its_state(void **state) {
  lua_State *L = *state, *coroutine = lua_newthread(L);
  assert_runs(L, library);
  assert_int_equal(luaL_loadstring(coroutine, "local x = items[2].price return x + 1"), LUA_OK);
  lua_sethook(coroutine, yield_in_hook, LUA_MASKCOUNT, 2);
  int count;
  assert_int_equal(lua_resume(coroutine, L, 0, &count), LUA_YIELD);
  warm(L);
  for (int i = 0; i < 2; i++) hold_inspection(global_function(L, "total"));
  assert_false(remnants_is_awake(L->isolate));
  lua_sethook(coroutine, check_awake, LUA_MASKCOUNT, 1);
  assert_int_equal(lua_resume(coroutine, L, 0, &count), LUA_OK);
  assert_null(lua_gethook(coroutine));
  assert_int_equal(lua_tointeger(coroutine, -1), 3);
  assert_int_equal(runtime.remnants.kept_bytes, 0);
}

static void code_that_cannot_be_made_again_is_not_forgotten(void **state) {
  // The ceiling is on compiling in this process, and a server has room for the function.
  if (!host_is_eager() || *runtime.options.jit_server.address) skip();
  lua_State *L = *state;
  // The branch that has not run takes no code. Once it has, the function passes the ceiling.
  assert_runs(L,
              "long = load('local t, runs = ... if runs then ' .. ('t[t[1]] = t[t[2]] '):rep(15000)"
              "            .. 'end') "
              "for _ = 1, 5 do pcall(long, {1, 1}, false) end");
  Code *code = global_function(L, "long")->tiering.code;
  assert_non_null(code);
  candidates_add(code);
  uint64_t refused_before = counter_value(COUNTER_JIT_REFUSED);
  assert_runs(L, "for _ = 1, 5 do assert(pcall(long, {1, 1}, true)) end");
  assert_int_equal(counter_value(COUNTER_JIT_REFUSED), refused_before + 1);
  assert_null(candidates_find_due(ERA_NEVER, &(int){10}));
}

static void nothing_is_forgotten_once_executable_memory_is_refused(void **state) {
  if (!host_is_eager()) skip();
  lua_State *L = *state;
  assert_runs(L, library);
  warm(L);
  FunctionInfo *total = global_function(L, "total");
  runtime.jit.code_space->is_denied = true;
  bool is_taken = try_inspection(total);
  runtime.jit.code_space->is_denied = false;
  assert_true(!is_taken && total->tiering.entries[VARIANT_PLAIN]);
}

static void frames_of_other_code_stay_in_it(void **state) {
  lua_State *L = *state;
  assert_runs(L, library);
  assert_runs(L,
              "function other() local x = coroutine.yield() return x + 1 end "
              "for _ = 1, 20 do resume = coroutine.wrap(other) resume() resume(1) end "
              "resume = coroutine.wrap(other) resume()");
  warm(L);
  hold_inspection(global_function(L, "total"));
  uint64_t recalled_before = recalled_count();
  assert_runs(L, "assert(resume(5) == 6)");
  assert_int_equal(recalled_count(), recalled_before);
  assert_int_equal(runtime.remnants.kept_bytes, 0);
}

static void a_table_keeps_a_shape_that_only_forgotten_feedback_had(void **state) {
  (void)state;
  const char *maker = "function make() local t = {} t.only_here = 1 t.and_here = 2 return t end";
  lua_State *first = host_open(), *second = host_open();
  assert_runs(first, maker);
  assert_runs(first, "for _ = 1, 20 do make() end");
  // This state gets the shapes from the inline caches, and takes no count on them.
  assert_runs(second, maker);
  assert_runs(second, "collectgarbage 'stop' kept = make()");
  lua_close(first);
  hold_inspection(global_function(second, "make"));
  assert_runs(second,
              "for i = 1, 50 do load(('return {other_%d = 0, pad_%d = 0}'):format(i, i))() end "
              "local first = next(kept) "
              "assert(first == 'only_here' and next(kept, first) == 'and_here')");
  assert_int_equal(runtime.remnants.kept_bytes, 0);
  lua_getglobal(second, "kept");
  const Shape *shape = second->top[-1].as.table->shape;
  assert_ptr_equal(interned_item(interned_handle(INTERNED_SHAPE, shape->id)), shape);
  assert_int_equal(shape->count, 2);
  lua_close(second);
}

// States open, run, suspend, sleep and close at random. Whatever the order, each sum is right, and
// nothing is kept once all have run again.
static void states_come_and_go_among_inspections(void **state) {
  (void)state;
  enum { TENANT_COUNT = 6 };
  lua_State *keeper = open_tenant(), *tenants[TENANT_COUNT] = {0};
  FunctionInfo *total = global_function(keeper, "total");
  uint64_t random = 15;
  for (int step = 0; step < 1500; step++) {
    lua_State **tenant = &tenants[random_below(&random, TENANT_COUNT)];
    uint32_t action = random_below(&random, 10);
    if (!*tenant) {
      *tenant = open_tenant();
    } else if (action < 4) {
      hold_inspection(action ? total : NULL);
    } else if (action < 9) {
      assert_runs(*tenant,
                  "assert(not resume or resume(1) == 3 and resume(1) == 8) "
                  "for _ = 1, 3 do "
                  "  resume = coroutine.wrap(total) resume(items, coroutine.yield) resume(0) "
                  "end");
    } else {
      lua_close(*tenant);
      *tenant = NULL;
    }
  }
  warm(keeper);
  for (int i = 0; i < TENANT_COUNT; i++) {
    if (tenants[i]) warm(tenants[i]);
  }
  assert_int_equal(runtime.remnants.kept_bytes, 0);
  for (int i = 0; i < TENANT_COUNT; i++) {
    if (tenants[i]) lua_close(tenants[i]);
  }
  lua_close(keeper);
}

// It inherits them in the middle of a collection, which therefore ends with counts on them all.
static void a_bystander_is_not_charged_for_the_shapes_that_it_inherits(void **state) {
  (void)state;
  enum { LIMIT_BYTES = 1 << 20, SHAPE_COUNT = 40 * 60 };
  lua_State *other = host_open(), *L = host_open();
  assert_runs(other,
              "local fields = '' "
              "for i = 1, 60 do fields = fields .. ', f' .. i .. ' = 1' end "
              "for i = 1, 40 do "
              "  _G['make' .. i] = load('return {o' .. i .. '= 1' .. fields .. '}') "
              "  _G['make' .. i]() "
              "end");
  const Heap *heap = L->isolate->heap;
  apolune_setmemorylimit(L, LIMIT_BYTES);
  host_collect_in_steps(L, 100, 8);
  assert_runs(L,
              "collectgarbage 'stop' "
              "kept = {} for i = 1, 2000 do kept[i] = {} end collectgarbage()");
  size_t bytes_before = apolune_memory(L);
  while (heap->phase != PHASE_MARKING) step_collector(L);
  for (int i = 1; i <= 40; i++) {
    hold_inspection(global_function(other, lua_pushfstring(other, "make%d", i)));
    lua_pop(other, 1);
  }
  assert_runs(L, "for _ = 1, 10 do end");
  while (heap->phase == PHASE_MARKING) step_collector(L);
  assert_true(heap->interned.count >= SHAPE_COUNT);
  assert_in_range(apolune_memory(L), 0, bytes_before + LIMIT_BYTES / 16);
  lua_close(other);
  lua_close(L);
}

static int empty_cache(void **state) {
  (void)state;
  host_empty_cache();
  return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, empty_cache)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(code_goes_when_the_last_holder_has_caught_up),
      TEST(an_idle_state_keeps_only_what_it_may_have_used),
      TEST(a_suspended_coroutine_goes_on_in_the_interpreter),
      HOT_TEST(a_c_function_returns_to_a_caller_whose_code_has_gone),
      HOT_TEST(a_continuation_outlasts_the_code_that_resumed_it),
      HOT_TEST(a_hook_outlasts_the_code_that_stopped_for_it),
      TEST(a_state_that_the_host_only_looks_at_stays_asleep),
      TEST(a_state_catches_up_in_the_middle_of_a_sweep),
      HOST_TEST(a_coroutine_that_a_hook_suspended_wakes_its_state),
      HOST_TEST(code_that_cannot_be_made_again_is_not_forgotten),
      HOST_TEST(nothing_is_forgotten_once_executable_memory_is_refused),
      HOT_TEST(frames_of_other_code_stay_in_it),
      TEST(a_table_keeps_a_shape_that_only_forgotten_feedback_had),
      TEST(states_come_and_go_among_inspections),
      TEST(a_bystander_is_not_charged_for_the_shapes_that_it_inherits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
