// A host that shares one thread among tenants. Each request runs for a slice and then goes to the
// back of the queue, so short ones end first and a long one is not killed for being long. Only a
// request that uses up its CPU limit, over all its slices, is stopped.
//
//   cc slices.c $(pkg-config --cflags --libs apolune) && ./a.out
#include <apolune.h>
#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>

static const double SLICE_SECONDS = 0.002;
static const double CPU_LIMIT_SECONDS = 0.25;

typedef struct Request {
  const char *name;
  const char *script;
  lua_State *state;      // NULL once it has ended
  lua_State *coroutine;  // which the state's stack keeps alive
  int slice_count;
} Request;

static Request requests[] = {
    {.name = "endless", .script = "coroutine.wrap(function() while true do end end)()"},
    {.name = "long",
     .script = "local n = 0 for i = 1, 1e5 do n = n + #tostring(i * 0.5) end return n"},
    {.name = "polite", .script = "coroutine.yield() return 'thank you'"},
    {.name = "short", .script = "return 6 * 7"},
};
enum { REQUEST_COUNT = sizeof requests / sizeof *requests };

static bool start(Request *request) {
  lua_State *L = request->state = luaL_newstate();
  if (!L) return false;
  apolune_opensandbox(L);
  apolune_setcpulimit(L, CPU_LIMIT_SECONDS);
  apolune_startaccounting(L);
  request->coroutine = lua_newthread(L);
  apolune_settimeslice(request->coroutine, SLICE_SECONDS);
  return luaL_loadstring(request->coroutine, request->script) == LUA_OK;
}

// Returns whether the request has ended.
static bool give_slice(Request *request) {
  lua_State *L = request->state, *coroutine = request->coroutine;
  int count, status = lua_resume(coroutine, NULL, 0, &count);
  request->slice_count++;
  if (status == LUA_YIELD) {
    // A server would wait here for whatever the script has asked for, such as a socket.
    if (!apolune_ispreempted(coroutine)) printf("%s: yields\n", request->name);
    lua_pop(coroutine, count);
    return false;
  }
  printf("%s: %s\n", request->name, lua_tostring(coroutine, -1));
  printf("  %d slices, %.2f ms, %.0f kB at most, %.0f kB allocated\n", request->slice_count,
         apolune_usage(L, APOLUNE_CPU_TIME) * 1e3, apolune_usage(L, APOLUNE_PEAK_MEMORY) / 1e3,
         apolune_usage(L, APOLUNE_ALLOCATED) / 1e3);
  lua_close(L);
  request->state = NULL;
  return true;
}

int main(void) {
  for (int i = 0; i < REQUEST_COUNT; i++) {
    if (!start(&requests[i])) return 1;
  }
  for (int i = 0, left = REQUEST_COUNT; left; i = (i + 1) % REQUEST_COUNT) {
    if (requests[i].state && give_slice(&requests[i])) left--;
  }
  return 0;
}
