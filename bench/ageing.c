// ageing STEPS: ages one process, beside 1,000 idle states. It needs apolune.h, and runs in this
// folder.
//
// In each step a tenant comes, is served and goes, and a long-lived state reloads a program and
// serves a request with it. Every text has names of its own. Now and then a *probe* prints a line
// with these figures, of which the times are microseconds on the calling thread's CPU clock:
//
//   - a step's mean time since the last probe;
//   - a hot request's median time in a new tenant, and in a program that was loaded at the start;
//   - resident memory, in megabytes.
#include <apolune.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "measures.h"

enum { IDLE_COUNT = 1000, STEPS_PER_PROBE = 1000, MEMORY_LIMIT_BYTES = 16 << 20 };

// The items in a request.
enum { SMALL_REQUEST = 4, LARGE_REQUEST = 500 };

// A probe serves this many batches, of which all but the last only warm the code.
enum { BATCH_COUNT = 4, BATCH_REQUESTS = 51 };

// Each state has these on its stack.
enum { LIBRARY_INDEX = 1, PROGRAM_INDEX };

static lua_State *texts;  // it only makes texts, from the two on its stack

static double cpu_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double resident_megabytes(void) { return resident_bytes() / (1 << 20); }

static void check(lua_State *L, int status) {
  if (status == LUA_OK) return;
  fprintf(stderr, "%s\n", lua_tostring(L, -1));
  exit(1);
}

static void load(lua_State *L, const char *text, const char *name) {
  check(L, luaL_loadbuffer(L, text, strlen(text), name));
}

// Pushes the function of a program that the process has never seen.
static void push_new_program(lua_State *L) {
  static int count;
  char name[20];
  snprintf(name, sizeof name, "=_%08d", ++count);
  load(L, luaL_gsub(texts, lua_tostring(texts, PROGRAM_INDEX), "_N", name + 1), name);
  lua_pop(texts, 1);
  lua_pushvalue(L, LIBRARY_INDEX);
  check(L, lua_pcall(L, 1, 1, 0));
}

static void serve(lua_State *L, int index, int item_count) {
  lua_pushvalue(L, index);
  lua_pushinteger(L, item_count);
  check(L, lua_pcall(L, 1, 0, 0));
}

static lua_State *open_tenant(void) {
  lua_State *L = luaL_newstate();
  if (!L) exit(1);
  apolune_setmemorylimit(L, MEMORY_LIMIT_BYTES);
  apolune_opensandbox(L);
  load(L, lua_tostring(texts, LIBRARY_INDEX), "=library");
  check(L, lua_pcall(L, 0, 1, 0));
  push_new_program(L);
  serve(L, PROGRAM_INDEX, SMALL_REQUEST);
  return L;
}

static void step(lua_State *server) {
  lua_close(open_tenant());
  lua_settop(server, PROGRAM_INDEX);
  push_new_program(server);
  serve(server, -1, SMALL_REQUEST);
}

static int compare_times(const void *first, const void *second) {
  double a = *(const double *)first, b = *(const double *)second;
  return (a > b) - (a < b);
}

// The pauses are for the compile thread.
static double time_hot_request(lua_State *L) {
  double times[BATCH_REQUESTS];
  for (int batch = 0; batch < BATCH_COUNT; batch++) {
    if (batch) nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    for (int i = 0; i < BATCH_REQUESTS; i++) {
      double start = cpu_us();
      serve(L, PROGRAM_INDEX, LARGE_REQUEST);
      times[i] = cpu_us() - start;
    }
  }
  qsort(times, BATCH_REQUESTS, sizeof *times, compare_times);
  return times[BATCH_REQUESTS / 2];
}

static void probe(lua_State *server, double step_us) {
  lua_State *tenant = open_tenant();
  double new_us = time_hot_request(tenant), old_us = time_hot_request(server);
  lua_close(tenant);
  printf("%.2f %.2f %.2f %.2f\n", step_us, new_us, old_us, resident_megabytes());
}

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: ageing STEPS\n", stderr), 2;
  texts = luaL_newstate();
  luaL_openlibs(texts);
  check(texts, luaL_dostring(texts,
                             "local function read(path) return assert(io.open(path)):read 'a' end "
                             "return read 'ageing/library.lua', read 'ageing/tenant.lua'"));
  static lua_State *idle[IDLE_COUNT];
  for (int i = 0; i < IDLE_COUNT; i++) idle[i] = open_tenant();
  lua_State *server = open_tenant();

  for (int probes = atoi(argv[1]) / STEPS_PER_PROBE; probes > 0; probes--) {
    double start = cpu_us();
    for (int i = 0; i < STEPS_PER_PROBE; i++) step(server);
    probe(server, (cpu_us() - start) / STEPS_PER_PROBE);
  }

  for (int i = 0; i < IDLE_COUNT; i++) {
    serve(idle[i], PROGRAM_INDEX, SMALL_REQUEST);
    lua_close(idle[i]);
  }
  lua_close(server);
  lua_close(texts);
  return 0;
}
