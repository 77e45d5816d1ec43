// A count hook is called at the same instructions whichever tier runs the program. A hook with a
// count of 1 is always interpreted and sees every instruction, so its trace says what any other
// count must see. The same goes for a hook that is also told of lines, calls and returns.
#include <pthread.h>

#include "model/thread.h"
#include "model/variant.h"
#include "platform/atomics.h"
#include "support/host.h"

// It has each way in which an instruction can be counted, or be left uncounted.
static const char WORK[] =
    "local proxy = setmetatable({}, {__index = function(_, key) return key end,\n"
    "  __concat = function() return 1 end, __close = function() end})\n"
    "local function absolute(...) return math.abs(...) end\n"
    "local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end\n"
    "local function count_down(n) if n > 0 then return count_down(n - 1) end end\n"
    "local function step(limit, i) if i < limit then return i + 1 end end\n"
    "return function()\n"
    "  local sum = 0\n"
    "  for round = 1, 40 do\n"
    "    for _, item in ipairs {1, 2, round} do\n"
    "      if proxy[item] > 2 then sum = sum + select(2, pcall(absolute, -item)) end\n"
    "    end\n"
    "    for _, item in pairs {4, 5} do sum = sum + item + (round > 30 and 0.5 or 1) end\n"
    "    for i in step, round % 3, 0, proxy do sum = sum + i + (proxy .. i) end\n"
    "    local is_odd = round % 2 == 1\n"
    "    while is_odd do is_odd = pcall(error) end\n"
    "    sum = sum + depth(round % 5) + #string.rep('x', 2) + halve(round)\n"
    "    count_down(round % 4)\n"
    "    pcall(function() return 1 + refuse_odd(round) end)\n"
    "  end\n"
    "end";

enum { TRACE_LIMIT = 1 << 14 };

typedef struct Trace {
  int count;
  int lines[TRACE_LIMIT];
} Trace;

static Trace trace, every_instruction;
static bool hook_yields;

// The events besides the count that run_counted() asks for, and what it has been told of them.
static int other_events, announced_count;
static uint64_t digest_of_others, interpreters_digest;

static void record_line(lua_State *L, lua_Debug *record) {
  lua_getinfo(L, "l", record);
  if (other_events && record->event != LUA_HOOKCOUNT) {
    int facts[] = {record->event, record->currentline, lua_gettop(L)};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
      digest_of_others = digest_of_others * 1000003 + (uint64_t)facts[i];
    }
    announced_count += L->hooked_site != 0;
  } else {
    assert_true(trace.count < TRACE_LIMIT);
    trace.lines[trace.count++] = record->currentline;
  }
  bool may_yield = record->event == LUA_HOOKCOUNT || record->event == LUA_HOOKLINE;
  if (hook_yields && may_yield) lua_yield(L, 0);
}

static int compiled_call_count;

static int halve(lua_State *L) {
  compiled_call_count += host_caller_is_compiled(L);
  lua_pushinteger(L, lua_tointeger(L, 1) / 2);
  return 1;
}

// Machine code leaves in the middle of this call when it fails.
static lua_Integer refuse_odd(apolune_Isolate *isolate, lua_Integer number) {
  if (number % 2) apolune_fail(isolate, "odd");
  return number;
}

// Leaves the function to run on the stack.
static lua_State *load_work(lua_State *L) {
  lua_register(L, "halve", halve);
  apolune_pushtyped(L, (apolune_Typed)refuse_odd, "integer(isolate, integer)");
  lua_setglobal(L, "refuse_odd");
  assert_runs(L, WORK);
  return L;
}

static void run_counted(lua_State *L, int count) {
  lua_State *thread = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, thread, 1);
  trace.count = compiled_call_count = announced_count = 0;
  digest_of_others = 0;
  lua_sethook(thread, count ? record_line : NULL, LUA_MASKCOUNT | other_events, count);
  int status, result_count;
  while ((status = lua_resume(thread, L, 0, &result_count)) == LUA_YIELD) continue;
  assert_int_equal(status, LUA_OK);
  lua_pop(L, 1);
}

static void check_count(lua_State *L, int count) {
  run_counted(L, count);
  assert_int_equal(trace.count, every_instruction.count / count);
  assert_int_equal(digest_of_others, interpreters_digest);
  for (int i = 0; i < every_instruction.count; i++) {
    if ((i + 1) % count == 0) assert_int_equal(trace.lines[i / count], every_instruction.lines[i]);
  }
}

static void check_many_counts(lua_State *L) {
  run_counted(L, 1);
  assert_int_equal(compiled_call_count, 0);
  every_instruction = trace;
  interpreters_digest = digest_of_others;
  uint64_t exits_before = host_counter("jit.countdown_exits");
  check_count(L, LEAST_COMPILED_COUNT - 1);
  assert_int_equal(compiled_call_count, 0);
  for (int extra = 0; extra < 2 * COUNTING_MARGIN; extra++)
    check_count(L, LEAST_COMPILED_COUNT + extra);
  // Only a countdown that is right to the very end tells these two apart.
  check_count(L, every_instruction.count);
  check_count(L, every_instruction.count + 1);
  check_count(L, INT32_MAX);
  if (!host_is_eager()) return;
  // A hook that yields at each line leaves its frame to the interpreter.
  assert_true(compiled_call_count > 30 || (other_events && hook_yields));
  assert_true(announced_count > 300 || !other_events);
  assert_true(host_counter("jit.countdown_exits") > exits_before + 1000 ||
              (other_events && hook_yields));
}

static void every_count_meets_the_interpreters_instructions(void **state) {
  check_many_counts(load_work(*state));
}

static void a_hook_may_yield(void **state) {
  hook_yields = true;
  check_many_counts(load_work(*state));
  hook_yields = false;
}

static void a_hook_may_be_told_of_everything(void **state) {
  other_events = LUA_MASKLINE | LUA_MASKCALL | LUA_MASKRET;
  every_count_meets_the_interpreters_instructions(state);
  a_hook_may_yield(state);
  other_events = 0;
}

static void hooked_and_unhooked_states_share_a_function(void **state) {
  lua_State *hooked = load_work(*state), *unhooked = load_work(host_open());
  run_counted(hooked, 1);
  every_instruction = trace;
  interpreters_digest = digest_of_others;
  for (int round = 0; round < 30; round++) {
    check_count(hooked, 1000);
    uint64_t exits_before = host_counter("jit.countdown_exits");
    run_counted(unhooked, 0);
    assert_int_equal(host_counter("jit.countdown_exits"), exits_before);
    if (round == 10) apolune_flush(hooked);
  }
  assert_true(compiled_call_count > 30 || !host_is_eager());
  lua_close(unhooked);
}

// Sets a hook with the mask in its first argument, and then passes a safepoint and calls Lua, so
// that no interrupt is left to tell its caller.
static int set_hook_quietly(lua_State *L) {
  int mask = (int)lua_tointeger(L, 1);
  if (mask < 0) return 0;
  compiled_call_count = host_caller_is_compiled(L);
  lua_sethook(L, record_line, mask, 100);
  lua_call(L, 0, 0);
  trace.count = 0;
  return 0;
}

// Returns how many events the rest of the function gives, once its callee has changed the hook.
static int events_after_change(lua_State *L, int first_mask, int second_mask, int warming_count) {
  for (int i = 0; i <= warming_count; i++) {
    lua_sethook(L, record_line, first_mask, INT32_MAX);
    lua_pushvalue(L, 1);
    lua_pushinteger(L, i < warming_count ? -1 : second_mask);
    lua_call(L, 1, 0);
  }
  lua_sethook(L, NULL, 0, 0);
  return trace.count;
}

static void callers_notice_a_hook_that_a_callee_has_set(void **state) {
  lua_State *L = *state;
  lua_register(L, "set_hook", set_hook_quietly);
  assert_runs(L,
              "local function nothing() end\n"
              "local function inner(mask) set_hook(mask, nothing) for _ = 1, 250 do end end\n"
              "return function(mask) pcall(inner, mask) for _ = 1, 250 do end end");
  // The first run is interpreted.
  int counted = events_after_change(L, 0, LUA_MASKCOUNT, 0);
  assert_int_equal(counted, 5);
  for (int first_mask = 0; first_mask <= LUA_MASKCOUNT; first_mask += LUA_MASKCOUNT) {
    assert_int_equal(events_after_change(L, first_mask, LUA_MASKCOUNT, 30), counted);
    assert_int_equal(compiled_call_count, host_is_eager());
    assert_int_equal(events_after_change(L, first_mask, LUA_MASKLINE, 30), 2 * 249);
    assert_int_equal(events_after_change(L, first_mask, 0, 30), 0);
  }
}

static int spin_count, late_spin_count;
static bool is_shortened;

static int note_spin(lua_State *L) {
  (void)L;
  if (LOAD_ACQUIRE(is_shortened)) assert_true(late_spin_count++ < 10);
  ADD_RELAXED(spin_count, 1);
  return 0;
}

static void raise_error(lua_State *L, lua_Debug *record) {
  (void)record;
  luaL_error(L, "stopped");
}

static void *shorten_count(void *L) {
  while (LOAD_RELAXED(spin_count) < 100) sched_yield();
  lua_sethook(L, raise_error, LUA_MASKCOUNT, 1000);
  STORE_RELEASE(is_shortened, true);
  return NULL;
}

static void another_thread_can_shorten_the_count(void **state) {
  lua_State *L = *state;
  lua_register(L, "note_spin", note_spin);
  assert_int_equal(luaL_loadstring(L, "while true do for _ = 1, 500 do end note_spin() end"), 0);
  lua_sethook(L, raise_error, LUA_MASKCOUNT, INT32_MAX);
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, shorten_count, L), 0);
  assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_ERRRUN);
  pthread_join(other, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(every_count_meets_the_interpreters_instructions),
      HOT_TEST(a_hook_may_yield),
      HOT_TEST(a_hook_may_be_told_of_everything),
      HOT_TEST(hooked_and_unhooked_states_share_a_function),
      HOT_TEST(callers_notice_a_hook_that_a_callee_has_set),
      HOT_TEST(another_thread_can_shorten_the_count),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
