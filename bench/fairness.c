// What each kind of limit does to innocent requests on a machine with far too much to do: how many
// of 100,000 it stops, and the processor time of each, in microseconds. There are 32 threads for
// every core, and each request needs about a thousandth of the limit.
//
// `fairness STATES LIMIT COUNT` runs that many requests of one row on one thread, for counting
// instructions or system calls. The first two arguments are indexes into the lists below.
#include <apolune.h>
#include <lauxlib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { REQUEST_COUNT = 100000, ROUND_COUNT = 5, THREADS_PER_CORE = 32, MOST_THREADS = 1024 };
static const double LIMIT_SECONDS = 0.05;

enum { RESIDENT, FRESH, STATES_COUNT };
static const char *const states_names[] = {"resident states", "a fresh state each"};
enum { NO_LIMIT, TIME_LIMIT, CPU_LIMIT, LIMIT_COUNT };
static const char *const limit_names[] = {"no limit", "time limit", "CPU limit"};

static const char handler[] =
    "function handle(query)\n"
    "  while not query do end\n"
    "  local lines = {}\n"
    "  for name, count in query:gmatch '(%w+)=(%d+)' do\n"
    "    for i = 1, tonumber(count) do\n"
    "      lines[#lines + 1] = ('<li>%s %d: %.2f</li>'):format(name:upper(), i, i * 1.1)\n"
    "    end\n"
    "  end\n"
    "  table.sort(lines)\n"
    "  return table.concat(lines)\n"
    "end";

static int states, limit;
static atomic_int unserved_count, stopped_count;

static void check(lua_State *L, bool holds) {
  if (holds) return;
  fprintf(stderr, "%s\n", L ? lua_tostring(L, -1) : "cannot make a state or a thread");
  exit(1);
}

static lua_State *open_prepared(void) {
  lua_State *L = luaL_newstate();
  check(NULL, L != NULL);
  apolune_opensandbox(L);
  check(L, luaL_dostring(L, handler) == LUA_OK);
  return L;
}

static lua_State *open_tenant(void) {
  lua_State *L = open_prepared();
  if (limit == TIME_LIMIT) apolune_settimelimit(L, LIMIT_SECONDS);
  if (limit == CPU_LIMIT) apolune_setcpulimit(L, LIMIT_SECONDS);
  return L;
}

// Returns whether a limit stopped it. With no query the handler never ends.
static bool serve(lua_State *L, const char *query) {
  lua_getglobal(L, "handle");
  lua_pushstring(L, query);
  bool is_stopped = lua_pcall(L, 1, 1, 0) != LUA_OK;
  check(L, !is_stopped || strstr(lua_tostring(L, -1), "limit exceeded"));
  lua_pop(L, 1);
  return is_stopped;
}

static void *work(void *unused) {
  lua_State *L = NULL;
  while (unserved_count-- > 0) {
    if (!L) L = open_tenant();
    if (serve(L, "apples=40&pears=30&plums=30")) stopped_count++;
    if (states == RESIDENT) continue;
    lua_close(L);
    L = NULL;
  }
  if (L) lua_close(L);
  return unused;
}

static double process_microseconds(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

static double run_round(int request_count, long thread_count) {
  static pthread_t threads[MOST_THREADS];
  unserved_count = request_count;
  double start = process_microseconds();
  for (long i = 0; i < thread_count; i++)
    check(NULL, !pthread_create(&threads[i], NULL, work, NULL));
  for (long i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
  return (process_microseconds() - start) / request_count;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The limits take turns, so that a change in the machine's speed falls on all of them.
static void compare_limits(long thread_count) {
  double times[LIMIT_COUNT][ROUND_COUNT];
  int stopped[LIMIT_COUNT] = {0};
  for (int round = 0; round < ROUND_COUNT; round++) {
    for (limit = 0; limit < LIMIT_COUNT; limit++) {
      stopped_count = 0;
      times[limit][round] = run_round(REQUEST_COUNT / ROUND_COUNT, thread_count);
      stopped[limit] += stopped_count;
    }
  }
  for (limit = 0; limit < LIMIT_COUNT; limit++) {
    // A limit that stops nothing innocent must still stop a runaway.
    lua_State *L = open_tenant();
    check(L, limit == NO_LIMIT || serve(L, NULL));
    lua_close(L);
    qsort(times[limit], ROUND_COUNT, sizeof(double), compare);
    printf("%s, %s\t%d\t%.2f\n", states_names[states], limit_names[limit], stopped[limit],
           times[limit][ROUND_COUNT / 2]);
  }
}

int main(int count, char **arguments) {
  lua_State *prepared = open_prepared();
  if (count == 4) {
    states = atoi(arguments[1]);
    limit = atoi(arguments[2]);
    run_round(atoi(arguments[3]), 1);
  } else {
    long thread_count = THREADS_PER_CORE * sysconf(_SC_NPROCESSORS_ONLN);
    run_round(REQUEST_COUNT / 50, 1);
    for (states = 0; states < STATES_COUNT; states++)
      compare_limits(thread_count < MOST_THREADS ? thread_count : MOST_THREADS);
  }
  lua_close(prepared);
  return 0;
}
