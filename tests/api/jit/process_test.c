// Living in someone else's process, with the compiler in the background. Each test runs in a child,
// where the runtime starts afresh, and exits with the number of the line that failed.
#include <dirent.h>
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/jit/refusing.h"
#include "base/dialect.h"
#include "support/forking.h"
#include "support/host.h"

#define REQUIRE(condition) ((condition) ? (void)0 : _exit(__LINE__))

// Makes `count` different functions hot, and does not wait for the compiler.
static const char heat_source[] =
    "local serial = 0 "
    "function heat(count) "
    "  for _ = 1, count do "
    "    serial = serial + 1 "
    "    local sum = load(('local sum = 0 for i = 1, ... do sum = sum + %d end return "
    "sum'):format(serial)) "
    "    for _ = 1, 20 do assert(sum(10000) == 10000 * serial) end "
    "  end "
    "end";

static lua_State *open_heater(void) {
  lua_State *L = host_open();
  REQUIRE(host_try(L, heat_source));
  return L;
}

static void heat_until_compiled(lua_State *L) {
  uint64_t before = host_counter("jit.compiled");
  while (host_counter("jit.compiled") < before + 3) REQUIRE(host_try(L, "heat(1)"));
}

// ---- Threads ----

// How many threads there are, of those that block all of `signals`.
static int count_threads_blocking(uint64_t signals) {
  DIR *tasks = opendir("/proc/self/task");
  REQUIRE(tasks);
  int count = 0;
  for (const struct dirent *task; (task = readdir(tasks));) {
    char text[512];
    snprintf(text, sizeof text, "/proc/self/task/%s/status", task->d_name);
    FILE *status = task->d_name[0] == '.' ? NULL : fopen(text, "r");
    if (!status) continue;
    while (fgets(text, sizeof text, status)) {
      if (strncmp(text, "SigBlk:", 7) == 0)
        count += (strtoull(text + 7, NULL, 16) & signals) == signals;
    }
    fclose(status);
  }
  closedir(tasks);
  return count;
}

static int threads_come_late_and_take_no_signals(void *unused) {
  (void)unused;
  int before = count_threads_blocking(0);
  lua_State *L = open_heater();
  REQUIRE(host_try(L, "for i = 1, 10 do local _ = tostring(i) end collectgarbage()"));
  REQUIRE(count_threads_blocking(0) == before);
  heat_until_compiled(L);
  int after = count_threads_blocking(0);
  uint64_t signals =
      1 << (SIGINT - 1) | 1 << (SIGALRM - 1) | 1 << (SIGCHLD - 1) | 1 << (SIGTERM - 1);
  REQUIRE(after > before && count_threads_blocking(signals) == after - 1);
  lua_close(L);
  return 0;
}

// ---- Executable memory ----

static int no_page_is_writable_and_executable(void *unused) {
  (void)unused;
  REQUIRE(refuse_protection(PROT_WRITE | PROT_EXEC, SECCOMP_RET_KILL_PROCESS));
  lua_State *L = open_heater();
  heat_until_compiled(L);
  REQUIRE(host_try(L, "assert(not io.open '/proc/self/maps':read 'a':find ' .wx. ')"));
  lua_close(L);
  return 0;
}

// The library must stay silent even then. An unknown option gives a Lua warning, if those are on.
static int without_executable_memory_code_is_interpreted(void *options) {
  setenv("APOLUNE_OPTIONS", options, true);
  FILE *output = tmpfile();
  REQUIRE(output);
  dup2(fileno(output), STDOUT_FILENO);
  dup2(fileno(output), STDERR_FILENO);
  REQUIRE(refuse_protection(PROT_EXEC, SECCOMP_RET_ERRNO | EACCES));
  lua_State *L = open_heater();
  REQUIRE(host_try(L, "heat(20)"));
  lua_close(L);
  fflush(NULL);
  REQUIRE(host_counter("jit.compiled") == 0);
  char line[256];
  REQUIRE(fseek(output, 0, SEEK_SET) == 0);
  if (DIALECT_STARTS_WITH_WARNINGS && strstr(options, "--no-such-option")) {
    REQUIRE(fgets(line, sizeof line, output) && strstr(line, "Lua warning: ") == line);
    REQUIRE(strstr(line, "--no-such-option"));
  }
  REQUIRE(fgetc(output) == EOF);
  return 0;
}

// ---- fork, exit and dlclose ----

static int go_on_compiling(void *L) {
  heat_until_compiled(L);
  lua_close(L);
  lua_close(open_heater());
  return 0;
}

static int both_sides_of_a_fork_go_on(void *unused) {
  (void)unused;
  lua_State *L = open_heater();
  for (int i = 0; i < 8; i++) {
    REQUIRE(host_try(L, "heat(2)"));
    REQUIRE(host_in_child(go_on_compiling, L) == 0);
  }
  return go_on_compiling(L);
}

// A new function each time. Its calls skip nearly all of it, so it takes far longer to compile than
// to make hot.
static const char heat_large_function[] =
    "step = (step or 0) + 1 "
    "local f = load('local t = ... if not t then return end ' .. "
    "               ('t.a = t.b + t.a + ' .. step .. ' '):rep(1000)) "
    "f { a = 0, b = 1 } "
    "for _ = 1, 5000 do f() end";

// True once one of those has been compiled, and the latest has not.
static bool is_mid_compile(uint64_t compiled_before, uint64_t compiled_now) {
  return compiled_before > 0 && compiled_now == compiled_before;
}

static int exit_during_a_compile(void *unused) {
  (void)unused;
  static lua_State *left_open;
  left_open = host_open();
  for (uint64_t before = 0, now = 0; !is_mid_compile(before, now);
       now = host_counter("jit.compiled")) {
    before = now;
    REQUIRE(host_try(left_open, heat_large_function));
  }
  return 0;
}

#define API(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static int dlclose_during_a_compile(void *unused) {
  (void)unused;
  void *library = dlopen(APOLUNE_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library);
  lua_State *L = API(library, luaL_newstate)();
#if DIALECT_SELECTS_LIBRARIES
  API(library, luaL_openselectedlibs)(L, ~0, 0);
#else
  API(library, luaL_openlibs)(L);
#endif
  for (uint64_t before = 0, now = 0; !is_mid_compile(before, now);
       API(library, apolune_counter)("jit.compiled", &now)) {
    before = now;
    API(library, luaL_loadstring)(L, heat_large_function);
    API(library, lua_callk)(L, 0, 0, 0, NULL);
  }
  API(library, lua_close)(L);
  REQUIRE(dlclose(library) == 0);
  usleep(100000);
  return 0;
}

typedef struct Scenario {
  int (*body)(void *data);
  void *data;
} Scenario;

static void passes_in_a_child(void **state) {
  const Scenario *scenario = *state;
  if (scenario->body == both_sides_of_a_fork_go_on && !CHILD_CAN_START_THREADS) skip();
  bool needs_filter = scenario->body == no_page_is_writable_and_executable ||
                      scenario->body == without_executable_memory_code_is_interpreted;
  if (needs_filter && !can_filter_system_calls()) {
    print_message("system calls cannot be filtered here\n");
    skip();
  }
  assert_int_equal(host_in_child(scenario->body, scenario->data), 0);
}

#define CHILD_TEST(body, data)                                       \
  {                                                                  \
    #body, passes_in_a_child, NULL, NULL, &(Scenario) { body, data } \
  }

int main(void) {
  setenv("APOLUNE_OPTIONS", "--jit=on", true);
  const struct CMUnitTest tests[] = {
      CHILD_TEST(threads_come_late_and_take_no_signals, NULL),
      CHILD_TEST(no_page_is_writable_and_executable, NULL),
      CHILD_TEST(without_executable_memory_code_is_interpreted, "--jit=on --no-such-option"),
      CHILD_TEST(without_executable_memory_code_is_interpreted, "--jit=eager"),
      CHILD_TEST(both_sides_of_a_fork_go_on, NULL),
      CHILD_TEST(exit_during_a_compile, NULL),
      CHILD_TEST(dlclose_during_a_compile, NULL),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
