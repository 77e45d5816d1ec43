// --no-threads, in a process that is killed if it tries to start one.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "threads/process.h"

// qemu-user refuses filters, and then the counters must do.
static bool forbid_clone(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  struct sock_fprog filter = {COUNT_OF(rules), rules};
  return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
         !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static lua_State *begin(void) {
  REQUIRE(forbid_clone() || !PROCESS_IS_PLAIN);
  return host_open();
}

static void end(lua_State *L) {
  lua_close(L);
  REQUIRE(host_counter("threads.started") == 0);
  // LeakSanitizer would call clone() at exit.
  if (!PROCESS_IS_PLAIN) _exit(0);
}

static void only_hot_code_is_compiled(void) {
  lua_State *L = begin();
  REQUIRE(host_try(L, "function f(x) return x + 1 end for i = 1, 50 do f(i) end"));
  REQUIRE(host_compiled_count() == 0);
  REQUIRE(host_try(L, "for i = 1, 5000 do f(i) end require('apolune').flush()"));
  REQUIRE(!APOLUNE_HAS_JIT || host_compiled_count() > 0);
  end(L);
}

static void time_limits_stop_runaways(void) {
  static const char *const runaways[] = {
      "while true do end", "local function f() return f() end f()",
      "while true do pcall(function() for _ = 1, 1e9 do end end) end",
      "return ('a'):rep(40):find(('a*'):rep(40) .. 'b')", "require('apolune').channel():receive()"};
  lua_State *L = begin();
  for (size_t i = 0; i < COUNT_OF(runaways); i++) {
    apolune_settimelimit(L, 0.02);
    REQUIRE(luaL_dostring(L, runaways[i]) && strstr(lua_tostring(L, -1), "time limit exceeded"));
  }
  apolune_settimelimit(L, 100);
  REQUIRE(host_try(L, "local x = 0 for i = 1, 1e4 do x = x + i end assert(x == 50005000)"));
  REQUIRE(host_counter("limits.time") == COUNT_OF(runaways));
  end(L);
}

static void background_loads_finish(void) {
  lua_State *L = begin();
  apolune_Load *load = apolune_startload(L, "=unaided", NULL, NULL, 0);
  apolune_feedload(load, "local a = 40\n ", 14, false);
  REQUIRE(!apolune_pollload(load));
  finish_waiting_load(L, load);
  REQUIRE(host_try(L, "assert(not require('apolune').startload():feed('+', true):finish())"));
  end(L);
}

static void spawning_is_an_error(void) {
  lua_State *L = begin();
  REQUIRE(luaL_dostring(L, "require('apolune').spawn(print)"));
  REQUIRE(strstr(lua_tostring(L, -1), "cannot start a thread under --no-threads"));
  end(L);
}

static int profile_a_loop(void *unused) {
  (void)unused;
  lua_State *L = begin();
  REQUIRE(host_try(L,
                   "local function spin() for _ = 1, 1e4 do end end\n"
                   "local start = os.clock() repeat spin() until os.clock() > start + 0.05"));
  end(L);
  return 0;
}

static void the_profiler_samples(void) {
  REQUIRE(host_in_child(profile_a_loop, NULL) == 0);
  REQUIRE(!PROCESS_IS_PLAIN || system("grep -q spin apolune-*.folded") == 0);
}

static int compile_under_filter(void *unused) {
  (void)unused;
  run_until_compiled(begin());
  return 0;
}

static void without_the_option_the_filter_kills(void) {
  REQUIRE(!PROCESS_IS_PLAIN || host_in_child(compile_under_filter, NULL) == 128 + SIGSYS);
}

int main(void) {
  const struct CMUnitTest tests[] = {PROCESS_TEST(only_hot_code_is_compiled, "--no-threads"),
                                     PROCESS_TEST(time_limits_stop_runaways, "--no-threads"),
                                     PROCESS_TEST(background_loads_finish, "--no-threads"),
                                     PROCESS_TEST(spawning_is_an_error, "--no-threads"),
                                     PROCESS_TEST(the_profiler_samples, "--no-threads --profile"),
                                     PROCESS_TEST(without_the_option_the_filter_kills, "")};
  return cmocka_run_group_tests(tests, process_enter_folder, process_remove_folder);
}
