// What loading costs through the cache. It needs apolune.h:
//
//   cc -O2 -Iinclude bench/load.c -Lbuild -lapolune -Wl,-rpath,build -o load && ./load FILE.lua
//
// Prints the least time of many rounds, in microseconds on the calling thread's CPU clock, for each
// way to load that file. The code-cache data has bytecode for every function, and on a partial hit
// all of it is merged: the most that a merge can have to do.
#include <apolune.h>
#include <lauxlib.h>
#include <lualib.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { ROUND_COUNT = 200 };

typedef struct Text {
  const char *bytes;
  size_t size;
} Text;

static double cpu_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void check(lua_State *L, int status) {
  if (status == LUA_OK) return;
  fprintf(stderr, "%s\n", lua_tostring(L, -1));
  exit(1);
}

static uint64_t counter(const char *name) {
  uint64_t value = 0;
  apolune_counter(name, &value);
  return value;
}

static double load_here(lua_State *L, Text source, Text data) {
  double start = cpu_us();
  check(L, apolune_loadcached(L, source.bytes, source.size, "@file", "t", data.bytes, data.size,
                              NULL));
  return cpu_us() - start;
}

static apolune_Load *start(lua_State *L, Text source, Text data) {
  apolune_Load *load = apolune_startload(L, "@file", "t", data.bytes, data.size);
  apolune_feedload(load, source.bytes, source.size, 1);
  return load;
}

static double finish(lua_State *L, apolune_Load *load) {
  while (!apolune_pollload(load)) sched_yield();
  double before = cpu_us();
  check(L, apolune_finishload(L, load, NULL));
  return cpu_us() - before;
}

// Copying the input, and starting the thread.
static double time_start(lua_State *L, Text source, Text data) {
  double before = cpu_us();
  apolune_Load *load = start(L, source, data);
  double spent = cpu_us() - before;
  finish(L, load);
  return spent;
}

static double time_finish(lua_State *L, Text source, Text data) {
  return finish(L, start(L, source, data));
}

// The text comes in two pieces, with time for the thread to start on the first. This is the CPU
// time of all threads.
static double time_streamed(lua_State *L, Text source, Text data) {
  struct timespec before, after, pause = {.tv_nsec = 200 * 1000};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &before);
  apolune_Load *load = apolune_startload(L, "@file", "t", data.bytes, data.size);
  apolune_feedload(load, source.bytes, source.size / 2, 0);
  nanosleep(&pause, NULL);
  apolune_feedload(load, source.bytes + source.size / 2, source.size - source.size / 2, 1);
  check(L, apolune_finishload(L, load, NULL));
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &after);
  return (double)(after.tv_sec - before.tv_sec) * 1e6 +
         (double)(after.tv_nsec - before.tv_nsec) / 1e3;
}

typedef enum { MISS, PARTIAL_HIT, HIT } Outcome;

static double report(const char *name, Outcome outcome, Text source, Text data,
                     double (*measure)(lua_State *L, Text source, Text data)) {
  static const char *const counters[] = {"cache.misses", "cache.partial_hits", "cache.hits"};
  double least = HUGE_VAL;
  for (int round = 0; round < ROUND_COUNT; round++) {
    lua_State *L = luaL_newstate();
    apolune_flush(L);  // the cache still keeps the last round's script
    if (outcome != MISS) load_here(L, source, (Text){0});
    if (outcome == PARTIAL_HIT) apolune_flush(L);
    uint64_t before = counter(counters[outcome]);
    double spent = measure(L, source, data);
    if (counter(counters[outcome]) != before + 1) exit(1);
    if (spent < least) least = spent;
    lua_close(L);
  }
  printf("%s_us %.1f\n", name, least);
  return least;
}

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: load FILE.lua\n", stderr), 2;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  apolune_usecache(L, 0);
  // string.dump compiles every function.
  check(L, luaL_loadstring(L,
                           "local text = assert(io.open(...)):read 'a' "
                           "local main = assert(load(text)) string.dump(main) "
                           "return text, require('apolune').dumpcache(main)"));
  lua_pushstring(L, argv[1]);
  check(L, lua_pcall(L, 1, 2, 0));
  Text source, data, none = {0};
  source.bytes = lua_tolstring(L, 1, &source.size);
  data.bytes = lua_tolstring(L, 2, &data.size);

  report("parse_miss", MISS, source, none, load_here);
  report("parse_partial_hit", PARTIAL_HIT, source, none, load_here);
  report("parse_hit", HIT, source, none, load_here);
  report("streamed_miss", MISS, source, none, time_streamed);
  report("streamed_partial_hit", PARTIAL_HIT, source, none, time_streamed);
  double read = report("data_miss", MISS, source, data, load_here);
  report("data_partial_hit", PARTIAL_HIT, source, data, load_here);
  report("background_start", PARTIAL_HIT, source, data, time_start);
  double commit = report("background_commit", PARTIAL_HIT, source, data, time_finish);
  printf("commit_percent_of_read %.1f\n", 100 * commit / read);
  lua_close(L);
  return 0;
}
