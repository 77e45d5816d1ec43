// Tests of our threads each need a process of their own: one with chosen options, in which no
// state has been open yet. The parent never opens one.
#pragma once

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/attributes.h"
#include "model/script.h"
#include "model/thread.h"
#include "support/host.h"

// A sanitizer or an emulator has threads, an allocator and system calls of its own.
#if defined(APOLUNE_HAS_ASAN) || defined(__SANITIZE_THREAD__) || defined(__aarch64__)
enum { PROCESS_IS_PLAIN = 0 };
#else
enum { PROCESS_IS_PLAIN = 1 };
#endif

// cmocka's assertions would carry on with the other tests in the child.
#define REQUIRE(condition) require_at(condition, #condition, __LINE__)

static inline void require_at(bool holds, const char *condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: not %s\n", line, condition);
  _exit(1);
}

typedef struct Process {
  const char *options;
  void (*run)(void);
} Process;

static inline int process_enter(void *argument) {
  const Process *process = argument;
  for (int number = 1; number < NSIG; number++) (void)signal(number, SIG_DFL);
  setenv("APOLUNE_OPTIONS", process->options, true);
  process->run();
  return 0;
}

static inline void process_test(void **state) {
  assert_int_equal(host_in_child(process_enter, *state), 0);
}

#define PROCESS_TEST(run, options)                              \
  {                                                             \
    #run, process_test, NULL, NULL, &(Process) { options, run } \
  }

// As the kernel sees them, the caller included.
static inline int process_thread_count(void) {
  DIR *tasks = opendir("/proc/self/task");
  REQUIRE(tasks);
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static inline uint64_t running_service_count(void) {
  uint64_t ended_count = host_counter("threads.ended");
  return host_counter("threads.started") - ended_count;
}

// The Lua function on top of the stack asks for machine code at its next sample. A long one would
// otherwise have to run for seconds first.
static inline int mark_hot(lua_State *L) {
  STORE_RELAXED(L->top[-1].as.closure->info->tiering.hotness, HOTNESS_WARM);
  return 0;
}

static inline void wait_until_above(const char *counter, uint64_t value) {
  while (host_counter(counter) <= value) sched_yield();
}

// A load whose thread is in the parser, waiting for more. With the rest, it returns 42.
#define REST_OF_LOAD "return a + 2"

static inline apolune_Load *start_waiting_load(lua_State *L) {
  uint64_t begun_count = host_counter("cache.streamed") + host_counter("cache.compared");
  apolune_Load *load = apolune_startload(L, "=waiting", NULL, NULL, 0);
  apolune_feedload(load, "local a = 40\n ", 14, false);
  while (host_counter("cache.streamed") + host_counter("cache.compared") == begun_count)
    sched_yield();
  return load;
}

static inline void finish_waiting_load(lua_State *L, apolune_Load *load) {
  apolune_feedload(load, REST_OF_LOAD, strlen(REST_OF_LOAD), true);
  while (!apolune_pollload(load)) sched_yield();
  REQUIRE(apolune_finishload(L, load, NULL) == LUA_OK);
  lua_call(L, 0, 1);
  REQUIRE(lua_tointeger(L, -1) == 42);
  lua_pop(L, 1);
}

// Runs a new loop until it has been compiled, or for a while where there is no compiler.
static inline void run_until_compiled(lua_State *L) {
  uint64_t compiled_count = host_compiled_count();
  static int loop_count;
  int number = ADD_RELAXED(loop_count, 1);
  const char *source = lua_pushfstring(L, "local x = %d for i = 1, 1e5 do x = x + i end", number);
  do {
    REQUIRE(host_try(L, source));
  } while (APOLUNE_HAS_JIT && host_compiled_count() == compiled_count);
  lua_pop(L, 1);
}

// With --profile, a process writes a file as it exits.
static inline int process_enter_folder(void **state) {
  (void)state;
  char folder[] = "/tmp/apolune-threads-XXXXXX";
  return !mkdtemp(folder) || chdir(folder) || setenv("FOLDER", folder, true);
}

static inline int process_remove_folder(void **state) {
  (void)state;
  return system("rm -r \"$FOLDER\"");
}
