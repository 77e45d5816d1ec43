// Every allocation in taking a snapshot, making a state from it and using that may fail. Each must
// end in an error or in the right answer, and leak nothing.
#include "base/memory.h"
#include "faults/injection.h"
#include "heap/verify.h"
#include "model/thread.h"
#include "support/new_state.h"

static const char preparation[] =
    "local Class = {} Class.__index = Class "
    "function Class:size() return #self.items end "
    "local count = 0 local function bump() count = count + 1 return count end "
    "local wide = {} for i = 1, 200 do wide['k' .. i] = function() return bump, i end end "
    "world = {{setmetatable({items = {1, 2, {}, [0] = 0}}, Class)}, {wide}, {{bump}}, {counted()}} "
    "weak = setmetatable({world[3]}, {__mode = 'v'}) "
    "function use() "
    "  local _, number = world[2][1].k150() "
    "  return world[1][1]:size() == 3 and number == 150 and weak[1][1][1] == world[2][1].k1() "
    "     and rawlen(world[4]) == 1 and ('x'):rep(2) == 'xx' "
    "end";

typedef enum { WHILE_TAKING, WHILE_MAKING, WHILE_USING } Moment;

static int live_count;

static int count_copy(void *to, const void *from, size_t size) {
  (void)to, (void)from, (void)size;
  return ++live_count;
}

static void count_release(void *bytes, size_t size) { (void)bytes, (void)size, live_count--; }

static int finalize(lua_State *L) {
  count_release(L, 0);
  return 0;
}

static int make_counted(lua_State *L) {
  lua_newuserdatauv(L, 1, 0);
  luaL_newlib(L, ((const luaL_Reg[]){{"__gc", finalize}, {0}}));
  apolune_setcopier(L, -1, count_copy, count_release);
  lua_setmetatable(L, -2);
  live_count++;
  return 1;
}

static apolune_Snapshot *snapshot;

static int take(lua_State *L) {
  snapshot = apolune_snapshot(L);
  return 0;
}

static int use(lua_State *L) {
  lua_getglobal(L, "use");
  lua_call(L, 0, 1);
  REQUIRE(lua_toboolean(L, -1));
  return 0;
}

// After a failure it must work, so the state is as it was.
static bool works_at_once(lua_State *L, lua_CFunction function, bool is_armed) {
  lua_pushcfunction(L, function);
  if (is_armed) fault_arm();
  int status = lua_pcall(L, 0, 0, 0);
  fault_disarm();
  REQUIRE(!heap_verify(L->isolate));
  if (status == LUA_OK) return true;
  REQUIRE(status == LUA_ERRMEM && fault_has_struck());
  lua_pushcfunction(L, function);
  REQUIRE(lua_pcall(L, 0, 0, 0) == LUA_OK);
  return false;
}

static int run_trial(void *data) {
  Moment moment = *(const Moment *)data;
  size_t used_bytes = 0;
  lua_State *L = new_state_with(fault_allocate, &used_bytes);
  luaL_openlibs(L);
  lua_register(L, "counted", make_counted);
  REQUIRE(host_try(L, preparation));
  bool has_succeeded = works_at_once(L, take, moment == WHILE_TAKING);
  works_at_once(L, use, false);
  lua_close(L);

  if (moment == WHILE_MAKING) fault_arm();
  L = apolune_newstatefrom(snapshot, fault_allocate, &used_bytes);
  fault_disarm();
  has_succeeded &= L != NULL;
  if (!L) L = apolune_newstatefrom(snapshot, fault_allocate, &used_bytes);
  apolune_freesnapshot(snapshot);
  has_succeeded &= works_at_once(L, use, moment == WHILE_USING);
  REQUIRE(host_try(L, "collectgarbage() assert(use())") && !heap_verify(L->isolate));
  lua_close(L);
  REQUIRE(used_bytes == 0 && live_count == 0 && memory_in_use_bytes(MEMORY_SHARED) == 0);
  return has_succeeded ? TRIAL_CARRIED_ON : TRIAL_GAVE_ERROR;
}

static void assert_can_fail(Moment moment, FaultKind kind) {
  Trials trials = {run_trial, NULL, &moment};
  faults_try_none(&trials);
  assert_true(faults_try_each(kind, &trials).error_count > 0);
}

static void taking(void **state) {
  (void)state;
  assert_can_fail(WHILE_TAKING, FAULT_PROCESS_MEMORY);
}

static void making(void **state) {
  (void)state;
  assert_can_fail(WHILE_MAKING, FAULT_ISOLATE_MEMORY);
  assert_can_fail(WHILE_MAKING, FAULT_PROCESS_MEMORY);
}

static void using(void **state) {
  (void)state;
  assert_can_fail(WHILE_USING, FAULT_ISOLATE_MEMORY);
  assert_can_fail(WHILE_USING, FAULT_PROCESS_MEMORY);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(taking), cmocka_unit_test(making),
                                     cmocka_unit_test(using)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
