// What hosts do to a process that has a session: they fork, and they close descriptors.
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/runtime.h"
#include "support/host.h"

static bool compiles_remotely(lua_State *L) {
  uint64_t before = host_counter("jit.remote");
  return host_try(L,
                  "n = (n or 0) + 1 local f = load('return ... + ' .. n) "
                  "for i = 1, 9 do assert(f(i) == i + n) end") &&
         host_counter("jit.remote") > before && host_counter("jit.compiled") == 0;
}

static int start_own_session(void *L) {
  return !(compiles_remotely(L) && host_counter("remote.sessions") == 2);
}

static int close_descriptors(void *L) {
  if (!compiles_remotely(L)) return 1;
  closefrom(3);
  FILE *file = tmpfile();
  if (!file) return 1;
  for (int descriptor = 3; descriptor < 16; descriptor++) dup2(fileno(file), descriptor);
  bool works = compiles_remotely(L) && host_counter("remote.sessions") == 3;
  for (int descriptor = 3; descriptor < 16; descriptor++) {
    works &= lseek(descriptor, 0, SEEK_END) == 0;
  }
  return !works;
}

static void each_process_has_its_own_session(void **state) {
  (void)state;
  char folder[] = "/tmp/apolune-XXXXXX";
  assert_non_null(mkdtemp(folder));
  runtime.options = (Options){.jit = JIT_EAGER, .jit_server.timeout_seconds = 120};
  runtime.command.has_set_options = true;
  char *address = runtime.options.jit_server.address;
  snprintf(address, sizeof(OptionText), "unix:%s/socket", folder);
  // In a cross build, CTest names a script that emulates the server.
  char *command = getenv("APOLUNE_JITSERVER");
  char *words[] = {command ? command : APOLUNE_BUILD_DIR "/apolune-jitserver", "--listen", address,
                   NULL};
  pid_t server;
  assert_int_equal(posix_spawn(&server, words[0], NULL, NULL, words, environ), 0);
  while (access(strchr(address, '/'), F_OK)) usleep(10000);
  usleep(300000);  // between its bind() and its listen()

  lua_State *L = host_open();
  bool works = compiles_remotely(L);
  int forked = host_in_child(start_own_session, L), closed = host_in_child(close_descriptors, L);
  works &= compiles_remotely(L);
  lua_close(L);
  kill(server, SIGTERM);
  waitpid(server, NULL, 0);
  rmdir(folder);
  assert_true(works);
  assert_int_equal(forked, 0);
  assert_int_equal(closed, 0);
  assert_int_equal(host_counter("remote.sessions"), 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_process_has_its_own_session)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
