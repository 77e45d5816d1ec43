// Calls on different Lua threads may end in any order. Each fiber here runs a random nest of calls,
// and gives way inside a C function at every level. Whatever the others do meanwhile, it must leave
// the log that it leaves when it runs alone.
//
// A fiber is a system thread that waits for its turn, which sanitizers and emulators all follow.
#include <pthread.h>
#include <semaphore.h>

#include "support/host.h"
#include "support/random.h"

enum { FIBER_COUNT = 4, ROUND_COUNT = 60, DEEPEST_PLAN = 16 };

// run(plan) nests one call for each number in the plan, and returns what happened as text.
static const char source[] =
    "local function with(event, method) return setmetatable({}, { [event] = method }) end\n"
    "local ways = {\n"
    "  function(f) f() end,\n"
    "  function(f) f() error('late', 0) end,\n"
    "  function(f) return pcall(f) end,\n"
    "  function(f) return xpcall(f, function(e) pause() return 'handled ' .. e end) end,\n"
    "  function(f) return coroutine.resume(coroutine.create(f)) end,\n"
    "  function(f) return coroutine.wrap(function() f() coroutine.yield('yielded') end)() end,\n"
    "  function(f) return coroutine.wrap(function() f() pause_and_yield('from C') end)() end,\n"
    "  function(f) f() pause_and_fail('from C') end,\n"
    "  function(f) return ('x'):gsub('x', f) end,\n"
    "  function(f) table.sort({ 1, 2 }, f) end,\n"
    "  function(f) return with('__index', f).field end,\n"
    "  function(f) local _ <close> = with('__close', f) error('closing', 0) end,\n"
    "  function(f) return (load(function() pause() pcall(f) end)) ~= nil end,\n"
    "  function(f) f() collectgarbage() end,\n"
    "  function(f)\n"
    "    local hooked, lines = coroutine.create(function()\n"
    "      pause()\n"
    "      pause()\n"
    "    end), 0\n"
    "    debug.sethook(hooked, function() lines = lines + 1 if lines == 2 then f() end end, 'l')\n"
    "    return coroutine.resume(hooked), lines\n"
    "  end,\n"
    "}\n"
    "function run(...)\n"
    "  local plan, log = { ... }, {}\n"
    "  local function nest(level)\n"
    "    local kept = { level }\n"
    "    pause()\n"
    "    if not plan[level] then return end\n"
    "    local a, b = ways[plan[level] % #ways + 1](function() nest(level + 1) end)\n"
    "    pause()\n"
    "    log[#log + 1] = kept[1] .. ':' .. tostring(a) .. ':' .. tostring(b)\n"
    "  end\n"
    "  for _ = 1, 2 do table.insert(log, select(2, pcall(nest, 1)) or 'end') end\n"
    "  error(table.concat(log, ' '), 0)\n"
    "end\n";

typedef struct Fiber {
  pthread_t id;
  sem_t may_run;
  lua_State *L;
  bool is_resumed;  // or else it is called
  bool has_ended;
  int status;
} Fiber;

static Fiber *running;  // NULL while a plan runs alone
static sem_t has_stopped;
static int compiled_pause_count;

static int give_way(lua_State *L) {
  Fiber *fiber = running;
  compiled_pause_count += host_caller_is_compiled(L);
  if (fiber) {
    sem_post(&has_stopped);
    sem_wait(&fiber->may_run);
  }
  return 0;
}

static int give_way_and_yield(lua_State *L) {
  give_way(L);
  return lua_yield(L, 1);
}

static int give_way_and_fail(lua_State *L) {
  give_way(L);
  return lua_error(L);
}

static void call_run(Fiber *fiber) {
  int argument_count = lua_gettop(fiber->L) - 1, result_count;
  fiber->status = fiber->is_resumed ? lua_resume(fiber->L, NULL, argument_count, &result_count)
                                    : lua_pcall(fiber->L, argument_count, 0, 0);
}

static void *run_fiber(void *data) {
  Fiber *fiber = data;
  sem_wait(&fiber->may_run);
  call_run(fiber);
  fiber->has_ended = true;
  sem_post(&has_stopped);
  return NULL;
}

// Its thread is pushed on `L`.
static Fiber plan_fiber(lua_State *L, uint64_t *seed) {
  Fiber fiber = {.L = lua_newthread(L), .is_resumed = random_below(seed, 2)};
  lua_getglobal(fiber.L, "run");
  for (uint32_t left = random_below(seed, DEEPEST_PLAN); left > 0; left--) {
    lua_pushinteger(fiber.L, random_below(seed, 1000));
  }
  return fiber;
}

// Returns how many fibers have ended while one that had started later was under way.
static int interleave(Fiber *fibers, uint64_t *seed) {
  int overtaken_count = 0;
  for (int turn = 0, live_count = FIBER_COUNT; live_count > 0; turn++) {
    int chosen = turn < FIBER_COUNT ? turn : (int)random_below(seed, FIBER_COUNT);
    if (fibers[chosen].has_ended) continue;
    running = &fibers[chosen];
    sem_post(&running->may_run);
    sem_wait(&has_stopped);
    if (!running->has_ended) continue;
    live_count--;
    overtaken_count += chosen + 1 < FIBER_COUNT && !fibers[chosen + 1].has_ended;
  }
  running = NULL;
  return overtaken_count;
}

static int run_round(lua_State *L, uint64_t seed) {
  Fiber alone[FIBER_COUNT], fibers[FIBER_COUNT];
  for (int i = 0; i < FIBER_COUNT; i++) {
    uint64_t same_seed = seed;
    alone[i] = plan_fiber(L, &same_seed);
    call_run(&alone[i]);
    fibers[i] = plan_fiber(L, &seed);
    sem_init(&fibers[i].may_run, 0, 0);
    assert_int_equal(pthread_create(&fibers[i].id, NULL, run_fiber, &fibers[i]), 0);
  }
  int overtaken_count = interleave(fibers, &seed);
  for (int i = 0; i < FIBER_COUNT; i++) {
    pthread_join(fibers[i].id, NULL);
    sem_destroy(&fibers[i].may_run);
    assert_int_equal(fibers[i].status, LUA_ERRRUN);
    assert_string_equal(lua_tostring(fibers[i].L, -1), lua_tostring(alone[i].L, -1));
  }
  lua_settop(L, 0);
  return overtaken_count;
}

static void fibers_do_not_disturb_one_another(void **state) {
  lua_State *L = *state;
  lua_register(L, "pause", give_way);
  lua_register(L, "pause_and_yield", give_way_and_yield);
  lua_register(L, "pause_and_fail", give_way_and_fail);
  assert_runs(L, source);
  assert_runs(L, "return select(2, pcall(run, 3, 1))");
  assert_stack(L, "1:false:handled late end 1:false:handled late end");
  lua_settop(L, 0);

  sem_init(&has_stopped, 0, 0);
  int overtaken_count = 0;
  for (uint64_t seed = 1; seed <= ROUND_COUNT; seed++) overtaken_count += run_round(L, seed);
  sem_destroy(&has_stopped);
  assert_true(overtaken_count > ROUND_COUNT / 2);
  assert_int_equal(compiled_pause_count > 0, host_is_eager());
}

int main(void) {
  const struct CMUnitTest tests[] = {HOT_TEST(fibers_do_not_disturb_one_another)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
