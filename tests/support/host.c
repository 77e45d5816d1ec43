#include "support/host.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/dialect.h"
#include "model/thread.h"

static uint64_t compiled_at_set_up;

lua_State *host_open(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  return L;
}

bool host_caller_is_compiled(lua_State *L) { return frame_link(L->base) & LINK_MACHINE; }

void host_collect_in_steps(lua_State *L, int step_percent, int step_bits) {
#if DIALECT_HAS_COLLECTOR_PARAMETERS
  lua_gc(L, LUA_GCINC);
  lua_gc(L, LUA_GCPARAM, LUA_GCPSTEPMUL, step_percent * DIALECT_STEP_PERCENT / 100);
  lua_gc(L, LUA_GCPARAM, LUA_GCPSTEPSIZE, 1 << step_bits);
#else
  lua_gc(L, LUA_GCINC, 0, step_percent, step_bits);
#endif
}

bool host_is_eager(void) {
  const char *options = getenv("APOLUNE_OPTIONS");
  return options && strstr(options, "--jit=eager");
}

uint64_t host_counter(const char *name) {
  uint64_t value;
  if (!apolune_counter(name, &value)) abort();
  return value;
}

uint64_t host_compiled_count(void) {
  return host_counter("jit.compiled") + host_counter("jit.remote") + host_counter("jit.offered");
}

int host_set_up(void **state) {
  *state = host_open();
  compiled_at_set_up = host_compiled_count();
  return 0;
}

void host_empty_cache(void) {
  lua_State *L = luaL_newstate();
  apolune_flush(L);
  lua_close(L);
}

int host_tear_down(void **state) {
  lua_close(*state);
  host_empty_cache();
  return 0;
}

int host_tear_down_hot(void **state) {
  host_tear_down(state);
  if (host_is_eager()) assert_true(host_compiled_count() > compiled_at_set_up);
  return 0;
}

bool host_try(lua_State *L, const char *source) {
  bool has_failed = luaL_dostring(L, source);
  if (has_failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  return !has_failed;
}

const char *host_describe_stack(lua_State *L) {
  static char text[1024];
  size_t length = 0;
  text[0] = 0;
  for (int index = 1; index <= lua_gettop(L) && length < sizeof text; index++) {
    bool has_address = !lua_isstring(L, index) && lua_type(L, index) > LUA_TBOOLEAN;
    const char *word = luaL_tolstring(L, index, NULL);
    length += (size_t)snprintf(text + length, sizeof text - length, "%s%s", index > 1 ? " " : "",
                               has_address ? luaL_typename(L, index) : word);
    lua_pop(L, 1);
  }
  return text;
}

const char *host_error_of(lua_State *L, lua_CFunction function, const char *arguments) {
  char source[256];
  snprintf(source, sizeof source, "return %s", arguments);
  lua_settop(L, 0);
  lua_register(L, "subject", function);
  lua_pushcfunction(L, function);
  assert_runs(L, source);
  return lua_pcall(L, lua_gettop(L) - 1, 0, 0) == LUA_OK ? "no error" : lua_tostring(L, -1);
}

int host_in_child(int (*body)(void *data), void *data) {
  enum { PATIENCE_SECONDS = 120, SIGNAL_BIAS = 128 };
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    alarm(PATIENCE_SECONDS);
    exit(body(data));
  }
  int status;
  if (waitpid(child, &status, 0) != child) return -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_BIAS + WTERMSIG(status);
}
