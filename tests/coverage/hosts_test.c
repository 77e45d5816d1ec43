// --coverage in a host. Each test is a process, since options are read once and the file is written
// at exit.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coverage/sheets.h"
#include "support/host.h"

static const char module[] =
    "function first() return 1 end\n"
    "function second() return 2 end\n";

static lua_State *open_with_module(void) {
  lua_State *L = host_open();
  if (luaL_loadbuffer(L, module, strlen(module), "@/module.lua") != LUA_OK) exit(1);
  lua_call(L, 0, 0);
  return L;
}

static void run(lua_State *L, const char *source) {
  if (!host_try(L, source)) exit(1);
}

static pid_t wait_for(pid_t child) {
  int status;
  if (waitpid(child, &status, 0) != child || status != 0) abort();
  return child;
}

static pid_t process_with(const char *option, void (*body)(void)) {
  fflush(NULL);
  pid_t child = fork();
  if (child) return wait_for(child);
  if (apolune_setoption(option)) exit(1);
  body();
  exit(0);
}

// Removes the file, and returns whether it had that text.
static bool take_file_with(const char *path, const char *wanted) {
  char text[1024] = "";
  FILE *file = fopen(path, "r");
  if (!file) return false;
  text[fread(text, 1, sizeof text - 1, file)] = 0;
  fclose(file);
  return remove(path) == 0 && strstr(text, wanted);
}

static bool take_file_of(pid_t process, const char *wanted) {
  char path[32];
  snprintf(path, sizeof path, "%d.info", (int)process);
  return take_file_with(path, wanted);
}

static pid_t fork_between_calls(void) {
  lua_State *L = open_with_module();
  run(L, "for _ = 1, 300 do first() end");
  pid_t child = fork();
  if (child) return wait_for(child);
  run(L, "for _ = 1, 20 do first() second() end");
  exit(chdir("/"));
}

static void fork_with_own_files(void) {
  if (!take_file_of(fork_between_calls(), "FNDA:20,first\nFNDA:20,second\n")) exit(1);
}

static void a_child_with_its_own_file_counts_from_zero(void **state) {
  (void)state;
  pid_t parent = process_with("--coverage=%p.info", fork_with_own_files);
  assert_true(take_file_of(parent, "FNDA:300,first\nFNDA:0,second\n"));
}

static void become_daemon(void) {
  fork_between_calls();
  _exit(0);
}

static void a_child_with_the_same_file_keeps_the_counts(void **state) {
  (void)state;
  process_with("--coverage=both.info", become_daemon);
  assert_true(take_file_with("both.info", "FNDA:320,first\nFNDA:20,second\n"));
}

static void open_many_states(void) {
  lua_State *prepared = open_with_module();
  apolune_Snapshot *snapshot = apolune_snapshot(prepared);
  lua_close(prepared);
  lua_State *states[100];
  static_assert(COUNT_OF(states) > SHEET_LIMIT, "some must share");
  for (int round = 1; round <= 2; round++) {
    for (size_t i = 0; i < COUNT_OF(states); i++) {
      states[i] = apolune_newstatefrom(snapshot, NULL, NULL);
      run(states[i], "first() first() second()");
    }
    for (size_t i = 0; i < COUNT_OF(states); i++) lua_close(states[i]);
    if (host_counter("coverage.sharing") != round * (COUNT_OF(states) - SHEET_LIMIT)) exit(1);
  }
  apolune_freesnapshot(snapshot);
}

static void counts_outlast_their_states(void **state) {
  (void)state;
  process_with("--coverage=many.info", open_many_states);
  assert_true(take_file_with("many.info", "FNDA:400,first\nFNDA:200,second\n"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_child_with_its_own_file_counts_from_zero),
      cmocka_unit_test(a_child_with_the_same_file_keeps_the_counts),
      cmocka_unit_test(counts_outlast_their_states),
  };
  char folder[] = "/tmp/apolune-coverage-XXXXXX";
  if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
  int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
  rmdir(folder);
  return failure_count;
}
