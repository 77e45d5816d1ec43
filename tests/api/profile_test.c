// The profiler in a host. Each test is a process, since options are read once and the report comes
// at exit.
#include <ftw.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/dialect.h"
#include "model/runtime.h"
#include "platform/clock.h"
#include "support/forking.h"
#include "support/host.h"
#include "vm/profile/sampler.h"
#include "vm/profile/ticks.h"

static int last_sampled_tick(lua_State *L) {
  lua_pushinteger(L, L->isolate->sampled.last_tick);
  return 1;
}

// The sampling thread may be late by any amount, so `spin` goes on until a sample has been taken.
static lua_State *open_spinning(void) {
  lua_State *L = host_open();
  lua_register(L, "last_sampled_tick", last_sampled_tick);
  if (!host_try(L,
                "function spin() "
                "  local before = last_sampled_tick() "
                "  repeat for _ = 1, 1e5 do end until last_sampled_tick() > before "
                "end "
                "function first() spin() end function second() spin() end")) {
    exit(1);
  }
  return L;
}

// The samples in the lines of a process's file that contain `text`.
static long ticks_of(pid_t process, const char *text) {
  char line[512];
  snprintf(line, sizeof line, "apolune" DIALECT_SUFFIX "-%d.folded", (int)process);
  FILE *file = fopen(line, "r");
  long ticks = 0;
  while (file && fgets(line, sizeof line, file)) {
    if (strstr(line, text)) ticks += strtol(strrchr(line, ' '), NULL, 10);
  }
  if (file) fclose(file);
  return ticks;
}

static pid_t wait_for(pid_t child) {
  int status;
  if (waitpid(child, &status, 0) != child || status != 0) abort();
  return child;
}

static pid_t profile_of(void (*body)(void)) {
  fflush(NULL);
  pid_t child = fork();
  if (child) return wait_for(child);
  options_apply_environment(&runtime.options);
  runtime.options.profile = PROFILE_WALL;
  runtime.command.has_set_options = true;
  body();
  exit(0);
}

static void *run_own_state(void *source) {
  lua_State *L = open_spinning();
  if (!host_try(L, source)) exit(1);
  lua_close(L);
  return NULL;
}

static void run_two_threads(void) {
  pthread_t other;
  pthread_create(&other, NULL, run_own_state, "first()");
  run_own_state("second()");
  pthread_join(other, NULL);
}

static void every_isolate_is_sampled(void **state) {
  (void)state;
  pid_t process = profile_of(run_two_threads);
  assert_true(ticks_of(process, ";first ") > 0);
  assert_true(ticks_of(process, ";second ") > 0);
}

enum { IDLE_TICKS = 200, IDLE_COUNT = 2 };

static void idle(const lua_State *L) {
  usleep(IDLE_TICKS * 1000);
  while (!sampler_is_due(L->isolate)) usleep(1000);
}

static void idle_between_entries(void) {
  lua_State *L = open_spinning(), *coroutine = lua_newthread(L);
  int count;
  luaL_loadstring(coroutine, "repeat for _ = 1, 3 do end until coroutine.yield()");
  lua_resume(coroutine, NULL, 0, &count);
  idle(L);
  lua_resume(coroutine, NULL, 0, &count);
  lua_getglobal(L, "os");
  lua_getfield(L, -1, "time");
  idle(L);
  lua_call(L, 0, 0);
  if (!host_try(L, "first()")) exit(1);
  lua_close(L);
}

static void the_time_of_an_idle_state_is_dropped(void **state) {
  (void)state;
  int64_t first_tick = tick_at(clock_nanoseconds());
  pid_t process = profile_of(idle_between_entries);
  int64_t tick_count = tick_at(clock_nanoseconds()) - first_tick;
  assert_true(ticks_of(process, ";first ") > 0);
  // Ticks come unevenly, so a sleep may hold one fewer than its length.
  assert_in_range(ticks_of(process, ""), 1, tick_count - (int64_t)IDLE_COUNT * (IDLE_TICKS - 1));
}

static void fork_between_calls(void) {
  lua_State *L = open_spinning();
  if (!host_try(L, "first()")) exit(1);
  pid_t child = fork();
  if (child == 0) exit(!host_try(L, "second()"));
  wait_for(child);
  if (ticks_of(child, ";first ") != 0 || ticks_of(child, ";second ") == 0) exit(1);
  lua_close(L);
}

static void a_forked_child_has_its_own_profile(void **state) {
  (void)state;
  if (!CHILD_CAN_START_THREADS) skip();
  pid_t process = profile_of(fork_between_calls);
  assert_true(ticks_of(process, ";first ") > 0);
  assert_int_equal(ticks_of(process, ";second "), 0);
}

// A fiber resumes a coroutine from a call that then ends, and the thread of that call goes on to
// yield. The fiber is a system thread that waits for its turn.
static struct {
  pthread_t id;
  sem_t may_run, has_paused;
  lua_State *coroutine, *from;
} fiber;

static int pause_fiber(lua_State *L) {
  (void)L;
  sem_post(&fiber.has_paused);
  sem_wait(&fiber.may_run);
  return 0;
}

static void *run_fiber(void *unused) {
  int count;
  if (lua_resume(fiber.coroutine, fiber.from, 0, &count) != LUA_OK) exit(1);
  return unused;
}

static int start_fiber(lua_State *L) {
  fiber.from = L;
  pthread_create(&fiber.id, NULL, run_fiber, NULL);
  sem_wait(&fiber.has_paused);
  return 0;
}

static void outlive_the_resumer(void) {
  lua_State *L = open_spinning(), *resumer = lua_newthread(L);
  fiber.coroutine = lua_newthread(L);
  sem_init(&fiber.may_run, 0, 0);
  sem_init(&fiber.has_paused, 0, 0);
  lua_register(L, "pause_fiber", pause_fiber);
  lua_register(L, "start_fiber", start_fiber);
  luaL_loadstring(fiber.coroutine, "pause_fiber() first()");
  luaL_loadstring(resumer, "start_fiber() local function later() coroutine.yield() end later()");
  int count;
  if (lua_resume(resumer, NULL, 0, &count) != LUA_YIELD) exit(1);
  sem_post(&fiber.may_run);
  pthread_join(fiber.id, NULL);
  lua_close(L);
}

static void a_stale_resumer_is_no_caller(void **state) {
  (void)state;
  pid_t process = profile_of(outlive_the_resumer);
  assert_true(ticks_of(process, ";first ") > 0);
  assert_int_equal(ticks_of(process, "yield [C];main chunk"), 0);
}

// ---- Starting and stopping ----

static bool must_end;       // atomic
static uint64_t lap_count;  // atomic

static int lap(lua_State *L) {
  (void)ADD_RELAXED(lap_count, 1);
  lua_pushboolean(L, LOAD_RELAXED(must_end));
  return 1;
}

static void wait_for_laps(uint64_t count) {
  for (count += LOAD_RELAXED(lap_count); LOAD_RELAXED(lap_count) < count;) usleep(1000);
}

// Its loop never ends, and has the leaf inlined.
static void *serve(void *unused) {
  lua_State *L = host_open();
  lua_register(L, "lap", lap);
  if (!host_try(L,
                "local large = ('x'):rep(100000) "
                "local function leaf() return #('y' .. large) end "
                "local function serve() repeat local length = leaf() until lap() end "
                "serve()")) {
    exit(1);
  }
  lua_close(L);
  return unused;
}

static bool stop_finds(const char *wanted) {
  char *stacks;
  size_t size_bytes;
  FILE *stream = open_memstream(&stacks, &size_bytes);
  bool was_running = apolune_stopprofile(stream, NULL);
  fclose(stream);
  bool is_found = was_running && strstr(stacks, wanted);
  free(stacks);
  return is_found;
}

static int profile_a_running_service(void *unused) {
  (void)unused;
  if (apolune_stopprofile(NULL, NULL) || !apolune_startprofile(0)) return 1;
  pthread_t service;
  pthread_create(&service, NULL, serve, NULL);
  wait_for_laps(100);
  for (int round = 0; round < 3; round++) {
    if (apolune_startprofile(APOLUNE_PROFILE_ALLOCATIONS)) return 2;
    if (!apolune_startprofile(APOLUNE_PROFILE_CPU)) return 3;
    wait_for_laps(100);
    if (!stop_finds(";leaf ")) return 4;
    wait_for_laps(100);
  }
  // The sampling thread may be late by any amount.
  for (uint64_t count = 100; !apolune_startprofile(APOLUNE_PROFILE_WALL); count *= 2) {
    wait_for_laps(count);
    if (stop_finds(";serve ")) break;
  }
  STORE_RELAXED(must_end, true);
  pthread_join(service, NULL);
  // The loop was compiled with sample points and without, and no more often.
  return host_is_eager() && host_counter("jit.loops") != 2 ? 5 : 0;
}

static void another_thread_starts_and_stops_it(void **state) {
  (void)state;
  assert_int_equal(host_in_child(profile_a_running_service, NULL), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_isolate_is_sampled),
      cmocka_unit_test(the_time_of_an_idle_state_is_dropped),
      cmocka_unit_test(a_forked_child_has_its_own_profile),
      cmocka_unit_test(a_stale_resumer_is_no_caller),
      cmocka_unit_test(another_thread_starts_and_stops_it),
  };
  char folder[] = "/tmp/apolune-profile-XXXXXX";
  if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
  int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
  nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
  return failure_count;
}
