// Each process's perf map names all the machine code that it can run, inherited code included.
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "model/runtime.h"
#include "support/host.h"

static const char *own_map(void) {
  static char path[32];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
  return path;
}

// Compiles a function whose chunk is named `name`.
static bool compile(lua_State *L, const char *name) {
  lua_pushstring(L, name);
  lua_setglobal(L, "name");
  return host_try(L, "local f = load('return 1', '=' .. name) _G[name] = f f() f() f()");
}

// Whether the map has exactly one line for each of these functions. It is then removed.
static bool take_map_with(const char *names) {
  FILE *file = fopen(own_map(), "r");
  if (!file) return false;
  char found[16] = "", name;
  size_t count = 0;
  for (char line[256]; fgets(line, sizeof line, file) && count + 1 < sizeof found;) {
    int line_number;
    if (sscanf(line, "%*x %*x function %c:%d", &name, &line_number) == 2) found[count++] = name;
  }
  fclose(file);
  unlink(own_map());
  return strcmp(found, names) == 0;
}

static int compile_nothing(void *expected) { return !take_map_with(expected); }

static int compile_and_fork_again(void *L) {
  return !compile(L, "b") || host_in_child(compile_nothing, "ab") || !take_map_with("ab");
}

// As a worker that has changed its user or its root can no longer open the map.
static int compile_with_no_right_to_open(void *L) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
  bool is_compiled = compile(L, "c");
  setrlimit(RLIMIT_NOFILE, &limit);
  return !is_compiled || !take_map_with("ac");
}

static int compile_after_reusing_descriptors(void *L) {
  enum { LAST_DESCRIPTOR = 16 };
  for (int descriptor = 3; descriptor <= LAST_DESCRIPTOR; descriptor++) close(descriptor);
  FILE *own = tmpfile();
  if (!own) return 1;
  for (int descriptor = 3; descriptor <= LAST_DESCRIPTOR; descriptor++)
    dup2(fileno(own), descriptor);
  bool works = compile(L, "d") && take_map_with("ad") && lseek(fileno(own), 0, SEEK_END) == 0;
  fclose(own);
  return !works;
}

static void children_inherit_names(void **state) {
  (void)state;
  runtime.options = (Options){.jit = JIT_EAGER, .perf_map = true};
  runtime.command.has_set_options = true;
  unlink(own_map());
  lua_State *L = host_open();
  assert_true(compile(L, "a"));
  assert_int_equal(host_in_child(compile_nothing, "a"), 0);
  assert_int_equal(host_in_child(compile_and_fork_again, L), 0);
  assert_int_equal(host_in_child(compile_with_no_right_to_open, L), 0);
  assert_int_equal(host_in_child(compile_after_reusing_descriptors, L), 0);
  assert_true(take_map_with("a"));
  assert_int_equal(host_in_child(compile_nothing, "a"), 0);  // though the parent's file has gone
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(children_inherit_names)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
