// A host that runs the scripts of 10,000 tenants on a few threads. Each tenant has a state of its
// own, in the sandbox and with limits. Tenants with the same script share its bytecode and machine
// code.
//
//   cc tenants.c $(pkg-config --cflags --libs apolune) -pthread && ./a.out
#include <apolune.h>
#include <lauxlib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { TENANT_COUNT = 10000, THREAD_COUNT = 4, ROUND_COUNT = 3, MEMORY_LIMIT_BYTES = 256 << 10 };
static const double CPU_LIMIT_SECONDS = 0.25;

// Each script returns its handler of requests.
static const char usual_script[] =
    "local served = 0\n"
    "return function(path)\n"
    "  served = served + 1\n"
    "  return ('%s #%d'):format(path:match('[^/]+$'), served)\n"
    "end";

static const char *const bad_scripts[] = {
    "return function() while true do pcall(string.rep, '', 1) end end",
    "return function() local list while true do list = { list } end end",
    "return function() return io.open('secrets'):read('a') end",
};
enum { BAD_SCRIPT_COUNT = sizeof bad_scripts / sizeof *bad_scripts };

static lua_State *tenants[TENANT_COUNT];
static atomic_int next_tenant, served_count, late_count, greedy_count, failed_count;

// Protected, since even opening the libraries can meet the limit.
static int load_handler(lua_State *L) {
  const char *script = lua_touserdata(L, 1);
  apolune_opensandbox(L);
  if (luaL_loadbufferx(L, script, strlen(script), "=tenant", "t") != LUA_OK) lua_error(L);
  lua_call(L, 0, 1);
  return 1;
}

// The handler stays at the bottom of the stack.
static lua_State *open_tenant(const char *script) {
  lua_State *L = luaL_newstate();
  if (!L) return NULL;
  apolune_setmemorylimit(L, MEMORY_LIMIT_BYTES);
  apolune_setcpulimit(L, CPU_LIMIT_SECONDS);
  lua_pushcfunction(L, load_handler);
  lua_pushlightuserdata(L, (void *)script);
  if (lua_pcall(L, 1, 1, 0) == LUA_OK) return L;
  lua_close(L);
  return NULL;
}

// Protected too: a tenant may have left no room for the argument.
static int call_handler(lua_State *L) {
  lua_pushliteral(L, "/shop/basket");
  lua_call(L, 1, 1);
  return 1;
}

static void serve(lua_State *L) {
  lua_pushcfunction(L, call_handler);
  lua_pushvalue(L, 1);
  int status = lua_pcall(L, 1, 1, 0);
  const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
  if (status == LUA_OK) {
    served_count++;
  } else if (status == LUA_ERRMEM) {
    greedy_count++;
  } else if (strcmp(text, "CPU limit exceeded") == 0) {
    late_count++;
  } else {
    failed_count++;
  }
  lua_pop(L, 1);
}

// A state may run on any thread, on one at a time.
static void *work(void *unused) {
  for (int tenant; (tenant = next_tenant++) < TENANT_COUNT;) serve(tenants[tenant]);
  return unused;
}

int main(void) {
  size_t all_bytes = 0;
  for (int i = 0; i < TENANT_COUNT; i++) {
    if (!(tenants[i] = open_tenant(i < BAD_SCRIPT_COUNT ? bad_scripts[i] : usual_script))) return 1;
    all_bytes += apolune_memory(tenants[i]);
  }
  for (int round = 0; round < ROUND_COUNT; round++, next_tenant = 0) {
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
      if (pthread_create(&threads[i], NULL, work, NULL) != 0) return 1;
    }
    for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
  }

  uint64_t script_count;
  apolune_counter("cache.misses", &script_count);
  printf("%d tenants of %zu kB each, with %d scripts among them\n", TENANT_COUNT,
         all_bytes / TENANT_COUNT / 1000, (int)script_count);
  printf("%d served, %d out of time, %d out of memory, %d failed\n", served_count, late_count,
         greedy_count, failed_count);
  for (int i = 0; i < TENANT_COUNT; i++) lua_close(tenants[i]);
  return 0;
}
