// Readers on several threads, while shared tables are patched and their caches grow.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "heap/readers.h"
#include "heap/shared_types.h"
#include "model/runtime.h"
#include "support/host.h"

#define PRELUDE \
  "local apolune = require 'apolune'; local shared, patch = apolune.shared, apolune.patch;"

typedef struct Worker {
  pthread_t thread;
  const char *source;
  bool has_passed;
  sem_t is_blocked, may_go_on;
} Worker;

static void block_worker(lua_State *L) {
  Worker *worker = *(Worker **)lua_getextraspace(L);
  sem_post(&worker->is_blocked);
  sem_wait(&worker->may_go_on);
}

static int block(lua_State *L) {
  block_worker(L);
  return 0;
}

static int block_in_continuation(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  return block(L);
}

static int yield_then_block(lua_State *L) { return lua_yieldk(L, 0, 0, block_in_continuation); }

static void block_in_hook(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_sethook(L, NULL, 0, 0);
  block_worker(L);
}

static int hook_then_block(lua_State *L) {
  lua_sethook(L, block_in_hook, LUA_MASKCOUNT, 1);
  return 0;
}

// Reads a field of a table by each of the C API's ways, and returns the last.
static int read_through_api(lua_State *L) {
  lua_rawlen(L, 1);
  luaL_len(L, 1);
  lua_geti(L, 1, 1);
  lua_rawgeti(L, 1, 1);
  lua_pushnil(L);
  lua_next(L, 1);
  lua_pushvalue(L, 2);
  lua_rawget(L, 1);
  lua_getfield(L, 1, lua_tostring(L, 2));
  return 1;
}

static void *work(void *argument) {
  Worker *worker = argument;
  lua_State *L = host_open();
  *(Worker **)lua_getextraspace(L) = worker;
  lua_register(L, "block", block);
  lua_register(L, "yield_then_block", yield_then_block);
  lua_register(L, "hook_then_block", hook_then_block);
  lua_register(L, "read_through_api", read_through_api);
  worker->has_passed = host_try(L, worker->source);
  lua_close(L);
  return NULL;
}

static void start(Worker *worker, const char *source) {
  *worker = (Worker){.source = source};
  sem_init(&worker->is_blocked, 0, 0);
  sem_init(&worker->may_go_on, 0, 0);
  assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
}

static void finish(Worker *worker) {
  pthread_join(worker->thread, NULL);
  assert_true(worker->has_passed);
}

// Each reader says that it has started by blocking once.
static void start_together(Worker *workers, const char *const *sources, size_t count) {
  for (size_t i = 0; i < count; i++) start(&workers[i], sources[i]);
  for (size_t i = 0; i < count; i++) sem_wait(&workers[i].is_blocked);
  for (size_t i = 0; i < count; i++) sem_post(&workers[i].may_go_on);
}

// Every patch changes types and storage as well as values, so a torn read is a wrong one.
static void readers_see_whole_patches_in_order(void **state) {
  lua_State *L = *state;
  assert_runs(
      L, PRELUDE
      "function version(n) return { n, n, a = n, b = n, mixed = n % 2 == 0 and n or 'odd' .. n,"
      "  part = { n = n }, get = function() return n end, ['key' .. n] = true } end;"
      "local class = version(0); class.__index = class; apolune.publish('t', class)");
  static const char *const sources[] = {
      PRELUDE
      "local t, last = shared 't', 0; block();"
      "repeat"
      "  local a, mixed, part, first, b = t.a, t.mixed, t.part, t[1], t.b;"
      "  if a ~= b or a ~= first or a ~= part.n or a < last then error 'torn' end;"
      "  if a % 2 == 0 and mixed ~= a then error 'torn' end;"
      "  last = a "
      "until t.is_done",

      PRELUDE
      "local t, last = shared 't', 0; local heir = setmetatable({}, t); heir.__index = heir;"
      "local direct, inherited = setmetatable({}, t), setmetatable({}, heir); block();"
      "local function see(n) assert(n >= last); last = n end;"
      "repeat"
      "  see(direct.get()); see(inherited.get()); see(t.a); see(inherited.part.n);"
      "  see(tonumber(tostring(t.mixed):match '%d+'))"
      "until direct.is_done",

      PRELUDE
      "local t, last = shared 't', 0; block();"
      "local function see(n) assert(n >= last); last = n end;"
      "repeat"
      "  local first, second = table.unpack(t); assert(first == second); see(first);"
      "  see(read_through_api(t, 'part').n); see(rawget(t, 'a')); see(tonumber(table.concat(t, '', "
      "2)));"
      "  for _, value in ipairs(t) do see(value) end;"
      "  for _ in pairs(t) do end;"
      "  assert(not pcall(rawset, t, 1, 1) and not pcall(table.sort, t) and not "
      "pcall(table.insert, t, 1));"
      "  local object = setmetatable({}, t); assert(tostring(object) and getmetatable(object) == t)"
      "until t.is_done"};
  Worker workers[COUNT_OF(sources)];
  start_together(workers, sources, COUNT_OF(sources));
  // It goes on until the readers have often been caught running.
  assert_runs(L, PRELUDE
              "local t, n, first = shared 't', 0, apolune.stats()['shared.interrupts'];"
              "repeat n = n + 1; patch(t, version(n), { 'key' .. n - 1 })"
              "until n > 2000 and apolune.stats()['shared.interrupts'] > first + 300;"
              "patch(t, { is_done = true })");
  for (size_t i = 0; i < COUNT_OF(workers); i++) finish(&workers[i]);
}

static void patchers_take_turns(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE "apolune.publish('t', { a = '0', b = '0' })");
  const char *source = PRELUDE
      "local t = shared 't'; block();"
      "for i = 1, 1000 do"
      "  local text = tostring(t) .. tostring({}) .. i; patch(t, { a = text, b = text });"
      "  assert(t.a == t.b); apolune.publish('other', { t, i }); assert(shared('other')[1] == t)"
      "end";
  Worker workers[3];
  start_together(workers, (const char *[]){source, source, source}, COUNT_OF(workers));
  for (size_t i = 0; i < COUNT_OF(workers); i++) finish(&workers[i]);
}

// Were any of them taken to be reading, the patch would wait for ever.
static void blocked_isolates_hold_up_no_patch(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE "apolune.publish('t', { n = 0 })");
#define BLOCKING(code) PRELUDE "local t = shared 't'; assert(t.n == 0);" code "; assert(t.n == 1)"
  static const char *const sources[] = {
      BLOCKING("block()"),
      BLOCKING("for i = 1, 100000 do (i < 100000 and os.clock or block)() end"),
      BLOCKING("pcall(rawset, t, 1, 1); load(block)"),
      BLOCKING("xpcall(rawset, block, t, 1, 1)"),
      BLOCKING("table.sort({ 1, 2 }, block)"),
      BLOCKING("local _ = setmetatable({}, { __index = block }).x"),
      BLOCKING("setmetatable({}, { __gc = block }); collectgarbage()"),
      BLOCKING("local resume = coroutine.wrap(yield_then_block); resume(); resume()"),
      BLOCKING("hook_then_block(); for _ = 1, 10 do end")};
  Worker workers[COUNT_OF(sources)];
  for (size_t i = 0; i < COUNT_OF(workers); i++) start(&workers[i], sources[i]);
  for (size_t i = 0; i < COUNT_OF(workers); i++) sem_wait(&workers[i].is_blocked);
  uint64_t before = host_counter("shared.interrupts");
  assert_runs(L, PRELUDE "for _ = 1, 100 do patch(shared 't', { n = 1 }) end");
  // Only the first patch had to look at them.
  assert_int_equal(host_counter("shared.interrupts") - before, COUNT_OF(workers));
  for (size_t i = 0; i < COUNT_OF(workers); i++) sem_post(&workers[i].may_go_on);
  for (size_t i = 0; i < COUNT_OF(workers); i++) finish(&workers[i]);
}

static void *patch_once(void *L) {
  return host_try(L, PRELUDE "local t = shared 't'; patch(t, { n = t.n + 1 })") ? L : NULL;
}

static void an_isolate_may_move_between_short_lived_threads(void **state) {
  lua_State *L = *state, *other = host_open();
  assert_runs(L, PRELUDE "t = apolune.publish('t', { n = 0 })");
  for (int i = 0; i < 50; i++) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, patch_once, other);
    pthread_join(thread, &result);
    assert_non_null(result);
    assert_non_null(patch_once(L));
  }
  lua_close(other);
  assert_runs(L, "assert(t.n == 100)");
}

// No patch is made, so only grace periods, or the backlog's limit, can free the caches.
static void caches_grow_under_readers_with_a_bounded_backlog(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE
              "local base, fields, classes = {}, {}, {};"
              "for i = 1, 150 do fields[i] = 'field' .. i .. ' = ' .. i end;"
              "local source = 'return {' .. table.concat(fields, ',') .. '}';"
              "base = load(source)();"
              "for i = 1, 200 do classes[i] = { __index = base } end;"
              "apolune.publish('classes', classes)");
  const char *source = PRELUDE
      "local classes = shared 'classes'; block();"
      "for _, class in ipairs(classes) do"
      "  local object = setmetatable({}, class);"
      "  for i = 1, 150 do assert(object['field' .. i] == i and object.field1 == 1) end "
      "end; block()";
  uint64_t reclaimed = host_counter("shared.reclaimed"), inserts = host_counter("types.l1_inserts");
  Worker workers[3];
  start_together(workers, (const char *[]){source, source, source}, COUNT_OF(workers));
  size_t longest_bytes = 0;
  for (size_t i = 0; i < COUNT_OF(workers); i++) {
    while (sem_trywait(&workers[i].is_blocked) != 0) {
      size_t backlog_bytes = LOAD_RELAXED(runtime.sharing.backlog_bytes);
      longest_bytes = MAXIMUM(longest_bytes, backlog_bytes);
    }
    sem_post(&workers[i].may_go_on);
    finish(&workers[i]);
  }
  assert_in_range(longest_bytes, 0, BACKLOG_LIMIT_BYTES + l1_size_bytes(L1_POSITION_LIMIT));
  assert_true(host_counter("shared.reclaimed") > reclaimed + 500);
  assert_in_range(host_counter("types.l1_inserts") - inserts, 200 * 100, 200 * 160);
}

// Returns a state that has met a shared table, and is reading as if it were between two safepoints.
// In `L`, fill(n) then makes the L1s of n shared classes grow through every small size.
static lua_State *open_slow_reader(lua_State *L) {
  assert_runs(L, PRELUDE
              "local fields = {};"
              "for i = 1, 100 do fields[i] = 'field' .. i .. ' = true' end;"
              "make_base = load('return {' .. table.concat(fields, ',') .. '}');"
              "local base = apolune.publish('base', make_base());"
              "function fill(count) for _ = 1, count do"
              "  local object = setmetatable({}, apolune.publish('class', { __index = base }));"
              "  for name in pairs(base) do assert(object[name]) end "
              "end end");
  lua_State *reader = host_open();
  assert_runs(reader, PRELUDE "base = shared 'base'");
  reader_start(reader->isolate);
  return reader;
}

static void a_replaced_cache_is_freed_when_the_last_reader_passes_a_safepoint(void **state) {
  lua_State *L = *state, *reader = open_slow_reader(L), *idle = host_open();
  assert_runs(idle, PRELUDE "base = shared 'base'");
  uint64_t epoch = runtime.sharing.epoch, reclaimed = host_counter("shared.reclaimed");
  uint64_t grace_periods = host_counter("shared.grace_periods");
  assert_runs(L, "fill(3)");
  assert_int_equal(host_counter("shared.reclaimed"), reclaimed);
  assert_true(reader->isolate->interrupts & INTERRUPT_SHARED);
  assert_false(idle->isolate->interrupts & INTERRUPT_SHARED);
  reader_answer(reader->isolate);
  assert_true(host_counter("shared.reclaimed") > reclaimed);
  assert_true(host_counter("shared.grace_periods") > grace_periods);
  assert_true(runtime.sharing.backlog_bytes < BACKLOG_BATCH_BYTES);
  assert_int_equal(runtime.sharing.epoch, epoch);  // every stop ends one
  reader_stop(reader->isolate);
  lua_close(reader);
  lua_close(idle);
}

static void *stop_reading_when_interrupted(void *argument) {
  Isolate *isolate = argument;
  while (!(LOAD_RELAXED(isolate->interrupts) & INTERRUPT_SHARED)) usleep(100);
  reader_stop(isolate);
  return NULL;
}

static void the_readers_are_stopped_when_the_backlog_is_full(void **state) {
  lua_State *L = *state, *reader = open_slow_reader(L);
  uint64_t stops = host_counter("shared.backlog_stops");
  assert_runs(L, "fill(3)");
  // The reader ignores the grace period, and so is next interrupted by the stop.
  AND_RELAXED(reader->isolate->interrupts, ~(uint32_t)INTERRUPT_SHARED);
  pthread_t thread;
  pthread_create(&thread, NULL, stop_reading_when_interrupted, reader->isolate);
  assert_runs(L, "fill(60)");
  pthread_join(thread, NULL);
  assert_int_equal(host_counter("shared.backlog_stops"), stops + 1);
  assert_true(runtime.sharing.backlog_bytes < BACKLOG_BATCH_BYTES);
  lua_close(reader);
}

// It must also register for membarrier() again when it first needs that.
static int patch_in_child(void *L) {
  return !runtime.sharing.can_interrupt && patch_once(L) ? 0 : 1;
}

// A child inherits the lock of AddressSanitizer's malloc() as it is, so the worker must have done
// its compiling. Its own clock stands still while a busy machine keeps it waiting.
static void wait_until_it_only_spins(const Worker *worker) {
  clockid_t clock;
  struct timespec start, now;
  assert_int_equal(pthread_getcpuclockid(worker->thread, &clock), 0);
  clock_gettime(clock, &start);
  do {
    usleep(1000);
    clock_gettime(clock, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 200);
}

static void a_forked_child_does_not_wait_for_readers_that_are_gone(void **state) {
  lua_State *L = *state;
  assert_runs(L, PRELUDE "apolune.publish('t', { n = 0 })");
  Worker worker;
  const char *source = PRELUDE "local t = shared 't'; block(); repeat until t.n > 0";
  start_together(&worker, &source, 1);
  wait_until_it_only_spins(&worker);
  assert_runs(L, PRELUDE "patch(shared 't', { n = 0 })");
  assert_true(runtime.sharing.can_interrupt);
  for (int i = 0; i < 5; i++) assert_int_equal(host_in_child(patch_in_child, L), 0);
  assert_non_null(patch_once(L));
  finish(&worker);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(readers_see_whole_patches_in_order),
      HOST_TEST(patchers_take_turns),
      HOST_TEST(blocked_isolates_hold_up_no_patch),
      HOST_TEST(an_isolate_may_move_between_short_lived_threads),
      HOST_TEST(caches_grow_under_readers_with_a_bounded_backlog),
      HOST_TEST(a_replaced_cache_is_freed_when_the_last_reader_passes_a_safepoint),
      HOST_TEST(the_readers_are_stopped_when_the_backlog_is_full),
      HOST_TEST(a_forked_child_does_not_wait_for_readers_that_are_gone)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
