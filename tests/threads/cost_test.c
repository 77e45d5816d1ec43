// What the library's threads cost a host, and what they take over from it.
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/mapped_pool.h"
#include "model/threads.h"
#include "threads/process.h"

// glibc takes this from each thread's stack, and it is more than all of ours.
static _Thread_local volatile char thread_local_bytes[2 * SERVICE_STACK_BYTES];

static size_t address_space_bytes(void) {
  FILE *file = fopen("/proc/self/statm", "re");
  char line[128];
  REQUIRE(file && fgets(line, sizeof line, file));
  fclose(file);
  return strtoul(line, NULL, 10) * (size_t)getpagesize();
}

#ifdef __GLIBC__
static int malloc_arena_count(void) {
  char *text;
  size_t size_bytes;
  FILE *stream = open_memstream(&text, &size_bytes);
  malloc_info(0, stream);
  fclose(stream);
  int count = 0;
  for (const char *at = text; (at = strstr(at, "<heap nr=")); at++) count++;
  free(text);
  return count;
}
#else
// musl has one heap for all threads.
static int malloc_arena_count(void) { return 1; }
#endif

// Each way of nesting, as deeply as a load allows, is loaded in the background, and then run until
// it is compiled. So are the shapes of code that make the compiler go deepest.
static const char deepest_work[] =
    "local apolune = require 'apolune'\n"
    "local function in_background(text)\n"
    "  local started = apolune.startload('=deep')\n"
    "  return started:feed(text:sub(1, -2)):feed(text:sub(-1), true):finish()\n"
    "end\n"
    "local function heat(f)\n"
    "  local t = { 1, x = 1 }\n"
    "  for _ = 1, 10 do f(t) end\n"
    "  mark_hot(f)\n"
    "  for _ = 1, 1200 do f(t) end\n"
    "  apolune.flush()\n"  // which waits for the compiler
    "end\n"
    "for _, form in ipairs {\n"
    "  { 'return ', '(', '1', ')' }, { 'return ', '{', '', '}' }, { 'return ', '- ', 't.x', '' },\n"
    "  { 'return ', 't.x ^ ', '1', '' }, { 'return ', 't.x .. ', '1', '' },\n"
    "  { 'return ', 't[', '1', ']' }, { 'return ', 'type(', '1', ')' },\n"
    "  { 'return ', 't and (not t or ', '1', ')' }, { '', 'return (function() ', '', ' end)()' },\n"
    "  { '', 'do ', '', ' end' }, { '', 'if t.x then ', 't.x = 1', ' end' },\n"
    "  { '', 'for _ = 1, t.x do ', 't.x = 1', ' end' }, { '', 'repeat ', '', ' until t.x' },\n"
    "  { '', 'local function f() ', '', ' end f()' }, { '', 't.x, ', 't.x = 1', '' },\n"
    "} do\n"
    "  local function text(depth)\n"
    "    return 'local t = ... ' .. form[1] .. form[2]:rep(depth) .. form[3] .. "
    "form[4]:rep(depth)\n"
    "  end\n"
    "  assert(not in_background(text(1000)))\n"
    "  local depth = 200\n"
    "  while not in_background(text(depth)) do depth = depth - 1 - depth // 40 end\n"
    "  heat(in_background(text(depth)))\n"
    "end\n"
    "for _, form in ipairs {\n"
    "  { 'local a = t.x ', 'a = a + t.x ', 'return a' }, { 'return t.x', ' + t.x', '' },\n"
    "  { 'return t.x', ' and t.x', '' }, { 'local a ', 'a = { a } ', 'return t.x' },\n"
    "  { 'local a = 0 ', 'if t.x > a then a = a + 1 else a = a - 1 end ', 'return a' },\n"
    "  { 'if not t then ', 'elseif t.x == 0 then ', 'end' },\n"
    "} do\n"
    "  heat(assert(in_background('local t = ... ' .. form[1] .. form[2]:rep(800) .. form[3])))\n"
    "end\n"
    "local chain = (' + k'):rep(20000)\n"
    "heat(load('local t, k = ..., #(...) - 1 for i = 1, #t do local _ = 1 + t[i' .. chain .. '] "
    "end'))\n"
    "local entries, jumps = {}, {}\n"
    "for i = 1, 3000 do\n"
    "  entries[i], jumps[3001 - i] = '::a' .. i .. ':: x = 1', 'if not t then goto a' .. i .. ' "
    "end'\n"
    "end\n"
    "heat(load('local t, x = ... ' .. table.concat(entries, ' ') .. ' ' .. table.concat(jumps, ' "
    "')))\n";

static void the_deepest_work_fits_beside_large_thread_local_data(void) {
  thread_local_bytes[0] = 1;
  lua_State *L = host_open();
  lua_register(L, "mark_hot", mark_hot);
  REQUIRE(host_try(L, deepest_work));
  REQUIRE(host_counter("cache.background") > 50);
  REQUIRE(!APOLUNE_HAS_JIT || host_compiled_count() >= 21);
  lua_close(L);
  REQUIRE(!PROCESS_IS_PLAIN || malloc_arena_count() == 1);
}

static void they_take_little_address_space(void) {
  lua_State *L = host_open();
  size_t before_bytes = address_space_bytes();
  apolune_Load *loads[3];
  for (size_t i = 0; i < COUNT_OF(loads); i++) loads[i] = start_waiting_load(L);
  run_until_compiled(L);
  REQUIRE(mapped_pool_size_bytes() > 0);
  size_t each_bytes = SERVICE_STACK_BYTES + sizeof thread_local_bytes;
  size_t stacks_bytes = host_counter("threads.started") * each_bytes;
  REQUIRE(!PROCESS_IS_PLAIN || address_space_bytes() - before_bytes < stacks_bytes + (6 << 20));
  finish_waiting_load(L, loads[0]);
  apolune_cancelload(loads[1]);
  lua_close(L);
  apolune_cancelload(loads[2]);
  REQUIRE(!PROCESS_IS_PLAIN || malloc_arena_count() == 1);
}

static void a_thread_that_cannot_start_is_done_without(void) {
  if (!PROCESS_IS_PLAIN) return;
  lua_State *L = host_open();
  rlim_t limit_bytes = address_space_bytes() + sizeof thread_local_bytes;
  REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){limit_bytes, limit_bytes}) == 0);
  apolune_Load *load = apolune_startload(L, "=refused", NULL, NULL, 0);
  apolune_feedload(load, "local a = 40\n ", 14, false);
  finish_waiting_load(L, load);
  apolune_settimelimit(L, 0.05);
  REQUIRE(luaL_dostring(L, "while true do end"));
  REQUIRE(host_counter("limits.time") == 1 && host_counter("threads.started") == 0);
  lua_close(L);
}

// musl has no way to unmask them.
#ifdef __GLIBC__
static void the_hosts_floating_point_traps_stay_with_it(void) {
  lua_State *L = host_open();
  REQUIRE(host_try(L,
                   "apolune = require 'apolune'\n"
                   "function divide(a, b) return a / b > 0 end"));
  // Not every processor can trap.
  if (feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) == -1) return lua_close(L);
  REQUIRE(host_try(L,
                   "assert(apolune.startload():feed('return 1e999, 1e308 * 10', true):finish())\n"
                   "assert(select(2, apolune.spawn(divide, 1, 0):join()))"));
  REQUIRE(host_counter("cache.background") == 1 && fegetexcept() & FE_OVERFLOW);
  lua_close(L);
}
#endif

static volatile sig_atomic_t has_handled;
static void note_signal(int number) { has_handled = number; }

static void the_hosts_handlers_never_run_on_them(void) {
  lua_State *L = host_open();
  run_until_compiled(L);
  apolune_Load *load = start_waiting_load(L);
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  (void)signal(SIGUSR1, note_signal);
  pthread_sigmask(SIG_BLOCK, &wanted, NULL);
  kill(getpid(), SIGUSR1);
  finish_waiting_load(L, load);
  lua_close(L);
  REQUIRE(!has_handled && sigtimedwait(&wanted, NULL, &(struct timespec){0}) == SIGUSR1);
}

static int push_blocked(lua_State *L) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  lua_pushboolean(L, sigismember(&mask, (int)lua_tointeger(L, 1)));
  return 1;
}

static void a_spawned_isolate_has_its_starters_signal_mask(void) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  lua_State *L = host_open();
  REQUIRE(luaL_loadstring(L,
                          "local is_blocked, blocked, other = ...\n"
                          "assert(require('apolune').spawn(function()\n"
                          "  assert(is_blocked(blocked) and not is_blocked(other))\n"
                          "  assert(select(2, os.execute 'kill -TERM $$') == 'signal')\n"
                          "  assert(select(2, io.popen 'kill -TERM $$':close()) == 'signal')\n"
                          "end):join())") == LUA_OK);
  lua_pushcfunction(L, push_blocked);
  lua_pushinteger(L, SIGUSR2);
  lua_pushinteger(L, SIGTERM);
  REQUIRE(lua_pcall(L, 3, 0, 0) == LUA_OK);
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      PROCESS_TEST(the_deepest_work_fits_beside_large_thread_local_data, ""),
      PROCESS_TEST(they_take_little_address_space, "--time-limit=100 --profile"),
      PROCESS_TEST(a_thread_that_cannot_start_is_done_without, ""),
#ifdef __GLIBC__
      PROCESS_TEST(the_hosts_floating_point_traps_stay_with_it, ""),
#endif
      PROCESS_TEST(the_hosts_handlers_never_run_on_them, "--time-limit=100 --profile"),
      PROCESS_TEST(a_spawned_isolate_has_its_starters_signal_mask, "")};
  return cmocka_run_group_tests(tests, process_enter_folder, process_remove_folder);
}
